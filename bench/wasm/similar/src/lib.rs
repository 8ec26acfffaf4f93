//! The search for near-duplicates and its plain twin, over the same hashes.

use merlon_similar::{Hash, Index, Neighbour, plain};
use wasm_bindgen::prelude::wasm_bindgen;

#[wasm_bindgen]
pub fn hash(text: &str) -> Option<Vec<u8>> {
    merlon_similar::hash(text.as_bytes()).map(Vec::from)
}

#[wasm_bindgen]
pub struct Searches {
    index: Index,
    queries: Vec<Hash>,
    limit: u32,
}

#[wasm_bindgen]
impl Searches {
    #[wasm_bindgen(constructor)]
    pub fn new(hashes: &[u8], queries: &[u8], distance: u32) -> Self {
        let mut index = Index::default();
        hashes.as_chunks().0.iter().for_each(|&hash| index.push(hash));
        Self { index, queries: queries.as_chunks().0.to_vec(), limit: distance.pow(2) }
    }

    /// A digest of every query's answer.
    pub fn indexed(&self) -> u32 {
        self.digest(|query| self.index.nearest(query, self.limit))
    }

    pub fn plain(&self) -> u32 {
        self.digest(|query| plain::nearest(self.index.hashes(), query, self.limit))
    }

    fn digest(&self, search: impl Fn(&Hash) -> Option<Neighbour>) -> u32 {
        self.queries.iter().map(search).fold(0, |digest: u32, found| {
            let answer =
                found.map_or(0, |found| (found.position as u32 + 1).wrapping_mul(31) ^ found.squared);
            digest.wrapping_mul(16_777_619) ^ answer
        })
    }
}

#[wasm_bindgen(js_name = defaultDistance)]
pub fn default_distance() -> u32 {
    merlon_similar::DEFAULT_DISTANCE
}
