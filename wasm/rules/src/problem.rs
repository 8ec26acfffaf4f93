//! What is wrong with an expression, where, and what to write instead.

use std::ops::Range;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub message: String,
    pub hint: Option<String>,
    /// In bytes of the expression.
    pub span: Range<usize>,
}

pub type Parsed<T> = Result<T, Box<Problem>>;

impl Problem {
    #[cold]
    #[inline(never)]
    pub(crate) fn new(span: Range<usize>, message: impl Into<String>) -> Box<Self> {
        Box::new(Self { message: message.into(), hint: None, span })
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn hinted(
        span: Range<usize>,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Box<Self> {
        Box::new(Self { message: message.into(), hint: Some(hint.into()), span })
    }
}

/// Text short enough to quote in a message.
pub(crate) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(60) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// The candidate that a mistyped or shortened name most likely meant.
#[cold]
#[inline(never)]
pub(crate) fn closest<'a>(name: &str, candidates: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let name = excerpt(name).to_ascii_lowercase();
    let last_word = name.rsplit('.').next().unwrap_or_default();
    let allowed = (name.len() / 3).max(2).min(name.len().saturating_sub(1));
    candidates
        .filter_map(|candidate| {
            let distance = strsim::osa_distance(&name, candidate);
            let same_ending = candidate.rsplit('.').next() == Some(last_word);
            // `http.request.path` means `http.request.uri.path`, whatever else is as near by letters.
            let rank = if distance <= 2 { distance } else { distance + if same_ending { 0 } else { 100 } };
            (same_ending || distance <= allowed).then_some((rank, candidate))
        })
        .min_by_key(|&(rank, _)| rank)
        .map(|(_, candidate)| candidate)
}
