//! The attack score: normalise, take n-grams, weigh.
#![forbid(unsafe_code)]
