//! Exports of the rule engine. `worker/engine/rules.ts` is their one caller.

use merlon_rules::{
    Builder, Expression, Field, FieldSet, ListKind, LiveList, Program, Request, Signature, Value, inputs,
    limits,
};
use wasm_bindgen::prelude::wasm_bindgen;

use crate::request::{RequestWire, describe};
use crate::similar::ListNearness;

const NO_MATCHES: usize = 0;
const EXHAUSTED: usize = 1;

fn names(fields: FieldSet) -> Vec<String> {
    fields.iter().map(|field| field.name().to_owned()).collect()
}

/// Each field's name and type in turn, older spellings included.
#[wasm_bindgen(js_name = ruleFields)]
pub fn rule_fields() -> Vec<String> {
    Field::spellings().flat_map(|(name, field)| [name.to_owned(), field.value_type().to_string()]).collect()
}

/// The canonical names of the fields whose source is of this kind, such as `network`.
#[wasm_bindgen(js_name = ruleFieldsFrom)]
pub fn rule_fields_from(kind: &str) -> Vec<String> {
    let is_of_kind = |field: &Field| field.source().to_string().split(':').next() == Some(kind);
    Field::all().filter(is_of_kind).map(|field| field.name().to_owned()).collect()
}

/// How each function is called.
#[wasm_bindgen(js_name = ruleFunctions)]
pub fn rule_functions() -> Vec<String> {
    Signature::all().iter().map(|signature| signature.usage.to_owned()).collect()
}

#[wasm_bindgen(js_name = seedSearch)]
pub fn seed_search(seed: u16) {
    merlon_simd::seed_search(seed);
}

#[wasm_bindgen(getter_with_clone)]
pub struct RuleProblem {
    #[wasm_bindgen(readonly)]
    pub message: String,
    #[wasm_bindgen(readonly)]
    pub hint: Option<String>,
    /// In UTF-16 units, as JavaScript counts.
    #[wasm_bindgen(readonly)]
    pub start: usize,
    #[wasm_bindgen(readonly)]
    pub end: usize,
    /// The list item at fault.
    #[wasm_bindgen(readonly)]
    pub item: Option<usize>,
}

impl RuleProblem {
    fn within(text: &str, problem: merlon_rules::Problem) -> Self {
        let units = |offset| text[..text.floor_char_boundary(offset)].encode_utf16().count();
        let (start, end) = (units(problem.span.start), units(problem.span.end));
        Self { message: problem.message, hint: problem.hint, start, end, item: None }
    }

    fn of_list((item, message): (Option<usize>, String)) -> Self {
        Self { message, hint: None, start: 0, end: 0, item }
    }
}

/// A list that can change under the programs that read it.
#[wasm_bindgen]
pub struct RuleList(LiveList);

#[wasm_bindgen]
impl RuleList {
    /// `None` for a kind of list that cannot change.
    #[wasm_bindgen(js_name = ofKind)]
    pub fn of_kind(kind: &str, distance: Option<u32>) -> Option<Self> {
        ListKind::named(kind).map(|kind| Self(LiveList::within(kind, distance)))
    }

    /// Each item ends with a NUL.
    pub fn fill(&self, items: &str) -> Vec<RuleProblem> {
        self.0.fill(items.split_terminator('\0')).into_iter().map(RuleProblem::of_list).collect()
    }

    pub fn overrule(&self, item: &str, listed: Option<bool>) {
        self.0.overrule(item, listed);
    }

    pub fn lists(&self, item: &str) -> bool {
        self.0.lists(item)
    }

    pub fn covers(&self, item: &str) -> bool {
        self.0.covers(item)
    }

    pub fn swap(&self, other: &Self) {
        self.0.swap(&other.0);
    }
}

#[wasm_bindgen]
#[derive(Default)]
pub struct RuleBuilder {
    builder: Builder,
    last: Option<Expression>,
}

#[wasm_bindgen]
impl RuleBuilder {
    #[wasm_bindgen(constructor)]
    pub fn new() -> Self {
        Self::default()
    }

    #[wasm_bindgen(js_name = mostProblems)]
    pub fn most_problems() -> usize {
        limits::PROBLEMS
    }

    #[wasm_bindgen(js_name = checkSize)]
    pub fn check_size(expressions: usize, text_bytes: usize) -> Option<RuleProblem> {
        Builder::check_size(expressions, text_bytes).err().map(|problem| RuleProblem::within("", *problem))
    }

    /// Each item ends with a NUL.
    #[wasm_bindgen(js_name = addList)]
    pub fn add_list(
        &mut self,
        name: &str,
        kind: &str,
        items: &str,
        distance: Option<u32>,
    ) -> Vec<RuleProblem> {
        let problems = match ListKind::named(kind) {
            Some(kind) => self.builder.add_list_within(
                name,
                kind,
                distance,
                &items.split_terminator('\0').collect::<Vec<_>>(),
            ),
            None => vec![(
                None,
                "a list's kind is \"ip\", \"asn\", \"hostname\", \"string\" or \"similar\"".to_owned(),
            )],
        };
        problems.into_iter().map(RuleProblem::of_list).collect()
    }

    #[wasm_bindgen(js_name = addLiveList)]
    pub fn add_live_list(&mut self, name: &str, list: &RuleList, size: usize) -> Option<RuleProblem> {
        self.builder.add_live_list(name, &list.0, size).map(RuleProblem::of_list)
    }

    /// Adds a filter to `group`, or a value expression if there is none.
    pub fn add(&mut self, group: Option<usize>, text: &str) -> Option<RuleProblem> {
        let added = match group {
            Some(group) => self.builder.add_filter(group, text),
            None => self.builder.add_value(text),
        };
        self.last = added.as_ref().ok().copied();
        added.err().map(|problem| RuleProblem::within(text, *problem))
    }

    /// The fields of the expression last added.
    #[wasm_bindgen(js_name = lastFields)]
    pub fn last_fields(&self) -> Vec<String> {
        names(self.last.map(|last| last.fields).unwrap_or_default())
    }

    /// What the filter last added does without these fields: `always`, `never`, `wider`, `narrower` or `same`.
    #[wasm_bindgen(js_name = lastWithout)]
    pub fn last_without(&self, missing: Vec<String>) -> String {
        let missing = missing.iter().filter_map(|name| Field::named(name)).collect();
        let effect = self.last.map(|last| self.builder.without(&last, missing)).unwrap_or_default();
        let outcome = match effect.always {
            Some(true) if effect.widened => "always",
            Some(false) => "never",
            _ if effect.widened => "wider",
            _ if effect.narrowed => "narrower",
            _ => "same",
        };
        outcome.to_owned()
    }

    pub fn compile(self) -> RuleEngine {
        let program = self.builder.compile();
        RuleEngine {
            inputs: inputs(program.fields()),
            program,
            request: Request::default(),
            version: None,
            found: Vec::new(),
            stack: Vec::new(),
        }
    }
}

/// A compiled program and the one request that it is looking at.
#[wasm_bindgen]
pub struct RuleEngine {
    program: Program,
    inputs: Vec<Field>,
    request: Request,
    /// The wire's version when the request was taken from it.
    version: Option<i32>,
    /// How many filters last matched, then their positions.
    found: Vec<u32>,
    /// Values on their way to [`Self::set_field`].
    stack: Vec<Value>,
}

#[wasm_bindgen]
impl RuleEngine {
    pub fn fields(&self) -> Vec<String> {
        names(self.program.fields())
    }

    #[wasm_bindgen(js_name = regexBytes)]
    pub fn regex_bytes(&self) -> usize {
        self.program.regex_bytes()
    }

    fn expression(&self, group: Option<usize>, index: usize) -> Option<&Expression> {
        group.map_or_else(|| self.program.value_expression(index), |group| self.program.filter(group, index))
    }

    #[wasm_bindgen(js_name = fieldsOf)]
    pub fn fields_of(&self, group: Option<usize>, index: usize) -> Vec<String> {
        names(self.expression(group, index).map(|expression| expression.fields).unwrap_or_default())
    }

    #[wasm_bindgen(js_name = typeOfValue)]
    pub fn type_of_value(&self, index: usize) -> Option<String> {
        self.expression(None, index).map(|expression| expression.value_type.to_string())
    }

    /// What must be written to the wire for this program.
    pub fn inputs(&self) -> Vec<String> {
        describe(&self.inputs)
    }

    fn follow(&mut self, RequestWire(wire): &RequestWire) {
        if self.version.replace(wire.version()) != Some(wire.version()) {
            self.request.load(wire, &self.inputs);
            self.program.begin(&mut self.request);
        }
    }

    /// The address of a count of matches and their positions, or 0 if there are none, or 1 if memory ran out.
    pub fn run(&mut self, wire: &RequestWire, group: usize) -> usize {
        self.follow(wire);
        self.run_on_fields(group)
    }

    /// `None` if the value is missing, or if memory ran out: [`Self::exhausted`] tells which.
    pub fn value(&mut self, wire: &RequestWire, index: usize) -> Option<String> {
        self.follow(wire);
        self.program.value(index, &mut self.request).ok().flatten()
    }

    pub fn nearness(&mut self, wire: &RequestWire) -> Vec<ListNearness> {
        self.follow(wire);
        self.program.nearness(&mut self.request).into_iter().map(ListNearness::from).collect()
    }

    pub fn exhausted(&self) -> bool {
        self.request.is_exhausted()
    }
}

/// Setting fields one by one: clear, then for each field push its value and name it.
#[wasm_bindgen]
impl RuleEngine {
    /// As [`Self::run`], for the fields that were set.
    #[wasm_bindgen(js_name = runOnFields)]
    pub fn run_on_fields(&mut self, group: usize) -> usize {
        match self.program.matches(group, &mut self.request) {
            Ok([]) => NO_MATCHES,
            Ok(matches) => {
                self.found.clear();
                self.found.push(matches.len() as u32);
                self.found.extend_from_slice(matches);
                self.found.as_ptr().addr()
            }
            Err(_) => EXHAUSTED,
        }
    }

    pub fn clear(&mut self) {
        self.request.clear();
        self.stack.clear();
        self.program.begin(&mut self.request);
    }

    #[wasm_bindgen(js_name = pushString)]
    pub fn push_string(&mut self, bytes: &[u8]) {
        self.stack.push(self.request.heap.string(bytes));
    }

    #[wasm_bindgen(js_name = pushInt)]
    pub fn push_int(&mut self, number: i64) {
        self.stack.push(Value::Int(number));
    }

    #[wasm_bindgen(js_name = pushBool)]
    pub fn push_bool(&mut self, truth: bool) {
        self.stack.push(Value::Bool(truth));
    }

    /// False if the text is not an address.
    #[wasm_bindgen(js_name = pushAddress)]
    pub fn push_address(&mut self, text: &str) -> bool {
        text.parse().map(|address| self.stack.push(self.request.heap.address(address))).is_ok()
    }

    /// Replaces the last `length` values with an array of them.
    #[wasm_bindgen(js_name = pushArray)]
    pub fn push_array(&mut self, length: usize) {
        let elements = self.stack.drain(self.stack.len() - length..);
        let array = self.request.heap.array(|heap| elements.for_each(|element| heap.append(element)));
        self.stack.push(array);
    }

    /// Replaces an array of keys and an array of their values with a map.
    #[wasm_bindgen(js_name = pushMap)]
    pub fn push_map(&mut self) {
        let (values, keys) = (self.stack.pop().unwrap_or_default(), self.stack.pop().unwrap_or_default());
        self.stack.push(self.request.heap.group(keys, values));
    }

    #[wasm_bindgen(js_name = setField)]
    pub fn set_field(&mut self, name: &str) {
        if let Some((field, value)) = Field::named(name).zip(self.stack.pop()) {
            self.request.set(field, value);
        }
    }
}
