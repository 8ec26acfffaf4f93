//! The values of one request's fields.

mod derive;
mod mime;
mod multipart;
mod wire;

pub use wire::{Wire, inputs};

use crate::fields::Field;
use crate::heap::{Heap, Mark, Value};
use crate::limits;

/// Among more headers than this, it pays to sort them before looking any up.
const FEW_HEADERS: usize = 48;

pub struct Request {
    pub heap: Heap,
    /// `None` for a field that is neither given nor yet derived.
    fields: [Option<Value>; Field::COUNT],
    /// Whether fields that were not given are worked out from those that were.
    derives: bool,
    given_fields: Vec<Field>,
    derived: Vec<Field>,
    /// Everything on the heap past this was computed, and can be computed again.
    given: Mark,
}

impl Default for Request {
    fn default() -> Self {
        Self {
            heap: Heap::default(),
            fields: [None; Field::COUNT],
            derives: false,
            given_fields: Vec::new(),
            derived: Vec::new(),
            given: Mark::default(),
        }
    }
}

impl Request {
    /// Makes every field missing.
    pub fn clear(&mut self) {
        self.given = Mark::default();
        self.forget_results();
        self.heap.exhausted = false;
        while let Some(field) = self.given_fields.pop() {
            self.fields[field as usize] = None;
        }
        self.derives = false;
    }

    /// Gives a field a value of its type, built on [`Self::heap`].
    pub fn set(&mut self, field: Field, value: Value) {
        if self.fields[field as usize].replace(value).is_none() {
            self.given_fields.push(field);
        }
        self.given = self.heap.mark();
    }

    #[inline]
    pub(crate) fn get(&mut self, field: Field) -> Value {
        match self.fields[field as usize] {
            Some(value) => value,
            None if self.derives => self.derive_and_keep(field),
            None => Value::Missing,
        }
    }

    #[inline(never)]
    fn derive_and_keep(&mut self, field: Field) -> Value {
        let value = derive::derive(self, field).unwrap_or_default();
        self.fields[field as usize] = Some(value);
        self.derived.push(field);
        value
    }

    /// `http.request.headers[name]`. It seldom needs the map to be built.
    pub(crate) fn header(&mut self, name: &[u8]) -> Value {
        let given = |field| self.fields[field as usize].filter(|_| self.derives);
        if let (Some(Value::Array(names)), Some(Value::Array(values))) =
            (given(Field::HeaderNames), given(Field::HeaderValues))
            && names.len() <= FEW_HEADERS
            // No other header is listed twice.
            && name != b"set-cookie"
        {
            let found = self.heap.position(names, name);
            return found.map_or(Value::Missing, |at| Value::Array(values.part(at..at + 1)));
        }
        let headers = self.get(Field::Headers);
        self.heap.lookup(headers, name)
    }

    /// Drops everything that was computed from the given fields.
    pub(crate) fn forget_results(&mut self) {
        while let Some(field) = self.derived.pop() {
            self.fields[field as usize] = None;
        }
        self.heap.rewind(self.given);
    }

    /// Whether something did not fit in memory since the request was cleared.
    #[must_use]
    pub fn is_exhausted(&self) -> bool {
        self.heap.exhausted
    }

    /// The bytes of all given fields.
    #[inline]
    pub(crate) fn size(&self) -> usize {
        self.given.bytes
    }

    #[inline]
    pub(crate) fn holds_too_much(&self) -> bool {
        self.heap.bytes_since(self.given) > limits::KEPT_RESULT_BYTES
    }
}
