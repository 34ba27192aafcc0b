//! A dance model as a source of activations.

use beat_core::{Activation, ActivationSource, Error, Frontend, Hints, Lookahead, Result, Spec};
use beat_nn::{Model, Network, Stream};
use beat_pose::{Features, Pose, PoseFrontend};
use serde::Deserialize;

use super::phase::{self, Belief};
use super::pulses::{self, Pulses};

/// Long pushes are cut to this many poses, so that the buffers between the stages never grow.
const SLICE: usize = 4096;

/// Any source that reads poses.
pub type DanceSource = Box<dyn ActivationSource<Input = Pose>>;

/// The front end that a dance model was trained with.
///
/// # Errors
/// If the model reads audio.
pub fn features_of(model: &Model) -> Result<Features> {
    Features::deserialize(&model.description().frontend)
        .map_err(|_| Error::Setting("the model does not read keypoints; give a dance model".into()))
}

/// Runs any dance model on one dancer's poses, which come at `fps` a second.
///
/// A model of the beat's phase gives a clean pulse at each beat, as high as the beat is certain,
/// among the tempi that fit `hints`. Any other gives its own activations.
pub fn source(model: &Model, fps: f64, hints: &Hints) -> Result<DanceSource> {
    hints.check()?;
    let features = features_of(model)?;
    let frontend = features.frontend(fps)?;
    // This also checks that the two fit.
    let network = Network::new(frontend.clone(), model)?;
    if !phase::is_given_by(model) {
        return Ok(Box::new(network));
    }
    let frames = network.spec();
    let pulses = Pulses::new(frames.fps, frames.origin, features.causal, hints);
    let members = (0..model.members()).filter_map(|member| model.member(member));
    Ok(Box::new(PhaseSource {
        spec: Spec {
            lookahead: frames.lookahead + Lookahead::Seconds(pulses.lookahead()),
            suggests: frames.suggests,
            ..Spec::new(pulses::FPS)
        },
        views: (members.flat_map(|member| {
            [false, true].map(|mirrored| View {
                mirrored,
                frontend: frontend.clone(),
                stream: Stream::new(&member),
            })
        }))
        .collect(),
        held_back: network.max_output(0),
        pulses,
        features: Vec::new(),
        logits: Vec::new(),
        mean: Vec::new(),
    }))
}

/// One network watching the dancer, directly or in a mirror. The two err differently.
struct View {
    mirrored: bool,
    frontend: PoseFrontend,
    stream: Stream,
}

struct PhaseSource {
    spec: Spec,
    views: Vec<View>,
    held_back: usize,
    pulses: Pulses,
    features: Vec<f32>,
    logits: Vec<f32>,
    /// Of all views' logits.
    mean: Vec<f32>,
}

impl PhaseSource {
    fn advance(&mut self, poses: &[Pose], ended: bool, out: &mut Vec<Activation>) -> Result<()> {
        let share = 1.0 / self.views.len() as f32;
        self.mean.clear();
        for view in &mut self.views {
            self.features.clear();
            self.logits.clear();
            for pose in poses {
                let pose = if view.mirrored {
                    pose.mirrored()
                } else {
                    *pose
                };
                view.frontend.push(&[pose], &mut self.features)?;
            }
            if ended {
                view.frontend.finish(&mut self.features)?;
            }
            view.stream.push(&self.features, &mut self.logits);
            if ended {
                view.stream.finish(&mut self.logits);
            }
            self.mean.resize(self.logits.len(), 0.0);
            for (mean, logit) in self.mean.iter_mut().zip(&self.logits) {
                *mean += share * logit;
            }
        }
        for logits in self.mean.as_chunks().0 {
            self.pulses.push(&Belief::new(logits), out);
        }
        Ok(())
    }
}

impl ActivationSource for PhaseSource {
    type Input = Pose;

    fn spec(&self) -> Spec {
        self.spec.clone()
    }

    fn push(&mut self, input: &[Pose], out: &mut Vec<Activation>) -> Result<()> {
        input
            .chunks(SLICE)
            .try_for_each(|slice| self.advance(slice, false, out))
    }

    fn finish(&mut self, out: &mut Vec<Activation>) -> Result<()> {
        self.advance(&[], true, out)?;
        self.pulses.finish(out);
        Ok(())
    }

    fn reset(&mut self) {
        for view in &mut self.views {
            view.frontend.reset();
            view.stream.reset();
        }
        self.pulses.reset();
    }

    fn max_output(&self, inputs: usize) -> usize {
        self.pulses
            .max_output(self.views[0].frontend.max_output(inputs) + self.held_back)
    }
}
