//! The two filters of the search for many needles.

use std::arch::wasm32::{
    u8x16, u8x16_bitmask, u8x16_eq, u8x16_replace_lane, u8x16_shuffle, u8x16_splat, u8x16_swizzle,
    u32x4_extract_lane, u32x4_mul, u32x4_shr, u32x4_splat, v128, v128_and, v128_or,
};

use super::{load, nibbles};
use crate::sieve::{Block, FOLD, GramSieve, MULTIPLIER, ShortSieve};

#[inline]
fn nonzero_lanes(lanes: v128) -> u16 {
    !u8x16_bitmask(u8x16_eq(lanes, u8x16_splat(0)))
}

/// Two multiplications hash eight grams. SIMD128 has no gather, so their bytes of the table are fetched
/// one by one, into the lanes of their positions, and then tested together.
#[inline]
#[must_use]
pub fn sift_grams(sieve: &GramSieve, block: &Block) -> u16 {
    let (table, shift) = sieve.parts();
    let bits_at = |at| {
        u32x4_shr(u32x4_mul(v128_or(load(block, at), u32x4_splat(FOLD)), u32x4_splat(MULTIPLIER)), shift)
    };
    let (near, far) = (bits_at(0), bits_at(2));
    let (near_bytes, far_bytes) = (u32x4_shr(near, 3), u32x4_shr(far, 3));
    // SAFETY: a hash shifted right by `shift` is below the table's number of bits.
    let fetch = |index: u32| unsafe { *table.get_unchecked(index as usize) };

    let mut bytes = u8x16_splat(0);
    bytes = u8x16_replace_lane::<0>(bytes, fetch(u32x4_extract_lane::<0>(near_bytes)));
    bytes = u8x16_replace_lane::<2>(bytes, fetch(u32x4_extract_lane::<0>(far_bytes)));
    bytes = u8x16_replace_lane::<4>(bytes, fetch(u32x4_extract_lane::<1>(near_bytes)));
    bytes = u8x16_replace_lane::<6>(bytes, fetch(u32x4_extract_lane::<1>(far_bytes)));
    bytes = u8x16_replace_lane::<8>(bytes, fetch(u32x4_extract_lane::<2>(near_bytes)));
    bytes = u8x16_replace_lane::<10>(bytes, fetch(u32x4_extract_lane::<2>(far_bytes)));
    bytes = u8x16_replace_lane::<12>(bytes, fetch(u32x4_extract_lane::<3>(near_bytes)));
    bytes = u8x16_replace_lane::<14>(bytes, fetch(u32x4_extract_lane::<3>(far_bytes)));

    let low_bytes = u8x16_shuffle::<0, 1, 16, 17, 4, 5, 20, 21, 8, 9, 24, 25, 12, 13, 28, 29>(near, far);
    let powers = u8x16(1, 2, 4, 8, 16, 32, 64, 128, 0, 0, 0, 0, 0, 0, 0, 0);
    nonzero_lanes(v128_and(bytes, u8x16_swizzle(powers, v128_and(low_bytes, u8x16_splat(7)))))
}

#[inline]
#[must_use]
pub fn sift_short(sieve: &ShortSieve, block: &Block) -> u16 {
    let buckets = |at: usize| {
        let (low, high) = nibbles(load(block, at));
        v128_and(u8x16_swizzle(load(&sieve.low[at], 0), low), u8x16_swizzle(load(&sieve.high[at], 0), high))
    };
    nonzero_lanes(v128_and(v128_and(buckets(0), buckets(1)), buckets(2)))
}
