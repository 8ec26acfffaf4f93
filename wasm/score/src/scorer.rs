//! Scores one value in three stages: unwrap it, weigh each part's n-grams, and confirm the suspects.

use crate::attack::{ATTACKS, Attack, Scores, marked_classes};
use crate::confirm::{Evidence, Strength, nosql};
use crate::fields::Field;
use crate::finding::MAX_MATCH_BYTES;
use crate::lru::{CacheStats, Lru};
use crate::model::{ATTACK_SCORE, CLASSES, Model};
use crate::normalise;
use crate::suspicion::Suspicion;
use crate::unwrap::{Buffers, Wrapper, unwrap};
use merlon_simd::make_lowercase;
use std::ops::Range;

/// As in `;id`.
const SHORTEST_ATTACK: usize = 3;
/// A value is unwrapped this many times at most. What is left is scored as it stands.
const MAX_DEPTH: usize = 4;
/// The tokenisers read a value that the model gives less than this in their class.
const FAINT_SUSPICION: u8 = 100;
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
    /// One for each level of unwrapping that is not under way.
    buffers: Vec<Buffers>,
    lowered: Vec<u8>,
    leads: Leads,
    was_cached: bool,
}

impl Scorer {
    /// `cache_bytes` bounds the LRU of results; 0 turns it off.
    #[must_use]
    pub fn new(model: Model, cache_bytes: usize) -> Self {
        Self {
            suspicion: Suspicion::new(model),
            cache: Lru::new(cache_bytes),
            buffers: std::iter::repeat_with(Buffers::default).take(MAX_DEPTH).collect(),
            lowered: Vec::new(),
            leads: Leads { by_class: Attack::ALL.map(Lead::none), fresh: 0, wrappers: Vec::new() },
            was_cached: false,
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

    #[inline]
    pub fn score(&mut self, value: &[u8]) -> Scores {
        (self.leads.fresh, self.was_cached) = (0, false);
        let hash = self.cache.hash(value);
        if let Some(scores) = hash.and_then(|hash| self.cache.get(hash, value)) {
            self.was_cached = true;
            return scores;
        }
        let scores = self.score_parts(value);
        if let Some(hash) = hash {
            self.cache.insert(hash, value, scores);
        }
        scores
    }

    /// Scores a value, and what its name makes of it.
    #[inline]
    pub fn score_field(&mut self, field: Field) -> Scores {
        let scores = self.score(field.value);
        self.with_name(scores, field)
    }

    /// Why the field that was scored last got its score in this class.
    pub fn lead(&mut self, field: Field, attack: Attack) -> Lead {
        if std::mem::take(&mut self.was_cached) {
            self.score_parts(field.value);
        }
        let lead = &self.leads.by_class[attack as usize];
        if self.leads.fresh >> attack as usize & 1 == 1 { lead.clone() } else { Lead::none(attack) }
    }

    /// The bytes of a value that a lead is about. That is all of them, if they cannot be told apart.
    pub fn locate(&mut self, lead: &Lead, value: &[u8]) -> Range<usize> {
        match lead.reason {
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
        scores
    }

    fn score_parts(&mut self, value: &[u8]) -> Scores {
        let mut scores = Scores::CLEAN;
        if value.len() < SHORTEST_ATTACK {
            return scores;
        }
        if let Some(mut buffers) = self.buffers.pop() {
            let is_replaced = unwrap(value, &mut buffers, &mut |wrapper, part| {
                self.leads.wrappers.push(wrapper);
                let found = self.score_parts(part.value);
                scores = scores.worst(self.with_name(found, part));
                self.leads.wrappers.pop();
            });
            self.buffers.push(buffers);
            if is_replaced {
                return scores;
            }
        }
        scores.worst(self.score_text(value))
    }

    fn score_text(&mut self, text: &[u8]) -> Scores {
        let mut resemblance = Scores::CLEAN;
        resemblance.0[..CLASSES].copy_from_slice(&self.suspicion.scores(text));
        let decoded = self.suspicion.decoded();
        let suspected = (0..CLASSES)
            .fold(0, |bits, class| bits | u16::from(resemblance.0[class] < FAINT_SUSPICION) << class);
        let mut due = suspected | marked_classes(decoded.unwrap_or(text));
        let mut scores = Scores(resemblance.0.map(unconfirmed));

        // An escape may be a disguise, or a decoy that the application never undoes.
        for reading in [decoded, Some(text)].into_iter().flatten() {
            if due == 0 {
                break;
            }
            reading.clone_into(&mut self.lowered);
            make_lowercase(&mut self.lowered);
            let mut untried = due;
            while untried != 0 {
                let class = untried.trailing_zeros() as usize;
                untried &= untried - 1;
                let Some(evidence) = Attack::ALL[class].confirm(&self.lowered) else { continue };
                if evidence.strength == Strength::Sure || resemblance.0[class] <= ATTACK_SCORE {
                    scores.0[class] = confirmed(resemblance.0[class], &evidence);
                    self.leads.note(Attack::ALL[class], scores.0[class], &evidence, &self.lowered);
                    due &= !(1 << class);
                }
            }
            due &= suspected;
        }
        scores
    }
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
