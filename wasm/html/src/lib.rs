//! Finds the stretches of a page that its editor need not read.
//!
//! The editor, in `worker/transform/html/`, is a full tokeniser that wants only a few tags. Between two of them there
//! is only text and other tags, and any `>` there leaves a tokeniser in its text state, unless it is inside a quoted
//! value. A look back at the nearest quotes can rule that out, so vector searches do all the work.
//!
//! The tokeniser without this is the plain twin. Their tests are in `tests/worker/transform/tag-editor.test.ts`.
#![forbid(unsafe_code)]

use std::ops::Range;

use memchr::{memchr_iter, memrchr};

/// Stretches of `html`, in order. A tokeniser that is in its text state anywhere in one will be in that state at its
/// end too, having met no comment, no doctype and no tag in `names`. Each name is in lower case.
pub fn skippable(html: &[u8], names: &[&str]) -> Vec<Range<usize>> {
    let mut starts = [0u32; 32];
    for name in names {
        let (row, bit) = first_letters(name.as_bytes());
        starts[row] |= bit;
    }
    let is_wanted = |after: &[u8]| {
        let name = after.strip_prefix(b"/").unwrap_or(after);
        if name.len() < 2 || after[0] == b'!' {
            return true;
        }
        let (row, bit) = first_letters(name);
        starts[row] & bit != 0 && names.iter().any(|wanted| may_begin(name, wanted.as_bytes()))
    };

    let mut stretches = Vec::new();
    let mut start = 0;
    for stop in memchr_iter(b'<', html).filter(|&at| is_wanted(&html[at + 1..])).chain([html.len()]) {
        if let Some(length) = up_to_last_sure_close(&html[start..stop]) {
            stretches.push(start..start + length);
        }
        start = stop + 1;
    }
    stretches
}

/// A bit for the first two letters, in either case, which rules out most tags.
fn first_letters(name: &[u8]) -> (usize, u32) {
    (usize::from(name[0] & 31), 1 << (name[1] & 31))
}

/// Whether `text` begins with `name`, as far as it goes.
fn may_begin(text: &[u8], name: &[u8]) -> bool {
    text.iter().zip(name).all(|(byte, letter)| byte.to_ascii_lowercase() == *letter)
}

/// The length up to and with the last `>` that cannot be inside a quoted value.
fn up_to_last_sure_close(text: &[u8]) -> Option<usize> {
    let mut close = memrchr(b'>', text)?;
    let mut quotes = [b'"', b'\''].map(|mark| last_quote(mark, &text[..close]));
    // A value that holds `close` was opened by the last quote of its kind, and that follows an `=`.
    while let Some(opening) =
        quotes.iter().flatten().filter(|quote| quote.may_open).map(|quote| quote.at).min()
    {
        close = memrchr(b'>', &text[..opening])?;
        // No byte is searched twice for one kind of quote, which keeps this linear.
        for quote in &mut quotes {
            if let Some(Quote { at, .. }) = quote.filter(|quote| quote.at > close) {
                *quote = last_quote(text[at], &text[..close]);
            }
        }
    }
    Some(close + 1)
}

#[derive(Clone, Copy)]
struct Quote {
    at: usize,
    may_open: bool,
}

fn last_quote(mark: u8, text: &[u8]) -> Option<Quote> {
    memrchr(mark, text).map(|at| Quote { at, may_open: text[..at].trim_ascii_end().ends_with(b"=") })
}
