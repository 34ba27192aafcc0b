//! The distributions that augmentation draws from.

use std::ops::Range;

use fastrand::Rng;

pub(super) trait Chance {
    fn happens(&mut self, probability: f32) -> bool;
    fn between(&mut self, range: Range<f32>) -> f32;
    /// Uniform in the logarithm.
    fn scale(&mut self, range: Range<f32>) -> f32;
    /// Close to a standard normal, for a tenth of the cost.
    fn normal(&mut self) -> f32;
}

impl Chance for Rng {
    fn happens(&mut self, probability: f32) -> bool {
        self.f32() < probability
    }

    fn between(&mut self, range: Range<f32>) -> f32 {
        range.start + (range.end - range.start) * self.f32()
    }

    fn scale(&mut self, range: Range<f32>) -> f32 {
        self.between(range.start.ln()..range.end.ln()).exp()
    }

    fn normal(&mut self) -> f32 {
        let bits = self.u64(..);
        let sum: u32 = (0..4)
            .map(|part| u32::from((bits >> (16 * part)) as u16))
            .sum();
        (sum as f32 / 65535.0 - 2.0) * 3f32.sqrt()
    }
}

/// Noise of unit variance that changes smoothly, with no period.
#[derive(Debug, Clone, Copy)]
pub(super) struct Wander {
    keep: f32,
    stages: [f32; 2],
}

impl Wander {
    /// Forgets its value in about this many steps.
    pub fn new(steps: f32, rng: &mut Rng) -> Self {
        let start = rng.normal();
        Self {
            keep: (-1.0 / steps).exp(),
            stages: [start, 0.7 * start],
        }
    }

    pub fn next(&mut self, rng: &mut Rng) -> f32 {
        let [rough, smooth] = &mut self.stages;
        *rough = self.keep * *rough + (1.0 - self.keep * self.keep).sqrt() * rng.normal();
        *smooth += (1.0 - self.keep) * (*rough - *smooth);
        1.4 * *smooth
    }
}
