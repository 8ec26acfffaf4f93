//! What each node means. Without a memo this is the plain evaluator, to which the compiled ruleset is held.

use std::cmp::Ordering;

use merlon_simd as simd;

use crate::fields::Field;
use crate::functions::{self, Function, Workspace};
use crate::heap::Value;
use crate::regex::Searchers;
use crate::request::Request;
use crate::similar::Budget;
use crate::syntax::{Index, Literal, Logic, Node, NodeId, Syntax, Test};

/// What nodes have come to for the current request. An entry counts only if it bears the current stamp,
/// so forgetting them all is one increment.
#[derive(Default)]
pub struct Memo {
    entries: Vec<(u64, Value)>,
    stamp: u64,
}

impl Memo {
    pub fn for_nodes(count: usize) -> Self {
        Self { entries: vec![(0, Value::Missing); count], stamp: 1 }
    }

    pub fn forget(&mut self) {
        self.stamp += 1;
    }

    #[inline]
    fn get(&self, id: NodeId) -> Option<Value> {
        let (stamp, value) = self.entries[id.index()];
        (stamp == self.stamp).then_some(value)
    }

    #[inline]
    fn set(&mut self, id: NodeId, value: Value) {
        self.entries[id.index()] = (self.stamp, value);
    }
}

/// What evaluation reuses from one request to the next.
#[derive(Default)]
pub struct Scratch {
    pub memo: Memo,
    workspace: Workspace,
    arguments: Vec<Value>,
    /// How many times a function has run, for tests of sharing and laziness.
    pub calls: u64,
    pub budget: Budget,
}

/// With `COMPILED`, a node that is shared or costly is computed once a request, and regexes are screened by their outline.
pub struct Walker<'a, const COMPILED: bool> {
    pub syntax: &'a Syntax,
    pub request: &'a mut Request,
    pub scratch: &'a mut Scratch,
}

impl<const COMPILED: bool> Walker<'_, COMPILED> {
    /// Frees what earlier rules computed if it has grown large. No computed value may be in use.
    #[inline]
    pub fn make_room(&mut self) {
        if self.request.holds_too_much() {
            self.request.forget_results();
            self.scratch.memo.forget();
        }
    }

    #[inline]
    pub fn holds(&mut self, id: NodeId) -> bool {
        matches!(self.value(id), Value::Bool(true))
    }

    #[inline(always)]
    pub fn value(&mut self, id: NodeId) -> Value {
        match self.syntax.node(id) {
            Node::Field(field) => self.request.get(*field),
            node => self.recall_or_compute(id, node),
        }
    }

    fn recall_or_compute(&mut self, id: NodeId, node: &Node) -> Value {
        if !COMPILED || !self.syntax.is_kept(id) {
            return self.compute(node);
        }
        self.scratch.memo.get(id).unwrap_or_else(|| {
            let value = self.compute(node);
            self.scratch.memo.set(id, value);
            value
        })
    }

    fn compute(&mut self, node: &Node) -> Value {
        match node {
            Node::Test(subject, test) => {
                let value = self.value(*subject);
                Value::Bool(self.passes(value, test))
            }
            Node::Not(operand) => Value::Bool(!self.holds(*operand)),
            Node::Logic(Logic::And, operands) => {
                Value::Bool(operands.iter().all(|&operand| self.holds(operand)))
            }
            Node::Logic(Logic::Or, operands) => {
                Value::Bool(operands.iter().any(|&operand| self.holds(operand)))
            }
            Node::Logic(Logic::Xor, operands) => {
                Value::Bool(operands.iter().fold(false, |odd, &operand| odd ^ self.holds(operand)))
            }
            Node::Index(map, Index::Key(name))
                if matches!(self.syntax.node(*map), Node::Field(Field::Headers)) =>
            {
                self.request.header(name)
            }
            Node::Index(collection, index) => {
                let collection = self.value(*collection);
                self.index(collection, index)
            }
            _ => self.compute_rare(node),
        }
    }

    /// Kept apart so that the commonest nodes need only a small stack frame.
    #[inline(never)]
    fn compute_rare(&mut self, node: &Node) -> Value {
        let is_true = |walker: &Self, at| walker.request.heap.element(at) == Value::Bool(true);
        match node {
            Node::Field(field) => self.request.get(*field),
            Node::Literal(Literal::Bool(truth)) => Value::Bool(*truth),
            Node::Literal(Literal::Int(number)) => Value::Int(*number),
            Node::Literal(Literal::String(bytes)) => self.request.heap.string(bytes),
            Node::Literal(Literal::Ip(octets)) => self.request.heap.octets(octets),
            Node::Call(function, arguments) => {
                self.with_values(arguments, |walker, base| walker.call(*function, base))
            }
            Node::CallEach(function, arguments) => {
                self.with_values(arguments, |walker, base| walker.call_each(*function, base))
            }
            Node::IndexEach(array, index) => self.index_each(*array, index),
            Node::TestEach(array, test) => {
                let array = self.value(*array);
                self.map(array, |walker, element| Value::Bool(walker.passes(element, test)))
            }
            Node::NotEach(array) => {
                let array = self.value(*array);
                self.map(array, |_, element| Value::Bool(element != Value::Bool(true)))
            }
            Node::LogicEach(logic, operands) => {
                self.with_values(operands, |walker, base| walker.zip(*logic, base))
            }
            Node::Any(array) => Value::Bool(self.value(*array).elements().any(|at| is_true(self, at))),
            Node::All(array) => {
                let array = self.value(*array);
                Value::Bool(array != Value::Missing && array.elements().all(|at| is_true(self, at)))
            }
            Node::Test(..) | Node::Not(_) | Node::Logic(..) | Node::Index(..) => self.compute(node),
        }
    }

    /// Runs `then` with the nodes' values on the argument stack, from the position that it is given.
    fn with_values(&mut self, nodes: &[NodeId], then: impl FnOnce(&mut Self, usize) -> Value) -> Value {
        let base = self.scratch.arguments.len();
        for &node in nodes {
            let value = self.value(node);
            self.scratch.arguments.push(value);
        }
        let result = then(self, base);
        self.scratch.arguments.truncate(base);
        result
    }

    fn call(&mut self, function: Function, base: usize) -> Value {
        let Scratch { arguments, workspace, calls, .. } = self.scratch;
        *calls += 1;
        functions::apply(function, &arguments[base..], &mut self.request.heap, self.syntax, workspace)
    }

    fn call_each(&mut self, function: Function, base: usize) -> Value {
        match self.scratch.arguments[base] {
            Value::Missing => Value::Missing,
            array => self.map(array, |walker, element| {
                walker.scratch.arguments[base] = element;
                walker.call(function, base)
            }),
        }
    }

    /// Missing results are dropped, and a missing array gives an empty one.
    fn map(&mut self, array: Value, mut each: impl FnMut(&mut Self, Value) -> Value) -> Value {
        let start = self.request.heap.open_array();
        for at in array.elements() {
            let result = each(self, self.request.heap.element(at));
            self.request.heap.append(result);
        }
        self.request.heap.close_array(start)
    }

    /// Combines arrays of Bool element by element, as far as the shortest goes.
    fn zip(&mut self, logic: Logic, base: usize) -> Value {
        let arrays = &self.scratch.arguments[base..];
        let length = arrays.iter().map(|array| array.elements().len()).min().unwrap_or(0);
        self.request.heap.array(|heap| {
            for position in 0..length {
                let column = arrays.iter().filter_map(|array| array.elements().nth(position));
                let trues = column.filter(|&at| heap.element(at) == Value::Bool(true)).count();
                heap.append(Value::Bool(match logic {
                    Logic::And => trues == arrays.len(),
                    Logic::Or => trues > 0,
                    Logic::Xor => trues % 2 == 1,
                }));
            }
        })
    }

    fn index(&mut self, collection: Value, index: &Index) -> Value {
        let heap = &mut self.request.heap;
        match (index, collection) {
            (Index::Key(key), _) => heap.lookup(collection, key),
            (Index::Position(position), _) => {
                collection.elements().nth(*position as usize).map_or(Value::Missing, |at| heap.element(at))
            }
            (Index::Each, Value::Map(_)) => heap.array(|heap| heap.append_elements(collection)),
            (Index::Each, _) => collection,
        }
    }

    fn index_each(&mut self, array: NodeId, index: &Index) -> Value {
        match (self.value(array), index) {
            (Value::Missing, _) => Value::Missing,
            (array, Index::Each) => self
                .request
                .heap
                .array(|heap| array.elements().for_each(|at| heap.append_elements(heap.element(at)))),
            (array, _) => self.map(array, |walker, element| walker.index(element, index)),
        }
    }

    #[inline]
    pub fn passes(&mut self, value: Value, test: &Test) -> bool {
        let heap = &self.request.heap;
        match (test, value) {
            (Test::Equal(literal), _) => self.equals(value, literal),
            (Test::NotEqual(literal), _) => !self.equals(value, literal),
            (Test::Ordered(order, literal), _) => {
                self.compare(value, literal).is_some_and(|ordering| order.accepts(ordering))
            }
            (Test::BitAnd(mask), Value::Int(number)) => number & mask != 0,
            (Test::Contains(needle), Value::String(text)) => simd::find(heap.text(text), needle).is_some(),
            (Test::Wildcard(wildcard), Value::String(text)) => wildcard.matches(heap.text(text)),
            (Test::Matches(regex), Value::String(text)) => {
                let (regexes, searchers) = (&self.syntax.regexes, &mut self.scratch.workspace.searchers);
                let is_match = if COMPILED { Searchers::screen_and_match } else { Searchers::is_match };
                is_match(searchers, regexes, *regex, heap.text(text))
            }
            (Test::In(set), Value::String(text)) => {
                let (set, text, budget) = (self.syntax.set(*set), heap.text(text), &mut self.scratch.budget);
                set.with_hashes(|hashes| hashes.nearest(text, hashes.distance, budget).is_some())
                    .unwrap_or_else(|| set.has_string(text))
            }
            (Test::In(set), Value::Int(number)) => self.syntax.set(*set).has_int(number),
            (Test::In(set), Value::Ip(octets)) => self.syntax.set(*set).has_address(heap.text(octets)),
            _ => false,
        }
    }

    fn equals(&self, value: Value, literal: &Literal) -> bool {
        match (value, literal) {
            (Value::String(span), Literal::String(bytes)) | (Value::Ip(span), Literal::Ip(bytes)) => {
                simd::equal(self.request.heap.text(span), bytes)
            }
            (Value::Int(left), Literal::Int(right)) => left == *right,
            _ => false,
        }
    }

    /// `None` for a missing value, and across address families.
    fn compare(&self, value: Value, literal: &Literal) -> Option<Ordering> {
        let heap = &self.request.heap;
        match (value, literal) {
            (Value::Int(left), Literal::Int(right)) => Some(left.cmp(right)),
            (Value::String(span), Literal::String(bytes)) => Some(heap.text(span).cmp(bytes)),
            (Value::Ip(span), Literal::Ip(octets)) if span.len() == octets.len() => {
                Some(heap.text(span).cmp(octets))
            }
            _ => None,
        }
    }
}
