//! The attack score's kernels against their plain twins.

use merlon_simd::ByteClass;
use merlon_simd::fold::{
    continues_run, escape_starts, escape_starts_plain, find_byte, find_byte_plain, fold, fold_plain,
    is_literal, is_literal_plain, members, members_plain, padded, padded_plain,
};
use merlon_simd::trigrams::{Context, Frame, Repeats, RepeatsPlain, Tokens, scan, scan_plain};
use merlon_simd::weights::{BLOCK, LANES, ROWS, ROWS_PER_STEP, Step, Table, Windows};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;
use wasm_bindgen_test::wasm_bindgen_test;

fn table(weight: impl Fn(usize, usize) -> i8) -> Box<Table> {
    let rows: Box<[_]> = (0..ROWS).map(|row| std::array::from_fn(|lane| weight(row, lane))).collect();
    rows.try_into().unwrap()
}

#[wasm_bindgen_test]
fn finds_each_escape_byte_at_each_position() {
    for byte in 0..=u8::MAX {
        for (length, at) in (1..35).flat_map(|length| (0..length).map(move |at| (length, at))) {
            let mut text = vec![b'a'; length];
            text[at] = byte;
            assert_eq!(escape_starts(&text), escape_starts_plain(&text));
            assert_eq!(is_literal(&text), is_literal_plain(&text));
            assert_eq!(padded(&text), padded_plain(&text));
            text[at.saturating_sub(1)] = b'%';
            assert_eq!(escape_starts(&text), escape_starts_plain(&text));
        }
    }
}

#[wasm_bindgen_test]
fn finds_bytes_and_members_as_the_twins_do() {
    let byte = prop_oneof![1 => select(&b"\0a/\x7f"[..]), 4 => any::<u8>()];
    let check = |text: Vec<u8>| {
        for wanted in [0, b'/', 0xff] {
            prop_assert_eq!(find_byte(&text, wanted), find_byte_plain(&text, wanted));
        }
        for class in [ByteClass::of(b"\0/\x7f"), ByteClass::default().with_range(b'a', b'z')] {
            prop_assert_eq!(members(&text, &class), members_plain(&text, &class));
        }
        Ok(())
    };
    TestRunner::deterministic().run(&vec(byte, 0..80), check).unwrap();
}

#[wasm_bindgen_test]
fn folds_as_its_twin_does() {
    let byte = prop_oneof![4 => select(&b"  \n\r\t+0129aZ\0\x80\xff"[..]), 1 => any::<u8>()];
    let check = |text: Vec<u8>| {
        let (mut wide, mut plain) = (vec![1; text.len() + 17], vec![1; text.len() + 1]);
        let lengths = (fold(&text, &mut wide, 1), fold_plain(&text, &mut plain, 1));
        prop_assert_eq!(&wide[..lengths.0], &plain[..lengths.1]);
        let merged = text.windows(2).filter(|pair| continues_run(pair[0], pair[1])).count();
        prop_assert_eq!(lengths.0, 1 + text.len() - merged);
        Ok(())
    };
    TestRunner::deterministic().run(&vec(byte, 0..400), check).unwrap();
}

#[wasm_bindgen_test]
fn scans_as_its_twin_does() {
    let byte = prop_oneof![4 => select(&b"az_ \n0`{\x80"[..]), 1 => any::<u8>()];
    let check = |(bytes, length): (Vec<u8>, usize)| {
        let frame: Frame = bytes.try_into().unwrap();
        let (mut wide, mut plain) = ([0; BLOCK], [0; BLOCK]);
        prop_assert_eq!(scan(&frame, length, &mut wide), scan_plain(&frame, length, &mut plain));
        prop_assert_eq!(&wide[..length], &plain[..length]);
        Ok(())
    };
    TestRunner::deterministic().run(&(vec(byte, size_of::<Frame>()), 0..=BLOCK), check).unwrap();
}

#[wasm_bindgen_test]
fn writes_steps_as_its_twin_does() {
    let check = |list: Vec<(u32, u8, u8, u8, u8)>| {
        let (mut tokens, mut context) = (Tokens::default(), Context { kinds: 7, gaps: 9, hash: 11 });
        tokens.follow(context);
        for (index, &(hash, kind, gap, start, end)) in (0..).zip(&list) {
            context = context.followed_by(hash, kind, gap % 3);
            tokens.set(index, context, start, end);
        }
        let (mut wide, mut plain) = ([Step::default(); 256], [Step::default(); 256]);
        tokens.write_steps(list.len() as u8, &mut wide);
        tokens.write_steps_plain(list.len() as u8, &mut plain);
        prop_assert_eq!(&wide[..list.len()], &plain[..list.len()]);
        Ok(())
    };
    TestRunner::deterministic().run(&vec(any::<(u32, u8, u8, u8, u8)>(), 0..=BLOCK), check).unwrap();
}

#[wasm_bindgen_test]
fn mutes_a_phrase_from_its_fifth_time() {
    for period in 1..=9 {
        let (mut wide, mut plain) = (Repeats::default(), RepeatsPlain::default());
        // The second round shows that another token ends the muting.
        for index in (0..300).chain([u32::MAX]).chain(0..300) {
            let hash = if index == u32::MAX { index } else { (1 + index % period) << 24 };
            let is_muted = wide.push(hash);
            assert_eq!(is_muted, plain.push(hash));
            if index >= 4 * period {
                assert_eq!(is_muted, period <= 8 && index < u32::MAX, "{index} of {period}");
            } else if index < 3 * period {
                assert!(!is_muted, "{index} of {period}");
            }
        }
    }
}

#[wasm_bindgen_test]
fn weighs_as_its_twin_does() {
    // The last two lanes only rise or only fall, so their sums wrap and saturate.
    let table = table(|row, lane| match lane {
        6 => i8::MAX,
        7 => i8::MIN,
        _ => ((row * 8 + lane).wrapping_mul(0x9e37_79b1) >> 20) as i8,
    });
    let byte = (any::<u16>(), proptest::option::of(any::<[u16; ROWS_PER_STEP]>()));
    let input = (proptest::array::uniform8(0..=i16::MAX), vec(vec(byte, 0..=BLOCK), 1..4));
    let check = |(decay, blocks): (_, Vec<Vec<(u16, Option<_>)>>)| {
        let (mut wide, mut plain) = (Windows::new(decay), Windows::new(decay));
        for block in blocks {
            let bytes: Vec<u16> = block.iter().map(|byte| byte.0).collect();
            let ends = block.iter().zip(1..=u8::MAX);
            let steps: Vec<Step> = ends
                .filter_map(|(&(row, rows), end)| {
                    Some(Step { rows: rows?, start: end.saturating_sub(row as u8 % 9), end })
                })
                .collect();
            wide.advance(&table, &bytes, &steps);
            plain.advance_plain(&table, &bytes, &steps);
            prop_assert_eq!(&wide, &plain);
        }
        Ok(())
    };
    TestRunner::deterministic().run(&input, check).unwrap();
}

#[wasm_bindgen_test]
fn the_best_window_ignores_what_surrounds_it() {
    let table = table(|row, _| [0, 100, -120].get(row).copied().unwrap_or(0));
    let best = |bytes: &[u16]| {
        let steps: Vec<Step> =
            (0..bytes.len() as u8).map(|start| Step { start, end: start + 1, ..Step::default() }).collect();
        let mut windows = Windows::new([1 << 14; LANES]);
        windows.advance(&table, bytes, &steps);
        windows.take_best()
    };
    assert_eq!(best(&[1, 1, 1]), [175; LANES]);
    assert_eq!(best(&[2, 2, 2, 1, 1, 1, 2, 2]), [175; LANES]);
}
