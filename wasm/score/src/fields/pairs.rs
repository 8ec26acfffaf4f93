//! Query strings, URL-encoded forms and cookies.

use super::{Field, Place, Scratch, Visit, split_once};
use crate::escapes::hex;

const BYTES_AFTER_NAME: usize = 32;

/// Undoes one layer of percent-encoding. `plus` is what a `+` stands for.
pub fn percent_decode<'a>(text: &'a [u8], plus: u8, buffer: &'a mut Vec<u8>) -> &'a [u8] {
    let Some(mut at) = memchr::memchr2(b'%', b'+', text) else {
        return text;
    };
    buffer.clear();
    buffer.extend_from_slice(&text[..at]);
    while at < text.len() {
        let (byte, length) = match text[at..] {
            [b'%', high, low, ..] => hex(&[high, low]).map_or((b'%', 1), |byte| (byte as u8, 3)),
            [b'+', ..] => (plus, 1),
            _ => (text[at], 1),
        };
        buffer.push(byte);
        at += length;
    }
    buffer
}

pub fn split_form(text: &[u8], place: Place, scratch: &mut Scratch, visit: Visit) {
    for pair in split(text, b'&') {
        visit_pair(pair, place, b' ', scratch, visit);
    }
}

pub fn split_cookies(header: &[u8], scratch: &mut Scratch, visit: Visit) {
    for pair in split(header, b';') {
        visit_pair(pair.trim_ascii(), Place::Cookie, b'+', scratch, visit);
    }
}

fn split(text: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    let ends = memchr::memchr_iter(separator, text).chain([text.len()]);
    ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end]).filter(|piece| !piece.is_empty())
}

fn visit_pair(pair: &[u8], place: Place, plus: u8, scratch: &mut Scratch, visit: Visit) {
    let Some((name, value)) = split_once(pair, b'=') else {
        // It may be a secret, which must not become a name in a log.
        return visit(Field { place, name: b"", value: percent_decode(pair, plus, &mut scratch.value) });
    };
    let name = percent_decode(name, plus, &mut scratch.name);
    visit(Field { place, name, value: percent_decode(value, plus, &mut scratch.value) });
    // A name of only letters and digits has nothing to break out with. In any other the `=` may
    // be part of the attack, as in `1 or 1=1`, so it is read with the start of its value.
    if !name.iter().all(|&byte| is_plain(byte)) {
        let start = &pair[..pair.len() - value.len().saturating_sub(BYTES_AFTER_NAME)];
        let is_key = name.iter().all(|&byte| is_plain(byte) || b"[].".contains(&byte));
        let text = if is_key { name } else { percent_decode(start, plus, &mut scratch.value) };
        visit(Field { place, name, value: text });
    }
}

fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}
