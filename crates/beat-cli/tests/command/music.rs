//! What scripts rely on.

use std::{fs, path::Path};

use beat_io::Existing;

use crate::Folder;

const SAMPLE: &[u8] = include_bytes!("../../../beat-track/samples/groove.ogg");

impl Folder {
    /// Ten seconds at 100 frames a second: 120 BPM in four, from an upbeat.
    fn activations(&self, name: &str, [low, high]: [f32; 2]) -> &Self {
        let value = |is_high| if is_high { high } else { low };
        self.write(
            name,
            (0..1000)
                .map(|n| format!("{} {}\n", value(n % 50 == 25), value(n % 200 == 75)))
                .collect::<String>(),
        )
    }
}

#[test]
fn the_command_and_the_library_agree_on_any_threads_and_from_a_pipe() {
    let folder = Folder::new();
    folder.write("song.ogg", SAMPLE);
    let track = beat_track::track_file(folder.path("song.ogg"), &Default::default()).unwrap();
    let line = |beat: &beat_track::Beat| format!("{:.4}\t{}\n", beat.time, beat.position.unwrap());
    let expected: String = track.beats.iter().map(line).collect();
    assert!(track.beats.len() > 30);
    assert_eq!(folder.out("track song.ogg -j 1"), expected);
    assert_eq!(folder.out("track song.ogg -j 2"), expected);
    assert_eq!(folder.pipe("track -", SAMPLE).out, expected);
    assert_eq!(
        folder.out("tempo song.ogg"),
        format!("{:.3}\n", track.summary.bpm.unwrap())
    );

    // Uncompressed audio divides the work between the threads in another way.
    let mono = beat_track::read_mono(folder.path("song.ogg")).unwrap();
    beat_io::write_wav(
        folder.path("song.wav"),
        &mono.samples,
        1,
        mono.sample_rate,
        Existing::Keep,
    )
    .unwrap();
    assert_eq!(
        folder.json("track song.wav -j 2"),
        folder.json("track song.wav -j 1")
    );

    let advice = folder.run("activations song.ogg -o song.npy").errors;
    let options = advice.split_once("decode with ").unwrap().1.trim();
    folder.write("expected.beats", expected).write(
        "again.beats",
        folder.out(&format!("decode song.npy {options}")),
    );
    assert_eq!(
        folder.json("eval expected.beats again.beats")[0]["downbeat_f_measure"],
        1.0
    );
}

#[test]
fn a_batch_keeps_its_structure_names_bad_files_and_overwrites_nothing() {
    let folder = Folder::new();
    folder
        .write("in/a/song.ogg", SAMPLE)
        .write("in/a/cover.jpg", "x")
        .write("in/a/song.beats", "1.0\n");
    folder
        .write("in/b/empty.wav", "")
        .write("in/b/words.mp3", "words")
        .write("in/kept.ogg", SAMPLE)
        .write("out/kept.beats", "mine");
    for (name, length) in [("none.wav", 0), ("silent.wav", 80_000), ("silent.aiff", 10)] {
        beat_io::write_wav(
            folder.path("in").join(name),
            &vec![0.0; length],
            1,
            8000,
            Existing::Keep,
        )
        .unwrap();
    }
    let run = folder.run("track in -o out -j 2");
    assert_eq!((run.status, run.out.as_str()), (Some(1), ""));
    for named in [
        "empty.wav: is empty",
        "words.mp3: is not audio",
        "kept.beats: already exists",
        "3 of 7",
    ] {
        assert!(run.errors.contains(named), "{named}: {}", run.errors);
    }
    assert_eq!(
        folder.list("out"),
        [
            "a/song.beats",
            "kept.beats",
            "none.beats",
            "silent.aiff.beats",
            "silent.wav.beats"
        ]
    );
    assert_eq!(
        ["out/kept.beats", "out/none.beats", "out/silent.wav.beats"].map(|name| folder.read(name)),
        ["mine", "", ""]
    );

    let listed = folder.pipe(
        "track --files-from - --base in -o out --skip-existing",
        b"in/kept.ogg\r\nin/a/song.ogg\n",
    );
    assert_eq!(
        (
            listed.status,
            folder.read("out/kept.beats").as_str(),
            folder.list("out").len()
        ),
        (Some(0), "mine", 5)
    );
    folder.out("track in/kept.ogg -o out --force");
    assert_eq!(
        folder.read("out/kept.beats"),
        folder.read("out/a/song.beats")
    );
}

#[test]
fn json_has_a_line_for_each_input_and_plain_text_needs_a_folder() {
    let folder = Folder::new();
    folder
        .activations("b.txt", [0.01, 0.9])
        .activations("a.txt", [0.0, 0.0]);
    let records = folder.json("decode b.txt a.txt --fps 100 -j 2");
    assert_eq!(
        (&records[0]["file"], &records[1]["file"]),
        (&"b.txt".into(), &"a.txt".into())
    );
    assert!(
        (records[0]["bpm"].as_f64().unwrap() - 120.0).abs() < 0.01 && records[1]["bpm"].is_null()
    );
    assert_eq!(
        (
            &records[0]["beats"][0]["position"],
            &records[0]["beats"][1]["time"]
        ),
        (&4.into(), &0.75.into())
    );
    let refused = folder.run("decode b.txt a.txt --fps 100");
    assert!(refused.status == Some(1) && refused.out.is_empty() && refused.errors.contains("-o"));
}

#[test]
fn scales_hints_and_given_beats_reach_the_decoder() {
    let folder = Folder::new();
    folder
        .activations("p.txt", [0.01, 0.9])
        .activations("logits.txt", [-4.6, 2.2])
        .write("mine.beats", "0.26\n0.74\n1.25\n1.75\n2.25\n2.76\n");
    assert_eq!(
        folder.out("decode logits.txt --fps 100 --scale logit"),
        folder.out("decode p.txt --fps 100")
    );
    assert!(
        folder
            .run("decode logits.txt --fps 100")
            .errors
            .contains("frame 0")
    );
    assert_eq!(
        folder.out("decode p.txt --fps 100 --half").lines().count(),
        10
    );
    assert!(
        folder
            .out("decode p.txt --fps 100 --beats mine.beats")
            .starts_with("0.2600\t4\n0.7400\t1\n")
    );
    let errors = folder
        .run("decode p.txt --fps 100 --bpm 150 --max-bpm 120")
        .errors;
    assert!(errors.contains("150") && errors.contains("120"), "{errors}");
}

#[test]
fn eval_says_what_it_trims_and_scores_a_missing_estimate_zero() {
    let folder = Folder::new();
    folder
        .write("truth/a.beats", "1\n2\n4\n6\n7\n8.1\n10\n")
        .write("truth/b.txt", "6\n7\n")
        .write("truth/README.txt", "About these");
    folder.write("found/a.csv", "2\n4.2\n6.01\n7.02\n8\n9.5\n");
    let untrimmed = &folder.json("eval truth/a.beats found/a.csv --skip 0")[0];
    assert!(
        (untrimmed["f_measure"].as_f64().unwrap() - 0.4615).abs() < 1e-4
            && untrimmed["skip"] == 0.0
    );
    assert!(
        folder
            .out("eval truth/a.beats found/a.csv")
            .starts_with("# first 5 s trimmed\nf_measure           0.5000")
    );
    folder.refuses("eval truth fuond", "beat: fuond: ");
    let overall = &folder.json("eval truth found")[0];
    assert_eq!(
        (
            &overall["f_measure"],
            &overall["missing"][0],
            &overall["files"]
        ),
        (&0.25.into(), &"b".into(), &2.into())
    );
    assert!(
        folder
            .run("eval truth found")
            .errors
            .contains("b: has no estimate")
    );
}

#[test]
fn our_own_outputs_read_back() {
    let folder = Folder::new();
    folder.activations("p.txt", [0.01, 0.9]);
    let parsed = |format: &str| {
        beat_io::parse_beats(
            folder
                .out(&format!("decode p.txt --fps 100 -f {format}"))
                .as_bytes(),
        )
        .unwrap()
    };
    for format in [
        "csv",
        "json",
        "jsonl",
        "jams",
        "audacity",
        "sonic-visualiser",
    ] {
        assert_eq!(parsed(format), parsed("beats"), "{format}");
    }
}

#[test]
#[cfg(unix)]
fn a_hostile_name_stays_text() {
    let (folder, name) = (Folder::new(), "=1+1<b>&\"x\"\n.ogg");
    folder.write(name, SAMPLE);
    assert!(
        folder
            .out(&format!("track {name} -f csv"))
            .lines()
            .nth(1)
            .unwrap()
            .starts_with("\"./=1+1<b>&\"\"x\"\" .ogg\",")
    );
    assert!(folder.out("tempo .").ends_with("\t./=1+1<b>&\"x\" .ogg\n"));
    assert_eq!(folder.json(&format!("track {name}"))[0]["file"], name);
    for command in ["track -f rekordbox", "track -f fcpxml", "plot"] {
        let xml = folder.out(&format!("{command} {name}"));
        assert!(
            xml.contains("=1+1&lt;b&gt;&amp;&quot;x&quot; ") && !xml.contains("<b>"),
            "{xml}"
        );
    }
}

#[test]
fn an_output_never_replaces_its_input() {
    let folder = Folder::new();
    folder.write("song.wav", SAMPLE);
    assert_eq!(
        folder.run("clicks song.wav -o song.wav --force").status,
        Some(1)
    );
    folder.out("clicks song.wav -o .");
    assert!(Path::exists(&folder.path("song.clicks.wav")));
    assert_eq!(fs::read(folder.path("song.wav")).unwrap(), SAMPLE);
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let folder = Folder::new();
    folder
        .activations("p.txt", [0.01, 0.9])
        .write("a.beats", "1.0\n");
    for line in [
        "decode p.txt --fps 100",
        "decode p.txt --fps 100 -f rekordbox",
        "eval a.beats a.beats",
        "completions bash",
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = folder.command(line).stdout(writer).output().unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{line}: {output:?}"
        );
    }
}
