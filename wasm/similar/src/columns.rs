//! The SIMD128 search. Almost no hash is near, so it is built to prove that from as little memory as it can.
//!
//! The plain search sums 144 squared differences for each hash. This departs from it in four ways.
//!
//! 1. It sums a lower bound, from the top four bits of each byte. Those have 16 values, so one `swizzle` looks up
//!    what a byte adds for 16 hashes at once. They are stored transposed, two to a byte, in 72 columns.
//! 2. The tables are scaled, rounding down, so that a saturating 8-bit sum reaches 255 only past the limit.
//! 3. It starts with the columns where the query is furthest from the middle, since they add the most.
//! 4. After every four columns it drops each block of 16 whose sums are all saturated, without a branch.
//!
//! What is left at the end is measured in full, so the answer is exact. A fixed prefix would not do: unrelated
//! texts are only half as far again as the limit, and no 32 of their bytes can show that.

use std::arch::wasm32::*;
use std::array;

use crate::plain::squared_distance;
use crate::{HASH_BYTES, Hash, MAX_DISTANCE, Neighbour};

const LANES: usize = 16;
const COLUMNS: usize = HASH_BYTES / 2;
/// The columns of one pass. Their eight tables fit in registers.
const STAGE: usize = 4;
/// The blocks that go through the passes together. Their sums stay in the first-level cache.
const STRIP: usize = 256;
const LANE_NUMBERS: v128 = u8x16(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);

pub struct Columns {
    /// Each has a vector for every block of 16 hashes. Lanes past the last hash hold anything.
    columns: Box<[Vec<v128>; COLUMNS]>,
    /// The least and the greatest that the low four bits have been. Hashes of text leave them zero,
    /// so that nothing is lost by leaving them out.
    low_bits: (u8, u8),
}

impl Default for Columns {
    fn default() -> Self {
        Self { columns: Box::new(array::from_fn(|_| Vec::new())), low_bits: (15, 0) }
    }
}

/// For each column, what its first and its second byte add to the sum, by their top four bits.
type Tables = [[v128; 2]; COLUMNS];

/// The blocks of a strip that may still hold a near hash, in order.
struct Survivors {
    count: usize,
    blocks: [u8; STRIP],
    sums: [v128; STRIP],
}

impl Columns {
    pub fn reserve(&mut self, hashes: usize) {
        for column in self.columns.iter_mut() {
            column.reserve_exact(hashes.div_ceil(LANES).saturating_sub(column.len()));
        }
    }

    /// The position is in use, or is the next.
    pub fn set(&mut self, position: usize, hash: &Hash) {
        let (block, lane) = (position / LANES, u8x16_eq(LANE_NUMBERS, u8x16_splat((position % LANES) as u8)));
        for (column, [first, second]) in self.columns.iter_mut().zip(hash.as_chunks().0) {
            if block == column.len() {
                column.push(u8x16_splat(0));
            }
            column[block] = v128_bitselect(u8x16_splat(first >> 4 | second & 0xf0), column[block], lane);
        }
        let widen = |(least, most): (u8, u8), byte: &u8| (least.min(byte & 15), most.max(byte & 15));
        self.low_bits = hash.iter().fold(self.low_bits, widen);
    }

    pub fn nearest(&self, hashes: &[Hash], query: &Hash, limit: u32) -> Option<Neighbour> {
        let order = most_telling_first(query);
        let mut limit = limit.min(MAX_DISTANCE.pow(2));
        let (mut tables, mut scaled_for) = (self.tables(query, limit), limit);
        let mut nearest = None;
        let blocks = hashes.len().div_ceil(LANES);
        for start in (0..blocks).step_by(STRIP) {
            // Tables for a wider limit are still right, but rule out less.
            if limit < scaled_for - scaled_for / 8 {
                (tables, scaled_for) = (self.tables(query, limit), limit);
            }
            let mut survivors = Survivors::all(STRIP.min(blocks - start));
            for stage in order.as_chunks::<STAGE>().0 {
                if survivors.count == 0 {
                    break;
                }
                let columns = stage.map(|column| &self.columns[column][start..blocks]);
                survivors.sift(columns, stage.map(|column| tables[column]));
            }
            for position in survivors.lanes().map(|lane| start * LANES + lane) {
                let Some(hash) = hashes.get(position) else { break };
                let squared = squared_distance(hash, query);
                if squared <= limit {
                    nearest = Some(Neighbour { position, squared });
                    let Some(nearer) = squared.checked_sub(1) else { return nearest };
                    limit = nearer;
                }
            }
        }
        nearest
    }

    /// Each entry is at most 255 / (limit + 1) of the squared difference that it stands for.
    fn tables(&self, query: &Hash, limit: u32) -> Tables {
        let scale = u16x8_splat(((255 << 16) / (limit + 1)).min(0xffff) as u16);
        let scaled = |squares| {
            let low = u32x4_shr(u32x4_extmul_low_u16x8(squares, scale), 16);
            i16x8_narrow_i32x4(low, u32x4_shr(u32x4_extmul_high_u16x8(squares, scale), 16))
        };
        let with_low_bits = |bits| v128_or(u8x16_shl(LANE_NUMBERS, 4), u8x16_splat(bits));
        let (least, most) = (with_low_bits(self.low_bits.0), with_low_bits(self.low_bits.1));
        let table = |byte| {
            let byte = u8x16_splat(byte);
            let gap = v128_or(u8x16_sub_sat(least, byte), u8x16_sub_sat(byte, most));
            u8x16_narrow_i16x8(
                scaled(u16x8_extmul_low_u8x16(gap, gap)),
                scaled(u16x8_extmul_high_u8x16(gap, gap)),
            )
        };
        array::from_fn(|column| [table(query[2 * column]), table(query[2 * column + 1])])
    }
}

fn most_telling_first(query: &Hash) -> [usize; COLUMNS] {
    let spread = |at: usize| usize::from(query[at].abs_diff(128)).pow(2);
    let mut keys: [usize; COLUMNS] =
        array::from_fn(|column| (spread(2 * column) + spread(2 * column + 1)) << 8 | column);
    keys.sort_unstable_by(|left, right| right.cmp(left));
    keys.map(|key| key & 0xff)
}

impl Survivors {
    fn all(count: usize) -> Self {
        Self { count, blocks: array::from_fn(|block| block as u8), sums: [u8x16_splat(0); STRIP] }
    }

    #[inline]
    fn sift(&mut self, columns: [&[v128]; STAGE], tables: [[v128; 2]; STAGE]) {
        let nibble = u8x16_splat(15);
        let mut kept = 0;
        for at in 0..self.count.min(STRIP) {
            let (block, mut sums) = (self.blocks[at], self.sums[at]);
            for (column, [first, second]) in columns.iter().zip(tables) {
                let pairs = column[usize::from(block)];
                let first = u8x16_swizzle(first, v128_and(pairs, nibble));
                let second = u8x16_swizzle(second, v128_and(u16x8_shr(pairs, 4), nibble));
                sums = u8x16_add_sat(sums, u8x16_add_sat(first, second));
            }
            (self.blocks[kept % STRIP], self.sums[kept % STRIP]) = (block, sums);
            kept += usize::from(v128_any_true(v128_not(sums)));
        }
        self.count = kept;
    }

    /// The positions in the strip whose sums are not saturated, in order.
    fn lanes(&self) -> impl Iterator<Item = usize> {
        self.blocks.iter().zip(&self.sums).take(self.count).flat_map(|(&block, &sums)| {
            let open = u8x16_bitmask(u8x16_ne(sums, u8x16_splat(255)));
            (0..LANES)
                .filter(move |lane| open >> lane & 1 == 1)
                .map(move |lane| usize::from(block) * LANES + lane)
        })
    }
}
