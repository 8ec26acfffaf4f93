//! Cross-site scripting through markup.
//!
//! Nobody knows whether the value lands in text, an attribute, a comment or a `textarea`, and it can
//! close any of them. So one pass reads it in all those states at once: every `<` may open a tag,
//! and every `=` may belong to an attribute.

use super::text::{
    Words, after_spaces, ahead, behind, each_of, ends_with_any, has, has_any, is_any, is_quote, is_space,
    is_word, starts_with_any, take, take_last,
};
use super::{Evidence, Strongest, fragment, likely, script, sure};
use merlon_simd::{ByteClass, find};

const MARKS: ByteClass = ByteClass::of(b"<=:(");
/// How far an attribute's value or a URL is read.
const REACH: usize = 120;
/// A fragment this short is no document or formatted message.
const FRAGMENT_BYTES: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Tag {
    Script,
    /// Shows or runs another document.
    Frame,
    /// At home in a whole page, but it lets a fragment restyle or redirect the page around it.
    Page,
    Other,
}

static TAGS: Words<Tag, 128> = Words::new(&[
    (Tag::Script, "script"),
    (
        Tag::Frame,
        "iframe frame frameset object embed applet base isindex layer ilayer vmlframe import portal bgsound",
    ),
    (
        Tag::Page,
        "meta link style form svg math xml xss plaintext xmp noembed noscript keygen marquee set animate use
         xml-stylesheet stylesheet namespace listener handler body html head",
    ),
]);

/// The starts of the names of events, after `on`.
static EVENTS: Words<(), 128> = Words::new(&[(
    (),
    "abort activate after animation aux before begin blur bounce can change click close content context
     copy cue cut dbl drag drop duration end error finish focus form fullscreen hash input invalid key
     load message mouse page paste pause play pointer pop progress property rate ready repeat reset
     resize scroll search seek select show start submit suspend time toggle touch transition unhandled
     unload volume waiting webkit wheel",
)]);

#[derive(Default)]
struct Reader {
    /// Where the latest tag starts.
    tag: Option<usize>,
}

#[must_use]
pub fn confirm(text: &[u8]) -> Option<Evidence> {
    let (mut best, mut reader) = (Strongest::default(), Reader::default());
    for at in each_of(text, &MARKS) {
        let follows_name = at > 0 && (is_word(text[at - 1]) || is_space(text[at - 1]));
        let evidence = match text[at] {
            b'<' => reader.tag(text, at),
            b'=' if follows_name => reader.attribute(text, at),
            b':' if follows_name => reader.scheme(text, at),
            b'(' if follows_name => style(text, at),
            _ => None,
        };
        if best.offer(evidence) {
            return best.0;
        }
    }
    best.offer(script::confirm(text, reader.tag.is_some()));
    best.0.or_else(|| fragment::confirm(Some(text).filter(|_| text.len() <= FRAGMENT_BYTES)?))
}

impl Reader {
    #[inline(never)]
    fn tag(&mut self, text: &[u8], at: usize) -> Option<Evidence> {
        let is_closing = text.get(at + 1) == Some(&b'/');
        let inside = ahead(text, at + 1 + usize::from(is_closing || text.get(at + 1) == Some(&b'?')), REACH);
        if !inside.first()?.is_ascii_lowercase() {
            return None;
        }
        let is_first = self.tag.replace(at).is_none();
        let (name, rest) = take(inside, |byte| is_word(byte) || matches!(byte, b':' | b'-'));
        let span = at..at + 1 + usize::from(is_closing) + name.len();
        let ends_name = rest
            .first()
            .is_none_or(|&byte| is_space(byte) || matches!(byte, b'/' | b'>' | b'<' | b'\\' | b'&'));
        let local_name = take_last(name, |byte| byte != b':').1;
        let before = take_last(behind(text, at, 16), is_space).0;
        let breaks_out = is_first
            && (before.ends_with(b"-->") && !has(&text[..at], "<!--")
                || (before.contains(&b'>') || before.ends_with(b"\"") && at < 16)
                    && is_unbalanced(&text[..at]));
        let has_attributes = !matches!(after_spaces(rest), [b'>', ..]);
        let is_alone = at == 0 && text.len() <= FRAGMENT_BYTES;
        match TAGS.kind(local_name).filter(|_| ends_name).unwrap_or(Tag::Other) {
            Tag::Script if is_closing => likely("closes a script element", span),
            Tag::Script
                if !breaks_out
                    && (is_mention(rest) || before.ends_with(b"`") && rest.starts_with(b">` ")) =>
            {
                None
            }
            Tag::Script => sure("opens a script element", span),
            Tag::Frame if breaks_out => sure("closes a tag and embeds another document", span),
            Tag::Frame if !is_closing && (has_attributes || is_alone) => {
                likely("embeds another document", span)
            }
            _ if breaks_out => likely("closes a tag and opens another", span),
            Tag::Page if is_any(name, &["xml", "svg", "style"]) && is_small_drawing(text) => None,
            Tag::Page if text[at..].starts_with(b"<?xml ") => None,
            // Feeds name one.
            Tag::Page if name == b"xml-stylesheet" && has_any(rest, &[".css\"", ".xsl\"", ".xslt\""]) => None,
            // A whole page, as a mail's template is.
            Tag::Page
                if !has_attributes
                    && is_any(name, &["html", "head", "body"])
                    && text.ends_with(b"</html>") =>
            {
                None
            }
            Tag::Page if !has_attributes && !is_alone && !is_any(name, &["style", "svg", "math", "xss"]) => {
                None
            }
            Tag::Page
                if !is_closing
                    && (text.len() <= FRAGMENT_BYTES || name == b"meta" && has(rest, "refresh")) =>
            {
                likely("adds an element that restyles or redirects the page", span)
            }
            _ => None,
        }
    }

    #[inline(never)]
    fn attribute(&self, text: &[u8], equals: usize) -> Option<Evidence> {
        let named = take_last(behind(text, equals, 48), is_space).0;
        let (before, name) = take_last(named, |byte| byte.is_ascii_lowercase());
        let is_handler = name.starts_with(b"on") && name.len() >= 5;
        // JSX has an expression there.
        if name == b"style"
            && text.get(equals + 1) != Some(&b'{')
            && (self.tag.is_some() || text.ends_with(b">"))
            && text.len() <= FRAGMENT_BYTES
        {
            let is_odd = has_any(
                take(&text[equals..], |byte| byte != b'>').0,
                &["url(", "\\", "{", "}", "[", "/*", "expression"],
            );
            return likely(
                "adds a style that loads something or leaves its rule",
                equals.saturating_sub(name.len())..text.len(),
            )
            .filter(|_| is_odd);
        }
        if !is_handler && !is_any(name, &["srcdoc", "formaction", "datasrc", "dynsrc"]) {
            return None;
        }
        let start = equals - (behind(text, equals, 48).len() - before.len());
        let is_apart = before
            .last()
            .is_none_or(|&byte| is_space(byte) || is_quote(byte) || byte == b'/' || byte >= 0x80);
        let value = after_spaces(ahead(text, equals + 1, REACH));
        let code = take(value, |byte| is_quote(byte) || byte == b'\\' || is_space(byte)).1;
        let span =
            start..equals + 1 + ahead(text, equals + 1, REACH).len() - code.len() + script::length(code);
        if !is_apart
            || code.is_empty() && !(is_handler && is_event(&name[2..]) && before.len() < 8)
            || starts_with_any(code, &["return false\"", "return false;\""]) && value.starts_with(b"\"")
        {
            return None;
        }
        let is_placed = self.tag.is_some()
            || behind(text, start, 40)
                .rsplit(|&byte| byte == b'\n')
                .next()
                .is_some_and(|line| line.iter().any(|&byte| is_quote(byte)));
        if !is_handler {
            return likely("adds an attribute that loads another document", span).filter(|_| is_placed);
        }
        let reason = "adds an event handler";
        match (is_placed, is_event(&name[2..]), script::acts(code)) {
            (true, true, true) => sure(reason, span),
            (true, true, false) | (true, false, true) if self.tag.is_some() => sure(reason, span),
            (true, _, true) | (true, true, _) | (false, true, true) => likely(reason, span),
            _ => None,
        }
    }

    #[inline(never)]
    fn scheme(&self, text: &[u8], colon: usize) -> Option<Evidence> {
        let near = behind(text, colon, 48);
        let mut letters = near.iter().rev().filter(|byte| **byte > b' ');
        let ending = (*letters.next()?, *letters.next()?);
        if !matches!(
            ending,
            (b't', b'p') | (b'a', b't' | b'h') | (b'g', b'n') | (b'r', b'o' | b'u') | (b'l', b'm')
        ) {
            return None;
        }
        // The next scheme gets its own turn.
        let rest = ahead(text, colon + 1, REACH);
        let rest = &rest[..find(rest, b"script:").unwrap_or(rest.len())];
        if near.ends_with(b"data") {
            let runs = starts_with_any(
                rest,
                &[
                    "text/html",
                    "application/xhtml",
                    "text/javascript",
                    "application/javascript",
                    "application/x-javascript",
                    "text/xml",
                    "application/xml,",
                ],
            );
            let is_placed = self.tag.is_some() || colon <= 5;
            // An image's script runs only where it is opened as a document.
            let is_opened = (rest.starts_with(b"image/svg")
                || !starts_with_any(rest, &["image/", "font/", "application/pdf", "text/csv", "text/plain"]))
                && ["href", "to", "data"].iter().any(|name| has(behind(text, colon - 4, 7), name));
            let evidence = if runs { sure } else { likely };
            return evidence("is a data: URL that runs script", colon - 4..text.len().min(colon + 10))
                .filter(|_| (runs || is_opened) && is_placed);
        }
        if ends_with_any(near, &["binding", "behavior", "behaviour", "mhtml"])
            && starts_with_any(after_spaces(rest), &["url", "http"])
        {
            return likely("binds script through a style", colon - 5..colon + 1);
        }
        // A browser drops tabs and line breaks from a URL.
        let length = ["javascript", "vbscript", "livescript", "mocha"].iter().find_map(|scheme| {
            let mut letters = near.iter().rev().enumerate().filter(|(_, byte)| **byte > b' ');
            scheme.bytes().rev().try_fold(0, |_, wanted| {
                letters.next().filter(|(_, byte)| **byte == wanted).map(|(back, _)| back + 1)
            })
        })?;
        let start = colon - length;
        let before =
            take_last(behind(text, start, 16), |byte| is_space(byte) || is_quote(byte) || byte >= 0x80).0;
        let is_attribute = self.tag.is_some() && matches!(before.last(), Some(b'=' | b'(' | b';'))
            // Markdown's link.
            || before.ends_with(b"](");
        let (reason, span) = ("is a URL that runs script", start..colon + 1 + script::length(rest));
        match script::link(after_spaces(rest)) {
            script::Link::Inert => None,
            script::Link::Hostile => sure(reason, span),
            script::Link::Call | script::Link::Other if is_attribute => sure(reason, span),
            script::Link::Call if ends_with_any(before, &["location=", "open(", "url="]) => {
                likely(reason, span)
            }
            script::Link::Other
                if (before.last().is_none_or(|&byte| !is_word(byte)) || text[..start].ends_with(b"\""))
                    && script::acts(rest) =>
            {
                likely(reason, span)
            }
            // A title has a space after its colon, and a version has no signs.
            script::Link::Other
                if before.is_empty()
                    && !rest.starts_with(b" ")
                    && has_any(rest, &["=", "(", "<", "`", "//", "alert", "document."]) =>
            {
                likely(reason, span)
            }
            script::Link::Call
                if text[start] != b'j' || length > "javascript".len() || before.ends_with(b":") =>
            {
                likely(reason, span)
            }
            _ => None,
        }
    }
}

/// A whole SVG file whose styles load nothing. A larger one is no fragment anyway.
fn is_small_drawing(text: &[u8]) -> bool {
    text.len() <= FRAGMENT_BYTES
        && starts_with_any(text, &["<?xml ", "<svg ", "<!doctype svg"])
        && text.trim_ascii_end().ends_with(b"</svg>")
        && has(text, "http://www.w3.org/2000/svg")
        && !has_any(text, &["@import", "url(h", "url(/", "url('", "url(\"", "\\"])
}

fn is_event(name: &[u8]) -> bool {
    (3..=name.len().min("transition".len())).any(|length| EVENTS.kind(&name[..length]).is_some())
}

/// Whether some kind of quote is left over, as it is when the first one closes an attribute.
fn is_unbalanced(text: &[u8]) -> bool {
    [b'"', b'\''].into_iter().any(|quote| memchr::memchr_iter(quote, text).count() % 2 == 1)
}

/// As in "the `<script>` tag is blocked": words follow, and no script.
fn is_mention(rest: &[u8]) -> bool {
    let Some(after) = rest.strip_prefix(b">") else { return false };
    let is_prose = |byte: &u8| byte.is_ascii_lowercase() || b" ,.'?!-".contains(byte);
    matches!(after, [b' ' | b'`', ..]) && after.len() > 4 && after[1..].iter().all(is_prose)
}

/// Old Internet Explorer runs `expression(...)` in a style.
#[inline(never)]
fn style(text: &[u8], bracket: usize) -> Option<Evidence> {
    let before = behind(text, bracket, 32).trim_ascii_end().strip_suffix(b"expression")?;
    let is_property = before.trim_ascii_end().ends_with(b":") || has_any(before, &["*/", "="]);
    likely("runs script from a style", bracket.saturating_sub(10)..bracket + 1).filter(|_| is_property)
}
