//! Turns rows into weighted examples, as the scorer's own feature code sees them.

use crate::data::{Prose, Row};
use crate::grammar::{GENERATED, Grammar};
use crate::random::Random;
use merlon_score::Attack;
use merlon_score::features::Extractor;
use merlon_score::normalise::Normaliser;

/// Where the `setting` and `padding` rules of the grammar take a value.
const SLOT: char = '◊';
/// The same, for a value written as a JSON string.
const JSON_SLOT: char = '◆';

/// A false alarm costs more than a miss, and a collected attack says more than a generated one.
const ORDINARY_WEIGHT: f32 = 2.0;
const COLLECTED_ATTACK_WEIGHT: f32 = 1.5;

pub struct Example {
    pub attack: Option<Attack>,
    pub weight: f32,
    /// Whether the value stands alone.
    pub is_bare: bool,
    rows: Vec<u16>,
    /// Where each step's rows start, and then where the last one's end.
    bounds: Vec<u32>,
    /// The first step of the last reading.
    pub restart: usize,
}

impl Example {
    pub fn steps(&self) -> usize {
        self.bounds.len() - 1
    }

    pub fn rows(&self, step: usize) -> &[u16] {
        &self.rows[self.bounds[step] as usize..self.bounds[step + 1] as usize]
    }
}

#[derive(Default)]
struct Encoder {
    normaliser: Normaliser,
    extractor: Extractor,
}

impl Encoder {
    fn encode(&mut self, text: &str, attack: Option<Attack>, weight: f32, is_bare: bool) -> Example {
        let (mut rows, mut bounds, mut restart) = (Vec::new(), vec![0], 0);
        self.normaliser.read(text.as_bytes(), |reading| {
            restart = bounds.len() - 1;
            self.extractor.extract(reading, |block| {
                for step in block.steps {
                    rows.extend(block.rows(step));
                    bounds.push(rows.len() as u32);
                }
            });
        });
        Example { attack, weight, is_bare, rows, bounds, restart }
    }
}

/// The rows and the generated ones: each alone, and many again inside prose, a path or a document.
pub fn examples(rows: &[&Row], grammar: &Grammar) -> Vec<Example> {
    let prose = Prose::new(rows.iter().copied());
    let generated = grammar.generate(&prose);
    let (mut encoder, mut random) = (Encoder::default(), Random::named("surroundings"));
    let mut examples = Vec::new();
    for row in rows.iter().copied().chain(&generated) {
        let weight = match row.attack {
            None => ORDINARY_WEIGHT,
            Some(_) if row.source.starts_with(GENERATED) => 1.0,
            Some(_) => COLLECTED_ATTACK_WEIGHT,
        };
        examples.push(encoder.encode(&row.text, row.attack, weight, true));
        if let Some((rule, share)) = surroundings(row, &mut random) {
            let frame = grammar.sample(rule, &prose, &mut random);
            let text = match frame.contains(JSON_SLOT) {
                true => frame.replacen(JSON_SLOT, &serde_json::Value::from(row.text.as_str()).to_string(), 1),
                false => frame.replacen(SLOT, &row.text, 1),
            };
            examples.push(encoder.encode(&text, row.attack, weight * share, false));
        }
    }
    examples
}

/// The rule to put a row inside, and the share of its weight that it has there. An attack counts
/// for less, since some are attacks only at the start of a value.
fn surroundings(row: &Row, random: &mut Random) -> Option<(&'static str, f32)> {
    let is_short = row.text.len() < 200;
    match (row.attack, random.below(8)) {
        _ if row.alone => None,
        (Some(_), 0..6) => Some(("padding", 0.8)),
        (Some(_), _) => Some(("setting", 0.3)),
        (None, 0) if is_short => Some(("padding", 1.0)),
        (None, 1) if is_short => Some(("setting", 1.0)),
        (None, 2..5) if row.text.contains('\n') => Some(("setting", 1.0)),
        (None, _) => None,
    }
}
