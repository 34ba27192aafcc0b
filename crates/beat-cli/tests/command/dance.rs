//! `beat dance` and `beat sync`, and fine-tuning on dances.

use std::f64::consts::TAU;

use beat_pose::Pose;
use serde_json::{Value, json};

use crate::Folder;

const SECONDS: f64 = 12.0;

impl Folder {
    /// Keypoints at 30 frames a second, of someone who is lowest on every beat.
    fn dance(&self, name: &str, bpm: f64) -> &Self {
        let frame = |number: u32| {
            let dip = 15.0 * (TAU * bpm / 60.0 * f64::from(number) / 30.0).cos() as f32;
            let joints = Pose::STANDING
                .joints
                .map(|p| [300.0 + 100.0 * p.x, 400.0 + 100.0 * p.y + dip]);
            json!({ "keypoints": joints })
        };
        self.write(
            name,
            Value::from_iter((0..30 * SECONDS as u32).map(frame)).to_string(),
        )
    }

    fn beats(&self, name: &str, bpm: f64, first: f64) -> &Self {
        let times = (0..).map(|beat| first + f64::from(beat) * 60.0 / bpm);
        let lines = times
            .take_while(|&time| time < SECONDS)
            .map(|time| format!("{time}\n"));
        self.write(name, lines.collect::<String>())
    }

    fn number(&self, line: &str, key: &str) -> f64 {
        self.json(line)[0][key].as_f64().unwrap()
    }
}

#[test]
fn the_frame_rate_is_asked_for_and_sets_the_tempo() {
    let folder = Folder::new();
    folder.dance("take.json", 110.0).dance("still.json", 0.0);
    folder.refuses("dance take.json", "--fps");
    for (fps, bpm) in [("30", 110.0), ("24000/1001", 87.9), ("30 --live", 110.0)] {
        let found = folder.number(&format!("dance take.json --fps {fps}"), "bpm");
        assert!((found - bpm).abs() < 1.0, "{found} at {fps}");
    }
    assert_eq!(folder.out("dance still.json --fps 30"), "");
}

#[test]
fn sync_tells_a_shift_and_another_tempo_from_the_right_music() {
    let folder = Folder::new();
    folder
        .dance("take.json", 120.0)
        .beats("right.beats", 120.0, 0.0);
    folder
        .beats("early.beats", 120.0, 0.3)
        .beats("slow.beats", 115.0, 0.0);
    let sync = |music| {
        folder
            .json(&format!("sync take.json {music}.beats --fps 30"))
            .remove(0)
    };
    let [right, early, slow] = ["right", "early", "slow"].map(sync);
    assert_eq!(
        [&right, &early, &slow].map(|report| report["in_sync"] == true),
        [true, false, false]
    );
    assert!(
        (early["offset"].as_f64().unwrap() - 0.2).abs() < 0.05,
        "{early}"
    );
    assert!(
        (slow["tempo_ratio"].as_f64().unwrap() - 120.0 / 115.0).abs() < 0.005,
        "{slow}"
    );

    let text = folder.out("sync take.json right.beats --fps 30 --video $(a);b.mp4");
    assert!(
        text.contains("whole beats") && text.contains("'./$(a);b.mp4'"),
        "{text}"
    );
}

#[test]
fn fine_tuning_moves_the_beat_of_a_dance() {
    let folder = Folder::new();
    for bpm in [100.0, 108.0, 116.0, 124.0, 132.0] {
        folder.dance(&format!("dances/{bpm}.json"), bpm);
        folder.beats(&format!("dances/{bpm}.txt"), bpm, 30.0 / bpm);
    }
    folder.out("finetune dances --dance --fps 30/1 -o tuned --steps 80");
    folder
        .dance("new.json", 112.0)
        .beats("new.beats", 112.0, 30.0 / 112.0);
    let score = |options| {
        folder.write(
            "found.beats",
            folder.out(&format!("dance new.json --fps 30{options}")),
        );
        folder.number("eval new.beats found.beats --skip 1", "f_measure")
    };
    assert!(score("") < 0.2 && score(" --model tuned") > 0.9);
}
