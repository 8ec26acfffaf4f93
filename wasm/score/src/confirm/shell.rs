//! Command injection. The value is cut where a shell would start a new command, and each command's
//! name is read as the shell would: without its quotes, escapes and empty variables.

use super::text::{
    Words, ahead, has, has_any, is_any, is_space, is_word, next_of, skip, starts_with_any, take, take_last,
};
use super::{Evidence, Strongest, likely, path, sure};
use merlon_simd::ByteClass;

const SEPARATORS: ByteClass = ByteClass::of(b";|&\n\r`(");
const FOLDERS: &[&str] = &["bin/", "sbin/", "usr/bin/", "usr/sbin/", "usr/local/bin/"];
const LONGEST_NAME: usize = 64;
/// How much of a command's arguments is read.
const REACH: usize = 200;

#[derive(Clone, Copy, PartialEq)]
enum Program {
    /// Tells who and where, and is no ordinary word.
    Recon,
    /// Needs no argument, but is also a word or a column's name.
    Terse,
    /// Does nothing, and is a value in many lists.
    Boolean,
    Shell,
    /// Calls out to the host that it is given.
    Network,
    /// Takes a number.
    Delay,
    Echo,
    /// Counts only with arguments that look like a command's.
    Tool,
    /// Runs the command that follows it.
    Wrapper,
}

static PROGRAMS: Words<Program, 1024> = Words::new(&[
    (
        Program::Recon,
        "whoami uname ifconfig ipconfig systeminfo sysinfo netstat tasklist printenv nltest hostnamectl qwinsta lsb_release
         getent lscpu lsof lastlog iptables get-process get-childitem",
    ),
    (Program::Terse, "id ls dir pwd env ps who ver hostname uptime groups reboot df arp set"),
    (Program::Boolean, "true false"),
    (Program::Shell, "sh bash zsh ksh csh tcsh dash ash cmd powershell pwsh"),
    (
        Program::Network,
        "curl wget nslookup ping nc ncat netcat socat telnet tftp ftp dig host traceroute tracert certutil bitsadmin
         iwr irm iex invoke-webrequest invoke-expression lwp-download ssh scp rsync lynx mshta",
    ),
    (Program::Delay, "sleep timeout start-sleep"),
    (Program::Echo, "echo printf expr write-host write-output"),
    (
        Program::Tool,
        "cat tac nl xxd od hexdump strings head tail more less type sort rev find grep egrep sed awk gawk cut tr tee wc
         python python2 python3 perl ruby php lua node tclsh java gcc rm chmod chown chattr mkfifo mknod useradd
         adduser usermod passwd crontab kill killall pkill mkdir rmdir cp mv dd ln touch tar gzip zip unzip base64
         base32 openssl wmic schtasks netsh net reg regsvr32 rundll32 cscript wscript taskkill icacls del copy move
         shutdown which whereis cd mount route ip ss sc date export source history systemctl service xterm nmap
         get-content findstr attrib apt apt-get yum pip nano vi vim diff stat du free top last locate ftpget",
    ),
    (Program::Wrapper, "sudo nohup busybox exec eval command time xargs setsid nice strace start call then do"),
]);

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Arguments {
    None,
    /// Several words that are no options, paths or hosts.
    Prose,
    Word,
    Number,
    /// An option, a path, a host, a variable or a redirection.
    Technical,
    SystemFile,
}

struct Command {
    program: Option<Program>,
    /// Its name is spelt with quotes, escapes, variables or wildcards, or with a folder of programs.
    is_marked: bool,
    arguments: Arguments,
}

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

pub(super) fn is_recon(name: &[u8]) -> bool {
    PROGRAMS.kind(name.strip_suffix(b".exe").unwrap_or(name)) == Some(Program::Recon)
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
    let (end, is_alone) = (line.len(), !goes_on && memchr::memchr_iter(b' ', line).nth(2).is_none());
    let (reason, span) = ("is a command that a shell would run as it stands", 0..end.min(REACH));
    match (command.program?, command.arguments) {
        (Program::Boolean, _) => None,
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

fn read_command(piece: &[u8]) -> Command {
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
        if let [b'$', b'a'..=b'z', b' ', after @ ..] = rest {
            rest = after;
        }
        let mut name =
            Name { letters: [0; LONGEST_NAME], length: 0, is_disguised: false, has_wildcard: false };
        let after = name.read(rest);
        let written = &name.letters[..name.length];
        let (folder, file) = take_last(written, |byte| byte != b'/');
        let in_programs = is_any(take(folder, |byte| matches!(byte, b'/' | b'.')).1, FOLDERS)
            && !file.contains(&b'.')
            || folder.ends_with(b"system32/") && file.ends_with(b".exe");
        let program = PROGRAMS
            .kind(file.strip_suffix(b".exe").unwrap_or(file))
            .filter(|_| folder.is_empty() || in_programs);
        let is_assignment = after.starts_with(b"=") && after.contains(&b' ');
        if program == Some(Program::Wrapper) || is_assignment {
            rest = take(after, |byte| !is_space(byte)).1;
            continue;
        }
        let is_glob = name.has_wildcard && folder.len() > 2 && folder.starts_with(b"/");
        let is_marked =
            in_programs || is_glob || program.is_some() && (name.is_disguised || file.ends_with(b".exe"));
        let ends_name = after.first().is_none_or(|&byte| is_space(byte) || b"<>)#'\"}".contains(&byte))
            || matches!(after, [b'$'] | [b'$', b'a'..=b'z', b' ', ..])
            || after == b"\\n"
            || after.starts_with(b",") && piece.trim_ascii_start().starts_with(b"{");
        if written.is_empty() || !ends_name {
            break;
        }
        let program = program.or((in_programs || is_glob).then_some(Program::Tool));
        return Command { program, is_marked, arguments: read_arguments(program, file, after) };
    }
    Command { program: None, is_marked: false, arguments: Arguments::None }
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

fn read_arguments(program: Option<Program>, name: &[u8], text: &[u8]) -> Arguments {
    let words = text.split(|&byte| is_space(byte) || byte == b',');
    let words = words.take_while(|word| !word.starts_with(b"#")).map(|word| {
        let word = take(word, |byte| matches!(byte, b'\'' | b'"')).1;
        take_last(word, |byte| matches!(byte, b'\'' | b'"' | b')' | b'}' | b'$')).0
    });
    let mut found = Arguments::None;
    for (index, word) in words.filter(|word| !word.is_empty()).take(6).enumerate() {
        // A command's options and files come first, where a sentence has more words.
        if index == 2 && found < Arguments::Technical {
            return Arguments::Prose;
        }
        let is_host = program == Some(Program::Network) && is_host(word);
        let is_verb = name == b"net"
            && is_any(word, &["user", "users", "localgroup", "view", "share", "use"])
            || name == b"ps" && is_any(word, &["aux", "ax", "auxww"])
            || name == b"ip" && is_any(word, &["a", "addr", "route"])
            || name == b"reg" && is_any(word, &["add", "query", "save"]);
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
            starts_with_any(word, &["./", "../", "2>", "\\\\", "http://", "https://", "ftp://"])
                || super::text::ends_with_any(
                    word,
                    &[".php", ".sh", ".txt", ".ini", ".conf", ".jsp", ".exe", ".env"],
                )
        }
    }
}
