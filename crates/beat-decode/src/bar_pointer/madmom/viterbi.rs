//! The best path for one bar length, by the recursion over beat starts.

use fearless_simd::{Level, dispatch, i32x16, prelude::*};

use super::evidence::{Evidence, PARTS, zone};
use super::fixed::{Fixed, to_log};
use super::tempi::{TILE, Tempi};
use crate::bar_pointer::page::{LANES, Layout, Page, Score};

/// Pages held at once. Longer input keeps one page of each such group, and scores the group
/// again while tracing back. Tests use a small group, to reach that code with short input.
const GROUP: usize = if cfg!(test) { 2 } else { 64 };

/// For beats and for downbeats, a block of gains at each tempo.
type Gains<S> = [Vec<i32x16<S>>; 2];

/// A beat on a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Start {
    /// Negative for a beat that began before the input.
    pub(super) frame: isize,
    /// Place in the bar, from 0.
    pub(super) position: usize,
    pub(super) tempo: usize,
}

/// One hidden Markov model, and what it observes.
pub(super) struct Model<'a> {
    pub(super) tempi: &'a Tempi,
    pub(super) evidence: &'a Evidence,
    /// `None` for beats alone.
    pub(super) beats_per_bar: Option<usize>,
}

/// The frames that [`Evidence`] must put before frame 0.
pub(super) fn margin(tempi: &Tempi) -> usize {
    layout(tempi, 1).history
}

fn layout(tempi: &Tempi, positions: usize) -> Layout {
    let intervals = &tempi.intervals;
    Layout::new(
        positions * tempi.rows(),
        intervals[0],
        intervals[intervals.len() - 1],
    )
}

impl Model<'_> {
    fn positions(&self) -> usize {
        self.beats_per_bar.unwrap_or(1)
    }

    fn before(&self, position: usize) -> usize {
        position.checked_sub(1).unwrap_or(self.positions() - 1)
    }

    /// The best path and its log-probability, less that of "no beat" throughout.
    ///
    /// `None` if every path is impossible. `pages` is scratch space.
    pub(super) fn best_path(&self, pages: &mut Vec<Page<Fixed>>) -> Option<(f64, Vec<Start>)> {
        let layout = layout(self.tempi, self.positions());
        let last_page = self.evidence.frames.checked_sub(1)? / layout.frames;
        pages.resize_with(pages.len().max(GROUP + 1), Page::default);
        let level = Level::new();
        let score_group = |group: usize, pages: &mut [Page<Fixed>]| {
            let numbers = group * GROUP..=last_page.min(group * GROUP + GROUP - 1);
            dispatch!(level, simd => self.score_pages(simd, &layout, numbers, pages))
        };

        // `pages[0]` is the page before the group.
        let mut checkpoints = Vec::new();
        let mut offset = score_group(0, pages);
        for group in 1..=last_page / GROUP {
            checkpoints.push(std::mem::take(&mut pages[0]));
            pages.swap(0, GROUP);
            offset += score_group(group, pages);
        }

        let view = |page: usize| (page % GROUP + 1, (page * layout.frames) as isize);
        let (slot, first) = view(last_page);
        let (score, mut start) =
            best_of(&layout, &pages[slot], first, self.tempi, self.last_beats())?;
        let mut path = vec![start];
        while start.frame > 0 {
            let page = start.frame as usize / layout.frames;
            if page / GROUP < checkpoints.len() {
                pages[0] = checkpoints.pop()?;
                score_group(page / GROUP, pages);
            }
            let (slot, first) = view(page);
            start = best_of(
                &layout,
                &pages[slot],
                first,
                self.tempi,
                self.beats_before(start),
            )?
            .1;
            path.push(start);
        }
        path.reverse();
        let states = self.positions() * self.tempi.intervals.iter().sum::<usize>();
        Some((offset + to_log(score) - (states as f64).ln(), path))
    }

    /// Every beat that covers the last frame, in madmom's order of states.
    fn last_beats(&self) -> impl Iterator<Item = (Start, Fixed)> {
        let end = self.evidence.frames as isize;
        (0..self.positions()).flat_map(move |position| {
            self.tempi
                .intervals
                .iter()
                .enumerate()
                .flat_map(move |(tempo, &interval)| {
                    (end - interval as isize..end).rev().map(move |frame| {
                        (
                            Start {
                                frame,
                                position,
                                tempo,
                            },
                            0,
                        )
                    })
                })
        })
    }

    fn beats_before(&self, next: Start) -> impl Iterator<Item = (Start, Fixed)> {
        let position = self.before(next.position);
        self.tempi.sources(next.tempo).map(move |(tempo, weight)| {
            let frame = next.frame - self.tempi.intervals[tempo] as isize;
            (
                Start {
                    frame,
                    position,
                    tempo,
                },
                weight,
            )
        })
    }

    /// Fills `pages[1..]` with the pages of these numbers. Returns what was taken off the scores.
    #[inline(always)]
    fn score_pages<S: Simd>(
        &self,
        simd: S,
        layout: &Layout,
        numbers: std::ops::RangeInclusive<usize>,
        pages: &mut [Page<Fixed>],
    ) -> f64 {
        // The rows that only fill the last tile stay impossible.
        let mut arrivals = vec![i32x16::splat(simd, Fixed::IMPOSSIBLE); self.tempi.rows()];
        let mut gains = [arrivals.clone(), arrivals.clone()];
        let mut offset = 0.0;
        for (slot, number) in numbers.enumerate() {
            let (before, after) = pages.split_at_mut(slot + 1);
            let page = &mut after[0];
            if number == 0 {
                page.fit(layout);
                self.score_opening(simd, layout, page.scores_mut(), &mut gains);
            } else {
                offset += to_log(page.follow(&before[slot], layout));
            }
            let first = number * layout.frames;
            for frame in (0..layout.frames.min(self.evidence.frames - first)).step_by(layout.block)
            {
                let column = layout.history + frame;
                self.zone_gains(simd, first + column, &mut gains);
                self.score_block(
                    simd,
                    layout.stride,
                    column,
                    page.scores_mut(),
                    &gains,
                    &mut arrivals,
                );
            }
        }
        offset
    }

    /// Scores the beats that began before frame 0: all are equally likely.
    #[inline(always)]
    fn score_opening<S: Simd>(
        &self,
        simd: S,
        layout: &Layout,
        scores: &mut [Fixed],
        gains: &mut Gains<S>,
    ) {
        for column in (0..layout.history).step_by(LANES) {
            self.zone_gains(simd, column, gains);
            for (row, scores) in scores
                .chunks_exact_mut(layout.stride)
                .take(layout.rows)
                .enumerate()
            {
                gains[self.kind(row / self.tempi.rows())][row % self.tempi.rows()]
                    .store_slice(&mut scores[column..][..LANES]);
            }
        }
    }

    /// 1 for a downbeat, else 0.
    #[inline(always)]
    fn kind(&self, position: usize) -> usize {
        usize::from(position == 0 && self.beats_per_bar.is_some())
    }

    /// For each tempo, what a beat and a downbeat gain by starting at each frame from `index` on.
    #[inline(always)]
    fn zone_gains<S: Simd>(&self, simd: S, index: usize, gains: &mut Gains<S>) {
        let Evidence {
            beat,
            downbeat,
            until_certain,
            ..
        } = self.evidence;
        let intervals = &self.tempi.intervals;
        let certain_nearby =
            until_certain[index] < (intervals[intervals.len() - 1] + LANES) as Fixed;
        let impossible = i32x16::splat(simd, Fixed::IMPOSSIBLE);
        for (gains, terms) in gains
            .iter_mut()
            .zip([beat, downbeat])
            .take(self.kind(0) + 1)
        {
            let (mut sum, mut width) = (i32x16::splat(simd, 0), 0);
            for (gain, &interval) in gains.iter_mut().zip(intervals) {
                while width * PARTS < interval {
                    sum = impossible
                        .max(sum + i32x16::from_slice(simd, &terms[index + width..][..LANES]));
                    width += 1;
                }
                *gain = sum;
            }
            if certain_nearby {
                for (gain, &interval) in gains.iter_mut().zip(intervals) {
                    let room =
                        i32x16::from_slice(simd, &until_certain[index + zone(interval)..][..LANES]);
                    *gain = room
                        .simd_ge((interval - zone(interval)) as Fixed)
                        .select(*gain, impossible);
                }
            }
        }
    }

    #[inline(always)]
    fn score_block<S: Simd>(
        &self,
        simd: S,
        stride: usize,
        column: usize,
        scores: &mut [Fixed],
        gains: &Gains<S>,
        arrivals: &mut [i32x16<S>],
    ) {
        let intervals = &self.tempi.intervals;
        let rows = self.tempi.rows();
        let impossible = i32x16::splat(simd, Fixed::IMPOSSIBLE);
        for position in 0..self.positions() {
            let mut source = self.before(position) * rows * stride + column;
            for (arrival, interval) in arrivals.iter_mut().zip(intervals) {
                *arrival =
                    i32x16::from_slice(simd, &scores[source - interval..source - interval + LANES]);
                source += stride;
            }
            let mut target = position * rows * stride + column;
            for (band, gains) in self
                .tempi
                .bands
                .iter()
                .zip(gains[self.kind(position)].as_chunks::<TILE>().0)
            {
                let mut best = [impossible; TILE];
                for (&arrival, weights) in arrivals[band.first..].iter().zip(&band.weights) {
                    for n in 0..TILE {
                        best[n] = best[n].max(arrival + weights[n]);
                    }
                }
                for n in 0..TILE {
                    impossible
                        .max(best[n] + gains[n])
                        .store_slice(&mut scores[target..target + LANES]);
                    target += stride;
                }
            }
        }
    }
}

/// The first of the best candidates, on a page whose new frames begin at `first`.
fn best_of(
    layout: &Layout,
    page: &Page<Fixed>,
    first: isize,
    tempi: &Tempi,
    candidates: impl Iterator<Item = (Start, Fixed)>,
) -> Option<(Fixed, Start)> {
    let scores = page.scores();
    let (score, start) = candidates.fold((Fixed::IMPOSSIBLE, None), |best, (start, weight)| {
        let row = start.position * tempi.rows() + start.tempo;
        let column = layout.history.wrapping_add_signed(start.frame - first);
        let score = scores[row * layout.stride + column] + weight;
        if score > best.0 && score.is_possible() {
            (score, Some(start))
        } else {
            best
        }
    });
    Some((score, start?))
}
