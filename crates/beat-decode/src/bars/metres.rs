//! The best division of beats into bars, by a recursion over downbeats and metres.

use beat_core::{Beat, Error, Hints, Result, Spec};

use super::accent::{Accent, Known, discredit, odds};

/// How much it speaks for an even bar that its middle looks like a downbeat too.
const MIDDLE_WEIGHT: f32 = 0.2;
/// The metres considered unless a hint names others. The first wins ties.
const METRES: [u8; 6] = [4, 3, 2, 6, 5, 7];
/// The cost for each beat in bars of two, which also fit most music in four. Naming them halves it.
const DUPLE_COST: f32 = 0.37;
/// The cost for each beat in other bars than those of three and four.
const LONG_COST: f32 = 0.02;
/// The cost of starting in any metre but four.
const UNUSUAL_START: f32 = 1.0;
/// The cost of a change of metre.
const CHANGE_COST: f32 = 12.0;
/// The cost of one bar of another length.
const ODD_BAR_COST: f32 = 14.0;
/// The same for half a bar, the commonest kind.
const HALF_BAR_COST: f32 = 8.0;
/// The cost of a new metre and phase where the beats were cut.
const CUT_COST: f32 = 1.0;
/// The same where they only stumble or shift tempo.
const STUMBLE_COST: f32 = 7.0;
/// The most beats that an odd bar may have over the usual.
const MAX_EXTRA: usize = 2;
/// Outweighs all evidence, for beats whose place is known.
const CERTAIN: f64 = 1e6;
/// A change of interval, as a logarithm, that shows a gap in the beats.
const GAP: f64 = 0.5;
/// One that shows a beat out of step.
const STUMBLE: f64 = 0.08;
/// A change of tempo, as a logarithm, that may be a new piece.
const TEMPO_SHIFT: f64 = 0.06;
/// Intervals to each side over which that is measured.
const TEMPO_SPAN: usize = 4;

/// The bars that may be found.
#[derive(Debug, Clone)]
pub(crate) struct Metres {
    lengths: Vec<usize>,
    /// Whether the user named the lengths, so that no bar may have another.
    strict: bool,
}

/// The best way to reach a downbeat in one metre.
#[derive(Debug, Clone, Copy)]
struct Link {
    score: f64,
    /// The downbeat before, and its metre; `None` for the first.
    from: Option<(usize, usize)>,
    /// The beat between the two at which the bars start anew.
    cut: Option<usize>,
}

impl Metres {
    pub(crate) fn new(spec: &Spec, hints: &Hints) -> Self {
        let named = hints.or(&spec.suggests).beats_per_bar;
        let lengths = if named.is_empty() {
            &METRES[..]
        } else {
            &named
        };
        let mut lengths: Vec<usize> = lengths.iter().map(|&n| n.into()).collect();
        lengths.sort_by_key(|&length| (length != 4, length));
        lengths.dedup();
        Self {
            lengths,
            strict: !hints.beats_per_bar.is_empty(),
        }
    }

    /// Gives each beat its place in the bar, from the accent of the same index.
    pub(crate) fn label(&self, accents: &[Accent], beats: &mut [Beat]) -> Result<()> {
        let anchors: Vec<usize> = (0..accents.len())
            .filter(|&n| accents[n].known == Known::Anchor)
            .collect();
        let mut odds = odds(accents);
        self.find(accents, &odds, false, beats);
        if anchors.iter().all(|&n| beats[n].is_downbeat()) {
            return Ok(());
        }
        discredit(&mut odds, accents, &anchors, beats);
        self.find(accents, &odds, true, beats);
        match anchors.iter().position(|&n| !beats[n].is_downbeat()) {
            Some(missed) if anchors.len() > 1 => {
                let [a, b] = [missed.max(1) - 1, missed.max(1)].map(|n| anchors[n]);
                Err(Error::Hints(format!(
                    "the downbeat anchors at {} s and {} s are {} beats apart, which bars of {:?} cannot fill; \
                     move or drop one, or allow other bar lengths",
                    beats[a].time,
                    beats[b].time,
                    b - a,
                    self.lengths
                )))
            }
            _ => Ok(()),
        }
    }

    fn beat_cost(&self, metre: usize) -> f64 {
        f64::from(match self.lengths[metre] {
            3 | 4 => 0.0,
            1 | 2 if !self.strict => DUPLE_COST,
            1 | 2 if self.lengths.contains(&4) => DUPLE_COST / 2.0,
            _ => LONG_COST,
        })
    }

    fn start_cost(&self, metre: usize) -> f64 {
        if self.lengths[metre] == 4 {
            0.0
        } else {
            UNUSUAL_START.into()
        }
    }

    /// The cost of one bar of `length` beats that leaves the metre as it was.
    fn bar_cost(&self, metre: usize, length: usize) -> f64 {
        let usual = self.lengths[metre];
        let oddness = match length {
            _ if length == usual => 0.0,
            _ if self.strict && !self.lengths.contains(&length) => f32::INFINITY,
            _ if 2 * length == usual => HALF_BAR_COST,
            _ => ODD_BAR_COST,
        };
        f64::from(oddness) + self.beat_cost(metre) * length as f64
    }

    /// For each beat and metre, the best bars before a downbeat there.
    fn link(&self, gains: &[f64], odds: &[f32], restarts: &[f32]) -> Vec<Link> {
        let count = self.lengths.len();
        let mut links: Vec<Link> = Vec::with_capacity(gains.len() * count);
        let mut broken = vec![Link::NONE; gains.len()];
        for (n, (gain, &restart)) in gains.iter().zip(restarts).enumerate() {
            if restart.is_finite() {
                broken[n] = Link {
                    cut: Some(n),
                    ..self.break_off(&links, n).less(restart.into())
                };
            }
            let whole_bars = (0..count).filter_map(|metre| {
                let from = n.checked_sub(self.lengths[metre])?;
                Some(
                    self.after(&links, from, metre)
                        .less(self.bar_cost(metre, n - from)),
                )
            });
            let changed = whole_bars
                .fold(Link::NONE, Link::or)
                .less(CHANGE_COST.into());
            for (metre, &length) in self.lengths.iter().enumerate() {
                let pickups = (0..length.min(n + 1)).map(|pickup| {
                    let before = if pickup == n {
                        Link::START
                    } else {
                        broken[n - pickup]
                    };
                    before.less(self.start_cost(metre) + self.beat_cost(metre) * pickup as f64)
                });
                let bars = (n.saturating_sub(length + MAX_EXTRA)..n).map(|from| {
                    self.after(&links, from, metre)
                        .less(self.bar_cost(metre, n - from))
                });
                let best = pickups.chain(bars).fold(changed, Link::or);
                let middle = odds
                    .get(n + length / 2)
                    .filter(|_| length > 2 && length % 2 == 0);
                links.push(
                    best.less(-gain - f64::from(middle.map_or(0.0, |odds| MIDDLE_WEIGHT * odds))),
                );
            }
        }
        links
    }

    /// A link from the downbeat at `from`.
    fn after(&self, links: &[Link], from: usize, metre: usize) -> Link {
        let score = links[from * self.lengths.len() + metre].score;
        Link {
            score,
            from: Some((from, metre)),
            cut: None,
        }
    }

    /// The best bars before `end`, of which the last may be incomplete.
    fn break_off(&self, links: &[Link], end: usize) -> Link {
        let last_bars = self
            .lengths
            .iter()
            .enumerate()
            .flat_map(|(metre, &length)| {
                (end.saturating_sub(length)..end).map(move |from| {
                    self.after(links, from, metre)
                        .less(self.beat_cost(metre) * (end - from) as f64)
                })
            });
        last_bars.fold(Link::NONE, Link::or)
    }

    /// Labels the beats with the bars of the best score.
    fn find(&self, accents: &[Accent], odds: &[f32], anchored: bool, beats: &mut [Beat]) {
        let gains: Vec<f64> = (accents.iter().zip(odds))
            .map(|(accent, &odds)| match accent.known {
                Known::Anchor if anchored => CERTAIN,
                Known::Settled { downbeat: true } => 2.0 * CERTAIN,
                Known::Settled { downbeat: false } => -2.0 * CERTAIN,
                _ => odds.into(),
            })
            .collect();
        let links = self.link(&gains, odds, &restart_costs(accents, beats));
        let mut end = beats.len();
        let mut link = Link {
            cut: Some(end),
            ..self.break_off(&links, end)
        };
        let mut next_length = 1;
        while let Some((start, metre)) = link.from {
            let length = link.cut.map_or(end - start, |_| self.lengths[metre]);
            let cut = link.cut.unwrap_or(end);
            number(&mut beats[start..cut], 1, length);
            number_pickup(&mut beats[cut..end], next_length);
            (end, next_length) = (start, self.lengths[metre]);
            link = links[start * self.lengths.len() + metre];
        }
        number_pickup(&mut beats[..end], next_length);
    }
}

/// The cost of a new metre and phase from each beat on; infinite where the beats run smoothly.
fn restart_costs(accents: &[Accent], beats: &[Beat]) -> Vec<f32> {
    let span = |from: usize, to: usize| Some(beats.get(to)?.time - beats.get(from)?.time);
    let change = |before: Option<f64>, after: Option<f64>| Some((after? / before?).ln().abs());
    (accents.iter().enumerate())
        .map(|(n, accent)| {
            let back = |count: usize| n.wrapping_sub(count);
            let stumble = change(span(back(2), back(1)), span(back(1), n)).unwrap_or(0.0);
            let shift =
                change(span(back(TEMPO_SPAN + 1), back(1)), span(n, n + TEMPO_SPAN)).unwrap_or(0.0);
            if accent.after_cut || stumble > GAP {
                CUT_COST
            } else if stumble > STUMBLE || shift > TEMPO_SHIFT {
                STUMBLE_COST
            } else {
                f32::INFINITY
            }
        })
        .collect()
}

impl Link {
    const START: Self = Self {
        score: 0.0,
        from: None,
        cut: None,
    };
    const NONE: Self = Self {
        score: f64::NEG_INFINITY,
        ..Self::START
    };

    fn less(self, cost: f64) -> Self {
        Self {
            score: self.score - cost,
            ..self
        }
    }

    fn or(self, other: Self) -> Self {
        if other.score > self.score {
            other
        } else {
            self
        }
    }
}

fn number(beats: &mut [Beat], first: usize, length: usize) {
    for (beat, position) in beats.iter_mut().zip(first..) {
        *beat = beat
            .with_position(position as u8)
            .with_beats_per_bar(length as u8);
    }
}

/// Numbers the last beats of a bar.
fn number_pickup(beats: &mut [Beat], length: usize) {
    number(beats, length + 1 - beats.len(), length);
}
