//! Trains the attack score.

fn main() {}
