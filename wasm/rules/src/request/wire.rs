//! How a request crosses from JavaScript: one text that holds only what the program reads, then the body.
//!
//! Each input is a line, in the order of [`Inputs::names`]. A line of just a carriage return is a missing value.
//! In a list, each item ends with a carriage return. HTTP lets neither byte stand in a header or a URL.

use merlon_simd::{ByteClass, find_in_class};

use super::Request;
use super::derive::{Family, HEADERS, RESPONSE_HEADERS, sources};
use crate::fields::{Field, FieldSet};
use crate::functions::{Function, Pieces, hex_value};
use crate::heap::{Heap, Span, Value};
use crate::parse::Expression;
use crate::syntax::{Distinct, Index, Node, Syntax};
use crate::types::Type;

/// Past this many, one pass over all headers is cheaper than asking for each.
const MOST_NAMED_HEADERS: usize = 24;

const LINE_FEED: ByteClass = ByteClass::of(b"\n");

/// What a program needs of a request.
#[derive(Default)]
pub struct Inputs {
    fields: Vec<Field>,
    /// Request headers that are read by name, when nothing needs them all.
    headers: Vec<String>,
}

impl Inputs {
    pub(crate) fn of<'a>(syntax: &Syntax, expressions: impl Iterator<Item = &'a Expression> + Clone) -> Self {
        let read =
            expressions.clone().fold(FieldSet::default(), |all, expression| all.union(expression.fields));
        let roots_are_headers =
            expressions.into_iter().any(|each| *syntax.node(each.root) == Node::Field(Field::Headers));
        let needs_all = roots_are_headers || HEADERS[1..].iter().any(|&field| read.contains(field));
        let mut named = named_headers(syntax).filter(|_| !needs_all);
        if let Some(named) = &mut named {
            named.extend(read.iter().filter_map(|field| sources(field).1).map(str::to_owned));
        }
        let mut fields: FieldSet = read
            .iter()
            .filter_map(|field| sources(field).0)
            .filter(|field| !HEADERS.contains(field))
            .map(|field| if RESPONSE_HEADERS.contains(&field) { Field::ResponseHeaders } else { field })
            .collect();
        let named = named.filter(|named| named.len() <= MOST_NAMED_HEADERS);
        if named.is_none() {
            fields.insert(Field::Headers);
        }
        Self { fields: fields.iter().collect(), headers: named.into_iter().flatten().collect() }
    }

    /// Fields by name, then headers as `header:name`. The body's line only says whether it is missing.
    pub fn names(&self) -> impl Iterator<Item = String> {
        self.lines(|field| field.name().to_owned())
    }

    /// The same lines, with each field given by its source.
    pub fn sources(&self) -> impl Iterator<Item = String> {
        self.lines(|field| field.source().to_string())
    }

    fn lines(&self, label: fn(Field) -> String) -> impl Iterator<Item = String> {
        let fields = self.fields.iter().copied().map(label);
        fields.chain(self.headers.iter().map(|name| format!("header:{name}")))
    }
}

/// The literal keys with which the header map is read, or `None` if it is also used in another way.
fn named_headers(syntax: &Syntax) -> Option<Distinct<String>> {
    let mut names = Distinct::default();
    for node in syntax.nodes() {
        if !node.children().iter().any(|&child| *syntax.node(child) == Node::Field(Field::Headers)) {
            continue;
        }
        let key = match node {
            Node::Index(_, Index::Key(key)) => key,
            Node::Call(Function::HasKey, arguments) => syntax.string(arguments[1])?,
            _ => return None,
        };
        // Any other key is never present, and `Headers.get` would fold its case or throw.
        let is_token =
            |byte: &u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9') || b"!#$%&'*+-.^_`|~".contains(byte);
        if !key.is_empty() && key.iter().all(is_token) {
            names.insert(String::from_utf8_lossy(key).into_owned());
        }
    }
    Some(names)
}

impl Request {
    /// Clears the request and gives room for the next one's text and body. `None` if that is too much.
    pub fn buffer(&mut self, length: usize) -> Option<&mut [u8]> {
        self.clear();
        self.heap.room(length).map(|(_, free)| free)
    }

    /// Reads what was written into [`Self::buffer`]. False if it has the wrong number of lines.
    pub fn load(&mut self, inputs: &Inputs, text_length: usize, body_length: usize) -> bool {
        self.clear();
        self.derives = true;
        let mut rest = self.heap.claim(text_length);
        let body = self.heap.claim(body_length);
        let mut lines = 0;
        let mut next_line = |heap: &Heap| {
            let line = rest.part(0..find_in_class(heap.text(rest), &LINE_FEED)?);
            rest = rest.from(line.len() + 1);
            lines += 1;
            Some(line).filter(|&line| heap.text(line) != b"\r")
        };
        for &field in &inputs.fields {
            match (field, next_line(&self.heap)) {
                (_, None) => self.set(field, Value::Missing),
                (Field::Body, Some(_)) => self.set(field, Value::String(body)),
                (Field::Headers, Some(line)) => self.set_headers(HEADERS, line),
                (Field::ResponseHeaders, Some(line)) => self.set_headers(RESPONSE_HEADERS, line),
                (_, Some(line)) => {
                    let value = read_value(&mut self.heap, field, line);
                    self.set(field, value.unwrap_or_default());
                }
            }
        }
        if !inputs.headers.is_empty() {
            self.set_named_headers(&inputs.headers, next_line);
        }
        lines == inputs.fields.len() + inputs.headers.len() && rest.is_empty()
    }

    fn set_named_headers(&mut self, names: &[String], mut next_line: impl FnMut(&Heap) -> Option<Span>) {
        let mut lines = [None; MOST_NAMED_HEADERS];
        lines[..names.len()].fill_with(|| next_line(&self.heap));
        let present = || names.iter().zip(&lines).filter_map(|(name, line)| Some((name, (*line)?)));
        let names = self.heap.array(|heap| {
            for (name, _) in present() {
                let name = heap.string(name.as_bytes());
                heap.append(name);
            }
        });
        let values = self.heap.array(|heap| present().for_each(|(_, line)| heap.append(Value::String(line))));
        self.set(Field::HeaderNames, names);
        self.set(Field::HeaderValues, values);
    }

    /// The list holds names and values in turn.
    fn set_headers(&mut self, [_, names, values]: Family, list: Span) {
        for (field, parity) in [(names, 0), (values, 1)] {
            let array = read_list(&mut self.heap, list, |_, index, item| {
                (index % 2 == parity).then_some(Value::String(item))
            });
            self.set(field, array);
        }
    }
}

fn read_list(heap: &mut Heap, list: Span, read: impl Fn(&Heap, usize, Span) -> Option<Value>) -> Value {
    heap.array(|heap| {
        let Some(length) = list.len().checked_sub(1) else { return };
        let mut items = Pieces::of(list.part(0..length));
        let mut index = 0;
        while let Some(item) = items.next(heap, b"\r") {
            heap.append(read(heap, index, item).unwrap_or_default());
            index += 1;
        }
    })
}

fn parse<T: std::str::FromStr>(heap: &Heap, text: Span) -> Option<T> {
    str::from_utf8(heap.text(text)).ok()?.parse().ok()
}

fn read_value(heap: &mut Heap, field: Field, line: Span) -> Option<Value> {
    Some(match field.value_type() {
        _ if field == Field::RandomSeed => {
            Value::String(heap.transform(line, line.len() / 2, |hex, bytes| {
                for (byte, digits) in bytes.iter_mut().zip(hex.chunks(2)) {
                    *byte = hex_value(digits)? as u8;
                }
                Some(bytes.len())
            })?)
        }
        Type::STRING => Value::String(line),
        Type::BOOL => Value::Bool(line.len() == "true".len()),
        Type::INT => Value::Int(parse(heap, line)?),
        Type::IP => heap.address(parse(heap, line)?),
        _ => read_list(heap, line, |heap, _, item| parse(heap, item).map(Value::Int)),
    })
}
