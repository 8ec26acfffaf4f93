//! Exports for near-duplicates. `worker/engine/similar.ts` is their one caller.

use merlon_similar::{DEFAULT_DISTANCE, Index};
use wasm_bindgen::prelude::wasm_bindgen;

#[wasm_bindgen(js_name = similarHash)]
pub fn similar_hash(text: &str) -> Option<Vec<u8>> {
    merlon_similar::hash(text.as_bytes()).map(Vec::from)
}

/// What an entry of a list stands for: a hash in hex as it is, and a text as its hash.
#[wasm_bindgen(js_name = similarEntry)]
pub fn similar_entry(entry: &str) -> Option<Vec<u8>> {
    merlon_rules::read_entry(entry).ok().flatten().map(Vec::from)
}

#[wasm_bindgen]
#[derive(Default)]
pub struct HashIndex(Index);

#[wasm_bindgen]
impl HashIndex {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    pub fn size(&self) -> usize {
        self.0.hashes().len()
    }

    pub fn reserve(&mut self, more: usize) {
        self.0.reserve(more);
    }

    /// Whole hashes, end to end.
    pub fn add(&mut self, hashes: &[u8]) {
        hashes.as_chunks().0.iter().for_each(|&hash| self.0.push(hash));
    }

    /// The position and the squared distance of the nearest hash whose squared distance is at most `limit`.
    pub fn nearest(&self, hash: &[u8], limit: Option<u32>) -> Option<Vec<u32>> {
        let found = self.0.nearest(hash.try_into().ok()?, limit.unwrap_or(DEFAULT_DISTANCE.pow(2)))?;
        Some(vec![found.position as u32, found.squared])
    }
}

/// How near a request came to one list.
#[wasm_bindgen(getter_with_clone)]
pub struct ListNearness {
    #[wasm_bindgen(readonly)]
    pub list: String,
    #[wasm_bindgen(readonly)]
    pub within: u32,
    #[wasm_bindgen(readonly)]
    pub unsearched: usize,
    /// Without it, the value and the entry are empty.
    #[wasm_bindgen(readonly)]
    pub distance: Option<f64>,
    #[wasm_bindgen(readonly)]
    pub value: Vec<u8>,
    #[wasm_bindgen(readonly)]
    pub entry: Vec<u8>,
}

impl From<merlon_rules::Nearness> for ListNearness {
    fn from(merlon_rules::Nearness { list, within, nearest, unsearched }: merlon_rules::Nearness) -> Self {
        let distance = nearest.as_ref().map(|nearest| nearest.distance);
        let (value, entry) = nearest.map(|nearest| (nearest.value, nearest.entry.into())).unwrap_or_default();
        Self { list, within, unsearched, distance, value, entry }
    }
}
