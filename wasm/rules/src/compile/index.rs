//! Filters that are answered together, so that their cost follows the request's size and not their number.
//!
//! A request is run through each [`Subject`]'s indexes, and only the branches that they trigger are walked. A subject
//! that is long, or costly to compute, is put off until it is known which of its branches still matter: the plain
//! evaluator would not have read it for the others.

use std::ops::Range;

use super::Hits;
use super::condition::Check;
use super::cost::{self, Searches};
use super::plan::{Outcome, plan};
use super::subject::{Subject, SubjectBuilder};
use super::triggers::Trigger;
use crate::syntax::{NodeId, Syntax, Table};
use crate::walk::Walker;

struct Leaf {
    check: Check,
    /// Whether being triggered shows that it holds.
    proven: bool,
    quick: bool,
    branches: Range<usize>,
}

/// An [`Outcome`], ready to run.
struct Branch {
    target: u32,
    before: Option<Check>,
    after: Option<NodeId>,
}

impl Branch {
    /// Whether its filter is undecided, and turns on the leaf and what follows it.
    #[inline(always)]
    fn is_open(&self, walker: &mut Walker<true>, reached: &Hits) -> bool {
        !reached.has(self.target)
            && self.before.as_ref().is_none_or(|guard| {
                walker.make_room();
                guard.holds(walker)
            })
    }
}

/// The leaves, and the filters that they have so far made true.
struct Branches {
    /// Those with a trigger come first.
    leaves: Vec<Leaf>,
    all: Vec<Branch>,
    reached: Hits,
}

impl Branches {
    #[inline]
    fn matters(&self, leaf: u32, walker: &mut Walker<true>) -> bool {
        let branches = &self.all[self.leaves[leaf as usize].branches.clone()];
        branches.iter().any(|branch| branch.is_open(walker, &self.reached))
    }

    /// Takes leaves that were triggered, or that have no trigger.
    #[inline(never)]
    fn resolve_all(&mut self, leaves: &[u32], walker: &mut Walker<true>) {
        for &leaf in leaves {
            self.resolve(leaf, walker, |_, _| true);
        }
    }

    /// Adds the filters that a leaf makes true, and says whether it was tested and failed. A leaf that its trigger
    /// would prove is tested by `is_triggered`.
    #[inline(always)]
    fn resolve(
        &mut self,
        leaf: u32,
        walker: &mut Walker<true>,
        is_triggered: impl Fn(&Check, &mut Walker<true>) -> bool,
    ) -> bool {
        let Leaf { check, proven, quick, branches } = &self.leaves[leaf as usize];
        // A quick leaf is tested ahead of its guards, since it may have thousands.
        let mut holds = *quick && !proven;
        if holds && !check.holds(walker) {
            return true;
        }
        for branch in &self.all[branches.clone()] {
            if !branch.is_open(walker, &self.reached) {
                continue;
            }
            if !holds {
                walker.make_room();
                holds = if *proven { is_triggered(check, walker) } else { check.holds(walker) };
            }
            if !holds {
                return true;
            }
            if branch.after.is_none_or(|guard| {
                walker.make_room();
                walker.holds(guard)
            }) {
                self.reached.add(branch.target);
            }
        }
        false
    }
}

pub struct Index {
    filters: usize,
    subjects: Vec<Subject>,
    branches: Branches,
    /// The leaves with no trigger, which every request walks.
    unindexed: Vec<u32>,
    triggered: Hits,
    /// For the request at hand: the subjects that were put off, and those members of one that matter.
    put_off: Vec<usize>,
    needed: Vec<usize>,
}

impl Index {
    /// Takes filters with their positions, which are below `limit`. `None` if walking them could be as quick.
    pub fn if_worthwhile(syntax: &mut Syntax, filters: &[(u32, NodeId)], limit: usize) -> Option<Self> {
        let mut subjects = Table::<NodeId, SubjectBuilder>::default();
        let (mut leaves, mut unindexed, mut outcomes) = (Vec::new(), Vec::new(), Vec::new());
        let mut cost = 20;
        for (node, branches) in plan(syntax, filters) {
            let leaf = Leaf {
                check: Check::of(syntax, node),
                proven: false,
                quick: cost::is_quick(syntax, node),
                branches: outcomes.len()..outcomes.len() + branches.len(),
            };
            outcomes.extend_from_slice(&branches);
            let Some(trigger) = Trigger::of(syntax, node) else {
                cost += cost::least_walk(syntax, node) + cost::FILTER;
                unindexed.push(leaf);
                continue;
            };
            cost += (trigger.chance(syntax) * (branches.len() * cost::SEARCH) as f32) as usize;
            leaves.push(Leaf { proven: trigger.proves, ..leaf });
            subjects.entry(trigger.subject).or_default().add(leaves.len() as u32 - 1, trigger, &branches);
        }
        cost += subjects.iter().map(|(&node, subject)| subject.cost(syntax, node)).sum::<usize>();
        if filters.iter().map(|&(_, root)| cost::least_walk(syntax, root)).sum::<usize>() < cost * 5 / 4 {
            return None;
        }
        let indexed = leaves.len();
        leaves.append(&mut unindexed);
        // A slow guard is left to the walker, which remembers it for the other branches.
        let check =
            |guard| if cost::is_quick(syntax, guard) { Check::of(syntax, guard) } else { Check::Node(guard) };
        let branch =
            |Outcome { target, before, after, .. }| Branch { target, before: before.map(check), after };
        Some(Self {
            filters: filters.len(),
            subjects: subjects.into_iter().map(|(node, subject)| subject.build(syntax, node)).collect(),
            unindexed: (indexed as u32..leaves.len() as u32).collect(),
            branches: Branches {
                leaves,
                all: outcomes.into_iter().map(branch).collect(),
                reached: Hits::below(limit),
            },
            triggered: Hits::below(indexed),
            put_off: Vec::new(),
            needed: Vec::new(),
        })
    }

    /// The positions of the filters that match.
    pub fn run(&mut self, walker: &mut Walker<true>) -> &mut Hits {
        self.triggered.clear();
        self.branches.reached.clear();
        self.put_off.clear();
        for (at, subject) in self.subjects.iter().enumerate() {
            if !subject.probe(walker, &mut self.triggered) {
                self.put_off.push(at);
            }
        }
        self.branches.resolve_all(&self.triggered.members, walker);
        self.branches.resolve_all(&self.unindexed, walker);
        for at in 0..self.put_off.len() {
            if self.branches.reached.members.len() < self.filters {
                self.settle(self.put_off[at], walker);
            }
        }
        &mut self.branches.reached
    }

    /// Answers the branches of a subject that was put off.
    #[inline(never)]
    fn settle(&mut self, subject: usize, walker: &mut Walker<true>) {
        let Self { branches, triggered, needed, .. } = self;
        let subject = &self.subjects[subject];
        if subject.is_shut(walker) {
            return;
        }
        // As the plain evaluator would, until the value has been read through in vain.
        let mut members =
            subject.members.iter().enumerate().filter(|(_, member)| !triggered.has(member.leaf));
        for (_, member) in members.by_ref() {
            let failed = branches.resolve(member.leaf, walker, |check, walker| check.holds(walker));
            if failed && (member.searches.unanchored > 0 || subject.is_costly()) {
                break;
            }
        }
        needed.clear();
        let mut searches = Searches::default();
        for (at, member) in members.filter(|(_, member)| branches.matters(member.leaf, walker)) {
            needed.push(at);
            searches = searches.and(member.searches);
        }
        if needed.is_empty() {
            return;
        }
        let resolved = triggered.members.len();
        let rest = subject.probe_for(searches, walker, triggered);
        branches.resolve_all(&triggered.members[resolved..], walker);
        let Some(rest) = rest else { return };
        for member in
            needed.iter().map(|&at| &subject.members[at]).filter(|member| !triggered.has(member.leaf))
        {
            branches.resolve(member.leaf, walker, |_, walker| subject.has(member, rest, walker));
        }
    }
}
