//! Markup that no editor would write: a short value that is broken off, or bent to slip past a filter.

use super::text::{
    after_spaces, each_of, ends_with_any, has, has_any, is_any, is_quote, is_space, is_word, may_be_cut_pair,
    starts_with_any, take, take_last,
};
use super::{Evidence, likely};
use merlon_simd::ByteClass;

const SIGNS: ByteClass = ByteClass::of(b"<>=");

/// No message or post has these, and filters forget them.
const RARE_ELEMENTS: &[&str] = &[
    "textarea",
    "datalist",
    "maction",
    "mglyph",
    "mtext",
    "foreignobject",
    "noframes",
    "listing",
    "animatetransform",
    "animatemotion",
    "feimage",
    "blink",
];

const CLOSED_ELEMENTS: &[&str] = &["title", "textarea", "style", "noscript", "xmp", "body", "img"];
const BENT_STARTS: &[&str] =
    &["svg:", "imgsrc", "!>", "?>", "? echo", "<script", "script", "!--[if ie", "!--[if gte ie"];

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
                    || ends_with_any(before, &["]]", "--!", "*/"]) && rest.starts_with(b"<")
                    || at + 1 == text.len() && before.contains(&b')');
                in_tag = false;
                let compares = after_spaces(rest)
                    .first()
                    .is_some_and(|&byte| byte.is_ascii_digit() || is_quote(byte) || byte == b'=');
                (is_first && leaves && !compares && !before.contains(&b'<') && !is_noise(rest))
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
    let is_recoded = has_any(text, &["+adw-", "\u{bc}script", "\u{2039}script", "\u{17f}cript", "<\u{17f}"]);
    let reason = reason.or(is_recoded.then_some("spells a tag in another encoding")).or_else(|| style(text));
    likely(reason?, 0..text.len())
}

/// Whether the text up to the next tag has signs that neither words nor script have, as a password does.
fn is_noise(text: &[u8]) -> bool {
    take(text, |byte| !b"< (".contains(&byte)).0.iter().any(|byte| b"#$%&*@^~|{}[]?!:,\\".contains(byte))
}

fn style(text: &[u8]) -> Option<&'static str> {
    let rule = take(text, |byte| is_quote(byte) || b" ;{}*".contains(&byte)).1;
    let imports = rule.starts_with(b"@import") && has(rule, "//") && !has(rule, "//fonts.");
    (imports || has_any(text, &["url(javascript", "ssion(url"]))
        .then_some("is a style that loads or runs something")
}

/// Whether a tag holds what no editor writes between its brackets. `after` starts at the next bracket.
fn is_bent(inside: &[u8], after: &[u8]) -> bool {
    let (head, attributes) = take(inside, |byte| !matches!(byte, b'"' | b'\'' | b'='));
    let has_controls = head.iter().any(|&byte| matches!(byte, 0..=8 | 0x0b | 0x0c | 0x0e..=0x1f));
    // Parsers disagree on where such an attribute ends.
    let hides_a_tag = attributes.contains(&b'=')
        && (matches!(after, [b'<', b'a'..=b'z' | b'/' | b'!', ..]) || has_any(attributes, &["`", "&{"]))
        && !has_any(attributes, &["{{", "={"]);
    has_controls && !(attributes.is_empty() && after.is_empty()) || hides_a_tag
}

#[inline(never)]
fn tag(rest: &[u8], is_first: bool) -> Option<&'static str> {
    const BENDS: &str = "bends a tag to slip past a filter";
    let (inside, after) = take(rest, |byte| !matches!(byte, b'<' | b'>'));
    let (name, attributes) = take(inside, is_word);
    let letters = rest.iter().filter(|&&byte| !is_space(byte));
    match rest {
        // Others are sent alone as markers, such as the `</em>` of a search's highlights.
        [b'/', name @ ..] if is_first && is_any(take(name, is_word).0, CLOSED_ELEMENTS) => {
            Some("closes an element that it did not open")
        }
        [b' ', ..] => letters.take(7).eq(b"script>").then_some(BENDS),
        [b'!', b'[', ..] => (!starts_with_any(rest, &["![cdata[", "![if", "![endif"])).then_some(BENDS),
        _ if starts_with_any(rest, BENT_STARTS)
            && !starts_with_any(rest, &["scripts", "script_"])
            && !(name == inside && after.starts_with(b">")) =>
        {
            Some(BENDS)
        }
        [b'a'..=b'z' | ..=8, ..] if is_bent(inside, after) => Some(BENDS),
        _ if !name.first()?.is_ascii_lowercase() => None,
        _ if name.starts_with(b"xss") => Some("adds a made-up element, to see whether it comes back"),
        _ if is_any(name, RARE_ELEMENTS) && !attributes.contains(&b'{') => {
            Some("adds an element that changes how the page after it is read")
        }
        _ if is_first && !rest.contains(&b'>') && has_any(rest, &["src=", "href="]) => {
            Some("leaves a tag open, to swallow the page after it")
        }
        _ => attributes.split(|&byte| is_space(byte)).find_map(|word| {
            if starts_with_any(word, &["autofocus", "contenteditable", "popovertarget"]) {
                return Some("adds an element that takes the focus");
            }
            starts_with_any(word, &["onmouse", "onerror", "onload", "onfocus", "ontoggle"])
                .then_some("adds an event handler")
        }),
    }
}

#[inline(never)]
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
    // The quote before it can only close the attribute that the value is in.
    let lead = take_last(before, |byte| is_space(byte) || byte == b'/').0.trim_ascii_start();
    if !in_tag
        && let [word @ .., b'"' | b'\''] = lead
        && word.iter().all(|&byte| is_word(byte))
        && (is_any(name, &["style", "href", "src", "accesskey", "autofocus", "tabindex", "background"])
            || word.is_empty() && !name.is_empty() && rest == lead)
    {
        return Some("closes an attribute and adds another");
    }
    let is_directive = ends_with_any(before, &[" ng-", " v-", " hx-", " v-on:", " x-on:", " hx-on:"])
        || before.ends_with(b" x-") && is_any(name, &["init", "html", "data"])
        || before.ends_with(b" data-") && name == b"bind";
    let (quotes, url) = take(value, |byte| is_quote(byte) || byte == b'\\');
    let is_odd = match name {
        b"src" => {
            quotes.is_empty()
                || has_odd_host(url)
                || has(url, ".php?") && !has(url, " alt=")
                || is_nowhere(url)
        }
        b"href" => {
            has_odd_host(url)
                || url.starts_with(b"javascript") && !url.starts_with(b"javascript:")
                || quotes.is_empty() && !starts_with_any(url, &["http", "mailto:", "www.", "#", "{"])
                || url.starts_with(b"//") && !has_path(&url[2..])
        }
        b"pattern" | b"action" | b"poster" | b"data" | b"code" | b"srcset" | b"manifest" => quotes.is_empty(),
        b"background" => !has_any(url, &[".gif", ".jpg", ".png"]),
        b"lowsrc" | b"codebase" | b"ping" => true,
        b"handler" | b"datafld" | b"dataformatas" | b"attributename" => true,
        _ => is_directive,
    };
    (in_tag && is_odd).then_some("adds an attribute that is disguised, unquoted or binds script")
}

fn has_path(url: &[u8]) -> bool {
    matches!(take(url, |byte| !b"/>".contains(&byte)).1, [b'/', next, ..] if is_word(*next))
}

/// As in `src="x"`, which is there to fail.
fn is_nowhere(url: &[u8]) -> bool {
    matches!(url, [b'a'..=b'z' | b'0'..=b'9' | b'#', b'"' | b'\'', ..] | [b'x', b':', ..])
}

/// One that is a bare number or loopback, ends in a dot, or hides behind another.
fn has_odd_host(url: &[u8]) -> bool {
    let Some(rest) =
        ["http://", "https://", "//"].iter().find_map(|start| url.strip_prefix(start.as_bytes()))
    else {
        return false;
    };
    let (host, after) = take(rest, |byte| is_word(byte) || matches!(byte, b'.' | b'-' | 0x80..));
    let is_hidden = matches!(after, [b'@' | ..b' ', ..] | [b':', b'/', ..] | [b':', _, _, _, b'.', ..]);
    is_hidden
        || host.ends_with(b".")
        || has(host, ".0x")
        || !host.is_empty() && host.iter().all(u8::is_ascii_digit)
        || host.starts_with(b"0") && host.iter().all(|&byte| byte.is_ascii_digit() || byte == b'.')
        || host == b"127.0.0.1"
}
