//! The tracker that is safe in an audio callback.

use std::fmt;

use beat_core::{
    Activation, Beat, Decoder, Error, Hints, Lookahead, Pulse, Result, Spec, Summary, Tap, Tracker,
};
use beat_decode::live::{Forward, extrapolate};
use beat_odf::Downmix;

use super::gate::Gate;
use crate::presets::{AudioSource, SourcePreset};

/// Long pushes are cut to this many samples, so that the buffers between the stages never grow.
const SLICE: usize = 1 << 14;

/// Tracks interleaved audio, and gives out each beat within 0.1 s of it.
///
/// Blocks may have any size, and may end between the channels of a frame. Once built it neither
/// allocates, locks nor does I/O, as long as `out` has room for [`Tracker::max_output`] beats.
///
/// There are no beats where the audio has fallen 30 dB below its recent peak, but the count goes on
/// through a short break.
///
/// [`Tracker::pulse`] describes the latest sample pushed, and [`Tracker::tap`] marks it. A tap shows
/// in the pulse once the source has caught up with it, which takes less than the look-ahead.
pub struct LiveTracker {
    downmix: Downmix,
    source: AudioSource,
    decoder: Box<dyn Decoder>,
    gate: Gate,
    /// The source's, with the downmix counted into the look-ahead.
    spec: Spec,
    /// Of all stages together, in seconds.
    lookahead: f64,
    takes_taps: bool,
    /// Over all channels.
    samples_per_second: f64,
    samples: u64,
    frames: u64,
    /// A tap, and the frame that it waits for.
    tap: Option<(Tap, u64)>,
    mono: Vec<f32>,
    activations: Vec<Activation>,
    /// Beats that wait for the gate.
    held: Vec<Beat>,
    /// How many beats passed it, and whether the latest did not.
    passed: u64,
    muted: bool,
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
        let Lookahead::Seconds(delay) = spec.lookahead + decoder.lookahead() else {
            return Err(Error::NotLive { stage: "decoder" });
        };
        // Taps reach the decoder later, where a refusal would end the stream.
        let takes_taps = decoder.tap(Tap::Beat).is_ok();
        decoder.reset();

        let mono = downmix.max_output(SLICE);
        let memory = delay + mono as f64 / f64::from(sample_rate);
        let gate = Gate::new(sample_rate, memory);
        let waiting = ((memory + gate.lookahead()) * spec.fps) as usize + 2;
        Ok(Self {
            held: Vec::with_capacity(decoder.max_output(waiting)),
            passed: 0,
            muted: false,
            lookahead: delay.max(gate.lookahead() + mixing),
            gate,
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

    /// Gives out the first `count` held beats, but for those in silence.
    fn release(&mut self, count: usize, out: &mut Vec<Beat>) {
        for beat in self.held.drain(..count) {
            self.muted = !self.gate.passes(&beat);
            if !self.muted {
                self.passed += 1;
                out.push(beat);
            }
        }
    }

    /// Empties `activations` into the decoder, with a waiting tap in its place among them.
    fn decode(&mut self) -> Result<()> {
        let mut rest = &self.activations[..];
        let first = self.frames;
        self.frames += rest.len() as u64;
        if let Some((tap, frame)) = self.tap.take_if(|&mut (_, frame)| frame < self.frames) {
            let before;
            (before, rest) = rest.split_at((frame + 1).saturating_sub(first) as usize);
            self.decoder.push(before, &mut self.held)?;
            self.decoder.tap(tap)?;
        }
        self.decoder.push(rest, &mut self.held)?;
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
            self.gate.push(&self.mono);
            self.decode()?;
            self.release(
                self.held.partition_point(|beat| self.gate.can_judge(beat)),
                out,
            );
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Vec<Beat>) -> Result<Summary> {
        self.mono.clear();
        self.downmix.finish(&mut self.mono);
        self.source.push(&self.mono, &mut self.activations)?;
        self.source.finish(&mut self.activations)?;
        self.gate.push(&self.mono);
        self.gate.end_block();
        self.decode()?;
        let mut summary = self.decoder.finish(&mut self.held)?;
        self.release(self.held.len(), out);
        summary.bpm = summary.bpm.filter(|_| self.passed >= 2);
        Ok(summary)
    }

    fn reset(&mut self) {
        self.downmix.reset();
        self.source.reset();
        self.decoder.reset();
        self.gate.reset();
        self.activations.clear();
        self.held.clear();
        (self.passed, self.muted) = (0, false);
        (self.samples, self.frames, self.tap) = (0, 0, None);
    }

    fn lookahead(&self) -> Lookahead {
        Lookahead::Seconds(self.lookahead)
    }

    fn max_output(&self, samples: usize) -> usize {
        let mono = self.downmix.max_output(samples);
        let held = (self.gate.lookahead() * self.spec.fps) as usize + 2;
        self.decoder
            .max_output(self.source.max_output(mono).saturating_add(held))
    }

    fn pulse(&self) -> Option<Pulse> {
        let pulse = self.decoder.pulse().filter(|_| !self.muted)?;
        Some(extrapolate(&pulse, self.time()))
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
