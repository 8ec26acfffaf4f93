//! The byte-level steps of the attack score's normaliser.

/// Whether a byte can start an escape, an overlong form or a look-alike of an ASCII character.
#[must_use]
#[inline]
pub fn starts_escape(byte: u8) -> bool {
    matches!(byte, b'%' | b'&' | b'\\' | 0xc0..=0xc2 | 0xe0 | 0xe2 | 0xef..)
}

/// The plain twin of [`find_escape`].
#[must_use]
#[inline]
pub fn find_escape_plain(text: &[u8]) -> Option<usize> {
    text.iter().position(|&byte| starts_escape(byte))
}

/// What every byte outside ASCII folds to.
pub const FOREIGN: u8 = 0x80;

/// Each byte in lower case, with `0` for a digit, `\n` for a line break and a space for `+` or any
/// other control byte but NUL.
const FOLDED: [u8; 256] = {
    let mut table = [FOREIGN; 256];
    let mut byte = 0u8;
    while byte < FOREIGN {
        table[byte as usize] = match byte {
            b'0'..=b'9' => b'0',
            b'\n' | b'\r' => b'\n',
            1..=b' ' | b'+' => b' ',
            _ => byte.to_ascii_lowercase(),
        };
        byte += 1;
    }
    table
};

/// Folded bytes that share a number here, other than 0, make one run.
const RUN: [u8; 256] = {
    let mut table = [0; 256];
    table[b' ' as usize] = 1;
    table[b'\n' as usize] = 1;
    table[b'0' as usize] = 2;
    table[FOREIGN as usize] = 3;
    table
};

/// Whether [`fold`] merges `byte` into the byte before it.
#[must_use]
pub fn continues_run(previous: u8, byte: u8) -> bool {
    let run = |byte: u8| RUN[usize::from(FOLDED[usize::from(byte)])];
    run(byte) != 0 && run(byte) == run(previous)
}

/// The plain twin of [`fold`].
#[inline]
pub fn fold_plain(text: &[u8], out: &mut [u8], mut length: usize) -> usize {
    let mut last = out[length - 1];
    for &byte in text {
        let folded = FOLDED[usize::from(byte)];
        let run = RUN[usize::from(folded)];
        let merges = (run != 0) & (run == RUN[usize::from(last)]);
        // A line break sorts before a space, so a run that holds one keeps it.
        last = if merges { last.min(folded) } else { folded };
        length += usize::from(!merges);
        out[length - 1] = last;
    }
    length
}

#[cfg(target_feature = "simd128")]
pub use vector::{find_escape, fold};
#[cfg(not(target_feature = "simd128"))]
pub use {find_escape_plain as find_escape, fold_plain as fold};

#[cfg(target_feature = "simd128")]
pub(crate) mod vector {
    use super::{FOREIGN, find_escape_plain, fold_plain};
    use std::arch::wasm32::*;

    /// For each set of lanes to drop from eight, the lanes that remain.
    static REMAINING: [u64; 256] = {
        let mut table = [0; 256];
        let mut dropped = 0;
        while dropped < 256 {
            let mut lane = 8;
            while lane > 0 {
                lane -= 1;
                if dropped >> lane & 1 == 0 {
                    table[dropped] = table[dropped] << 8 | lane;
                }
            }
            dropped += 1;
        }
        table
    };

    #[inline]
    pub(crate) fn load(bytes: &[u8; 16]) -> v128 {
        // SAFETY: the array is the 16 bytes that this reads, and the load need not be aligned.
        unsafe { v128_load(bytes.as_ptr().cast()) }
    }

    #[inline]
    pub(crate) fn is(bytes: v128, byte: u8) -> v128 {
        u8x16_eq(bytes, u8x16_splat(byte))
    }

    #[inline]
    pub(crate) fn within(bytes: v128, first: u8, last: u8) -> v128 {
        u8x16_le(u8x16_sub(bytes, u8x16_splat(first)), u8x16_splat(last - first))
    }

    /// The position of the first byte for which [`super::starts_escape`] holds.
    #[must_use]
    pub fn find_escape(text: &[u8]) -> Option<usize> {
        let Some(tail) = text.last_chunk() else {
            return find_escape_plain(text);
        };
        let search = |start: usize, chunk: &[u8; 16]| {
            let bytes = load(chunk);
            let ascii = v128_or(within(bytes, b'%', b'&'), is(bytes, b'\\'));
            let short = v128_or(within(bytes, 0xc0, 0xc2), is(bytes, 0xe0));
            let long = v128_or(within(bytes, 0xef, 0xff), is(bytes, 0xe2));
            let found = u8x16_bitmask(v128_or(ascii, v128_or(short, long)));
            (found != 0).then(|| start + found.trailing_zeros() as usize)
        };
        let mut chunks = text.as_chunks().0.iter().enumerate();
        chunks.find_map(|(index, chunk)| search(index * 16, chunk)).or_else(|| search(text.len() - 16, tail))
    }

    fn fold_bytes(bytes: v128) -> v128 {
        let space = v128_or(within(bytes, 1, b' '), is(bytes, b'+'));
        let line_break = v128_or(is(bytes, b'\n'), is(bytes, b'\r'));
        let lower = v128_or(bytes, v128_and(within(bytes, b'A', b'Z'), u8x16_splat(0x20)));
        let folded = u8x16_min(lower, u8x16_splat(FOREIGN));
        let folded = v128_bitselect(u8x16_splat(b'0'), folded, within(bytes, b'0', b'9'));
        let folded = v128_bitselect(u8x16_splat(b' '), folded, space);
        v128_bitselect(u8x16_splat(b'\n'), folded, line_break)
    }

    /// Folds `text` onto the first `length` bytes of `out`, and returns the new length. Runs of
    /// spaces, of digits and of bytes outside ASCII each become one byte.
    ///
    /// # Panics
    /// If `length` is 0, or `out` lacks room for all of `text` after it.
    pub fn fold(text: &[u8], out: &mut [u8], mut length: usize) -> usize {
        let (chunks, tail) = text.as_chunks();
        for chunk in chunks {
            let folded = fold_bytes(load(chunk));
            let before = u8x16_shuffle::<0, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30>(
                u8x16_splat(out[length - 1]),
                folded,
            );
            // A line break must replace the space before it, which dropping lanes cannot do.
            if v128_any_true(v128_and(is(folded, b'\n'), is(before, b' '))) {
                length = fold_plain(chunk, out, length);
                continue;
            }
            let runs = v128_or(
                v128_or(is(folded, b' '), is(folded, b'\n')),
                v128_or(is(folded, b'0'), is(folded, FOREIGN)),
            );
            let repeats = v128_and(runs, u8x16_eq(folded, before));
            let indents = v128_and(is(folded, b' '), is(before, b'\n'));
            let [low, high] = u8x16_bitmask(v128_or(repeats, indents)).to_le_bytes();
            let order =
                u64x2(REMAINING[usize::from(low)], REMAINING[usize::from(high)] | 0x0808_0808_0808_0808);
            let packed = u8x16_swizzle(folded, order);
            for (half, dropped) in
                [(u64x2_extract_lane::<0>(packed), low), (u64x2_extract_lane::<1>(packed), high)]
            {
                out[length..length + 8].copy_from_slice(&half.to_le_bytes());
                length += dropped.count_zeros() as usize;
            }
        }
        fold_plain(tail, out, length)
    }
}
