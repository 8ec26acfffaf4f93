//! The classes of attack, and a score for each.

use crate::confirm::{self, Evidence};
use crate::model::ATTACK_SCORE;

/// The one table of classes. It hands its rows to the macro `$user`, after any tokens given to it. The
/// rules make their fields of it, and `npm run build:wasm` writes it out for TypeScript.
///
/// A row is a name, the key under `cf.waf.score`, words for people, the function that confirms it, and
/// the bytes of which a value must hold one for that to run. The first four rows have the model's SIMD
/// lanes. The rest have so rigid a syntax that they need no model.
#[macro_export]
macro_rules! attack_classes {
    ($user:ident $($given:tt)*) => {
        $user! {
            $($given)*
            [Sqli "sqli" "SQL injection" confirm::sql::confirm, b""]
            [Xss "xss" "Cross-site scripting" confirm::html::confirm, b""]
            [Rce "rce" "Command injection" confirm::command_or_code, b""]
            [Traversal "traversal" "Path traversal" confirm::path::confirm, b""]
            [Nosqli "nosqli" "NoSQL injection" confirm::nosql::confirm, b"$(|&;"]
            [Ssti "ssti" "Template injection" confirm::template::confirm, b"{<#@["]
            [Ldap "ldap" "LDAP injection" confirm::ldap::confirm, b"():"]
            [Xpath "xpath" "XPath injection" confirm::xml::xpath, b"(]*"]
            [Xxe "xxe" "XML entity injection" confirm::xml::entity, b"<"]
            [Deserialization "deserialization" "Serialised object" confirm::object::confirm, b"{!$\n.\0\x80"]
            [Crlf "crlf" "Header or mail splitting" confirm::splitting::confirm, b"\r\n\xe5\\"]
            [Ssrf "ssrf" "Request forgery" confirm::forgery::confirm, b"/."]
        }
    };
}

struct Class {
    key: &'static str,
    confirm: fn(&[u8]) -> Option<Evidence>,
    marks: &'static [u8],
}

macro_rules! declare {
    ($([$name:ident $key:literal $words:literal $confirm:path, $marks:literal])*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Attack { $($name),* }

        pub const ATTACKS: usize = [$($key),*].len();

        impl Attack {
            pub const ALL: [Self; ATTACKS] = [$(Self::$name),*];
        }

        const TABLE: [Class; ATTACKS] = [$(Class { key: $key, confirm: $confirm, marks: $marks }),*];
    };
}

attack_classes!(declare);

/// What kinds of byte a text has: a bit for each class that they mark, and the bits below.
#[derive(Clone, Copy)]
pub(crate) struct Marks(u16);

impl Marks {
    const CLASSES: u16 = (1 << ATTACKS) - 1;
    /// Anything but the letters, digits, `_`, `-` and `.` of a name, a number or a token.
    const SYNTAX: u16 = 1 << ATTACKS;
    /// Anything but those and `/`, `+`, `=` and white space, which Base64 has too.
    const NOT_BASE64: u16 = Self::SYNTAX << 1;
    /// `?`, `=` or `%`.
    const URL: u16 = Self::SYNTAX << 2;

    #[inline]
    pub(crate) fn of(text: &[u8]) -> Self {
        static MARKS: [u16; 256] = {
            let (mut marks, mut byte) = ([0; 256], 0);
            while byte < 256 {
                marks[byte] = match byte as u8 {
                    b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'-' | b'.' => 0,
                    b'/' | b'+' | b' ' | b'\r' | b'\n' => Marks::SYNTAX,
                    b'=' => Marks::SYNTAX | Marks::URL,
                    b'?' | b'%' => Marks::SYNTAX | Marks::NOT_BASE64 | Marks::URL,
                    _ => Marks::SYNTAX | Marks::NOT_BASE64,
                };
                byte += 1;
            }
            let mut class = 0;
            while class < ATTACKS {
                let mut bytes = TABLE[class].marks;
                while let [byte, rest @ ..] = bytes {
                    marks[*byte as usize] |= 1 << class;
                    bytes = rest;
                }
                class += 1;
            }
            marks
        };
        Self(text.iter().fold(0, |marks, &byte| marks | MARKS[usize::from(byte)]))
    }

    pub(crate) fn classes(self) -> u16 {
        self.0 & Self::CLASSES
    }

    pub(crate) fn has_syntax(self) -> bool {
        self.0 & Self::SYNTAX != 0
    }

    pub(crate) fn may_be_base64(self) -> bool {
        self.0 & Self::NOT_BASE64 == 0
    }

    pub(crate) fn may_be_url(self) -> bool {
        self.0 & Self::URL != 0
    }
}

impl Attack {
    #[must_use]
    pub fn name(self) -> &'static str {
        TABLE[self as usize].key
    }

    /// Takes decoded text in lower case.
    #[must_use]
    pub fn confirm(self, text: &[u8]) -> Option<Evidence> {
        (TABLE[self as usize].confirm)(text)
    }
}

/// From 1 (an attack) to 99 (clean), in the order of [`Attack::ALL`]. It fills a SIMD128 vector.
#[derive(Clone, Copy, Debug, Eq)]
pub struct Scores(pub [u8; 16]);

impl PartialEq for Scores {
    /// On wasm32, `==` compares arrays one byte at a time.
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        u128::from_le_bytes(self.0) == u128::from_le_bytes(other.0)
    }
}

impl Scores {
    pub const CLEAN: Self = Self([99; _]);
    /// Only just an attack, in every class.
    pub const ATTACK: Self = Self([ATTACK_SCORE; _]);

    /// The lowest of them.
    #[inline]
    #[must_use]
    pub fn overall(self) -> u8 {
        self.0.into_iter().fold(u8::MAX, u8::min)
    }

    #[must_use]
    pub fn is_attack(self) -> bool {
        self.overall() <= ATTACK_SCORE
    }

    /// The first class with the lowest score.
    #[must_use]
    pub fn likeliest(self) -> Attack {
        Attack::ALL.into_iter().min_by_key(|&attack| self.0[attack as usize]).unwrap_or(Attack::Sqli)
    }

    /// The lower score of each class.
    #[inline]
    #[must_use]
    pub fn worst(self, other: Self) -> Self {
        Self(std::array::from_fn(|class| self.0[class].min(other.0[class])))
    }
}
