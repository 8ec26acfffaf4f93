//! The parts of a `multipart/*` body. Bare line feeds are accepted and a part that is cut short still
//! counts, since origins accept the first and the inspected prefix may end anywhere.

use crate::{Range, cut, trim};
use merlon_simd::{equal, equal_ignoring_case, find, find_ignoring_case};

/// The boundaries of a multipart Content-Type. Of several, some origins take the first and some the
/// last, so a body is read by both.
#[must_use]
pub fn boundaries(content_type: &[u8]) -> [Option<Range>; 2] {
    if find_ignoring_case(content_type, b"multipart/").is_none() {
        return [None, None];
    }
    let mut parameters = Parameters::of(0..content_type.len());
    let found = std::iter::from_fn(|| parameters.next(content_type, b"boundary"));
    let mut found = found.map(|parameter| parameter.value).filter(|value| !value.is_empty());
    let first = found.next();
    let text = |range: &Range| &content_type[range.clone()];
    let last = found.last().filter(|last| first.as_ref().map(text) != Some(text(last)));
    [first, last]
}

pub struct Part {
    pub headers: Range,
    pub content: Range,
}

/// A cursor over the parts of a body.
pub struct Parts {
    /// What comes before the first delimiter: the whole body, if it has none.
    pub preamble: Range,
    /// What follows the closing delimiter, once that has been read.
    pub epilogue: Option<Range>,
    /// Where the next part starts.
    next: Option<usize>,
}

impl Parts {
    #[must_use]
    pub fn of(body: &[u8], boundary: &[u8]) -> Self {
        let mut parts = Self { preamble: 0..0, epilogue: None, next: None };
        parts.preamble = parts.read_to_delimiter(body, boundary, 0);
        parts
    }

    pub fn next(&mut self, body: &[u8], boundary: &[u8]) -> Option<Part> {
        let start = self.next.take().filter(|&start| start < body.len())?;
        let part = self.read_to_delimiter(body, boundary, start);
        let mut rest = part.clone();
        while let (line, Some(after)) = cut(body, rest, b'\n') {
            if matches!(body[line.clone()], [] | [b'\r']) {
                return Some(Part { headers: part.start..line.start, content: after });
            }
            rest = after;
        }
        Some(Part { content: part.end..part.end, headers: part })
    }

    /// A delimiter is a whole line: a longer one that starts like it is content.
    fn read_to_delimiter(&mut self, body: &[u8], boundary: &[u8], start: usize) -> Range {
        let mut at = Some(start);
        while let Some(from) = at {
            let (line, after) = cut(body, from..body.len(), b'\n');
            let marked =
                body[line].strip_prefix(b"--").and_then(|line| line.split_at_checked(boundary.len()));
            if let Some((name, ending)) = marked
                && equal(name, boundary)
                && let ending @ (b"" | b"--") = ending.trim_ascii()
            {
                match ending {
                    b"" => self.next = after.map(|after| after.start),
                    _ => self.epilogue = Some(after.unwrap_or_default()),
                }
                let before = &body[start..from];
                let before =
                    before.strip_suffix(b"\r\n").or_else(|| before.strip_suffix(b"\n")).unwrap_or(before);
                return start..start + before.len();
            }
            at = after.and_then(|after| {
                let line_feed = after.start - 1;
                find(&body[line_feed..], b"\n--").map(|found| line_feed + found + 1)
            });
        }
        start..body.len()
    }
}

pub struct Header {
    /// Empty for a line without a colon, which is then all value.
    pub name: Range,
    pub value: Range,
}

impl Header {
    #[must_use]
    pub fn is(&self, body: &[u8], name: &[u8]) -> bool {
        equal_ignoring_case(&body[self.name.clone()], name)
    }
}

/// A cursor over a part's headers. A folded line belongs to the header before it.
pub struct Headers(Range);

impl Headers {
    #[must_use]
    pub fn of(part: &Part) -> Self {
        Self(part.headers.clone())
    }

    pub fn next(&mut self, body: &[u8]) -> Option<Header> {
        let start = self.0.clone().next()?;
        loop {
            let (line, after) = cut(body, self.0.clone(), b'\n');
            self.0 = after.unwrap_or_default();
            if !matches!(body[self.0.clone()], [b' ' | b'\t', ..]) {
                return Some(match cut(body, start..line.end, b':') {
                    (name, Some(value)) => Header { name: trim(body, name), value: trim(body, value) },
                    (line, None) => Header { name: 0..0, value: trim(body, line) },
                });
            }
        }
    }
}

pub struct Parameter {
    pub value: Range,
    /// Whether it came as `name*=UTF-8''...`, and so is percent-encoded.
    pub is_encoded: bool,
}

/// A cursor over the `; name=value` parameters of a header's value.
pub struct Parameters(Range);

impl Parameters {
    #[must_use]
    pub fn of(value: Range) -> Self {
        Self(value)
    }

    /// The next one of this name. One inside another's quotes, as in `name="a; filename=b"`, is none.
    pub fn next(&mut self, text: &[u8], wanted: &[u8]) -> Option<Parameter> {
        loop {
            let (name, value) = self.any(text, wanted.len())?;
            let name = &text[name];
            if equal_ignoring_case(name, wanted) {
                return Some(Parameter { value, is_encoded: false });
            }
            if name.strip_suffix(b"*").is_some_and(|name| equal_ignoring_case(name, wanted)) {
                let after_charset = cut(text, value.clone(), b'\'').1;
                let after_language = after_charset.and_then(|rest| cut(text, rest, b'\'').1);
                return Some(Parameter { value: after_language.unwrap_or(value), is_encoded: true });
            }
        }
    }

    fn any(&mut self, text: &[u8], shortest: usize) -> Option<(Range, Range)> {
        let rest = cut(text, self.0.clone(), b';').1?;
        // Pieces that are too short for the name, and open no quotation, are passed over in one go.
        let bytes = &text[rest.clone()];
        let mut start = 0;
        for (at, &byte) in bytes.iter().enumerate() {
            start = if byte == b';' { at + 1 } else { start };
            if byte == b'"' || at + 1 - start >= shortest {
                break;
            }
        }
        let rest = rest.start + start..rest.end;
        let plain = cut(text, rest.clone(), b';').0;
        self.0 = plain.end..rest.end;
        let (name, value) = cut(text, plain, b'=');
        let mut value = trim(text, value.unwrap_or_default());
        if text[value.clone()].starts_with(b"\"") {
            let inside = value.start + 1..rest.end;
            let mut escaped = false;
            let closes = |&byte: &u8| {
                !std::mem::replace(&mut escaped, false) && {
                    escaped = byte == b'\\';
                    byte == b'"'
                }
            };
            let end = text[inside.clone()].iter().position(closes).map_or(inside.end, |at| inside.start + at);
            (value, self.0) = (inside.start..end, end..inside.end);
        }
        Some((trim(text, name), value))
    }
}
