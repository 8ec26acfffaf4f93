//! What the owner's settings make of a field, and the names they use for it.

use crate::fields::{Field, Place, SEPARATOR};
use crate::model::ATTACK_SCORE;

/// A longer name is cut, and marked with [`CUT`].
const MAX_NAME_BYTES: usize = 120;
pub const CUT: char = '…';
const HEX: &[u8; 16] = b"0123456789ABCDEF";

/// Patterns are field names in which `*` stands for any run of characters.
pub struct Policy {
    /// A score of this or less is a finding.
    pub threshold: u8,
    pub log_only: Vec<String>,
    /// The patterns of each exception.
    pub exceptions: Vec<Vec<String>>,
}

impl Default for Policy {
    fn default() -> Self {
        Self { threshold: ATTACK_SCORE, log_only: Vec::new(), exceptions: Vec::new() }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Treatment {
    Enforced,
    Logged,
    Excepted,
}

impl Policy {
    /// `active` holds the positions of the exceptions that apply to this request.
    pub(crate) fn treatment(&self, name: &str, active: &[u16]) -> Treatment {
        let covers = |patterns: &Vec<String>| patterns.iter().any(|pattern| matches(pattern, name));
        if active.iter().filter_map(|&position| self.exceptions.get(usize::from(position))).any(covers) {
            Treatment::Excepted
        } else if covers(&self.log_only) {
            Treatment::Logged
        } else {
            Treatment::Enforced
        }
    }
}

/// Writes a name that, used as a pattern, matches only itself, and is safe in a log or a TOML string.
pub fn write_name(field: Field, out: &mut String) {
    let is_tree = matches!(field.place, Place::Json | Place::Xml);
    out.clear();
    out.push_str(field.place.name());
    if !field.name.is_empty() {
        out.push('.');
    }
    for &byte in field.name {
        if out.len() >= MAX_NAME_BYTES {
            return out.push(CUT);
        }
        match byte {
            SEPARATOR if is_tree => out.push('.'),
            b'.' if !is_tree => out.push('.'),
            b'_' | b'-' | b'[' | b']' | b':' | b'@' | b'$' => out.push(char::from(byte)),
            _ if byte.is_ascii_alphanumeric() => out.push(char::from(byte)),
            _ => out.extend([b'%', HEX[usize::from(byte >> 4)], HEX[usize::from(byte & 15)]].map(char::from)),
        }
    }
}

/// `place.*` also covers the place's unnamed values.
fn matches(pattern: &str, name: &str) -> bool {
    let (pattern, name) = (pattern.as_bytes(), name.as_bytes());
    if pattern.first().is_some_and(|first| *first != b'*' && Some(first) != name.first()) {
        return false;
    }
    let mut pieces = pattern.split(|&byte| byte == b'*');
    let Some(mut rest) = name.strip_prefix(pieces.next().unwrap_or_default()) else {
        return !name.contains(&b'.') && pattern.strip_suffix(b".*") == Some(name);
    };
    let Some(last) = pieces.next_back() else {
        return rest.is_empty();
    };
    for piece in pieces {
        let Some(at) = memchr::memmem::find(rest, piece) else {
            return false;
        };
        rest = &rest[at + piece.len()..];
    }
    rest.ends_with(last)
}
