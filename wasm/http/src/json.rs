//! JSON as a stream of events, without recursion: an attacker chooses its depth, and a document
//! refused for being deep would go unread.

use crate::Range;
use crate::escapes::{hex_value, surrogate_pair};
use merlon_simd::fold::find_byte;
use merlon_simd::{ByteClass, find_in_class};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";
const QUOTE_OR_BACKSLASH: ByteClass = ByteClass::of(b"\"\\");
const ENDS_STRICT_TEXT: ByteClass = QUOTE_OR_BACKSLASH.with_range(0, 0x1f);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    /// One document, by RFC 8259.
    Strict,
    /// Also what some origin would take: documents in a row, trailing commas, odd numbers, any byte or
    /// escape in a string, and a last string that is cut off.
    Lenient,
}

/// A string's range is what stands between its quotes, still escaped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Event {
    OpenObject,
    OpenArray,
    Close,
    Key(Range),
    String(Range),
    /// A number, `true`, `false` or `null`.
    Literal(Range),
}

/// Why there are no more events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Whole,
    /// Sound up to the end of the text, which came too soon.
    CutOff,
    Malformed,
}

#[derive(Clone, Copy, PartialEq)]
enum Expect {
    Value,
    Key,
    Colon,
    /// A comma or a closing bracket.
    Next,
}

pub struct Reader<'a> {
    text: &'a [u8],
    syntax: Syntax,
    at: usize,
    expect: Expect,
    /// Whether a closing bracket may stand in place of the key or value that is expected.
    may_close: bool,
    /// The closing bracket of each open container.
    closers: &'a mut [u8],
    depth: usize,
}

impl<'a> Reader<'a> {
    /// `scratch` is at least as long as the text.
    pub fn new(text: &'a [u8], syntax: Syntax, scratch: &'a mut [u8]) -> Self {
        let at = if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
        Self { text, syntax, at, expect: Expect::Value, may_close: false, closers: scratch, depth: 0 }
    }

    /// How many containers are open.
    #[must_use]
    pub fn depth(&self) -> usize {
        self.depth
    }

    #[inline]
    pub fn event(&mut self) -> Result<Event, End> {
        let is_lenient = self.syntax == Syntax::Lenient;
        loop {
            let Some(&byte) = self.text.get(self.at) else {
                let is_whole = self.depth == 0 && self.expect == Expect::Next && self.at == self.text.len();
                return Err(if is_whole { End::Whole } else { End::CutOff });
            };
            self.at += 1;
            let closer = self.depth.checked_sub(1).map(|top| self.closers[top]);
            match (byte, self.expect) {
                (b' ' | b'\t' | b'\r' | b'\n', _) => {}
                (b'{' | b'[', Expect::Value) => return Ok(self.open(byte)),
                (b'{' | b'[', Expect::Next) if is_lenient && closer.is_none() => return Ok(self.open(byte)),
                (_, expect) if Some(byte) == closer && (expect == Expect::Next || self.may_close) => {
                    (self.depth, self.expect) = (self.depth - 1, Expect::Next);
                    return Ok(Event::Close);
                }
                (b',', Expect::Next) if closer.is_some() => {
                    self.expect = if closer == Some(b'}') { Expect::Key } else { Expect::Value };
                    self.may_close = is_lenient;
                }
                (b':', Expect::Colon) => self.expect = Expect::Value,
                (b'"', Expect::Key) => {
                    (self.expect, self.may_close) = (Expect::Colon, false);
                    return self.string().map(Event::Key);
                }
                (b'"', Expect::Value) => {
                    self.expect = Expect::Next;
                    return self.string().map(Event::String);
                }
                (b'-' | b'0'..=b'9' | b't' | b'f' | b'n', Expect::Value) => {
                    self.expect = Expect::Next;
                    return self.literal().map(Event::Literal);
                }
                _ => return Err(End::Malformed),
            }
        }
    }

    fn open(&mut self, bracket: u8) -> Event {
        let (closer, expect, event) = match bracket {
            b'{' => (b'}', Expect::Key, Event::OpenObject),
            _ => (b']', Expect::Value, Event::OpenArray),
        };
        self.closers[self.depth] = closer;
        (self.depth, self.expect, self.may_close) = (self.depth + 1, expect, true);
        event
    }

    fn string(&mut self) -> Result<Range, End> {
        let (start, is_strict) = (self.at, self.syntax == Syntax::Strict);
        let stops = if is_strict { &ENDS_STRICT_TEXT } else { &QUOTE_OR_BACKSLASH };
        while let Some(found) = self.text.get(self.at..).and_then(|rest| find_in_class(rest, stops)) {
            self.at += found;
            if self.text[self.at] == b'"' {
                self.at += 1;
                return Ok(start..self.at - 1);
            }
            self.at += if is_strict { escape(&self.text[self.at..]).ok_or(End::Malformed)?.0 } else { 2 };
        }
        // Past the end, so that the next step reports the cut.
        self.at = self.text.len() + 1;
        if is_strict { Err(End::CutOff) } else { Ok(start..self.text.len()) }
    }

    fn literal(&mut self) -> Result<Range, End> {
        let start = self.at - 1;
        let goes_on = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.');
        self.at += self.text[self.at..].iter().take_while(goes_on).count();
        let word = &self.text[start..self.at];
        let is_sound = self.syntax == Syntax::Lenient
            || matches!(word, b"true" | b"false" | b"null")
            || after_number(word).is_some_and(<[u8]>::is_empty);
        is_sound.then_some(start..self.at).ok_or(End::Malformed)
    }

    /// Reads all that is left.
    pub fn finish(&mut self) -> End {
        loop {
            if let Err(end) = self.event() {
                return end;
            }
        }
    }

    /// Reads one value, and returns its text. None at a closing bracket or an error.
    pub fn skip_value(&mut self) -> Option<Range> {
        let depth = self.depth;
        let start = match self.event().ok()? {
            Event::Close | Event::Key(_) => return None,
            Event::OpenObject | Event::OpenArray => self.at - 1,
            Event::String(inside) => inside.start - 1,
            Event::Literal(word) => word.start,
        };
        while self.depth > depth {
            self.event().ok()?;
        }
        Some(start..self.at.min(self.text.len()))
    }
}

fn after_number(word: &[u8]) -> Option<&[u8]> {
    fn after_digits(text: &[u8]) -> Option<&[u8]> {
        let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then(|| &text[count..])
    }
    let whole = word.strip_prefix(b"-").unwrap_or(word);
    let mut rest = whole.strip_prefix(b"0").or_else(|| after_digits(whole))?;
    if let [b'.', fraction @ ..] = rest {
        rest = after_digits(fraction)?;
    }
    match rest {
        [b'e' | b'E', b'+' | b'-', exponent @ ..] | [b'e' | b'E', exponent @ ..] => after_digits(exponent),
        _ => Some(rest),
    }
}

/// The length and the meaning of the escape that `text` starts with.
#[inline]
fn escape(text: &[u8]) -> Option<(usize, char)> {
    let unit = |at: usize| hex_value(text.get(at..at + 6)?.strip_prefix(b"\\u")?);
    let character = match text.strip_prefix(b"\\")?.first()? {
        &same @ (b'"' | b'\\' | b'/') => char::from(same),
        b'b' => '\x08',
        b'f' => '\x0c',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => {
            let first = unit(0)?;
            let pair =
                unit(6).and_then(|second| surrogate_pair(first, second)).map(|character| (12, character));
            return pair.or(Some((6, char::from_u32(first).unwrap_or(char::REPLACEMENT_CHARACTER))));
        }
    };
    Some((2, character))
}

/// Gives the text of a string, piece by piece. An escape that JSON lacks keeps its backslash.
#[inline]
pub fn unescape(mut string: &[u8], mut each: impl FnMut(&[u8])) {
    while let Some(at) = find_byte(string, b'\\') {
        let (length, character) = escape(&string[at..]).unwrap_or((1, '\\'));
        if at > 0 {
            each(&string[..at]);
        }
        each(character.encode_utf8(&mut [0; 4]).as_bytes());
        string = &string[at + length..];
    }
    each(string);
}
