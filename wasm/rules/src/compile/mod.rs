//! A group of filters compiled as one, so that its cost follows the request's size and not the number of rules.
//!
//! [`plan`] splits the filters into branches, each a leaf condition and a guard. [`triggers`] says what a value must
//! hold for a leaf to be true, and those keys go into one set of indexes for each [`subject`]. A request is run
//! through the indexes, and only the branches that they trigger are walked.

mod buckets;
mod guarded;
mod intervals;
mod needles;
mod plan;
mod subject;
mod triggers;
mod wholes;

use std::ops::Range;

use self::plan::{Outcome, Plan};
use self::subject::{Subject, SubjectBuilder};
use self::triggers::Trigger;
use crate::heap::Value;
use crate::parse::Expression;
use crate::syntax::{NodeId, Syntax, Table};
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
        while let Some(number) = self.members.pop() {
            self.bits[number as usize / 32] = 0;
        }
    }
}

struct Leaf {
    node: NodeId,
    /// Whether being triggered shows that it holds.
    proven: bool,
    outcomes: Range<usize>,
}

impl Leaf {
    /// Adds the targets that this leaf makes true.
    fn resolve(&self, outcomes: &[Outcome], walker: &mut Walker<true>, reached: &mut Hits) {
        let outcomes = &outcomes[self.outcomes.clone()];
        walker.make_room();
        // A guard is usually cheaper than its leaf, but many guards are not.
        if outcomes.len() > 2 && !self.proven && !walker.holds(self.node) {
            return;
        }
        for &Outcome { guard, target } in outcomes {
            walker.make_room();
            if !reached.has(target)
                && guard.is_none_or(|guard| walker.holds(guard))
                && (self.proven || walker.holds(self.node))
            {
                reached.add(target);
            }
        }
    }
}

pub struct Ruleset {
    filters: u32,
    subjects: Vec<Subject>,
    indexed: Vec<Leaf>,
    /// Leaves with no trigger, which every request walks.
    unindexed: Vec<Leaf>,
    outcomes: Vec<Outcome>,
    inner: Vec<NodeId>,
    triggered: Hits,
    reached: Hits,
}

impl Ruleset {
    pub fn compile(syntax: &mut Syntax, filters: &[Expression]) -> Self {
        let Plan { leaves, inner } = Plan::of(syntax, filters.iter().map(|filter| filter.root));
        let mut subjects = Table::<NodeId, SubjectBuilder>::default();
        let (mut indexed, mut unindexed, mut outcomes) = (Vec::new(), Vec::new(), Vec::new());
        for (node, branches) in leaves {
            let leaf =
                Leaf { node, proven: false, outcomes: outcomes.len()..outcomes.len() + branches.len() };
            outcomes.extend_from_slice(&branches);
            match Trigger::of(syntax, node) {
                Some(Trigger { subject, keys, proves }) => {
                    subjects.entry(subject).or_default().add(syntax, indexed.len() as u32, keys, &branches);
                    indexed.push(Leaf { proven: proves, ..leaf });
                }
                None => unindexed.push(leaf),
            }
        }
        Self {
            filters: filters.len() as u32,
            subjects: subjects.into_iter().map(|(node, subject)| subject.build(syntax, node)).collect(),
            triggered: Hits::below(indexed.len()),
            reached: Hits::below(filters.len() + inner.len()),
            indexed,
            unindexed,
            outcomes,
            inner,
        }
    }

    /// The positions of the filters that match, in order.
    pub fn run(&mut self, walker: &mut Walker<true>) -> &[u32] {
        self.triggered.clear();
        self.reached.clear();
        for subject in &self.subjects {
            walker.make_room();
            subject.probe(walker, &mut self.triggered);
        }
        for &leaf in &self.triggered.members {
            self.indexed[leaf as usize].resolve(&self.outcomes, walker, &mut self.reached);
        }
        for (target, &node) in (self.filters..).zip(&self.inner) {
            walker.scratch.memo.set(node, Value::Bool(self.reached.has(target)));
        }
        for leaf in &self.unindexed {
            leaf.resolve(&self.outcomes, walker, &mut self.reached);
        }
        let reached = &mut self.reached.members;
        reached.sort_unstable();
        &reached[..reached.partition_point(|&target| target < self.filters)]
    }
}
