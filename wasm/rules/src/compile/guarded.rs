//! Looks for needles in a long value when some of them matter only if a guard holds.
//!
//! The plain evaluator never searches for those whose guards fail, so they must not pay for a pass, nor be searched
//! for when it gives up.

use std::ops::Range;

use super::Hits;
use super::needles::{Needles, Searches};
use super::plan::{Outcome, is_costly};
use crate::heap::Span;
use crate::syntax::{NodeId, Syntax};
use crate::walk::Walker;

/// Roughly what testing a guard takes.
const GUARD_NANOSECONDS: usize = 24;

/// The needles of one leaf, and the guards of its branches.
struct Group {
    needles: Range<usize>,
    searches: Searches,
    /// `None` where a branch has no guard, or a costly one.
    guards: Option<Box<[NodeId]>>,
}

impl Group {
    fn matters(&self, walker: &mut Walker<true>) -> bool {
        self.guards.as_ref().is_none_or(|guards| guards.iter().any(|&guard| walker.holds(guard)))
    }
}

#[derive(Default)]
pub struct Guarded {
    groups: Vec<Group>,
    unguarded: Searches,
    guards: usize,
}

impl Guarded {
    pub fn add(&mut self, syntax: &Syntax, needles: Range<usize>, searches: Searches, outcomes: &[Outcome]) {
        let cheap_guard = |outcome: &Outcome| outcome.guard.filter(|&guard| !is_costly(syntax, guard));
        let guards: Option<Box<[_]>> = outcomes.iter().map(cheap_guard).collect();
        match &guards {
            Some(guards) => self.guards += guards.len(),
            None => self.unguarded = self.unguarded.and(searches),
        }
        self.groups.push(Group { needles, searches, guards });
    }

    pub fn if_any(self) -> Option<Self> {
        (self.guards > 0).then_some(self)
    }

    /// The guards are tested only once a pass has proved dearer than testing them.
    pub fn probe(&self, needles: &Needles, text: Span, walker: &mut Walker<true>, hits: &mut Hits) {
        let least = self.unguarded.cost(text.len()).saturating_add(self.guards * GUARD_NANOSECONDS);
        if needles.pass(walker.request.heap.padded(text), least, hits) {
            return;
        }
        let needed = self.groups.iter().filter(|group| group.matters(walker));
        let cost = needed.fold(Searches::default(), |sum, group| sum.and(group.searches)).cost(text.len());
        // The first pass has spent its share of the budget.
        if needles.pass(walker.request.heap.padded(text), cost.saturating_sub(least), hits) {
            return;
        }
        for group in &self.groups {
            if group.matters(walker) {
                needles.search_one_by_one(group.needles.clone(), walker.request.heap.text(text), hits);
            }
        }
    }
}
