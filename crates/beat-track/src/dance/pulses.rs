//! Turns a network's belief about the beat's phase into a pulse at each beat.
//!
//! A dancer marks few beats sharply, but every frame says something about the phase. So each
//! steady (tempo, phase) path is scored by its log-probability over several seconds, and the best
//! is drawn. The log-probability is kept as a few harmonics, which makes that one sum per tempo.

use std::f32::consts::TAU;

use beat_core::{Activation, Hints};

use super::phase::{Belief, CLASSES};

/// Frames per second of the pulses.
pub(super) const FPS: f64 = 60.0;
/// The tempi searched, in BPM.
const TEMPI: (f64, f64) = (48.0, 215.0);

const TEMPO_STEP: f64 = 1.007;
/// How far a hinted tempo may be from the dancer's.
const HINT_SLACK: f64 = 1.06;
const HARMONICS: usize = 3;
/// The first harmonic errs alike in neighbouring frames, so it counts for less than the others.
const EMPHASIS: [f32; HARMONICS] = [1.0, 1.5, 1.5];
/// Seconds on each side over which a path is scored.
const WINDOW: f64 = 7.0;
/// Seconds from one choice of path to the next, unless it is needed at once.
const BLOCK: f64 = 0.4;
/// Added to each probability, so that no frame can veto a path.
const FLOOR: f32 = 0.01;
/// Standard deviation of a pulse, in seconds.
const PULSE_WIDTH: f64 = 0.018;
/// Seconds around a moment in which there must be some sign of a beat.
const NEARBY: f64 = 1.0;
/// Fewer seconds cannot tell a dance from a twitch.
const SHORTEST: f64 = 1.5;
/// Log-probability above chance that only a real beat reaches.
const CLEAR_EVIDENCE: f32 = 2.0;
/// Mean log-probability above chance under which there is no beat.
const LEAST_EVIDENCE: f32 = 0.05;

#[derive(Debug, Clone, Copy, Default)]
struct Complex(f32, f32);

impl Complex {
    fn turn(turns: f64) -> Self {
        let (sin, cos) = (turns.fract() as f32 * TAU).sin_cos();
        Self(cos, sin)
    }

    fn times(self, other: Self) -> Self {
        Self(
            self.0 * other.0 - self.1 * other.1,
            self.0 * other.1 + self.1 * other.0,
        )
    }

    fn add(&mut self, other: Self, weight: f32) {
        self.0 += weight * other.0;
        self.1 += weight * other.1;
    }

    fn length(self) -> f32 {
        (self.0 * self.0 + self.1 * self.1).sqrt()
    }

    fn powers(self) -> Harmonics {
        let square = self.times(self);
        [self, square, square.times(self)]
    }
}

type Harmonics = [Complex; HARMONICS];

fn height(harmonics: &Harmonics, at: &Harmonics) -> f32 {
    harmonics.iter().zip(at).map(|(a, b)| a.times(*b).0).sum()
}

fn bound(harmonics: &Harmonics) -> f32 {
    harmonics.iter().map(|harmonic| harmonic.length()).sum()
}

/// The evidence of a few frames.
#[derive(Debug, Clone)]
struct Block {
    /// For each tempo, the score of a path by its phase at time 0.
    paths: Vec<Harmonics>,
    /// The summed probability that someone is dancing.
    dancing: f32,
    frames: usize,
}

/// A steady beat.
#[derive(Debug, Clone, Copy, Default)]
struct Path {
    hertz: f64,
    phase_at_zero: f64,
    confidence: f32,
}

impl Path {
    fn pulse(&self, time: f64) -> f32 {
        let phase = self.phase_at_zero + self.hertz * time;
        let widths = (phase - phase.round()) / (self.hertz * PULSE_WIDTH);
        if widths.abs() < 4.0 {
            self.confidence * (-0.5 * widths * widths).exp() as f32
        } else {
            0.0
        }
    }
}

#[derive(Debug, Clone)]
pub(super) struct Pulses {
    fps: f64,
    origin: f64,
    frames_per_block: usize,
    /// Blocks weighed before and after the present one.
    reach: (usize, usize),
    hertz: Vec<f64>,
    /// For each tempo, the turn of one frame, and the turn reached.
    rotors: Vec<(Complex, Complex)>,
    /// The harmonics of twice as many phases as there are classes.
    circle: [Harmonics; 2 * CLASSES],
    /// Blocks by number, modulo the length.
    blocks: Vec<Block>,
    total: Vec<Harmonics>,
    frames: u64,
    drawn_blocks: u64,
    drawn_frames: u64,
    previous: Path,
}

impl Pulses {
    /// For phase frames at `fps`, the first at `origin` seconds.
    pub fn new(fps: f64, origin: f64, causal: bool, hints: &Hints) -> Self {
        let (block, before, after) = if causal {
            (0.0, WINDOW, 0.0)
        } else {
            (BLOCK, WINDOW, WINDOW)
        };
        let frames_per_block = ((block * fps).round() as usize).max(1);
        let blocks = |seconds: f64| (seconds * fps / frames_per_block as f64).round() as usize;
        let hertz = tempi(hints);
        let empty = Block {
            paths: vec![Harmonics::default(); hertz.len()],
            dancing: 0.0,
            frames: 0,
        };
        Self {
            fps,
            origin,
            frames_per_block,
            reach: (blocks(before), blocks(after)),
            rotors: (hertz
                .iter()
                .map(|hertz| (Complex::turn(hertz / fps), Complex::default())))
            .collect(),
            circle: std::array::from_fn(|k| {
                Complex::turn(k as f64 / (2 * CLASSES) as f64).powers()
            }),
            total: empty.paths.clone(),
            blocks: vec![empty; blocks(before) + blocks(after) + 1],
            hertz,
            frames: 0,
            drawn_blocks: 0,
            drawn_frames: 0,
            previous: Path::default(),
        }
    }

    /// Seconds of phase frames needed after a pulse.
    pub fn lookahead(&self) -> f64 {
        match self.reach.1 {
            0 => 0.0,
            blocks => ((blocks + 2) * self.frames_per_block) as f64 / self.fps,
        }
    }

    /// The most pulse frames that `frames` phase frames can release.
    pub fn max_output(&self, frames: usize) -> usize {
        let seconds = (frames as f64 + 2.0 * self.frames_per_block as f64) / self.fps;
        ((seconds + self.origin.max(0.0)) * FPS).ceil() as usize
    }

    pub fn reset(&mut self) {
        (self.frames, self.drawn_blocks, self.drawn_frames) = (0, 0, 0);
        self.previous = Path::default();
    }

    pub fn push(&mut self, frame: &Belief, out: &mut Vec<Activation>) {
        let mut belief = Harmonics::default();
        for (probability, at) in frame.phases.iter().zip(self.circle.iter().step_by(2)) {
            let weight = (probability + FLOOR).ln() * 2.0 / CLASSES as f32;
            for ((harmonic, at), emphasis) in belief.iter_mut().zip(at).zip(EMPHASIS) {
                harmonic.add(Complex(at.0, -at.1), emphasis * weight);
            }
        }
        let time = self.time_of(self.frames as f64);
        let number = self.frames / self.frames_per_block as u64;
        let slot = self.slot(number);
        let block = &mut self.blocks[slot];
        if self.frames.is_multiple_of(self.frames_per_block as u64) {
            block.paths.fill(Harmonics::default());
            (block.dancing, block.frames) = (0.0, 0);
            // Set afresh from f64 in each block, so that hours add no error.
            for (rotor, hertz) in self.rotors.iter_mut().zip(&self.hertz) {
                rotor.1 = Complex::turn(hertz * time);
            }
        }
        for (path, (step, turn)) in block.paths.iter_mut().zip(&mut self.rotors) {
            for ((sum, belief), turn) in path.iter_mut().zip(belief).zip(turn.powers()) {
                sum.add(belief.times(turn), 1.0);
            }
            *turn = turn.times(*step);
        }
        // A clear phase is a dance, however unlike the ones that the network knows.
        block.dancing += frame.dancing.max(bound(&belief) / CLEAR_EVIDENCE).min(1.0);
        block.frames += 1;
        self.frames += 1;
        if block.frames == self.frames_per_block && number >= self.reach.1 as u64 {
            self.draw_next_block(out);
        }
    }

    pub fn finish(&mut self, out: &mut Vec<Activation>) {
        while self.drawn_blocks < self.blocks_begun() {
            self.draw_next_block(out);
        }
        if self.frames > 0 {
            self.draw(self.previous, self.time_of(self.frames as f64), out);
        }
    }

    fn time_of(&self, frame: f64) -> f64 {
        self.origin + frame / self.fps
    }

    fn slot(&self, block: u64) -> usize {
        (block % self.blocks.len() as u64) as usize
    }

    fn blocks_begun(&self) -> u64 {
        self.frames.div_ceil(self.frames_per_block as u64)
    }

    fn draw_next_block(&mut self, out: &mut Vec<Activation>) {
        let path = self.best_path();
        let first = self.drawn_blocks * self.frames_per_block as u64;
        let until = if self.reach.1 == 0 {
            // With nothing to wait for, the path is drawn ahead, up to the next frame.
            self.previous = path;
            (first + 1) as f64
        } else {
            (first + self.frames_per_block as u64 / 2).min(self.frames) as f64
        };
        self.draw(path, self.time_of(until), out);
        self.drawn_blocks += 1;
    }

    /// Fades from the previous path to this one.
    fn draw(&mut self, path: Path, until: f64, out: &mut Vec<Activation>) {
        let first = self.drawn_frames;
        let end = ((until * FPS).ceil() as u64).max(first);
        if first == 0 {
            self.previous = path;
        }
        out.extend((first..end).map(|frame| {
            let (time, fade) = (
                frame as f64 / FPS,
                (frame - first) as f32 / (end - first) as f32,
            );
            Activation::from((1.0 - fade) * self.previous.pulse(time) + fade * path.pulse(time))
        }));
        (self.drawn_frames, self.previous) = (end, path);
    }

    fn best_path(&mut self) -> Path {
        let Some(frames) = self.weigh_blocks() else {
            return Path::default();
        };
        let mut best = (0, 0.0, 0.0);
        // Beginning with the likely winner lets the bound rule out nearly all others.
        let likely = self
            .hertz
            .partition_point(|&hertz| hertz < self.previous.hertz);
        for tempo in (likely..self.hertz.len()).chain(0..likely) {
            if bound(&self.total[tempo]) > best.2 {
                let (phase, score) = self.peak(&self.total[tempo]);
                if score > best.2 {
                    best = (tempo, phase, score);
                }
            }
        }
        let (tempo, phase_at_zero, score) = best;
        Path {
            hertz: self.hertz[tempo],
            phase_at_zero,
            confidence: if score / frames < LEAST_EVIDENCE {
                0.0
            } else {
                confidence(score / frames)
            },
        }
    }

    /// Sums the blocks around the next to be drawn into `total`, and returns their weight in
    /// frames; `None` if nothing nearby looks like a beat.
    fn weigh_blocks(&mut self) -> Option<f32> {
        let present = self.drawn_blocks;
        let first = present.saturating_sub(self.reach.0 as u64);
        let end = self.blocks_begun().min(present + self.reach.1 as u64 + 1);
        let nearby = (NEARBY * self.fps) as u64 / self.frames_per_block as u64;
        let (mut frames, mut surplus) = (0.0, 0.0);
        self.total.fill(Harmonics::default());
        for number in first..end {
            let block = &self.blocks[self.slot(number)];
            let distance = number.abs_diff(present);
            let near = 1.0 - distance as f32 / (self.reach.0 + 1) as f32;
            // Looking only back, a flat-topped window would trail every change.
            let weight = if self.reach.1 == 0 {
                near * near
            } else {
                near * (2.0 - near)
            };
            let paths = block.paths.as_flattened();
            for (sum, path) in self.total.as_flattened_mut().iter_mut().zip(paths) {
                sum.add(*path, weight);
            }
            frames += weight * block.frames as f32;
            if distance <= nearby {
                surplus += block.dancing - 0.5 * block.frames as f32;
            }
        }
        let enough = self.frames as f64 >= SHORTEST * self.fps;
        (enough && surplus > 0.0).then_some(frames)
    }

    /// The best phase, in beats, and its score.
    fn peak(&self, harmonics: &Harmonics) -> (f64, f32) {
        const STEPS: usize = 2 * CLASSES;
        let scores = self.circle.each_ref().map(|at| height(harmonics, at));
        let top = (0..STEPS).fold(0, |top, k| if scores[k] > scores[top] { k } else { top });
        let (before, after) = (scores[(top + STEPS - 1) % STEPS], scores[(top + 1) % STEPS]);
        let shift = 0.5 * (after - before) / (2.0 * scores[top] - before - after).max(1e-9);
        (
            (top as f64 + f64::from(shift)) / STEPS as f64,
            scores[top] + 0.25 * (after - before) * shift,
        )
    }
}

/// The chance that a beat is right, from its path's mean log-probability above chance.
fn confidence(evidence: f32) -> f32 {
    // Even the clearest dancers are off the labelled beat about one time in seven.
    0.85 * (1.0 - (-evidence).exp())
}

/// The tempi that fit the hints at some metrical level, in Hz. The decoder picks the level.
fn tempi(hints: &Hints) -> Vec<f64> {
    let slowest = (hints.bpm.map(|bpm| bpm / HINT_SLACK)).or(hints.min_bpm);
    let fastest = (hints.bpm.map(|bpm| bpm * HINT_SLACK)).or(hints.max_bpm);
    let hinted = slowest.unwrap_or(0.0) / TEMPO_STEP..=fastest.unwrap_or(f64::MAX) * TEMPO_STEP;
    std::iter::successors(Some(TEMPI.0), |bpm| Some(bpm * TEMPO_STEP))
        .take_while(|&bpm| bpm <= TEMPI.1)
        .filter(|bpm| (-3..=2).any(|level| hinted.contains(&(bpm * 2f64.powi(level)))))
        .map(|bpm| bpm / 60.0)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The peaks drawn for 20 s of beliefs, each centred on `phase(time)`, or flat for `None`.
    fn peaks(causal: bool, mut phase: impl FnMut(f64) -> Option<f64>) -> Vec<f64> {
        let mut pulses = Pulses::new(15.0, 0.03, causal, &Hints::default());
        let mut out = Vec::new();
        for frame in 0..300 {
            let phase = phase(0.03 + f64::from(frame) / 15.0);
            let belief: [f32; CLASSES] = std::array::from_fn(|k| {
                phase.map_or(1.0, |p| {
                    (2.0 * ((k as f64 / 16.0 - p) as f32 * TAU).cos()).exp()
                })
            });
            let before = out.len();
            let phases = belief.map(|p| p / belief.iter().sum::<f32>());
            pulses.push(
                &Belief {
                    phases,
                    dancing: f32::from(phase.is_some()),
                },
                &mut out,
            );
            assert!(out.len() - before <= pulses.max_output(1));
        }
        pulses.finish(&mut out);
        (1..out.len() - 1)
            .filter(|&i| out[i].beat > out[i - 1].beat && out[i].beat >= out[i + 1].beat)
            .map(|i| i as f64 / FPS)
            .collect()
    }

    #[test]
    fn beats_are_found_through_noise_and_misleading_frames() {
        for causal in [false, true] {
            let mut rng = fastrand::Rng::with_seed(1);
            let peaks = peaks(causal, |time| {
                let error = if rng.f64() < 0.2 {
                    rng.f64()
                } else {
                    0.2 * (rng.f64() - 0.5)
                };
                Some((time - 0.2) * 1.8 + error)
            });
            let late: Vec<_> = peaks.iter().filter(|&&time| time > 3.2).collect();
            assert_eq!(late.len(), 30);
            for (beat, time) in (6..).zip(late) {
                assert!((time - 0.2 - f64::from(beat) / 1.8).abs() < 0.035, "{time}");
            }
        }
    }

    #[test]
    fn pulses_end_with_the_evidence() {
        let peaks = peaks(false, |time| (time < 10.0).then_some(2.0 * time));
        assert!((9.4..11.1).contains(peaks.last().unwrap()), "{peaks:?}");
    }

    #[test]
    fn every_valid_hint_leaves_some_tempo() {
        for bpm in [10.0, 47.0, 123.4, 600.0].map(Some) {
            let hints = Hints {
                min_bpm: bpm,
                max_bpm: bpm,
                ..Hints::default()
            };
            assert!(!tempi(&hints).is_empty(), "{bpm:?}");
        }
    }
}
