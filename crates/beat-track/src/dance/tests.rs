//! The bundled models on made-up figures.

use std::f64::consts::TAU;

use beat_core::{Beat, Hints, Level, Track};
use beat_pose::{Dancer, Keypoint, Pose, follow};
use fastrand::Rng;

use super::{DanceOptions, track_poses};

const TORSO: f32 = 100.0;
/// Of a person, in torso lengths.
const HEIGHT: f32 = 3.3;

/// Someone at `x` who is lowest on every beat; a tempo of 0 stands still.
fn figure(x: f32, bpm: f64, time: f64) -> Pose {
    let dip = 0.15 * (TAU * bpm / 60.0 * time).cos() as f32;
    Pose::STANDING.map(|p| Keypoint::new(x + TORSO * p.x, 400.0 + TORSO * (p.y + dip), 0.9))
}

fn film(seconds: f64, fps: f64, pose: impl FnMut(f64) -> Pose) -> Vec<Pose> {
    (0..(seconds * fps) as u32)
        .map(|frame| f64::from(frame) / fps)
        .map(pose)
        .collect()
}

/// Adds noise with a standard deviation of 1% of the body's height.
fn noisy(pose: Pose, rng: &mut Rng) -> Pose {
    let mut noise = || 0.01 * HEIGHT * TORSO * ((0..12).map(|_| rng.f32()).sum::<f32>() - 6.0);
    pose.map(|p| Keypoint::new(p.x + noise(), p.y + noise(), p.confidence))
}

fn track(poses: &[Pose], fps: f64, live: bool) -> Track {
    track_poses(
        poses,
        fps,
        &DanceOptions {
            live,
            ..DanceOptions::default()
        },
    )
    .unwrap()
}

fn assert_on_the_beat(track: &Track, bpm: f64) {
    assert!(
        track
            .summary
            .bpm
            .is_some_and(|found| (found / bpm - 1.0).abs() < 0.01),
        "{bpm}: {:?}",
        track.summary
    );
    for count in track
        .beats
        .iter()
        .filter(|beat| beat.time > 3.0)
        .map(|beat| beat.time * bpm / 60.0)
    {
        assert!(
            (count - count.round()).abs() * 60.0 / bpm < 0.07,
            "{bpm}: {count}"
        );
    }
}

#[test]
fn a_bounce_is_tracked_at_any_tempo_and_frame_rate() {
    for (bpm, fps) in [
        (65.0, 24.0),
        (90.0, 120.0),
        (123.5, 29.97),
        (150.0, 15.0),
        (180.0, 60.0),
    ] {
        let track = track(
            &film(12.0, fps, |time| figure(300.0, bpm, time)),
            fps,
            false,
        );
        assert_on_the_beat(&track, bpm);
        assert!((track.beats.len() as f64 - bpm / 5.0).abs() <= 1.5);
    }
}

#[test]
fn noise_neither_makes_beats_nor_hides_them() {
    let mut rng = Rng::with_seed(1);
    for live in [false, true] {
        let mut filmed = |bpm| {
            track(
                &film(20.0, 30.0, |time| noisy(figure(300.0, bpm, time), &mut rng)),
                30.0,
                live,
            )
        };
        assert_eq!(filmed(0.0).beats, []);
        let bouncing = filmed(110.0);
        assert_on_the_beat(&bouncing, 110.0);
        assert!(bouncing.summary.confidence > Some(0.5));
    }
}

#[test]
fn nobody_or_too_little_gives_no_beats() {
    for live in [false, true] {
        for poses in [
            vec![],
            vec![Pose::STANDING],
            vec![Pose::STANDING; 200],
            vec![Pose::MISSED; 200],
        ] {
            assert_eq!(track(&poses, 30.0, live).beats, [], "{} poses", poses.len());
        }
    }
}

#[test]
fn the_order_of_people_is_not_movement() {
    let two = |frame| {
        [(200.0, 100.0), (500.0, 130.0)]
            .map(|(x, bpm)| figure(x, bpm, f64::from(frame) / 30.0))
            .to_vec()
    };
    let mut frames: Vec<_> = (0..600).map(two).collect();
    let tracked =
        |frames: &[Vec<Pose>], dancer| track(&follow(frames, 30.0, dancer).unwrap(), 30.0, false);
    let in_order = tracked(&frames, Dancer::Main);
    let mut rng = Rng::with_seed(2);
    frames.iter_mut().for_each(|people| rng.shuffle(people));
    assert_eq!(tracked(&frames, Dancer::Main), in_order);
    for (place, bpm) in [(1, 100.0), (2, 130.0)] {
        assert_on_the_beat(
            &tracked(&frames, Dancer::FromLeft(place.try_into().unwrap())),
            bpm,
        );
    }
}

#[test]
fn dropped_frames_move_no_beat() {
    let mut poses = film(20.0, 30.0, |time| figure(300.0, 120.0, time));
    poses[32..48].fill(Pose::MISSED);
    assert_on_the_beat(&track(&poses, 30.0, false), 120.0);
}

#[test]
fn beats_stop_with_the_dancer_and_follow_a_new_tempo() {
    let bpm = |time| [120.0, 0.0, 90.0][time as usize / 10];
    let beats = track(
        &film(30.0, 30.0, |time| figure(300.0, bpm(time), time)),
        30.0,
        false,
    )
    .times();
    let count = |from, to| {
        beats
            .iter()
            .filter(|time| (from..to).contains(*time))
            .count()
    };
    assert_eq!(
        [count(0.25, 9.25), count(11.5, 18.5), count(21.0, 29.0)],
        [18, 0, 12]
    );
}

#[test]
fn hints_set_the_level() {
    let hints = Hints {
        level: Some(Level::Half),
        ..Hints::default()
    };
    let poses = film(15.0, 30.0, |time| figure(300.0, 130.0, time));
    let track = track_poses(
        &poses,
        30.0,
        &DanceOptions {
            hints,
            ..DanceOptions::default()
        },
    )
    .unwrap();
    assert!((track.summary.bpm.unwrap() - 65.0).abs() < 1.0);
}

#[test]
fn chunking_and_reuse_change_nothing() {
    let mut rng = Rng::with_seed(3);
    let poses = film(25.0, 25.0, |time| {
        noisy(figure(300.0, 104.0, time), &mut rng)
    });
    for live in [false, true] {
        let mut tracker = DanceOptions {
            live,
            ..DanceOptions::default()
        }
        .tracker(25.0)
        .unwrap();
        let whole = tracker.track(&poses).unwrap().beats;
        tracker.reset();
        let mut pieces = Vec::new();
        for chunk in poses.chunks(7) {
            tracker.push(chunk, &mut pieces).unwrap();
        }
        tracker.finish(&mut pieces).unwrap();
        assert_eq!(pieces, whole);
    }
}

#[test]
fn live_beats_come_within_a_tenth_of_a_second() {
    for fps in [24.0, 30.0, 60.0] {
        let mut tracker = DanceOptions {
            live: true,
            ..DanceOptions::default()
        }
        .tracker(fps)
        .unwrap();
        let (mut beats, mut count) = (Vec::<Beat>::new(), 0);
        for (frame, pose) in film(12.0, fps, |time| figure(300.0, 117.0, time))
            .into_iter()
            .enumerate()
        {
            tracker.push(&[pose], &mut beats).unwrap();
            for beat in beats.drain(..) {
                assert!(
                    frame as f64 / fps - beat.time <= 0.1,
                    "{beat:?} came at frame {frame} of {fps}"
                );
                count += 1;
            }
        }
        assert!(count > 17, "{count}");
        assert!((tracker.pulse().unwrap().bpm - 117.0).abs() < 3.0);
    }
}
