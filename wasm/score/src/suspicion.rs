//! The second stage: how much a text resembles each class that the model knows.

use crate::attack::Attack;
use crate::features::Extractor;
use crate::model::{CLASSES, DECAY, Model, UNIT};
use crate::normalise::{Normaliser, Reading};
use merlon_simd::trigrams::is_gap;
use merlon_simd::weights::{Lanes, Step, Windows};
use std::ops::Range;

const STRETCH_BYTES: usize = 4096;
const STRETCH_OVERLAP: usize = 256;

pub struct Suspicion {
    model: Model,
    normaliser: Normaliser,
    extractor: Extractor,
    windows: Windows,
    tokens: usize,
}

impl Suspicion {
    #[must_use]
    pub fn new(model: Model) -> Self {
        Self {
            model,
            normaliser: Normaliser::default(),
            extractor: Extractor::default(),
            windows: Windows::new(DECAY),
            tokens: 0,
        }
    }

    /// From 1 to 99, by resemblance alone.
    #[inline]
    pub fn scores(&mut self, value: &[u8]) -> [u8; CLASSES] {
        let best = self.best_windows(value);
        self.model.scores(best)
    }

    /// The value that was weighed last with its escapes undone, if it had any.
    #[must_use]
    pub fn decoded(&self) -> Option<&[u8]> {
        self.normaliser.decoded()
    }

    /// How many tokens the last value had.
    pub(crate) fn tokens(&self) -> usize {
        self.tokens
    }

    /// How many times an escape was looked for in it.
    pub(crate) fn looks(&self) -> usize {
        self.normaliser.looks
    }

    /// How far a value passed each class's threshold, in the model's own units.
    pub fn margins(&mut self, value: &[u8]) -> [i32; CLASSES] {
        let best = self.best_windows(value);
        self.model.margins(best)
    }

    fn best_windows(&mut self, value: &[u8]) -> Lanes {
        self.tokens = 0;
        self.normaliser.read(value, |reading| {
            self.windows.restart();
            self.extractor.extract(reading, |block| {
                self.tokens += block.steps.len();
                self.windows.advance(&self.model.table, block.bytes, block.steps);
            });
        });
        self.windows.take_best()
    }

    /// The bytes that make a value most like one of the model's classes.
    pub(crate) fn locate(&mut self, value: &[u8], attack: Attack) -> Range<usize> {
        let offset = self.worst_stretch(value, attack);
        let stretch = &value[offset..value.len().min(offset + STRETCH_BYTES)];
        let mut best = (i32::MIN, 0..0);
        Normaliser::<true>::default().read(stretch, |reading| {
            let found = best_span(&self.trace(reading, attack));
            if found.0 > best.0 {
                best = found;
            }
        });
        offset + best.1.start..offset + best.1.end
    }

    /// Tracing is slow, so in a long value only the stretch that starts here is traced.
    fn worst_stretch(&mut self, value: &[u8], attack: Attack) -> usize {
        if value.len() <= STRETCH_BYTES {
            return 0;
        }
        let mut worst = (u8::MAX, 0);
        for start in (0..value.len()).step_by(STRETCH_BYTES - STRETCH_OVERLAP) {
            let best = self.best_windows(&value[start..value.len().min(start + STRETCH_BYTES)]);
            worst = worst.min((self.model.scores(best)[attack as usize], start));
            if worst.0 == 1 {
                break;
            }
        }
        worst.1
    }

    /// Weighs a reading one token at a time.
    fn trace(&mut self, reading: Reading, attack: Attack) -> Vec<Weighed> {
        self.windows.restart();
        let mut tokens = Vec::new();
        self.extractor.extract(reading, |block| {
            for (index, step) in block.steps.iter().enumerate() {
                let alone = Step { start: 0, end: step.end - step.start, ..*step };
                let bytes = &block.bytes[step.start.into()..step.end.into()];
                self.windows.advance(&self.model.table, bytes, &[alone]);
                let sums = self.windows.current().map(|sum| i32::from(sum.max(0)));

                let lead = block.start + usize::from(step.start);
                let start = lead + usize::from(is_gap(reading.text[lead]));
                let end = block.start
                    + block.steps.get(index + 1).map_or(block.bytes.len(), |next| next.start.into());
                tokens.push(Weighed {
                    sum: sums[attack as usize] + sums[attack as usize + CLASSES],
                    bytes: reading.origins[start]..reading.origins[end],
                });
            }
        });
        self.windows.take_best();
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
    (top.sum, tokens[rise.unwrap_or(0)].bytes.start..top.bytes.end)
}
