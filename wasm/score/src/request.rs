//! Scores every value of a request, and keeps the worst.

use crate::attack::Scores;
use crate::fields::{
    Body, Field, Place, Scratch, Visit, percent_decode, split_body, split_cookies, split_form, split_once,
};
use crate::finding::{Finding, excerpt};
use crate::policy::{Policy, Treatment, write_name};
use crate::scorer::{Lead, Scorer};
use crate::work;
use std::rc::Rc;

/// Finding out whether a value of this length is excepted costs less than scoring it.
const LONG_VALUE: usize = 128;

/// Each part is still encoded, and empty if the request lacks it.
#[derive(Clone, Copy, Default)]
pub struct Request<'a> {
    pub path: &'a [u8],
    /// The path as sent, if normalising or a rewrite changed it.
    pub raw_path: &'a [u8],
    pub query: &'a [u8],
    /// A line of `name:value` for each, with the name in lower case; or the text that `header_bounds` cut up.
    pub headers: &'a [u8],
    /// Where the first name starts, then where each name and each value ends.
    pub header_bounds: &'a [i32],
    pub body: Body<'a>,
    /// The positions of the exceptions that apply.
    pub exceptions: &'a [u16],
}

impl<'a> Request<'a> {
    pub fn each_header(&self, mut visit: impl FnMut(&'a [u8], &'a [u8])) {
        if self.header_bounds.is_empty() {
            let lines = self.headers.split(|&byte| byte == b'\n');
            return lines
                .filter_map(|line| split_once(line, b':'))
                .for_each(|(name, value)| visit(name, value));
        }
        let between = |start: i32, end: i32| &self.headers[start as usize..end as usize];
        for at in self.header_bounds.windows(3).step_by(2) {
            visit(between(at[0], at[1]), between(at[1], at[2]));
        }
    }

    /// Visits each value that would be scored.
    pub fn fields(&self, visit: Visit) {
        split(self, &mut Scratch::default(), &mut Vec::new(), visit);
    }
}

/// The lowest-scoring value so far that reached the threshold.
struct Suspect {
    score: u8,
    lead: Lead,
    place: Place,
    name: String,
    value: Vec<u8>,
}

pub struct RequestScorer {
    pub scorer: Scorer,
    pub policy: Policy,
    scratch: Scratch,
    path: Vec<u8>,
    name: String,
    /// Kept apart, so that an enforced field is never hidden by a worse one that only logs.
    enforced: Option<Suspect>,
    logged: Option<Suspect>,
}

impl RequestScorer {
    #[must_use]
    pub fn new(scorer: Scorer, policy: Policy) -> Self {
        Self {
            scorer,
            policy,
            scratch: Scratch::default(),
            path: Vec::new(),
            name: String::new(),
            enforced: None,
            logged: None,
        }
    }

    /// The lowest scores among the fields that are neither excepted nor log-only.
    pub fn score(&mut self, request: &Request) -> Scores {
        (self.enforced, self.logged) = (None, None);
        self.scorer.start_request(request.query.len() + request.body.prefix.len());
        let mut worst = Scores::CLEAN;
        let is_settled = Rc::clone(&self.scratch.is_settled);
        is_settled.set(false);
        split(request, &mut self.scratch, &mut self.path, &mut |field| {
            if self.enforced.is_some() && self.scorer.is_hurried() && worst == worst.worst(Scores::ATTACK) {
                return is_settled.set(true);
            }
            // An editor's or a notebook's code would use up the tokenisers' allowance for nothing.
            if field.value.len() >= LONG_VALUE && !request.exceptions.is_empty() {
                write_name(field, &mut self.name);
                if self.policy.treatment(&self.name, request.exceptions) == Treatment::Excepted {
                    return;
                }
            }
            let scores = self.scorer.score_field(field);
            if scores == Scores::CLEAN {
                return;
            }
            let score = scores.overall();
            let is_suspect = score <= self.policy.threshold;
            if !is_suspect && worst.worst(scores) == worst {
                return;
            }
            write_name(field, &mut self.name);
            self.scorer.add_work(work::NAME + self.name.len() / 8);
            let slot = match self.policy.treatment(&self.name, request.exceptions) {
                Treatment::Excepted => return,
                Treatment::Logged => &mut self.logged,
                Treatment::Enforced => {
                    worst = worst.worst(scores);
                    &mut self.enforced
                }
            };
            if is_suspect && slot.as_ref().is_none_or(|suspect| score < suspect.score) {
                let (name, value) = (self.name.clone(), field.value.to_vec());
                let lead = self.scorer.lead(field, scores.likeliest());
                *slot = Some(Suspect { score, lead, place: field.place, name, value });
            }
        });
        worst
    }

    /// The score of the last request's log-only finding, if it has one.
    #[must_use]
    pub fn logged_score(&self) -> Option<u8> {
        self.logged.as_ref().map(|suspect| suspect.score)
    }

    /// Explains the last request's worst log-only field, or its worst other field.
    pub fn take_finding(&mut self, log_only: bool) -> Option<Finding> {
        let slot = if log_only { &mut self.logged } else { &mut self.enforced };
        let Suspect { score, lead, place, name, value } = slot.take()?;
        let span = self.scorer.locate(&lead, &value);
        let excerpt = excerpt(place, &name, &value, &span);
        Some(Finding { score, attack: lead.attack, reason: lead.sentence(), field: name, span, excerpt })
    }
}

fn split(request: &Request, scratch: &mut Scratch, buffer: &mut Vec<u8>, visit: Visit) {
    for path in [request.path, request.raw_path] {
        let path = percent_decode(path, false, buffer);
        visit(Field { place: Place::Path, name: b"", value: path });
        // A route hands the end of a path to the application as a value, which may start an attack.
        let odd = path.iter().position(|byte| !byte.is_ascii_alphanumeric() && !b"/_-.".contains(byte));
        if let Some(slash) = odd.and_then(|odd| memchr::memrchr(b'/', &path[..odd])) {
            visit(Field { place: Place::Path, name: b"", value: &path[slash + 1..] });
        }
    }
    split_form(request.query, Place::Query, scratch, visit);
    request.each_header(|name, value| match name {
        b"cookie" => split_cookies(value, scratch, visit),
        _ => visit(Field { place: Place::Header, name, value }),
    });
    if !request.body.prefix.is_empty() || !request.body.undecoded.is_empty() {
        split_body(request.body, scratch, visit);
    }
}
