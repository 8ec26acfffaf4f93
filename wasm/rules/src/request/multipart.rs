//! The fields of a `multipart/*` body.

use merlon_http::multipart::{Headers, Parameters, Part, Parts, boundaries};

use crate::fields::Field;
use crate::functions::{Decoding, url_decode};
use crate::heap::{Heap, Span, Value};

pub const FIELDS: [Field; 7] = [
    Field::Parts,
    Field::PartNames,
    Field::PartValues,
    Field::PartFilenames,
    Field::PartTypes,
    Field::PartDispositions,
    Field::PartEncodings,
];

pub fn derive(heap: &mut Heap, field: Field, body: Span, content_type: Span) -> Option<Value> {
    let boundaries = boundaries(heap.text(content_type)).map(|found| found.map(|at| content_type.part(at)));
    boundaries[0]?;
    let each_part = |heap: &mut Heap, read: &dyn Fn(&mut Heap, &Part) -> Value| {
        heap.array(|heap| {
            for &boundary in boundaries.iter().flatten() {
                let mut parts = Parts::of(heap.text(body), heap.text(boundary));
                while let Some(part) = parts.next(heap.text(body), heap.text(boundary)) {
                    let value = read(heap, &part);
                    heap.append(value);
                }
            }
        })
    };
    let content = |_: &mut Heap, part: &Part| Value::String(body.part(part.content.clone()));
    let headers = |heap: &mut Heap, name| each_part(heap, &|heap, part| header(heap, body, part, name));
    Some(match field {
        Field::PartValues => each_part(heap, &content),
        Field::PartNames => each_part(heap, &|heap, part| disposition(heap, body, part, b"name")),
        Field::PartFilenames => each_part(heap, &|heap, part| disposition(heap, body, part, b"filename")),
        Field::PartTypes => headers(heap, b"content-type"),
        Field::PartDispositions => headers(heap, b"content-disposition"),
        Field::PartEncodings => headers(heap, b"content-transfer-encoding"),
        _ => {
            let names = each_part(heap, &|heap, part| {
                let first = disposition(heap, body, part, b"name").elements().next();
                first.map_or(Value::String(Span::default()), |at| heap.element(at))
            });
            let values = each_part(heap, &content);
            heap.group(names, values)
        }
    })
}

/// The values of a part's headers of this name.
fn header(heap: &mut Heap, body: Span, part: &Part, wanted: &[u8]) -> Value {
    heap.array(|heap| {
        let mut headers = Headers::of(part);
        while let Some(header) = headers.next(heap.text(body)) {
            if header.is(heap.text(body), wanted) {
                heap.append(Value::String(body.part(header.value)));
            }
        }
    })
}

/// Every value of one parameter of a part's Content-Disposition.
fn disposition(heap: &mut Heap, body: Span, part: &Part, wanted: &[u8]) -> Value {
    let headers = header(heap, body, part, b"content-disposition");
    heap.array(|heap| {
        for at in headers.elements() {
            let header = heap.element(at).string().unwrap_or_default();
            let mut parameters = Parameters::of(0..header.len());
            while let Some(parameter) = parameters.next(heap.text(header), wanted) {
                let value = header.part(parameter.value);
                let value =
                    if parameter.is_encoded { url_decode(heap, value, Decoding::default()) } else { value };
                heap.append(Value::String(value));
            }
        }
    })
}
