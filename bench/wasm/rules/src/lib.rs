//! Merlon's kernels and rule engine beside their peers, in one module. JavaScript times the calls.

mod contains;
mod engines;
mod peer;
