//! A network tracker in two halves, so that each can have a thread.

use beat_core::{FeatureSpec, Frontend, Pipeline, Result};
use beat_nn::Network;

use crate::{
    Options, bundled, network,
    presets::{AudioTracker, SourcePreset},
};

pub(super) type AudioFrontend = Box<dyn Frontend<Input = f32>>;

/// The front end, and a tracker of its frames; `None` unless the options name an offline network.
pub(super) fn halves(
    options: &Options,
    sample_rate: u32,
) -> Result<Option<(AudioFrontend, AudioTracker)>> {
    let Some(((source, _), decoder)) = options.preset.stages().zip(options.offline_decoder())
    else {
        return Ok(None);
    };
    let model = match (&options.model, options.source) {
        (Some(model), None) => model.clone(),
        (None, chosen) if chosen.unwrap_or(source) == SourcePreset::Network => {
            bundled::default_model()?
        }
        _ => return Ok(None),
    };
    let frontend = network::frontend(&model, sample_rate)?;
    let network = Network::new(
        Ready {
            spec: frontend.spec(),
            partial: Vec::new(),
        },
        &model,
    )?;
    let tracker = Pipeline::new(network, decoder, &options.hints)?;
    Ok(Some((frontend, Box::new(tracker))))
}

/// Passes on frames that another front end has made.
struct Ready {
    spec: FeatureSpec,
    partial: Vec<f32>,
}

impl Frontend for Ready {
    type Input = f32;

    fn spec(&self) -> FeatureSpec {
        self.spec
    }

    fn push(&mut self, values: &[f32], out: &mut Vec<f32>) -> Result<()> {
        self.partial.extend_from_slice(values);
        out.extend(
            self.partial
                .drain(..self.partial.len() / self.spec.width * self.spec.width),
        );
        Ok(())
    }

    fn finish(&mut self, _: &mut Vec<f32>) -> Result<()> {
        Ok(())
    }

    fn reset(&mut self) {
        self.partial.clear();
    }

    fn max_output(&self, values: usize) -> usize {
        values.div_ceil(self.spec.width)
    }
}
