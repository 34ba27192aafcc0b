//! A clip of the corpus, as stored: a line of JSON, then a byte for each band of each stem.

use std::{
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use beat_io::{Existing, FileKind, find_files, write_file};
use beat_odf::features::{BandPowers, Bands, Contrast};
use serde::{Deserialize, Serialize};

use crate::music::{Label, Role};

pub const EXTENSION: &str = "clip";
const BANDS: usize = Bands::MELS + Bands::SEMITONES;
/// A byte is five bits of exponent and three of mantissa: 96 dB below 1, in steps of 0.4 dB.
const CODE_SHIFT: u32 = 20;
const CODE_BASE: u32 = (127 - 32) << 23;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Header {
    /// The file, groove or style that it was made from.
    pub origin: String,
    pub roles: Vec<Role>,
    pub beats: Vec<Label>,
}

#[derive(Debug, Clone)]
pub struct Clip {
    pub header: Header,
    /// Stem by stem, frame by frame.
    codes: Vec<[u8; BANDS]>,
}

/// The bands of a whole stem.
pub fn analyse(samples: &[f32], sample_rate: u32) -> Result<Vec<BandPowers>> {
    let (mut bands, mut frames) = (Bands::new(sample_rate)?, Vec::new());
    bands.push(samples, |frame| frames.push(*frame))?;
    bands.finish(|frame| frames.push(*frame));
    Ok(frames)
}

/// A model's input for a whole run of bands.
pub fn features(bands: &[BandPowers], causal: bool) -> Vec<f32> {
    let mut contrast = if causal {
        Contrast::causal()
    } else {
        Contrast::centred()
    };
    let mut features = Vec::with_capacity(bands.len() * Contrast::WIDTH);
    bands
        .iter()
        .for_each(|frame| contrast.push(frame, &mut features));
    contrast.finish(&mut features);
    features
}

/// The clips of a set, of which there is at least one.
pub fn below(set: &Path) -> Result<Vec<PathBuf>> {
    let paths =
        find_files(set, FileKind::Extensions(&[EXTENSION])).collect::<Result<Vec<_>, _>>()?;
    ensure!(
        !paths.is_empty(),
        "{} has no clips; render or import some",
        set.display()
    );
    Ok(paths)
}

/// The power that a byte stands for.
#[inline]
pub fn power(code: u8) -> f32 {
    if code == 0 {
        0.0
    } else {
        f32::from_bits(CODE_BASE + (u32::from(code) << CODE_SHIFT))
    }
}

impl Clip {
    /// `frames` holds the stems one after another, in the order of the header's roles.
    pub fn new(header: Header, frames: &[BandPowers]) -> Self {
        let peak = frames
            .as_flattened()
            .iter()
            .fold(1e-30, |peak, &power| f32::max(peak, power));
        let code = |power: f32| {
            let rounded = (0.9 * power / peak).to_bits() + (1 << (CODE_SHIFT - 1));
            (rounded.saturating_sub(CODE_BASE) >> CODE_SHIFT) as u8
        };
        Self {
            header,
            codes: frames.iter().map(|frame| frame.map(code)).collect(),
        }
    }

    pub fn frames(&self) -> usize {
        self.codes.len() / self.header.roles.len()
    }

    /// The mean seconds between beats; infinite with fewer than two.
    pub fn period(&self) -> f64 {
        match &self.header.beats[..] {
            [first, between @ .., last] => (last.time - first.time) / (between.len() + 1) as f64,
            _ => f64::INFINITY,
        }
    }

    pub fn stems(&self) -> impl Iterator<Item = (Role, &[[u8; BANDS]])> {
        self.header
            .roles
            .iter()
            .copied()
            .zip(self.codes.chunks(self.frames()))
    }

    /// The bands of all the stems together.
    pub fn sum(&self) -> Vec<BandPowers> {
        let mut sum = vec![[0.0; BANDS]; self.frames()];
        for (_, codes) in self.stems() {
            sum.as_flattened_mut()
                .iter_mut()
                .zip(codes.as_flattened())
                .for_each(|(to, &code)| *to += power(code));
        }
        sum
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let header = serde_json::to_string(&self.header)?;
        Ok(write_file(path, Existing::Replace, |out| {
            writeln!(out, "{header}")?;
            Ok(out.write_all(self.codes.as_flattened())?)
        })?)
    }

    pub fn read(path: &Path) -> Result<Self> {
        let parse = || {
            let bytes = fs::read(path)?;
            let line = bytes
                .iter()
                .position(|&byte| byte == b'\n')
                .context("it has no header")?;
            let header: Header = serde_json::from_slice(&bytes[..line])?;
            let (codes, rest) = bytes[line + 1..].as_chunks();
            ensure!(
                rest.is_empty()
                    && !codes.is_empty()
                    && codes.len().is_multiple_of(header.roles.len()),
                "it is cut short"
            );
            Ok(Self {
                header,
                codes: codes.to_vec(),
            })
        };
        parse()
            .with_context(|| format!("cannot read {}; delete it and render again", path.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stored_powers_are_within_a_third_of_a_decibel() {
        let frame: BandPowers = std::array::from_fn(|band| 0.9 * 0.85f32.powi(band as i32));
        let header = Header {
            origin: "test".into(),
            roles: vec![Role::Bass, Role::Lead],
            beats: Vec::new(),
        };
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.clip");
        Clip::new(header, &[frame, [0.0; BANDS]])
            .write(&path)
            .unwrap();
        let clip = Clip::read(&path).unwrap();
        let stems: Vec<_> = clip.stems().map(|(_, codes)| codes[0].map(power)).collect();
        assert!(
            stems[0]
                .iter()
                .zip(frame)
                .all(|(stored, power)| (stored / power - 1.0).abs() < 0.07)
        );
        assert_eq!(stems[1], [0.0; BANDS]);
    }
}
