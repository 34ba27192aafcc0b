//! The tracker that is safe in an audio callback.

use std::fmt;

use beat_core::{
    Activation, Beat, Decoder, Error, Hints, Lookahead, Pulse, Result, Spec, Summary, Tap, Tracker,
};
use beat_decode::live::{Forward, extrapolate};
use beat_odf::Downmix;

use crate::presets::{AudioSource, SourcePreset};

/// Long pushes are cut to this many samples, so that the buffers between the stages never grow.
const SLICE: usize = 1 << 14;

/// Tracks interleaved audio, and gives out each beat within 0.1 s of it.
///
/// Blocks may have any size, and may end between the channels of a frame. Once built it neither
/// allocates, locks nor does I/O, as long as `out` has room for [`Tracker::max_output`] beats.
///
/// [`Tracker::pulse`] describes the latest sample pushed, and [`Tracker::tap`] marks it. A tap shows
/// in the pulse once the source has caught up with it, which takes less than the look-ahead.
pub struct LiveTracker {
    downmix: Downmix,
    source: AudioSource,
    decoder: Box<dyn Decoder>,
    /// The source's, with the downmix counted into the look-ahead.
    spec: Spec,
    takes_taps: bool,
    /// Over all channels.
    samples_per_second: f64,
    samples: u64,
    frames: u64,
    /// A tap, and the frame that it waits for.
    tap: Option<(Tap, u64)>,
    mono: Vec<f32>,
    activations: Vec<Activation>,
}

impl LiveTracker {
    /// The bundled causal model with the [`Forward`] decoder.
    pub fn new(sample_rate: u32, channels: usize, hints: &Hints) -> Result<Self> {
        let source = Self::default_source(sample_rate)?;
        Self::with_stages(
            source,
            Box::new(Forward::default()),
            sample_rate,
            channels,
            hints,
        )
    }

    /// The source that [`LiveTracker::new`] uses, to pair with another decoder.
    pub fn default_source(sample_rate: u32) -> Result<AudioSource> {
        SourcePreset::LiveNetwork.build(sample_rate)
    }

    /// Any causal source, built for `sample_rate`, with any causal decoder.
    ///
    /// The delay, and the freedom from allocation, are then those of the two stages.
    pub fn with_stages(
        source: AudioSource,
        mut decoder: Box<dyn Decoder>,
        sample_rate: u32,
        channels: usize,
        hints: &Hints,
    ) -> Result<Self> {
        let downmix = Downmix::new(channels)?;
        let mut spec = source.spec();
        if spec.lookahead == Lookahead::WholeInput {
            return Err(Error::NotLive { stage: "source" });
        }
        // Counted for mono too, so that the number of channels never changes a beat.
        let mixing = Downmix::LOOKAHEAD as f64 / f64::from(sample_rate);
        spec.lookahead = spec.lookahead + Lookahead::Seconds(mixing);
        decoder.prepare(&spec, hints)?;
        if decoder.lookahead() == Lookahead::WholeInput {
            return Err(Error::NotLive { stage: "decoder" });
        }
        // Taps reach the decoder later, where a refusal would end the stream.
        let takes_taps = decoder.tap(Tap::Beat).is_ok();
        decoder.reset();

        let mono = downmix.max_output(SLICE);
        Ok(Self {
            mono: Vec::with_capacity(mono),
            activations: Vec::with_capacity(source.max_output(mono)),
            downmix,
            source,
            decoder,
            spec,
            takes_taps,
            samples_per_second: f64::from(sample_rate) * channels as f64,
            samples: 0,
            frames: 0,
            tap: None,
        })
    }

    /// Seconds of audio pushed so far: the present, on the clock of the beats.
    pub fn time(&self) -> f64 {
        self.samples as f64 / self.samples_per_second
    }

    /// Empties `activations` into the decoder, with a waiting tap in its place among them.
    fn decode(&mut self, out: &mut Vec<Beat>) -> Result<()> {
        let mut rest = &self.activations[..];
        let first = self.frames;
        self.frames += rest.len() as u64;
        if let Some((tap, frame)) = self.tap.take_if(|&mut (_, frame)| frame < self.frames) {
            let before;
            (before, rest) = rest.split_at((frame + 1).saturating_sub(first) as usize);
            self.decoder.push(before, out)?;
            self.decoder.tap(tap)?;
        }
        self.decoder.push(rest, out)?;
        self.activations.clear();
        Ok(())
    }
}

impl Tracker for LiveTracker {
    type Input = f32;

    fn push(&mut self, interleaved: &[f32], out: &mut Vec<Beat>) -> Result<()> {
        for slice in interleaved.chunks(SLICE) {
            self.samples += slice.len() as u64;
            self.mono.clear();
            self.downmix.push(slice, &mut self.mono);
            self.source.push(&self.mono, &mut self.activations)?;
            self.decode(out)?;
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Vec<Beat>) -> Result<Summary> {
        self.mono.clear();
        self.downmix.finish(&mut self.mono);
        self.source.push(&self.mono, &mut self.activations)?;
        self.source.finish(&mut self.activations)?;
        self.decode(out)?;
        self.decoder.finish(out)
    }

    fn reset(&mut self) {
        self.downmix.reset();
        self.source.reset();
        self.decoder.reset();
        self.activations.clear();
        (self.samples, self.frames, self.tap) = (0, 0, None);
    }

    fn lookahead(&self) -> Lookahead {
        self.spec.lookahead + self.decoder.lookahead()
    }

    fn max_output(&self, samples: usize) -> usize {
        let mono = self.downmix.max_output(samples);
        self.decoder.max_output(self.source.max_output(mono))
    }

    fn pulse(&self) -> Option<Pulse> {
        Some(extrapolate(&self.decoder.pulse()?, self.time()))
    }

    fn tap(&mut self, tap: Tap) -> Result<()> {
        if !self.takes_taps {
            return self.decoder.tap(tap);
        }
        self.tap = Some((tap, self.spec.frame_at(self.time()).round() as u64));
        Ok(())
    }
}

impl fmt::Debug for LiveTracker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LiveTracker")
            .field("time", &self.time())
            .field("pulse", &self.pulse())
            .finish_non_exhaustive()
    }
}
