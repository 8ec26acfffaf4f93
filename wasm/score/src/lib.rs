//! The attack score: split a request into values, normalise each, take n-grams, weigh them.
#![forbid(unsafe_code)]

mod escapes;
pub mod features;
pub mod fields;
mod finding;
pub mod lexicon;
mod lru;
pub mod model;
pub mod normalise;
mod policy;
mod request;
mod scorer;

pub use finding::{Excerpt, Finding};
pub use lru::CacheStats;
pub use model::{Attack, Model, Scores};
pub use policy::Policy;
pub use request::{Request, RequestScorer};
pub use scorer::Scorer;
