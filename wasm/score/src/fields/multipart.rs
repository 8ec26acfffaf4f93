//! The parts of a `multipart/form-data` body.

use super::body::{visit_file, visit_text};
use super::json::split_json;
use super::{Field, Parsed, Place, Scratch, Visit, find_ignoring_case, mentions, split_once};
use memchr::memmem::Finder;

pub(super) fn split_multipart(
    text: &[u8],
    content_type: &[u8],
    scratch: &mut Scratch,
    visit: Visit,
) -> Parsed {
    // Parsers disagree on which of two boundaries counts.
    let is_ambiguous = find_ignoring_case(content_type, "boundary=").count() > 1;
    let boundary = parameter(content_type, "boundary").filter(|found| !found.is_empty() && !is_ambiguous);
    let Some(boundary) = boundary else {
        return Parsed::Malformed;
    };
    let delimiter = [b"\n--", boundary].concat();
    let finder = Finder::new(&delimiter);
    let first = if text.starts_with(&delimiter[1..]) { Some(0) } else { finder.find(text).map(|at| at + 1) };
    let Some(first) = first else {
        return Parsed::Malformed;
    };
    visit_text(&text[..first], visit);

    let mut rest = &text[first + delimiter.len() - 1..];
    loop {
        if let Some(epilogue) = rest.strip_prefix(b"--") {
            visit_text(epilogue, visit);
            return Parsed::Whole;
        }
        let end = finder.find(rest);
        let part = &rest[..end.unwrap_or(rest.len())];
        let Some((head, content)) = split_head(part.strip_suffix(b"\r").unwrap_or(part)) else {
            return Parsed::Malformed;
        };
        visit_part(head, content, scratch, visit);
        let Some(end) = end else {
            return Parsed::CutOff;
        };
        rest = &rest[end + delimiter.len()..];
    }
}

/// Takes what follows a delimiter. None if that is not the end of its line.
fn split_head(part: &[u8]) -> Option<(&[u8], &[u8])> {
    let (padding, lines) = split_once(part, b'\n').unwrap_or((part, b""));
    if !padding.trim_ascii().is_empty() {
        return None;
    }
    let mut rest = lines;
    while let Some((line, after)) = split_once(rest, b'\n') {
        if matches!(line, b"" | b"\r") {
            return Some((&lines[..lines.len() - rest.len()], after));
        }
        rest = after;
    }
    Some((lines, b""))
}

fn visit_part(head: &[u8], content: &[u8], scratch: &mut Scratch, visit: Visit) {
    let lines = || head.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii);
    let is_disposition = |line: &&[u8]| find_ignoring_case(line, "content-disposition:").next() == Some(0);
    let disposition = lines().find(is_disposition).unwrap_or_default();
    // A part with two names is given none, so that an exception for one cannot cover the other.
    let is_named_once = parameters(head, "name").count() == 1;
    let name = parameter(disposition, "name").filter(|_| is_named_once).unwrap_or_default();
    let field = |value| Field { place: Place::Form, name, value };

    for line in lines() {
        visit(field(split_once(line, b':').map_or(line, |(_, value)| value.trim_ascii())));
    }
    visit(field(name));
    let filename = parameter(disposition, "filename").filter(|filename| !filename.is_empty());
    if let Some(filename) = filename {
        visit(field(filename));
        return visit_file(field(content), visit);
    }
    let mut visit_inner = |inner: Field| visit(Field { place: Place::Form, name, value: inner.value });
    if !mentions(head, "json") || split_json(content, &mut scratch.value, &mut visit_inner) != Parsed::Whole {
        visit(field(content));
    }
}

/// What follows each `name=` in a header, where it is a parameter's whole name.
fn parameters<'a>(header: &'a [u8], name: &'static str) -> impl Iterator<Item = &'a [u8]> {
    find_ignoring_case(header, name).filter_map(move |at| {
        let starts_parameter = header[..at].trim_ascii_end().ends_with(b";");
        let value = header[at + name.len()..].trim_ascii_start().strip_prefix(b"=");
        value.filter(|_| starts_parameter).map(<[u8]>::trim_ascii_start)
    })
}

/// A parameter's value. One inside another's quotes, as in `name="a; filename=b"`, does not count.
fn parameter<'a>(header: &'a [u8], name: &'static str) -> Option<&'a [u8]> {
    let value = parameters(header, name).next()?;
    let before = &header[..header.len() - value.len()];
    if memchr::memchr_iter(b'"', before).count() % 2 == 1 || before.contains(&b'\\') {
        return None;
    }
    let (value, end) = value.strip_prefix(b"\"").map_or((value, b';'), |quoted| (quoted, b'"'));
    Some(split_once(value, end).map_or(value, |(value, _)| value).trim_ascii_end())
}
