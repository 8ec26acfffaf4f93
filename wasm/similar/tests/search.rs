//! The search against its plain twin, on seeded random hashes.

use merlon_similar::{HASH_BYTES, Hash, Index, MAX_DISTANCE, Neighbour, plain};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use wasm_bindgen_test::wasm_bindgen_test;

fn for_all<Input: Strategy>(
    cases: u32,
    inputs: Input,
    check: impl Fn(Input::Value) -> Result<(), TestCaseError>,
) {
    let rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    TestRunner::new_with_rng(Config::with_cases(cases), rng).run(&inputs, check).unwrap();
}

/// Thousands of hashes are drawn from one seed, which proptest would be slow to do.
#[derive(Debug)]
struct Draws {
    state: u64,
    /// The bits that vary.
    mask: u8,
}

impl Draws {
    fn below(&mut self, limit: usize) -> usize {
        self.state =
            self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.state >> 33) as usize % limit
    }

    fn byte(&mut self) -> u8 {
        self.below(256) as u8 & self.mask
    }

    /// A stranger, a copy of one of these, or a copy with some bytes changed.
    fn hash(&mut self, others: &[Hash]) -> Hash {
        if others.is_empty() || self.below(2) == 0 {
            return std::array::from_fn(|_| self.byte());
        }
        let mut hash = others[self.below(others.len())];
        for _ in 0..[0, 1, 3, 40][self.below(4)] {
            hash[self.below(HASH_BYTES)] = self.byte();
        }
        hash
    }
}

/// Any bytes; as text has them, where the bound is tight; and bytes that the columns hardly tell apart.
fn draws() -> impl Strategy<Value = Draws> {
    (any::<u64>(), select(&[0xff, 0xf0, 0x70, 0x80, 0x1f, 0x0f][..]))
        .prop_map(|(state, mask)| Draws { state, mask })
}

/// The limits that matter most are the true distance, and one less.
fn agree(index: &Index, hashes: &[Hash], draws: &mut Draws) -> Result<(), TestCaseError> {
    let mut query = draws.hash(hashes);
    if draws.below(3) == 0 {
        query = query.map(|byte| byte ^ draws.below(16) as u8);
    }
    let truth = plain::nearest(hashes, &query, u32::MAX).map_or(0, |nearest| nearest.squared);
    for limit in [0, truth.saturating_sub(1), truth, truth + 1, draws.below(1 << 21) as u32, u32::MAX] {
        prop_assert_eq!(
            index.nearest(&query, limit),
            plain::nearest(hashes, &query, limit),
            "within {}",
            limit
        );
    }
    Ok(())
}

fn filled(count: usize, draws: &mut Draws) -> (Index, Vec<Hash>) {
    let (mut index, mut hashes) = (Index::default(), Vec::new());
    for _ in 0..count {
        let hash = draws.hash(&hashes);
        index.push(hash);
        hashes.push(hash);
    }
    (index, hashes)
}

#[cfg(target_arch = "wasm32")]
const _: () = assert!(cfg!(target_feature = "simd128"), "the search under test is the SIMD one");

#[wasm_bindgen_test(unsupported = test)]
fn the_search_agrees_with_its_twin() {
    for_all(1500, (0..130usize, draws()), |(count, mut draws)| {
        let (index, hashes) = filled(count, &mut draws);
        agree(&index, &hashes, &mut draws)
    });
}

#[wasm_bindgen_test(unsupported = test)]
fn it_agrees_across_strips() {
    for_all(12, (select(&[4095, 4096, 4097, 9000][..]), draws()), |(count, mut draws)| {
        let (index, hashes) = filled(count, &mut draws);
        (0..6).try_for_each(|_| agree(&index, &hashes, &mut draws))
    });
}

#[wasm_bindgen_test(unsupported = test)]
fn it_agrees_as_hashes_come_and_go() {
    for_all(40, draws(), |mut draws| {
        let (mut index, mut hashes) = filled(66, &mut draws);
        for _ in 0..60 {
            if draws.below(3) == 0 {
                hashes.push(draws.hash(&hashes));
                index.push(hashes[hashes.len() - 1]);
            } else {
                let position = draws.below(hashes.len());
                let gone = hashes.swap_remove(position);
                index.swap_remove(position);
                prop_assert_eq!(index.nearest(&gone, 0), plain::nearest(&hashes, &gone, 0));
            }
            agree(&index, &hashes, &mut draws)?;
        }
        Ok(())
    });
}

#[wasm_bindgen_test(unsupported = test)]
fn opposite_corners_are_the_greatest_distance_apart_and_spare_lanes_are_no_hashes() {
    let mut index = Index::default();
    (0..40).for_each(|_| index.push([255; HASH_BYTES]));
    let squared = MAX_DISTANCE.pow(2);
    assert_eq!(index.nearest(&[0; HASH_BYTES], squared), Some(Neighbour { position: 0, squared }));
    assert_eq!(index.nearest(&[0; HASH_BYTES], squared - 1), None);
}
