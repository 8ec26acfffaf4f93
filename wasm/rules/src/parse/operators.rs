//! An operator and its right side.

use std::ops::Range;

use super::cursor::is_name_byte;
use super::hints::{foreign_operator, how_to_test, unexpected};
use super::{Parser, Term};
use crate::address;
use crate::problem::{Parsed, Problem, closest, excerpt};
use crate::regex::RegexId;
use crate::sets::{ListKind, Set};
use crate::syntax::{Node, Order, SetId, Test};
use crate::types::Type;
use crate::wildcard::Wildcard;

#[derive(Clone, Copy)]
enum Operator {
    Equal,
    NotEqual,
    Ordered(Order),
    BitAnd,
    Contains,
    Wildcard,
    StrictWildcard,
    Matches,
    In,
}

/// A spelling comes before any that is a prefix of it.
const OPERATORS: &[(&str, Operator)] = &[
    ("eq", Operator::Equal),
    ("==", Operator::Equal),
    ("contains", Operator::Contains),
    ("in", Operator::In),
    ("ne", Operator::NotEqual),
    ("!=", Operator::NotEqual),
    ("le", Operator::Ordered(Order::AtMost)),
    ("<=", Operator::Ordered(Order::AtMost)),
    ("ge", Operator::Ordered(Order::AtLeast)),
    (">=", Operator::Ordered(Order::AtLeast)),
    ("lt", Operator::Ordered(Order::Less)),
    ("<", Operator::Ordered(Order::Less)),
    ("gt", Operator::Ordered(Order::Greater)),
    (">", Operator::Ordered(Order::Greater)),
    ("bitwise_and", Operator::BitAnd),
    ("&", Operator::BitAnd),
    ("wildcard", Operator::Wildcard),
    ("strict", Operator::StrictWildcard),
    ("matches", Operator::Matches),
    ("~", Operator::Matches),
];

impl Operator {
    fn applies_to(self, left: Type) -> bool {
        match self {
            Self::Equal | Self::NotEqual | Self::Ordered(_) | Self::In => {
                matches!(left, Type::STRING | Type::INT | Type::IP)
            }
            Self::BitAnd => left == Type::INT,
            Self::Contains | Self::Wildcard | Self::StrictWildcard | Self::Matches => left == Type::STRING,
        }
    }
}

impl Parser<'_> {
    /// Applies the operator that follows `left`, if one does.
    #[inline(never)]
    pub(super) fn test(&mut self, left: Term) -> Parsed<Term> {
        let start = self.cursor.skip_space();
        if let Some(problem) = foreign_operator(&self.cursor, self.text_of(&left)) {
            return Err(problem);
        }
        let is_and = self.cursor.rest().starts_with("&&");
        let Some(&(spelling, operator)) =
            OPERATORS.iter().find(|(spelling, _)| !is_and && self.cursor.eat_here(spelling))
        else {
            self.cursor.at = left.span.end;
            return Ok(left);
        };
        if let Operator::StrictWildcard = operator {
            if self.cursor.at == self.cursor.skip_space() {
                return Err(unexpected(&self.cursor, "a space and `wildcard`"));
            }
            self.expect("wildcard", "`wildcard`")?;
        }
        if !operator.applies_to(left.value_type) {
            let message = format!("`{spelling}` does not apply to a value of type {}", left.value_type);
            return Err(Problem::hinted(
                self.cursor.since(start),
                message,
                how_to_test(self.text_of(&left), left.value_type),
            ));
        }
        let test = self.right_side(operator, left.value_type)?;
        Ok(match left.spread {
            true => self.term(Node::TestEach(left.id, test), Type::BOOLS, left.span.start),
            false => self.term(Node::Test(left.id, test), Type::BOOL, left.span.start),
        })
    }

    #[inline(never)]
    fn right_side(&mut self, operator: Operator, left: Type) -> Parsed<Test> {
        let start = self.cursor.skip_space();
        Ok(match operator {
            Operator::Equal => Test::Equal(self.cursor.literal(left)?),
            Operator::NotEqual => Test::NotEqual(self.cursor.literal(left)?),
            Operator::Ordered(order) => Test::Ordered(order, self.cursor.literal(left)?),
            Operator::BitAnd => Test::BitAnd(self.cursor.int()?),
            Operator::Contains => Test::Contains(self.cursor.string()?),
            Operator::Wildcard | Operator::StrictWildcard => {
                let wildcard =
                    Wildcard::parse(&self.cursor.text_string()?, matches!(operator, Operator::Wildcard));
                Test::Wildcard(wildcard.map_err(|message| Problem::new(self.cursor.since(start), message))?)
            }
            Operator::Matches => {
                let pattern = self.cursor.regex()?;
                Test::Matches(self.regex(&pattern, false, self.cursor.since(start))?)
            }
            Operator::In => {
                let kind = ListKind::ALL
                    .into_iter()
                    .find(|kind| kind.item_type() == left)
                    .expect("`in` applies to this type");
                Test::In(if self.cursor.eat_here("$") {
                    self.list(kind, start)?
                } else {
                    self.set(kind, start)?
                })
            }
        })
    }

    /// Compiles a pattern that was read from the literal at `span`.
    pub(super) fn regex(&mut self, pattern: &str, captures: bool, span: Range<usize>) -> Parsed<RegexId> {
        self.syntax.regexes.add(pattern, captures).map_err(|error| {
            // Offsets carry over only when the literal needed no unescaping.
            let literal = &self.cursor.text[span.clone()];
            let content =
                literal.find('"').map(|quote| quote + 1).filter(|&at| literal[at..].starts_with(pattern));
            let part = error
                .part
                .zip(content)
                .map(|(part, at)| span.start + at + part.start..span.start + at + part.end);
            Problem::new(part.unwrap_or(span), error.message)
        })
    }

    #[inline(never)]
    fn list(&mut self, kind: ListKind, start: usize) -> Parsed<SetId> {
        self.cursor.take_while(|byte| is_name_byte(byte) || byte == b'-');
        let span = self.cursor.since(start);
        let name = &self.cursor.text[span.clone()];
        let Some((actual, set)) =
            ListKind::ALL.into_iter().find_map(|each| Some((each, self.syntax.find_set(each, name)?)))
        else {
            let hint = match closest(name, self.syntax.list_names()) {
                Some(nearest) => format!("Did you mean `{nearest}`?"),
                None => "Define it under [lists].".to_owned(),
            };
            return Err(Problem::hinted(span, format!("unknown list `{}`", excerpt(name)), hint));
        };
        let (holds, wanted) = (actual.item_type(), kind.item_type());
        if holds == wanted {
            return Ok(set);
        }
        let mut problem = Problem::new(
            span,
            format!("the list `{name}` holds values of type {holds}, but this needs {wanted}"),
        );
        if wanted == Type::STRING {
            problem.hint = Some("To compare its items as text, give the list kind = \"string\".".into());
        }
        Err(problem)
    }

    #[inline(never)]
    fn set(&mut self, kind: ListKind, start: usize) -> Parsed<SetId> {
        if !self.cursor.eat_here("{") {
            let mut problem = unexpected(&self.cursor, "a set or a list");
            problem.hint = Some(
                "Put the values in braces, with spaces between them: {a b}. A list is written $name.".into(),
            );
            return Err(problem);
        }
        let mut set = Set::default();
        while !self.cursor.eat("}") {
            self.cursor.skip_space();
            match self.cursor.peek() {
                None => {
                    return Err(Problem::hinted(
                        self.cursor.since(start),
                        "this set is never closed",
                        "Add a `}`.",
                    ));
                }
                Some(b',') => {
                    let hint = "Separate the items with spaces: {a b c}";
                    return Err(Problem::hinted(self.cursor.next_token(), "a set has no commas", hint));
                }
                Some(_) => self.set_item(kind, &mut set)?,
            }
        }
        Ok(self.syntax.add_set(kind, &self.cursor.text[self.cursor.since(start)], set.finish()))
    }

    #[inline(never)]
    fn set_item(&mut self, kind: ListKind, set: &mut Set) -> Parsed<()> {
        let start = self.cursor.at;
        match kind {
            ListKind::Hostname | ListKind::String | ListKind::Similar => {
                set.strings.insert(self.cursor.string()?);
            }
            ListKind::Ip => {
                let range = address::parse_range(self.cursor.address_text()?);
                set.add_addresses(range.map_err(|message| Problem::new(self.cursor.since(start), message))?);
            }
            ListKind::Asn => {
                let low = self.cursor.int()?;
                let high = if self.cursor.eat_here("..") { self.cursor.int()? } else { low };
                if low > high {
                    return Err(Problem::hinted(
                        self.cursor.since(start),
                        "this range runs backwards",
                        format!("Write {high}..{low}"),
                    ));
                }
                set.narrow.push((low, high));
            }
        }
        Ok(())
    }
}
