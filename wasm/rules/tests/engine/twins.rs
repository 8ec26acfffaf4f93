//! What both evaluators share, against slow and obvious ways to get the same answers.

use std::cell::{Cell, RefCell};
use std::net::IpAddr;

use merlon_rules::{Builder, Field, Request};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::Value as Json;
use wasm_bindgen_test::wasm_bindgen_test;

use crate::generate::{glob, word};
use crate::{compile, for_all, matches, request_with, value_for_body, wire_with};

fn made_of(pieces: &'static str, most: usize) -> impl Strategy<Value = String> {
    vec(select(pieces.split('|').collect::<Vec<_>>()), 0..most).prop_map(|pieces| pieces.concat())
}

#[wasm_bindgen_test(unsupported = test)]
fn a_wildcard_is_its_regex() {
    for_all(1500, (glob(), word(0..12)), |(glob, text)| {
        let regex = format!("(?is)^{}$", glob.replace('.', r"\.").replace('*', "(.*?)"));
        let mut program =
            compile(&[format!("http.host wildcard \"{glob}\""), format!("http.host matches r\"{regex}\"")]);
        prop_assert_ne!(matches(&mut program, &mut request_with(&[(Field::Host, text.as_bytes())])).len(), 1);
        let replaced = |function, pattern: &str| {
            value_for_body(
                &format!("{function}(http.request.body.raw, r\"{pattern}\", \"${{1}}|${{2}}|${{3}}\")"),
                text.as_bytes(),
            )
        };
        prop_assert_eq!(replaced("wildcard_replace", &glob), replaced("regex_replace", &regex));
        Ok(())
    });
}

/// Most patterns are checked and outlined by a reader of our own. A leading `(?-u)` changes nothing, but is beyond it.
#[wasm_bindgen_test(unsupported = test)]
fn a_regex_is_read_as_regex_syntax_reads_it() {
    let tokens = r"a b A ab Ba - - & ~ ^ ^ $ . * + ? ? ( ( ) ) (?: (?i: (?i) [ [ [^ ] ] ] { } , 1 {2} {1,} {0,2} {2,1}
        {,1} \ \b \B \d \W \s \x41 \xe9 \x4 \- \] \< \_ \n \e a-b b-a A-a [ab] [^a] [-a] [a-] (a|b) (|a) | | : # é";
    let pattern =
        vec(select(tokens.split_whitespace().collect::<Vec<_>>()), 0..7).prop_map(|tokens| tokens.concat());
    let texts = vec(made_of("a|a|b|A|B|ab|-|&|~|]|}|1|,|^|_|\n|\x0b| |é", 5), 12);
    let (valid, matched) = (Cell::new(0), Cell::new(0));
    for_all(8000, (select(&["", "", "(?i)", "^"][..]), pattern, texts), |(start, pattern, texts)| {
        let mut builder = Builder::default();
        let [ours, theirs] = ["", "(?-u)"].map(|flags| {
            builder.add_filter(0, &format!("http.host matches r\"{flags}{start}{pattern}\"")).is_ok()
        });
        prop_assert_eq!(ours, theirs);
        valid.set(valid.get() + usize::from(ours));
        let mut program = builder.compile();
        for text in texts {
            let mut request = request_with(&[(Field::Host, text.as_bytes())]);
            let found = matches(&mut program, &mut request);
            prop_assert_eq!(&found, program.matches_plainly(0, &mut request).unwrap());
            matched.set(matched.get() + found.len());
        }
        Ok(())
    });
    assert!(valid.get() > 2000 && matched.get() > 10_000, "{valid:?} {matched:?}");
}

#[wasm_bindgen_test(unsupported = test)]
fn a_client_address_is_read_as_the_standard_parser_reads_it() {
    let number =
        select(&["0", "7", "7", "25", "25", "255", "255", "256", "07", "a", "FfFf", "10000", ""][..]);
    let text = prop_oneof![
        vec(number.clone(), 3..6).prop_map(|numbers| numbers.join(".")),
        vec(number, 7..10).prop_map(|numbers| numbers.join(":")),
    ];
    let mut builder = Builder::default();
    builder.add_value("ip.src").unwrap();
    let (program, valid) = (RefCell::new(builder.compile()), Cell::new(0));
    for_all(3000, text, |text| {
        let (mut program, mut request) = (program.borrow_mut(), Request::default());
        request.load(&wire_with(&[Field::Address], |_| vec![text.clone()], ""), &[Field::Address]);
        program.begin(&mut request);
        let expected = text.parse::<IpAddr>().ok().map(|address| address.to_string());
        valid.set(valid.get() + usize::from(expected.is_some()));
        prop_assert_eq!(program.value(0, &mut request).unwrap(), expected);
        Ok(())
    });
    assert!(valid.get() > 100, "{valid:?}");
}

fn decode_once(mut text: &[u8]) -> Vec<u8> {
    let mut decoded = Vec::new();
    while let Some(&first) = text.first() {
        let digits =
            text.get(1..3).filter(|digits| first == b'%' && digits.iter().all(u8::is_ascii_hexdigit));
        let byte = digits.map(|digits| u8::from_str_radix(str::from_utf8(digits).unwrap(), 16).unwrap());
        decoded.push(byte.unwrap_or(if first == b'+' { b' ' } else { first }));
        text = &text[if byte.is_some() { 3 } else { 1 }..];
    }
    decoded
}

#[wasm_bindgen_test(unsupported = test)]
fn url_decoding_in_one_pass_is_decoding_until_stable() {
    for_all(4000, made_of("%|%|%25|%2B|%3|25|2|3|5|B|+|z|zzzzzzzzzzzzzzzzz", 14), |text| {
        let encoded =
            |expression: &str, bytes: &[u8]| value_for_body(&format!("encode_base64({expression})"), bytes);
        let once = decode_once(text.as_bytes());
        let stable = (0..text.len()).fold(once.clone(), |bytes, _| decode_once(&bytes));
        prop_assert_eq!(
            encoded("url_decode(http.request.body.raw)", text.as_bytes()),
            encoded("http.request.body.raw", &once)
        );
        prop_assert_eq!(
            encoded("url_decode(http.request.body.raw, \"r\")", text.as_bytes()),
            encoded("http.request.body.raw", &stable)
        );
        Ok(())
    });
}

#[wasm_bindgen_test(unsupported = test)]
fn json_lookups_agree_with_serde() {
    let scalar = select(
        &[
            "1",
            "-7",
            "7.0",
            "1e2",
            "null",
            "\"é\"",
            r#""\u00e9\ud83d\ude00\n\\""#,
            "\"\"",
            "01",
            "\"\t\"",
            "tru",
        ][..],
    );
    let document = scalar.prop_map(String::from).prop_recursive(3, 12, 3, |inner| {
        let member = (select(&["a", "b", r"\u0061"][..]), inner.clone())
            .prop_map(|(name, value)| format!("\"{name}\" : {value}"));
        prop_oneof![
            vec(inner, 0..3).prop_map(|items| format!("[ {}]", items.join(","))),
            vec(member, 0..4).prop_map(|members| format!("{{{}}}", members.join(", "))),
        ]
    });
    let paths =
        [("/a", "\"a\""), ("/1", "1"), ("/0/a", "0, \"a\""), ("/a/0", "\"a\", 0"), ("/a/b", "\"a\", \"b\"")];
    for_all(2500, (document, 0..200usize, made_of(",|]|}|[|\"|\\", 2)), |(mut text, at, damage)| {
        if text.is_char_boundary(at) {
            text.insert_str(at, &damage);
        }
        let parsed = serde_json::from_str::<Json>(&text).ok();
        for (pointer, keys) in paths {
            let expected = parsed.as_ref().and_then(|json| json.pointer(pointer));
            let lookup = |kind| {
                value_for_body(&format!("lookup_json_{kind}(http.request.body.raw, {keys})"), text.as_bytes())
            };
            prop_assert_eq!(lookup("string"), expected.and_then(Json::as_str).map(String::from));
            prop_assert_eq!(
                lookup("integer"),
                expected.and_then(Json::as_i64).map(|number| number.to_string())
            );
        }
        Ok(())
    });
}

#[wasm_bindgen_test(unsupported = test)]
fn deep_json_hides_nothing() {
    let body = format!("{{\"pad\":{}{},\"role\":\"admin\"}}", "[".repeat(60_000), "]".repeat(60_000));
    assert_eq!(
        value_for_body("lookup_json_string(http.request.body.raw, \"role\")", body.as_bytes()).unwrap(),
        "admin"
    );
}
