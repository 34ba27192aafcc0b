//! `beat finetune`, `beat train` and `beat import`, as a user runs them.

use std::fs;
use std::path::Path;
use std::process::Command;

use beat_io::Existing;

const RATE: u32 = 8_000;
const SECONDS: f64 = 12.0;

/// Whether the command succeeded, its standard output and its standard error.
fn beat(folder: &Path, line: &str) -> (bool, String, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_beat"))
        .current_dir(folder)
        .args(line.split(' '))
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (
        output.status.success(),
        text(output.stdout),
        text(output.stderr),
    )
}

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
fn off_beat_music() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for bpm in [100, 108, 116, 124, 132] {
        let ticks = kicks_and_ticks(&folder.path().join(format!("music/{bpm}.wav")), bpm.into());
        let labels: String = ticks.iter().map(|time| format!("{time}\n")).collect();
        fs::write(folder.path().join(format!("music/{bpm}.txt")), labels).unwrap();
    }
    folder
}

fn f_measure(folder: &Path, truth: &[f64], line: &str) -> f64 {
    let (ok, beats, errors) = beat(folder, line);
    assert!(ok, "{errors}");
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
    let folder = folder.path();
    kicks_and_ticks(&folder.join("music/unlabelled.wav"), 90.0);
    let labels = fs::read_to_string(folder.join("music/100.txt")).unwrap();
    fs::write(folder.join("music/100.txt"), labels + "12.3\n12.9\n").unwrap();

    let (ok, verdict, notes) = beat(folder, "finetune music -o tuned --steps 60");
    assert!(
        ok && verdict.contains("before") && !verdict.contains("did not help"),
        "{verdict}{notes}"
    );
    assert!(
        notes.contains("unlabelled.wav: left out") && notes.contains("100.txt: 2 of its"),
        "{notes}"
    );
    let ticks = kicks_and_ticks(&folder.join("new.wav"), 112.0);
    assert!(f_measure(folder, &ticks, "track new.wav") < 0.7);
    assert!(f_measure(folder, &ticks, "track new.wav --model tuned") > 0.9);

    let tuned = beat_track::network::load(folder.join("tuned")).unwrap();
    assert_eq!(
        tuned.description().licence,
        beat_track::bundled::default_model()
            .unwrap()
            .description()
            .licence
    );
    assert_eq!(tuned.description().suggests.min_bpm, Some(83.0));
    let (ok, _, errors) = beat(folder, "finetune music -o tuned");
    assert!(!ok && errors.contains("--force"), "{errors}");
}

#[test]
fn training_from_nothing_logs_its_scores_and_gives_a_model_that_tracks() {
    let folder = off_beat_music();
    let folder = folder.path();
    fs::write(
        folder.join("run.toml"),
        "steps = 60\nbatch = 2\nvalidate_every = 30\n",
    )
    .unwrap();
    let (ok, _, errors) = beat(folder, "train music -o mine --config run.toml");
    assert!(ok, "{errors}");
    assert_eq!(
        fs::read_to_string(folder.join("mine.log"))
            .unwrap()
            .matches("beat_f\":")
            .count(),
        4
    );
    assert!(!folder.join("mine.checkpoint").exists());
    let ticks = kicks_and_ticks(&folder.join("new.wav"), 112.0);
    assert!(f_measure(folder, &ticks, "track new.wav --model mine") > 0.9);
    assert!(
        !beat(folder, "track new.wav --model mine").1.contains('\t'),
        "no bars were labelled"
    );
}

#[test]
fn faults_stop_the_work_with_their_cause() {
    let folder = off_beat_music();
    let folder = folder.path();
    fs::create_dir(folder.join("empty")).unwrap();
    fs::write(folder.join("run.toml"), "learning_rat = 0.1\n").unwrap();
    fs::write(folder.join("music/116.txt"), "0.5\n1.0\nlate\n2.0\n").unwrap();
    for (line, cause) in [
        ("train empty -o model", "holds 0 audio files"),
        ("finetune music -o model", "116.txt: line 3"),
        ("train music -o model --config run.toml", "learning_rat"),
        ("train music -o model --resume", "model.checkpoint"),
        ("import run.toml -o model", "run.toml: the file is neither"),
        ("track music/100.wav --model run.toml", "not a model file"),
    ] {
        let (ok, _, errors) = beat(folder, line);
        assert!(!ok && errors.contains(cause), "{line}: {errors}");
    }
    assert!(!folder.join("model").exists());
}
