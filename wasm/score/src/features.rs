//! Turns normalised text into rows of the weight table. Training and scoring share this code.
//!
//! Each byte gives its trigram. Each token (a word, or any other byte but a space) gives the
//! n-grams in [`Context::ngrams`].

use crate::lexicon::{KNOWN_LETTERS, byte_token, word_token};
use crate::normalise::Reading;
use merlon_simd::trigrams::{BEFORE, Context, Repeats, Tokens, scan};
use merlon_simd::weights::{BLOCK, Step};
use std::hint::select_unpredictable;

/// The gap, as [`Context`] counts it, that each byte makes.
pub static GAPS: [u8; 256] = {
    let mut gaps = [0; 256];
    (gaps[b' ' as usize], gaps[b'\n' as usize]) = (1, 2);
    gaps
};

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
    bytes: [u16; BLOCK],
    tokens: Tokens,
    steps: [Step; 256],
    fresh: Repeats,
}

impl Default for Extractor {
    fn default() -> Self {
        Self {
            bytes: [0; BLOCK],
            tokens: Tokens::default(),
            steps: [Step::default(); 256],
            fresh: Repeats::default(),
        }
    }
}

impl Extractor {
    /// One pass over the text, with no allocation.
    #[inline]
    pub fn extract(&mut self, reading: Reading, mut each: impl FnMut(Block)) {
        let (mut start, mut history) = (0, (Context::default(), self.fresh));
        while start < reading.text.len() {
            let text: &Surroundings = reading.padded[start..].first_chunk().expect("a reading is padded");
            let length = BLOCK.min(reading.text.len() - start);
            let ends = scan(text.first_chunk().expect("a frame is shorter"), length, &mut self.bytes);
            let (count, end) = self.read_tokens(text, &ends[..length.div_ceil(64)], &mut history);
            if count == 0 {
                // A word that fills a block is known by its end.
                start += length;
                continue;
            }
            self.tokens.write_steps(count, &mut self.steps);
            each(Block { start, bytes: &self.bytes[..end.into()], steps: &self.steps[..count.into()] });
            start += usize::from(end);
        }
    }

    /// Returns the number of tokens, and where the last one ends. Inlined, it would run out of registers.
    #[inline(never)]
    fn read_tokens(
        &mut self,
        text: &Surroundings,
        ends: &[u64],
        history: &mut (Context, Repeats),
    ) -> (u8, u8) {
        let (mut context, mut repeats) = *history;
        self.tokens.follow(context);
        let (mut count, mut start) = (0u8, 0u8);
        for (word, &bits) in ends.iter().enumerate() {
            let mut bits = bits;
            while bits != 0 {
                let last = (word * 64) as u8 + bits.trailing_zeros() as u8;
                bits &= bits - 1;
                let gap = GAPS[usize::from(text[BEFORE + usize::from(start)])];
                let first = start + gap.min(1);
                let letters: &[u8; KNOWN_LETTERS] =
                    text[BEFORE + usize::from(first)..].first_chunk().expect("see Surroundings");
                // Later trigrams of a word are left out, or a long one would add up without limit.
                let ((hash, kind), weighed) = if first == last {
                    (byte_token(letters[0]), last + 1)
                } else {
                    let length = (last - first + 1).min(KNOWN_LETTERS as u8);
                    (word_token(letters, length.into()), first + length)
                };
                context = context.followed_by(hash, kind, gap);
                self.tokens.set(
                    count,
                    context,
                    start,
                    select_unpredictable(repeats.push(hash), start, weighed),
                );
                (count, start) = (count + 1, last + 1);
            }
        }
        *history = (context, repeats);
        (count, start)
    }
}
