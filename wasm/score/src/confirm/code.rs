//! Code injection: PHP, Java, Python, Ruby, Node or ASP that runs a command or more code.

use super::text::{
    Words, after_gaps, ahead, behind, each_of, each_word, ends_with_any, has_any, is_any, is_quote, is_word,
    starts_with_any, take, take_last,
};
use super::{Evidence, likely, path, shell, strongest, sure};
use merlon_simd::ByteClass;

const SIGNS: ByteClass = ByteClass::of(b"(<@");
/// An injection gets to its call early.
const MOST_SIGNS: usize = 12;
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
    /// Tells about the server, and takes no argument or a name.
    Inspects,
    /// Prints, as a probe does to prove that it ran.
    Prints,
    /// A name on the way from an expression to the runtime.
    Gadget,
    Module,
    Input,
    Php,
    Java,
    Loop,
    Resume,
    /// Holds the means to run commands or to stall, as a member.
    Runtime,
}

static WORDS: Words<Word, 512> = Words::new(&[
    (
        Word::Runs,
        "shell_exec passthru proc_open pcntl_exec popen phpinfo create_function getruntime processbuilder __import__
         execsync spawnsync execfilesync",
    ),
    (Word::MayRun, "system exec eval assert execute spawn check_output getoutput createobject check_call executeglobal instance_eval"),
    (
        Word::Handles,
        "file_get_contents file_put_contents base64_decode gzinflate str_rot13 fsockopen readfile show_source
         highlight_file call_user_func call_user_func_array unserialize move_uploaded_file scandir fwrite fputs
         readfilesync readdirsync forname downloadstring getenginebyname include require_once
         ini_set set_time_limit gzuncompress gzdecode pfsockopen fopen include_once get_headers curl_exec
         array_map register_shutdown_function loadlib invokescript expandstring",
    ),
    (
        Word::Inspects,
        "phpversion php_uname phpcredits get_defined_functions get_defined_vars get_current_user get_cfg_var getcwd
         getallheaders getmyuid posix_getpwuid posix_getuid posix_uname sys_get_temp_dir localeconv",
    ),
    (Word::Loop, "while"),
    (Word::Resume, "resume"),
    (Word::Runtime, "process subprocess thread require import"),
    (Word::Prints, "print print_r var_dump die echo printf println write exit"),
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
    let tag = short_tag.and_then(|at| likely("opens a block of PHP", at..at + 3));
    let snippet = (text.len() <= SNIPPET_BYTES)
        .then(|| strongest(each_of(text, &SIGNS).take(MOST_SIGNS).map(|at| by_sign(text, at))));
    strongest([tag, snippet.flatten()].into_iter().chain(words))
}

/// Code that is told by its shape, whatever names it uses.
#[inline(never)]
fn by_sign(text: &[u8], at: usize) -> Option<Evidence> {
    let (before, rest) = (behind(text, at, REACH), ahead(text, at + 1, REACH));
    let span = at..at + 1 + rest.len();
    match (text[at], rest) {
        (b'<', _)
            if starts_with_any(
                rest,
                &["cfexecute", "jsp:scriptlet", "jsp:expression", "jsp:declaration"],
            ) =>
        {
            sure("opens a block of JSP or ColdFusion", span)
        }
        (b'<', [b'?', b' ' | b'\n' | b'@' | b'$', code @ ..]) if has_any(code, &[";", "("]) => {
            likely("opens a block of PHP", span)
        }
        (b'@', _)
            if starts_with_any(
                rest,
                &["grabconfig(", "grabresolver(", "asttest(", "com.opensymphony.", "org.apache.struts2."],
            ) =>
        {
            sure("calls Java from an expression", span)
        }
        (b'@', [b'{', code @ ..]) if after_gaps(code).starts_with(b"[") && text.ends_with(b"}") => {
            likely("runs Perl inside a string", span)
        }
        (b'(', [b'~', 0x80..=0xff, ..]) if before.ends_with(b")") => {
            sure("calls a function whose name is spelt inverted", span)
        }
        (b'(', _) => {
            let callee = before.trim_ascii_end();
            let (owner, name) = take_last(callee, is_word);
            let (quote, string) = take(after_gaps(rest), is_quote);
            let string = take(string, |byte| !is_quote(byte)).0;
            let is_called = !name.is_empty() && callee.len() == before.len();
            let is_computed =
                matches!(callee, [.., b')' | b']' | b'}']) || !name.is_empty() && owner.ends_with(b"$");
            let is_hostile = !quote.is_empty()
                && (is_called || is_computed)
                && (shell::is_hostile(string)
                    || is_computed && matches!(string, b"id" | b"ls" | b"pwd" | b"dir")
                    || string.starts_with(b"/") && path::names_system_file(string));
            if is_hostile || is_called && name.ends_with(b"shell_exec") {
                return likely("passes a command or a system file to a function", span);
            }
            let is_variable = owner.ends_with(b"$") && name.starts_with(b"_")
                || is_computed && has_any(callee, &["${$", "${@", "${'", "${_", "@$", "$__", "$_["]);
            likely("calls a function that a variable names", span).filter(|_| is_variable)
        }
        _ => None,
    }
}

#[inline(never)]
fn is_server_page(code: &[u8]) -> bool {
    let directive = code.strip_prefix(b"@").map(after_gaps).unwrap_or_default();
    starts_with_any(directive, &["page ", "webhandler "])
        || has_any(
            code,
            &["request.getparameter(", "out.print", "response.write", "server.createobject(", "new java."],
        )
}

#[inline(never)]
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
        // As in "should I call popen() here?". Given nothing, these run nothing.
        Word::Runs
            if starts_with_any(rest, &["() ", "()`", "(),", "()?"])
                && !is_any(&text[start..end], &["phpinfo", "getruntime", "processbuilder"]) =>
        {
            None
        }
        Word::Runs if arguments.is_some() => found(is_snippet, runs),
        Word::MayRun if rest.starts_with(b"()") && ends_with_any(before, &["\".", "'."]) => {
            found(is_snippet, runs)
        }
        Word::MayRun if takes_code => {
            let is_method = before.ends_with(b".")
                && !ends_with_any(before, &["os.", ").", "\".", "'.", "process.", "kernel.", "server."]);
            let reads_input = has_any(rest, &["$_", "request(", "request[", "request.item", "base64_decode"]);
            let is_system = &text[start..end] == b"system" && rest.starts_with(b"(");
            // Padding does not make source code of a command.
            let is_padded = is_system && before.len() == 16 && before[..15].iter().all(|&byte| is_word(byte));
            found(reads_input || is_snippet && is_system, runs)
                .filter(|_| reads_input || (is_snippet || is_padded) && !is_method)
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
        Word::Inspects if is_snippet && arguments.is_some() && !before.ends_with(b".") => {
            found(false, "calls a function that tells about the server")
        }
        Word::Resume if before.ends_with(b"on error ") && rest.starts_with(b" next:") => {
            sure("is VBScript on one line, as a web shell is sent it", span)
        }
        Word::Loop if start <= 4 && text.len() <= REACH => {
            let (condition, body) = take(arguments?, |byte| byte != b')');
            let is_constant = matches!(condition, b"true" | b"1" | [b'!', b'!' | b'0' | b'\'' | b'"', ..]);
            found(false, "is a loop that never ends")
                .filter(|_| is_constant && !body.iter().any(|&byte| is_word(byte)))
        }
        Word::Runtime if is_snippet => {
            let is_reached = match &text[start..end] {
                b"process" => {
                    starts_with_any(rest, &[".binding(", ".kill(process", "]::start(", ".start(\""])
                }
                b"subprocess" => {
                    start == 0 && starts_with_any(rest, &[".run([", ".call([", ".run('", ".call('"])
                }
                b"thread" => start <= 16 && rest.starts_with(b".sleep(") && text.len() <= REACH / 2,
                b"require" => {
                    starts_with_any(ahead(rest, 2, REACH), &["os').", "os\").", "net').", "net\")."])
                }
                _ => starts_with_any(rest, &[" socket,", " os,", " os;", " pty;", " subprocess;"]),
            };
            found(false, "loads or calls what runs commands or stalls the server").filter(|_| is_reached)
        }
        Word::Prints if is_snippet => {
            let printed = arguments.unwrap_or(after_gaps(rest));
            let printed = printed.strip_prefix(b"@").unwrap_or(printed);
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
        Word::Gadget
            if matches!(before.last(), Some(b'.' | b'#' | b'\'' | b'"')) || before.ends_with(b"attr(") =>
        {
            found(is_snippet || before.ends_with(b"#"), "reaches the runtime through its internals")
        }
        Word::Module if ends_with_any(before, &["('", "(\"", "(`", "node:"]) => found(is_snippet, runs),
        Word::Input if before.ends_with(b"$") && rest.starts_with(b"[") && is_snippet => {
            found(false, "is PHP that reads the request")
        }
        Word::Php
            if before.ends_with(b"x-httpd-")
                && has_any(behind(text, start, REACH), &["addtype ", "handler "]) =>
        {
            found(is_snippet, "makes the web server run other files as PHP")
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
