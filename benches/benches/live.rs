//! How long the live tracker takes over each 128-sample block.
//!
//! A callback is judged by its slowest blocks, so this prints percentiles, which criterion does not.

use std::{hint::black_box, time::Instant};

use beat_track::{Hints, Tracker, live::LiveTracker};

const BLOCK: usize = 128;
const SECONDS: usize = 120;

fn main() -> anyhow::Result<()> {
    println!("| input | mean | 99th percentile | 99.9th percentile | of the block's length |");
    println!("|---|---|---|---|---|");
    for (rate, name, gain) in [
        (44_100, "music", 1.0),
        (48_000, "music", 1.0),
        (48_000, "silence", 0.0),
    ] {
        let mut noise = fastrand::Rng::with_seed(1);
        let burst = |index: usize| (-((index / 2 % (rate / 2)) as f32) / 2000.0).exp();
        let stereo = (0..2 * rate * SECONDS).map(|index| gain * burst(index) * (noise.f32() - 0.5));
        let audio: Vec<f32> = stereo.collect();

        let mut tracker = LiveTracker::new(rate as u32, 2, &Hints::default())?;
        let mut beats = Vec::with_capacity(tracker.max_output(2 * BLOCK));
        let mut times = Vec::with_capacity(audio.len() / BLOCK);
        for block in audio.chunks_exact(2 * BLOCK) {
            let start = Instant::now();
            beats.clear();
            tracker.push(block, &mut beats)?;
            black_box(tracker.pulse());
            times.push(start.elapsed().as_secs_f64() * 1e6);
        }

        let mean = times.iter().sum::<f64>() / times.len() as f64;
        times.sort_by(f64::total_cmp);
        let [rare, rarest] = [100, 1000].map(|one_in| times[times.len() - times.len() / one_in]);
        let share = rarest * 1e-6 * rate as f64 / BLOCK as f64;
        println!(
            "| stereo {name}, {rate} Hz | {mean:.1} µs | {rare:.0} µs | {rarest:.0} µs | {:.1}% |",
            100.0 * share
        );
    }
    Ok(())
}
