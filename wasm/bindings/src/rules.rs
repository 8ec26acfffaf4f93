//! Exports of the rule engine.
