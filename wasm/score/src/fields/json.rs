//! The keys and strings of JSON, at any depth, without recursion. Repeated keys are all visited.

use super::{KeyPath, Parsed, Place, Visit};
use crate::escapes::hex;

#[derive(Clone, Copy, PartialEq)]
enum Expect {
    Value,
    Key,
    Colon,
    /// A comma or a closing bracket; at the top, another document.
    Next,
}

#[derive(Clone, Copy, PartialEq)]
enum Open {
    Array,
    Object,
    /// An object's key, whose value has yet to end.
    Member,
}

pub(super) fn split_json(text: &[u8], buffer: &mut Vec<u8>, visit: Visit) -> Parsed {
    let (mut path, mut open) = (KeyPath::default(), Vec::new());
    let (mut at, mut expect) = (0, Expect::Value);
    while let Some(&byte) = text.get(at) {
        at += 1;
        if byte.is_ascii_whitespace() {
            continue;
        }
        if expect == Expect::Next && open.last() == Some(&Open::Member) {
            open.pop();
            path.pop();
        }
        expect = match (byte, expect, open.last()) {
            (b'{', Expect::Value, _) | (b'{', Expect::Next, None) => {
                open.push(Open::Object);
                Expect::Key
            }
            (b'[', Expect::Value, _) | (b'[', Expect::Next, None) => {
                open.push(Open::Array);
                Expect::Value
            }
            (b'}', Expect::Key | Expect::Next, Some(Open::Object))
            | (b']', Expect::Value | Expect::Next, Some(Open::Array)) => {
                open.pop();
                Expect::Next
            }
            (b',', Expect::Next, Some(Open::Object)) => Expect::Key,
            (b',', Expect::Next, Some(Open::Array)) | (b':', Expect::Colon, _) => Expect::Value,
            (b'"', Expect::Key | Expect::Value, _) => {
                let (string, length) = read_string(&text[at..], buffer);
                if expect == Expect::Key {
                    open.push(Open::Member);
                    path.push(string);
                }
                visit(path.field(Place::Json, string));
                let Some(length) = length else {
                    return Parsed::CutOff;
                };
                at += length;
                if expect == Expect::Key { Expect::Colon } else { Expect::Next }
            }
            (b'-' | b'0'..=b'9' | b't' | b'f' | b'n', Expect::Value, _) => {
                let is_literal = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
                at += text[at..].iter().take_while(is_literal).count();
                Expect::Next
            }
            _ => return Parsed::Malformed,
        };
    }
    if open.is_empty() { Parsed::Whole } else { Parsed::CutOff }
}

/// Takes what follows an opening quote. The length includes the closing quote, if there is one.
fn read_string<'a>(text: &'a [u8], buffer: &'a mut Vec<u8>) -> (&'a [u8], Option<usize>) {
    buffer.clear();
    let mut at = 0;
    while let Some(found) = memchr::memchr2(b'"', b'\\', &text[at..]).map(|found| at + found) {
        if text[found] == b'"' && at == 0 {
            return (&text[..found], Some(found + 1));
        }
        buffer.extend_from_slice(&text[at..found]);
        if text[found] == b'"' {
            return (buffer, Some(found + 1));
        }
        let (character, length) = unescape(&text[found..]);
        buffer.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        at = found + length;
    }
    buffer.extend_from_slice(&text[at..]);
    (buffer, None)
}

/// An escape that JSON lacks keeps its backslash, for the normaliser to read.
fn unescape(text: &[u8]) -> (char, usize) {
    match text.get(1) {
        Some(&byte @ (b'"' | b'\\' | b'/')) => (char::from(byte), 2),
        Some(b'n') => ('\n', 2),
        Some(b'r') => ('\r', 2),
        Some(b't') => ('\t', 2),
        Some(b'b') => ('\u{8}', 2),
        Some(b'f') => ('\u{c}', 2),
        Some(b'u') => match text.get(2..6).and_then(hex) {
            Some(point) => (char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER), 6),
            None => ('\\', 1),
        },
        _ => ('\\', 1),
    }
}
