//! Cross-site scripting inside a script: a value that leaves its string, or is itself run.

use super::text::{
    Words, after_gaps, ahead, behind, each_of, each_word, ends_with_any, has_any, is_any, is_quote, is_word,
    skip, starts_with_any, take, take_last,
};
use super::{Evidence, Strongest, likely, sure};
use merlon_simd::ByteClass;

/// Injected script acts soon after it starts. Honest source code gets to such calls later.
const LEAD_BYTES: usize = 160;
const REACH: usize = 64;
const CLOSER: ByteClass = ByteClass::of(b"]");

#[derive(Clone, Copy, PartialEq)]
enum Word {
    /// Shows that script ran.
    Dialog,
    /// Runs text as script.
    Runs,
    /// Honest code calls these too.
    Loads,
    Document,
    /// Another name for the window, to reach a function without naming it.
    Window,
    Location,
    Creates,
    /// May stand next to another word in script.
    Keyword,
}

static WORDS: Words<Word, 128> = Words::new(&[
    (Word::Dialog, "alert prompt confirm msgbox scriptalert"),
    (Word::Runs, "eval settimeout setinterval execscript constructor fromcharcode atob unescape globaleval"),
    (Word::Loads, "fetch import function open print write writeln sendbeacon xmlhttprequest getscript log"),
    (Word::Document, "document scriptdocument"),
    (Word::Window, "window self top parent frames globalthis this"),
    (Word::Creates, "createelement"),
    (Word::Location, "location innerhtml"),
    (
        Word::Keyword,
        "var let const new return typeof void throw in of instanceof else delete await async yield",
    ),
]);

/// How surely the word that ends at `end` is used as an attack would use it.
#[inline(never)]
fn sink(word: Word, text: &[u8], start: usize, end: usize) -> Option<bool> {
    let rest = after_gaps(ahead(text, end, REACH));
    match word {
        Word::Dialog | Word::Runs | Word::Loads => {
            let is_spaced = text.get(end) == Some(&b' ');
            let unwrapped = take(rest, |byte| matches!(byte, b')' | b']' | b'\'' | b'"')).1;
            let call = unwrapped.strip_prefix(b"?.").unwrap_or(unwrapped);
            let is_called = match call {
                [b'(', arguments @ ..] => is_argument(after_gaps(arguments), is_spaced),
                // The end of Markdown's code, as in "with `--eval`, it".
                [b'`', b',' | b'.', b' ' | b'\n', ..] => false,
                [b'`', next, ..] => !is_spaced && !behind(text, start, 1).ends_with(b"`") && *next != b' ',
                _ => {
                    starts_with_any(call, &[".call(", ".apply(", ".bind(", ".call`", ".apply`", ".valueof("])
                }
            };
            let before = behind(text, start, 16);
            let name = &text[start..end];
            let is_function = matches!(name, b"function" | b"constructor");
            // A timer runs text only if it is given text.
            let (argument, after) = take(call.get(1..).unwrap_or_default(), is_word);
            let is_callback = starts_with_any(after, &[",", "()", "(e)", " ("])
                && !is_any(argument, &["", "name"])
                || after.starts_with(b"(") && argument.is_empty();
            let is_timer = name.starts_with(b"set") && call.starts_with(b"(") && is_callback;
            let is_library = before.ends_with(b"$") && name != b"eval";
            if before.ends_with(b"->")
                || call.strip_prefix(b"()").is_some_and(|after| is_mention(word, after))
                || is_timer
                || is_library
                || is_function && !matches!(call, [b'`', ..] | [b'(', b'\'' | b'"' | b'`', ..])
            {
                return None;
            }
            // `modal.confirm(...)` is the page's own.
            let owner = before.strip_suffix(b".").map(|owner| take_last(owner, is_word).1);
            let is_own = word == Word::Dialog
                && owner.is_some_and(|owner| !owner.is_empty() && WORDS.kind(owner).is_none());
            let is_passed = (word == Word::Dialog || name == b"eval")
                && (rest.starts_with(b")") && has_any(before, &["].", "`.", "'."]) && before.ends_with(b"(")
                    || ends_with_any(before, &[".apply(", ".call(", "]:"])
                    || rest.starts_with(b")") && ends_with_any(before, &[").then(", "],", ").catch("])
                    || before.ends_with(b"[") && rest.starts_with(b"][")
                    || before.ends_with(b",")
                        && rest.starts_with(b")")
                        && behind(text, start, 48).contains(&b'/')
                    || before.ends_with(b"${") && name == b"alert"
                    || before.ends_with(b"=")
                        && matches!(rest, [b',' | b';' | b'}', ..])
                        && (has_any(rest, &["(", "throw"]) || before.ends_with(b"onerror=")));
            (is_called || is_passed)
                .then_some((word != Word::Loads || is_function) && !is_spaced && !is_own && is_called)
        }
        Word::Document => {
            let member =
                after_gaps(rest.strip_prefix(b"?").unwrap_or(rest).strip_prefix(b".").unwrap_or(b""));
            let (name, after) = take(member, is_word);
            match name {
                b"cookie" | b"domain" => Some(!after.starts_with(b" ")),
                b"write" | b"writeln" | b"location" | b"body" | b"createelement" => Some(false),
                _ => is_computed(rest.strip_prefix(b")").unwrap_or(rest)).then_some(true),
            }
        }
        Word::Window
            if &text[start..end] == b"this" && !matches!(rest, [b'[', b'\'' | b'"' | b'`' | b'/', ..]) =>
        {
            None
        }
        Word::Window => is_computed(rest).then(|| is_then_called(rest)),
        Word::Location => {
            let target = rest.strip_prefix(b".href").unwrap_or(rest).trim_ascii_start();
            let is_set = matches!(target, [b'=', next, ..] if is_quote(*next))
                && start > 0
                && matches!(text[start - 1], b';' | b'.');
            (is_set || starts_with_any(target, &[".replace(", ".assign("])).then_some(false)
        }
        Word::Creates => matches!(rest, [b'(', _, b's', b'c', b'r', ..]).then_some(false),
        Word::Keyword => None,
    }
}

/// Whether a call with no argument is being talked about, as in "the confirm() dialog". `after` follows it.
fn is_mention(word: Word, after: &[u8]) -> bool {
    let (gap, words) = take(after, |byte| matches!(byte, b' ' | b'`' | b']' | b'['));
    let (next, rest) = take(words, |byte| byte.is_ascii_lowercase());
    // A word there would be a syntax error.
    let goes_on =
        gap.ends_with(b" ") && next.len() > 1 && WORDS.kind(next).is_none() && !rest.starts_with(b"=");
    // Given nothing, these run nothing.
    goes_on || word == Word::Runs && gap.starts_with(b"`")
}

/// `alert(1)` and `alert(document.domain)` are calls; "alert(s)" and "Confirm (step 2)" are not.
fn is_argument(text: &[u8], is_spaced: bool) -> bool {
    let (word, rest) = take(text, is_word);
    match (word, rest) {
        ([], [first, ..]) => *first < 0xe3,
        ([b'0'..=b'9', ..], [next, ..]) => *next != b' ',
        (_, [b'.' | b'(' | b'[' | b'`', ..]) => !is_spaced || word == b"document",
        (_, [b')' | b',' | b'+', ..]) => !is_spaced && !matches!(word, b"s" | b"ed"),
        _ => false,
    }
}

/// As in `top['al' + 'ert']`.
fn is_computed(rest: &[u8]) -> bool {
    let Some(inside) = rest.strip_prefix(b"[") else { return false };
    matches!(after_gaps(inside), [b'\'' | b'"' | b'`' | b'/' | b'(', ..]) || is_then_called(inside)
}

fn is_then_called(index: &[u8]) -> bool {
    each_of(index, &CLOSER).any(|at| matches!(index[at + 1..], [b'(' | b'`', ..] | [b')', b'(', ..]))
}

/// `in_markup` says that the value has tags, any of which might hold script.
pub fn confirm(text: &[u8], in_markup: bool) -> Option<Evidence> {
    let mut best = Strongest::default();
    if best.offer(signs_only(text)) || best.offer(run_from(text, 0, false)) {
        return best.0;
    }
    for quote in [b'\'', b'"', b'`'] {
        let Some(at) = memchr::memchr(quote, text) else { continue };
        let after = after_gaps(take(ahead(text, at, REACH), |byte| is_quote(byte) || byte == b'\\').1);
        let goes_on = after.first().is_some_and(|byte| b";,+-*/%|&^<>=?:)]}.".contains(byte));
        if (goes_on || starts_with_any(after, &["in ", "in(", "instanceof"]))
            && best.offer(run_from(text, at, true))
        {
            return best.0;
        }
    }
    if (in_markup || text.len() <= LEAD_BYTES) && best.0.is_none() {
        best.offer(
            first_sink(text, !in_markup || text.len() > LEAD_BYTES)
                .and_then(|span| likely("calls script", span)),
        );
    }
    best.0.or_else(|| indirect_call(text)).or_else(|| proof(text))
}

/// A dialog that shows a number or the page's own secrets has no use but to prove that script ran.
fn proof(text: &[u8]) -> Option<Evidence> {
    const OPENER: ByteClass = ByteClass::of(b"(");
    let at = each_of(text, &OPENER).find(|&at| {
        ends_with_any(&text[..at], &["alert", "prompt", "confirm"]) && {
            let (digits, rest) = take(ahead(text, at + 1, REACH), |byte| byte.is_ascii_digit());
            !digits.is_empty() && matches!(rest, [] | [b')', ..])
                || starts_with_any(rest, &["document.cookie", "document.domain", "'xss", "\"xss", "/xss"])
        }
    })?;
    likely("opens a dialog, to prove that script ran", at - "alert".len()..at + length(&text[at..]))
}

/// A short script that builds a function's name or reaches it sideways, so that no sink is spelt out.
fn indirect_call(text: &[u8]) -> Option<Evidence> {
    if text.len() > LEAD_BYTES {
        return None;
    }
    // Markdown's links have a space before them, and an address in them.
    let is_indexed = each_of(text, &CLOSER).any(|at| {
        let (owner, _) = take_last(&text[..at], |byte| byte != b'[');
        matches!(owner, [.., last, b'['] if is_word(*last))
            && text.get(at + 1) == Some(&b'(')
            && !has_any(&text[at..], &["/", ".", "#"])
    });
    let is_built = has_any(
        text,
        &[
            "/.source",
            "/ .source",
            ".call`",
            "=alert ",
            "alert\\`",
            "alert\\\\`",
            "'+'ipt",
            "'+'ert",
            "=~[];",
            "{}+[]",
            "[]+[]",
            "!![]",
            "of=alert",
            "string=alert",
            "image().src=",
            "image).src=",
            "=document;",
            "values(this)",
            "values(window)",
            "keys(self)",
            "keys(window)",
            "keys(top)",
            "\u{ff9f}\u{3c9}\u{ff9f}\u{ff89}=",
        ],
    ) || text.starts_with(b"expression(")
        || starts_with_any(text, &["location=name", "import(/", "window.name="])
        || text.starts_with(b"navigator.") && text.ends_with(b")");
    likely("calls script by a roundabout way", 0..text.len()).filter(|_| is_indexed || is_built)
}

fn first_sink(text: &[u8], must_be_sure: bool) -> Option<std::ops::Range<usize>> {
    each_word(text).find_map(|(start, end)| {
        let is_sure = sink(WORDS.kind(&text[start..end])?, text, start, end)?;
        (is_sure || !must_be_sure).then(|| start..end + length(&text[end..]))
    })
}

/// Reads script from `from` until two words meet, as they do in prose and never in script.
fn run_from(text: &[u8], from: usize, breaks_out: bool) -> Option<Evidence> {
    let reason =
        if breaks_out { "closes a string and runs script" } else { "is script that would run as it stands" };
    let lead = ahead(text, from, LEAD_BYTES);
    let (mut best, mut plain_end) = (Strongest::default(), None);
    for (start, end) in each_word(lead).map(|(start, end)| (from + start, from + end)) {
        let word = WORDS.kind(&text[start..end]);
        let is_keyword = word == Some(Word::Keyword) || &text[start..end] == b"function";
        if !is_keyword && plain_end.is_some_and(|at| skip(text, at, |byte| byte == b' ') == start) {
            break;
        }
        plain_end = (!is_keyword).then_some(end);
        let span = || from..end + length(&text[end..]);
        let evidence = match word.and_then(|word| sink(word, text, start, end)) {
            Some(true) if breaks_out || text.len() <= LEAD_BYTES => sure(reason, span()),
            Some(false)
                if !breaks_out
                    && word == Some(Word::Loads)
                    && !ahead(text, end + 2, 2).starts_with(b"//") =>
            {
                None
            }
            Some(_) => likely(reason, span()),
            None if breaks_out && word == Some(Word::Document) && mends_the_line(text, from) => {
                likely(reason, span())
            }
            None if breaks_out
                && (matches!(text.get(end), Some(b'(' | b'`'))
                    || text.get(end) == Some(&b'=') && text[from + 1] == b';')
                && mends_the_line(text, from) =>
            {
                likely(reason, span())
            }
            None => None,
        };
        if best.offer(evidence) {
            break;
        }
    }
    best.0
}

/// Whether the value ends by hiding or reopening the string that it closed.
fn mends_the_line(text: &[u8], quote: usize) -> bool {
    let end = text.trim_ascii_end();
    end.ends_with(b"//")
        || matches!(end, [.., b'+' | b'-' | b'*' | b';' | b'=', last] if *last == text[quote])
        || quote == 0
            && matches!(end, [.., b'/' | b':' | b'(' | b'{' | b'[' | b'|' | b'&' | b'^' | b',', last] if *last == text[0])
}

/// Any script can be spelt with `[]()!+` alone.
fn signs_only(text: &[u8]) -> Option<Evidence> {
    let start = merlon_simd::find(text, b"![]")?;
    let end = skip(text, start, |byte| b"[]()!+ {}".contains(&byte));
    sure("is script spelt with brackets alone", start..end).filter(|_| end - start >= 16)
}

/// How much of `code` to show.
pub fn length(code: &[u8]) -> usize {
    let code = ahead(code, 0, REACH);
    code.iter()
        .position(|byte| matches!(byte, b')' | b'>' | b' '))
        .map_or(code.len(), |at| at + usize::from(code[at] == b')'))
}

/// Whether `code` starts with a call or an assignment.
pub fn acts(code: &[u8]) -> bool {
    let (name, rest) = take(after_gaps(code), |byte| is_word(byte) || matches!(byte, b'.' | b'$' | b':'));
    let is_keyword = WORDS.kind(name) == Some(Word::Keyword);
    is_keyword
        || matches!(rest, [b'(' | b'`' | b'=' | b'[' | b'{' | b'!' | b'/' | b'\\', ..])
        || first_sink(take(ahead(code, 0, 32), |byte| byte != b'=').0, false).is_some()
}

/// What follows `javascript:`.
pub enum Link {
    /// `void(0)` and its kin, which pages use for links that go nowhere.
    Inert,
    /// Calls of the page's own functions, as analytics report of a click.
    Call,
    Hostile,
    Other,
}

pub fn link(code: &[u8]) -> Link {
    if first_sink(code, true).is_some() {
        return Link::Hostile;
    }
    let code = code.strip_prefix(b"return ").unwrap_or(code);
    let (name, rest) = take(code, |byte| is_word(byte) || matches!(byte, b'.' | b'$'));
    let is_filler = |byte: u8| b" ;()0".contains(&byte);
    let after = take(rest, is_filler).1;
    let is_over = after.first().is_none_or(|&byte| is_quote(byte) || b">|,&".contains(&byte));
    if matches!(name, b"" | b"void" | b"false" | b"true" | b"null" | b"undefined" | b"void0") && is_over {
        return Link::Inert;
    }
    // Nothing is assigned, indexed or nested, so only the page's own functions are reached.
    let mut depth = 0;
    let is_flat = code.iter().all(|&byte| {
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        depth <= 1 && !b"[`=\\".contains(&byte)
    });
    let is_own = name != b"while" && first_sink(code, false).is_none()
        || starts_with_any(code, &["window.print()", "window.open("]);
    if is_flat && is_own && !name.is_empty() && rest.starts_with(b"(") { Link::Call } else { Link::Other }
}
