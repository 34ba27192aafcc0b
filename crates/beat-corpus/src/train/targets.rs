//! What the network should say in each frame.
//!
//! Beside beats and downbeats it learns the phase of the beat, the place in the bar and the tempo.
//! Nothing reads those, but they give every frame something to learn from.

use std::ops::Range;

use beat_odf::features::Bands;
use beat_train::{Head, Label, Link};
use serde::Deserialize;

use super::mixer::Passage;

const PHASE: Range<usize> = 2..14;
/// Four places in a bar of four, three in a bar of three, two in a bar of two, and any other.
const PLACE: Range<usize> = 14..24;
const TEMPO: Range<usize> = 24..48;
const TEMPO_BPM: Range<f64> = 42.0..250.0;
pub const LOGITS: usize = TEMPO.end;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Targets {
    /// Frames from a beat at which its target has fallen to 0.
    width: f64,
    /// The weights of the losses.
    beat: f32,
    downbeat: f32,
    phase: f32,
    place: f32,
    tempo: f32,
}

impl Targets {
    pub fn of(&self, passages: &[Passage], frames: usize) -> (Vec<Label>, Vec<Head>) {
        let mut labels = vec![
            Label {
                beat_weight: self.beat,
                downbeat_weight: self.downbeat,
                ..Label::default()
            };
            frames
        ];
        let [mut phase, mut place, mut tempo] = [PHASE, PLACE, TEMPO].map(|logits| Head {
            targets: vec![0.0; frames * logits.len()],
            weights: vec![0.0; frames],
            link: Link::Softmax,
            logits,
        });
        for Passage { frames, beats } in passages {
            let between = |from: f64, to: f64| {
                (from.ceil() as usize).max(frames.start)..(to.ceil() as usize).min(frames.end)
            };
            for (index, beat) in beats.iter().enumerate() {
                let at = beat.time * Bands::FPS;
                for frame in between(at - self.width, at + self.width) {
                    // A flat top gives the nearest frame the whole target, wherever the beat falls.
                    let height = ((self.width - (frame as f64 - at).abs()) / (self.width - 0.5))
                        .min(1.0) as f32;
                    labels[frame].beat = height;
                    labels[frame].downbeat = if beat.position == 1 { height } else { 0.0 };
                    labels[frame].downbeat_weight = if beat.position == 0 {
                        0.0
                    } else {
                        self.downbeat
                    };
                }
                let Some(next) = beats.get(index + 1) else {
                    continue;
                };
                let period = next.time * Bands::FPS - at;
                let speed = (60.0 * Bands::FPS / period / TEMPO_BPM.start).ln()
                    / (TEMPO_BPM.end / TEMPO_BPM.start).ln();
                let bar_ends = beats[index..].windows(2).find(|pair| pair[1].position <= 1);
                let class = match (bar_ends.map(|pair| pair[0].position), beat.position) {
                    (None, _) | (_, 0) => None,
                    (Some(4), position) => Some(position - 1),
                    (Some(3), position) => Some(position + 3),
                    (Some(2), position) => Some(position + 6),
                    _ => Some(9),
                };
                for frame in between(at, at + period).filter(|_| speed > 0.0) {
                    set(
                        &mut phase,
                        frame,
                        (frame as f64 - at) / period * PHASE.len() as f64,
                        self.phase,
                    );
                    set(
                        &mut tempo,
                        frame,
                        speed.min(1.0) * (TEMPO.len() - 1) as f64,
                        self.tempo,
                    );
                    if let Some(class) = class {
                        set(&mut place, frame, class.into(), self.place);
                    }
                }
            }
        }
        (labels, vec![phase, place, tempo])
    }
}

/// Shares a frame's target between the two classes around `class`, the last next to the first.
fn set(head: &mut Head, frame: usize, class: f64, weight: f32) {
    let classes = head.logits.len();
    let targets = &mut head.targets[frame * classes..][..classes];
    let share = (class - (class as usize) as f64) as f32;
    targets[class as usize % classes] = 1.0 - share;
    targets[(class as usize + 1) % classes] = share;
    head.weights[frame] = weight;
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::music;

    #[test]
    fn targets_peak_on_the_beats_and_mask_unknown_bars() {
        let targets = Targets {
            width: 2.0,
            beat: 1.0,
            downbeat: 1.0,
            phase: 1.0,
            place: 1.0,
            tempo: 1.0,
        };
        let beats = [(0.2, 1), (0.705, 2), (1.2, 0)]
            .map(|(time, position)| music::Label { time, position });
        let (labels, heads) = targets.of(
            &[Passage {
                frames: 0..100,
                beats: beats.into(),
            }],
            100,
        );
        let peaks: Vec<usize> = (0..100)
            .filter(|&frame| labels[frame].beat == 1.0)
            .collect();
        assert_eq!(peaks, [10, 35, 60]);
        assert_eq!(
            [
                labels[10].downbeat,
                labels[35].downbeat,
                labels[60].downbeat_weight
            ],
            [1.0, 0.0, 0.0]
        );
        assert_eq!(
            [
                heads[0].targets[10 * PHASE.len()],
                heads[0].weights[9],
                heads[0].weights[61]
            ],
            [1.0, 0.0, 0.0]
        );
    }
}
