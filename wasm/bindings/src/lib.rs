//! The thin surface that JavaScript calls.

mod html;
mod request;
mod rules;
mod score;
mod similar;

use wasm_bindgen::prelude::wasm_bindgen;

/// The default allocator is one large function, which V8 spends 7 ms optimising during every start-up.
#[cfg(target_arch = "wasm32")]
#[global_allocator]
static ALLOCATOR: talc::wasm::WasmDynamicTalc = talc::wasm::new_wasm_dynamic_allocator();

/// Whether this module was built with SIMD128.
#[wasm_bindgen(js_name = usesSimd)]
#[must_use]
pub fn uses_simd() -> bool {
    cfg!(target_feature = "simd128")
}
