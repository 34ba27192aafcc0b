//! What the classic decoders share: checking their input, and holding it until the end.

use beat_core::{Activation, Beat, Error, Hints, Result, Scale, Spec, Summary, Tempo};

use crate::{bar_pointer::tempo_range, summarize};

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
        let unsupported = [
            ("half or double tempo", hints.level.is_some()),
            ("bar lengths", !hints.beats_per_bar.is_empty()),
            ("anchors", !hints.anchors.is_empty()),
        ];
        if let Some((hint, _)) = unsupported.iter().find(|(_, given)| *given) {
            return Err(Error::Hints(format!(
                "this decoder takes a tempo or a tempo range, but no {hint}; drop that hint, or use the bar-pointer decoder"
            )));
        }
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
pub(super) struct Recording {
    pub search: Option<Search>,
    pub values: Vec<f32>,
}

impl Recording {
    pub fn push(&mut self, activations: &[Activation]) -> Result<()> {
        let search = self.search.as_ref().ok_or(Error::Unprepared)?;
        search
            .spec
            .check_activations(self.values.len() as u64, activations)?;
        self.values
            .extend(activations.iter().map(|frame| frame.beat));
        Ok(())
    }

    /// Calls `find` on values from 0 to 1 that are not all silent, and keeps its beats in the sound.
    pub fn finish(
        &mut self,
        out: &mut Vec<Beat>,
        find: impl FnOnce(&[f32], &Search) -> Found,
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
        let spans = sounding_spans(&self.values, search);
        if spans.is_empty() {
            return Ok(Summary::default());
        }
        let Found {
            mut frames,
            alternatives,
        } = find(&self.values, search);
        frames.retain(|&frame| {
            let span = spans.get(spans.partition_point(|&[_, last]| last < frame));
            span.is_some_and(|&[first, _]| first <= frame)
        });
        if frames.len() < 2 {
            return Ok(Summary::default());
        }
        let start = out.len();
        out.extend(
            frames
                .into_iter()
                .map(|frame| Beat::at(search.spec.time_of(frame as f64))),
        );
        Ok(Summary {
            alternatives,
            ..summarize(&out[start..])
        })
    }
}

/// The first and last frame of each stretch that has no long rest and can hold two beats.
fn sounding_spans(values: &[f32], search: &Search) -> Vec<[usize; 2]> {
    let rest = search.frames(LONGEST_REST).max(2 * search.longest);
    let mut spans: Vec<[usize; 2]> = Vec::new();
    for frame in (0..values.len()).filter(|&frame| values[frame] > SILENCE) {
        match spans.last_mut() {
            Some([_, last]) if frame - *last <= rest => *last = frame,
            _ => spans.push([frame, frame]),
        }
    }
    let margin = search.frames(MARGIN);
    spans.retain(|[first, last]| last - first >= search.shortest);
    spans
        .iter()
        .map(|&[first, last]| [first.saturating_sub(margin), last + margin])
        .collect()
}

/// Implements `Decoder` for a type with a `recording` field and a `find` method.
macro_rules! whole_input_decoder {
    ($decoder:ty, $usual_bpm:expr) => {
        impl beat_core::Decoder for $decoder {
            fn prepare(
                &mut self,
                spec: &beat_core::Spec,
                hints: &beat_core::Hints,
            ) -> beat_core::Result<()> {
                self.reset();
                self.recording.search = None;
                self.recording.search = Some(Search::new(spec, hints, $usual_bpm)?);
                Ok(())
            }

            fn push(
                &mut self,
                activations: &[beat_core::Activation],
                _: &mut Vec<beat_core::Beat>,
            ) -> beat_core::Result<()> {
                self.recording.push(activations)
            }

            fn finish(
                &mut self,
                out: &mut Vec<beat_core::Beat>,
            ) -> beat_core::Result<beat_core::Summary> {
                let mut recording = std::mem::take(&mut self.recording);
                let summary = recording.finish(out, |values, search| self.find(values, search));
                self.recording = recording;
                summary
            }

            fn reset(&mut self) {
                self.recording.values.clear();
            }

            fn max_output(&self, _frames: usize) -> usize {
                0
            }
        }
    };
}
pub(super) use whole_input_decoder;
