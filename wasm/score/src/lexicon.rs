//! Sorts words into kinds, so that what is learned of one command or tag holds for its fellows.

/// Each paragraph is a kind: a comment line, then its words.
pub const WORDS: &str = include_str!("lexicon.txt");

/// Punctuation is its own kind, by its ASCII code. Words take the numbers above that.
pub const UNKNOWN_WORD: u8 = 0x80;
const SHORT_WORD: u8 = 0x81;
const LIKE_A_HANDLER: u8 = 0x82;
const FIRST_LISTED: u8 = 0x83;

const SLOT_BITS: u32 = 14;
const SLOTS: usize = 1 << SLOT_BITS;

/// Extends the hash of a token by one byte. A token starts from 0.
#[inline]
#[must_use]
pub fn extend_hash(hash: u32, byte: u8) -> u32 {
    hash.wrapping_mul(0x0100_0193).wrapping_add(u32::from(byte))
}

/// The listed words, each with its kind.
pub fn entries() -> impl Iterator<Item = (&'static str, u8)> {
    WORDS
        .split("\n\n")
        .zip(FIRST_LISTED..)
        .flat_map(|(paragraph, kind)| {
            let lines = paragraph.lines().filter(|line| !line.starts_with('#'));
            lines
                .flat_map(str::split_whitespace)
                .map(move |word| (word, kind))
        })
}

/// The kind of a token that is not listed.
#[inline]
#[must_use]
pub fn unlisted_kind(first: u8, second: u8, length: usize) -> u8 {
    let is_word = first.is_ascii_lowercase() | (first == b'_') | (first >= 0x80);
    let like_a_handler = (first == b'o') & (second == b'n') & (length >= 6);
    let long = if like_a_handler {
        LIKE_A_HANDLER
    } else {
        UNKNOWN_WORD
    };
    let word = if (length <= 2) & (first < 0x80) {
        SHORT_WORD
    } else {
        long
    };
    if is_word { word } else { first }
}

/// A cuckoo table. A slot holds 24 bits of a word's hash, and its kind.
pub struct Lexicon(Box<[u32; SLOTS]>);

fn slots(check: u32) -> [usize; 2] {
    [0x9e37_79b1u32, 0x85eb_ca6b].map(|odd| (check.wrapping_mul(odd) >> (32 - SLOT_BITS)) as usize)
}

fn check(hash: u32) -> u32 {
    hash.wrapping_mul(0xc2b2_ae35) >> 8
}

impl Default for Lexicon {
    fn default() -> Self {
        let mut table = Box::new([0; SLOTS]);
        for (word, kind) in entries() {
            let mut entry = check(word.bytes().fold(0, extend_hash)) << 8 | u32::from(kind);
            let mut slot = slots(entry >> 8)[0];
            // A word that found no place would fail the test that looks every word up.
            for _ in 0..SLOT_BITS {
                entry = std::mem::replace(&mut table[slot], entry);
                if entry == 0 {
                    break;
                }
                let [first, second] = slots(entry >> 8);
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
        let check = check(hash);
        let [first, second] = slots(check).map(|slot| {
            let entry = self.0[slot];
            entry as u8 * u8::from(entry >> 8 == check)
        });
        first | second
    }
}
