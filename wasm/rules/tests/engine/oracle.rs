//! The compiled ruleset against the plain evaluator.

use std::cell::{Cell, RefCell};

use merlon_rules::{Field, FieldSet, Value};
use proptest::collection::vec;
use proptest::prelude::*;
use wasm_bindgen_test::wasm_bindgen_test;

use crate::generate::{Sample, filter, sample, word};
use crate::{builder_with_lists, compile, for_all, matches, request_with};

/// Also fails if nearly all the verdicts, or hardly any, were matches.
fn hold_to_oracle(cases: u32, filters: impl Strategy<Value = Vec<String>>) {
    let (matched, asked) = (Cell::new(0), Cell::new(0));
    for_all(cases, (filters, vec(sample(), 12)), |(filters, samples)| {
        let mut program = compile(&filters);
        for mut request in samples.iter().map(Sample::request) {
            let compiled = matches(&mut program, &mut request);
            prop_assert_eq!(&compiled, program.matches_plainly(0, &mut request).unwrap());
            prop_assert_eq!(&compiled, program.matches(0, &mut request).unwrap());
            matched.set(matched.get() + compiled.len());
            asked.set(asked.get() + filters.len());
        }
        Ok(())
    });
    assert!((5..95).contains(&(100 * matched.get() / asked.get())));
}

#[wasm_bindgen_test(unsupported = test)]
fn a_few_rules() {
    hold_to_oracle(1500, vec(filter(), 1..5));
}

#[wasm_bindgen_test(unsupported = test)]
fn many_rules() {
    hold_to_oracle(40, vec(filter(), 50..200));
}

/// Thousands of needles that never occur raise the scan's budget, so that it is the scan that answers.
#[wasm_bindgen_test(unsupported = test)]
fn many_needles() {
    let rule = (0..4, word(1..7)).prop_map(|(form, needle)| match form {
        0 => format!("http.request.body.raw contains \"{needle}\""),
        1 => format!("lower(http.request.body.raw) contains \"{needle}\""),
        2 => format!("http.request.body.raw wildcard \"*{needle}\""),
        _ => format!("starts_with(http.request.body.raw, \"{needle}\")"),
    });
    let padding = (0..3000)
        .map(|number| format!("http.request.body.raw contains \"zz{number}zz\""))
        .collect::<Vec<_>>();
    hold_to_oracle(
        30,
        vec(rule, 100..200).prop_map(move |mut rules| {
            rules.push(padding.join(" or "));
            rules
        }),
    );
}

/// The filler decides how far the pass comes before the searches one by one take over.
#[wasm_bindgen_test(unsupported = test)]
fn guarded_needles_in_long_values() {
    let rules = (0..400).map(|number| {
        let test = format!("http.request.body.raw contains \"ababab{}ab\"", number % 300);
        match number {
            0 => test,
            1 => format!("http.host matches \"^h1+$\" and {test}"),
            2 => "http.request.body.raw matches \"^[a-z0-9]{300,400}$\"".to_owned(),
            _ => format!("http.host eq \"h{}\" and {test}", number % 23),
        }
    });
    let program = RefCell::new(compile(&rules.collect::<Vec<_>>()));
    let fillers = prop::sample::select(vec!["zz", "ab", "ababab1a"]);
    let matched = Cell::new(0);
    for_all(200, (0..25, fillers, 7..16usize, vec(0..300, 0..40)), |(host, filler, power, planted)| {
        let mut program = program.borrow_mut();
        let planted: String = planted.iter().map(|number| format!("ababab{number}ab")).collect();
        let (host, body) = (format!("h{host}"), filler.repeat(1 << power) + &planted);
        let mut request = request_with(&[(Field::Host, host.as_bytes()), (Field::Body, body.as_bytes())]);
        let compiled = matches(&mut program, &mut request);
        prop_assert_eq!(&compiled, program.matches_plainly(0, &mut request).unwrap());
        matched.set(matched.get() + compiled.len());
        Ok(())
    });
    assert!(matched.get() > 100);
}

/// Long values are put off, and a few rules have no index, so both sizes are varied.
#[wasm_bindgen_test(unsupported = test)]
fn every_kind_of_search_in_long_values() {
    let rule = (0..9, 0..4, 0..40).prop_map(|(form, guard, number)| {
        let (body, needle) = ("http.request.body.raw", format!("ababab{number}ab"));
        let test = match form {
            0 | 1 => format!("{body} contains \"{needle}\""),
            2 => format!("lower({body}) contains \"{needle}\" or {body} contains \"zz{number}\""),
            3 => format!("url_decode({body}) contains \"{needle}\""),
            4 => format!("any(split({body}, \"|\", 8)[*] contains \"{needle}\")"),
            5 => format!("{body} matches \"{needle}[a|]\""),
            6 => format!("{body} matches \"^ab.*{needle}\""),
            7 => format!("{body} wildcard \"ab*{needle}*\""),
            _ => format!("ends_with({body}, \"{needle}\") or url_decode({body}) eq \"{needle}\""),
        };
        match guard {
            0 => format!("http.host eq \"h{}\" and ({test})", number % 3),
            1 => format!("({test}) and http.host matches \"h[01]\""),
            2 => format!("http.host eq \"h2\" or {test}"),
            _ => test,
        }
    });
    let fillers = prop::sample::select(vec!["zz", "ab", "ababab1a", "|", "%61"]);
    let piece = (fillers, 0..12usize, 0..40)
        .prop_map(|(filler, power, number)| format!("{}ababab{number}ab", filler.repeat((1 << power) - 1)));
    let rules = prop_oneof![vec(rule.clone(), 1..8), vec(rule, 100..300)];
    let matched = Cell::new(0);
    for_all(40, (rules, vec((0..3, vec(piece, 1..8)), 6)), |(rules, requests)| {
        let mut program = compile(&rules);
        for (host, pieces) in requests {
            let (host, body) = (format!("h{host}"), pieces.concat());
            let mut request = request_with(&[(Field::Host, host.as_bytes()), (Field::Body, body.as_bytes())]);
            let compiled = matches(&mut program, &mut request);
            prop_assert_eq!(&compiled, program.matches_plainly(0, &mut request).unwrap());
            matched.set(matched.get() + compiled.len());
        }
        Ok(())
    });
    assert!(matched.get() > 1000);
}

#[wasm_bindgen_test(unsupported = test)]
fn what_is_said_of_missing_fields_is_true() {
    let missing: FieldSet = [Field::Score, Field::Address, Field::Ssl, Field::Headers].into_iter().collect();
    for_all(1500, (filter(), vec(sample(), 8)), |(filter, samples)| {
        let mut builder = builder_with_lists();
        let expression = builder.add_filter(0, &filter).unwrap();
        let effect = builder.without(&expression, missing);
        let mut program = builder.compile();
        for mut request in samples.iter().map(Sample::request) {
            let with = !matches(&mut program, &mut request).is_empty();
            missing.iter().for_each(|field| request.set(field, Value::Missing));
            let without = !matches(&mut program, &mut request).is_empty();
            prop_assert!(effect.always.is_none_or(|always| always == without));
            prop_assert!(with == without || without && effect.widened || with && effect.narrowed);
        }
        Ok(())
    });
}
