//! The scorer as it would first be written: a regex for the letter runs, hash maps from n-grams to
//! columns, and float tensors. It borrows Merlon's weights, and its normaliser too.

use merlon_score::Model;
use merlon_score::features::GAPS;
use merlon_score::lexicon::{KNOWN_LETTERS, entries, hash_word, unlisted_kind};
use merlon_score::model::DECAY;
use merlon_score::normalise::{Normaliser, START};
use merlon_simd::trigrams::{Context, RepeatsPlain, row, trigram_row};
use merlon_simd::weights::{LANES, ROWS};
use regex::bytes::Regex;
use std::collections::HashMap;

pub struct Textbook {
    model: Model,
    weights: Vec<[f32; LANES]>,
    normaliser: Normaliser,
    tokens: Regex,
    kinds: HashMap<&'static [u8], u8>,
    /// These two learn the benchmark's own n-grams, so they are smaller than a real vocabulary.
    trigrams: HashMap<Vec<u8>, u16>,
    ngrams: HashMap<(usize, u32), u16>,
}

impl Textbook {
    pub fn new(model: Model) -> Self {
        Self {
            weights: model.table.iter().map(|row| row.map(f32::from)).collect(),
            model,
            normaliser: Normaliser::default(),
            tokens: Regex::new(r"(?-u)[a-z_\x80]+|[^ \n]").expect("the pattern is valid"),
            kinds: entries().map(|(word, kind)| (word.as_bytes(), kind)).collect(),
            trigrams: HashMap::new(),
            ngrams: HashMap::new(),
        }
    }

    /// Counts the n-grams into a dense tensor, and multiplies it by the weights. That is one window
    /// over the whole value: less than Merlon computes. Returns the total of all lanes.
    pub fn dense_total(&mut self, value: &[u8]) -> i32 {
        let mut tensor = vec![0f32; ROWS];
        for column in self.readings(value).into_iter().flatten().flatten() {
            tensor[usize::from(column)] += 1.0;
        }
        let sums = tensor.iter().zip(&self.weights).fold([0.0; LANES], |sums, (count, weights)| {
            std::array::from_fn(|lane| sums[lane] + count * weights[lane])
        });
        sums.iter().sum::<f32>() as i32
    }

    /// Skips the dense tensor, and slides the same windows as Merlon.
    pub fn sparse_scores(&mut self, value: &[u8]) -> [u8; 4] {
        let mut best = [f32::MIN; LANES];
        for tokens in self.readings(value) {
            let mut sums = [0f32; LANES];
            for columns in tokens {
                for lane in 0..LANES {
                    let gain: f32 =
                        columns.iter().map(|&column| self.weights[usize::from(column)][lane]).sum();
                    let kept = f64::from(sums[lane].max(0.0)) * f64::from(DECAY[lane]) / 32768.0;
                    sums[lane] = (kept + 0.5).floor() as f32 + gain;
                    best[lane] = best[lane].max(sums[lane]);
                }
            }
        }
        self.model.scores(best.map(|sum| sum as i16))
    }

    /// The columns of each token of each reading.
    fn readings(&mut self, value: &[u8]) -> Vec<Vec<Vec<u16>>> {
        let mut texts = Vec::new();
        self.normaliser.read(value, |reading| texts.push(reading.text.to_vec()));
        texts.iter().map(|text| self.columns(text)).collect()
    }

    fn columns(&mut self, text: &[u8]) -> Vec<Vec<u16>> {
        let (mut context, mut repeats, mut done) = (Context::default(), RepeatsPlain::default(), 0);
        let tokens = self.tokens.find_iter(text).map(|token| {
            let word = token.as_bytes();
            let mut columns = Vec::with_capacity(32);
            for end in done..token.end().min(token.start() + KNOWN_LETTERS) {
                let trigram = &text[end.saturating_sub(2)..=end];
                let known = self.trigrams.get(trigram).copied();
                columns.push(known.unwrap_or_else(|| {
                    let column =
                        trigram_row([2, 1, 0].map(|back| end.checked_sub(back).map_or(START, |at| text[at])));
                    *self.trigrams.entry(trigram.to_vec()).or_insert(column)
                }));
            }
            done = token.end();
            let unlisted = || unlisted_kind(word[0], word[usize::from(word.len() > 1)], word.len());
            let kind = self.kinds.get(word).copied().unwrap_or_else(unlisted);
            let hash = hash_word(word);
            let gap = GAPS[usize::from(text[token.start().saturating_sub(1)])];
            let previous = context.hash;
            context = context.followed_by(hash, kind, gap);
            let ngrams = context.ngrams(previous);
            for (family, ngram) in ngrams.into_iter().enumerate() {
                columns.push(*self.ngrams.entry((family, ngram)).or_insert_with(|| row(family, ngram)));
            }
            if repeats.push(hash) {
                columns.clear();
            }
            columns
        });
        tokens.collect()
    }
}
