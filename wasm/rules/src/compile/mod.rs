//! A group of filters compiled as one, so that its cost follows the request's size and not the number of rules.
//!
//! [`plan`] splits the filters into branches, each a leaf condition and its guards. [`triggers`] says what a value must
//! hold for a leaf to be true, and those keys go into one [`index`]. Where [`cost`] says that an index could lose to
//! the plain evaluator, as it would for a handful of rules, each filter is walked as a [`condition`].

mod buckets;
mod condition;
mod cost;
mod index;
mod intervals;
mod needles;
mod plan;
mod subject;
mod triggers;
mod wholes;

use self::condition::Condition;
use self::index::Index;
use crate::parse::Expression;
use crate::syntax::{Logic, Node, NodeId, Syntax, Test};
use crate::walk::Walker;

/// A set of small numbers that takes as long to empty as it took to fill.
pub struct Hits {
    members: Vec<u32>,
    bits: Box<[u32]>,
}

impl Hits {
    fn below(limit: usize) -> Self {
        Self { members: Vec::with_capacity(limit), bits: vec![0; limit.div_ceil(32)].into() }
    }

    #[inline]
    fn has(&self, number: u32) -> bool {
        self.bits[number as usize / 32] >> (number % 32) & 1 == 1
    }

    #[inline]
    fn add(&mut self, number: u32) {
        if !self.has(number) {
            self.bits[number as usize / 32] |= 1 << (number % 32);
            self.members.push(number);
        }
    }

    #[inline]
    fn clear(&mut self) {
        if self.members.len() > self.bits.len() {
            self.members.clear();
            self.bits.fill(0);
        }
        while let Some(number) = self.members.pop() {
            self.bits[number as usize / 32] = 0;
        }
    }

    fn list_in_order(&self, list: &mut Vec<u32>) {
        if let [only] = self.members[..] {
            return list.push(only);
        }
        for (first, mut word) in (0..).step_by(32).zip(self.bits.iter().copied()) {
            while word != 0 {
                list.push(first + word.trailing_zeros());
                word &= word - 1;
            }
        }
    }
}

pub struct Ruleset {
    /// Each with its position.
    walked: Box<[(u32, Condition)]>,
    index: Option<Index>,
    matches: Vec<u32>,
}

/// Whether a filter only says what a request must lack, so that nothing in a request could trigger it.
fn is_negative(syntax: &Syntax, id: NodeId) -> bool {
    match syntax.node(id) {
        Node::Logic(Logic::And, operands) => operands.iter().all(|&operand| is_negative(syntax, operand)),
        node => matches!(node, Node::Not(_) | Node::Test(_, Test::NotEqual(_))),
    }
}

impl Ruleset {
    pub fn compile(syntax: &mut Syntax, filters: &[Expression]) -> Self {
        let all = || (0..).zip(filters.iter().map(|filter| filter.root));
        let (mut walked, positive): (Vec<_>, Vec<_>) =
            all().partition(|&(_, root)| is_negative(syntax, root));
        let index = Index::if_worthwhile(syntax, &positive, filters.len());
        if index.is_none() {
            walked = all().collect();
        }
        let walked = walked.into_iter().map(|(position, root)| (position, Condition::of(syntax, root, 0)));
        Self { walked: walked.collect(), index, matches: Vec::new() }
    }

    /// The positions of the filters that match, in order.
    #[inline]
    pub fn run(&mut self, walker: &mut Walker<true>) -> &[u32] {
        self.matches.clear();
        for (position, condition) in &mut self.walked {
            walker.make_room();
            if condition.holds(walker) {
                self.matches.push(*position);
            }
        }
        if let Some(reached) = self.index.as_mut().map(|index| index.run(walker))
            && !reached.members.is_empty()
        {
            self.matches.drain(..).for_each(|position| reached.add(position));
            reached.list_in_order(&mut self.matches);
        }
        &self.matches
    }
}
