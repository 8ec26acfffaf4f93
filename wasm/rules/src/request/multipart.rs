//! The parts of a `multipart/*` body. Bare line feeds are accepted and a part that is cut short still counts,
//! since origins accept the first and the inspected prefix may end anywhere.

use merlon_simd::{equal, equal_ignoring_case, find_ignoring_case};

use crate::fields::Field;
use crate::functions::{Decoding, Pieces, cut, trim, url_decode};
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

#[derive(Clone, Copy)]
struct Part {
    headers: Span,
    content: Span,
}

pub fn derive(heap: &mut Heap, field: Field, body: Span, content_type: Span) -> Option<Value> {
    find_ignoring_case(heap.text(content_type), b"multipart/")?;
    let boundary =
        Parameters(content_type).find(heap, b"boundary").filter(|boundary| !boundary.is_empty())?;
    let each_part = |heap: &mut Heap, read: &dyn Fn(&mut Heap, Part) -> Value| {
        heap.array(|heap| {
            let mut rest = next_delimiter(heap, body, boundary).1;
            while let Some(text) = rest.filter(|text| !text.is_empty()) {
                let part;
                (part, rest) = next_delimiter(heap, text, boundary);
                let value = read(heap, split_part(heap, part));
                heap.append(value);
            }
        })
    };
    let content = |_: &mut Heap, part: Part| Value::String(part.content);
    Some(match field {
        Field::PartValues => each_part(heap, &content),
        Field::PartNames => each_part(heap, &|heap, part| disposition(heap, part, b"name")),
        Field::PartFilenames => each_part(heap, &|heap, part| disposition(heap, part, b"filename")),
        Field::PartTypes => each_part(heap, &|heap, part| header(heap, part, b"content-type")),
        Field::PartDispositions => each_part(heap, &|heap, part| header(heap, part, b"content-disposition")),
        Field::PartEncodings => {
            each_part(heap, &|heap, part| header(heap, part, b"content-transfer-encoding"))
        }
        _ => {
            let names = each_part(heap, &|heap, part| {
                let first = disposition(heap, part, b"name").elements().next();
                first.map_or(Value::String(Span::default()), |at| heap.element(at))
            });
            let values = each_part(heap, &content);
            heap.group(names, values)
        }
    })
}

/// The text before the next delimiter line, and the text after it unless it closes the body.
fn next_delimiter(heap: &Heap, text: Span, boundary: Span) -> (Span, Option<Span>) {
    let mut rest = text;
    loop {
        let (line, after) = cut(heap, rest, b"\n");
        let marked =
            heap.text(line).strip_prefix(b"--").and_then(|line| line.split_at_checked(boundary.len()));
        if let Some((name, ending)) = marked
            && equal(name, heap.text(boundary))
            && let ending @ (b"" | b"--") = ending.trim_ascii()
        {
            let before = &heap.text(text)[..text.len() - rest.len()];
            let before =
                before.strip_suffix(b"\r\n").or_else(|| before.strip_suffix(b"\n")).unwrap_or(before);
            return (text.part(0..before.len()), after.filter(|_| ending.is_empty()));
        }
        let Some(after) = after else { return (text, None) };
        rest = after;
    }
}

fn split_part(heap: &Heap, part: Span) -> Part {
    let mut rest = part;
    while let (line, Some(after)) = cut(heap, rest, b"\n") {
        if matches!(heap.text(line), b"" | b"\r") {
            return Part { headers: part.part(0..part.len() - rest.len()), content: after };
        }
        rest = after;
    }
    Part { headers: part, content: Span::default() }
}

/// The values of a part's headers of this name. A folded line belongs to the header before it.
fn header(heap: &mut Heap, part: Part, wanted: &[u8]) -> Value {
    heap.array(|heap| {
        let mut lines = Pieces::of(part.headers);
        let mut next = lines.next(heap, b"\n");
        while let Some(mut line) = next {
            next = lines.next(heap, b"\n");
            while let Some(fold) = next.filter(|&next| matches!(heap.text(next).first(), Some(b' ' | b'\t')))
            {
                line = Span::new(line.range().start..fold.range().end);
                next = lines.next(heap, b"\n");
            }
            if let (name, Some(value)) = cut(heap, line, b":")
                && equal_ignoring_case(heap.text(name).trim_ascii(), wanted)
            {
                heap.append(Value::String(trim(heap, value)));
            }
        }
    })
}

/// Every value of one parameter of a part's Content-Disposition, the `name*=UTF-8''...` form included.
fn disposition(heap: &mut Heap, part: Part, wanted: &[u8]) -> Value {
    let headers = header(heap, part, b"content-disposition");
    heap.array(|heap| {
        for at in headers.elements() {
            let mut parameters = Parameters(heap.element(at).string().unwrap_or_default());
            while let Some((name, value)) = parameters.next(heap) {
                let name = heap.text(name);
                if equal_ignoring_case(name, wanted) {
                    heap.append(Value::String(value));
                } else if name.strip_suffix(b"*").is_some_and(|name| equal_ignoring_case(name, wanted)) {
                    let encoded = cut(heap, value, b"'").1.and_then(|rest| cut(heap, rest, b"'").1);
                    let decoded = url_decode(heap, encoded.unwrap_or(value), Decoding::default());
                    heap.append(Value::String(decoded));
                }
            }
        }
    })
}

/// What is left of a header value that has `; name=value` parameters.
struct Parameters(Span);

impl Parameters {
    fn next(&mut self, heap: &Heap) -> Option<(Span, Span)> {
        let rest = cut(heap, self.0, b";").1?;
        let plain = cut(heap, rest, b";").0;
        let (name, value) = cut(heap, plain, b"=");
        let mut value = trim(heap, value.unwrap_or_default());
        self.0 = rest.from(plain.len());
        if heap.text(value).starts_with(b"\"") {
            let inside = Span::new(value.range().start + 1..rest.range().end);
            let mut escaped = false;
            let closes = |&byte: &u8| {
                !std::mem::replace(&mut escaped, false) && {
                    escaped = byte == b'\\';
                    byte == b'"'
                }
            };
            let end = heap.text(inside).iter().position(closes).unwrap_or(inside.len());
            (value, self.0) = (inside.part(0..end), inside.from(end));
        }
        Some((trim(heap, name), value))
    }

    fn find(mut self, heap: &Heap, wanted: &[u8]) -> Option<Span> {
        std::iter::from_fn(|| self.next(heap))
            .find_map(|(name, value)| equal_ignoring_case(heap.text(name), wanted).then_some(value))
    }
}
