//! SIMD128 kernels, each with a plain twin. This is the only crate with `unsafe`.
//!
//! The names exported here are the SIMD128 kernels where the target has them, and their twins elsewhere.

mod class;
pub mod fold;
pub mod plain;
mod seed;
mod sieve;
pub mod trigrams;
pub mod weights;
#[cfg(target_feature = "simd128")]
mod wide;

pub use class::ByteClass;
#[cfg(not(target_feature = "simd128"))]
pub use plain::*;
pub use seed::seed_search;
pub use sieve::{Block, GramSieve, ShortSieve, gram_at};
#[cfg(target_feature = "simd128")]
pub use wide::*;
