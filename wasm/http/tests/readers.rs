use merlon_http::escapes::{Decoding, percent_decode};
use merlon_http::json::{End, Event, Reader, Syntax, unescape};
use merlon_http::multipart::{Headers, Parameters, Parts, boundaries};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;
use wasm_bindgen_test::wasm_bindgen_test;

/// Checks many texts, each made of up to `most` of these pieces.
fn for_texts(pieces: &[&'static str], most: usize, check: impl Fn(&str)) {
    let texts = vec(vec(select(pieces.to_vec()), 0..most).prop_map(|pieces| pieces.concat()), 100);
    let each = |texts: Vec<String>| {
        texts.iter().for_each(|text| check(text));
        Ok(())
    };
    TestRunner::deterministic().run(&texts, each).unwrap();
}

fn end(text: &str, syntax: Syntax) -> End {
    Reader::new(text.as_bytes(), syntax, &mut vec![0; text.len()]).finish()
}

#[wasm_bindgen_test]
fn strict_json_is_what_serde_takes_and_lenient_json_is_no_less() {
    let pieces =
        ["{", "}", "[", "]", ",", ":", " ", "\"a\"", "\"a\":", "\"", "\\", "\n", "0", "1", "-", ".", "null"];
    for_texts(&pieces, 8, |text| {
        let is_json = serde_json::from_str::<serde_json::Value>(text).is_ok();
        assert_eq!(end(text, Syntax::Strict) == End::Whole, is_json, "{text}");
        assert!(end(text, Syntax::Lenient) == End::Whole || !is_json, "{text}");
    });
}

#[wasm_bindgen_test]
fn a_json_string_means_what_it_does_to_serde() {
    for_texts(&["a", "é", "\\n", "\\\\", "\\\"", "\\/", "\\u003c", "\\ud83d\\ude00", "u"], 8, |inside| {
        let mut text: Vec<u8> = Vec::new();
        unescape(inside.as_bytes(), |piece| text.extend(piece));
        assert_eq!(text, serde_json::from_str::<String>(&format!("\"{inside}\"")).unwrap().as_bytes());
    });
}

#[wasm_bindgen_test]
fn lenient_json_gives_a_string_that_is_cut_off() {
    for text in [r#"["long"#, r#"["long\"#] {
        let mut scratch = [0; 8];
        let mut reader = Reader::new(text.as_bytes(), Syntax::Lenient, &mut scratch);
        let expected = [Ok(Event::OpenArray), Ok(Event::String(2..text.len())), Err(End::CutOff)];
        assert_eq!([reader.event(), reader.event(), reader.event()], expected);
    }
}

#[wasm_bindgen_test]
fn repeated_decoding_equals_decoding_until_nothing_changes() {
    let decode = |text: &[u8], repeat| {
        let mut decoded = vec![0; text.len()];
        let length = percent_decode(text, &mut decoded, Decoding { plus: true, repeat, unicode: false });
        decoded[..length].to_vec()
    };
    for_texts(&["%", "%25", "2", "5", "3", "b", "%2", "+", "z"], 12, |text| {
        let settled = (0..text.len()).fold(text.as_bytes().to_vec(), |text, _| decode(&text, false));
        assert_eq!(decode(text.as_bytes(), true), settled, "{text}");
    });
}

#[wasm_bindgen_test]
fn of_several_boundaries_the_first_and_the_last_count() {
    let found = |header: &'static str| boundaries(header.as_bytes()).map(|at| at.map(|at| &header[at]));
    assert_eq!(found("multipart/form-data; boundary=a; boundary=b; BOUNDARY=\"c\""), [Some("a"), Some("c")]);
    assert_eq!(found("multipart/form-data; boundary=a; boundary=a"), [Some("a"), None]);
    assert_eq!(found("multipart/form-data; x=\"; boundary=a\"; boundary*=utf-8''b"), [Some("b"), None]);
    assert_eq!(found("text/plain; boundary=a"), [None, None]);
}

#[wasm_bindgen_test]
fn multipart_loses_no_byte_of_any_body() {
    let pieces = ["--b\n", "--b\r\n", "--b--", "--b", "\n", "\r\n", " ", "x", "x:", "; x=", "\"", "\\", "'"];
    for_texts(&pieces, 16, |text| {
        let body = text.as_bytes();
        let mut parts = Parts::of(body, b"b");
        let mut seen = vec![parts.preamble.clone()];
        while let Some(part) = parts.next(body, b"b") {
            let mut headers = Headers::of(&part);
            while let Some(header) = headers.next(body) {
                let parameter =
                    Parameters::of(header.value.clone()).next(body, b"x").map(|found| found.value);
                assert!(
                    parameter.is_none_or(|value| value.is_empty() || header.value.contains(&value.start))
                );
                seen.extend([header.name, header.value]);
            }
            seen.push(part.content);
        }
        seen.extend(parts.epilogue);
        let count = |text: &str| text.matches('x').count();
        assert_eq!(seen.into_iter().map(|range| count(&text[range])).sum::<usize>(), count(text), "{text:?}");
    });
}
