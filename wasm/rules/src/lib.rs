//! Cloudflare's Rules language: parse and check, compile, run.
//!
//! ```
//! use merlon_rules::{Builder, Field, Request};
//!
//! let mut builder = Builder::default();
//! builder.add_filter(0, r#"http.host eq "example.org""#).unwrap();
//! builder.add_filter(0, r#"lower(http.request.uri.path) contains "/wp-admin/""#).unwrap();
//! let mut program = builder.compile();
//!
//! let mut request = Request::default();
//! let path = request.heap.string(b"/WP-Admin/setup.php");
//! request.set(Field::Path, path);
//!
//! program.begin(&mut request);
//! assert_eq!(program.matches(0, &mut request), Ok(&[1][..]));
//! ```
#![forbid(unsafe_code)]

mod absence;
mod address;
mod compile;
mod fields;
mod functions;
mod heap;
pub mod limits;
mod live;
mod outline;
mod parse;
mod problem;
mod program;
mod regex;
mod request;
mod sets;
mod shape;
mod similar;
mod syntax;
mod types;
mod walk;
mod wildcard;

pub use absence::Effect;
pub use fields::{Field, FieldSet};
pub use functions::Signature;
pub use heap::{Heap, Value};
pub use live::LiveList;
pub use parse::Expression;
pub use problem::Problem;
pub use program::{Builder, Exhausted, Program};
pub use request::{Request, Wire, inputs};
pub use sets::ListKind;
pub use similar::{Nearest, Nearness, read_entry};
pub use types::Type;
