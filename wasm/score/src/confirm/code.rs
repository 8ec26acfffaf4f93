//! Code injection: PHP, Java, Python, Ruby, Node or ASP that runs a command or more code.

use super::text::{
    Words, after_gaps, ahead, behind, each_word, ends_with_any, has_any, is_quote, is_word, starts_with_any,
    take,
};
use super::{Evidence, likely, strongest, sure};

const REACH: usize = 64;
/// An injection is mostly its payload. A longer text with such a call is more often source code.
const SNIPPET_BYTES: usize = 400;

#[derive(Clone, Copy, PartialEq)]
enum Word {
    /// Runs a command, and is nothing else in any language.
    Runs,
    /// Runs a command or code, but is also an ordinary word or method.
    MayRun,
    /// Reads or writes files, or hides code.
    Handles,
    /// Prints, as a probe does to prove that it ran.
    Prints,
    /// A name on the way from an expression to the runtime.
    Gadget,
    Module,
    Input,
    Php,
    Java,
}

static WORDS: Words<Word, 256> = Words::new(&[
    (
        Word::Runs,
        "shell_exec passthru proc_open pcntl_exec popen phpinfo create_function getruntime processbuilder __import__
         execsync spawnsync",
    ),
    (Word::MayRun, "system exec eval assert execute spawn check_output getoutput createobject"),
    (
        Word::Handles,
        "file_get_contents file_put_contents base64_decode gzinflate str_rot13 fsockopen readfile show_source
         highlight_file call_user_func call_user_func_array unserialize move_uploaded_file scandir fwrite fputs
         readfilesync readdirsync forname downloadstring getenginebyname include require_once
         ini_set set_time_limit get_defined_functions get_defined_vars gzuncompress",
    ),
    (Word::Prints, "print print_r var_dump die echo printf write exit"),
    (Word::Gadget, "_memberaccess __subclasses__ __globals__ __builtins__ __mro__ mainmodule denymethodexecution"),
    (Word::Module, "child_process"),
    (Word::Input, "_get _post _request _cookie _server _files"),
    (Word::Php, "php"),
    (Word::Java, "java ognl"),
]);

#[must_use]
pub fn confirm(text: &[u8]) -> Option<Evidence> {
    let short_tag = merlon_simd::find(text, b"<?=").filter(|&at| {
        let code = after_gaps(ahead(text, at + 3, REACH));
        matches!(code, [b'`' | b'$', ..]) || matches!(take(code, is_word), ([_, _, _, ..], [b'(', ..]))
    });
    if let Some(at) = merlon_simd::find(text, b"<%").filter(|&at| is_server_page(ahead(text, at + 2, 200))) {
        return sure("opens a block of JSP or ASP", at..at + 2);
    }
    let words = each_word(text).map(|(start, end)| judge(WORDS.kind(&text[start..end])?, text, start, end));
    strongest([short_tag.and_then(|at| likely("opens a block of PHP", at..at + 3))].into_iter().chain(words))
}

fn is_server_page(code: &[u8]) -> bool {
    let directive = code.strip_prefix(b"@").map(after_gaps).unwrap_or_default();
    starts_with_any(directive, &["page ", "webhandler "])
        || has_any(code, &["request.getparameter(", "out.print", "response.write", "server.createobject("])
}

fn judge(word: Word, text: &[u8], start: usize, end: usize) -> Option<Evidence> {
    let (before, rest) = (behind(text, start, 16), ahead(text, end, REACH));
    let span = start..end + rest.iter().position(|&byte| byte == b')').map_or(0, |at| at + 1);
    let is_snippet = text.len() <= SNIPPET_BYTES;
    let found = |is_sure: bool, reason| {
        if is_sure { sure(reason, span.clone()) } else { likely(reason, span.clone()) }
    };
    let called = after_gaps(take(rest, |byte| matches!(byte, b'\'' | b'"' | b')')).1);
    let arguments = called.strip_prefix(b"(").map(after_gaps);
    let takes_code = arguments.is_some_and(|inside| {
        let (name, after) = take(inside, |byte| is_word(byte) || byte == b'.');
        match after.first() {
            Some(&first) if name.is_empty() => is_quote(first) || matches!(first, b'$' | b'\\' | b'['),
            Some(b'(' | b'[') => true,
            _ => !rest.starts_with(b" ") && matches!(name, b"id" | b"ls" | b"whoami" | b"dir" | b"pwd"),
        }
    });
    let runs = "calls a function that runs commands or code";
    match word {
        Word::Runs if arguments.is_some() => found(is_snippet, runs),
        Word::MayRun if rest.starts_with(b"()") && ends_with_any(before, &["\".", "'."]) => {
            found(is_snippet, runs)
        }
        Word::MayRun if takes_code => {
            let is_method = before.ends_with(b".")
                && !ends_with_any(before, &["os.", ").", "\".", "'.", "process.", "kernel.", "server."]);
            let reads_input = has_any(rest, &["$_", "request(", "request[", "request.item", "base64_decode"]);
            let is_system = &text[start..end] == b"system" && rest.starts_with(b"(");
            found(reads_input || is_snippet && is_system, runs)
                .filter(|_| reads_input || is_snippet && !is_method)
        }
        Word::MayRun
            if is_snippet
                && starts_with_any(rest, &[" request(", " '", " \""])
                && ends_with_any(before, &["<%", "[", "{", ";", "= "]) =>
        {
            found(false, runs)
        }
        // A method of that name is the program's own, unless it is called on what `require` has just given.
        Word::Handles if before.ends_with(b".") && !ends_with_any(before, &[").", "class."]) => None,
        Word::Handles if takes_code && (is_snippet || text[start..end].contains(&b'_')) => found(
            is_snippet
                && (text[start..end].contains(&b'_')
                    || ends_with_any(before, &[").", ".class."])
                    || rest.starts_with(b"(fopen(")),
            "calls a function that reads, writes or unpacks code",
        ),
        Word::Prints if is_snippet => {
            let printed = arguments.unwrap_or(after_gaps(rest));
            let is_sum = matches!(
                take(printed, |byte| byte.is_ascii_digit()),
                ([_, _, ..], [b'*' | b'+' | b'-', b'0'..=b'9', ..])
            );
            let is_proof = starts_with_any(printed, &["md5(", "sha1(", "chr("])
                || printed.starts_with(b"`") && !before.ends_with(b".")
                || is_sum && arguments.is_some();
            found(!printed.starts_with(b"`"), "prints a sum or a hash, to prove that code ran")
                .filter(|_| is_proof)
        }
        Word::Gadget if matches!(before.last(), Some(b'.' | b'#' | b'\'' | b'"')) => {
            found(is_snippet || before.ends_with(b"#"), "reaches the runtime through its internals")
        }
        Word::Module if ends_with_any(before, &["('", "(\"", "(`", "node:"]) => found(is_snippet, runs),
        Word::Input if before.ends_with(b"$") && rest.starts_with(b"[") && is_snippet => {
            found(false, "is PHP that reads the request")
        }
        Word::Php if before.ends_with(b"<?") => sure("opens a block of PHP", start - 2..end),
        Word::Java
            if starts_with_any(rest, &[".lang.", ".io.", ".net.", ".ognlcontext", ".util.scanner"]) =>
        {
            // Honest code imports these, and seldom spells them out to make one.
            let is_made = before.ends_with(b"new ")
                && starts_with_any(
                    rest,
                    &[".lang.process", ".io.file", ".net.url", ".net.socket", ".util.scanner"],
                );
            if is_made && is_snippet {
                return sure("calls Java from an expression", span);
            }
            let is_expression = ends_with_any(before, &["(@", "=@", "{@", ",@", "t("]) || before == b"@";
            found(true, "calls Java from an expression").filter(|_| {
                is_expression
                    && !ends_with_any(
                        before,
                        &["at(", "ct(", "st(", "nt(", "et(", "ut(", "it(", "rt(", "xt("],
                    )
            })
        }
        _ => None,
    }
}
