//! The kernels without SIMD. Tests hold each kernel to its twin here, and other targets run these.

use crate::ByteClass;
use crate::sieve::{Block, GramSieve, ShortSieve, gram_at};

/// Where `needle` first occurs in `haystack`.
#[must_use]
pub fn find(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    let Some(&first) = needle.first() else { return Some(0) };
    haystack.windows(needle.len()).position(|window| window[0] == first && window == needle)
}

/// As [`find`], ignoring ASCII case.
#[must_use]
pub fn find_ignoring_case(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    if needle.is_empty() {
        return Some(0);
    }
    haystack.windows(needle.len()).position(|window| window.eq_ignore_ascii_case(needle))
}

/// Whether the two hold the same bytes.
#[must_use]
pub fn equal(left: &[u8], right: &[u8]) -> bool {
    left == right
}

/// As [`equal`], ignoring ASCII case.
#[must_use]
pub fn equal_ignoring_case(left: &[u8], right: &[u8]) -> bool {
    left.eq_ignore_ascii_case(right)
}

/// Turns ASCII letters to lower case.
pub fn make_lowercase(bytes: &mut [u8]) {
    bytes.make_ascii_lowercase();
}

/// Turns ASCII letters to upper case.
pub fn make_uppercase(bytes: &mut [u8]) {
    bytes.make_ascii_uppercase();
}

/// Where the first member of `class` is.
#[must_use]
pub fn find_in_class(haystack: &[u8], class: &ByteClass) -> Option<usize> {
    haystack.iter().position(|&byte| class.contains(byte))
}

/// A bit for each even position of the block at which one of the sieve's grams may start.
#[inline]
#[must_use]
pub fn sift_grams(sieve: &GramSieve, block: &Block) -> u16 {
    (0..16).step_by(2).fold(0, |mask, at| mask | u16::from(sieve.may_hold(gram_at(block, at))) << at)
}

/// A bit for each position of the block at which one of the sieve's needles may start.
#[inline]
#[must_use]
pub fn sift_short(sieve: &ShortSieve, block: &Block) -> u16 {
    (0..16).fold(0, |mask, at| mask | u16::from(sieve.may_start(&block[at..])) << at)
}
