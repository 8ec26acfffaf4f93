//! Splitting: a value that belongs on one line of HTTP or mail, and starts another.

use super::text::{after_spaces, ahead, has, is_any, is_word, starts_with_any, take};
use super::{Evidence, sure};

/// A server that cuts characters down to one byte makes line breaks of these two.
const WIDE_BREAKS: [&[u8]; 2] = ["\u{560a}".as_bytes(), "\u{560d}".as_bytes()];
const RESPONSE_HEADERS: &[&str] = &[
    "set-cookie",
    "content-type",
    "content-length",
    "content-disposition",
    "transfer-encoding",
    "content-security-policy",
    "cache-control",
    "last-modified",
    "www-authenticate",
];
const IMAP_COMMANDS: &[&str] =
    &["capability", "fetch", "login", "logout", "select", "noop", "store", "expunge", "list"];

fn break_length(text: &[u8]) -> usize {
    match text {
        [b'\r' | b'\n', ..] => 1,
        [0xe5, ..] if WIDE_BREAKS.iter().any(|wide| text.starts_with(wide)) => 3,
        _ => 0,
    }
}

/// Memcached's `set key flags time bytes`.
fn is_cache_write(line: &[u8]) -> bool {
    let Some(rest) = line.strip_prefix(b"set ") else { return false };
    let numbers = take(rest, |byte| byte != b' ').1;
    numbers.iter().all(|&byte| byte.is_ascii_digit() || byte == b' ')
        && numbers.split(|&byte| byte == b' ').count() == 4
}

#[must_use]
pub fn confirm(text: &[u8]) -> Option<Evidence> {
    match memchr::memchr3_iter(b'\r', b'\n', 0xe5, text).find(|&at| break_length(&text[at..]) > 0) {
        Some(end) => next_line(text, end),
        None => escaped(text),
    }
}

/// The application may undo `\r\n` before it uses the value.
fn escaped(text: &[u8]) -> Option<Evidence> {
    if text.len() > 256 || !text.starts_with(b"\\n") && !has(text, "\\r\\n") {
        return None;
    }
    let plain = str::from_utf8(text).ok()?.replace("\\r", "\r").replace("\\n", "\n");
    let evidence = next_line(plain.as_bytes(), plain.find(['\r', '\n'])?)?;
    Some(Evidence { span: 0..text.len(), ..evidence })
}

/// Judges what follows the first line, which ends at `end`.
fn next_line(text: &[u8], end: usize) -> Option<Evidence> {
    let first = text[..end].trim_ascii();
    // A sentence, a block of headers or a multipart body is meant to have more lines.
    let is_one_value = first.split(|&byte| byte == b' ').take(4).count() <= 3
        && !has(first, ": ")
        && !first.starts_with(b"--")
        && !starts_with_any(first, &["get ", "post ", "put ", "patch ", "delete ", "head ", "http/"]);
    let mut start = end;
    while let length @ 1.. =
        break_length(&text[start..]).max(usize::from(matches!(text.get(start), Some(b' ' | b'\t' | b'.'))))
    {
        start += length;
    }
    let line = take(ahead(text, start, 200), |byte| !matches!(byte, b'\r' | b'\n')).0;
    let span = end..start + line.len();
    let (name, rest) = take(line, |byte| is_word(byte) || byte == b'-');
    let is_address = first.contains(&b'@') && !first.contains(&b' ');
    // People write "Location:" and "Cc:" under a line of words.
    let is_typed = first.contains(&b' ')
        && first.iter().all(|&byte| is_word(byte) || byte >= 0x80 || b" ,.!?'-".contains(&byte))
        && is_any(name, &["location", "cc"])
        && rest.starts_with(b": ");
    if !is_one_value || is_typed {
        return None;
    }
    let is_link = starts_with_any(first, &["/", "?", "#", "http://", "https://"]) && !first.contains(&b' ');
    if (first.ends_with(b" http/1.1") || is_link)
        && name == b"host"
        && rest.starts_with(b":")
        && !after_spaces(&rest[1..]).contains(&b' ')
    {
        return sure("ends a request line and adds headers to it", span);
    }
    // Whatever a decoder leaves before it.
    if has(ahead(line, 0, 20), "set-cookie:") {
        return sure("ends a line and adds an HTTP header", span);
    }
    if text[end..].starts_with(b"\r\n\r\n<")
        && (is_link || first.is_empty() && line.starts_with(b"<html"))
        && text.len() <= 200
    {
        return sure("ends the headers and starts a page", span);
    }
    if let Some(value) = after_spaces(rest).strip_prefix(b":").map(after_spaces) {
        let is_url = starts_with_any(value, &["http", "/", "javascript:"]);
        let is_crlf = text[end..].starts_with(b"\r\n") || text[end] == 0xe5;
        // Whatever its name, one header after nothing or after a URL is no text that someone typed.
        let is_lone = is_crlf
            && (first.is_empty() || first.starts_with(b"/"))
            && !name.is_empty()
            && text.len() - span.end <= 4
            && start - end <= 6
            && text[start - 1] != b' '
            && (rest.starts_with(b": ") || name.contains(&b'-'))
            && !value.contains(&b' ');
        // The same goes for a made-up header after one word, and for a name and a value with no space at all.
        let is_made_up = !first.contains(&b' ')
            && text.len() - span.end <= 4
            && start - end <= 2
            && text[start - 1] != b' '
            && (name.starts_with(b"x-") && name.len() > "x-ray".len() && text[end] == b'\r'
                || name.ends_with(b"header") && name != b"header"
                || has(name, "inject")
                || (first.is_empty() || first.starts_with(b"/"))
                    && name.first().is_some_and(u8::is_ascii_lowercase)
                    && value.first().is_some_and(|&byte| is_word(byte))
                    && !line.contains(&b' '));
        let is_http = is_any(name, RESPONSE_HEADERS)
            || starts_with_any(name, &["access-control-", "x-xss-", "x-forwarded-", "x-frame-"])
            || name == b"location"
                && (is_url
                    || (first.is_empty() || is_link)
                        && (has(value, ".") || text[end] == 0xe5)
                        && !has(value, " "))
            || name == b"refresh" && has(value, "url");
        let is_mail = match name {
            b"bcc" | b"cc" => value.contains(&b'@'),
            b"to" | b"from" | b"reply-to" => value.contains(&b'@') && (is_address || first.is_empty()),
            b"subject" | b"mime-version" => is_address,
            _ => false,
        };
        if is_mail {
            return sure("ends a line and adds a mail header", span);
        }
        return sure("ends a line and adds an HTTP header", span)
            .filter(|_| is_http || is_lone || is_made_up);
    }
    if starts_with_any(line, &["http/1.1 ", "http/1.0 "])
        || starts_with_any(line, &["get /", "post /"]) && has(line, " http/1.")
    {
        return sure("ends a line and starts another HTTP message", span);
    }
    let is_tag = name.len() <= 6
        && name.first().is_some_and(u8::is_ascii_lowercase)
        && name.last().is_some_and(u8::is_ascii_digit);
    let is_imap = is_tag && is_any(take(after_spaces(rest), is_word).0, IMAP_COMMANDS);
    let is_bare_verb = is_any(line, &["quit", "data", "rset", "starttls", "auth login", "flushall"])
        && (first.is_empty() || is_address)
        && text[end] == b'\r';
    let is_command = is_imap
        || is_bare_verb
        || starts_with_any(
            line,
            &["rcpt to:", "mail from:", "ehlo ", "helo ", "vrfy ", "expn ", "config set ", "slaveof "],
        )
        || is_cache_write(line) && text[end] == b'\r' && !first.contains(&b' ');
    sure("ends a line and adds a command for a mail or cache server", span).filter(|_| is_command)
}
