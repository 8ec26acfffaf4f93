//! Properties of the tokenisers and of unwrapping. `FUZZ_ROUNDS=n` at build time runs each n times as long.

use merlon_score::confirm::Strength;
use merlon_score::fields::{Field, Place};
use merlon_score::{Attack, Model, Policy, Request, RequestScorer, Scorer};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::TestRunner;
use std::cell::RefCell;
use wasm_bindgen_test::wasm_bindgen_test;

/// One of each class, in the table's order.
const ATTACKS: [&str; Attack::ALL.len()] = [
    "x' or 'a'='a",
    "<img src=x onerror=go(1)>",
    "a.txt; uname -a",
    "../../../app/secret.key",
    "' && this.pin.length > 3 //",
    "{{913*17}}",
    "*)(uid=*))(|(uid=*",
    "x'] | //pin | //a['",
    "<!DOCTYPE a [<!ENTITY b SYSTEM \"key\">]>",
    "O:3:\"Foo\":0:{}",
    "en\r\nSet-Cookie: a=b",
    "http://0x7f.1/admin",
];

/// Checks 256 batches of this many inputs. The seed is fixed.
fn for_all<S: Strategy>(inputs: S, batch: usize, check: impl FnMut(S::Value)) {
    let rounds = option_env!("FUZZ_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap());
    let check = RefCell::new(check);
    let each = |batch: Vec<S::Value>| {
        batch.into_iter().for_each(&mut *check.borrow_mut());
        Ok(())
    };
    TestRunner::deterministic().run(&vec(inputs, batch * rounds), each).unwrap();
}

fn scorer() -> Scorer {
    Scorer::new(Model::built_in().unwrap(), 0)
}

fn is_sure(attack: Attack, text: &str) -> bool {
    attack.confirm(text.as_bytes()).is_some_and(|evidence| evidence.strength == Strength::Sure)
}

/// Known attacks and near misses, cut up, spliced and sprinkled with stray bytes.
fn mutants() -> impl Strategy<Value = Vec<u8>> {
    let lines: Vec<String> = include_str!("../../train/checks.txt")
        .lines()
        .map(|line| line.replace('␤', "\n").replace('␍', "\r").replace('␀', "\0"))
        .collect();
    let piece = (0..lines.len(), 0..40usize, 0..80usize, any::<[u8; 2]>()).prop_map(
        move |(line, start, length, noise)| {
            let rest = lines[line].as_bytes().get(start.saturating_sub(15)..).unwrap_or_default();
            [&rest[..length.min(rest.len())], &noise[..usize::from(noise[1] < 40)]].concat()
        },
    );
    vec(piece, 1..4).prop_map(|pieces| pieces.concat())
}

#[wasm_bindgen_test]
fn any_text_gets_a_verdict_and_an_attack_gets_a_reason_and_a_place() {
    let (mut scorer, mut attacks) = (scorer(), 0);
    for_all(mutants(), 60, |value| {
        for attack in Attack::ALL {
            let evidence = attack.confirm(&value.to_ascii_lowercase());
            assert!(
                evidence.as_ref().is_none_or(|found| value.get(found.span.clone()).is_some()),
                "{evidence:?} in {value:?}"
            );
        }
        let scores = scorer.score(&value);
        if scores.is_attack() {
            attacks += 1;
            let lead =
                scorer.lead(Field { place: Place::Body, name: b"", value: &value }, scores.likeliest());
            assert!(!lead.sentence().contains("resembles"), "{value:?}");
            assert!(value.get(scorer.locate(&lead, &value)).is_some());
        }
    });
    assert!(attacks > 3000);
}

#[wasm_bindgen_test]
fn sql_is_confirmed_whatever_stands_between_its_tokens() {
    let gaps = vec(select(&[" ", "\t\n", "+", "/**/", "/* it's */", " -- a\n", "#\"\n", "/*!*/"][..]), 8);
    let lead = select(&["1", "-7)", "bob'", "a b\"", "x'))"][..]);
    let tails = [
        "union all select 1 , 2",
        "or 3 = 3 --",
        "and sleep ( 4 )",
        "; drop table a",
        "and 1 in ( select a from b )",
    ];
    for_all((lead, select(tails.to_vec()), gaps), 8, |(lead, tail, gaps)| {
        let tokens = tail.split(' ').zip(gaps.iter().cycle());
        let text = tokens.fold(lead.to_owned(), |text, (token, gap)| text + gap + token);
        assert!(is_sure(Attack::Sqli, &text), "{text:?}");
    });
}

#[wasm_bindgen_test]
fn a_handler_is_confirmed_whatever_comes_before_it() {
    let context =
        vec(select(&["<!--", "-->", "<a b='", "'", "\"", ">", "</textarea>", "<", " ", "a="][..]), 0..8);
    let gap = || select(&[" ", "\n", "/", "\x0c"][..]);
    for_all(
        (context, gap(), select(&["", " ", "\t"][..]), select(&["", "'", "\""][..])),
        8,
        |(context, gap, space, quote)| {
            let text = format!("{}<b{gap}onclick{space}={space}{quote}go(){quote}>", context.concat());
            assert!(is_sure(Attack::Xss, &text), "{text:?}");
        },
    );
}

#[wasm_bindgen_test]
fn a_command_is_confirmed_however_its_name_is_spelt() {
    let fillers = vec(select(&["", "", "''", "\"\"", "\\", "$@", "${x}", "^"][..]), 5);
    let separator = select(&[";", "|", " && ", "||", "$(", "`", "';"][..]);
    for_all((select(&["", "8.8.8.8", "a.txt"][..]), separator, fillers), 8, |(lead, separator, fillers)| {
        let name = "hoami"
            .chars()
            .zip(fillers)
            .fold("w".to_owned(), |name, (letter, filler)| format!("{name}{filler}{letter}"));
        assert!(is_sure(Attack::Rce, &format!("{lead}{separator}{name}")), "{lead}{separator}{name}");
    });
}

#[wasm_bindgen_test]
fn nothing_that_leads_up_to_a_command_a_statement_or_a_file_hides_it() {
    for (attack, text) in [
        (Attack::Rce, "; sudo -u www-data cat /etc/shadow"),
        (Attack::Rce, "; nice -n 5 whoami"),
        (Attack::Rce, "; time -p whoami"),
        (Attack::Rce, ";sudo -l"),
        (Attack::Rce, r"& %windir%\system32\calc.exe"),
        (Attack::Sqli, "1;WITH a AS (SELECT 1) SELECT * FROM a"),
        (Attack::Traversal, "file://a.example/var/run/secrets/token"),
    ] {
        assert!(scorer().score(text.as_bytes()).0[attack as usize] <= 20, "{text}");
    }
}

#[wasm_bindgen_test]
fn a_path_is_a_sure_climb_just_when_it_goes_three_folders_up() {
    for_all(vec(select(&["../", "..\\", "./", "a/", "b.c\\"][..]), 0..9), 20, |steps| {
        let depths = steps.iter().scan(0, |depth, step| {
            *depth += if step.starts_with("..") { -1 } else { i32::from(!step.starts_with('.')) };
            Some(*depth)
        });
        let path = format!("{}file", steps.concat());
        assert_eq!(
            is_sure(Attack::Traversal, &path),
            depths.min().is_some_and(|lowest| lowest <= -3),
            "{path}"
        );
    });
}

fn wrap(text: String, wrapper: u8) -> String {
    let percent = || text.bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
    match wrapper {
        0 => format!("{{\"a\":[{text:?}]}}"),
        1 => format!("https://a.example/b?c=1&d={}", percent()),
        2 => format!("page=2&next={}", percent()),
        _ => base64::Engine::encode(&base64::prelude::BASE64_STANDARD, &text),
    }
}

#[wasm_bindgen_test]
fn each_class_is_found_inside_any_four_wrappers() {
    let mut scorer = scorer();
    for_all((0..ATTACKS.len(), vec(0..4u8, 0..=4)), 2, |(class, wrappers)| {
        let text = wrappers.iter().copied().fold(ATTACKS[class].to_owned(), wrap);
        assert!(scorer.score(text.as_bytes()).0[class] <= 20, "{:?} in {wrappers:?}", ATTACKS[class]);
    });
}

#[wasm_bindgen_test]
fn generated_passwords_pass() {
    let (mut scorer, mut count, mut blocked) = (scorer(), 0, 0);
    for_all(vec(b'!'..=b'~', 12..24), 80, |password| {
        count += 1;
        blocked += usize::from(scorer.score(&password).is_attack());
    });
    assert!(blocked * 4000 <= count, "{blocked} of {count}");
}

#[wasm_bindgen_test]
fn a_suspect_that_is_not_confirmed_scores_21_to_50() {
    for text in [
        "-- Select --",
        "javascript:void(0);",
        "<?xml version='1.0' encoding='utf-8'?>",
        "select sleep from where",
        "id;name;type;date",
    ] {
        assert!(scorer().score(text.as_bytes()).overall() > 20, "{text}");
    }
    assert!((21..=50).contains(&scorer().score(b"union all select union all select from").overall()));
}

#[wasm_bindgen_test]
fn talk_about_code_and_the_start_of_a_document_are_not_confirmed() {
    for (attack, honest, hostile) in [
        (Attack::Sqli, "it fails when 'buftype' is \"nofile\" there", "it is x when 'a' is 'a' then"),
        (Attack::Xss, "the confirm() dialog never shows", "'in confirm() in 'a"),
        (Attack::Xss, "<!--lint disable-->\n\n<table>", "lint disable-->\n\n<table>"),
        (Attack::Xss, "<?xml-stylesheet href=\"/atom.css\"?>", "<?xml-stylesheet href=\"#a\"?>"),
        (Attack::Xss, "`--check`, `--eval`, and so on", "`,eval`a`,`"),
        (Attack::Xpath, "and then i called getname() on it", "1 and a or name()='a'"),
        (Attack::Xpath, "or, when you rename() it", "' or name()='a"),
        (Attack::Xss, "use `settimeout()`.", "settimeout(a)"),
        (Attack::Sqli, "a name may not end in '%'", "a '%'"),
        (Attack::Rce, "`id` is required", "`whoami` is required"),
        (Attack::Rce, "`env`: the variables to check", "`env` a"),
        (Attack::Rce, "now use ``python -m pip`` instead", "a`python -m pip`"),
        (Attack::Rce, "is popen() safe?", "new processbuilder() .command(\"a\").start()"),
        (Attack::Xss, "<div title=\"a()\">", "<div hx-on:click=\"a()\">"),
        (Attack::Rce, "should i call spawnsync() or execsync() here?", "x; phpinfo() or die"),
    ] {
        assert_eq!(attack.confirm(honest.as_bytes()), None, "{honest}");
        assert!(attack.confirm(hostile.as_bytes()).is_some(), "{hostile}");
    }
}

#[wasm_bindgen_test]
fn decoys_that_use_up_the_allowance_hide_no_attack_and_leave_no_trace() {
    let mut judge = RequestScorer::new(Scorer::new(Model::built_in().unwrap(), 1 << 20), Policy::default());
    let decoy = |index| format!("a=union+all+select+union+all+select+from+{index}&");
    let mut score = |query: &str| judge.score(&Request { query: query.as_bytes(), ..Request::default() });
    let scores = score(&String::from_iter((0..5000).map(decoy)));
    assert!(Attack::ALL.iter().all(|&attack| scores.0[attack as usize] <= 20));
    assert!((0..5000).all(|index| !score(&decoy(index)).is_attack()));
}
