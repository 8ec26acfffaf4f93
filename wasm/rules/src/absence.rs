//! What a filter does when some fields are always missing or a list is empty, found by evaluating the parts
//! that this settles.

use crate::fields::FieldSet;
use crate::functions::Function;
use crate::request::Request;
use crate::syntax::{Literal, Logic, Node, NodeId, Syntax, Test};
use crate::walk::{Scratch, Walker};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Effect {
    /// The filter's result for every request, if the absence settles it.
    pub always: Option<bool>,
    /// Whether it can now match a request that it would not with the fields present.
    pub widened: bool,
    /// The reverse.
    pub narrowed: bool,
}

impl Effect {
    fn negated(self) -> Self {
        Self { always: self.always.map(|truth| !truth), widened: self.narrowed, narrowed: self.widened }
    }

    fn and(self, other: Self) -> Self {
        let always = match (self.always, other.always) {
            (Some(false), _) | (_, Some(false)) => Some(false),
            (Some(true), Some(true)) => Some(true),
            _ => None,
        };
        Self {
            always,
            widened: always != Some(false) && (self.widened || other.widened),
            narrowed: self.narrowed || other.narrowed,
        }
    }

    fn or(self, other: Self) -> Self {
        self.negated().and(other.negated()).negated()
    }

    fn xor(self, other: Self) -> Self {
        self.and(other.negated()).or(self.negated().and(other))
    }
}

pub struct Absence<'a> {
    pub syntax: &'a Syntax,
    pub missing: FieldSet,
}

impl Absence<'_> {
    pub fn effect(&self, id: NodeId) -> Effect {
        match self.syntax.node(id) {
            Node::Literal(Literal::Bool(truth)) => Effect { always: Some(*truth), ..Effect::default() },
            Node::Not(operand) => self.effect(*operand).negated(),
            Node::Logic(logic, operands) => {
                let combine = match logic {
                    Logic::And => Effect::and,
                    Logic::Or => Effect::or,
                    Logic::Xor => Effect::xor,
                };
                operands.iter().map(|&operand| self.effect(operand)).reduce(combine).unwrap_or_default()
            }
            _ if self.searches_nothing(id) => Effect { always: Some(false), widened: false, narrowed: true },
            _ if !self.reads_missing(id) => Effect::default(),
            _ if self.is_settled(id) => {
                let (request, scratch) = (&mut Request::default(), &mut Scratch::default());
                let truth = Walker::<false> { syntax: self.syntax, request, scratch }.holds(id);
                Effect { always: Some(truth), widened: truth, narrowed: !truth }
            }
            // Part of its value is lost, as in `concat`, which could go either way.
            _ => Effect { always: None, widened: true, narrowed: true },
        }
    }

    fn searches_nothing(&self, id: NodeId) -> bool {
        match self.syntax.node(id) {
            Node::Test(_, Test::In(set)) | Node::TestEach(_, Test::In(set)) => {
                self.syntax.set(*set).is_empty()
            }
            Node::Any(each) => self.searches_nothing(*each),
            _ => false,
        }
    }

    /// Whether a node's value is the same as for a request with no fields at all.
    fn is_settled(&self, id: NodeId) -> bool {
        let node = self.syntax.node(id);
        match node {
            Node::Field(field) => self.missing.contains(*field),
            _ if self.is_void(id) => true,
            _ => node.children().iter().all(|&child| self.is_settled(child)),
        }
    }

    /// Whether a node is missing or an empty array, whatever the other fields hold.
    fn is_void(&self, id: NodeId) -> bool {
        match self.syntax.node(id) {
            Node::Field(field) => self.missing.contains(*field),
            Node::Literal(_)
            | Node::Test(..)
            | Node::Not(_)
            | Node::Logic(..)
            | Node::Any(_)
            | Node::All(_) => false,
            Node::Call(Function::HashInRange, arguments) => {
                arguments[2..].iter().all(|&each| self.is_void(each))
            }
            Node::Call(function, arguments) if function.skips_missing() => {
                arguments.iter().all(|&each| self.is_void(each))
            }
            Node::CallEach(_, arguments) => self.is_void(arguments[0]),
            // A call with a missing argument is missing, and arrays are combined only as far as the shortest.
            node => node.children().iter().any(|&child| self.is_void(child)),
        }
    }

    fn reads_missing(&self, id: NodeId) -> bool {
        match self.syntax.node(id) {
            Node::Field(field) => self.missing.contains(*field),
            node => node.children().iter().any(|&child| self.reads_missing(child)),
        }
    }
}
