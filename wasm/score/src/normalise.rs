//! Undoes the disguises that leave an attack's meaning intact.

use crate::escapes;
use crate::features::PADDING;
use crate::fields::append;
use merlon_simd::fold::{continues_run, escape_starts, fold, is_literal};
use merlon_simd::trigrams::BEFORE;
use merlon_simd::{find, find_ignoring_case};
use std::ops::Range;

/// Normalised text lies between these two. Folding leaves no other byte with their values.
pub const START: u8 = 1;
pub const END: u8 = 2;
const MAX_LAYERS: usize = 5;
pub(crate) const LONGEST_READ_TWICE: usize = 2048;

/// Text being rewritten. With `TRACE` it also holds where in the value each byte came from.
#[derive(Default)]
struct Text<const TRACE: bool> {
    bytes: Vec<u8>,
    origins: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Source<'a> {
    bytes: &'a [u8],
    origins: &'a [usize],
}

impl<const TRACE: bool> Text<TRACE> {
    fn source(&self) -> Source<'_> {
        Source { bytes: &self.bytes, origins: &self.origins }
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.origins.clear();
    }

    fn copy(&mut self, from: Source, range: Range<usize>) {
        if range.is_empty() {
            return;
        }
        append(&mut self.bytes, from.bytes, range.clone());
        if TRACE {
            self.origins.extend_from_slice(&from.origins[range]);
        }
    }

    fn put(&mut self, byte: u8, from: Source, at: usize) {
        self.bytes.push(byte);
        if TRACE {
            self.origins.push(from.origins[at]);
        }
    }

    /// Becomes `from` with one layer of escapes undone. False, and unusable, if there were none.
    fn decode(&mut self, from: Source, looks: &mut usize) -> bool {
        self.clear();
        let mut copied = 0;
        for chunk in (0..from.bytes.len()).step_by(16) {
            let mut starts = escape_starts(&from.bytes[chunk..]);
            *looks += 1 + starts.count_ones() as usize;
            while starts != 0 {
                let start = chunk + starts.trailing_zeros() as usize;
                starts &= starts - 1;
                if start >= copied
                    && let Some((byte, length)) = escapes::read(&from.bytes[start..])
                {
                    self.copy(from, copied..start);
                    self.put(byte, from, start);
                    copied = start + length;
                }
            }
        }
        if copied > 0 {
            self.copy(from, copied..from.bytes.len());
        }
        copied > 0
    }

    /// Becomes `from` as a database reads it: a comment is a space, and MySQL runs what is inside
    /// `/*!50000 ... */`. False, and unusable, if there was no comment.
    #[inline(never)]
    fn strip_comments(&mut self, from: Source) -> bool {
        self.clear();
        let mut at = 0;
        while let Some(open) = find(&from.bytes[at..], b"/*").map(|found| at + found) {
            let Some(length) = find(&from.bytes[open + 2..], b"*/") else {
                break;
            };
            let close = open + 2 + length;
            self.copy(from, at..open);
            self.put(b' ', from, open);
            if let [b'!', code @ ..] = &from.bytes[open + 2..close] {
                let version = code.iter().take_while(|byte| byte.is_ascii_digit()).count();
                self.copy(from, open + 3 + version..close);
                self.put(b' ', from, close);
            }
            at = close + 2;
        }
        if at > 0 {
            self.copy(from, at..from.bytes.len());
        }
        at > 0
    }

    /// Folds `from` between the two marks, and returns the result's length. `bytes` only grows.
    fn fold(&mut self, from: Source, value_length: usize) -> usize {
        let room = BEFORE + from.bytes.len() + 2 + PADDING;
        if self.bytes.len() < room {
            self.bytes.resize(room, START);
        }
        let text = &mut self.bytes[BEFORE..];
        let end = fold(from.bytes, text, 1);
        text[end] = END;
        if TRACE {
            let kept = |&at: &usize| at == 0 || !continues_run(from.bytes[at - 1], from.bytes[at]);
            let origins = (0..from.bytes.len()).filter(kept).map(|at| from.origins[at]);
            self.origins = [0].into_iter().chain(origins).chain([value_length; 2]).collect();
        }
        end + 1
    }
}

/// One way to read a value.
#[derive(Clone, Copy)]
pub struct Reading<'a> {
    pub text: &'a [u8],
    /// The text from [`BEFORE`] on, and then arbitrary bytes, so that wide loads need no special last case.
    pub padded: &'a [u8],
    /// When tracing: the position in the value of each byte of `text`, and then the value's length.
    pub origins: &'a [usize],
}

/// Its buffers are reused, so it allocates only for a value longer than any before.
pub struct Normaliser<const TRACE: bool = false> {
    decoded: Text<TRACE>,
    spare: Text<TRACE>,
    folded: Text<TRACE>,
    has_escapes: bool,
    /// How many times an escape was looked for or read in the last value.
    pub(crate) looks: usize,
    pub(crate) longest_read_twice: usize,
}

impl<const TRACE: bool> Default for Normaliser<TRACE> {
    fn default() -> Self {
        Self {
            decoded: Text::default(),
            spare: Text::default(),
            folded: Text::default(),
            looks: 0,
            has_escapes: false,
            longest_read_twice: LONGEST_READ_TWICE,
        }
    }
}

impl<const TRACE: bool> Normaliser<TRACE> {
    /// Gives the value's normal form. One with SQL comments is given twice, with and without them,
    /// since what a database skips may be an attack on a browser or a shell. That doubles the work, so a
    /// long value's comments are left to the SQL tokeniser.
    pub fn read(&mut self, value: &[u8], mut each: impl FnMut(Reading)) {
        let positions: Vec<usize> = if TRACE { (0..value.len()).collect() } else { Vec::new() };
        let mut source = Source { bytes: value, origins: &positions };
        let mut has_comments = false;
        (self.has_escapes, self.looks) = (false, 0);
        if !is_literal(value) {
            self.decode(source);
            if self.has_escapes {
                source = self.decoded.source();
            }
            has_comments = source.bytes.len() <= self.longest_read_twice && self.spare.strip_comments(source);
        }
        loop {
            let length = self.folded.fold(source, value.len());
            let Text { bytes: padded, origins } = &self.folded;
            each(Reading { text: &padded[BEFORE..][..length], padded, origins });
            if !std::mem::take(&mut has_comments) {
                break;
            }
            source = self.spare.source();
        }
    }

    /// The last value with its escapes undone, if it had any.
    #[must_use]
    pub fn decoded(&self) -> Option<&[u8]> {
        self.has_escapes.then_some(&self.decoded.bytes)
    }

    #[inline(never)]
    fn decode(&mut self, value: Source) {
        self.has_escapes = self.decoded.decode(value, &mut self.looks);
        for _ in 1..MAX_LAYERS {
            if !self.has_escapes || !self.spare.decode(self.decoded.source(), &mut self.looks) {
                break;
            }
            std::mem::swap(&mut self.decoded, &mut self.spare);
        }
    }
}

/// The bytes of a value that read as `text`, which is in lower case, as they stand or once decoded.
pub(crate) fn locate(value: &[u8], text: &[u8]) -> Option<Range<usize>> {
    if let Some(at) = find_ignoring_case(value, text) {
        return Some(at..at + text.len());
    }
    let mut normaliser = Normaliser::<true>::default();
    normaliser.decode(Source { bytes: value, origins: &Vec::from_iter(0..value.len()) });
    let at = find_ignoring_case(normaliser.decoded()?, text)?;
    let origin = |at: usize| normaliser.decoded.origins.get(at).copied().unwrap_or(value.len());
    Some(origin(at)..origin(at + text.len()))
}
