//! Substring search.
//!
//! Compare the needle's first byte with 16 positions of the haystack, and one other byte of the needle with the
//! 16 positions that far along. Where both agree there is a candidate, which is then compared in full.
//! The last positions are covered by a load that overlaps the one before, so nothing is read out of bounds.

use std::arch::wasm32::{u8x16_bitmask, u8x16_eq, u8x16_splat, v128, v128_and, v128_any_true, v128_or};

use super::case::same;
use super::{LANES, join_ends, load, load_ends, load_unchecked};
use crate::seed::second_offset;

#[must_use]
pub fn find(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    search::<false>(haystack, needle)
}

#[must_use]
pub fn find_ignoring_case(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    search::<true>(haystack, needle)
}

/// The lanes that may hold `byte`. One bit folds case well enough to pick candidates.
#[inline]
fn lanes_with<const FOLD: bool>(bytes: v128, byte: v128) -> v128 {
    let fold = |lanes| if FOLD { v128_or(lanes, u8x16_splat(0x20)) } else { lanes };
    u8x16_eq(fold(bytes), fold(byte))
}

/// The first of the candidates, counted from `base`, at which the whole needle stands.
#[inline]
fn confirm<const FOLD: bool>(
    haystack: &[u8],
    needle: &[u8],
    base: usize,
    mut candidates: u32,
) -> Option<usize> {
    while candidates != 0 {
        let at = base + candidates.trailing_zeros() as usize;
        if same::<FOLD>(&haystack[at..at + needle.len()], needle) {
            return Some(at);
        }
        candidates &= candidates - 1;
    }
    None
}

#[inline]
fn search<const FOLD: bool>(haystack: &[u8], needle: &[u8]) -> Option<usize> {
    if needle.is_empty() {
        return Some(0);
    }
    let positions = haystack.len().checked_sub(needle.len())? + 1;
    let Some(last) = positions.checked_sub(LANES) else {
        return confirm::<FOLD>(
            haystack,
            needle,
            0,
            few_candidates::<FOLD>(haystack, needle) & ((1 << positions) - 1),
        );
    };

    let offset = second_offset(needle);
    let (first, second) = (u8x16_splat(needle[0]), u8x16_splat(needle[offset]));
    let candidates_at = |at: usize| {
        // SAFETY: every call below has `at <= last`, and `last + 16 + offset <= haystack.len()`.
        let (here, along) = unsafe { (load_unchecked(haystack, at), load_unchecked(haystack, at + offset)) };
        v128_and(lanes_with::<FOLD>(here, first), lanes_with::<FOLD>(along, second))
    };
    let mask = |lanes| u32::from(u8x16_bitmask(lanes));
    let mut at = 0;
    loop {
        // Candidates are rare, so four vectors share one branch until there is one.
        let either = |at| v128_or(candidates_at(at), candidates_at(at + LANES));
        while at + 3 * LANES <= last && !v128_any_true(v128_or(either(at), either(at + 2 * LANES))) {
            at += 4 * LANES;
        }
        for _ in 0..2 {
            let (near, far) = (at.min(last), (at + LANES).min(last));
            let candidates = mask(candidates_at(near)) | mask(candidates_at(far)) << (far - near);
            let found = confirm::<FOLD>(haystack, needle, near, candidates);
            if found.is_some() || far == last {
                return found;
            }
            at += 2 * LANES;
        }
    }
}

/// With under 16 positions the two loads cannot be a fixed distance apart, so the masks are shifted instead.
/// So few positions cannot be made slow, and the second byte is simply the last.
#[inline]
fn few_candidates<const FOLD: bool>(haystack: &[u8], needle: &[u8]) -> u32 {
    let offset = needle.len() - 1;
    let (first, second) = (u8x16_splat(needle[0]), u8x16_splat(needle[offset]));
    let mask = |bytes, byte| u8x16_bitmask(lanes_with::<FOLD>(bytes, byte));
    if let Some(last) = haystack.len().checked_sub(LANES) {
        let at = offset.min(last);
        return u32::from(mask(load(haystack, 0), first) & mask(load(haystack, at), second) >> (offset - at));
    }
    let Some(ends) = load_ends(haystack) else { return u32::MAX };
    join_ends(mask(ends, first), haystack.len()) & join_ends(mask(ends, second), haystack.len()) >> offset
}
