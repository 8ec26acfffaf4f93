//! All the indexes over one field, or over one value computed from fields.

use super::Hits;
use super::guarded::Guarded;
use super::intervals::Intervals;
use super::needles::{Needles, Searches};
use super::plan::{Outcome, is_costly};
use super::triggers::{Anchor, Key, Text};
use super::wholes::Wholes;
use crate::address::{self, Number};
use crate::heap::{Heap, Span, Value};
use crate::syntax::{Distinct, NodeId, Syntax};
use crate::walk::Walker;

/// Testing more guards than this would cost more than it might save.
const MOST_GATES: usize = 16;
/// A shorter string is scanned sooner than its guards are tested.
const WORTH_A_GATE: usize = 256;
/// In a shorter string, such as most cookies, it does not pay to find out which needles matter.
const WORTH_EACH_GUARD: usize = 1024;

#[derive(Default)]
pub struct SubjectBuilder {
    needles: Vec<(Text, u32)>,
    wholes: Vec<(Text, u32)>,
    narrow: Vec<(i64, i64, u32)>,
    wide: Vec<(u128, u128, u32)>,
    guards: Distinct<Option<NodeId>>,
    guarded: Guarded,
}

impl SubjectBuilder {
    pub fn add(&mut self, syntax: &Syntax, leaf: u32, keys: Vec<Key>, outcomes: &[Outcome]) {
        if self.guards.len() <= MOST_GATES {
            self.guards.extend(outcomes.iter().map(|outcome| outcome.guard));
        }
        let first = self.needles.len();
        for key in keys {
            match key {
                Key::Text(text) if text.anchor == Anchor::Both => self.wholes.push((text, leaf)),
                Key::Text(text) => self.needles.push((text, leaf)),
                Key::Narrow(low, high) => self.narrow.push((low, high, leaf)),
                Key::Wide(low, high) => self.wide.push((low, high, leaf)),
                Key::Length(low, high) => self.narrow.push((low as i64, high as i64, leaf)),
            }
        }
        if first < self.needles.len() {
            let searches = Searches::of(self.needles[first..].iter().map(|(text, _)| text));
            self.guarded.add(syntax, first..self.needles.len(), searches, outcomes);
        }
    }

    pub fn build(self, syntax: &Syntax, node: NodeId) -> Subject {
        let cheap_guards =
            || self.guards.iter().map(|guard| guard.filter(|&guard| !is_costly(syntax, guard))).collect();
        Subject {
            node,
            costly: is_costly(syntax, node),
            gates: (self.guards.len() <= MOST_GATES).then(cheap_guards).flatten(),
            needles: Needles::new(self.needles),
            guarded: self.guarded.if_any().map(Box::new),
            wholes: Wholes::new(self.wholes),
            narrow: Intervals::new(self.narrow),
            wide: Intervals::new(self.wide),
        }
    }
}

pub struct Subject {
    node: NodeId,
    costly: bool,
    /// The guards of all its branches. Unless one holds, it need not be computed or scanned.
    gates: Option<Box<[NodeId]>>,
    needles: Option<Needles>,
    guarded: Option<Box<Guarded>>,
    wholes: Option<Wholes>,
    /// Over an integer, an IPv4 address or a string's length.
    narrow: Option<Intervals<i64>>,
    wide: Option<Intervals<u128>>,
}

impl Subject {
    #[inline]
    pub fn probe(&self, walker: &mut Walker<true>, hits: &mut Hits) {
        let is_shut = |walker: &mut Walker<true>| {
            self.gates.as_ref().is_some_and(|gates| !gates.iter().any(|&gate| walker.holds(gate)))
        };
        if self.costly && is_shut(walker) {
            return;
        }
        let value = walker.value(self.node);
        if let Some(text) = value.string().filter(|text| text.len() > WORTH_A_GATE)
            && (is_shut(walker) || text.len() > WORTH_EACH_GUARD && self.probe_guarded(text, walker, hits))
        {
            return;
        }
        let heap = &walker.request.heap;
        match value {
            Value::Array(span) => span.range().for_each(|at| self.probe_scalar(heap, heap.element(at), hits)),
            _ => self.probe_scalar(heap, value, hits),
        }
    }

    /// False, having done nothing, if no needle has a guard.
    #[cold]
    #[inline(never)]
    fn probe_guarded(&self, text: Span, walker: &mut Walker<true>, hits: &mut Hits) -> bool {
        let (Some(guarded), Some(needles)) = (&self.guarded, &self.needles) else { return false };
        guarded.probe(needles, text, walker, hits);
        self.wholes.iter().for_each(|wholes| wholes.probe(walker.request.heap.text(text), hits));
        self.narrow.iter().for_each(|lengths| lengths.probe(text.len() as i64, hits));
        true
    }

    fn probe_scalar(&self, heap: &Heap, value: Value, hits: &mut Hits) {
        let point = match value {
            Value::String(text) => {
                if let Some(needles) = &self.needles {
                    needles.probe(heap.padded(text), hits);
                }
                if let Some(wholes) = &self.wholes {
                    wholes.probe(heap.text(text), hits);
                }
                text.len() as i64
            }
            Value::Int(number) => number,
            Value::Ip(octets) => match address::number(heap.text(octets)) {
                Number::V4(bits) => bits.into(),
                Number::V6(bits) => return self.wide.iter().for_each(|wide| wide.probe(bits, hits)),
            },
            _ => return,
        };
        if let Some(narrow) = &self.narrow {
            narrow.probe(point, hits);
        }
    }
}
