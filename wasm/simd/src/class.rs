//! Sets of ASCII bytes, laid out for two nibble shuffles.

/// A set of ASCII bytes. Row `low nibble` has bit `high nibble` set for each member.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ByteClass {
    pub(crate) rows: [u8; 16],
}

impl ByteClass {
    /// # Panics
    /// If a member is not ASCII.
    #[must_use]
    pub const fn of(members: &[u8]) -> Self {
        let mut class = Self { rows: [0; 16] };
        let mut index = 0;
        while index < members.len() {
            class = class.with_range(members[index], members[index]);
            index += 1;
        }
        class
    }

    /// Adds `first..=last`.
    ///
    /// # Panics
    /// If `last` is not ASCII.
    #[must_use]
    pub const fn with_range(mut self, mut first: u8, last: u8) -> Self {
        assert!(last.is_ascii(), "a byte class holds only ASCII");
        while first <= last {
            self.rows[(first & 15) as usize] |= 1 << (first >> 4);
            first += 1;
        }
        self
    }

    #[inline]
    #[must_use]
    pub const fn contains(&self, byte: u8) -> bool {
        byte.is_ascii() && self.rows[(byte & 15) as usize] >> (byte >> 4) & 1 != 0
    }
}
