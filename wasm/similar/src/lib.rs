//! Near-duplicate text: a 144-byte hash, and an exact search for the nearest of many.
