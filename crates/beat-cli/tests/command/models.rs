//! `beat finetune`, `beat train` and `beat import`, as a user runs them.

use std::path::Path;

use beat_io::Existing;

use crate::{Folder, Run};

const RATE: u32 = 8_000;
const SECONDS: f64 = 12.0;

/// Writes kicks with softer ticks between them, and gives the times of the ticks.
fn kicks_and_ticks(path: &Path, bpm: f64) -> Vec<f64> {
    let (period, mut rng) = (60.0 / bpm, fastrand::Rng::with_seed(1));
    let sample = |n: u32| {
        let time = f64::from(n) / f64::from(RATE);
        let (kick, tick) = (time % period, (time + period / 2.0) % period);
        (0.7 * (450.0 * kick).sin() * (-25.0 * kick).exp()
            + 0.1 * (rng.f64() - 0.5) * (-90.0 * tick).exp()) as f32
    };
    let samples: Vec<f32> = (0..SECONDS as u32 * RATE).map(sample).collect();
    beat_io::write_wav(path, &samples, 1, RATE, Existing::Keep).unwrap();
    (0..)
        .map(|n| (f64::from(n) + 0.5) * period)
        .take_while(|&time| time < SECONDS)
        .collect()
}

/// A folder `music` whose labels are on the off-beats, and have no bars.
fn off_beat_music() -> Folder {
    let folder = Folder::new();
    for bpm in [100, 108, 116, 124, 132] {
        let ticks = kicks_and_ticks(&folder.path(&format!("music/{bpm}.wav")), bpm.into());
        let labels: String = ticks.iter().map(|time| format!("{time}\n")).collect();
        folder.write(&format!("music/{bpm}.txt"), labels);
    }
    folder
}

fn f_measure(folder: &Folder, truth: &[f64], line: &str) -> f64 {
    let beats = folder.out(line);
    let found: Vec<f64> = beat_io::parse_beats(beats.as_bytes())
        .unwrap()
        .iter()
        .map(|beat| beat.time)
        .collect();
    beat_eval::f_measure(truth, &found).unwrap()
}

#[test]
fn fine_tuning_teaches_a_convention_and_names_what_it_leaves_out() {
    let folder = off_beat_music();
    kicks_and_ticks(&folder.path("music/unlabelled.wav"), 90.0);
    let labels = folder.read("music/100.txt");
    folder.write("music/100.txt", labels + "12.3\n12.9\n");

    let Run {
        status,
        out: verdict,
        errors: notes,
    } = folder.run("finetune music -o tuned --steps 60");
    assert!(
        status == Some(0) && verdict.contains("before") && !verdict.contains("did not help"),
        "{verdict}{notes}"
    );
    assert!(
        notes.contains("unlabelled.wav: left out") && notes.contains("100.txt: 2 of its"),
        "{notes}"
    );
    let ticks = kicks_and_ticks(&folder.path("new.wav"), 112.0);
    assert!(f_measure(&folder, &ticks, "track new.wav") < 0.7);
    assert!(f_measure(&folder, &ticks, "track new.wav --model tuned") > 0.9);

    let tuned = beat_track::network::load(folder.path("tuned")).unwrap();
    assert_eq!(
        tuned.description().licence,
        beat_track::bundled::default_model()
            .unwrap()
            .description()
            .licence
    );
    assert_eq!(tuned.description().suggests.min_bpm, Some(83.0));
    folder.refuses("finetune music -o tuned", "--force");
}

#[test]
fn training_from_nothing_logs_its_scores_and_gives_a_model_that_tracks() {
    let folder = off_beat_music();
    folder.write("run.toml", "steps = 60\nbatch = 2\nvalidate_every = 30\n");
    folder.out("train music -o mine --config run.toml");
    assert_eq!(folder.read("mine.log").matches("beat_f\":").count(), 4);
    assert!(!folder.path("mine.checkpoint").exists());
    let ticks = kicks_and_ticks(&folder.path("new.wav"), 112.0);
    assert!(f_measure(&folder, &ticks, "track new.wav --model mine") > 0.9);
    assert!(
        !folder.out("track new.wav --model mine").contains('\t'),
        "no bars were labelled"
    );
}

#[test]
fn faults_stop_the_work_with_their_cause() {
    let folder = off_beat_music();
    std::fs::create_dir(folder.path("empty")).unwrap();
    folder.write("run.toml", "learning_rat = 0.1\n");
    folder.write("music/116.txt", "0.5\n1.0\nlate\n2.0\n");
    for (line, cause) in [
        ("train empty -o model", "holds 0 audio files"),
        ("finetune music -o model", "116.txt: line 3"),
        ("train music -o model --config run.toml", "learning_rat"),
        ("train music -o model --resume", "model.checkpoint"),
        ("import run.toml -o model", "run.toml: the file is neither"),
        ("track music/100.wav --model run.toml", "not a model file"),
    ] {
        folder.refuses(line, cause);
    }
    assert!(!folder.path("model").exists());
}
