//! Markup that no editor would write: a short value that is broken off, or bent to slip past a filter.

use super::text::{
    after_spaces, each_of, has, has_any, is_any, is_quote, is_space, is_word, may_be_cut_pair,
    starts_with_any, take, take_last,
};
use super::{Evidence, likely};
use merlon_simd::ByteClass;

const SIGNS: ByteClass = ByteClass::of(b"<>=");

/// The text must be short, since it is read more than once.
pub fn confirm(text: &[u8]) -> Option<Evidence> {
    if may_be_cut_pair(text) {
        return None;
    }
    let (mut is_first, mut in_tag) = (true, false);
    let reason = each_of(text, &SIGNS).find_map(|at| {
        let (before, rest) = (&text[..at], &text[at + 1..]);
        match text[at] {
            b'=' => attribute(before, rest, in_tag),
            b'>' => {
                let leaves = matches!(before, [.., b'"' | b'\''] | [.., b'"' | b'\'', b' ', b'/'])
                    || at + 1 == text.len() && before.contains(&b')');
                in_tag = false;
                let compares = after_spaces(rest)
                    .first()
                    .is_some_and(|&byte| byte.is_ascii_digit() || is_quote(byte) || byte == b'=');
                (is_first && leaves && !compares && !before.contains(&b'<'))
                    .then_some("closes a tag that it did not open")
            }
            _ => {
                let reason = tag(rest, is_first);
                in_tag |= rest.first().is_some_and(u8::is_ascii_lowercase);
                is_first &= !in_tag;
                reason
            }
        }
    });
    let is_recoded = has_any(text, &["+adw-script", "\u{17f}cript", "<\u{17f}"]);
    likely(reason.or(is_recoded.then_some("spells a tag in another encoding"))?, 0..text.len())
}

fn tag(rest: &[u8], is_first: bool) -> Option<&'static str> {
    let letters = rest.iter().filter(|&&byte| !is_space(byte));
    match rest {
        // Others are sent alone as markers, such as the `</em>` of a search's highlights.
        [b'/', name @ ..]
            if is_first
                && is_any(
                    take(name, is_word).0,
                    &["title", "textarea", "style", "noscript", "xmp", "body", "img"],
                ) =>
        {
            Some("closes an element that it did not open")
        }
        _ if rest.first().is_some_and(|&byte| byte == b' ') && letters.take(7).eq(b"script>")
            || starts_with_any(rest, &["svg:", "imgsrc", "!>", "?>", "? echo"])
            || rest.starts_with(b"![") && !starts_with_any(rest, &["![cdata[", "![if", "![endif"]) =>
        {
            Some("bends a tag to slip past a filter")
        }
        [b'a'..=b'z', ..] if is_first && !rest.contains(&b'>') && has_any(rest, &["src=", "href="]) => {
            Some("leaves a tag open, to swallow the page after it")
        }
        _ => None,
    }
}

fn attribute(before: &[u8], rest: &[u8], in_tag: bool) -> Option<&'static str> {
    let (before, name) = take_last(take_last(before, is_space).0, |byte| byte.is_ascii_lowercase());
    let last = *before.last()?;
    let is_apart = is_quote(last) || in_tag && (is_space(last) || last == b'/');
    if is_apart
        && name.starts_with(b"on")
        && name.len() >= 5
        && !starts_with_any(name, &["online", "only", "onboard", "onsale", "onsite", "one"])
        && !has(rest, "return false")
    {
        return Some("adds an event handler");
    }
    let value = after_spaces(rest);
    let (quotes, url) = take(value, |byte| is_quote(byte) || byte == b'\\');
    let is_odd = match name {
        b"src" => quotes.is_empty() || has_odd_host(url) || has(url, ".php?") && !has(url, " alt="),
        b"href" => has_odd_host(url) || url.starts_with(b"javascript&"),
        b"pattern" => quotes.is_empty(),
        b"handler" | b"datafld" | b"dataformatas" | b"attributename" => true,
        _ => false,
    };
    (in_tag && is_odd).then_some("adds an attribute that is disguised, unquoted or binds script")
}

/// One that is a bare number or loopback, ends in a dot, or hides behind another.
fn has_odd_host(url: &[u8]) -> bool {
    let Some(rest) =
        ["http://", "https://", "//"].iter().find_map(|start| url.strip_prefix(start.as_bytes()))
    else {
        return false;
    };
    let (host, after) = take(rest, |byte| is_word(byte) || matches!(byte, b'.' | b'-' | 0x80..));
    let is_hidden = matches!(after, [b'@' | ..b' ', ..] | [b':', b'/', ..]);
    is_hidden
        || host.ends_with(b".")
        || has(host, ".0x")
        || !host.is_empty() && host.iter().all(u8::is_ascii_digit)
        || host == b"127.0.0.1"
}
