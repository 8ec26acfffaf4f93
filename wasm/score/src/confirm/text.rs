//! What the tokenisers share: lists of words, and small steps over text.

use merlon_simd::{ByteClass, find_in_class};

const LONGEST_WORD: usize = 40;

/// A hash table from words to their kinds, built by the compiler.
pub struct Words<Kind, const SLOTS: usize>([(u64, Option<Kind>); SLOTS]);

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
        let (mut slots, mut count) = ([(0, None); SLOTS], 0);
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
                count += 1;
                assert!(length <= LONGEST_WORD && count * 3 < SLOTS * 2, "the table is too small");
                rest = after.trim_ascii_start();
            }
            lists = others;
        }
        Self(slots)
    }

    #[inline]
    pub fn kind(&self, word: &[u8]) -> Option<Kind> {
        if word.len() > LONGEST_WORD {
            return None;
        }
        let key = hash(word);
        let mut slot = (key >> 24) as usize % SLOTS;
        while self.0[slot].0 != key && self.0[slot].1.is_some() {
            slot = (slot + 1) % SLOTS;
        }
        self.0[slot].1
    }
}

#[inline]
pub fn is_word(byte: u8) -> bool {
    matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'_')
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
    merlon_simd::find(text, needle.as_bytes()).is_some()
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
    let mut at = 0;
    std::iter::from_fn(move || next_of(text, at, class).inspect(|found| at = found + 1))
}

/// Each word that starts with a letter or `_`, as its start and end.
#[inline]
pub fn each_word(text: &[u8]) -> impl Iterator<Item = (usize, usize)> {
    const STARTS: ByteClass = ByteClass::of(b"_").with_range(b'a', b'z');
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = next_of(text, end, &STARTS)?;
        end = skip(text, start, is_word);
        Some((start, end))
    })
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
