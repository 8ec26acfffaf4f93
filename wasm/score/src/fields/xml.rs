//! The text and attributes of XML. Entities are left to the normaliser.

use super::{KeyPath, Parsed, Place, Visit, split_once};
use merlon_simd::find;
use merlon_simd::fold::find_byte;

/// Sections whose content is text, by how they open and close.
const SECTIONS: [(&[u8], &[u8]); 4] =
    [(b"<![CDATA[", b"]]>"), (b"<!--", b"-->"), (b"<?", b"?>"), (b"<!", b">")];

/// Elements that run or load something.
const ACTIVE: [&[u8]; 3] = [b"script", b"iframe", b"include"];

pub(super) fn split_xml(text: &[u8], visit: Visit) -> Parsed {
    let mut reader = Reader { path: KeyPath::default(), visit };
    let mut rest = text;
    loop {
        let start = find_byte(rest, b'<').unwrap_or(rest.len());
        // Indentation is no value, but a line break at the start of one matters.
        reader.value(rest[..start].trim_ascii_end());
        if start == rest.len() {
            return if reader.path.joined.is_empty() { Parsed::Whole } else { Parsed::CutOff };
        }
        match reader.markup(&rest[start..]) {
            Ok(after) => rest = after,
            Err(parsed) => return parsed,
        }
    }
}

struct Reader<'a> {
    path: KeyPath,
    visit: Visit<'a>,
}

/// What follows the markup that was read, or why reading stopped.
type Rest<'t> = Result<&'t [u8], Parsed>;

impl Reader<'_> {
    fn value(&mut self, value: &[u8]) {
        (self.visit)(self.path.field(Place::Xml, value));
    }

    fn markup<'t>(&mut self, text: &'t [u8]) -> Rest<'t> {
        if matches!(text, [_, b'!' | b'?', ..])
            && let Some((open, close)) = SECTIONS.iter().find(|(open, _)| text.starts_with(open))
        {
            let content = &text[open.len()..];
            let end = find(content, close);
            let length = open.len() + end.unwrap_or(content.len());
            // A declaration or an instruction is known by its opener.
            let start = if open.len() == 2 { 0 } else { open.len() };
            self.value(&text[start..length]);
            return end.map(|end| &content[end + close.len()..]).ok_or(Parsed::CutOff);
        }
        if let Some(closing) = text.strip_prefix(b"</") {
            self.path.pop();
            return expect(split_name(closing)?.1.trim_ascii_start(), b'>');
        }
        self.element(text)
    }

    fn element<'t>(&mut self, tag: &'t [u8]) -> Rest<'t> {
        let (name, mut rest) = split_name(&tag[1..])?;
        // Markup that would be run is an attack only as a whole.
        let local_name = name.rsplit(|&byte| byte == b':').next().unwrap_or(name);
        let mut is_active = ACTIVE.iter().any(|active| local_name.eq_ignore_ascii_case(active));
        self.path.push(name);
        loop {
            rest = rest.trim_ascii_start();
            if matches!(rest.first(), Some(b'>' | b'/')) {
                break;
            }
            let (attribute, after) = split_name(rest)?;
            is_active |= attribute.get(..2).is_some_and(|start| start.eq_ignore_ascii_case(b"on"));
            self.path.push(attribute);
            rest = self.attribute_value(expect(after.trim_ascii_start(), b'=')?.trim_ascii_start())?;
            self.path.pop();
        }
        let is_empty = rest[0] == b'/';
        rest = expect(&rest[usize::from(is_empty)..], b'>')?;
        if is_active {
            let content = find_byte(rest, b'<').unwrap_or(rest.len());
            self.value(&tag[..tag.len() - rest.len() + content]);
        }
        if is_empty {
            self.path.pop();
        }
        Ok(rest)
    }

    fn attribute_value<'t>(&mut self, text: &'t [u8]) -> Rest<'t> {
        let (&quote, quoted) = text.split_first().ok_or(Parsed::CutOff)?;
        if !matches!(quote, b'"' | b'\'') {
            return Err(Parsed::Malformed);
        }
        let closed = split_once(quoted, quote);
        self.value(closed.map_or(quoted, |(value, _)| value));
        closed.map(|(_, rest)| rest).ok_or(Parsed::CutOff)
    }
}

fn split_name(text: &[u8]) -> Result<(&[u8], &[u8]), Parsed> {
    let in_name =
        |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.' | b':' | 0x80..);
    match text.iter().position(|byte| !in_name(byte)) {
        None => Err(Parsed::CutOff),
        Some(0) => Err(Parsed::Malformed),
        Some(end) => Ok(text.split_at(end)),
    }
}

fn expect(text: &[u8], byte: u8) -> Rest<'_> {
    match text.split_first() {
        None => Err(Parsed::CutOff),
        Some((&first, rest)) if first == byte => Ok(rest),
        Some(_) => Err(Parsed::Malformed),
    }
}
