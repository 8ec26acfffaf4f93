//! Finds every interval that holds a point, among intervals that may overlap.

use super::Hits;

const NONE: u32 = u32::MAX;

struct Reach<Bound> {
    high: Bound,
    leaf: u32,
    /// The nearest earlier interval that ends later. If this one ends short of a point, so do all between.
    further: u32,
}

pub struct Intervals<Bound> {
    /// Sorted, and apart from the rest so that the search touches few cache lines.
    lows: Box<[Bound]>,
    reaches: Box<[Reach<Bound>]>,
    highest: Bound,
}

impl<Bound: Ord + Copy> Intervals<Bound> {
    /// Takes each interval's inclusive bounds and its leaf.
    pub fn new(mut intervals: Vec<(Bound, Bound, u32)>) -> Option<Self> {
        intervals.sort_unstable();
        let mut reaches: Vec<Reach<Bound>> = Vec::with_capacity(intervals.len());
        for &(_, high, leaf) in &intervals {
            let mut further = (reaches.len() as u32).wrapping_sub(1);
            while further != NONE && reaches[further as usize].high <= high {
                further = reaches[further as usize].further;
            }
            reaches.push(Reach { high, leaf, further });
        }
        let lows = intervals.iter().map(|interval| interval.0).collect();
        let highest = intervals.iter().map(|interval| interval.1).max()?;
        Some(Self { lows, reaches: reaches.into(), highest })
    }

    #[inline(always)]
    pub fn probe(&self, point: Bound, hits: &mut Hits) {
        if point < self.lows[0] || point > self.highest {
            return;
        }
        let mut at = self.lows.partition_point(|&low| low <= point) as u32 - 1;
        while let Some(reach) = self.reaches.get(at as usize) {
            if reach.high >= point {
                hits.add(reach.leaf);
                at = at.wrapping_sub(1);
            } else {
                at = reach.further;
            }
        }
    }
}
