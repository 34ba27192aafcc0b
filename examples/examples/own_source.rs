//! A source of activations of your own, joined to the default decoder.

use beat_track::{
    Activation, ActivationSource, Hints, Pipeline, Result, Scale, Spec, Tracker, decode::BarPointer,
};

const SAMPLE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../crates/beat-track/samples/groove.ogg"
);
const HOP: usize = 256;

/// How much louder each block of samples is than the one before.
#[derive(Default)]
struct Swell {
    sample_rate: u32,
    samples: usize,
    energy: f32,
    previous: f32,
}

impl ActivationSource for Swell {
    type Input = f32;

    fn spec(&self) -> Spec {
        let fps = f64::from(self.sample_rate) / HOP as f64;
        // A frame stands for the middle of its block, and its value is no probability.
        Spec {
            origin: 0.5 / fps,
            scale: Scale::Salience,
            ..Spec::new(fps)
        }
    }

    // A block may span two calls, so that chunk sizes never change the result.
    fn push(&mut self, input: &[f32], out: &mut Vec<Activation>) -> Result<()> {
        for sample in input {
            self.energy += sample * sample;
            self.samples += 1;
            if self.samples.is_multiple_of(HOP) {
                let level = std::mem::take(&mut self.energy).sqrt();
                out.push((level - self.previous).max(0.0).into());
                self.previous = level;
            }
        }
        Ok(())
    }

    fn finish(&mut self, _: &mut Vec<Activation>) -> Result<()> {
        Ok(())
    }

    fn reset(&mut self) {
        *self = Self {
            sample_rate: self.sample_rate,
            ..Self::default()
        };
    }

    fn max_output(&self, inputs: usize) -> usize {
        inputs.div_ceil(HOP)
    }
}

fn main() -> Result<()> {
    let audio = beat_track::read_mono(SAMPLE)?;
    let source = Swell {
        sample_rate: audio.sample_rate,
        ..Swell::default()
    };
    let mut tracker = Pipeline::new(source, BarPointer::default(), &Hints::default())?;
    let track = tracker.track(&audio.samples)?;
    println!(
        "{} beats at {:.1?} BPM",
        track.beats.len(),
        track.summary.bpm
    );
    Ok(())
}
