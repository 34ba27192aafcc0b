//! Strutt's stream test: clips are tracked alone and joined end to end, and scored both ways.
//!
//! This module draws the streams and scores the results; the caller does the tracking.
//!
//! ```
//! use beat_eval::stream::{Clip, Draw, Outcome};
//!
//! let grid = |count: u32| (0..count).map(|n| 0.5 * f64::from(n)).collect::<Vec<_>>();
//! let clips = vec![Clip { group: "waltz".into(), seconds: 20.0, beats: grid(40) }; 2];
//! let streams = Draw { rounds: 1, ..Draw::default() }.streams(&clips)?;
//!
//! // A tracker that stops after 20 s is perfect alone, but misses the second clip of a stream.
//! let outcome = Outcome::new(&clips, &streams, &[grid(40), grid(40)], &[grid(40)], 5.0)?;
//! assert_eq!((outcome.overall.baseline.f_measure, outcome.overall.scores.f_measure), (1.0, 0.5));
//! # Ok::<(), beat_eval::Error>(())
//! ```

use std::{collections::BTreeMap, ops::RangeInclusive};

use crate::{BeatScores, Comparison, Error, Result, f_measure, times};

/// The seconds after a join at which each span of [`Outcome::after_join`] starts.
const SPANS: [f64; 6] = [0.0, 2.0, 5.0, 10.0, 20.0, f64::INFINITY];

/// An annotated recording.
#[derive(Debug, Clone, PartialEq)]
pub struct Clip {
    /// Its genre or data set.
    pub group: String,
    /// The length of the audio.
    pub seconds: f64,
    /// The annotated times.
    pub beats: Vec<f64>,
}

/// Which clips may share a stream.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum Mix {
    /// Any clips.
    Across,
    /// Only clips of one group.
    Within,
}

/// How streams are drawn.
#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Draw {
    /// Which clips may share a stream.
    pub mix: Mix,
    /// Each stream's number of clips is drawn from this range. The last of a round takes those left.
    pub lengths: RangeInclusive<usize>,
    /// How many times every clip is used.
    pub rounds: usize,
    /// The same seed gives the same streams.
    pub seed: u64,
}

impl Default for Draw {
    fn default() -> Self {
        Self {
            mix: Mix::Across,
            lengths: 5..=5,
            rounds: 3,
            seed: 0,
        }
    }
}

impl Draw {
    /// The most rounds accepted.
    pub const MAX_ROUNDS: usize = 1000;

    /// Refuses lengths and rounds that make no streams.
    pub fn check(&self) -> Result<()> {
        let (shortest, longest, rounds) = (*self.lengths.start(), *self.lengths.end(), self.rounds);
        if 2 <= shortest && shortest <= longest && (1..=Self::MAX_ROUNDS).contains(&rounds) {
            return Ok(());
        }
        Err(Error::Setting(format!(
            "cannot draw {rounds} rounds of streams of {shortest} to {longest} clips; \
             give 1 to {} rounds, and lengths that rise from 2 or more",
            Self::MAX_ROUNDS
        )))
    }

    /// Streams of indices into `clips`. Each round uses every clip once.
    pub fn streams(&self, clips: &[Clip]) -> Result<Vec<Vec<usize>>> {
        self.check()?;
        let mut pools: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (index, clip) in clips.iter().enumerate() {
            pools
                .entry(if self.mix == Mix::Within {
                    &clip.group
                } else {
                    ""
                })
                .or_default()
                .push(index);
        }
        if pools.values().all(|pool| pool.len() < 2) {
            let among = if self.mix == Mix::Within {
                " in one group"
            } else {
                ""
            };
            return Err(Error::Setting(format!(
                "no stream can be made; give at least two annotated clips{among}"
            )));
        }
        let (mut rng, mut streams) = (fastrand::Rng::with_seed(self.seed), Vec::new());
        for _ in 0..self.rounds {
            for pool in pools.values_mut() {
                rng.shuffle(pool);
                let mut left = &pool[..];
                while !left.is_empty() {
                    let length = rng.usize(self.lengths.clone());
                    // One clip alone would be no stream.
                    let (stream, rest) = left.split_at(if left.len() - 1 <= length {
                        left.len()
                    } else {
                        length
                    });
                    streams.push(stream.to_vec());
                    left = rest;
                }
            }
        }
        Ok(streams)
    }
}

/// The beat F-measure in one span of time after a join, pooled over all joins.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct AfterJoin {
    /// Seconds after the join. The span ends where the next starts.
    pub from: f64,
    /// Of the same seconds when the clips are tracked alone.
    pub alone: f64,
    /// In the streams.
    pub joined: f64,
}

/// One tracker's scores in streams, each against its scores of the same clips alone.
///
/// A clip's appearances are averaged first, so that the tests count it once.
#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Outcome {
    /// Over all clips.
    pub overall: Comparison,
    /// Over the clips of each group.
    pub by_group: BTreeMap<String, Comparison>,
    /// Over the clips that came first, second and so on.
    pub by_position: Vec<Comparison>,
    /// By time since the join, with nothing skipped. Spans without beats are left out.
    pub after_join: Vec<AfterJoin>,
    /// The mean scores in streams of each clip that was used, by its index.
    #[cfg_attr(feature = "serde", serde(skip))]
    per_clip: BTreeMap<usize, BeatScores>,
}

impl Outcome {
    /// Scores the beats found in each clip `alone`, and in each of the `streams` when `joined`.
    /// The first `skip` seconds of every clip are left out.
    pub fn new(
        clips: &[Clip],
        streams: &[Vec<usize>],
        alone: &[Vec<f64>],
        joined: &[Vec<f64>],
        skip: f64,
    ) -> Result<Self> {
        if alone.len() != clips.len()
            || joined.len() != streams.len()
            || streams.iter().flatten().any(|&clip| clip >= clips.len())
        {
            return Err(Error::Setting("the results do not fit the streams; give one list of beats for each clip and each stream".into()));
        }
        let baselines = clips
            .iter()
            .zip(alone)
            .map(|(clip, found)| BeatScores::new(&clip.beats, found, skip));
        let baselines = baselines.collect::<Result<Vec<_>>>()?;
        let mut positions = vec![Vec::new(); streams.iter().map(Vec::len).max().unwrap_or(0)];
        let mut tallies = [[Tally::default(); 2]; SPANS.len() - 1];
        for (stream, found) in streams.iter().zip(joined) {
            times::check(&[], found)?;
            let mut start = 0.0;
            for (position, &index) in stream.iter().enumerate() {
                let (clip, end) = (&clips[index], start + clips[index].seconds);
                let inside: Vec<f64> = between(found, start, end)
                    .iter()
                    .map(|time| time - start)
                    .collect();
                positions[position].push((index, BeatScores::new(&clip.beats, &inside, skip)?));
                for (span, [on_its_own, in_stream]) in
                    SPANS.windows(2).zip(&mut tallies).filter(|_| position > 0)
                {
                    on_its_own.add(&clip.beats, &alone[index], span)?;
                    in_stream.add(&clip.beats, &inside, span)?;
                }
                start = end;
            }
        }
        let compare = |scores: &BTreeMap<usize, BeatScores>| {
            Comparison::new(
                &scores
                    .iter()
                    .map(|(&clip, &scores)| (baselines[clip], scores))
                    .collect::<Vec<_>>(),
            )
        };
        let per_clip = mean_per_clip(&positions.concat());
        let mut groups: BTreeMap<&str, BTreeMap<usize, BeatScores>> = BTreeMap::new();
        for (&clip, &scores) in &per_clip {
            groups
                .entry(&clips[clip].group)
                .or_default()
                .insert(clip, scores);
        }
        let spans = SPANS
            .into_iter()
            .zip(tallies)
            .filter(|(_, [alone, _])| alone.beats > 0.0);
        Ok(Self {
            overall: compare(&per_clip),
            by_group: groups
                .iter()
                .map(|(&group, scores)| (group.to_owned(), compare(scores)))
                .collect(),
            by_position: positions
                .iter()
                .map(|scores| compare(&mean_per_clip(scores)))
                .collect(),
            after_join: spans
                .map(|(from, [alone, joined])| AfterJoin {
                    from,
                    alone: alone.f(),
                    joined: joined.f(),
                })
                .collect(),
            per_clip,
        })
    }

    /// Compares the scores in streams with those of another tracker, or another draw, clip by clip.
    pub fn against(&self, baseline: &Self) -> Comparison {
        let pairs = self
            .per_clip
            .iter()
            .filter_map(|(clip, &scores)| Some((*baseline.per_clip.get(clip)?, scores)));
        Comparison::new(&pairs.collect::<Vec<_>>())
    }
}

/// Beats of both lists, and how many of them found a partner.
#[derive(Debug, Clone, Copy, Default)]
struct Tally {
    beats: f64,
    matched: f64,
}

impl Tally {
    fn add(&mut self, reference: &[f64], estimate: &[f64], span: &[f64]) -> Result<()> {
        let [reference, estimate] =
            [reference, estimate].map(|times| between(times, span[0], span[1]));
        let beats = (reference.len() + estimate.len()) as f64;
        self.matched += beats * f_measure(reference, estimate)?;
        self.beats += beats;
        Ok(())
    }

    fn f(self) -> f64 {
        self.matched / self.beats.max(1.0)
    }
}

fn between(times: &[f64], start: f64, end: f64) -> &[f64] {
    times::from(&times[..times.partition_point(|&time| time < end)], start)
}

fn mean_per_clip(appearances: &[(usize, BeatScores)]) -> BTreeMap<usize, BeatScores> {
    let mut by_clip: BTreeMap<usize, Vec<BeatScores>> = BTreeMap::new();
    for &(clip, scores) in appearances {
        by_clip.entry(clip).or_default().push(scores);
    }
    by_clip
        .iter()
        .map(|(&clip, scores)| (clip, BeatScores::mean(scores)))
        .collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn clip(index: usize) -> Clip {
        Clip {
            group: (index % 3).to_string(),
            seconds: 30.0,
            beats: (0..60).map(|n| 0.25 + 0.5 * f64::from(n)).collect(),
        }
    }

    proptest! {
        #[test]
        fn every_clip_is_used_equally_often(count in 6usize..40, shortest in 2usize..9, extra in 0usize..4, within: bool, seed: u64) {
            let clips: Vec<Clip> = (0..count).map(clip).collect();
            let mix = if within { Mix::Within } else { Mix::Across };
            let draw = Draw { mix, lengths: shortest..=shortest + extra, rounds: 2, seed };
            let streams = draw.streams(&clips).unwrap();
            prop_assert_eq!(&streams, &draw.streams(&clips).unwrap());
            let mut used = streams.concat();
            used.sort();
            prop_assert!(used.into_iter().eq((0..2 * count).map(|n| n / 2)));
            prop_assert!(streams.iter().all(|stream| (2..=shortest + extra + 1).contains(&stream.len())));
            prop_assert!(!within || streams.iter().all(|stream| stream.iter().all(|clip| clip % 3 == stream[0] % 3)));
        }
    }

    #[test]
    fn a_slow_recovery_shows_after_the_join() {
        let clips: Vec<Clip> = (0..2).map(clip).collect();
        let alone = vec![clips[0].beats.clone(); 2];
        let found = (0..120)
            .map(|n| 0.25 + 0.5 * f64::from(n))
            .filter(|time| !(30.0..40.0).contains(time));
        let outcome = Outcome::new(&clips, &[vec![1, 0]], &alone, &[found.collect()], 5.0).unwrap();
        assert_eq!(
            outcome
                .after_join
                .iter()
                .map(|span| span.joined)
                .collect::<Vec<_>>(),
            [0.0, 0.0, 0.0, 1.0, 1.0]
        );
        assert!(outcome.after_join.iter().all(|span| span.alone == 1.0));
        assert_eq!(
            outcome
                .by_position
                .iter()
                .map(|at| at.scores.f_measure)
                .collect::<Vec<_>>(),
            [1.0, 80.0 / 90.0]
        );
        assert_eq!(outcome.by_group["1"].scores.f_measure, 1.0);
        assert_eq!(outcome.against(&outcome).mean_z, Some(0.0));
    }
}
