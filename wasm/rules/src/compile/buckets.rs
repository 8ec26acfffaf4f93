//! A hash table that is built once. Requests only look things up, so they cannot make a bucket longer.

pub struct Buckets<Entry> {
    /// Bucket `b` is `entries[starts[b]..starts[b + 1]]`.
    starts: Box<[u32]>,
    entries: Box<[Entry]>,
    shift: u32,
}

impl<Entry> Buckets<Entry> {
    /// The high bits of a hash pick its bucket.
    pub fn new(mut entries: Vec<Entry>, hash: impl Fn(&Entry) -> u32) -> Self {
        let count = entries.len().next_power_of_two().max(2);
        let shift = 32 - count.ilog2();
        entries.sort_unstable_by_key(&hash);
        let mut starts = vec![0; count + 1];
        entries.iter().for_each(|entry| starts[(hash(entry) >> shift) as usize + 1] += 1);
        (0..count).for_each(|bucket| starts[bucket + 1] += starts[bucket]);
        Self { starts: starts.into(), entries: entries.into(), shift }
    }

    #[inline]
    pub fn get(&self, hash: u32) -> &[Entry] {
        let bucket = (hash >> self.shift) as usize;
        &self.entries[self.starts[bucket] as usize..self.starts[bucket + 1] as usize]
    }
}
