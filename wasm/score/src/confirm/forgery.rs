//! Server-side request forgery: a URL that only makes sense if the server fetches it from inside.
//!
//! A plain `localhost` or private address is ordinary, as a callback or a developer's own page.

use super::text::{
    ahead, each_of, ends_with_any, has, has_any, is_any, is_word, starts_with_any, take, take_last,
};
use super::{Evidence, sure};
use merlon_simd::ByteClass;
use std::net::{Ipv4Addr, Ipv6Addr};

const METADATA_NAMES: &[&str] = &[
    "metadata.google.internal",
    "metadata",
    "instance-data",
    "metadata.tencentyun.com",
    "rancher-metadata",
    "metadata.packet.net",
];
const METADATA_ADDRESSES: [[u8; 4]; 4] =
    [[169, 254, 169, 254], [169, 254, 170, 2], [100, 100, 100, 200], [192, 0, 0, 192]];
const METADATA_V6: Ipv6Addr = Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254);
/// These resolve a name to the address that it spells.
const WILDCARD_DOMAINS: &[&str] = &[".nip.io", ".xip.io", ".sslip.io"];
/// Scanners listen under these for a server to call.
const LISTENERS: &[&str] = &[
    "burpcollaborator.net",
    "oastify.com",
    "interact.sh",
    "oast.pro",
    "oast.live",
    "oast.site",
    "oast.online",
    "oast.fun",
    "oast.me",
    "dnslog.cn",
    "ceye.io",
    "bxss.me",
    "r87.me",
    "xss.ht",
    "requestrepo.com",
    "dnslog.pw",
    "dnslog.link",
    "eyes.sh",
];
/// SSH, mail, Docker, etcd, databases and caches: no page or callback is served from these.
const SERVICE_PORTS: &[&str] =
    &["21", "22", "23", "25", "445", "2375", "2379", "3306", "5432", "6379", "10250", "11211", "27017"];

/// Pages that servers show only to themselves.
const INNER_PAGES: &[&str] = &[
    "/server-status",
    "/server-info",
    "/nginx_status",
    "/_cat/",
    "/v1/agent/",
    "/actuator/env",
    "/containers/json",
    "/v2/keys",
];

#[must_use]
pub fn confirm(text: &[u8]) -> Option<Evidence> {
    if !may_name_a_host(ahead(text.trim_ascii_start(), 0, 400)) {
        return None;
    }
    // A URL that is fetched is the whole value, or the end of a path.
    let text_start = text.len() - text.trim_ascii_start().len();
    let url = take(ahead(text, text_start, 400), |byte| byte != b'\n').0;
    let (scheme, rest) = match merlon_simd::find(url, b":/").filter(|&at| !url[..at].contains(&b' ')) {
        Some(at) => (take_last(&url[..at], is_word).1, &url[at + 1..]),
        None => (&b""[..], url),
    };
    let (authority, path) = take(take(rest, |byte| matches!(byte, b'/' | b'\\')).1, |byte| byte != b'/');
    let has_path = scheme.is_empty() && url.len() > authority.len() + 1 && url.starts_with(authority);
    let span = text_start..text_start + url.len();
    if is_any(scheme, &["gopher", "dict"]) && !authority.is_empty() || url.starts_with(b"jar:http") {
        return sure("is a URL whose scheme lets it speak to other services", span);
    }
    if url.starts_with(b"unix:") && has(url, "|http") {
        return sure("makes a proxy take another address for its own", span);
    }
    let is_jdbc = url.starts_with(b"jdbc:")
        && has_any(url, &["runscript", "autodeserialize=true", "socketfactoryarg", "create alias"]);
    // A directory's own URL names an entry, as in `dc=example`.
    let is_class =
        scheme == b"ldap" && !rest.contains(&b'=') && has(authority, ":") && rest.len() > authority.len() + 3;
    if is_jdbc || is_class || scheme == b"rmi" && !url.starts_with(b"service:jmx") {
        return sure("is a URL from which Java loads code", span);
    }
    // Parsers disagree on which side of an `@` the host is.
    let user = take(authority, |byte| byte != b'@').0;
    let is_split = user.len() < authority.len();
    if is_split && scheme.starts_with(b"http") && has_any(authority, &[" &@", "# @", "\\@"]) {
        return sure("is a URL whose host parsers disagree on", span);
    }
    let reason = authority.split(|&byte| byte == b'@').take(4).find_map(|piece| {
        let (host, port) = host_and_port(piece);
        if is_listener(host) {
            return Some("names a host where scanners listen for a server to call");
        }
        let is_web =
            is_any(scheme, &["http", "https", "ftp", "sftp", "tftp", "ldap"]) || url.starts_with(b"//");
        let is_named = host.contains(&b'.') && !scheme.is_empty();
        match reach(host)? {
            Reach::Metadata if is_web || is_named || has_path && host.contains(&b'.') => {
                Some("asks a cloud's metadata service")
            }
            _ if !is_web || scheme.is_empty() && host.len() < 8 => None,
            Reach::Disguised if !is_split || authority.ends_with(piece) => {
                Some("disguises an address inside the network")
            }
            Reach::Loopback if is_split && has(user, ".") && !has(user, ":") => {
                Some("hides the server's own address behind another host's name")
            }
            Reach::Loopback if is_any(port, SERVICE_PORTS) || starts_with_any(path, INNER_PAGES) => {
                Some("aims at a service on the server itself")
            }
            Reach::Private
                if scheme.starts_with(b"http") && is_any(port, &["22", "25", "3306", "6379", "11211"]) =>
            {
                Some("speaks HTTP to another kind of service inside the network")
            }
            _ => None,
        }
    })?;
    sure(reason, span)
}

/// Turns away most values at a glance.
fn may_name_a_host(text: &[u8]) -> bool {
    const COLON: ByteClass = ByteClass::of(b":");
    let host = take(text, |byte| is_word(byte) || matches!(byte, b'.' | b'-' | b'@')).0;
    let is_bare = host.len() >= 7
        && (is_listener(host)
            || text.get(host.len()).is_some_and(|byte| matches!(byte, b'/' | b':')) && host.contains(&b'.'));
    is_bare
        || starts_with_any(text, &["//", "jdbc:"])
        || each_of(text, &COLON).any(|at| text.get(at + 1) == Some(&b'/'))
}

pub(super) fn is_listener(host: &[u8]) -> bool {
    let is_under = |domain: &[u8]| {
        host.last() == domain.last()
            && host.strip_suffix(domain).is_some_and(|rest| matches!(rest, [] | [.., b'.']))
    };
    LISTENERS.iter().any(|domain| is_under(domain.as_bytes()))
}

fn host_and_port(piece: &[u8]) -> (&[u8], &[u8]) {
    let (host, rest) = match piece.strip_prefix(b"[") {
        Some(inside) => take(inside, |byte| byte != b']'),
        None => take(piece, |byte| is_word(byte) || matches!(byte, b'.' | b'-' | 0x80..)),
    };
    let port = take(rest, |byte| matches!(byte, b']' | b':')).1;
    (host.strip_suffix(b".").unwrap_or(host), take(port, |byte| byte.is_ascii_digit()).0)
}

enum Reach {
    Metadata,
    Disguised,
    Loopback,
    Private,
}

fn reach(host: &[u8]) -> Option<Reach> {
    if is_any(host, METADATA_NAMES) {
        return Some(Reach::Metadata);
    }
    if is_any(host, &["localhost", "127.0.0.1", "0.0.0.0", "::1"]) {
        return Some(Reach::Loopback);
    }
    // Circled digits, and the ideographic full stop, which hosts are normalised from.
    if matches!(host, [0xe2, 0x91..=0x93, ..]) || starts_with_any(host, &["127\u{3002}", "169\u{3002}"]) {
        return Some(Reach::Disguised);
    }
    let is_wildcard = ends_with_any(host, WILDCARD_DOMAINS);
    let address = if is_wildcard {
        let spelt = take(host, |byte| !byte.is_ascii_digit()).1;
        ipv4(take_last(take(spelt, |byte| !byte.is_ascii_lowercase()).0, |byte| byte == b'.').0)?
    } else if host.contains(&b':') {
        let address: Ipv6Addr = str::from_utf8(host).ok()?.parse().ok()?;
        if address == METADATA_V6 {
            return Some(Reach::Metadata);
        }
        address.to_ipv4()?
    } else {
        ipv4(host)?
    };
    if METADATA_ADDRESSES.contains(&address.octets()) {
        return Some(Reach::Metadata);
    }
    let is_own = address.is_loopback() || address.to_bits() <= 1;
    let is_plain = is_wildcard || str::from_utf8(host).is_ok_and(|host| host.parse::<Ipv4Addr>().is_ok());
    let is_inner = address.is_private() || address.is_link_local();
    if is_own || is_inner && !is_plain { Some(Reach::Disguised) } else { is_inner.then_some(Reach::Private) }
}

/// As `inet_aton` reads it: one to four numbers, each decimal, octal or hex. Some versions let them overflow.
fn ipv4(host: &[u8]) -> Option<Ipv4Addr> {
    host.first().filter(|first| first.is_ascii_digit())?;
    let mut parts = str::from_utf8(host).ok()?.split(['.', '-']).peekable();
    let mut bits = 0;
    for index in 0..4 {
        let part = parts.next()?;
        let (digits, radix) = part
            .strip_prefix("0x")
            .map_or((part, if part.starts_with('0') { 8 } else { 10 }), |hex| (hex, 16));
        let number = u64::from_str_radix(digits, radix).ok()? as u32;
        if parts.peek().is_none() {
            return Some(Ipv4Addr::from_bits(bits | number & u32::MAX >> (8 * index)));
        }
        bits |= u32::from(number as u8) << (24 - 8 * index);
    }
    None
}
