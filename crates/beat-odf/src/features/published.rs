//! The front ends that madmom's and BeatNet's networks were trained with.

use std::collections::VecDeque;

use beat_core::{FeatureSpec, Frontend, Lookahead, Result};

use crate::{Complex32, FilterBank, LogScale, Resampler, Stft, StftConfig, magnitudes};

const HOP: f64 = 441.0;
/// Samples resampled at a time, which bounds the buffers.
const BLOCK: usize = 2048;

#[derive(Debug, Clone, Copy)]
pub(super) struct Layout {
    rate: u32,
    /// FFT size, bands per octave, and the lag of the difference in frames (0 for none).
    resolutions: &'static [(usize, u32, usize)],
    scale: LogScale,
    pub width: usize,
}

impl Layout {
    pub const MADMOM_BEATS: Self = Self {
        rate: 44_100,
        resolutions: &[(1024, 6, 1), (2048, 6, 1), (4096, 6, 2)],
        scale: LogScale::LOG10_1P,
        width: 266,
    };
    pub const MADMOM_ONLINE: Self = Self {
        resolutions: &[(2048, 12, 1)],
        width: 162,
        ..Self::MADMOM_BEATS
    };
    pub const MADMOM_DOWNBEATS: Self = Self {
        resolutions: &[(1024, 3, 1), (2048, 6, 1), (4096, 12, 2)],
        width: 314,
        ..Self::MADMOM_BEATS
    };
    pub const MADMOM_TCN: Self = Self {
        resolutions: &[(2048, 12, 0)],
        scale: LogScale::ln(1e-6),
        width: 81,
        ..Self::MADMOM_BEATS
    };
    pub const BEATNET: Self = Self {
        rate: 22_050,
        resolutions: &[(1411, 24, 1)],
        width: 272,
        ..Self::MADMOM_BEATS
    };

    pub fn fps(self) -> f64 {
        f64::from(self.rate) / HOP
    }
}

pub(super) struct Published {
    layout: Layout,
    resampler: Resampler,
    resampled: Vec<f32>,
    resolutions: Vec<(Stft, Resolution)>,
}

struct Resolution {
    bank: FilterBank,
    scale: LogScale,
    lag: usize,
    magnitudes: Vec<f32>,
    levels: Vec<f32>,
    /// The levels of the last `lag` frames, oldest first.
    past: VecDeque<f32>,
    /// Frames that wait for those of a longer window.
    ready: VecDeque<f32>,
}

impl Published {
    pub fn new(layout: Layout, sample_rate: u32) -> Result<Self> {
        let resampler = Resampler::new(sample_rate, layout.rate)?;
        let room = 2 * resampler.max_output(BLOCK);
        let resolution = |&(size, bands_per_octave, lag): &(usize, u32, usize)| {
            let stft = Stft::new(StftConfig::hann(size, HOP))?;
            let bin_hz = f64::from(layout.rate) / (size / 2 * 2) as f64;
            let bank =
                FilterBank::logarithmic(size / 2, bin_hz, bands_per_octave, 30.0..=17_000.0)?;
            let resolution = Resolution {
                scale: layout.scale,
                lag,
                magnitudes: vec![0.0; bank.bins_used()],
                levels: vec![0.0; bank.bands()],
                past: VecDeque::with_capacity((lag + 1) * bank.bands()),
                ready: VecDeque::with_capacity(stft.max_output(room + 4096) * 2 * bank.bands()),
                bank,
            };
            Ok((stft, resolution))
        };
        let resolutions = layout
            .resolutions
            .iter()
            .map(resolution)
            .collect::<Result<_>>()?;
        Ok(Self {
            layout,
            resampler,
            resampled: Vec::with_capacity(room),
            resolutions,
        })
    }

    fn analyse(&mut self) -> Result<()> {
        for (stft, resolution) in &mut self.resolutions {
            stft.push(&self.resampled, |bins| resolution.push(bins))?;
        }
        self.resampled.clear();
        Ok(())
    }

    fn emit(&mut self, out: &mut Vec<f32>) {
        while self
            .resolutions
            .iter()
            .all(|(_, resolution)| !resolution.ready.is_empty())
        {
            for (_, resolution) in &mut self.resolutions {
                let width = resolution.levels.len() * (1 + usize::from(resolution.lag > 0));
                out.extend(resolution.ready.drain(..width));
            }
        }
    }
}

impl Resolution {
    fn push(&mut self, bins: &[Complex32]) {
        magnitudes(bins, &mut self.magnitudes);
        self.bank.apply(&self.magnitudes, &mut self.levels);
        self.scale.apply(&mut self.levels);
        self.ready.extend(&self.levels);
        if self.lag == 0 {
            return;
        }
        let bands = self.levels.len();
        if self.past.len() == self.lag * bands {
            let rises = self
                .past
                .drain(..bands)
                .zip(&self.levels)
                .map(|(old, new)| (new - old).max(0.0));
            self.ready.extend(rises);
        } else {
            self.ready.resize(self.ready.len() + bands, 0.0);
        }
        self.past.extend(&self.levels);
    }
}

impl Frontend for Published {
    type Input = f32;

    fn spec(&self) -> FeatureSpec {
        let longest = self
            .resolutions
            .iter()
            .map(|(stft, _)| stft.lookahead())
            .fold(0, usize::max);
        FeatureSpec {
            fps: self.layout.fps(),
            origin: 0.0,
            width: self.layout.width,
            lookahead: Lookahead::Seconds(
                self.resampler.lookahead() + longest as f64 / f64::from(self.layout.rate),
            ),
        }
    }

    fn push(&mut self, input: &[f32], out: &mut Vec<f32>) -> Result<()> {
        for block in input.chunks(BLOCK) {
            self.resampler.push(block, &mut self.resampled)?;
            self.analyse()?;
            self.emit(out);
        }
        Ok(())
    }

    fn finish(&mut self, out: &mut Vec<f32>) -> Result<()> {
        self.resampler.finish(&mut self.resampled);
        self.analyse()?;
        for (stft, resolution) in &mut self.resolutions {
            stft.finish(|bins| resolution.push(bins));
        }
        self.emit(out);
        Ok(())
    }

    fn reset(&mut self) {
        self.resampler.reset();
        self.resampled.clear();
        for (stft, resolution) in &mut self.resolutions {
            stft.reset();
            resolution.past.clear();
            resolution.ready.clear();
        }
    }

    fn max_output(&self, inputs: usize) -> usize {
        self.resolutions[0]
            .0
            .max_output(self.resampler.max_output(inputs))
    }
}
