//! The two ways of running a committee's members.

use std::mem::take;

use beat_core::{Activation, Beat, Decoder, Frontend, Hints, Result, Track, Tracker};
use beat_odf::Onsets;

pub(super) trait Members<I>: Send {
    fn push(&mut self, input: &[I]) -> Result<()>;
    fn finish(&mut self) -> Result<Vec<Track>>;
    fn reset(&mut self);
}

/// Separate trackers, each with its beats so far.
impl<T: Tracker> Members<T::Input> for Vec<(T, Vec<Beat>)> {
    fn push(&mut self, input: &[T::Input]) -> Result<()> {
        self.iter_mut()
            .try_for_each(|(tracker, beats)| tracker.push(input, beats))
    }

    fn finish(&mut self) -> Result<Vec<Track>> {
        self.iter_mut()
            .map(|(tracker, beats)| {
                Ok(Track {
                    summary: tracker.finish(beats)?,
                    beats: take(beats),
                })
            })
            .collect()
    }

    fn reset(&mut self) {
        for (tracker, beats) in self {
            tracker.reset();
            beats.clear();
        }
    }
}

/// A decoder for each function of one [`Onsets`].
pub(super) struct SharedOnsets<D> {
    onsets: Onsets,
    decoders: Vec<(D, Vec<Beat>)>,
    frames: Vec<f32>,
    column: Vec<Activation>,
}

impl<D: Decoder> SharedOnsets<D> {
    pub fn new(onsets: Onsets, decoder: impl Fn() -> D, hints: &Hints) -> Result<Self> {
        let mut decoders: Vec<_> = (0..onsets.spec().width)
            .map(|_| (decoder(), Vec::new()))
            .collect();
        for (decoder, _) in &mut decoders {
            decoder.prepare(&onsets.activation_spec(), hints)?;
        }
        Ok(Self {
            onsets,
            decoders,
            frames: Vec::new(),
            column: Vec::new(),
        })
    }

    fn hand_out_frames(&mut self) -> Result<()> {
        let width = self.decoders.len();
        for (index, (decoder, beats)) in self.decoders.iter_mut().enumerate() {
            self.column.clear();
            self.column.extend(
                self.frames
                    .chunks_exact(width)
                    .map(|frame| Activation::from(frame[index])),
            );
            decoder.push(&self.column, beats)?;
        }
        self.frames.clear();
        Ok(())
    }
}

impl<D: Decoder> Members<f32> for SharedOnsets<D> {
    fn push(&mut self, input: &[f32]) -> Result<()> {
        self.onsets.push(input, &mut self.frames)?;
        self.hand_out_frames()
    }

    fn finish(&mut self) -> Result<Vec<Track>> {
        self.onsets.finish(&mut self.frames)?;
        self.hand_out_frames()?;
        let finish = |(decoder, beats): &mut (D, Vec<Beat>)| {
            Ok(Track {
                summary: decoder.finish(beats)?,
                beats: take(beats),
            })
        };
        self.decoders.iter_mut().map(finish).collect()
    }

    fn reset(&mut self) {
        self.onsets.reset();
        self.frames.clear();
        for (decoder, beats) in &mut self.decoders {
            decoder.reset();
            beats.clear();
        }
    }
}
