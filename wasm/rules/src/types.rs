//! The types of the language.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Scalar {
    String,
    Int,
    Bool,
    Ip,
}

/// A scalar inside any number of arrays and maps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    scalar: Scalar,
    depth: u8,
    /// A bit for each layer, outermost lowest: set for a map, clear for an array.
    maps: u8,
}

impl Type {
    pub const STRING: Self = Self::of(Scalar::String);
    pub const INT: Self = Self::of(Scalar::Int);
    pub const BOOL: Self = Self::of(Scalar::Bool);
    pub const IP: Self = Self::of(Scalar::Ip);
    pub const STRINGS: Self = Self::STRING.array();
    pub const BOOLS: Self = Self::BOOL.array();

    const fn of(scalar: Scalar) -> Self {
        Self { scalar, depth: 0, maps: 0 }
    }

    #[must_use]
    pub const fn array(self) -> Self {
        Self { depth: self.depth + 1, maps: self.maps << 1, ..self }
    }

    #[must_use]
    pub const fn map(self) -> Self {
        Self { maps: self.maps << 1 | 1, ..self.array() }
    }

    /// What an array or a map holds.
    #[must_use]
    pub fn element(self) -> Option<Self> {
        Some(Self { depth: self.depth.checked_sub(1)?, maps: self.maps >> 1, ..self })
    }

    #[must_use]
    pub fn is_map(self) -> bool {
        self.maps & 1 == 1
    }

    #[must_use]
    pub fn is_array(self) -> bool {
        self.depth > 0 && !self.is_map()
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.element(), self.scalar) {
            (Some(element), _) => write!(out, "{}<{element}>", if self.is_map() { "Map" } else { "Array" }),
            (None, Scalar::Ip) => out.write_str("IP"),
            (None, scalar) => write!(out, "{scalar:?}"),
        }
    }
}
