//! The scores of recent short values. Keys, flags and headers come again and again, and one of these
//! costs less to keep here than to link into the LRU. A slot holds the whole of its value.

use crate::attack::Scores;
use merlon_simd::fold::padded;

pub const LONGEST: usize = 15;
const SLOT_BITS: u32 = 8;

/// A value, zeros, and a byte for its length and its place. None is 0, since an empty value is never looked up.
pub type Key = u128;

pub struct Memo(Box<[(Key, Scores); 1 << SLOT_BITS]>);

impl Default for Memo {
    fn default() -> Self {
        Self(Box::new([(0, Scores([0; _])); _]))
    }
}

impl Memo {
    #[inline]
    pub fn key(value: &[u8], is_header: bool) -> Key {
        u128::from_le_bytes(padded(value))
            | ((value.len() * 2 + usize::from(is_header)) as u128) << (8 * LONGEST)
    }

    /// A collision only loses the older value, so the hash need not be secret.
    #[inline]
    fn slot(key: Key) -> usize {
        let folded = key as u64 ^ ((key >> 64) as u64).rotate_left(29);
        (folded.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - SLOT_BITS)) as usize
    }

    #[inline]
    pub fn get(&self, key: Key) -> Option<Scores> {
        let (held, scores) = self.0[Self::slot(key)];
        (held == key).then_some(scores)
    }

    #[inline]
    pub fn insert(&mut self, key: Key, scores: Scores) {
        self.0[Self::slot(key)] = (key, scores);
    }
}
