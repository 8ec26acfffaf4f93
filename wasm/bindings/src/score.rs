//! Exports of the attack scorer. Each call reads one buffer, and leaves a score for each class at its start.

use merlon_score::fields::{Body, Field, Place};
use merlon_score::{ATTACKS, Finding, Model, Policy, Request, RequestScorer, Scorer, Scores};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::request::{RequestWire, describe};

#[wasm_bindgen]
pub struct AttackScorer {
    inner: RequestScorer,
    input: Vec<u8>,
    exceptions: Vec<u16>,
}

#[wasm_bindgen]
impl AttackScorer {
    #[wasm_bindgen(constructor)]
    pub fn new(cache_bytes: usize) -> Self {
        let inner = RequestScorer::new(Scorer::new(Model::shipped(), cache_bytes), Policy::default());
        Self { inner, input: Vec::new(), exceptions: Vec::new() }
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

    /// What must be written to the wire for [`Self::score_request`].
    pub fn inputs(&self) -> Vec<String> {
        use merlon_rules::Field::{Body, BodyTruncated, Headers, Path, Query, RawPath};
        describe(&[Path, RawPath, Query, Headers, Body, BodyTruncated])
    }

    /// The buffer starts with the positions of this many exceptions, of two bytes each. Returns the lowest of the
    /// scores and of any log-only finding's.
    #[wasm_bindgen(js_name = scoreRequest)]
    pub fn score_request(&mut self, wire: &RequestWire, exceptions: usize, threshold: u8) -> u8 {
        use merlon_rules::Field::{BodyTruncated, Headers, Path, Query, RawPath};
        let RequestWire(wire) = wire;
        self.exceptions.clear();
        self.exceptions
            .extend(self.input.as_chunks().0[..exceptions].iter().copied().map(u16::from_le_bytes));
        let (path, raw_path) = (wire.text(Path), wire.text(RawPath));
        // Normalising makes a backslash a slash, so no origin sees one, and it is no sign of an attack by itself.
        let as_slash = |&byte: &u8| if byte == b'\\' { b'/' } else { byte };
        let raw_path = if merlon_simd::equal(raw_path, path) {
            Vec::new()
        } else {
            raw_path.iter().map(as_slash).collect()
        };
        let mut request = Request {
            path,
            raw_path: &raw_path,
            query: wire.text(Query),
            headers: &wire.bytes,
            header_bounds: wire.bounds(Headers),
            body: Body {
                content_type: b"",
                prefix: wire.body(),
                truncated: wire.holds(BodyTruncated),
                undecoded: wire.undecoded_body(),
            },
            exceptions: &self.exceptions,
        };
        if !request.body.prefix.is_empty() || !request.body.undecoded.is_empty() {
            let mut content_type = &b""[..];
            request.each_header(|name, value| {
                if name == b"content-type" {
                    content_type = value
                }
            });
            request.body.content_type = content_type;
        }
        self.inner.policy.threshold = threshold;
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
