//! The thin surface that JavaScript calls.

mod html;
mod request;
mod rules;
mod score;
mod similar;

use wasm_bindgen::prelude::wasm_bindgen;

/// Whether this module was built with SIMD128.
#[wasm_bindgen(js_name = usesSimd)]
#[must_use]
pub fn uses_simd() -> bool {
    cfg!(target_feature = "simd128")
}
