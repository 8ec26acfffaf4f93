//! Command injection. The value is cut where a shell would start a new command, and each command is
//! judged by what it is and by what came before it.

mod command;
mod idioms;
mod programs;

use super::text::{ahead, ends_with_any, is_any, is_word, next_of, starts_with_any, take};
use super::{Evidence, Strength, Strongest, likely, sure};
use command::{Arguments, Command, REACH, read_command};
use merlon_simd::ByteClass;
pub(super) use programs::is_recon;
use programs::{Program, is_plain_program};

const SEPARATORS: ByteClass = ByteClass::of(b";|&\n\r`(");

const PROBES: &[&str] = &["nslookup ", "ping -", "wget ", "cat /", "touch /", "net user"];

/// What came before a command.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Lead {
    /// Nothing but a quote, a number or an address.
    Bare,
    /// A word or two, such as a file's name, or other commands.
    Argument,
    /// A sentence, or a list of words.
    Prose,
    /// Lines of text.
    Document,
}

#[must_use]
pub fn confirm(text: &[u8]) -> Option<Evidence> {
    let mut best = Strongest::default();
    if best.offer(idioms::confirm(text)) {
        return best.0;
    }
    let mut end = next_separator(text, 0);
    let first = read_command(&text[..end]);
    // Error reports quote lines of source code, with their indentation.
    let is_indented = starts_with_any(text, &["  ", "\t"]);
    let whole = judge_first(&first, &text[..end], end < text.len());
    if best.offer(whole.filter(|found| found.strength == Strength::Sure || !is_indented)) {
        return best.0;
    }
    // A body that is not sent as a form may still be read as one, as in `cmd=ls -l`.
    if let ([_, ..], [b'=', line @ ..]) = take(&text[..end], is_word) {
        let evidence = judge_first(&read_command(line), line, end < text.len());
        best.offer(evidence.and_then(|found| likely(found.reason, 0..end.min(REACH))));
    }
    let is_document = text.starts_with(b"#!/") || starts_with_quoted_name(text);
    let mut lead = if is_document { Lead::Document } else { lead_of(&text[..end]) };
    // A line that is a command from its start is as often one that somebody is asking about.
    let is_typed = first.program.is_some() && first.arguments != Arguments::None
        || first.arguments >= Arguments::Technical;
    let mut in_backticks = false;
    while end < text.len() {
        let (at, separator) = (end, text[end]);
        end = next_separator(text, at + 1);
        in_backticks ^= separator == b'`';
        let piece = &text[at + 1..end];
        // Markdown's fence.
        if text[..=at].ends_with(b"```") {
            lead = Lead::Document;
        }
        if piece.len() < 2 {
            continue;
        }
        let is_line = matches!(separator, b'\n' | b'\r');
        let is_quotation =
            separator == b'`' && lead >= Lead::Argument && ends_with_any(&text[..at], &[" ", " `"]);
        let here = match lead {
            Lead::Prose if is_line || is_quotation => Lead::Document,
            Lead::Argument if is_quotation => Lead::Document,
            _ => lead,
        };
        let command = read_command(piece);
        let closes = separator == b'`' && !in_backticks && at > 0 && text[at - 1] != b'`';
        let is_last = ahead(text, end, 8).iter().all(|&byte| !is_word(byte)) && text.len() - end <= 8
            || separator == b'`'
                && !is_quotation
                && at > 0
                && text.get(end) == Some(&b'`')
                && text.len() <= REACH
                && !text.contains(&b' ');
        // As in `5|top`.
        let is_item = separator == b'|'
            && command.program.is_some_and(|program| matches!(program, Program::Tool | Program::Everyday))
            && matches!(take(ahead(text, 0, 24), |byte| byte.is_ascii_digit()), ([_, ..], [b'|', word @ ..]) if word == piece)
            && piece.iter().all(u8::is_ascii_lowercase);
        let evidence = judge(&command, here, separator, is_last, at..end.min(at + REACH))
            .filter(|_| !closes && !is_item);
        if best.offer(if is_typed {
            evidence.and_then(|found| likely(found.reason, found.span))
        } else {
            evidence
        }) {
            break;
        }
        if command.program.is_none() && piece.iter().any(|&byte| is_word(byte)) {
            let after = if command.arguments == Arguments::Prose { Lead::Prose } else { Lead::Argument };
            let is_document = is_line || here == Lead::Document;
            lead = if is_document {
                Lead::Document
            } else if lead == Lead::Bare {
                after
            } else {
                Lead::Prose
            };
        }
    }
    best.0.or_else(|| unknown_program(text).filter(|_| !is_indented))
}

/// No list has every program. A short value that starts by leaving a command, as no list of names does, has
/// one next.
fn unknown_program(text: &[u8]) -> Option<Evidence> {
    if text.len() > REACH {
        return None;
    }
    let (lead, rest) = take(text.trim_ascii(), |byte| byte.is_ascii_digit() || b".'\") ".contains(&byte));
    let (separator, line) = take(rest, |byte| b";|&".contains(&byte));
    let (name, after) = take(line.trim_ascii_start(), |byte| is_word(byte) || b"/.-${}".contains(&byte));
    let is_address = memchr::memchr_iter(b'.', lead).count() == 3;
    let is_quote = matches!(lead, [b'\'' | b'"', ..]);
    let is_doubled = separator.len() == 2;
    let is_program = match name {
        _ if is_plain_program(name) => {
            is_quote || is_address || separator == b";" || is_doubled || line.starts_with(b" ")
        }
        [b'.', b'/', _, ..] | [b'$', b'{', ..] => separator != b"|",
        [b'/', file @ ..] => separator != b"|" && file.len() > 2 && !file.contains(&b'/'),
        [b'a'..=b'z', ..]
            if !name.iter().any(|byte| b"./".contains(byte))
                && !after.trim_ascii_start().first().is_some_and(u8::is_ascii_lowercase) =>
        {
            is_quote && (is_doubled || separator != b"&")
                || is_doubled && (is_address || line.starts_with(b" "))
        }
        _ => false,
    };
    let ends_name = after.starts_with(b" ") || after.iter().all(|byte| b";|&#'\"".contains(byte));
    let is_bare = lead.is_empty() || is_quote || is_address;
    likely("ends a command and starts another", lead.len()..text.len())
        .filter(|_| is_any(separator, &[";", "|", "&", "&&", "||"]) && is_bare && is_program && ends_name)
}

/// As in "Passport & ID" or "Shop | Sleep 8". Only Unix has these programs, and it has them in lower
/// case alone, so this takes the value as it was sent.
#[must_use]
pub fn is_title(sent: &[u8]) -> bool {
    const WORDS: &[&str] =
        &["id", "sleep", "who", "groups", "uptime", "host", "top", "free", "head", "touch"];
    let is_plain = |&byte: &u8| byte.is_ascii_alphanumeric() || byte >= 0x80 || b" &|".contains(&byte);
    if sent.len() > REACH || !sent.iter().all(is_plain) || !sent.iter().any(|byte| b"&|".contains(byte)) {
        return false;
    }
    // People type this one in lower case too.
    if let Some(words) = sent.strip_suffix(b" & id") {
        return words.len() >= "wallet".len()
            && words.iter().all(|&byte| byte.is_ascii_alphabetic() || byte == b' ')
            && read_command(&words.to_ascii_lowercase()).program.is_none();
    }
    sent.split(|byte| b"&|".contains(byte)).all(|piece| {
        let piece = piece.trim_ascii();
        let lowered = piece.to_ascii_lowercase();
        piece.first().is_some_and(u8::is_ascii_uppercase)
            && (read_command(&lowered).program.is_none() || is_any(take(&lowered, is_word).0, WORDS))
    })
}

/// Whether a string that is passed to a function starts with a command that only an intruder would run.
pub(super) fn is_hostile(line: &[u8]) -> bool {
    let command = read_command(line);
    match (command.program, command.arguments) {
        (Some(Program::Recon), Arguments::None | Arguments::Technical) | (Some(_), Arguments::SystemFile) => {
            true
        }
        (Some(Program::Terse), Arguments::Technical) => true,
        _ => starts_with_any(line, PROBES),
    }
}

/// As in `fields=name;id`: bare names, under a name that asks for some, and no program among them but `id`.
#[must_use]
pub fn is_field_list(name: &[u8], value: &[u8]) -> bool {
    ends_with_any(name, &["fields", "columns", "select", "sort"])
        && value.len() <= REACH
        && value.split(|byte| b";,|".contains(byte)).all(|piece| {
            !piece.is_empty()
                && piece.iter().all(|&byte| is_word(byte))
                && (piece == b"id" || read_command(piece).program.is_none())
        })
}

/// A bracket separates only in `$(`, `<(` and `>(`.
fn next_separator(text: &[u8], mut at: usize) -> usize {
    while let Some(found) = next_of(text, at, &SEPARATORS) {
        if text[found] != b'(' || matches!(text[..found], [.., b'$' | b'<' | b'>']) {
            return found;
        }
        at = found + 1;
    }
    text.len()
}

/// As in "`id` is required".
fn starts_with_quoted_name(text: &[u8]) -> bool {
    let (ticks, rest) = take(ahead(text, 0, REACH), |byte| byte == b'`');
    let (name, rest) = take(rest, is_word);
    let Some(after) = rest.strip_prefix(ticks).filter(|_| !ticks.is_empty() && !is_recon(name)) else {
        return false;
    };
    let sentence = take(after, |byte| !SEPARATORS.contains(byte)).0;
    starts_with_any(after, &[" ", ": ", ", "])
        && sentence
            .split(u8::is_ascii_whitespace)
            .filter(|word| word.iter().any(u8::is_ascii_lowercase))
            .nth(1)
            .is_some()
}

fn lead_of(text: &[u8]) -> Lead {
    if !text.iter().any(|&byte| byte.is_ascii_lowercase() || byte >= 0x80) {
        return Lead::Bare;
    }
    let words = text
        .split(|&byte| byte == b' ')
        .filter(|word| word.iter().any(|&byte| is_word(byte) || byte >= 0x80));
    if words.take(3).count() <= 2 { Lead::Argument } else { Lead::Prose }
}

/// The value is itself a command, as a web shell takes it.
fn judge_first(command: &Command, line: &[u8], goes_on: bool) -> Option<Evidence> {
    let (end, is_alone) = (line.len(), !goes_on && memchr::memchr_iter(b' ', line).nth(3).is_none());
    let (reason, span) = ("is a command that a shell would run as it stands", 0..end.min(REACH));
    match (command.program?, command.arguments) {
        (Program::Boolean, _) => None,
        // What a scanner sends to learn whether anything runs.
        (_, Arguments::Technical | Arguments::SystemFile) if is_alone && starts_with_any(line, PROBES) => {
            sure(reason, span)
        }
        (Program::Recon, Arguments::None) if is_any(line, &["ipconfig", "ifconfig", "systeminfo"]) => {
            sure(reason, span)
        }
        (_, Arguments::SystemFile) => likely(reason, span),
        (Program::Echo, Arguments::Prose)
            if line.starts_with(b"expr ") && line[5..].iter().all(|byte| !byte.is_ascii_lowercase()) =>
        {
            sure(reason, span)
        }
        (_, Arguments::Prose) => None,
        (Program::Recon | Program::Terse, Arguments::Technical) if is_alone && !line.starts_with(b"id ") => {
            sure(reason, span)
        }
        (_, Arguments::Technical) | (Program::Recon, _) | (Program::Delay, Arguments::Number) => {
            likely(reason, span)
        }
        (Program::Terse, Arguments::None) if goes_on && end < 8 || line.ends_with(b"\\n") => {
            likely(reason, span)
        }
        _ => likely(reason, span).filter(|_| command.is_marked),
    }
}

#[inline(never)]
fn judge(
    command: &Command,
    lead: Lead,
    separator: u8,
    is_last: bool,
    span: std::ops::Range<usize>,
) -> Option<Evidence> {
    use {Arguments as A, Program as P};
    let reason = match separator {
        b'`' | b'(' => "substitutes the output of a command",
        b'|' => "pipes into another command",
        _ => "ends a command and starts another",
    };
    let Some(program) = command.program else {
        let is_command = command.is_marked
            || command.arguments >= A::Technical && (lead == Lead::Bare || matches!(separator, b'(' | b'`'));
        return likely(reason, span).filter(|_| is_command && lead <= Lead::Argument);
    };
    if program == P::Boolean {
        // After a number it is the next value of a list.
        let is_command =
            matches!(separator, b'`' | b'(') || span.start == 0 && is_last && command.arguments == A::None;
        return likely(reason, span).filter(|_| lead == Lead::Bare && is_command);
    }
    let is_plain_command = match (program, command.arguments) {
        (_, A::Technical | A::SystemFile) | (P::Recon, A::None | A::Word) | (P::Delay, A::Number) => true,
        (P::Recon, A::Prose) => lead == Lead::Bare,
        (_, A::Prose) => false,
        // Deep in random signs, some spell a short name by chance.
        (_, A::None) => command.is_marked && (lead <= Lead::Argument || span.len() > "|c^d".len() + 1),
        _ => command.is_marked,
    };
    let may_be_command = match (program, command.arguments) {
        (P::Terse | P::Shell, A::None) => is_last || lead == Lead::Bare,
        (P::Echo, arguments) => arguments != A::None && lead <= Lead::Argument,
        (_, A::Prose) => lead == Lead::Bare,
        (_, A::None) => lead == Lead::Bare && is_last,
        (P::Tool | P::Network, A::Word) if lead == Lead::Argument => is_last && separator != b'&',
        _ => lead == Lead::Bare || separator == b'(',
    };
    let is_sure = match lead {
        Lead::Bare => {
            is_plain_command || may_be_command && is_last && matches!(program, P::Terse | P::Shell | P::Echo)
        }
        Lead::Argument => is_plain_command && !matches!(separator, b'\n' | b'\r'),
        _ => false,
    };
    match lead {
        _ if is_sure && program != P::Everyday => sure(reason, span),
        Lead::Document => likely(reason, span).filter(|_| command.arguments == A::SystemFile),
        _ => likely(reason, span)
            .filter(|_| is_plain_command || may_be_command && (lead <= Lead::Argument || separator == b'(')),
    }
}
