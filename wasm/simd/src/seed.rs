//! Which second byte a search compares. It is random, so that nobody can prepare a haystack that is slow to search.

use std::sync::atomic::{AtomicU16, Ordering};

static SEED: AtomicU16 = AtomicU16::new(u16::MAX);

/// A Worker has no randomness at start-up, so call this on the first request. Results never depend on it.
pub fn seed_search(seed: u16) {
    SEED.store(seed, Ordering::Relaxed);
}

/// An offset into a needle that is not empty. Its byte differs from the first if any does: with two equal
/// bytes, every position in a run of that byte would be a candidate.
#[cfg(target_feature = "simd128")]
#[inline]
pub(crate) fn second_offset(needle: &[u8]) -> usize {
    let choices = needle.len().min(1 << 16) - 1;
    let chosen = choices - ((usize::from(SEED.load(Ordering::Relaxed)) * choices) >> 16);
    let differs = |byte: &u8| byte | 0x20 != needle[0] | 0x20;
    if differs(&needle[chosen]) { chosen } else { needle.iter().position(differs).unwrap_or(chosen) }
}
