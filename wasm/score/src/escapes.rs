//! Reads one escape: percent, entity, backslash, overlong UTF-8 or a look-alike character.

use merlon_http::escapes::hex_value as hex;
use merlon_simd::fold::FOREIGN;

/// The byte that an escape stands for, and the escape's length.
pub type Escape = (u8, usize);

const ENTITIES: &[(&str, u8)] = &[
    ("amp", b'&'),
    ("apos", b'\''),
    ("ast", b'*'),
    ("bsol", b'\\'),
    ("colon", b':'),
    ("comma", b','),
    ("commat", b'@'),
    ("dollar", b'$'),
    ("equals", b'='),
    ("excl", b'!'),
    ("grave", b'`'),
    ("gt", b'>'),
    ("lbrace", b'{'),
    ("lbrack", b'['),
    ("lcub", b'{'),
    ("lowbar", b'_'),
    ("lpar", b'('),
    ("lsqb", b'['),
    ("lt", b'<'),
    ("nbsp", b' '),
    ("newline", b'\n'),
    ("num", b'#'),
    ("percnt", b'%'),
    ("period", b'.'),
    ("plus", b'+'),
    ("quest", b'?'),
    ("quot", b'"'),
    ("rbrace", b'}'),
    ("rbrack", b']'),
    ("rcub", b'}'),
    ("rpar", b')'),
    ("rsqb", b']'),
    ("semi", b';'),
    ("sol", b'/'),
    ("tab", b'\t'),
    ("verbar", b'|'),
    ("vert", b'|'),
];
const LONGEST_ENTITY: usize = 7;

/// The letters of a name in lower case, as one number.
const fn key(mut name: &[u8]) -> u64 {
    let mut key = 0;
    while let [letter, rest @ ..] = name {
        (key, name) = (key << 8 | (*letter | 0x20) as u64, rest);
    }
    key
}

/// Chosen so that no two entities share a slot.
const ENTITY_FACTOR: u64 = 0xe4b0_6ce6_0741_c7a9;
const ENTITY_SHIFT: u32 = 57;

static BY_KEY: [(u64, u8); 128] = {
    let (mut slots, mut entities) = ([(0, 0); _], ENTITIES);
    while let [(name, byte), rest @ ..] = entities {
        let key = key(name.as_bytes());
        let slot = &mut slots[(key.wrapping_mul(ENTITY_FACTOR) >> ENTITY_SHIFT) as usize];
        assert!(slot.0 == 0, "two entities share a slot: choose another factor");
        (*slot, entities) = ((key, *byte), rest);
    }
    slots
};

/// The escape at the start of `text`, if there is one.
#[inline]
pub fn read(text: &[u8]) -> Option<Escape> {
    match *text {
        [b'%' | b'\\', b'u' | b'U', b'{', ..] => {
            let (point, end) = number(text, 3, 16)?;
            (text.get(end) == Some(&b'}')).then_some((as_ascii(point), end + 1))
        }
        [b'%' | b'\\', b'u' | b'U', ..] => Some((as_ascii(hex(text.get(2..6)?)?), 6)),
        [b'%', high, low, ..] => Some((hex(&[high, low])? as u8, 3)),
        [b'\\', b'x' | b'X', high, low, ..] => Some((hex(&[high, low])? as u8, 4)),
        [b'\\', high @ b'0'..=b'1', middle @ b'0'..=b'7', low @ b'0'..=b'7', ..] => {
            // Below a space it is more likely a Windows folder, such as `\001`.
            let byte = (high & 7) << 6 | (middle & 7) << 3 | low & 7;
            (byte >= b' ').then_some((byte, 4))
        }
        [b'&', b'#', b'x' | b'X', ..] => numeric_entity(text, 3, 16),
        [b'&', b'#', ..] => numeric_entity(text, 2, 10),
        [b'&', ..] => named_entity(text),
        [0xc0..=0xff, ..] => multibyte(text),
        _ => None,
    }
}

/// Browsers take any number of leading zeros. Returns the value and where its digits end.
fn number(text: &[u8], start: usize, radix: u32) -> Option<(u32, usize)> {
    let digits = text[start..].iter().map_while(|&digit| char::from(digit).to_digit(radix));
    let (value, end) = digits.fold((0u32, start), |(value, end), digit| {
        (value.saturating_mul(radix).saturating_add(digit), end + 1)
    });
    (end > start).then_some((value, end))
}

fn numeric_entity(text: &[u8], start: usize, radix: u32) -> Option<Escape> {
    let (point, end) = number(text, start, radix)?;
    Some((as_ascii(point), end + usize::from(text.get(end) == Some(&b';'))))
}

fn named_entity(text: &[u8]) -> Option<Escape> {
    let letters = text[1..].iter().take(LONGEST_ENTITY).take_while(|byte| byte.is_ascii_alphabetic());
    let end = 1 + letters.count();
    let name = &text[1..end];
    let after = text.get(end);
    if after == Some(&b';') && name.len() >= 2 {
        let slot = (key(name).wrapping_mul(ENTITY_FACTOR) >> ENTITY_SHIFT) as usize;
        if let (known, byte) = BY_KEY[slot]
            && known == key(name)
        {
            return Some((byte, end + 1));
        }
    }
    // These need no semicolon, but `&lt=1` and `&gtm=1` are a URL's parameters.
    match name {
        _ if after == Some(&b'=') => None,
        [b'l', b't', ..] => Some((b'<', 3)),
        [b'g', b't', ..] => Some((b'>', 3)),
        b"quot" => Some((b'"', 5)),
        _ => None,
    }
}

fn multibyte(text: &[u8]) -> Option<Escape> {
    let bits = |byte: u8| u32::from(byte & 0x3f);
    let (point, length) = match *text {
        // Lax decoders ignore the top bits of the second byte: `%c0%2e` and `%c1%1c`.
        [0xc0, second @ (b'.' | b'/' | b'\\'), ..] => (u32::from(second), 2),
        [0xc0, second @ (0x6e | 0x6f | 0xee | 0xef), ..] => (bits(second), 2),
        [0xc1, 0x1c, ..] => (u32::from(b'\\'), 2),
        [lead @ 0xc0..=0xc2, a @ 0x80..=0xbf, ..] => (bits(lead) << 6 | bits(a), 2),
        [lead @ 0xe0..=0xef, a @ 0x80..=0xbf, b @ 0x80..=0xbf, ..] => {
            (u32::from(lead & 0xf) << 12 | bits(a) << 6 | bits(b), 3)
        }
        [0xf0, 0x80, a @ 0x80..=0xbf, b @ 0x80..=0xbf, ..] => (bits(a) << 6 | bits(b), 4),
        [0xf8, 0x80, 0x80, a @ 0x80..=0xbf, b @ 0x80..=0xbf, ..] => (bits(a) << 6 | bits(b), 5),
        [0xfc, 0x80, 0x80, 0x80, a @ 0x80..=0xbf, b @ 0x80..=0xbf, ..] => (bits(a) << 6 | bits(b), 6),
        _ => return None,
    };
    let byte = as_ascii(point);
    (byte != FOREIGN).then_some((byte, length))
}

/// The ASCII character that software may take a code point for.
fn as_ascii(point: u32) -> u8 {
    match point {
        0..0x80 => point as u8,
        0xff01..=0xff5e => (point - 0xfee0) as u8,
        0x85 | 0xa0 | 0x2000..=0x200b | 0x2028 | 0x2029 | 0x202f | 0x205f | 0xfeff => b' ',
        0x2024 | 0xfe52 => b'.',
        0x2044 | 0x2215 => b'/',
        0x2216 | 0xfe68 => b'\\',
        0xfe64 => b'<',
        0xfe65 => b'>',
        _ => FOREIGN,
    }
}
