//! The hash of a text: its set of 4-grams, projected at random onto 144 axes and scaled to a set length.
//!
//! Such a projection keeps angles, so two hashes are close when their texts share most of their 4-grams.
//! Owners store these hashes. Any change to what a text hashes to would leave their lists matching nothing.

use merlon_http::escapes::{Decoding, percent_decode};

use crate::normalise::{BREAK, for_each_symbol};
use crate::{HASH_BYTES, Hash};

/// How much of a text is read. Percent-encoding can make this as little as [`MOST_SYMBOLS`].
pub const TEXT_BYTES: usize = 16 << 10;
/// Longer texts in one language come to share most of their 4-grams.
const MOST_SYMBOLS: usize = 2048;
/// With fewer, one common phrase would make two texts alike.
pub const LEAST_GRAMS: usize = 24;

/// The Euclidean length of a hash, measured from the middle.
const RADIUS: f32 = 500.0;
/// Shorter texts are more often alike by chance. Each 4-gram short of this lengthens the hash, so that they
/// must share more to come as near.
const AMPLE_GRAMS: usize = 128;
const RADIUS_FOR_A_GRAM: f32 = 1.5;
/// Bytes are multiples of this, which costs a hundredth of the precision and lets the search read half of each.
const STEP: f32 = 16.0;
/// Each 4-gram moves one axis in each of this many groups, so that even a short text moves most axes.
const GROUPS: usize = 4;
const GROUP_AXES: usize = HASH_BYTES / GROUPS;

/// Form values reach rules still encoded, and must hash as the text that was typed.
const DECODING: Decoding = Decoding { plus: true, repeat: true, unicode: false };

/// The finaliser of SplitMix64.
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// `None` for a text that is too short to be told from others.
#[must_use]
pub fn hash(text: &[u8]) -> Option<Hash> {
    // An ideograph is three bytes and two symbols, so no text has more symbols than bytes.
    if text.len() < LEAST_GRAMS {
        return None;
    }
    let text = &text[..text.len().min(TEXT_BYTES)];
    if !text.contains(&b'%') {
        return project(text);
    }
    let mut decoded = vec![0; text.len()];
    let length = percent_decode(text, &mut decoded, DECODING);
    project(&decoded[..length])
}

fn project(text: &[u8]) -> Option<Hash> {
    let mut axes = [0i16; HASH_BYTES];
    // Each 4-gram counts once, or the commonest would decide the hash.
    let mut seen = [0u64; 1 << 10];
    let (mut window, mut symbols, mut grams) = (u64::from(BREAK), 1, 0);
    for_each_symbol(text, |symbol| {
        window = window << 16 | u64::from(symbol);
        symbols += 1;
        let bits = mix(window);
        let slot = (bits.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 48) as usize;
        let (word, bit) = (&mut seen[slot / 64], 1 << (slot % 64));
        if symbols >= 4 && *word & bit == 0 {
            *word |= bit;
            grams += 1;
            for (group, axes) in axes.as_chunks_mut::<GROUP_AXES>().0.iter_mut().enumerate() {
                let draw = (bits >> (16 * group)) as u16;
                axes[(usize::from(draw) * GROUP_AXES) >> 16] += (draw & 1) as i16 * 2 - 1;
            }
        }
        symbols < MOST_SYMBOLS
    });
    if grams < LEAST_GRAMS {
        return None;
    }
    let squared: i32 = axes.iter().map(|&axis| i32::from(axis).pow(2)).sum();
    let radius = RADIUS + RADIUS_FOR_A_GRAM * AMPLE_GRAMS.saturating_sub(grams) as f32;
    let scale = radius / STEP / (squared.max(1) as f32).sqrt();
    Some(axes.map(|axis| (128.0 + STEP * (f32::from(axis) * scale).round_ties_even().clamp(-7.0, 7.0)) as u8))
}
