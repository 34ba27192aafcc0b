//! The draws that composing, performing and mixing share.

use fastrand::Rng;

/// Draws beyond those of [`Rng`].
pub trait Draw {
    /// Uniform from `low` to `high`.
    fn between(&mut self, low: f64, high: f64) -> f64;

    /// Uniform in the logarithm, for tempi, gains and frequencies.
    fn ratio_between(&mut self, low: f64, high: f64) -> f64 {
        self.between(low.ln(), high.ln()).exp()
    }

    /// Bell-shaped with mean 0, and never beyond three deviations.
    fn spread(&mut self, deviation: f64) -> f64 {
        (0..3).map(|_| self.between(-deviation, deviation)).sum()
    }

    /// True with this probability.
    fn chance(&mut self, probability: f64) -> bool {
        self.between(0.0, 1.0) < probability
    }

    /// One of `items`, which must not be empty.
    fn pick<'a, T>(&mut self, items: &'a [T]) -> &'a T {
        &items[self.between(0.0, items.len() as f64) as usize % items.len()]
    }

    /// One of `items`, which must not be empty, in proportion to its weight.
    fn weighted<'a, T>(&mut self, items: &'a [T], weight: impl Fn(&T) -> f64) -> &'a T {
        let mut left = self.between(0.0, items.iter().map(&weight).sum());
        let reached = items.iter().find(|item| {
            left -= weight(item);
            left < 0.0
        });
        reached.unwrap_or(&items[0])
    }

    /// A sample of white noise from -1 to 1.
    fn noise(&mut self) -> f32 {
        self.between(-1.0, 1.0) as f32
    }
}

impl Draw for Rng {
    fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * f64::from(self.u32(..)) / (f64::from(u32::MAX) + 1.0)
    }
}

/// A generator that depends only on a name and a number, so that any clip can be made alone.
pub fn seeded(name: &str, index: usize) -> Rng {
    let mix = |seed: u64, value: u64| Rng::with_seed(seed ^ value).u64(..);
    Rng::with_seed(mix(name.bytes().map(u64::from).fold(0, mix), index as u64))
}
