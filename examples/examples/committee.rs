//! Lets three different trackers vote, and scores the winner against the truth.

use beat_eval::{BeatScores, STANDARD_SKIP};
use beat_track::{Hints, Tracker, committee::Committee, presets::TrackerPreset};

const RATE: u32 = 22_050;

fn main() -> anyhow::Result<()> {
    // Replace these with your own mono samples and annotated times.
    let truth: Vec<f64> = (0..40).map(|n| 0.25 + 0.5 * f64::from(n)).collect();
    let mut audio = vec![0.0; 20 * RATE as usize];
    for time in &truth {
        audio[(time * f64::from(RATE)) as usize] = 1.0;
    }

    let members = [
        TrackerPreset::Default,
        TrackerPreset::Degara,
        TrackerPreset::Ibt,
    ]
    .into_iter()
    .map(|preset| preset.build(RATE, &Hints::default()))
    .collect::<Result<_, _>>()?;
    let track = Committee::new(members)?.track(&audio)?;

    let scores = BeatScores::new(&truth, &track.times(), STANDARD_SKIP)?;
    println!(
        "mutual agreement {:.2}",
        track.summary.confidence.unwrap_or(0.0)
    );
    println!(
        "F-measure {:.2}, CMLt {:.2}",
        scores.f_measure, scores.cml_t
    );
    Ok(())
}
