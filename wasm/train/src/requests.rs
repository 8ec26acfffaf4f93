//! Whole ordinary requests: the file they come in, and the values that they give to training.

use crate::data::{Row, read_lines, shape};
use crate::random::Random;
use base64::Engine;
use flate2::read::GzDecoder;
use merlon_score::confirm::Strength;
use merlon_score::fields::Body;
use merlon_score::{Attack, Request};
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::Path;

const PREFIX_BYTES: u64 = 128 * 1024;
/// So that no source outweighs the labelled rows.
const VALUES_PER_SOURCE: usize = 12_000;
const LONGEST_VALUE: usize = 1024;

#[derive(Default)]
pub struct Recorded {
    pub source: String,
    pub target: String,
    /// A line of `name:value` for each.
    pub headers: String,
    pub content_type: String,
    pub body: Vec<u8>,
}

impl Recorded {
    pub fn request(&self) -> Request<'_> {
        let (path, query) = self.target.split_once('?').unwrap_or((&self.target, ""));
        Request {
            path: path.as_bytes(),
            query: query.as_bytes(),
            headers: self.headers.as_bytes(),
            body: Body { content_type: self.content_type.as_bytes(), prefix: &self.body, ..Body::default() },
            ..Request::default()
        }
    }
}

/// Reads gzipped JSON Lines of `{target, headers, body or body_base64, source}`.
pub fn read_requests(path: &Path) -> Result<Vec<Recorded>, String> {
    read_lines(path, |json| {
        let string = |key: &str| json[key].as_str().ok_or(format!("\"{key}\" must be a string"));
        let body = match json["body_base64"].as_str() {
            Some(encoded) => {
                base64::prelude::BASE64_STANDARD.decode(encoded).map_err(|error| error.to_string())?
            }
            None => string("body")?.into(),
        };
        let mut recorded = Recorded {
            source: string("source")?.into(),
            target: string("target")?.into(),
            body,
            ..Recorded::default()
        };
        for header in json["headers"].as_array().ok_or("\"headers\" must be a list")? {
            let (name, value) =
                header[0].as_str().zip(header[1].as_str()).ok_or("a header must be two strings")?;
            let name = name.to_ascii_lowercase();
            recorded.headers += &format!("{name}:{}\n", value.replace('\n', " "));
            let mut inflated = Vec::new();
            if name == "content-type" {
                recorded.content_type = value.into();
            } else if (name.as_str(), value) == ("content-encoding", "gzip")
                && GzDecoder::new(&recorded.body[..]).take(PREFIX_BYTES).read_to_end(&mut inflated).is_ok()
            {
                recorded.body = inflated;
            }
        }
        Ok(recorded)
    })
}

/// One value of each shape from each source. Those that quote an attack are left out, since the model
/// cannot tell a quotation from the thing itself.
pub fn values<'a>(requests: impl Iterator<Item = &'a Recorded>) -> Vec<Row> {
    let mut by_source: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    let mut shapes = BTreeSet::new();
    for recorded in requests {
        recorded.request().fields(&mut |field| {
            let Ok(text) = str::from_utf8(field.value) else { return };
            if (3..=LONGEST_VALUE).contains(&text.len())
                && shapes.insert(shape(text))
                && !quotes_an_attack(text)
            {
                by_source.entry(&recorded.source).or_default().push(text.into());
            }
        });
    }
    let rows = by_source.into_iter().flat_map(|(source, mut texts)| {
        Random::named(source).shuffle(&mut texts);
        texts.truncate(VALUES_PER_SOURCE);
        texts.into_iter().map(move |text| Row { text, attack: None, source: source.into(), alone: true })
    });
    rows.collect()
}

fn quotes_an_attack(text: &str) -> bool {
    let text = text.to_ascii_lowercase();
    let is_sure = |attack: &Attack| {
        attack.confirm(text.as_bytes()).is_some_and(|found| found.strength == Strength::Sure)
    };
    Attack::ALL.iter().any(is_sure)
}
