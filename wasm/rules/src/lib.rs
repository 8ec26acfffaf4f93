//! The Rules language: parse, check, compile, run.
#![forbid(unsafe_code)]
