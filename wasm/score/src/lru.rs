//! Recent values and their scores, within a budget of bytes.
//!
//! An entry keeps its whole value and a hit compares all of it, so no collision can return one
//! value's score for another. The hash is keyed and chains are capped, so none can slow it either.

use crate::attack::Scores;
use merlon_simd::equal;

/// A longer value seldom comes again.
const LONGEST_VALUE: usize = 1024;
const KEY_WORDS: usize = LONGEST_VALUE / 8 + 1;
const BUCKETS_PER_SLOT: usize = 2;
const MAX_CHAIN: usize = 8;
/// Tables are sized for values of about this many bytes, with their bookkeeping.
const BYTES_PER_ENTRY: usize = 160;
/// The tables start with room for this many, since most isolates see few requests.
const FIRST_SLOTS: usize = 64;
/// What the allocator may add to a value.
const ALLOCATION_OVERHEAD: usize = 16;
/// Entry 0 holds no value. It closes the ring of entries, and ends each chain.
const NONE: u32 = 0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CacheStats {
    pub hits: u64,
    pub misses: u64,
    pub entries: usize,
    /// Values and tables together.
    pub bytes: usize,
}

#[derive(Clone)]
struct Entry {
    value: Box<[u8]>,
    scores: Scores,
    hash: u32,
    /// The next entry in the same bucket, or the next free one.
    chain: u32,
    newer: u32,
    older: u32,
}

const BYTES_PER_SLOT: usize = size_of::<Entry>() + BUCKETS_PER_SLOT * size_of::<u32>();

pub struct Lru {
    /// What the budget leaves for values, once the tables have grown in full.
    room: usize,
    most_slots: usize,
    key: [u64; KEY_WORDS],
    buckets: Vec<u32>,
    entries: Vec<Entry>,
    free: u32,
    /// Its `bytes` leave out the tables.
    stats: CacheStats,
}

impl Lru {
    pub fn new(budget: usize) -> Self {
        let most_slots = Some(budget / BYTES_PER_ENTRY).filter(|&slots| slots >= 2).unwrap_or(0);
        Self {
            room: budget - most_slots * BYTES_PER_SLOT,
            most_slots,
            key: expand(0),
            buckets: vec![NONE],
            entries: Vec::new(),
            free: NONE,
            stats: CacheStats::default(),
        }
    }

    pub fn seed(&mut self, seed: u64) {
        while self.stats.entries > 0 {
            self.evict();
        }
        self.key = expand(seed);
    }

    pub fn stats(&self) -> CacheStats {
        CacheStats { bytes: self.stats.bytes + self.entries.len() * BYTES_PER_SLOT, ..self.stats }
    }

    /// NH, the universal hash of UMAC. None for a value that is not to be cached.
    #[inline]
    pub fn hash(&self, value: &[u8]) -> Option<u32> {
        if value.len() > LONGEST_VALUE || self.most_slots == 0 {
            return None;
        }
        let product = |word: &[u8; 8], key: u64| {
            let keyed = u64::from_le_bytes(*word).wrapping_add(key);
            (keyed >> 32) * (keyed & 0xffff_ffff)
        };
        let tail = product(value.last_chunk()?, self.key[KEY_WORDS - 1]);
        let words = value.as_chunks().0.iter().zip(&self.key);
        let sum = words.fold(tail, |sum, (word, &key)| sum.wrapping_add(product(word, key)));
        Some((sum.wrapping_add(value.len() as u64).wrapping_mul(self.key[0] | 1) >> 32) as u32)
    }

    #[inline]
    pub fn get(&mut self, hash: u32, value: &[u8]) -> Option<Scores> {
        let found = self.chain(hash).find(|&index| {
            let entry = &self.entries[index as usize];
            entry.hash == hash && equal(&entry.value, value)
        });
        let Some(index) = found else {
            self.stats.misses += 1;
            return None;
        };
        self.stats.hits += 1;
        self.unlink(index);
        self.link_newest(index);
        Some(self.entry(index).scores)
    }

    /// Takes a value that [`Self::get`] did not find.
    #[inline(never)]
    pub fn insert(&mut self, hash: u32, value: &[u8], scores: Scores) {
        if self.chain(hash).count() >= MAX_CHAIN {
            return;
        }
        let cost = value.len() + ALLOCATION_OVERHEAD;
        if self.free == NONE && self.entries.len() < self.most_slots {
            self.grow();
        }
        while self.free == NONE || self.stats.bytes + cost > self.room {
            if self.stats.entries == 0 {
                return;
            }
            self.evict();
        }
        let (index, bucket) = (self.free, self.bucket(hash));
        let chain = std::mem::replace(&mut self.buckets[bucket], index);
        self.free = self.entry(index).chain;
        *self.entry(index) = Entry { value: value.into(), scores, hash, chain, newer: NONE, older: NONE };
        self.link_newest(index);
        self.stats.entries += 1;
        self.stats.bytes += cost;
    }

    /// Called when every slot is taken.
    #[cold]
    fn grow(&mut self) {
        let taken = self.entries.len().max(1) as u32;
        let slots = (self.entries.len() * 4).max(FIRST_SLOTS).min(self.most_slots);
        self.entries.reserve_exact(slots - self.entries.len());
        self.entries.extend((self.entries.len() + 1..=slots).map(|next| Entry {
            value: Box::default(),
            scores: Scores::CLEAN,
            hash: 0,
            chain: (next % slots) as u32,
            newer: NONE,
            older: NONE,
        }));
        (self.free, self.buckets) = (taken, vec![NONE; slots * BUCKETS_PER_SLOT]);
        for index in 1..taken {
            let bucket = self.bucket(self.entries[index as usize].hash);
            self.entry(index).chain = std::mem::replace(&mut self.buckets[bucket], index);
        }
    }

    fn evict(&mut self) {
        let index = self.entry(NONE).newer;
        self.unlink(index);
        let Entry { hash, chain, .. } = *self.entry(index);
        let before = self.chain(hash).take_while(|&other| other != index).last();
        let bucket = self.bucket(hash);
        match before {
            Some(before) => self.entry(before).chain = chain,
            None => self.buckets[bucket] = chain,
        }
        self.entry(index).chain = std::mem::replace(&mut self.free, index);
        self.stats.entries -= 1;
        self.stats.bytes -= std::mem::take(&mut self.entry(index).value).len() + ALLOCATION_OVERHEAD;
    }

    fn bucket(&self, hash: u32) -> usize {
        ((u64::from(hash) * self.buckets.len() as u64) >> 32) as usize
    }

    fn chain(&self, hash: u32) -> impl Iterator<Item = u32> {
        let present = |index: u32| (index != NONE).then_some(index);
        std::iter::successors(present(self.buckets[self.bucket(hash)]), move |&index| {
            present(self.entries[index as usize].chain)
        })
    }

    fn entry(&mut self, index: u32) -> &mut Entry {
        &mut self.entries[index as usize]
    }

    fn unlink(&mut self, index: u32) {
        let Entry { newer, older, .. } = *self.entry(index);
        self.entry(newer).older = older;
        self.entry(older).newer = newer;
    }

    fn link_newest(&mut self, index: u32) {
        let older = std::mem::replace(&mut self.entry(NONE).older, index);
        self.entry(older).newer = index;
        let entry = self.entry(index);
        (entry.newer, entry.older) = (NONE, older);
    }
}

/// SplitMix64.
fn expand(seed: u64) -> [u64; KEY_WORDS] {
    std::array::from_fn(|index| {
        let word = seed.wrapping_add((index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
        let word = (word ^ word >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let word = (word ^ word >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        word ^ word >> 31
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use wasm_bindgen_test::wasm_bindgen_test;

    fn value(number: u8) -> [u8; 19] {
        let mut value = [b'x'; 19];
        value[usize::from(number) % 19] = number;
        value
    }

    #[wasm_bindgen_test]
    fn values_with_one_hash_keep_their_own_scores() {
        let mut lru = Lru::new(1 << 16);
        for number in 0..50 {
            assert_eq!(lru.get(7, &value(number)), None);
            lru.insert(7, &value(number), Scores([number; _]));
        }
        for number in 0..50 {
            assert_eq!(lru.get(7, &value(number)), (number < MAX_CHAIN as u8).then_some(Scores([number; _])));
        }
    }

    #[wasm_bindgen_test]
    fn starts_empty_and_keeps_its_values_as_it_grows() {
        let mut lru = Lru::new(1 << 20);
        assert_eq!(lru.stats().bytes, 0);
        let values: Vec<_> =
            (0..2000).map(|number| (format!("{number:20}"), Scores([number as u8; _]))).collect();
        for (value, scores) in &values {
            lru.insert(lru.hash(value.as_bytes()).unwrap(), value.as_bytes(), *scores);
        }
        for (value, scores) in &values {
            assert_eq!(lru.get(lru.hash(value.as_bytes()).unwrap(), value.as_bytes()), Some(*scores));
        }
    }

    #[wasm_bindgen_test]
    fn evicts_the_least_recently_used() {
        let mut lru = Lru::new(4 * BYTES_PER_ENTRY);
        for number in 0..3 {
            lru.insert(0, &value(number), Scores::CLEAN);
        }
        lru.get(0, &value(0));
        lru.insert(0, &value(3), Scores::CLEAN);
        assert_eq!(
            [0, 1, 2, 3].map(|number| lru.get(0, &value(number)).is_some()),
            [true, false, true, true]
        );
    }
}
