//! The `name=value` pairs of a query, a URL-encoded form or a Cookie header.

use crate::{Range, cut};

/// Both are still encoded.
pub struct Pair {
    pub name: Range,
    /// None if there is no `=`.
    pub value: Option<Range>,
}

/// A cursor over the pairs that are not blank.
pub struct Pairs {
    separator: u8,
    at: usize,
}

impl Pairs {
    pub const FORM: Self = Self { separator: b'&', at: 0 };
    pub const COOKIES: Self = Self { separator: b';', at: 0 };

    #[inline]
    pub fn next(&mut self, text: &[u8]) -> Option<Pair> {
        while self.at < text.len() {
            let (pair, _) = cut(text, self.at..text.len(), self.separator);
            self.at = pair.end + 1;
            if !text[pair.clone()].trim_ascii_start().is_empty() {
                let (name, value) = cut(text, pair, b'=');
                return Some(Pair { name, value });
            }
        }
        None
    }
}
