//! Caps the time that one request can take. Work is counted in tokens: the time that the model takes
//! to weigh one.
//!
//! The prices are rough. They were fitted to the bodies in `bench/score/inputs.ts`.

use crate::attack::Attack;
use crate::model::CLASSES;

/// What a request may cost. When that is spent nothing more is vouched for, so that a heap of decoys
/// neither hides an attack nor takes long.
const MOST: usize = 300_000;
/// Anything longer than a body's prefix, such as a value that `merlon score` is given, gets more in proportion.
const MOST_FOR_A_KILOBYTE: usize = MOST / 128;
/// Of that, what faint suspects may cost. The rest of them are passed over.
const MOST_FOR_FAINT: usize = 100_000;
/// Faint suspects leave this much for each byte that is still to be read, which few honest bodies pass.
const KEPT_FOR_A_BYTE: usize = 2;

/// To split off a value, and see whether it needs weighing.
pub const FIELD: usize = 2;
/// The same for a part of one, which is also decoded.
pub const PART: usize = 6;
/// The same for Base64.
pub const BASE64: usize = 12;
/// To put a value in the LRU.
pub const CACHING: usize = 8;
/// To find out what a field's name makes of a score.
pub const NAME: usize = 6;
/// To start the model.
const WEIGHING: usize = 6;
/// To start undoing escapes.
const DECODING: usize = 10;
/// To start unwrapping.
const UNWRAPPING: usize = 8;
/// To start the tokeniser of a class with no model.
const RIGID: usize = 3;
/// Most of those read no further than this.
const RIGID_LEAD: usize = 256;
/// These take twice as long as the others.
const COSTLY: u16 = 1 << Attack::Nosqli as u16 | 1 << Attack::Crlf as u16;
/// To start the tokeniser of one of the model's classes.
const START: usize = 64;
/// Those tokenisers make more passes over a text of up to this length.
const SHORT_TEXT: usize = 400;
/// What the tokeniser of each of those takes for two tokens.
const READING: [usize; CLASSES] = [5, 2, 4, 1];
/// What the tokeniser of paths may take to look into a folder.
const SLASH: usize = 10;
/// So many bytes cost as much as a token, in each pass over them.
const BYTES: usize = 8;

#[derive(Clone, Copy)]
pub struct Work {
    most: usize,
    spent: usize,
    on_faint: usize,
    /// At most this many bytes of the request are still to be scored.
    unread: usize,
}

impl Work {
    pub fn of_request(bytes: usize) -> Self {
        Self { most: MOST.max(bytes / 1024 * MOST_FOR_A_KILOBYTE), spent: 0, on_faint: 0, unread: bytes }
    }

    #[inline]
    pub fn add(&mut self, price: usize) {
        self.spent += price;
    }

    /// Takes a value of the request itself, and the separator after it.
    #[inline]
    pub fn add_field(&mut self, bytes: usize) {
        self.add_part(FIELD, bytes);
    }

    /// A value's parts are still to be read, so work is kept for them too. Gives what `end_parts` takes.
    #[inline]
    pub fn begin_parts(&mut self, bytes: usize) -> usize {
        let after = self.unread;
        self.unread += bytes;
        after
    }

    #[inline]
    pub fn add_part(&mut self, price: usize, bytes: usize) {
        (self.spent, self.unread) = (self.spent + price, self.unread.saturating_sub(bytes + 1));
    }

    #[inline]
    pub fn end_parts(&mut self, unread: usize) {
        self.unread = unread;
    }

    /// Whether this much is left.
    #[inline]
    pub fn has(&self, price: usize) -> bool {
        self.spent + price <= self.most
    }

    /// Whether enough is left to weigh a text. Its tokens are not known until then, but it has no more
    /// than its bytes, nor than two for each byte that is not a letter.
    #[inline]
    pub fn may_weigh(&self, text: &[u8]) -> bool {
        self.has(text.len()) || self.has(2 * text.iter().filter(|byte| !byte.is_ascii_alphabetic()).count())
    }

    #[inline]
    fn pay(&mut self, price: usize) -> bool {
        let is_affordable = self.has(price);
        self.spent += if is_affordable { price } else { 0 };
        is_affordable
    }

    #[inline]
    pub fn pay_to_unwrap(&mut self, bytes: usize) -> bool {
        self.pay(UNWRAPPING + bytes / BYTES)
    }

    /// `looks` is how many times an escape was looked for.
    #[inline]
    pub fn add_weighing(&mut self, bytes: usize, tokens: usize, looks: usize) {
        self.spent += WEIGHING + bytes / BYTES + tokens + if looks > 0 { DECODING + looks / 2 } else { 0 };
    }

    /// `classes` has a bit for each. Their tokenisers stop at few of a long text's tokens.
    #[inline]
    pub fn add_rigid(&mut self, classes: u16, bytes: usize, tokens: usize) {
        // Honest values mark a few classes, and one that marks many has many places to stop at.
        let count = (classes & COSTLY).count_ones() as usize + classes.count_ones() as usize;
        self.spent += (count + count.saturating_sub(4)) * (RIGID + bytes.min(RIGID_LEAD) / 12) + tokens / 8;
    }

    /// `readings` is how many forms of the text the class's tokeniser will read.
    #[inline]
    pub fn pay_to_confirm(
        &mut self,
        class: usize,
        text: &[u8],
        tokens: usize,
        readings: usize,
        is_strong: bool,
    ) -> bool {
        let bytes = text.len();
        let mut price = START + (tokens + bytes.min(SHORT_TEXT) / 3) * READING[class] / 2;
        if class == Attack::Traversal as usize && bytes > SHORT_TEXT {
            price += SLASH * text.iter().filter(|byte| matches!(byte, b'/' | b'\\')).count();
        }
        let price = price * readings;
        if is_strong {
            // Source code is a strong suspect in most classes, and is blocked if it cannot pay. A long text
            // costs no more than its price, so it is let off some.
            return self.pay(if bytes > SHORT_TEXT { price - price / 4 } else { price });
        }
        // A short text can be made to cost half as much again. That must not block an honest one, so only
        // faint suspects pay it.
        let dearest = if bytes <= SHORT_TEXT { price + price / 2 } else { price };
        let is_affordable =
            self.on_faint + price <= MOST_FOR_FAINT && self.has(dearest + self.unread * KEPT_FOR_A_BYTE);
        if is_affordable {
            (self.on_faint, self.spent) = (self.on_faint + price, self.spent + dearest);
        }
        is_affordable
    }
}
