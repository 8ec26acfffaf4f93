//! Scanning for any member of a set of ASCII bytes.

use std::arch::wasm32::{u8x16, u8x16_bitmask, u8x16_eq, u8x16_splat, u8x16_swizzle, v128, v128_and};

use super::{LANES, join_ends, load, load_ends, nibbles};
use crate::{ByteClass, plain};

/// One shuffle picks each byte's row by its low nibble, the other its column by its high nibble.
#[inline]
fn members(bytes: v128, rows: v128) -> u16 {
    let columns = u8x16(1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0);
    let (low, high) = nibbles(bytes);
    let hits = v128_and(u8x16_swizzle(rows, low), u8x16_swizzle(columns, high));
    !u8x16_bitmask(u8x16_eq(hits, u8x16_splat(0)))
}

#[inline]
#[must_use]
pub fn find_in_class(haystack: &[u8], class: &ByteClass) -> Option<usize> {
    let rows = load(&class.rows, 0);
    let lowest = |mask: u32| (mask != 0).then(|| mask.trailing_zeros() as usize);
    let Some(last) = haystack.len().checked_sub(LANES) else {
        return match load_ends(haystack) {
            Some(ends) => lowest(join_ends(members(ends, rows), haystack.len())),
            None => plain::find_in_class(haystack, class),
        };
    };
    let find_at = |at: usize| lowest(members(load(haystack, at), rows).into()).map(|lane| at + lane);
    (0..last).step_by(LANES).find_map(find_at).or_else(|| find_at(last))
}
