//! One group of filters, ready to run.

use crate::parse::Expression;
use crate::syntax::{NodeId, Syntax};
use crate::walk::Walker;

pub struct Ruleset {
    roots: Vec<NodeId>,
}

impl Ruleset {
    pub fn compile(_: &mut Syntax, filters: &[Expression]) -> Self {
        Self { roots: filters.iter().map(|filter| filter.root).collect() }
    }

    pub fn run(&mut self, walker: &mut Walker<true>, matches: &mut Vec<u32>) {
        for (position, &root) in (0..).zip(&self.roots) {
            walker.make_room();
            if walker.holds(root) {
                matches.push(position);
            }
        }
    }
}
