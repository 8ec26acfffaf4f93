use merlon_score::lexicon::{entries, hash_word, listed_kind};
use merlon_score::normalise::Normaliser;
use wasm_bindgen_test::wasm_bindgen_test;

/// Each reading, without its two marks.
fn readings(value: impl AsRef<[u8]>) -> Vec<String> {
    let mut found = Vec::new();
    Normaliser::<false>::default().read(value.as_ref(), |reading| {
        found.push(String::from_utf8_lossy(&reading.text[1..reading.text.len() - 1]).into_owned());
    });
    found
}

#[wasm_bindgen_test]
fn undoes_each_encoding() {
    let disguises = [
        "%3c",
        "%3C",
        "%253c",
        "%252525253c",
        "%%33%63",
        "%u003c",
        "%uff1c",
        "&lt;",
        "&LT;",
        "&lt",
        "&#60;",
        "&#60",
        "&#x3c;",
        "&#X0000000003C",
        "&amp;lt;",
        "%26%2360%3B",
        "\\x3c",
        "\\u003c",
        "\\u{3c}",
        "\\074",
        "%c0%bc",
        "%e0%80%bc",
        "%f0%80%80%bc",
        "%f8%80%80%80%bc",
        "%fc%80%80%80%80%bc",
        "%25c0%25bc",
        "＜",
        "%ef%bc%9c",
        "﹤",
    ];
    for disguise in disguises {
        assert_eq!(readings(format!("x{disguise}!")), ["x<!"], "{disguise}");
    }
    assert_eq!(readings("%c0%2e%c0%ae%u2215%c1%1c%c1%9c"), ["../\\\\"]);
}

#[wasm_bindgen_test]
fn leaves_what_only_looks_encoded() {
    for text in
        ["a%", "%zz", "%u", "r&d", "&#;", "a&lt=b", "c:\\users\\new", "\\x", "\\u{", "&nothing;", "/* open"]
    {
        assert_eq!(readings(text), [text]);
    }
}

#[wasm_bindgen_test]
fn folds_case_and_runs() {
    assert_eq!(readings("SeLeCt \t+\u{a0} 12345,6 \r\n x"), ["select 0,0\nx"]);
    assert_eq!(readings("Größe привет"), ["gr\u{fffd}e \u{fffd}"]);
}

#[wasm_bindgen_test]
fn reads_a_comment_both_ways() {
    assert_eq!(readings("a/*<b>*/c"), ["a/*<b>*/c", "a c"]);
    assert_eq!(readings("/*!50000union*/%2f**%2fselect")[1], " union select");
}

#[wasm_bindgen_test]
fn traces_each_byte_to_its_source() {
    let mut origins = Vec::new();
    Normaliser::<true>::default().read(b"a%253c  12/*x*/b", |reading| origins = reading.origins.to_vec());
    assert_eq!(origins, [0, 0, 1, 6, 8, 10, 15, 16, 16]);
}

#[wasm_bindgen_test]
fn every_listed_word_has_its_own_kind() {
    for (word, kind) in entries() {
        assert!(
            word.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_'),
            "{word} is not one token"
        );
        assert_eq!(listed_kind(hash_word(word.as_bytes())), Some(kind), "{word}");
    }
}
