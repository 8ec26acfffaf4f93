//! Turns normalised text into rows of the weight table. Training and scoring share this code.
//!
//! Each byte gives its trigram. Each token (a word, or any other byte but a space) gives the
//! n-grams in [`Context::push`]. An n-gram's row is its hash, so there is no vocabulary to search.

use crate::lexicon::{KNOWN_LETTERS, Lexicon, UNKNOWN_WORD, hash_start, unlisted_kind};
use crate::normalise::Reading;
use merlon_simd::trigrams::{BEFORE, is_gap, scan};
use merlon_simd::weights::{BLOCK, ROWS_PER_STEP, Step};
use std::hint::select_unpredictable;

/// One for each kind of n-gram, so that equal bits of different kinds get different rows.
const FACTORS: [u32; ROWS_PER_STEP] =
    [0x9e37_79b1, 0x85eb_ca6b, 0xc2b2_ae35, 0x27d4_eb2f, 0x1656_67b1, 0x7feb_352d, 0x846c_a68b];

#[inline]
#[must_use]
pub fn row(family: usize, ngram: u32) -> u16 {
    (ngram.wrapping_mul(FACTORS[family]) >> 16) as u16
}

/// The last few tokens, one byte for each, the latest lowest.
#[derive(Default)]
pub struct Context {
    kinds: u32,
    /// As `kinds`, with every word masked.
    shapes: u32,
    /// Two bits for each token: nothing, a space or a line break came before it.
    gaps: u32,
    hash: u32,
}

impl Context {
    /// Takes a token and the byte before it, and returns the n-grams that end there.
    #[inline]
    pub fn push(&mut self, hash: u32, kind: u8, before: u8) -> [u32; ROWS_PER_STEP] {
        let gap = u32::from(before == b' ') | u32::from(before == b'\n') << 1;
        let kinds = self.kinds << 8 | u32::from(kind);
        let shapes = self.shapes << 8 | u32::from(kind.min(UNKNOWN_WORD));
        let gaps = self.gaps << 2 | gap;
        let previous = self.hash.rotate_left(15);
        *self = Self { kinds, shapes, gaps, hash };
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

/// Notices a phrase of up to eight tokens that comes over and over. It counts four times and no
/// more, or anything faintly suspect would add up to an attack. Nothing can hide among the repeats,
/// since they equal what was counted.
#[derive(Default)]
pub struct Repeats {
    /// One byte of the hash of each of the last eight tokens.
    recent: u64,
    /// Byte `p - 1` counts the tokens in a row that equalled the one `p` before.
    streaks: u64,
}

impl Repeats {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    const LOW_BITS: u64 = Self::ONES * 0x7f;
    /// Adding this sets a byte's top bit once its streak is over three periods long.
    const HEADROOM: u64 = Self::LOW_BITS - 3 * u64::from_le_bytes([1, 2, 3, 4, 5, 6, 7, 8]);

    /// Takes a token, and says whether to mute it.
    #[inline]
    pub fn push(&mut self, hash: u32) -> bool {
        let tag = u64::from(hash >> 24);
        let differences = self.recent ^ (tag * Self::ONES);
        let equal = !(((differences & Self::LOW_BITS) + Self::LOW_BITS) | differences | Self::LOW_BITS);
        let streaks = (self.streaks + Self::ONES) & (equal - (equal >> 7));
        let over = (streaks + Self::HEADROOM) & !Self::LOW_BITS;
        *self = Self { recent: self.recent << 8 | tag, streaks: streaks - (over >> 7) };
        over != 0
    }
}

/// The rows of up to [`BLOCK`] bytes of text. A block ends where a token does.
pub struct Block<'a> {
    /// Its position in the text.
    pub start: usize,
    pub bytes: &'a [u16],
    pub steps: &'a [Step],
}

impl Block<'_> {
    /// Every row that a step adds.
    pub fn rows<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = u16> {
        let bytes = &self.bytes[step.start.into()..step.end.into()];
        bytes.iter().chain(if bytes.is_empty() { &[][..] } else { &step.rows }).copied()
    }
}

/// A block with enough bytes around it that no position in a `u8` needs a bounds check.
type Surroundings = [u8; BEFORE + 256 + KNOWN_LETTERS];
/// How much a [`Reading`] has after its text.
pub(crate) const PADDING: usize = size_of::<Surroundings>();

pub struct Extractor {
    lexicon: Lexicon,
    bytes: [u16; BLOCK],
    steps: [Step; 256],
}

impl Default for Extractor {
    fn default() -> Self {
        Self { lexicon: Lexicon::default(), bytes: [0; BLOCK], steps: [Step::default(); 256] }
    }
}

impl Extractor {
    /// One pass over the text, with no allocation. Every look-up is branchless.
    #[inline]
    pub fn extract(&mut self, reading: Reading, mut each: impl FnMut(Block)) {
        let (mut start, mut history) = (0, Default::default());
        while start < reading.text.len() {
            let text: &Surroundings = reading.padded[start..].first_chunk().expect("a reading is padded");
            let length = BLOCK.min(reading.text.len() - start);
            let ends = scan(text.first_chunk().expect("a frame is shorter"), length, &mut self.bytes);
            if ends.iter().fold(0, |all, bits| all | bits) == 0 {
                // A word that fills a block is known by its end.
                start += length;
                continue;
            }
            let (count, length) = self.write_steps(text, &ends[..length.div_ceil(64)], &mut history);
            each(Block { start, bytes: &self.bytes[..length], steps: &self.steps[..count] });
            start += length;
        }
    }

    /// Returns the number of tokens, and where the last one ends.
    fn write_steps(
        &mut self,
        text: &Surroundings,
        ends: &[u64],
        history: &mut (Context, Repeats),
    ) -> (usize, usize) {
        let (mut context, mut repeats) = std::mem::take(history);
        let (mut count, mut start) = (0u8, 0u8);
        for (word, &bits) in ends.iter().enumerate() {
            let mut bits = bits;
            while bits != 0 {
                let end = (word * 64) as u8 + bits.trailing_zeros() as u8 + 1;
                bits &= bits - 1;
                let lead = text[BEFORE + usize::from(start)];
                let first = start + u8::from(is_gap(lead));
                let letters: &[u8; KNOWN_LETTERS] =
                    text[BEFORE + usize::from(first)..].first_chunk().expect("see Surroundings");
                let length = usize::from(end - first);

                let hash = hash_start(letters, length);
                let listed = self.lexicon.listed_kind(hash);
                let kind =
                    select_unpredictable(listed == 0, unlisted_kind(letters[0], letters[1], length), listed);
                let ngrams = context.push(hash, kind, lead);
                // Later trigrams of a word are left out, or a long one would add up without limit.
                let weighed = first + length.min(KNOWN_LETTERS) as u8;
                self.steps[usize::from(count)] = Step {
                    rows: std::array::from_fn(|family| row(family, ngrams[family])),
                    start,
                    end: select_unpredictable(repeats.push(hash), start, weighed),
                };
                (count, start) = (count + 1, end);
            }
        }
        *history = (context, repeats);
        (count.into(), start.into())
    }
}
