//! Sums rows of quantised weights over sliding windows, eight lanes at a time.
//!
//! Text arrives as steps, one for each token. Each lane keeps a running sum that fades at every
//! step and starts afresh when it falls below zero, and remembers the highest sum it reached.
//! That is Kadane's maximum-subarray algorithm with a decay, so every window that ends at any
//! token is weighed in one pass, and nothing before or after a window can pull its sum down.

pub const LANES: usize = 8;
/// A `u16` can name no other row, so look-ups need no bounds check.
pub const ROWS: usize = 1 << 16;
pub const ROWS_PER_STEP: usize = 7;
/// The most bytes, and so the most steps, in one call.
pub const BLOCK: usize = 240;

pub type Lanes = [i16; LANES];
pub type Table = [[i8; LANES]; ROWS];

/// One token: its own rows, and which of the block's bytes add theirs. A step with no bytes is
/// muted: it adds nothing at all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Step {
    pub rows: [u16; ROWS_PER_STEP],
    pub start: u8,
    pub end: u8,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Windows {
    /// What is left of a sum after one step, in 32,768ths.
    decay: Lanes,
    current: Lanes,
    best: Lanes,
    /// Scratch: the total of the byte rows before each position. Totals wrap; differences do not.
    totals: [Lanes; 256],
}

impl Windows {
    #[must_use]
    pub fn new(decay: Lanes) -> Self {
        Self { decay, current: [0; LANES], best: [i16::MIN; LANES], totals: [[0; LANES]; 256] }
    }

    /// Starts another text, keeping the best sums so far.
    #[inline]
    pub fn restart(&mut self) {
        self.current = [0; LANES];
    }

    /// The highest sum of each lane since the last call.
    #[inline]
    pub fn take_best(&mut self) -> Lanes {
        std::mem::replace(&mut self.best, [i16::MIN; LANES])
    }

    /// The sums of the windows that end at the last step.
    #[must_use]
    pub fn current(&self) -> Lanes {
        self.current
    }

    /// Weighs one block: a row for each byte, and the steps that those bytes make up.
    #[cfg(not(target_feature = "simd128"))]
    #[inline]
    pub fn advance(&mut self, table: &Table, bytes: &[u16], steps: &[Step]) {
        self.advance_plain(table, bytes, steps);
    }

    /// Weighs one block: a row for each byte, and the steps that those bytes make up.
    #[cfg(target_feature = "simd128")]
    #[inline]
    pub fn advance(&mut self, table: &Table, bytes: &[u16], steps: &[Step]) {
        use std::arch::wasm32::*;
        // SAFETY: a row is the 8 bytes that this reads, and the load need not be aligned.
        let row = |row: u16| unsafe { i16x8_load_extend_i8x8(table[usize::from(row)].as_ptr()) };
        // SAFETY: both types are 16 bytes, and any bits are valid in either.
        let vector = |lanes: Lanes| unsafe { std::mem::transmute::<Lanes, v128>(lanes) };
        // SAFETY: as above.
        let lanes = |vector: v128| unsafe { std::mem::transmute::<v128, Lanes>(vector) };

        let zero = i16x8_splat(0);
        let mut total = zero;
        for (slot, &index) in self.totals[1..].iter_mut().zip(bytes) {
            total = i16x8_add(total, row(index));
            *slot = lanes(total);
        }

        let (mut current, mut best, decay) = (vector(self.current), vector(self.best), vector(self.decay));
        for step in steps {
            let [start, end] = [step.start, step.end].map(|at| vector(self.totals[usize::from(at)]));
            let gain = step.rows.iter().fold(i16x8_sub(end, start), |sum, &index| i16x8_add(sum, row(index)));
            let gain = v128_and(gain, i16x8_splat(i16::from(step.start == step.end) - 1));
            current = i16x8_add_sat(i16x8_q15mulr_sat(i16x8_max(current, zero), decay), gain);
            best = i16x8_max(best, current);
        }
        (self.current, self.best) = (lanes(current), lanes(best));
    }

    /// The plain twin of [`Self::advance`].
    pub fn advance_plain(&mut self, table: &Table, bytes: &[u16], steps: &[Step]) {
        let add = |sum: Lanes, &index: &u16| -> Lanes {
            let row = &table[usize::from(index)];
            std::array::from_fn(|lane| sum[lane].wrapping_add(row[lane].into()))
        };
        let mut total = [0; LANES];
        for (slot, index) in self.totals[1..].iter_mut().zip(bytes) {
            total = add(total, index);
            *slot = total;
        }

        let (mut current, mut best) = (self.current, self.best);
        for step in steps {
            let [start, end] = [step.start, step.end].map(|at| self.totals[usize::from(at)]);
            let own = std::array::from_fn(|lane| end[lane].wrapping_sub(start[lane]));
            let gain = if step.start == step.end { [0; LANES] } else { step.rows.iter().fold(own, add) };
            for lane in 0..LANES {
                let kept = i32::from(current[lane].max(0)) * i32::from(self.decay[lane]);
                current[lane] = (((kept + 0x4000) >> 15) as i16).saturating_add(gain[lane]);
                best[lane] = best[lane].max(current[lane]);
            }
        }
        (self.current, self.best) = (current, best);
    }
}
