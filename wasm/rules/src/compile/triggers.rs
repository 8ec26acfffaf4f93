//! What must be found in a value for a condition to hold.

use merlon_simd as simd;

use super::cost::Searches;
use crate::address::{self, Number};
use crate::fields::Field;
use crate::functions::Function;
use crate::outline::{Outline, chance_of};
use crate::sets::Set;
use crate::syntax::{Bytes, Index, Literal, Node, NodeId, Order, Syntax, Test};
use crate::wildcard::Wildcard;

/// A larger set is probed where it lies rather than copied into an index.
const MOST_KEYS_FROM_A_SET: usize = 2048;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    Anywhere,
    Start,
    End,
    /// The text is the whole value.
    Both,
}

pub struct Text {
    /// Empty only when anchored at both ends.
    pub bytes: Bytes,
    pub anchor: Anchor,
    pub ignore_case: bool,
}

/// Ranges are inclusive.
pub enum Key {
    Text(Text),
    /// Integers, or IPv4 addresses.
    Narrow(i64, i64),
    /// IPv6 addresses.
    Wide(u128, u128),
    /// A string's length.
    Length(usize, usize),
}

pub struct Trigger {
    /// A scalar, or an array of which any element will do.
    pub subject: NodeId,
    /// The condition cannot hold unless the subject has one of these.
    pub keys: Vec<Key>,
    /// Whether a key is also enough.
    pub proves: bool,
    /// What answering the condition takes without an index of its needles.
    pub searches: Searches,
}

type Keys = (Vec<Key>, bool);

impl Trigger {
    pub fn of(syntax: &Syntax, condition: NodeId) -> Option<Self> {
        let node = match syntax.node(condition) {
            Node::Any(each) => syntax.node(*each),
            other => other,
        };
        let (subject, (keys, proves)) = match node {
            Node::Test(subject, test) | Node::TestEach(subject, test) => (*subject, keys_of(syntax, test)?),
            Node::Call(function, arguments) | Node::CallEach(function, arguments) => {
                let anchor = match function {
                    Function::StartsWith => Anchor::Start,
                    Function::EndsWith => Anchor::End,
                    _ => return None,
                };
                (arguments[0], (vec![text(syntax.string(arguments[1])?, anchor, false)?], true))
            }
            _ => return None,
        };
        let searches = searches_for(syntax, node, &keys);
        Some(Self { subject, keys, proves, searches }.through_case_changes(syntax))
    }

    /// Looks for `lower(x) contains "a"` in `x` itself, ignoring case: one pass serves both, and nothing is copied.
    fn through_case_changes(mut self, syntax: &Syntax) -> Self {
        while let Some((function, inner)) = case_change(syntax, self.subject) {
            let removed =
                if function == Function::Lower { u8::is_ascii_uppercase } else { u8::is_ascii_lowercase };
            for key in &mut self.keys {
                if let Key::Text(text) = key {
                    self.proves &= text.ignore_case || !text.bytes.iter().any(removed);
                    text.ignore_case = true;
                }
            }
            self.subject = inner;
        }
        // `[*]` leaves an array as it is.
        if let Node::Index(array, Index::Each) = syntax.node(self.subject)
            && let Node::Index(map, Index::Key(_)) = syntax.node(*array)
            && *syntax.node(*map) == Node::Field(Field::Headers)
        {
            self.subject = *array;
        }
        self
    }

    /// A guess at how many keys an ordinary request has. Only speed depends on it.
    pub fn chance(&self, syntax: &Syntax) -> f32 {
        let few_values = match syntax.node(self.subject) {
            Node::Field(Field::Method | Field::Version | Field::TlsVersion | Field::ScoreClass) => 0.4,
            Node::Field(Field::Host | Field::Country | Field::Continent | Field::Extension | Field::Port) => {
                0.1
            }
            _ => 0.0,
        };
        let of_key = |key: &Key| match key {
            Key::Text(text) if text.anchor == Anchor::Both => f32::max(few_values, 0.001),
            Key::Text(text) => chance_of(&text.bytes).max(few_values),
            Key::Narrow(low, high) if *low == i64::MIN || *high == i64::MAX => 0.05,
            Key::Narrow(..) | Key::Wide(..) => f32::max(few_values, 0.001),
            Key::Length(low, high) => (high - low + 1) as f32 * 0.02,
        };
        self.keys.iter().map(of_key).sum::<f32>().min(1.0)
    }
}

fn searches_for(syntax: &Syntax, node: &Node, keys: &[Key]) -> Searches {
    let with = |anchors: &[Anchor]| {
        keys.iter().filter(|key| matches!(key, Key::Text(text) if anchors.contains(&text.anchor))).count()
    };
    let (count, unanchored) =
        (with(&[Anchor::Anywhere, Anchor::Start, Anchor::End]), with(&[Anchor::Anywhere]));
    let (Node::Test(_, test) | Node::TestEach(_, test)) = node else { return Searches { count, unanchored } };
    match test {
        Test::Matches(regex) if syntax.regexes.outline(*regex).fails_early => {
            Searches { count: 2, unanchored: 0 }
        }
        Test::Matches(regex) if count > 0 && syntax.regexes.outline(*regex).screen().is_none() => {
            Searches { count: 4, unanchored: 40 }
        }
        Test::Wildcard(Wildcard { pieces, .. })
            if !pieces[0].is_empty() || !pieces[pieces.len() - 1].is_empty() =>
        {
            Searches { count, unanchored: 0 }
        }
        _ => Searches { count, unanchored },
    }
}

fn case_change(syntax: &Syntax, id: NodeId) -> Option<(Function, NodeId)> {
    match syntax.node(id) {
        Node::Call(function @ (Function::Lower | Function::Upper), arguments)
        | Node::CallEach(function @ (Function::Lower | Function::Upper), arguments) => {
            Some((*function, arguments[0]))
        }
        Node::Index(array, Index::Each) => case_change(syntax, *array),
        _ => None,
    }
}

/// `None` for text that every value has.
fn text(bytes: &[u8], anchor: Anchor, ignore_case: bool) -> Option<Key> {
    (anchor == Anchor::Both || !bytes.is_empty())
        .then(|| Key::Text(Text { bytes: bytes.into(), anchor, ignore_case }))
}

fn keys_of(syntax: &Syntax, test: &Test) -> Option<Keys> {
    let key = match test {
        Test::Equal(Literal::String(bytes)) => text(bytes, Anchor::Both, false)?,
        Test::Equal(Literal::Int(number)) => Key::Narrow(*number, *number),
        Test::Equal(Literal::Ip(octets)) => match address::number(octets) {
            Number::V4(bits) => Key::Narrow(bits.into(), bits.into()),
            Number::V6(bits) => Key::Wide(bits, bits),
        },
        Test::Ordered(order, Literal::Int(number)) => match order {
            Order::Less => Key::Narrow(i64::MIN, number.checked_sub(1)?),
            Order::AtMost => Key::Narrow(i64::MIN, *number),
            Order::Greater => Key::Narrow(number.checked_add(1)?, i64::MAX),
            Order::AtLeast => Key::Narrow(*number, i64::MAX),
        },
        Test::Contains(needle) => text(needle, Anchor::Anywhere, false)?,
        Test::Wildcard(wildcard) => return of_wildcard(wildcard),
        Test::Matches(regex) => return Some((of_regex(syntax.regexes.outline(*regex))?, false)),
        Test::In(set) => return Some((of_set(syntax.set(*set))?, true)),
        _ => return None,
    };
    Some((vec![key], true))
}

fn of_wildcard(Wildcard { pieces, ignore_case }: &Wildcard) -> Option<Keys> {
    let (index, longest) = pieces.iter().enumerate().max_by_key(|(_, piece)| piece.len())?;
    let anchor = match (index == 0, index + 1 == pieces.len()) {
        (true, true) => Anchor::Both,
        (true, false) => Anchor::Start,
        (false, true) => Anchor::End,
        (false, false) => Anchor::Anywhere,
    };
    let is_alone = pieces.iter().filter(|piece| !piece.is_empty()).count() <= 1;
    Some((vec![text(longest, anchor, *ignore_case)?], is_alone))
}

fn of_regex(outline: &Outline) -> Option<Vec<Key>> {
    let lengths = outline.longest.checked_sub(outline.shortest).filter(|&spread| spread < 32);
    let is_rare = |literals: &Vec<Vec<u8>>| literals.iter().all(|literal| literal.len() > 3);
    match &outline.literals {
        Some(literals) if lengths.is_none() || is_rare(literals) => {
            literals.iter().map(|literal| text(literal, Anchor::Anywhere, true)).collect()
        }
        _ => lengths.map(|_| vec![Key::Length(outline.shortest, outline.longest)]),
    }
}

fn of_set(set: &Set) -> Option<Vec<Key>> {
    let size = set.narrow.len() + set.wide.len() + set.strings.len();
    if size > MOST_KEYS_FROM_A_SET || !set.domains.is_empty() || set.live.is_some() || set.hashes.is_some() {
        return None;
    }
    let narrow = set.narrow.iter().map(|&(low, high)| Key::Narrow(low, high));
    let wide = set.wide.iter().map(|&(low, high)| Key::Wide(low, high));
    Some(
        narrow
            .chain(wide)
            .chain(set.strings.iter().filter_map(|item| text(item, Anchor::Both, false)))
            .collect(),
    )
}

impl Text {
    #[inline]
    pub fn equals(&self, bytes: &[u8]) -> bool {
        if self.ignore_case {
            simd::equal_ignoring_case(bytes, &self.bytes)
        } else {
            simd::equal(bytes, &self.bytes)
        }
    }

    /// Whether it stands at `start`, and its anchor lets it.
    #[inline]
    pub fn is_at(&self, value: &[u8], start: usize) -> bool {
        let end = start + self.bytes.len();
        let allowed = match self.anchor {
            Anchor::Anywhere => end <= value.len(),
            Anchor::Start => start == 0 && end <= value.len(),
            Anchor::End => end == value.len(),
            Anchor::Both => start == 0 && end == value.len(),
        };
        allowed && self.equals(&value[start..end])
    }

    #[inline]
    pub fn is_in(&self, value: &[u8]) -> bool {
        match self.anchor {
            Anchor::Anywhere if self.ignore_case => simd::find_ignoring_case(value, &self.bytes).is_some(),
            Anchor::Anywhere => simd::find(value, &self.bytes).is_some(),
            Anchor::Start | Anchor::Both => self.is_at(value, 0),
            Anchor::End => self.is_at(value, value.len().saturating_sub(self.bytes.len())),
        }
    }
}
