//! NoSQL injection: an operator where a value belongs, or JavaScript for a `$where`.

use super::text::{
    Words, after_spaces, ahead, behind, each_of, has, has_any, is_any, is_quote, is_word, starts_with_any,
    take, take_last,
};
use super::{Evidence, sure};
use crate::fields::SEPARATOR;
use merlon_simd::{ByteClass, find_ignoring_case, find_in_class};

/// The reason for an operator that an API with filters would take honestly.
pub const COMPARES: &str = "puts a query operator where a value belongs";
const RUNS: &str = "makes the database run JavaScript";
const DOLLAR: ByteClass = ByteClass::of(b"$");
/// How much of the end of a field's name is read.
const NAME_BYTES: usize = 96;
const QUANTITIES: &[&str] = &[
    "price",
    "amount",
    "total",
    "quantity",
    "stock",
    "rating",
    "age",
    "year",
    "date",
    "createdat",
    "created_at",
    "updatedat",
    "updated_at",
];

#[derive(Clone, Copy, PartialEq)]
enum Operator {
    Script,
    /// Matches what the sender does not know.
    Blind,
    /// Filters use these for dates and prices, so they count only on a credential or with an empty bound.
    Range,
    Logic,
}

static OPERATORS: Words<Operator, 64> = Words::new(&[
    (Operator::Script, "where function accumulator func"),
    (Operator::Blind, "ne nin regex exists not expr"),
    (Operator::Range, "gt gte lt lte in eq"),
    (Operator::Logic, "or and nor comment"),
]);

fn mentions_any(name: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| find_ignoring_case(name, word.as_bytes()).is_some())
}

/// Whether a field's name says that the application takes a query there.
#[must_use]
pub fn is_filter(name: &[u8]) -> bool {
    let filters =
        ["filter", "where", "selector", "criteria", "condition", "pipeline", "$match", "constraint"];
    let above = take_last(behind(name, name.len(), NAME_BYTES), |byte| byte != b'$').0;
    // `query.price.$ne` filters on a field, where `query.$ne` stands in for a search.
    let is_nested = above.iter().filter(|byte| matches!(**byte, SEPARATOR | b'[')).count() >= 2;
    is_nested && mentions_any(above, &["query"])
        || mentions_any(if above.is_empty() { ahead(name, 0, NAME_BYTES) } else { above }, &filters)
}

/// Judges a field whose name ends in an operator, as `user[$ne]` and `{"user": {"$ne": 1}}` do.
#[inline]
#[must_use]
pub fn operator_in_name(name: &[u8], value: &[u8]) -> Option<Evidence> {
    let last = behind(name, name.len(), 16);
    find_in_class(last, &DOLLAR)?;
    let dollar = name.len() - last.len() + last.iter().rposition(|&byte| byte == b'$')?;
    let (word, rest) = take(&name[dollar + 1..], |byte| byte.is_ascii_lowercase());
    let parent = behind(name, dollar, 24);
    if !matches!(rest, [] | [b']', ..]) || parent.last().is_some_and(u8::is_ascii_alphanumeric) {
        return None;
    }
    let reason = match OPERATORS.kind(word)? {
        // Socrata's APIs take `?$where=` at the top.
        Operator::Script
            if parent.is_empty()
                && value != name
                && !has_any(value, &["this.", "sleep(", "==", "return"]) =>
        {
            return None;
        }
        Operator::Script => RUNS,
        Operator::Blind => COMPARES,
        Operator::Range
            if value.trim_ascii().is_empty()
                || mentions_any(parent, &["pass", "user", "login", "token", "secret"]) =>
        {
            COMPARES
        }
        _ => return None,
    };
    sure(reason, 0..value.len())
}

#[must_use]
pub fn confirm(text: &[u8]) -> Option<Evidence> {
    each_of(text, &DOLLAR).find_map(|at| operator(text, at)).or_else(|| script(text))
}

/// An operator in text that is not sound JSON: `{$ne: 1}`, `[$ne]=1` or `', $or: [`.
fn operator(text: &[u8], dollar: usize) -> Option<Evidence> {
    let (word, rest) = take(ahead(text, dollar + 1, 32), is_word);
    let operator = OPERATORS.kind(word)?;
    let is_filler = |byte| is_quote(byte) || byte == b' ' || byte == b'+';
    let before = take_last(behind(text, dollar, 16), is_filler).0;
    let is_key = match (before.last(), take(rest, is_filler).1) {
        (Some(b'{' | b',') | None, [b':', ..]) => true,
        (Some(b'['), [b']', after @ ..]) => matches!(after, [] | [b'=' | b'[', ..]),
        _ => false,
    };
    // Nobody logs in with a price or a date, as in `price[$gt]=10`.
    let field = take_last(before.strip_suffix(b"[").unwrap_or_default(), is_word).1;
    if operator == Operator::Range && is_any(field, QUANTITIES) {
        return None;
    }
    // In a longer text it is a query being quoted.
    let reason = if operator == Operator::Script { RUNS } else { COMPARES };
    sure(reason, dollar..dollar + 1 + word.len()).filter(|_| is_key && dollar < 64 && text.len() < 256)
}

fn script(text: &[u8]) -> Option<Evidence> {
    const QUOTES: ByteClass = ByteClass::of(b"'\"");
    let lead = ahead(text, 0, 256);
    if lead.len() < "||1==1".len() {
        return None;
    }
    let span = 0..lead.len();
    if let [b'd', b'b', b'.', call @ ..] =
        take(lead, |byte| matches!(byte, b' ' | b';' | b'\'' | b'"' | b')')).1
    {
        let method = take(call, is_word).1;
        if starts_with_any(
            method,
            &[
                ".find(",
                ".findone(",
                ".insert",
                ".drop(",
                ".remove(",
                ".update",
                ".delete",
                ".mapreduce(",
                "()",
            ],
        ) {
            return sure("is a command for the database's shell", span);
        }
    }
    if starts_with_any(lead, &["this.password", "this.pass.", "this.token"])
        && has_any(lead, &[".match(", "==", ".length"])
    {
        return sure(RUNS, span);
    }
    // What follows the string, number or word that the value starts in.
    let after_word = take(lead, is_word).1;
    let breaks_out = |rest: &[u8]| {
        let rest = take(rest, |byte| matches!(byte, b')' | b'}' | b' ' | b'+')).1;
        let is_cypher =
            starts_with_any(rest, &["match (", "match(", "call db.", "load csv ", "return 1", "with 1 as "]);
        if is_cypher && lead.trim_ascii_end().ends_with(b"//") {
            return true;
        }
        if let Some(statement) = rest.strip_prefix(b";").map(after_spaces) {
            let waits = has(statement, "while") && has_any(statement, &["new date", "(true)", "(1)"]);
            return waits
                || starts_with_any(
                    statement,
                    &[
                        "return true",
                        "return(true",
                        "return 1",
                        "return '",
                        "return this.",
                        "return db.",
                        "return (",
                    ],
                );
        }
        let Some(condition) = rest.strip_prefix(b"||").or(rest.strip_prefix(b"&&")).map(after_spaces) else {
            return false;
        };
        let (left, right) = take(condition, |byte| is_word(byte) || is_quote(byte) || byte == b' ');
        let is_literal = left.first().is_some_and(|&byte| is_quote(byte) || byte.is_ascii_digit());
        condition.starts_with(b"this.")
            || is_literal && right.starts_with(b"==")
            || starts_with_any(condition, &["true||", "true//", "1||", "1//"])
    };
    sure("adds JavaScript or a clause to a query's condition", span).filter(|_| {
        breaks_out(after_word) || find_in_class(lead, &QUOTES).is_some_and(|at| breaks_out(&lead[at + 1..]))
    })
}
