//! A decoder of your own, which then works with every source: it takes each clear peak as a beat.

use beat_core::{
    Activation, Beat, Decoder, Error, Hints, Lookahead, Pipeline, Result, Spec, Summary, Tracker,
};
use beat_odf::{OnsetFunction, OnsetSource};

/// A peak must reach this share of the highest value so far.
const THRESHOLD: f32 = 0.5;

#[derive(Default)]
struct Peaks {
    spec: Option<Spec>,
    frames: u64,
    last_two: [f32; 2],
    highest: f32,
    /// Kept for the summary.
    beats: Vec<Beat>,
}

impl Decoder for Peaks {
    fn prepare(&mut self, spec: &Spec, hints: &Hints) -> Result<()> {
        spec.check()?;
        if *hints != Hints::default() {
            return Err(Error::Hints(
                "peak picking takes no hints; drop them".into(),
            ));
        }
        self.spec = Some(spec.clone());
        self.reset();
        Ok(())
    }

    // All state is in `self`, so the size of a push cannot change the result.
    fn push(&mut self, activations: &[Activation], out: &mut Vec<Beat>) -> Result<()> {
        let spec = self.spec.as_ref().ok_or(Error::Unprepared)?;
        spec.check_activations(self.frames, activations)?;
        for next in activations {
            let [before, value] = self.last_two;
            self.highest = self.highest.max(next.beat);
            if before < value && value >= next.beat && value >= THRESHOLD * self.highest {
                let beat = Beat::at(spec.time_of(self.frames as f64 - 1.0));
                self.beats.push(beat);
                out.push(beat);
            }
            self.last_two = [value, next.beat];
            self.frames += 1;
        }
        Ok(())
    }

    fn finish(&mut self, _out: &mut Vec<Beat>) -> Result<Summary> {
        Ok(beat_decode::summarise(&self.beats))
    }

    fn reset(&mut self) {
        *self = Self {
            spec: self.spec.take(),
            ..Self::default()
        };
    }

    fn lookahead(&self) -> Lookahead {
        Lookahead::Seconds(self.spec.as_ref().map_or(0.0, |spec| 1.0 / spec.fps))
    }
}

fn main() -> anyhow::Result<()> {
    let rate = 44_100;
    let clicks: Vec<f32> = (0..10 * rate)
        .map(|n| f32::from(n % (rate / 2) == rate / 4))
        .collect();

    let source = OnsetSource::new(OnsetFunction::SpectralFlux, rate)?;
    let track = Pipeline::new(source, Peaks::default(), &Hints::default())?.track(&clicks)?;
    println!(
        "{} beats at {:.2?} BPM",
        track.beats.len(),
        track.summary.bpm
    );
    Ok(())
}
