//! A hash table that is built once. Requests only look things up, so they cannot make a bucket longer.

pub struct Buckets<Entry> {
    /// Bucket `b` is `entries[starts[b]..starts[b + 1]]`.
    starts: Box<[u32]>,
    entries: Box<[Entry]>,
    shift: u32,
}

impl<Entry> Buckets<Entry> {
    /// The high bits of a hash pick its bucket.
    pub fn new(entries: Vec<Entry>, hash: impl Fn(&Entry) -> u32) -> Self {
        let count = entries.len().next_power_of_two().max(2);
        let shift = 32 - count.ilog2();
        let bucket_of = |entry: &Entry| (hash(entry) >> shift) as usize;
        // A counting sort. Each bucket is filled from its end, which leaves its start behind.
        let mut starts = vec![0; count + 1];
        entries.iter().for_each(|entry| starts[bucket_of(entry)] += 1);
        (0..count).for_each(|bucket| starts[bucket + 1] += starts[bucket]);
        let mut sorted: Vec<_> = entries.iter().map(|_| None).collect();
        for entry in entries {
            let start = &mut starts[bucket_of(&entry)];
            *start -= 1;
            sorted[*start as usize] = Some(entry);
        }
        Self { starts: starts.into(), entries: sorted.into_iter().flatten().collect(), shift }
    }

    #[inline]
    pub fn get(&self, hash: u32) -> &[Entry] {
        let bucket = (hash >> self.shift) as usize;
        &self.entries[self.starts[bucket] as usize..self.starts[bucket + 1] as usize]
    }
}
