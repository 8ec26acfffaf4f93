//! Exports of the attack scorer. JavaScript writes into one buffer and makes one call.

use merlon_score::fields::Body;
use merlon_score::{Finding, Model, Policy, Request, RequestScorer, Scorer, Scores};
use wasm_bindgen::prelude::{JsError, wasm_bindgen};

/// Scores are under 128, which leaves the top bit of the first one free.
const HAS_FINDINGS: u32 = 0x80;

#[wasm_bindgen]
pub struct AttackScorer {
    inner: RequestScorer,
    input: Vec<u8>,
}

#[wasm_bindgen]
impl AttackScorer {
    #[wasm_bindgen(constructor)]
    pub fn new(cache_bytes: usize) -> Result<Self, JsError> {
        let scorer = Scorer::new(Model::built_in()?, cache_bytes);
        Ok(Self { inner: RequestScorer::new(scorer, Policy::default()), input: Vec::new() })
    }

    pub fn seed(&mut self, seed: u64) {
        self.inner.scorer.seed(seed);
    }

    /// Each list of patterns is one string, with a line for each.
    pub fn configure(&mut self, threshold: u8, log_only: &str, exceptions: Vec<String>) {
        let patterns = |list: &str| list.lines().map(String::from).collect();
        let exceptions = exceptions.iter().map(|list| patterns(list)).collect();
        self.inner.policy = Policy { threshold, log_only: patterns(log_only), exceptions };
    }

    /// Makes the input buffer this long, and returns its address.
    pub fn reserve(&mut self, bytes: usize) -> *mut u8 {
        self.input = vec![0; bytes];
        self.input.as_mut_ptr()
    }

    /// Scores the start of the buffer as one value. Returns a byte for each class.
    #[wasm_bindgen(js_name = scoreValue)]
    pub fn score_value(&mut self, length: usize) -> u32 {
        pack(self.inner.scorer.score(&self.input[..length]))
    }

    /// The buffer holds the four sections whose lengths are given. `head` is lines of text, in the
    /// order read below. Returns a byte for each class, and whether there are findings to take.
    #[wasm_bindgen(js_name = scoreRequest)]
    pub fn score_request(
        &mut self,
        head: usize,
        exceptions: usize,
        prefix: usize,
        undecoded: usize,
        truncated: bool,
    ) -> u32 {
        let (head, rest) = self.input.split_at(head);
        let (exceptions, rest) = rest.split_at(exceptions);
        let (prefix, rest) = rest.split_at(prefix);
        let [path, query, cookie, user_agent, referer, content_type, raw_path] =
            merlon_score::fields::lines(head);
        let body = Body { content_type, prefix, truncated, undecoded: &rest[..undecoded] };
        let request = Request { path, raw_path, query, cookie, user_agent, referer, body, exceptions };
        let scores = pack(self.inner.score(&request));
        if self.inner.has_findings() { scores | HAS_FINDINGS } else { scores }
    }

    /// The score, class, field, start and end, then the excerpt's three parts if it has one.
    /// Empty if the last request has no such finding.
    #[wasm_bindgen(js_name = takeFinding)]
    pub fn take_finding(&mut self, log_only: bool) -> Vec<String> {
        let Some(Finding { score, attack, field, span, excerpt }) = self.inner.take_finding(log_only) else {
            return Vec::new();
        };
        let facts =
            [score.to_string(), attack.name().into(), field, span.start.to_string(), span.end.to_string()];
        let excerpt = excerpt.into_iter().flat_map(|text| [text.before, text.matched, text.after]);
        facts.into_iter().chain(excerpt).collect()
    }

    /// Hits, misses, entries and bytes.
    #[wasm_bindgen(js_name = cacheStats)]
    pub fn cache_stats(&self) -> Vec<f64> {
        let stats = self.inner.scorer.cache_stats();
        vec![stats.hits as f64, stats.misses as f64, stats.entries as f64, stats.bytes as f64]
    }
}

fn pack(scores: Scores) -> u32 {
    u32::from_le_bytes(scores.0)
}
