//! From interleaved channels to mono.

use beat_core::{Error, Result};
use fearless_simd::{Level, dispatch};

use crate::{kernels::sum_pairs, samples::flush};

const MAX_CHANNELS: usize = 1024;
/// Frames that share one decision on polarity.
const BLOCK: usize = 128;
/// Per block; remembers about 0.75 s at 44.1 kHz.
const MEMORY: f64 = 255.0 / 256.0;
/// A channel is inverted while adding it would keep less than the first of these shares of the
/// energy, and until it would keep more than the second.
const CANCELS: [f64; 2] = [0.05, 0.2];

/// How a channel has lately related to the mix of the channels before it.
#[derive(Debug, Clone, Copy, Default)]
struct Polarity {
    product: f64,
    energy: f64,
    inverted: bool,
}

/// Mixes interleaved channels to their mean, inverting any that would cancel the others.
///
/// It holds back fewer than [`Downmix::LOOKAHEAD`] frames until `finish`, and allocates only when
/// built. Chunks may end in the middle of a frame. Mono passes through at once.
///
/// ```
/// let mut downmix = beat_odf::Downmix::new(2)?;
/// let mut mono = Vec::new();
/// downmix.push(&[0.5, -0.5, -0.25, 0.25], &mut mono); // One channel is wired backwards.
/// downmix.finish(&mut mono);
/// assert_eq!(mono, [0.5, -0.25]);
/// # Ok::<(), beat_core::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Downmix {
    /// One for each channel after the first.
    polarities: Vec<Polarity>,
    pending: Vec<f32>,
}

impl Downmix {
    /// The most frames of later input that a sample waits for.
    pub const LOOKAHEAD: usize = BLOCK;

    /// A mixer of 1 to 1,024 channels.
    pub fn new(channels: usize) -> Result<Self> {
        if !(1..=MAX_CHANNELS).contains(&channels) {
            return Err(Error::Setting(format!(
                "cannot mix {channels} channels; give from 1 to {MAX_CHANNELS}"
            )));
        }
        Ok(Self {
            polarities: vec![Polarity::default(); channels - 1],
            pending: Vec::with_capacity(BLOCK * channels),
        })
    }

    /// The most samples that one `push` of `samples` interleaved samples can append.
    pub fn max_output(&self, samples: usize) -> usize {
        (samples / (self.polarities.len() + 1)).saturating_add(BLOCK)
    }

    /// Takes more interleaved samples, and appends the mono ones that are ready.
    pub fn push(&mut self, mut interleaved: &[f32], out: &mut Vec<f32>) {
        if self.polarities.is_empty() {
            return out.extend_from_slice(interleaved);
        }
        let size = BLOCK * (self.polarities.len() + 1);
        while !interleaved.is_empty() {
            let (taken, rest) =
                interleaved.split_at(interleaved.len().min(size - self.pending.len()));
            interleaved = rest;
            if taken.len() == size {
                mix(taken, &mut self.polarities, out);
                continue;
            }
            self.pending.extend_from_slice(taken);
            if self.pending.len() == size {
                self.finish(out);
            }
        }
    }

    /// Ends the input, and appends the remaining samples. An unfinished last frame is dropped.
    pub fn finish(&mut self, out: &mut Vec<f32>) {
        mix(&self.pending, &mut self.polarities, out);
        self.pending.clear();
    }

    /// Forgets all input.
    pub fn reset(&mut self) {
        self.polarities.fill(Polarity::default());
        self.pending.clear();
    }
}

fn mix(block: &[f32], polarities: &mut [Polarity], out: &mut Vec<f32>) {
    dispatch!(Level::new(), _ => match polarities.len() + 1 {
        // A constant stride lets the usual case vectorise.
        2 => mix_strided(block, 2, polarities, out),
        channels => mix_strided(block, channels, polarities, out),
    });
}

#[inline(always)]
fn mix_strided(block: &[f32], channels: usize, polarities: &mut [Polarity], out: &mut Vec<f32>) {
    let (mut sum, mut channel) = ([0.0; BLOCK], [0.0; BLOCK]);
    for (to, frame) in sum.iter_mut().zip(block.chunks_exact(channels)) {
        *to = flush(frame[0]);
    }
    for (index, polarity) in (1..channels).zip(polarities) {
        for (to, frame) in channel.iter_mut().zip(block.chunks_exact(channels)) {
            *to = flush(frame[index]);
        }
        let product = sum_pairs(&sum, &channel, |a, b| a * b);
        let energy = sum_pairs(&sum, &channel, |a, b| a * a + b * b);
        polarity.product = MEMORY * polarity.product + f64::from(product);
        polarity.energy = MEMORY * polarity.energy + f64::from(energy);
        let kept = polarity.energy + 2.0 * polarity.product;
        polarity.inverted = kept < CANCELS[usize::from(polarity.inverted)] * polarity.energy;
        let sign = if polarity.inverted { -1.0 } else { 1.0 };
        for (to, sample) in sum.iter_mut().zip(channel) {
            *to += sign * sample;
        }
    }
    let share = 1.0 / channels as f32;
    out.extend(sum[..block.len() / channels].iter().map(|sum| sum * share));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::samples::noise;

    fn downmix(interleaved: &[f32], channels: usize, chunk: usize) -> Vec<f32> {
        let (mut downmix, mut out) = (Downmix::new(channels).unwrap(), Vec::new());
        downmix.push(&[9.0, -9.0].repeat(333), &mut Vec::new());
        downmix.reset();
        interleaved
            .chunks(chunk)
            .for_each(|chunk| downmix.push(chunk, &mut out));
        downmix.finish(&mut out);
        out
    }

    #[test]
    fn unrelated_channels_give_their_mean_in_any_chunks() {
        for channels in [1, 2, 3, 6] {
            let audio = noise(1000 * channels, 3);
            let mono = downmix(&audio, channels, usize::MAX);
            assert_eq!(mono.len(), 1000);
            assert_eq!(mono, downmix(&audio, channels, 7));
            for (found, frame) in mono.iter().zip(audio.chunks(channels)) {
                assert!((found - frame.iter().sum::<f32>() / channels as f32).abs() < 1e-6);
            }
        }
    }

    #[test]
    fn an_inverted_channel_loses_not_even_the_first_click() {
        let clicks: Vec<f32> = (0..50_000).map(|n| f32::from(n % 9000 == 300)).collect();
        let stereo: Vec<f32> = clicks.iter().flat_map(|&left| [left, -left]).collect();
        assert_eq!(downmix(&stereo, 2, 501), clicks);
    }
}
