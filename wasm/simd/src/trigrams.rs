//! Hashes every trigram of a block of folded text and finds its tokens, sixteen bytes at a time.

use crate::fold::FOREIGN;
use crate::weights::BLOCK;

/// The bytes before a block that its first trigrams need.
pub const BEFORE: usize = 2;
/// A block with the bytes around it.
pub type Frame = [u8; BEFORE + BLOCK + 1];
/// A bit for each byte of a block that is the last of a token.
pub type Ends = [u64; BLOCK.div_ceil(64)];

const PAIR_FACTOR: u16 = 0x9e37;
const LAST_FACTOR: u16 = 0x6a09;

/// A run of these is one token.
#[must_use]
pub const fn is_letter(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'_' | FOREIGN)
}

/// These lie between tokens. Every other byte is a token by itself.
#[must_use]
pub const fn is_gap(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n')
}

#[inline]
#[must_use]
pub fn trigram_row([a, b, c]: [u8; 3]) -> u16 {
    let pair = u16::from_le_bytes([a, b]).wrapping_mul(PAIR_FACTOR);
    (pair ^ pair >> 7).wrapping_add(u16::from(c).wrapping_mul(LAST_FACTOR))
}

/// The plain twin of [`scan`].
#[inline]
pub fn scan_plain(frame: &Frame, length: usize, rows: &mut [u16; BLOCK]) -> Ends {
    let mut ends = Ends::default();
    for (at, (row, &[a, b, byte, next])) in rows[..length].iter_mut().zip(frame.array_windows()).enumerate() {
        *row = trigram_row([a, b, byte]);
        let goes_on = is_gap(byte) | (is_letter(byte) & is_letter(next));
        ends[at / 64] |= u64::from(!goes_on) << (at % 64);
    }
    ends
}

#[cfg(not(target_feature = "simd128"))]
pub use scan_plain as scan;

/// Writes the row of the trigram that ends at each of the block's first `length` bytes. Later rows
/// may be overwritten too.
#[cfg(target_feature = "simd128")]
#[inline]
pub fn scan(frame: &Frame, length: usize, rows: &mut [u16; BLOCK]) -> Ends {
    use crate::fold::vector::{is, load, within};
    use std::arch::wasm32::*;

    let letters = |bytes| v128_or(within(bytes, b'a', b'z'), v128_or(is(bytes, b'_'), is(bytes, FOREIGN)));
    let hash = |pairs, lasts| {
        let pairs = i16x8_mul(pairs, u16x8_splat(PAIR_FACTOR));
        i16x8_add(v128_xor(pairs, u16x8_shr(pairs, 7)), i16x8_mul(lasts, u16x8_splat(LAST_FACTOR)))
    };
    let mut ends = Ends::default();
    for (start, rows) in (0..length).step_by(16).zip(rows.as_chunks_mut::<16>().0) {
        let [a, b, bytes, next] = [0, 1, 2, 3]
            .map(|shift| load(frame[start + shift..].first_chunk().expect("BLOCK is whole chunks")));
        let low = u8x16_shuffle::<0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23>(a, b);
        let high = u8x16_shuffle::<8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31>(a, b);
        let hashes = [hash(low, u16x8_extend_low_u8x16(bytes)), hash(high, u16x8_extend_high_u8x16(bytes))];
        // SAFETY: both types are 32 bytes, and any bits are valid in either.
        *rows = unsafe { std::mem::transmute::<[v128; 2], [u16; 16]>(hashes) };

        let gaps = v128_or(is(bytes, b' '), is(bytes, b'\n'));
        let goes_on = u8x16_bitmask(v128_or(gaps, v128_and(letters(bytes), letters(next))));
        let inside = u16::MAX >> (start + 16).saturating_sub(length);
        ends[start / 64] |= u64::from(!goes_on & inside) << (start % 64);
    }
    ends
}
