//! Sparse banks of triangular filters.

use std::ops::RangeInclusive;

use beat_core::{Error, Result};
use fearless_simd::{Level, dispatch, f32x8, prelude::*};

const LANES: usize = 8;
const MAX_BANDS: usize = 4096;
const BINS: RangeInclusive<usize> = LANES..=1 << 20;

/// How the filters of a bank are scaled.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(rename_all = "lowercase"))]
pub enum Normalise {
    /// Each triangle rises to 1.
    Peak,
    /// Each filter's weights sum to 1.
    Sum,
}

#[derive(Debug, Clone)]
struct Filter {
    first_bin: usize,
    /// Padded with zeros to whole vectors.
    weights: Vec<f32>,
}

/// Sums the bins of a spectrum into bands. In every constructor, bin `k` lies at `k * bin_hz`.
#[derive(Debug, Clone)]
pub struct FilterBank {
    filters: Vec<Filter>,
    /// The length of the spectra that the bank was made for.
    bins: usize,
}

impl FilterBank {
    /// madmom's bank: corners at the bins nearest to `440 * 2^(j / bands_per_octave)` Hz, without
    /// duplicates, and filters that sum to 1.
    ///
    /// To match madmom, `bins` is `fft_size / 2` and `bin_hz` is `rate / (2 * bins)`.
    pub fn logarithmic(
        bins: usize,
        bin_hz: f64,
        bands_per_octave: u32,
        hz: RangeInclusive<f64>,
    ) -> Result<Self> {
        check_bins(bins, bin_hz)?;
        let steps = f64::from(bands_per_octave);
        let [lowest, highest] = [hz.start(), hz.end()].map(|hz| (hz / 440.0).log2() * steps);
        check_band_count(highest - lowest)?;
        let mut corners: Vec<f64> = (lowest.floor() as i64..=highest.ceil() as i64)
            .map(|step| 440.0 * (step as f64 / steps).exp2())
            .filter(|frequency| hz.contains(frequency))
            .map(|frequency| (frequency / bin_hz).round().clamp(1.0, (bins - 1) as f64))
            .collect();
        corners.dedup();
        Self::triangles(bins, 1.0, &corners, Normalise::Sum)
    }

    /// Triangles evenly spaced on the HTK mel scale.
    pub fn mel(
        bins: usize,
        bin_hz: f64,
        bands: usize,
        hz: RangeInclusive<f64>,
        normalise: Normalise,
    ) -> Result<Self> {
        check_band_count(bands as f64)?;
        let [lowest, highest] = [hz.start(), hz.end()].map(|hz| (hz / 700.0).ln_1p());
        let step = (highest - lowest) / (bands + 1) as f64;
        let corners: Vec<f64> = (0..bands + 2)
            .map(|n| 700.0 * (lowest + step * n as f64).exp_m1())
            .collect();
        Self::triangles(bins, bin_hz, &corners, normalise)
    }

    /// One triangle for every three consecutive frequencies, zero at the outer two.
    ///
    /// A triangle that falls between two bins takes the nearest; one above the last bin gives 0.
    pub fn triangles(
        bins: usize,
        bin_hz: f64,
        corners_hz: &[f64],
        normalise: Normalise,
    ) -> Result<Self> {
        check_bins(bins, bin_hz)?;
        check_band_count(corners_hz.len() as f64 - 2.0)?;
        if !corners_hz
            .windows(2)
            .all(|pair| 0.0 <= pair[0] && pair[0] < pair[1] && pair[1].is_finite())
        {
            return Err(Error::Setting(
                "the filters' frequencies are out of order; give finite ones that rise from 0 Hz or more".into(),
            ));
        }
        let filters = corners_hz.windows(3).map(|corners| {
            let corners = [corners[0], corners[1], corners[2]].map(|hz| hz / bin_hz);
            Filter::triangle(corners, bins, normalise)
        });
        Ok(Self {
            filters: filters.collect(),
            bins,
        })
    }

    /// The number of filters.
    pub fn bands(&self) -> usize {
        self.filters.len()
    }

    /// The number of bins that the filters reach; magnitudes above them need not be computed.
    pub fn bins_used(&self) -> usize {
        let ends = self
            .filters
            .iter()
            .map(|filter| filter.first_bin + filter.weights.len());
        ends.max().unwrap_or(self.bins)
    }

    /// Writes one value per band, as far as `out` goes. Bins missing from `spectrum` count as 0.
    pub fn apply(&self, spectrum: &[f32], out: &mut [f32]) {
        dispatch!(Level::new(), simd => {
            for (to, filter) in out.iter_mut().zip(&self.filters) {
                *to = filter.apply(simd, spectrum);
            }
        });
    }
}

impl Filter {
    fn triangle([left, peak, right]: [f64; 3], bins: usize, normalise: Normalise) -> Self {
        let mut first = (left as usize).saturating_add(1).min(bins);
        let mut weights: Vec<f64> = (first..(right.ceil() as usize).min(bins))
            .map(|bin| {
                ((bin as f64 - left) / (peak - left)).min((right - bin as f64) / (right - peak))
            })
            .collect();
        if weights.is_empty() && peak.round() < bins as f64 {
            (first, weights) = (peak.round() as usize, vec![1.0]);
        }
        let divisor = match normalise {
            Normalise::Peak => 1.0,
            Normalise::Sum => weights.iter().sum(),
        };
        // The padding goes in front where it would pass the end of the spectrum.
        let length = weights.len().next_multiple_of(LANES);
        let first_bin = first.min(bins.saturating_sub(length));
        let mut padded = vec![0.0; length];
        for (to, weight) in padded[first - first_bin..].iter_mut().zip(weights) {
            *to = (weight / divisor) as f32;
        }
        Self {
            first_bin,
            weights: padded,
        }
    }

    #[inline(always)]
    fn apply<S: Simd>(&self, simd: S, spectrum: &[f32]) -> f32 {
        let from_first = spectrum.get(self.first_bin..).unwrap_or_default();
        let Some(covered) = from_first.get(..self.weights.len()) else {
            return from_first
                .iter()
                .zip(&self.weights)
                .map(|(value, weight)| value * weight)
                .sum();
        };
        let mut sum = f32x8::splat(simd, 0.0);
        for (values, weights) in covered
            .chunks_exact(LANES)
            .zip(self.weights.chunks_exact(LANES))
        {
            sum = f32x8::from_slice(simd, values).mul_add(f32x8::from_slice(simd, weights), sum);
        }
        sum.reduce_sum()
    }
}

fn check_bins(bins: usize, bin_hz: f64) -> Result<()> {
    if BINS.contains(&bins) && bin_hz > 0.0 && bin_hz.is_normal() {
        return Ok(());
    }
    Err(Error::Setting(format!(
        "cannot filter {bins} bins that are {bin_hz} Hz apart; give {} to {} bins with a positive spacing",
        BINS.start(),
        BINS.end()
    )))
}

fn check_band_count(bands: f64) -> Result<()> {
    if (1.0..=MAX_BANDS as f64).contains(&bands) {
        return Ok(());
    }
    Err(Error::Setting(format!(
        "these settings give {bands:.0} bands; choose a frequency range and spacing that give 1 to {MAX_BANDS}"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn published_networks_get_their_band_counts() {
        let cases = [
            (44_100, 1024, 6, 39),
            (44_100, 2048, 6, 45),
            (44_100, 4096, 6, 49),
            (44_100, 2048, 12, 81),
            (44_100, 1024, 3, 21),
            (44_100, 4096, 12, 91),
            (22_050, 1411, 24, 136),
        ];
        for (rate, fft_size, per_octave, bands) in cases {
            let bins = fft_size / 2;
            let bin_hz = f64::from(rate) / (2 * bins) as f64;
            let bank = FilterBank::logarithmic(bins, bin_hz, per_octave, 30.0..=17_000.0).unwrap();
            assert_eq!(bank.bands(), bands);
            let mut out = vec![0.0; bands];
            bank.apply(&vec![1.0; bank.bins_used()], &mut out);
            assert!(bank.bins_used() <= bins && out.iter().all(|sum| (sum - 1.0).abs() < 1e-5));
        }
    }

    #[test]
    fn triangles_weigh_the_right_bins() {
        let corners = [10.0, 30.0, 31.0, 32.0, 100.0, 200.0, 300.0];
        let bank = FilterBank::triangles(10, 10.0, &corners, Normalise::Peak).unwrap();
        let ramp: Vec<f32> = (0..10).map(|bin| bin as f32).collect();
        let mut out = [f32::NAN; 5];
        bank.apply(&ramp, &mut out);
        assert_eq!([out[0], out[1], out[4]], [0.5 * 2.0 + 3.0, 3.0, 0.0]);
        let falling: f32 = (4..10).map(|bin| (bin * (10 - bin)) as f32 / 6.8).sum();
        assert!((out[2] - falling).abs() < 1e-4);
        bank.apply(&ramp[..3], &mut out);
        assert_eq!(out[0], 1.0);
    }

    #[test]
    fn unusable_banks_are_refused() {
        assert!(FilterBank::logarithmic(512, 43.0, 12, 0.0..=100.0).is_err());
        assert!(FilterBank::logarithmic(512, 43.0, 0, 30.0..=100.0).is_err());
        assert!(FilterBank::mel(512, 43.0, usize::MAX, 0.0..=100.0, Normalise::Sum).is_err());
        assert!(FilterBank::mel(512, 43.0, 4, 0.0..=f64::NAN, Normalise::Sum).is_err());
    }
}
