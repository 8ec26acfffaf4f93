//! Sorts words into kinds, so that what is learned of one command or tag holds for its fellows.

use merlon_simd::fold::FOREIGN;
use merlon_simd::trigrams::{FIRST_WORD, is_letter};
use std::hint::select_unpredictable;

/// Each paragraph is a kind: a comment line, then its words.
pub const WORDS: &str = include_str!("lexicon.txt");

/// Punctuation is its own kind, by its ASCII code. Words take the numbers above that.
const UNKNOWN_WORD: u8 = FIRST_WORD;
const SHORT_WORD: u8 = 0x81;
const LIKE_A_HANDLER: u8 = 0x82;
const FIRST_LISTED: u8 = 0x83;

const SLOT_BITS: u32 = 11;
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
const fn hash_start(bytes: &[u8; KNOWN_LETTERS], length: usize) -> u32 {
    let (halves, [low_mask, high_mask]) = (bytes.as_chunks().0, MASKS[length]);
    let low = (u64::from_le_bytes(halves[0]) & low_mask).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let high = (u64::from_le_bytes(halves[1]) & high_mask).wrapping_mul(0xc2b2_ae3d_27d4_eb4f);
    (low.wrapping_add(high) >> 32) as u32
}

#[must_use]
pub const fn hash_word(word: &[u8]) -> u32 {
    let (mut start, mut length) = ([0; KNOWN_LETTERS], 0);
    while length < word.len() && length < KNOWN_LETTERS {
        start[length] = word[length];
        length += 1;
    }
    hash_start(&start, length)
}

/// The hash and the kind of the word in the first `length` of these bytes.
#[inline]
pub(crate) fn word_token(letters: &[u8; KNOWN_LETTERS], length: usize) -> (u32, u8) {
    let hash = hash_start(letters, length);
    let (listed, unlisted) = (LEXICON.find(hash), unlisted_kind(letters[0], letters[1], length));
    (hash, select_unpredictable(listed < NOT_LISTED, listed as u8, unlisted))
}

/// The hash and the kind of a token of one byte.
#[inline]
pub(crate) fn byte_token(byte: u8) -> (u32, u8) {
    static TOKENS: [(u32, u8); 256] = {
        let (mut tokens, mut byte) = ([(0, 0); 256], 0);
        while byte < 256 {
            let hash = hash_word(&[byte as u8]);
            let kind = if let Some(kind) = listed_kind(hash) { kind } else { BY_FIRST_BYTE[byte][1] };
            tokens[byte] = (hash, kind);
            byte += 1;
        }
        tokens
    };
    TOKENS[usize::from(byte)]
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

/// The kind of the word with this hash, if it is listed.
#[must_use]
pub const fn listed_kind(hash: u32) -> Option<u8> {
    let found = LEXICON.find(hash);
    if found < NOT_LISTED { Some(found as u8) } else { None }
}

/// A cuckoo table in two halves. Some bits of a word's hash pick a slot, which holds the other bits and
/// the word's kind.
struct Lexicon([[u32; SLOTS]; 2]);

/// An empty slot. No kind is this high.
const NOT_LISTED: u32 = 0x100;
const PICKING: u32 = SLOTS as u32 - 1;

/// The compiler reads [`WORDS`] as [`entries`] does, so that no isolate has to.
static LEXICON: Lexicon = {
    let (mut lexicon, mut kind) = (Lexicon([[NOT_LISTED; SLOTS]; 2]), FIRST_LISTED);
    let mut rest = WORDS.as_bytes();
    while let [first, after @ ..] = rest {
        let mut length = 0;
        while length < rest.len() && rest[length] != b'\n' && (*first == b'#' || rest[length] != b' ') {
            length += 1;
        }
        if length == 0 {
            kind += matches!(rest, [b'\n', b'\n', ..]) as u8;
            rest = after;
            continue;
        }
        let (word, after) = rest.split_at(length);
        if *first != b'#' {
            lexicon.insert(hash_word(word), kind);
        }
        rest = after;
    }
    lexicon
};

impl Lexicon {
    /// The second half turns the hash, so that other bits pick the slot.
    const fn insert(&mut self, hash: u32, kind: u8) {
        let (mut key, mut kind, mut moves) = (hash, kind as u32, 0);
        while kind != NOT_LISTED {
            assert!(moves < SLOTS, "the lexicon's table is too small");
            let slot = key & PICKING;
            let held = std::mem::replace(&mut self.0[moves % 2][slot as usize], key & !PICKING | kind);
            (key, kind, moves) = ((held & !PICKING | slot).rotate_left(16), held & PICKING, moves + 1);
        }
    }

    /// The word's kind, or at least [`NOT_LISTED`].
    #[inline]
    const fn find(&self, hash: u32) -> u32 {
        let turned = hash.rotate_left(16);
        let first = self.0[0][(hash & PICKING) as usize] ^ hash & !PICKING;
        let second = self.0[1][(turned & PICKING) as usize] ^ turned & !PICKING;
        if first < second { first } else { second }
    }
}
