//! Serialised objects, whose classes the sender chooses and the server then builds.

use super::text::{ahead, behind, each_of, ends_with_any, is_word, starts_with_any, take, take_last};
use super::{Evidence, sure};
use merlon_simd::{ByteClass, find};

const JAVA: &[u8] = b"\xac\xed\0\x05";
const DOT_NET: &[u8] = b"\0\x01\0\0\0\xff\xff\xff\xff";
/// Classes that a type name in JSON or XML picks only to run code or call out.
const GADGETS: &[&str] = &[
    "jdbcrowsetimpl",
    ".templatesimpl",
    "java.lang.processbuilder",
    "java.lang.runtime",
    "java.lang.autocloseable",
    "java.beans.xmldecoder",
    "java.beans.eventhandler",
    "java.net.inet4address",
    "java.net.inet6address",
    ".jndidatasourcefactory",
    ".jndiconverter",
    "xmlapplicationcontext",
    ".invokertransformer",
    ".objectdataprovider",
    ".shellsession",
    ".drivermanagerconnectionsource",
    ".jndirealm",
    ".jndiobjectfactory",
    ".simplejndibeanfactory",
    ".jndirefforwardingdatasource",
    ".bcel.internal.util.classloader",
    "system.configuration.install.assemblyinstaller",
];

/// Whether bytes that are not text start an object.
#[must_use]
pub fn has_signature(bytes: &[u8]) -> bool {
    bytes.starts_with(JAVA) || bytes.starts_with(DOT_NET) || matches!(bytes, [0x80, 2..=5, b'c' | 0x95, ..])
}

#[must_use]
pub fn confirm(text: &[u8]) -> Option<Evidence> {
    const MARKS: ByteClass = ByteClass::of(b"{!$\n");
    if text.starts_with(JAVA) || text.starts_with(DOT_NET) {
        return sure("is a serialised Java or .NET object", 0..JAVA.len());
    }
    if has_signature(text) {
        let calls = ["system", "subprocess", "eval", "exec"]
            .iter()
            .any(|name| find(ahead(text, 0, 64), name.as_bytes()).is_some());
        return sure("is a pickle that runs a command", 0..text.len().min(64)).filter(|_| calls);
    }
    if text.len() < r#"o:1:"a":0:{"#.len() {
        return None;
    }
    let (class, rest) = take(text, |byte| is_word(byte) || byte == b'.');
    if matches!(rest, [] | [b',' | b';' | b'(', ..]) && ends_with_any(class, GADGETS) {
        return sure("names a class that runs code when it is built", 0..class.len());
    }
    each_of(text, &MARKS).find_map(|at| {
        let (before, rest) = (behind(text, at, 128), &text[at..]);
        let span = at..text.len().min(at + 32);
        match rest {
            [b'{', ..] => {
                php_object(before).and_then(|length| sure("is a serialised PHP object", at - length..at + 1))
            }
            [b'!', b'!' | b'r', ..]
                if starts_with_any(
                    rest,
                    &[
                        "!!python/object",
                        "!!python/name",
                        "!!javax.",
                        "!!java.",
                        "!!com.sun.",
                        "!ruby/object:gem",
                        "!ruby/object:erb",
                        "!ruby/hash:action",
                    ],
                ) =>
            {
                sure("is YAML that builds an object", span)
            }
            [b'$', b'$', ..] if rest.starts_with(b"$$bcel$$") => {
                sure("is a Java class spelt as a name", span)
            }
            [b'$', b'$', ..] if rest.starts_with(b"$$nd_func$$") => {
                sure("is a serialised JavaScript function", span)
            }
            [b'\n', b's' | b'e' | b'p', ..]
                if ends_with_any(
                    before,
                    &["cos", "cposix", "cnt", "c__builtin__", "cbuiltins", "csubprocess"],
                ) && starts_with_any(&rest[1..], &["system\n", "eval\n", "exec\n", "popen\n"]) =>
            {
                sure("is a pickle that runs a command", span)
            }
            _ => None,
        }
    })
}

/// The length of the `O:4:"User":2:` that `text` ends with.
#[inline(never)]
fn php_object(text: &[u8]) -> Option<usize> {
    fn before_number(text: &[u8]) -> Option<&[u8]> {
        let (rest, digits) =
            take_last(text.strip_suffix(b":")?, |byte| byte.is_ascii_digit() || byte == b'+' || byte == b' ');
        rest.strip_suffix(b":").filter(|_| !digits.is_empty())
    }
    let quoted = before_number(text)?.strip_suffix(b"\"")?;
    let rest = take_last(quoted, |byte| is_word(byte) || byte == b'\\').0.strip_suffix(b"\"")?;
    let rest = before_number(rest.strip_suffix(b"\\").unwrap_or(rest))?;
    matches!(rest.last(), Some(b'o' | b'c')).then(|| text.len() - rest.len() + 1)
}
