//! Hashes, laid out for the search.

#[cfg(target_feature = "simd128")]
use crate::columns::Columns;
use crate::{Hash, Neighbour, plain};

/// Up to here, measuring every hash is quicker than preparing to rule some out.
#[cfg(target_feature = "simd128")]
const FEW: usize = 32;

/// Takes 216 bytes a hash.
#[derive(Default)]
pub struct Index {
    hashes: Vec<Hash>,
    #[cfg(target_feature = "simd128")]
    columns: Columns,
}

impl Index {
    #[must_use]
    pub fn hashes(&self) -> &[Hash] {
        &self.hashes
    }

    /// Makes room for this many more. It grows by an eighth at least, where a `Vec` would double.
    pub fn reserve(&mut self, more: usize) {
        if self.hashes.len() + more > self.hashes.capacity() {
            self.hashes.reserve_exact(more.max(self.hashes.len() / 8));
            #[cfg(target_feature = "simd128")]
            self.columns.reserve(self.hashes.capacity());
        }
    }

    pub fn push(&mut self, hash: Hash) {
        self.reserve(1);
        #[cfg(target_feature = "simd128")]
        self.columns.set(self.hashes.len(), &hash);
        self.hashes.push(hash);
    }

    /// The last hash takes its position.
    pub fn swap_remove(&mut self, position: usize) {
        self.hashes.swap_remove(position);
        #[cfg(target_feature = "simd128")]
        if let Some(moved) = self.hashes.get(position) {
            self.columns.set(position, moved);
        }
    }

    /// The nearest hash whose squared distance is at most `limit`, and of equals the first.
    #[must_use]
    pub fn nearest(&self, query: &Hash, limit: u32) -> Option<Neighbour> {
        #[cfg(target_feature = "simd128")]
        if self.hashes.len() > FEW {
            return self.columns.nearest(&self.hashes, query, limit);
        }
        plain::nearest(&self.hashes, query, limit)
    }
}
