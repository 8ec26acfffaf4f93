//! Merlon's compiled ruleset and its plain evaluator, over requests that are already in memory.

use merlon_rules::{Builder, Field, Heap, Program, Request, Type, Value};
use serde_json::{Map, Value as Json};
use wasm_bindgen::prelude::wasm_bindgen;

pub fn parse_requests(json: &str) -> Vec<Map<String, Json>> {
    serde_json::from_str(json).expect("an array of objects")
}

/// Folds a request's number and one of the rules that it matched into a digest of all verdicts.
pub fn digest(state: u32, request: usize, rule: usize) -> u32 {
    (state ^ (request << 16 ^ rule) as u32).wrapping_mul(0x9e37_79b1).rotate_left(13).wrapping_add(1)
}

fn array(heap: &mut Heap, items: impl Iterator<Item = Json>) -> Value {
    heap.array(|heap| {
        for item in items {
            let value = to_value(heap, &item);
            heap.append(value);
        }
    })
}

fn to_value(heap: &mut Heap, json: &Json) -> Value {
    match json {
        Json::Null => Value::Missing,
        Json::Bool(truth) => Value::Bool(*truth),
        Json::Number(number) => Value::Int(number.as_i64().expect("an integer")),
        Json::String(text) => heap.string(text.as_bytes()),
        Json::Array(items) => array(heap, items.iter().cloned()),
        Json::Object(members) => {
            let keys = array(heap, members.keys().cloned().map(Json::String));
            let values = array(heap, members.values().cloned());
            heap.group(keys, values)
        }
    }
}

fn to_request(fields: &Map<String, Json>) -> Request {
    let mut request = Request::default();
    for (name, json) in fields {
        let field = Field::named(name).expect("a field");
        let value = match (field.value_type(), json) {
            (Type::IP, Json::String(text)) => request.heap.address(text.parse().expect("an address")),
            _ => to_value(&mut request.heap, json),
        };
        request.set(field, value);
    }
    request
}

#[wasm_bindgen]
pub struct Merlon {
    program: Program,
    requests: Vec<Request>,
}

#[wasm_bindgen]
impl Merlon {
    #[wasm_bindgen(constructor)]
    pub fn new(rules: Vec<String>, requests: &str) -> Self {
        let mut builder = Builder::default();
        for rule in rules {
            builder.add_filter(0, &rule).expect("a valid rule");
        }
        Self {
            program: builder.compile(),
            requests: parse_requests(requests).iter().map(to_request).collect(),
        }
    }

    fn run(&mut self, passes: u32, compiled: bool) -> u32 {
        (0..passes).fold(0, |_, _| {
            self.requests.iter_mut().enumerate().fold(0, |state, (number, request)| {
                self.program.begin(request);
                let matches = if compiled {
                    self.program.matches(0, request)
                } else {
                    self.program.matches_plainly(0, request)
                };
                matches
                    .expect("enough memory")
                    .iter()
                    .fold(state, |state, &rule| digest(state, number, rule as usize))
            })
        })
    }

    pub fn compiled(&mut self, passes: u32) -> u32 {
        self.run(passes, true)
    }

    pub fn plain(&mut self, passes: u32) -> u32 {
        self.run(passes, false)
    }
}
