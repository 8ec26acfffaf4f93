//! One needle, three searches.

use std::hint::black_box;

use wasm_bindgen::prelude::wasm_bindgen;

#[wasm_bindgen]
pub struct Haystacks {
    haystacks: Vec<Vec<u8>>,
    needle: Vec<u8>,
}

#[wasm_bindgen]
impl Haystacks {
    /// Cuts `text` into haystacks of `size` bytes.
    #[wasm_bindgen(constructor)]
    pub fn new(text: &str, size: usize, needle: &str) -> Self {
        Self { haystacks: text.as_bytes().chunks_exact(size).map(Vec::from).collect(), needle: needle.into() }
    }

    /// A sum over where the needle was found, for comparing answers.
    fn search(&self, passes: u32, find: impl Fn(&[u8], &[u8]) -> Option<usize>) -> usize {
        let place =
            |haystack: &Vec<u8>| find(black_box(haystack), black_box(&self.needle)).map_or(0, |at| at + 1);
        (0..passes).fold(0, |_, _| black_box(self.haystacks.iter().map(place).sum()))
    }

    /// Each pass takes another seed, so that the figure is not that of one lucky offset.
    pub fn simd(&self, passes: u32) -> usize {
        (0..passes).fold(0, |_, pass| {
            merlon_simd::seed_search((pass as u16).wrapping_mul(40_503));
            self.search(1, merlon_simd::find)
        })
    }

    pub fn plain(&self, passes: u32) -> usize {
        self.search(passes, merlon_simd::plain::find)
    }

    /// With the needle prepared beforehand, as an engine would have it.
    pub fn memchr(&self, passes: u32) -> usize {
        let finder = memchr::memmem::Finder::new(&self.needle);
        self.search(passes, |haystack, _| finder.find(haystack))
    }
}
