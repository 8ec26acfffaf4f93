//! Query strings, URL-encoded forms and cookies.

use super::{Field, Place, Scratch, Visit};
use merlon_http::escapes::{self, Decoding};
use merlon_http::form::{Pair, Pairs};

const BYTES_AFTER_NAME: usize = 32;
/// A name of this length may be an attack in Base64.
const LONG_NAME: usize = 12;
const LONGEST_READ_TWICE: usize = 256;

/// Undoes one layer of percent-encoding. With `plus`, a `+` is a space.
pub fn percent_decode<'a>(text: &'a [u8], plus: bool, buffer: &'a mut Vec<u8>) -> &'a [u8] {
    let decoding = Decoding { plus, ..Decoding::default() };
    if decoding.first_escape(text).is_none() {
        return text;
    }
    if buffer.len() < text.len() {
        buffer.resize(text.len(), 0);
    }
    let length = escapes::percent_decode(text, buffer, decoding);
    &buffer[..length]
}

pub fn split_form(text: &[u8], place: Place, scratch: &mut Scratch, visit: Visit) {
    let mut pairs = Pairs::FORM;
    while !scratch.is_settled.get()
        && let Some(Pair { name, value }) = pairs.next(text)
    {
        let pair = &text[name.start..value.as_ref().unwrap_or(&name).end];
        visit_pair(pair, value.map(|value| value.len()), place, scratch, visit);
    }
}

pub fn split_cookies(header: &[u8], scratch: &mut Scratch, visit: Visit) {
    let mut pairs = Pairs::COOKIES;
    while let Some(Pair { name, value }) = pairs.next(header) {
        let pair = header[name.start..value.as_ref().unwrap_or(&name).end].trim_ascii_start();
        visit_pair(pair, value.map(|value| value.len()), Place::Cookie, scratch, visit);
    }
}

fn visit_pair(pair: &[u8], value_length: Option<usize>, place: Place, scratch: &mut Scratch, visit: Visit) {
    let plus = place != Place::Cookie;
    let Some(equals) = value_length.map(|length| pair.len() - length - 1) else {
        // It may be a secret, which must not become a name in a log.
        return visit(Field { place, name: b"", value: percent_decode(pair, plus, &mut scratch.value) });
    };
    let (name, value) = (percent_decode(&pair[..equals], plus, &mut scratch.name), &pair[equals + 1..]);
    visit(Field { place, name, value: percent_decode(value, plus, &mut scratch.value) });
    // A short name of only letters and digits has nothing to break out with. In any other the `=` may
    // be part of the attack, as in `1 or 1=1`, so it is also read with the start of its value.
    let is_word = name.iter().all(|&byte| is_plain(byte));
    let is_key = is_word || name.iter().all(|&byte| is_plain(byte) || b"[].".contains(&byte));
    // If the name has an `=` of its own, the one that ends it is no part of an attack.
    let is_whole = is_key || name.contains(&b'=');
    let is_wordy = equals >= LONG_NAME || name.len() < equals;
    if is_whole && !is_word || is_wordy && (is_word || equals <= LONGEST_READ_TWICE) {
        visit(Field { place, name, value: name });
    }
    if !is_whole {
        let start = &pair[..pair.len() - value.len().saturating_sub(BYTES_AFTER_NAME)];
        visit(Field { place, name, value: percent_decode(start, plus, &mut scratch.value) });
    }
}

fn is_plain(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-')
}
