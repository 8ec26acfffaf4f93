//! Filters for a search for many needles at once. Each looks at 16 positions and says where a needle may be.
//! Both ignore ASCII case, may give false alarms, and never miss.

/// Sixteen positions, and the bytes that a gram at the last of them reaches.
pub type Block = [u8; 20];

/// Setting this bit in each byte folds case, and merges some punctuation, which costs only a false alarm.
pub(crate) const FOLD: u32 = 0x2020_2020;
pub(crate) const MULTIPLIER: u32 = 0x9e37_79b1;

/// The four bytes at `at`, folded.
///
/// # Panics
/// If fewer than four are left.
#[inline]
#[must_use]
pub fn gram_at(bytes: &[u8], at: usize) -> u32 {
    u32::from_le_bytes(*bytes[at..].first_chunk().expect("a gram is four bytes")) | FOLD
}

/// A hashed bit set of four-byte grams. Its cost does not depend on how many it holds.
pub struct GramSieve {
    /// Exactly `2^(32 - shift)` bits: the SIMD kernel indexes it unchecked.
    bits: Box<[u8]>,
    shift: u32,
}

impl GramSieve {
    /// Aims for one false alarm in 128 looks, within 256 KB.
    #[must_use]
    pub fn new(grams: &[u32]) -> Self {
        let bytes = (grams.len().min(1 << 14) * 16).next_power_of_two().max(256);
        let mut sieve = Self { bits: vec![0; bytes].into(), shift: 32 - (bytes * 8).ilog2() };
        for &gram in grams {
            let bit = sieve.bit_of(gram);
            sieve.bits[bit / 8] |= 1 << (bit % 8);
        }
        sieve
    }

    fn bit_of(&self, gram: u32) -> usize {
        (gram.wrapping_mul(MULTIPLIER) >> self.shift) as usize
    }

    pub(crate) fn may_hold(&self, gram: u32) -> bool {
        let bit = self.bit_of(gram);
        self.bits[bit / 8] >> (bit % 8) & 1 != 0
    }

    #[cfg(target_feature = "simd128")]
    pub(crate) fn parts(&self) -> (&[u8], u32) {
        (&self.bits, self.shift)
    }
}

/// Nibble tables for the first three bytes of needles too short for grams, in the manner of Hyperscan's Teddy.
/// Needles share eight buckets, one bit each; a position passes if some bucket accepts all six nibbles.
#[derive(Default)]
pub struct ShortSieve {
    pub(crate) low: [[u8; 16]; 3],
    pub(crate) high: [[u8; 16]; 3],
}

impl ShortSieve {
    /// Needles that share a bucket raise false alarms for each other, so keep different lengths apart.
    pub fn insert(&mut self, needle: &[u8], bucket: usize) {
        let bit = 1 << (bucket % 8);
        for (at, (low, high)) in self.low.iter_mut().zip(&mut self.high).enumerate() {
            let Some(byte) = needle.get(at) else {
                low.iter_mut().chain(high).for_each(|buckets| *buckets |= bit);
                continue;
            };
            low[usize::from(byte & 15)] |= bit;
            high[usize::from(byte.to_ascii_lowercase() >> 4)] |= bit;
            high[usize::from(byte.to_ascii_uppercase() >> 4)] |= bit;
        }
    }

    pub(crate) fn may_start(&self, bytes: &[u8]) -> bool {
        let buckets = |at: usize| {
            self.low[at][usize::from(bytes[at] & 15)] & self.high[at][usize::from(bytes[at] >> 4)]
        };
        buckets(0) & buckets(1) & buckets(2) != 0
    }
}
