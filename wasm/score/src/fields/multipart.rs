//! The parts of a `multipart/form-data` body.

use super::body::{visit_file, visit_text};
use super::{Field, Parsed, Place, Scratch, Visit, percent_decode};
use merlon_http::Range;
use merlon_http::multipart::{Headers, Parameter, Parameters, Part, Parts, boundaries};

pub(super) fn split_multipart(
    text: &[u8],
    content_type: &[u8],
    scratch: &mut Scratch,
    visit: Visit,
) -> Parsed {
    let [Some(first), last] = boundaries(content_type) else { return Parsed::Malformed };
    let parsed = split_by(text, &content_type[first], scratch, visit);
    // A third boundary may be the one that the origin takes, so an ambiguous body is text too.
    last.map_or(parsed, |last| {
        split_by(text, &content_type[last], scratch, visit);
        Parsed::Malformed
    })
}

fn split_by(text: &[u8], boundary: &[u8], scratch: &mut Scratch, visit: Visit) -> Parsed {
    let mut parts = Parts::of(text, boundary);
    if parts.preamble.len() == text.len() {
        return Parsed::Malformed;
    }
    visit_text(&text[parts.preamble.clone()], visit);
    while !scratch.is_settled.get()
        && let Some(part) = parts.next(text, boundary)
    {
        visit_part(text, &part, scratch, visit);
    }
    let Some(epilogue) = parts.epilogue else { return Parsed::CutOff };
    visit_text(&text[epilogue], visit);
    Parsed::Whole
}

/// Each value that these Content-Dispositions give the parameter.
fn parameters(text: &[u8], dispositions: &[Range], name: &'static [u8]) -> impl Iterator<Item = Parameter> {
    dispositions.iter().flat_map(move |disposition| {
        let mut parameters = Parameters::of(disposition.clone());
        std::iter::from_fn(move || parameters.next(text, name))
    })
}

fn decode<'a>(text: &'a [u8], parameter: Parameter, buffer: &'a mut Vec<u8>) -> &'a [u8] {
    let value = &text[parameter.value];
    if parameter.is_encoded { percent_decode(value, false, buffer) } else { value }
}

fn visit_part(text: &[u8], part: &Part, scratch: &mut Scratch, visit: Visit) {
    let (mut headers, Scratch { headers: values, dispositions, .. }) = (Headers::of(part), &mut *scratch);
    values.clear();
    dispositions.clear();
    while let Some(header) = headers.next(text) {
        if header.is(text, b"content-disposition") {
            dispositions.push(header.value.clone());
        }
        values.push(header.value);
    }
    let mut names = parameters(text, &scratch.dispositions, b"name");
    // A part with two names is given none, so that an exception for one cannot cover the other.
    let only = names.next().filter(|_| names.next().is_none());
    let name = only.map_or(&b""[..], |only| decode(text, only, &mut scratch.name));
    let mut visit_value = |value: &[u8]| visit(Field { place: Place::Form, name, value });

    scratch.headers.iter().for_each(|value| visit_value(&text[value.clone()]));
    visit_value(name);
    let mut is_file = false;
    for filename in parameters(text, &scratch.dispositions, b"filename") {
        is_file |= !filename.is_encoded && !filename.value.is_empty();
        visit_value(decode(text, filename, &mut scratch.value));
    }
    // An origin that does not know `filename*`, or that reads a backslash otherwise, sees a plain field.
    let content = &text[part.content.clone()];
    if is_file && !name.contains(&b'\\') {
        visit_file(Field { place: Place::Form, name, value: content }, visit)
    } else {
        visit_value(content)
    }
}
