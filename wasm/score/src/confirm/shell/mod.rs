//! Command injection. The value is cut where a shell would start a new command, and each command is
//! judged by what it is and by what came before it.

mod command;

use super::text::{ahead, ends_with_any, has, has_any, is_any, is_word, next_of, starts_with_any, take};
use super::{Evidence, Strongest, likely, sure};
pub(super) use command::is_recon;
use command::{Arguments, Command, Program, REACH, read_command};
use merlon_simd::ByteClass;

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
    if best.offer(shell_only_syntax(text)) {
        return best.0;
    }
    let mut end = next_separator(text, 0);
    let first = read_command(&text[..end]);
    if best.offer(judge_first(&first, &text[..end], end < text.len())) {
        return best.0;
    }
    let mut lead = lead_of(&text[..end]);
    // A line that is a command from its start is as often one that somebody is asking about.
    let is_typed = first.program.is_some() && first.arguments != Arguments::None
        || first.arguments >= Arguments::Technical;
    let mut in_backticks = false;
    while end < text.len() {
        let (at, separator) = (end, text[end]);
        end = next_separator(text, at + 1);
        in_backticks ^= separator == b'`';
        let piece = &text[at + 1..end];
        if piece.len() < 2 {
            continue;
        }
        let is_line = matches!(separator, b'\n' | b'\r');
        let is_quotation = separator == b'`' && lead >= Lead::Argument && text[at - 1] == b' ';
        // Markdown's fence.
        if text[..=at].ends_with(b"```") {
            lead = Lead::Document;
        }
        let here = match lead {
            Lead::Prose if is_line || is_quotation => Lead::Document,
            Lead::Argument if is_quotation => Lead::Document,
            _ => lead,
        };
        let command = read_command(piece);
        let closes = separator == b'`' && !in_backticks && at > 0 && text[at - 1] != b'`';
        let is_last = ahead(text, end, 8).iter().all(|&byte| !is_word(byte)) && text.len() - end <= 8;
        let evidence = judge(&command, here, separator, is_last, at..end.min(at + REACH)).filter(|_| !closes);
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
    best.0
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
    sent.split(|byte| b"&|".contains(byte)).all(|piece| {
        let piece = piece.trim_ascii();
        let lowered = piece.to_ascii_lowercase();
        piece.first().is_some_and(u8::is_ascii_uppercase)
            && (read_command(&lowered).program.is_none() || is_any(take(&lowered, is_word).0, WORDS))
    })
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

fn lead_of(text: &[u8]) -> Lead {
    if !text.iter().any(|&byte| byte.is_ascii_lowercase() || byte >= 0x80) {
        return Lead::Bare;
    }
    let words = text
        .split(|&byte| byte == b' ')
        .filter(|word| word.iter().any(|&byte| is_word(byte) || byte >= 0x80));
    if words.take(3).count() <= 2 { Lead::Argument } else { Lead::Prose }
}

fn shell_only_syntax(text: &[u8]) -> Option<Evidence> {
    const SIGNS: [(&str, &str); 7] = [
        ("${path:0:1}", "spells a slash as part of a variable"),
        ("${home:0:1}", "spells a slash as part of a variable"),
        ("${ifs", "spells a space as the shell's $IFS"),
        ("$ifs$", "spells a space as the shell's $IFS"),
        ("$ifs/", "spells a space as the shell's $IFS"),
        ("/dev/tcp/", "opens a connection from a shell"),
        ("/dev/udp/", "opens a connection from a shell"),
    ];
    if text.len() < "${ifs".len() {
        return None;
    }
    let find = |sign: &str| merlon_simd::find(text, sign.as_bytes());
    let function = find("() {").filter(|&at| {
        at == 0 || !is_word(text[at - 1]) && text[at - 1] != b' ' || has(ahead(text, at, 12), ":;")
    });
    if let Some(at) =
        function.filter(|&at| has_any(ahead(text, at, 24), &[":;", ": ;", ";};", "; };", "_; }"]))
    {
        return sure(
            "defines a Bash function and runs what follows (Shellshock)",
            at..text.len().min(at + 24),
        );
    }
    SIGNS.iter().find_map(|&(sign, reason)| find(sign).and_then(|at| sure(reason, at..at + sign.len())))
}

/// The value is itself a command, as a web shell takes it.
fn judge_first(command: &Command, line: &[u8], goes_on: bool) -> Option<Evidence> {
    let (end, is_alone) = (line.len(), !goes_on && memchr::memchr_iter(b' ', line).nth(3).is_none());
    let (reason, span) = ("is a command that a shell would run as it stands", 0..end.min(REACH));
    match (command.program?, command.arguments) {
        (Program::Boolean, _) => None,
        // What a scanner sends to learn whether anything runs.
        (_, Arguments::Technical) if is_alone && starts_with_any(line, PROBES) => sure(reason, span),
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
        return likely(reason, span).filter(|_| lead == Lead::Bare && matches!(separator, b'`' | b'('));
    }
    let is_plain_command = match (program, command.arguments) {
        (_, A::Technical | A::SystemFile) | (P::Recon, A::None | A::Word) | (P::Delay, A::Number) => true,
        (P::Recon, A::Prose) => lead == Lead::Bare,
        (_, A::Prose) => false,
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
        _ if is_sure => sure(reason, span),
        Lead::Document => likely(reason, span).filter(|_| command.arguments == A::SystemFile),
        _ => likely(reason, span)
            .filter(|_| is_plain_command || may_be_command && (lead <= Lead::Argument || separator == b'(')),
    }
}
