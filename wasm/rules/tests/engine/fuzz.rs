//! Garbage for every parser. Nothing may panic.

use merlon_rules::{Builder, Field, ListKind, Request, Signature};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use wasm_bindgen_test::wasm_bindgen_test;

use crate::generate::{Sample, filter, sample};
use crate::{builder_with_lists, compile, for_all, matches};

const TOKENS: &str = "( ) [ ] [*] [0] [\"a\"] { } , \" \\ r\" r#\" \"# \"a\" \"\" \"s\" \"${1}\" \"(a)*\" \\x \\4 é “ \u{a0} 😀 0 1 - 0x \
    9223372036854775808 .. . : / :: 10.0.0.1 50:4f $ $nets not ! and or xor any( all( eq ne lt in contains matches ~ & \
    wildcard strict true ssl ip.src http.host cf.waf.score http.request.headers http.request.uri.query";

fn token() -> impl Strategy<Value = String> {
    let calls = Signature::all().iter().map(|signature| format!("{}(", signature.name));
    let tokens: Vec<String> = TOKENS.split(' ').chain([" "; 12]).map(String::from).chain(calls).collect();
    select(tokens)
}

/// What is accepted must run, and what is refused must point into the text.
fn survive(text: &str, sample: &Sample) -> Result<(), TestCaseError> {
    let mut builder = builder_with_lists();
    for problem in [builder.add_filter(0, text), builder.add_value(text)].into_iter().filter_map(Result::err)
    {
        prop_assert!(text.get(problem.span.clone()).is_some(), "{:?}", problem);
    }
    let (mut program, mut request) = (builder.compile(), sample.request());
    prop_assert_eq!(matches(&mut program, &mut request), program.matches_plainly(0, &mut request).unwrap());
    prop_assert!(program.value(0, &mut request).is_ok());
    Ok(())
}

#[wasm_bindgen_test(unsupported = test)]
fn random_tokens() {
    for_all(8000, (vec(token(), 0..9), sample()), |(tokens, sample)| survive(&tokens.concat(), &sample));
}

#[wasm_bindgen_test(unsupported = test)]
fn damaged_rules() {
    for_all(
        6000,
        (filter(), any::<Index>(), select(&[0, 1, 2, 5, 9999][..]), token(), sample()),
        |(text, at, cut, token, sample)| {
            let start = text.floor_char_boundary(at.index(text.len()));
            survive(
                &[&text[..start], &token, &text[text.floor_char_boundary(start + cut)..]].concat(),
                &sample,
            )
        },
    );
}

#[wasm_bindgen_test(unsupported = test)]
fn every_function_with_random_arguments() {
    let values = "http.host http.request.body.raw http.request.headers http.request.headers[*] http.request.headers[*][*] \
        http.request.uri.query ip.src cf.waf.score ssl \"a\" \"s\" \"*\" \"(a)|(b)\" \"${2}$$\" 1 -1 9223372036854775807 ::1";
    let names: Vec<_> = Signature::all().iter().map(|signature| signature.name).collect();
    let arguments = vec(select(values.split_whitespace().collect::<Vec<_>>()), 1..4);
    for_all(15_000, (select(names), arguments, sample()), |(name, arguments, sample)| {
        survive(&format!("{name}({})", arguments.join(", ")), &sample)
    });
}

#[wasm_bindgen_test(unsupported = test)]
fn random_list_items() {
    for_all(3000, vec(token(), 0..5), |tokens| {
        let problems = Builder::default().add_list("a", ListKind::Ip, &[tokens.concat()]);
        prop_assert!(problems.iter().all(|problem| problem.0 == Some(0)));
        Ok(())
    });
}

/// Puts the same garbage in every input, and reads every field that is derived from it.
#[wasm_bindgen_test(unsupported = test)]
fn random_requests() {
    let pieces = "--b\r\n|--b--|\r\n|\r\n\r\n|\n| |;|=|&|,|\"|\\|'|%|%u|%41|+|.|/|q=0.|Content-Disposition:|; name=|; filename*=|{|[|é|1|-";
    let garbage =
        vec(select(pieces.split('|').collect::<Vec<_>>()), 0..40).prop_map(|pieces| pieces.concat());
    let mut builder = Builder::default();
    assert!(Field::all().all(|field| builder.add_value(field.name()).is_ok()));
    builder.add_value("is_timed_hmac_valid_v0(\"k\", http.request.body.raw, 1, 1, 3)").unwrap();
    let program = std::cell::RefCell::new(builder.compile());
    for_all(
        1500,
        (
            garbage,
            select(&["multipart/x; boundary=b", "multipart/", "application/x-www-form-urlencoded"][..]),
        ),
        |(body, kind)| {
            let (mut program, mut request) = (program.borrow_mut(), Request::default());
            let strings = |field| match field {
                Field::Headers => {
                    ["content-type", &format!("{kind};{body}"), "accept-language", &body, "cookie", &body]
                        .map(String::from)
                        .into()
                }
                _ => vec![body.clone()],
            };
            let inputs = merlon_rules::inputs(program.fields());
            request.load(&crate::wire_with(&inputs, strings, &body), &inputs);
            program.begin(&mut request);
            prop_assert!((0..=Field::COUNT).all(|index| program.value(index, &mut request).is_ok()));
            Ok(())
        },
    );
}

#[wasm_bindgen_test(unsupported = test)]
fn the_deepest_nesting_fits_the_stack() {
    let nest = |open: &str, inner: &str, close: &str, depth: usize| {
        [open.repeat(depth), inner.into(), close.repeat(depth)].concat()
    };
    let deepest = [
        nest("(ssl and ssl xor true or ", "ssl", ")", 128),
        nest("lower(", "http.host", ")", 128) + " eq \"a\"",
        nest("(", &format!("http.host matches \"{}\"", nest("(", "a", ")", 240)), ")", 128),
    ];
    let mut request = crate::request_with(&[(Field::Host, b"a")]);
    assert_eq!(matches(&mut compile(&deepest), &mut request), [0, 1, 2]);
    for text in [nest("(", "ssl", ")", 129), nest("not ", "ssl", "", 50_000), nest("lower(", "", "", 40_000)]
    {
        assert!(Builder::default().add_filter(0, &text).unwrap_err().message.contains("128 levels"));
    }
}
