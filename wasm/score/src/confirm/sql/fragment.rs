//! A short piece of SQL that is broken off at one end, for the statement around it to complete.
//! No parser takes it alone, so its tokens are counted.

use super::tokens::{Kind, Lexer, Mode};
use crate::confirm::text::{ends_with_any, has, has_any, is_any, is_word, may_be_cut_pair, take, take_last};
use crate::confirm::{Evidence, likely};

const LONGEST: usize = 120;
/// How many kinds of SQL's words and signs it takes. Honest text has two, as in "rock and (".
const LEAST_KINDS: u32 = 3;

fn bit(kind: Kind) -> u64 {
    1 << kind as u8
}

pub fn confirm(text: &[u8]) -> Option<Evidence> {
    use Kind::*;
    if text.len() > LONGEST || may_be_cut_pair(text) {
        return None;
    }
    // As in `admin';`.
    if let [name @ .., b'\'' | b'"' | b'`', b';'] = text
        && !name.is_empty()
        && name.iter().all(|&byte| is_word(byte) || b"@.-".contains(&byte))
    {
        return likely("closes a string and ends the statement", name.len()..text.len());
    }
    if has_split_keyword(text) {
        return likely("splits a keyword with a comment, for a filter to join", 0..text.len());
    }
    let mut lexer = Lexer { text: text.trim_ascii_end(), at: 0 };
    let (mut words, mut signs, mut names, mut quotes, mut depth) = (0u64, 0u64, 0, 0, 0);
    let (mut first, mut previous, mut is_broken, mut is_code) = (End, End, false, false);
    let mut is_cast = false;
    let is_lone_quote = memchr::memchr2_iter(b'\'', b'"', text).count() == 1;
    for index in 0.. {
        let token = lexer.next(Mode::Starting);
        let (word, next) = (&text[token.start..token.end], text.get(token.end).copied());
        let is_keyword = word.first().is_some_and(|&byte| is_word(byte));
        let is_stacked = previous == Semicolon && names <= quotes;
        let kind = match token.kind {
            End => break,
            // A form's key, and a remark.
            _ if is_keyword && next == Some(b'=') && token.kind != Number => Name,
            Comment if word.len() > 4 => break,
            Name if is_stacked && is_any(word, &["do", "load", "replace", "print"]) => Execute,
            Name if word == b"infile" => Outfile,
            Junk if word == b"`" => Quote,
            Function | Probe if next != Some(b'(') => Name,
            kind => kind,
        };
        match kind {
            Name | Junk => names += 1,
            Number | Constant | Sign | Star | Comma | Prefix | Suffix | Not => {}
            Operator if word == b"::" && matches!(previous, Close | Quote) => {
                (is_code, is_broken) = (true, true);
                is_cast |= text[token.end..].starts_with(b"json");
            }
            Operator if !is_keyword => {}
            Quote | Open | Close | Semicolon | Comment | Local | LogicSign => signs |= bit(kind),
            Compare if !is_keyword => signs |= bit(kind),
            _ => words |= bit(kind),
        }
        quotes += u32::from(kind == Quote);
        depth += i32::from(kind == Open) - i32::from(kind == Close);
        let is_verb = matches!(kind, Execute | Change | Update | Define | Select);
        // A quotation's first word comes right after its mark, and another mark closes it.
        let leaves_string = previous == Quote
            && (index == 1 || index == 2 && first == Number)
            && (text[token.start - 1] == b' ' && index == 1 || is_lone_quote)
            && (is_verb
                || matches!(kind, Logic | Union | Where | Order)
                || is_lone_quote && index == 1 && (kind == Into || word == b"is" && has(text, " null")));
        is_broken |= index == 0 && matches!(kind, Logic | From | Close | Semicolon | Execute)
            || depth < 0 && previous == Close && matches!(kind, From | Logic | Where | Union | Branch)
            || is_stacked && is_verb
            || kind == Select && (previous == Union || words & bit(Union) != 0 && previous == Open)
            || kind == Catalogue && words & (bit(Select) | bit(From)) != 0
            || kind == Branch && text.starts_with(b"case ") && has(text, " end");
        is_code |= leaves_string
            || matches!(kind, Function | Probe | Catalogue)
                && names == 0
                && text.trim_ascii_end().ends_with(b"(")
            || kind == Catalogue && words & bit(From) != 0 && word != b"dual"
            || kind == Select && previous == Open && index == 1 && has_any(text, &[" top ", "*", "@"])
            || kind == Local && words & bit(Execute) != 0 && previous == Open
            || is_broken
                && kind == Branch
                && matches!(previous, Number | Quote | Close | Constant)
                && names <= 1;
        is_broken |= leaves_string;
        if index == 0 {
            first = kind;
        }
        previous = kind;
    }
    is_code |= matches!(first, Logic | Where) && previous == Compare && names == 0 && signs != 0;
    // It starts as a value and ends as a comment, so a word between them that is not SQL is a slip.
    is_code |= matches!(first, Number | Sign | Quote)
        && previous == Comment
        && words & !(bit(From) | bit(Joint) | bit(Compare) | bit(Logic)) != 0
        && names <= 2;
    // A bracket that stands apart at the end is a smiley's, or a sentence that is still being typed.
    is_broken |= depth > 0 && !ends_with_any(text.trim_ascii_end(), &[" (", ":("])
        || matches!(previous, Compare | Logic | From | Where | Union | Select | Comment)
        || quotes % 2 == 1 && matches!(previous, Quote | Semicolon | Sign);
    let kinds = (words | signs).count_ones();
    let is_dense = words != 0 && signs != 0 && kinds >= LEAST_KINDS && kinds > names;
    likely("is a piece of SQL for the statement around it to complete", 0..text.len())
        .filter(|_| is_cast || is_broken && (is_dense || is_code && names <= 4))
}

/// As in `uni/**/on`.
fn has_split_keyword(text: &[u8]) -> bool {
    let Some(at) = merlon_simd::find(text, b"/**/") else { return false };
    let halves = [take_last(&text[..at], is_word).1, take(&text[at + 4..], is_word).0];
    halves.iter().all(|half| !half.is_empty())
        && is_any(
            &halves.concat(),
            &["union", "select", "drop", "insert", "update", "delete", "from", "where"],
        )
}
