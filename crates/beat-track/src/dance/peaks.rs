//! Reads beats off pulses, which have settled tempo and phase already.

use beat_core::{Activation, Beat, Decoder, Hints, Lookahead, Pulse, Result, Spec, Summary};

/// Of two pulses closer than these seconds, which the fastest tempo is not, the higher counts.
const CLOSEST: f64 = 0.22;
/// Lower peaks are what is left of a path that fades out.
const LOWEST: f32 = 0.07;

#[derive(Debug, Default)]
pub(super) struct Peaks {
    /// Seconds for which a beat waits for a higher one.
    patience: f64,
    fps: f64,
    frames: u64,
    /// The heights of the last two frames.
    recent: [f32; 2],
    /// All beats so far, for the summary. The last may yet give way to a higher one.
    beats: Vec<Beat>,
    given: usize,
}

impl Peaks {
    pub fn new(live: bool) -> Self {
        Self {
            patience: if live { 0.0 } else { CLOSEST + 0.05 },
            ..Self::default()
        }
    }

    fn take(&mut self, height: f32) {
        let [before, top] = self.recent;
        if top > before && top >= height && top >= LOWEST {
            // A parabola through the logarithms finds the middle of a bell exactly.
            let [a, b, c] = [before, top, height].map(f32::ln);
            let shift = 0.5 * (c - a) / (2.0 * b - a - c);
            let frame = (self.frames - 1) as f64
                + if shift.is_finite() {
                    f64::from(shift)
                } else {
                    0.0
                };
            let beat = Beat::at(frame / self.fps).with_confidence(top);
            let waiting = self.beats.len() > self.given && self.patience > 0.0;
            match self
                .beats
                .last_mut()
                .filter(|last| beat.time - last.time < CLOSEST)
            {
                Some(last) if waiting && beat.confidence > last.confidence => *last = beat,
                Some(_) => {}
                None => self.beats.push(beat),
            }
        }
        self.recent = [top, height];
        self.frames += 1;
    }

    fn give(&mut self, before: f64, out: &mut Vec<Beat>) {
        let settled = self.beats.partition_point(|beat| beat.time < before);
        out.extend(&self.beats[self.given..settled]);
        self.given = settled;
    }
}

impl Decoder for Peaks {
    fn prepare(&mut self, spec: &Spec, _: &Hints) -> Result<()> {
        self.fps = spec.fps;
        self.reset();
        Ok(())
    }

    fn push(&mut self, activations: &[Activation], out: &mut Vec<Beat>) -> Result<()> {
        activations
            .iter()
            .for_each(|activation| self.take(activation.beat));
        self.give(self.frames as f64 / self.fps - self.patience, out);
        Ok(())
    }

    fn finish(&mut self, out: &mut Vec<Beat>) -> Result<Summary> {
        self.take(0.0);
        self.give(f64::INFINITY, out);
        Ok(beat_decode::summarise(&self.beats))
    }

    fn reset(&mut self) {
        (self.frames, self.recent, self.given) = (0, [0.0; 2], 0);
        self.beats.clear();
    }

    fn lookahead(&self) -> Lookahead {
        Lookahead::Seconds(self.patience + 1.5 / self.fps)
    }

    fn pulse(&self) -> Option<Pulse> {
        let recent = self
            .beats
            .last_chunk::<4>()
            .filter(|_| self.patience == 0.0)?;
        let mut intervals = [0, 1, 2].map(|at| recent[at + 1].time - recent[at].time);
        intervals.sort_unstable_by(f64::total_cmp);
        let (time, period, last) = ((self.frames - 1) as f64 / self.fps, intervals[1], recent[3]);
        let passed = (time - last.time) / period;
        (passed < 2.0).then(|| Pulse {
            time,
            bpm: 60.0 / period,
            phase: (passed.fract() as f32).min(1f32.next_down()),
            position: None,
            confidence: last.confidence.unwrap_or(0.0),
            next: Beat::at(last.time + (passed.floor() + 1.0) * period),
        })
    }
}
