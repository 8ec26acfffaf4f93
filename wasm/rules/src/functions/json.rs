//! Looking a value up in JSON text, without building the document and without recursion: an attacker chooses its
//! depth, and a document refused for being deep would slip past the rule.

use merlon_simd::{ByteClass, find_in_class};

use super::encodings::{hex_value, surrogate_pair};
use crate::heap::{Heap, Span, Value};

const ENDS_PLAIN_TEXT: ByteClass = ByteClass::of(b"\"\\").with_range(0, 0x1f);
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

struct Reader<'a> {
    text: &'a [u8],
    at: usize,
    /// As long as the text. It holds the closing bracket of each open container, or a member's decoded name.
    scratch: &'a mut [u8],
}

impl<'a> Reader<'a> {
    fn new(text: &'a [u8], scratch: &'a mut [u8]) -> Self {
        Self { text, at: if text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 }, scratch }
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        while let Some(b' ' | b'\t' | b'\r' | b'\n') = self.text.get(self.at) {
            self.at += 1;
        }
        self.text.get(self.at).copied()
    }

    fn eat(&mut self, byte: u8) -> bool {
        self.peek() == Some(byte) && self.eat_here(&[byte])
    }

    /// Takes one of `bytes` if it comes next, with no space before it.
    fn eat_here(&mut self, bytes: &[u8]) -> bool {
        let found = self.text.get(self.at).is_some_and(|byte| bytes.contains(byte));
        self.at += usize::from(found);
        found
    }

    /// What stands between the quotes, still escaped.
    fn string(&mut self) -> Option<&'a [u8]> {
        self.eat(b'"').then_some(())?;
        let start = self.at;
        loop {
            self.at += find_in_class(&self.text[self.at..], &ENDS_PLAIN_TEXT)?;
            if self.eat_here(b"\"") {
                return Some(&self.text[start..self.at - 1]);
            }
            self.at += escape(&self.text[self.at..])?.0;
        }
    }

    fn name(&mut self) -> Option<&'a [u8]> {
        self.string().filter(|_| self.eat(b':'))
    }

    fn digits(&mut self) -> Option<()> {
        let count = self.text[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.at += count;
        (count > 0).then_some(())
    }

    fn scalar(&mut self) -> Option<()> {
        if self.peek()? == b'"' {
            return self.string().map(|_| ());
        }
        if let Some(word) =
            ["true", "false", "null"].iter().find(|word| self.text[self.at..].starts_with(word.as_bytes()))
        {
            self.at += word.len();
            return Some(());
        }
        self.eat_here(b"-");
        if !self.eat_here(b"0") {
            self.digits()?;
        }
        if self.eat_here(b".") {
            self.digits()?;
        }
        if self.eat_here(b"eE") {
            self.eat_here(b"+-");
            self.digits()?;
        }
        Some(())
    }

    /// Passes over one value, checking it.
    fn skip_value(&mut self) -> Option<()> {
        let mut depth = 0;
        loop {
            let closer = if self.eat(b'{') { Some(b'}') } else { self.eat(b'[').then_some(b']') };
            if let Some(closer) = closer.filter(|&closer| !self.eat(closer)) {
                self.scratch[depth] = closer;
                depth += 1;
            } else {
                if closer.is_none() {
                    self.scalar()?;
                }
                while depth > 0 && self.eat(self.scratch[depth - 1]) {
                    depth -= 1;
                }
                if depth == 0 {
                    return Some(());
                }
                self.eat(b',').then_some(())?;
            }
            if self.scratch[depth - 1] == b'}' {
                self.name()?;
            }
        }
    }

    /// Whether the text is one value and nothing else. The position is kept.
    fn is_document(&mut self) -> bool {
        let start = self.at;
        let valid = self.skip_value().is_some() && self.peek().is_none();
        self.at = start;
        valid
    }

    /// Of members with the same name the last counts, as it does for most origins.
    fn enter_member(&mut self, wanted: &[u8]) -> Option<()> {
        let mut found = None;
        let mut more = self.eat(b'{');
        while more {
            let length = unescape(self.name()?, self.scratch)?;
            if self.scratch[..length] == *wanted {
                found = Some(self.at);
            }
            self.skip_value()?;
            more = self.eat(b',');
        }
        self.at = found?;
        Some(())
    }

    fn enter_element(&mut self, position: i64) -> Option<()> {
        (position >= 0 && self.eat(b'[')).then_some(())?;
        (0..position).try_for_each(|_| self.skip_value().filter(|()| self.eat(b',')))
    }
}

/// The length and the meaning of the escape that `text` starts with.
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

fn unescape(mut text: &[u8], output: &mut [u8]) -> Option<usize> {
    let mut length = 0;
    while let Some(&byte) = text.first() {
        if byte == b'\\' {
            let (taken, character) = escape(text)?;
            length += character.encode_utf8(&mut output[length..]).len();
            text = &text[taken..];
        } else {
            output[length] = byte;
            length += 1;
            text = &text[1..];
        }
    }
    Some(length)
}

/// The text of the value at `path`.
fn locate(heap: &mut Heap, json: Span, path: &[Value]) -> Option<Span> {
    let (used, scratch) = heap.room(json.len())?;
    let mut reader = Reader::new(&used[json.range()], scratch);
    reader.is_document().then_some(())?;
    for step in path {
        match step.string() {
            Some(name) => reader.enter_member(&used[name.range()])?,
            None => reader.enter_element(step.int()?)?,
        }
    }
    reader.peek();
    let start = reader.at;
    reader.scalar()?;
    Some(json.part(start..reader.at))
}

pub fn is_json(heap: &mut Heap, text: Span) -> bool {
    heap.room(text.len())
        .is_some_and(|(used, scratch)| Reader::new(&used[text.range()], scratch).is_document())
}

pub fn lookup_string(heap: &mut Heap, json: Span, path: &[Value]) -> Option<Span> {
    let value = locate(heap, json, path)?;
    heap.transform(value, value.len(), |from, to| {
        unescape(from.strip_prefix(b"\"")?.strip_suffix(b"\"")?, to)
    })
}

pub fn lookup_integer(heap: &mut Heap, json: Span, path: &[Value]) -> Option<i64> {
    let value = locate(heap, json, path)?;
    str::from_utf8(heap.text(value)).ok()?.parse().ok()
}
