//! Measures a model as it ships: quantised, and through the scorer itself.

use crate::data::{Prose, Row, label};
use crate::random::Random;
use merlon_score::model::ATTACK_SCORE;
use merlon_score::{Attack, Model, Policy, Request, RequestScorer, Scorer};
use std::collections::BTreeMap;
use std::fmt;

const PADDING_BYTES: usize = 2048;
/// Rows of this source are whole query strings, so they are also judged as requests.
const QUERY_SOURCE: &str = "openappsec-legit-queries";

#[derive(Clone, Copy, Default)]
pub struct Tally {
    rows: usize,
    flagged: usize,
    flagged_in_prose: usize,
}

/// Tallies by label and source.
#[derive(Default)]
pub struct Results {
    tallies: BTreeMap<(Option<Attack>, String), Tally>,
    requests: Tally,
    /// Each row that got the wrong verdict, as a line to print.
    pub errors: Vec<String>,
}

impl Results {
    pub fn add(&mut self, model: &Model, rows: &[&Row], prose: &Prose) {
        let mut judge = RequestScorer::new(Scorer::new(model.clone(), 0), Policy::default());
        let mut random = Random::named("padding");
        for row in rows {
            let score = judge.scorer.score(row.text.as_bytes()).overall();
            let tally = self.tallies.entry((row.attack, row.source.clone())).or_default();
            tally.rows += 1;
            tally.flagged += usize::from(score <= ATTACK_SCORE);
            if row.attack.is_some() {
                let padded = pad(&row.text, prose, &mut random);
                tally.flagged_in_prose +=
                    usize::from(judge.scorer.score(padded.as_bytes()).overall() <= ATTACK_SCORE);
            }
            if row.source == QUERY_SOURCE {
                let request = Request { query: row.text.as_bytes(), ..Request::default() };
                self.requests.rows += 1;
                self.requests.flagged += usize::from(judge.score(&request).overall() <= ATTACK_SCORE);
            }
            if (score <= ATTACK_SCORE) != row.attack.is_some() {
                let (attack, span) = judge.scorer.explain(row.text.as_bytes());
                let shown = if row.attack.is_some() { 0..row.text.len() } else { span };
                let text = String::from_utf8_lossy(&row.text.as_bytes()[shown]);
                self.errors.push(format!(
                    "{} {} scored {score} for {}: {text:?}",
                    label(row.attack),
                    row.source,
                    attack.name()
                ));
            }
        }
    }
}

fn pad(attack: &str, prose: &Prose, random: &mut Random) -> String {
    let mut sentences = Vec::new();
    while sentences.iter().map(|sentence: &&str| sentence.len() + 1).sum::<usize>() < PADDING_BYTES {
        sentences.push(random.pick(&prose.sentences));
    }
    sentences.insert(sentences.len() / 2, attack);
    sentences.join(" ")
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "| Label | Source | Rows | Flagged | Inside 2 KB of prose |\n|---|---|--:|--:|--:|")?;
        for attack in Attack::ALL.map(Some).into_iter().chain([None]) {
            let mut all = Tally::default();
            for ((_, source), tally) in self.tallies.iter().filter(|((found, _), _)| *found == attack) {
                if attack.is_some() || tally.flagged > 0 {
                    write_line(f, attack, source, tally)?;
                }
                all.rows += tally.rows;
                all.flagged += tally.flagged;
                all.flagged_in_prose += tally.flagged_in_prose;
            }
            write_line(f, attack, "**all**", &all)?;
        }
        write_line(f, None, &format!("{QUERY_SOURCE}, as requests"), &self.requests)
    }
}

fn write_line(f: &mut fmt::Formatter, attack: Option<Attack>, source: &str, tally: &Tally) -> fmt::Result {
    if tally.rows == 0 {
        return Ok(());
    }
    let percent = |count: usize| 100.0 * count as f64 / tally.rows as f64;
    let shares = match attack {
        Some(_) => format!("{:.1}% | {:.1}%", percent(tally.flagged), percent(tally.flagged_in_prose)),
        None => format!("{:.2}% ({}) |", percent(tally.flagged), tally.flagged),
    };
    writeln!(f, "| {} | {source} | {} | {shares} |", label(attack), tally.rows)
}
