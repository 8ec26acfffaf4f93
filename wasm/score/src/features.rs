//! Turns normalised text into rows of the weight table. Training and scoring share this code.
//!
//! Each byte gives its trigram. Each token (a word, or any other byte but a space) gives the
//! n-grams in [`Context::push`]. An n-gram's row is its hash, so there is no vocabulary to search.

use crate::lexicon::{Lexicon, UNKNOWN_WORD, extend_hash, unlisted_kind};
use crate::normalise::END;
use merlon_simd::fold::FOREIGN;
use merlon_simd::weights::{BLOCK, ROWS_PER_STEP, Step};
use std::hint::select_unpredictable as select;

/// A row that holds zeros.
pub const NO_ROW: u16 = 0;
/// Trigrams past this point in a word are left out, or a long one would add up without limit.
pub const WEIGHED_LETTERS: u32 = 16;

const LETTER: u8 = 1;
const GAP: u8 = 2;
const CLASS: [u8; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < table.len() {
        table[byte] = match byte as u8 {
            b'a'..=b'z' | b'_' | FOREIGN => LETTER,
            b' ' | b'\n' => GAP,
            _ => 0,
        };
        byte += 1;
    }
    table
};

#[inline]
#[must_use]
pub fn row(ngram: u32) -> u16 {
    (ngram.wrapping_mul(0x9e37_79b1) >> 16) as u16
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
        let previous = self.hash.wrapping_mul(0x2545_f491).rotate_left(15);
        *self = Self {
            kinds,
            shapes,
            gaps,
            hash,
        };
        let ngrams = [
            // The trigram with letter runs masked, and its spacing.
            shapes << 8 | gaps & 0x3f,
            // Two, three and four kinds. The longer ones ignore spacing, as SQL and shells do.
            kinds << 16 | gaps & 0xf,
            kinds << 8,
            kinds,
            // The word itself: after a kind, before a kind, and after another word.
            hash.wrapping_mul(0x2c1b_3c6d) ^ (kinds & 0xff00 | gap),
            previous ^ (kinds & 0xff | gap << 8),
            previous ^ hash,
        ];
        std::array::from_fn(|family| {
            ngrams[family].wrapping_add((family as u32 + 1).wrapping_mul(0x632b_e5ab))
        })
    }
}

/// The rows of up to [`BLOCK`] bytes of text.
pub struct Block<'a> {
    pub start: usize,
    pub bytes: &'a [u16],
    pub steps: &'a [Step],
}

#[derive(Clone, Copy, Default)]
struct Token {
    hash: u32,
    length: u32,
}

/// What the walk over the bytes carries from one to the next.
#[derive(Clone, Copy, Default)]
struct Walk {
    trigram: u32,
    token: Token,
}

pub struct Extractor {
    lexicon: Lexicon,
    bytes: [u16; BLOCK],
    tokens: [Token; BLOCK],
    steps: [Step; BLOCK],
}

impl Default for Extractor {
    fn default() -> Self {
        Self {
            lexicon: Lexicon::default(),
            bytes: [NO_ROW; BLOCK],
            tokens: [Token::default(); BLOCK],
            steps: [Step::default(); BLOCK],
        }
    }
}

impl Extractor {
    /// One pass over a normalised text, with no allocation and no branch on its content.
    pub fn extract(&mut self, text: &[u8], mut each: impl FnMut(Block)) {
        let (mut walk, mut context) = (Walk::default(), Context::default());
        for (index, block) in text.chunks(BLOCK).enumerate() {
            let start = index * BLOCK;
            let after = text.get(start + BLOCK).copied().unwrap_or(END);
            let count = self.walk(block, after, &mut walk);
            for (token, step) in self.tokens.iter().zip(&mut self.steps[..count]) {
                let length = token.length as usize;
                let first = start + usize::from(step.last) + 1 - length;
                let second = text[first + usize::from(length > 1)];
                let listed = self.lexicon.listed_kind(token.hash);
                let kind = select(
                    listed == 0,
                    unlisted_kind(text[first], second, length),
                    listed,
                );
                step.rows = context
                    .push(token.hash, kind, text[first.saturating_sub(1)])
                    .map(row);
            }
            each(Block {
                start,
                bytes: &self.bytes[..block.len()],
                steps: &self.steps[..count],
            });
        }
    }

    /// Writes each byte's row and finds the tokens. Returns how many end in this block.
    #[inline]
    fn walk(&mut self, block: &[u8], after: u8, walk: &mut Walk) -> usize {
        let Walk {
            mut trigram,
            mut token,
        } = *walk;
        let mut count = 0;
        let mut visit = |at: usize, byte: u8, next: u8| {
            let class = CLASS[usize::from(byte)];
            trigram = (trigram << 8 | u32::from(byte)) & 0xff_ffff;
            self.bytes[at % BLOCK] = select(token.length < WEIGHED_LETTERS, row(trigram), NO_ROW);
            token = Token {
                hash: extend_hash(token.hash, byte),
                length: token.length + 1,
            };
            // Every byte writes the next token; only a token's last byte moves on from it.
            self.tokens[count % BLOCK] = token;
            self.steps[count % BLOCK].last = at as u8;
            let continues = u32::from(class & CLASS[usize::from(next)] & LETTER);
            count += usize::from(continues | u32::from(class & GAP) == 0);
            token.hash &= continues.wrapping_neg();
            token.length &= continues.wrapping_neg();
        };
        for (at, pair) in block.windows(2).enumerate() {
            visit(at, pair[0], pair[1]);
        }
        visit(block.len() - 1, block[block.len() - 1], after);
        *walk = Walk { trigram, token };
        count
    }
}
