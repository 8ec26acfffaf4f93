//! The plain twin of the search, to which the SIMD128 one is held.

use crate::{Hash, Neighbour};

#[must_use]
pub fn squared_distance(left: &Hash, right: &Hash) -> u32 {
    left.iter().zip(right).map(|(&left, &right)| u32::from(left.abs_diff(right)).pow(2)).sum()
}

/// The nearest hash whose squared distance is at most `limit`, and of equals the first.
#[must_use]
pub fn nearest(hashes: &[Hash], query: &Hash, limit: u32) -> Option<Neighbour> {
    let measured = |(position, hash)| Neighbour { position, squared: squared_distance(hash, query) };
    hashes
        .iter()
        .enumerate()
        .map(measured)
        .filter(|each| each.squared <= limit)
        .min_by_key(|each| each.squared)
}
