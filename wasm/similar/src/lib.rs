//! Near-duplicate text: a 144-byte hash, and an exact search for the nearest of many.
//!
//! ```
//! use merlon_similar::{DEFAULT_DISTANCE, Index, hash};
//!
//! let mut index = Index::default();
//! index.push(hash(b"Confirm your details now to claim your prize, a gift card").unwrap());
//! let copy = hash(b"A gift card! Confirm your details and claim your PR1ZE").unwrap();
//! assert!(index.nearest(&copy, DEFAULT_DISTANCE.pow(2)).is_some());
//! ```
#![forbid(unsafe_code)]

#[cfg(target_feature = "simd128")]
mod columns;
mod index;
mod normalise;
pub mod plain;
mod text;

pub use index::Index;
pub use text::{LEAST_GRAMS, TEXT_BYTES, hash};

pub const HASH_BYTES: usize = 144;
pub type Hash = [u8; HASH_BYTES];

/// No two hashes are further apart.
pub const MAX_DISTANCE: u32 = 255 * 12;
/// `docs/similar.md` has the measurements behind it.
pub const DEFAULT_DISTANCE: u32 = 440;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Neighbour {
    pub position: usize,
    /// The square of the Euclidean distance.
    pub squared: u32,
}

impl Neighbour {
    #[must_use]
    pub fn distance(self) -> f64 {
        f64::from(self.squared).sqrt()
    }
}
