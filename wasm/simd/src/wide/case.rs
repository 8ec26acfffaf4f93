//! Case folding and comparison.

use std::arch::wasm32::{
    u8x16_lt, u8x16_splat, u8x16_sub, v128, v128_and, v128_any_true, v128_store, v128_xor,
};

use super::{LANES, load, load_ends};
use crate::plain;

/// Flips the case of the 26 letters that start at `first`.
#[inline]
fn flip(bytes: v128, first: u8) -> v128 {
    let letters = u8x16_lt(u8x16_sub(bytes, u8x16_splat(first)), u8x16_splat(26));
    v128_xor(bytes, v128_and(letters, u8x16_splat(0x20)))
}

/// Needs at least one vector. The last step overlaps the one before, which is harmless: a flipped letter
/// is out of the range.
fn flip_all(bytes: &mut [u8], first: u8) {
    let last = bytes.len() - LANES;
    for at in (0..last).step_by(LANES).chain([last]) {
        let lanes = &mut bytes[at..at + LANES];
        let flipped = flip(load(lanes, 0), first);
        // SAFETY: `lanes` is 16 bytes long, and Wasm stores need no alignment.
        unsafe { v128_store(lanes.as_mut_ptr().cast(), flipped) };
    }
}

pub fn make_lowercase(bytes: &mut [u8]) {
    if bytes.len() < LANES { plain::make_lowercase(bytes) } else { flip_all(bytes, b'A') }
}

pub fn make_uppercase(bytes: &mut [u8]) {
    if bytes.len() < LANES { plain::make_uppercase(bytes) } else { flip_all(bytes, b'a') }
}

#[inline]
pub(super) fn same<const FOLD: bool>(left: &[u8], right: &[u8]) -> bool {
    if left.len() != right.len() {
        return false;
    }
    let fold = |bytes| if FOLD { flip(bytes, b'A') } else { bytes };
    let agree = |left, right| !v128_any_true(v128_xor(fold(left), fold(right)));
    if let Some(last) = left.len().checked_sub(LANES) {
        let agree_at = |at| agree(load(left, at), load(right, at));
        return agree_at(last) && (0..last).step_by(LANES).all(agree_at);
    }
    match (load_ends(left), load_ends(right)) {
        (Some(left), Some(right)) => agree(left, right),
        _ => left.iter().zip(right).all(|(a, b)| if FOLD { a.eq_ignore_ascii_case(b) } else { a == b }),
    }
}

#[inline]
#[must_use]
pub fn equal(left: &[u8], right: &[u8]) -> bool {
    same::<false>(left, right)
}

#[inline]
#[must_use]
pub fn equal_ignoring_case(left: &[u8], right: &[u8]) -> bool {
    same::<true>(left, right)
}
