//! Beat grids: beats described by few tempi, as DJ and studio software wants them.

use std::f64::consts::TAU;
use std::num::NonZeroU8;

use beat_core::Beat;

use crate::tempo::{Line, bpm, median};

/// Beats by which the border of two segments may move back to where the tempo really changes.
const BORDER_REACH: usize = 32;
/// A stray beat is this many times further out of line than its neighbours. At a change of tempo
/// the ratio is 3.
const STRAY: f64 = 8.0;
/// Beats further than this share of a period from a constant grid do not steer it.
const ON_GRID: f64 = 0.15;

/// Beats at one tempo.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[non_exhaustive]
pub struct Segment {
    /// The time of the first beat.
    pub start: f64,
    /// Beats per minute.
    pub bpm: f64,
    /// The number of beats.
    pub beats: usize,
    /// The first beat's place in the bar, from 1, where known.
    pub position: Option<NonZeroU8>,
    /// The length of the first beat's bar, where known.
    pub beats_per_bar: Option<NonZeroU8>,
}

impl Segment {
    /// The time of the first downbeat from the start on, where bars are known.
    pub fn first_downbeat(&self) -> Option<f64> {
        let (position, length) = (
            i32::from(self.position?.get()),
            i32::from(self.beats_per_bar?.get()),
        );
        Some(self.start + f64::from((1 - position).rem_euclid(length)) * 60.0 / self.bpm)
    }

    /// Its beats, in bars that all have one length.
    pub fn to_beats(&self) -> impl Iterator<Item = Beat> + use<> {
        let segment = *self;
        (0..self.beats).map(move |n| {
            let beat = Beat::at(segment.start + n as f64 * 60.0 / segment.bpm);
            match (segment.position, segment.beats_per_bar) {
                (Some(first), Some(length)) => {
                    let position =
                        (usize::from(first.get()) - 1 + n) % usize::from(length.get()) + 1;
                    beat.with_position(position as u8)
                        .with_beats_per_bar(length.get())
                }
                _ => beat,
            }
        })
    }
}

/// Stretches of constant tempo, in order of time. Fewer than two beats have none.
///
/// ```
/// use beat_decode::{Beat, Grid};
///
/// let slow = (0..32).map(|n| f64::from(n) * 0.6);
/// let fast = (0..32).map(|n| 19.2 + f64::from(n) * 0.5);
/// let beats: Vec<Beat> = slow.chain(fast).map(Beat::at).collect();
///
/// let tempi: Vec<f64> = Grid::fit(&beats).segments.iter().map(|segment| segment.bpm.round()).collect();
/// assert_eq!(tempi, [100.0, 120.0]);
/// ```
#[derive(Debug, Clone, Default, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Grid {
    /// In order of time.
    pub segments: Vec<Segment>,
}

impl Grid {
    /// The seconds that [`Grid::fit`] lets a beat be off the grid.
    pub const TOLERANCE: f64 = 0.025;

    /// The fewest segments that fit beats in order of time, within [`Grid::TOLERANCE`].
    pub fn fit(beats: &[Beat]) -> Self {
        Self::fit_within(beats, Self::TOLERANCE)
    }

    /// The fewest segments that leave no beat more than `tolerance` seconds off the grid, but for
    /// single beats out of line with four steady neighbours.
    pub fn fit_within(beats: &[Beat], tolerance: f64) -> Self {
        let Some(times) = rising_times(beats) else {
            return Self::default();
        };
        let tolerance = tolerance.max(1e-6);
        let times = without_strays(&times, tolerance);
        let mut borders = vec![0];
        while let Some(&start) = borders.last().filter(|&&start| start < times.len()) {
            borders.push(start + longest_fit(&times[start..], tolerance));
        }
        for n in (1..borders.len() - 1).rev() {
            let both = &times[borders[n - 1]..borders[n + 1]];
            borders[n] = borders[n - 1] + best_border(both, borders[n] - borders[n - 1], tolerance);
        }
        let segments = borders.windows(2).map(|border| {
            let first = border[0];
            let lone = || (times[first], times[first.max(1)] - times[first.max(1) - 1]);
            let (start, period) =
                fit_line(&times[first..border[1]], tolerance).unwrap_or_else(lone);
            Segment {
                start: start.max(times[0].min(0.0)),
                bpm: 60.0 / period,
                beats: border[1] - first,
                position: beats[first].position,
                beats_per_bar: beats[first].beats_per_bar,
            }
        });
        Self {
            segments: segments.collect(),
        }
    }

    /// One segment from the first beat to the last, at the tempo, phase and bar that most of them
    /// agree on. It suits music made to a click.
    pub fn constant(beats: &[Beat]) -> Self {
        Self {
            segments: constant(beats).into_iter().collect(),
        }
    }
}

fn rising_times(beats: &[Beat]) -> Option<Vec<f64>> {
    let times: Vec<f64> = beats.iter().map(|beat| beat.time).collect();
    let rises = |pair: &[f64]| pair[0] < pair[1] && (pair[1] - pair[0]).is_finite();
    (times.len() > 1 && times.windows(2).all(rises)).then_some(times)
}

fn points(times: &[f64]) -> impl DoubleEndedIterator<Item = (f64, f64)> + ExactSizeIterator {
    times.iter().enumerate().map(|(n, &time)| (n as f64, time))
}

fn without_strays(times: &[f64], tolerance: f64) -> Vec<f64> {
    let mut cleaned = times.to_vec();
    for (time, near) in cleaned.iter_mut().skip(2).zip(times.windows(5)) {
        let others = || points(near).filter(|point| point.0 != 2.0);
        let line: Line = others().collect();
        let error = |(n, time): (f64, f64)| (time - line.time_of(n)).abs();
        let unsteadiness = others().map(error).fold(0.0, f64::max);
        if error((2.0, *time)) > tolerance.max(STRAY * unsteadiness) {
            *time = line.time_of(2.0);
        }
    }
    cleaned
}

/// The start and period of a line within `tolerance` of two or more times: that of least squares
/// if it fits, or else that whose worst error is least.
fn fit_line(times: &[f64], tolerance: f64) -> Option<(f64, f64)> {
    let line: Line = points(times).collect();
    if points(times).all(|(n, time)| (time - line.time_of(n)).abs() <= tolerance) {
        return Some((line.time_of(0.0), line.period()));
    }
    let span = times.len().checked_sub(1).filter(|&span| span > 0)? as f64;
    let chord = (times[times.len() - 1] - times[0]) / span;
    let (mut short, mut long) = (
        chord - 2.0 * tolerance / span,
        chord + 2.0 * tolerance / span,
    );
    // The spread of the errors is convex in the period, and its extremes tell which way it falls.
    for _ in 0..20 {
        let period = short.midpoint(long);
        let errors = || points(times).map(|(n, time)| (time - n * period, n));
        let early = errors().min_by(|a, b| a.0.total_cmp(&b.0))?;
        let late = errors().max_by(|a, b| a.0.total_cmp(&b.0))?;
        if late.0 - early.0 <= 2.0 * tolerance {
            return Some((early.0.midpoint(late.0), period));
        }
        *(if late.1 > early.1 {
            &mut short
        } else {
            &mut long
        }) = period;
    }
    None
}

/// How many of the first times one line fits. Taking as many as possible gives the fewest segments.
fn longest_fit(times: &[f64], tolerance: f64) -> usize {
    let fits =
        |count: usize| count <= times.len() && fit_line(&times[..count], tolerance).is_some();
    let mut good = times.len().min(2);
    while fits(2 * good) {
        good *= 2;
    }
    let longer: Vec<usize> = (good + 1..2 * good).collect();
    good + longer.partition_point(|&count| fits(count))
}

/// Where to split the times of two segments so that both fit best, at `latest` or a little before.
fn best_border(times: &[f64], latest: usize, tolerance: f64) -> usize {
    let errors = |points: &mut dyn Iterator<Item = (f64, f64)>| -> Vec<f64> {
        let mut line = Line::default();
        points
            .map(|(n, time)| {
                line.add(n, time);
                line.squared_error()
            })
            .collect()
    };
    let (before, after) = (errors(&mut points(times)), errors(&mut points(times).rev()));
    let error = |border: usize| before[border - 1] + after[times.len() - border - 1];
    (latest.saturating_sub(BORDER_REACH).max(2)..=latest.min(times.len() - 2))
        .min_by(|&a, &b| error(a).total_cmp(&error(b)))
        .filter(|&border| fit_line(&times[border..], tolerance).is_some())
        .unwrap_or(latest)
}

fn constant(beats: &[Beat]) -> Option<Segment> {
    let times = rising_times(beats)?;
    let mut period = 60.0 / bpm(&times)?;
    let (sine, cosine) = times
        .iter()
        .map(|time| (TAU * time / period).sin_cos())
        .fold((0.0, 0.0), |sum, (sine, cosine)| {
            (sum.0 + sine, sum.1 + cosine)
        });
    let mut origin = f64::atan2(sine, cosine) / TAU * period;
    for _ in 0..3 {
        let numbered = times
            .iter()
            .map(|&time| (((time - origin) / period).round(), time));
        let line: Line = numbered
            .filter(|(n, time)| (time - origin - n * period).abs() <= ON_GRID * period)
            .collect();
        if line.period().is_normal() {
            (origin, period) = (line.time_of(0.0), line.period());
        }
    }
    let number = |time: f64| ((time - origin) / period).round();
    // A first beat a hair before 0 s is moved there; one well before is left out.
    let first =
        number(times[0]).max(((times[0].min(0.0) - Grid::TOLERANCE - origin) / period).ceil());
    let bar = usual_bar(beats).map(|length| {
        let mut votes = vec![0; length.get().into()];
        for beat in beats.iter().filter(|beat| beat.is_downbeat()) {
            votes[((first - number(beat.time)) as i64).rem_euclid(length.get().into()) as usize] +=
                1;
        }
        let place = (0..length.get())
            .max_by_key(|&place| votes[usize::from(place)])
            .unwrap_or(0);
        (NonZeroU8::MIN.saturating_add(place), length)
    });
    Some(Segment {
        start: (origin + first * period).max(times[0].min(0.0)),
        bpm: 60.0 / period,
        beats: (number(times[times.len() - 1]) - first + 1.0) as usize,
        position: bar.map(|bar| bar.0),
        beats_per_bar: bar.map(|bar| bar.1),
    })
}

/// The median length of the bars, as stated or else as counted.
fn usual_bar(beats: &[Beat]) -> Option<NonZeroU8> {
    let bars = beats
        .chunk_by(|_, next| !next.is_downbeat())
        .filter(|bar| bar[0].is_downbeat());
    let lengths = bars.map(|bar| {
        bar[0]
            .beats_per_bar
            .map_or(bar.len() as f64, |length| length.get().into())
    });
    NonZeroU8::new(median(lengths.collect())? as u8)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Bars of four from a one-beat pickup at 0.3 s, each beat up to `jitter` seconds off.
    fn played(parts: &[(f64, usize)], jitter: f64, seed: u64) -> Vec<Beat> {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut time = 0.3;
        let tempi = parts
            .iter()
            .flat_map(|&(bpm, count)| std::iter::repeat_n(bpm, count));
        (tempi.zip([4, 1, 2, 3].into_iter().cycle()))
            .map(|(bpm, position)| {
                let beat = Beat::at(time + jitter * (2.0 * rng.f64() - 1.0));
                time += 60.0 / bpm;
                beat.with_position(position)
            })
            .collect()
    }

    #[test]
    fn segments_break_where_the_tempo_changes_and_not_at_a_stray_beat() {
        let mut beats = played(&[(120.0, 100), (122.0, 100), (90.0, 60)], 0.006, 1);
        beats[50].time += 0.08;
        let grid = Grid::fit(&beats);
        assert_eq!(grid.segments.len(), 3);
        for (segment, (bpm, count)) in
            grid.segments
                .iter()
                .zip([(120.0, 100), (122.0, 100), (90.0, 60)])
        {
            assert!(
                (segment.bpm - bpm).abs() < 0.02 && segment.beats.abs_diff(count) <= 2,
                "{segment:?}"
            );
        }
    }

    #[test]
    fn a_constant_grid_spans_a_gap_and_finds_the_first_downbeat() {
        let mut beats = played(&[(127.3, 300)], 0.01, 2);
        beats.drain(100..141);
        let segment = Grid::constant(&beats).segments[0];
        assert!((segment.bpm - 127.3).abs() < 0.005);
        assert!((segment.first_downbeat().unwrap() - 0.3 - 60.0 / 127.3).abs() < 0.003);
        assert_eq!(segment.to_beats().filter(Beat::is_downbeat).count(), 75);
    }

    #[test]
    fn unusable_beats_have_no_grid() {
        for times in [
            &[][..],
            &[1.0],
            &[1.0, 1.0],
            &[1.0, f64::NAN],
            &[1.0, f64::INFINITY],
        ] {
            let beats: Vec<Beat> = times.iter().copied().map(Beat::at).collect();
            assert_eq!(
                [Grid::fit(&beats), Grid::constant(&beats)],
                [Grid::default(), Grid::default()]
            );
        }
    }

    proptest! {
        #[test]
        fn a_grid_fits_with_no_more_segments_than_tempi(
            parts in proptest::collection::vec((60.0..200.0, 5..40_usize), 1..5),
            seed: u64,
        ) {
            let beats = played(&parts, 0.008, seed);
            let grid = Grid::fit(&beats);
            prop_assert!(grid.segments.len() <= parts.len());
            let fitted: Vec<Beat> = grid.segments.iter().flat_map(Segment::to_beats).collect();
            prop_assert_eq!(fitted.len(), beats.len());
            for (fitted, beat) in fitted.iter().zip(&beats) {
                prop_assert!((fitted.time - beat.time).abs() <= Grid::TOLERANCE + 1e-9);
            }
        }
    }
}
