//! Function calls, checked against their signatures.

use super::cursor::is_name_byte;
use super::literals::is_address_byte;
use super::{Parser, Term, is_known_name};
use crate::fields::Field;
use crate::functions::{Function, Parameter, Signature, count_references};
use crate::limits;
use crate::problem::{Parsed, Problem};
use crate::syntax::{Literal, Node};
use crate::types::Type;
use crate::wildcard::Wildcard;

impl Parser<'_> {
    /// Starts after the opening parenthesis.
    #[inline(never)]
    pub(super) fn call(&mut self, signature: &Signature, start: usize) -> Parsed<Term> {
        let mut arguments = Vec::new();
        if !self.cursor.eat(")") {
            arguments.push(self.argument()?);
            while self.cursor.eat(",") {
                arguments.push(self.argument()?);
            }
            self.expect(")", "`,` or `)`")?;
        }
        let misuse = |span, message| Problem::hinted(span, message, format!("Write: {}", signature.usage));
        let name = signature.name;
        if arguments.len() < signature.required {
            return Err(misuse(self.cursor.since(start), format!("{name}() has too few arguments")));
        }
        let first = arguments[0].value_type;
        for (index, argument) in arguments.iter().enumerate() {
            let fault = match signature.parameter(index) {
                None => Some("is one too many".to_owned()),
                Some(_) if index > 0 && argument.spread => {
                    Some("cannot hold [*]; only the first may".to_owned())
                }
                Some(parameter) => {
                    self.unmet(parameter, argument, first).map(|wanted| format!("must be {wanted}"))
                }
            };
            if let Some(fault) = fault {
                let mut problem =
                    misuse(argument.span.clone(), format!("argument {} of {name}() {fault}", index + 1));
                // Cloudflare's concat() once took numbers. `merlon import` acts on this hint.
                if signature.function == Function::Concat && argument.value_type == Type::INT {
                    problem.hint = Some("Put the number in to_string().".into());
                }
                return Err(problem);
            }
        }
        if let Function::Jwt(field) = signature.function {
            self.fields.insert(field);
            let ids = [self.syntax.add(Node::Field(field)), arguments[0].id];
            return Ok(self.term(Node::Call(Function::HasKey, ids.into()), Type::BOOL, start));
        }
        let function = self.with_pattern(signature.function, &arguments)?;
        let result = signature.result.unwrap_or(first);
        let ids = arguments.iter().map(|argument| argument.id).collect();
        Ok(match arguments[0].spread {
            true => self.term(Node::CallEach(function, ids), result.array(), start),
            false => self.term(Node::Call(function, ids), result, start),
        })
    }

    /// A literal, a value or a filter.
    pub(super) fn argument(&mut self) -> Parsed<Term> {
        let start = self.cursor.skip_space();
        let Some(value_type) = self.literal_ahead() else { return self.filter() };
        let literal = self.cursor.literal(value_type)?;
        Ok(self.term(Node::Literal(literal), value_type, start))
    }

    fn literal_ahead(&mut self) -> Option<Type> {
        if self.cursor.at_quotes() {
            return Some(Type::STRING);
        }
        if is_known_name(self.cursor.peek_while(is_name_byte)) {
            return None;
        }
        if self.cursor.peek_while(is_address_byte).parse::<std::net::IpAddr>().is_ok() {
            return Some(Type::IP);
        }
        let start = self.cursor.at;
        let is_hex = self.cursor.hex_bytes().is_some();
        self.cursor.at = start;
        if is_hex {
            Some(Type::STRING)
        } else {
            matches!(self.cursor.peek(), Some(b'0'..=b'9' | b'-')).then_some(Type::INT)
        }
    }

    /// What the parameter wants, if the argument is not that.
    fn unmet(&self, parameter: Parameter, argument: &Term, first: Type) -> Option<String> {
        let given = argument.value_type;
        let node = self.syntax.node(argument.id);
        let is_literal = matches!(node, Node::Literal(_));
        let text = self.syntax.string(argument.id);
        let number = if let Node::Literal(Literal::Int(number)) = node { Some(*number) } else { None };
        let typed = |met: bool, wanted: &str| (!met).then(|| format!("{wanted}, not {given}"));
        let exactly = |wanted: Type| (given != wanted).then(|| format!("of type {wanted}, not {given}"));
        let unless = |met: bool, wanted: &str| (!met).then(|| wanted.to_owned());
        match parameter {
            Parameter::Any(wanted) => exactly(wanted),
            Parameter::Computed(wanted) => {
                exactly(wanted).or_else(|| unless(!is_literal, "a field or a call, not a literal"))
            }
            Parameter::Constant => unless(text.is_some(), "a string literal"),
            Parameter::Separator => {
                unless(text.is_some_and(|text| !text.is_empty()), "a string literal that is not empty")
            }
            Parameter::Flags(flags) => (!text
                .is_some_and(|text| text.iter().all(|flag| flags.as_bytes().contains(flag))))
            .then(|| format!("a string literal made of the letters \"{flags}\"")),
            Parameter::Bits(_) if !is_literal => exactly(Type::INT),
            Parameter::Bits(most) => self.unmet(Parameter::Between(1, most), argument, first),
            Parameter::Between(least, most) => {
                (!number.is_some_and(|number| (least..=most).contains(&number))).then(|| match most {
                    _ if least == i64::MIN => "an integer literal".to_owned(),
                    i64::MAX => format!("an integer literal, {least} or more"),
                    _ => format!("an integer literal from {least} to {most}"),
                })
            }
            Parameter::Replacement => exactly(Type::STRING).or_else(|| {
                let most = limits::REPLACEMENT_REFERENCES;
                (count_references(text?) > most)
                    .then(|| format!("a replacement with {most} references at most"))
            }),
            Parameter::Query => unless(
                matches!(node, Node::Field(Field::Query | Field::RawQuery)),
                "http.request.uri.query or raw.http.request.uri.query",
            ),
            Parameter::Sequence => typed(given == Type::STRING || given.is_array(), "a String or an Array"),
            Parameter::Printable => {
                typed(matches!(given, Type::INT | Type::BOOL | Type::IP), "an Int, a Bool or an IP")
            }
            Parameter::Map => typed(given.is_map(), "a Map"),
            Parameter::Scalars => typed(
                given.element().is_some_and(|element| element.element().is_none()),
                "an Array or a Map whose elements are not collections",
            ),
            Parameter::JsonStep => {
                typed(matches!(given, Type::STRING | Type::INT), "a member's name or a position")
            }
            Parameter::Seed => {
                typed(matches!(given, Type::STRING | Type::INT | Type::IP), "a String, an Int or an IP")
                    .or_else(|| unless(!is_literal, "a field or a call, not a literal"))
            }
            Parameter::Whatever => None,
            Parameter::LikeFirst => exactly(first),
            Parameter::ElementOfFirst => exactly(first.element().unwrap_or(first)),
        }
    }

    /// Checks the literals that must agree, and compiles the pattern of a replacing function.
    fn with_pattern(&mut self, function: Function, arguments: &[Term]) -> Parsed<Function> {
        let text = |index: usize| {
            arguments.get(index).and_then(|term| self.syntax.string(term.id)).unwrap_or_default()
        };
        let fault = |message| Problem::new(arguments[1].span.clone(), message);
        Ok(match function {
            Function::RegexReplace(_) => {
                let pattern = String::from_utf8(text(1).into())
                    .map_err(|_| fault(r"a regex must be UTF-8; write other bytes as \\xHH"))?;
                Function::RegexReplace(self.regex(&pattern, true, arguments[1].span.clone())?)
            }
            Function::WildcardReplace(_) => {
                let wildcard = Wildcard::parse(text(1), text(3).is_empty()).map_err(fault)?;
                Function::WildcardReplace(self.syntax.globs.insert_full(wildcard).0 as u32)
            }
            Function::HashInRange => {
                let bound = |index: usize| match self.syntax.node(arguments[index].id) {
                    Node::Literal(Literal::Int(number)) => Some(*number),
                    _ => None,
                };
                if bound(1) <= bound(0) {
                    return Err(fault("the range's end must be above its start"));
                }
                function
            }
            other => other,
        })
    }
}
