//! Finds the literals that equal a whole value, by hash.

use super::Hits;
use super::buckets::Buckets;
use super::triggers::Text;

struct Entry {
    hash: u32,
    leaf: u32,
    text: Text,
}

pub struct Wholes {
    /// A bit for each length, modulo 128, that some literal has. Most values fail here, unhashed.
    lengths: [u64; 2],
    longest: usize,
    entries: Buckets<Entry>,
}

/// Ignores ASCII case, so that one look serves literals that do and literals that do not.
#[inline]
fn hash(bytes: &[u8]) -> u32 {
    let mix = |state: u64, word: u64| {
        (state.rotate_left(23) ^ (word | 0x2020_2020_2020_2020)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    };
    let last = match bytes.last_chunk() {
        Some(&word) => u64::from_le_bytes(word),
        None => bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    let state = bytes
        .as_chunks()
        .0
        .iter()
        .fold(bytes.len() as u64, |state, &word| mix(state, u64::from_le_bytes(word)));
    (mix(state, last) >> 32) as u32
}

impl Wholes {
    pub fn new(literals: Vec<(Text, u32)>) -> Option<Self> {
        let mut lengths = [0; 2];
        let longest = literals.iter().map(|(text, _)| text.bytes.len()).max()?;
        for length in literals.iter().map(|(text, _)| text.bytes.len()) {
            lengths[length / 64 % 2] |= 1 << (length % 64);
        }
        let entries: Vec<_> =
            literals.into_iter().map(|(text, leaf)| Entry { hash: hash(&text.bytes), leaf, text }).collect();
        Some(Self { lengths, longest, entries: Buckets::new(entries, |entry| entry.hash) })
    }

    #[inline(always)]
    pub fn probe(&self, value: &[u8], hits: &mut Hits) {
        if self.lengths[value.len() / 64 % 2] >> (value.len() % 64) & 1 == 0 || value.len() > self.longest {
            return;
        }
        let hash = hash(value);
        for entry in self.entries.get(hash) {
            if entry.hash == hash && entry.text.equals(value) {
                hits.add(entry.leaf);
            }
        }
    }
}
