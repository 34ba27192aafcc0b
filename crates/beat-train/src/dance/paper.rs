//! The systems and the protocol of Pedersoli and Goto, "Dance Beat Tracking from Visual Information
//! Alone" (ISMIR 2020).
//!
//! The paper leaves open the kernel size and dropout (Bai's defaults here), the width of the
//! targets (a frame on each side) and the decoder's settings (madmom's, from 70 to 145 BPM:
//! the weighted loss keeps activations high, and a wider range then doubles nearly every tempo).

use std::collections::BTreeMap;

use beat_core::{Decoder, Frontend, Hints, Spec};
use beat_decode::BarPointer;
use beat_eval::BeatScores;
use beat_nn::published::{BaiTcn, LstmStack};
use beat_nn::{Description, Model, Readout};
use beat_pose::Features;
use fastrand::Rng;

use super::{Take, chance::Chance};
use crate::design::for_poses;
use crate::{Dataset, Error, Example, Label, Optimiser, Result, Settings};

/// The weights of the periodicity loss that the paper searches.
pub const ALPHAS: [f32; 7] = [0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1.0];
/// Frames scored, and frames in an example.
const FRAMES: usize = 420;
/// Seconds at the start that are not scored.
const SKIP: f64 = 1.0;
/// How much a frame without a beat counts, against one with.
const NON_BEAT_WEIGHT: f32 = 0.1;

/// One of the paper's networks.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum System {
    /// Seven causal blocks of 128 channels.
    Tcn,
    /// Four bidirectional layers of 128 units.
    Blstm,
}

impl System {
    /// The network with random weights.
    pub fn untrained(self, seed: u64) -> Result<Model> {
        let features = Features::paper();
        let blstm = LstmStack {
            layers: 4,
            units: 128,
            bidirectional: true,
            peepholes: false,
        };
        let architecture = match self {
            Self::Tcn => BaiTcn::default().architecture(features.width(), 2),
            Self::Blstm => blstm.architecture(features.width(), 2),
        };
        let readout = Readout::Softmax {
            beat: vec![0.0, 1.0],
            downbeat: Vec::new(),
        };
        let description = Description {
            suggests: tempo_range(),
            ..for_poses(features, architecture, readout)
        };
        Ok(Model::random(description, seed)?)
    }

    /// The paper's schedule for this many training sequences: it ends after 30 stale epochs.
    pub fn settings(self, alpha: f32, sequences: usize) -> Settings {
        const BATCH: usize = 32;
        Settings {
            steps: u64::from(u32::MAX),
            batch: BATCH,
            optimiser: Optimiser::Adam,
            learning_rate: 5e-4,
            warmup: 0,
            cooldown: 0.0,
            weight_decay: 0.0,
            clip: f32::MAX,
            weight_norm: self == Self::Tcn,
            periodicity: alpha,
            validate_every: sequences.div_ceil(BATCH).max(1) as u64,
            patience: 30,
            ..Settings::default()
        }
    }
}

/// The database's tempi, with a margin.
fn tempo_range() -> Hints {
    Hints {
        min_bpm: Some(70.0),
        max_bpm: Some(145.0),
        ..Hints::default()
    }
}

/// The indices for training, validation and test: 70, 20 and 10% *within* each group.
///
/// The paper's groups are dancers or pieces, so neither of its splits tests an unseen one.
pub fn split_within<G: Ord>(groups: &[G], seed: u64) -> [Vec<usize>; 3] {
    let mut members = BTreeMap::<_, Vec<usize>>::new();
    for (index, group) in groups.iter().enumerate() {
        members.entry(group).or_default().push(index);
    }
    let mut rng = Rng::with_seed(seed);
    let mut parts = [Vec::new(), Vec::new(), Vec::new()];
    for mut group in members.into_values() {
        rng.shuffle(&mut group);
        for (place, &index) in group.iter().enumerate() {
            let share = (place as f64 + 0.5) / group.len() as f64;
            parts[usize::from(share >= 0.7) + usize::from(share >= 0.9)].push(index);
        }
    }
    parts
}

/// Dances seen from the front, as the paper's networks learn from them and are scored on them.
///
/// Training adds a pixel of noise to the deltas. It also starts at a random time, which the paper
/// does not: its sequences all start on a beat, so a network could learn the clock.
#[derive(Debug)]
pub struct Sequences<'a>(Vec<&'a Take>);

impl<'a> Sequences<'a> {
    /// One part of a split.
    pub fn new(takes: Vec<&'a Take>) -> Result<Self> {
        if takes.is_empty() {
            return Err(Error::Data(
                "a part of the split is empty; give ten or more dances of each group".into(),
            ));
        }
        Ok(Self(takes))
    }

    /// The start of every sequence, without noise: for validation.
    pub fn openings(&self) -> Result<Vec<Example>> {
        self.0.iter().map(|take| example(take, 0.0)).collect()
    }

    /// The mean scores on the first 420 frames of each sequence, less the first second.
    pub fn score(&self, model: &Model) -> Result<BeatScores> {
        let frames = Features::paper().frontend(Features::paper().fps)?.spec();
        let spec = Spec {
            origin: frames.origin,
            ..Spec::new(frames.fps)
        };
        let mut decoder = BarPointer::madmom_beats();
        let score = |take: &&Take| {
            let activations = model.activations(&example(take, 0.0)?.features);
            let found = decoder.decode(&activations, &spec, &tempo_range())?.times();
            let end = spec.time_of(activations.len() as f64);
            let truth: Vec<f64> = take
                .beats()
                .iter()
                .copied()
                .filter(|&beat| beat < end)
                .collect();
            BeatScores::new(&truth, &found, SKIP).map_err(|error| Error::Data(error.to_string()))
        };
        Ok(BeatScores::mean(
            &self.0.iter().map(score).collect::<Result<Vec<_>>>()?,
        ))
    }
}

impl Dataset for Sequences<'_> {
    fn draw(&self, rng: &mut Rng) -> Result<Example> {
        let take = self.0[rng.usize(..self.0.len())];
        let spare = take.duration() - FRAMES as f64 / Features::paper().fps;
        let mut example = example(take, rng.f64() * spare.max(1.0))?;
        example
            .features
            .iter_mut()
            .for_each(|delta| *delta += rng.normal());
        Ok(example)
    }
}

fn example(take: &Take, start: f64) -> Result<Example> {
    let fps = Features::paper().fps;
    let times = (0..=FRAMES).map(|frame| start + frame as f64 / fps);
    let poses = take.seen_from_front(times.take_while(|&time| time <= take.duration()));
    let mut frontend = Features::paper().frontend(fps)?;
    let origin = start + frontend.spec().origin;
    let label = |frame: usize| match take.phase_at(origin + frame as f64 / fps) {
        Some((phase, period)) if phase.min(1.0 - phase) * period * fps <= 1.5 => Label {
            beat: 1.0,
            beat_weight: 1.0,
            ..Label::default()
        },
        Some(_) => Label {
            beat_weight: NON_BEAT_WEIGHT,
            ..Label::default()
        },
        None => Label::default(),
    };
    Ok(Example {
        features: frontend.features(&poses)?,
        labels: (0..poses.len() - 1).map(label).collect(),
        heads: Vec::new(),
        period: take
            .phase_at(origin)
            .map(|(_, period)| (period * fps) as f32),
    })
}
