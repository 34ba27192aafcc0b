//! A recording with clicks on its beats.

use std::{
    f32::consts::TAU,
    io::{Seek, Write},
};

use beat_core::Beat;

use crate::{AudioReader, Result, audio::WavWriter};

const CLICK_SECONDS: f32 = 0.05;
/// The music is turned down this far, so that with the loudest click nothing clips.
const MUSIC_GAIN: f32 = 0.5;

/// Writes the rest of `audio` as 16-bit WAV with a click on each beat, higher and louder on downbeats.
pub fn write_clicks(out: impl Write + Seek, audio: &mut AudioReader, beats: &[Beat]) -> Result<()> {
    let (rate, channels) = (audio.sample_rate(), audio.channels());
    let sounds = [click(rate, 1000.0, 0.3), click(rate, 1500.0, 0.5)];
    let first_frame = |beat: &Beat| (beat.time * f64::from(rate)).round() as i64;
    let mut wav = WavWriter::new(out, channels as u16, rate)?;
    let (mut mixed, mut start, mut beats) = (Vec::new(), 0, beats);
    while let Some(block) = audio.read()? {
        mixed.clear();
        mixed.extend(block.iter().map(|sample| MUSIC_GAIN * sample));
        let end = start + (block.len() / channels) as i64;
        beats = &beats
            [beats.partition_point(|beat| first_frame(beat) <= start - sounds[0].len() as i64)..];
        for beat in beats.iter().take_while(|beat| first_frame(beat) < end) {
            let offset = first_frame(beat).saturating_sub(start);
            let sound = sounds[usize::from(beat.is_downbeat())]
                .iter()
                .skip(offset.min(0).unsigned_abs() as usize);
            for (frame, click) in mixed
                .chunks_exact_mut(channels)
                .skip(offset.max(0) as usize)
                .zip(sound)
            {
                frame.iter_mut().for_each(|sample| *sample += click);
            }
        }
        wav.write(&mixed)?;
        start = end;
    }
    wav.finish()
}

fn click(rate: u32, hertz: f32, gain: f32) -> Vec<f32> {
    let sample = |index: u32| {
        let time = index as f32 / rate as f32;
        gain * (TAU * hertz * time).cos() * (-6.0 * time / CLICK_SECONDS).exp()
    };
    (0..(CLICK_SECONDS * rate as f32) as u32)
        .map(sample)
        .collect()
}
