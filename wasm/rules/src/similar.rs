//! Lists of the kind `similar`, for which `in` is true of a text that is near any entry.

use merlon_similar::{DEFAULT_DISTANCE, HASH_BYTES, Hash, Index, MAX_DISTANCE, Neighbour, TEXT_BYTES};

use crate::limits;
use crate::syntax::Table;

/// No message is this many hex digits and nothing else, so such an entry was meant as a hash.
const LONG_HEX: usize = 128;

/// A hash in hex, or else a text to be hashed. `None` for a text that is too short.
pub fn read_entry(entry: &str) -> Result<Option<Hash>, String> {
    let digits = entry.trim().as_bytes();
    if digits.len() < LONG_HEX || !digits.iter().all(u8::is_ascii_hexdigit) {
        return Ok(merlon_similar::hash(entry.as_bytes()));
    }
    if digits.len() != 2 * HASH_BYTES {
        return Err(format!("a hash has {} hex digits, and this has {}", 2 * HASH_BYTES, digits.len()));
    }
    let byte = |at: usize| merlon_http::escapes::hex_value(&digits[2 * at..][..2]).unwrap_or(0) as u8;
    Ok(Some(std::array::from_fn(byte)))
}

/// What one request may still spend on these lists, in units of one entry ruled out.
#[derive(Default)]
pub struct Budget {
    spent: usize,
    /// The values that did not fit, and so matched nothing.
    pub unsearched: usize,
}

impl Budget {
    const FOR_A_BYTE: usize = 4;
    /// To prepare one search.
    const FOR_A_VALUE: usize = 1000;

    fn spend(&mut self, cost: usize) -> Option<()> {
        if self.spent + cost > limits::SIMILAR_WORK {
            self.unsearched += 1;
            return None;
        }
        self.spent += cost;
        Some(())
    }
}

pub struct Hashes {
    index: Index,
    pub distance: u32,
    /// Whether each entry that is overruled was there when the list was filled.
    overruled: Table<Hash, bool>,
}

impl Hashes {
    pub fn within(distance: Option<u32>) -> Self {
        let distance = distance.unwrap_or(DEFAULT_DISTANCE).min(MAX_DISTANCE);
        Self { index: Index::default(), distance, overruled: Table::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.index.hashes().is_empty()
    }

    pub fn add(&mut self, entry: &str) -> Result<(), String> {
        if let Some(hash) = read_entry(entry)? {
            self.index.push(hash);
        }
        Ok(())
    }

    /// Puts an entry in or takes it out. `None` leaves it as the list was filled.
    pub fn overrule(&mut self, entry: &str, listed: Option<bool>) {
        let Ok(Some(hash)) = read_entry(entry) else { return };
        let was_filled_with = self.overruled.swap_remove(&hash).unwrap_or_else(|| self.has(&hash, 0));
        if listed.is_some() {
            self.overruled.insert(hash, was_filled_with);
        }
        while let Some(same) = self.index.nearest(&hash, 0) {
            self.index.swap_remove(same.position);
        }
        if listed.unwrap_or(was_filled_with) {
            self.index.push(hash);
        }
    }

    /// Whether an entry of the list is within this distance of that one.
    pub fn has_entry(&self, entry: &str, distance: u32) -> bool {
        matches!(read_entry(entry), Ok(Some(hash)) if self.has(&hash, distance))
    }

    fn has(&self, hash: &Hash, distance: u32) -> bool {
        self.index.nearest(hash, distance.pow(2)).is_some()
    }

    /// A request's value is always text, even if it looks like a hash.
    pub fn nearest(&self, value: &[u8], distance: u32, budget: &mut Budget) -> Option<Neighbour> {
        if self.is_empty() || value.len() < merlon_similar::LEAST_GRAMS {
            return None;
        }
        budget.spend(value.len().min(TEXT_BYTES) * Budget::FOR_A_BYTE + Budget::FOR_A_VALUE)?;
        let hash = merlon_similar::hash(value)?;
        budget.spend(self.index.hashes().len())?;
        self.index.nearest(&hash, distance.pow(2))
    }

    /// Takes one more value into a list's report.
    pub fn measure(&self, value: &[u8], budget: &mut Budget, report: &mut Nearness) {
        let before = budget.unsearched;
        let found = self.nearest(value, MAX_DISTANCE, budget);
        report.unsearched += budget.unsearched - before;
        if let Some(found) = found
            && report.nearest.as_ref().is_none_or(|nearest| found.distance() < nearest.distance)
        {
            let entry = self.index.hashes()[found.position];
            report.nearest = Some(Nearest { distance: found.distance(), value: value.to_vec(), entry });
        }
    }
}

/// How near a request came to one list.
pub struct Nearness {
    pub list: String,
    /// The list's distance.
    pub within: u32,
    /// `None` if the list is empty, or no value is long enough.
    pub nearest: Option<Nearest>,
    pub unsearched: usize,
}

pub struct Nearest {
    pub distance: f64,
    pub value: Vec<u8>,
    pub entry: Hash,
}
