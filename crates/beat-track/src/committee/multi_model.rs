//! Selection among networks (Böck, Krebs and Widmer 2014).

use beat_core::{Activation, ActivationSource, Error, Lookahead, Result, Spec};

/// Gives the activations of the specialist that is nearest to a general source, by the squared
/// difference of their beat activations over the whole input.
///
/// The sources must agree in frame rate, origin and scale.
#[derive(Debug)]
pub struct MultiModel<S> {
    /// The specialists and then any general source, each with its activations so far.
    sources: Vec<(S, Vec<Activation>)>,
    specialists: usize,
}

impl<S: ActivationSource> MultiModel<S> {
    /// Without a `general` source the specialists' mean stands in, as in madmom's `MMBeatTracker`.
    pub fn new(specialists: Vec<S>, general: Option<S>) -> Result<Self> {
        let timing = |source: &S| {
            let Spec {
                fps, origin, scale, ..
            } = source.spec();
            (fps, origin, scale)
        };
        let Some(first) = specialists.first().map(timing) else {
            return Err(Error::Setting(
                "there is no source to choose from; give at least one".into(),
            ));
        };
        if let Some(other) = specialists
            .iter()
            .chain(&general)
            .map(timing)
            .find(|&other| other != first)
        {
            return Err(Error::Setting(format!(
                "cannot compare sources whose frame rate, origin and scale are {first:?} and {other:?}; \
                 give sources of one kind, or put whole trackers in a committee"
            )));
        }
        let count = specialists.len();
        let sources = specialists
            .into_iter()
            .chain(general)
            .map(|source| (source, Vec::new()));
        Ok(Self {
            sources: sources.collect(),
            specialists: count,
        })
    }
}

impl<S: ActivationSource> ActivationSource for MultiModel<S> {
    type Input = S::Input;

    fn spec(&self) -> Spec {
        let downbeats = self.sources[..self.specialists]
            .iter()
            .all(|(source, _)| source.spec().downbeats);
        // The general source knows the tempo range that covers them all.
        let last = self.sources[self.sources.len() - 1].0.spec();
        Spec {
            downbeats,
            lookahead: Lookahead::WholeInput,
            ..last
        }
    }

    fn push(&mut self, input: &[S::Input], _out: &mut Vec<Activation>) -> Result<()> {
        self.sources
            .iter_mut()
            .try_for_each(|(source, frames)| source.push(input, frames))
    }

    fn finish(&mut self, out: &mut Vec<Activation>) -> Result<()> {
        self.sources
            .iter_mut()
            .try_for_each(|(source, frames)| source.finish(frames))?;
        let (specialists, general) = self.sources.split_at(self.specialists);
        let judges = if general.is_empty() {
            specialists
        } else {
            general
        };
        let length = self
            .sources
            .iter()
            .map(|(_, frames)| frames.len())
            .min()
            .unwrap_or(0);
        let mean_at = |at: usize| {
            judges
                .iter()
                .map(|(_, frames)| f64::from(frames[at].beat))
                .sum::<f64>()
                / judges.len() as f64
        };
        let reference: Vec<f64> = (0..length).map(mean_at).collect();
        let distances = specialists.iter().map(|(_, frames)| {
            let errors = frames
                .iter()
                .zip(&reference)
                .map(|(frame, beat)| (f64::from(frame.beat) - beat).powi(2));
            (errors.sum::<f64>(), frames)
        });
        out.extend(
            distances
                .min_by(|a, b| a.0.total_cmp(&b.0))
                .into_iter()
                .flat_map(|(_, frames)| frames),
        );
        Ok(())
    }

    fn reset(&mut self) {
        for (source, frames) in &mut self.sources {
            source.reset();
            frames.clear();
        }
    }

    fn max_output(&self, _inputs: usize) -> usize {
        0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Passes its input on, times a gain.
    struct Gain(f32, f64);

    impl ActivationSource for Gain {
        type Input = f32;

        fn spec(&self) -> Spec {
            Spec::new(self.1)
        }

        fn push(&mut self, input: &[f32], out: &mut Vec<Activation>) -> Result<()> {
            out.extend(input.iter().map(|value| Activation::from(value * self.0)));
            Ok(())
        }

        fn finish(&mut self, _out: &mut Vec<Activation>) -> Result<()> {
            Ok(())
        }

        fn reset(&mut self) {}

        fn max_output(&self, inputs: usize) -> usize {
            inputs
        }
    }

    #[test]
    fn the_nearest_specialist_is_chosen() {
        let specialists = || [0.1, 0.4, 0.9].map(|gain| Gain(gain, 100.0)).into();
        let chosen = |general| {
            MultiModel::new(specialists(), general)
                .unwrap()
                .activations(&[1.0])
                .unwrap()[0]
                .beat
        };
        assert_eq!((chosen(None), chosen(Some(Gain(0.8, 100.0)))), (0.4, 0.9));
        assert!(MultiModel::new(specialists(), Some(Gain(1.0, 50.0))).is_err());
    }
}
