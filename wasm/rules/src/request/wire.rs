//! How a request crosses from JavaScript. It is written once, and every program and the attack score read that copy.
//!
//! All its strings are joined into one text, with nothing between them, and the body follows. A table says where
//! each string ends, so nothing is escaped or searched for. `worker/engine/request-writer.ts` writes both.
//!
//! | Words of the table | Hold |
//! |---|---|
//! | 0 | A number that changes whenever anything else does |
//! | 1 to 3 | Where the text ends, then the body, then the body as it was sent |
//! | Two for each field | How many strings it has and where their bounds start; or -1, for missing; or -2 and a number |
//! | The rest | The bounds of the strings in turn, starting with 0 |

use std::ops::Range;

use super::Request;
use super::derive::{Family, HEADERS, RESPONSE_HEADERS, sources};
use crate::fields::{Field, FieldSet, Source};
use crate::functions::hex_value;
use crate::heap::{Heap, Span, Value};
use crate::types::Type;
use crate::{address, limits};

const VERSION: usize = 0;
const TEXT_END: usize = 1;
const BODY_END: usize = 2;
const UNDECODED_END: usize = 3;
const SLOTS: usize = 4;

const MISSING: i32 = -1;
const NUMBER: i32 = -2;

/// The fields that must be written for a program that reads these. It derives the others.
#[must_use]
pub fn inputs(read: FieldSet) -> Vec<Field> {
    let given = |field: Field| match field.source() {
        Source::Absent => [None, None],
        Source::Derived | Source::Header(_) => sources(field),
        _ => [Some(field), None],
    };
    read.iter().flat_map(given).flatten().collect::<FieldSet>().iter().collect()
}

#[derive(Default)]
pub struct Wire {
    pub bytes: Vec<u8>,
    pub table: Vec<i32>,
}

enum Slot<'a> {
    Missing,
    /// An integer, or 0 or 1 for a truth.
    Number(i32),
    /// One more bound than there are strings. A map has its names and values in turn.
    Strings(&'a [i32]),
}

fn between(start: i32, end: i32) -> Range<usize> {
    start as usize..end as usize
}

impl Wire {
    /// Where in the table the strings' bounds start.
    pub const BOUNDS: usize = SLOTS + 2 * Field::COUNT;

    /// Where in the table a field's two words are.
    #[must_use]
    pub fn slot_of(field: Field) -> usize {
        SLOTS + 2 * field as usize
    }

    /// Makes at least this much room. What has to grow is emptied. False if that is too much.
    pub fn reserve(&mut self, bytes: usize, words: usize) -> bool {
        let fits = bytes <= limits::REQUEST_BYTES && words <= limits::REQUEST_ELEMENTS;
        if fits && bytes > self.bytes.len() {
            self.bytes = vec![0; bytes.next_power_of_two()];
        }
        if fits && words > self.table.len() {
            self.table = vec![0; words.next_power_of_two()];
        }
        fits
    }

    /// JavaScript measures strings in UTF-16 units. Where the text is not ASCII, this turns the bounds, which end
    /// before word `end`, into bytes.
    pub fn count_bytes(&mut self, end: usize) {
        let text = &self.bytes[..self.table[TEXT_END] as usize];
        let (mut units, mut at) = (0, 0);
        for bound in &mut self.table[Self::BOUNDS..end] {
            while units < *bound && at < text.len() {
                let length = text[at].leading_ones().max(1) as usize;
                units += if length == 4 { 2 } else { 1 };
                at += length;
            }
            *bound = at as i32;
        }
    }

    #[must_use]
    pub fn version(&self) -> i32 {
        self.table[VERSION]
    }

    #[inline]
    fn slot(&self, field: Field) -> Slot<'_> {
        let at = Self::slot_of(field);
        match (self.table[at], self.table[at + 1]) {
            (MISSING, _) => Slot::Missing,
            (NUMBER, number) => Slot::Number(number),
            (count, first) => Slot::Strings(&self.table[between(first, first + count + 1)]),
        }
    }

    /// Empty if it is missing.
    #[must_use]
    pub fn text(&self, field: Field) -> &[u8] {
        if let &[start, end] = self.bounds(field) { &self.bytes[between(start, end)] } else { &[] }
    }

    #[must_use]
    pub fn holds(&self, field: Field) -> bool {
        matches!(self.slot(field), Slot::Number(1))
    }

    /// Where in [`Self::bytes`] a field's first string starts, then where each ends.
    #[must_use]
    pub fn bounds(&self, field: Field) -> &[i32] {
        if let Slot::Strings(bounds) = self.slot(field) { bounds } else { &[] }
    }

    #[must_use]
    pub fn body(&self) -> &[u8] {
        &self.bytes[between(self.table[TEXT_END], self.table[BODY_END])]
    }

    /// The body as it was sent, if [`Self::body`] was decoded from that.
    #[must_use]
    pub fn undecoded_body(&self) -> &[u8] {
        &self.bytes[between(self.table[BODY_END], self.table[UNDECODED_END])]
    }
}

impl Request {
    /// Takes these fields from the wire, and derives others from them as they are read.
    pub fn load(&mut self, wire: &Wire, inputs: &[Field]) {
        self.clear();
        self.derives = true;
        // It is the first thing on the heap, so the wire's bounds hold there too.
        self.heap.push(&wire.bytes[..wire.table[TEXT_END] as usize]);
        if self.heap.exhausted {
            return;
        }
        for &field in inputs {
            let value = match (field, wire.slot(field)) {
                (_, Slot::Missing) => None,
                (_, Slot::Number(truth)) if field.value_type() == Type::BOOL => Some(Value::Bool(truth != 0)),
                (_, Slot::Number(number)) => Some(Value::Int(number.into())),
                (Field::Body, _) => Some(self.heap.string(wire.body())),
                (Field::Headers, Slot::Strings(bounds)) => {
                    self.set_headers(HEADERS, bounds);
                    continue;
                }
                (Field::ResponseHeaders, Slot::Strings(bounds)) => {
                    self.set_headers(RESPONSE_HEADERS, bounds);
                    continue;
                }
                (_, Slot::Strings(&[start, end]))
                    if field.value_type() == Type::STRING && field != Field::RandomSeed =>
                {
                    Some(Value::String(Span::new(between(start, end))))
                }
                (_, Slot::Strings(bounds)) => read_value(&mut self.heap, field, bounds),
            };
            self.set(field, value.unwrap_or_default());
        }
    }

    fn set_headers(&mut self, [_, names, values]: Family, bounds: &[i32]) {
        for (field, bounds) in [(names, bounds), (values, &bounds[1..])] {
            let strings = bounds.as_chunks().0.iter().map(|&[start, end]| Span::new(between(start, end)));
            let array = self.heap.array_of_strings(strings);
            self.set(field, array);
        }
    }
}

fn read_int(text: &[u8]) -> Option<Value> {
    str::from_utf8(text).ok()?.parse().ok().map(Value::Int)
}

#[inline(never)]
fn read_value(heap: &mut Heap, field: Field, bounds: &[i32]) -> Option<Value> {
    let mut strings = bounds.windows(2).map(|at| Span::new(between(at[0], at[1])));
    match field.value_type() {
        _ if field == Field::RandomSeed => read_hex(heap, strings.next()?).map(Value::String),
        Type::STRING => None,
        Type::BOOL => Some(Value::Bool(heap.text(strings.next()?) == b"true")),
        Type::INT => read_int(heap.text(strings.next()?)),
        Type::IP => Some(heap.address(address::parse(heap.text(strings.next()?))?)),
        _ => Some(heap.array(|heap| {
            strings.for_each(|item| heap.append(read_int(heap.text(item)).unwrap_or_default()));
        })),
    }
}

fn read_hex(heap: &mut Heap, text: Span) -> Option<Span> {
    heap.transform(text, text.len() / 2, |hex, bytes| {
        for (byte, digits) in bytes.iter_mut().zip(hex.chunks(2)) {
            *byte = hex_value(digits)? as u8;
        }
        Some(bytes.len())
    })
}
