//! The one reader of each format that a request carries. Rules and the attack score both use these,
//! so neither can be shown a value that the other does not see.
//!
//! Nothing here allocates. A cursor holds positions and is handed its text at each step, so that its
//! caller may write to the buffer that holds the text in between.
#![forbid(unsafe_code)]

pub mod escapes;
pub mod form;
pub mod json;
pub mod multipart;

use merlon_simd::fold::find_byte;

/// Positions in a text.
pub type Range = std::ops::Range<usize>;

/// What comes before the first separator in `range`, and what follows it if there is one.
#[inline]
fn cut(text: &[u8], range: Range, separator: u8) -> (Range, Option<Range>) {
    match find_byte(&text[range.clone()], separator).map(|at| range.start + at) {
        Some(at) => (range.start..at, Some(at + 1..range.end)),
        None => (range, None),
    }
}

fn trim(text: &[u8], range: Range) -> Range {
    let rest = text[range.clone()].trim_ascii_start();
    let start = range.end - rest.len();
    start..start + rest.trim_ascii_end().len()
}
