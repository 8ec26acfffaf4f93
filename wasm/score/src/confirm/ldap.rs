//! LDAP injection: a value that closes the filter it is in, and adds another.

use super::text::{after_spaces, ahead, each_of, has, is_any, is_word, starts_with_any, take};
use super::{Evidence, sure};
use merlon_simd::ByteClass;

const BRACKETS: ByteClass = ByteClass::of(b"()");

/// Whether a filter starts here: `(cn=`, `(|(cn=` or `(&)`.
fn starts_filter(text: &[u8]) -> bool {
    let (openers, rest) = take(text, |byte| b"(&|! ".contains(&byte));
    let (attribute, after) = take(rest, |byte| is_word(byte) || b"-.:".contains(&byte));
    let compares = attribute.first().is_some_and(u8::is_ascii_lowercase)
        && starts_with_any(after_spaces(after), &["=", "~=", ">=", "<="]);
    openers.starts_with(b"(") && compares && !has(ahead(after, 0, 4), "==") && !has(ahead(after, 0, 4), "=>")
        || starts_with_any(text, &["(&)", "(|)", "(!(&", "(|(|", "(&(|", "(|(&", "(&(&"])
        || is_any(text, &["(&", "(|", "(|(", "(&("])
}

#[must_use]
pub fn confirm(text: &[u8]) -> Option<Evidence> {
    // A filter's value is short, and on one line.
    let lead = take(ahead(text, 0, 256), |byte| byte != b'\n').0;
    if lead.len() < "*))".len() || !lead.contains(&b')') && !lead.starts_with(b"userpassword:") {
        return None;
    }
    let mut depth = 0;
    for at in each_of(lead, &BRACKETS) {
        let is_opening = lead[at] == b'(';
        let follows_star = depth == 0
            && lead[..at].ends_with(b"*")
            && (at == 1 || matches!(lead.get(at + 1), Some(b'|' | b'&')));
        let escaped = depth < 0 && lead[..at].trim_ascii_end().ends_with(b")");
        if is_opening && (escaped || follows_star) && starts_filter(ahead(lead, at, 48)) {
            return sure("closes an LDAP filter and adds another", at.saturating_sub(1)..lead.len());
        }
        depth += if is_opening { 1 } else { -1 };
    }
    let reads_password =
        ["(userpassword=", ")(password=", "userpassword:2.5.13."].iter().any(|sign| has(lead, sign));
    let is_signs = lead.starts_with(b"*")
        && has(lead, ")")
        && lead.len() > 2
        && lead.iter().all(|byte| b"*()|&'\0".contains(byte));
    let (name, end) = take(lead, |byte| is_word(byte) || byte == b'*');
    if !name.is_empty() && matches!(take(end, |byte| byte == b')'), ([_, ..], [0])) {
        return sure("closes an LDAP filter and cuts off what follows", 0..lead.len());
    }
    let negates = has(lead, ")(!(&(1=0)") || has(lead, ")(!(&(|)");
    if negates {
        return sure("adds an LDAP filter that is always true", 0..lead.len());
    }
    match (reads_password, is_signs) {
        (true, _) => sure("is an LDAP filter that guesses at a password", 0..lead.len()),
        (_, true) => sure("closes an LDAP filter after a wildcard", 0..lead.len()),
        _ => None,
    }
}
