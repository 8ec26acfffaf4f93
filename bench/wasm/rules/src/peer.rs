//! wirefilter, which runs its filters one after another.

use std::sync::LazyLock;

use merlon_rules::{Field, Type};
use serde_json::Value as Json;
use wasm_bindgen::prelude::wasm_bindgen;
use wirefilter::{ExecutionContext, Filter, LhsValue, Scheme};

use crate::engines::{digest, parse_requests};

/// This release has no arrays or maps.
fn peer_type(field: Field) -> Option<wirefilter::Type> {
    match field.value_type() {
        Type::STRING => Some(wirefilter::Type::Bytes),
        Type::INT => Some(wirefilter::Type::Int),
        Type::BOOL => Some(wirefilter::Type::Bool),
        Type::IP => Some(wirefilter::Type::Ip),
        _ => None,
    }
}

static SCHEME: LazyLock<Scheme> = LazyLock::new(|| {
    let fields = Field::all().filter_map(|field| Some((field.name().to_owned(), peer_type(field)?)));
    Scheme::try_from_iter(fields).expect("distinct names")
});

#[wasm_bindgen(js_name = peerParses)]
pub fn peer_parses(rule: &str) -> bool {
    SCHEME.parse(rule).is_ok()
}

fn to_context(fields: serde_json::Map<String, Json>) -> ExecutionContext<'static> {
    let mut context = ExecutionContext::new(&SCHEME);
    for (name, json) in fields {
        let value = match json {
            Json::String(text) if name == "ip.src" => LhsValue::Ip(text.parse().expect("an address")),
            // A context borrows its strings. The instance is thrown away after one measurement.
            Json::String(text) => LhsValue::Bytes(text.leak().as_bytes()),
            Json::Number(number) => {
                LhsValue::Int(number.as_i64().and_then(|int| int.try_into().ok()).expect("32 bits"))
            }
            Json::Bool(truth) => LhsValue::Bool(truth),
            _ => continue,
        };
        context.set_field_value(&name, value).expect("a value of the field's type");
    }
    context
}

#[wasm_bindgen]
pub struct Peer {
    filters: Vec<Filter<'static>>,
    requests: Vec<ExecutionContext<'static>>,
}

#[wasm_bindgen]
impl Peer {
    #[wasm_bindgen(constructor)]
    pub fn new(rules: Vec<String>, requests: &str) -> Self {
        let filters =
            rules.iter().map(|rule| SCHEME.parse(rule).expect("a rule that it parses").compile()).collect();
        Self { filters, requests: parse_requests(requests).into_iter().map(to_context).collect() }
    }

    pub fn run(&self, passes: u32) -> u32 {
        (0..passes).fold(0, |_, _| {
            self.requests.iter().enumerate().fold(0, |state, (number, request)| {
                let matching =
                    self.filters.iter().enumerate().filter(|(_, filter)| filter.execute(request) == Ok(true));
                matching.fold(state, |state, (rule, _)| digest(state, number, rule))
            })
        })
    }
}
