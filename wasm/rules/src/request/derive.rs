//! Fields that are worked out from others, when a rule first reads them.

use merlon_http::form::{Pair, Pairs};
use merlon_simd::make_lowercase;

use super::{Request, mime, multipart};
use crate::fields::{Field, Source};
use crate::functions::{Decoding, Pieces, cut, trim, url_decode};
use crate::heap::{Heap, Span, Value};

/// Languages past this many are not ranked.
const MOST_LANGUAGES: usize = 128;

/// A map, and the parallel arrays of its names and values.
pub type Family = [Field; 3];

const ARGS: Family = [Field::Args, Field::ArgNames, Field::ArgValues];
const RAW_ARGS: Family = [Field::RawArgs, Field::RawArgNames, Field::RawArgValues];
const FORM: Family = [Field::Form, Field::FormNames, Field::FormValues];
pub const HEADERS: Family = [Field::Headers, Field::HeaderNames, Field::HeaderValues];
pub const RESPONSE_HEADERS: Family =
    [Field::ResponseHeaders, Field::ResponseHeaderNames, Field::ResponseHeaderValues];

/// The given fields that a derived one is made from. One that is made from a single text names that first.
pub fn sources(field: Field) -> [Option<Field>; 2] {
    match field {
        Field::Uri => [Some(Field::Path), Some(Field::Query)],
        Field::RawUri => [Some(Field::RawPath), Some(Field::RawQuery)],
        Field::Extension => [Some(Field::Path), None],
        Field::RawExtension => [Some(Field::RawPath), None],
        Field::BodyMime => [Some(Field::Body), None],
        Field::ScoreClass => [Some(Field::Score), None],
        Field::ResponseHeaderNames | Field::ResponseHeaderValues => [Some(Field::ResponseHeaders), None],
        _ if ARGS.contains(&field) => [Some(Field::Query), None],
        _ if RAW_ARGS.contains(&field) => [Some(Field::RawQuery), None],
        _ if FORM.contains(&field) || multipart::FIELDS.contains(&field) => {
            [Some(Field::Body), Some(Field::Headers)]
        }
        _ => [Some(Field::Headers), None],
    }
}

impl Field {
    /// Whether reading it parses a query, a header or the body.
    pub(crate) fn is_parsed(self) -> bool {
        matches!(self, Self::Cookies | Self::Languages | Self::BodyMime)
            || [&ARGS[..], &RAW_ARGS, &FORM, &multipart::FIELDS].iter().any(|fields| fields.contains(&self))
    }
}

pub fn derive(request: &mut Request, field: Field) -> Option<Value> {
    if let Source::Header(name) = field.source() {
        return Some(Value::String(request_header(request, name).unwrap_or_default()));
    }
    match field {
        Field::Uri | Field::RawUri => {
            let [path, query] = sources(field).map(|source| request.get(source?).string());
            Some(Value::String(target(&mut request.heap, path?, query?)))
        }
        Field::Languages => {
            let header = request_header(request, "accept-language");
            Some(languages(&mut request.heap, header.unwrap_or_default()))
        }
        Field::Cookies => {
            let header = request.get(Field::Cookie).string()?;
            Some(cookies(&mut request.heap, header))
        }
        Field::ScoreClass => {
            let class = score_class(request.get(Field::Score).int()?);
            Some(request.heap.string(class.as_bytes()))
        }
        _ => match [ARGS, RAW_ARGS, FORM, HEADERS, RESPONSE_HEADERS].iter().find(|family| family[0] == field)
        {
            Some(&[_, names, values]) => {
                let (names, values) = (request.get(names), request.get(values));
                (names != Value::Missing).then(|| request.heap.group(names, values))
            }
            None => derive_from_text(request, field),
        },
    }
}

#[inline(never)]
fn derive_from_text(request: &mut Request, field: Field) -> Option<Value> {
    let [
        Some(source @ (Field::Path | Field::RawPath | Field::Query | Field::RawQuery | Field::Body)),
        headers,
    ] = sources(field)
    else {
        return None;
    };
    let text = request.get(source).string()?;
    let header = headers.and_then(|_| request_header(request, "content-type"));
    let heap = &mut request.heap;
    Some(match field {
        Field::Extension => Value::String(heap.push_edited(extension(heap, text), make_lowercase)),
        Field::RawExtension => Value::String(extension(heap, text)),
        Field::BodyMime => {
            let name = mime::sniff(heap, text);
            heap.string(name.as_bytes())
        }
        Field::FormNames | Field::FormValues if !is_form(heap, header?) => return None,
        Field::ArgNames | Field::RawArgNames | Field::FormNames => {
            pairs(heap, text, Pairs::FORM, |_, name, _| name)
        }
        Field::ArgValues | Field::RawArgValues | Field::FormValues => {
            pairs(heap, text, Pairs::FORM, |_, _, value| value)
        }
        _ => multipart::derive(heap, field, text, header?)?,
    })
}

fn request_header(request: &mut Request, name: &str) -> Option<Span> {
    let first = request.header(name.as_bytes()).elements().next()?;
    request.heap.element(first).string()
}

fn target(heap: &mut Heap, path: Span, query: Span) -> Span {
    if query.is_empty() {
        return path;
    }
    let start = heap.mark();
    heap.push_copy(path);
    heap.push(b"?");
    heap.push_copy(query);
    heap.since(start)
}

/// Cloudflare's name for a range of scores.
fn score_class(score: i64) -> &'static str {
    match score {
        ..=20 => "attack",
        21..=50 => "likely_attack",
        51..=80 => "likely_clean",
        _ => "clean",
    }
}

/// Origins differ in how they read an odd or repeated Content-Type, so any mention of the type counts.
fn is_form(heap: &Heap, content_type: Span) -> bool {
    merlon_simd::find_ignoring_case(heap.text(content_type), b"application/x-www-form-urlencoded").is_some()
}

fn extension(heap: &Heap, path: Span) -> Span {
    let name = heap.text(path).rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    let dot = name.iter().rposition(|&byte| byte == b'.').filter(|&dot| dot > 0);
    dot.map_or_else(Span::default, |dot| path.from(path.len() - name.len() + dot + 1))
}

/// An array of what `pick` makes of each `name=value`.
fn pairs(
    heap: &mut Heap,
    text: Span,
    mut pairs: Pairs,
    pick: impl Fn(&mut Heap, Span, Span) -> Span,
) -> Value {
    heap.array(|heap| {
        while let Some(Pair { name, value }) = pairs.next(heap.text(text)) {
            let picked = pick(heap, text.part(name), text.part(value.unwrap_or_default()));
            heap.append(Value::String(picked));
        }
    })
}

#[inline(never)]
fn cookies(heap: &mut Heap, header: Span) -> Value {
    let names = pairs(heap, header, Pairs::COOKIES, |heap, name, _| {
        url_decode(heap, trim(heap, name), Decoding::default())
    });
    let values = pairs(heap, header, Pairs::COOKIES, |heap, _, value| trim(heap, value));
    heap.group(names, values)
}

/// A `q=0.8` parameter, in thousandths. A tag without a readable one has full weight.
fn weight(heap: &Heap, parameters: Option<Span>) -> u16 {
    let thousandths = |text: &[u8]| match text {
        [b'q' | b'Q', b'=', b'0', fraction @ ..] => {
            let digits = fraction.iter().skip(1).take_while(|digit| digit.is_ascii_digit());
            Some(digits.zip([100, 10, 1]).map(|(digit, place)| u16::from(digit - b'0') * place).sum())
        }
        _ => None,
    };
    parameters.and_then(|parameters| thousandths(heap.text(parameters).trim_ascii())).unwrap_or(1000)
}

#[inline(never)]
fn languages(heap: &mut Heap, header: Span) -> Value {
    let mut ranked = [(Span::default(), 0); MOST_LANGUAGES];
    let mut count = 0;
    let mut entries = Pieces::of(header);
    while let Some(entry) = entries.next(heap, b",").filter(|_| count < MOST_LANGUAGES) {
        let (tag, parameters) = cut(heap, entry, b";");
        let (tag, weight) = (trim(heap, tag), weight(heap, parameters));
        if !matches!(heap.text(tag), b"" | b"*") {
            let place = ranked[..count].partition_point(|earlier| earlier.1 >= weight);
            ranked.copy_within(place..count, place + 1);
            ranked[place] = (tag, weight);
            count += 1;
        }
    }
    heap.array(|heap| ranked[..count].iter().for_each(|&(tag, _)| heap.append(Value::String(tag))))
}
