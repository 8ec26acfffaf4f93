//! Percent-encoding and Base64, on the heap.

use base64::Engine;
use base64::engine::general_purpose;
pub use merlon_http::escapes::{Decoding, hex_value};
use merlon_http::escapes::{base64_decode, percent_decode};

use crate::heap::{Heap, Span};

/// Malformed escapes are kept.
pub fn url_decode(heap: &mut Heap, text: Span, decoding: Decoding) -> Span {
    if decoding.first_escape(heap.text(text)).is_none() {
        return text;
    }
    heap.transform(text, text.len(), |from, to| Some(percent_decode(from, to, decoding))).unwrap_or_default()
}

pub fn decode_base64(heap: &mut Heap, text: Span) -> Option<Span> {
    heap.transform(text, base64::decoded_len_estimate(text.len()), base64_decode)
}

pub fn encode_base64(heap: &mut Heap, text: Span, url_safe: bool, padded: bool) -> Option<Span> {
    let engine = match (url_safe, padded) {
        (false, false) => &general_purpose::STANDARD_NO_PAD,
        (false, true) => &general_purpose::STANDARD,
        (true, false) => &general_purpose::URL_SAFE_NO_PAD,
        (true, true) => &general_purpose::URL_SAFE,
    };
    heap.transform(text, base64::encoded_len(text.len(), padded)?, |from, to| {
        engine.encode_slice(from, to).ok()
    })
}
