//! A front end joined to a model.

use beat_core::{Activation, ActivationSource, Error, Frontend, Lookahead, Result, Scale, Spec};

use crate::{Model, Stream};

/// Long pushes are cut to this many items, so that the buffers between the stages never grow.
const SLICE: usize = 1 << 17;

/// The [`ActivationSource`] made of any front end and a model. An ensemble's members are averaged.
#[derive(Debug)]
pub struct Network<F> {
    frontend: F,
    model: Model,
    streams: Vec<Stream>,
    features: Vec<f32>,
    logits: Vec<f32>,
}

impl<F: Frontend> Network<F> {
    /// Joins the two, if the front end gives the frames that the model was made for.
    pub fn new(frontend: F, model: &Model) -> Result<Self> {
        let (given, graph, fps) = (frontend.spec(), model.graph(), model.description().fps);
        if given.width != graph.inputs() || (given.fps / fps - 1.0).abs() > 0.01 {
            return Err(Error::Setting(format!(
                "the model reads {} values {fps} times a second, but the front end gives {} values {} times; use the model's own front end",
                graph.inputs(),
                given.width,
                given.fps
            )));
        }
        let frames = frontend.max_output(SLICE).min(1 << 12);
        Ok(Self {
            frontend,
            model: model.clone(),
            streams: (0..model.members())
                .map(|member| Stream::of_member(model, member))
                .collect(),
            features: Vec::with_capacity(frames * graph.inputs()),
            logits: Vec::with_capacity(frames * graph.outputs()),
        })
    }

    /// Sends the waiting features through every member in turn.
    fn drain(&mut self, ended: bool, out: &mut Vec<Activation>) {
        let (first, share) = (out.len(), 1.0 / self.streams.len() as f32);
        let outputs = self.model.graph().outputs();
        for stream in &mut self.streams {
            self.logits.clear();
            stream.push(&self.features, &mut self.logits);
            if ended {
                stream.finish(&mut self.logits);
            }
            out.resize(first + self.logits.len() / outputs, Activation::default());
            for (mean, member) in out[first..].iter_mut().zip(
                self.model
                    .description()
                    .readout
                    .read(&mut self.logits, outputs),
            ) {
                // Rounding can take a sum of probabilities just past 1.
                mean.beat = (mean.beat + share * member.beat).clamp(0.0, 1.0);
                mean.downbeat = (mean.downbeat + share * member.downbeat).clamp(0.0, 1.0);
            }
        }
        self.features.clear();
    }
}

impl<F: Frontend> ActivationSource for Network<F> {
    type Input = F::Input;

    fn spec(&self) -> Spec {
        let (features, description) = (self.frontend.spec(), self.model.description());
        let delay = self.model.graph().delay();
        Spec {
            fps: features.fps,
            origin: features.origin,
            downbeats: description.readout.downbeats(),
            scale: Scale::Probability,
            lookahead: features.lookahead
                + delay.map_or(Lookahead::WholeInput, |frames| {
                    Lookahead::Seconds(frames as f64 / features.fps)
                }),
            suggests: description.suggests.clone(),
        }
    }

    fn push(&mut self, input: &[F::Input], out: &mut Vec<Activation>) -> Result<()> {
        for slice in input.chunks(SLICE) {
            self.frontend.push(slice, &mut self.features)?;
            // The members of a whole-input ensemble share one copy of the features until the end.
            if !self.features.is_empty() && self.model.graph().delay().is_some() {
                self.drain(false, out);
            }
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Vec<Activation>) -> Result<()> {
        self.frontend.finish(&mut self.features)?;
        self.drain(true, out);
        Ok(())
    }

    fn reset(&mut self) {
        self.frontend.reset();
        self.streams.iter_mut().for_each(Stream::reset);
        self.features.clear();
    }

    fn max_output(&self, inputs: usize) -> usize {
        // A strided layer can hold frames back, and then release them together.
        self.frontend.max_output(inputs)
            + self
                .model
                .graph()
                .signals
                .iter()
                .map(|signal| signal.step - 1)
                .fold(0, usize::max)
    }
}
