//! Where a request's values live. Values are offsets into buffers that are reused, so evaluation allocates nothing
//! once the buffers have grown.

use std::fmt;
use std::net::IpAddr;
use std::ops::Range;

use crate::{address, limits};

/// Readable bytes after any string, so that a scan can load whole blocks.
pub const PADDING: usize = 32;

/// A run of the heap's bytes, or of its elements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub fn new(range: Range<usize>) -> Self {
        Self { start: range.start as u32, end: range.end as u32 }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    pub fn len(self) -> usize {
        (self.end - self.start) as usize
    }

    pub fn is_empty(self) -> bool {
        self.start == self.end
    }

    /// A part of this span, counted from its start.
    pub fn part(self, part: Range<usize>) -> Self {
        debug_assert!(part.start <= part.end && part.end <= self.len());
        Self { start: self.start + part.start as u32, end: self.start + part.end as u32 }
    }

    pub fn from(self, start: usize) -> Self {
        self.part(start..self.len())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Value {
    #[default]
    Missing,
    Bool(bool),
    Int(i64),
    String(Span),
    /// Its octets.
    Ip(Span),
    Array(Span),
    /// Keys and values in turn, sorted by key.
    Map(Span),
}

impl Value {
    pub(crate) fn string(self) -> Option<Span> {
        if let Self::String(span) = self { Some(span) } else { None }
    }

    pub(crate) fn int(self) -> Option<i64> {
        if let Self::Int(number) = self { Some(number) } else { None }
    }

    /// Where an array's elements or a map's values are. Anything else has none.
    pub(crate) fn elements(self) -> std::iter::StepBy<Range<usize>> {
        match self {
            Self::Array(span) => span.range().step_by(1),
            Self::Map(span) => (span.range().start + 1..span.range().end).step_by(2),
            _ => (0..0).step_by(1),
        }
    }
}

/// How full a heap was at some moment.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    pub bytes: usize,
    elements: usize,
}

pub struct Heap {
    /// In use up to `top`, and at least [`PADDING`] longer.
    bytes: Vec<u8>,
    top: usize,
    elements: Vec<Value>,
    /// Elements of the arrays that are being built.
    pending: Vec<Value>,
    /// Keys and values of the map that is being built, with the order they came in.
    pairs: Vec<(Span, Value, u32)>,
    /// Set when something did not fit, after which results mean nothing.
    pub(crate) exhausted: bool,
}

impl Default for Heap {
    fn default() -> Self {
        let bytes = vec![0; PADDING];
        Self { bytes, top: 0, elements: Vec::new(), pending: Vec::new(), pairs: Vec::new(), exhausted: false }
    }
}

impl Heap {
    pub(crate) fn mark(&self) -> Mark {
        Mark { bytes: self.top, elements: self.elements.len() }
    }

    pub(crate) fn rewind(&mut self, mark: Mark) {
        self.top = mark.bytes;
        self.elements.truncate(mark.elements);
        self.pending.clear();
        self.pairs.clear();
    }

    pub(crate) fn bytes_since(&self, mark: Mark) -> usize {
        self.top - mark.bytes + (self.elements.len() - mark.elements) * size_of::<Value>()
    }

    #[inline]
    pub(crate) fn text(&self, span: Span) -> &[u8] {
        &self.bytes[span.range()]
    }

    /// The string and [`PADDING`] bytes of no meaning.
    #[inline]
    pub(crate) fn padded(&self, span: Span) -> &[u8] {
        &self.bytes[span.range().start..span.range().end + PADDING]
    }

    /// All bytes so far, which spans index, and `length` free ones after them.
    pub(crate) fn room(&mut self, length: usize) -> Option<(&[u8], &mut [u8])> {
        let end = self.top.saturating_add(length);
        if end > limits::REQUEST_BYTES {
            self.exhausted = true;
            return None;
        }
        if end + PADDING > self.bytes.len() {
            // Doubling as a Vec does, but never past the limit.
            let capacity = (end + PADDING).next_power_of_two().min(limits::REQUEST_BYTES + PADDING);
            self.bytes.reserve_exact(capacity - self.bytes.len());
            self.bytes.resize(end + PADDING, 0);
        }
        let (used, free) = self.bytes.split_at_mut(self.top);
        Some((used, &mut free[..length]))
    }

    /// Takes bytes that were written into [`Self::room`].
    pub(crate) fn claim(&mut self, length: usize) -> Span {
        assert!(self.top + length + PADDING <= self.bytes.len(), "claimed more than there was room for");
        self.top += length;
        Span::new(self.top - length..self.top)
    }

    /// Makes a string of at most `most` bytes from another. `write` says how many it wrote.
    pub(crate) fn transform(
        &mut self,
        source: Span,
        most: usize,
        write: impl FnOnce(&[u8], &mut [u8]) -> Option<usize>,
    ) -> Option<Span> {
        let (used, free) = self.room(most)?;
        let length = write(&used[source.range()], free)?;
        Some(self.claim(length))
    }

    /// Appends bytes. Those appended in a row form one string: see [`Self::since`].
    pub(crate) fn push(&mut self, bytes: &[u8]) -> Span {
        let Some((_, free)) = self.room(bytes.len()) else { return Span::default() };
        free.copy_from_slice(bytes);
        self.claim(bytes.len())
    }

    pub(crate) fn push_copy(&mut self, source: Span) -> Span {
        self.push_edited(source, |_| ())
    }

    pub(crate) fn push_edited(&mut self, source: Span, edit: fn(&mut [u8])) -> Span {
        let copy = |from: &[u8], to: &mut [u8]| {
            to.copy_from_slice(from);
            edit(to);
            Some(to.len())
        };
        self.transform(source, source.len(), copy).unwrap_or_default()
    }

    pub(crate) fn push_display(&mut self, value: impl fmt::Display) -> Span {
        let start = self.mark();
        fmt::Write::write_fmt(self, format_args!("{value}")).expect("the heap takes any text");
        self.since(start)
    }

    pub(crate) fn since(&self, mark: Mark) -> Span {
        Span::new(mark.bytes..self.top)
    }

    pub fn string(&mut self, bytes: &[u8]) -> Value {
        Value::String(self.push(bytes))
    }

    pub fn address(&mut self, address: IpAddr) -> Value {
        address::with_octets(address, |octets| self.octets(octets))
    }

    pub(crate) fn octets(&mut self, octets: &[u8]) -> Value {
        let span = self.push(octets);
        if span.is_empty() { Value::Missing } else { Value::Ip(span) }
    }

    #[inline]
    pub(crate) fn element(&self, at: usize) -> Value {
        self.elements[at]
    }

    /// Builds an array of what `fill` passes to [`Self::append`]. `fill` may build others meanwhile.
    pub fn array(&mut self, fill: impl FnOnce(&mut Self)) -> Value {
        let start = self.open_array();
        fill(self);
        self.close_array(start)
    }

    pub(crate) fn array_of_strings(&mut self, strings: impl Iterator<Item = Span>) -> Value {
        let first = self.elements.len();
        self.elements.extend(strings.map(Value::String));
        Value::Array(Span::new(first..self.elements.len()))
    }

    /// Which element of an array first equals `text`.
    pub(crate) fn position(&self, array: Span, text: &[u8]) -> Option<usize> {
        self.elements[array.range()].iter().position(|element| {
            element
                .string()
                .is_some_and(|span| span.len() == text.len() && merlon_simd::equal(self.text(span), text))
        })
    }

    pub(crate) fn open_array(&self) -> usize {
        self.pending.len()
    }

    /// A missing value is left out.
    pub fn append(&mut self, value: Value) {
        if self.elements.len() + self.pending.len() >= limits::REQUEST_ELEMENTS {
            self.exhausted = true;
        } else if value != Value::Missing {
            self.pending.push(value);
        }
    }

    pub(crate) fn append_elements(&mut self, collection: Value) {
        collection.elements().for_each(|at| self.append(self.elements[at]));
    }

    pub(crate) fn close_array(&mut self, start: usize) -> Value {
        let first = self.elements.len();
        self.elements.extend(self.pending.drain(start..));
        Value::Array(Span::new(first..self.elements.len()))
    }

    /// Makes a map from parallel arrays of keys and values. A key maps to an array of its values, in order.
    /// An array among `values` gives all its elements.
    #[inline(never)]
    pub fn group(&mut self, keys: Value, values: Value) -> Value {
        let mut pairs = std::mem::take(&mut self.pairs);
        let entries = keys.elements().zip(values.elements()).zip(0..);
        pairs.extend(entries.filter_map(|((key, value), order)| {
            Some((self.elements[key].string()?, self.elements[value], order))
        }));
        pairs.sort_unstable_by(|a, b| self.text(a.0).cmp(self.text(b.0)).then(a.2.cmp(&b.2)));
        let start = self.open_array();
        let mut rest = &pairs[..];
        while let Some(&(key, ..)) = rest.first() {
            let count = rest.iter().take_while(|pair| self.text(pair.0) == self.text(key)).count();
            let values = self.array(|heap| {
                for &(_, value, _) in &rest[..count] {
                    if let Value::Array(_) = value { heap.append_elements(value) } else { heap.append(value) }
                }
            });
            self.append(Value::String(key));
            self.append(values);
            rest = &rest[count..];
        }
        pairs.clear();
        self.pairs = pairs;
        match self.close_array(start) {
            Value::Array(span) if !self.exhausted => Value::Map(span),
            _ => Value::Missing,
        }
    }

    pub(crate) fn lookup(&self, map: Value, key: &[u8]) -> Value {
        let Value::Map(span) = map else { return Value::Missing };
        let (entries, _) = self.elements[span.range()].as_chunks::<2>();
        let key_of = |entry: &[Value; 2]| self.text(entry[0].string().unwrap_or_default());
        // Most maps are a request's few headers, where comparing lengths beats comparing order.
        let found = if entries.len() <= 16 {
            entries.iter().position(|entry| merlon_simd::equal(key_of(entry), key))
        } else {
            entries.binary_search_by(|entry| key_of(entry).cmp(key)).ok()
        };
        found.map_or(Value::Missing, |at| entries[at][1])
    }
}

impl fmt::Write for Heap {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push(text.as_bytes());
        Ok(())
    }
}
