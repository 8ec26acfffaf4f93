//! The engine through its public interface. The conformance cases run from `tests/node/rules`.

mod costs;
mod fuzz;
mod generate;
mod live;
mod oracle;
mod twins;

use merlon_rules::{Builder, Field, ListKind, Program, Request, Wire};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

fn for_all<Input: Strategy>(
    cases: u32,
    inputs: Input,
    check: impl Fn(Input::Value) -> Result<(), TestCaseError>,
) {
    let rng = TestRng::deterministic_rng(RngAlgorithm::ChaCha);
    let config = Config { max_shrink_iters: 2000, ..Config::with_cases(cases) };
    TestRunner::new_with_rng(config, rng).run(&inputs, check).unwrap();
}

fn builder_with_lists() -> Builder {
    let mut builder = Builder::default();
    assert_eq!(builder.add_list("nets", ListKind::Ip, &["10.0.0.0/30", "::4"]), []);
    assert_eq!(builder.add_list("hosts", ListKind::Hostname, &["ab", "*.a"]), []);
    builder
}

fn compile(filters: &[impl AsRef<str>]) -> Program {
    let mut builder = builder_with_lists();
    for filter in filters.iter().map(AsRef::as_ref) {
        builder.add_filter(0, filter).unwrap_or_else(|problem| panic!("{filter}: {problem:?}"));
    }
    builder.compile()
}

fn request_with(strings: &[(Field, &[u8])]) -> Request {
    let mut request = Request::default();
    for &(field, bytes) in strings {
        let value = request.heap.string(bytes);
        request.set(field, value);
    }
    request
}

/// What `worker/engine/request-writer.ts` writes for these fields, each of which is a list of strings.
fn wire_with(fields: &[Field], strings: impl Fn(Field) -> Vec<String>, body: &str) -> Wire {
    let (mut table, mut text) = (vec![0; Wire::BOUNDS + 1], String::new());
    for &field in fields {
        let (strings, slot, first) = (strings(field), Wire::slot_of(field), table.len() - 1);
        table[slot..slot + 2].copy_from_slice(&[strings.len() as i32, first as i32]);
        for string in strings {
            text += &string;
            table.push(text.encode_utf16().count() as i32);
        }
    }
    table[1] = text.len() as i32;
    table[2..4].fill((text.len() + body.len()) as i32);
    let (end, mut wire) = (table.len(), Wire { bytes: (text + body).into(), table });
    wire.count_bytes(end);
    wire
}

fn matches(program: &mut Program, request: &mut Request) -> Vec<u32> {
    program.begin(request);
    program.matches(0, request).unwrap().to_vec()
}

/// A value expression's result for a request with this body.
fn value_for_body(expression: &str, body: &[u8]) -> Option<String> {
    let mut builder = Builder::default();
    builder.add_value(expression).unwrap();
    builder.compile().value(0, &mut request_with(&[(Field::Body, body)])).unwrap()
}
