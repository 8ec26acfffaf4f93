//! Turns a block of folded text into rows of the attack score's weight table: the trigrams of its bytes,
//! sixteen at a time, and the n-grams of its tokens, four at a time.
//!
//! An n-gram's row is its hash, so there is no vocabulary to search.

use crate::fold::FOREIGN;
use crate::weights::{BLOCK, ROWS_PER_STEP, Step};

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

/// Kinds from this one up are words. Those below it are signs.
pub const FIRST_WORD: u8 = 0x80;

/// One for each kind of n-gram, so that equal bits of different kinds get different rows.
const FACTORS: [u32; ROWS_PER_STEP] =
    [0x9e37_79b1, 0x85eb_ca6b, 0xc2b2_ae35, 0x27d4_eb2f, 0x1656_67b1, 0x7feb_352d, 0x846c_a68b];

#[inline]
#[must_use]
pub fn row(family: usize, ngram: u32) -> u16 {
    (ngram.wrapping_mul(FACTORS[family]) >> 16) as u16
}

/// A token and the few before it, the latest lowest.
#[derive(Clone, Copy, Debug, Default)]
pub struct Context {
    /// A byte for each token.
    pub kinds: u32,
    /// Two bits for each token: nothing (0), a space (1) or a line break (2) came before it.
    pub gaps: u32,
    /// Of the latest token alone.
    pub hash: u32,
}

impl Context {
    #[inline]
    #[must_use]
    pub fn followed_by(self, hash: u32, kind: u8, gap: u8) -> Self {
        Self { kinds: self.kinds << 8 | u32::from(kind), gaps: (self.gaps << 2) + u32::from(gap), hash }
    }

    /// The n-grams that end at this token, given the hash of the one before.
    #[inline]
    #[must_use]
    pub fn ngrams(self, previous: u32) -> [u32; ROWS_PER_STEP] {
        let Self { kinds, gaps, hash } = self;
        let shapes = u32::from_le_bytes(kinds.to_le_bytes().map(|kind| kind.min(FIRST_WORD)));
        let (gap, previous) = (gaps & 3, previous.rotate_left(15));
        [
            // The trigram with letter runs masked, and its spacing.
            shapes & 0xff_ffff | gaps << 26,
            // Two, three and four kinds. The longer ones ignore spacing, as SQL and shells do.
            kinds & 0xffff | (gaps & 0xf) << 16,
            kinds & 0xff_ffff,
            kinds,
            // The word itself: after a kind, before a kind, and after another word.
            hash ^ (kinds & 0xff00 | gap),
            previous ^ (kinds & 0xff | gap << 8),
            previous ^ hash,
        ]
    }
}

/// The tokens of a block, with an array for each field.
pub struct Tokens {
    kinds: [u32; 256],
    gaps: [u32; 256],
    /// The first is that of the token before the block.
    hashes: [u32; 257],
    /// The last four bytes of each one's [`Step`], with no row in them yet.
    spans: [[u8; 4]; 256],
    /// Constants, since V8 builds a literal vector anew at each use.
    #[cfg(target_feature = "simd128")]
    factors: [[u32; 4]; ROWS_PER_STEP],
}

impl Default for Tokens {
    fn default() -> Self {
        Self {
            kinds: [0; _],
            gaps: [0; _],
            hashes: [0; _],
            spans: [[0; 4]; _],
            #[cfg(target_feature = "simd128")]
            factors: FACTORS.map(|factor| [factor; 4]),
        }
    }
}

impl Tokens {
    /// Starts a block that comes after this context.
    #[inline]
    pub fn follow(&mut self, context: Context) {
        self.hashes[0] = context.hash;
    }

    /// `start` and `end` are as in [`Step`].
    #[inline]
    pub fn set(&mut self, index: u8, context: Context, start: u8, end: u8) {
        let index = usize::from(index);
        (self.kinds[index], self.gaps[index]) = (context.kinds, context.gaps);
        self.hashes[index + 1] = context.hash;
        (self.spans[index][2], self.spans[index][3]) = (start, end);
    }

    /// The plain twin of [`Self::write_steps`].
    #[inline]
    pub fn write_steps_plain(&self, count: u8, steps: &mut [Step; 256]) {
        for (at, step) in steps[..count.into()].iter_mut().enumerate() {
            let context = Context { kinds: self.kinds[at], gaps: self.gaps[at], hash: self.hashes[at + 1] };
            let (ngrams, [.., start, end]) = (context.ngrams(self.hashes[at]), self.spans[at]);
            *step = Step { rows: std::array::from_fn(|family| row(family, ngrams[family])), start, end };
        }
    }

    /// Writes a step for each of the first `count` tokens.
    #[cfg(not(target_feature = "simd128"))]
    #[inline]
    pub fn write_steps(&self, count: u8, steps: &mut [Step; 256]) {
        self.write_steps_plain(count, steps);
    }

    /// Writes a step for each of the first `count` tokens. Up to three more may be overwritten.
    #[cfg(target_feature = "simd128")]
    #[inline]
    pub fn write_steps(&self, count: u8, steps: &mut [Step; 256]) {
        use std::arch::wasm32::*;
        use std::mem::transmute;
        // SAFETY: both types are 16 bytes, and any bits are valid in either.
        let vector = |lanes: [u32; 4]| unsafe { transmute::<[u32; 4], v128>(lanes) };
        let low_bits = |lanes, bits: u32| u32x4_shr(u32x4_shl(lanes, 32 - bits), 32 - bits);

        let groups = usize::from(count).div_ceil(4);
        for (group, steps) in steps.as_chunks_mut::<4>().0[..groups].iter_mut().enumerate() {
            let [kinds, gaps, hash, previous] =
                [&self.kinds[..], &self.gaps, &self.hashes[1..], &self.hashes]
                    .map(|field| vector(field.as_chunks().0[group]));
            let shapes = u8x16_min(kinds, u32x4_splat(0x01_0101 * u32::from(FIRST_WORD)));
            let previous = v128_or(u32x4_shl(previous, 15), u32x4_shr(previous, 17));
            let (gap, two_kinds, kind) = (low_bits(gaps, 2), low_bits(kinds, 16), low_bits(kinds, 8));
            let ngrams = [
                v128_or(shapes, u32x4_shl(gaps, 26)),
                v128_or(two_kinds, u32x4_shl(low_bits(gaps, 4), 16)),
                low_bits(kinds, 24),
                kinds,
                v128_xor(hash, v128_or(v128_xor(two_kinds, kind), gap)),
                v128_xor(previous, v128_or(kind, u32x4_shl(gap, 8))),
                v128_xor(previous, hash),
            ];
            let product = |family: usize| i32x4_mul(ngrams[family], vector(self.factors[family]));
            let spans = vector(self.spans.as_chunks::<4>().0[group].map(u32::from_le_bytes));

            // A row is the high half of a product. Pair them up, then turn families into tokens.
            let pair = |low, high| u16x8_shuffle::<0, 9, 2, 11, 4, 13, 6, 15>(u32x4_shr(low, 16), high);
            let [a, b, c] = [0, 2, 4].map(|family| pair(product(family), product(family + 1)));
            let d = pair(product(6), spans);
            let halves = [
                (u32x4_shuffle::<0, 4, 1, 5>(a, b), u32x4_shuffle::<0, 4, 1, 5>(c, d)),
                (u32x4_shuffle::<2, 6, 3, 7>(a, b), u32x4_shuffle::<2, 6, 3, 7>(c, d)),
            ];
            let tokens =
                halves.map(|(ab, cd)| [u64x2_shuffle::<0, 2>(ab, cd), u64x2_shuffle::<1, 3>(ab, cd)]);
            // SAFETY: a step is 16 bytes in this order with no padding, and any bits are valid in it.
            *steps = unsafe { transmute::<[[v128; 2]; 2], [Step; 4]>(tokens) };
        }
    }
}

/// The longest phrase that [`Repeats`] notices, in tokens.
const LONGEST_PHRASE: usize = 8;

/// Lane `p - 1` has the count of tokens in a row, each equal to the one `p` before, that mutes the last.
const STREAKS: [u8; LONGEST_PHRASE] = [4, 7, 10, 13, 16, 19, 22, 25];

/// The plain twin of [`Repeats`].
#[derive(Clone, Copy)]
pub struct RepeatsPlain {
    /// One byte of the hash of each recent token, the latest lowest.
    recent: u64,
    /// What is left of each of [`STREAKS`].
    left: [u8; LONGEST_PHRASE],
}

impl Default for RepeatsPlain {
    fn default() -> Self {
        Self { recent: 0, left: STREAKS }
    }
}

impl RepeatsPlain {
    #[inline]
    pub fn push(&mut self, hash: u32) -> bool {
        let (tag, recent) = ((hash >> 24) as u8, self.recent.to_le_bytes());
        self.left = std::array::from_fn(|lane| {
            std::hint::select_unpredictable(
                recent[lane] == tag,
                self.left[lane].saturating_sub(1),
                STREAKS[lane],
            )
        });
        self.recent = self.recent << 8 | u64::from(tag);
        self.left.iter().fold(false, |is_muted, &left| is_muted | (left == 0))
    }
}

#[cfg(not(target_feature = "simd128"))]
pub use RepeatsPlain as Repeats;
#[cfg(target_feature = "simd128")]
pub use vector::Repeats;

#[cfg(target_feature = "simd128")]
mod vector {
    use super::STREAKS;
    use std::arch::wasm32::*;
    use std::hint::black_box;

    /// Notices a phrase of up to eight tokens that comes over and over. It counts four times and no
    /// more, or anything faintly suspect would add up to an attack. Nothing can hide among the repeats,
    /// since they equal what was counted.
    #[derive(Clone, Copy)]
    pub struct Repeats {
        recent: v128,
        left: v128,
        streaks: v128,
        /// 1 in the lanes that count.
        ones: v128,
    }

    impl Default for Repeats {
        fn default() -> Self {
            let streaks = u64x2(u64::from_le_bytes(STREAKS), u64::MAX);
            let ones = u64x2(u64::from_le_bytes([1; 8]), 0);
            // V8 would build a literal vector anew for every token.
            let (streaks, ones) = black_box((streaks, ones));
            Self { recent: u8x16_splat(0), left: streaks, streaks, ones }
        }
    }

    impl Repeats {
        /// Takes a token, and says whether to mute it.
        #[inline]
        pub fn push(&mut self, hash: u32) -> bool {
            let tag = u8x16_splat((hash >> 24) as u8);
            let broken = v128_andnot(self.streaks, u8x16_eq(self.recent, tag));
            self.left = u8x16_max(u8x16_sub_sat(self.left, self.ones), broken);
            self.recent = v128_or(u64x2_shl(self.recent, 8), u64x2_shr(tag, 56));
            !u8x16_all_true(self.left)
        }
    }
}
