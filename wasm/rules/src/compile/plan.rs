//! Splits filters into branches.
//!
//! Each operand of an `or` is a branch of its own. Of an `and`, one operand is split further and the others become
//! its guard, so `g and (a or b)` is the leaves `a` and `b`, each guarded by `g`. Nothing is multiplied out.

use super::triggers::Trigger;
use crate::syntax::{Logic, Node, NodeId, Syntax, Table, Test};

/// A negated `or` with this many operands is worth answering from the indexes.
const LARGE_OR: usize = 4;

/// What follows when a leaf holds.
#[derive(Clone, Copy)]
pub struct Outcome {
    /// What else must hold.
    pub guard: Option<NodeId>,
    /// A filter's position, or past those the position of one of [`Plan::inner`].
    pub target: u32,
}

pub struct Plan {
    /// The conditions that are not split, each with every branch that ends in it.
    pub leaves: Table<NodeId, Vec<Outcome>>,
    /// Parts of leaves that are answered as if they were filters, before the leaves are walked.
    pub inner: Vec<NodeId>,
}

/// Guesses, in units of one simple test.
#[derive(Clone, Copy, Default)]
struct Cost {
    /// To walk the condition.
    walk: f32,
    /// Spent on every request once it is split.
    fixed: f32,
    /// How many of its leaves hold for an ordinary request.
    hits: f32,
}

struct Planner<'a> {
    syntax: &'a mut Syntax,
    costs: Table<NodeId, Cost>,
    plan: Plan,
    filters: usize,
}

impl Plan {
    pub fn of(syntax: &mut Syntax, roots: impl ExactSizeIterator<Item = NodeId>) -> Self {
        let plan = Self { leaves: Table::default(), inner: Vec::new() };
        let mut planner = Planner { syntax, costs: Table::default(), plan, filters: roots.len() };
        for (target, root) in (0..).zip(roots) {
            planner.split(root, Outcome { guard: None, target });
        }
        planner.plan
    }
}

/// Whether computing a node runs a function, a regex or a search for near-duplicates.
pub fn is_costly(syntax: &Syntax, id: NodeId) -> bool {
    match syntax.node(id) {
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

impl Planner<'_> {
    fn split(&mut self, id: NodeId, outcome: Outcome) {
        match self.syntax.node(id) {
            Node::Logic(Logic::Or, operands) => {
                operands.clone().into_iter().for_each(|operand| self.split(operand, outcome))
            }
            Node::Logic(Logic::And, operands) => {
                let mut others = operands.to_vec();
                let chosen = others.remove(self.choose(&others).0);
                others.extend(outcome.guard);
                let guard = match others[..] {
                    [] | [_] => others.pop(),
                    _ => Some(self.syntax.add(Node::Logic(Logic::And, others.into()))),
                };
                self.split(chosen, Outcome { guard, ..outcome });
            }
            &Node::Not(operand) if !self.plan.leaves.contains_key(&id) => {
                self.plan.leaves.insert(id, vec![outcome]);
                self.answer_from_indexes(operand);
            }
            _ => self.plan.leaves.entry(id).or_default().push(outcome),
        }
    }

    /// `not (a or b or ...)` has no trigger, but its inside has.
    fn answer_from_indexes(&mut self, id: NodeId) {
        let Node::Logic(Logic::Or, operands) = self.syntax.node(id) else { return };
        if operands.len() >= LARGE_OR
            && operands.iter().all(|&operand| Trigger::of(self.syntax, operand).is_some())
        {
            let target = (self.filters + self.plan.inner.len()) as u32;
            self.plan.inner.push(id);
            self.split(id, Outcome { guard: None, target });
        }
    }

    /// The operand of an `and` that leaves the least to do for an ordinary request, and the cost of the whole.
    fn choose(&mut self, operands: &[NodeId]) -> (usize, Cost) {
        let costs: Vec<Cost> = operands.iter().map(|&operand| self.cost(operand)).collect();
        let walk: f32 = costs.iter().map(|cost| cost.walk).sum();
        let total = |cost: &Cost| cost.fixed + cost.hits + cost.hits.min(1.0) * (walk - cost.walk);
        let best = costs.iter().enumerate().min_by(|a, b| total(a.1).total_cmp(&total(b.1)));
        best.map(|(index, &cost)| (index, Cost { walk, ..cost })).unwrap_or_default()
    }

    fn cost(&mut self, id: NodeId) -> Cost {
        if let Some(&cost) = self.costs.get(&id) {
            return cost;
        }
        let cost = match self.syntax.node(id) {
            Node::Logic(Logic::And, operands) => self.choose(&operands.clone()).1,
            Node::Logic(Logic::Or, operands) => {
                operands.clone().into_iter().fold(Cost::default(), |sum, operand| {
                    let cost = self.cost(operand);
                    Cost {
                        walk: sum.walk + cost.walk,
                        fixed: sum.fixed + cost.fixed,
                        hits: sum.hits + cost.hits,
                    }
                })
            }
            &Node::Not(operand) => {
                let walk = self.cost(operand).walk;
                self.unindexed(id, walk, 1.0)
            }
            _ => self.cost_of_leaf(id),
        };
        self.costs.insert(id, cost);
        cost
    }

    fn cost_of_leaf(&self, id: NodeId) -> Cost {
        let walk = if is_costly(self.syntax, id) { 6.0 } else { 1.0 };
        let Some(trigger) = Trigger::of(self.syntax, id) else {
            let is_common = matches!(
                self.syntax.node(id),
                Node::Field(_) | Node::Literal(_) | Node::Test(_, Test::NotEqual(_))
            );
            return self.unindexed(id, walk, if is_common { 1.0 } else { 0.05 });
        };
        // A condition that many rules repeat is there to narrow them, so much traffic meets it.
        let hits = (trigger.chance(self.syntax) * self.syntax.uses(id) as f32).min(0.8);
        Cost { walk, fixed: if is_costly(self.syntax, trigger.subject) { 0.3 } else { 0.0 }, hits }
    }

    /// Such a leaf is walked for every request, once for all the rules that share it.
    fn unindexed(&self, id: NodeId, walk: f32, hits: f32) -> Cost {
        Cost { walk, fixed: walk / self.syntax.uses(id) as f32, hits }
    }
}
