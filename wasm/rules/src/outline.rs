//! What a text must have for a regex to match it: literals, a length, a prefix, a byte of some class.

use merlon_simd::{ByteClass, equal, find_ignoring_case, find_in_class};
use regex_syntax::hir::{Class, Hir, HirKind, Look};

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
    pub fn of(hir: &Hir) -> Self {
        let properties = hir.properties();
        let at_start = properties.look_set_prefix().contains(Look::Start);
        let whole = at_start && properties.look_set_suffix().contains(Look::End);
        let fails_early = at_start && !skips_ahead(hir);
        Self {
            fails_early,
            prefix: match hir.kind() {
                HirKind::Concat(parts) => match (parts[0].kind(), parts[1].kind()) {
                    (HirKind::Look(Look::Start), HirKind::Literal(literal)) => literal.0.clone(),
                    _ => Box::default(),
                },
                _ => Box::default(),
            },
            literals: Known::of(hir).required(),
            shortest: properties.minimum_len().unwrap_or(0),
            longest: properties.maximum_len().filter(|_| whole).unwrap_or(usize::MAX),
            class: required_class(hir).filter(|_| !fails_early).map(|(_, class)| class),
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

/// Whether it starts with something like `.*`, once past its anchors.
fn skips_ahead(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Capture(capture) => skips_ahead(&capture.sub),
        HirKind::Concat(parts) => {
            parts.iter().find(|part| !matches!(part.kind(), HirKind::Look(_))).is_some_and(skips_ahead)
        }
        HirKind::Repetition(repetition) if repetition.max.is_none() => match repetition.sub.kind() {
            HirKind::Class(Class::Bytes(class)) => class.iter().map(|range| range.len()).sum::<usize>() > 250,
            HirKind::Class(Class::Unicode(class)) => class.iter().any(|range| range.len() > 1 << 16),
            _ => false,
        },
        _ => false,
    }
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
    fn of(hir: &Hir) -> Self {
        match hir.kind() {
            HirKind::Empty | HirKind::Look(_) => Self::Exactly(vec![Vec::new()]),
            HirKind::Literal(literal) => Self::Exactly(vec![literal.0.to_ascii_lowercase()]),
            HirKind::Class(class) => Self::of_class(class),
            HirKind::Capture(capture) => Self::of(&capture.sub),
            HirKind::Repetition(repetition) => {
                match (repetition.min, repetition.max, Self::of(&repetition.sub)) {
                    (0, Some(1), Self::Exactly(literals)) => {
                        Self::Exactly([literals, vec![Vec::new()]].concat())
                    }
                    (0, ..) => Self::Nothing,
                    (.., known) => known.required().map_or(Self::Nothing, Self::Within),
                }
            }
            HirKind::Concat(parts) => Self::of_sequence(parts),
            HirKind::Alternation(choices) => Self::of_choices(choices),
        }
    }

    #[inline(never)]
    fn of_class(class: &Class) -> Self {
        // Both cases of each letter, and one more to show that there are too many.
        let enough = 2 * MOST_FROM_CLASS + 1;
        let mut members = Literals::new();
        let mut add = |member: &[u8]| {
            if !members.iter().any(|known| known.eq_ignore_ascii_case(member)) {
                members.push(member.to_ascii_lowercase());
            }
        };
        match class {
            Class::Bytes(class) => {
                class
                    .iter()
                    .flat_map(|range| range.start()..=range.end())
                    .take(enough)
                    .for_each(|byte| add(&[byte]));
            }
            Class::Unicode(class) => {
                let characters = class.iter().flat_map(|range| range.start()..=range.end());
                characters.take(enough).for_each(|each| add(each.encode_utf8(&mut [0; 4]).as_bytes()));
            }
        }
        if members.len() <= MOST_FROM_CLASS { Self::Exactly(members) } else { Self::Nothing }
    }

    #[inline(never)]
    fn of_choices(choices: &[Hir]) -> Self {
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
    fn of_sequence(parts: &[Hir]) -> Self {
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
fn required_class(hir: &Hir) -> Option<(usize, ByteClass)> {
    let weight = |byte: u8| if byte.is_ascii_alphanumeric() || b" /.".contains(&byte) { 8 } else { 1 };
    match hir.kind() {
        HirKind::Literal(literal) => {
            let rarest = literal.0.iter().copied().filter(u8::is_ascii).min_by_key(|&byte| weight(byte))?;
            Some((weight(rarest), ByteClass::of(&[rarest])))
        }
        HirKind::Class(Class::Bytes(class)) if class.is_ascii() => {
            let members: Vec<u8> = class.iter().flat_map(|range| range.start()..=range.end()).collect();
            Some((members.iter().copied().map(weight).sum(), ByteClass::of(&members)))
        }
        HirKind::Capture(capture) => required_class(&capture.sub),
        HirKind::Repetition(repetition) if repetition.min > 0 => required_class(&repetition.sub),
        HirKind::Concat(parts) => parts.iter().filter_map(required_class).min_by_key(|&(weight, _)| weight),
        _ => None,
    }
}
