//! The music front end, whole.

use beat_core::{FeatureSpec, Frontend, Lookahead, Result};

use super::{Bands, Contrast};

pub(super) struct Music {
    bands: Bands,
    contrast: Contrast,
}

impl Music {
    pub fn new(sample_rate: u32, contrast: Contrast) -> Result<Self> {
        Ok(Self {
            bands: Bands::new(sample_rate)?,
            contrast,
        })
    }
}

impl Frontend for Music {
    type Input = f32;

    fn spec(&self) -> FeatureSpec {
        FeatureSpec {
            fps: Bands::FPS,
            origin: 0.0,
            width: Contrast::WIDTH,
            lookahead: Lookahead::Seconds(self.bands.lookahead() + self.contrast.lookahead()),
        }
    }

    fn push(&mut self, input: &[f32], out: &mut Vec<f32>) -> Result<()> {
        self.bands
            .push(input, |frame| self.contrast.push(frame, out))
    }

    fn finish(&mut self, out: &mut Vec<f32>) -> Result<()> {
        self.bands.finish(|frame| self.contrast.push(frame, out));
        self.contrast.finish(out);
        Ok(())
    }

    fn reset(&mut self) {
        self.bands.reset();
        self.contrast.reset();
    }

    fn max_output(&self, inputs: usize) -> usize {
        self.bands.max_output(inputs)
    }
}
