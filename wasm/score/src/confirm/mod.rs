//! The third stage: does this text change the structure of the language it would be placed in?
//!
//! Each function takes decoded text in lower case, and runs in time linear in its length.

pub mod code;
pub mod forgery;
mod fragment;
pub mod html;
pub mod ldap;
pub mod nosql;
pub mod object;
pub mod path;
mod script;
pub mod shell;
pub mod splitting;
pub mod sql;
pub mod template;
mod text;
pub mod xml;

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Strength {
    /// It would work as an attack, and honest text has this shape too. It blocks if the model agrees.
    Likely,
    /// Only an attack, or a quotation of one, has this shape.
    Sure,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Evidence {
    pub strength: Strength,
    /// What the text does, to follow "it".
    pub reason: &'static str,
    pub span: Range<usize>,
}

fn sure(reason: &'static str, span: Range<usize>) -> Option<Evidence> {
    Some(Evidence { strength: Strength::Sure, reason, span })
}

fn likely(reason: &'static str, span: Range<usize>) -> Option<Evidence> {
    Some(Evidence { strength: Strength::Likely, reason, span })
}

/// The first of the strongest evidence so far.
#[derive(Default)]
struct Strongest(Option<Evidence>);

impl Strongest {
    /// Says whether to stop looking.
    #[inline]
    fn offer(&mut self, evidence: Option<Evidence>) -> bool {
        let Some(evidence) = evidence else { return false };
        let is_sure = evidence.strength == Strength::Sure;
        if is_sure || self.0.is_none() {
            self.0 = Some(evidence);
        }
        is_sure
    }
}

/// The first of the strongest, reading no further than it must.
pub(crate) fn strongest(candidates: impl IntoIterator<Item = Option<Evidence>>) -> Option<Evidence> {
    let mut best = Strongest::default();
    candidates.into_iter().any(|evidence| best.offer(evidence));
    best.0
}

/// A shell line, or code in the server's own language.
#[must_use]
pub fn command_or_code(text: &[u8]) -> Option<Evidence> {
    strongest([shell::confirm, code::confirm].into_iter().map(|confirm| confirm(text)))
}

/// Whether a short run of letters, digits, `_`, `-` and `.` can be an attack by itself. It has nothing to
/// break out with, so only a name can be: a command's, a system file's, a secret's or a scanner's host's.
#[inline]
pub(crate) fn is_telling_name(name: &[u8]) -> bool {
    const SHORTEST: usize = "uname".len();
    let mut lowered = [0; 16];
    let Some(lowered) = lowered.get_mut(..name.len()).filter(|_| name.len() >= SHORTEST) else {
        return false;
    };
    let mut has_dot = false;
    for (to, from) in lowered.iter_mut().zip(name) {
        *to = from.to_ascii_lowercase();
        has_dot |= *from == b'.';
    }
    shell::is_recon(lowered)
        || has_dot && (path::is_telling(lowered) || forgery::is_listener(lowered))
        || matches!(
            &*lowered,
            [b'e', b't', b'c', ..] | b"document.cookie" | b"document.domain" | b"xp_cmdshell"
        )
}
