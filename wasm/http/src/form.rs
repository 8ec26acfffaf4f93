//! The `name=value` pairs of a query, a URL-encoded form or a Cookie header.

use crate::{Range, cut};
use merlon_simd::ByteClass;

const EQUALS: ByteClass = ByteClass::of(b"=");

/// Both are still encoded.
pub struct Pair {
    pub name: Range,
    /// None if there is no `=`.
    pub value: Option<Range>,
}

/// A cursor over the pairs that are not blank.
pub struct Pairs {
    separator: ByteClass,
    at: usize,
}

impl Pairs {
    pub const FORM: Self = Self { separator: ByteClass::of(b"&"), at: 0 };
    pub const COOKIES: Self = Self { separator: ByteClass::of(b";"), at: 0 };

    #[inline]
    pub fn next(&mut self, text: &[u8]) -> Option<Pair> {
        while self.at < text.len() {
            let (pair, _) = cut(text, self.at..text.len(), &self.separator);
            self.at = pair.end + 1;
            if !text[pair.clone()].trim_ascii_start().is_empty() {
                let (name, value) = cut(text, pair, &EQUALS);
                return Some(Pair { name, value });
            }
        }
        None
    }
}
