//! What evaluation computes, allocates and may use.

use merlon_rules::{Builder, Exhausted, Field, Request};
use wasm_bindgen_test::wasm_bindgen_test;

use crate::{compile, matches, request_with};

#[wasm_bindgen_test(unsupported = test)]
fn a_shared_expression_is_computed_once() {
    let rules: Vec<_> =
        (0..50).map(|number| format!("lower(url_decode(http.request.uri.query)) gt \"a{number}\"")).collect();
    let (mut program, mut request) = (compile(&rules), request_with(&[(Field::Query, b"%42")]));
    assert_eq!(matches(&mut program, &mut request).len(), 50);
    assert_eq!(program.calls(), 2);
    program.matches(0, &mut request).unwrap();
    assert_eq!(program.calls(), 2);
}

#[wasm_bindgen_test(unsupported = test)]
fn an_expression_is_computed_only_when_needed() {
    let mut program = compile(&[
        "url_decode(http.request.body.raw) contains \"<script\" and http.request.method eq \"POST\"",
        "encode_base64(sha256(http.request.body.raw)) eq \"x\" and http.request.uri.path eq \"/hook\"",
        "lower(http.request.body.raw) contains \"select\"",
    ]);
    let request = |method: &[u8]| {
        request_with(&[(Field::Method, method), (Field::Path, b"/"), (Field::Body, b"%3Cscript SELECT")])
    };
    assert_eq!((matches(&mut program, &mut request(b"PUT")), program.calls()), (vec![2], 0));
    assert_eq!((matches(&mut program, &mut request(b"POST")), program.calls()), (vec![0, 2], 1));
}

#[wasm_bindgen_test(unsupported = test)]
fn a_long_value_is_computed_only_for_a_rule_that_turns_on_it() {
    let decoded = |number| format!("url_decode(http.request.body.raw) contains \"word{number}\"");
    let behind_hosts = (0..50).map(|number| format!("http.host eq \"h{number}\" and {}", decoded(number)));
    let met_early = (0..50).map(|number| format!("http.request.method eq \"PUT\" or {}", decoded(number)));
    let mut program = compile(&behind_hosts.chain(met_early).collect::<Vec<_>>());
    let body = "%77ord7 ".repeat(2000);
    let request =
        |host| request_with(&[(Field::Host, host), (Field::Method, b"PUT"), (Field::Body, body.as_bytes())]);
    assert_eq!((matches(&mut program, &mut request(b"other")).len(), program.calls()), (50, 0));
    assert_eq!((matches(&mut program, &mut request(b"h7")).len(), program.calls()), (51, 1));
}

#[wasm_bindgen_test(unsupported = test)]
fn steady_evaluation_allocates_nothing() {
    let mut program = compile(&[
        r#"lower(url_decode(http.request.uri.query, "ru")) contains "<b>""#,
        r#"http.request.uri.query matches "(?i)a=.*\d$" and http.request.uri.query wildcard "A=*""#,
        r#"any(split(join(http.request.uri.args["a"], "|"), "|", 4)[*] eq "1")"#,
        r#"lookup_json_string(http.request.body.raw, "k", 0) eq "\x0a" and http.request.body.mime eq "application/json""#,
        r#"regex_replace(http.request.uri.query, "^(a)", "${1}${1}") contains "aa=""#,
        r#"wildcard_replace(http.request.uri.query, "a*", "${1}") contains "=1""#,
        r#"len(concat(uuidv4(sha256(to_string(cidr(ip.src, 8, 8)))), decode_base64(encode_base64("a")))) eq 37"#,
        r#"ip.src in $nets and any(http.request.headers["x"][*] eq "y")"#,
    ]);
    let strings = |field| match field {
        Field::Query => vec!["a=%3CB%3E&a=1".into()],
        Field::Address => vec!["10.0.0.1".into()],
        Field::Headers => vec!["x".into(), "y".into()],
        _ => vec!["y".into()],
    };
    let inputs = merlon_rules::inputs(program.fields());
    let wire = crate::wire_with(&inputs, strings, r#"{"k": ["\n"]}"#);
    let mut request = Request::default();
    let mut serve = || {
        request.load(&wire, &inputs);
        program.begin(&mut request);
        assert_eq!(program.matches(0, &mut request).unwrap().len(), 8);
    };
    assert!(allocation_counter::measure(&mut serve).count_total > 0);
    assert_eq!(allocation_counter::measure(|| (0..10).for_each(|_| serve())).count_total, 0);
}

#[wasm_bindgen_test(unsupported = test)]
fn results_are_dropped_between_rules_when_they_grow_large() {
    let rules: Vec<_> = (0..400)
        .map(|number| format!("ends_with(concat(http.request.body.raw, \"{number}\"), \"a{number}\")"))
        .collect();
    let mut request = request_with(&[(Field::Body, &[b'a'; 128 << 10])]);
    assert_eq!(matches(&mut compile(&rules), &mut request).len(), 400);
}

#[wasm_bindgen_test(unsupported = test)]
fn a_rule_that_needs_too_much_memory_fails_rather_than_not_matching() {
    let mut program =
        compile(&["len(join(split(http.request.body.raw, \"a\", 128), http.request.body.raw)) gt 0"]);
    let mut request = request_with(&[(Field::Body, &vec![b'a'; 1 << 20])]);
    program.begin(&mut request);
    assert_eq!(program.matches(0, &mut request), Err(Exhausted));
    assert_eq!(matches(&mut program, &mut request_with(&[(Field::Body, b"bab")])), [0]);
}

#[wasm_bindgen_test(unsupported = test)]
fn regexes_share_one_budget() {
    let mut builder = Builder::default();
    let mut problems = (0..100).filter_map(|number| {
        builder.add_filter(0, &format!("http.host matches \"(a{{500}}){{100}}{number}\"")).err()
    });
    assert_eq!(problems.next().unwrap().message, "the regexes together compile to more than 32 MiB");
}

#[wasm_bindgen_test(unsupported = test)]
fn only_the_first_oversized_regexes_are_compiled_to_the_limit() {
    let mut builder = Builder::default();
    let mut refusal = |pattern: &str| {
        builder
            .add_filter(0, &format!("http.host matches \"{pattern}\""))
            .err()
            .map(|problem| problem.message)
    };
    for _ in 0..3 {
        assert_eq!(refusal("(a{1000}){1000}").unwrap(), "this regex compiles to more than 10 MiB");
    }
    let memory = allocation_counter::measure(|| {
        assert!(refusal("(a{1000}){1000}").unwrap().contains("earlier ones are too large"));
    });
    assert!(memory.bytes_total < 1 << 20, "{memory:?}");
    assert!(refusal("(a").unwrap().contains("unclosed group"));
    assert_eq!(refusal("^a+$"), None);
}

/// Each of these has more DFA states than its cache can hold, and together they would keep over 20 MB.
#[wasm_bindgen_test(unsupported = test)]
fn regex_caches_stay_bounded() {
    let rules: Vec<_> = (0..150)
        .map(|number| format!("http.host matches \"a[ab]{{20}}[^ab]|[c-z]{{{}}}\"", number + 1))
        .collect();
    let host: Vec<u8> =
        (0..2000u32).map(|at| b'a' + (at.wrapping_mul(at).wrapping_mul(0x9e37_79b1) >> 31) as u8).collect();
    let (mut program, mut request) = (compile(&rules), request_with(&[(Field::Host, &host)]));
    let memory = allocation_counter::measure(|| assert!(matches(&mut program, &mut request).is_empty()));
    assert!(memory.bytes_total > 20 << 20 && memory.bytes_max < 14 << 20, "{memory:?}");
}
