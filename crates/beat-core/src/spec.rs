//! What a stage says about its output.

use std::ops::{Add, RangeInclusive};

use crate::{Activation, Error, Hints, Result};

/// How to read the numbers in an [`Activation`].
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum Scale {
    /// From 0 to 1, as a network gives.
    #[default]
    Probability,
    /// From 0 up, in any unit, as an onset function gives.
    Salience,
}

/// How much input after a moment a stage needs before it can speak of that moment.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Lookahead {
    /// At most this many seconds.
    Seconds(f64),
    /// There is no bound: output may wait for `finish`.
    WholeInput,
}

impl Add for Lookahead {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        match (self, other) {
            (Self::Seconds(first), Self::Seconds(second)) => Self::Seconds(first + second),
            _ => Self::WholeInput,
        }
    }
}

/// Describes the frames of a [`Frontend`](crate::Frontend).
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct FeatureSpec {
    /// Frames per second.
    pub fps: f64,
    /// Time of frame 0.
    pub origin: f64,
    /// Values in each frame.
    pub width: usize,
    /// Input needed after a frame's time.
    pub lookahead: Lookahead,
}

/// Describes a stream of activations.
#[derive(Debug, Clone, PartialEq)]
pub struct Spec {
    /// Frames per second.
    pub fps: f64,
    /// Time of frame 0.
    pub origin: f64,
    /// Whether [`Activation::downbeat`] carries anything.
    pub downbeats: bool,
    /// How to read the values.
    pub scale: Scale,
    /// Input needed after a frame's time.
    pub lookahead: Lookahead,
    /// The tempo range and metres that a model was trained for. A user's hints come first.
    pub suggests: Hints,
}

impl Spec {
    /// The frame rates that decoders accept.
    pub const FPS: RangeInclusive<f64> = 5.0..=1000.0;

    /// Beat probabilities without downbeats, the first at time 0.
    pub fn new(fps: f64) -> Self {
        Self {
            fps,
            origin: 0.0,
            downbeats: false,
            scale: Scale::Probability,
            lookahead: Lookahead::Seconds(0.0),
            suggests: Hints::default(),
        }
    }

    /// The time of a frame, or of a point between two.
    pub fn time_of(&self, frame: f64) -> f64 {
        self.origin + frame / self.fps
    }

    /// The frame, with its fraction, at a time.
    pub fn frame_at(&self, time: f64) -> f64 {
        (time - self.origin) * self.fps
    }

    /// Refuses a frame rate, origin or suggestion that cannot be used.
    pub fn check(&self) -> Result<()> {
        if !Self::FPS.contains(&self.fps) {
            return Err(Error::FrameRate { fps: self.fps });
        }
        if !self.origin.is_finite() {
            return Err(Error::Setting(format!(
                "frame 0 is at {} s; give a finite time",
                self.origin
            )));
        }
        self.suggests.check()
    }

    /// Refuses activations outside this scale. `first_frame` numbers the first, for the message.
    pub fn check_activations(&self, first_frame: u64, activations: &[Activation]) -> Result<()> {
        let top = match self.scale {
            Scale::Probability => 1.0,
            Scale::Salience => f32::MAX,
        };
        let fits = |value: f32| (0.0 <= value) & (value <= top);
        // No early exit, so that the usual case vectorises.
        if activations
            .iter()
            .fold(true, |all, a| all & fits(a.beat) & fits(a.downbeat))
        {
            return Ok(());
        }
        (first_frame..)
            .zip(activations)
            .flat_map(|(frame, a)| [(frame, a.beat), (frame, a.downbeat)])
            .find(|&(_, value)| !fits(value))
            .map_or(Ok(()), |(frame, value)| {
                Err(Error::Activation {
                    frame,
                    value,
                    scale: self.scale,
                })
            })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_bad_frame_is_named() {
        let frames = [[0.0, 1.0], [0.5, 1.5], [f32::NAN, 0.0]].map(Activation::from);
        let probability = Spec::new(100.0).check_activations(10, &frames);
        assert!(matches!(
            probability,
            Err(Error::Activation { frame: 11, .. })
        ));
        let salience = Spec {
            scale: Scale::Salience,
            ..Spec::new(100.0)
        };
        assert!(matches!(
            salience.check_activations(10, &frames),
            Err(Error::Activation { frame: 12, .. })
        ));
    }

    #[test]
    fn unusable_frame_rates_are_refused() {
        for fps in [0.0, -1.0, f64::NAN, f64::INFINITY, 44_100.0] {
            assert!(Spec::new(fps).check().is_err(), "{fps}");
        }
        assert!(Spec::new(29.97).check().is_ok());
    }
}
