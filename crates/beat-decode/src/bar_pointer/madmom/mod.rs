//! The settings that give the beats of madmom's two DBN processors.

mod evidence;
mod fixed;
mod tempi;
#[cfg(test)]
mod tests;
mod viterbi;

use beat_core::{Activation, Beat, Decoder, Error, Hints, Result, Scale, Spec, Summary};

use super::page::Page;
use crate::excerpt::highest;
use crate::hints::{refuse_corrections, tempo_range};
use crate::summarise;
use evidence::{Evidence, zone};
use tempi::Tempi;
use viterbi::{Model, Start};

const BPM: [f64; 2] = [55.0, 215.0];
const BEATS_PER_BAR: [u8; 2] = [3, 4];
/// Tempi of the downbeat processor.
const TEMPI: usize = 60;
/// The downbeat processor skips the frames at both ends that stay below this.
const THRESHOLD: f32 = 0.05;
/// The least probability of a beat that is no downbeat.
const FLOOR: f32 = 1e-6;
/// The longest beat, in frames. Work per frame grows with its square.
const MAX_INTERVAL: f64 = 2000.0;

#[derive(Debug, Clone)]
struct Setup {
    spec: Spec,
    /// The limits that `tempi` was made for, in frames.
    limits: [f64; 2],
    tempi: Tempi,
    /// The rival models; `None` tracks beats alone.
    bar_lengths: Vec<Option<usize>>,
}

#[derive(Debug, Clone, Default)]
pub(super) struct Madmom {
    downbeats: bool,
    setup: Option<Setup>,
    activations: Vec<Activation>,
    evidence: Evidence,
    pages: Vec<Page<fixed::Fixed>>,
}

impl Madmom {
    pub(super) fn new(downbeats: bool) -> Self {
        Self {
            downbeats,
            ..Self::default()
        }
    }

    fn check(&self, spec: &Spec, hints: &Hints) -> Result<()> {
        let name = if self.downbeats {
            "madmom-downbeats"
        } else {
            "madmom-beats"
        };
        if self.downbeats && !spec.downbeats {
            return Err(Error::Setting(format!(
                "{name} needs downbeat activations, and these have none; use madmom-beats or bar-pointer"
            )));
        }
        refuse_corrections(hints, name, self.downbeats)
    }

    /// Makes the activations what madmom is fed, and returns the frames that it decodes.
    fn condition(&mut self, scale: Scale) -> std::ops::Range<usize> {
        let frames = &mut self.activations;
        let top = highest(frames);
        if top == 0.0 {
            return 0..0;
        }
        // Just above the top, as a probability of 1 would force a beat.
        let unit = if scale == Scale::Salience {
            top / 0.99
        } else {
            1.0
        };
        for frame in frames.iter_mut() {
            let (beat, downbeat) = (frame.beat / unit, frame.downbeat / unit);
            *frame = if self.downbeats {
                [(beat - downbeat).max(FLOOR), downbeat].into()
            } else {
                beat.into()
            };
        }
        if !self.downbeats {
            return 0..frames.len();
        }
        let active = |frame: &Activation| frame.beat.max(frame.downbeat) >= THRESHOLD;
        match (
            frames.iter().position(active),
            frames.iter().rposition(active),
        ) {
            (Some(first), Some(last)) if last > 0 => first..last + 1,
            _ => 0..0,
        }
    }
}

/// The first of the highest frames in a beat's zone; `None` if the zone is before the input.
fn peak(start: Start, tempi: &Tempi, activations: &[Activation]) -> Option<usize> {
    let end = start.frame + zone(tempi.intervals[start.tempo]) as isize;
    let height = |frame: usize| activations[frame].beat.max(activations[frame].downbeat);
    (start.frame.max(0) as usize..activations.len().min(end.max(0) as usize)).reduce(
        |best, frame| {
            if height(frame) > height(best) {
                frame
            } else {
                best
            }
        },
    )
}

impl Decoder for Madmom {
    fn prepare(&mut self, spec: &Spec, hints: &Hints) -> Result<()> {
        let earlier = self.setup.take();
        spec.check()?;
        hints.check()?;
        self.check(spec, hints)?;
        let hints = hints.or(&spec.suggests);
        let [slowest, fastest] = tempo_range(&hints, BPM);
        let limits = [fastest, slowest].map(|bpm| 60.0 * spec.fps / bpm);
        if limits[1] > MAX_INTERVAL {
            return Err(Error::Hints(format!(
                "a beat at {slowest} BPM lasts over {MAX_INTERVAL} frames at {} frames per second; \
                 raise the minimum tempo, or use bar-pointer",
                spec.fps
            )));
        }
        let tempi = match earlier {
            Some(earlier) if earlier.limits == limits => earlier.tempi,
            _ => Tempi::new(limits[0], limits[1], self.downbeats.then_some(TEMPI)),
        };
        let lengths = if hints.beats_per_bar.is_empty() {
            &BEATS_PER_BAR[..]
        } else {
            &hints.beats_per_bar
        };
        let bar_lengths = if self.downbeats {
            lengths.iter().map(|&n| Some(n.into())).collect()
        } else {
            vec![None]
        };
        self.setup = Some(Setup {
            spec: spec.clone(),
            limits,
            tempi,
            bar_lengths,
        });
        self.reset();
        Ok(())
    }

    fn push(&mut self, activations: &[Activation], _out: &mut Vec<Beat>) -> Result<()> {
        let setup = self.setup.as_ref().ok_or(Error::Unprepared)?;
        setup
            .spec
            .check_activations(self.activations.len() as u64, activations)?;
        self.activations.extend_from_slice(activations);
        Ok(())
    }

    fn finish(&mut self, out: &mut Vec<Beat>) -> Result<Summary> {
        let scale = self.setup.as_ref().ok_or(Error::Unprepared)?.spec.scale;
        let span = self.condition(scale);
        let Setup {
            spec,
            tempi,
            bar_lengths,
            ..
        } = self.setup.as_ref().ok_or(Error::Unprepared)?;
        let activations = &self.activations[span.clone()];
        self.evidence.read(activations, viterbi::margin(tempi));
        let best = bar_lengths
            .iter()
            .filter_map(|&beats_per_bar| {
                let model = Model {
                    tempi,
                    evidence: &self.evidence,
                    beats_per_bar,
                };
                Some((model.best_path(&mut self.pages)?, beats_per_bar))
            })
            .reduce(|best, rival| if rival.0.0 > best.0.0 { rival } else { best });
        let before = out.len();
        if let Some(((_, path), beats_per_bar)) = best {
            out.extend(path.into_iter().filter_map(|start| {
                let frame = span.start + peak(start, tempi, activations)?;
                let beat = Beat::at(spec.time_of(frame as f64));
                Some(beats_per_bar.map_or(beat, |length| {
                    beat.with_position(start.position as u8 + 1)
                        .with_beats_per_bar(length as u8)
                }))
            }));
        }
        self.reset();
        Ok(summarise(&out[before..]))
    }

    fn reset(&mut self) {
        self.activations.clear();
    }

    fn max_output(&self, _frames: usize) -> usize {
        0
    }
}
