//! Text to typed nodes, by recursive descent. Types are checked on the way, since they decide how a literal is read.
//!
//! This runs at a Worker's start-up. V8 compiles a function whole when it is first called, and again, slowly, once its
//! size times its calls is large. So the rarer parts are `#[inline(never)]`.

mod calls;
mod cursor;
mod hints;
mod literals;
mod operators;

use std::ops::Range;

use self::cursor::{Cursor, is_name_byte};
use self::hints::{how_to_test, unexpected};
use crate::fields::{Field, FieldSet};
use crate::functions::Signature;
use crate::limits;
use crate::problem::{Parsed, Problem};
use crate::syntax::{Index, Literal, Logic, Node, NodeId, Syntax};
use crate::types::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// It must give one Bool.
    Filter,
    /// It may give anything: a redirect's target, a header's value, a rate limit's key.
    Value,
}

#[derive(Clone, Copy, Debug)]
pub struct Expression {
    pub(crate) root: NodeId,
    pub value_type: Type,
    pub fields: FieldSet,
}

/// A parsed part of an expression.
struct Term {
    id: NodeId,
    /// After `[*]`, the type of one element.
    value_type: Type,
    /// Whether it ends in a `[*]` that nothing has used yet.
    spread: bool,
    span: Range<usize>,
}

impl Term {
    fn whole_type(&self) -> Type {
        if self.spread { self.value_type.array() } else { self.value_type }
    }
}

/// From the loosest to the tightest.
const CONNECTIVES: [(Logic, &str, &str); 3] =
    [(Logic::Or, "or", "||"), (Logic::Xor, "xor", "^^"), (Logic::And, "and", "&&")];

struct Parser<'a> {
    cursor: Cursor<'a>,
    syntax: &'a mut Syntax,
    fields: FieldSet,
    depth: usize,
}

pub fn parse(syntax: &mut Syntax, text: &str, kind: Kind) -> Parsed<Expression> {
    if text.len() > limits::EXPRESSION_BYTES {
        let message = format!("an expression may be {} KiB long at most", limits::EXPRESSION_BYTES >> 10);
        return Err(Problem::hinted(0..0, message, "Split the rule, or move its values to a list."));
    }
    let mut parser = Parser { cursor: Cursor { text, at: 0 }, syntax, fields: FieldSet::default(), depth: 0 };
    if parser.cursor.skip_space() == text.len() {
        let hint = if kind == Kind::Filter {
            "To match every request, write: true"
        } else {
            "Name a field or call a function."
        };
        return Err(Problem::hinted(0..text.len(), "the expression is empty", hint));
    }
    let term = if kind == Kind::Filter { parser.filter()? } else { parser.argument()? };
    if parser.cursor.skip_space() < text.len() {
        let wanted = if term.value_type == Type::BOOL { "`and`, `or` or the end" } else { "an operator" };
        return Err(unexpected(&parser.cursor, wanted));
    }
    if kind == Kind::Filter && term.whole_type() != Type::BOOL {
        return Err(parser.mistyped(&term, "a condition"));
    }
    Ok(Expression { root: term.id, value_type: term.whole_type(), fields: parser.fields })
}

fn is_known_name(name: &str) -> bool {
    matches!(name, "true" | "false" | "any" | "all")
        || Field::named(name).is_some()
        || Signature::named(name).is_some()
}

impl Parser<'_> {
    fn term(&mut self, node: Node, value_type: Type, start: usize) -> Term {
        Term { id: self.syntax.add(node), value_type, spread: false, span: self.cursor.since(start) }
    }

    fn text_of(&self, term: &Term) -> &str {
        &self.cursor.text[term.span.clone()]
    }

    #[cold]
    #[inline(never)]
    fn mistyped(&self, term: &Term, wanted: &str) -> Box<Problem> {
        let message = format!("expected {wanted}, found a value of type {}", term.whole_type());
        let hint = how_to_test(
            self.text_of(term),
            if term.value_type == Type::BOOL { Type::BOOLS } else { term.value_type },
        );
        Problem::hinted(term.span.clone(), message, hint)
    }

    fn expect(&mut self, token: &str, wanted: &str) -> Parsed<()> {
        self.cursor.skip_space();
        if self.cursor.eat_here(token) { Ok(()) } else { Err(unexpected(&self.cursor, wanted)) }
    }

    fn nested<T>(&mut self, start: usize, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == limits::NESTING {
            return Err(Problem::new(
                self.cursor.since(start),
                format!("this is nested more than {} levels deep", limits::NESTING),
            ));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Whether a term is an `Array<Bool>` rather than a Bool. It must be one of them.
    fn is_elementwise(&self, term: &Term) -> Parsed<bool> {
        match term.whole_type() {
            Type::BOOL => Ok(false),
            Type::BOOLS => Ok(true),
            _ => Err(self.mistyped(term, "a condition")),
        }
    }

    fn logic(&mut self, logic: Logic, operands: Box<[NodeId]>, each: bool, start: usize) -> Term {
        match each {
            true => self.term(Node::LogicEach(logic, operands), Type::BOOLS, start),
            false => self.term(Node::Logic(logic, operands), Type::BOOL, start),
        }
    }

    /// A whole filter, or a bare value for the caller to judge.
    fn filter(&mut self) -> Parsed<Term> {
        self.connected(0)
    }

    fn connected(&mut self, level: usize) -> Parsed<Term> {
        let Some(&(logic, word, symbol)) = CONNECTIVES.get(level) else { return self.unary() };
        let first = self.connected(level + 1)?;
        let mut operands = Vec::new();
        while self.cursor.eat(word) || self.cursor.eat(symbol) {
            let each = self.is_elementwise(&first)?;
            let next = self.connected(level + 1)?;
            if self.is_elementwise(&next)? != each {
                return Err(self.mistyped(
                    if each { &first } else { &next },
                    &format!("a Bool, like the other side of `{word}`"),
                ));
            }
            operands.push(next.id);
        }
        if operands.is_empty() {
            return Ok(first);
        }
        operands.insert(0, first.id);
        Ok(self.logic(logic, operands.into(), first.whole_type() == Type::BOOLS, first.span.start))
    }

    /// `not` needs no space after it, but a misspelt name that starts with it should be reported whole.
    fn at_not(&self) -> bool {
        self.cursor.rest().starts_with("not") && {
            let after = self.cursor.peek_while(is_name_byte).trim_start_matches("not");
            after.is_empty() || is_known_name(after)
        }
    }

    fn unary(&mut self) -> Parsed<Term> {
        let start = self.cursor.skip_space();
        if self.cursor.eat_here("!") || self.at_not() && self.cursor.eat_here("not") {
            let operand = self.nested(start, Self::unary)?;
            let node = if self.is_elementwise(&operand)? {
                Node::NotEach(operand.id)
            } else {
                Node::Not(operand.id)
            };
            return Ok(self.term(node, operand.whole_type(), start));
        }
        if self.cursor.eat_here("(") {
            return self.parenthesised(start);
        }
        let name = self.cursor.take_while(is_name_byte);
        if name == "any" || name == "all" {
            return self.quantified(name, start);
        }
        let value = self.value(name, start)?;
        self.test(value)
    }

    #[inline(never)]
    fn parenthesised(&mut self, start: usize) -> Parsed<Term> {
        let inner = self.nested(start, Self::filter)?;
        self.close(start)?;
        let each = self.is_elementwise(&inner)?;
        Ok(match self.syntax.node(inner.id) {
            // In parentheses a value is a condition, which is never missing.
            Node::Field(_) | Node::Index(..) | Node::IndexEach(..) | Node::Call(..) | Node::CallEach(..) => {
                self.logic(Logic::And, [inner.id].into(), each, start)
            }
            _ => Term { span: self.cursor.since(start), ..inner },
        })
    }

    fn close(&mut self, start: usize) -> Parsed<()> {
        if self.cursor.skip_space() == self.cursor.text.len() {
            return Err(Problem::hinted(
                self.cursor.since(start),
                "this parenthesis is never closed",
                "Add a `)`.",
            ));
        }
        self.expect(")", "`)`")
    }

    #[inline(never)]
    fn quantified(&mut self, name: &str, start: usize) -> Parsed<Term> {
        self.expect("(", "`(`")?;
        let inner = self.nested(start, Self::filter)?;
        self.close(start)?;
        if !self.is_elementwise(&inner)? {
            let hint = format!(
                "Use [*] to test each element, as in: {name}(http.request.headers.names[*] eq \"x\")"
            );
            return Err(Problem::hinted(
                inner.span,
                format!("{name}() takes an Array<Bool>, but this is one Bool"),
                hint,
            ));
        }
        Ok(self.term(
            if name == "any" { Node::Any(inner.id) } else { Node::All(inner.id) },
            Type::BOOL,
            start,
        ))
    }

    /// The field or call that starts with `name`, and its indexes.
    #[inline(never)]
    fn value(&mut self, name: &str, start: usize) -> Parsed<Term> {
        let span = self.cursor.since(start);
        let mut value = if let Some(field) = Field::named(name) {
            self.fields.insert(field);
            self.term(Node::Field(field), field.value_type(), start)
        } else if let Ok(constant) = name.parse() {
            self.term(Node::Literal(Literal::Bool(constant)), Type::BOOL, start)
        } else if name.is_empty() && self.cursor.at_quotes() {
            self.cursor.text_string()?;
            return Err(hints::literal_on_the_left(self.cursor.since(start)));
        } else if name.is_empty() || CONNECTIVES.iter().any(|connective| connective.1 == name) {
            self.cursor.at = start;
            return Err(unexpected(&self.cursor, "a condition"));
        } else {
            let is_call = self.cursor.eat("(");
            let signature = Signature::named(name)
                .filter(|_| is_call)
                .ok_or_else(|| hints::unknown_name(name, span, is_call))?;
            self.nested(start, |parser| parser.call(signature, start))?
        };
        while self.cursor.eat("[") {
            value = self.indexed(&value)?;
        }
        Ok(value)
    }

    #[inline(never)]
    fn indexed(&mut self, value: &Term) -> Parsed<Term> {
        let Some(element) = value.value_type.element() else {
            return Err(Problem::new(
                value.span.clone(),
                format!("a value of type {} has no elements to index", value.value_type),
            ));
        };
        let index = self.index(value.value_type)?;
        self.expect("]", "`]`")?;
        let spread = value.spread || index == Index::Each;
        let node = if value.spread { Node::IndexEach(value.id, index) } else { Node::Index(value.id, index) };
        Ok(Term { spread, ..self.term(node, element, value.span.start) })
    }

    fn index(&mut self, collection: Type) -> Parsed<Index> {
        let start = self.cursor.skip_space();
        if self.cursor.eat_here("*") {
            return Ok(Index::Each);
        }
        if collection.is_map() {
            if !self.cursor.at_quotes() {
                return Err(unexpected(&self.cursor, "a key in double quotes or `*`, since this is a map"));
            }
            let key = self.cursor.text_string()?;
            return match str::from_utf8(&key) {
                Ok(_) => Ok(Index::Key(key)),
                Err(_) => Err(Problem::new(self.cursor.since(start), "a key must be valid UTF-8")),
            };
        }
        if !matches!(self.cursor.peek(), Some(b'0'..=b'9' | b'-')) {
            return Err(unexpected(&self.cursor, "a position or `*`, since this is an array"));
        }
        let position = u32::try_from(self.cursor.int()?);
        position
            .map(Index::Position)
            .map_err(|_| Problem::new(self.cursor.since(start), "a position runs from 0 to 4294967295"))
    }
}
