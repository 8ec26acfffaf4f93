//! XPath injection, and XML that reads files or multiplies itself.

use super::text::{
    after_spaces, ahead, each_of, has, has_any, is_any, is_space, is_word, starts_with_any, take,
};
use super::{Evidence, sure};
use merlon_simd::ByteClass;

/// What XPath has and SQL lacks.
const XPATH_ONLY: &[&str] = &[
    "count(/",
    "count(.",
    "count(*/",
    "name()",
    "name(/",
    "name(.",
    "string-length(",
    "position()",
    "text()",
    "node()",
    "//*",
    "substring(/",
    "starts-with(",
    "contains(.",
    "contains(/",
    "string(/",
    "true()",
    "last()",
    "doc(",
    "codepoints",
];

/// Whether what follows an `and` or an `or` starts as no expression can: with a comma, or two names in a row.
fn is_sentence(rest: &[u8]) -> bool {
    let is_letter = |byte: u8| byte.is_ascii_lowercase();
    let (first, after) = take(after_spaces(rest), is_letter);
    let second = take(after_spaces(after), is_letter).0;
    rest.starts_with(b",")
        || !first.is_empty()
            && !second.is_empty()
            && !is_any(second, &["or", "and", "div", "mod", "eq", "ne"])
}

/// An honest XPath opens its quotes before it closes them, so only the first quote is tried.
#[must_use]
pub fn xpath(text: &[u8]) -> Option<Evidence> {
    const QUOTES: ByteClass = ByteClass::of(b"'\"");
    let lead = ahead(text, 0, 256);
    if lead.len() < "']|/*".len() {
        return None;
    }
    let adds = |rest: &[u8]| {
        let (closers, rest) = take(rest, |byte| is_space(byte) || matches!(byte, b')' | b']'));
        let (word, condition) = take(rest, is_word);
        let selects_more = closers.contains(&b']')
            && rest.strip_prefix(b"|").is_some_and(|path| after_spaces(path).starts_with(b"/"));
        let walks_on = closers.contains(&b']')
            && starts_with_any(rest, &["/parent::", "/ancestor", "/child::", "/following", "/..", "/*"]);
        selects_more
            || walks_on
            || matches!(word, b"or" | b"and") && has_any(condition, XPATH_ONLY) && !is_sentence(condition)
    };
    let after_number = take(lead, |byte| byte.is_ascii_digit()).1;
    let breaks_out =
        adds(after_number) || each_of(lead, &QUOTES).next().is_some_and(|at| adds(&lead[at + 1..]));
    let reads_all = starts_with_any(
        lead,
        &["count(/child::", "count(//", "count(/*", "string-length(name(", "substring(name("],
    );
    sure("adds a condition or a path to an XPath query", 0..lead.len()).filter(|_| breaks_out || reads_all)
}

#[must_use]
pub fn entity(text: &[u8]) -> Option<Evidence> {
    const OPENER: ByteClass = ByteClass::of(b"<");
    each_of(text, &OPENER).find_map(|at| {
        if !matches!(text.get(at + 1..at + 3)?, [b'!', b'e' | b'd'] | [b'x', b'i' | b's'] | [b'?', b'x']) {
            return None;
        }
        let markup = take(ahead(text, at + 1, 200), |byte| !matches!(byte, b'>' | b'<')).0;
        let span = at..at + 1 + markup.len();
        let mut words = markup.split(|&byte| is_space(byte)).filter(|word| !matches!(word, [] | [b'%']));
        let (keyword, source) = (words.next()?, words.nth(1).unwrap_or_default());
        match keyword {
            b"!entity" if starts_with_any(source, &["system", "public"]) => {
                sure("declares an external entity", span)
            }
            b"!entity" if has(source, ";&") && !has(source, "&#") => {
                sure("declares an entity that multiplies others", span)
            }
            b"!entity" if markup.starts_with(b"!entity %") && text[span.end..].starts_with(b"<!entity") => {
                sure("declares an entity that declares another", span)
            }
            b"?xml" if has(markup, "utf-7") => sure("spells a document in UTF-7, to hide its entities", span),
            b"xsl:copy-of" | b"xsl:value-of"
                if has_any(markup, &["document('/", "document('file:", "document('http"]) =>
            {
                sure("includes another file in a document", span)
            }
            b"xs:include" if has(markup, "namespace=") => sure("includes another file in a document", span),
            // Honest documents name their DTD too.
            b"!doctype"
                if source == b"system"
                    && (!has_any(markup, &[".dtd", "about:legacy"]) || has(markup, "file:/")) =>
            {
                sure("loads its document type from elsewhere", span)
            }
            b"xi:include" if has(markup, "href") => sure("includes another file in a document", span),
            _ => None,
        }
    })
}
