//! Sorts words into kinds, so that what is learned of one command or tag holds for its fellows.

use merlon_simd::fold::FOREIGN;
use merlon_simd::trigrams::is_letter;
use std::hint::select_unpredictable;

/// Each paragraph is a kind: a comment line, then its words.
pub const WORDS: &str = include_str!("lexicon.txt");

/// Punctuation is its own kind, by its ASCII code. Words take the numbers above that.
pub const UNKNOWN_WORD: u8 = 0x80;
const SHORT_WORD: u8 = 0x81;
const LIKE_A_HANDLER: u8 = 0x82;
const FIRST_LISTED: u8 = 0x83;

const SLOT_BITS: u32 = 12;
const SLOTS: usize = 1 << SLOT_BITS;

/// A word is known by this many of its first letters.
pub const KNOWN_LETTERS: usize = 16;

/// For each length, the bits of that many bytes.
static MASKS: [[u64; 2]; KNOWN_LETTERS + 1] = {
    let mut masks = [[0; 2]; KNOWN_LETTERS + 1];
    let mut length = 1;
    while length <= KNOWN_LETTERS {
        let mask = u128::MAX >> (128 - 8 * length);
        masks[length] = [mask as u64, (mask >> 64) as u64];
        length += 1;
    }
    masks
};

/// The hash of the first `length` of these bytes.
#[inline]
#[must_use]
pub fn hash_start(bytes: &[u8; KNOWN_LETTERS], length: usize) -> u32 {
    let (halves, [low_mask, high_mask]) = (bytes.as_chunks().0, MASKS[length.min(KNOWN_LETTERS)]);
    let low = (u64::from_le_bytes(halves[0]) & low_mask).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let high = (u64::from_le_bytes(halves[1]) & high_mask).wrapping_mul(0xc2b2_ae3d_27d4_eb4f);
    (low.wrapping_add(high) >> 32) as u32
}

#[must_use]
pub fn hash_word(word: &[u8]) -> u32 {
    hash_start(&std::array::from_fn(|at| word.get(at).copied().unwrap_or(0)), word.len())
}

/// The listed words, each with its kind.
pub fn entries() -> impl Iterator<Item = (&'static str, u8)> {
    WORDS.split("\n\n").zip(FIRST_LISTED..).flat_map(|(paragraph, kind)| {
        let lines = paragraph.lines().filter(|line| !line.starts_with('#'));
        lines.flat_map(str::split_whitespace).map(move |word| (word, kind))
    })
}

/// The kind of a token that is not listed.
#[inline]
#[must_use]
pub fn unlisted_kind(first: u8, second: u8, length: usize) -> u8 {
    let kind = BY_FIRST_BYTE[usize::from(first)][usize::from(length <= 2)];
    select_unpredictable(
        (u16::from_le_bytes([first, second]) == u16::from_le_bytes(*b"on")) & (length >= 6),
        LIKE_A_HANDLER,
        kind,
    )
}

/// For a long token and a short one. A run outside ASCII is one byte, however long it was.
static BY_FIRST_BYTE: [[u8; 2]; 256] = {
    let mut kinds = [[UNKNOWN_WORD; 2]; 256];
    let mut byte = 0;
    while byte < FOREIGN {
        kinds[byte as usize] = if is_letter(byte) { [UNKNOWN_WORD, SHORT_WORD] } else { [byte; 2] };
        byte += 1;
    }
    kinds
};

/// A cuckoo table. A slot holds a word's hash and its kind.
pub struct Lexicon(Box<[(u32, u8); SLOTS]>);

fn slots(hash: u32) -> [usize; 2] {
    [hash >> (32 - SLOT_BITS), hash >> 4].map(|bits| bits as usize % SLOTS)
}

impl Default for Lexicon {
    fn default() -> Self {
        let mut table = Box::new([(0, 0); SLOTS]);
        for (word, kind) in entries() {
            let mut entry = (hash_word(word.as_bytes()), kind);
            let mut slot = slots(entry.0)[0];
            // A word that found no place would fail the test that looks every word up.
            for _ in 0..SLOTS {
                entry = std::mem::replace(&mut table[slot], entry);
                if entry.1 == 0 {
                    break;
                }
                let [first, second] = slots(entry.0);
                slot ^= first ^ second;
            }
        }
        Self(table)
    }
}

impl Lexicon {
    /// The kind of the word with this hash, or 0.
    #[inline]
    #[must_use]
    pub fn listed_kind(&self, hash: u32) -> u8 {
        let [first, second] =
            slots(hash).map(|slot| self.0[slot]).map(|(held, kind)| kind * u8::from(held == hash));
        first | second
    }
}
