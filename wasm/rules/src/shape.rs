//! The structure of a regex, as far as its outline needs it.
//!
//! `regex-syntax` is the authority on what a pattern means, but merely compiling its code takes V8 longer than the
//! rest of a ruleset's start-up. So [`Shape::read`] knows the everyday part of the syntax, and declines anything else,
//! faults included. Whatever it accepts, `regex-syntax` accepts too.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

/// Groups inside one another. `regex-syntax` allows several times as many.
const DEEPEST: usize = 32;

#[derive(Clone, Copy, Default)]
pub struct ByteSet([u64; 4]);

impl ByteSet {
    /// Takes the first and the last byte of each range.
    pub const fn of(mut ranges: &[u8]) -> Self {
        let mut set = Self([0; 4]);
        while let [first, last, rest @ ..] = ranges {
            let mut byte = *first as usize;
            while byte <= *last as usize {
                set.0[byte / 64] |= 1 << (byte % 64);
                byte += 1;
            }
            ranges = rest;
        }
        set
    }

    fn or(self, other: Self) -> Self {
        Self([0, 1, 2, 3].map(|word| self.0[word] | other.0[word]))
    }

    fn negated(self) -> Self {
        Self(self.0.map(|word| !word))
    }

    fn in_both_cases(mut self) -> Self {
        let letters = (self.0[1] | self.0[1] >> 32) & 0x07ff_fffe;
        self.0[1] |= letters | letters << 32;
        self
    }

    pub fn count(self) -> usize {
        self.0.iter().map(|word| word.count_ones() as usize).sum()
    }

    pub fn count_in(self, other: Self) -> usize {
        Self([0, 1, 2, 3].map(|word| self.0[word] & other.0[word])).count()
    }

    pub fn is_ascii(self) -> bool {
        self.0[2] | self.0[3] == 0
    }

    pub fn members(mut self) -> impl Iterator<Item = u8> {
        std::iter::from_fn(move || {
            let word = self.0.iter().position(|&word| word != 0)?;
            let bit = self.0[word].trailing_zeros() as usize;
            self.0[word] ^= 1 << bit;
            Some((word * 64 + bit) as u8)
        })
    }
}

pub enum Shape {
    Start,
    End,
    /// Any other assertion.
    Look,
    Text {
        bytes: Vec<u8>,
        ignore_case: bool,
    },
    Class(ByteSet),
    Repeat {
        least: usize,
        most: Option<usize>,
        part: Box<Self>,
    },
    Sequence(Vec<Self>),
    Choice(Vec<Self>),
}

impl Shape {
    pub fn read(pattern: &str) -> Option<Self> {
        let mut reader = Reader { rest: pattern.as_bytes(), depth: 0 };
        let ignore_case = reader.eat(b"(?i)");
        reader.choice(ignore_case).filter(|_| reader.rest.is_empty() && pattern.is_ascii())
    }

    /// It matches whatever the regex does, and for a large Unicode class more.
    pub fn of(hir: &Hir) -> Self {
        let text = |bytes: &[u8]| Self::Text { bytes: bytes.into(), ignore_case: false };
        match hir.kind() {
            HirKind::Look(Look::Start) => Self::Start,
            HirKind::Look(Look::End) => Self::End,
            HirKind::Empty | HirKind::Look(_) => Self::Look,
            HirKind::Literal(literal) => text(&literal.0),
            HirKind::Class(Class::Bytes(class)) => {
                Self::Class(class.iter().fold(ByteSet::default(), |set, range| {
                    set.or(ByteSet::of(&[range.start(), range.end()]))
                }))
            }
            HirKind::Class(Class::Unicode(class)) => {
                let characters = || class.iter().flat_map(|range| range.start()..=range.end());
                if characters().nth(4).is_some() {
                    let part = Box::new(Self::Class(ByteSet::default().negated()));
                    return Self::Repeat { least: 1, most: Some(4), part };
                }
                Self::Choice(
                    characters().map(|each| text(each.encode_utf8(&mut [0; 4]).as_bytes())).collect(),
                )
            }
            HirKind::Capture(capture) => Self::of(&capture.sub),
            HirKind::Repetition(repetition) => Self::Repeat {
                least: repetition.min as usize,
                most: repetition.max.map(|most| most as usize),
                part: Box::new(Self::of(&repetition.sub)),
            },
            HirKind::Concat(parts) => Self::Sequence(parts.iter().map(Self::of).collect()),
            HirKind::Alternation(choices) => Self::Choice(choices.iter().map(Self::of).collect()),
        }
    }

    /// No fewer than the NFA of a pattern that was read would have.
    pub fn most_states(&self) -> usize {
        match self {
            Self::Start | Self::End | Self::Look => 1,
            Self::Text { bytes, .. } => 2 * bytes.len(),
            // A state's size follows its ranges.
            Self::Class(set) => 2 + set.count().min(256 - set.count()) / 3,
            Self::Repeat { least, most, part } => {
                part.most_states().saturating_add(3).saturating_mul(most.unwrap_or(*least).max(1))
            }
            Self::Sequence(parts) | Self::Choice(parts) => {
                parts.iter().map(Self::most_states).fold(1 + parts.len(), usize::saturating_add)
            }
        }
    }
}

/// What a character of a pattern, or an escape, stands for.
enum Item {
    Byte(u8),
    Set(ByteSet),
}

struct Reader<'a> {
    rest: &'a [u8],
    depth: usize,
}

impl Reader<'_> {
    #[inline(never)]
    fn eat(&mut self, token: &[u8]) -> bool {
        self.rest.strip_prefix(token).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<u8> {
        self.rest.split_off_first().copied()
    }

    fn choice(&mut self, ignore_case: bool) -> Option<Shape> {
        let mut choices = vec![self.sequence(ignore_case)?];
        while self.eat(b"|") {
            choices.push(self.sequence(ignore_case)?);
        }
        if choices.len() == 1 { choices.pop() } else { Some(Shape::Choice(choices)) }
    }

    #[inline(never)]
    fn sequence(&mut self, ignore_case: bool) -> Option<Shape> {
        let mut parts = Vec::new();
        while !matches!(self.rest, [] | [b'|' | b')', ..]) {
            let mut part = self.atom(ignore_case)?;
            if let [b'*' | b'+' | b'?' | b'{', ..] = self.rest {
                part = self.repeated(part)?;
            }
            match (parts.last_mut(), part) {
                (
                    Some(Shape::Text { bytes, ignore_case }),
                    Shape::Text { bytes: more, ignore_case: also },
                ) if *ignore_case == also => {
                    bytes.extend_from_slice(&more);
                }
                (_, part) => parts.push(part),
            }
        }
        if parts.len() == 1 { parts.pop() } else { Some(Shape::Sequence(parts)) }
    }

    #[inline(never)]
    fn atom(&mut self, ignore_case: bool) -> Option<Shape> {
        // A run of letters is taken whole, but for its last, to which a repetition may apply.
        let letters = self.rest.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count();
        if letters > 1 {
            return Some(Shape::Text { bytes: self.rest.split_off(..letters - 1)?.into(), ignore_case });
        }
        let item = match self.next()? {
            b'^' => return Some(Shape::Start),
            b'$' => return Some(Shape::End),
            b'(' => return self.group(ignore_case),
            b'*' | b'+' | b'?' | b'{' => return None,
            b'\\' if self.eat(b"b") => return Some(Shape::Look),
            b'\\' => self.escape()?,
            b'.' => Item::Set(ByteSet::of(b"\n\n").negated()),
            b'[' => Item::Set(self.class(ignore_case)?),
            byte => Item::Byte(byte),
        };
        Some(match item {
            Item::Byte(byte) => Shape::Text { bytes: vec![byte], ignore_case },
            Item::Set(set) => Shape::Class(set),
        })
    }

    #[inline(never)]
    fn group(&mut self, ignore_case: bool) -> Option<Shape> {
        // Any other `?` is declined as a repetition of nothing.
        let sets_flag = !self.eat(b"?:") && self.eat(b"?i:");
        self.depth += 1;
        let inner = if self.depth <= DEEPEST { self.choice(ignore_case || sets_flag)? } else { return None };
        self.depth -= 1;
        self.eat(b")").then_some(inner)
    }

    #[inline(never)]
    fn repeated(&mut self, part: Shape) -> Option<Shape> {
        let (least, most) = match self.next()? {
            // `\b{start}` is an assertion.
            _ if matches!(part, Shape::Look) => return None,
            b'*' => (0, None),
            b'+' => (1, None),
            b'?' => (0, Some(1)),
            _ => {
                let least = self.number()?;
                let most = if self.eat(b",") { self.number() } else { Some(least) };
                (self.eat(b"}") && most.is_none_or(|most| least <= most)).then_some((least, most))?
            }
        };
        self.eat(b"?");
        Some(Shape::Repeat { least, most, part: Box::new(part) })
    }

    fn number(&mut self) -> Option<usize> {
        let length = self.rest.iter().take(4).take_while(|byte| byte.is_ascii_digit()).count();
        let digits = self.rest.split_off(..length).filter(|digits| !digits.is_empty())?;
        Some(digits.iter().fold(0, |number, digit| number * 10 + usize::from(digit - b'0')))
    }

    #[inline(never)]
    fn escape(&mut self) -> Option<Item> {
        let letter = self.next()?;
        let set = match letter {
            b'd' | b'D' => const { ByteSet::of(b"09") },
            b's' | b'S' => const { ByteSet::of(b"\t\r  ") },
            b'w' | b'W' => const { ByteSet::of(b"09AZ__az") },
            b'x' => {
                let mut digit = || char::from(self.next()?).to_digit(16);
                return Some(Item::Byte((digit()? * 16 + digit()?) as u8));
            }
            b'n' => return Some(Item::Byte(b'\n')),
            b'r' => return Some(Item::Byte(b'\r')),
            b't' => return Some(Item::Byte(b'\t')),
            // `\<` and `\>` are assertions.
            b'<' | b'>' => return None,
            _ => return letter.is_ascii_punctuation().then_some(Item::Byte(letter)),
        };
        Some(Item::Set(if letter.is_ascii_uppercase() { set.negated() } else { set }))
    }

    #[inline(never)]
    fn class(&mut self, ignore_case: bool) -> Option<ByteSet> {
        let is_negated = self.eat(b"^");
        // A dash stands for itself at either end, and nowhere else here.
        let mut set = if self.eat(b"-") { ByteSet::of(b"--") } else { ByteSet::default() };
        loop {
            set = set.or(match self.class_item()? {
                Item::Byte(first) if !self.rest.starts_with(b"-]") && self.eat(b"-") => {
                    match self.class_item()? {
                        Item::Byte(last) if first <= last => ByteSet::of(&[first, last]),
                        _ => return None,
                    }
                }
                Item::Byte(byte) => ByteSet::of(&[byte, byte]),
                Item::Set(more) => more,
            });
            if self.eat(b"-]") {
                set = set.or(ByteSet::of(b"--"));
                break;
            }
            if self.eat(b"]") {
                break;
            }
        }
        let set = if ignore_case { set.in_both_cases() } else { set };
        Some(if is_negated { set.negated() } else { set })
    }

    #[inline(never)]
    fn class_item(&mut self) -> Option<Item> {
        match self.next()? {
            b'\\' => self.escape(),
            b'[' | b']' | b'-' => None,
            // `&&` and `~~` are operators.
            byte @ (b'&' | b'~') if self.rest.first() == Some(&byte) => None,
            byte => Some(Item::Byte(byte)),
        }
    }
}
