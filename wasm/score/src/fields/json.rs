//! The keys and strings of JSON, at any depth. Repeated keys are all visited.

use super::{Parsed, Place, Scratch, Visit, extend};
use merlon_http::json::{Event, Reader, Syntax, unescape};
use merlon_simd::fold::find_byte;

fn reader<'a>(text: &'a [u8], brackets: &'a mut Vec<u8>) -> Reader<'a> {
    if brackets.len() < text.len() {
        brackets.resize(text.len(), 0);
    }
    Reader::new(text, Syntax::Lenient, brackets)
}

pub(crate) fn is_json(text: &[u8], scratch: &mut Scratch) -> bool {
    reader(text, &mut scratch.brackets).finish() == Parsed::Whole
}

pub(crate) fn split_json(text: &[u8], scratch: &mut Scratch, visit: Visit) -> Parsed {
    let mut reader = reader(text, &mut scratch.brackets);
    // The depth of each key in the path.
    let (path, depths) = (&mut scratch.path, &mut scratch.depths);
    path.joined.clear();
    depths.clear();
    while !scratch.is_settled.get() {
        match reader.event() {
            Err(end) => return end,
            Ok(Event::OpenObject | Event::OpenArray) => continue,
            Ok(Event::Key(key)) => {
                let key = decode(&text[key], &mut scratch.value);
                path.push(key);
                depths.push(reader.depth());
                visit(path.field(Place::Json, key));
                continue;
            }
            Ok(Event::String(string)) => {
                visit(path.field(Place::Json, decode(&text[string], &mut scratch.value)))
            }
            Ok(Event::Close | Event::Literal(_)) => {}
        }
        if depths.pop_if(|depth| *depth == reader.depth()).is_some() {
            path.pop();
        }
    }
    Parsed::Whole
}

fn decode<'a>(string: &'a [u8], buffer: &'a mut Vec<u8>) -> &'a [u8] {
    if find_byte(string, b'\\').is_none() {
        return string;
    }
    buffer.clear();
    unescape(string, |piece| if let [byte] = piece { buffer.push(*byte) } else { extend(buffer, piece) });
    buffer
}
