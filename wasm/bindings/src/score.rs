//! Exports of the attack scorer.
