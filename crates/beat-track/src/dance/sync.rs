//! How far a dance is from its music, and the time map that would align them.

use std::f64::consts::TAU;

use beat_core::{Beat, Error, Result};
use serde::Serialize;

/// Fewer beats say nothing about tempo.
const LEAST_BEATS: usize = 4;
/// An offset within this part of a beat, and these seconds, is within a dancer's own habit.
const OFFSET_TOLERANCE: (f64, f64) = (0.25, 0.125);
/// Tempi that differ by less cannot be told apart in a short clip.
const TEMPO_TOLERANCE: f64 = 0.015;
/// Beats on each side over which the dancer's wandering is averaged.
const SMOOTHING: usize = 12;
/// The most that the map changes the video's speed to follow that wandering.
const WANDER: f64 = 0.04;
/// Beats that agree less than this on their offset have none.
const LEAST_STEADINESS: f64 = 0.3;
/// Seconds by which the map may be off, to save a point.
const MAP_TOLERANCE: f64 = 0.02;

/// A dance compared with music.
///
/// One beat looks like the next, so a dance that is a whole number of beats early or late counts as
/// in sync.
///
/// ```
/// use beat_core::Beat;
/// use beat_track::dance::Alignment;
///
/// let beats = |first: f64| (0..20).map(|k| Beat::at(first + 0.5 * f64::from(k))).collect::<Vec<_>>();
/// let alignment = Alignment::between(&beats(0.2), &beats(0.0))?;
/// assert!(!alignment.in_sync && (alignment.offset - 0.2).abs() < 1e-6);
/// assert!((alignment.music_time(5.2) - 5.0).abs() < 1e-6);
/// # Ok::<(), beat_core::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Alignment {
    /// Whether offset, tempo and drift are all within a dancer's usual looseness.
    pub in_sync: bool,
    /// Seconds by which the dance is late, halfway through; within half a beat either way.
    pub offset: f64,
    /// The same in beats of the music.
    pub offset_beats: f64,
    /// The dance's tempo over the music's, apart from [`Self::steps_per_beat`].
    pub tempo_ratio: f64,
    /// Seconds by which the dance falls further behind in each minute.
    pub drift: f64,
    /// Beats of the dance to one of the music: 0.5 for a dance in half time, 2 in double time.
    pub steps_per_beat: f64,
    /// From 0 to 1, how far the dance's beats can be trusted.
    pub confidence: f32,
    /// Pairs of (time in the video, time in the music), to be joined by straight lines.
    pub time_map: Vec<(f64, f64)>,
}

impl Alignment {
    /// Compares two lists of beats, each in order of time and on the same clock.
    ///
    /// # Errors
    /// If either has under four beats during the other, or is out of order.
    pub fn between(dance: &[Beat], music: &[Beat]) -> Result<Self> {
        let (ruler, steps) = (Ruler::new(music, "music")?, Ruler::new(dance, "dance")?);
        // Where each beat of the dance falls, counted in beats of the music.
        let counts: Vec<f64> = (steps.0.iter().map(|&time| ruler.count_at(time)))
            .filter(|&count| -1.0 <= count && count <= music.len() as f64)
            .collect();
        if counts.len() < LEAST_BEATS {
            return Err(Error::Input(format!(
                "only {} beats of the dance fall within the music; give the part of the music that was danced to",
                counts.len()
            )));
        }
        let rate = steps_per_count(&counts);
        let steps_per_beat = rate.log2().round().exp2();
        let tempo_ratio = rate / steps_per_beat;
        // In half or double time the two still meet on the finer of their grids.
        let unit = steps_per_beat.recip().min(1.0);
        let points = smoothed(&counts, rate, steps_per_beat);

        let behind = |&(danced, due): &(f64, f64)| danced - due;
        let wrap = |counts: f64| wrapped(counts / unit) * unit;
        let (late, steadiness) = lateness(&counts, rate);
        let middle = (counts[counts.len() / 2] * rate - late).round();
        let offset_beats = wrap((middle + late) / rate - middle / steps_per_beat);
        let (start, end) = (counts[0], counts[counts.len() - 1]);
        let period = (ruler.time_at(end) - ruler.time_at(start)) / (end - start);
        let tolerance = (OFFSET_TOLERANCE.0 * unit).min(OFFSET_TOLERANCE.1 / period);
        let slip = (1.0 / tempo_ratio - 1.0) * (end - start);

        // The video's first frame moves by under half a beat.
        let at_zero =
            behind(&points[0]) + (ruler.count_at(0.0) - points[0].0) * (1.0 - tempo_ratio);
        let shift = at_zero - wrap(at_zero);
        let mut map: Vec<_> = (points.iter())
            .map(|&(danced, due)| (ruler.time_at(danced), ruler.time_at(due + shift)))
            .collect();
        map.dedup_by(|next, kept| next.0 <= kept.0 || next.1 <= kept.1);
        Ok(Self {
            in_sync: steadiness >= LEAST_STEADINESS
                && offset_beats.abs() <= tolerance
                && (tempo_ratio - 1.0).abs() <= TEMPO_TOLERANCE
                && slip.abs() <= 2.0 * tolerance,
            offset: offset_beats * period,
            offset_beats,
            tempo_ratio,
            drift: 60.0 * (1.0 - tempo_ratio),
            steps_per_beat,
            confidence: dance
                .iter()
                .map(|beat| beat.confidence.unwrap_or(1.0))
                .sum::<f32>()
                / dance.len() as f32,
            time_map: simplified(&map),
        })
    }

    /// When a moment of the video should be shown. The map's end lines go on for ever.
    pub fn music_time(&self, video_time: f64) -> f64 {
        let (start, slope) = self.first_line();
        let bends = self
            .bends()
            .map(|(at, bend)| bend * (video_time - at).max(0.0));
        start + slope * video_time + bends.sum::<f64>()
    }

    /// The ffmpeg video filter that applies the map, and gives `fps` frames a second from time 0.
    pub fn ffmpeg_filter(&self, fps: f64) -> String {
        let (start, slope) = self.first_line();
        let mut terms = vec![format!("{start:.4}"), format!("{slope:.7}*T")];
        terms.extend(
            self.bends()
                .map(|(at, bend)| format!("{bend:.7}*max(0\\,T-{at:.4})")),
        );
        format!(
            "setpts=PTS-STARTPTS,setpts={}/TB,fps={fps}:start_time=0",
            balanced_sum(&terms)
        )
    }

    fn slopes(&self) -> impl Iterator<Item = f64> {
        (self.time_map.windows(2)).map(|pair| (pair[1].1 - pair[0].1) / (pair[1].0 - pair[0].0))
    }

    fn first_line(&self) -> (f64, f64) {
        let slope = self.slopes().next().unwrap_or(1.0);
        let (video, music) = self.time_map.first().copied().unwrap_or_default();
        (music - slope * video, slope)
    }

    /// Where the slope changes, and by how much.
    fn bends(&self) -> impl Iterator<Item = (f64, f64)> {
        let changes = self.slopes().zip(self.slopes().skip(1)).map(|(a, b)| b - a);
        self.time_map
            .iter()
            .skip(1)
            .map(|point| point.0)
            .zip(changes)
    }
}

/// Beat times as a ruler, extended at both ends.
struct Ruler(Vec<f64>);

impl Ruler {
    fn new(beats: &[Beat], name: &str) -> Result<Self> {
        let times: Vec<f64> = beats.iter().map(|beat| beat.time).collect();
        if times.len() < LEAST_BEATS {
            return Err(Error::Input(format!(
                "the {name} has {} beats, and comparing takes at least {LEAST_BEATS}; give a longer or livelier part",
                times.len()
            )));
        }
        if !times
            .windows(2)
            .all(|pair| (1e-3..1e6).contains(&(pair[1] - pair[0])))
        {
            return Err(Error::Input(format!(
                "the beats of the {name} repeat or are out of order; sort them by time"
            )));
        }
        Ok(Self(times))
    }

    fn count_at(&self, time: f64) -> f64 {
        let next = self
            .0
            .partition_point(|&beat| beat <= time)
            .clamp(1, self.0.len() - 1);
        next as f64 - (self.0[next] - time) / (self.0[next] - self.0[next - 1])
    }

    fn time_at(&self, count: f64) -> f64 {
        let beat = (count as usize).min(self.0.len() - 2);
        self.0[beat] + (count - beat as f64) * (self.0[beat + 1] - self.0[beat])
    }
}

/// The dance's beats in one of the music's. A few misplaced beats do not move it.
fn steps_per_count(counts: &[f64]) -> f64 {
    let median = |mut values: Vec<f64>| {
        let middle = values.len() / 2;
        *values.select_nth_unstable_by(middle, f64::total_cmp).1
    };
    let mut rate = median(
        counts
            .windows(2)
            .map(|pair| 1.0 / (pair[1] - pair[0]))
            .collect(),
    );
    // Each longer span is measured with the rate that the one before it gave.
    let mut span = 2;
    while 2 * span <= counts.len() {
        let distances = counts.windows(span + 1).map(|run| run[span] - run[0]);
        rate = median(distances.map(|d| (d * rate).round().max(1.0) / d).collect());
        span *= 2;
    }
    rate
}

/// For each beat of the dance, the count at which it and its neighbours put it, and the count at
/// which it is due, up to a whole number of steps.
fn smoothed(counts: &[f64], rate: f64, steps_per_beat: f64) -> Vec<(f64, f64)> {
    let mut previous = None;
    (0..counts.len())
        .map(|index| {
            let near = index.saturating_sub(SMOOTHING)..counts.len().min(index + SMOOTHING + 1);
            let (here, _) = lateness(&counts[near], rate);
            let late: &mut f64 = previous.get_or_insert(here);
            *late += wrapped(here - *late).clamp(-WANDER, WANDER);
            let step = (counts[index] * rate - *late).round();
            ((step + *late) / rate, step / steps_per_beat)
        })
        .collect()
}

/// The part of a step by which beats trail a steady dance, and from 0 to 1 how well they agree.
fn lateness(counts: &[f64], rate: f64) -> (f64, f64) {
    let (sin, cos) = (counts.iter().map(|count| (count * rate * TAU).sin_cos()))
        .fold((0.0, 0.0), |sum, point| (sum.0 + point.0, sum.1 + point.1));
    (
        f64::atan2(sin, cos) / TAU,
        sin.hypot(cos) / counts.len() as f64,
    )
}

fn wrapped(turns: f64) -> f64 {
    turns - turns.round()
}

/// Drops the points that a straight line would pass within [`MAP_TOLERANCE`].
fn simplified(map: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let mut kept = vec![map[0]];
    let mut slopes = (f64::MIN, f64::MAX);
    for pair in map.windows(2) {
        let slope_to =
            |from: (f64, f64), slack: f64| (pair[1].1 + slack - from.1) / (pair[1].0 - from.0);
        if !(slopes.0..=slopes.1).contains(&slope_to(kept[kept.len() - 1], 0.0)) {
            kept.push(pair[0]);
            slopes = (f64::MIN, f64::MAX);
        }
        let from = kept[kept.len() - 1];
        slopes.0 = slopes.0.max(slope_to(from, -MAP_TOLERANCE));
        slopes.1 = slopes.1.min(slope_to(from, MAP_TOLERANCE));
    }
    kept.extend(map[1..].last());
    kept
}

/// ffmpeg refuses deep expressions, and a plain sum is as deep as it is long.
fn balanced_sum(terms: &[String]) -> String {
    match terms {
        [term] => term.clone(),
        _ => {
            let (left, right) = terms.split_at(terms.len() / 2);
            format!("({}+{})", balanced_sum(left), balanced_sum(right))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn beats(count: u32, time: impl Fn(f64) -> f64) -> Vec<Beat> {
        (0..count).map(|k| Beat::at(time(f64::from(k)))).collect()
    }

    fn against_120_bpm(dance: &[Beat]) -> Alignment {
        Alignment::between(dance, &beats(250, |k| 0.1 + 0.5 * k)).unwrap()
    }

    /// The furthest that a mapped beat of the dance lands from one of the music.
    fn worst_miss(dance: &[Beat]) -> f64 {
        let alignment = against_120_bpm(dance);
        (dance
            .iter()
            .map(|beat| (alignment.music_time(beat.time) - 0.1) / 0.5))
        .map(|count| 0.5 * (count - count.round()).abs())
        .fold(0.0, f64::max)
    }

    #[test]
    fn offsets_are_signed_and_within_a_beat() {
        for (shift, offset, in_sync) in [
            (0.04, 0.04, true),
            (-0.2, -0.2, false),
            (1.7, 0.2, false),
            (2.0, 0.0, true),
        ] {
            let dance = beats(30, |k| 1.1 + shift + 0.5 * k);
            let found = against_120_bpm(&dance);
            assert!(
                (found.offset - offset).abs() < 1e-6 && found.in_sync == in_sync,
                "{found:?}"
            );
            assert!((found.music_time(5.0) - (5.0 - offset)).abs() < 1e-6);
            assert_eq!(found.time_map.len(), 2);
        }
    }

    #[test]
    fn a_tempo_error_is_measured_and_mapped_away() {
        for ratio in [0.8, 0.97, 1.03, 1.004] {
            let dance = beats(180, |k| (0.1 + 0.5 * k) / ratio);
            let found = against_120_bpm(&dance);
            assert!(
                !found.in_sync && (found.tempo_ratio - ratio).abs() < 1e-6,
                "{found:?}"
            );
            assert!(
                (found.music_time(60.0) - 60.0 * ratio).abs() < 1e-4,
                "{found:?}"
            );
        }
    }

    #[test]
    fn half_and_double_time_are_in_sync() {
        for period in [1.0, 0.25] {
            let found = against_120_bpm(&beats(40, |k| 0.6 + period * k));
            assert!(
                found.in_sync && found.steps_per_beat == 0.5 / period,
                "{found:?}"
            );
        }
    }

    #[test]
    fn a_wandering_dancer_is_followed_across_whole_beats() {
        let dance = beats(200, |k| 1.0 + 0.5 * k + 0.4 * (k / 31.8).sin().powi(3));
        assert!(worst_miss(&dance) < 0.07, "{}", worst_miss(&dance));
    }

    #[test]
    fn missing_and_misplaced_beats_do_no_harm() {
        let mut dance = beats(60, |k| {
            0.1 + 0.5 * k + if (20.0..24.0).contains(&k) { 0.24 } else { 0.0 }
        });
        dance.drain(40..47);
        let found = against_120_bpm(&dance);
        assert!(
            found.in_sync && (found.music_time(28.1) - 28.1).abs() < 0.01,
            "{found:?}"
        );
    }

    #[test]
    fn erratic_beats_are_out_of_sync_and_do_not_make_the_video_lurch() {
        let found = against_120_bpm(&beats(80, |k| 1.0 + 0.5 * k + (k / 4.0).sin()));
        let mut changes = found.slopes().map(|slope| slope / found.tempo_ratio - 1.0);
        assert!(
            !found.in_sync && changes.all(|change| change.abs() < 0.05),
            "{found:?}"
        );
    }

    #[test]
    fn too_little_to_compare_is_an_error() {
        let steady = beats(20, |k| 0.5 * k);
        for other in [
            beats(3, |k| k),
            beats(20, |k| 99.0 + k),
            beats(20, |_| 1.0),
            beats(9, |_| f64::NAN),
        ] {
            assert!(Alignment::between(&other, &steady).is_err());
            assert!(Alignment::between(&steady, &other).is_err());
        }
    }
}
