//! Path traversal: a path that climbs out of its folder, names a system file, or opens a stream wrapper.

use super::text::{
    Words, ahead, each_of, each_word, ends_with_any, has, has_any, is_any, is_word, skip, starts_with_any,
    take, take_last,
};
use super::{Evidence, likely, strongest, sure};
use merlon_simd::ByteClass;

/// Pages, style sheets and stack traces refer to these by relative paths all the time.
const ASSETS: &[&str] = &[
    ".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".ico", ".avif", ".css", ".scss", ".woff", ".ttf",
    ".tsx", ".jsx", ".vue", ".rs", ".c", ".h", ".cpp", ".hpp", ".ipp", ".cc",
];
/// The same, but worth stealing, so they pass only a few folders up.
const SOURCES: &[&str] = &[".js", ".mjs", ".ts", ".map", ".md", ".html", ".htm", ".go"];
/// What is in `/etc` on most systems. Some sites serve pages from that folder, so it is not enough alone.
const IN_ETC: &[&str] = &[
    "passwd",
    "shadow",
    "gshadow",
    "group",
    "hosts",
    "hostname",
    "issue",
    "motd",
    "sudoers",
    "crontab",
    "fstab",
    "resolv.conf",
    "master.passwd",
    "os-release",
    "environment",
    "profile",
    "subuid",
    "security/",
    "ssh/",
    "mysql/",
    "my.cnf",
    "apache",
    "httpd/",
    "nginx/",
    "php",
    "network/",
    "cron.",
    "redhat-release",
    "lsb-release",
    "shells",
    "inittab",
    "mtab",
    "exports",
    "aliases",
    "sysconfig/",
    "pam.d/",
    "init.d/",
    "ftpusers",
    "debian_version",
    "machine-id",
    "bashrc",
    "timezone",
    "localtime",
    "lsb_release",
    "ssl/private/",
    "netplan/",
    "systemd/",
    "samba/",
    "postfix/",
    "proftp",
    "vsftpd",
    "pure-ftpd",
    "logrotate.",
    "apt/",
];
/// What most systems keep in `/var/log`. An application's own log is named in its settings all the time.
const IN_LOGS: &[&str] = &[
    "messages",
    "secure",
    "wtmp",
    "btmp",
    "utmp",
    "lastlog",
    "faillog",
    "maillog",
    "mail.",
    "dmesg",
    "xferlog",
    "kern.",
    "daemon.",
    "boot.",
    "apache",
    "httpd",
    "lighttpd",
    "exim",
    "mysql",
    "proftpd",
    "vsftpd",
    "pure-ftpd",
    "sshd",
    "auth",
    "syslog",
    "cron",
    "dpkg.",
    "yum.",
    "user.log",
    "audit/",
];
const SETTINGS: &[&str] = &[".conf", ".cnf", ".cfg", ".ini", ".key", "_config"];
const IN_PROCESS: &[&str] = &[
    "environ",
    "cmdline",
    "cwd",
    "fd/",
    "maps",
    "root",
    "exe",
    "stat",
    "mounts",
    "mem",
    "cgroup",
    "net/",
    "mountinfo",
];
const WRAPPERS: &[&str] = &[
    "php://",
    "expect://",
    "phar://",
    "zip://",
    "glob://",
    "compress.zlib://",
    "compress.bzip2://",
    "ssh2.exec://",
    "data://text",
    "netdoc:/",
];

#[derive(Clone, Copy, PartialEq)]
enum Word {
    Etc,
    Proc,
    Var,
    /// Another folder at the top of a Unix system.
    Top,
    Drive,
    Logs,
    Windows,
    Ini,
    Inf,
    /// A secret, whatever folder it is in.
    Secret,
    /// The same, after a dot.
    Dotfile,
    /// What is left of a path whose slashes a filter took out.
    Joined,
}

static WORDS: Words<Word, 128> = Words::new(&[
    (Word::Etc, "etc"),
    (Word::Proc, "proc"),
    (Word::Var, "var usr"),
    (Word::Top, "root boot sys opt"),
    (Word::Drive, "c"),
    (Word::Logs, "logs"),
    (Word::Windows, "windows winnt inetpub systemroot windir"),
    (Word::Ini, "ini"),
    (Word::Inf, "inf infweb"),
    (Word::Secret, "id_rsa id_dsa id_ecdsa id_ed25519 authorized_keys ntuser sysprep unattend unattended"),
    (
        Word::Dotfile,
        "htpasswd htaccess bash_history zsh_history mysql_history bashrc bash_profile ssh aws pgpass netrc env git",
    ),
    (Word::Joined, "etcpasswd etcshadow windowswin inetpubwwwrootglobal"),
]);

fn is_slash(byte: u8) -> bool {
    matches!(byte, b'/' | b'\\')
}

/// What follows the slashes and `./` at the start of `text`, if it starts with a slash.
fn inside(text: &[u8]) -> Option<&[u8]> {
    let (slashes, rest) = take(text, |byte| is_slash(byte) || byte == b'.');
    slashes.first().is_some_and(|&byte| is_slash(byte)).then_some(rest)
}

/// The settings or a log of a well-known server. An application's own are named in its settings all the time.
fn is_servers_file(file: &[u8]) -> bool {
    const SERVERS: &[&str] = &[
        "apache", "httpd", "nginx", "php", "mysql", "my.", "ampp", "wamp", "tomcat", "cpanel", "ftp", "psa/",
        "windows", "winnt",
    ];
    (ends_with_any(file, SETTINGS) || ends_with_any(file, &["_log", "access.log", "error.log", ".err"]))
        && has_any(file, SERVERS)
}

/// Whether the word starts the name of a system file: surely, or only perhaps.
fn system_file(word: Word, text: &[u8], start: usize, end: usize) -> Option<bool> {
    let (before, rest) = (&text[..start], ahead(text, end, 64));
    let is_rooted = !matches!(before, [.., b'a'..=b'z' | b'0'..=b'9', b'/'] | [.., b'a'..=b'z', b'/', b'/']);
    match word {
        Word::Etc => {
            let file = inside(rest)?;
            let is_known = starts_with_any(file, IN_ETC);
            let name = take(file, |byte| is_word(byte) || b"./-".contains(&byte)).0;
            // A project has an `etc` of its own.
            let is_setting = ends_with_any(name, SETTINGS) && !before.is_empty()
                || has_any(ahead(file, 0, 8), &["?", "*", "[", "$"]);
            let is_secret = starts_with_any(file, &IN_ETC[..2]);
            (is_secret
                || is_rooted
                    && (is_known && (!before.is_empty() || is_any(name, IN_ETC) || name.contains(&b'/'))
                        || is_setting))
                .then_some(is_secret || is_any(name, IN_ETC) || ends_with_any(name, &[".key", "_key"]))
        }
        Word::Proc => {
            let (entry, after) = take(inside(rest)?, is_word);
            let is_process = entry == b"self" || entry.first().is_some_and(u8::is_ascii_digit);
            let is_known = is_process && inside(after).is_some_and(|file| starts_with_any(file, IN_PROCESS));
            (is_known
                || is_rooted
                    && starts_with_any(
                        entry,
                        &[
                            "version",
                            "cpuinfo",
                            "mounts",
                            "cmdline",
                            "net",
                            "sched_debug",
                            "meminfo",
                            "modules",
                            "devices",
                            "interrupts",
                            "partitions",
                            "filesystems",
                            "swaps",
                            "config.gz",
                            "self",
                        ],
                    ))
            .then_some(is_known)
        }
        Word::Var if !is_rooted => None,
        Word::Var => {
            let file = inside(rest)?;
            let is_secret = has_any(
                rest,
                &[
                    "run/secrets",
                    "run/utmp",
                    "mail/root",
                    "mail/www",
                    "spool/cron",
                    "lib/mysql/mysql",
                    "tomcat-users.",
                ],
            );
            let is_log = has_any(
                rest,
                &[
                    "access.log",
                    "access_log",
                    "error.log",
                    "error_log",
                    "auth.log",
                    "httpd.conf",
                    "config.php",
                ],
            );
            let is_system_log =
                starts_with_any(file, &["log/", "adm/"]) && starts_with_any(&file[4..], IN_LOGS);
            let is_setting = start == 1 && is_servers_file(file);
            (is_secret || is_log || is_system_log || is_setting).then_some(false)
        }
        Word::Top => {
            let file = inside(rest).filter(|_| start == 1 && is_slash(text[0]))?;
            let is_known = match &text[start..end] {
                b"root" => rest.starts_with(b"/.") || ends_with_any(file, SETTINGS),
                b"sys" => starts_with_any(file, &["class/", "kernel/", "devices/"]),
                _ => is_servers_file(file) || file.starts_with(b"grub"),
            };
            is_known.then_some(false)
        }
        Word::Logs => {
            let is_servers =
                is_any(inside(rest)?, &["access_log", "error_log", "access.log", "error.log", "login_log"]);
            (is_servers && is_slash(text[0])).then_some(false)
        }
        Word::Drive => {
            let file = take(rest, |byte| byte >= b' ').0;
            match file {
                [b'$', b'/' | b'\\', ..] if before.starts_with(b"\\\\") => Some(true),
                [b':', b'/' | b'\\', ..] if start == 0 && is_servers_file(file) && !has(file, "users") => {
                    Some(false)
                }
                _ => None,
            }
        }
        Word::Windows => {
            let file = inside(rest.strip_prefix(b"%").unwrap_or(rest))?;
            let in_system = file
                .strip_prefix(b"system32")
                .and_then(inside)
                .is_some_and(|file| starts_with_any(file, &["config", "drivers", "inetsrv", "cmd.exe"]));
            (in_system
                || starts_with_any(file, &["repair", "panther", "debug", "wwwroot", "logs"])
                    && has_any(&before[start.saturating_sub(4)..], &[":", "%"]))
            .then_some(false)
        }
        Word::Ini => ends_with_any(before, &["win.", "boot.", "system.", ":oot.", "\x08oot."])
            .then(|| !before.ends_with(b"darwin.")),
        Word::Inf if before.ends_with(b"meta-") => {
            (start <= "/meta-".len() && rest.starts_with(b"/manifest.mf")).then_some(true)
        }
        Word::Inf => (before.ends_with(b"web-")
            && has_any(ahead(rest, 0, 24), &[".xml", "classes", ".properties"]))
        .then_some(true),
        Word::Secret => {
            (!rest.starts_with(b".pub") && before.last().is_some_and(|&byte| is_slash(byte))).then_some(false)
        }
        // A URL's path is left to the managed rules, which have their own exceptions.
        Word::Dotfile => {
            let folder = before.strip_suffix(b".")?;
            let is_home = text[start..end].ends_with(b"history") && folder.ends_with(b"/")
                || ends_with_any(folder, &["../", "..\\", "~/", "/root/"])
                || folder.starts_with(b"/home/") && !is_any(&text[start..end], &["env", "git"])
                || folder.is_empty() && end - start > 3;
            is_home.then_some(false)
        }
        Word::Joined => Some(false),
    }
}

fn system_files(text: &[u8]) -> impl Iterator<Item = (usize, usize, bool)> {
    each_word(text).filter_map(|(start, end)| {
        Some((start, end, system_file(WORDS.kind(&text[start..end])?, text, start, end)?))
    })
}

/// For a name without a slash.
pub(super) fn is_telling(name: &[u8]) -> bool {
    name.starts_with(b".") || name.ends_with(b".ini") || name.starts_with(b"web-inf")
}

pub(super) fn names_system_file(word: &[u8]) -> bool {
    system_files(word).next().is_some()
}

#[must_use]
pub fn confirm(text: &[u8]) -> Option<Evidence> {
    // A path that a server opens is the whole value. One in a sentence is being talked about.
    let text = text.trim_ascii_end();
    let first = skip(text, 0, |byte| byte <= b' ');
    let path_end = skip(text, first, |byte| !byte.is_ascii_whitespace());
    let is_whole = text.len() - path_end < 24 && !text[first..].contains(&b'\n');
    let files = system_files(text).map(|(start, end, is_sure)| {
        let span = start..end + take(ahead(text, end, 64), |byte| byte > b' ').0.len();
        let is_climbed_to = ends_with_any(&text[..start], &["../", "..\\"]);
        let evidence = if is_sure && (start < path_end && is_whole || is_climbed_to) { sure } else { likely };
        evidence("names a system file", span).filter(|_| is_sure || is_climbed_to || start < path_end)
    });
    let path = &text[first..path_end];
    let wrapper = starts_with_any(path.strip_prefix(b"/").unwrap_or(path), WRAPPERS);
    let is_local = path.strip_prefix(b"file:").and_then(inside).is_some_and(|file| {
        let file = file.strip_prefix(b"localhost/").unwrap_or(file);
        is_any(file, &["c:/", "c:\\"])
            || starts_with_any(
                file,
                &["etc/", "proc/", "root/", "dev/", "sys/", "var/log/", "c:/windows/", "c:\\windows\\"],
            )
    });
    let opened = sure("opens a local file or a stream wrapper by URL", first..path_end)
        .filter(|_| wrapper || is_local);
    let cut = likely("cuts a file's name short with a NUL", first..path_end)
        .filter(|_| is_whole && is_cut_short(path));
    strongest([opened, cut, climb(text, is_whole)].into_iter().chain(files))
}

/// As in `a.php\0.jpg`, where C stops reading before the ending that was checked.
fn is_cut_short(path: &[u8]) -> bool {
    let Some(nul) = memchr::memchr(0, path) else { return false };
    let (stem, ending) = take_last(&path[..nul], |byte| byte.is_ascii_lowercase());
    stem.ends_with(b".")
        && (2..=4).contains(&ending.len())
        && matches!(path[nul + 1..], [] | [b'.', ..])
        && stem.iter().all(u8::is_ascii_graphic)
}

/// How a path moves, by the loosest reading that some server has.
#[derive(Default)]
struct Walk {
    depth: i32,
    lowest: i32,
    /// Steps up that no tool would write, such as `....//` or `..;/`.
    odd_steps: u32,
    /// Steps that go nowhere, such as `./`.
    idle_steps: u32,
    start: Option<usize>,
    end: usize,
}

/// The length of the dot or slash that `text` starts with, in any spelling that the normaliser leaves.
fn sign(text: &[u8]) -> Option<(u8, usize)> {
    match text {
        [b'.', ..] => Some((b'.', 1)),
        [b'/' | b'\\', ..] => Some((b'/', 1)),
        [b'0', b'x', b'2', b'e', ..] => Some((b'.', 4)),
        [b'0', b'x', b'2', b'f', ..] | [b'0', b'x', b'5', b'c', ..] => Some((b'/', 4)),
        _ => None,
    }
}

fn walk(path: &[u8]) -> Walk {
    let (mut walk, mut at) = (Walk::default(), 0);
    while at < path.len() {
        let (start, mut dots, mut letters, mut is_odd) = (at, 0, 0, false);
        while at < path.len() {
            let (kind, length) = sign(&path[at..]).unwrap_or((path[at], 1));
            at += length;
            is_odd |= length > 1;
            match kind {
                b'/' => break,
                b'.' => dots += 1,
                // A path may start after these, as in `file=../`.
                b'=' | b':' | b'"' | b'\'' | b'(' | b',' => (dots, letters) = (0, 0),
                b';' | b'?' | b'+' | ..=0x1f | 0x7f.. => is_odd = true,
                _ => letters += 1,
            }
        }
        let is_open = at == path.len() && sign(&path[at - 1..]) != Some((b'/', 1));
        // Filters that take out `../` once, and lax joins, make a step of any segment that ends in two dots.
        let ends_in_dots = matches!(path[start..at], [.., b'.', b'.', b'/' | b'\\']);
        if dots >= 2 && (letters == 0 && (!is_open || start > 0 && dots == 2) || ends_in_dots && dots == 2) {
            walk.depth = walk.depth.min(if letters > 0 { 0 } else { i32::MAX }) - 1;
            walk.lowest = walk.lowest.min(walk.depth);
            walk.odd_steps += u32::from(is_odd || dots > 2);
            (walk.start, walk.end) = (walk.start.or(Some(start)), at);
        } else if letters > 0 {
            walk.depth += 1;
        } else if dots == 1 {
            walk.idle_steps += 1;
        }
    }
    walk
}

/// Decoders have taken many broken escapes for a slash. Whichever it is, it comes between the steps.
fn has_odd_slashes(path: &[u8]) -> bool {
    let is_odd = |byte: &u8| matches!(byte, b'%' | ..=0x1f | 0x7f..);
    let steps = path
        .array_windows()
        .filter(|&[a, b, next]| [*a, *b] == *b".." && (is_odd(next) || *next == b'x'))
        .count();
    let is_secret = has(path, "etc") && ends_with_any(path, &["passwd", "shadow", "issue", "hosts"]);
    steps >= 2
        || (is_secret || steps == 1 && path.len() > 6 && path.starts_with(b"/..")) && path.iter().any(is_odd)
}

/// Two dots after a first name that is longer than any folder's, so that a server may cut it short.
fn is_overlong(path: &[u8]) -> bool {
    let (name, rest) = take(path.strip_prefix(b"/").unwrap_or_default(), is_word);
    name.len() > 128 && rest.starts_with(b"..")
}

/// The first word, and each other that has a slash in some spelling, with where it starts.
fn paths(text: &[u8], first_word: usize) -> impl Iterator<Item = (usize, &[u8])> {
    const SLASHES: ByteClass = ByteClass::of(b"/\\0");
    let is_inside = |byte: u8| !byte.is_ascii_whitespace();
    let mut end = skip(text, first_word, is_inside);
    let first = (first_word, &text[first_word..end]);
    let others = each_of(text, &SLASHES).filter_map(move |at| {
        sign(&text[at..]).filter(|_| at >= end)?;
        let start = take_last(&text[..at], is_inside).0.len();
        end = skip(text, at, is_inside);
        Some((start, &text[start..end]))
    });
    [first].into_iter().chain(others)
}

fn climb(text: &[u8], is_whole: bool) -> Option<Evidence> {
    let reason = "climbs out of its folder";
    let first_word = text.len() - text.trim_ascii_start().len();
    strongest(paths(text, first_word).map(|(at, path)| {
        if path.len() < 3 {
            return None;
        }
        let Walk { lowest, odd_steps, idle_steps, start: first, end, .. } = walk(path);
        let span = at + first.unwrap_or(0)..at + if first.is_some() { end } else { path.len() };
        let is_value = at == first_word && is_whole;
        if first.is_none() {
            let is_padded = idle_steps >= 2
                || starts_with_any(path, &["/..", "//..", "/./."]) && path.iter().any(|&byte| is_word(byte))
                // A what3words address starts so too, and has dots.
                || path.starts_with(b"///") && path.len() > 3 && !path.contains(&b'.')
                || is_overlong(path)
                || has_any(path, &["/...", "0x2e0x2e"]) && !path.ends_with(b"...")
                || path.starts_with(b"/") && has(path, "......")
                || path.starts_with(b".....") && path.iter().any(|&byte| is_word(byte));
            let reason = "pads a path with dots or disguises its slashes, to slip past a filter";
            return likely(reason, span)
                .filter(|_| is_value && at <= 1 && (is_padded || has_odd_slashes(path)));
        }
        let file =
            take_last(take(path, |byte| !matches!(byte, b'?' | b'#')).0, |byte| !byte.is_ascii_lowercase()).0;
        let is_reference = odd_steps == 0
            && !path.contains(&0)
            && (ends_with_any(file, ASSETS)
                || ends_with_any(file, SOURCES) && lowest > -4
                || has(path, "node_modules"));
        match (-lowest, is_value) {
            _ if is_reference => None,
            // One plain step that only undoes the one before it.
            (0, _) if odd_steps == 0 && span.len() <= "../".len() && path.len() <= 128 => None,
            (2.., true) if odd_steps > 0 || lowest <= -3 || is_slash(path[0]) => sure(reason, span),
            (_, true) => likely(reason, span),
            (climbs, false) => likely(reason, span).filter(|_| climbs >= 5 || climbs >= 2 && odd_steps > 0),
        }
    }))
}
