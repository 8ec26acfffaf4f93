//! Injection into templates, expression languages and server-side includes.
//!
//! A placeholder such as `{{name}}` or `${price}` is ordinary. An expression counts if it does sums
//! on constants, which only a probe needs, or reaches for the runtime.

use super::text::{
    Words, after_spaces, ahead, behind, each_word, ends_with_any, has, has_any, is_any, is_quote, is_word,
    next_of, skip, starts_with_any, take,
};
use super::{Evidence, sure};
use merlon_simd::ByteClass;

const MARKS: ByteClass = ByteClass::of(b"{<#@[");
const LONGEST_EXPRESSION: usize = 400;
const REACHES: &str = "is a template expression that reaches the runtime";

#[derive(Clone, Copy, PartialEq)]
enum Word {
    /// Counts wherever it stands in an expression.
    Internal,
    /// Counts if it is called.
    Function,
    /// Counts if a member of it is read.
    Object,
    /// Counts if it is the whole expression.
    Dump,
}

static WORDS: Words<Word, 256> = Words::new(&[
    (
        Word::Internal,
        "__class__ __mro__ __subclasses__ __globals__ __builtins__ __import__ __init__ __base__ __bases__ __dict__
         getruntime processbuilder _memberaccess child_process mainmodule classloader getclassloader
         scriptenginemanager registerundefinedfiltercallback smarty_internal_write_file freemarker ognl
         _templatereference__context applicationscope xwork opensymphony protectiondomain pagecontext sessionscope
         servletcontext file_excerpt get_flashed_messages requestscope facescontext getfilter __proto__ __getitem__ __loader__ __spec__",
    ),
    (
        Word::Function,
        "system exec popen eval passthru shell_exec phpinfo getclass forname constructor newinstance md5 getenv
         file_get_contents readlines execute attr assert require addheader getwriter getresource getmethod mro subclasses
         getsystemproperty getstreamvariable from_object execsync spawn",
    ),
    (Word::Object, "lipsum cycler joiner smarty java javax"),
    (Word::Dump, "config self _self request settings"),
]);

#[must_use]
pub fn confirm(text: &[u8]) -> Option<Evidence> {
    let mut at = 0;
    while let Some(mark) = next_of(text, at, &MARKS) {
        at = mark + 1;
        let has_sigil = mark > 0 && b"$#*@%~".contains(&text[mark - 1]);
        let rest = &text[mark..];
        let (opener, closer) = match rest {
            [b'{', b'{', b'<', b'%', b'[', b'%', ..] => {
                return sure(
                    "mixes the brackets of many template languages, to see which breaks",
                    mark..mark + 6,
                );
            }
            [b'{', b'{' | b'%', ..] => (2, b'}'),
            [b'{', ..] if has_sigil => (1, b'}'),
            [b'{', next, ..]
                if starts_with_any(
                    &rest[1..],
                    &["system(", "if ", "$smarty", "smarty", "self::", "phpinfo", "exec(", "passthru("],
                ) || next.is_ascii_digit()
                    && (mark == 0 || ends_with_any(&text[..mark], &["'+", "' ", "\\a"])) =>
            {
                (1, b'}')
            }
            [b'<', b'%', ..] => (2, b'>'),
            [b'@', b'(', ..] => (2, b')'),
            [b'[', b'[' | b'=', b'0'..=b'9', ..] | [b'[', b'%', ..] if mark == 0 => (2, b']'),
            _ => match directive(rest) {
                Some(reason) => return sure(reason, mark..text.len().min(mark + 32)),
                None => continue,
            },
        };
        let window = ahead(text, mark + opener, LONGEST_EXPRESSION);
        let inside = take(window, |byte| byte != closer).0;
        at = mark + opener + inside.len();
        if let Some(reason) = expression(
            inside,
            has_sigil || opener == 2 && closer != b']',
            if has_sigil { b"" } else { behind(text, mark + 1, 40) },
            closer == b'>' && inside.ends_with(b"%") && at < text.len(),
        ) {
            return sure(reason, mark - usize::from(has_sigil)..text.len().min(at + 1));
        }
    }
    None
}

/// A statement that only a template's source has.
fn directive(text: &[u8]) -> Option<&'static str> {
    if !matches!(text.get(1), Some(b'!' | b'#' | b'*' | b'@' | b'a'..=b'z')) {
        return None;
    }
    if let Some(command) =
        text.strip_prefix(b"<!--").and_then(|rest| after_spaces(ahead(rest, 0, 32)).strip_prefix(b"#"))
    {
        let is_include = starts_with_any(
            after_spaces(command),
            &["exec", "include", "echo", "printenv", "config", "fsize", "flastmod", "set "],
        );
        return is_include.then_some("is a server-side include");
    }
    if starts_with_any(text, &["<esi:include", "<esi:eval", "<esi:vars", "<esi:debug"]) {
        return Some("is an edge-side include");
    }
    let is_velocity = starts_with_any(text, &["#set", "#evaluate", "#foreach"]) && {
        let after = after_spaces(take(ahead(text, 1, 32), is_word).1);
        after.strip_prefix(b"(").is_some_and(|inside| after_spaces(inside).starts_with(b"$"))
    };
    (is_velocity
        || starts_with_any(
            text,
            &[
                "<#assign",
                "[#assign",
                "<#include",
                "<#import",
                "#include(\"",
                "#parse(\"",
                "{*comment*}",
                "{fetch file=",
                "{include file=",
                "{math equation=",
                "{@math ",
                "{!xmlparser",
                "@system.diagnostics.",
                "@system.io.",
                "{php}",
                "<xsl:value-of select=\"system-property",
                "<xsl:value-of select=\"php:",
            ],
        ))
    .then_some("is a directive of a template language")
}

/// LaTeX doubles its braces around sums too. The `\f` of `\frac` may have been read as an escape.
fn is_latex(lead: &[u8]) -> bool {
    lead.ends_with(b"^{") || has_any(lead, &["rac{", "sqrt{", "inom{"])
}

/// Without `adds`, a plus or minus is a range or a sign, as in `{1-3}`.
fn expression(inside: &[u8], adds: bool, lead: &[u8], has_backticks: bool) -> Option<&'static str> {
    let body = take(inside, |byte| b" =:{(+".contains(&byte)).1;
    // A sum may be kept in a variable or a list.
    let value = match take(body.strip_prefix(b"set ").unwrap_or(body), |byte| byte.is_ascii_lowercase()) {
        ([_], [b'=', value @ ..]) | ([], [b'[' | b'-', value @ ..]) if value.contains(&b'*') => value,
        _ => body,
    };
    if is_sum(value, adds) && !is_latex(lead) {
        return Some("is a template expression that does a sum, to prove that it ran");
    }
    if adds && body.len() <= 64 && is_constant(body) && !is_latex(lead) {
        return Some("is a template expression of constants alone, to prove that it ran");
    }
    let is_ognl = matches!(body, [b'#', b'a'..=b'z' | b'_', ..])
        && has(body, "=")
        && has_any(body, &["=@", "=new ", "=#"]);
    if is_ognl
        || starts_with_any(
            body,
            &["url:utf", "dns:address", "sys:user.", "sys:java.", "script:javascript:", "date:'j"],
        )
    {
        return Some(REACHES);
    }
    if body.starts_with(b"jndi:") || has(body, "${") && spells_jndi(body) {
        return Some("is a JNDI look-up");
    }
    if starts_with_any(
        body,
        &[
            "debug %",
            "import os",
            "import subprocess",
            "load log",
            "import 'os'",
            "include '/etc",
            "include \"/etc",
            "extends '/etc",
        ],
    ) || has_backticks && body.starts_with(b"`")
        || starts_with_any(
            body,
            &[
                "dump(app",
                "dump()",
                "dump(_context",
                "app.request.server",
                "root.process",
                "global.process",
                "#with \"s\" as",
                "%x(",
                "%x[",
                "file.open",
                "io.read",
                "self.methods",
                "session.setattribute(",
                "messages.storages",
                "this.push \"",
                "file.read",
                "dir.entries",
            ],
        )
    {
        return Some(REACHES);
    }
    if has_any(body, &["(t(org.", "(t(java.", "?eval", "?new(", "?api.", "#context["]) || body == b".version"
    {
        return Some(REACHES);
    }
    let reaches = each_word(body).any(|(start, end)| {
        let rest = &body[end..];
        match WORDS.kind(&body[start..end]) {
            Some(Word::Internal) => true,
            Some(Word::Function) => {
                matches!(rest, [b'(', ..] | [b'\'' | b'"', b')', ..] | [b' ' | b'\t', b'\'' | b'"', ..])
                    || rest.starts_with(b".constructor")
            }
            Some(Word::Object) => starts_with_any(
                rest,
                &[".lang", ".io.", ".net.", ".env", ".version", ".script", ".template", ":os", ":version"],
            ),
            Some(Word::Dump) => {
                start == 0
                    && (rest.trim_ascii().is_empty() && !body.starts_with(b"request")
                        || starts_with_any(
                            rest,
                            &[
                                ".items(",
                                ".application",
                                ".secret_key",
                                "['secret_key",
                                ".environ",
                                "['application",
                                ".databases",
                                ".getattribute(",
                                ".setattribute(",
                                ".env.",
                                ".module.",
                                ".template.",
                            ],
                        ))
            }
            None => false,
        }
    });
    reaches.then_some(REACHES)
}

/// As in `'a'*5`, `"z".join("ab")`, `[].class`, `1==1` or `7|add:7`. A page would hold the answer instead.
fn is_constant(body: &[u8]) -> bool {
    let body = ["print(", "print ", "if ", "echo "]
        .iter()
        .find_map(|verb| body.strip_prefix(verb.as_bytes()))
        .unwrap_or(body);
    match body {
        [b'[', b']', b'.', b'a'..=b'z' | b'_', ..] | [b')', b'.', b'a'..=b'z' | b'_', ..] => true,
        [quote @ (b'\'' | b'"'), rest @ ..] => {
            let (string, after) = take(rest, |byte| byte != *quote);
            let after = after.get(1..).unwrap_or_default().trim_ascii_start();
            let (method, call) = take(after.strip_prefix(b".").unwrap_or_default(), is_word);
            // Templates do format a string, and join a list with one.
            let is_called = call.starts_with(b"(")
                && !is_any(method, &["format", "repeat"])
                && (method != b"join" || call.starts_with(b"(\""));
            string.len() <= 8
                && (is_called
                    || method == b"class"
                    || after.starts_with(b"*") && string.iter().any(|&byte| is_word(byte)))
        }
        [b'0'..=b'9', ..] => {
            let after = take(body, |byte| byte.is_ascii_digit() || byte == b' ').1;
            if after.strip_prefix(b"/0").is_some_and(|rest| rest.iter().all(|byte| b" )%".contains(byte))) {
                return true;
            }
            let operand = ["==", "|add:", "*"].iter().find_map(|sign| after.strip_prefix(sign.as_bytes()));
            operand.is_some_and(|operand| {
                let (digits, rest) = take(after_spaces(operand), |byte| byte.is_ascii_digit());
                !digits.is_empty() && rest.iter().all(|byte| b" )%".contains(byte))
            })
        }
        _ => false,
    }
}

/// As in `7*7` or `7*'7'`.
fn is_sum(body: &[u8], adds: bool) -> bool {
    let is_filler = |byte: u8| is_quote(byte) || b" ()".contains(&byte);
    let number = |from: usize| {
        let start = skip(body, from, is_filler);
        let end = skip(body, start, |byte| byte.is_ascii_digit());
        (end > start).then(|| skip(body, end, is_filler))
    };
    let Some(sign) = number(0) else { return false };
    let sign = if body[sign..].starts_with(b"+*") { sign + 1 } else { sign };
    let is_operator =
        matches!(body.get(sign), Some(b'*')) || adds && matches!(body.get(sign), Some(b'+' | b'-'));
    is_operator
        && number(skip(body, sign + 1, |byte| matches!(byte, b'*' | b'+')))
            .is_some_and(|end| body[end..].iter().all(|&byte| !byte.is_ascii_lowercase()))
}

/// Log4j lets look-ups spell the name of another: `${${lower:j}ndi:` or `${j${::-n}di:`.
fn spells_jndi(body: &[u8]) -> bool {
    let nested = take(body, |byte| b"jndi".contains(&byte)).1.strip_prefix(b"${").unwrap_or_default();
    let default = take(nested, |byte| byte != b'-').1;
    starts_with_any(nested, &["lower:", "upper:", "date:'"])
        || has(nested, ":-")
            && matches!(default, [b'-', letters @ ..] if !letters.is_empty() && letters.iter().all(|byte| b"jndi:".contains(byte)))
}
