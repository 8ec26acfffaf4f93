//! Path traversal: a path that climbs out of its folder, names a system file, or opens a stream wrapper.

mod system_files;

use super::text::{
    ahead, each_of, ends_with_any, has, has_any, is_any, is_word, skip, starts_with_any, take, take_last,
};
use super::{Evidence, likely, strongest, sure};
use merlon_simd::ByteClass;
use system_files::{inside, is_slash, system_files};
pub(super) use system_files::{is_telling, names_system_file};

/// Pages, style sheets and stack traces refer to these by relative paths all the time.
const ASSETS: &[&str] = &[
    ".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".ico", ".avif", ".css", ".scss", ".woff", ".ttf",
    ".tsx", ".jsx", ".vue", ".rs", ".c", ".h", ".cpp", ".hpp", ".ipp", ".cc",
];
/// The same, but worth stealing, so they pass only a few folders up.
const SOURCES: &[&str] = &[".js", ".mjs", ".ts", ".map", ".md", ".html", ".htm", ".go"];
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
