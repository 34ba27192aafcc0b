//! Reading activations between their frames.

use beat_core::{Activation, Spec};

/// Seconds to each side of a beat in which its peak is sought.
const PEAK_REACH: f64 = 0.055;
/// The share of a peak's height above which its centre is taken.
const PEAK_FOOT: f32 = 0.1;

/// Consecutive frames of an input. Times are in seconds, as [`Spec::time_of`] gives them.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Excerpt<'a> {
    pub(crate) spec: &'a Spec,
    /// The number of the first frame in the whole input.
    pub(crate) first: u64,
    pub(crate) frames: &'a [Activation],
    /// Multiplies every value, to bring saliences into the range of probabilities.
    pub(crate) scale: f32,
}

impl Excerpt<'_> {
    /// The frames less than `reach` seconds from `time`, as (distance in frames, nearness from 0
    /// to 1, values). The reach is a frame at least.
    fn around(&self, time: f64, reach: f64) -> impl Iterator<Item = (f32, f32, Activation)> {
        let centre = self.spec.frame_at(time) - self.first as f64;
        let reach = (reach * self.spec.fps).max(1.0);
        let end = ((centre + reach + 1.0) as usize).min(self.frames.len());
        let start = ((centre - reach + 1.0) as usize).min(end);
        let (offset, slope) = ((start as f64 - centre) as f32, reach.recip() as f32);
        let (scale, downbeats) = (self.scale, f32::from(self.spec.downbeats));
        (0_u16..)
            .zip(&self.frames[start..end])
            .map(move |(n, frame)| {
                let distance = offset + f32::from(n);
                let nearness = (1.0 - distance.abs() * slope).max(0.0);
                // A network with two separate outputs may be surer of the downbeat than of the beat.
                let downbeat = frame.downbeat * downbeats;
                let beat = if frame.beat > downbeat {
                    frame.beat
                } else {
                    downbeat
                };
                (distance, nearness, [beat * scale, downbeat * scale].into())
            })
    }

    /// The mean around `time`, under a triangle that reaches `reach` seconds to each side.
    pub(crate) fn mean(&self, time: f64, reach: f64) -> Activation {
        let (mut beat, mut downbeat, mut total) = (0.0, 0.0, 1e-6);
        for (_, nearness, frame) in self.around(time, reach) {
            beat += nearness * frame.beat;
            downbeat += nearness * frame.downbeat;
            total += nearness;
        }
        [beat / total, downbeat / total].into()
    }

    /// The centre and height of the peak at about `time`.
    pub(crate) fn peak(&self, time: f64) -> (f64, f32) {
        let (mut top, mut height, mut best) = (0.0, 0.0, 0.0);
        for (distance, nearness, frame) in self.around(time, PEAK_REACH) {
            let score = frame.beat * nearness.sqrt();
            if score > best {
                (top, height, best) = (distance, frame.beat, score);
            }
        }
        let time = time + f64::from(top) / self.spec.fps;
        let frame = self.spec.fps.recip();
        // The same reach to both sides, or a peak that the input cuts would move inwards.
        let index = (self.spec.frame_at(time) - self.first as f64).round();
        let room = (index + 1.0).min(self.frames.len() as f64 - index) * frame;
        let reach = PEAK_REACH.max(1.5 * frame).min(room - 0.01 * frame);
        let surroundings = self.around(time, reach + frame);
        let base = surroundings
            .map(|(.., frame)| frame.beat)
            .fold(height, f32::min);
        let slopes = self
            .around(time, reach)
            .filter(|&(_, nearness, _)| nearness > 1e-3);
        let foot = base.max(PEAK_FOOT * height);
        let (moment, mass) = slopes.fold((0.0, 1e-9), |(moment, mass), (distance, _, frame)| {
            let weight = (frame.beat - foot).max(0.0);
            (moment + weight * distance, mass + weight)
        });
        (time + f64::from(moment / mass) / self.spec.fps, height)
    }
}

/// The highest value in any of the frames.
pub(crate) fn highest(frames: &[Activation]) -> f32 {
    frames
        .iter()
        .map(|frame| frame.beat.max(frame.downbeat))
        .fold(0.0, f32::max)
}
