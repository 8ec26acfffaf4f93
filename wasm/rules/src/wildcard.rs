//! Whole-value globs.

use std::ops::Range;

use merlon_simd as simd;

use crate::syntax::Bytes;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wildcard {
    /// The text before, between and after the stars. There is always one more piece than stars.
    pub pieces: Box<[Bytes]>,
    pub ignore_case: bool,
}

impl Wildcard {
    pub fn parse(pattern: &[u8], ignore_case: bool) -> Result<Self, &'static str> {
        let mut pieces = Vec::new();
        let mut piece = Vec::new();
        let mut bytes = pattern.iter();
        while let Some(&byte) = bytes.next() {
            match byte {
                b'*' if piece.is_empty() && !pieces.is_empty() => {
                    return Err("a wildcard cannot hold `**`; one `*` already matches slashes too");
                }
                b'*' => pieces.push(std::mem::take(&mut piece).into()),
                b'\\' => match bytes.next() {
                    Some(&escaped @ (b'*' | b'\\')) => piece.push(escaped),
                    _ => return Err(r"in a wildcard a backslash must be followed by `*` or `\`"),
                },
                _ => piece.push(byte),
            }
        }
        pieces.push(piece.into());
        Ok(Self { pieces: pieces.into(), ignore_case })
    }

    pub fn matches(&self, text: &[u8]) -> bool {
        self.capture(text, |_| ())
    }

    /// Reports what each star took, left to right. Placing each piece as early as it fits never loses a match,
    /// so nothing is tried twice.
    pub fn capture(&self, text: &[u8], mut star: impl FnMut(Range<usize>)) -> bool {
        let equal = |a: &[u8], b: &[u8]| {
            if self.ignore_case { simd::equal_ignoring_case(a, b) } else { simd::equal(a, b) }
        };
        let find = if self.ignore_case { simd::find_ignoring_case } else { simd::find };
        let [first, middle @ .., last] = &*self.pieces else { return equal(text, &self.pieces[0]) };
        if text.len() < first.len() + last.len() {
            return false;
        }
        let (mut at, end) = (first.len(), text.len() - last.len());
        if !equal(&text[..at], first) || !equal(&text[end..], last) {
            return false;
        }
        for piece in middle {
            let Some(skipped) = find(&text[at..end], piece) else { return false };
            star(at..at + skipped);
            at += skipped + piece.len();
        }
        star(at..end);
        true
    }
}
