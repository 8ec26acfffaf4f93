//! Guesses at what things cost, in nanoseconds. They choose between ways to the same answer, so only speed depends
//! on them.

use crate::syntax::{Logic, Node, NodeId, Syntax, Test};

/// The least that walking a filter takes.
pub const FILTER: usize = 7;
/// To start a search, or to compare one end of a value.
pub const SEARCH: usize = 14;
/// How many bytes a search for one needle covers in a nanosecond.
const SEARCHED_A_NANOSECOND: usize = if cfg!(target_feature = "simd128") { 24 } else { 2 };

/// One pass for any number of needles, over a value that raises no candidates.
#[inline]
pub fn pass(length: usize) -> usize {
    16 + length * 2 / 5
}

/// What it takes to look for some needles one by one.
#[derive(Clone, Copy, Default)]
pub struct Searches {
    pub count: usize,
    /// How many would read the whole value.
    pub unanchored: usize,
}

impl Searches {
    pub fn and(self, other: Self) -> Self {
        Self { count: self.count + other.count, unanchored: self.unanchored + other.unanchored }
    }

    #[inline]
    pub fn cost(self, length: usize) -> usize {
        (self.count * SEARCH).saturating_add(self.reading(length))
    }

    /// With a margin, since a pass slows more than a search does on a core that is shared.
    #[inline]
    pub fn are_worth_a_pass(self, length: usize) -> bool {
        self.cost(length) >= pass(length + length / 2)
    }

    /// The part of the cost that grows with the value.
    #[inline]
    pub fn reading(self, length: usize) -> usize {
        self.unanchored.saturating_mul(length / SEARCHED_A_NANOSECOND)
    }
}

/// Whether computing a node parses a field, or runs a function, a regex or a search for near-duplicates.
pub fn is_costly(syntax: &Syntax, id: NodeId) -> bool {
    match syntax.node(id) {
        Node::Field(field) => field.is_parsed(),
        Node::Call(function, _) if !function.is_trivial() => true,
        Node::CallEach(..) | Node::Test(_, Test::Matches(_)) | Node::TestEach(_, Test::Matches(_)) => true,
        Node::Test(_, Test::In(set)) | Node::TestEach(_, Test::In(set))
            if syntax.set(*set).with_hashes(|_| ()).is_some() =>
        {
            true
        }
        node => node.children().iter().any(|&child| is_costly(syntax, child)),
    }
}

/// Whether a node takes a few nanoseconds however large the request is.
pub fn is_quick(syntax: &Syntax, id: NodeId) -> bool {
    match syntax.node(id) {
        Node::Test(_, Test::Contains(_) | Test::Wildcard(_)) | Node::TestEach(..) => false,
        Node::Not(operand) => is_quick(syntax, *operand),
        Node::Logic(_, operands) => {
            operands.len() <= 4 && operands.iter().all(|&operand| is_quick(syntax, operand))
        }
        _ => !is_costly(syntax, id),
    }
}

/// What walking a node takes for a small request that fails each `and` at its first operand.
pub fn least_walk(syntax: &Syntax, id: NodeId) -> usize {
    let node = syntax.node(id);
    let own = match node {
        Node::Logic(Logic::And, operands) => return 3 + least_walk(syntax, operands[0]),
        Node::Field(_) | Node::Literal(_) => 1,
        Node::Not(_) | Node::Logic(..) | Node::Any(_) | Node::All(_) => 3,
        Node::Test(_, Test::Matches(regex)) => match syntax.regexes.outline(*regex) {
            outline if outline.fails_early => 40,
            outline => outline.screen().map_or(100, |literals| 10 + literals.len() * SEARCH),
        },
        Node::TestEach(..) => 60,
        Node::Test(_, Test::Contains(_) | Test::Wildcard(_) | Test::In(_)) => SEARCH,
        Node::Test(..) | Node::Index(..) => FILTER,
        _ => 25,
    };
    own + node.children().iter().map(|&child| least_walk(syntax, child)).sum::<usize>()
}
