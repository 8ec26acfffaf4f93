//! The headers that browsers send with every request. One that is only a list of these phrases is clean,
//! so a plain page view needs little of the model and few of the tokenisers. Any other is scored as usual.

/// `#` is a version or a number, `@` a small letter, `^` a capital, and `~` a sign that Chromium makes up.
#[rustfmt::skip]
pub const PHRASES: &[&str] = &[
    // User-Agent
    "Mozilla/#", "AppleWebKit/#", "(KHTML, like Gecko)", "Gecko/#", "Version/#", "Mobile", "Mobile/#E#",
    "Chrome/#", "CriOS/#", "Edg/#", "Firefox/#", "OPR/#", "Safari/#", "SamsungBrowser/#",
    "(Windows NT #; Win64; x64)", "(Windows NT #; Win64; x64; rv:#)",
    "(Macintosh; Intel Mac OS X #)", "(Macintosh; Intel Mac OS X #; rv:#)",
    "(X11; Linux x86_64)", "(X11; Linux x86_64; rv:#)", "(X11; Ubuntu; Linux x86_64; rv:#)",
    "(Linux; Android #; K)", "(Android #; Mobile; rv:#)", "(iPhone; CPU iPhone OS # like Mac OS X)",
    // Accept
    "*/*", "*/*;q=#", "text/html", "text/css", "text/plain", "application/json", "application/xhtml+xml",
    "application/xml;q=#", "application/signed-exchange;v=b3;q=#",
    "image/avif", "image/webp", "image/apng", "image/png", "image/svg+xml", "image/*", "image/*;q=#",
    // Accept-Encoding, Accept-Language, Cache-Control and Priority
    "gzip", "deflate", "br", "zstd", "@@-^^", "@@-^^;q=#", "@@;q=#", "max-age=#", "u=#", "i",
    // Client hints
    "\"Chromium\";v=\"#\"", "\"Google Chrome\";v=\"#\"", "\"Microsoft Edge\";v=\"#\"", "\"Not~A~Brand\";v=\"#\"",
    "\"Windows\"", "\"macOS\"", "\"Linux\"", "\"Android\"",
];

/// For each byte, a bit for each phrase that can start with it.
static BY_FIRST_BYTE: [u64; 128] = {
    let (mut phrases, mut index) = ([0; 128], 0);
    while index < PHRASES.len() {
        let first = PHRASES[index].as_bytes()[0];
        let (mut byte, last) = if first == b'@' { (b'a', b'z') } else { (first, first) };
        while byte <= last {
            phrases[byte as usize] |= 1 << index;
            byte += 1;
        }
        index += 1;
    }
    phrases
};

/// Browsers send no longer one, and no more than this is read for nothing.
const LONGEST: usize = 256;

#[inline(never)]
#[must_use]
pub fn is_boilerplate(mut value: &[u8]) -> bool {
    'phrases: while let Some(&first) = value.first() {
        let mut candidates =
            BY_FIRST_BYTE.get(usize::from(first)).copied().filter(|_| value.len() <= LONGEST).unwrap_or(0);
        while candidates != 0 {
            let phrase = PHRASES[candidates.trailing_zeros() as usize];
            candidates &= candidates - 1;
            if let Some(rest @ [] | [b',', b' ', rest @ ..] | [b',' | b' ', rest @ ..]) = after(phrase, value)
            {
                value = rest;
                continue 'phrases;
            }
        }
        return false;
    }
    true
}

/// What follows the phrase, if the text starts with it.
fn after<'a>(phrase: &str, mut text: &'a [u8]) -> Option<&'a [u8]> {
    for wanted in phrase.bytes() {
        let byte;
        (byte, text) = text.split_first()?;
        match wanted {
            b'#' if byte.is_ascii_digit() => {
                while let [b'0'..=b'9', rest @ ..] | [b'.' | b'_', b'0'..=b'9', rest @ ..] = text {
                    text = rest;
                }
            }
            b'@' if byte.is_ascii_lowercase() => {}
            b'^' if byte.is_ascii_uppercase() => {}
            b'~' if b" ():-./;=?_".contains(byte) => {}
            b'#' | b'@' | b'^' | b'~' => return None,
            _ if *byte != wanted => return None,
            _ => {}
        }
    }
    Some(text)
}
