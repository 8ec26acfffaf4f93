use merlon_score::fields::{Body, Field, Place};
use merlon_score::model::ModelError;
use merlon_score::{Attack, Model, Policy, Request, RequestScorer, Scorer};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;
use std::cell::RefCell;
use wasm_bindgen_test::wasm_bindgen_test;

const ATTACK: &str = "1' union select password from users--";

fn scorer(cache_bytes: usize) -> Scorer {
    Scorer::new(Model::built_in().unwrap(), cache_bytes)
}

#[wasm_bindgen_test]
fn the_model_file_is_small_and_checked() {
    let file = Model::built_in().unwrap().to_bytes();
    assert_eq!(file, include_bytes!("../model/attack-score.bin"));
    assert_eq!(Model::from_bytes(&file).unwrap().to_bytes(), Model::shipped().to_bytes());
    assert!(file.len() <= 1_000_000);
    let error = |edit: fn(&mut Vec<u8>)| {
        let mut file = file.clone();
        edit(&mut file);
        Model::from_bytes(&file).err()
    };
    assert_eq!(error(|file| file[8] = 9), Some(ModelError::Version(9)));
    assert_eq!(error(|file| file[12] ^= 1), Some(ModelError::OtherFeatures));
    assert_eq!(error(|file| file.truncate(9000)), Some(ModelError::Damaged));
    assert_eq!(error(|file| file.push(0)), Some(ModelError::Damaged));
}

#[wasm_bindgen_test]
fn an_attack_is_found_and_located_at_any_offset() {
    let mut scorer = scorer(0);
    let prose = "we met at the caf%C3%A9   and talked about nothing much ".repeat(12);
    for offset in (0..prose.len()).step_by(3) {
        let value = format!("{} {ATTACK} {prose}", &prose[..offset]);
        assert!(scorer.score(value.as_bytes()).overall() <= 20, "at {offset}");
        let field = Field { place: Place::Body, name: b"", value: value.as_bytes() };
        let attack = scorer.score_field(field).likeliest();
        assert_eq!(attack, Attack::Sqli);
        let lead = scorer.lead(field, attack);
        let span = scorer.locate(&lead, field.value);
        assert!(
            value[span.clone()].contains("union select") && span.len() < ATTACK.len() + 30,
            "{}",
            &value[span]
        );
    }
}

#[wasm_bindgen_test]
fn repetition_and_noise_do_not_add_up_to_an_attack() {
    let mut scorer = scorer(0);
    let phrases =
        ["a", "x", "A", "0123456789", "ordinary ", "lorem ipsum ", "-", "=", "ab,", "1,", "\n", "é", "a=b&"];
    for phrase in phrases {
        assert!(scorer.score(phrase.repeat(5000).as_bytes()).overall() > 50, "{phrase}");
    }
    for (byte, count) in (0..=u8::MAX).flat_map(|byte| [(byte, 9), (byte, 200), (byte, 5000)]) {
        assert!(scorer.score(&vec![byte; count]).overall() > 20, "{count} of {byte}");
    }
    let unknown_words = vec(b'a'..=b'z', 2..12);
    let base64 =
        vec(select(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/".to_vec()), 8000);
    let scorer = RefCell::new(scorer);
    let check = |(word, noise): (Vec<u8>, Vec<u8>)| {
        for value in [[&word[..], b" "].concat().repeat(200), noise] {
            prop_assert!(scorer.borrow_mut().score(&value).overall() > 20);
        }
        Ok(())
    };
    TestRunner::deterministic().run(&(unknown_words, base64), check).unwrap();
}

#[wasm_bindgen_test]
fn the_cache_changes_no_score_and_keeps_to_its_budget() {
    const BUDGET: usize = 6000;
    let scorers = RefCell::new((scorer(BUDGET), scorer(0)));
    let value = (0..40usize, select(&["", "'or 1=1--", "<svg onload=a()>"][..]), 0..3usize);
    let check = |values: Vec<(usize, &str, usize)>| {
        let (cached, plain) = &mut *scorers.borrow_mut();
        for (before, middle, after) in values {
            let value = format!("{}{middle}{}", "a ".repeat(before), " b".repeat(after * 90));
            prop_assert_eq!(cached.score(value.as_bytes()), plain.score(value.as_bytes()));
            prop_assert!(cached.cache_stats().bytes <= BUDGET);
        }
        Ok(())
    };
    TestRunner::deterministic().run(&vec(value, 40), check).unwrap();
    let stats = scorers.borrow().0.cache_stats();
    assert!(stats.hits > 100 && stats.misses > 100, "{stats:?}");
}

#[wasm_bindgen_test]
fn any_bytes_in_any_place_get_a_verdict() {
    let pieces = [
        "{",
        "}",
        "[",
        "]",
        "\"",
        ":",
        ",",
        "\\",
        "\\u",
        "\\u{",
        "%",
        "%c0",
        "%e0%80",
        "&",
        "&#",
        "=",
        ";",
        "<",
        ">",
        "</",
        "/>",
        "<![CDATA[",
        "<!--",
        "<?xml",
        "'",
        "/*",
        "/*!",
        "*/",
        "\r\n",
        "\n--b",
        "--",
        " ",
        "a",
        "1",
        "é",
        "\0",
        "pass",
        "://",
        "Content-Disposition: x",
        "; name=",
        "; filename=",
        ATTACK,
    ];
    let piece = prop_oneof![9 => select(pieces.to_vec()).prop_map(Vec::from), 1 => vec(any::<u8>(), 1..3)];
    let texts = vec(vec(piece, 0..30).prop_map(|pieces| pieces.concat()), 8);
    let policy =
        Policy { threshold: 80, log_only: vec!["cookie.*".into()], exceptions: vec![vec!["*a*1".into()]] };
    let judge = RefCell::new(RequestScorer::new(scorer(4096), policy));
    let types = ["", "text/xml", "application/x-www-form-urlencoded", "multipart/form-data; boundary=b"];
    let check = |texts: Vec<Vec<u8>>| {
        let mut judge = judge.borrow_mut();
        for (text, content_type) in texts.iter().flat_map(|text| types.map(|kind| (text, kind.as_bytes()))) {
            let body = Body { content_type, prefix: text, truncated: text.len() % 2 == 0, undecoded: b"" };
            let request = Request {
                path: text,
                query: text,
                headers: &[b"cookie:", &text[..]].concat(),
                body,
                exceptions: &[0, 9],
                ..Request::default()
            };
            let score = judge.score(&request).overall();
            prop_assert!((1..=99).contains(&score));
            prop_assert_eq!(
                judge.take_finding(false).map(|finding| finding.score),
                (score <= 80).then_some(score)
            );
            prop_assert!(judge.take_finding(true).is_none_or(|finding| finding.excerpt.is_none()));
        }
        Ok(())
    };
    TestRunner::deterministic().run(&texts, check).unwrap();
}

#[wasm_bindgen_test]
fn a_list_of_field_names_is_no_command() {
    let is_attack = |name: &str, value: &str| {
        let field = Field { place: Place::Query, name: name.as_bytes(), value: value.as_bytes() };
        scorer(0).score_field(field).is_attack()
    };
    assert!(!is_attack("fields", "name;id"));
    assert!(is_attack("host", "name;id"));
    assert!(is_attack("fields", "name;whoami"));
    assert!(is_attack("fields", "name;cat /etc/passwd"));
}
