//! Errors for the mistakes that people make most, each with what to write instead.

use std::ops::Range;

use super::cursor::{Cursor, is_name_byte};
use crate::fields::Field;
use crate::functions::Signature;
use crate::problem::{Problem, closest, excerpt};
use crate::types::Type;

const KEYWORDS: &[&str] = &[
    "and", "or", "xor", "not", "eq", "ne", "lt", "le", "gt", "ge", "contains", "matches", "wildcard", "in",
    "true", "false",
];

/// What is ahead is not what the grammar wants here.
#[cold]
#[inline(never)]
pub fn unexpected(cursor: &Cursor, wanted: &str) -> Box<Problem> {
    let span = cursor.next_token();
    let found = &cursor.text[span.clone()];
    if found.is_empty() {
        return Problem::new(span, format!("expected {wanted}, but the expression ends"));
    }
    let hint = match found {
        "“" | "”" | "„" | "‘" | "’" | "«" | "»" => {
            Some("This is a curly quote, as pasted from a web page. Write a straight one: \"".to_owned())
        }
        "'" | "`" => Some("Strings take double quotes: \"...\"".to_owned()),
        "#" | "/" if cursor.rest().starts_with('#') || cursor.rest().starts_with("//") => {
            Some("An expression cannot hold comments.".to_owned())
        }
        "&" | "|" => Some("Join conditions with `and` or `or`.".to_owned()),
        _ if found.chars().all(|each| each.is_whitespace() || matches!(each, '\u{200b}' | '\u{feff}')) => {
            Some(format!("This is {}, which is hard to see. Write a plain space.", found.escape_unicode()))
        }
        _ => closest(found, KEYWORDS.iter().copied())
            .filter(|keyword| *keyword != found && (found.len() > 3 || keyword.eq_ignore_ascii_case(found)))
            .map(|keyword| format!("Did you mean `{keyword}`?")),
    };
    Box::new(Problem { message: format!("expected {wanted}, found `{}`", excerpt(found)), hint, span })
}

#[cold]
#[inline(never)]
pub fn unknown_name(name: &str, span: Range<usize>, is_call: bool) -> Box<Problem> {
    if name.starts_with(|first: char| first.is_ascii_digit()) {
        return literal_on_the_left(span);
    }
    let functions = Signature::all().iter().map(|signature| signature.name).chain(["any", "all"]);
    let nearest = match is_call {
        true => closest(name, functions.chain(["not"])),
        false => {
            closest(name, Field::spellings().map(|(spelling, _)| spelling).chain(["not", "true", "false"]))
        }
    };
    let hint = match Signature::named(name) {
        Some(signature) => Some(format!("It is a function: {}", signature.usage)),
        None => nearest.map(|nearest| format!("Did you mean `{nearest}`?")),
    };
    let message = format!("unknown {} `{}`", if is_call { "function" } else { "field" }, excerpt(name));
    Box::new(Problem { message, hint, span })
}

#[cold]
#[inline(never)]
pub fn literal_on_the_left(span: Range<usize>) -> Box<Problem> {
    let hint = "Each condition starts with a field, as in: http.host eq \"a\". For several values write: in {\"a\" \"b\"}";
    Problem::hinted(span, "expected a field, found a literal", hint)
}

/// An operator of some other language follows the value whose text is `left`.
#[inline(never)]
pub fn foreign_operator(cursor: &Cursor, left: &str) -> Option<Box<Problem>> {
    let left = || excerpt(left);
    let mut ahead = Cursor { text: cursor.text, at: cursor.at };
    let word = ahead.take_while(is_name_byte);
    let word = if word.is_empty() { ahead.take_while(|byte| b"!~=<>".contains(&byte)) } else { word };
    let hint = match word {
        "not" | "!" => {
            ahead.skip_space();
            let operator = ahead.take_while(is_name_byte);
            format!("Put `not` first: not {} {} ...", left(), excerpt(operator))
        }
        "!~" => format!("Put `not` first: not {} matches ...", left()),
        "starts_with" | "startswith" | "startsWith" | "starts" => {
            format!("It is a function: starts_with({}, \"...\")", left())
        }
        "ends_with" | "endswith" | "endsWith" | "ends" => {
            format!("It is a function: ends_with({}, \"...\")", left())
        }
        "=" | "===" | "is" | "equals" => "Write `eq` or `==`.".to_owned(),
        "<>" | "!==" | "neq" => "Write `ne` or `!=`.".to_owned(),
        "=~" => "Write `matches` or `~`.".to_owned(),
        "=>" | "gte" => "Write `ge` or `>=`.".to_owned(),
        "=<" | "lte" => "Write `le` or `<=`.".to_owned(),
        "like" => "Write `wildcard`.".to_owned(),
        "includes" => "Write `contains`.".to_owned(),
        _ => return None,
    };
    let span = ahead.since(cursor.at);
    Some(Problem::hinted(span.clone(), format!("`{}` is not an operator", excerpt(&cursor.text[span])), hint))
}

/// How to get a condition out of a value of this type, whose text is `value`.
#[cold]
#[inline(never)]
pub fn how_to_test(value: &str, value_type: Type) -> String {
    let value = excerpt(value);
    match value_type {
        Type::BOOL => format!("A Bool is a condition by itself: write `{value}` or `not {value}`."),
        Type::BOOLS => format!("Reduce it to one Bool: any({value}) or all({value})"),
        Type::STRING => format!("Compare it, as in: {value} eq \"...\""),
        Type::INT => format!("Compare it, as in: {value} gt 0"),
        Type::IP => format!("Compare it, as in: {value} in {{192.0.2.0/24}}"),
        _ if value_type.is_map() => {
            format!("Pick a key and test its values, as in: any({value}[\"name\"][*] eq \"...\")")
        }
        _ => format!("Test one element, {value}[0], or each of them: any({value}[*] eq ...)"),
    }
}
