//! Strings, regexes, integers and addresses.

use std::net::IpAddr;

use super::cursor::{Cursor, is_name_byte};
use super::hints::unexpected;
use crate::address;
use crate::problem::{Parsed, Problem, excerpt};
use crate::syntax::{Bytes, Literal};
use crate::types::Type;

const MOST_HASHES: usize = 255;

pub fn is_address_byte(byte: u8) -> bool {
    byte.is_ascii_hexdigit() || matches!(byte, b':' | b'.' | b'/')
}

fn byte_in_radix(digits: Option<&str>, radix: u32) -> Option<u8> {
    u8::from_str_radix(digits.filter(|digits| !digits.starts_with('+'))?, radix).ok()
}

impl<'a> Cursor<'a> {
    pub fn literal(&mut self, wanted: Type) -> Parsed<Literal> {
        Ok(match wanted {
            Type::INT => Literal::Int(self.int()?),
            Type::IP => Literal::Ip(address::with_octets(self.address()?, |octets| octets.into())),
            _ => Literal::String(self.string()?),
        })
    }

    pub fn at_quotes(&self) -> bool {
        ["\"", "r\"", "r#"].iter().any(|opening| self.rest().starts_with(opening))
    }

    /// A quoted string, a raw string or hex bytes.
    pub fn string(&mut self) -> Parsed<Bytes> {
        if self.at_quotes() {
            return self.text_string();
        }
        self.hex_bytes().ok_or_else(|| self.missing_quotes())
    }

    /// A quoted or a raw string.
    pub fn text_string(&mut self) -> Parsed<Bytes> {
        match self.peek() {
            Some(b'"') => self.quoted(),
            _ if self.at_quotes() => Ok(self.raw()?.as_bytes().into()),
            _ => Err(self.missing_quotes()),
        }
    }

    fn missing_quotes(&self) -> Box<Problem> {
        let word = self.peek_while(|byte| byte.is_ascii_graphic() && !b"(){}[],'\"".contains(&byte));
        let span = self.at..self.at + word.len();
        let name = self.peek_while(is_name_byte);
        if crate::Field::named(name).is_some() || crate::functions::Signature::named(name).is_some() {
            return Problem::hinted(
                span,
                "expected a string",
                "The right side is always a literal, never a field or a call.",
            );
        }
        match word.as_bytes() {
            [] => unexpected(self, "a string in double quotes"),
            [b'$', ..] => Problem::hinted(
                span,
                "expected a string",
                format!("A list follows `in`: in {}", excerpt(word)),
            ),
            _ => Problem::hinted(
                span,
                "expected a string",
                format!("Put it in double quotes: \"{}\"", excerpt(word)),
            ),
        }
    }

    fn unclosed(&self, start: usize, closing: &str) -> Box<Problem> {
        let curly = self.text[start..].contains(['“', '”']);
        let hint = if curly { "A curly quote does not end it. End it with" } else { "End it with" };
        Problem::hinted(start..self.text.len(), "this string is never closed", format!("{hint} {closing}"))
    }

    fn quoted(&mut self) -> Parsed<Bytes> {
        let start = self.at;
        self.at += 1;
        let mut bytes = Vec::new();
        loop {
            bytes.extend_from_slice(self.take_while(|byte| byte != b'"' && byte != b'\\').as_bytes());
            if self.eat_here("\"") {
                return Ok(bytes.into());
            }
            if self.rest().len() < 2 {
                return Err(self.unclosed(start, "\""));
            }
            bytes.push(self.escape()?);
        }
    }

    fn escape(&mut self) -> Parsed<u8> {
        let rest = self.rest();
        let (byte, length) = match rest.as_bytes()[1] {
            byte @ (b'"' | b'\\') => (Some(byte), 2),
            b'x' => (byte_in_radix(rest.get(2..4), 16), 4),
            _ => (byte_in_radix(rest.get(1..4), 8), 4),
        };
        let Some(byte) = byte else {
            let escape: String = rest.chars().take(2).collect();
            let hint = match &*escape {
                r"\n" => r"Write a newline as \x0a.",
                r"\r" => r"Write a carriage return as \x0d.",
                r"\t" => r"Write a tab as \x09.",
                _ => r#"The escapes are \", \\, \xHH and \OOO. A raw string, r"...", keeps its backslashes."#,
            };
            return Err(Problem::hinted(
                self.at..self.at + escape.len(),
                format!("invalid escape `{escape}`"),
                hint,
            ));
        };
        self.at += length;
        Ok(byte)
    }

    fn raw(&mut self) -> Parsed<&'a str> {
        let start = self.at;
        self.at += 1;
        let hashes = self.take_while(|byte| byte == b'#');
        if hashes.len() > MOST_HASHES {
            return Err(Problem::new(
                self.since(start),
                format!("a raw string may have {MOST_HASHES} hashes at most"),
            ));
        }
        if !self.eat_here("\"") {
            return Err(unexpected(self, "the opening quote of a raw string"));
        }
        let closing = format!("\"{hashes}");
        let (content, _) = self.rest().split_once(&closing).ok_or_else(|| self.unclosed(start, &closing))?;
        self.at += content.len() + closing.len();
        Ok(content)
    }

    /// `50:4f:53`. Takes nothing unless there are two pairs or more.
    pub fn hex_bytes(&mut self) -> Option<Bytes> {
        let rest = self.rest();
        let mut bytes = vec![byte_in_radix(rest.get(..2), 16)?];
        let mut length = 2;
        while let Some(b':' | b'-' | b'.') = rest.as_bytes().get(length) {
            bytes.push(byte_in_radix(rest.get(length + 1..length + 3), 16)?);
            length += 3;
        }
        (bytes.len() > 1).then(|| {
            self.at += length;
            bytes.into()
        })
    }

    /// The pattern right of `matches`, where backslashes belong to the regex.
    pub fn regex(&mut self) -> Parsed<String> {
        let start = self.at;
        if !self.at_quotes() {
            return Err(self.missing_quotes());
        }
        if !self.eat_here("\"") {
            return Ok(self.raw()?.to_owned());
        }
        let mut pattern = String::new();
        let mut in_class = false;
        let mut characters = self.rest().chars();
        while let Some(character) = characters.next() {
            match character {
                '"' if !in_class => {
                    self.at = self.text.len() - characters.as_str().len();
                    return Ok(pattern);
                }
                '\\' => match characters.next() {
                    Some('"') => pattern.push('"'),
                    escaped => pattern.extend(['\\'].into_iter().chain(escaped)),
                },
                _ => {
                    in_class = character == '[' || in_class && character != ']';
                    pattern.push(character);
                }
            }
        }
        Err(self.unclosed(start, if in_class { "] and then \"" } else { "\"" }))
    }

    pub fn int(&mut self) -> Parsed<i64> {
        let start = self.at;
        let (radix, from) = match () {
            () if self.eat_here("0x") => (16, self.at),
            () if self.eat_here("-") || self.peek() != Some(b'0') => (10, start),
            () => (8, start),
        };
        // Hex digits whatever the radix, so that `2a` is one bad number and not 2 followed by a word.
        self.take_while(|byte| byte.is_ascii_hexdigit());
        let digits = &self.text[from..self.at];
        if !self.text[start..].starts_with(|first: char| first == '-' || first.is_ascii_digit()) {
            self.at = start;
            return Err(self.not_this_literal("an integer"));
        }
        if self.rest().starts_with('.') && !self.rest().starts_with("..") {
            self.take_while(is_name_byte);
            return Err(Problem::new(self.since(start), "expected an integer, which has no fraction"));
        }
        i64::from_str_radix(digits, radix).map_err(|error| {
            use std::num::IntErrorKind::{NegOverflow, PosOverflow};
            let message = match error.kind() {
                PosOverflow | NegOverflow => "this integer does not fit in 64 bits",
                _ if radix == 8 => "this is not an integer; a leading 0 means octal",
                _ => "this is not an integer",
            };
            Problem::new(self.since(start), message)
        })
    }

    pub fn address(&mut self) -> Parsed<IpAddr> {
        let start = self.at;
        let text = self.address_text()?;
        text.parse().map_err(|_| match address::parse_range(text) {
            Ok(_) => Problem::hinted(
                self.since(start),
                "expected one address",
                format!("For a block or a range, write: in {{{text}}}"),
            ),
            Err(message) => Problem::new(self.since(start), message),
        })
    }

    pub fn address_text(&mut self) -> Parsed<&'a str> {
        match self.take_while(is_address_byte) {
            "" => Err(self.not_this_literal("an IP address")),
            text => Ok(text),
        }
    }

    fn not_this_literal(&mut self, wanted: &str) -> Box<Problem> {
        let start = self.at;
        if self.peek() != Some(b'"') {
            return unexpected(self, wanted);
        }
        match self.quoted() {
            Ok(_) => Problem::hinted(
                self.since(start),
                format!("expected {wanted}, found a string"),
                "Write it without quotes.",
            ),
            Err(problem) => problem,
        }
    }
}
