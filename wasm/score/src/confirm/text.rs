//! What the tokenisers share: lists of words, and small steps over text.

use merlon_simd::fold::members;
use merlon_simd::{ByteClass, find_in_class};

const LONGEST_WORD: usize = 40;
const WORD: ByteClass = ByteClass::of(b"_").with_range(b'a', b'z').with_range(b'0', b'9');

/// A hash table from words to their kinds, built by the compiler.
pub struct Words<Kind, const SLOTS: usize> {
    slots: [(u64, Option<Kind>); SLOTS],
    /// A bit for each word's [`sketch`], which turns away most others unread.
    sketches: [u32; SLOTS],
}

/// A hash of a word's length and three of its bytes.
#[inline]
const fn sketch(word: &[u8]) -> usize {
    let ([first, ..], [.., last]) = (word, word) else { return 0 };
    let bytes = u32::from_le_bytes([*first, word[word.len() / 2], *last, word.len() as u8]);
    (bytes.wrapping_mul(0x9e37_79b1) >> 16) as usize
}

/// FNV-1a.
const fn hash(word: &[u8]) -> u64 {
    let (mut hash, mut at) = (0xcbf2_9ce4_8422_2325_u64, 0);
    while at < word.len() {
        hash = (hash ^ word[at] as u64).wrapping_mul(0x0100_0000_01b3);
        at += 1;
    }
    hash
}

impl<Kind: Copy, const SLOTS: usize> Words<Kind, SLOTS> {
    /// Takes each kind with its words, which white space separates.
    pub const fn new(mut lists: &[(Kind, &str)]) -> Self {
        let (mut slots, mut sketches, mut count) = ([(0, None); SLOTS], [0; SLOTS], 0);
        while let [(kind, list), others @ ..] = lists {
            let mut rest = list.as_bytes().trim_ascii_start();
            while !rest.is_empty() {
                let mut length = 0;
                while length < rest.len() && !rest[length].is_ascii_whitespace() {
                    length += 1;
                }
                let (word, after) = rest.split_at(length);
                let key = hash(word);
                let mut slot = (key >> 24) as usize % SLOTS;
                while slots[slot].1.is_some() {
                    assert!(slots[slot].0 != key, "a word is listed twice");
                    slot = (slot + 1) % SLOTS;
                }
                slots[slot] = (key, Some(*kind));
                sketches[sketch(word) / 32 % SLOTS] |= 1 << (sketch(word) % 32);
                count += 1;
                assert!(length <= LONGEST_WORD && count * 3 < SLOTS * 2, "the table is too small");
                rest = after.trim_ascii_start();
            }
            lists = others;
        }
        Self { slots, sketches }
    }

    #[inline]
    pub fn kind(&self, word: &[u8]) -> Option<Kind> {
        let sketch = sketch(word);
        if self.sketches[sketch / 32 % SLOTS] >> (sketch % 32) & 1 == 0 || word.len() > LONGEST_WORD {
            return None;
        }
        let key = hash(word);
        let mut slot = (key >> 24) as usize % SLOTS;
        while self.slots[slot].0 != key && self.slots[slot].1.is_some() {
            slot = (slot + 1) % SLOTS;
        }
        self.slots[slot].1
    }
}

#[inline]
pub fn is_word(byte: u8) -> bool {
    // Three comparisons are three branches to guess.
    static IS_WORD: [bool; 256] = {
        let (mut table, mut byte) = ([false; 256], 0);
        while byte < 0x80 {
            table[byte as usize] = WORD.contains(byte);
            byte += 1;
        }
        table
    };
    IS_WORD[usize::from(byte)]
}

/// A form that was encoded twice still has `+` for its spaces.
#[inline]
pub fn is_space(byte: u8) -> bool {
    byte <= b' ' || byte == b'+'
}

#[inline]
pub fn is_quote(byte: u8) -> bool {
    matches!(byte, b'\'' | b'"' | b'`')
}

/// The first position from `at` on whose byte fails the test.
#[inline]
pub fn skip(text: &[u8], mut at: usize, test: impl Fn(u8) -> bool) -> usize {
    while at < text.len() && test(text[at]) {
        at += 1;
    }
    at
}

/// The run of bytes at the start of `text` that pass the test, and the rest.
#[inline]
pub fn take(text: &[u8], test: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(skip(text, 0, test))
}

/// The rest, and the run of bytes at the end of `text` that pass the test.
#[inline]
pub fn take_last(text: &[u8], test: impl Fn(u8) -> bool) -> (&[u8], &[u8]) {
    text.split_at(text.iter().rposition(|&byte| !test(byte)).map_or(0, |at| at + 1))
}

pub fn after_spaces(text: &[u8]) -> &[u8] {
    take(text, is_space).1
}

/// At most `most` bytes from `at` on. A check that may run at every position looks no further, and
/// so the whole stays linear.
#[inline]
pub fn ahead(text: &[u8], at: usize, most: usize) -> &[u8] {
    &text[at.min(text.len())..text.len().min(at + most)]
}

/// At most `most` bytes that end at `at`.
#[inline]
pub fn behind(text: &[u8], at: usize, most: usize) -> &[u8] {
    &text[at.saturating_sub(most)..at]
}

#[inline]
pub fn has(text: &[u8], needle: &str) -> bool {
    text.len() >= needle.len() && merlon_simd::find(text, needle.as_bytes()).is_some()
}

pub fn has_any(text: &[u8], needles: &[&str]) -> bool {
    needles.iter().any(|needle| has(text, needle))
}

#[inline]
pub fn starts_with_any(text: &[u8], starts: &[&str]) -> bool {
    starts
        .iter()
        .map(|start| start.as_bytes())
        .any(|start| text.first() == start.first() && text.starts_with(start))
}

pub fn ends_with_any(text: &[u8], ends: &[&str]) -> bool {
    ends.iter().map(|end| end.as_bytes()).any(|end| text.last() == end.last() && text.ends_with(end))
}

pub fn is_any(word: &[u8], words: &[&str]) -> bool {
    words.iter().any(|other| word == other.as_bytes())
}

/// The first position from `at` on that holds a member of the class.
#[inline]
pub fn next_of(text: &[u8], at: usize, class: &ByteClass) -> Option<usize> {
    // Members come in runs, and a search costs more than a look.
    if class.contains(*text.get(at)?) {
        return Some(at);
    }
    find_in_class(&text[at..], class).map(|found| at + found)
}

/// Each position that holds a member of the class.
#[inline]
pub fn each_of<'a>(text: &'a [u8], class: &'a ByteClass) -> impl Iterator<Item = usize> + 'a {
    each_bit(text.len(), move |at| members(&text[at..], class))
}

/// The positions of the bits that `mask` gives for each 64 positions, up to `length`.
#[inline]
fn each_bit(length: usize, mut mask: impl FnMut(usize) -> u64) -> impl Iterator<Item = usize> {
    let (mut next, mut bits) = (0, 0u64);
    std::iter::from_fn(move || {
        while bits == 0 {
            if next >= length {
                return None;
            }
            (bits, next) = (mask(next), next + 64);
        }
        let at = next - 64 + bits.trailing_zeros() as usize;
        bits &= bits - 1;
        Some(at)
    })
}

/// Each word that starts with a letter or `_`, as its start and end.
#[inline]
pub fn each_word(text: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    let mut carry = 0;
    let mut edges = each_bit(text.len() + 1, move |at| {
        let letters = members(&text[at..], &WORD);
        letters ^ (letters << 1 | std::mem::replace(&mut carry, letters >> 63))
    });
    let runs = std::iter::from_fn(move || Some((edges.next()?, edges.next()?)));
    runs.map(|(start, end)| (skip(text, start, |byte| byte.is_ascii_digit()), end))
        .filter(|(start, end)| start < end)
}

/// What follows any spaces and `/* */` comments.
pub fn after_gaps(mut text: &[u8]) -> &[u8] {
    loop {
        text = take(text, |byte| byte <= b' ').1;
        let Some(length) = text.strip_prefix(b"/*").and_then(|inside| merlon_simd::find(inside, b"*/"))
        else {
            return text;
        };
        text = &text[length + 4..];
    }
}

/// A parameter with an odd name, such as `$filter`, is also read with the start of its value. Then it
/// was not the sender who broke the text off.
pub fn may_be_cut_pair(text: &[u8]) -> bool {
    let (name, rest) = take(text, |byte| !is_quote(byte) && !b"=(<".contains(&byte));
    rest.starts_with(b"=") && rest.len() > 10 && !name.iter().all(|&byte| is_word(byte))
}
