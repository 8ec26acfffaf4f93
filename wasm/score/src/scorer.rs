//! Scores one value.

use crate::features::Extractor;
use crate::lru::{CacheStats, Lru};
use crate::model::{Attack, CLASSES, DECAY, Model, Scores, UNIT};
use crate::normalise::{Normaliser, Reading};
use merlon_simd::weights::{Lanes, Step, Windows};
use std::ops::Range;

pub struct Scorer {
    model: Model,
    normaliser: Normaliser,
    extractor: Extractor,
    windows: Windows,
    cache: Lru,
}

impl Scorer {
    /// `cache_bytes` bounds the LRU of results; 0 turns it off.
    #[must_use]
    pub fn new(model: Model, cache_bytes: usize) -> Self {
        Self {
            model,
            normaliser: Normaliser::default(),
            extractor: Extractor::default(),
            windows: Windows::new(DECAY),
            cache: Lru::new(cache_bytes),
        }
    }

    /// Keys the LRU's hash, and empties it.
    pub fn seed(&mut self, seed: u64) {
        self.cache.seed(seed);
    }

    #[must_use]
    pub fn cache_stats(&self) -> CacheStats {
        self.cache.stats()
    }

    pub fn score(&mut self, value: &[u8]) -> Scores {
        if value.is_empty() {
            return Scores::CLEAN;
        }
        let hash = self.cache.hash(value);
        if let Some(scores) = hash.and_then(|hash| self.cache.get(hash, value)) {
            return scores;
        }
        let best = self.best_windows(value);
        let scores = self.model.scores(best);
        if let Some(hash) = hash {
            self.cache.insert(hash, value, scores);
        }
        scores
    }

    /// How far a value passed each class's threshold, in the model's own units.
    pub fn margins(&mut self, value: &[u8]) -> [i32; CLASSES] {
        let best = self.best_windows(value);
        self.model.margins(best)
    }

    fn best_windows(&mut self, value: &[u8]) -> Lanes {
        self.normaliser.read(value, |reading| {
            self.windows.restart();
            self.extractor.extract(reading.text, |block| {
                self.windows
                    .advance(&self.model.table, block.bytes, block.steps);
            });
        });
        self.windows.take_best()
    }

    /// The class that a value is most like, and the bytes that made it so.
    pub fn explain(&mut self, value: &[u8]) -> (Attack, Range<usize>) {
        let margins = self.margins(value);
        let attack = Attack::ALL
            .into_iter()
            .max_by_key(|&attack| margins[attack as usize]);
        let attack = attack.unwrap_or(Attack::Sqli);
        let mut best = (i32::MIN, 0..0);
        Normaliser::<true>::default().read(value, |reading| {
            let found = best_span(&self.trace(reading, attack));
            if found.0 > best.0 {
                best = found;
            }
        });
        (attack, best.1)
    }

    /// Weighs a reading one token at a time.
    fn trace(&mut self, reading: Reading, attack: Attack) -> Vec<Weighed> {
        let mut windows = Windows::new(DECAY);
        let mut tokens = Vec::new();
        let mut first = 0;
        self.extractor.extract(reading.text, |block| {
            let mut from = 0;
            for step in block.steps {
                let bytes = &block.bytes[from..=usize::from(step.last)];
                let alone = Step {
                    last: (bytes.len() - 1) as u8,
                    ..*step
                };
                windows.advance(&self.model.table, bytes, &[alone]);
                from += bytes.len();
                first += usize::from(reading.text[first].is_ascii_whitespace());
                let sums = windows.current();
                tokens.push(Weighed {
                    sum: i32::from(sums[attack as usize].max(0))
                        + i32::from(sums[attack as usize + CLASSES].max(0)),
                    bytes: reading.origins[first]..reading.origins[block.start + from],
                });
                first = block.start + from;
            }
            windows.advance(&self.model.table, &block.bytes[from..], &[]);
        });
        tokens
    }
}

/// A token, and the sum of the windows that end at it.
struct Weighed {
    sum: i32,
    bytes: Range<usize>,
}

/// The highest sum, and the stretch around it that the windows found suspect.
fn best_span(tokens: &[Weighed]) -> (i32, Range<usize>) {
    let Some((peak, top)) = tokens.iter().enumerate().max_by_key(|(_, token)| token.sum) else {
        return (i32::MIN, 0..0);
    };
    let quiet = UNIT.max(top.sum / 8);
    let rise = tokens[..peak].iter().rposition(|token| token.sum < quiet);
    // An n-gram is weighed at its last token, so the evidence starts before the sum rises.
    (
        top.sum,
        tokens[rise.unwrap_or(0)].bytes.start..top.bytes.end,
    )
}
