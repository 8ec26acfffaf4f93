//! Each text kernel against its plain twin, on seeded random input.

use merlon_simd::{self as simd, Block, ByteClass, GramSieve, ShortSieve, gram_at, plain};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use wasm_bindgen_test::wasm_bindgen_test;

fn for_all<Input: Strategy>(inputs: Input, check: impl Fn(Input::Value) -> Result<(), TestCaseError>) {
    let rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    TestRunner::new_with_rng(Config::with_cases(4000), rng).run(&inputs, check).unwrap();
}

/// Few bytes, so that matches are common. They include the neighbours of the letters, and pairs that differ
/// only in the case bit without being letters.
fn text(lengths: std::ops::Range<usize>) -> impl Strategy<Value = Vec<u8>> {
    vec(select(&b"aaaaAAAzZ@`[{\0 \xc1\xe1"[..]), lengths)
}

#[cfg(target_arch = "wasm32")]
#[wasm_bindgen_test]
fn the_kernels_under_test_are_the_simd_ones() {
    assert!(std::any::type_name_of_val(&simd::find).contains("wide"));
}

#[wasm_bindgen_test(unsupported = test)]
fn search_agrees_whatever_the_seed() {
    for_all(
        (text(0..90), text(0..24), text(0..40), any::<bool>(), any::<u16>()),
        |(before, needle, after, plant, seed)| {
            simd::seed_search(seed);
            let haystack = [&before[..], if plant { &needle } else { &[] }, &after].concat();
            prop_assert_eq!(simd::find(&haystack, &needle), plain::find(&haystack, &needle));
            let haystack = haystack.to_ascii_uppercase();
            prop_assert_eq!(
                simd::find_ignoring_case(&haystack, &needle),
                plain::find_ignoring_case(&haystack, &needle)
            );
            Ok(())
        },
    );
}

#[wasm_bindgen_test(unsupported = test)]
fn search_finds_a_needle_at_every_position_and_never_past_the_end() {
    for (length, needle_length) in
        (0..80).flat_map(|length| [1, 2, 7, 16, 17, 33].map(|needle| (length, needle)))
    {
        let needle: Vec<u8> = (1..=needle_length as u8).collect();
        for at in 0..=length {
            let mut memory = [0; 128];
            memory[at..at + needle_length].copy_from_slice(&needle);
            simd::seed_search((at * 1021) as u16);
            assert_eq!(simd::find(&memory[..length], &needle), (at + needle_length <= length).then_some(at));
        }
    }
}

#[wasm_bindgen_test(unsupported = test)]
fn case_folding_agrees() {
    for_all(vec(any::<u8>(), 0..70), |bytes| {
        let edited = |edit: fn(&mut [u8])| {
            let mut copy = bytes.clone();
            edit(&mut copy);
            copy
        };
        prop_assert_eq!(edited(simd::make_lowercase), edited(plain::make_lowercase));
        prop_assert_eq!(edited(simd::make_uppercase), edited(plain::make_uppercase));
        Ok(())
    });
}

#[wasm_bindgen_test(unsupported = test)]
fn comparison_agrees() {
    for_all(
        (text(0..70), 0..70usize, select(&[0x20, 0x01, 0x80][..]), any::<bool>()),
        |(left, at, flip, shorten)| {
            let mut right = left.clone();
            match right.get_mut(at) {
                Some(byte) => *byte ^= flip,
                None if shorten => drop(right.pop()),
                None => (),
            }
            prop_assert_eq!(simd::equal(&left, &right), plain::equal(&left, &right));
            prop_assert_eq!(
                simd::equal_ignoring_case(&left, &right),
                plain::equal_ignoring_case(&left, &right)
            );
            Ok(())
        },
    );
}

#[wasm_bindgen_test(unsupported = test)]
fn a_class_scan_finds_the_first_member() {
    for_all((vec(0..128u8, 0..20), vec(any::<u8>(), 0..70)), |(members, haystack)| {
        let class = ByteClass::of(&members);
        let expected = haystack.iter().position(|byte| members.contains(byte));
        prop_assert_eq!(simd::find_in_class(&haystack, &class), expected);
        prop_assert_eq!(plain::find_in_class(&haystack, &class), expected);
        Ok(())
    });
}

#[wasm_bindgen_test(unsupported = test)]
fn the_gram_sieve_agrees_and_never_misses() {
    for_all((any::<Block>(), vec(any::<u32>(), 0..100), 0..8usize), |(block, mut grams, lane)| {
        grams.push(gram_at(&block.to_ascii_uppercase(), 2 * lane));
        let sieve = GramSieve::new(&grams);
        let candidates = simd::sift_grams(&sieve, &block);
        prop_assert_eq!(candidates, plain::sift_grams(&sieve, &block));
        prop_assert_eq!(candidates >> (2 * lane) & 1, 1);
        Ok(())
    });
}

#[wasm_bindgen_test(unsupported = test)]
fn the_short_sieve_agrees_and_never_misses() {
    for_all((text(20..21), vec(text(1..5), 1..12)), |(block, needles)| {
        let block: Block = block.try_into().unwrap();
        let mut sieve = ShortSieve::default();
        needles.iter().enumerate().for_each(|(bucket, needle)| sieve.insert(needle, bucket));
        let candidates = simd::sift_short(&sieve, &block);
        prop_assert_eq!(candidates, plain::sift_short(&sieve, &block));
        for at in 0..16 {
            let starts_here =
                needles.iter().any(|needle| block[at..at + needle.len()].eq_ignore_ascii_case(needle));
            prop_assert!(!starts_here || candidates >> at & 1 == 1);
        }
        Ok(())
    });
}
