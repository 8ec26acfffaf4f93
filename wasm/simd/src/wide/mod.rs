//! The SIMD128 kernels. The twin of each, in [`crate::plain`], says what it computes.

mod case;
mod class;
mod search;
mod sieve;

pub use case::{equal, equal_ignoring_case, make_lowercase, make_uppercase};
pub use class::find_in_class;
pub use search::{find, find_ignoring_case};
pub use sieve::{sift_grams, sift_short};

use std::arch::wasm32::{u8x16_splat, u16x8_shr, u64x2, v128, v128_and, v128_load};

const LANES: usize = 16;

/// The 16 bytes at `at`. Panics if fewer are left.
#[inline]
fn load(bytes: &[u8], at: usize) -> v128 {
    // SAFETY: the slice was just cut to 16 bytes.
    unsafe { load_unchecked(&bytes[at..at + LANES], 0) }
}

/// # Safety
/// `at + 16` must not exceed `bytes.len()`.
#[inline]
unsafe fn load_unchecked(bytes: &[u8], at: usize) -> v128 {
    debug_assert!(at + LANES <= bytes.len());
    // SAFETY: the caller keeps the read in bounds, and Wasm loads need no alignment.
    unsafe { v128_load(bytes.as_ptr().add(at).cast()) }
}

/// The first eight and the last eight bytes, which cover a slice of 8 to 16. `None` for a shorter one.
#[inline]
fn load_ends(bytes: &[u8]) -> Option<v128> {
    Some(u64x2(u64::from_le_bytes(*bytes.first_chunk()?), u64::from_le_bytes(*bytes.last_chunk()?)))
}

/// Turns a lane mask over [`load_ends`] into a mask over the slice's own positions.
#[inline]
fn join_ends(mask: u16, length: usize) -> u32 {
    u32::from(mask & 0xff) | u32::from(mask >> 8) << (length - 8)
}

/// The low and the high nibble of each byte.
#[inline]
fn nibbles(bytes: v128) -> (v128, v128) {
    let nibble = u8x16_splat(15);
    // x86 has no shift of single bytes, so shift pairs and mask.
    (v128_and(bytes, nibble), v128_and(u16x8_shr(bytes, 4), nibble))
}
