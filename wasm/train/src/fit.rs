//! Fits the weights by AdaGrad on a logistic loss. Only the best window of each lane learns, which
//! is how a label for a whole value finds the few tokens that earned it.
//!
//! It uses only arithmetic that IEEE 754 defines exactly, so every machine gets the same weights.

use crate::examples::Example;
use crate::random::Random;
use merlon_score::model::{CLASSES, DECAY, UNIT};
use merlon_simd::weights::{LANES, ROWS};
use std::array::from_fn;

type Lanes = [f32; LANES];

/// The sum at which a value is as likely an attack as not. It is fixed, so unknown text starts far from it.
pub const EVEN_ODDS: f32 = 10.0;
/// Ordinary values are pushed this much further from even odds than attacks are.
const SAFETY_MARGIN: f32 = 1.0;
const EPOCHS: usize = 5;
const LEARNING_RATE: f32 = 0.1;
/// One row in this many is hidden from each example.
const DROPOUT: u32 = 8;
/// Classes overlap, so another's attack only nudges a class down: enough to keep the names right.
const OTHER_CLASS_WEIGHT: f32 = 0.02;
/// Smaller errors, gradients and quantised rows are taken for zero.
const LEAST_ERROR: f32 = 0.002;
const LEAST_GRADIENT: f32 = 0.0005;
const LEAST_WEIGHT: i8 = 3;
const LARGEST_WEIGHT: f32 = i8::MAX as f32 / UNIT as f32;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Row {
    weights: Lanes,
    /// AdaGrad's sum of squared gradients.
    squares: Lanes,
}

#[derive(Clone, Copy)]
struct Window {
    sum: f32,
    first: usize,
    last: usize,
}

/// Hides some rows from one example. Text from elsewhere is full of n-grams that have no weight,
/// so no verdict should hang on a single one.
#[derive(Clone, Copy)]
struct Dropout(u32);

impl Dropout {
    fn keeps(self, row: u16) -> bool {
        (u32::from(row) + 1).wrapping_mul(self.0 | 1) >= u32::MAX / DROPOUT
    }
}

struct Fit {
    rows: Box<[Row]>,
    decay: Lanes,
    /// Scratch: the sum of the windows that end at each step.
    sums: Vec<Lanes>,
}

/// Returns each row's quantised weights. `progress` gets the epoch, their number and the mean loss.
pub fn fit(examples: &[Example], mut progress: impl FnMut(usize, usize, f32)) -> Vec<[i8; LANES]> {
    let mut fit = Fit {
        rows: vec![Row { weights: [0.0; LANES], squares: [1.0; LANES] }; ROWS].into(),
        decay: DECAY.map(|decay| f32::from(decay) / 32768.0),
        sums: Vec::new(),
    };
    let mut random = Random::named("order");
    let mut order: Vec<&Example> = examples.iter().collect();
    for epoch in 0..EPOCHS {
        random.shuffle(&mut order);
        let rate = LEARNING_RATE * (1.0 - epoch as f32 / EPOCHS as f32);
        // With no weights yet, no window is better than another: start from whole attacks.
        let is_warm_up = epoch == 0;
        let lessons = order.iter().filter(|example| example.is_bare || !is_warm_up);
        let error: f32 =
            lessons.map(|example| fit.learn(example, Dropout(random.next()), rate, is_warm_up)).sum();
        progress(epoch + 1, EPOCHS, error / order.len() as f32);
    }
    let quantise = |row: &Row| {
        let row = row.weights.map(|weight| (weight * UNIT as f32).round() as i8);
        if row.iter().all(|weight| weight.abs() < LEAST_WEIGHT) { [0; LANES] } else { row }
    };
    fit.rows.iter().map(quantise).collect()
}

impl Fit {
    /// Returns the size of the example's error.
    fn learn(&mut self, example: &Example, dropout: Dropout, rate: f32, is_warm_up: bool) -> f32 {
        let windows = self.best_windows(example, dropout, is_warm_up && example.attack.is_some());
        let errors: [f32; CLASSES] = from_fn(|class| {
            let odds = windows[class].sum + windows[class + CLASSES].sum - EVEN_ODDS;
            match example.attack {
                None => example.weight * sigmoid(odds + SAFETY_MARGIN),
                Some(attack) if attack as usize == class => -example.weight * sigmoid(-odds),
                Some(_) => OTHER_CLASS_WEIGHT * sigmoid(odds),
            }
        });
        let errors: Lanes = from_fn(|lane| {
            Some(errors[lane % CLASSES]).filter(|error| error.abs() > LEAST_ERROR).unwrap_or(0.0)
        });
        let learning = || (0..LANES).filter(|&lane| errors[lane] != 0.0).map(|lane| windows[lane]);
        let (Some(first), Some(last)) = (learning().map(|w| w.first).min(), learning().map(|w| w.last).max())
        else {
            return 0.0;
        };
        let mut gradient: Lanes = [0.0; LANES];
        for step in (first..=last).rev() {
            gradient = from_fn(|lane| match windows[lane] {
                Window { last, .. } if step == last => errors[lane],
                Window { first, .. } if step < first || gradient[lane].abs() < LEAST_GRADIENT => 0.0,
                _ => gradient[lane] * self.decay[lane],
            });
            if gradient != [0.0; LANES] {
                self.update(example.rows(step), dropout, gradient, rate);
            }
        }
        errors.iter().map(|error| error.abs()).sum::<f32>() / 2.0
    }

    fn update(&mut self, rows: &[u16], dropout: Dropout, gradient: Lanes, rate: f32) {
        for &row in rows.iter().filter(|&&row| dropout.keeps(row)) {
            let Row { weights, squares } = &mut self.rows[usize::from(row)];
            *squares = from_fn(|lane| squares[lane] + gradient[lane] * gradient[lane]);
            *weights = from_fn(|lane| {
                (weights[lane] - rate * gradient[lane] / squares[lane].sqrt())
                    .clamp(-LARGEST_WEIGHT, LARGEST_WEIGHT)
            });
        }
    }

    /// The scorer's windows, in floats. With `is_whole`, each is the whole of the last reading.
    fn best_windows(&mut self, example: &Example, dropout: Dropout, is_whole: bool) -> [Window; LANES] {
        self.sums.clear();
        let floor = if is_whole { f32::MIN } else { 0.0 };
        let scale = DROPOUT as f32 / (DROPOUT - 1) as f32;
        let (mut sum, mut best) = ([0.0; LANES], [f32::MIN; LANES]);
        for step in 0..example.steps() {
            let gain = example.rows(step).iter().fold([0.0; LANES], |gain: Lanes, &row| {
                let kept = f32::from(u8::from(dropout.keeps(row)));
                let weights = &self.rows[usize::from(row)].weights;
                from_fn(|lane| gain[lane] + weights[lane] * kept)
            });
            if step == example.restart {
                sum = [0.0; LANES];
            }
            sum = from_fn(|lane| larger(sum[lane], floor) * self.decay[lane] + gain[lane] * scale);
            best = from_fn(|lane| larger(best[lane], sum[lane]));
            self.sums.push(sum);
        }
        from_fn(|lane| {
            let peak = self.sums.iter().position(|sum| sum[lane] == best[lane] && !is_whole);
            let last = peak.unwrap_or(self.sums.len() - 1);
            let start = if last >= example.restart { example.restart } else { 0 };
            let first =
                (start..last).rfind(|&step| self.sums[step][lane] <= floor).map_or(start, |step| step + 1);
            Window { sum: self.sums[last][lane], first, last }
        })
    }
}

/// `f32::max` must mind NaN, which keeps it from being vectorised.
fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// By `(1 + x/n)^n`, since `exp` may round differently from one system to the next.
fn sigmoid(x: f32) -> f32 {
    let exp = (0..8).fold(1.0 - x.clamp(-30.0, 30.0) / 256.0, |power, _| power * power);
    1.0 / (1.0 + exp)
}
