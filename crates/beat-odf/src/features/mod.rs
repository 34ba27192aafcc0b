//! Front ends of the bundled and imported networks.
//!
//! ```
//! use beat_odf::features::Features;
//!
//! let mut frontend = Features::Music.build(48_000)?;
//! let frames = frontend.features(&[0.0; 48_000])?;
//! assert_eq!(frames.len(), 50 * Features::Music.width());
//! # Ok::<(), beat_core::Error>(())
//! ```

mod bands;
mod contrast;
mod decimator;
mod harmony;
mod music;
mod published;

pub use bands::{BandPowers, Bands};
use beat_core::{Frontend, Result};
pub use contrast::Contrast;
use music::Music;
use published::{Layout, Published};

/// Which features a network takes. A model file holds this as `{"kind": "music"}`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "serde", serde(tag = "kind", rename_all = "kebab-case"))]
#[non_exhaustive]
pub enum Features {
    /// The default model's: [`Bands`], then [`Contrast::centred`].
    Music,
    /// The live model's: [`Bands`], then [`Contrast::causal`].
    MusicLive,
    /// madmom's beat BLSTM: 266 values.
    MadmomBeats,
    /// madmom's online LSTM: 162 values.
    MadmomOnline,
    /// madmom's downbeat BLSTM: 314 values.
    MadmomDownbeats,
    /// madmom's TCN: 81 values.
    MadmomTcn,
    /// BeatNet: 272 values.
    Beatnet,
}

impl Features {
    /// A front end for mono audio at this rate. It allocates only when built.
    pub fn build(self, sample_rate: u32) -> Result<Box<dyn Frontend<Input = f32>>> {
        Ok(match (self.layout(), self) {
            (Some(layout), _) => Box::new(Published::new(layout, sample_rate)?),
            (None, Self::MusicLive) => Box::new(Music::new(sample_rate, Contrast::causal())?),
            (None, _) => Box::new(Music::new(sample_rate, Contrast::centred())?),
        })
    }

    /// Frames per second.
    pub fn fps(self) -> f64 {
        self.layout().map_or(Bands::FPS, Layout::fps)
    }

    /// Values in each frame.
    pub fn width(self) -> usize {
        self.layout().map_or(Contrast::WIDTH, |layout| layout.width)
    }

    fn layout(self) -> Option<Layout> {
        match self {
            Self::Music | Self::MusicLive => None,
            Self::MadmomBeats => Some(Layout::MADMOM_BEATS),
            Self::MadmomOnline => Some(Layout::MADMOM_ONLINE),
            Self::MadmomDownbeats => Some(Layout::MADMOM_DOWNBEATS),
            Self::MadmomTcn => Some(Layout::MADMOM_TCN),
            Self::Beatnet => Some(Layout::BEATNET),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::TAU;

    use beat_core::{Error, Lookahead};

    use super::*;

    const ALL: [Features; 7] = [
        Features::Music,
        Features::MusicLive,
        Features::MadmomBeats,
        Features::MadmomOnline,
        Features::MadmomDownbeats,
        Features::MadmomTcn,
        Features::Beatnet,
    ];

    /// A plucked chord every half second, which moves up a tone after two seconds.
    fn chords(rate: u32, seconds: f64) -> Vec<f32> {
        let sample = |n: usize| {
            let time = n as f64 / f64::from(rate);
            let root = if time < 2.0 { 110.0 } else { 123.5 };
            let tones = [1.0, 4.0, 5.04, 6.0, 12.0].map(|ratio| (TAU * root * ratio * time).sin());
            let age = time % 0.5;
            (0.1 * tones.iter().sum::<f64>()
                * (age.min(0.5 - age) * 200.0).min(1.0)
                * (-6.0 * age).exp()) as f32
        };
        (0..(seconds * f64::from(rate)) as usize)
            .map(sample)
            .collect()
    }

    /// The root mean square of the differences.
    fn distance(a: &[f32], b: &[f32]) -> f32 {
        assert_eq!(a.len(), b.len());
        let squares = a.iter().zip(b).map(|(a, b)| (a - b).powi(2));
        (squares.sum::<f32>() / a.len() as f32).sqrt()
    }

    #[test]
    fn quiet_music_is_soon_heard_after_loud() {
        let (loud, width) = (chords(8_000, 8.0), Features::Music.width());
        let joined: Vec<f32> = loud
            .iter()
            .copied()
            .chain(loud.iter().map(|x| 0.03 * x))
            .collect();
        let frames = Features::Music
            .build(8_000)
            .unwrap()
            .features(&joined)
            .unwrap();
        // The summed rise of the mel bands, over the sixth and seventh second of each half.
        let [before, after] = [250, 650].map(|first| {
            let frames = frames.chunks(width).skip(first).take(100);
            let rises = frames.flat_map(|frame| frame[1..2 * Bands::MELS].iter().step_by(2));
            rises.sum::<f32>()
        });
        assert!(after > 0.6 * before, "{after} against {before}");
    }

    #[test]
    fn chunks_and_earlier_input_change_nothing() {
        let mut rng = fastrand::Rng::with_seed(1);
        for (features, rate) in ALL
            .into_iter()
            .flat_map(|f| [1_000, 11_025, 44_100].map(|rate| (f, rate)))
        {
            let audio = chords(rate, 1.5);
            let mut frontend = features.build(rate).unwrap();
            let whole = frontend.features(&audio).unwrap();
            let spec = frontend.spec();
            assert_eq!((spec.fps, spec.width), (features.fps(), features.width()));
            assert_eq!(
                whole.len(),
                (1.5 * spec.fps) as usize * spec.width,
                "{features:?} {rate}"
            );
            let Lookahead::Seconds(lookahead) = spec.lookahead else {
                panic!()
            };

            frontend.reset();
            let (mut cut, mut rest) = (Vec::new(), &audio[..]);
            while !rest.is_empty() {
                let (chunk, before) = (
                    rest.split_off(..rng.usize(0..700).min(rest.len())).unwrap(),
                    cut.len(),
                );
                frontend.push(chunk, &mut cut).unwrap();
                assert!(cut.len() - before <= frontend.max_output(chunk.len()) * spec.width);
                let heard = (audio.len() - rest.len()) as f64 / f64::from(rate);
                assert!(
                    (cut.len() / spec.width) as f64 >= (heard - lookahead) * spec.fps,
                    "{features:?} is late"
                );
            }
            frontend.finish(&mut cut).unwrap();
            assert!(cut == whole, "{features:?} {rate}");
        }
    }

    #[test]
    fn music_features_ignore_level_and_nearly_ignore_rate() {
        let of = |rate, gain: f32| {
            let audio: Vec<f32> = chords(rate, 3.0)
                .iter()
                .map(|sample| sample * gain)
                .collect();
            Features::Music
                .build(rate)
                .unwrap()
                .features(&audio)
                .unwrap()
        };
        let usual = of(44_100, 1.0);
        assert!(distance(&usual, &of(44_100, 1e-4)) < 0.002);
        assert!(distance(&usual, &of(44_100, 32_768.0)) < 0.002);
        for rate in [8_000, 48_000, 192_000] {
            let difference = distance(&usual, &of(rate, 1.0));
            assert!(difference < 0.15, "{rate} Hz is off by {difference}");
        }
    }

    #[test]
    fn centred_novelty_peaks_where_the_chord_changes() {
        let frames = Features::Music
            .build(22_050)
            .unwrap()
            .features(&chords(22_050, 4.0))
            .unwrap();
        for column in harmony::NOVELTY {
            let at = |frame: &usize| frames[frame * Contrast::WIDTH + 2 * Bands::MELS + column];
            let peak = (60..140).max_by(|a, b| at(a).total_cmp(&at(b))).unwrap();
            assert!(
                peak.abs_diff(100) <= 4,
                "column {column} peaks at frame {peak}"
            );
        }
    }

    #[test]
    fn a_bad_sample_is_named() {
        let mut audio = vec![0.0; 10_000];
        audio[9_000] = f32::NAN;
        for features in ALL {
            let result = features.build(48_000).unwrap().features(&audio);
            assert!(
                matches!(result, Err(Error::Sample { index: 9_000 })),
                "{features:?}"
            );
        }
    }
}
