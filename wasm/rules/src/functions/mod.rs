//! The language's functions.

mod encodings;
mod json;
mod replace;
mod signatures;
mod signing;
mod text;

pub use encodings::{Decoding, hex_value, url_decode};
pub use json::is_json;
use merlon_simd as simd;
pub use replace::count_references;
pub use signatures::{Parameter, Signature};
pub use text::{Pieces, cut, trim};

use crate::address;
use crate::fields::Field;
use crate::heap::{Heap, Span, Value};
use crate::regex::{RegexId, Searchers};
use crate::syntax::Syntax;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Function {
    Lower,
    Upper,
    Len,
    StartsWith,
    EndsWith,
    Concat,
    Substring,
    RemoveBytes,
    UrlDecode,
    DecodeBase64,
    EncodeBase64,
    Sha256,
    ToString,
    Cidr,
    Cidr6,
    HasKey,
    HasValue,
    Split,
    Join,
    JsonString,
    JsonInteger,
    RemoveQueryArgs,
    RegexReplace(RegexId),
    /// With its pattern's place in [`Syntax::globs`].
    WildcardReplace(u32),
    Uuid,
    TimedHmac,
    Coalesce,
    HashInRange,
    /// Asks this map for a token configuration's id. It is parsed into [`Self::HasKey`].
    Jwt(Field),
}

impl Function {
    /// Whether it passes over a missing argument. Any other function is then missing itself.
    pub fn skips_missing(self) -> bool {
        matches!(self, Self::Concat | Self::Coalesce | Self::HashInRange)
    }

    /// Whether it takes no longer for a longer value.
    pub fn is_trivial(self) -> bool {
        matches!(self, Self::Len | Self::StartsWith | Self::EndsWith | Self::Substring | Self::HasKey)
    }
}

/// Memory that functions reuse from one call to the next.
#[derive(Default)]
pub struct Workspace {
    pub searchers: Searchers,
    captures: Vec<Span>,
}

/// The arguments have the types of the function's signature, or are missing.
pub fn apply(
    function: Function,
    arguments: &[Value],
    heap: &mut Heap,
    syntax: &Syntax,
    workspace: &mut Workspace,
) -> Value {
    if function == Function::Concat {
        return text::concat(heap, arguments);
    }
    if heap.exhausted || !function.skips_missing() && arguments.contains(&Value::Missing) {
        return Value::Missing;
    }
    apply_to_present(function, arguments, heap, syntax, workspace).unwrap_or_default()
}

fn apply_to_present(
    function: Function,
    arguments: &[Value],
    heap: &mut Heap,
    syntax: &Syntax,
    workspace: &mut Workspace,
) -> Option<Value> {
    let string = |index: usize| arguments.get(index)?.string();
    let int = |index: usize| arguments.get(index)?.int();
    let flag =
        |heap: &Heap, index, letter| string(index).is_some_and(|flags| heap.text(flags).contains(&letter));
    let first = arguments[0];
    Some(match function {
        Function::Concat => text::concat(heap, arguments),
        Function::Coalesce => *arguments.iter().find(|&&argument| argument != Value::Missing)?,
        Function::HashInRange => Value::Int(signing::hash_in_range(heap, int(0)?, int(1)?, &arguments[2..])?),
        Function::Jwt(_) => return None,
        Function::Lower => Value::String(heap.push_edited(string(0)?, simd::make_lowercase)),
        Function::Upper => Value::String(heap.push_edited(string(0)?, simd::make_uppercase)),
        Function::Len => Value::Int(string(0).map_or(first.elements().len(), Span::len) as i64),
        Function::StartsWith | Function::EndsWith => {
            let (whole, part) = (heap.text(string(0)?), heap.text(string(1)?));
            let start = whole
                .len()
                .checked_sub(part.len())
                .map(|last| if function == Function::EndsWith { last } else { 0 });
            Value::Bool(start.is_some_and(|start| simd::equal(&whole[start..start + part.len()], part)))
        }
        Function::Substring => Value::String(text::substring(string(0)?, int(1)?, int(2))),
        Function::RemoveBytes => Value::String(text::remove_bytes(heap, string(0)?, string(1)?)?),
        Function::UrlDecode => {
            let decoding = Decoding { plus: true, repeat: flag(heap, 1, b'r'), unicode: flag(heap, 1, b'u') };
            Value::String(url_decode(heap, string(0)?, decoding))
        }
        Function::DecodeBase64 => Value::String(encodings::decode_base64(heap, string(0)?)?),
        Function::EncodeBase64 => {
            let (url_safe, padded) = (flag(heap, 1, b'u'), flag(heap, 1, b'p'));
            Value::String(encodings::encode_base64(heap, string(0)?, url_safe, padded)?)
        }
        Function::Sha256 => heap.string(&signing::sha256(heap.text(string(0)?))),
        Function::ToString => Value::String(text::to_string(heap, first)?),
        Function::Cidr => network(heap, first, int(1)?, int(2)?)?,
        Function::Cidr6 => network(heap, first, 32, int(1)?)?,
        Function::HasKey => Value::Bool(heap.lookup(first, heap.text(string(1)?)) != Value::Missing),
        Function::HasValue => {
            Value::Bool(first.elements().any(|at| same(heap, heap.element(at), arguments[1])))
        }
        Function::Split => text::split(heap, string(0)?, string(1)?, int(2)?),
        Function::Join => Value::String(text::join(heap, first, string(1)?)),
        Function::JsonString => Value::String(json::lookup_string(heap, string(0)?, &arguments[1..])?),
        Function::JsonInteger => Value::Int(json::lookup_integer(heap, string(0)?, &arguments[1..])?),
        Function::RemoveQueryArgs => {
            Value::String(text::remove_query_args(heap, string(0)?, &arguments[1..]))
        }
        Function::RegexReplace(regex) => {
            Value::String(replace::by_regex(heap, syntax, workspace, regex, string(0)?, string(2)?))
        }
        Function::WildcardReplace(glob) => Value::String(replace::by_wildcard(
            heap,
            workspace,
            &syntax.globs[glob as usize],
            string(0)?,
            string(2)?,
        )),
        Function::Uuid => Value::String(signing::uuid(heap, string(0)?)),
        Function::TimedHmac => {
            let (separator, url_safe) = (int(4).unwrap_or(0), flag(heap, 5, b's'));
            let token = signing::Token { key: string(0)?, text: string(1)?, separator, url_safe };
            let (lifetime, now) = (int(2)?, int(3)?);
            Value::Bool(token.signed_at(heap).is_some_and(|time| now < time.saturating_add(lifetime)))
        }
    })
}

fn same(heap: &Heap, left: Value, right: Value) -> bool {
    match (left, right) {
        (Value::String(left), Value::String(right)) | (Value::Ip(left), Value::Ip(right)) => {
            simd::equal(heap.text(left), heap.text(right))
        }
        _ => left == right,
    }
}

fn network(heap: &mut Heap, address: Value, ipv4_bits: i64, ipv6_bits: i64) -> Option<Value> {
    let Value::Ip(octets) = address else { return None };
    let address = address::from_octets(heap.text(octets));
    let bits =
        u32::try_from(if address.is_ipv4() { ipv4_bits } else { ipv6_bits }).ok().filter(|&bits| bits > 0)?;
    Some(heap.address(address::block(address, bits)?.0))
}
