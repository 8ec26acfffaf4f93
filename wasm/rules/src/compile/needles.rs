//! Finds all of many needles in one pass over a value.
//!
//! A needle of five bytes or more is entered under two of its four-byte grams, one at an even offset and one at an
//! odd one. Wherever it stands, one of them then starts at an even position, so only those are looked at.
//! Shorter needles pass through nibble tables, at every position. Both filters share the loop over 16-byte blocks.

use std::ops::Range;

use merlon_simd::{Block, GramSieve, ShortSieve, gram_at, sift_grams, sift_short};

use super::Hits;
use super::buckets::Buckets;
use super::cost::{self, Searches};
use super::triggers::{Anchor, Text};
use crate::heap::PADDING;

const GRAM: usize = 4;
/// Grams are chosen from this much of a needle.
const REACH: usize = 64;

/// What most requests hold. A gram from here would raise a candidate for nearly all of them.
const EVERYDAY_TEXT: &[u8] = b"Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) \
    Chrome/1.0.0.0 Mobile Safari/605.1.15 (Macintosh; Intel Mac OS X 10_15_7) (X11; Linux x86_64; Android) \
    (iPhone; CPU iPhone OS like Mac) Version/ Firefox/ https://www.com/index.html/api/v1/assets/static/images/\
    .json?utm_source=&page=&id=; session=";

struct Needle {
    text: Text,
    leaf: u32,
}

struct Entry {
    /// For a short needle, all its bytes with zeros after. A folded byte is never zero, so lengths cannot clash.
    gram: u32,
    needle: u32,
    /// Where the gram starts in the needle.
    offset: u32,
}

pub struct Needles {
    needles: Box<[Needle]>,
    searches: Searches,
    long: Option<GramSieve>,
    short: Option<Box<ShortSieve>>,
    /// For each length that a short needle has, the bits of a gram that it covers.
    short_masks: Box<[u32]>,
    entries: Buckets<Entry>,
}

fn hash(gram: u32) -> u32 {
    gram.wrapping_mul(0x85eb_ca6b)
}

fn mask_of(length: usize) -> u32 {
    u32::MAX >> (8 * (GRAM - length))
}

/// Roughly how often each gram occurs among the needles. What many needles share, like `/wp-` or `.php`,
/// is common in requests too, and would make a long bucket.
struct Tally(Vec<u16>);

impl Tally {
    fn of(needles: &[Needle]) -> Self {
        let mut tally = Self(vec![0; (needles.len() * 32).next_power_of_two().clamp(1 << 12, 1 << 18)]);
        let texts =
            needles.iter().map(|needle| (&needle.text.bytes[..needle.text.bytes.len().min(REACH)], 1));
        for (text, weight) in texts.chain([(EVERYDAY_TEXT, 64)]) {
            for at in 0..text.len().saturating_sub(GRAM - 1) {
                let slot = tally.slot(gram_at(text, at));
                tally.0[slot] = tally.0[slot].saturating_add(weight);
            }
        }
        tally
    }

    fn slot(&self, gram: u32) -> usize {
        (hash(gram) >> (32 - self.0.len().ilog2())) as usize
    }

    /// The offset, of this parity, of the needle's rarest gram.
    fn rarest(&self, needle: &[u8], parity: usize) -> usize {
        let offsets = (parity..=needle.len().min(REACH) - GRAM).step_by(2);
        offsets.min_by_key(|&at| self.0[self.slot(gram_at(needle, at))]).expect("a long needle has two grams")
    }
}

impl Needles {
    pub fn new(literals: Vec<(Text, u32)>) -> Option<Self> {
        let needles: Box<[_]> = literals.into_iter().map(|(text, leaf)| Needle { text, leaf }).collect();
        let tally = (!needles.is_empty()).then(|| Tally::of(&needles))?;
        let mut entries = Vec::new();
        let mut grams = Vec::new();
        let mut short: Option<Box<ShortSieve>> = None;
        let mut short_masks = Vec::new();
        for (needle, bytes) in (0..).zip(needles.iter().map(|needle| &*needle.text.bytes)) {
            if bytes.len() > GRAM {
                for offset in [0, 1].map(|parity| tally.rarest(bytes, parity)) {
                    grams.push(gram_at(bytes, offset));
                    entries.push(Entry { gram: gram_at(bytes, offset), needle, offset: offset as u32 });
                }
                continue;
            }
            let mask = mask_of(bytes.len());
            let gram =
                gram_at(&std::array::from_fn::<_, GRAM, _>(|at| bytes[at.min(bytes.len() - 1)]), 0) & mask;
            short.get_or_insert_default().insert(bytes, short_bucket(bytes));
            entries.push(Entry { gram, needle, offset: 0 });
            if !short_masks.contains(&mask) {
                short_masks.push(mask);
            }
        }
        Some(Self {
            searches: Searches {
                count: needles.len(),
                unanchored: needles.iter().filter(|needle| needle.text.anchor == Anchor::Anywhere).count(),
            },
            needles,
            long: (!grams.is_empty()).then(|| GramSieve::new(&grams)),
            short,
            short_masks: short_masks.into(),
            entries: Buckets::new(entries, |entry| hash(entry.gram)),
        })
    }

    /// Finds them all for about the cost of the `allowed` searches, or returns false. `padded` is the value and
    /// [`PADDING`] bytes more.
    #[inline(always)]
    pub fn probe(&self, padded: &[u8], allowed: Searches, hits: &mut Hits) -> bool {
        let value = &padded[..padded.len() - PADDING];
        if self.pass(padded, allowed, hits).is_none() {
            return true;
        }
        // Putting a few searches off would cost more than they do.
        let is_allowed = self.searches.cost(value.len()) <= allowed.cost(value.len()) + 2 * cost::SEARCH;
        if is_allowed {
            search_each(&self.needles, value, hits);
        }
        is_allowed
    }

    /// Looks for them all at once, while that costs less than the `alternative`. If it stops, it says from where
    /// they are still to be sought, so a value stuffed with near misses wastes none of the work before them.
    #[inline(always)]
    pub fn pass(&self, padded: &[u8], alternative: Searches, hits: &mut Hits) -> Option<usize> {
        if alternative.are_worth_a_pass(padded.len() - PADDING) {
            self.scan(padded, alternative, hits)
        } else {
            Some(0)
        }
    }

    /// Whether one of these needles is in the value, given that none starts before `from`.
    pub fn any_in(&self, which: Range<usize>, value: &[u8], from: usize) -> bool {
        self.needles[which].iter().any(|Needle { text, .. }| {
            text.is_in(if text.anchor == Anchor::Anywhere { &value[from..] } else { value })
        })
    }

    #[inline(always)]
    fn scan(&self, padded: &[u8], mut alternative: Searches, hits: &mut Hits) -> Option<usize> {
        let value = &padded[..padded.len() - PADDING];
        // It may run a little into debt, since candidates come in clusters.
        let credit = 64 + alternative.count * cost::SEARCH / 2 + alternative.reading(value.len()) / 128;
        let (mut from, mut spent) = (0, 0);
        loop {
            let Candidates { base, long, short } = match (&self.long, &self.short) {
                (Some(long), None) => sift(padded, from, |block| (sift_grams(long, block), 0)),
                (None, Some(short)) => sift(padded, from, |block| (0, sift_short(short, block))),
                (Some(long), Some(short)) => {
                    sift(padded, from, |block| (sift_grams(long, block), sift_short(short, block)))
                }
                (None, None) => None,
            }?;
            let known = hits.members.len();
            spent += self.confirm(padded, value, base, long, &[u32::MAX], hits)
                + self.confirm(padded, value, base, short, &self.short_masks, hits);
            from = base + 16;
            // A search would have ended at its needle.
            alternative.unanchored = alternative.unanchored.saturating_sub(hits.members.len() - known);
            let left = value.len().checked_sub(from)?;
            if spent + cost::pass(from) > credit.saturating_add(alternative.reading(from))
                || alternative.cost(left) < cost::pass(left)
            {
                return Some(from.saturating_sub(REACH));
            }
        }
    }

    /// Looks up the gram at each candidate position under each mask. Returns the rough nanoseconds spent.
    #[inline(always)]
    fn confirm(
        &self,
        padded: &[u8],
        value: &[u8],
        base: usize,
        mut candidates: u16,
        masks: &[u32],
        hits: &mut Hits,
    ) -> usize {
        let mut spent = 0;
        while candidates != 0 {
            let lane = candidates.trailing_zeros() as usize;
            candidates &= candidates - 1;
            for gram in masks.iter().map(|mask| gram_at(padded, base + lane) & mask) {
                let entries = self.entries.get(hash(gram));
                spent += 8 + entries.len();
                for entry in entries.iter().filter(|entry| entry.gram == gram) {
                    let needle = &self.needles[entry.needle as usize];
                    spent += 8 + needle.text.bytes.len() / 8;
                    if (base + lane)
                        .checked_sub(entry.offset as usize)
                        .is_some_and(|start| needle.text.is_at(value, start))
                    {
                        hits.add(needle.leaf);
                    }
                }
            }
        }
        spent
    }
}

#[inline(never)]
fn search_each(needles: &[Needle], value: &[u8], hits: &mut Hits) {
    for needle in needles {
        if !hits.has(needle.leaf) && needle.text.is_in(value) {
            hits.add(needle.leaf);
        }
    }
}

/// A bit for each position of one block where a long or a short needle may be.
struct Candidates {
    base: usize,
    long: u16,
    short: u16,
}

/// The first block with a candidate. This loop does nothing else, so that its tables stay in registers.
#[inline(always)]
fn sift(padded: &[u8], mut base: usize, filter: impl Fn(&Block) -> (u16, u16)) -> Option<Candidates> {
    while let Some(ahead) = padded.get(base..).and_then(<[u8]>::first_chunk::<{ PADDING + 1 }>) {
        let (long, short) = filter(ahead.first_chunk().expect("the padding holds a block"));
        if long | short != 0 {
            return Some(Candidates { base, long, short });
        }
        base += 16;
    }
    None
}

/// Two buckets for single bytes, two for pairs and four for the rest. Needles that start alike go together.
fn short_bucket(needle: &[u8]) -> usize {
    let first = usize::from(needle[0] | 0x20);
    match needle.len() {
        1 => first / 16 % 2,
        2 => 2 + first / 64 % 2,
        _ => 4 + first % 4,
    }
}
