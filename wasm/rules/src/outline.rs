//! What a text must have for a regex to match it: literals, a length, a prefix, a byte of some class.

use merlon_simd::{ByteClass, equal, find_ignoring_case, find_in_class};

use crate::shape::{ByteSet, Shape};

/// Past this many alternatives, literals are no longer joined to their neighbours.
const MOST_JOINED: usize = 16;
const MOST_FROM_CLASS: usize = 4;
/// A longer literal would filter no better.
const LONGEST_JOINED: usize = 64;

/// A search is some fifty times quicker than a regex, so this many are tried first.
const MOST_SCREENED: usize = 4;

/// Alternatives, in lower case.
type Literals = Vec<Vec<u8>>;

pub struct Outline {
    /// A matching text holds one of these, ignoring ASCII case. None is empty.
    pub literals: Option<Literals>,
    pub shortest: usize,
    pub longest: usize,
    /// Whether its first bytes rule out most texts, sooner than any scan of the whole would.
    pub fails_early: bool,
    /// A matching text starts with this.
    prefix: Box<[u8]>,
    /// A matching text holds one of these bytes.
    class: Option<ByteClass>,
}

impl Outline {
    pub fn of(shape: &Shape) -> Self {
        let at_start = is_anchored(shape, true);
        let (shortest, longest) = lengths(shape);
        let after_start = match shape {
            Shape::Sequence(parts) if matches!(parts[..], [Shape::Start, ..]) => parts.get(1),
            _ => None,
        };
        let fails_early = at_start && !after_start.is_some_and(skips_ahead);
        let class = required_class(shape).filter(|_| !fails_early).map(|(_, set)| {
            set.members().fold(ByteClass::default(), |class, byte| class.with_range(byte, byte))
        });
        Self {
            literals: Known::of(shape).required(),
            shortest,
            longest: if at_start && is_anchored(shape, false) { longest } else { usize::MAX },
            fails_early,
            prefix: match after_start {
                Some(Shape::Text { bytes, ignore_case: false }) => bytes[..].into(),
                _ => Box::default(),
            },
            class,
        }
    }

    /// The literals, where searching for them rules a text out sooner than the regex would.
    pub fn screen(&self) -> Option<&Literals> {
        self.literals.as_ref().filter(|literals| literals.len() <= MOST_SCREENED && !self.fails_early)
    }

    /// False only where the regex cannot match.
    pub fn admits(&self, text: &[u8]) -> bool {
        (self.shortest..=self.longest).contains(&text.len())
            && text.get(..self.prefix.len()).is_some_and(|start| equal(start, &self.prefix))
            && match self.screen() {
                Some(literals) => literals.iter().any(|literal| find_ignoring_case(text, literal).is_some()),
                None => self.class.as_ref().is_none_or(|class| find_in_class(text, class).is_some()),
            }
    }
}

/// Whether every match touches the text's start, or else its end.
fn is_anchored(shape: &Shape, at_start: bool) -> bool {
    match shape {
        Shape::Start => at_start,
        Shape::End => !at_start,
        Shape::Repeat { least, part, .. } => *least > 0 && is_anchored(part, at_start),
        Shape::Sequence(parts) => if at_start { parts.first() } else { parts.last() }
            .is_some_and(|part| is_anchored(part, at_start)),
        Shape::Choice(choices) => choices.iter().all(|choice| is_anchored(choice, at_start)),
        _ => false,
    }
}

/// Of the shortest and the longest match. `usize::MAX` is no bound.
fn lengths(shape: &Shape) -> (usize, usize) {
    match shape {
        Shape::Start | Shape::End | Shape::Look => (0, 0),
        Shape::Text { bytes, .. } => (bytes.len(), bytes.len()),
        Shape::Class(_) => (1, 1),
        Shape::Repeat { least, most, part } => {
            let (shortest, longest) = lengths(part);
            (shortest.saturating_mul(*least), longest.saturating_mul(most.unwrap_or(usize::MAX)))
        }
        Shape::Sequence(parts) => {
            parts.iter().map(lengths).fold((0, 0), |a, b| (a.0.saturating_add(b.0), a.1.saturating_add(b.1)))
        }
        Shape::Choice(choices) => {
            choices.iter().map(lengths).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).unwrap_or_default()
        }
    }
}

/// Whether it is something like `.*`.
fn skips_ahead(shape: &Shape) -> bool {
    matches!(shape, Shape::Repeat { most: None, part, .. } if matches!(**part, Shape::Class(set) if set.count() > 250))
}

/// A guess at the share of texts that hold this literal.
pub fn chance_of(literal: &[u8]) -> f32 {
    0.25f32.powi(literal.len().min(8) as i32 - 1).min(1.0)
}

fn chance_of_any(literals: &Literals) -> f32 {
    literals.iter().map(|literal| chance_of(literal)).sum()
}

enum Known {
    /// Every match is one of these.
    Exactly(Literals),
    /// Every match holds one of these.
    Within(Literals),
    Nothing,
}

impl Known {
    fn of(shape: &Shape) -> Self {
        match shape {
            Shape::Start | Shape::End | Shape::Look => Self::Exactly(vec![Vec::new()]),
            Shape::Text { bytes, .. } => Self::Exactly(vec![bytes.to_ascii_lowercase()]),
            Shape::Class(set) => Self::of_class(*set),
            Shape::Repeat { least, most, part } => match (least, most, Self::of(part)) {
                (0, Some(1), Self::Exactly(mut literals)) => {
                    literals.push(Vec::new());
                    Self::Exactly(literals)
                }
                (0, ..) => Self::Nothing,
                (.., known) => known.required().map_or(Self::Nothing, Self::Within),
            },
            Shape::Sequence(parts) => Self::of_sequence(parts),
            Shape::Choice(choices) => Self::of_choices(choices),
        }
    }

    #[inline(never)]
    fn of_class(set: ByteSet) -> Self {
        // Both cases of a letter count as one.
        if set.count() > 2 * MOST_FROM_CLASS {
            return Self::Nothing;
        }
        let mut members = Literals::new();
        for member in set.members().map(|byte| vec![byte.to_ascii_lowercase()]) {
            if !members.contains(&member) {
                members.push(member);
            }
        }
        if members.len() <= MOST_FROM_CLASS { Self::Exactly(members) } else { Self::Nothing }
    }

    #[inline(never)]
    fn of_choices(choices: &[Shape]) -> Self {
        let mut exact = true;
        let mut all = Vec::new();
        for choice in choices {
            match Self::of(choice) {
                Self::Exactly(literals) => all.extend(literals),
                Self::Within(literals) => {
                    exact = false;
                    all.extend(literals);
                }
                Self::Nothing => return Self::Nothing,
            }
        }
        if exact { Self::Exactly(all) } else { Self::Within(all) }
    }

    /// Joins neighbours that are known exactly into runs, and keeps the rarest thing found.
    #[inline(never)]
    fn of_sequence(parts: &[Shape]) -> Self {
        let mut run: Literals = vec![Vec::new()];
        let mut finished = Vec::new();
        for part in parts {
            match Self::of(part) {
                Self::Exactly(next) if next.len() == 1 && can_join(&run, &next) => {
                    run.iter_mut().for_each(|head| head.extend_from_slice(&next[0]));
                }
                Self::Exactly(next) if can_join(&run, &next) => {
                    run = run
                        .iter()
                        .flat_map(|head| next.iter().map(move |tail| [&head[..], tail].concat()))
                        .collect();
                }
                Self::Exactly(next) => finished.push(Self::Within(std::mem::replace(&mut run, next))),
                other => {
                    finished.extend([Self::Within(std::mem::replace(&mut run, vec![Vec::new()])), other])
                }
            }
        }
        if finished.is_empty() {
            return Self::Exactly(run);
        }
        let candidates = finished.into_iter().chain([Self::Within(run)]).filter_map(Self::required);
        candidates
            .min_by(|a, b| chance_of_any(a).total_cmp(&chance_of_any(b)))
            .map_or(Self::Nothing, Self::Within)
    }

    fn required(self) -> Option<Literals> {
        match self {
            Self::Exactly(literals) | Self::Within(literals) if !literals.iter().any(Vec::is_empty) => {
                Some(literals)
            }
            _ => None,
        }
    }
}

/// Once a run is long enough to be rare, more alternatives would only add needles.
fn can_join(run: &Literals, next: &Literals) -> bool {
    let shortest = run.iter().map(Vec::len).min().unwrap_or(0);
    run.len() * next.len() <= MOST_JOINED && shortest < if next.len() > 1 { 8 } else { LONGEST_JOINED }
}

/// The rarest ASCII class that every match has a member of, with a weight for how common it is.
fn required_class(shape: &Shape) -> Option<(usize, ByteSet)> {
    const COMMON: ByteSet = ByteSet::of(b"  .9AZaz");
    let weighed = |set: ByteSet| (set.count() + 7 * set.count_in(COMMON), set);
    match shape {
        Shape::Text { bytes, ignore_case } => {
            let rare = bytes.iter().find(|byte| byte.is_ascii_punctuation() && !b"/.".contains(byte));
            let byte = *rare.or_else(|| bytes.iter().find(|byte| byte.is_ascii()))?;
            let [one, other] =
                if *ignore_case { [byte.to_ascii_lowercase(), byte.to_ascii_uppercase()] } else { [byte; 2] };
            Some(weighed(ByteSet::of(&[one, one, other, other])))
        }
        Shape::Class(set) if set.is_ascii() => Some(weighed(*set)),
        Shape::Repeat { least: 1.., part, .. } => required_class(part),
        Shape::Sequence(parts) => parts.iter().filter_map(required_class).min_by_key(|&(weight, _)| weight),
        _ => None,
    }
}
