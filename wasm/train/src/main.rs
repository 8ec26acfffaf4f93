//! Trains the attack score.

mod data;
mod disguises;
mod evaluate;
mod examples;
mod fit;
mod grammar;
mod random;
mod requests;
#[cfg(test)]
mod tests;

use data::{Prose, Row, read_rows};
use evaluate::Results;
use grammar::Grammar;
use merlon_score::model::{CLASSES, UNIT};
use merlon_score::{Model, Suspicion};
use requests::{Recorded, read_requests};
use std::path::Path;
use std::process::ExitCode;

const USAGE: &str = "usage: merlon-train DIR (--out FILE | --measure) [--errors], or DIR --held-out";

/// Sources that neither training nor any tuning may see. Their errors are never listed.
const HELD_OUT: [&str; 9] = [
    "tda602",
    "Lookyloo/har2tree",
    "sitespeedio/chrome-har",
    "fastly/go-fastly",
    "okta/okta-sdk-python",
    "praw-dev/praw",
    "crmne/ruby_llm",
    "go-playground/webhooks",
    "Adyen/adyen-postman",
];
/// This source is sorted by site, and its last fifth is held out too.
const PARTLY_HELD_OUT: &str = "openappsec/waf-comparison-project";

/// The log-odds that each class needs, at the least. They were tuned on runs that left out one source of
/// values at a time, to lie just short of where false alarms climb. Commands stop sooner, since people quote them.
const LEAST_ODDS: [f32; CLASSES] = [-0.7, -1.85, -0.75, -1.25];
/// No class may flag more than one in this many of dev's ordinary values.
const DEV_ROWS_PER_ALARM: usize = 1000;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match run(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(cause) => {
            eprintln!("merlon: {cause}");
            ExitCode::FAILURE
        }
    }
}

fn run(arguments: &[&str]) -> Result<(), String> {
    let (arguments, lists_errors) =
        arguments.strip_suffix(&["--errors"]).map_or((arguments, false), |rest| (rest, true));
    let [folder, mode @ ..] = arguments else { return Err(USAGE.into()) };
    let (data, held_out) = Data::read(Path::new(folder))?;
    let built_in = || Model::built_in().map_err(|error| error.to_string());
    let results = match (mode, lists_errors) {
        (["--out", path], _) => {
            let model = data.train(&Grammar::built_in()?);
            let file = model.to_bytes();
            std::fs::write(path, &file).map_err(|error| format!("cannot write {path}: {error}"))?;
            eprintln!("wrote {path} ({} bytes); on the sources that it saw, it gives:", file.len());
            data.measure(&model, &data::checks()?, &data)
        }
        (["--measure"], _) => data.measure(&built_in()?, &data::checks()?, &data),
        (["--held-out"], false) => held_out.measure(&built_in()?, &data::held_back()?, &data),
        _ => return Err(USAGE.into()),
    };
    if lists_errors {
        println!("{}\n", results.errors.join("\n"));
    }
    print!("{results}");
    Ok(())
}

struct Data {
    train: Vec<Row>,
    dev: Vec<Row>,
    requests: Vec<Recorded>,
}

impl Data {
    /// Returns what may be used, and what is held out.
    fn read(folder: &Path) -> Result<(Self, Self), String> {
        let is_used = |source: &str| !HELD_OUT.contains(&source);
        let rows = |name| {
            read_rows(&folder.join(name)).map(|rows| rows.into_iter().partition(|row| is_used(&row.source)))
        };
        let (train, dev): ((Vec<_>, _), (Vec<_>, _)) = (rows("train.jsonl.gz")?, rows("dev.jsonl.gz")?);
        let requests = read_requests(&folder.join("ordinary-requests.jsonl.gz"))?;
        let mut room = requests.iter().filter(|request| request.source == PARTLY_HELD_OUT).count() * 4 / 5;
        let requests: (Vec<_>, _) = requests.into_iter().partition(|request| match request.source.as_str() {
            PARTLY_HELD_OUT => room.checked_sub(1).inspect(|&left| room = left).is_some(),
            source => is_used(source),
        });
        Ok((
            Self { train: train.0, dev: dev.0, requests: requests.0 },
            Self { train: train.1, dev: dev.1, requests: requests.1 },
        ))
    }

    fn train(&self, grammar: &Grammar) -> Model {
        let recorded = requests::values(self.requests.iter());
        let rows: Vec<&Row> = self.train.iter().chain(&recorded).collect();
        let examples = examples::examples(&rows, grammar);
        let counts = (self.train.len(), recorded.len(), examples.len());
        eprintln!(
            "  {} rows, {} values of requests and the grammars make {} examples",
            counts.0, counts.1, counts.2
        );
        let weights = fit::fit(&examples, |epoch, epochs, error| {
            eprintln!("  epoch {epoch} of {epochs}: error {error:.4}")
        });
        let mut model = Model::new(weights, [0; CLASSES]);
        model.thresholds = thresholds(&model, self.dev.iter());
        model
    }

    /// Attacks are also put inside the prose of `padding`.
    fn measure(&self, model: &Model, cases: &[Row], padding: &Self) -> Results {
        let mut results = Results::default();
        let rows: Vec<&Row> = self.train.iter().chain(&self.dev).chain(cases).collect();
        results.add_values(model, &rows, &Prose::new(padding.dev.iter()));
        results.add_requests(model, &Vec::from_iter(&self.requests));
        results.add_disguised(model, &Vec::from_iter(cases));
        results
    }
}

fn thresholds<'a>(model: &Model, dev: impl Iterator<Item = &'a Row>) -> [i32; CLASSES] {
    let mut scorer = Suspicion::new(model.clone());
    let ordinary = dev.filter(|row| row.attack.is_none());
    let mut sums: Vec<_> = ordinary.map(|row| scorer.margins(row.text.as_bytes())).collect();
    std::array::from_fn(|class| {
        let least = ((fit::EVEN_ODDS + LEAST_ODDS[class]) * UNIT as f32) as i32;
        sums.sort_by_key(|sum| -sum[class]);
        sums.get(sums.len() / DEV_ROWS_PER_ALARM).map_or(least, |sum| least.max(sum[class] + 1))
    })
}
