//! What the scorer skips, remembers or gives up on to save time hides no attack and blocks nothing honest.

use merlon_score::boilerplate::{PHRASES, is_boilerplate};
use merlon_score::confirm::{Evidence, Strength, sql};
use merlon_score::fields::{Body, Field, Place};
use merlon_score::{Model, Policy, Request, RequestScorer, Scorer, Scores};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use std::cell::RefCell;
use wasm_bindgen_test::wasm_bindgen_test;

const PREFIX_BYTES: usize = 128 * 1024;
const FORM: &str = "application/x-www-form-urlencoded";
const JSON: &str = "application/json";

fn scorer(cache_bytes: usize) -> Scorer {
    Scorer::new(Model::shipped(), cache_bytes)
}

fn score_body(content_type: &str, text: &str) -> Scores {
    let body = Body { content_type: content_type.as_bytes(), prefix: text.as_bytes(), ..Body::default() };
    RequestScorer::new(scorer(1 << 20), Policy::default()).score(&Request { body, ..Request::default() })
}

/// Pieces up to the size of a prefix. Each is made from four letters that no other has.
fn fill(piece: impl Fn(&str) -> String) -> String {
    let mut text = String::new();
    for index in 0usize.. {
        let letters: String = [1, 20, 400, 8000]
            .map(|unit| char::from(b"bcdfghjklmnpqrstvwxz"[index / unit % 20]))
            .iter()
            .collect();
        if text.len() > PREFIX_BYTES - 200 {
            break;
        }
        text += &piece(&letters);
    }
    text
}

#[wasm_bindgen_test]
fn no_padding_hides_an_attack() {
    let paddings = ["(<{.\n@&", "@(=@.&", "$gt=@&", "a=/?@=[1]&", "a=%2541@+&", "@ @ @ @ @ @ @ @ "];
    let attacks =
        ["1' union select password from users--", "<svg onload=alert(1)>", ";cat /etc/passwd", "{{7*7}}"];
    for (padding, attack) in paddings.into_iter().zip(attacks.into_iter().cycle()) {
        let padding = fill(|letters| padding.replace('@', letters));
        for length in [padding.len() / 4, padding.len() / 2, padding.len()] {
            let text = format!("{}&q={}", &padding[..length], attack.replace(' ', "+"));
            assert!(score_body(FORM, &text).is_attack(), "{attack} after {length} bytes of {:.12}", padding);
        }
    }
}

#[wasm_bindgen_test]
fn a_body_too_dense_to_read_is_an_attack_in_every_class() {
    let scores = score_body(FORM, &fill(|letters| format!("(<{{.\n{}&", &letters[..3])));
    assert_eq!(scores.worst(Scores::ATTACK), scores);
}

#[wasm_bindgen_test]
fn an_uploaded_export_is_read_to_the_end_as_a_body_of_it_is() {
    let upload = |last: &str, rows: usize| {
        let row = |at| {
            format!(
                r#"{{"name":"O'Brien {at}","url":"https://s.example/p/{at}?a={at}&b=x","note":"{}\" screen; it's fine (#{at})"}},"#,
                at % 40
            )
        };
        let rows: String = (0..rows).map(row).collect();
        let head = "--B\r\nContent-Disposition: form-data; name=\"f\"; filename=\"a.json\"\r\n\r\n";
        score_body("multipart/form-data; boundary=B", &format!("{head}[{rows}\"{last}\"]\r\n--B--\r\n"))
    };
    for rows in [800, 1000, 1200] {
        assert!(!upload("the end", rows).is_attack(), "{rows} rows");
        assert!(upload("1' union select password from users--", rows).is_attack(), "{rows} rows");
    }
}

#[wasm_bindgen_test]
fn dense_honest_bodies_are_read_to_the_end() {
    let items =
        [r#""src/@.ts""#, r#""@@example.com""#, r#""https://a.example/p?id=@&s=1""#, r#"{"@":"a @"}"#];
    for item in items {
        let text = format!("[{}0]", fill(|letters| item.replacen('@', letters, 1) + ","));
        assert!(!score_body(JSON, &text).is_attack(), "{item}");
    }
    let code = fill(|name| {
        format!(
            "function {name}(item) {{\n  // Adds up the price of one order.\n  if (item.length > 1 && !{name}) return;\n}}\n"
        )
    });
    assert!(!score_body("text/plain", &code).is_attack());
}

#[wasm_bindgen_test]
fn what_is_remembered_changes_no_score_in_any_place() {
    let scorers = RefCell::new((scorer(4096), scorer(0)));
    let piece = select(&["id", ";q=1", ";", "a", "\0", "'or 1=1--", "gzip, ", "../", "en-GB,"][..]);
    let check = |fields: Vec<(Vec<&str>, bool)>| {
        let (cached, plain) = &mut *scorers.borrow_mut();
        for (pieces, is_header) in fields {
            let (value, place) = (pieces.concat(), if is_header { Place::Header } else { Place::Query });
            let field = Field { place, name: b"a", value: value.as_bytes() };
            // The first is scored as a value that stands alone, which starts a request.
            prop_assert_eq!(cached.score(b""), plain.score(b""));
            prop_assert_eq!(cached.score_field(field), plain.score_field(field));
        }
        Ok(())
    };
    TestRunner::deterministic().run(&vec((vec(piece, 1..6), any::<bool>()), 20), check).unwrap();
}

#[wasm_bindgen_test]
fn a_browsers_own_headers_are_boilerplate_until_anything_is_added() {
    for header in [
        "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",
        "Mozilla/5.0 (X11; Linux x86_64; rv:143.0) Gecko/20100101 Firefox/143.0",
        "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
        r#""Chromium";v="140", "Not=A?Brand";v="24", "Google Chrome";v="140""#,
        "de-DE,de;q=0.9,en-US;q=0.8",
    ] {
        assert!(is_boilerplate(header.as_bytes()), "{header}");
        for at in 0..=header.len() {
            for added in ["'", "`", "|id", "\n", "<a", "${", "..", "%27", "#", "@", " or "] {
                let changed = [&header[..at], added, &header[at..]].concat();
                assert!(!is_boilerplate(changed.as_bytes()), "{changed}");
            }
        }
    }
}

#[wasm_bindgen_test]
fn no_list_of_boilerplate_is_an_attack() {
    let scorer = RefCell::new(scorer(0));
    let number = select(&["1", "0.9", "10_15_7", "127.0.0.1"][..]);
    let phrase = (select(PHRASES), number, select(&["(", ";", "=", "/"][..]), select(&[",", " ", ", "][..]));
    let check = |phrases: Vec<(&str, &str, &str, &str)>| {
        let spell = |(phrase, number, sign, gap): (&str, &str, &str, &str)| {
            phrase.replace('#', number).replace("@@", "fr").replace("^^", "CA").replace('~', sign) + gap
        };
        let header = String::from_iter(phrases.into_iter().map(spell));
        prop_assert!(is_boilerplate(header.as_bytes()), "{header}");
        prop_assert!(!scorer.borrow_mut().score(header.as_bytes()).is_attack(), "{header}");
        Ok(())
    };
    TestRunner::deterministic().run(&vec(phrase, 1..6), check).unwrap();
}

#[wasm_bindgen_test]
fn sql_that_is_sure_is_found_in_prose_without_parsing_all_of_it() {
    let statements = [
        "a union select 1 , 2",
        "a union all select null --",
        "a except ( select * from b",
        "a or sleep ( 1 )",
        "a or dbms_pipe.receive_message ( 1 )",
        "a ; waitfor delay 1",
        "a ; declare @b",
        "a ; set @b",
        "a ; exec xp_cmdshell",
        "a ; select 1 into outfile 1",
        "a or ( select version ( ) )",
        "select a or b",
    ];
    let gaps = [
        " ", " ", " ", " ", "", "\n", "/**/", "+", "#a.\n", "{a ", "1e0", "1.e0", "0xa", "\\n", ", ", ". ",
        "\u{a0}", "/*!1",
    ];
    let (mut runner, mut sure) = (TestRunner::deterministic(), 0);
    let input = (select(statements.to_vec()), vec(0..gaps.len() * 3, 8));
    for _ in 0..3000 {
        let (statement, choices) = input.new_tree(&mut runner).unwrap().current();
        let words =
            statement.split(' ').zip(choices).flat_map(|(word, gap)| [word, gaps.get(gap).unwrap_or(&" ")]);
        let text = "we met and talked. ".repeat(30) + &String::from_iter(words) + " after that we left";
        let if_sure = |found: Option<Evidence>| found.filter(|found| found.strength == Strength::Sure);
        let expected = if_sure(sql::confirm(text.as_bytes()));
        sure += usize::from(expected.is_some());
        assert_eq!(if_sure(sql::confirm_surely(text.as_bytes())), expected, "{}", &text[570..]);
    }
    assert!(sure > 1000, "{sure}");
}
