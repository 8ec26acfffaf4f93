//! A body's type, judged by its bytes and not by what the client says it is.

use merlon_simd::{ByteClass, find_in_class};

use crate::functions::is_json;
use crate::heap::{Heap, Span};

/// The WHATWG MIME Sniffing Standard's binary data bytes, and how far it looks for them.
const BINARY: ByteClass =
    ByteClass::of(b"\x0b").with_range(0, 8).with_range(0x0e, 0x1a).with_range(0x1c, 0x1f);
const SNIFFED_BYTES: usize = 1445;

/// An offset, the bytes found there, and the type they announce.
const MAGIC: &[(usize, &[u8], &str)] = &[
    (0, b"\x89PNG\r\n\x1a\n", "image/png"),
    (0, b"\xff\xd8\xff", "image/jpeg"),
    (0, b"GIF87a", "image/gif"),
    (0, b"GIF89a", "image/gif"),
    (8, b"WEBPVP", "image/webp"),
    (4, b"ftypavif", "image/avif"),
    (4, b"ftyp", "video/mp4"),
    (0, b"\x1a\x45\xdf\xa3", "video/webm"),
    (0, b"ID3", "audio/mpeg"),
    (8, b"WAVEfmt", "audio/wave"),
    (0, b"OggS\0", "application/ogg"),
    (0, b"%PDF-", "application/pdf"),
    (0, b"PK\x03\x04", "application/zip"),
    (0, b"\x1f\x8b\x08", "application/gzip"),
    (0, b"Rar!\x1a\x07", "application/x-rar-compressed"),
    (0, b"7z\xbc\xaf\x27\x1c", "application/x-7z-compressed"),
    (0, b"\0asm", "application/wasm"),
    (0, b"\x7fELF", "application/x-executable"),
    (0, b"MZ\x90\0", "application/x-msdownload"),
];

const MARKUP: &[(&str, &str)] = &[
    ("<!doctype html", "text/html"),
    ("<html", "text/html"),
    ("<head", "text/html"),
    ("<body", "text/html"),
    ("<script", "text/html"),
    ("<iframe", "text/html"),
    ("<svg", "image/svg+xml"),
    ("<?xml", "text/xml"),
];

/// Empty for an empty body.
pub fn sniff(heap: &mut Heap, body: Span) -> &'static str {
    let bytes = heap.text(body);
    if bytes.is_empty() {
        return "";
    }
    if let Some(found) =
        MAGIC.iter().find(|(at, magic, _)| bytes.get(*at..).is_some_and(|rest| rest.starts_with(magic)))
    {
        return found.2;
    }
    let text = bytes.trim_ascii_start();
    let opens_with =
        |tag: &str| text.get(..tag.len()).is_some_and(|start| start.eq_ignore_ascii_case(tag.as_bytes()));
    if let Some(found) = MARKUP.iter().find(|(tag, _)| opens_with(tag)) {
        return found.1;
    }
    if find_in_class(&bytes[..bytes.len().min(SNIFFED_BYTES)], &BINARY).is_some() {
        return "application/octet-stream";
    }
    if matches!(text.first(), Some(b'{' | b'[')) && is_json(heap, body) {
        "application/json"
    } else {
        "text/plain"
    }
}
