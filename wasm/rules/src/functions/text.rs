//! Cutting and joining strings.

use merlon_simd::{ByteClass, equal, find, find_in_class};

use crate::address;
use crate::heap::{Heap, Span, Value};

/// The pieces of a string between separators. It holds no borrow, so the heap may grow between pieces.
pub struct Pieces(Option<Span>);

impl Pieces {
    pub fn of(text: Span) -> Self {
        Self(Some(text))
    }

    pub fn next(&mut self, heap: &Heap, separator: &[u8]) -> Option<Span> {
        let (piece, rest) = cut(heap, self.0?, separator);
        self.0 = rest;
        Some(piece)
    }
}

/// What comes before the first separator, and what follows it if there is one.
pub fn cut(heap: &Heap, text: Span, separator: &[u8]) -> (Span, Option<Span>) {
    match find(heap.text(text), separator) {
        Some(at) => (text.part(0..at), Some(text.from(at + separator.len()))),
        None => (text, None),
    }
}

pub fn trim(heap: &Heap, text: Span) -> Span {
    let rest = heap.text(text).trim_ascii_start();
    text.from(text.len() - rest.len()).part(0..rest.trim_ascii_end().len())
}

pub fn concat(heap: &mut Heap, arguments: &[Value]) -> Value {
    match arguments.iter().find(|&&argument| argument != Value::Missing) {
        None => Value::Missing,
        Some(Value::Array(_)) => {
            heap.array(|heap| arguments.iter().for_each(|&array| heap.append_elements(array)))
        }
        Some(_) => {
            let start = heap.mark();
            for piece in arguments.iter().filter_map(|argument| argument.string()) {
                heap.push_copy(piece);
            }
            Value::String(heap.since(start))
        }
    }
}

pub fn substring(text: Span, start: i64, end: Option<i64>) -> Span {
    let length = text.len() as i64;
    let place = |offset: i64| (if offset < 0 { offset + length } else { offset }).clamp(0, length) as usize;
    let start = place(start);
    text.part(start..place(end.unwrap_or(length)).max(start))
}

pub fn remove_bytes(heap: &mut Heap, text: Span, unwanted: Span) -> Option<Span> {
    let unwanted = heap.text(unwanted);
    if unwanted.is_ascii() && find_in_class(heap.text(text), &ByteClass::of(unwanted)).is_none() {
        return Some(text);
    }
    let mut dropped = [false; 256];
    unwanted.iter().for_each(|&byte| dropped[usize::from(byte)] = true);
    heap.transform(text, text.len(), |from, to| {
        Some(from.iter().fold(0, |kept, &byte| {
            to[kept] = byte;
            kept + usize::from(!dropped[usize::from(byte)])
        }))
    })
}

pub fn to_string(heap: &mut Heap, value: Value) -> Option<Span> {
    match value {
        Value::Int(number) => Some(heap.push_display(number)),
        Value::Bool(truth) => Some(heap.push_display(truth)),
        Value::Ip(octets) => Some(heap.push_display(address::from_octets(heap.text(octets)))),
        _ => None,
    }
}

pub fn split(heap: &mut Heap, text: Span, separator: Span, limit: i64) -> Value {
    heap.array(|heap| {
        let mut rest = text;
        for _ in 1..limit {
            let (piece, Some(after)) = cut(heap, rest, heap.text(separator)) else { break };
            heap.append(Value::String(piece));
            rest = after;
        }
        heap.append(Value::String(rest));
    })
}

pub fn join(heap: &mut Heap, strings: Value, separator: Span) -> Span {
    let start = heap.mark();
    for (index, at) in strings.elements().enumerate() {
        if index > 0 {
            heap.push_copy(separator);
        }
        heap.push_copy(heap.element(at).string().unwrap_or_default());
    }
    heap.since(start)
}

pub fn remove_query_args(heap: &mut Heap, query: Span, names: &[Value]) -> Span {
    let start = heap.mark();
    let mut separator: &[u8] = b"";
    let mut parameters = Pieces::of(query);
    while let Some(parameter) = parameters.next(heap, b"&") {
        let name = heap.text(cut(heap, parameter, b"=").0);
        if !names
            .iter()
            .filter_map(|unwanted| unwanted.string())
            .any(|unwanted| equal(heap.text(unwanted), name))
        {
            heap.push(std::mem::replace(&mut separator, b"&"));
            heap.push_copy(parameter);
        }
    }
    heap.since(start)
}
