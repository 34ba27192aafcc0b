//! How well a dance is told from one that is out of sync.

use anyhow::Result;
use beat_core::Beat;
use beat_track::dance::{Alignment, DanceOptions, track_poses};
use beat_train::Rng;

use crate::aist::{FPS, Sequence};
use crate::score::mean;

pub fn run(sequences: &[Sequence]) -> Result<()> {
    println!(
        "| dances | median offset error | within 70 ms | true beats accepted | half a beat caught | 3% of tempo caught |"
    );
    println!("|---|---|---|---|---|---|");
    let mut rng = Rng::with_seed(1);
    for (name, advanced) in [("basic", false), ("advanced", true)] {
        let (mut errors, mut verdicts) = (Vec::new(), [(); 3].map(|()| Vec::new()));
        for sequence in sequences
            .iter()
            .filter(|sequence| sequence.left_out && sequence.is_advanced() == advanced)
        {
            let (take, period) = (&sequence.take, 60.0 / sequence.entry.bpm);
            let times = (0..(take.duration() * FPS) as u32).map(|frame| f64::from(frame) / FPS);
            let dance =
                track_poses(&take.seen_from_front(times), FPS, &DanceOptions::default())?.beats;
            // Stretching about the middle leaves no offset to give it away.
            let against = |shift: f64, stretch: f64| {
                let middle = take.duration() / 2.0;
                let moved = |beat: &f64| Beat::at(middle + (beat - middle) * stretch + shift);
                Alignment::between(&dance, &take.beats().iter().map(moved).collect::<Vec<_>>()).ok()
            };
            // A dance with too few beats to compare counts as wrong everywhere.
            let says = |found: Option<Alignment>, in_sync| {
                f64::from(found.is_some_and(|found| found.in_sync == in_sync))
            };
            verdicts[0].push(says(against(0.0, 1.0), true));
            verdicts[1].push(says(against(period / 2.0, 1.0), false));
            verdicts[2].extend([0.97, 1.03].map(|stretch| says(against(0.0, stretch), false)));
            let shift = (rng.f64() - 0.5) * period;
            let beats_off =
                against(shift, 1.0).map_or(0.5, |found| (found.offset + shift) / period);
            errors.push((beats_off - beats_off.round()).abs() * period);
        }
        errors.sort_by(f64::total_cmp);
        let close = errors.partition_point(|&error| error <= 0.07) as f64 / errors.len() as f64;
        let shares = [
            close,
            mean(&verdicts[0]),
            mean(&verdicts[1]),
            mean(&verdicts[2]),
        ];
        println!(
            "| {} {name} | {:.0} ms | {} |",
            errors.len(),
            1e3 * errors.get(errors.len() / 2).unwrap_or(&f64::NAN),
            shares
                .map(|share| format!("{:.0}%", 100.0 * share))
                .join(" | ")
        );
    }
    Ok(())
}
