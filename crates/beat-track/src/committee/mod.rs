//! Several trackers or sources, of which the most agreeable is chosen.
//!
//! ```
//! use beat_core::{Hints, Tracker};
//! use beat_track::committee::Committee;
//!
//! let clicks: Vec<f32> = (0..80_000).map(|sample| f32::from(sample % 4000 == 2000)).collect();
//! let track = Committee::multi_feature(8000, &Hints::default())?.track(&clicks)?;
//! assert_eq!(track.beats.len(), 20);
//! assert!(track.summary.confidence.unwrap() > 0.9);
//! # Ok::<(), beat_core::Error>(())
//! ```

mod members;
mod multi_model;

use std::fmt;

use beat_core::{Beat, Decoder, Error, Hints, Lookahead, Result, Summary, Track, Tracker};
use beat_decode::classic::Degara;
use beat_eval::Agreement;
use beat_odf::{OnsetFunction, Onsets};

use members::{Members, SharedOnsets};
pub use multi_model::MultiModel;

/// The onset functions of the multi-feature committee, as Essentia chooses them.
pub const MULTI_FEATURE: &[OnsetFunction] = &[
    OnsetFunction::BeatEmphasis,
    OnsetFunction::ComplexDifference,
    OnsetFunction::MelAuditory,
    OnsetFunction::InformationGain,
    OnsetFunction::EnergyFlux,
];

/// Gives the beats of the member that agrees most with the others (Zapata, Davies and Gómez 2012).
///
/// One member is chosen for the whole input. The summary's confidence is the mean agreement of all
/// pairs, from 0 to 1.
pub struct Committee<I> {
    members: Box<dyn Members<I>>,
    agreement: Agreement,
}

impl<I: 'static> Committee<I> {
    /// A committee of any trackers, at least one.
    pub fn new(trackers: Vec<Box<dyn Tracker<Input = I>>>) -> Result<Self> {
        if trackers.is_empty() {
            return Err(Error::Setting(
                "the committee has no members; give at least one tracker".into(),
            ));
        }
        let members: Vec<_> = trackers
            .into_iter()
            .map(|tracker| (tracker, Vec::new()))
            .collect();
        Ok(Self {
            members: Box::new(members),
            agreement: Agreement::default(),
        })
    }

    /// Chooses by another measure than information gain.
    #[must_use]
    pub fn with_agreement(self, agreement: Agreement) -> Self {
        Self { agreement, ..self }
    }
}

impl Committee<f32> {
    /// The [`MULTI_FEATURE`] onset functions of mono audio, each decoded by [`Degara`].
    pub fn multi_feature(sample_rate: u32, hints: &Hints) -> Result<Self> {
        Self::of_onsets(
            Onsets::new(MULTI_FEATURE, sample_rate)?,
            Degara::default,
            hints,
        )
    }

    /// One member for each onset function, which is faster than as many trackers: they share an STFT.
    pub fn of_onsets<D: Decoder + 'static>(
        onsets: Onsets,
        decoder: impl Fn() -> D,
        hints: &Hints,
    ) -> Result<Self> {
        Ok(Self {
            members: Box::new(SharedOnsets::new(onsets, decoder, hints)?),
            agreement: Agreement::default(),
        })
    }
}

impl<I> Tracker for Committee<I> {
    type Input = I;

    fn push(&mut self, input: &[I], _out: &mut Vec<Beat>) -> Result<()> {
        self.members.push(input)
    }

    fn finish(&mut self, out: &mut Vec<Beat>) -> Result<Summary> {
        let mut tracks = self.members.finish()?;
        let times: Vec<Vec<f64>> = tracks.iter().map(Track::times).collect();
        let vote = self
            .agreement
            .vote(&times)
            .map_err(|error| Error::Other(error.into()))?;
        let Some(vote) = vote else {
            return Ok(Summary::default());
        };
        let Track { beats, summary } = tracks.swap_remove(vote.winner);
        let agreement = vote.mean_agreement.filter(|_| !beats.is_empty());
        out.extend(beats);
        Ok(Summary {
            confidence: agreement.map(|mean| mean as f32).or(summary.confidence),
            ..summary
        })
    }

    fn reset(&mut self) {
        self.members.reset();
    }

    fn lookahead(&self) -> Lookahead {
        Lookahead::WholeInput
    }

    fn max_output(&self, _inputs: usize) -> usize {
        0
    }
}

impl<I> fmt::Debug for Committee<I> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Committee")
            .field("agreement", &self.agreement)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use beat_core::Pipeline;
    use beat_odf::OnsetSource;

    use super::*;
    use crate::presets::AudioTracker;

    const RATE: u32 = 4000;

    fn noise() -> Vec<f32> {
        let mut rng = fastrand::Rng::with_seed(1);
        (0..20 * RATE).map(|_| rng.f32() - 0.5).collect()
    }

    fn drums() -> Vec<f32> {
        (0..)
            .zip(noise())
            .map(|(n, sample)| sample * (0.02 + (-((n + 1000) % 2000) as f32 / 60.0).exp()))
            .collect()
    }

    fn member(function: OnsetFunction, bpm: Option<f64>) -> AudioTracker {
        let source = OnsetSource::new(function, RATE).unwrap();
        Box::new(
            Pipeline::new(
                source,
                Degara::default(),
                &Hints {
                    bpm,
                    ..Hints::default()
                },
            )
            .unwrap(),
        )
    }

    #[test]
    fn sharing_the_stft_and_chunking_change_nothing() {
        let members = MULTI_FEATURE
            .iter()
            .map(|&function| member(function, None))
            .collect();
        let separate = Committee::new(members).unwrap().track(&drums()).unwrap();
        let (mut shared, mut beats) = (
            Committee::multi_feature(RATE, &Hints::default()).unwrap(),
            Vec::new(),
        );
        shared.push(&noise(), &mut beats).unwrap();
        shared.reset();
        drums()
            .chunks(333)
            .for_each(|chunk| shared.push(chunk, &mut beats).unwrap());
        let summary = shared.finish(&mut beats).unwrap();
        assert_eq!(Track { beats, summary }, separate);
        assert_eq!(separate.beats.len(), 40);
    }

    #[test]
    fn the_odd_one_out_is_outvoted() {
        let members = [Some(60.0), None, None].map(|bpm| member(OnsetFunction::SpectralFlux, bpm));
        let track = Committee::new(members.into())
            .unwrap()
            .track(&drums())
            .unwrap();
        assert!((track.summary.bpm.unwrap() - 120.0).abs() < 0.1);
    }

    #[test]
    fn confidence_is_low_for_noise_and_absent_for_silence() {
        let mut committee = Committee::multi_feature(RATE, &Hints::default()).unwrap();
        let mut confidence = |audio: &[f32]| committee.track(audio).unwrap().summary.confidence;
        assert!(confidence(&drums()).unwrap() > confidence(&noise()).unwrap() + 0.3);
        assert_eq!(confidence(&[0.0; 9000]), None);
    }
}
