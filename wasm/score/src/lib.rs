//! The attack score: split a request into values, unwrap each, weigh its n-grams, and confirm the suspects.
#![forbid(unsafe_code)]

mod attack;
pub mod boilerplate;
pub mod confirm;
mod escapes;
pub mod features;
pub mod fields;
mod finding;
pub mod lexicon;
mod lru;
mod memo;
pub mod model;
pub mod normalise;
mod policy;
mod request;
mod scorer;
mod suspicion;
mod unwrap;
mod work;

pub use attack::{ATTACKS, Attack, Scores};
pub use finding::{Excerpt, Finding};
pub use lru::CacheStats;
pub use model::Model;
pub use policy::Policy;
pub use request::{Request, RequestScorer};
pub use scorer::Scorer;
pub use suspicion::Suspicion;
