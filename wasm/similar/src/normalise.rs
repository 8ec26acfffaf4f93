//! Text as a reader takes it: without case, accents, punctuation or the usual disguises.

/// Stands between words.
pub const BREAK: u16 = b' ' as u16;

/// The base letters of U+00C0 to U+017F.
const LATIN: &[u8; 192] =
    b"aaaaaaaceeeeiiiidnoooooxouuuuytsaaaaaaaceeeeiiiidnooooo ouuuuytyaaaaaaccccccccddddeeeeeeeeeegggg\
    gggghhhhiiiiiiiiiiiijjkkkllllllllllnnnnnnnnnoooooooorrrrrrssssssssttttttuuuuuuuuuuuuwwyyyzzzzzzs";

/// Digits and signs that pass for letters become those letters.
const ASCII: [u8; 128] = {
    let mut table = [b' '; 128];
    let mut byte = 0u8;
    while byte < 128 {
        table[byte as usize] = match byte.to_ascii_lowercase() {
            b'0' => b'o',
            b'1' | b'l' => b'i',
            b'3' => b'e',
            b'4' | b'@' => b'a',
            b'5' | b'$' => b's',
            b'7' => b't',
            kept @ (b'a'..=b'z' | b'0'..=b'9') => kept,
            _ => b' ',
        };
        byte += 1;
    }
    table
};

enum Folded {
    Symbol(u16),
    /// A character that says about as much as a short word.
    Ideograph(u16),
    Nothing,
}

fn ascii(byte: u8) -> Folded {
    Folded::Symbol(ASCII[usize::from(byte)].into())
}

#[inline]
fn fold(character: char) -> Folded {
    let code = u32::from(character);
    match code {
        0x27 => Folded::Nothing,
        0..0x80 => ascii(code as u8),
        0xc0..0x180 => ascii(LATIN[code as usize - 0xc0]),
        // Apostrophes, combining accents and what is invisible.
        0x2019 | 0x300..0x370 | 0xad | 0x200b..0x2010 | 0x2060..0x2070 | 0xfe00..0xfe10 | 0xfeff => {
            Folded::Nothing
        }
        // Full-width forms, then the bold, italic and other alphabets of mathematics.
        0xff01..0xff5f => ascii((code - 0xfee0) as u8),
        0x1d400..0x1d6a4 => ascii(b'a' + ((code - 0x1d400) % 26) as u8),
        0x1d7ce..0x1d800 => ascii(b'0' + ((code - 0x1d7ce) % 10) as u8),
        0x3400..0xa000 | 0xac00..0xd7a4 => Folded::Ideograph(code as u16),
        _ if character.is_alphanumeric() => fold_letter(character.to_lowercase().next().unwrap_or(character)),
        _ => Folded::Symbol(BREAK),
    }
}

/// Cyrillic and Greek letters that pass for Latin ones, in either case, become those.
fn fold_letter(letter: char) -> Folded {
    ascii(match letter {
        'а' | 'α' => b'a',
        'в' | 'β' => b'b',
        'с' => b'c',
        'е' | 'ё' | 'ε' => b'e',
        'н' => b'h',
        'і' | 'ι' => b'i',
        'ј' => b'j',
        'к' | 'κ' => b'k',
        'м' => b'm',
        'о' | 'ο' => b'o',
        'р' | 'ρ' => b'p',
        'ѕ' => b's',
        'т' | 'τ' => b't',
        'х' | 'χ' => b'x',
        'у' => b'y',
        'ς' => return Folded::Symbol('σ' as u16),
        _ => return Folded::Symbol(letter as u16),
    })
}

/// Gives each symbol to `take`, until that returns false. A run of one symbol is given once, and each word is
/// followed by a break. Bytes that are not UTF-8 are passed over.
#[inline]
pub fn for_each_symbol(text: &[u8], mut take: impl FnMut(u16) -> bool) {
    let (mut last, mut after_ideograph) = (BREAK, false);
    let mut give = |symbol| symbol == std::mem::replace(&mut last, symbol) || take(symbol);
    for character in text.utf8_chunks().flat_map(|chunk| chunk.valid().chars()) {
        let wants_more = match fold(character) {
            Folded::Nothing => true,
            // These scripts need no spaces, so marks put between their characters must change nothing.
            Folded::Symbol(BREAK) if after_ideograph => true,
            Folded::Symbol(symbol) => {
                after_ideograph = false;
                give(symbol)
            }
            // It counts as two symbols, so that a pair of them fills an n-gram.
            Folded::Ideograph(symbol) => {
                after_ideograph = true;
                give(symbol) && give(!symbol)
            }
        };
        if !wants_more {
            return;
        }
    }
    give(BREAK);
}
