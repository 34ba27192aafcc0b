//! The default setting: beats from a tempo lattice, then bars from the beats.
//!
//! Input is decoded in overlapping windows at fixed frame numbers, so memory is bounded and the
//! size of a push does not matter. Each window carries on from the last beat settled before it.

mod anchors;
mod confidence;
mod curve;
mod lattice;
mod levels;
mod presence;
mod step;
mod tuning;
mod window;

use beat_core::{
    Activation, Anchor, Beat, Decoder, Error, Hints, Level, Lookahead, Result, Scale, Spec, Summary,
};

use super::page::Page;
use crate::bars::Metres;
use crate::excerpt::{Excerpt, highest};
use crate::hints::tempo_range;
use curve::RATE;
use lattice::Lattice;
use tuning::Tuning;
use window::Progress;

const BPM: [f64; 2] = [40.0, 260.0];
/// Seconds that one window settles.
const HOP: f64 = 60.0;
/// Seconds after those that it also reads. Half as many cost 0.004 of downbeat F on whole songs.
const OVERLAP: f64 = 60.0;
/// Windows are this many times longer with a hint that corrects a piece, so that they hold all of it.
const CORRECTING: f64 = 8.0;

/// What `prepare` works out.
#[derive(Debug, Clone)]
struct Setup {
    spec: Spec,
    tuning: Tuning,
    /// Searches the level that the activations favour.
    lattice: Lattice,
    /// What the user wants that tempo multiplied by, and the range that the result must be in.
    level: Option<(f64, [f64; 2])>,
    anchors: Vec<Anchor>,
    metres: Metres,
    /// Whether a hint is about bars, so that they are sought even without downbeat activations.
    asks_for_bars: bool,
    hop: f64,
    overlap: f64,
}

impl Setup {
    fn new(spec: &Spec, given: &Hints) -> Result<Self> {
        spec.check()?;
        given.check()?;
        let hints = given.or(&spec.suggests);
        let factor = given
            .level
            .map(|level| if level == Level::Half { 0.5 } else { 2.0 });
        let mut searched = tempo_range(&hints, BPM);
        let mut allowed = searched;
        if let Some(factor) = factor {
            // The user's limits are on the result, and the usual ones on the tempo before the change.
            let unchanged = |limit: Option<f64>| limit.map(|bpm| bpm / factor);
            let (min_bpm, max_bpm) = (unchanged(given.min_bpm), unchanged(given.max_bpm));
            searched = tempo_range(
                &Hints {
                    min_bpm,
                    max_bpm,
                    ..Hints::default()
                }
                .or(&spec.suggests),
                BPM,
            );
            searched = searched.map(|bpm| bpm.min(*Hints::BPM.end()));
            allowed = searched.map(|bpm| (bpm * factor).min(*Hints::BPM.end()));
        }
        let thins = given.bpm.or(given.max_bpm).is_some() || given.level == Some(Level::Half);
        let usual = Tuning::of(spec.scale);
        let tuning = if thins { usual.thinning() } else { usual };
        let asks_for_bars =
            !given.beats_per_bar.is_empty() || given.anchors.iter().any(|anchor| anchor.downbeat);
        let stretch = if factor.is_some() || !given.anchors.is_empty() {
            CORRECTING
        } else {
            1.0
        };
        Ok(Self {
            spec: spec.clone(),
            tuning,
            lattice: Lattice::new(searched, &tuning),
            level: factor.map(|factor| (factor, allowed)),
            anchors: anchors::arrange(given, allowed)?,
            metres: Metres::new(spec, given),
            asks_for_bars,
            hop: HOP * stretch,
            overlap: OVERLAP * stretch,
        })
    }

    /// The frames of input that the window of this number ends after.
    fn window_end(&self, number: u64) -> u64 {
        (((number + 1) as f64 * self.hop + self.overlap) * self.spec.fps) as u64
    }
}

#[derive(Debug, Clone, Default)]
pub(super) struct Standard {
    setup: Option<Setup>,
    /// The frames that windows still need.
    frames: Vec<Activation>,
    /// How many came before them.
    dropped: u64,
    /// The highest salience so far.
    highest: f32,
    windows: u64,
    progress: Progress,
    pages: Vec<Page<f32>>,
}

impl Standard {
    fn received(&self) -> u64 {
        self.dropped + self.frames.len() as u64
    }

    /// Decodes the frames held, and gives out the beats before `until` seconds into the input.
    fn settle(&mut self, until: f64, out: &mut Vec<Beat>) -> Result<()> {
        let setup = self.setup.as_ref().ok_or(Error::Unprepared)?;
        let scale = match setup.spec.scale {
            Scale::Probability => 1.0,
            Scale::Salience => {
                self.highest = self.highest.max(highest(&self.frames));
                self.highest.max(f32::MIN_POSITIVE).recip()
            }
        };
        let excerpt = Excerpt {
            spec: &setup.spec,
            first: self.dropped,
            frames: &self.frames,
            scale,
        };
        self.progress.advance(
            setup,
            &excerpt,
            (until * RATE) as usize,
            &mut self.pages,
            out,
        )?;
        let needed = (self.progress.first_needed() as f64 / RATE * setup.spec.fps) as u64;
        let spent = (needed.saturating_sub(self.dropped) as usize).min(self.frames.len());
        self.frames.drain(..spent);
        self.dropped += spent as u64;
        Ok(())
    }
}

impl Decoder for Standard {
    fn prepare(&mut self, spec: &Spec, hints: &Hints) -> Result<()> {
        self.setup = None;
        self.reset();
        self.setup = Some(Setup::new(spec, hints)?);
        Ok(())
    }

    fn push(&mut self, mut activations: &[Activation], out: &mut Vec<Beat>) -> Result<()> {
        loop {
            let setup = self.setup.as_ref().ok_or(Error::Unprepared)?;
            let room = (setup.window_end(self.windows) - self.received()) as usize;
            let (taken, rest) = activations.split_at(room.min(activations.len()));
            setup.spec.check_activations(self.received(), taken)?;
            self.frames.extend_from_slice(taken);
            if rest.is_empty() {
                return Ok(());
            }
            self.windows += 1;
            self.settle(self.windows as f64 * setup.hop, out)?;
            activations = rest;
        }
    }

    fn finish(&mut self, out: &mut Vec<Beat>) -> Result<Summary> {
        self.settle(f64::INFINITY, out)?;
        let setup = self.setup.as_ref().ok_or(Error::Unprepared)?;
        let end = setup.spec.time_of(self.received() as f64);
        if let Some(anchor) = setup
            .anchors
            .iter()
            .find(|anchor| anchor.time > end || self.received() == 0)
        {
            return Err(Error::Hints(format!(
                "the anchor at {} s is past the end of the input ({end:.3} s); move or drop it",
                anchor.time
            )));
        }
        let summary = self.progress.summary(&setup.tuning);
        self.reset();
        Ok(summary)
    }

    fn reset(&mut self) {
        self.frames.clear();
        (self.dropped, self.highest, self.windows) = (0, 0.0, 0);
        self.progress = Progress::default();
    }

    fn lookahead(&self) -> Lookahead {
        Lookahead::Seconds(self.setup.as_ref().map_or(HOP + OVERLAP, |setup| {
            setup.hop + setup.overlap + 1.0 / setup.spec.fps + window::MAX_SHIFT
        }))
    }

    fn max_output(&self, frames: usize) -> usize {
        // One beat in each lattice frame of the pushed time and of the hop held before it.
        self.setup.as_ref().map_or(0, |setup| {
            ((frames as f64 / setup.spec.fps + setup.hop) * RATE) as usize
        })
    }
}
