//! The first stage: a value that is JSON, a URL, a form or Base64 is read as the application would read it.

use crate::attack::Marks;
use crate::confirm::object::has_signature;
use crate::fields::{Field, Place, Scratch, is_json, percent_decode, split_form, split_json, split_once};
use merlon_http::escapes::base64_decode;
use merlon_simd::fold::find_byte;
use merlon_simd::{ByteClass, find, find_in_class};

/// As for `$(id)`. Shorter words are too often Base64 by chance.
const SHORTEST_BASE64: usize = 6;
const SURE_BASE64: usize = 32;
/// Bytes that an encoder would have escaped. A value that holds one is more than the URL it starts as.
const UNTIDY: ByteClass = ByteClass::of(b"\"'<>`").with_range(0, b' ');
const URL_MARKS: ByteClass = ByteClass::of(b"?=%");
/// Only so many of a path's segments are tried as Base64.
const MOST_SEGMENTS: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrapper {
    Json,
    Url,
    Form,
    Percent,
    Base64,
}

impl Wrapper {
    #[must_use]
    pub fn words(self) -> &'static str {
        ["JSON", "a URL", "a form", "percent-encoding", "Base64"][self as usize]
    }
}

/// Buffers for one level of unwrapping.
#[derive(Default)]
pub struct Buffers {
    scratch: Scratch,
    text: Vec<u8>,
    letters: Vec<u8>,
}

/// False for most values that have no parts.
#[inline]
pub fn may_have_parts(value: &[u8], marks: Marks) -> bool {
    let has_opener = matches!(value.trim_ascii_start(), [b'{' | b'[' | b'/' | b'd', ..]);
    value.len() >= SHORTEST_BASE64 && (has_opener || marks.may_be_base64() || marks.may_be_url())
}

/// Visits the value's parts, if it has any. True if they stand for all of it, so that it need not be
/// scored as a whole too. The parts together are never much longer than the value.
pub fn unwrap(
    value: &[u8],
    marks: Marks,
    buffers: &mut Buffers,
    visit: &mut dyn FnMut(Wrapper, Field),
) -> bool {
    let Buffers { scratch, text, letters } = buffers;
    let value = value.trim_ascii();
    if let [b'{', .., b'}'] | [b'[', .., b']'] = value {
        // An array of numbers has no parts, and may be a template's sum.
        let is_whole = value.contains(&b'"') && is_json(value, scratch);
        if is_whole {
            split_json(value, scratch, &mut |field| visit(Wrapper::Json, field));
        }
        return is_whole;
    }
    let mut visit_base64 = |encoded: &[u8]| {
        let decoded = base64_text(encoded, letters, text);
        decoded.inspect(|&text| visit(Wrapper::Base64, unnamed(text))).is_some()
    };
    if marks.may_be_base64() && visit_base64(value) {
        // A few words may be Base64 by chance.
        return value.len() >= SURE_BASE64 && !value.contains(&b' ');
    }
    if value.starts_with(b"/") && !value.contains(&b'?') {
        // Base64 may hold a slash of its own.
        for slash in memchr::memchr_iter(b'/', value).take(MOST_SEGMENTS) {
            let rest = &value[slash + 1..];
            if visit_base64(rest.strip_suffix(b"/").unwrap_or(rest)) {
                break;
            }
            split_once(rest, b'/').map(|(segment, _)| visit_base64(segment));
        }
        return false;
    }
    if value.starts_with(b"eyJ") && value.contains(&b'.') {
        // A signed token's header and claims.
        value.split(|&byte| byte == b'.').take(2).for_each(|segment| _ = visit_base64(segment));
        return false;
    }
    if value.starts_with(b"data:") {
        split_once(value, b',').map(|(_, content)| visit_base64(content));
        return false;
    }

    let Some(mark) = find_in_class(value, &URL_MARKS) else { return false };
    if find_in_class(value, &UNTIDY).is_some() || find(value, b"&&").is_some() {
        return false;
    }
    let query = find_byte(value, b'?').filter(|&at| value[..at].contains(&b'/') || at == 0);
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.[]".contains(byte);
    if let Some(at) = query {
        visit(Wrapper::Url, unnamed(&value[..at]));
        split_form(&value[at + 1..], Place::Query, scratch, &mut |field| visit(Wrapper::Url, field));
    } else if value[mark] == b'='
        && mark > 0
        && value[..mark].iter().all(is_name)
        && !value[mark..].starts_with(b"==")
        // `onfocus=run()` is a pair too, whose halves say less than the whole.
        && (!value.contains(&b'(') || value.contains(&b'&') && !value.starts_with(b"on"))
    {
        split_form(value, Place::Form, scratch, &mut |field| visit(Wrapper::Form, field));
        // So are `window.onerror=alert` and `-oProxyCommand=id`.
        return value.contains(&b'&') || !value[..mark].contains(&b'.') && value[0] != b'-';
    } else if value[mark] == b'%' && hides_a_wrapper(&value[mark..]) {
        visit(Wrapper::Percent, unnamed(percent_decode(value, false, text)));
    } else {
        return false;
    }
    true
}

fn unnamed(value: &[u8]) -> Field<'_> {
    Field { place: Place::Body, name: b"", value }
}

/// Whether the first escape is one that JSON, a URL, a form or Base64 would start with.
fn hides_a_wrapper(escapes: &[u8]) -> bool {
    let starts = ["%7B", "%5B", "%3A%2F%2F", "%2F", "%2B", "%3D"];
    starts.iter().any(|start| {
        escapes.get(..start.len()).is_some_and(|found| found.eq_ignore_ascii_case(start.as_bytes()))
    })
}

/// The bits of each letter of either alphabet. A query makes a space of a `+`.
static BITS: [u8; 256] = {
    let (mut bits, mut byte) = ([0; 256], 0u8);
    while byte < 0x80 {
        bits[byte as usize] = match standard_letter(byte) {
            b'A'..=b'Z' => byte - b'A',
            b'a'..=b'z' => byte - b'a' + 26,
            b'0'..=b'9' => byte - b'0' + 52,
            b'+' => 62,
            b'/' => 63,
            _ => 0,
        };
        byte += 1;
    }
    bits
};

/// Padding is no letter. This has no branch, so that it is done 16 bytes at a time.
const fn standard_letter(byte: u8) -> u8 {
    let byte = if (byte == b'-') | (byte == b' ') { b'+' } else { byte };
    let byte = if byte == b'_' { b'/' } else { byte };
    if byte == b'=' { 0 } else { byte }
}

/// What `encoded` stands for, if it is Base64 of text or of a serialised object.
#[inline]
fn base64_text<'a>(encoded: &[u8], letters: &mut Vec<u8>, text: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    // Nearly every word and token is told by its first four bytes.
    let start = encoded.first_chunk::<SHORTEST_BASE64>()?;
    let bits = start.iter().fold(0u64, |bits, &byte| bits << 6 | u64::from(BITS[usize::from(byte)]));
    let first = ((bits >> 4) as u32).to_be_bytes();
    let may_be_object = matches!(first, [0xac, 0xed, ..] | [0, 1, 0, 0, ..] | [0x80, 2..=5, ..]);
    if may_be_object || is_text(&first) { decode_base64(encoded, letters, text) } else { None }
}

#[inline(never)]
fn decode_base64<'a>(encoded: &[u8], letters: &mut Vec<u8>, text: &'a mut Vec<u8>) -> Option<&'a [u8]> {
    let mut rest = Some(encoded.strip_suffix(b"==").or(encoded.strip_suffix(b"=")).unwrap_or(encoded));
    letters.clear();
    // Mail and many libraries break the lines.
    while let Some(lines) = rest {
        let line;
        (line, rest) = split_once(lines, b'\n').map_or((lines, None), |(line, rest)| (line, Some(rest)));
        letters.extend(line.strip_suffix(b"\r").unwrap_or(line).iter().map(|&byte| standard_letter(byte)));
    }
    // One that was cut off may end in a letter that stands for no whole byte.
    if letters.len() % 4 == 1 {
        letters.pop().filter(|&last| last == b'A' || BITS[usize::from(last)] != 0)?;
    }
    if text.len() < letters.len() {
        text.resize(letters.len(), 0);
    }
    let length = base64_decode(letters, text)?;
    Some(&text[..length]).filter(|text| has_signature(text) || is_text(text))
}

/// UTF-8, perhaps cut off, with few control bytes: an attack may hold a NUL or two.
#[inline]
fn is_text(bytes: &[u8]) -> bool {
    let is_control = |&byte: &u8| {
        (byte < b' ') & (byte != b'\t') & (byte != b'\n') & (byte != 0x0c) & (byte != b'\r') | (byte == 0x7f)
    };
    // Sums that fit in a byte are taken 16 at a time.
    let count = |chunk: &[u8]| usize::from(chunk.iter().map(|byte| u8::from(is_control(byte))).sum::<u8>());
    bytes.chunks(240).map(count).sum::<usize>() * 8 <= bytes.len()
        && (bytes.is_ascii() || !str::from_utf8(bytes).is_err_and(|error| error.error_len().is_some()))
}
