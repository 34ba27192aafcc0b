use std::f64::consts::TAU;

use beat_pose::{Keypoint, Pose};
use beat_track::{bundled::dance_model, dance::phase::CLASSES};

use super::paper::{Sequences, System, split_within};
use super::*;
use crate::{Dataset, Rng, Trainer};

/// Ten seconds at 30 frames/s of a figure that is lowest at 120 BPM, `late` seconds after the beat.
fn bounce(late: f64) -> Vec<Pose> {
    let dip = |frame| 20.0 * (TAU * 2.0 * (f64::from(frame) / 30.0 - late)).cos() as f32;
    let pose = |dip: f32| {
        Pose::STANDING.map(|p| Keypoint::new(300.0 + 100.0 * p.x, 300.0 + 100.0 * p.y + dip, 1.0))
    };
    (0..300).map(dip).map(pose).collect()
}

fn beats() -> Vec<f64> {
    (0..20).map(|beat| f64::from(beat) / 2.0).collect()
}

fn take(late: f64) -> Take {
    Take::from_poses(&bounce(late), 30.0, beats()).unwrap()
}

#[test]
fn targets_keep_time_with_the_movement_under_every_augmentation() {
    let (take, model) = (take(0.0), recipe::untrained(false, 1).unwrap());
    let dances = Dances::new([&take], &model).unwrap();
    let mut rng = Rng::with_seed(1);
    // The shoulders' fall, summed against the cosine and the sine of the target phase.
    let (mut cos, mut sin) = (0.0, 0.0);
    for _ in 0..100 {
        let example = dances.draw(&mut rng).unwrap();
        assert!(
            example.frames(&model).is_ok()
                && example.features.iter().all(|value| value.is_finite())
        );
        for (frame, target) in example
            .features
            .chunks(128)
            .zip(example.heads[0].targets.chunks(CLASSES))
        {
            for (class, share) in target.iter().enumerate() {
                let (fall, angle) = (
                    f64::from(share * (frame[4] + frame[68])),
                    TAU * class as f64 / 16.0,
                );
                (cos, sin) = (cos + fall * angle.cos(), sin + fall * angle.sin());
            }
        }
    }
    // A tenth of a radian is 8 ms. Cameras that follow the dancer make the fall a little early.
    assert!(sin < 0.0 && (cos / sin).abs() < 0.1, "{cos} {sin}");
}

#[test]
fn a_late_dancers_lag_is_found() {
    let model = dance_model().unwrap();
    let [punctual, late] = [0.0, 0.06].map(|late| recipe::lag(&model, &take(late)).unwrap());
    assert!((late - punctual - 0.06).abs() < 0.02, "{punctual} {late}");
}

#[test]
fn the_papers_tcn_learns_a_bounce() {
    let take = take(0.0);
    let sequences = Sequences::new(vec![&take]).unwrap();
    let settings = crate::Settings {
        batch: 1,
        ..System::Tcn.settings(0.05, 1)
    };
    let mut trainer = Trainer::new(&System::Tcn.untrained(1).unwrap(), settings).unwrap();
    for _ in 0..40 {
        trainer.step(&sequences).unwrap();
    }
    assert!(sequences.score(trainer.model()).unwrap().f_measure > 0.9);
}

#[test]
fn the_papers_splits_share_out_every_group() {
    let groups: Vec<usize> = (0..60).map(|item| item % 3).collect();
    for (part, count) in split_within(&groups, 1).iter().zip([14, 4, 2]) {
        assert!(
            (0..3).all(|group| part.iter().filter(|&&item| groups[item] == group).count() == count)
        );
    }
}
