//! `regex_replace` and `wildcard_replace`.

use super::Workspace;
use crate::heap::{Heap, Span};
use crate::regex::RegexId;
use crate::syntax::Syntax;
use crate::wildcard::Wildcard;

/// How a replacement starts.
enum Piece {
    /// With this many plain bytes.
    Plain(usize),
    /// With `$$`.
    Dollar,
    /// With `${group}`, which is this long.
    Reference { group: usize, length: usize },
}

impl Piece {
    fn first(template: &[u8]) -> Self {
        if template.starts_with(b"$$") {
            return Self::Dollar;
        }
        if let Some(rest) = template.strip_prefix(b"${") {
            let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
            if digits > 0 && rest.get(digits) == Some(&b'}') {
                let group = str::from_utf8(&rest[..digits]).ok().and_then(|digits| digits.parse().ok());
                return Self::Reference { group: group.unwrap_or(usize::MAX), length: digits + 3 };
            }
        }
        Self::Plain(1 + template[1..].iter().take_while(|&&byte| byte != b'$').count())
    }

    fn length(&self) -> usize {
        match *self {
            Self::Plain(length) | Self::Reference { length, .. } => length,
            Self::Dollar => 2,
        }
    }
}

pub fn count_references(mut template: &[u8]) -> usize {
    let mut count = 0;
    while !template.is_empty() {
        let piece = Piece::first(template);
        count += usize::from(matches!(piece, Piece::Reference { .. }));
        template = &template[piece.length()..];
    }
    count
}

/// Replaces the part of `text` that is capture 0. A reference to a group that does not exist is empty.
fn substitute(heap: &mut Heap, text: Span, captures: &[Span], mut template: Span) -> Span {
    let start = heap.mark();
    heap.push_copy(Span::new(text.range().start..captures[0].range().start));
    while !template.is_empty() {
        let piece = Piece::first(heap.text(template));
        heap.push_copy(match piece {
            Piece::Plain(length) => template.part(0..length),
            Piece::Dollar => template.part(0..1),
            Piece::Reference { group, .. } => captures.get(group).copied().unwrap_or_default(),
        });
        template = template.from(piece.length());
    }
    heap.push_copy(Span::new(captures[0].range().end..text.range().end));
    heap.since(start)
}

pub fn by_regex(
    heap: &mut Heap,
    syntax: &Syntax,
    workspace: &mut Workspace,
    regex: RegexId,
    text: Span,
    template: Span,
) -> Span {
    let Workspace { searchers, captures } = workspace;
    captures.clear();
    let found =
        searchers.capture(&syntax.regexes, regex, heap.text(text), |group| captures.push(text.part(group)));
    if found { substitute(heap, text, captures, template) } else { text }
}

pub fn by_wildcard(
    heap: &mut Heap,
    workspace: &mut Workspace,
    wildcard: &Wildcard,
    text: Span,
    template: Span,
) -> Span {
    let captures = &mut workspace.captures;
    captures.clear();
    captures.push(text);
    let found = wildcard.capture(heap.text(text), |star| captures.push(text.part(star)));
    if found { substitute(heap, text, captures, template) } else { text }
}
