//! Whether what a stretch of SQL does is an injection, and how surely. The most telling deeds come first.

use super::*;
use crate::confirm::text::{ahead, behind, ends_with_any, has, is_space};
use crate::confirm::{likely, sure};
use merlon_simd::find;

const SHORT_STATEMENT: usize = 120;

/// Whether the quote that `text` ends with has a partner that stands as an opening one does.
fn closes_quotation(text: &[u8]) -> bool {
    let [words @ .., quote] = behind(text, text.len(), 64) else { return false };
    words.iter().rposition(|byte| byte == quote).is_some_and(|at| at > 0 && words[at - 1] == b' ')
}

impl Stretch {
    /// Takes the token that ended the stretch.
    #[inline]
    pub(super) fn finish(&mut self, last: Token, text: &[u8]) -> Option<Evidence> {
        let can_end = self.expect == Expect::Operator || self.previous.kind == Kind::Semicolon;
        let is_whole = can_end && matches!(last.kind, Kind::End | Kind::Comment);
        if is_whole && last.kind == Kind::Comment {
            self.deeds |= COMMENT;
            self.end = text.len().min(last.start + 2);
        }
        let is_cut = matches!(last.kind, Kind::End | Kind::Comment | Kind::Number);
        if (self.expect == Expect::Select || self.promised & UNION != 0)
            && is_cut
            && matches!(self.origin, Origin::Quote | Origin::Number)
        {
            return self.judge(false, text).or(likely("starts a UNION", self.start..self.end));
        }
        // No parser knows every dialect. What starts as a condition and ends in a comment was meant as one.
        let joins = (self.deeds | self.promised) & (LOGIC | CLAUSE | STACKED) != 0
            || self.start <= 8
                && text.len() <= SHORT_STATEMENT
                && matches!(text.get(self.start + 1), Some(b' ' | b')' | b'+'));
        if self.origin == Origin::Quote
            && joins
            && !is_whole
            && ends_with_any(text.trim_ascii_end(), &["--", "-- -", "--+", " #", ";#"])
        {
            return self.judge(false, text).or(likely(
                "closes a string, goes on in SQL and cuts off what follows",
                self.start..text.len(),
            ));
        }
        if self.deeds & !(NAMES | LITERAL) == 0 { None } else { self.judge(is_whole, text) }
    }

    fn judge(&self, is_whole: bool, text: &[u8]) -> Option<Evidence> {
        let (origin, span) = (self.origin, self.start..self.end);
        let breaks_out = matches!(origin, Origin::Quote | Origin::Number);
        let found = |is_sure: bool, reason| {
            if is_sure { sure(reason, span.clone()) } else { likely(reason, span.clone()) }
        };
        let joins = self.any(LOGIC | LOGIC_SIGN | CLAUSE);
        let is_code = self.any(FUNCTION | PROBE | CATALOGUE);

        if self.is_phrase(text) {
            return None;
        }
        if self.any(UNION) && (breaks_out || self.any(COLUMNS | FROM | COMMENT)) {
            return found(self.any(COLUMNS | COMMENT) || breaks_out, "adds a UNION SELECT to a statement");
        }
        if self.any(COMMAND) {
            return found(
                origin != Origin::Loose || self.any(STACKED),
                "makes the database wait, run a command or write a file",
            );
        }
        if self.any(PROBE) && (breaks_out || joins || self.any(SELECT) || is_whole) {
            let is_sure = breaks_out || self.any(LOGIC | SELECT) || (origin == Origin::Start && is_whole);
            return found(is_sure, "calls a function that stalls the database or leaks its data");
        }
        if self.any(STACKED) && (self.any(STATEMENT) || self.any(SELECT) && self.any(COLUMNS | FROM)) {
            return found(breaks_out, "ends a statement and starts another");
        }
        if self.any(TAUTOLOGY)
            && (origin != Origin::Loose || is_whole || self.follows_quote || self.any(BRANCH))
        {
            let is_sure = origin == Origin::Quote || (is_whole && origin != Origin::Loose);
            return found(
                is_sure && (self.any(LOGIC | CLAUSE) || breaks_out && joins),
                "adds a condition that is always true or always false",
            );
        }
        if self.any(SUBQUERY) && (self.any(FROM | COMPARES) || is_code || joins) {
            return found(breaks_out || is_code && joins, "adds a subquery");
        }
        if self.any(SUBQUERY)
            && self.any(COLUMNS)
            && is_whole
            && origin != Origin::Loose
            && text.ends_with(b")")
            && !has(text, " (select")
            && !matches!(text, [.., b' ', b'2'..=b'9', b')'])
        {
            return found(false, "adds a subquery");
        }
        if self.any(CATALOGUE) && (self.any(SELECT) || self.any(FROM) && is_whole) {
            return found(origin != Origin::Loose && self.any(SELECT), "reads the database's own catalogue");
        }
        if is_code
            && joins
            && (breaks_out || (is_whole || self.follows_quote || self.any(CATALOGUE)) && self.any(COMPARES))
        {
            return found(
                breaks_out && (self.any(COMPARES | COMMENT) || is_whole),
                "adds a condition that calls SQL's functions",
            );
        }
        match origin {
            // Query builders start a filter so.
            Origin::Number if text.starts_with(b"1=1 and ") && !self.any(COMMENT) => None,
            Origin::Quote if self.any(STATEMENT) || self.any(SELECT) && self.any(COLUMNS) => {
                found(false, "closes a string and starts a statement")
            }
            // A word in quotes, as in: say 'or' here.
            Origin::Quote
                if self.deeds == LOGIC | REOPENS
                    && (text.len() - self.previous.start > 4 || text.len() > 24) =>
            {
                None
            }
            Origin::Quote
                if self.any(LOGIC | CLAUSE)
                    && (is_whole
                        || self.any(COMPARES)
                        || self.any(LITERAL | CONSTANT) && self.start <= 1) =>
            {
                let is_sure = self.any(COMMENT)
                    || self.any(REOPENS)
                        && (self.any(COMPARES) || self.start == 0 && self.any(LITERAL) && !self.any(NAMES));
                found(is_sure, "closes a string and adds a condition or a clause")
            }
            Origin::Quote
                if is_whole
                    && (is_code
                        || self.any(LOGIC_SIGN) && self.any(REOPENS) && text.ends_with(b"'")
                        || self.is_bare_break(text)) =>
            {
                // Signs alone, as in `'=0#`.
                let is_sure = self.start == 0 && self.any(COMPARES) && !self.any(NAMES);
                found(is_sure, "closes a string and changes or cuts off what follows")
            }
            Origin::Number
                if is_whole && self.any(COMMENT | COMPARES | ESCAPES | CONSTANT) && self.any(LOGIC) =>
            {
                found(
                    self.any(COMMENT) && (self.any(COMPARES) || !self.any(NAMES)),
                    "adds a condition after a number",
                )
            }
            Origin::Number
                if is_whole && (self.any(CLAUSE) || is_code || self.any(ESCAPES) && self.any(COMMENT)) =>
            {
                found(self.any(CLAUSE) && self.any(COMMENT), "adds a clause after a number")
            }
            Origin::Number
                if self.any(STATEMENT)
                    || self.any(COMMENT) && self.end == text.trim_ascii_end().len() && !self.any(NAMES) =>
            {
                found(false, "ends a statement after a number")
            }
            Origin::Start
                if is_whole
                    && (self.any(SECOND_FUNCTION) || (is_code || self.any(BRANCH)) && self.any(COMPARES)) =>
            {
                found(false, "is an expression made of SQL's functions")
            }
            // Error reports and database tools carry longer ones, and ones with placeholders.
            Origin::Start
                if self.any(SELECT)
                    && text.len() <= SHORT_STATEMENT
                    && !ends_with_any(text, &["=?", "= ?", "= %s", "= $1"])
                    && (is_code
                        || self.any(FROM) && (self.any(COLUMNS | CLAUSE | COMMENT) || has(text, "/**/"))) =>
            {
                found(is_whole && text.starts_with(b"select md5("), "is a whole SELECT statement")
            }
            Origin::Start
                if self.any(STATEMENT | CATALOGUE)
                    && (is_whole
                        || text.starts_with(b"alter table `") && text.len() <= SHORT_STATEMENT
                        || has(text, " identified by ")) =>
            {
                found(false, "is a whole SQL statement")
            }
            // As in: I said 'yes' or 'no' -- your call.
            Origin::Loose
                if self.follows_quote
                    && !self.any(COMPARES | STATEMENT)
                    && closes_quotation(&text[..self.start]) =>
            {
                None
            }
            _ if self.any(COMMENT)
                && (self.any(STATEMENT) || joins && self.any(COMPARES | LITERAL | CONSTANT)) =>
            {
                found(false, "adds a condition and cuts off what follows")
            }
            _ => None,
        }
    }

    /// Plain words that happen to parse: "drop table lamp", "union select committee", "Sleep (2019)", "Sleep (Live)".
    fn is_phrase(&self, text: &[u8]) -> bool {
        if text.len() > SHORT_STATEMENT {
            return false;
        }
        let is_words = |text: &[u8]| text.iter().all(|&byte| byte.is_ascii_lowercase() || byte == b' ');
        let (words, deeds) = match text {
            [title @ .., b' ', b'(', b'1', b'9', _, b'0'..=b'9', b')']
            | [title @ .., b' ', b'(', b'2', b'0', _, b'0'..=b'9', b')'] => (title, PROBE | LITERAL),
            [inside @ .., b')'] => match find(inside, b" (") {
                Some(at) if is_words(&inside[at + 2..]) && at + 2 < inside.len() => (&inside[..at], PROBE),
                _ => return false,
            },
            _ => (text, STATEMENT | UNION | SELECT),
        };
        self.deeds & !(deeds | NAMES) == 0 && is_words(words) && !has(words, " identified by ")
    }

    /// As in `admin'--` or `'='`. Generated passwords have quotes and signs too, but among other noise.
    fn is_bare_break(&self, text: &[u8]) -> bool {
        let is_plain =
            |&byte: &u8| is_word(byte) || is_space(byte) || b"@.-%\\".contains(&byte) || byte >= 0x80;
        let tail = match self.previous.kind {
            Kind::OpenText => &text[self.previous.start + 1..],
            _ => &text[self.end..],
        };
        let is_dashed = text[..self.end].ends_with(b"--");
        let is_word_tail = self.any(REOPENS) && tail.len() <= 4 && tail.iter().all(is_plain);
        let has_short_tail =
            tail.len() <= 1 || is_word_tail || is_dashed && ahead(tail, 0, 1) == b" " && tail.len() <= 8;
        let changes = self.any(COMMENT) || self.any(REOPENS) && self.any(OPERATOR | COMPARES | LOGIC_SIGN);
        let has_noise = self.any(NAMES) && !(is_dashed || self.any(COMPARES) && is_word_tail);
        // As in: names may end in '%'.
        let is_quoted_sign = !self.any(COMMENT)
            && matches!(text[..self.start], [.., b' '])
            && text[..self.start - 1].contains(&b' ');
        changes
            && !is_quoted_sign
            && has_short_tail
            && !has_noise
            && behind(text, self.start, 64).iter().all(is_plain)
    }
}
