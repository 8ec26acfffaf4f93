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
use random::Random;
use requests::{Recorded, read_requests};
use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;

const USAGE: &str = "usage: merlon-train DIR (--out FILE | --measure | --leave-out all|SOURCE+SOURCE,SOURCE) [--errors], or DIR --held-out";

/// Sources that neither training nor any tuning may see. Their errors are never listed.
const HELD_OUT: [&str; 8] = [
    "Lookyloo/har2tree",
    "sitespeedio/chrome-har",
    "fastly/go-fastly",
    "okta/okta-sdk-python",
    "praw-dev/praw",
    "crmne/ruby_llm",
    "go-playground/webhooks",
    "Adyen/adyen-postman",
];
/// Of this source of values, the rows of half of the shapes are held out.
const HALF_HELD_OUT: &str = "tda602";
/// This source is sorted by site, and its last fifth is held out too.
const PARTLY_HELD_OUT: &str = "openappsec/waf-comparison-project";

/// The log-odds that each class needs, at the least. They were tuned on runs that left out one source of
/// values at a time, and on cases that the tokenisers confirm, to lie just short of where false alarms climb.
/// Commands stop sooner, since people quote them.
const LEAST_ODDS: [f32; CLASSES] = [-1.2, -2.4, -0.75, -2.0];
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
            let model = data.train(&Grammar::built_in()?, |_| true);
            let file = model.to_bytes();
            std::fs::write(path, &file).map_err(|error| format!("cannot write {path}: {error}"))?;
            eprintln!("wrote {path} ({} bytes); on the sources that it saw, it gives:", file.len());
            data.measure(&model, &data::checks()?, &data)
        }
        (["--measure"], _) => data.measure(&built_in()?, &data::checks()?, &data),
        (["--leave-out", groups], _) => data.leave_out(groups)?,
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
            read_rows(&folder.join(name)).map(|rows| rows.into_iter().partition(|row| !is_held_out(row)))
        };
        let (train, dev): ((Vec<_>, _), (Vec<_>, _)) = (rows("train.jsonl.gz")?, rows("dev.jsonl.gz")?);
        let path = folder.join("ordinary-requests.jsonl.gz");
        let requests = if path.exists() {
            read_requests(&path)?
        } else {
            eprintln!(
                "there is no {}, so whole requests are neither trained on nor measured",
                path.display()
            );
            Vec::new()
        };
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

    fn train(&self, grammar: &Grammar, uses: impl Fn(&str) -> bool) -> Model {
        let recorded = requests::values(self.requests.iter().filter(|request| uses(&request.source)));
        let rows: Vec<&Row> = self.train.iter().filter(|row| uses(&row.source)).chain(&recorded).collect();
        let examples = examples::examples(&rows, grammar);
        let counts = (rows.len() - recorded.len(), recorded.len(), examples.len());
        eprintln!(
            "  {} rows, {} values of requests and the grammars make {} examples",
            counts.0, counts.1, counts.2
        );
        let weights = fit::fit(&examples, |epoch, epochs, error| {
            eprintln!("  epoch {epoch} of {epochs}: error {error:.4}")
        });
        let mut model = Model::new(weights, [0; CLASSES]);
        model.thresholds = thresholds(&model, self.dev.iter().filter(|row| uses(&row.source)));
        model
    }

    /// Judges each group of sources of values by a model that saw none of their rows.
    fn leave_out(&self, groups: &str) -> Result<Results, String> {
        let rows = || self.train.iter().chain(&self.dev);
        let families: BTreeSet<&str> = rows().map(|row| family(&row.source)).collect();
        let groups: Vec<&str> =
            if groups == "all" { families.iter().copied().collect() } else { groups.split(',').collect() };
        if let Some(unknown) =
            groups.iter().flat_map(|group| group.split('+')).find(|name| !families.contains(name))
        {
            return Err(format!(
                "there is no source \"{unknown}\". Choose from: {}",
                Vec::from_iter(families).join(", ")
            ));
        }
        let (grammar, mut results) = (Grammar::built_in()?, Results::default());
        for (index, group) in groups.iter().enumerate() {
            eprintln!("without {group} ({} of {})", index + 1, groups.len());
            let is_left_out = |source: &str| group.split('+').any(|name| name == family(source));
            let model = self.train(&grammar, |source| !is_left_out(source));
            let left_out: Vec<&Row> = rows().filter(|row| is_left_out(&row.source)).collect();
            results.add_values(&model, &left_out, &Prose::new(self.dev.iter()));
        }
        Ok(results)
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

fn is_held_out(row: &Row) -> bool {
    row.source == HALF_HELD_OUT && Random::named(&data::shape(&row.text)).below(2) == 0
}

/// Sources that share a first word, such as `ada-urls` and `ada-paths`, come from one place.
fn family(source: &str) -> &str {
    source.split(['-', '/']).next().unwrap_or_default()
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
