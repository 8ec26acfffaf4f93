//! The trained weights, their file, and the scale from sums to scores.
//!
//! The file is `MRLNSCOR`, a format version (u32), a fingerprint of the feature code (u32), four
//! thresholds (i32), one bit for each row that is not all zeros, and then those rows.
//! Numbers are little-endian.

use crate::features::Extractor;
use crate::lexicon::WORDS;
use crate::normalise::Normaliser;
use merlon_simd::weights::{LANES, Lanes, ROWS, Table};
use std::fmt;

const MAGIC: &[u8; 8] = b"MRLNSCOR";
const VERSION: u32 = 1;

/// The model knows the first four of the classes.
pub const CLASSES: usize = 4;
/// Class `c` adds lane `c`, a short window, to lane `c + CLASSES`, a long one.
pub const DECAY: Lanes = [26624, 26624, 26624, 26624, 31232, 31232, 31232, 31232];
/// A sum of this much is one unit of log-odds.
pub const UNIT: i32 = 96;
const POINTS_PER_UNIT: i32 = 15;
/// A sum that reaches its class's threshold scores this or less.
pub const ATTACK_SCORE: u8 = 20;

#[derive(Debug, PartialEq, Eq)]
pub enum ModelError {
    Damaged,
    Version(u32),
    OtherFeatures,
}

impl fmt::Display for ModelError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Damaged => write!(f, "the model file is damaged"),
            Self::Version(found) => write!(f, "the model file has format {found}, not {VERSION}"),
            Self::OtherFeatures => write!(f, "the model was trained on other features; run `npm run train`"),
        }
    }
}

impl std::error::Error for ModelError {}

#[derive(Clone)]
pub struct Model {
    pub table: Box<Table>,
    pub thresholds: [i32; CLASSES],
}

impl Model {
    /// The model that ships in the module.
    pub fn built_in() -> Result<Self, ModelError> {
        Self::from_bytes(include_bytes!("../model/attack-score.bin"))
    }

    /// Takes the rows in order. Any that are missing are zeros.
    pub fn new(rows: impl IntoIterator<Item = [i8; LANES]>, thresholds: [i32; CLASSES]) -> Self {
        let rows: Box<[_]> = rows.into_iter().chain(std::iter::repeat([0; LANES])).take(ROWS).collect();
        Self { table: rows.try_into().expect("exactly ROWS were taken"), thresholds }
    }

    pub fn from_bytes(file: &[u8]) -> Result<Self, ModelError> {
        let mut rest = file.strip_prefix(MAGIC).ok_or(ModelError::Damaged)?;
        let version = u32::from_le_bytes(take(&mut rest)?);
        if version != VERSION {
            return Err(ModelError::Version(version));
        }
        if u32::from_le_bytes(take(&mut rest)?) != fingerprint() {
            return Err(ModelError::OtherFeatures);
        }
        let mut model = Self::new([], [0; CLASSES]);
        for threshold in &mut model.thresholds {
            *threshold = i32::from_le_bytes(take(&mut rest)?);
        }
        let present: [u8; ROWS / 8] = take(&mut rest)?;
        for row in (0..ROWS).filter(|row| present[row / 8] >> (row % 8) & 1 == 1) {
            model.table[row] = take(&mut rest)?.map(u8::cast_signed);
        }
        rest.is_empty().then_some(model).ok_or(ModelError::Damaged)
    }

    #[must_use]
    pub fn to_bytes(&self) -> Vec<u8> {
        let is_present = |row: &[i8; LANES]| *row != [0; LANES];
        let mut file = MAGIC.to_vec();
        file.extend([VERSION, fingerprint()].into_iter().flat_map(u32::to_le_bytes));
        file.extend(self.thresholds.into_iter().flat_map(i32::to_le_bytes));
        file.extend(
            self.table
                .chunks(8)
                .map(|rows| rows.iter().rfold(0, |bits, row| bits << 1 | u8::from(is_present(row)))),
        );
        file.extend(
            self.table.iter().filter(|row| is_present(row)).flat_map(|row| row.map(i8::cast_unsigned)),
        );
        file
    }

    /// How far the best windows of each class passed its threshold.
    #[inline]
    #[must_use]
    pub fn margins(&self, best: Lanes) -> [i32; CLASSES] {
        std::array::from_fn(|class| {
            (i32::from(best[class]) + i32::from(best[class + CLASSES])).saturating_sub(self.thresholds[class])
        })
    }

    #[inline]
    #[must_use]
    pub fn scores(&self, best: Lanes) -> [u8; CLASSES] {
        self.margins(best).map(|margin| {
            let points = (margin.clamp(-8 * UNIT, 8 * UNIT) * POINTS_PER_UNIT).div_euclid(UNIT);
            (i32::from(ATTACK_SCORE) - points).clamp(1, 99) as u8
        })
    }
}

fn take<const N: usize>(rest: &mut &[u8]) -> Result<[u8; N], ModelError> {
    let (taken, after) = rest.split_first_chunk().ok_or(ModelError::Damaged)?;
    *rest = after;
    Ok(*taken)
}

/// Changes with the lexicon and the n-grams, so that weights never meet rows they were not fitted to.
fn fingerprint() -> u32 {
    let probe = format!("A%27 /*b*/ 12+&lt;\u{ff0e}\\x41 onward=\u{e9}\r\n{WORDS}");
    let (mut hash, mut extractor) = (0u32, Extractor::default());
    let mut normaliser = Normaliser::<false>::default();
    normaliser.longest_read_twice = probe.len();
    normaliser.read(probe.as_bytes(), |reading| {
        extractor.extract(reading, |block| {
            let rows = block.steps.iter().flat_map(|step| block.rows(step));
            hash = rows.fold(hash, |hash, row| hash.wrapping_mul(0x0100_0193) ^ u32::from(row));
        });
    });
    hash
}
