//! Drives lights from the beat: a template for an audio callback.
//!
//! Put the body of the loop in your sound library's callback, and send `flash` to your lights.

use beat_track::{
    Hints, Tracker,
    live::{Cues, LiveTracker},
};

const RATE: u32 = 48_000;
const BLOCK: usize = 128;
/// The lights take 40 ms to respond, so they are told that much early.
const OFFSET: f64 = -0.04;

fn main() -> anyhow::Result<()> {
    // Everything that allocates happens here, before the audio starts.
    let mut tracker = LiveTracker::new(RATE, 1, &Hints::default())?;
    let mut cues = Cues::new(OFFSET)?;
    let mut heard = Vec::with_capacity(tracker.max_output(BLOCK));

    for block in drum_machine(12.0).chunks(BLOCK) {
        heard.clear();
        tracker.push(block, &mut heard)?;
        if let Some(beat) = cues.poll(tracker.pulse(), tracker.time()) {
            // A real callback must not print: pass this through a lock-free queue, such as rtrb's.
            let flash = if beat.is_downbeat() { "strobe" } else { "wash" };
            println!(
                "{:6.3} s: {flash} for the beat at {:.3} s",
                tracker.time(),
                beat.time
            );
        }
    }
    let pulse = tracker.pulse().expect("the drums are steady");
    println!("{:.1} BPM, confidence {:.2}", pulse.bpm, pulse.confidence);
    Ok(())
}

/// Stands in for a sound card: kick and snare in turn, at 120 BPM.
fn drum_machine(seconds: f32) -> Vec<f32> {
    let mut noise = fastrand::Rng::with_seed(1);
    let sample = |index| {
        let time = index as f32 / RATE as f32;
        let age = time % 0.5;
        let kick = (60.0 * (1.0 - (-age * 12.0).exp())).sin();
        let snare = noise.f32() - 0.5;
        (-age * 25.0).exp() * if time % 1.0 < 0.5 { kick } else { snare }
    };
    (0..(seconds * RATE as f32) as usize).map(sample).collect()
}
