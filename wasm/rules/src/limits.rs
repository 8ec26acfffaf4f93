//! Every bound on what the engine accepts. `docs/rules.md` states them.

const MIB: usize = 1 << 20;

/// Parentheses, `not` and calls inside one another.
pub const NESTING: usize = 128;
pub const EXPRESSION_BYTES: usize = 256 << 10;
/// Filters and value expressions in one program.
pub const EXPRESSIONS: usize = 50_000;
/// The text of all of them.
pub const PROGRAM_BYTES: usize = 8 * MIB;
pub const LIST_ITEMS: usize = 500_000;
pub const ITEMS_IN_ALL_LISTS: usize = 1_000_000;
/// An entry of a `similar` list counts as this many items, for its memory and the time to hash it.
pub const SIMILAR_WEIGHT: usize = 10;
/// What one request may spend on `similar` lists, in entries ruled out. Further values match nothing.
pub const SIMILAR_WORK: usize = 500_000;

pub const REGEX_TEXT_BYTES: usize = 16 << 10;
/// One regex, compiled.
pub const REGEX_BYTES: usize = 10 * MIB;
pub const ALL_REGEX_BYTES: usize = 32 * MIB;
/// What all regexes may keep between searches. Past it they start afresh.
pub const REGEX_CACHE_BYTES: usize = 8 * MIB;
pub const REPLACEMENT_REFERENCES: usize = 8;

/// What functions have computed for a request is dropped between rules once it passes this.
pub const KEPT_RESULT_BYTES: usize = 8 * MIB;
/// A request and what is computed from it. A rule that needs more fails.
pub const REQUEST_BYTES: usize = 32 * MIB;
/// The same for the elements of arrays and maps.
pub const REQUEST_ELEMENTS: usize = 1 << 20;

/// Checking stops after this many problems.
pub const PROBLEMS: usize = 200;
