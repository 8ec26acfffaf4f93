//! Random rules and requests over so few letters that they often meet.

use std::net::IpAddr;
use std::ops::Range;

use merlon_rules::{Field, Heap, Request, Value};
use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;

const STRINGS: &[&str] = &[
    "http.host",
    "http.request.body.raw",
    "http.request.body.raw",
    "http.request.body.raw",
    "lower(http.request.body.raw)",
    "upper(lower(http.host))",
    "url_decode(http.request.body.raw)",
    "lower(url_decode(http.request.body.raw, \"r\"))",
    "concat(http.host, \"a\", http.request.body.raw)",
    "substring(http.request.body.raw, 1, 4)",
    "http.request.headers[\"a\"][0]",
];
const ARRAYS: &[&str] = &[
    "http.request.headers[\"a\"][*]",
    "http.request.headers[*][*]",
    "lower(http.request.headers[\"b\"][*])[*]",
    "upper(split(http.request.body.raw, \"/\", 9)[*])[*]",
];
const INTS: &[&str] = &["cf.waf.score", "len(http.host)"];
const ORDERS: &[&str] = &["eq", "ne", "lt", "le", "gt", "ge"];

pub fn word(pieces: Range<usize>) -> impl Strategy<Value = String> {
    vec(select(&["a", "a", "a", "ab", "b", "b", "A", "B", "/", ".", "@", "`", "%41", "é"][..]), pieces)
        .prop_map(|pieces| pieces.concat())
}

pub fn glob() -> impl Strategy<Value = String> {
    vec(word(0..4), 1..5).prop_map(|pieces| pieces.join("*").replace("**", "*").replace("**", "*"))
}

fn regex() -> impl Strategy<Value = String> {
    let atoms = &[
        ".", "[ab]", "[^a]", "[/@]", r"\w", r"\b", "^", "$", "(?m:^)", "(?i:aB)", "(?iu:É)", r"(?u:\b)",
        "[a&&b]",
    ][..];
    let atom = prop_oneof![2 => word(0..4), 1 => select(atoms).prop_map(String::from)];
    let body = atom.prop_recursive(3, 10, 3, |inner| {
        prop_oneof![
            vec(inner.clone(), 2..4).prop_map(|parts| parts.concat()),
            vec(inner.clone(), 2..4).prop_map(|choices| format!("({})", choices.join("|"))),
            (inner, select(&["?", "*", "+", "{2}", "{0}", "{1,3}"][..]))
                .prop_map(|(part, times)| format!("({part}){times}")),
        ]
    });
    (select(&["", "", "^", "(?i)"][..]), body, select(&["", "$"][..]))
        .prop_map(|(start, body, end)| format!("{start}{body}{end}"))
}

/// A test of the string or strings that `SUBJECT` stands for.
fn string_test() -> impl Strategy<Value = String> {
    prop_oneof![
        6 => word(0..8).prop_map(|needle| format!("SUBJECT contains \"{needle}\"")),
        2 => (select(ORDERS), word(0..3)).prop_map(|(order, text)| format!("SUBJECT {order} \"{text}\"")),
        1 => vec(word(0..3), 1..5).prop_map(|items| format!("SUBJECT in {{\"{}\"}}", items.join("\" \""))),
        2 => (select(&["", "strict "][..]), glob()).prop_map(|(strict, glob)| format!("SUBJECT {strict}wildcard \"{glob}\"")),
        2 => regex().prop_map(|regex| format!("SUBJECT matches r\"{regex}\"")),
        2 => (select(&["starts", "ends"][..]), word(0..5)).prop_map(|(end, text)| format!("{end}_with(SUBJECT, \"{text}\")")),
    ]
}

fn address() -> impl Strategy<Value = String> {
    (select(&["10.0.0.", "::"][..]), 0..10).prop_map(|(prefix, last)| format!("{prefix}{last}"))
}

fn ranges(prefixes: &'static [&str]) -> impl Strategy<Value = String> {
    let range = (select(prefixes), 0..6, 0..5)
        .prop_map(|(prefix, low, more)| format!("{prefix}{low}..{prefix}{}", low + more));
    vec(range, 0..4).prop_map(|ranges| ranges.join(" "))
}

fn condition() -> impl Strategy<Value = String> {
    let fixed = &[
        "ssl",
        "true",
        "ip.src in $nets",
        "http.host in $hosts",
        "cf.waf.score & 5",
        "cf.waf.score lt -9223372036854775808",
    ][..];
    prop_oneof![
        12 => (select(STRINGS), string_test()).prop_map(|(subject, test)| test.replacen("SUBJECT", subject, 1)),
        3 => (select(&["any(", "any(", "all(", "any(not "][..]), select(ARRAYS), string_test())
            .prop_map(|(opening, subject, test)| format!("{opening}{})", test.replacen("SUBJECT", subject, 1))),
        1 => (select(INTS), select(ORDERS), -1..10).prop_map(|(subject, order, number)| format!("{subject} {order} {number}")),
        1 => (select(INTS), ranges(&[""])).prop_map(|(subject, ranges)| format!("{subject} in {{{ranges}}}")),
        1 => (select(ORDERS), address()).prop_map(|(order, address)| format!("ip.src {order} {address}")),
        1 => ranges(&["10.0.0.", "::"]).prop_map(|ranges| format!("ip.src in {{{ranges}}}")),
        1 => select(fixed).prop_map(String::from),
    ]
}

pub fn filter() -> impl Strategy<Value = String> {
    condition().prop_recursive(3, 12, 4, |inner| {
        (
            select(&["", "", "not "][..]),
            vec(inner, 2..6),
            select(&[" and ", " and ", " or ", " or ", " xor "][..]),
        )
            .prop_map(|(not, operands, logic)| format!("{not}({})", operands.join(logic)))
    })
}

/// A request's fields, of which any may be missing.
#[derive(Clone, Debug)]
pub struct Sample {
    host: Option<String>,
    body: Option<String>,
    score: Option<i64>,
    address: Option<String>,
    ssl: Option<bool>,
    headers: Vec<(&'static str, String)>,
}

pub fn sample() -> impl Strategy<Value = Sample> {
    let headers = vec((select(&["a", "b"][..]), word(0..8)), 0..4);
    let body = prop_oneof![word(0..6), word(6..40), word(40..200)];
    (
        weighted(0.9, word(0..4)),
        weighted(0.9, body),
        weighted(0.9, -1..11i64),
        weighted(0.9, address()),
        any::<Option<bool>>(),
        headers,
    )
        .prop_map(|(host, body, score, address, ssl, headers)| Sample {
            host,
            body,
            score,
            address,
            ssl,
            headers,
        })
}

fn strings<'a>(heap: &mut Heap, items: impl Iterator<Item = &'a str>) -> Value {
    let values: Vec<_> = items.map(|item| heap.string(item.as_bytes())).collect();
    heap.array(|heap| values.into_iter().for_each(|value| heap.append(value)))
}

impl Sample {
    pub fn request(&self) -> Request {
        let mut request = Request::default();
        let heap = &mut request.heap;
        let names = strings(heap, self.headers.iter().map(|header| header.0));
        let values = strings(heap, self.headers.iter().map(|header| &*header.1));
        let fields = [
            // The host follows the body in memory, so a scan that ran past the body's end would find things.
            (Field::Body, self.body.as_ref().map(|body| heap.string(body.as_bytes()))),
            (Field::Host, self.host.as_ref().map(|host| heap.string(host.as_bytes()))),
            (Field::Score, self.score.map(Value::Int)),
            (Field::Address, self.address.as_ref().map(|text| heap.address(text.parse::<IpAddr>().unwrap()))),
            (Field::Ssl, self.ssl.map(Value::Bool)),
            (Field::Headers, Some(heap.group(names, values))),
        ];
        fields.into_iter().for_each(|(field, value)| request.set(field, value.unwrap_or_default()));
        request
    }
}
