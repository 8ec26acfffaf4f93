//! Labelled values, and the files they come in.

use flate2::read::GzDecoder;
use merlon_score::Attack;
use serde_json::Value;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

/// How the names start of the sources that a language model wrote.
pub const MODEL_LABELLED: [&str; 3] = ["model-written", "checks", "held-back"];

#[derive(Clone)]
pub struct Row {
    pub text: String,
    /// None for an ordinary value.
    pub attack: Option<Attack>,
    pub source: String,
    /// An attack only as a whole value, which is therefore never padded.
    pub alone: bool,
}

pub fn parse_label(label: &str) -> Result<Option<Attack>, String> {
    let attack = Attack::ALL.into_iter().find(|attack| attack.name() == label);
    if attack.is_none() && label != "benign" {
        return Err(format!("unknown label \"{label}\""));
    }
    Ok(attack)
}

pub fn label(attack: Option<Attack>) -> &'static str {
    attack.map_or("benign", Attack::name)
}

/// The text with each run of letters and digits masked, and each run of one sign as one.
pub fn shape(text: &str) -> String {
    let mut shape: Vec<char> =
        text.chars().map(|letter| if letter.is_ascii_alphanumeric() { 'a' } else { letter }).collect();
    shape.dedup();
    String::from_iter(shape)
}

/// Reads gzipped JSON Lines.
pub fn read_lines<T>(path: &Path, parse: impl Fn(&Value) -> Result<T, String>) -> Result<Vec<T>, String> {
    let file = File::open(path).map_err(|error| format!("cannot read {}: {error}", path.display()))?;
    let items = BufReader::new(GzDecoder::new(file)).lines().enumerate().filter_map(|(index, line)| {
        let json = match line {
            Ok(line) if line.trim().is_empty() => return None,
            Ok(line) => {
                serde_json::from_str(line.trim_start_matches('\u{feff}')).map_err(|error| error.to_string())
            }
            Err(error) => Err(error.to_string()),
        };
        let item = json.and_then(|json| parse(&json));
        Some(item.map_err(|cause| format!("{}, line {}: {cause}", path.display(), index + 1)))
    });
    items.collect()
}

/// Reads rows of `{text, label, source}`.
pub fn read_rows(path: &Path) -> Result<Vec<Row>, String> {
    let rows = read_lines(path, parse_row)?;
    if rows.iter().all(|row| row.attack.is_some()) {
        return Err(format!("{} has no benign rows", path.display()));
    }
    Ok(rows)
}

/// Model-labelled values that guided the tokenisers and the grammars, and are never trained on.
pub fn checks() -> Result<Vec<Row>, String> {
    parse_cases(include_str!("../checks.txt"))
}

/// Model-labelled values that guided nothing.
pub fn held_back() -> Result<Vec<Row>, String> {
    parse_cases(include_str!("../held-back.txt"))
}

/// A `[label source]` line heads each group.
fn parse_cases(file: &str) -> Result<Vec<Row>, String> {
    let mut rows = Vec::new();
    for group in file.split("\n\n").skip(1) {
        let mut lines = group.lines();
        let heading = lines.next().and_then(|line| line.trim_matches(['[', ']']).split_once(' '));
        let (label, source) = heading.ok_or("a group of cases lacks its heading")?;
        let attack = parse_label(label)?;
        rows.extend(lines.map(|line| Row {
            text: line.replace('␤', "\n").replace('␍', "\r").replace('␀', "\0"),
            attack,
            source: source.into(),
            alone: false,
        }));
    }
    Ok(rows)
}

fn parse_row(json: &Value) -> Result<Row, String> {
    let string = |key: &str| json[key].as_str().ok_or(format!("\"{key}\" must be a string"));
    Ok(Row {
        text: string("text")?.into(),
        attack: parse_label(string("label")?)?,
        source: string("source")?.into(),
        alone: false,
    })
}

/// Ordinary sentences and words from the rows, for grammars and padding to draw on.
pub struct Prose<'a> {
    pub sentences: Vec<&'a str>,
    pub words: Vec<&'a str>,
}

impl<'a> Prose<'a> {
    pub fn new(rows: impl Iterator<Item = &'a Row>) -> Self {
        let is_sentence = |text: &&str| {
            let letters = text.chars().filter(|c| c.is_alphabetic() || *c == ' ').count();
            text.matches(' ').count() >= 4 && letters * 10 >= text.chars().count() * 9
        };
        let ordinary = rows.filter(|row| row.attack.is_none()).map(|row| row.text.as_str());
        let sentences: Vec<&str> = ordinary.filter(is_sentence).chain(["the quick brown fox"]).collect();
        let is_word = |word: &&str| word.len() >= 3 && word.bytes().all(|byte| byte.is_ascii_lowercase());
        let mut words: Vec<&str> =
            sentences.iter().flat_map(|text| text.split(' ')).filter(is_word).collect();
        words.sort_unstable();
        words.dedup();
        Self { sentences, words }
    }
}
