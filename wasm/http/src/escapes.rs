//! Percent-encoding and Base64.

use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use base64::{Engine, alphabet};
use merlon_simd::fold::find_byte;
use merlon_simd::{ByteClass, find_in_class};

const PERCENT: ByteClass = ByteClass::of(b"%");
const PERCENT_OR_PLUS: ByteClass = ByteClass::of(b"%+");

const LENIENT_BASE64: GeneralPurpose = GeneralPurpose::new(
    &alphabet::STANDARD,
    GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true),
);

#[derive(Clone, Copy, Default)]
pub struct Decoding {
    /// `+` is a space.
    pub plus: bool,
    /// Decode until nothing changes.
    pub repeat: bool,
    /// `%uHHHH` is a UTF-16 unit.
    pub unicode: bool,
}

/// The value of each hex digit, and 16 for any other byte.
static HEX: [u8; 256] = {
    let (mut values, mut byte) = ([16; 256], 0u8);
    while byte < 0x80 {
        if let Some(value) = (byte as char).to_digit(16) {
            values[byte as usize] = value as u8;
        }
        byte += 1;
    }
    values
};

/// The value of up to eight hex digits.
#[inline]
#[must_use]
pub fn hex_value(digits: &[u8]) -> Option<u32> {
    let digits = digits.iter().map(|&digit| u32::from(HEX[usize::from(digit)]));
    let (value, all) = digits.fold((0, 0), |(value, all), digit| (value << 4 | digit, all | digit));
    (all < 16).then_some(value)
}

/// The character that two UTF-16 surrogates stand for.
pub(crate) fn surrogate_pair(high: u32, low: u32) -> Option<char> {
    let paired = (0xd800..0xdc00).contains(&high) && (0xdc00..0xe000).contains(&low);
    paired.then(|| 0x10000 + ((high & 0x3ff) << 10 | low & 0x3ff)).and_then(char::from_u32)
}

impl Decoding {
    /// Where the first byte that decoding may change is.
    #[inline]
    #[must_use]
    pub fn first_escape(self, text: &[u8]) -> Option<usize> {
        find_in_class(text, if self.plus { &PERCENT_OR_PLUS } else { &PERCENT })
    }
}

/// Returns the length written to `to`, which is at least as long as `from`. Malformed escapes are kept.
pub fn percent_decode(from: &[u8], to: &mut [u8], decoding: Decoding) -> usize {
    if !decoding.repeat && !decoding.unicode {
        return decode_once(from, to, decoding);
    }
    let mut output = Output { bytes: to, length: 0, settled: 0, decoding };
    let mut rest = from;
    while let Some((&byte, after)) = rest.split_first() {
        output.push(byte);
        rest = after;
        if output.is_at_rest() {
            let run;
            (run, rest) = rest.split_at(decoding.first_escape(rest).unwrap_or(rest.len()));
            output.push_plain(run);
        }
    }
    output.length
}

/// The usual case, in which nothing that is written is read again.
fn decode_once(from: &[u8], to: &mut [u8], decoding: Decoding) -> usize {
    let space = if decoding.plus { b' ' } else { b'+' };
    let (mut at, mut length) = (0, 0);
    while at < from.len() {
        // Up to 16 bytes are copied at once, and those after the first escape are then written over.
        if let (Some(chunk), Some(room)) = (from[at..].first_chunk::<16>(), to[length..].first_chunk_mut()) {
            *room = chunk.map(|byte| if byte == b'+' { space } else { byte });
            let plain = find_byte(chunk, b'%').unwrap_or(chunk.len());
            (at, length) = (at + plain, length + plain);
        }
        let (byte, taken) = match from[at..] {
            [] => break,
            [b'%', high, low, ..] => hex_value(&[high, low]).map_or((b'%', 1), |byte| (byte as u8, 3)),
            [b'+', ..] => (space, 1),
            [byte, ..] => (byte, 1),
        };
        to[length] = byte;
        (at, length) = (at + taken, length + 1);
    }
    length
}

/// Decodes an escape as soon as the output ends in one. Escapes cannot overlap, so going on to decode what that
/// yields gives the same result as repeated passes, in linear time.
struct Output<'a> {
    bytes: &'a mut [u8],
    length: usize,
    /// Bytes before this are final.
    settled: usize,
    decoding: Decoding,
}

impl Output<'_> {
    /// Whether no escape is under way.
    fn is_at_rest(&self) -> bool {
        let reach = if self.decoding.unicode { 5 } else { 2 };
        !self.bytes[self.length.saturating_sub(reach).max(self.settled)..self.length].contains(&b'%')
    }

    fn push_plain(&mut self, run: &[u8]) {
        let free = &mut self.bytes[self.length..self.length + run.len()];
        // A call to copy memory costs more than a few single bytes.
        if run.len() < 16 {
            free.iter_mut().zip(run).for_each(|(to, from)| *to = *from)
        } else {
            free.copy_from_slice(run)
        }
        self.length += run.len();
    }

    fn push(&mut self, byte: u8) {
        self.bytes[self.length] = byte;
        self.length += 1;
        while self.decode_ending() {
            if !self.decoding.repeat {
                self.settled = self.length;
            }
        }
    }

    fn decode_ending(&mut self) -> bool {
        let (taken, character) = match &self.bytes[self.settled..self.length] {
            [.., b'+'] if self.decoding.plus => (1, ' '),
            [.., b'%', high, low] => {
                let Some(byte) = hex_value(&[*high, *low]) else { return false };
                self.length -= 2;
                self.bytes[self.length - 1] = byte as u8;
                return true;
            }
            open if self.decoding.unicode => match unicode_ending(open) {
                Some(found) => found,
                None => return false,
            },
            _ => return false,
        };
        self.length -= taken;
        self.length += character.encode_utf8(&mut self.bytes[self.length..]).len();
        true
    }
}

/// The length and the meaning of the `%uHHHH`, or the pair of them, that `text` ends with.
fn unicode_ending(text: &[u8]) -> Option<(usize, char)> {
    let unit =
        |escape: &[u8; 6]| hex_value(escape.strip_prefix(b"%u").or_else(|| escape.strip_prefix(b"%U"))?);
    let (before, last) = text.split_last_chunk()?;
    let last = unit(last)?;
    match char::from_u32(last) {
        Some(character) => Some((6, character)),
        None => Some((12, surrogate_pair(unit(before.last_chunk()?)?, last)?)),
    }
}

/// Takes the standard alphabet, padded or not. Returns the length written.
pub fn base64_decode(from: &[u8], to: &mut [u8]) -> Option<usize> {
    LENIENT_BASE64.decode_slice(from, to).ok()
}
