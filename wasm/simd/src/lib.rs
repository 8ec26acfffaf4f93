//! SIMD128 kernels, each with a plain twin.

pub mod fold;
pub mod weights;
