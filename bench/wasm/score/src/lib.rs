//! Merlon's scorer and its textbook baseline in one module, with the timed loops inside it.

mod textbook;

use merlon_score::features::Extractor;
use merlon_score::normalise::Normaliser;
use merlon_score::{Model, Scorer, Suspicion};
use std::hint::black_box;
use textbook::Textbook;
use wasm_bindgen::prelude::{JsError, wasm_bindgen};

/// Each method goes through the values `passes` times, and returns a digest of one pass's answers.
#[wasm_bindgen]
pub struct Contest {
    traffic: Traffic,
    model: Model,
    suspicion: Suspicion,
    scorer: Scorer,
    textbook: Textbook,
}

struct Traffic {
    values: Vec<String>,
    order: Vec<u32>,
}

impl Traffic {
    fn digest(&self, passes: u32, mut answer: impl FnMut(&[u8]) -> u32) -> u32 {
        let mut pass = || {
            let values = self.order.iter().map(|&index| black_box(self.values[index as usize].as_bytes()));
            values.fold(0u32, |digest, value| digest.wrapping_mul(31).wrapping_add(answer(value)))
        };
        (0..passes).fold(0, |_, _| black_box(pass()))
    }
}

#[wasm_bindgen]
impl Contest {
    /// `order` holds positions in `values`.
    #[wasm_bindgen(constructor)]
    pub fn new(values: Vec<String>, order: Vec<u32>, cache_bytes: usize) -> Result<Self, JsError> {
        let model = Model::built_in()?;
        Ok(Self {
            traffic: Traffic { values, order },
            suspicion: Suspicion::new(model.clone()),
            scorer: Scorer::new(model.clone(), cache_bytes),
            textbook: Textbook::new(model.clone()),
            model,
        })
    }

    /// All three stages, behind the LRU.
    pub fn whole(&mut self, passes: u32) -> u32 {
        self.traffic.digest(passes, |value| self.scorer.score(value).overall().into())
    }

    /// The n-gram model alone.
    pub fn merlon(&mut self, passes: u32) -> u32 {
        self.traffic.digest(passes, |value| u32::from_le_bytes(self.suspicion.scores(value)))
    }

    pub fn sparse(&mut self, passes: u32) -> u32 {
        self.traffic.digest(passes, |value| u32::from_le_bytes(self.textbook.sparse_scores(value)))
    }

    pub fn dense(&mut self, passes: u32) -> u32 {
        self.traffic.digest(passes, |value| self.textbook.dense_total(value).cast_unsigned())
    }

    /// What `dense` must return, by Merlon's own features.
    #[wasm_bindgen(js_name = denseAnswer)]
    pub fn dense_answer(&self) -> u32 {
        let (mut normaliser, mut extractor) = (Normaliser::<false>::default(), Extractor::default());
        self.traffic.digest(1, |value| {
            let mut total = 0;
            normaliser.read(value, |reading| {
                extractor.extract(reading, |block| {
                    let rows = block.steps.iter().flat_map(|step| block.rows(step));
                    total +=
                        rows.flat_map(|row| self.model.table[usize::from(row)]).map(i32::from).sum::<i32>();
                });
            });
            total.cast_unsigned()
        })
    }

    #[wasm_bindgen(js_name = hitRatio)]
    pub fn hit_ratio(&self) -> f64 {
        let stats = self.scorer.cache_stats();
        stats.hits as f64 / (stats.hits + stats.misses) as f64
    }
}
