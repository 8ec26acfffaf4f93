//! What only a shell, `cmd.exe` or a program that starts one would make sense of, whichever command it runs.

use crate::confirm::text::{
    after_spaces, ahead, behind, each_of, ends_with_any, has, has_any, is_any, is_quote, is_word,
    starts_with_any, take, take_last,
};
use crate::confirm::{Evidence, likely, strongest, sure};
use merlon_simd::ByteClass;

const SIGNS: ByteClass = ByteClass::of(b"$%(`|/");
/// A longer text with the weaker of these is more often a script that someone is saving.
const LINE_BYTES: usize = 256;

/// Options by which Git, SSH, tar and others run what they are given.
const RUNNING_OPTIONS: &[&str] = &[
    "-oproxycommand",
    "-o proxycommand",
    "--upload-pack=",
    "--receive-pack=",
    "--open-files-in-pager=",
    "--checkpoint-action=exec",
    "--use-compress-program",
    "--to-command=",
    "ext::sh",
];

pub fn confirm(text: &[u8]) -> Option<Evidence> {
    let signs = each_of(text, &SIGNS).map(|at| anywhere(text, at).or_else(|| in_a_line(text, at)));
    strongest(signs.chain([opening(ahead(text, 0, LINE_BYTES))]))
}

#[inline]
fn anywhere(text: &[u8], at: usize) -> Option<Evidence> {
    let (before, rest) = (&text[..at], &text[at + 1..]);
    let reason = match (text[at], rest) {
        (b'$', [b'{', b'i', b'f', b's', ..] | [b'i', b'f', b's', b'$' | b'/' | b'-' | b'0'..=b'9', ..]) => {
            "spells a space as the shell's $IFS"
        }
        (b'$', [b'{', name @ ..]) if starts_with_any(name, &["path:0:1}", "home:0:1}", "pwd:0:1}"]) => {
            "spells a slash as part of a variable"
        }
        (b'$', [b'{', b'r', b'u', b'n', b'{', ..]) => "makes a mail server run a command",
        (b'/', [b't', b'c', b'p', b'/', ..] | [b'u', b'd', b'p', b'/', ..]) if before.ends_with(b"/dev") => {
            return sure("opens a connection from a shell", at - 4..at + 5);
        }
        (b'(', [b')', b' ', b'{', ..]) if is_shellshock(text, at) => {
            "defines a Bash function and runs what follows (Shellshock)"
        }
        (b'%', [b'p', b'i', b'p', b'e', b'%', ..]) if before.ends_with(b"(") => {
            "makes Ghostscript run a command"
        }
        (b'|', [b'\'', ..])
            if ends_with_any(before, &["cmd", "powershell", "mshta"]) && has(ahead(rest, 0, 200), "'!") =>
        {
            "is a formula that makes a spreadsheet run a command"
        }
        _ => return None,
    };
    sure(reason, at..text.len().min(at + 24))
}

fn is_shellshock(text: &[u8], at: usize) -> bool {
    let is_unnamed = at == 0 || !is_word(text[at - 1]) && text[at - 1] != b' ';
    (is_unnamed || has(ahead(text, at, 12), ":;"))
        && has_any(ahead(text, at, 24), &[":;", ": ;", ";};", "; };", "_; }"])
}

#[inline(never)]
fn in_a_line(text: &[u8], at: usize) -> Option<Evidence> {
    if text.len() > LINE_BYTES {
        return None;
    }
    let (before, rest) = (&text[..at], &text[at + 1..]);
    let follows_letter = before.last().is_some_and(u8::is_ascii_lowercase);
    let span = at..text.len();
    match (text[at], rest) {
        (b'$', [b'(', b'(', sum @ ..]) if is_sum(sum) => {
            let evidence = if follows_letter { sure } else { likely };
            evidence("does a sum in the shell, to prove that it ran", span)
        }
        (b'$', [b'(', b')', b'a'..=b'z' | b' ' | b'\\', ..]) | (b'`', [b'`', b'a'..=b'z', ..])
            if follows_letter =>
        {
            likely("splits a command's name with an empty substitution", span)
        }
        (b'(', [b')', b'a'..=b'z', ..]) if matches!(before, [.., b'a'..=b'z', b'<' | b'>']) => {
            likely("splits a command's name with an empty substitution", span)
        }
        (b'(', [b')', body @ ..]) if calls_itself(before, body) => sure("is a fork bomb", 0..text.len()),
        (b'|', _) if after_spaces(rest) == b"$0" => sure("pipes into a shell", span),
        (b'%', _) if rest.starts_with(b"comspec%") && after_spaces(&rest[8..]).starts_with(b"/") => {
            sure("starts cmd.exe through a variable", span)
        }
        (b'%', _) if matches!(take(rest, is_word), ([_, _, ..], [b':', b'~', b'0'..=b'9' | b'-', ..])) => {
            likely("spells a command with pieces of a variable", span)
        }
        (b'$' | b'%', _) if runs_a_variable(before, rest) => {
            likely("sets variables and runs them as a command", 0..text.len())
        }
        _ => None,
    }
}

fn is_sum(text: &[u8]) -> bool {
    let (sum, rest) = take(text, |byte| byte.is_ascii_digit() || b" +-*".contains(&byte));
    sum.len() >= 3 && rest.starts_with(b"))")
}

/// As in `f(){ f|f& }`.
fn calls_itself(before: &[u8], body: &[u8]) -> bool {
    let name = take_last(behind(before, before.len(), 16), |byte| is_word(byte) || b":.".contains(&byte)).1;
    let call = after_spaces(body).strip_prefix(b"{").and_then(|body| after_spaces(body).strip_prefix(name));
    let after = call.map(|call| take(call, |byte| b"() ".contains(&byte)).1);
    !name.is_empty() && matches!(after, Some([b'|' | b'&', next, ..]) if !matches!(next, b'|' | b'&'))
}

/// A variable stands where a command would, and the same text has set it.
fn runs_a_variable(before: &[u8], rest: &[u8]) -> bool {
    let lead = before.trim_ascii_end();
    if !matches!(lead.last(), Some(b';' | b'&' | b'|')) && !lead.ends_with(b"call") {
        return false;
    }
    let (name, after) = take(rest.strip_prefix(b"{").unwrap_or(rest), is_word);
    let is_set = |equals: usize| take_last(behind(before, equals, 16), is_word).1 == name;
    !name.is_empty() && !after.starts_with(b"=") && memchr::memchr_iter(b'=', before).take(16).any(is_set)
}

/// What the line starts with, after any quote or separator.
fn opening(text: &[u8]) -> Option<Evidence> {
    let line = take(text, |byte| is_quote(byte) || b" ;&|".contains(&byte)).1;
    let span = text.len() - line.len()..text.len();
    if starts_with_any(line, RUNNING_OPTIONS)
        || line.contains(&b'@') && has(line, "\" -o") && has(line, " -x/")
    {
        return sure("is an option that makes a program run a command or write a file", span);
    }
    if line.starts_with(b"push graphic-context")
        && has_any(line, &["\"|", "\";", "`", "ephemeral:", "msl:", "label:@"])
    {
        return sure("is a drawing that makes ImageMagick run a command or touch a file", span);
    }
    let reason = match take(line, is_word) {
        (b"if" | b"while" | b"until" | b"for" | b"case", rest)
            if text[..span.start].contains(&b';')
                && has_any(rest, &[";then", "; then", ";do ", "; do ", ";esac"]) =>
        {
            "ends a command and starts a loop or a condition"
        }
        (b"for", rest) if is_batch_loop(after_spaces(rest)) => "is a loop for cmd.exe",
        (b"if", rest @ [b' ', ..]) if is_batch_test(rest) => "is a condition for cmd.exe",
        (b"", [b'>', b'>', file @ ..] | [b'>' | b'<', file @ ..])
            if starts_with_any(after_spaces(file), &["/tmp/", "/var/", "/etc/", "/root/", "/home/"]) =>
        {
            "redirects a command to or from a file"
        }
        _ => return None,
    };
    likely(reason, span)
}

#[inline(never)]
fn is_batch_loop(rest: &[u8]) -> bool {
    matches!(rest, [b'%', ..] | [b'/', b'd' | b'f' | b'l' | b'r', b' ', ..])
        && has_any(rest, &[" in (", " in("])
        && has_any(rest, &[") do", ")do"])
}

#[inline(never)]
fn is_batch_test(rest: &[u8]) -> bool {
    let words = rest.split(|&byte| byte == b' ');
    let mut words = words.filter(|word| !is_any(word, &["", "/i", "not"]));
    let (Some(left), Some(sign)) = (words.next(), words.next()) else { return false };
    let is_expanded =
        left.contains(&b'%') || left.contains(&b'!') || rest.trim_ascii_start().starts_with(b"/i ");
    is_any(left, &["exist", "errorlevel", "cmdextversion"])
        || left == b"defined" && has_any(rest, &["(", "echo"])
        || is_any(sign, &["equ", "neq", "lss", "leq", "gtr", "geq"])
        || (has(left, "==") || sign == b"==")
            && (is_expanded || has_any(rest, &[" echo ", "@echo ", " goto "]))
}
