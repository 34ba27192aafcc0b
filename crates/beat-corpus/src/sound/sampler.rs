//! Plays parts with soundfonts.

use std::{
    fs::File,
    io::BufReader,
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use rustysynth::{SoundFont, Synthesizer, SynthesizerSettings};

use super::{RATE, SAMPLE_RATE, sample_at};
use crate::{
    music::{Part, Role},
    random::Draw,
};

/// Notes start only between blocks.
const BLOCK: usize = 64;
const DRUM_CHANNEL: i32 = 9;

/// General MIDI soundfonts, and drum kits: those with a single preset.
pub struct Soundfonts {
    general: Vec<Font>,
    kits: Vec<Font>,
}

struct Font {
    samples: Arc<SoundFont>,
    attacks: [OnceLock<f64>; 128],
}

impl Soundfonts {
    pub fn load(paths: &[PathBuf]) -> Result<Self> {
        let mut fonts = Vec::new();
        for path in paths {
            let read = || anyhow::Ok(SoundFont::new(&mut BufReader::new(File::open(path)?))?);
            let samples = read()
                .with_context(|| format!("cannot read {} as an SF2 soundfont", path.display()))?;
            fonts.push(Font {
                samples: Arc::new(samples),
                attacks: [const { OnceLock::new() }; 128],
            });
        }
        let (kits, general): (Vec<_>, Vec<_>) = fonts
            .into_iter()
            .partition(|font| font.samples.get_presets().len() == 1);
        ensure!(
            !general.is_empty(),
            "give at least one General MIDI soundfont"
        );
        Ok(Self { general, kits })
    }

    /// Adds parts of one role to `out`, `tuning` semitones sharp.
    pub(super) fn play(
        &self,
        parts: &[&Part],
        tuning: f64,
        out: &mut [f32],
        rng: &mut Rng,
    ) -> Result<()> {
        let drums = parts[0].role == Role::Drums;
        let keys = || {
            parts
                .iter()
                .flat_map(|part| &part.notes)
                .map(|note| note.key)
        };
        let fits_kit = drums && 10 * keys().filter_map(kit_key).count() > 9 * keys().count();
        let kit = fits_kit && !self.kits.is_empty() && rng.chance(0.35);
        // Larger soundfonts sound more like recordings.
        let size = |font: &Font| (font.samples.get_wave_data().len() as f64).powf(0.3);
        let font = rng.weighted(if kit { &self.kits } else { &self.general }, size);

        let mut messages = Vec::new();
        let channels = (0..16).filter(|&channel| drums || channel != DRUM_CHANNEL);
        for (part, channel) in parts.iter().zip(channels) {
            let channel = if drums { DRUM_CHANNEL } else { channel };
            let mut send = |at: usize, [status, first, second]: [u8; 3]| {
                messages.push((
                    at / BLOCK,
                    [channel, status.into(), first.into(), second.into()],
                ));
            };
            let fine = (64.0 + 64.0 * (tuning + rng.spread(0.04))) as u8;
            let coarse = if drums { rng.u8(61..=67) } else { 64 };
            send(0, [0xC0, part.program, 0]);
            for [controller, value] in [
                [101, 0],
                [100, 1],
                [6, fine],
                [100, 2],
                [6, coarse],
                [100, 0],
            ] {
                send(0, [0xB0, controller, value]);
            }
            for control in &part.controls {
                send(sample_at(control.at), control.message);
            }
            // Players start slow-speaking notes early, so that they are heard on the beat.
            let early = if drums {
                0.0
            } else {
                font.attack(part.program)
            };
            for note in &part.notes {
                if let Some(key) = if kit {
                    kit_key(note.key)
                } else {
                    Some(note.key)
                } {
                    let (start, end) = (
                        sample_at(note.start - early),
                        sample_at(note.end - early - 0.01),
                    );
                    if start > 0 || !drums {
                        send(start + BLOCK / 2, [0x90, key, note.velocity]);
                    }
                    if !drums {
                        send(end.max(start + BLOCK), [0x80, key, 0]);
                    }
                }
            }
        }
        messages.sort_by_key(|message| message.0);
        // rustysynth panics on a note so high that one step passes a sample's whole loop.
        let played = catch_unwind(AssertUnwindSafe(|| font.render(&messages, out)));
        played
            .ok()
            .context("a note is too high for its instrument")?
    }
}

/// The nearest drum of the AVL kits, which have few beyond the drum set.
fn kit_key(key: u8) -> Option<u8> {
    match key {
        35 => Some(36),
        48 | 50 => Some(45),
        52 => Some(57),
        36..=57 | 59 => Some(key),
        69 | 70 | 82 => Some(64),
        _ => None,
    }
}

impl Font {
    /// Adds the sound of MIDI messages, each with the number of its block, to `out`.
    fn render(&self, messages: &[(usize, [i32; 4])], out: &mut [f32]) -> Result<()> {
        let mut settings = SynthesizerSettings::new(SAMPLE_RATE as i32);
        (
            settings.block_size,
            settings.maximum_polyphony,
            settings.enable_reverb_and_chorus,
        ) = (BLOCK, 28, false);
        let mut synthesizer = Synthesizer::new(&self.samples, &settings)?;
        let (mut left, mut right) = ([0.0; BLOCK], [0.0; BLOCK]);
        let mut messages = messages.iter().peekable();
        for (index, block) in out.chunks_mut(BLOCK).enumerate() {
            while let Some(&(_, [channel, status, first, second])) =
                messages.next_if(|message| message.0 <= index)
            {
                synthesizer.process_midi_message(channel, status, first, second);
            }
            synthesizer.render(&mut left, &mut right);
            for ((to, left), right) in block.iter_mut().zip(left).zip(right) {
                *to += left + right;
            }
        }
        ensure!(
            out.iter().all(|sample| sample.is_finite()),
            "a soundfont's filter is unstable"
        );
        Ok(())
    }

    /// Seconds from the start of a note until it is heard to start.
    fn attack(&self, program: u8) -> f64 {
        *self.attacks[usize::from(program)].get_or_init(|| {
            let mut note = vec![0.0f32; SAMPLE_RATE as usize / 4];
            let key = if (32..40).contains(&program) || program == 43 {
                40
            } else {
                62
            };
            let played = self.render(
                &[(0, [0, 0xC0, program.into(), 0]), (0, [0, 0x90, key, 90])],
                &mut note,
            );
            let peak = note.iter().fold(0.0, |peak, sample| sample.abs().max(peak));
            let heard = note
                .iter()
                .position(|sample| sample.abs() > 0.25 * peak)
                .filter(|_| played.is_ok());
            heard.map_or(0.0, |samples| (samples as f64 / RATE).min(0.06))
        })
    }
}
