//! A position in an expression's text.

use std::ops::Range;

pub struct Cursor<'a> {
    pub text: &'a str,
    pub at: usize,
}

pub fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'.'
}

impl<'a> Cursor<'a> {
    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// The run of bytes ahead that `accept` takes. It must treat all bytes beyond ASCII alike.
    pub fn peek_while(&self, accept: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        &rest[..rest.bytes().position(|byte| !accept(byte)).unwrap_or(rest.len())]
    }

    pub fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'a str {
        let run = self.peek_while(accept);
        self.at += run.len();
        run
    }

    /// Returns the position of what follows.
    pub fn skip_space(&mut self) -> usize {
        self.take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r' | b'\n'));
        self.at
    }

    /// Takes `token` if it comes next, with no space before it.
    pub fn eat_here(&mut self, token: &str) -> bool {
        let found = self.peek() == token.bytes().next() && self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    /// Takes `token` and any space before it, or nothing.
    pub fn eat(&mut self, token: &str) -> bool {
        let before = self.at;
        self.skip_space();
        self.eat_here(token) || {
            self.at = before;
            false
        }
    }

    /// The word or the one character ahead, to underline.
    pub fn next_token(&self) -> Range<usize> {
        let word = self.peek_while(is_name_byte).len();
        self.at..self.at + word.max(self.rest().chars().next().map_or(0, char::len_utf8))
    }

    pub fn since(&self, start: usize) -> Range<usize> {
        start..self.at
    }
}
