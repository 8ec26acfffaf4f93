//! SIMD128 kernels, each with a plain twin.
