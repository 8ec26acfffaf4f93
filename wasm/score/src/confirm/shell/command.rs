//! One command, with its name read as a shell would: without quotes, escapes and empty variables.

use super::programs::{Program, is_subcommand};
use crate::confirm::path;
use crate::confirm::text::{
    ahead, ends_with_any, has, is_any, is_space, is_word, skip, starts_with_any, take, take_last,
};

const FOLDERS: &[&str] = &["bin/", "sbin/", "usr/bin/", "usr/sbin/", "usr/local/bin/"];
const WINDOWS_FOLDER: &[&str] = &["%windir%", "%systemroot%"];
const LONGEST_NAME: usize = 64;
/// How much of a command's arguments is read.
pub const REACH: usize = 200;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Arguments {
    None,
    /// Several words that are no options, paths or hosts.
    Prose,
    Word,
    Number,
    /// An option, a path, a host, a variable or a redirection.
    Technical,
    SystemFile,
}

pub struct Command {
    pub program: Option<Program>,
    /// Its name is spelt with quotes, escapes, variables or wildcards, or with a folder of programs.
    pub is_marked: bool,
    pub arguments: Arguments,
}

pub fn read_command(piece: &[u8]) -> Command {
    let mut rest = ahead(piece, 0, REACH);
    // Wrappers and assignments may come first.
    for _ in 0..3 {
        rest = take(rest, |byte| is_space(byte) || matches!(byte, b'(' | b'{' | b'@' | b'!' | b',')).1;
        if let [b'\\', b'n', after @ ..] | [b'"' | b'\'', b' ', after @ ..] = rest {
            rest = after;
        }
        if starts_with_any(rest, &["$shell ", "${shell} "]) {
            return Command { program: Some(Program::Shell), is_marked: true, arguments: Arguments::Word };
        }
        // A variable that is not set comes to nothing.
        if let [b'$', b'a'..=b'z', b' ' | b'+' | b'\t', after @ ..] = rest {
            rest = after;
        }
        let mut name =
            Name { letters: [0; LONGEST_NAME], length: 0, is_disguised: false, has_wildcard: false };
        let after = name.read(rest);
        let written = &name.letters[..name.length];
        let (folder, file) = take_last(written, |byte| byte != b'/');
        let in_programs = is_any(take(folder, |byte| matches!(byte, b'/' | b'.')).1, FOLDERS)
            && !file.contains(&b'.')
            || ends_with_any(folder, &["system32/", "syswow64/", ":/windows/"]) && file.ends_with(b".exe");
        let program = Program::named(file).filter(|_| folder.is_empty() || in_programs);
        let is_assignment = after.starts_with(b"=") && after.contains(&b' ');
        if program == Some(Program::Wrapper) || is_assignment {
            let wrapped = take(after, |byte| !is_space(byte)).1;
            rest = past_options(wrapped);
            // As in `sudo -l`, which runs nothing else.
            if is_any(file, &["sudo", "doas"]) && rest.len() < wrapped.len() && rest.trim_ascii().is_empty() {
                let arguments = Arguments::Technical;
                return Command { program: Some(Program::Tool), is_marked: false, arguments };
            }
            continue;
        }
        let is_glob = name.has_wildcard && folder.len() > 2 && folder.starts_with(b"/");
        let is_marked =
            in_programs || is_glob || program.is_some() && (name.is_disguised || file.ends_with(b".exe"));
        let ends_name = after.first().is_none_or(|&byte| is_space(byte) || b"<>)#'\"}".contains(&byte))
            || matches!(after, [b'$'] | [b'$', b'a'..=b'z', b' ' | b'+' | b'\t', ..])
            || after == b"\\n"
            || after.starts_with(b",") && piece.trim_ascii_start().starts_with(b"{")
            // `cmd.exe` takes a comma for a space, and needs none before an option.
            || after.starts_with(b",/") && program == Some(Program::Shell);
        if written.is_empty() || !ends_name {
            break;
        }
        let program = program.or((in_programs || is_glob).then_some(Program::Tool));
        return Command { program, is_marked, arguments: read_arguments(program, file, after) };
    }
    Command { program: None, is_marked: false, arguments: Arguments::None }
}

/// What follows a wrapper's own options, such as `-u root`.
fn past_options(mut rest: &[u8]) -> &[u8] {
    let word_of = |text| take(take(text, is_space).1, |byte| !is_space(byte));
    while let ([b'-', b'a'..=b'z' | b'-' | b'0', ..], after) = word_of(rest) {
        let (next, later) = word_of(after);
        let is_value = next.iter().all(|&byte| is_word(byte) || byte == b'-')
            && !next.starts_with(b"-")
            && Program::named(next).is_none();
        rest = if is_value && !later.is_empty() { later } else { after };
    }
    rest
}

struct Name {
    letters: [u8; LONGEST_NAME],
    length: usize,
    is_disguised: bool,
    has_wildcard: bool,
}

impl Name {
    /// Returns what follows the name.
    fn read<'a>(&mut self, text: &'a [u8]) -> &'a [u8] {
        let (mut at, mut end, mut quotes, mut skipped) = (0, 0, 0, false);
        if let Some(variable) = WINDOWS_FOLDER.iter().find(|variable| text.starts_with(variable.as_bytes())) {
            b"c:/windows".iter().for_each(|&byte| self.push(byte));
            at = variable.len();
        }
        while at < text.len() && self.length < LONGEST_NAME {
            let from = at;
            at = match text[at..] {
                [b'\'' | b'"', ..] => {
                    quotes += 1;
                    at + 1
                }
                [b'\\', ..] if self.letters.get(1) == Some(&b':') => {
                    self.push(b'/');
                    (at, end) = (at + 1, at + 1);
                    continue;
                }
                [b'\\', b'n'] => break,
                [b'\\' | b'^' | b'[' | b']', ..] => at + 1,
                [b'$', b'@' | b'*' | b'!' | b'-' | b'$' | b'?' | b'_' | b'0'..=b'9', ..]
                | [b'$', b'\'' | b'"', ..] => at + 2,
                [b'$', b'{', ..] => text.len().min(skip(text, at, |byte| byte != b'}') + 1),
                [byte, ..]
                    if is_word(byte) || b"/.-?*".contains(&byte) || byte == b':' && self.length == 1 =>
                {
                    self.is_disguised |= skipped && self.length > 0;
                    self.has_wildcard |= matches!(byte, b'?' | b'*');
                    self.push(byte);
                    (at, end) = (at + 1, at + 1);
                    continue;
                }
                _ => break,
            };
            skipped |= at > from && self.length > 0;
        }
        // An apostrophe alone, as in "i'd", is no disguise.
        if self.is_disguised && quotes % 2 == 1 {
            self.length = 0;
        }
        &text[if quotes % 2 == 0 { at } else { end }..]
    }

    fn push(&mut self, byte: u8) {
        self.letters[self.length] = byte;
        self.length += 1;
    }
}

#[inline(never)]
fn read_arguments(program: Option<Program>, name: &[u8], text: &[u8]) -> Arguments {
    let words = text.split(|&byte| is_space(byte) || byte == b',');
    let words = words.take_while(|word| !word.starts_with(b"#")).map(|word| {
        let word = take(word, |byte| matches!(byte, b'\'' | b'"')).1;
        take_last(word, |byte| matches!(byte, b'\'' | b'"' | b')' | b'}' | b'$')).0
    });
    let mut found = Arguments::None;
    for (index, word) in words.filter(|word| !matches!(word, [] | [b'>'] | [b'>', b'>'])).take(6).enumerate()
    {
        // A command's options and files come first, where a sentence has more words.
        if index == 2 && found < Arguments::Technical {
            return Arguments::Prose;
        }
        let is_host = program == Some(Program::Network) && is_host(word);
        let is_verb = index == 0 && is_subcommand(name, word);
        let kind = if program.is_some() && word.len() > 5 && path::names_system_file(word) {
            Arguments::SystemFile
        } else if is_technical(word) || is_host || is_verb {
            Arguments::Technical
        } else if index > 0 {
            found = if found >= Arguments::Technical { found } else { Arguments::Prose };
            continue;
        } else if word[0].is_ascii_digit() && word.iter().all(|byte| b"0123456789.s".contains(byte)) {
            Arguments::Number
        } else {
            Arguments::Word
        };
        if kind > found {
            found = kind;
        }
    }
    found
}

/// A version or a measure has a dot too.
fn is_host(word: &[u8]) -> bool {
    let host = take(word, |byte| !matches!(byte, b'/' | b':')).0;
    let (labels, last) = take_last(host, |byte| byte != b'.');
    let is_domain = labels.len() > 1 && last.len() > 1 && last.iter().all(u8::is_ascii_lowercase);
    is_domain || host == b"localhost" || labels.iter().filter(|&&byte| byte == b'.').count() >= 3
}

fn is_technical(word: &[u8]) -> bool {
    match word {
        [b'-', b'a'..=b'z', ..] | [b'-', b'-', b'a'..=b'z', ..] => true,
        [b'/' | b'~', next, ..] => next.is_ascii_lowercase() || b"/?*.$['\"\\".contains(next),
        [b'$', next, ..] => !next.is_ascii_digit(),
        [b'%', b'a'..=b'z', .., b'%'] | [b'a'..=b'z', b':', b'/' | b'\\', ..] | [b'c', b':'] => true,
        [b'<' | b'>', b'/', b'a'..=b'z', ..] | [b'>', b'>', b'/', ..] => !word.ends_with(b">"),
        _ => {
            has(word, "</etc/")
                || starts_with_any(word, &["./", "../", "2>", "<<<", "\\\\", "http://", "https://", "ftp://"])
                || ends_with_any(word, &[".php", ".sh", ".txt", ".ini", ".conf", ".jsp", ".exe", ".env"])
        }
    }
}
