//! Measures a model as it ships: quantised, and through all three stages of the scorer itself.

use crate::data::{MODEL_LABELLED, Prose, Row, label};
use crate::disguises::{ENCODINGS, PLACES};
use crate::random::Random;
use crate::requests::Recorded;
use merlon_score::fields::{Field, Place};
use merlon_score::model::ATTACK_SCORE;
use merlon_score::{Attack, Model, Policy, RequestScorer, Scorer};
use std::collections::BTreeMap;
use std::fmt;

const PADDING_BYTES: usize = 2048;

#[derive(Clone, Copy, Default)]
struct Tally {
    rows: usize,
    flagged: usize,
    flagged_in_prose: usize,
}

impl Tally {
    fn count(&mut self, is_flagged: bool) {
        self.rows += 1;
        self.flagged += usize::from(is_flagged);
    }

    fn percent(&self, count: usize) -> f64 {
        100.0 * count as f64 / self.rows as f64
    }
}

#[derive(Default)]
pub struct Results {
    /// By label and source.
    values: BTreeMap<(Option<Attack>, String), Tally>,
    /// By source.
    requests: BTreeMap<String, Tally>,
    /// By place, and by encoding.
    disguises: BTreeMap<String, Tally>,
    /// Each row that got the wrong verdict, as a line to print.
    pub errors: Vec<String>,
}

fn judge(model: &Model, log_only: &[&str]) -> RequestScorer {
    let log_only = log_only.iter().map(|&pattern| pattern.into()).collect();
    RequestScorer::new(Scorer::new(model.clone(), 0), Policy { log_only, ..Policy::default() })
}

impl Results {
    pub fn add_values(&mut self, model: &Model, rows: &[&Row], prose: &Prose) {
        let (mut scorer, mut random) = (Scorer::new(model.clone(), 0), Random::named("padding"));
        for row in rows {
            let tally = self.values.entry((row.attack, row.source.clone())).or_default();
            if row.attack.is_some() {
                let padded = pad(&row.text, prose, &mut random);
                tally.flagged_in_prose +=
                    usize::from(scorer.score(padded.as_bytes()).overall() <= ATTACK_SCORE);
            }
            let field = Field { place: Place::Body, name: b"", value: row.text.as_bytes() };
            let scores = scorer.score(field.value);
            let (score, attack) = (scores.overall(), scores.likeliest());
            tally.count(score <= ATTACK_SCORE);
            if (score <= ATTACK_SCORE) != row.attack.is_some() {
                let why = if row.attack.is_some() {
                    String::new()
                } else {
                    format!(" ({})", scorer.lead(field, attack).sentence())
                };
                let (label, source, text) = (label(row.attack), &row.source, &row.text);
                self.errors
                    .push(format!("{label} {source} scored {score} for {}{why}: {text:?}", attack.name()));
            }
        }
    }

    /// With the default settings, by which cookies and headers only log.
    pub fn add_requests(&mut self, model: &Model, requests: &[&Recorded]) {
        let mut judge = judge(model, &["cookie.*", "header.*"]);
        for recorded in requests {
            judge.score(&recorded.request());
            let finding = judge.take_finding(false);
            for source in [&recorded.source, "**all**"] {
                self.requests.entry(source.into()).or_default().count(finding.is_some());
            }
            for (kind, found) in [("request", finding), ("logged", judge.take_finding(true))] {
                self.errors.extend(found.map(|found| {
                    let text = found.excerpt.map(|text| [text.before, text.matched, text.after].join("¦"));
                    let (source, field, attack) = (&recorded.source, found.field, found.attack.name());
                    format!(
                        "{kind} {source} scored {} for {attack} in {field} ({}): {text:?}",
                        found.score, found.reason
                    )
                }));
            }
        }
    }

    /// Sends each attack in every place and encoding, with no field log-only.
    pub fn add_disguised(&mut self, model: &Model, rows: &[&Row]) {
        let mut judge = judge(model, &[]);
        for row in rows.iter().filter(|row| row.attack.is_some()) {
            let is_known = judge.scorer.score(row.text.as_bytes()).overall() <= ATTACK_SCORE;
            for ((encoding, encode), (place, put)) in
                ENCODINGS.iter().flat_map(|encoding| PLACES.map(|place| (encoding, place)))
            {
                let is_flagged = judge.score(&put(&encode(&row.text)).request()).overall() <= ATTACK_SCORE;
                for name in [format!("Encoding: {encoding}"), format!("Place: {place}"), "**all**".into()] {
                    self.disguises.entry(name).or_default().count(is_flagged);
                }
                if is_known && !is_flagged {
                    self.errors.push(format!("disguised {place}, {encoding}: {:?}", row.text));
                }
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
            let mut public = Tally::default();
            for ((_, source), tally) in self.values.iter().filter(|((found, _), _)| *found == attack) {
                if attack.is_some() || tally.flagged > 0 {
                    write_value(f, attack, source, tally)?;
                }
                if !MODEL_LABELLED.iter().any(|start| source.starts_with(start)) {
                    public.rows += tally.rows;
                    public.flagged += tally.flagged;
                    public.flagged_in_prose += tally.flagged_in_prose;
                }
            }
            write_value(f, attack, "**all public sources**", &public)?;
        }
        let tables = [("Ordinary requests", &self.requests), ("Model-labelled attacks", &self.disguises)];
        for (heading, tallies) in tables.into_iter().filter(|(_, tallies)| !tallies.is_empty()) {
            writeln!(f, "\n| {heading} | Requests | Blocked |\n|---|--:|--:|")?;
            for (name, tally) in tallies {
                writeln!(
                    f,
                    "| {name} | {} | {:.2}% ({}) |",
                    tally.rows,
                    tally.percent(tally.flagged),
                    tally.flagged
                )?;
            }
        }
        Ok(())
    }
}

fn write_value(f: &mut fmt::Formatter, attack: Option<Attack>, source: &str, tally: &Tally) -> fmt::Result {
    if tally.rows == 0 {
        return Ok(());
    }
    let shares = match attack {
        Some(_) => {
            format!("{:.1}% | {:.1}%", tally.percent(tally.flagged), tally.percent(tally.flagged_in_prose))
        }
        None => format!("{:.2}% ({}) |", tally.percent(tally.flagged), tally.flagged),
    };
    writeln!(f, "| {} | {source} | {} | {shares} |", label(attack), tally.rows)
}
