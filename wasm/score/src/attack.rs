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
            [Crlf "crlf" "Header or mail splitting" confirm::splitting::confirm, b"\r\n\xe5"]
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

/// For each byte, a bit for each class that it marks.
static MARKS: [u16; 256] = {
    let (mut marks, mut class) = ([0; 256], 0);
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

/// A bit for each class whose marks the text has.
#[inline]
pub(crate) fn marked_classes(text: &[u8]) -> u16 {
    text.iter().fold(0, |classes, &byte| classes | MARKS[usize::from(byte)])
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

/// From 1 (an attack) to 99 (clean), in the order of [`Attack::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scores(pub [u8; ATTACKS]);

impl Scores {
    pub const CLEAN: Self = Self([99; ATTACKS]);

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
