//! What a verdict says about the value that caused it, and what it keeps back.

use crate::attack::Attack;
use crate::fields::{Place, find_ignoring_case, percent_decode};
use crate::policy::CUT;
use std::ops::Range;

const CONTEXT_BYTES: usize = 24;
pub const MAX_MATCH_BYTES: usize = 160;
/// How far from an excerpt the name of a secret is looked for.
const LONGEST_SECRET: usize = 4096;
/// A name that holds one of these is taken for a credential's.
const SECRET_WORDS: &[&str] = &[
    "pass",
    "pw",
    "secret",
    "token",
    "auth",
    "key",
    "credential",
    "sess",
    "cookie",
    "jwt",
    "bearer",
    "csrf",
    "xsrf",
    "sig",
    "otp",
    "pin",
    "code",
    "card",
    "cvv",
    "cvc",
    "ssn",
    "kennwort",
    "senha",
    "contrase",
    "mdp",
    "wachtwoord",
];
/// Ordinary names that hold one of those words.
const HARMLESS_WORDS: &[&str] = &["keyword", "author", "shipping", "shopping", "design", "postcode"];
/// How far past a secret word its `=` or `:` may come.
const LABEL_REACH: usize = 24;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub score: u8,
    pub attack: Attack,
    /// What the value would do, in a sentence that starts with "it".
    pub reason: String,
    /// As an exception would name it.
    pub field: String,
    /// Bytes of the decoded value.
    pub span: Range<usize>,
    pub excerpt: Option<Excerpt>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Excerpt {
    pub before: String,
    pub matched: String,
    pub after: String,
}

/// None if the value is, or may hold, a secret.
pub fn excerpt(place: Place, field: &str, value: &[u8], span: &Range<usize>) -> Option<Excerpt> {
    // A name that was cut may have ended in `password`.
    let has_secret_name = field.ends_with(CUT) || secret_words(field.as_bytes()).next().is_some();
    let end = span.end.min(span.start + MAX_MATCH_BYTES);
    let near = &value[span.start.saturating_sub(LONGEST_SECRET)..value.len().min(end + LONGEST_SECRET)];
    let holds_secret = match place {
        Place::Body => secret_words(near).next().is_some(),
        _ => labels_a_secret(percent_decode(near, true, &mut Vec::new())),
    };
    if has_secret_name || holds_secret {
        return None;
    }
    let text = |range: Range<usize>| {
        let bytes = &value[boundary(value, range.start)..boundary(value, range.end)];
        String::from_utf8_lossy(bytes).into_owned()
    };
    Some(Excerpt {
        before: text(span.start.saturating_sub(CONTEXT_BYTES)..span.start),
        matched: text(span.start..end),
        after: text(end..value.len().min(end + CONTEXT_BYTES)),
    })
}

/// The nearest position from `at` on that is not inside a UTF-8 character.
fn boundary(text: &[u8], at: usize) -> usize {
    at + text[at..].iter().take(3).take_while(|&&byte| byte & 0xc0 == 0x80).count()
}

/// Where each secret word ends.
fn secret_words(text: &[u8]) -> impl Iterator<Item = usize> {
    let is_harmless = |at: usize| {
        let near = &text[at.saturating_sub(4)..text.len().min(at + 7)];
        let is_header = find_ignoring_case(near, "authori").next().is_some();
        !is_header && HARMLESS_WORDS.iter().any(|word| find_ignoring_case(near, word).next().is_some())
    };
    SECRET_WORDS.iter().flat_map(move |word| {
        find_ignoring_case(text, word).filter(move |&at| !is_harmless(at)).map(|at| at + word.len())
    })
}

/// Whether a URL or a document inside the value gives a secret, as in `token=` or `"password":`.
fn labels_a_secret(value: &[u8]) -> bool {
    let in_label = |byte: &&u8| byte.is_ascii_alphanumeric() || b"_-]\"'\\ ".contains(byte);
    let is_label = |end: usize| {
        let after = value[end..].iter().take(LABEL_REACH).find(|byte| !in_label(byte));
        matches!(after, Some(b'=' | b':' | b'>'))
    };
    secret_words(value).any(is_label) || has_userinfo(value)
}

/// As in `https://name:secret@host`.
fn has_userinfo(value: &[u8]) -> bool {
    memchr::memmem::find_iter(value, "://")
        .any(|at| value[at + 3..].iter().find(|byte| matches!(byte, b'/' | b' ' | b'@')) == Some(&b'@'))
}
