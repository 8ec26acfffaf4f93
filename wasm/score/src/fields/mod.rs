//! Splits a request into the values that an application would read.

mod body;
mod json;
mod multipart;
mod pairs;
mod xml;

pub use body::{Body, split_body};
pub(crate) use json::{is_json, split_json};
use merlon_http::json::End as Parsed;
use merlon_simd::fold::{find_byte, padded};
pub use pairs::{percent_decode, split_cookies, split_form};
use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

/// Joins the keys of a JSON or XML path. Those keys never hold it.
pub const SEPARATOR: u8 = 0xff;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Path,
    Query,
    Cookie,
    Header,
    /// A field of a URL-encoded or multipart form.
    Form,
    Json,
    Xml,
    /// Text with no structure that could be read.
    Body,
}

impl Place {
    #[must_use]
    pub fn name(self) -> &'static str {
        ["path", "query", "cookie", "header", "form", "json", "xml", "body"][self as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub place: Place,
    pub name: &'a [u8],
    /// The field's value, or its own name or key: those reach the application too.
    pub value: &'a [u8],
}

pub type Visit<'a> = &'a mut dyn FnMut(Field);

/// Buffers that are kept from one request to the next.
#[derive(Default)]
pub struct Scratch {
    /// A visitor sets this when no more fields can change its verdict, and the splitting stops.
    pub(crate) is_settled: Rc<Cell<bool>>,
    name: Vec<u8>,
    value: Vec<u8>,
    brackets: Vec<u8>,
    path: KeyPath,
    depths: Vec<usize>,
    /// The values of the headers of a multipart body's part, and of its Content-Dispositions alone.
    headers: Vec<Range<usize>>,
    dispositions: Vec<Range<usize>>,
}

/// The keys that lead to a value in a tree. Its size follows the document's, however deep that is.
#[derive(Default)]
struct KeyPath {
    joined: Vec<u8>,
}

impl KeyPath {
    fn push(&mut self, key: &[u8]) {
        self.joined.push(SEPARATOR);
        self.joined.extend(key.iter().map(|&byte| byte.min(SEPARATOR - 1)));
    }

    fn pop(&mut self) {
        let start = self.joined.iter().rposition(|&byte| byte == SEPARATOR);
        self.joined.truncate(start.unwrap_or(0));
    }

    fn field<'a>(&'a self, place: Place, value: &'a [u8]) -> Field<'a> {
        Field { place, name: self.joined.get(1..).unwrap_or_default(), value }
    }
}

/// Copying a few bytes calls out of Wasm, unless their number is fixed. So this copies more, and takes some back.
#[inline]
pub(crate) fn append(buffer: &mut Vec<u8>, text: &[u8], range: Range<usize>) {
    let length = buffer.len() + range.len();
    match text[range.start..].first_chunk::<32>() {
        Some(chunk) if range.len() <= chunk.len() => {
            buffer.extend_from_slice(chunk);
            buffer.truncate(length);
        }
        _ => extend(buffer, &text[range]),
    }
}

/// As [`append`], where nothing more may be read.
#[inline]
pub(crate) fn extend(buffer: &mut Vec<u8>, bytes: &[u8]) {
    if bytes.len() > 16 {
        return buffer.extend_from_slice(bytes);
    }
    let length = buffer.len() + bytes.len();
    buffer.extend_from_slice(&padded(bytes));
    buffer.truncate(length);
}

#[inline]
pub(crate) fn split_once(text: &[u8], byte: u8) -> Option<(&[u8], &[u8])> {
    find_byte(text, byte).map(|at| (&text[..at], &text[at + 1..]))
}

/// `needle` is in lower case.
pub(crate) fn find_ignoring_case<'a>(text: &'a [u8], needle: &'a str) -> impl Iterator<Item = usize> + 'a {
    let first = needle.as_bytes()[0];
    memchr::memchr2_iter(first, first.to_ascii_uppercase(), text).filter(move |&at| {
        text.get(at..at + needle.len()).is_some_and(|found| found.eq_ignore_ascii_case(needle.as_bytes()))
    })
}

fn mentions(text: &[u8], needle: &str) -> bool {
    find_ignoring_case(text, needle).next().is_some()
}
