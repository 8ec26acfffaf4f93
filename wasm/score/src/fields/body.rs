//! Chooses how to read a body. Its Content-Type can add a way to read it, and never spares it one.

use super::json::split_json;
use super::multipart::split_multipart;
use super::pairs::split_form;
use super::xml::split_xml;
use super::{Field, Parsed, Place, Scratch, Visit, mentions, split_once};
use crate::confirm::object::has_signature as is_object;

/// Where each kind of image, sound, video, font or archive has its signature.
const SIGNATURES: &[(usize, &[u8])] = &[
    (0, b"\x89PNG\r\n"),
    (0, b"\xff\xd8\xff"),
    (0, b"GIF8"),
    (0, b"RIFF"),
    (0, b"II*\0"),
    (0, b"MM\0*"),
    (0, b"BM"),
    (0, b"\0\0\x01\0"),
    (0, b"\xff\x0a"),
    (4, b"JXL "),
    (0, b"8BPS"),
    (4, b"ftyp"),
    (0, b"\x1aE\xdf\xa3"),
    (0, b"OggS"),
    (0, b"ID3"),
    (0, b"fLaC"),
    (0, b"wOF"),
    (0, b"%PDF-"),
    (0, b"PK\x03\x04"),
    (0, b"\xd0\xcf\x11\xe0"),
    (0, b"7z\xbc\xaf"),
    (0, b"Rar!"),
];
/// Formats whose strings are framed by lengths and tags, so that a run of printable bytes is no value.
const BINARY_TYPES: &[&str] = &["protobuf", "grpc", "+proto", "msgpack", "cbor", "thrift", "avro", "x-git-"];
const SNIFFED_BYTES: usize = 512;
/// Random bytes hold a printable run this long about once in 200 KB.
const SHORTEST_RUN: usize = 12;

#[derive(Clone, Copy, Default)]
pub struct Body<'a> {
    pub content_type: &'a [u8],
    pub prefix: &'a [u8],
    /// Whether the body goes on past the prefix.
    pub truncated: bool,
    /// The bytes as sent, if the prefix was decoded from them.
    pub undecoded: &'a [u8],
}

#[inline(never)]
pub fn split_body(body: Body, scratch: &mut Scratch, visit: Visit) {
    let media_type = split_once(body.content_type, b';').map_or(body.content_type, |(start, _)| start);
    let is_form = mentions(media_type, "urlencoded");
    // An origin that ignores the coding reads these bytes.
    visit_printable_runs(unparsed(body.undecoded), visit);

    let text = body.prefix.strip_prefix(b"\xef\xbb\xbf").unwrap_or(body.prefix);
    let parsed = match text.trim_ascii_start() {
        [] => return,
        _ if mentions(media_type, "multipart/") => {
            Some(split_multipart(text, body.content_type, scratch, visit))
        }
        [b'{' | b'[' | b'"', ..] => Some(split_json(text, scratch, visit)),
        start @ [b'<', ..] if mentions(media_type, "xml") || start.starts_with(b"<?xml") => {
            Some(split_xml(text, visit))
        }
        _ => None,
    };
    let is_sound = parsed == Some(Parsed::Whole) || (parsed == Some(Parsed::CutOff) && body.truncated);
    if is_form {
        // `curl -d` labels JSON as a form. Without an `=` it has no other reading.
        if !is_sound || text.contains(&b'=') {
            split_form(text, Place::Form, scratch, visit);
        }
    } else if !is_sound {
        if looks_like_form(text) {
            split_form(text, Place::Form, scratch, visit);
        }
        let is_upload =
            parsed.is_none() && !["text/", "json", "xml"].iter().any(|kind| mentions(media_type, kind));
        if BINARY_TYPES.iter().any(|kind| mentions(media_type, kind)) && is_binary(text) && parsed.is_none() {
            return;
        }
        if is_upload || is_noise(text) { visit_file(unparsed(text), visit) } else { visit_text(text, visit) }
    }
}

fn unparsed(value: &[u8]) -> Field<'_> {
    Field { place: Place::Body, name: b"", value }
}

fn looks_like_form(text: &[u8]) -> bool {
    let in_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-.[]%".contains(byte);
    split_once(text, b'=').is_some_and(|(name, _)| name.iter().all(in_name)) && !is_binary(text)
}

pub(super) fn visit_text(text: &[u8], visit: Visit) {
    visit(unparsed(text));
}

/// A file is judged by its bytes, whatever its name and type claim.
pub(super) fn visit_file(file: Field, visit: Visit) {
    let has_signature = |&(at, signature): &(usize, &[u8])| {
        file.value.get(at..).is_some_and(|rest| rest.starts_with(signature))
    };
    if !is_binary(file.value) || is_object(file.value) {
        visit(file);
    } else if !SIGNATURES.iter().any(has_signature) {
        visit_printable_runs(file, visit);
    }
}

fn is_binary(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(SNIFFED_BYTES)];
    let is_invalid = str::from_utf8(start).is_err_and(|error| error.error_len().is_some());
    is_invalid || start.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace())
}

/// Compressed or encrypted bytes, as analytics send under `text/plain`. One stray byte does not make text so.
fn is_noise(bytes: &[u8]) -> bool {
    let start = &bytes[..bytes.len().min(SNIFFED_BYTES)];
    let invalid: usize = start.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    invalid * 8 > start.len()
}

/// Noise would sooner or later look like an attack, so only the text within it is scored.
fn visit_printable_runs(field: Field, visit: Visit) {
    let runs = field.value.split(|byte| !byte.is_ascii_graphic() && !byte.is_ascii_whitespace());
    for value in runs.filter(|run| run.len() >= SHORTEST_RUN) {
        visit(Field { value, ..field });
    }
}
