//! All the indexes over one field, or over one value computed from fields.

use std::ops::Range;

use super::Hits;
use super::cost::{self, Searches};
use super::intervals::Intervals;
use super::needles::Needles;
use super::plan::Outcome;
use super::triggers::{Anchor, Key, Text, Trigger};
use super::wholes::Wholes;
use crate::address::{self, Number};
use crate::heap::{Heap, Value};
use crate::syntax::{NodeId, Syntax};
use crate::walk::Walker;

/// Testing more guards than this would cost more than it might save.
const MOST_GATES: usize = 16;
/// Up to these sizes, a string is scanned and a request's values are computed as if no filter had matched already.
const SHORT_STRING: usize = 1024;
const SMALL_REQUEST: usize = 4096;

/// One of a subject's leaves.
pub struct Member {
    pub leaf: u32,
    pub needles: Range<usize>,
    /// What answering it without a pass takes.
    pub searches: Searches,
}

/// How far passes came: the element of an array, and the byte.
#[derive(Clone, Copy)]
pub struct Rest(usize, usize);

#[derive(Default)]
pub struct SubjectBuilder {
    members: Vec<Member>,
    needles: Vec<(Text, u32)>,
    wholes: Vec<(Text, u32)>,
    narrow: Vec<(i64, i64, u32)>,
    wide: Vec<(u128, u128, u32)>,
    guards: Vec<Option<NodeId>>,
    /// What the plain evaluator searches for in any request that matches nothing.
    certain: Searches,
    is_certain: bool,
    filters: usize,
    last_filter: Option<u32>,
}

impl SubjectBuilder {
    pub fn add(&mut self, leaf: u32, trigger: Trigger, outcomes: &[Outcome]) {
        for outcome in outcomes {
            if self.guards.len() <= MOST_GATES && !self.guards.contains(&outcome.before) {
                self.guards.push(outcome.before);
            }
            if outcome.leads {
                self.certain = self.certain.and(trigger.searches);
                self.is_certain = true;
            }
            self.filters += usize::from(self.last_filter.replace(outcome.target) != Some(outcome.target));
        }
        let first = self.needles.len();
        for key in trigger.keys {
            match key {
                Key::Text(text) if text.anchor == Anchor::Both => self.wholes.push((text, leaf)),
                Key::Text(text) => self.needles.push((text, leaf)),
                Key::Narrow(low, high) => self.narrow.push((low, high, leaf)),
                Key::Wide(low, high) => self.wide.push((low, high, leaf)),
                Key::Length(low, high) => self.narrow.push((low as i64, high as i64, leaf)),
            }
        }
        self.members.push(Member { leaf, needles: first..self.needles.len(), searches: trigger.searches });
    }

    /// What it adds to a small request.
    pub fn cost(&self, syntax: &Syntax, node: NodeId) -> usize {
        let needles = (self.needles.len() * cost::SEARCH).min(cost::pass(80));
        16 + cost::least_walk(syntax, node) + needles
    }

    pub fn build(mut self, syntax: &Syntax, node: NodeId) -> Subject {
        let is_costly = cost::is_costly(syntax, node);
        let quick_guards =
            || self.guards.iter().map(|guard| guard.filter(|&guard| cost::is_quick(syntax, guard))).collect();
        let gates = (self.guards.len() <= MOST_GATES).then(quick_guards).flatten();
        // The other indexes of a value that costs nothing are never put off.
        self.members.retain(|member| is_costly || !member.needles.is_empty());
        // Half of what the plain evaluator spends on its filters may be spent on a guess.
        let spare = self.filters * cost::FILTER / 2;
        let spare_searches = Searches { count: spare / cost::SEARCH, unanchored: 0 };
        Subject {
            node,
            computed_below: match (is_costly, self.is_certain) {
                (false, _) => usize::MAX,
                (true, true) => spare.max(SMALL_REQUEST),
                (true, false) => spare,
            },
            if_short: self.certain.and(spare_searches),
            if_long: spare_searches,
            gates,
            members: self.members.into(),
            needles: Needles::new(self.needles),
            wholes: Wholes::new(self.wholes),
            narrow: Intervals::new(self.narrow),
            wide: Intervals::new(self.wide),
        }
    }
}

pub struct Subject {
    node: NodeId,
    /// It is put off for a request of this many bytes.
    computed_below: usize,
    /// What finding its needles may cost without asking which matter.
    if_short: Searches,
    if_long: Searches,
    /// The guards of all its branches, if they are few and quick.
    gates: Option<Box<[NodeId]>>,
    pub members: Box<[Member]>,
    needles: Option<Needles>,
    wholes: Option<Wholes>,
    /// Over an integer, an IPv4 address or a string's length.
    narrow: Option<Intervals<i64>>,
    wide: Option<Intervals<u128>>,
}

/// A scalar, or each element of an array.
fn scalars(heap: &Heap, value: Value) -> impl Iterator<Item = Value> {
    let (elements, scalar) =
        if let Value::Array(span) = value { (span.range(), None) } else { (0..0, Some(value)) };
    elements.map(|at| heap.element(at)).chain(scalar)
}

impl Subject {
    /// Adds the leaves that the request triggers. False if some are put off, as too dear to find on a guess.
    #[inline]
    pub fn probe(&self, walker: &mut Walker<true>, hits: &mut Hits) -> bool {
        if walker.request.size() >= self.computed_below {
            return false;
        }
        walker.make_room();
        let (value, heap) = (walker.value(self.node), &walker.request.heap);
        let mut is_done = true;
        match value {
            Value::Array(span) => {
                span.range()
                    .for_each(|at| is_done &= self.probe_scalar(heap, heap.element(at), is_done, hits));
            }
            _ => is_done = self.probe_scalar(heap, value, true, hits),
        }
        is_done
    }

    /// Whether none of its branches can hold.
    pub fn is_shut(&self, walker: &mut Walker<true>) -> bool {
        self.gates.as_ref().is_some_and(|gates| !gates.iter().any(|&gate| walker.holds(gate)))
    }

    pub fn is_costly(&self) -> bool {
        self.computed_below < usize::MAX
    }

    /// As [`Self::probe`], while a pass costs less than these searches. Says where needles are still to be sought.
    #[inline(never)]
    pub fn probe_for(&self, searches: Searches, walker: &mut Walker<true>, hits: &mut Hits) -> Option<Rest> {
        let (value, heap) = (walker.value(self.node), &walker.request.heap);
        let mut rest = None;
        for (at, value) in scalars(heap, value).enumerate() {
            self.probe_scalar(heap, value, false, hits);
            if let (None, Some(needles), Value::String(text)) = (rest, &self.needles, value) {
                rest = needles.pass(heap.padded(text), searches, hits).map(|byte| Rest(at, byte));
            }
        }
        rest
    }

    /// Whether one of a member's needles is in the rest of the value.
    pub fn has(&self, member: &Member, Rest(element, mut byte): Rest, walker: &mut Walker<true>) -> bool {
        let (value, heap) = (walker.value(self.node), &walker.request.heap);
        let Some(needles) = &self.needles else { return false };
        let mut holds = |value: Value| {
            let from = std::mem::take(&mut byte);
            value.string().is_some_and(|text| needles.any_in(member.needles.clone(), heap.text(text), from))
        };
        match value {
            Value::Array(span) => span.range().skip(element).any(|at| holds(heap.element(at))),
            _ => holds(value),
        }
    }

    /// False if needles were wanted and not all sought.
    #[inline(never)]
    fn probe_scalar(&self, heap: &Heap, value: Value, with_needles: bool, hits: &mut Hits) -> bool {
        let mut is_done = true;
        let point = match value {
            Value::String(text) => {
                if let Some(needles) = self.needles.as_ref().filter(|_| with_needles) {
                    let allowed = if text.len() <= SHORT_STRING { self.if_short } else { self.if_long };
                    is_done = needles.probe(heap.padded(text), allowed, hits);
                }
                if let Some(wholes) = &self.wholes {
                    wholes.probe(heap.text(text), hits);
                }
                text.len() as i64
            }
            Value::Int(number) => number,
            Value::Ip(octets) => match address::number(heap.text(octets)) {
                Number::V4(bits) => bits.into(),
                Number::V6(bits) => {
                    self.wide.iter().for_each(|wide| wide.probe(bits, hits));
                    return true;
                }
            },
            _ => return true,
        };
        if let Some(narrow) = &self.narrow {
            narrow.probe(point, hits);
        }
        is_done
    }
}
