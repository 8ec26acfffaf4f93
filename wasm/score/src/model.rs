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
use std::ops::Deref;

const MAGIC: &[u8; 8] = b"MRLNSCOR";
const VERSION: u32 = 1;
const FILE: &[u8] = include_bytes!("../model/attack-score.bin");
/// Where the thresholds, the bits and the rows start in a file.
const THRESHOLDS_AT: usize = MAGIC.len() + 8;
const BITS_AT: usize = THRESHOLDS_AT + 4 * CLASSES;
const ROWS_AT: usize = BITS_AT + ROWS / 8;

/// The model knows the first four of the classes.
pub const CLASSES: usize = 4;
/// Class `c` adds lane `c`, a short window, to lane `c + CLASSES`, a long one.
pub const DECAY: Lanes = [26624, 26624, 26624, 26624, 31232, 31232, 31232, 31232];
/// A sum of this much is one unit of log-odds.
pub const UNIT: i32 = 96;
const POINTS_PER_UNIT: i32 = 15;
/// A sum that reaches its class's threshold scores this or less.
pub const ATTACK_SCORE: u8 = 20;
const CLEAN_SCORE: u8 = 99;
/// Most values are this far below every threshold, and so score [`CLEAN_SCORE`].
const CLEAN_MARGIN: i32 = ((ATTACK_SCORE as i32 - CLEAN_SCORE as i32) * UNIT).div_euclid(POINTS_PER_UNIT);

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
    pub table: Weights,
    pub thresholds: [i32; CLASSES],
}

#[derive(Clone)]
pub enum Weights {
    Shipped(&'static Table),
    Loaded(Box<Table>),
}

impl Deref for Weights {
    type Target = Table;

    #[inline]
    fn deref(&self) -> &Table {
        match self {
            Self::Shipped(table) => table,
            Self::Loaded(table) => table,
        }
    }
}

impl Model {
    /// The model that ships in the module, as the compiler laid it out. Nothing is copied, and it is left
    /// to a test to check that it fits the features.
    #[must_use]
    pub fn shipped() -> Self {
        static TABLE: Table = {
            let mut table = [[0; LANES]; ROWS];
            assert!(read_rows(FILE, &mut table), "the model file is damaged");
            table
        };
        Self { table: Weights::Shipped(&TABLE), thresholds: const { read_thresholds(FILE) } }
    }

    /// The same model, checked.
    pub fn built_in() -> Result<Self, ModelError> {
        check_header(FILE).map(|()| Self::shipped())
    }

    /// Takes the rows in order. Any that are missing are zeros.
    pub fn new(rows: impl IntoIterator<Item = [i8; LANES]>, thresholds: [i32; CLASSES]) -> Self {
        Self { table: Weights::Loaded(table_of(rows)), thresholds }
    }

    pub fn from_bytes(file: &[u8]) -> Result<Self, ModelError> {
        check_header(file)?;
        let mut table = table_of([]);
        if !read_rows(file, &mut table) {
            return Err(ModelError::Damaged);
        }
        Ok(Self { table: Weights::Loaded(table), thresholds: read_thresholds(file) })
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
        let margins = self.margins(best);
        if margins.iter().fold(true, |is_clean, &margin| is_clean & (margin <= CLEAN_MARGIN)) {
            return [CLEAN_SCORE; CLASSES];
        }
        margins.map(|margin| {
            let points = (margin.clamp(-8 * UNIT, 8 * UNIT) * POINTS_PER_UNIT).div_euclid(UNIT);
            (i32::from(ATTACK_SCORE) - points).clamp(1, CLEAN_SCORE.into()) as u8
        })
    }
}

fn table_of(rows: impl IntoIterator<Item = [i8; LANES]>) -> Box<Table> {
    let rows: Box<[_]> = rows.into_iter().chain(std::iter::repeat([0; LANES])).take(ROWS).collect();
    rows.try_into().expect("exactly ROWS were taken")
}

fn check_header(file: &[u8]) -> Result<(), ModelError> {
    let [version, features, ..] = file.strip_prefix(MAGIC).unwrap_or_default().as_chunks().0 else {
        return Err(ModelError::Damaged);
    };
    match [*version, *features].map(u32::from_le_bytes) {
        [VERSION, features] if features == fingerprint() => Ok(()),
        [VERSION, _] => Err(ModelError::OtherFeatures),
        [version, _] => Err(ModelError::Version(version)),
    }
}

const fn read_thresholds(file: &[u8]) -> [i32; CLASSES] {
    let (mut thresholds, mut class) = ([0; CLASSES], 0);
    while class < CLASSES {
        thresholds[class] = i32::from_le_bytes(file.split_at(THRESHOLDS_AT).1.as_chunks().0[class]);
        class += 1;
    }
    thresholds
}

/// False if the file has too few or too many.
const fn read_rows(file: &[u8], table: &mut Table) -> bool {
    let Some((head, mut rest)) = file.split_at_checked(ROWS_AT) else { return false };
    let mut row = 0;
    while row < ROWS {
        if head[BITS_AT + row / 8] >> (row % 8) & 1 == 1 {
            let &[a, b, c, d, e, f, g, h, ref after @ ..] = rest else { return false };
            table[row] = [a as i8, b as i8, c as i8, d as i8, e as i8, f as i8, g as i8, h as i8];
            rest = after;
        }
        row += 1;
    }
    rest.is_empty()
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
