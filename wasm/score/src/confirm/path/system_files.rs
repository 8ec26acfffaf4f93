//! The files that an intruder reads first, on Unix and on Windows.

use crate::confirm::text::{
    Words, ahead, each_word, ends_with_any, has, has_any, is_any, is_word, starts_with_any, take,
};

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

pub fn is_slash(byte: u8) -> bool {
    matches!(byte, b'/' | b'\\')
}

/// What follows the slashes and `./` at the start of `text`, if it starts with a slash.
pub fn inside(text: &[u8]) -> Option<&[u8]> {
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

/// Whether this is `file://HOST/`, after which the root follows.
fn is_file_host(text: &[u8]) -> bool {
    text.strip_prefix(b"file://")
        .is_some_and(|rest| take(ahead(rest, 0, 64), |byte| byte != b'/').0.len() + 1 == rest.len())
}

/// Whether the word starts the name of a system file: surely, or only perhaps.
fn system_file(word: Word, text: &[u8], start: usize, end: usize) -> Option<bool> {
    let (before, rest) = (&text[..start], ahead(text, end, 64));
    let is_rooted = !matches!(before, [.., b'a'..=b'z' | b'0'..=b'9', b'/'] | [.., b'a'..=b'z', b'/', b'/'])
        || is_file_host(before);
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

/// The start and end of each word that names one, and whether it surely does.
pub fn system_files(text: &[u8]) -> impl Iterator<Item = (usize, usize, bool)> {
    each_word(text).filter_map(|(start, end)| {
        Some((start, end, system_file(WORDS.kind(&text[start..end])?, text, start, end)?))
    })
}

/// For a name without a slash.
pub fn is_telling(name: &[u8]) -> bool {
    name.starts_with(b".") || name.ends_with(b".ini") || name.starts_with(b"web-inf")
}

pub fn names_system_file(word: &[u8]) -> bool {
    system_files(word).next().is_some()
}
