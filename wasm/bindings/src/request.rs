//! The one copy of a request, which every program and the scorer read. `worker/engine/request-writer.ts` fills it.

use merlon_rules::{Field, Type, Wire};
use wasm_bindgen::prelude::wasm_bindgen;

/// For each field, where its slot is, whether it takes numbers, and its source, with spaces between.
pub fn describe(inputs: &[Field]) -> Vec<String> {
    let describe = |&field: &Field| {
        let form = if matches!(field.value_type(), Type::INT | Type::BOOL) { "number" } else { "text" };
        format!("{} {form} {}", Wire::slot_of(field), field.source())
    };
    inputs.iter().map(describe).collect()
}

#[wasm_bindgen]
#[derive(Default)]
pub struct RequestWire(pub(crate) Wire);

#[wasm_bindgen]
impl RequestWire {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    #[wasm_bindgen(js_name = firstBound)]
    pub fn first_bound() -> usize {
        Wire::BOUNDS
    }

    /// The address and length of the bytes, then of the table. Empty if that is too much to ask.
    pub fn reserve(&mut self, bytes: usize, words: usize) -> Vec<usize> {
        if !self.0.reserve(bytes, words) {
            return Vec::new();
        }
        let Wire { bytes, table } = &mut self.0;
        vec![bytes.as_mut_ptr().addr(), bytes.len(), table.as_mut_ptr().addr(), table.len()]
    }

    #[wasm_bindgen(js_name = countBytes)]
    pub fn count_bytes(&mut self, end: usize) {
        self.0.count_bytes(end);
    }
}
