//! Looking a value up in JSON text, without building the document.

use merlon_http::Range;
use merlon_http::json::{End, Event, Reader, Syntax, unescape};

use crate::heap::{Heap, Span, Value};

/// Of members with the same name the last counts, as it does for most origins.
fn member(mut reader: Reader, text: &[u8], wanted: &[u8]) -> Option<Range> {
    (reader.event() == Ok(Event::OpenObject)).then_some(())?;
    let mut found = None;
    while let Ok(Event::Key(key)) = reader.event() {
        let mut unmatched = Some(wanted);
        unescape(&text[key], |piece| unmatched = unmatched.and_then(|rest| rest.strip_prefix(piece)));
        let value = reader.skip_value()?;
        if unmatched.is_some_and(<[u8]>::is_empty) {
            found = Some(value);
        }
    }
    found
}

fn element(mut reader: Reader, position: i64) -> Option<Range> {
    (reader.event() == Ok(Event::OpenArray)).then_some(())?;
    std::iter::from_fn(|| reader.skip_value()).nth(position.try_into().ok()?)
}

/// The text of the value at `path`, if the whole text is one sound document.
fn locate(heap: &mut Heap, json: Span, path: &[Value]) -> Option<Span> {
    let (used, scratch) = heap.room(json.len())?;
    let mut reader = Reader::new(&used[json.range()], Syntax::Strict, scratch);
    let mut value = json.part(reader.skip_value()?);
    (reader.finish() == End::Whole).then_some(())?;
    for step in path {
        let text = &used[value.range()];
        let reader = Reader::new(text, Syntax::Strict, scratch);
        value = value.part(match step.string() {
            Some(name) => member(reader, text, &used[name.range()])?,
            None => element(reader, step.int()?)?,
        });
    }
    Some(value)
}

pub fn is_json(heap: &mut Heap, text: Span) -> bool {
    locate(heap, text, &[]).is_some()
}

pub fn lookup_string(heap: &mut Heap, json: Span, path: &[Value]) -> Option<Span> {
    let value = locate(heap, json, path)?;
    heap.transform(value, value.len(), |from, to| {
        let mut length = 0;
        unescape(from.strip_prefix(b"\"")?.strip_suffix(b"\"")?, |piece| {
            to[length..length + piece.len()].copy_from_slice(piece);
            length += piece.len();
        });
        Some(length)
    })
}

pub fn lookup_integer(heap: &mut Heap, json: Span, path: &[Value]) -> Option<i64> {
    let value = locate(heap, json, path)?;
    str::from_utf8(heap.text(value)).ok()?.parse().ok()
}
