//! What a list of beats says about each frame, and about the music's conventions.

use std::collections::BTreeMap;
use std::ops::Range;

use beat_core::{Activation, Beat, FeatureSpec, Hints};

use super::Piece;
use crate::Label;

/// A gap this many times the usual one, and this many seconds, is a part that nobody labelled.
const BREAK: (f64, f64) = (2.5, 2.0);
/// Room beyond the labelled tempi, for the pieces that are not among them.
const TEMPO_MARGIN: f64 = 1.2;
/// Pieces whose tempi lie within this many octaves are of one kind.
const SIMILAR_TEMPO: f64 = 0.1;
/// No kind counts as rarer than this share of the pieces, or one wrong file could take over.
const RAREST: f64 = 0.05;

/// A piece's beats, and the stretches of it that they cover.
#[derive(Debug, Clone)]
pub(super) struct Labels {
    pub beats: Vec<Beat>,
    pub spans: Vec<Range<f64>>,
    /// For each beat, how surely it starts a bar, if anything is known of that.
    downbeats: Vec<Option<f32>>,
}

fn quantile(mut values: Vec<f64>, share: f64) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get((share * values.len() as f64) as usize).copied()
}

impl Labels {
    pub const FEWEST: usize = 3;

    pub fn new(mut beats: Vec<Beat>) -> Option<Self> {
        beats.sort_by(|a, b| a.time.total_cmp(&b.time));
        beats.dedup_by(|later, earlier| later.time - earlier.time < 0.01);
        let usual = quantile(
            beats
                .windows(2)
                .map(|pair| pair[1].time - pair[0].time)
                .collect(),
            0.5,
        )?;
        let runs = beats
            .chunk_by(|a, b| b.time - a.time <= (BREAK.0 * usual).max(BREAK.1))
            .filter(|run| run.len() >= Self::FEWEST);
        let spans = runs
            .clone()
            .map(|run| run[0].time - usual / 2.0..run[run.len() - 1].time + usual / 2.0)
            .collect();
        let beats: Vec<Beat> = runs.flatten().copied().collect();
        // Some people mark only the first beat of each bar.
        let has_bars = beats.iter().any(|beat| beat.position.is_some());
        let downbeats = beats
            .iter()
            .map(|beat| has_bars.then_some(beat.is_downbeat().into()))
            .collect();
        (!beats.is_empty()).then_some(Self {
            beats,
            spans,
            downbeats,
        })
    }

    pub fn covers(&self, time: f64) -> bool {
        self.spans
            .get(self.spans.partition_point(|span| span.end < time))
            .is_some_and(|span| span.start <= time)
    }

    /// A triangle that falls from 1 at the nearest beat to 0 at `reach` seconds from it.
    pub fn at(&self, time: f64, reach: f64) -> Label {
        let next = self
            .beats
            .partition_point(|beat| beat.time < time)
            .clamp(1, self.beats.len() - 1);
        let nearest =
            next - usize::from(time - self.beats[next - 1].time < self.beats[next].time - time);
        let beat = (1.0 - (time - self.beats[nearest].time).abs() / reach).max(0.0) as f32;
        let (weight, downbeat) = (f32::from(self.covers(time)), self.downbeats[nearest]);
        Label {
            beat,
            downbeat: beat * downbeat.unwrap_or(0.0),
            beat_weight: weight,
            downbeat_weight: downbeat.map_or(0.0, |_| weight),
        }
    }

    pub fn guess_downbeats(&mut self, activations: &[Activation], spec: FeatureSpec) {
        for (beat, downbeat) in self.beats.iter().zip(&mut self.downbeats) {
            let frame = ((beat.time - spec.origin) * spec.fps).round() as usize;
            let near = activations.iter().skip(frame.saturating_sub(2)).take(5);
            let (beats, downbeats) = near.fold((0.0, 0.0), |sums, near| {
                (sums.0 + near.beat, sums.1 + near.downbeat)
            });
            // Where the model hears no beat, it has no opinion, and one beat in four is likely.
            *downbeat = Some(((downbeats + 0.05) / (beats + 0.2)).min(1.0));
        }
    }

    fn runs(&self) -> impl Iterator<Item = &[Beat]> {
        let index = |time: f64| self.beats.partition_point(|beat| beat.time < time);
        self.spans
            .iter()
            .map(move |span| &self.beats[index(span.start)..index(span.end)])
    }

    /// The slowest and fastest tempo held for two beats, but for the odd slip.
    fn tempi(&self) -> Option<(f64, f64)> {
        let tempi: Vec<f64> = self
            .runs()
            .flat_map(|run| run.windows(3))
            .map(|three| 120.0 / (three[2].time - three[0].time))
            .collect();
        quantile(tempi.clone(), 0.05).zip(quantile(tempi, 0.95))
    }

    /// The lengths of a tenth of the bars or more.
    fn metres(&self) -> Vec<u8> {
        let mut counts = BTreeMap::<usize, usize>::new();
        for run in self.runs() {
            let starts: Vec<usize> = (0..run.len())
                .filter(|&index| run[index].is_downbeat())
                .collect();
            starts
                .windows(2)
                .for_each(|bar| *counts.entry(bar[1] - bar[0]).or_default() += 1);
        }
        let bars: usize = counts.values().sum();
        counts
            .into_iter()
            .filter(|&(_, count)| 10 * count >= bars)
            .filter_map(|(length, _)| length.try_into().ok())
            .collect()
    }
}

/// The tempo range and metres of these pieces, for the decoder.
pub(crate) fn conventions<'a>(pieces: impl Iterator<Item = &'a Piece> + Clone) -> Hints {
    let tempi = pieces
        .clone()
        .filter_map(|piece| piece.labels.tempi())
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    let bound = |bpm: f64| bpm.clamp(*Hints::BPM.start(), *Hints::BPM.end()).round();
    let mut beats_per_bar: Vec<u8> = pieces
        .flat_map(|piece| piece.labels.metres())
        .filter(|length| Hints::BEATS_PER_BAR.contains(length))
        .collect();
    beats_per_bar.sort_unstable();
    beats_per_bar.dedup();
    Hints {
        min_bpm: tempi.map(|(slowest, _)| bound(slowest / TEMPO_MARGIN)),
        max_bpm: tempi.map(|(_, fastest)| bound(fastest * TEMPO_MARGIN)),
        beats_per_bar,
        ..Hints::default()
    }
}

/// Gives each kind of tempo the same share of the examples, so that a few slow waltzes among many
/// fast ones do not come out at the fast ones' level.
pub(crate) fn favour_rare_tempi(pieces: &mut [Piece]) {
    let octave = |piece: &Piece| {
        let tempi = piece.labels.tempi();
        tempi.map_or(0.0, |(slowest, fastest)| (slowest * fastest).log2() / 2.0)
    };
    let mut octaves: Vec<f64> = pieces.iter().map(octave).collect();
    octaves.sort_by(f64::total_cmp);
    let below = |limit: f64| octaves.partition_point(|&octave| octave < limit);
    for piece in pieces {
        let own = octave(piece);
        let similar = below(own + SIMILAR_TEMPO) - below(own - SIMILAR_TEMPO);
        piece.emphasis = (similar as f64).max(RAREST * octaves.len() as f64).recip();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::clicks;

    fn waltz(from: f64, beats: u8) -> impl Iterator<Item = Beat> {
        (0..beats)
            .map(move |index| Beat::at(from + 0.5 * f64::from(index)).with_position(index % 3 + 1))
    }

    #[test]
    fn parts_that_nobody_labelled_are_not_learnt_as_silence() {
        let labels = Labels::new(
            waltz(40.0, 7)
                .chain(waltz(10.0, 10))
                .chain([Beat::at(25.0)])
                .collect(),
        )
        .unwrap();
        assert_eq!(labels.spans, [9.75..14.75, 39.75..43.25]);
        for time in [0.0, 9.5, 25.0, 50.0] {
            assert_eq!(labels.at(time, 0.04).beat_weight, 0.0, "{time}");
        }
        assert_eq!(
            labels.at(40.0, 0.04),
            Label {
                beat: 1.0,
                downbeat: 1.0,
                beat_weight: 1.0,
                downbeat_weight: 1.0
            }
        );
        assert_eq!(
            labels.at(10.53125, 0.0625),
            Label {
                beat: 0.5,
                downbeat: 0.0,
                beat_weight: 1.0,
                downbeat_weight: 1.0
            }
        );
        assert_eq!(
            (labels.tempi(), labels.metres()),
            (Some((120.0, 120.0)), vec![3])
        );
    }

    #[test]
    fn a_rare_tempo_gets_the_share_of_a_common_one_within_a_limit() {
        let model = beat_track::bundled::default_model().unwrap();
        let [slow, fast] = [84.0, 178.0].map(|bpm| clicks("", bpm, 0.5, &model));
        for (common, expected) in [(1, 0.5), (9, 0.5), (99, 1.0 / 6.0)] {
            let mut pieces = [vec![slow.clone()], vec![fast.clone(); common]].concat();
            favour_rare_tempi(&mut pieces);
            let total: f64 = pieces.iter().map(|piece| piece.emphasis).sum();
            assert!(
                (pieces[0].emphasis / total - expected).abs() < 1e-9,
                "{common}"
            );
        }
    }

    #[test]
    fn labels_without_bars_teach_no_downbeats() {
        let labels = Labels::new(waltz(0.0, 9).map(|beat| Beat::at(beat.time)).collect()).unwrap();
        assert_eq!(
            labels.at(1.0, 0.04),
            Label {
                beat: 1.0,
                beat_weight: 1.0,
                ..Label::default()
            }
        );
        assert!(labels.metres().is_empty());
    }
}
