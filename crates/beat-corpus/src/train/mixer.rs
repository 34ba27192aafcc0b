//! Draws clips and mixes their stems anew, as band powers, which is far cheaper than as audio.

use std::{
    array::from_fn,
    collections::BTreeMap,
    ops::Range,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};
use beat_odf::features::{BandPowers, Bands};
use fastrand::Rng;
use serde::Deserialize;

use crate::{
    clip::{self, Clip},
    music::{Label, Role},
    random::Draw,
};

/// The deviation of the change in level at a cut.
const JUMP_DB: f64 = 10.0;
const FASTEST_BPM: f64 = 195.0;
const SILENCE: BandPowers = [0.0; _];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Mixing {
    /// The greatest ratio by which a clip is sped up or slowed.
    stretch: f64,
    /// The deviation of each stem's gain, and of its tone curve, in decibels.
    gain_db: f64,
    tone_db: f64,
    /// The probabilities of leaving out drums, bass, chords and lead.
    drop: [f64; 4],
    /// The sets that are laid over others, and how often.
    overlays: Vec<String>,
    overlay: f64,
    /// The probability of a cut to or from another clip, silence or an overlay alone.
    cut: f64,
    /// The share of cuts that start or end the music.
    edge: f64,
    /// The deviation, in decibels, of a slow random ripple over time and frequency.
    ripple_db: f64,
    /// The most by which the lead is raised, as singers are, in decibels.
    lead_db: f64,
    /// The greatest deviation of each stem's swells, in decibels.
    swell_db: f64,
    /// The probability that a mix with no drums has its attacks softened, as by bows and a hall.
    soften: f64,
    /// The probability that a clip above 150 BPM is drawn again.
    avoid_fast: f64,
}

/// A run of frames from one clip, with its beats in the time of the whole mix.
pub struct Passage {
    pub frames: Range<usize>,
    pub beats: Vec<Label>,
}

pub struct Mix {
    pub bands: Vec<BandPowers>,
    pub passages: Vec<Passage>,
}

pub struct Mixer {
    sets: Vec<(Vec<PathBuf>, f64)>,
    overlays: Vec<PathBuf>,
    mixing: Mixing,
}

impl Mixer {
    pub fn open(corpus: &Path, weights: &BTreeMap<String, f64>, mixing: Mixing) -> Result<Self> {
        let clips_of = |set: &String| clip::below(&corpus.join(set));
        let sets: Vec<_> = weights
            .iter()
            .map(|(set, &weight)| Ok((clips_of(set)?, weight)))
            .collect::<Result<_>>()?;
        let overlays = mixing
            .overlays
            .iter()
            .map(clips_of)
            .collect::<Result<Vec<_>>>()?
            .concat();
        ensure!(
            !sets.is_empty() && !overlays.is_empty(),
            "the recipe needs sets to draw and to lay over"
        );
        Ok(Self {
            sets,
            overlays,
            mixing,
        })
    }

    pub fn draw(&self, frames: usize, rng: &mut Rng) -> Result<Mix> {
        let mut mix = Mix {
            bands: Vec::with_capacity(frames),
            passages: Vec::new(),
        };
        let cut = rng
            .chance(self.mixing.cut)
            .then(|| rng.usize(1..frames.max(2)));
        let beatless_side = (cut.is_some() && rng.chance(self.mixing.edge)).then(|| rng.bool());
        let mut clip = self.pick(rng)?;
        while mix.bands.len() < frames {
            let first = mix.bands.is_empty();
            let end = cut.filter(|_| first).unwrap_or(frames);
            if beatless_side == Some(first) {
                let start = mix.bands.len();
                let end = if first { end / 2 + 1 } else { end };
                mix.bands.resize(end, SILENCE);
                if rng.chance(0.6) {
                    self.lay_over(&mut mix.bands[start..], rng.between(-24.0, 3.0), rng)?;
                }
            } else {
                // A cut within one clip is mostly a change of tempo.
                if !first && rng.chance(0.7) {
                    clip = self.pick(rng)?;
                }
                self.append(&clip, end, &mut mix, rng);
            }
        }
        if rng.chance(self.mixing.overlay) {
            // From as faint as dither to nearly as loud as the music.
            let decibels = if rng.chance(0.3) {
                rng.between(-60.0, -20.0)
            } else {
                rng.between(-22.0, -4.0)
            };
            self.lay_over(&mut mix.bands, decibels, rng)?;
        }
        self.colour(&mut mix.bands, rng);
        if let Some(cut) = cut {
            let jump = from_db(rng.spread(JUMP_DB));
            mix.bands[cut..]
                .as_flattened_mut()
                .iter_mut()
                .for_each(|power| *power *= jump);
        }
        Ok(mix)
    }

    fn pick(&self, rng: &mut Rng) -> Result<Clip> {
        let clips = &rng.weighted(&self.sets, |set| set.1).0;
        let clip = Clip::read(rng.pick(clips).as_path())?;
        if clip.period() < 0.4 && rng.chance(self.mixing.avoid_fast) {
            return Clip::read(rng.pick(clips).as_path());
        }
        Ok(clip)
    }

    /// Appends a random stretch of a clip, up to frame `end` if the clip is long enough.
    fn append(&self, clip: &Clip, end: usize, mix: &mut Mix, rng: &mut Rng) {
        let (start, last) = (mix.bands.len(), (clip.frames() - 1) as f64);
        let speed = if rng.bool() {
            1.0
        } else {
            rng.ratio_between(1.0 / self.mixing.stretch, self.mixing.stretch)
        };
        // Sped up any further, most music would be heard at half the tempo.
        let speed = speed.min((clip.period() * FASTEST_BPM / 60.0).max(1.0));
        let length = (end - start).min((last / speed) as usize + 1);
        let mut from = rng.between(0.0, last - (length - 1) as f64 * speed).floor();
        // Files and songs often start right on a beat.
        let onsets = clip
            .header
            .beats
            .iter()
            .map(|beat| (beat.time * Bands::FPS).floor() - f64::from(start > 0));
        if let Some(onset) = onsets
            .rev()
            .find(|onset| (0.0..=from).contains(onset))
            .filter(|_| rng.chance(0.4))
        {
            from = onset;
        }
        let span = from as usize
            ..clip
                .frames()
                .min((from + length as f64 * speed) as usize + 2);
        let stems = self.mix_stems(clip, span, rng);
        mix.bands.extend((0..length).map(|frame| {
            let at = frame as f64 * speed;
            let [before, after] =
                [0, 1].map(|step| &stems[(at as usize + step).min(stems.len() - 1)]);
            let share = (at - (at as usize) as f64) as f32;
            let frame: BandPowers =
                from_fn(|band| before[band] + share * (after[band] - before[band]));
            frame
        }));

        let loudness: Vec<f32> = mix.bands[start..].iter().map(total).collect();
        let faint = 3e-4 * loudness.iter().sum::<f32>() / length as f32;
        let sounds = |from: f64, to: f64| {
            let [from, to] = [from, to].map(|time| {
                ((time * Bands::FPS) as usize)
                    .saturating_sub(start)
                    .min(length)
            });
            loudness[from..to].iter().any(|&power| power > faint)
        };
        let place = |beat: &Label| Label {
            time: ((beat.time * Bands::FPS - from) / speed + start as f64) / Bands::FPS,
            ..*beat
        };
        let inside = start as f64 / Bands::FPS..(start + length) as f64 / Bands::FPS;
        // Beats go on through a short rest, but not before the first sound or after the last.
        let heard = |beat: &Label| {
            !inside.contains(&beat.time)
                || sounds(beat.time - 1.5, beat.time + 0.1)
                    && sounds(beat.time - 0.1, beat.time + 1.5)
        };
        let beats = clip.header.beats.iter().map(place).filter(heard).collect();
        mix.passages.push(Passage {
            frames: start..start + length,
            beats,
        });
    }

    /// The sum of some of the stems, each with its own gain and tone, at a mean power near 1.
    fn mix_stems(&self, clip: &Clip, span: Range<usize>, rng: &mut Rng) -> Vec<BandPowers> {
        let roles = &clip.header.roles;
        let mut kept: Vec<Role> = roles
            .iter()
            .copied()
            .filter(|&role| !rng.chance(self.mixing.drop[role as usize]))
            .collect();
        if kept
            .iter()
            .all(|role| matches!(role, Role::Bass | Role::Lead))
        {
            kept.clone_from(roles);
        }
        let mut sum = vec![SILENCE; span.len()];
        let swell = rng.between(-0.5, 1.0).max(0.0) * self.mixing.swell_db;
        for (role, codes) in clip.stems().filter(|(role, _)| kept.contains(role)) {
            let boost = if role == Role::Lead {
                rng.between(-0.5, 1.0).max(0.0) * self.mixing.lead_db
            } else {
                0.0
            };
            let mut gain = from_db(boost + rng.spread(self.mixing.gain_db));
            let (tone, usual) = (curve(self.mixing.tone_db, rng), gain);
            let mut goal = gain;
            for (to, codes) in sum.iter_mut().zip(&codes[span.clone()]) {
                if rng.chance(0.025) {
                    goal = usual * from_db(rng.spread(swell));
                }
                gain += 0.04 * (goal - gain) * (gain / goal).min(1.0).sqrt();
                for ((to, &code), tone) in to.iter_mut().zip(codes).zip(&tone) {
                    *to += gain * tone * clip::power(code);
                }
            }
        }
        if !kept.contains(&Role::Drums) && rng.chance(self.mixing.soften) {
            soften(&mut sum, rng);
        }
        let gain = from_db(rng.spread(3.0)) / (mean_power(&sum) + 1e-6);
        sum.as_flattened_mut()
            .iter_mut()
            .for_each(|power| *power *= gain);
        sum
    }

    /// Adds speech, a drone or noise, this much louder than the music.
    fn lay_over(&self, bands: &mut [BandPowers], decibels: f64, rng: &mut Rng) -> Result<()> {
        let clip = Clip::read(rng.pick(&self.overlays).as_path())?;
        let layer = self.mix_stems(&clip, 0..clip.frames(), rng);
        let gain = from_db(decibels);
        for (to, frame) in bands
            .iter_mut()
            .zip(layer.iter().cycle().skip(rng.usize(..layer.len())))
        {
            to.iter_mut()
                .zip(frame)
                .for_each(|(to, power)| *to += gain * power);
        }
        Ok(())
    }

    /// Applies a low-pass filter, a compressor and the ripple.
    fn colour(&self, bands: &mut [BandPowers], rng: &mut Rng) {
        let cutoff = if rng.chance(0.15) {
            rng.usize(40..Bands::MELS)
        } else {
            Bands::MELS
        };
        let filter: BandPowers = from_fn(|band| match band {
            Bands::MELS.. => 1.0,
            _ => 0.03f32.powi(band.saturating_sub(cutoff).min(6) as i32),
        });
        let (squeeze, release) = (
            rng.between(-0.8, 0.6).max(0.0) as f32,
            rng.between(0.03, 0.2) as f32,
        );
        let (mut envelope, mut old) = (1.0, curve(self.mixing.ripple_db, rng));
        for block in bands.chunks_mut(rng.usize(12..60)) {
            let (new, frames) = (curve(self.mixing.ripple_db, rng), block.len() as f32);
            for (index, frame) in block.iter_mut().enumerate() {
                let (power, share) = (total(frame) + 0.1, index as f32 / frames);
                envelope += (power - envelope) * if power > envelope { 0.6 } else { release };
                let gain = envelope.powf(-squeeze);
                for band in 0..frame.len() {
                    frame[band] *=
                        gain * filter[band] * (old[band] + share * (new[band] - old[band]));
                }
            }
            old = new;
        }
    }
}

/// Slows every rise, and adds the flutter of many players out of phase.
fn soften(frames: &mut [BandPowers], rng: &mut Rng) {
    let (attack, flutter) = (
        rng.ratio_between(0.15, 0.6) as f32,
        rng.between(0.0, 0.4) as f32,
    );
    let noise: Vec<f32> = (0..4096).map(|_| 1.0 + flutter * rng.noise()).collect();
    let mut magnitudes = frames[0].map(f32::sqrt);
    for index in 0..frames.len() {
        // Read one frame early, or the softened notes would all be late.
        let next = frames[(index + 1).min(frames.len() - 1)];
        let noise = &noise[rng.usize(..noise.len() - next.len())..][..next.len()];
        for band in 0..next.len() {
            let magnitude = &mut magnitudes[band];
            *magnitude += attack * (next[band].sqrt() + 1e-9 - *magnitude);
            let depth = if band < Bands::MELS { 1.0 } else { 0.4 };
            frames[index][band] = (*magnitude * (1.0 + depth * (noise[band] - 1.0))).powi(2);
        }
    }
}

fn from_db(decibels: f64) -> f32 {
    (decibels * 0.230_258_5).exp() as f32
}

/// The power in a frame's mel bands.
fn total(frame: &BandPowers) -> f32 {
    let mut lanes = [0.0; 8];
    for group in frame[..Bands::MELS].chunks_exact(8) {
        lanes
            .iter_mut()
            .zip(group)
            .for_each(|(sum, power)| *sum += power);
    }
    lanes.iter().sum()
}

fn mean_power(frames: &[BandPowers]) -> f32 {
    frames.iter().map(total).sum::<f32>() / frames.len() as f32
}

/// Smooth random gains for the bands.
fn curve(deviation_db: f64, rng: &mut Rng) -> BandPowers {
    let knots: [f32; 11] = from_fn(|_| from_db(rng.spread(deviation_db)));
    from_fn(|band| {
        let at = band as f32 / 13.0;
        knots[band / 13] + (at - (band / 13) as f32) * (knots[band / 13 + 1] - knots[band / 13])
    })
}
