//! Splits filters into branches.
//!
//! Each operand of an `or` is a branch of its own. Of an `and`, one operand is split further and the others become
//! its guard, so `g and (a or b)` is the leaves `a` and `b`, each guarded by `g`. Nothing is multiplied out.

use super::cost::{is_costly, is_quick};
use super::triggers::Trigger;
use crate::syntax::{Logic, Node, NodeId, Syntax, Table, Test};

/// What follows when a leaf holds.
#[derive(Clone, Copy)]
pub struct Outcome {
    /// What else must hold: that which is quick or is written before the leaf, and the rest.
    pub before: Option<NodeId>,
    pub after: Option<NodeId>,
    /// Whether the leaf is written first in its branch.
    pub leads: bool,
    /// The filter's position.
    pub target: u32,
}

/// The conditions that are not split, each with every branch that ends in it.
pub type Leaves = Table<NodeId, Vec<Outcome>>;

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
    leaves: Leaves,
}

pub fn plan(syntax: &mut Syntax, filters: &[(u32, NodeId)]) -> Leaves {
    let mut planner = Planner { syntax, costs: Table::default(), leaves: Table::default() };
    for &(target, root) in filters {
        planner.split(root, Outcome { before: None, after: None, leads: true, target });
    }
    planner.leaves
}

impl Planner<'_> {
    fn split(&mut self, id: NodeId, outcome: Outcome) {
        match self.syntax.node(id) {
            Node::Logic(Logic::Or, operands) => {
                operands.clone().into_iter().for_each(|operand| self.split(operand, outcome));
            }
            Node::Logic(Logic::And, operands) => {
                let operands = operands.clone();
                let chosen = self.choose(&operands).0;
                let (earlier, later) = (&operands[..chosen], &operands[chosen + 1..]);
                let (mut before, mut slow, mut after) = (Vec::new(), Vec::new(), Vec::new());
                for &guard in outcome.before.iter().chain(earlier) {
                    if is_quick(self.syntax, guard) { &mut before } else { &mut slow }.push(guard);
                }
                for &guard in later.iter().chain(&outcome.after) {
                    if is_quick(self.syntax, guard) { &mut before } else { &mut after }.push(guard);
                }
                before.append(&mut slow);
                let (before, after) = (self.all_of(before), self.all_of(after));
                self.split(
                    operands[chosen],
                    Outcome { before, after, leads: outcome.leads && chosen == 0, ..outcome },
                );
            }
            _ => self.leaves.entry(id).or_default().push(outcome),
        }
    }

    fn all_of(&mut self, mut guards: Vec<NodeId>) -> Option<NodeId> {
        let all = if guards.len() > 1 {
            self.syntax.add(Node::Logic(Logic::And, guards.into()))
        } else {
            guards.pop()?
        };
        // Several branches may ask it, and each may ask twice.
        self.syntax.keep(all);
        Some(all)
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
