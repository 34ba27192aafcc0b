//! What the classic decoders share: checking their input, and holding it until the end.

use std::ops::Range;

use beat_core::{Activation, Beat, Error, Hints, Result, Scale, Spec, Summary, Tempo};

use crate::{
    hints::{refuse_corrections, tempo_range},
    summarise,
};

/// Probabilities, or shares of the largest salience, up to this count as silence.
pub(super) const SILENCE: f32 = 0.005;
/// Seconds of silence that beats carry on through.
const LONGEST_REST: f64 = 4.0;
/// Seconds by which a beat may lie outside the sound.
const MARGIN: f64 = 0.1;
/// Products of smaller values would be denormal.
const NEGLIGIBLE: f32 = 1e-12;

/// The activations' description, and the beat periods to search.
#[derive(Debug, Clone)]
pub(super) struct Search {
    pub spec: Spec,
    /// In frames, at least 2.
    pub shortest: usize,
    /// In frames, at least `shortest`.
    pub longest: usize,
}

impl Search {
    pub fn new(spec: &Spec, hints: &Hints, usual_bpm: [f64; 2]) -> Result<Self> {
        spec.check()?;
        hints.check()?;
        refuse_corrections(hints, "this decoder", false)?;
        let [slowest, fastest] = tempo_range(&hints.or(&spec.suggests), usual_bpm);
        let longest = (60.0 * spec.fps / slowest).ceil() as usize;
        if longest < 2 {
            return Err(Error::Hints(format!(
                "{} frames per second cannot show beats at {slowest} BPM; lower the tempo or raise the frame rate",
                spec.fps
            )));
        }
        let shortest = ((60.0 * spec.fps / fastest) as usize).clamp(2, longest);
        Ok(Self {
            spec: spec.clone(),
            shortest,
            longest,
        })
    }

    /// The nearest whole number of frames.
    pub fn frames(&self, seconds: f64) -> usize {
        (seconds * self.spec.fps).round() as usize
    }

    pub fn bpm(&self, period: f64) -> f64 {
        60.0 * self.spec.fps / period
    }
}

/// What a decoder found in a whole input.
#[derive(Debug, Default)]
pub(super) struct Found {
    /// Rising.
    pub frames: Vec<usize>,
    pub alternatives: Vec<Tempo>,
}

impl From<Vec<usize>> for Found {
    fn from(frames: Vec<usize>) -> Self {
        Self {
            frames,
            alternatives: Vec::new(),
        }
    }
}

/// The beat activations so far, at four bytes a frame.
#[derive(Debug, Clone, Default)]
pub(super) struct Held {
    pub search: Option<Search>,
    pub values: Vec<f32>,
}

impl Held {
    pub fn push(&mut self, activations: &[Activation]) -> Result<()> {
        let search = self.search.as_ref().ok_or(Error::Unprepared)?;
        search
            .spec
            .check_activations(self.values.len() as u64, activations)?;
        self.values
            .extend(activations.iter().map(|frame| frame.beat));
        Ok(())
    }

    /// Calls `find` on each stretch between long silences, scaled to run from 0 to 1.
    pub fn finish(
        &mut self,
        out: &mut Vec<Beat>,
        find: impl Fn(&[f32], &Search) -> Found,
    ) -> Result<Summary> {
        let search = self.search.as_ref().ok_or(Error::Unprepared)?;
        let top = match search.spec.scale {
            Scale::Probability => 1.0,
            Scale::Salience => self
                .values
                .iter()
                .copied()
                .fold(f32::MIN_POSITIVE, f32::max),
        };
        for value in &mut self.values {
            *value = if *value < NEGLIGIBLE * top {
                0.0
            } else {
                *value / top
            };
        }
        let (start, length) = (out.len(), self.values.len());
        let rest = search.frames(LONGEST_REST).max(2 * search.longest);
        let (mut alternatives, mut most_beats) = (Vec::new(), 0);
        for sound in sounding_spans(&self.values, rest, search) {
            // A short rest at either end stays in, as it does in the published algorithms.
            let first = if sound.start < rest { 0 } else { sound.start };
            let end = if length - sound.end < rest {
                length
            } else {
                sound.end
            };
            let mut found = find(&self.values[first..end], search);
            found
                .frames
                .retain(|frame| sound.contains(&(first + frame)));
            if found.frames.len() < 2 {
                continue;
            }
            out.extend(
                found
                    .frames
                    .iter()
                    .map(|frame| Beat::at(search.spec.time_of((first + frame) as f64))),
            );
            if found.frames.len() > most_beats {
                (alternatives, most_beats) = (found.alternatives, found.frames.len());
            }
        }
        Ok(Summary {
            alternatives,
            ..summarise(&out[start..])
        })
    }
}

/// The stretches between silences of more than `rest` frames that can hold two beats.
fn sounding_spans(values: &[f32], rest: usize, search: &Search) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for frame in (0..values.len()).filter(|&frame| values[frame] > SILENCE) {
        match spans.last_mut() {
            Some(span) if frame - span.end <= rest => span.end = frame + 1,
            _ => spans.push(frame..frame + 1),
        }
    }
    let margin = search.frames(MARGIN);
    spans.retain(|span| span.len() > search.shortest);
    spans
        .iter()
        .map(|span| span.start.saturating_sub(margin)..(span.end + margin).min(values.len()))
        .collect()
}

/// Implements `Decoder` for a type with a `held` field and a `find` method.
macro_rules! whole_input_decoder {
    ($decoder:ty, $usual_bpm:expr) => {
        impl beat_core::Decoder for $decoder {
            fn prepare(
                &mut self,
                spec: &beat_core::Spec,
                hints: &beat_core::Hints,
            ) -> beat_core::Result<()> {
                self.reset();
                self.held.search = None;
                self.held.search = Some(Search::new(spec, hints, $usual_bpm)?);
                Ok(())
            }

            fn push(
                &mut self,
                activations: &[beat_core::Activation],
                _: &mut Vec<beat_core::Beat>,
            ) -> beat_core::Result<()> {
                self.held.push(activations)
            }

            fn finish(
                &mut self,
                out: &mut Vec<beat_core::Beat>,
            ) -> beat_core::Result<beat_core::Summary> {
                let mut held = std::mem::take(&mut self.held);
                let summary = held.finish(out, |values, search| self.find(values, search));
                self.held = held;
                summary
            }

            fn reset(&mut self) {
                self.held.values.clear();
            }

            fn max_output(&self, _frames: usize) -> usize {
                0
            }
        }
    };
}
pub(super) use whole_input_decoder;
