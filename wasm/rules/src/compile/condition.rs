//! A filter that is walked, because an index over it would cost more than it saves. Its large `or`s may still have one.

use super::cost::{is_costly, is_quick};
use super::index::Index;
use super::triggers::{Key, Text, Trigger};
use crate::syntax::{Logic, Node, NodeId, Syntax, Test};
use crate::walk::Walker;
use crate::wildcard::Wildcard;

/// An `or` inside more than this many others is not tried for an index, which bounds the time to compile.
const DEEPEST_INDEX: usize = 3;

/// A condition that is not taken apart, in the form that is quickest to ask.
pub enum Check {
    /// The node's string holds this text.
    Text(NodeId, Text),
    Wildcard(NodeId, Wildcard),
    Test(NodeId, Test),
    Node(NodeId),
}

impl Check {
    pub fn of(syntax: &Syntax, id: NodeId) -> Self {
        let node = syntax.node(id);
        if let Node::Test(_, Test::Equal(_) | Test::Contains(_) | Test::Wildcard(_)) | Node::Call(..) = node
            && let Some(Trigger { subject, mut keys, proves: true, .. }) = Trigger::of(syntax, id)
            && let Some(Key::Text(text)) = keys.pop()
        {
            return Self::Text(subject, text);
        }
        match node {
            Node::Test(subject, Test::Wildcard(wildcard)) => Self::Wildcard(*subject, wildcard.clone()),
            Node::Test(subject, test) if is_quick(syntax, id) || !syntax.is_kept(id) => {
                Self::Test(*subject, test.clone())
            }
            _ => Self::Node(id),
        }
    }

    #[inline(always)]
    pub fn holds(&self, walker: &mut Walker<true>) -> bool {
        match self {
            Self::Text(subject, text) => walker
                .value(*subject)
                .string()
                .is_some_and(|value| text.is_in(walker.request.heap.text(value))),
            Self::Wildcard(subject, wildcard) => walker
                .value(*subject)
                .string()
                .is_some_and(|value| wildcard.matches(walker.request.heap.text(value))),
            Self::Test(subject, test) => {
                let value = walker.value(*subject);
                walker.passes(value, test)
            }
            Self::Node(id) => walker.holds(*id),
        }
    }
}

pub enum Condition {
    Check(Check),
    Not(Box<Self>),
    All(Box<[Self]>),
    Any(Box<[Self]>),
    Indexed(Box<Index>),
}

impl Condition {
    pub fn of(syntax: &mut Syntax, id: NodeId, depth: usize) -> Self {
        match syntax.node(id) {
            &Node::Not(operand) => Self::Not(Box::new(Self::of(syntax, operand, depth))),
            Node::Logic(Logic::And, operands) => {
                let mut operands = operands.to_vec();
                // Written order, but for quick tests, which go ahead of the first costly one.
                if let Some(first) = operands.iter().position(|&operand| is_costly(syntax, operand)) {
                    let (quick, slow): (Vec<_>, Vec<_>) =
                        operands.drain(first..).partition(|&operand| is_quick(syntax, operand));
                    operands.extend(quick.into_iter().chain(slow));
                }
                Self::All(operands.into_iter().map(|operand| Self::of(syntax, operand, depth)).collect())
            }
            Node::Logic(Logic::Or, operands) => {
                let operands = operands.to_vec();
                match (depth <= DEEPEST_INDEX).then(|| Index::if_worthwhile(syntax, &[(0, id)], 1)).flatten()
                {
                    Some(index) => Self::Indexed(Box::new(index)),
                    None => Self::Any(
                        operands.into_iter().map(|each| Self::of(syntax, each, depth + 1)).collect(),
                    ),
                }
            }
            _ => Self::Check(Check::of(syntax, id)),
        }
    }

    /// A check is made in place, and only the others cost a call.
    #[inline(always)]
    pub fn holds(&mut self, walker: &mut Walker<true>) -> bool {
        match self {
            Self::Check(check) => check.holds(walker),
            _ => self.parts_hold(walker),
        }
    }

    fn parts_hold(&mut self, walker: &mut Walker<true>) -> bool {
        match self {
            Self::Not(part) => !part.holds(walker),
            Self::All(parts) => parts.iter_mut().all(|part| part.holds(walker)),
            Self::Any(parts) => parts.iter_mut().any(|part| part.holds(walker)),
            Self::Indexed(index) => !index.run(walker).members.is_empty(),
            Self::Check(_) => unreachable!("a check has no parts"),
        }
    }
}
