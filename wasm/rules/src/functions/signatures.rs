//! Each function's name, parameters and result.

use self::Parameter::{
    Any, Between, Bits, Computed, Constant, ElementOfFirst, Flags, JsonStep, LikeFirst, Map, Printable,
    Query, Replacement, Scalars, Seed, Separator, Sequence, Whatever,
};
use super::Function;
use crate::fields::Field;
use crate::regex::RegexId;
use crate::types::Type;

#[derive(Clone, Copy)]
pub enum Parameter {
    Any(Type),
    /// Not a literal.
    Computed(Type),
    /// A string literal.
    Constant,
    /// A string literal that is not empty.
    Separator,
    /// A string literal made of these letters.
    Flags(&'static str),
    /// An integer literal in this range.
    Between(i64, i64),
    /// A prefix length from 1 to this.
    Bits(i64),
    Replacement,
    Query,
    /// A string or an array.
    Sequence,
    Printable,
    Map,
    /// An array or a map of scalars.
    Scalars,
    JsonStep,
    LikeFirst,
    ElementOfFirst,
    /// A string, an integer or an address that is not a literal.
    Seed,
    Whatever,
}

pub struct Signature {
    pub name: &'static str,
    /// How to call it, for hints and editors.
    pub usage: &'static str,
    pub(crate) function: Function,
    parameters: &'static [Parameter],
    pub(crate) required: usize,
    /// `None` where it is the first argument's type.
    pub(crate) result: Option<Type>,
}

const S: Type = Type::STRING;
const I: Type = Type::INT;
const TEXT: Parameter = Any(S);
const SOURCE: Parameter = Computed(S);
const BOUND: Parameter = Between(i64::MIN, i64::MAX);
const COUNT: Parameter = Between(0, i64::MAX);

/// The name and the number of required parameters are read from `usage`, where `[` starts the optional ones.
const fn define(
    usage: &'static str,
    function: Function,
    parameters: &'static [Parameter],
    result: Type,
) -> Signature {
    let text = usage.as_bytes();
    let mut at = 0;
    while text[at] != b'(' {
        at += 1;
    }
    let name = usage.split_at(at).0;
    let mut required = 1;
    while text[at] != b'[' && text[at] != b')' {
        required += (text[at] == b',') as usize;
        at += 1;
    }
    Signature { name, usage, function, parameters, required, result: Some(result) }
}

static SIGNATURES: &[Signature] = &[
    define("lower(string)", Function::Lower, &[TEXT], S),
    define("upper(string)", Function::Upper, &[TEXT], S),
    define("len(string or array)", Function::Len, &[Sequence], I),
    define("starts_with(field, prefix)", Function::StartsWith, &[SOURCE, TEXT], Type::BOOL),
    define("ends_with(field, suffix)", Function::EndsWith, &[SOURCE, TEXT], Type::BOOL),
    Signature {
        result: None,
        ..define("concat(first, second[, ...])", Function::Concat, &[Sequence, LikeFirst], S)
    },
    define("substring(string, start[, end])", Function::Substring, &[TEXT, Any(I), Any(I)], S),
    define("remove_bytes(string, bytes)", Function::RemoveBytes, &[TEXT, TEXT], S),
    define("url_decode(field[, \"ru\"])", Function::UrlDecode, &[SOURCE, Flags("ru")], S),
    define("decode_base64(field)", Function::DecodeBase64, &[SOURCE], S),
    define("encode_base64(string[, \"up\"])", Function::EncodeBase64, &[TEXT, Flags("up")], S),
    define("sha256(string)", Function::Sha256, &[TEXT], S),
    define("to_string(value)", Function::ToString, &[Printable], S),
    define(
        "cidr(address, ipv4_bits, ipv6_bits)",
        Function::Cidr,
        &[Computed(Type::IP), Bits(32), Bits(128)],
        Type::IP,
    ),
    define("cidr6(address, ipv6_bits)", Function::Cidr6, &[Computed(Type::IP), Bits(128)], Type::IP),
    define("has_key(map, key)", Function::HasKey, &[Map, TEXT], Type::BOOL),
    define("has_value(collection, value)", Function::HasValue, &[Scalars, ElementOfFirst], Type::BOOL),
    define(
        "split(string, separator, limit)",
        Function::Split,
        &[TEXT, Separator, Between(1, 128)],
        Type::STRINGS,
    ),
    define("join(strings, separator)", Function::Join, &[Any(Type::STRINGS), TEXT], S),
    define("lookup_json_string(json, key[, ...])", Function::JsonString, &[TEXT, JsonStep], S),
    define("lookup_json_integer(json, key[, ...])", Function::JsonInteger, &[TEXT, JsonStep], I),
    define("remove_query_args(query, name[, ...])", Function::RemoveQueryArgs, &[Query, TEXT], S),
    define(
        "regex_replace(string, regex, replacement)",
        Function::RegexReplace(RegexId::PENDING),
        &[TEXT, Constant, Replacement],
        S,
    ),
    define(
        "wildcard_replace(field, pattern, replacement[, \"s\"])",
        Function::WildcardReplace(0),
        &[SOURCE, Constant, Replacement, Flags("s")],
        S,
    ),
    Signature {
        result: None,
        ..define("coalesce(first, second[, ...])", Function::Coalesce, &[Whatever, LikeFirst], S)
    },
    define("hash_in_range(least, end, seed[, ...])", Function::HashInRange, &[BOUND, BOUND, Seed], I),
    define("is_jwt_present(configuration)", Function::Jwt(Field::JwtPresent), &[Constant], Type::BOOL),
    define("is_jwt_valid(configuration)", Function::Jwt(Field::JwtValid), &[Constant], Type::BOOL),
    define("uuidv4(cf.random_seed)", Function::Uuid, &[TEXT], S),
    define(
        "is_timed_hmac_valid_v0(key, message, ttl, now[, separator_length[, \"s\"]])",
        Function::TimedHmac,
        &[Constant, TEXT, COUNT, Any(I), COUNT, Flags("s")],
        Type::BOOL,
    ),
];

impl Signature {
    #[must_use]
    pub fn all() -> &'static [Self] {
        SIGNATURES
    }

    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        SIGNATURES.iter().find(|signature| signature.name == name)
    }

    pub(crate) fn parameter(&self, index: usize) -> Option<Parameter> {
        let repeated = self.parameters.last().filter(|_| self.usage.ends_with("...])"));
        self.parameters.get(index).or(repeated).copied()
    }
}
