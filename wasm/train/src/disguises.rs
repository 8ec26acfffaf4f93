//! Puts a value in each place of a request, in each encoding.

use crate::requests::Recorded;
use base64::Engine;

type Encoding = (&'static str, fn(&str) -> String);
type Place = (&'static str, fn(&str) -> Recorded);

/// What is done to a value before its place's own encoding.
pub const ENCODINGS: [Encoding; 7] = [
    ("plain", |text| text.into()),
    ("percent-encoded again", percent),
    ("form-encoded again", |text| percent(text).replace("%20", "+")),
    ("\\u escapes", |text| escape(text, |point| format!("\\u{point:04x}"))),
    ("HTML entities", |text| escape(text, |point| format!("&#{point};"))),
    ("Base64", |text| base64::prelude::BASE64_STANDARD_NO_PAD.encode(text)),
    ("mixed case", |text| {
        // An operator or a serialised object in another case is no longer one.
        let keeps_case = text.contains('$') || text.starts_with("rO0") || text.starts_with("AAEAAAD");
        let flip = |(at, letter): (usize, char)| {
            if at % 2 == 0 && !keeps_case { letter.to_ascii_uppercase() } else { letter }
        };
        text.chars().enumerate().map(flip).collect()
    }),
];

pub const PLACES: [Place; 9] = [
    ("path", |text| target(format!("/{}", percent(text).replace("%2F", "/")))),
    ("query value", |text| target(format!("/?a={}", percent(text)))),
    ("query name", |text| target(format!("/?{}=a", percent(text)))),
    ("form", |text| body("application/x-www-form-urlencoded", format!("a={}", percent(text)))),
    ("JSON value", |text| body("application/json", serde_json::json!({ "a": text }).to_string())),
    ("JSON key", |text| body("application/json", serde_json::json!({ text: 1 }).to_string())),
    ("XML", |text| body("text/xml", format!("<a>{}</a>", text.replace('&', "&amp;").replace('<', "&lt;")))),
    ("multipart", |text| {
        let part = format!("--b\r\nContent-Disposition: form-data; name=\"a\"\r\n\r\n{text}\r\n--b--\r\n");
        body("multipart/form-data; boundary=b", part)
    }),
    ("header", |text| {
        let value = text.replace('\r', "%0D").replace('\n', "%0A");
        Recorded { headers: format!("x-note:{value}\n"), ..Recorded::default() }
    }),
];

fn escape(text: &str, write: fn(u32) -> String) -> String {
    text.chars()
        .map(|letter| {
            if letter.is_ascii() && !letter.is_ascii_alphanumeric() {
                write(letter.into())
            } else {
                letter.into()
            }
        })
        .collect()
}

fn percent(text: &str) -> String {
    let is_safe = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~".contains(&byte);
    text.bytes()
        .map(|byte| if is_safe(byte) { char::from(byte).into() } else { format!("%{byte:02X}") })
        .collect()
}

fn target(target: String) -> Recorded {
    Recorded { target, ..Recorded::default() }
}

fn body(content_type: &str, body: String) -> Recorded {
    Recorded { content_type: content_type.into(), body: body.into(), ..Recorded::default() }
}
