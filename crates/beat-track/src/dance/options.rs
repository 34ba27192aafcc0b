//! Choosing a dance tracker.

use beat_core::{Decoder, Error, Hints, Pipeline, Result, Track, Tracker};
use beat_decode::{BarPointer, live::Forward};
use beat_nn::Model;
use beat_pose::{Dancer, Pose};

use super::{DanceSource, features_of, peaks::Peaks, phase, source};
use crate::{bundled, presets::DecoderPreset};

/// Any tracker that reads one dancer's poses.
pub type DanceTracker = Box<dyn Tracker<Input = Pose>>;

/// How to track a dance. The default suits most videos.
#[derive(Debug, Clone, Default)]
pub struct DanceOptions {
    /// Replaces the bundled model.
    pub model: Option<Model>,
    /// Replaces the decoder that suits the model and the hints.
    pub decoder: Option<DecoderPreset>,
    /// What is known of the music.
    pub hints: Hints,
    /// Gives each beat as it happens: at 24 frames/s or more, within 0.1 s.
    pub live: bool,
    /// Whom to follow in a file with several people.
    pub dancer: Dancer,
}

impl DanceOptions {
    fn model(&self) -> Result<Model> {
        let bundled = if self.live {
            bundled::live_dance_model
        } else {
            bundled::dance_model
        };
        let model = self.model.clone().map_or_else(bundled, Ok)?;
        if self.live && !features_of(&model)?.causal {
            return Err(Error::Setting(
                "this model looks ahead, so it cannot run live; give a causal one".into(),
            ));
        }
        Ok(model)
    }

    /// The source of activations, for poses that come at `fps` a second.
    pub fn source(&self, fps: f64) -> Result<DanceSource> {
        source(&self.model()?, fps, &self.hints)
    }

    /// The tracker, for poses that come at `fps` a second.
    pub fn tracker(&self, fps: f64) -> Result<DanceTracker> {
        let gives_pulses = phase::is_given_by(&self.model()?);
        let decoder: Box<dyn Decoder> = match self.decoder {
            Some(preset) => preset.build(),
            None if gives_pulses && self.hints == Hints::default() => {
                Box::new(Peaks::new(self.live))
            }
            None if self.live => Box::new(Forward::default()),
            None => Box::new(BarPointer::default()),
        };
        let join = if self.live {
            Pipeline::live
        } else {
            Pipeline::new
        };
        Ok(Box::new(join(self.source(fps)?, decoder, &self.hints)?))
    }
}

/// Finds the beats of one dancer's poses, with [`Pose::MISSED`] for each dropped frame.
///
/// Someone who stands still, or moves without rhythm, has none.
pub fn track_poses(poses: &[Pose], fps: f64, options: &DanceOptions) -> Result<Track> {
    options.tracker(fps)?.track(poses)
}
