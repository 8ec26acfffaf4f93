//! Exports of the attack scorer. JavaScript writes into one buffer and makes one call, which leaves a
//! score for each class at the buffer's start.

use merlon_score::fields::{Body, Field, Place};
use merlon_score::{ATTACKS, Finding, Model, Policy, Request, RequestScorer, Scorer, Scores};
use wasm_bindgen::prelude::{JsError, wasm_bindgen};

#[wasm_bindgen]
pub struct AttackScorer {
    inner: RequestScorer,
    input: Vec<u8>,
    exceptions: Vec<u16>,
}

#[wasm_bindgen]
impl AttackScorer {
    #[wasm_bindgen(constructor)]
    pub fn new(cache_bytes: usize) -> Result<Self, JsError> {
        let inner = RequestScorer::new(Scorer::new(Model::built_in()?, cache_bytes), Policy::default());
        Ok(Self { inner, input: Vec::new(), exceptions: Vec::new() })
    }

    pub fn seed(&mut self, seed: u64) {
        self.inner.scorer.seed(seed);
    }

    /// A list of patterns has a space between each two, and `exceptions` a line for each list.
    /// Scores do not depend on these, so the LRU is kept.
    pub fn configure(&mut self, log_only: &str, exceptions: &str) {
        fn patterns(list: &str) -> Vec<String> {
            list.split_terminator(' ').map(String::from).collect()
        }
        self.inner.policy.log_only = patterns(log_only);
        self.inner.policy.exceptions = exceptions.lines().map(patterns).collect();
    }

    /// Makes the buffer at least this long, and returns its address.
    pub fn reserve(&mut self, bytes: usize) -> *mut u8 {
        self.input = vec![0; bytes.max(ATTACKS)];
        self.input.as_mut_ptr()
    }

    /// Scores the start of the buffer as one value. Returns why it is an attack, if it is one.
    #[wasm_bindgen(js_name = scoreValue)]
    pub fn score_value(&mut self, length: usize) -> Option<String> {
        let field = Field { place: Place::Body, name: b"", value: &self.input[..length] };
        let scores = self.inner.scorer.score(field.value);
        let reason = scores.is_attack().then(|| self.inner.scorer.lead(field, scores.likeliest()).sentence());
        self.answer(scores);
        reason
    }

    /// The buffer holds the four sections whose lengths are given. `head` is lines of text, in the
    /// order read below, and an exception's position takes two bytes. Returns the lowest of the scores
    /// and of any log-only finding's.
    #[wasm_bindgen(js_name = scoreRequest)]
    pub fn score_request(
        &mut self,
        head: usize,
        exceptions: usize,
        prefix: usize,
        undecoded: usize,
        truncated: bool,
        threshold: u8,
    ) -> u8 {
        let (head, rest) = self.input.split_at(head);
        let (exceptions, rest) = rest.split_at(exceptions);
        let (prefix, rest) = rest.split_at(prefix);
        self.exceptions.clear();
        self.exceptions.extend(exceptions.as_chunks().0.iter().copied().map(u16::from_le_bytes));
        let [path, raw_path, query, content_type, headers] = merlon_score::fields::lines(head);
        let body = Body { content_type, prefix, truncated, undecoded: &rest[..undecoded] };
        self.inner.policy.threshold = threshold;
        let request = Request { path, raw_path, query, headers, body, exceptions: &self.exceptions };
        let scores = self.inner.score(&request);
        self.answer(scores);
        scores.overall().min(self.inner.logged_score().unwrap_or(u8::MAX))
    }

    fn answer(&mut self, scores: Scores) {
        self.input[..ATTACKS].copy_from_slice(&scores.0[..ATTACKS]);
    }

    /// The score, class, reason, field, start and end, then the excerpt's three parts if it has one.
    /// Empty if the last request has no such finding.
    #[wasm_bindgen(js_name = takeFinding)]
    pub fn take_finding(&mut self, log_only: bool) -> Vec<String> {
        let Some(Finding { score, attack, reason, field, span, excerpt }) = self.inner.take_finding(log_only)
        else {
            return Vec::new();
        };
        let facts = [score.to_string(), attack.name().into(), reason, field];
        let span = [span.start, span.end].map(|at| at.to_string());
        let excerpt = excerpt.into_iter().flat_map(|text| [text.before, text.matched, text.after]);
        facts.into_iter().chain(span).chain(excerpt).collect()
    }

    /// Hits, misses, entries and bytes.
    #[wasm_bindgen(js_name = cacheStats)]
    pub fn cache_stats(&self) -> Vec<f64> {
        let stats = self.inner.scorer.cache_stats();
        vec![stats.hits as f64, stats.misses as f64, stats.entries as f64, stats.bytes as f64]
    }
}
