//! Trains the attack score.

mod data;
mod evaluate;
mod examples;
mod fit;
mod grammar;
mod random;
#[cfg(test)]
mod tests;

use data::{Prose, Row, read_rows};
use evaluate::Results;
use grammar::Grammar;
use merlon_score::model::{CLASSES, UNIT};
use merlon_score::{Model, Scorer};
use std::collections::BTreeSet;
use std::path::Path;
use std::process::ExitCode;

const USAGE: &str = "usage: merlon-train DIR (--out FILE | --leave-out all|SOURCE+SOURCE,SOURCE) [--errors]";

/// The log-odds that each class needs, at the least. Each lies just short of where false alarms
/// climb when sources are left out. Commands stop sooner, since people quote them.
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
    let [folder, mode, target, rest @ ..] = arguments else { return Err(USAGE.into()) };
    let data = Data {
        train: read_rows(&Path::new(folder).join("train.jsonl.gz"))?,
        dev: read_rows(&Path::new(folder).join("dev.jsonl.gz"))?,
        grammar: Grammar::built_in()?,
    };
    let results = match *mode {
        "--out" => data.write_model(target)?,
        "--leave-out" => data.leave_out(target)?,
        _ => return Err(USAGE.into()),
    };
    if rest == ["--errors"] {
        println!("{}\n", results.errors.join("\n"));
    }
    print!("{results}");
    Ok(())
}

struct Data {
    train: Vec<Row>,
    dev: Vec<Row>,
    grammar: Grammar,
}

impl Data {
    fn write_model(&self, path: &str) -> Result<Results, String> {
        let model = self.train(|_| true);
        let file = model.to_bytes();
        std::fs::write(path, &file).map_err(|error| format!("cannot write {path}: {error}"))?;
        eprintln!("wrote {path} ({} bytes); on dev it gives:", file.len());
        let mut results = Results::default();
        results.add(
            &model,
            &self.dev.iter().chain(&data::checks()?).collect::<Vec<_>>(),
            &Prose::new(self.dev.iter()),
        );
        Ok(results)
    }

    /// Judges each group of sources by a model that saw none of their rows.
    fn leave_out(&self, groups: &str) -> Result<Results, String> {
        let rows = || self.train.iter().chain(&self.dev);
        let families: BTreeSet<&str> = rows().map(family).collect();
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
        let mut results = Results::default();
        for (index, group) in groups.iter().enumerate() {
            eprintln!("without {group} ({} of {})", index + 1, groups.len());
            let is_held_out = |row: &Row| group.split('+').any(|name| name == family(row));
            let model = self.train(|row| !is_held_out(row));
            let held_out: Vec<&Row> = rows().filter(|row| is_held_out(row)).collect();
            results.add(&model, &held_out, &Prose::new(self.dev.iter()));
        }
        Ok(results)
    }

    fn train(&self, uses: impl Fn(&Row) -> bool) -> Model {
        let rows: Vec<&Row> = self.train.iter().filter(|row| uses(row)).collect();
        let examples = examples::examples(&rows, &self.grammar);
        eprintln!("  {} rows and the grammars make {} examples", rows.len(), examples.len());
        let weights = fit::fit(&examples, |epoch, epochs, error| {
            eprintln!("  epoch {epoch} of {epochs}: error {error:.4}")
        });
        let mut model = Model::new(weights, [0; CLASSES]);
        model.thresholds = thresholds(&model, self.dev.iter().filter(|row| uses(row)));
        model
    }
}

/// Sources that share a first word, such as `ada-urls` and `ada-paths`, come from one place.
fn family(row: &Row) -> &str {
    row.source.split('-').next().unwrap_or_default()
}

fn thresholds<'a>(model: &Model, dev: impl Iterator<Item = &'a Row>) -> [i32; CLASSES] {
    let mut scorer = Scorer::new(model.clone(), 0);
    let ordinary = dev.filter(|row| row.attack.is_none());
    let mut sums: Vec<_> = ordinary.map(|row| scorer.margins(row.text.as_bytes())).collect();
    std::array::from_fn(|class| {
        let least = ((fit::EVEN_ODDS + LEAST_ODDS[class]) * UNIT as f32) as i32;
        sums.sort_by_key(|sum| -sum[class]);
        sums.get(sums.len() / DEV_ROWS_PER_ALARM).map_or(least, |sum| least.max(sum[class] + 1))
    })
}
