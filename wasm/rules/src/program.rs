//! A program: lists, groups of filters and value expressions, compiled together.

use std::fmt::Write;

use crate::absence::{Absence, Effect};
use crate::compile::Ruleset;
use crate::fields::FieldSet;
use crate::heap::{Heap, Value};
use crate::live::LiveList;
use crate::parse::{Expression, Kind, parse};
use crate::problem::{Parsed, Problem, excerpt};
use crate::request::Request;
use crate::sets::{ListKind, Set};
use crate::similar::{Budget, Nearness};
use crate::syntax::{Node, Syntax, Table, Test};
use crate::walk::{Memo, Scratch, Walker};
use crate::{address, limits};

/// Collects and checks a program's parts. Lists come before the expressions that name them.
#[derive(Default)]
pub struct Builder {
    syntax: Syntax,
    groups: Vec<Vec<Expression>>,
    values: Vec<Expression>,
    expressions: usize,
    text_bytes: usize,
    list_items: usize,
}

/// What is wrong with a list, and the item at fault unless it is the list as a whole.
pub type ListProblem = (Option<usize>, String);

fn is_list_name(name: &str) -> bool {
    name.split('.').all(|word| {
        !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_'))
    })
}

impl Builder {
    /// The list is defined even if it has problems, so that rules which name it draw no further ones.
    pub fn add_list(&mut self, name: &str, kind: ListKind, items: &[impl AsRef<str>]) -> Vec<ListProblem> {
        self.add_list_within(name, kind, None, items)
    }

    /// The distance is that of a `similar` list.
    pub fn add_list_within(
        &mut self,
        name: &str,
        kind: ListKind,
        distance: Option<u32>,
        items: &[impl AsRef<str>],
    ) -> Vec<ListProblem> {
        let mut set = Set::for_list(kind, distance);
        let problems = match self.list_fault(name, kind, items.len()) {
            Some(fault) => vec![(None, fault)],
            None => set.add_list_items(kind, items.iter().map(AsRef::as_ref)),
        };
        self.syntax.add_set(kind, &format!("${name}"), set.finish());
        problems
    }

    /// The program reads the list as it is at the time of each request. `size` counts toward the limits.
    pub fn add_live_list(&mut self, name: &str, list: &LiveList, size: usize) -> Option<ListProblem> {
        let set = Set { live: Some(list.clone()), ..Set::default() };
        self.syntax.add_set(list.kind(), &format!("${name}"), set);
        self.list_fault(name, list.kind(), size).map(|fault| (None, fault))
    }

    fn list_fault(&mut self, name: &str, kind: ListKind, size: usize) -> Option<String> {
        let weight = if kind == ListKind::Similar { limits::SIMILAR_WEIGHT } else { 1 };
        let most = limits::LIST_ITEMS / weight;
        self.list_items += size * weight;
        if !is_list_name(name) {
            Some(format!("`{}` cannot name a list; use a-z, 0-9 and _", excerpt(name)))
        } else if size > most {
            Some(format!("a list may hold {most} items at most, and this has {size}"))
        } else if self.list_items > limits::ITEMS_IN_ALL_LISTS {
            let each = if weight > 1 {
                format!(", and each of this list's counts as {weight}")
            } else {
                String::new()
            };
            Some(format!("the lists together may hold {} items at most{each}", limits::ITEMS_IN_ALL_LISTS))
        } else {
            None
        }
    }

    /// Refuses a program that is too large, before any time is spent on it.
    pub fn check_size(expressions: usize, text_bytes: usize) -> Parsed<()> {
        if expressions > limits::EXPRESSIONS {
            return Err(Problem::new(
                0..0,
                format!("there may be {} expressions at most", limits::EXPRESSIONS),
            ));
        }
        if text_bytes > limits::PROGRAM_BYTES {
            return Err(Problem::new(
                0..0,
                format!("the expressions together may be {} MiB long at most", limits::PROGRAM_BYTES >> 20),
            ));
        }
        Ok(())
    }

    fn parse(&mut self, text: &str, kind: Kind) -> Parsed<Expression> {
        self.expressions += 1;
        self.text_bytes += text.len().min(limits::EXPRESSION_BYTES);
        Self::check_size(self.expressions, self.text_bytes)?;
        parse(&mut self.syntax, text, kind)
    }

    /// Appends a filter to a group. A group is matched as a whole.
    pub fn add_filter(&mut self, group: usize, text: &str) -> Parsed<Expression> {
        let filter = self.parse(text, Kind::Filter)?;
        self.groups.resize_with(self.groups.len().max(group + 1), Vec::new);
        self.groups[group].push(filter);
        Ok(filter)
    }

    pub fn add_value(&mut self, text: &str) -> Parsed<Expression> {
        let value = self.parse(text, Kind::Value)?;
        self.values.push(value);
        Ok(value)
    }

    /// What one of this builder's filters does if these fields are always missing.
    #[must_use]
    pub fn without(&self, filter: &Expression, missing: FieldSet) -> Effect {
        Absence { syntax: &self.syntax, missing }.effect(filter.root)
    }

    #[must_use]
    pub fn compile(self) -> Program {
        let Self { mut syntax, groups, values, .. } = self;
        let rulesets = groups.iter().map(|filters| Ruleset::compile(&mut syntax, filters)).collect();
        let mut scratch = Scratch::default();
        scratch.memo = Memo::for_nodes(syntax.nodes().len());
        Program { syntax, groups, rulesets, values, scratch, plain_matches: Vec::new() }
    }
}

/// A request needed more memory than [`limits::REQUEST_BYTES`] or [`limits::REQUEST_ELEMENTS`] allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exhausted;

pub struct Program {
    syntax: Syntax,
    groups: Vec<Vec<Expression>>,
    rulesets: Vec<Ruleset>,
    values: Vec<Expression>,
    scratch: Scratch,
    plain_matches: Vec<u32>,
}

fn checked<T>(request: &Request, result: T) -> Result<T, Exhausted> {
    if request.heap.exhausted { Err(Exhausted) } else { Ok(result) }
}

impl Program {
    #[must_use]
    pub fn filter(&self, group: usize, index: usize) -> Option<&Expression> {
        self.groups.get(group)?.get(index)
    }

    #[must_use]
    pub fn value_expression(&self, index: usize) -> Option<&Expression> {
        self.values.get(index)
    }

    #[must_use]
    pub fn fields(&self) -> FieldSet {
        self.groups
            .iter()
            .flatten()
            .chain(&self.values)
            .fold(FieldSet::default(), |all, each| all.union(each.fields))
    }

    /// The size of its compiled regexes, which is a fair measure of the time that they take.
    #[must_use]
    pub fn regex_bytes(&self) -> usize {
        self.syntax.regexes.compiled_bytes()
    }

    /// How many times a function has run.
    #[must_use]
    pub fn calls(&self) -> u64 {
        self.scratch.calls
    }

    /// Call this whenever the request is another, or has changed. Until then results are shared between calls.
    pub fn begin(&mut self, request: &mut Request) {
        request.forget_results();
        self.scratch.memo.forget();
        self.scratch.budget = Budget::default();
    }

    /// For a trace: how near the request is to each `similar` list, over all that any expression looks up in it.
    pub fn nearness(&mut self, request: &mut Request) -> Vec<Nearness> {
        let syntax = &self.syntax;
        let mut walker = Walker::<true> { syntax, request, scratch: &mut self.scratch };
        let (mut reports, mut budget) = (Table::<_, Nearness>::default(), Budget::default());
        for node in syntax.nodes() {
            let (Node::Test(subject, Test::In(set)) | Node::TestEach(subject, Test::In(set))) = node else {
                continue;
            };
            syntax.set(*set).with_hashes(|hashes| {
                let list = syntax.set_text(*set)[1..].to_owned();
                let blank = Nearness { list, within: hashes.distance, nearest: None, unsearched: 0 };
                let report = reports.entry(*set).or_insert(blank);
                walker.make_room();
                let (subject, heap) = (walker.value(*subject), &walker.request.heap);
                for value in subject.elements().map(|at| heap.element(at)).chain([subject]) {
                    if let Value::String(text) = value {
                        hashes.measure(heap.text(text), &mut budget, report);
                    }
                }
            });
        }
        reports.into_values().collect()
    }

    /// The positions of all of a group's filters that match, in order.
    pub fn matches(&mut self, group: usize, request: &mut Request) -> Result<&[u32], Exhausted> {
        let Some(ruleset) = self.rulesets.get_mut(group) else { return Ok(&[]) };
        let matches = ruleset.run(&mut Walker { syntax: &self.syntax, request, scratch: &mut self.scratch });
        checked(request, matches)
    }

    /// The same as [`Self::matches`], found by walking each filter in turn.
    pub fn matches_plainly(&mut self, group: usize, request: &mut Request) -> Result<&[u32], Exhausted> {
        self.plain_matches.clear();
        let mut walker = Walker::<false> { syntax: &self.syntax, request, scratch: &mut self.scratch };
        for (position, filter) in (0..).zip(self.groups.get(group).into_iter().flatten()) {
            walker.make_room();
            if walker.holds(filter.root) {
                self.plain_matches.push(position);
            }
        }
        checked(request, &self.plain_matches)
    }

    /// A value expression's result as text, or `None` if it is missing.
    pub fn value(&mut self, index: usize, request: &mut Request) -> Result<Option<String>, Exhausted> {
        let mut walker = Walker::<true> { syntax: &self.syntax, request, scratch: &mut self.scratch };
        walker.make_room();
        let value = self.values.get(index).map_or(Value::Missing, |expression| walker.value(expression.root));
        checked(request, (value != Value::Missing).then(|| render(&request.heap, value, false)))
    }
}

/// Bytes that are not UTF-8 are percent-encoded. Inside a collection strings are quoted and escaped,
/// so that different collections give different text.
fn render(heap: &Heap, value: Value, quoted: bool) -> String {
    match value {
        Value::Missing => String::new(),
        Value::Bool(truth) => truth.to_string(),
        Value::Int(number) => number.to_string(),
        Value::Ip(octets) => address::from_octets(heap.text(octets)).to_string(),
        Value::String(text) if quoted => format!("\"{}\"", heap.text(text).escape_ascii()),
        Value::String(text) => heap.text(text).utf8_chunks().fold(String::new(), |mut output, chunk| {
            output.push_str(chunk.valid());
            chunk
                .invalid()
                .iter()
                .for_each(|byte| write!(output, "%{byte:02X}").expect("a String takes any text"));
            output
        }),
        Value::Array(span) | Value::Map(span) => {
            let elements: Vec<_> = span.range().map(|at| render(heap, heap.element(at), true)).collect();
            format!("[{}]", elements.join(","))
        }
    }
}
