//! Short values that no parser of conditions takes: a lone break, a lone fact, an administrator's
//! statement, or SQL in a spelling that only some servers undo.

use crate::confirm::text::{
    after_spaces, ends_with_any, has, has_any, is_any, is_quote, is_word, starts_with_any, take,
};
use crate::confirm::{Evidence, likely, sure};

const LONGEST: usize = 200;
/// How the statements start that the parser has no grammar for.
const STATEMENTS: &[&str] = &[
    "grant all privileges",
    "grant all on ",
    "grant dba ",
    "grant connect ",
    "load data ",
    "bulk insert ",
    "exec sp_",
    "exec xp_",
    "exec master.",
    "execute sp_",
    "execute master.",
    "execute immediate",
    "print @@",
    "select @version",
    "pragma table_info",
    "pragma database_list",
    "procedure analyse",
    "select dbmsinfo(",
    "union distinct select",
];
/// These are plain English too, until a semicolon comes before them.
const STACKED: &[&str] = &[
    "show tables",
    "show databases",
    "show columns ",
    "show variables",
    "show grants",
    "rename table ",
    "set global ",
];
const FACTS: &[&str] = &[
    "user()",
    "version()",
    "database()",
    "schema()",
    "db_name()",
    "user_name()",
    "current_user()",
    "system_user()",
];

pub fn confirm(text: &[u8]) -> Option<Evidence> {
    if text.len() > LONGEST {
        return None;
    }
    let (text, span) = (text.trim_ascii(), 0..text.len());
    let after_number = take(text.strip_prefix(b"-").unwrap_or(text), |byte| byte.is_ascii_digit()).1;
    if is_lone_break(after_number) || has(text, "<'\">") || ends_with_any(text, &["'\"\\(", "'\"("]) {
        return sure("is quotes and brackets alone, to see whether a statement breaks", span);
    }
    if is_any(text, FACTS)
        || matches!(text, [b'@', b'@', name @ ..] if name.len() > 3 && name.iter().all(|&byte| is_word(byte)))
    {
        return likely("asks the database about itself", span);
    }
    if let (b"char" | b"chr" | b"nchar", [b'(', codes @ .., b')']) = take(text, is_word)
        && codes.contains(&b',')
        && codes.iter().all(|&byte| byte.is_ascii_digit() || b", ".contains(&byte))
    {
        return likely("spells a string as SQL's character codes", span);
    }
    let number = &text[..text.len() - after_number.len()];
    let comparison = after_number.strip_suffix(number).filter(|_| !number.is_empty());
    if comparison.is_some_and(|sign| is_any(sign.trim_ascii(), &["like", "rlike", "regexp", "<=>"])) {
        return likely("is a condition that is always true", span);
    }
    let is_negative = text.starts_with(b"-") && matches!(after_number, b" or 1" | b" and 1" | b" and 0");
    if is_negative || is_terse_condition(after_number) && !number.is_empty() {
        return likely("adds a condition after a number", span);
    }
    // "Select 1" is a prompt, and `SELECT 1` is how programs check a connection.
    if let Some(constants) =
        text.strip_prefix(b"select ").filter(|_| text.ends_with(b";") || has_any(text, &["; --", "/*", "||"]))
        && matches!(constants, [b'0'..=b'9' | b'\'', ..] | [b'/', b'*', ..])
    {
        return likely("is a whole SELECT statement", span);
    }
    let stacked = memchr::memchr(b';', text).map(|at| after_spaces(&text[at + 1..])).unwrap_or_default();
    if starts_with_any(stacked, STATEMENTS) || starts_with_any(stacked, STACKED) {
        return likely("ends a statement and starts another", span);
    }
    let is_function =
        starts_with_any(text, &["create function ", "create or replace function "]) && has(text, " returns ");
    let is_account = starts_with_any(text, &["create user ", "alter user ", "create login "])
        && has_any(text, &["password '", "password='", "password = '"]);
    likely("is a whole SQL statement", span)
        .filter(|_| is_function || is_account || starts_with_any(text, STATEMENTS))
}

/// As in `or~1` or `/**/and/**/1`, where a sentence would say "1 or 2".
fn is_terse_condition(text: &[u8]) -> bool {
    let (gap, rest) = take(text, |byte| byte.is_ascii_digit() || b" /*!".contains(&byte));
    let (word, operand) = take(rest, |byte| byte.is_ascii_lowercase());
    let operand = operand.strip_prefix(b" not ").map_or(operand, |_| b"!");
    let is_odd =
        has(gap, "/*") || matches!(operand, [b'~' | b'!' | b'@' | b'\'' | b'(', ..] | [b'/', b'*', ..]);
    is_any(word, &["or", "and", "xor"]) && is_odd && text.len() <= 32
}

/// As in `'))` or `'"`.
fn is_lone_break(text: &[u8]) -> bool {
    match text {
        [b'\'' | b'"', b')', rest @ ..] => rest.iter().all(|byte| b");".contains(byte)),
        [b'\'', b'-' | b'&' | b'^' | b'*' | b'=', b'\''] | b"'/**/" => true,
        _ => {
            (has_any(text, &["'\"", "\"'"]) || text.len() >= 8 && has(text, "'") && has(text, "\""))
                && text.len() <= 16
                && text.first() != text.last()
                && text.iter().all(|&byte| is_quote(byte) || b"\\<>()%;&+,.\0".contains(&byte))
        }
    }
}

/// The text as a database may get it, if that differs: SQL Server takes curly quotes for straight ones, IIS
/// drops a stray `%`, a decoder unescapes quotes, and a filter that takes a keyword out once leaves the one that was wrapped around it.
pub fn respell(text: &[u8]) -> Option<Vec<u8>> {
    const QUOTES: [&str; 5] = ["\u{2018}", "\u{2019}", "\u{2bc}", "\u{2032}", "\u{b4}"];
    if text.len() > 2 * LONGEST {
        return None;
    }
    let is_sprinkled = memchr::memchr_iter(b'%', text).count() * 4 > text.len();
    let has_quotes = !text.is_ascii() && has_any(text, &["=", "--"]) || text.contains(&b'\\');
    if !is_sprinkled && !has_quotes && !has_any(text, &["union", "select", "oorr", "anandd"]) {
        return None;
    }
    let (mut spelt, mut rest) = (Vec::with_capacity(text.len()), text);
    while let [byte, after @ ..] = rest {
        let starting = |words: &[&str]| {
            words.iter().find(|word| rest.starts_with(word.as_bytes())).map(|word| word.len())
        };
        rest = match byte {
            b'%' if is_sprinkled => after,
            b'\\' if matches!(after, [b'\'' | b'"', ..]) => after,
            0x80.. if let Some(length) = starting(&QUOTES) => {
                spelt.push(b'\'');
                &rest[length..]
            }
            b'o' | b'a'
                if matches!(spelt[..], [.., b'o'] | [.., b'a', b'n'])
                    && let Some(length) = starting(&["orr", "andd"]) =>
            {
                &rest[length - 1..]
            }
            b'u' | b's'
                if spelt.last().is_some_and(u8::is_ascii_lowercase)
                    && let Some(length) = starting(&["union", "select"]) =>
            {
                &rest[length..]
            }
            _ => {
                spelt.push(*byte);
                after
            }
        };
    }
    (spelt.len() < text.len()).then_some(spelt)
}
