//! Scores one value in three stages: unwrap it, weigh each part's n-grams, and confirm the suspects.

use crate::attack::{ATTACKS, Attack, Marks, Scores};
use crate::boilerplate::is_boilerplate;
use crate::confirm::{Evidence, Strength, is_telling_name, nosql, shell, sql};
use crate::fields::{Field, Place};
use crate::finding::MAX_MATCH_BYTES;
use crate::lru::{CacheStats, Lru};
use crate::memo::{self, Memo};
use crate::model::{ATTACK_SCORE, CLASSES, Model};
use crate::normalise::{self, LONGEST_READ_TWICE};
use crate::suspicion::Suspicion;
use crate::unwrap::{Buffers, Wrapper, may_have_parts, unwrap};
use crate::work::{self, Work};
use merlon_simd::fold::{find_byte, padded};
use merlon_simd::{find, make_lowercase};
use std::ops::Range;

/// As in `;id`.
const SHORTEST_ATTACK: usize = 3;
/// A value is unwrapped this many times at most. What is left is scored as it stands.
const MAX_DEPTH: usize = 4;
/// A name, a number or a token of up to this length is looked up, and not weighed.
const LONGEST_NAME: usize = 15;
// worker/firewall/attack-score.ts knows these two by the words that they share.
const OVERWHELMED: &str = "resembles one, in a request with too many suspects to confirm";
const TOO_DENSE: &str = "is in a request with too many values and signs to read them all";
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
    /// None if the LRU is off.
    memo: Option<Memo>,
    /// One for each level of unwrapping, unless that is under way.
    buffers: [Option<Box<Buffers>>; MAX_DEPTH],
    lowered: Vec<u8>,
    leads: Leads,
    was_cached: bool,
    work: Work,
    /// How many times the caps have cut the work on this request short.
    cuts: usize,
}

impl Scorer {
    /// `cache_bytes` bounds the LRU of results; 0 turns it off.
    #[must_use]
    pub fn new(model: Model, cache_bytes: usize) -> Self {
        Self {
            suspicion: Suspicion::new(model),
            cache: Lru::new(cache_bytes),
            memo: (cache_bytes > 0).then(Memo::default),
            buffers: std::array::from_fn(|_| Some(Box::default())),
            lowered: Vec::new(),
            leads: Leads { by_class: Attack::ALL.map(Lead::none), fresh: 0, wrappers: Vec::new() },
            was_cached: false,
            work: Work::of_request(0),
            cuts: 0,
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
        self.start_request(value.len());
        self.score_cached(value, false)
    }

    /// Whether the request in hand has had more suspects than could be confirmed.
    #[must_use]
    pub fn is_hurried(&self) -> bool {
        self.cuts > 0
    }

    /// Counts work that is done on the request in hand outside the scorer.
    pub(crate) fn add_work(&mut self, price: usize) {
        self.work.add(price);
    }

    /// Starts another request, of about this many bytes.
    pub(crate) fn start_request(&mut self, bytes: usize) {
        (self.work, self.cuts) = (Work::of_request(bytes), 0);
    }

    /// Scores a value of the request in hand, and what its name makes of it.
    #[inline]
    pub fn score_field(&mut self, field: Field) -> Scores {
        let scores = self.score_cached(field.value, field.place == Place::Header);
        self.with_name(scores, field)
    }

    /// A header may score otherwise than the same text elsewhere, so it is kept under another key.
    #[inline]
    fn score_cached(&mut self, value: &[u8], is_header: bool) -> Scores {
        (self.leads.fresh, self.was_cached) = (0, false);
        self.work.add_field(value.len());
        if value.len() < SHORTEST_ATTACK {
            return Scores::CLEAN;
        }
        if !self.work.has(0) {
            return self.give_up(Attack::Sqli, ATTACK_SCORE, TOO_DENSE);
        }
        let cuts = self.cuts;
        let key = (value.len() <= memo::LONGEST).then(|| Memo::key(value, is_header));
        let hash =
            if key.is_none() { self.cache.hash(value).map(|hash| hash ^ u32::from(is_header)) } else { None };
        let cached = match (key, hash) {
            (Some(key), _) => self.memo.as_ref().and_then(|memo| memo.get(key)),
            (_, hash) => hash.and_then(|hash| self.cache.get(hash, value)),
        };
        if let Some(scores) = cached {
            self.was_cached = true;
            return scores;
        }
        let scores = if is_header && is_boilerplate(value) { Scores::CLEAN } else { self.score_parts(value) };
        match (key, &mut self.memo, hash) {
            _ if self.cuts != cuts => {}
            (Some(key), Some(memo), _) => memo.insert(key, scores),
            (.., Some(hash)) => {
                self.work.add(work::CACHING);
                self.cache.insert(hash, value, scores);
            }
            _ => {}
        }
        scores
    }

    /// Why the field that was scored last got its score in this class.
    pub fn lead(&mut self, field: Field, attack: Attack) -> Lead {
        if std::mem::take(&mut self.was_cached) {
            // Only short values that were scored in full are kept.
            let before = std::mem::replace(&mut self.work, Work::of_request(0));
            self.score_parts(field.value);
            self.work = before;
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
    fn with_name(&mut self, scores: Scores, field: Field) -> Scores {
        let end = &field.name[field.name.len().saturating_sub(16)..];
        if scores.0[Attack::Nosqli as usize].min(scores.0[Attack::Rce as usize]) > ATTACK_SCORE
            && find_byte(end, b'$').is_none()
        {
            return scores;
        }
        self.judge_name(scores, field)
    }

    #[inline(never)]
    fn judge_name(&mut self, mut scores: Scores, field: Field) -> Scores {
        self.work.add(work::NAME);
        let score = &mut scores.0[Attack::Nosqli as usize];
        if let Some(evidence) = nosql::operator_in_name(field.name, field.value) {
            *score = confirmed(*score, &evidence);
            self.leads.note(Attack::Nosqli, *score, &evidence, field.value);
        }
        if *score == OPERATOR_SCORE && nosql::is_filter(field.name) {
            *score = SUSPECT_SCORE;
        }
        let score = &mut scores.0[Attack::Rce as usize];
        if *score <= ATTACK_SCORE && self.cuts == 0 && shell::is_field_list(field.name, field.value) {
            *score = SUSPECT_SCORE;
        }
        scores
    }

    #[inline(never)]
    fn score_parts(&mut self, value: &[u8]) -> Scores {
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
    #[inline(never)]
    fn score_unwrapped(&mut self, value: &[u8], marks: Marks) -> (Scores, bool) {
        if !self.work.pay_to_unwrap(value.len()) {
            return (self.give_up(Attack::Sqli, ATTACK_SCORE, TOO_DENSE), true);
        }
        let (depth, mut scores) = (self.leads.wrappers.len(), Scores::CLEAN);
        let Some(mut buffers) = self.buffers.get_mut(depth).and_then(Option::take) else {
            return (scores, false);
        };
        let unread = self.work.begin_parts(value.len());
        let is_replaced = unwrap(value, marks, &mut buffers, &mut |wrapper, part| {
            self.leads.wrappers.push(wrapper);
            let bytes = part.value.len();
            let price = if wrapper == Wrapper::Base64 { work::BASE64 + bytes / 4 } else { work::PART };
            self.work.add_part(price, bytes);
            let found =
                if part.value.len() < SHORTEST_ATTACK { Scores::CLEAN } else { self.score_parts(part.value) };
            scores = scores.worst(self.with_name(found, part));
            self.leads.wrappers.pop();
        });
        self.work.end_parts(unread);
        self.buffers[depth] = Some(buffers);
        (scores, is_replaced)
    }

    #[inline(never)]
    fn score_text(&mut self, text: &[u8], marks: Marks) -> Scores {
        if !self.work.may_weigh(text) {
            return self.give_up(Attack::Sqli, ATTACK_SCORE, TOO_DENSE);
        }
        let mut resemblance = Scores::CLEAN;
        resemblance.0[..CLASSES].copy_from_slice(&self.suspicion.scores(text));
        self.work.add_weighing(text.len(), self.suspicion.tokens(), self.suspicion.looks());
        let decoded = self.suspicion.decoded();
        let rigid = decoded.map_or(marks, Marks::of).classes();
        if text.len() > LONGEST_READ_TWICE && find(decoded.unwrap_or(text), b"/*").is_some() {
            let sql = &mut resemblance.0[Attack::Sqli as usize];
            *sql = (*sql).min(Scores::CLEAN.0[0] - 1);
        }
        if rigid == 0 && resemblance == Scores::CLEAN {
            return resemblance;
        }
        self.confirm(text, resemblance, rigid)
    }

    /// `rigid` has a bit for each class that the text's bytes mark.
    #[inline(never)]
    fn confirm(&mut self, text: &[u8], resemblance: Scores, rigid: u16) -> Scores {
        let decoded = self.suspicion.decoded();
        let (mut scores, mut suspected) = (resemblance, 0);
        // An escape may be a disguise, or a decoy that the application never undoes.
        let as_sent = Some(text).filter(|_| decoded.is_some() && text.len() <= LONGEST_READ_TWICE);
        // A form that was encoded twice still has `+` for its spaces. One alone may be a password's.
        let has_pluses = text.len() <= LONGEST_READ_TWICE
            && find_byte(text, b'+').is_some_and(|at| as_sent.is_some() || text[at + 1..].contains(&b'+'))
            && find_byte(text, b' ').is_none();
        let (tokens, readings) =
            (self.suspicion.tokens(), 1 + usize::from(as_sent.is_some()) + usize::from(has_pluses));
        self.work.add_rigid(rigid, text.len(), tokens);
        // Strong suspects pay first, since the request is blocked if they cannot.
        for is_strong in [true, false] {
            for (class, score) in resemblance.0.into_iter().enumerate().take(CLASSES) {
                if score == Scores::CLEAN.0[class] || is_strong != (score <= ATTACK_SCORE) {
                    continue;
                }
                if self.work.pay_to_confirm(class, decoded.unwrap_or(text), tokens, readings, is_strong) {
                    suspected |= 1 << class;
                } else if is_strong {
                    return self.give_up(Attack::ALL[class], score, OVERWHELMED);
                } else {
                    self.cuts += 1;
                }
                scores.0[class] = unconfirmed(score);
            }
        }

        let mut confirm = |due: u16, lowered: &[u8]| {
            let mut untried = due;
            while untried != 0 {
                let class = untried.trailing_zeros() as usize;
                untried &= untried - 1;
                let evidence = match Attack::ALL[class] {
                    _ if scores.0[class] <= ATTACK_SCORE => None,
                    Attack::Sqli if resemblance.0[class] > ATTACK_SCORE => sql::confirm_surely(lowered),
                    attack => attack.confirm(lowered),
                };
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
        if has_pluses && suspected | rigid != 0 {
            lowered.iter_mut().filter(|byte| **byte == b'+').for_each(|byte| *byte = b' ');
            self.work.add_rigid(rigid, text.len(), tokens);
            confirm(suspected | rigid, lowered);
        }
        scores
    }

    /// Nothing more is read, so no class can be vouched for.
    #[cold]
    fn give_up(&mut self, attack: Attack, score: u8, reason: &'static str) -> Scores {
        let (mut scores, score) = (Scores::ATTACK, score.min(ATTACK_SCORE - 1));
        scores.0[attack as usize] = score;
        self.leads.note(attack, score, &Evidence { strength: Strength::Likely, reason, span: 0..0 }, b"");
        self.cuts += 1;
        scores
    }
}

fn lower<'a>(text: &[u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
    buffer.clear();
    if text.len() <= 16 {
        buffer.extend_from_slice(&padded(text).map(|byte| byte.to_ascii_lowercase()));
        buffer.truncate(text.len());
    } else {
        buffer.extend_from_slice(text);
        make_lowercase(buffer);
    }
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
