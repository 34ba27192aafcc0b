//! Bars, from beats that are known.

use beat_core::{Activation, Beat, Error, Hints, Result, Scale, Spec};

use crate::excerpt::{Excerpt, highest};
use crate::moving;

/// Seconds to each side of a beat in which activations belong to it.
const BEAT_REACH: f64 = 0.07;
/// Beats to each side that set what is usual.
const USUAL_REACH: usize = 48;
/// Limits how sure one beat can be of being a downbeat, or none.
const DOUBT: f32 = 0.05;
/// A beat this much lower than usual says half as much about the bar.
const FAINT: f32 = 0.1;
/// The log-odds that speak neither for a downbeat nor against, in music at large.
const NEUTRAL_ODDS: f32 = -1.1;
/// How far that holds in one piece, against the mean of its own odds.
const TRUST: f32 = 0.5;
/// How much a beat's height counts, without downbeat activations.
const HEIGHT_WEIGHT: f32 = 2.0;

/// The metres considered unless a hint names others. The first wins ties.
const METRES: [u8; 6] = [4, 3, 2, 6, 5, 7];
/// The cost for each beat in bars of two, which also fit most music in four.
const DUPLE_COST: f32 = 0.4;
/// The cost for each beat in other bars than those of three and four.
const LONG_COST: f32 = 0.1;
/// The cost of starting in any metre but four.
const UNUSUAL_START: f32 = 1.5;
/// The cost of a change of metre.
const CHANGE_COST: f32 = 12.0;
/// The cost of one bar of another length.
const ODD_BAR_COST: f32 = 12.0;
/// The same for half a bar, the commonest kind.
const HALF_BAR_COST: f32 = 10.0;
/// The cost of a new metre and phase where the beats were cut.
const CUT_COST: f32 = 1.0;
/// Outweighs all evidence, for beats whose place is known.
const CERTAIN: f64 = 1e6;
/// What evidence still counts for where an anchor has shown it wrong.
const DISCREDITED: f32 = 0.01;
/// Intervals that differ by more than this ratio have a gap or a cut between them.
const BREAK_RATIO: f64 = 1.6;

/// Finds the place in the bar of beats that are already known, from their times in rising order.
///
/// Of the hints it takes bar lengths, and anchors on the given beats. Without downbeat activations
/// it goes by how high each beat's peak is.
///
/// ```
/// use beat_decode::{Activation, Hints, Spec, find_downbeats};
///
/// // A waltz with a pickup, at 10 frames a second.
/// let times: Vec<f64> = (0..24).map(|n| f64::from(n) * 0.5).collect();
/// let activations: Vec<Activation> = (0..120)
///     .map(|frame| [f32::from(frame % 5 == 0), f32::from(frame % 15 == 5)].into())
///     .collect();
/// let spec = Spec { downbeats: true, ..Spec::new(10.0) };
///
/// let beats = find_downbeats(&times, &activations, &spec, &Hints::default())?;
/// let positions: Vec<u8> = beats.iter().filter_map(|beat| beat.position).map(u8::from).collect();
/// assert_eq!(positions[..5], [3, 1, 2, 3, 1]);
/// # Ok::<(), beat_decode::Error>(())
/// ```
pub fn find_downbeats(
    times: &[f64],
    activations: &[Activation],
    spec: &Spec,
    hints: &Hints,
) -> Result<Vec<Beat>> {
    spec.check()?;
    hints.check()?;
    spec.check_activations(0, activations)?;
    if hints.bpm.or(hints.min_bpm).or(hints.max_bpm).is_some() || hints.level.is_some() {
        return Err(Error::Hints(
            "the beats are given, so a hint cannot change their tempo; drop the tempo hints".into(),
        ));
    }
    if let Some(n) =
        (0..times.len()).find(|&n| !(times[n].is_finite() && (n == 0 || times[n - 1] < times[n])))
    {
        return Err(Error::Input(format!(
            "beat {} is at {} s; give finite times in rising order",
            n + 1,
            times[n]
        )));
    }
    let scale = match spec.scale {
        Scale::Probability => 1.0,
        Scale::Salience => highest(activations).max(f32::MIN_POSITIVE).recip(),
    };
    let excerpt = Excerpt {
        spec,
        first: 0,
        frames: activations,
        scale,
    };
    let mut accents: Vec<Accent> = times
        .iter()
        .map(|&time| Accent::measure(&excerpt, time, false))
        .collect();
    for (accent, times) in accents.iter_mut().skip(2).zip(times.windows(3)) {
        accent.after_cut =
            ((times[2] - times[1]) / (times[1] - times[0])).ln().abs() > BREAK_RATIO.ln();
    }
    for anchor in &hints.anchors {
        let n = times.partition_point(|&time| time < anchor.time - BEAT_REACH);
        if times
            .get(n)
            .is_none_or(|&time| time > anchor.time + BEAT_REACH)
        {
            return Err(Error::Hints(format!(
                "the anchor at {} s is on none of the given beats; move or drop it",
                anchor.time
            )));
        }
        if anchor.downbeat {
            accents[n].known = Known::Anchor;
        }
    }
    let mut beats: Vec<Beat> = times.iter().copied().map(Beat::at).collect();
    Metres::new(spec, hints).label(&accents, &mut beats)?;
    Ok(beats)
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(crate) enum Known {
    Nothing,
    /// The user says that it is a downbeat.
    Anchor,
    /// It was given out as a downbeat, or as none.
    Settled {
        downbeat: bool,
    },
}

/// What one beat says about the bar.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Accent {
    pub(crate) activation: Activation,
    pub(crate) known: Known,
    /// Whether the beats before it may be of another piece.
    pub(crate) after_cut: bool,
}

impl Accent {
    pub(crate) fn measure(excerpt: &Excerpt, time: f64, anchor: bool) -> Self {
        let known = if anchor {
            Known::Anchor
        } else {
            Known::Nothing
        };
        Self {
            activation: excerpt.mean(time, BEAT_REACH),
            known,
            after_cut: false,
        }
    }

    pub(crate) fn settle(&mut self, beat: &Beat) {
        self.known = Known::Settled {
            downbeat: beat.is_downbeat(),
        };
    }
}

/// The bars that may be found.
#[derive(Debug, Clone)]
pub(crate) struct Metres {
    lengths: Vec<usize>,
    /// Whether the user named the lengths, so that no bar may have another.
    strict: bool,
    downbeats: bool,
}

/// The best way to reach a downbeat in one metre.
#[derive(Debug, Clone, Copy)]
struct Link {
    score: f64,
    /// The downbeat before, and its metre; `None` for the first.
    from: Option<(usize, usize)>,
    /// Whether a cut lies between the two.
    cut: bool,
}

impl Metres {
    pub(crate) fn new(spec: &Spec, hints: &Hints) -> Self {
        let named = hints.or(&spec.suggests).beats_per_bar;
        let mut lengths: Vec<usize> = if named.is_empty() {
            &METRES[..]
        } else {
            &named
        }
        .iter()
        .map(|&n| n.into())
        .collect();
        lengths.sort_by_key(|&length| (length != 4, length));
        lengths.dedup();
        Self {
            lengths,
            strict: !hints.beats_per_bar.is_empty(),
            downbeats: spec.downbeats,
        }
    }

    /// Gives each beat its place in the bar, from the accent of the same index.
    pub(crate) fn label(&self, accents: &[Accent], beats: &mut [Beat]) -> Result<()> {
        let anchors: Vec<usize> = (0..accents.len())
            .filter(|&n| accents[n].known == Known::Anchor)
            .collect();
        let mut odds = self.odds(accents);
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

    /// How much more like a downbeat each beat is than its neighbours, as log-odds.
    fn odds(&self, accents: &[Accent]) -> Vec<f32> {
        let usual = |value: fn(&Accent) -> f32| {
            moving::mean(&accents.iter().map(value).collect::<Vec<_>>(), USUAL_REACH)
        };
        let (beats, downbeats) = (
            usual(|accent| accent.activation.beat),
            usual(|accent| accent.activation.downbeat),
        );
        let odds: Vec<f32> = (accents.iter().zip(beats).zip(downbeats))
            .map(|((accent, usual_beat), usual_downbeat)| {
                let Activation { beat, downbeat } = accent.activation;
                let faint = FAINT * usual_beat + 1e-3;
                if !self.downbeats {
                    return HEIGHT_WEIGHT * (beat + faint).ln();
                }
                let usual_share = (usual_downbeat + 1e-4) / (usual_beat + 4e-4);
                let share = ((downbeat + usual_share * faint) / (beat + faint)).min(1.0);
                ((share + DOUBT) / (1.0 - share + DOUBT)).ln()
            })
            .collect();
        // Without a downbeat output the odds have no scale of their own to trust.
        let trust = if self.downbeats { TRUST } else { 0.0 };
        let neutral = |usual: f32| usual + trust * (NEUTRAL_ODDS - usual);
        odds.iter()
            .zip(moving::mean(&odds, USUAL_REACH))
            .map(|(odds, usual)| odds - neutral(usual))
            .collect()
    }

    fn beat_cost(&self, metre: usize) -> f64 {
        f64::from(match self.lengths[metre] {
            3 | 4 => 0.0,
            1 | 2 if !self.strict => DUPLE_COST,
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
            _ if self.strict && !self.lengths.contains(&length) || length > usual + 2 => {
                f32::INFINITY
            }
            _ if 2 * length == usual => HALF_BAR_COST,
            _ => ODD_BAR_COST,
        };
        f64::from(oddness) + self.beat_cost(metre) * length as f64
    }

    /// For each beat and metre, the best bars before a downbeat there.
    fn link(&self, accents: &[Accent], odds: &[f32], anchored: bool) -> Vec<Link> {
        let count = self.lengths.len();
        let mut links: Vec<Link> = Vec::with_capacity(accents.len() * count);
        let mut last_cut = 0;
        for (n, (accent, &odds)) in accents.iter().zip(odds).enumerate() {
            last_cut = if accent.after_cut { n } else { last_cut };
            let gain = match accent.known {
                Known::Anchor if anchored => CERTAIN,
                Known::Settled { downbeat } => {
                    if downbeat {
                        2.0 * CERTAIN
                    } else {
                        -2.0 * CERTAIN
                    }
                }
                _ => odds.into(),
            };
            let score = |from: usize, metre: usize| links[from * count + metre].score;
            // The best bar that ends here in any metre, and the best that the last cut broke off.
            let whole = (0..count).filter_map(|metre| {
                let from = n.checked_sub(self.lengths[metre])?;
                Some(Link::new(
                    score(from, metre) - self.bar_cost(metre, n - from) - f64::from(CHANGE_COST),
                    from,
                    metre,
                ))
            });
            let changed = whole.fold(Link::NONE, Link::or);
            let broken = (0..count)
                .filter(|_| n - last_cut < self.longest())
                .flat_map(|metre| {
                    (last_cut.saturating_sub(self.lengths[metre])..last_cut).map(move |from| {
                        let cost = self.beat_cost(metre) * (n - from) as f64 + f64::from(CUT_COST);
                        Link {
                            cut: true,
                            ..Link::new(score(from, metre) - cost, from, metre)
                        }
                    })
                });
            let broken = broken.fold(Link::NONE, Link::or);
            for (metre, &length) in self.lengths.iter().enumerate() {
                let mut best = changed;
                if n < length {
                    best = best.or(Link {
                        score: -self.start_cost(metre) - self.beat_cost(metre) * n as f64,
                        ..Link::NONE
                    });
                }
                if n - last_cut < length {
                    best = best.or(Link {
                        score: broken.score - self.start_cost(metre),
                        ..broken
                    });
                }
                for from in n.saturating_sub(length + 2)..n {
                    let score = links[from * count + metre].score - self.bar_cost(metre, n - from);
                    best = best.or(Link::new(score, from, metre));
                }
                links.push(Link {
                    score: best.score + gain,
                    ..best
                });
            }
        }
        links
    }

    fn longest(&self) -> usize {
        self.lengths.iter().copied().max().unwrap_or(1)
    }

    /// Labels the beats with the bars of the best score.
    fn find(&self, accents: &[Accent], odds: &[f32], anchored: bool, beats: &mut [Beat]) {
        let count = self.lengths.len();
        let links = &self.link(accents, odds, anchored);
        let mut end = beats.len();
        let endings = (0..count).flat_map(|metre| {
            (end.saturating_sub(self.lengths[metre])..end).map(move |from| {
                Link::new(
                    links[from * count + metre].score - self.beat_cost(metre) * (end - from) as f64,
                    from,
                    metre,
                )
            })
        });
        let mut link = endings.fold(Link::NONE, Link::or);
        let mut next_length = None;
        while let Some((start, metre)) = link.from {
            let usual = self.lengths[metre];
            let cut = (start + 1..=end)
                .rfind(|&n| link.cut && accents[n].after_cut)
                .unwrap_or(end);
            let length = if link.cut || next_length.is_none() {
                usual
            } else {
                end - start
            };
            number(&mut beats[start..cut], 1, length);
            number_pickup(&mut beats[cut..end], next_length.unwrap_or(usual));
            (end, next_length, link) = (start, Some(usual), links[start * count + metre]);
        }
        number_pickup(&mut beats[..end], next_length.unwrap_or(1));
    }
}

impl Link {
    const NONE: Self = Self {
        score: f64::NEG_INFINITY,
        from: None,
        cut: false,
    };

    fn new(score: f64, from: usize, metre: usize) -> Self {
        Self {
            score,
            from: Some((from, metre)),
            cut: false,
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

/// Moves the odds around each anchor that `beats` missed, as far as the cuts or half way to the next
/// anchor: the bars stay as they were found, but shifted. Otherwise two odd bars would absorb it.
fn discredit(odds: &mut [f32], accents: &[Accent], anchors: &[usize], beats: &[Beat]) {
    for (k, &anchor) in anchors
        .iter()
        .enumerate()
        .filter(|&(_, &n)| !beats[n].is_downbeat())
    {
        let from = anchors[..k]
            .last()
            .map_or(0, |other| other.midpoint(anchor) + 1);
        let to = anchors
            .get(k + 1)
            .map_or(odds.len(), |other| other.midpoint(anchor) + 1);
        let from = (from..=anchor)
            .rfind(|&n| accents[n].after_cut)
            .unwrap_or(from);
        let to = (anchor + 1..to)
            .find(|&n| accents[n].after_cut)
            .unwrap_or(to);
        for n in from..to {
            let shifted = if beats[n].position == beats[anchor].position {
                2.0
            } else {
                -1.0
            };
            odds[n] = shifted + DISCREDITED * odds[n];
        }
    }
}
