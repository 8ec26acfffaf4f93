//! Digests, UUIDs and signed URLs.

use hmac::{Hmac, Mac};
use sha2::{Digest, Sha256};

use super::encodings::{Decoding, encode_base64, url_decode};
use crate::heap::{Heap, Span, Value};

const TIME_DIGITS: usize = 10;
const SHORTEST_MAC: usize = 43;

pub fn sha256(bytes: &[u8]) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

/// A number from `least` up to but not including `end`. `None` if every seed is missing.
pub fn hash_in_range(heap: &Heap, least: i64, end: i64, seeds: &[Value]) -> Option<i64> {
    let mut present = seeds.iter().filter(|&&seed| seed != Value::Missing).peekable();
    present.peek()?;
    let mut hasher = Sha256::new();
    for seed in present {
        match *seed {
            Value::Int(number) => hasher.update(number.to_le_bytes()),
            Value::String(bytes) | Value::Ip(bytes) => {
                hasher.update((bytes.len() as u64).to_le_bytes());
                hasher.update(heap.text(bytes));
            }
            _ => return None,
        }
    }
    let hash = u64::from_le_bytes(*hasher.finalize().first_chunk()?);
    Some(least.wrapping_add_unsigned(hash.checked_rem(end.abs_diff(least))?))
}

/// Takes its bits from the first 16 bytes of the seed, or from the digest of a shorter one.
pub fn uuid(heap: &mut Heap, seed: Span) -> Span {
    let seed = heap.text(seed);
    let mut bytes: [u8; 16] = seed.first_chunk().copied().unwrap_or_else(|| {
        let digest = sha256(seed);
        std::array::from_fn(|at| digest[at])
    });
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    let start = heap.mark();
    for (at, byte) in bytes.into_iter().enumerate() {
        let dash = if matches!(at, 4 | 6 | 8 | 10) { "-" } else { "" };
        heap.push_display(format_args!("{dash}{byte:02x}"));
    }
    heap.since(start)
}

/// A message, a separator, ten digits of Unix time, `-` and a MAC.
pub struct Token {
    pub key: Span,
    pub text: Span,
    pub separator: i64,
    pub url_safe: bool,
}

impl Token {
    /// The token's time, if its MAC is right.
    pub fn signed_at(&self, heap: &mut Heap) -> Option<i64> {
        let text = heap.text(self.text);
        // Standard Base64 has no dash, and the URL-safe form has a fixed length.
        let latest_dash = text.len().checked_sub(SHORTEST_MAC + 1)?;
        let dash = text[..=latest_dash].iter().rposition(|&byte| byte == b'-')?;
        let (before, digits) = text[..dash].split_last_chunk::<TIME_DIGITS>()?;
        let message = &before[..before.len().checked_sub(self.separator.try_into().ok()?)?];
        let time = digits
            .iter()
            .try_fold(0, |time, &digit| Some(time * 10 + i64::from(char::from(digit).to_digit(10)?)))?;

        let mac = Hmac::<Sha256>::new_from_slice(heap.text(self.key))
            .ok()?
            .chain_update(message)
            .chain_update(digits);
        let expected = heap.push(&mac.finalize().into_bytes());
        let expected = encode_base64(heap, expected, self.url_safe, !self.url_safe)?;
        let given = self.text.from(dash + 1);
        let given = if self.url_safe { given } else { url_decode(heap, given, Decoding::default()) };
        // Comparing digests takes a time that says nothing about how much of the MAC was right.
        (sha256(heap.text(given)) == sha256(heap.text(expected))).then_some(time)
    }
}
