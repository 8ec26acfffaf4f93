use crate::data::{Prose, Row, checks, read_rows};
use crate::grammar::Grammar;
use crate::random::Random;
use crate::{Data, run};
use flate2::{Compression, write::GzEncoder};
use merlon_score::{Attack, Model, Scorer, Suspicion};
use std::io::Write;

const TINY_GRAMMAR: &str = "padding\n  ‹~prose› ◊ ‹~prose›\nsetting\n  [◆]\n\
    bad = rce 50\n  zap!‹~word›!\ngood = benign 50\n  ‹~word› ‹~word›\n";

fn row(text: &str) -> Row {
    Row { text: text.into(), attack: None, source: "test".into(), alone: false }
}

fn is_flagged(scorer: &mut Scorer, text: &str) -> bool {
    scorer.score(text.as_bytes()).overall() <= 20
}

#[test]
fn training_learns_and_gives_the_same_bytes_each_time() {
    let train = || {
        let mut rows: Vec<Row> = checks().unwrap().into_iter().filter(|row| row.attack.is_none()).collect();
        let dev = rows.clone();
        rows.extend((0..200).map(|n| Row { attack: Some(Attack::Rce), ..row(&format!("zap!{n}!")) }));
        Data { train: rows, dev, requests: Vec::new() }
            .train(&Grammar::parse(TINY_GRAMMAR).unwrap(), |_| true)
            .to_bytes()
    };
    let file = train();
    assert!(file == train());
    let mut suspicion = Suspicion::new(Model::from_bytes(&file).unwrap());
    let mut is_suspect = |text: &str| suspicion.scores(text.as_bytes())[Attack::Rce as usize] <= 20;
    assert!(is_suspect("some words zap!7! and more"));
    assert!(!is_suspect("some words and more"));
}

#[test]
fn the_shipped_model_passes_the_checks() {
    let mut scorer = Scorer::new(Model::built_in().unwrap(), 0);
    let mut wrong = checks().unwrap();
    wrong.retain(|row| is_flagged(&mut scorer, &row.text) != row.attack.is_some());
    let texts: Vec<&str> = wrong.iter().map(|row| row.text.as_str()).collect();
    assert!(wrong.iter().all(|row| row.attack.is_some()), "{texts:#?}");
    assert!(texts.len() <= 30, "{texts:#?}");
}

#[test]
fn no_grammar_gives_a_reported_case() {
    let rows = Grammar::built_in().unwrap().generate(&Prose::new([].iter()));
    let generated: String = rows.iter().flat_map(|row| [row.text.to_lowercase(), "\n".into()]).collect();
    assert!(rows.len() > 100_000);
    for line in include_str!("../../../tests/fixtures/reported.jsonl").lines() {
        let case: serde_json::Value = serde_json::from_str(line).unwrap();
        let text: Vec<char> = case["text"].as_str().unwrap().to_lowercase().chars().collect();
        for most in text.windows(text.len() * 2 / 3) {
            assert!(!generated.contains(&String::from_iter(most)), "{line}");
        }
    }
}

#[test]
fn a_grammar_expands_each_form() {
    let grammar = Grammar::parse("a\n  ‹=b*2-2›␣‹=b›‹!¦!›\nb\n  2× ∈ x y z\n").unwrap();
    let (prose, mut random) = (Prose::new([].iter()), Random::named("test"));
    let mut texts: Vec<String> = (0..50).map(|_| grammar.sample("a", &prose, &mut random)).collect();
    texts.sort();
    texts.dedup();
    assert_eq!(texts, ["xx x!", "yy y!", "zz z!"]);
}

#[test]
fn a_bad_grammar_is_refused() {
    for text in ["a\n  ‹b›", "a\n  ‹a", "a\n  x›", "a\n  ‹a*3-1›", "a = worm 1\n  x", "a\n  x\na\n  y", "  x"]
    {
        assert!(Grammar::parse(text).is_err(), "{text}");
    }
}

#[test]
fn bad_data_is_reported_with_its_file_and_line() {
    let path = std::env::temp_dir().join(format!("merlon-train-{}.jsonl.gz", std::process::id()));
    let mut file = GzEncoder::new(std::fs::File::create(&path).unwrap(), Compression::fast());
    file.write_all(b"\n{\"text\": \"a\", \"label\": \"worm\", \"source\": \"s\"}").unwrap();
    file.finish().unwrap();
    let error = read_rows(&path).err();
    std::fs::remove_file(&path).unwrap();
    assert_eq!(error, Some(format!("{}, line 2: unknown label \"worm\"", path.display())));
    assert!(run(&["nowhere", "--out", "x"]).unwrap_err().starts_with("cannot read nowhere"));
}
