//! What flows out of the stages.

use std::num::NonZeroU8;

/// The evidence for a beat in one frame.
#[derive(Debug, Clone, Copy, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Activation {
    /// Evidence for any beat, downbeats included.
    pub beat: f32,
    /// Evidence for the first beat of a bar; 0 from a source without downbeats.
    pub downbeat: f32,
}

impl From<f32> for Activation {
    fn from(beat: f32) -> Self {
        Self {
            beat,
            downbeat: 0.0,
        }
    }
}

impl From<[f32; 2]> for Activation {
    fn from([beat, downbeat]: [f32; 2]) -> Self {
        Self { beat, downbeat }
    }
}

/// One beat.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Beat {
    /// Seconds from the start of the input.
    pub time: f64,
    /// Place in the bar, from 1, where known.
    pub position: Option<NonZeroU8>,
    /// Length of the bar that holds this beat, where known.
    pub beats_per_bar: Option<NonZeroU8>,
    /// From 0 to 1, how likely this beat is to be right, where the decoder can tell.
    pub confidence: Option<f32>,
}

impl Beat {
    /// A beat of which only the time is known.
    pub fn at(time: f64) -> Self {
        Self {
            time,
            position: None,
            beats_per_bar: None,
            confidence: None,
        }
    }

    /// Sets the place in the bar, from 1; 0 means unknown.
    #[must_use]
    pub fn with_position(self, position: u8) -> Self {
        Self {
            position: NonZeroU8::new(position),
            ..self
        }
    }

    /// Sets the length of the bar; 0 means unknown.
    #[must_use]
    pub fn with_beats_per_bar(self, beats_per_bar: u8) -> Self {
        Self {
            beats_per_bar: NonZeroU8::new(beats_per_bar),
            ..self
        }
    }

    /// Sets the confidence, from 0 to 1.
    #[must_use]
    pub fn with_confidence(self, confidence: f32) -> Self {
        Self {
            confidence: Some(confidence),
            ..self
        }
    }

    /// Whether this is known to be the first beat of a bar.
    pub fn is_downbeat(&self) -> bool {
        self.position == Some(NonZeroU8::MIN)
    }
}

/// A tempo that the input may be heard at.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Tempo {
    /// Beats per minute.
    pub bpm: f64,
    /// From 0 to 1; the strengths of one piece's tempi sum to at most 1.
    pub strength: f32,
}

/// What is known of a whole input once it has ended.
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Summary {
    /// The tempo of the beats, or `None` with fewer than two.
    pub bpm: Option<f64>,
    /// The tempi considered, the chosen one first; empty from a decoder that ranks none.
    pub alternatives: Vec<Tempo>,
    /// From 0 to 1, how likely the beats are to be right, where the decoder can tell.
    pub confidence: Option<f32>,
}

/// The beats of a whole input.
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Track {
    /// In order of time.
    pub beats: Vec<Beat>,
    /// Tempo and confidence.
    pub summary: Summary,
}

impl Track {
    /// The time of every beat.
    pub fn times(&self) -> Vec<f64> {
        self.beats.iter().map(|beat| beat.time).collect()
    }
}

/// Where a causal tracker believes the music to be.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Pulse {
    /// The moment described: that of the latest frame.
    pub time: f64,
    /// Beats per minute.
    pub bpm: f64,
    /// How much of the present beat has passed, from 0 to below 1.
    pub phase: f32,
    /// The present beat's place in the bar, from 1, where known.
    pub position: Option<NonZeroU8>,
    /// From 0 to 1, how likely this is to be right.
    pub confidence: f32,
    /// The predicted next beat.
    pub next: Beat,
}

/// A listener's correction to a causal tracker.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tap {
    /// A beat is now.
    Beat,
    /// The first beat of a bar is now.
    Downbeat,
}
