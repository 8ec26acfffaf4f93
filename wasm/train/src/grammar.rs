//! Generates model-labelled rows from the templates in `grammar/`.
//!
//! A rule is a name on a line of its own, followed by indented alternatives. `name = LABEL COUNT`
//! also asks for that many rows; `alone` after it means that they are not to be padded. An alternative that starts with `3×` is three times as likely, and
//! one that starts with `∈` stands for each of its words. Inside an alternative:
//!
//! | Form | Gives |
//! |---|---|
//! | `‹name›`, `‹name*2-5›` | a rule, once or repeated |
//! | `‹=name›`, `‹=name*2-5›` | the same, but with one text throughout the row |
//! | `‹a¦b¦›` | one of the choices, which may be empty or hold more forms |
//! | `‹~word›`, `‹~prose›` | a word or a few words from the ordinary training rows |
//! | `␤` `␍` `␉` `␀` `␣` | a line feed, return, tab, NUL or space |

use crate::data::{Prose, Row, parse_label};
use crate::random::Random;
use merlon_score::Attack;
use std::collections::{BTreeMap, BTreeSet};

/// A generated row's source is this and the name of its rule.
pub const GENERATED: &str = "generated-";

const FILES: &[&str] = &[
    include_str!("../grammar/common.txt"),
    include_str!("../grammar/sqli.txt"),
    include_str!("../grammar/xss.txt"),
    include_str!("../grammar/rce.txt"),
    include_str!("../grammar/traversal.txt"),
    include_str!("../grammar/chat.txt"),
    include_str!("../grammar/prose.txt"),
    include_str!("../grammar/code.txt"),
    include_str!("../grammar/web.txt"),
];

type Template = Vec<Piece>;

#[derive(Clone)]
enum Piece {
    Text(String),
    Rule { name: String, least: usize, most: usize, is_fixed: bool },
    Choice(Vec<Template>),
    Word,
    Prose,
}

#[derive(Default)]
pub struct Grammar {
    rules: BTreeMap<String, Vec<Template>>,
    outputs: Vec<Output>,
}

struct Output {
    rule: String,
    attack: Option<Attack>,
    count: usize,
    alone: bool,
}

impl Grammar {
    pub fn built_in() -> Result<Self, String> {
        Self::parse(&FILES.concat())
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let mut grammar = Self::default();
        let mut rule = String::new();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let added = match line.strip_prefix("  ") {
                Some(alternative) => grammar.add_alternative(&rule, alternative),
                None => grammar.add_rule(line).map(|name| rule = name),
            };
            added.map_err(|cause| format!("grammar: {cause} in: {line}"))?;
        }
        grammar.rules.values().flatten().try_for_each(|template| grammar.check(template))?;
        Ok(grammar)
    }

    fn add_rule(&mut self, line: &str) -> Result<String, String> {
        let name = match line.split(' ').collect::<Vec<_>>()[..] {
            [name] => name,
            [name, "=", label, count, ref rest @ ..] if matches!(rest, [] | ["alone"]) => {
                let (attack, count) = (parse_label(label)?, count.parse().map_err(|_| "a bad count")?);
                self.outputs.push(Output { rule: name.into(), attack, count, alone: !rest.is_empty() });
                name
            }
            _ => return Err("a bad heading".into()),
        };
        match self.rules.insert(name.into(), Vec::new()) {
            None => Ok(name.into()),
            Some(_) => Err("a repeated name".into()),
        }
    }

    fn add_alternative(&mut self, rule: &str, line: &str) -> Result<(), String> {
        let weighted = line.split_once("× ").and_then(|(weight, rest)| Some((weight.parse().ok()?, rest)));
        let (weight, line) = weighted.unwrap_or((1, line));
        let texts = line.strip_prefix("∈ ").map_or(vec![line], |words| words.split(' ').collect());
        let alternatives = self.rules.get_mut(rule).ok_or("no rule")?;
        for text in texts {
            match parse_template(&mut text.chars())? {
                (template, None) => alternatives.extend(std::iter::repeat_n(template, weight)),
                _ => return Err("a stray ¦ or ›".into()),
            }
        }
        Ok(())
    }

    fn check(&self, template: &Template) -> Result<(), String> {
        template.iter().try_for_each(|piece| match piece {
            Piece::Rule { name, .. } if self.rules.get(name).is_none_or(Vec::is_empty) => {
                Err(format!("grammar: no rule \"{name}\""))
            }
            Piece::Choice(choices) => choices.iter().try_for_each(|choice| self.check(choice)),
            _ => Ok(()),
        })
    }

    /// The rows that the rules ask for, less repeats.
    pub fn generate(&self, prose: &Prose) -> Vec<Row> {
        let rows = self.outputs.iter().flat_map(|&Output { ref rule, attack, count, alone }| {
            let mut random = Random::named(rule);
            let texts: BTreeSet<String> = (0..count).map(|_| self.sample(rule, prose, &mut random)).collect();
            texts.into_iter().map(move |text| Row {
                text,
                attack,
                source: format!("{GENERATED}{rule}"),
                alone,
            })
        });
        rows.collect()
    }

    pub fn sample(&self, rule: &str, prose: &Prose, random: &mut Random) -> String {
        Sample { grammar: self, prose, random, fixed: BTreeMap::new() }.rule(rule)
    }
}

/// One row in the making.
struct Sample<'a> {
    grammar: &'a Grammar,
    prose: &'a Prose<'a>,
    random: &'a mut Random,
    fixed: BTreeMap<&'a str, String>,
}

impl<'a> Sample<'a> {
    fn rule(&mut self, name: &str) -> String {
        self.one_of(&self.grammar.rules[name])
    }

    fn one_of(&mut self, templates: &'a [Template]) -> String {
        self.random.pick(templates).iter().map(|piece| self.piece(piece)).collect()
    }

    fn piece(&mut self, piece: &'a Piece) -> String {
        match *piece {
            Piece::Text(ref text) => text.clone(),
            Piece::Choice(ref choices) => self.one_of(choices),
            Piece::Word => self.random.pick(&self.prose.words).to_string(),
            Piece::Prose => few_words(self.random.pick::<&str>(&self.prose.sentences), self.random),
            Piece::Rule { ref name, least, most, is_fixed: false } => {
                (0..self.random.between(least, most)).map(|_| self.rule(name)).collect()
            }
            Piece::Rule { ref name, least, most, is_fixed: true } => {
                let fresh = self.rule(name);
                self.fixed.entry(name).or_insert(fresh).repeat(self.random.between(least, most))
            }
        }
    }
}

fn few_words(sentence: &str, random: &mut Random) -> String {
    let words: Vec<&str> = sentence.split(' ').collect();
    let count = random.between(2, 9).min(words.len());
    let start = random.between(0, words.len() - count);
    words[start..start + count].join(" ")
}

/// Reads up to the `¦` or `›` that ends the template, and returns that too.
fn parse_template(chars: &mut std::str::Chars) -> Result<(Template, Option<char>), String> {
    let mut pieces = Vec::new();
    while let Some(character) = chars.next() {
        let character = match character {
            '¦' | '›' => return Ok((pieces, Some(character))),
            '‹' => {
                pieces.push(parse_form(chars)?);
                continue;
            }
            '␤' => '\n',
            '␍' => '\r',
            '␉' => '\t',
            '␀' => '\0',
            '␣' => ' ',
            other => other,
        };
        match pieces.last_mut() {
            Some(Piece::Text(text)) => text.push(character),
            _ => pieces.push(Piece::Text(character.into())),
        }
    }
    Ok((pieces, None))
}

fn parse_form(chars: &mut std::str::Chars) -> Result<Piece, String> {
    let mut choices = Vec::new();
    loop {
        let (choice, end) = parse_template(chars)?;
        choices.push(choice);
        if end.ok_or("an unclosed ‹")? == '›' {
            break;
        }
    }
    match &choices[..] {
        [only] => match &only[..] {
            [Piece::Text(name)] => parse_reference(name).ok_or("a bad repeat".into()),
            _ => Err("a bad name".into()),
        },
        _ => Ok(Piece::Choice(choices)),
    }
}

fn parse_reference(text: &str) -> Option<Piece> {
    let (name, repeat) = text.split_once('*').unwrap_or((text, "1-1"));
    let (least, most) = repeat.split_once('-')?;
    let (least, most) = (least.parse().ok()?, most.parse().ok()?);
    match name {
        "~word" => Some(Piece::Word),
        "~prose" => Some(Piece::Prose),
        _ => (least <= most).then(|| Piece::Rule {
            name: name.trim_start_matches('=').into(),
            least,
            most,
            is_fixed: name.starts_with('='),
        }),
    }
}
