//! The export for editing pages. `worker/engine/html.ts` is its one caller.

use wasm_bindgen::prelude::wasm_bindgen;

/// The start and the end of each stretch, in turn. `names` are apart by spaces.
#[wasm_bindgen(js_name = skippableHtml)]
pub fn skippable_html(html: &[u8], names: &str) -> Vec<usize> {
    let names: Vec<&str> = names.split(' ').collect();
    merlon_html::skippable(html, &names)
        .into_iter()
        .flat_map(|stretch| [stretch.start, stretch.end])
        .collect()
}
