//! Scores one value in three stages: unwrap it, weigh each part's n-grams, and confirm the suspects.

use crate::attack::{ATTACKS, Attack, Marks, Scores};
use crate::confirm::{Evidence, Strength, is_telling_name, nosql, shell};
use crate::fields::Field;
use crate::finding::MAX_MATCH_BYTES;
use crate::lru::{CacheStats, Lru};
use crate::model::{ATTACK_SCORE, CLASSES, Model};
use crate::normalise::{self, LONGEST_READ_TWICE};
use crate::suspicion::Suspicion;
use crate::unwrap::{Buffers, Wrapper, may_have_parts, unwrap};
use merlon_simd::{find, make_lowercase};
use std::ops::Range;

/// As in `;id`.
const SHORTEST_ATTACK: usize = 3;
/// A value is unwrapped this many times at most. What is left is scored as it stands.
const MAX_DEPTH: usize = 4;
/// A name, a number or a token of up to this length is looked up, and not weighed.
const LONGEST_NAME: usize = 15;
/// How many tokens the tokenisers of the model's classes may read for one request. When that is spent,
/// the model's verdict stands, so that a heap of decoys neither hides an attack nor takes long.
const ALLOWANCE: usize = 120_000;
/// Faint suspicion leaves this much of it alone, so that honest text does not run out.
const KEPT_FOR_STRONG: usize = 80_000;
/// What starting a tokeniser costs, in tokens.
const START_COST: usize = 24;
const OVERWHELMED: &str = "resembles one, in a request with too many suspects to confirm";
/// How many tokens the model weighs for one request. No head and body have so many, unless the body is
/// dense with signs and made to be read in two ways.
const MOST_TOKENS: usize = 200_000;
const TOO_DENSE: &str = "is in a body with more than one meaning, and too much to read in each";
/// The most that sure evidence scores, whatever the model says.
const SURE_SCORE: u8 = 10;
/// An operator that only compares. It has a score of its own, so that a field's name can excuse it.
const OPERATOR_SCORE: u8 = 15;
/// The highest score of a suspect that was not confirmed.
const SUSPECT_SCORE: u8 = 50;

/// Why a value got its score in one class.
#[derive(Clone)]
pub struct Lead {
    pub attack: Attack,
    score: u8,
    /// None for resemblance alone.
    reason: Option<&'static str>,
    wrappers: Vec<Wrapper>,
    /// The start of the text that did it, decoded and in lower case.
    text: Vec<u8>,
}

impl Lead {
    fn none(attack: Attack) -> Self {
        Self { attack, score: u8::MAX, reason: None, wrappers: Vec::new(), text: Vec::new() }
    }

    #[must_use]
    pub fn sentence(&self) -> String {
        let mut wrappers: Vec<&str> = self.wrappers.iter().rev().map(|wrapper| wrapper.words()).collect();
        wrappers.dedup();
        let place =
            if wrappers.is_empty() { String::new() } else { format!("inside {}, ", wrappers.join(" in ")) };
        format!("{place}it {}", self.reason.unwrap_or("resembles one, but was not confirmed"))
    }
}

/// The lead of each class for the value in hand.
struct Leads {
    by_class: [Lead; ATTACKS],
    /// A bit for each of them that is not left over from an earlier value.
    fresh: u16,
    /// Around the part that is being scored.
    wrappers: Vec<Wrapper>,
}

impl Leads {
    fn note(&mut self, attack: Attack, score: u8, evidence: &Evidence, text: &[u8]) {
        let (lead, bit) = (&mut self.by_class[attack as usize], 1 << attack as usize);
        if self.fresh & bit == 0 || score < lead.score {
            self.fresh |= bit;
            (lead.score, lead.reason) = (score, Some(evidence.reason));
            lead.wrappers.clone_from(&self.wrappers);
            let text = text.get(evidence.span.clone()).unwrap_or(text);
            text[..text.len().min(MAX_MATCH_BYTES)].clone_into(&mut lead.text);
            make_lowercase(&mut lead.text);
        }
    }
}

pub struct Scorer {
    suspicion: Suspicion,
    cache: Lru,
    /// One for each level of unwrapping, unless that is under way.
    buffers: [Option<Box<Buffers>>; MAX_DEPTH],
    lowered: Vec<u8>,
    leads: Leads,
    was_cached: bool,
    allowance: usize,
    tokens: usize,
    /// Whether the allowance has cut any work short.
    is_hurried: bool,
}

impl Scorer {
    /// `cache_bytes` bounds the LRU of results; 0 turns it off.
    #[must_use]
    pub fn new(model: Model, cache_bytes: usize) -> Self {
        Self {
            suspicion: Suspicion::new(model),
            cache: Lru::new(cache_bytes),
            buffers: std::array::from_fn(|_| Some(Box::default())),
            lowered: Vec::new(),
            leads: Leads { by_class: Attack::ALL.map(Lead::none), fresh: 0, wrappers: Vec::new() },
            was_cached: false,
            allowance: ALLOWANCE,
            tokens: 0,
            is_hurried: false,
        }
    }

    /// Keys the LRU's hash, and empties it.
    pub fn seed(&mut self, seed: u64) {
        self.cache.seed(seed);
    }

    #[must_use]
    pub fn cache_stats(&self) -> CacheStats {
        self.cache.stats()
    }

    /// Scores a value that stands alone.
    pub fn score(&mut self, value: &[u8]) -> Scores {
        self.renew_allowance();
        self.score_cached(value)
    }

    /// Whether the request in hand has had more suspects than could be confirmed.
    #[must_use]
    pub fn is_hurried(&self) -> bool {
        self.is_hurried
    }

    /// Starts another request.
    pub fn renew_allowance(&mut self) {
        (self.allowance, self.tokens, self.is_hurried) = (ALLOWANCE, 0, false);
        self.suspicion.allow_second_readings(true);
    }

    /// Scores a value of the request in hand, and what its name makes of it.
    #[inline]
    pub fn score_field(&mut self, field: Field) -> Scores {
        let scores = self.score_cached(field.value);
        self.with_name(scores, field)
    }

    #[inline]
    fn score_cached(&mut self, value: &[u8]) -> Scores {
        (self.leads.fresh, self.was_cached) = (0, false);
        let Some(hash) = self.cache.hash(value) else { return self.score_parts(value) };
        if let Some(scores) = self.cache.get(hash, value) {
            self.was_cached = true;
            return scores;
        }
        let scores = self.score_parts(value);
        if !self.is_hurried {
            self.cache.insert(hash, value, scores);
        }
        scores
    }

    /// Why the field that was scored last got its score in this class.
    pub fn lead(&mut self, field: Field, attack: Attack) -> Lead {
        if std::mem::take(&mut self.was_cached) {
            // The LRU holds only short values that were scored at leisure.
            let before = (self.allowance, self.tokens);
            (self.allowance, self.tokens) = (ALLOWANCE, 0);
            self.score_parts(field.value);
            (self.allowance, self.tokens) = before;
        }
        let lead = &self.leads.by_class[attack as usize];
        if self.leads.fresh >> attack as usize & 1 == 1 { lead.clone() } else { Lead::none(attack) }
    }

    /// The bytes of a value that a lead is about. That is all of them, if they cannot be told apart.
    pub fn locate(&mut self, lead: &Lead, value: &[u8]) -> Range<usize> {
        match lead.reason {
            Some(OVERWHELMED | TOO_DENSE) => 0..value.len(),
            Some(_) => normalise::locate(value, &lead.text).unwrap_or(0..value.len()),
            None if (lead.attack as usize) < CLASSES => self.suspicion.locate(value, lead.attack),
            None => 0..value.len(),
        }
    }

    #[inline]
    fn with_name(&mut self, mut scores: Scores, field: Field) -> Scores {
        let score = &mut scores.0[Attack::Nosqli as usize];
        if let Some(evidence) = nosql::operator_in_name(field.name, field.value) {
            *score = confirmed(*score, &evidence);
            self.leads.note(Attack::Nosqli, *score, &evidence, field.value);
        }
        if *score == OPERATOR_SCORE && nosql::is_filter(field.name) {
            *score = SUSPECT_SCORE;
        }
        let score = &mut scores.0[Attack::Rce as usize];
        if *score <= ATTACK_SCORE && !self.is_hurried && shell::is_field_list(field.name, field.value) {
            *score = SUSPECT_SCORE;
        }
        scores
    }

    #[inline]
    fn score_parts(&mut self, value: &[u8]) -> Scores {
        if value.len() < SHORTEST_ATTACK {
            return Scores::CLEAN;
        }
        let marks = Marks::of(value);
        let (of_parts, is_replaced) = if may_have_parts(value, marks) {
            self.score_unwrapped(value, marks)
        } else {
            (Scores::CLEAN, false)
        };
        if is_replaced || value.len() <= LONGEST_NAME && !marks.has_syntax() && !is_telling_name(value) {
            return of_parts;
        }
        of_parts.worst(self.score_text(value, marks))
    }

    /// Also says whether the parts stand for the whole.
    fn score_unwrapped(&mut self, value: &[u8], marks: Marks) -> (Scores, bool) {
        let (depth, mut scores) = (self.leads.wrappers.len(), Scores::CLEAN);
        let Some(mut buffers) = self.buffers.get_mut(depth).and_then(Option::take) else {
            return (scores, false);
        };
        let is_replaced = unwrap(value, marks, &mut buffers, &mut |wrapper, part| {
            self.leads.wrappers.push(wrapper);
            let found = self.score_parts(part.value);
            scores = scores.worst(self.with_name(found, part));
            self.leads.wrappers.pop();
        });
        self.buffers[depth] = Some(buffers);
        (scores, is_replaced)
    }

    fn score_text(&mut self, text: &[u8], marks: Marks) -> Scores {
        if self.tokens + text.len() > MOST_TOKENS && self.tokens > MOST_TOKENS / 3 {
            return self.give_up(Attack::Sqli, ATTACK_SCORE, TOO_DENSE);
        }
        let mut resemblance = Scores::CLEAN;
        resemblance.0[..CLASSES].copy_from_slice(&self.suspicion.scores(text));
        self.tokens += self.suspicion.tokens();
        let decoded = self.suspicion.decoded();
        let rigid = decoded.map_or(marks, Marks::of).classes();
        if text.len() > LONGEST_READ_TWICE && find(decoded.unwrap_or(text), b"/*").is_some() {
            let sql = &mut resemblance.0[Attack::Sqli as usize];
            *sql = (*sql).min(Scores::CLEAN.0[0] - 1);
        }
        if rigid == 0 && resemblance == Scores::CLEAN {
            return resemblance;
        }

        let (mut scores, mut suspected) = (resemblance, 0);
        // An escape may be a disguise, or a decoy that the application never undoes.
        let as_sent = Some(text).filter(|_| decoded.is_some() && text.len() <= LONGEST_READ_TWICE);
        let cost = (self.suspicion.tokens() + START_COST) * (1 + usize::from(as_sent.is_some()));
        for class in (0..CLASSES).filter(|&class| resemblance.0[class] < Scores::CLEAN.0[class]) {
            let is_strong = resemblance.0[class] <= ATTACK_SCORE;
            if self.allowance >= cost + if is_strong { 0 } else { KEPT_FOR_STRONG } {
                self.allowance -= cost;
                suspected |= 1 << class;
            } else {
                self.is_hurried = true;
                self.allowance = self.allowance.saturating_sub(START_COST);
                if is_strong {
                    return self.give_up(Attack::ALL[class], resemblance.0[class], OVERWHELMED);
                }
            }
            scores.0[class] = unconfirmed(resemblance.0[class]);
        }

        let mut confirm = |due: u16, lowered: &[u8]| {
            let mut untried = due;
            while untried != 0 {
                let class = untried.trailing_zeros() as usize;
                untried &= untried - 1;
                let evidence =
                    (scores.0[class] > ATTACK_SCORE).then(|| Attack::ALL[class].confirm(lowered)).flatten();
                if let Some(evidence) = evidence
                    && (evidence.strength == Strength::Sure || resemblance.0[class] <= ATTACK_SCORE)
                    && !(class == Attack::Rce as usize && shell::is_title(text))
                {
                    scores.0[class] = confirmed(resemblance.0[class], &evidence);
                    self.leads.note(Attack::ALL[class], scores.0[class], &evidence, lowered);
                }
            }
        };
        let lowered = &mut self.lowered;
        if let Some(raw) = as_sent.filter(|_| suspected != 0) {
            confirm(suspected, lower(raw, lowered));
        }
        if suspected | rigid != 0 {
            confirm(suspected | rigid, lower(decoded.unwrap_or(text), lowered));
        }
        // A form that was encoded twice still has `+` for its spaces.
        if rigid != 0 && as_sent.is_some() && text.contains(&b'+') && !text.contains(&b' ') {
            lowered.iter_mut().filter(|byte| **byte == b'+').for_each(|byte| *byte = b' ');
            confirm(rigid, lowered);
        }
        self.suspicion.allow_second_readings(!self.is_hurried);
        scores
    }

    /// Nothing more is read, so no class can be vouched for.
    #[cold]
    fn give_up(&mut self, attack: Attack, score: u8, reason: &'static str) -> Scores {
        let (mut scores, score) = (Scores::ATTACK, score.min(ATTACK_SCORE - 1));
        scores.0[attack as usize] = score;
        self.leads.note(attack, score, &Evidence { strength: Strength::Likely, reason, span: 0..0 }, b"");
        self.is_hurried = true;
        scores
    }
}

fn lower<'a>(text: &[u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
    text.clone_into(buffer);
    make_lowercase(buffer);
    buffer
}

fn confirmed(resemblance: u8, evidence: &Evidence) -> u8 {
    match evidence.strength {
        Strength::Sure if evidence.reason == nosql::COMPARES => resemblance.min(OPERATOR_SCORE),
        Strength::Sure => resemblance.min(SURE_SCORE),
        Strength::Likely => resemblance,
    }
}

/// Squeezes 1 to 50 into 21 to 50.
#[inline]
fn unconfirmed(resemblance: u8) -> u8 {
    const FIRST: u16 = ATTACK_SCORE as u16 + 1;
    const LAST: u16 = SUSPECT_SCORE as u16;
    resemblance
        .max((FIRST + u16::from(resemblance.min(SUSPECT_SCORE) - 1) * (LAST - FIRST) / (LAST - 1)) as u8)
}
