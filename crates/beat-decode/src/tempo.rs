//! The tempo of a list of beats.

use beat_core::{Beat, Summary};

/// Intervals over which a local tempo is taken: enough to average out the rounding to frames.
const SPAN: usize = 8;
/// How far a local tempo may be from the main one and still count towards it.
const SAME_TEMPO: f64 = 0.03;
/// How far one interval may be from the main one before it counts as a gap or a jump of phase.
const SAME_INTERVAL: f64 = 0.2;

/// The tempo and mean confidence of beats in order of time. It ranks no alternatives.
pub fn summarise(beats: &[Beat]) -> Summary {
    let times: Vec<f64> = beats.iter().map(|beat| beat.time).collect();
    let total: Option<f64> = beats
        .iter()
        .map(|beat| beat.confidence.map(f64::from))
        .sum();
    Summary {
        bpm: bpm(&times),
        alternatives: Vec::new(),
        confidence: total
            .filter(|_| !beats.is_empty())
            .map(|total| (total / beats.len() as f64) as f32),
    }
}

/// The tempo that holds for most of the time, from rising beat times; `None` with fewer than two.
///
/// It is the slope of a line through all the beats at that tempo, so it is far finer than their
/// frame rate. Gaps, jumps of phase and passages at another tempo do not move it.
///
/// ```
/// // 123.5 BPM, rounded to 50 frames a second.
/// let times: Vec<f64> = (0..120).map(|n| (n as f64 * 60.0 / 123.5 * 50.0).round() / 50.0).collect();
/// assert!((beat_decode::bpm(&times).unwrap() - 123.5).abs() < 0.01);
/// ```
pub fn bpm(times: &[f64]) -> Option<f64> {
    let local = local_periods(times);
    let rough = median(
        local
            .iter()
            .copied()
            .filter(|&period| period > 0.0)
            .collect(),
    )?;
    let belongs = |n: usize| {
        (local[n] / rough - 1.0).abs() <= SAME_TEMPO
            && ((times[n + 1] - times[n]) / rough - 1.0).abs() <= SAME_INTERVAL
    };
    let intervals: Vec<usize> = (0..local.len()).collect();
    let (covariance, variance) = intervals
        .chunk_by(|&a, &b| belongs(a) == belongs(b))
        .filter(|run| belongs(run[0]))
        .map(|run| robust_fit(&times[run[0]..=run[0] + run.len()]))
        .fold((0.0, 0.0), |(covariance, variance), fit| {
            (covariance + fit.covariance, variance + fit.variance)
        });
    let period = if variance > 0.0 {
        covariance / variance
    } else {
        rough
    };
    Some(60.0 / period).filter(|bpm| bpm.is_normal())
}

/// The tempo at one moment.
#[derive(Debug, Clone, Copy, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct TempoPoint {
    /// The time of a beat.
    pub time: f64,
    /// Beats per minute, over the eight intervals around it.
    pub bpm: f64,
}

/// The tempo from each beat to the next, smoothed. A beat before a gap has no point.
///
/// ```
/// use beat_decode::{Beat, tempo_curve};
///
/// let beats = [0.0, 0.5, 1.0, 1.5, 9.0, 10.0, 11.0].map(Beat::at);
/// let tempi: Vec<f64> = tempo_curve(&beats).iter().map(|point| point.bpm).collect();
/// assert_eq!(tempi, [120.0, 120.0, 120.0, 60.0, 60.0]);
/// ```
pub fn tempo_curve(beats: &[Beat]) -> Vec<TempoPoint> {
    let times: Vec<f64> = beats.iter().map(|beat| beat.time).collect();
    let periods = local_periods(&times);
    let is_gap = |n: usize| {
        let neighbours = [n.wrapping_sub(1), n + 1].map(|other| periods.get(other));
        periods.len() > 1
            && neighbours
                .into_iter()
                .flatten()
                .all(|other| periods[n] > 1.5 * other)
    };
    (0..periods.len())
        .filter(|&n| periods[n] > 0.0 && !is_gap(n))
        .map(|n| TempoPoint {
            time: times[n],
            bpm: 60.0 / periods[n],
        })
        .collect()
}

/// For each interval, the mean of those around it that are of about the same length.
fn local_periods(times: &[f64]) -> Vec<f64> {
    let intervals: Vec<f64> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
    (0..intervals.len())
        .map(|n| {
            let first = n
                .saturating_sub(SPAN / 2)
                .min(intervals.len().saturating_sub(SPAN));
            let (sum, count) = intervals[first..]
                .iter()
                .take(SPAN)
                .filter(|&other| (other / intervals[n] - 1.0).abs() <= 1.5 * SAME_INTERVAL)
                .fold((0.0, 0.0), |(sum, count), other| (sum + other, count + 1.0));
            sum / count
        })
        .collect()
}

/// The middle value, or the lower of the middle two.
pub(crate) fn median(mut values: Vec<f64>) -> Option<f64> {
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

/// A least-squares line of time against beat number, built a point at a time.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Line {
    count: f64,
    mean_number: f64,
    mean_time: f64,
    variance: f64,
    covariance: f64,
    time_variance: f64,
}

impl Line {
    pub(crate) fn add(&mut self, number: f64, time: f64) {
        self.count += 1.0;
        let step = number - self.mean_number;
        self.mean_number += step / self.count;
        let lag = time - self.mean_time;
        self.mean_time += lag / self.count;
        self.time_variance += lag * (time - self.mean_time);
        self.variance += step * (number - self.mean_number);
        self.covariance += step * (time - self.mean_time);
    }

    pub(crate) fn period(&self) -> f64 {
        self.covariance / self.variance
    }

    pub(crate) fn squared_error(&self) -> f64 {
        self.time_variance - self.covariance * self.period()
    }

    pub(crate) fn time_of(&self, number: f64) -> f64 {
        self.mean_time + (number - self.mean_number) * self.period()
    }
}

impl FromIterator<(f64, f64)> for Line {
    fn from_iter<I: IntoIterator<Item = (f64, f64)>>(points: I) -> Self {
        let mut line = Self::default();
        points
            .into_iter()
            .for_each(|(number, time)| line.add(number, time));
        line
    }
}

/// The line through consecutive beats, without those far off it.
fn robust_fit(times: &[f64]) -> Line {
    let points = || (0..).map(f64::from).zip(times.iter().copied());
    let line: Line = points().collect();
    let error = |&(number, time): &(f64, f64)| (time - line.time_of(number)).abs();
    let usual = median(points().map(|point| error(&point)).collect()).unwrap_or(0.0);
    points()
        .filter(|point| error(point) <= 4.0 * usual + 1e-3)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steady(start: f64, bpm: f64, count: u32) -> impl Iterator<Item = f64> {
        (0..count).map(move |n| ((start + f64::from(n) * 60.0 / bpm) * 50.0).round() / 50.0)
    }

    #[test]
    fn gaps_jumps_and_other_tempi_do_not_move_the_tempo() {
        let times: Vec<f64> = steady(0.0, 124.5, 90)
            .chain(steady(50.13, 124.5, 90))
            .chain(steady(94.0, 132.0, 70))
            .collect();
        assert!((bpm(&times).unwrap() - 124.5).abs() < 0.02);
    }

    #[test]
    fn too_few_or_unusable_beats_have_no_tempo() {
        for times in [
            &[][..],
            &[1.0],
            &[1.0, 1.0],
            &[2.0, 1.0],
            &[f64::NAN, 1.0],
            &[0.0, f64::INFINITY],
        ] {
            assert_eq!(bpm(times), None, "{times:?}");
        }
        assert_eq!(bpm(&[1.0, 1.5]), Some(120.0));
    }
}
