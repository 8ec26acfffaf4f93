//! The byte-level steps of the attack score's normaliser.

use crate::ByteClass;

/// Whether an escape can start with these two bytes.
#[must_use]
#[inline]
pub fn may_be_escape(byte: u8, next: u8) -> bool {
    let is_high = matches!(byte, 0xc0..=0xc2 | 0xe0 | 0xe2 | 0xef..);
    is_high || matches!(byte, b'%' | b'&' | b'\\') && (next == b'#' || next.is_ascii_alphanumeric())
}

/// The plain twin of [`escape_starts`].
#[must_use]
#[inline]
pub fn escape_starts_plain(text: &[u8]) -> u16 {
    let next = |at: usize| text.get(at + 1).copied().unwrap_or(0);
    (0..text.len().min(16)).fold(0, |starts, at| starts | u16::from(may_be_escape(text[at], next(at))) << at)
}

/// The plain twin of [`is_literal`].
#[must_use]
#[inline]
pub fn is_literal_plain(text: &[u8]) -> bool {
    !text.iter().any(|&byte| byte == b'*' || may_be_escape(byte, b'0'))
}

/// The plain twin of [`padded`].
#[must_use]
#[inline]
pub fn padded_plain(bytes: &[u8]) -> [u8; 16] {
    std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))
}

/// The plain twin of [`find_byte`].
#[must_use]
#[inline]
pub fn find_byte_plain(text: &[u8], byte: u8) -> Option<usize> {
    text.iter().position(|&other| other == byte)
}

/// The plain twin of [`members`].
#[must_use]
#[inline]
pub fn members_plain(text: &[u8], class: &ByteClass) -> u64 {
    text.iter().take(64).rfold(0, |members, &byte| members << 1 | u64::from(class.contains(byte)))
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
pub use vector::{escape_starts, find_byte, fold, is_literal, members, padded};
#[cfg(not(target_feature = "simd128"))]
pub use {
    escape_starts_plain as escape_starts, find_byte_plain as find_byte, fold_plain as fold,
    is_literal_plain as is_literal, members_plain as members, padded_plain as padded,
};

#[cfg(target_feature = "simd128")]
pub(crate) mod vector {
    use super::{ByteClass, FOREIGN, fold_plain};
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

    #[inline]
    fn load_start(bytes: &[u8]) -> v128 {
        let length = bytes.len();
        if let Some(chunk) = bytes.first_chunk() {
            load(chunk)
        } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
            // The two loads overlap. A shift by 64 would do nothing.
            u64x2(u64::from_le_bytes(*first), u64::from_le_bytes(*last) >> 8 >> (8 * (15 - length)))
        } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
            let [first, last] = [first, last].map(|half| u64::from(u32::from_le_bytes(*half)));
            u64x2(first | last << (8 * (length - 4)), 0)
        } else {
            u64x2(bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)), 0)
        }
    }

    /// Up to 16 bytes, and then zeros.
    #[inline]
    #[must_use]
    pub fn padded(bytes: &[u8]) -> [u8; 16] {
        // SAFETY: both types are 16 bytes, and any bits are valid in either.
        unsafe { std::mem::transmute::<v128, [u8; 16]>(load_start(bytes)) }
    }

    /// The first position of a byte. It is made for the short texts and near finds of a request's values.
    #[inline]
    #[must_use]
    pub fn find_byte(text: &[u8], byte: u8) -> Option<usize> {
        let mut rest = text;
        while let Some((chunk, after)) = rest.split_first_chunk() {
            if let found @ 1.. = u8x16_bitmask(is(load(chunk), byte)) {
                return Some(text.len() - rest.len() + found.trailing_zeros() as usize);
            }
            rest = after;
        }
        super::find_byte_plain(rest, byte).map(|at| text.len() - rest.len() + at)
    }

    /// A bit for each of the first 64 bytes that is in the class.
    #[inline]
    #[must_use]
    pub fn members(text: &[u8], class: &ByteClass) -> u64 {
        let (rows, columns) = (load(&class.rows), u64x2(0x8040_2010_0804_0201, 0));
        let outsiders = |bytes| {
            let nibble = u8x16_splat(15);
            let (low, high) = (v128_and(bytes, nibble), v128_and(u16x8_shr(bytes, 4), nibble));
            u64::from(u8x16_bitmask(is(v128_and(u8x16_swizzle(rows, low), u8x16_swizzle(columns, high)), 0)))
        };
        if let Some(whole) = text.first_chunk::<64>() {
            return !whole.as_chunks().0.iter().rfold(0, |all, chunk| all << 16 | outsiders(load(chunk)));
        }
        let starts = (0..text.len()).step_by(16);
        !starts.fold(u64::MAX << text.len(), |all, at| all | outsiders(load_start(&text[at..])) << at)
    }

    /// The lanes that can start an escape in ASCII, and those outside it.
    #[inline]
    fn escape_bytes(bytes: v128) -> (v128, v128) {
        let ascii = v128_or(within(bytes, b'%', b'&'), is(bytes, b'\\'));
        if u8x16_bitmask(bytes) == 0 {
            return (ascii, u8x16_splat(0));
        }
        let short = v128_or(within(bytes, 0xc0, 0xc2), is(bytes, 0xe0));
        (ascii, v128_or(short, v128_or(within(bytes, 0xef, 0xff), is(bytes, 0xe2))))
    }

    /// A bit for each of the first 16 positions at which [`super::may_be_escape`] holds.
    #[inline]
    #[must_use]
    pub fn escape_starts(text: &[u8]) -> u16 {
        let (ascii, high) = escape_bytes(load_start(text));
        if !v128_any_true(ascii) {
            return u8x16_bitmask(high);
        }
        let next = load_start(&text[1..]);
        let letters = within(v128_or(next, u8x16_splat(0x20)), b'a', b'z');
        let goes_on = v128_or(letters, v128_or(within(next, b'0', b'9'), is(next, b'#')));
        u8x16_bitmask(v128_or(high, v128_and(ascii, goes_on)))
    }

    /// Whether the text has no byte that an escape or a comment needs.
    #[inline]
    #[must_use]
    pub fn is_literal(text: &[u8]) -> bool {
        (0..text.len()).step_by(16).all(|at| {
            let bytes = load_start(&text[at..]);
            let (ascii, high) = escape_bytes(bytes);
            !v128_any_true(v128_or(v128_or(ascii, high), is(bytes, b'*')))
        })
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
    /// If `length` is 0, or `out` lacks room for all of `text` and 16 more bytes after it.
    pub fn fold(text: &[u8], out: &mut [u8], mut length: usize) -> usize {
        for chunk in text.chunks(16) {
            // The zeros after a short chunk make no run, so they are kept, and taken off below.
            let folded = fold_bytes(load_start(chunk));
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
            length -= 16 - chunk.len();
        }
        length
    }
}
