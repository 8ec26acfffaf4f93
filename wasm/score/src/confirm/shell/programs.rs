//! The programs that an intruder runs, by what it takes to tell them from words.

use crate::confirm::text::{Words, is_any, take, take_last};

#[derive(Clone, Copy, PartialEq)]
pub enum Program {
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
    /// The same, and developers quote it all day.
    Everyday,
    /// Runs the command that follows it.
    Wrapper,
}

static PROGRAMS: Words<Program, 1024> = Words::new(&[
    (
        Program::Recon,
        "whoami uname ifconfig ipconfig systeminfo sysinfo netstat tasklist printenv nltest hostnamectl qwinsta lsb_release
         getent getconf lscpu lsof lastlog iptables get-process get-childitem get-localuser get-computerinfo lsblk lsmod dmesg
         getmac driverquery gpresult nbtstat cmdkey quser klist telnetd utelnetd dnsdomainname",
    ),
    (Program::Terse, "id ls dir pwd env ps who ver hostname uptime groups reboot df arp set"),
    (Program::Boolean, "true false"),
    (Program::Shell, "sh bash zsh ksh csh tcsh dash ash cmd powershell pwsh rbash mksh"),
    (
        Program::Network,
        "curl wget nslookup ping nc ncat netcat socat telnet tftp ftp dig host traceroute tracert certutil bitsadmin
         iwr irm iex invoke-webrequest invoke-restmethod invoke-expression lwp-download lwp-request ssh scp rsync lynx
         mshta sftp whois tracepath pathping aria2c w3m elinks smbclient rlogin rsh test-netconnection resolve-dnsname",
    ),
    (Program::Delay, "sleep usleep timeout start-sleep"),
    (Program::Echo, "echo printf expr write-host write-output"),
    (
        Program::Tool,
        "cat tac nl xxd od hexdump strings head tail more less type sort rev find grep egrep sed awk gawk cut tr tee wc
         python perl ruby php lua node tclsh java gcc rm chmod chown chattr mkfifo mknod useradd
         adduser usermod passwd crontab kill killall pkill mkdir rmdir cp mv dd ln touch tar gzip zip unzip base64
         base32 openssl wmic schtasks netsh net reg regsvr32 rundll32 cscript wscript taskkill icacls del copy move
         shutdown which whereis cd mount route ip ss sc date export source history systemctl service xterm nmap
         get-content findstr attrib apt apt-get yum pip nano vi vim diff stat du free top last locate ftpget
         alias unset exit su chgrp chpasswd chroot userdel groupadd visudo umount halt poweroff insmod modprobe sysctl
         journalctl htop pgrep pstree vmstat lspci lsusb fdisk mkfs shred truncate readlink realpath getcap setcap
         fgrep zgrep zcat bzcat xzcat zstdcat gunzip bzip2 xz zstd cpio uniq comm fold paste column iconv uuencode
         md5sum sha1sum sha256sum cksum seq bc nawk mawk jq gdb ltrace tcpdump screen tmux expect irb jrunscript
         mysql mysqldump psql pg_dump sqlite3 redis-cli mongo sendmail ssh-keygen ssh-copy-id gpg logger wall
         calc notepad regedit msiexec msbuild installutil forfiles xcopy robocopy cacls takeown bcdedit bcdboot
         vssadmin wevtutil runas psexec fsutil setx gci gcm gwmi saps osascript yes",
    ),
    (Program::Everyday, "git svn npm npx gem cpan dpkg rpm dnf apk docker kubectl ansible ansible-playbook ansible-vault"),
    (
        Program::Wrapper,
        "sudo doas nohup busybox exec eval command builtin time xargs setsid nice stdbuf strace start call then do else",
    ),
]);

/// PowerShell's commands are one of these, a hyphen and a noun.
const VERBS: &[&str] = &["get", "invoke", "out", "new", "remove", "stop", "restart"];
const NOUNS: &[&str] = &[
    "object",
    "item",
    "itemproperty",
    "file",
    "command",
    "process",
    "service",
    "computer",
    "location",
    "host",
    "variable",
    "wmiobject",
    "wmimethod",
    "ciminstance",
    "localgroup",
    "aduser",
    "acl",
    "mimikatz",
];
/// Programs and built-ins that are plain words. They count only where nothing comes before the separator.
const PLAIN: &[&str] = &[
    "logname", "users", "finger", "man", "make", "watch", "cal", "tty", "arch", "nproc", "umask", "ulimit",
    "ldd", "trap", "w", "cls", "vol", "tree", "assoc", "ftype", "chdir", "choice", "waitfor", "pause",
    "phpinfo",
];
/// These are installed under their version too, as in `python3.12`.
const VERSIONED: &[&str] = &["python", "pip", "perl", "php", "ruby", "lua", "gcc", "ping", "tclsh"];

impl Program {
    pub fn named(file: &[u8]) -> Option<Self> {
        let name = file.strip_suffix(b".exe").unwrap_or(file);
        PROGRAMS.kind(name).or_else(|| {
            let (stem, version) = take_last(name, |byte| byte.is_ascii_digit() || byte == b'.');
            if version.first().is_some_and(u8::is_ascii_digit) {
                return PROGRAMS.kind(stem).filter(|_| is_any(stem, VERSIONED));
            }
            let (verb, noun) = take(name, |byte| byte != b'-');
            (is_any(noun.get(1..)?, NOUNS) && is_any(verb, VERBS)).then_some(Self::Tool)
        })
    }
}

pub fn is_plain_program(name: &[u8]) -> bool {
    is_any(name, PLAIN)
}

pub fn is_recon(name: &[u8]) -> bool {
    PROGRAMS.kind(name.strip_suffix(b".exe").unwrap_or(name)) == Some(Program::Recon)
}

/// Whether a plain word is one that this program takes first, as in `net user`.
pub fn is_subcommand(program: &[u8], word: &[u8]) -> bool {
    let words: &[&str] = match program {
        b"net" => &["user", "users", "localgroup", "group", "view", "share", "use", "accounts", "config"],
        b"netsh" => &["firewall", "advfirewall", "wlan", "interface"],
        b"wmic" => &["process", "os", "useraccount", "service", "qfe", "bios", "computersystem"],
        b"ps" => &["aux", "ax", "auxww", "auxf"],
        b"ip" => &["a", "addr", "route"],
        b"reg" => &["add", "query", "save", "delete"],
        b"sc" => &["query", "create", "config"],
        b"route" => &["print"],
        b"getent" => &["passwd", "shadow", "hosts"],
        b"which" | b"whereis" => &["curl", "wget", "nc", "netcat"],
        b"alias" => return word.contains(&b'='),
        _ => &[],
    };
    is_any(word, words)
}
