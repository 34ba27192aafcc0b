//! A source joined to a decoder.

use crate::{
    Activation, ActivationSource, Beat, Decoder, Error, Hints, Lookahead, Pulse, Result, Summary,
    Tap, Tracker,
};

/// Long pushes are cut to this many items, so that the buffer between the stages never grows.
const SLICE: usize = 1 << 17;

/// The [`Tracker`] made of any source and any decoder.
#[derive(Debug)]
pub struct Pipeline<S, D> {
    source: S,
    decoder: D,
    activations: Vec<Activation>,
}

impl<S: ActivationSource, D: Decoder> Pipeline<S, D> {
    /// Joins the two, and prepares the decoder for the source.
    pub fn new(source: S, mut decoder: D, hints: &Hints) -> Result<Self> {
        decoder.prepare(&source.spec(), hints)?;
        let activations = Vec::with_capacity(source.max_output(SLICE).min(2 * SLICE));
        Ok(Self {
            source,
            decoder,
            activations,
        })
    }

    /// As [`Pipeline::new`], but refuses a stage that needs the whole input.
    pub fn live(source: S, decoder: D, hints: &Hints) -> Result<Self> {
        let pipeline = Self::new(source, decoder, hints)?;
        match (
            pipeline.source.spec().lookahead,
            pipeline.decoder.lookahead(),
        ) {
            (Lookahead::WholeInput, _) => Err(Error::NotLive { stage: "source" }),
            (_, Lookahead::WholeInput) => Err(Error::NotLive { stage: "decoder" }),
            _ => Ok(pipeline),
        }
    }
}

impl<S: ActivationSource, D: Decoder> Tracker for Pipeline<S, D> {
    type Input = S::Input;

    fn push(&mut self, input: &[S::Input], out: &mut Vec<Beat>) -> Result<()> {
        input.chunks(SLICE).try_for_each(|slice| {
            self.activations.clear();
            self.source.push(slice, &mut self.activations)?;
            self.decoder.push(&self.activations, out)
        })
    }

    fn finish(&mut self, out: &mut Vec<Beat>) -> Result<Summary> {
        self.activations.clear();
        self.source.finish(&mut self.activations)?;
        self.decoder.push(&self.activations, out)?;
        self.decoder.finish(out)
    }

    fn reset(&mut self) {
        self.source.reset();
        self.decoder.reset();
    }

    fn lookahead(&self) -> Lookahead {
        self.source.spec().lookahead + self.decoder.lookahead()
    }

    fn max_output(&self, inputs: usize) -> usize {
        self.decoder.max_output(self.source.max_output(inputs))
    }

    fn pulse(&self) -> Option<Pulse> {
        self.decoder.pulse()
    }

    fn tap(&mut self, tap: Tap) -> Result<()> {
        self.decoder.tap(tap)
    }
}
