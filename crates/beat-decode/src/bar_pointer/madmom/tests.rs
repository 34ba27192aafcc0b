//! The recursion against a state-by-state Viterbi.

use beat_core::Activation;
use proptest::prelude::*;

use super::evidence::{Evidence, PARTS};
use super::fixed::to_log;
use super::tempi::Tempi;
use super::viterbi::{Model, Start, margin};

struct Plain<'a> {
    tempi: &'a Tempi,
    activations: &'a [Activation],
    beats_per_bar: Option<usize>,
}

impl Plain<'_> {
    fn other(frame: Activation) -> f64 {
        f64::from((1.0 - (frame.beat + frame.downbeat)).max(0.0) / 15.0).ln()
    }

    fn density(&self, frame: Activation, position: usize, tempo: usize, step: usize) -> f64 {
        match PARTS * step < self.tempi.intervals[tempo] {
            false => Self::other(frame),
            true if position == 0 && self.beats_per_bar.is_some() => f64::from(frame.downbeat).ln(),
            true => f64::from(frame.beat).ln(),
        }
    }

    fn best_score(&self) -> f64 {
        let positions = self.beats_per_bar.unwrap_or(1);
        let beat: Vec<Vec<f64>> = self.tempi.intervals.iter().map(|&n| vec![0.0; n]).collect();
        let mut scores = vec![beat; positions];
        for &frame in self.activations {
            let old = scores.clone();
            for (position, beat) in scores.iter_mut().enumerate() {
                for (tempo, steps) in beat.iter_mut().enumerate() {
                    steps.rotate_right(1);
                    let before = &old[(position + positions - 1) % positions];
                    steps[0] = (self.tempi.sources(tempo))
                        .map(|(source, weight)| before[source].last().unwrap() + to_log(weight))
                        .fold(f64::NEG_INFINITY, f64::max);
                    for (step, score) in steps.iter_mut().enumerate() {
                        *score += self.density(frame, position, tempo, step);
                    }
                }
            }
        }
        scores
            .into_iter()
            .flatten()
            .flatten()
            .fold(f64::NEG_INFINITY, f64::max)
    }

    fn score_of(&self, path: &[Start]) -> f64 {
        let change = |pair: &[Start]| {
            assert_eq!(
                pair[1].frame - pair[0].frame,
                self.tempi.intervals[pair[0].tempo] as isize
            );
            assert_eq!(
                pair[1].position,
                (pair[0].position + 1) % self.beats_per_bar.unwrap_or(1)
            );
            let mut sources = self.tempi.sources(pair[1].tempo);
            to_log(sources.find(|source| source.0 == pair[0].tempo).unwrap().1)
        };
        let observed = (0..).zip(self.activations).map(|(time, &frame)| {
            let beat = path.iter().rfind(|start| start.frame <= time).unwrap();
            self.density(
                frame,
                beat.position,
                beat.tempo,
                (time - beat.frame) as usize,
            )
        });
        let entered = self
            .tempi
            .sources(path[0].tempo)
            .map(|source| source.1)
            .fold(i32::MIN, i32::max);
        let opening = if path[0].frame == 0 {
            to_log(entered)
        } else {
            0.0
        };
        opening + path.windows(2).map(change).chain(observed).sum::<f64>()
    }
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(48))]

    #[test]
    fn the_recursion_finds_the_path_of_a_plain_viterbi(
        seed: u64,
        frames in 1..1400_usize,
        shortest in 2.0..24.0,
        beats_per_bar in proptest::option::of(1..4_usize),
    ) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let activations: Vec<Activation> = (0..frames).map(|_| {
            let total = match rng.u8(..) {
                0 => 1.0,
                1..8 => 0.0,
                _ => rng.f32().powi(6),
            };
            let share = if beats_per_bar.is_some() { f32::from(rng.u8(..=4)) / 4.0 } else { 0.0 };
            [total * (1.0 - share), total * share].into()
        }).collect();
        let tempi = Tempi::new(shortest, shortest * 1.5 + 4.0, None);
        let mut evidence = Evidence::default();
        evidence.read(&activations, margin(&tempi));

        let plain = Plain { tempi: &tempi, activations: &activations, beats_per_bar };
        let expected = plain.best_score();
        let found = Model { tempi: &tempi, evidence: &evidence, beats_per_bar }.best_path(&mut Vec::new());
        prop_assert_eq!(found.is_some(), expected.is_finite());
        if let Some((score, path)) = found {
            prop_assert!((plain.score_of(&path) - expected).abs() < 2e-3);
            let baseline: f64 = activations.iter().map(|&frame| Plain::other(frame)).filter(|x| x.is_finite()).sum();
            let states = beats_per_bar.unwrap_or(1) * tempi.intervals.iter().sum::<usize>();
            prop_assert!((score + baseline + (states as f64).ln() - expected).abs() < 1e-2);
        }
    }
}
