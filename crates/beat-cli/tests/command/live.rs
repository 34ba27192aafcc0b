//! `beat live` end to end, through real pipes and a real socket.

use std::{
    io::{BufRead, BufReader, Write},
    net::UdpSocket,
    process::{Child, Command, Output, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use rosc::{OscPacket, OscType};

const RATE: usize = 44_100;
/// Long enough for any machine; it only keeps a failing test from hanging.
const PATIENCE: Duration = Duration::from_secs(30);

/// Clicks at 120 BPM from 0.25 s.
fn clicks(seconds: usize) -> Vec<i16> {
    let click = |index| {
        let age = ((index + RATE / 4) % (RATE / 2)) as f64 / RATE as f64;
        (16_000.0 * (std::f64::consts::TAU * 1000.0 * age).sin() * (-age * 300.0).exp()) as i16
    };
    (0..seconds * RATE).map(click).collect()
}

fn raw(samples: &[i16]) -> Vec<u8> {
    samples
        .iter()
        .flat_map(|sample| sample.to_le_bytes())
        .collect()
}

fn spawn(options: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_beat"));
    command.arg("live").args(options);
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command.spawn().unwrap()
}

fn feed(mut child: Child, input: &[u8]) -> (Output, String) {
    // The command may rightly stop reading.
    drop(child.stdin.take().unwrap().write_all(input));
    let output = child.wait_with_output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr).into_owned();
    (output, message)
}

fn off_the_beat(time: f64) -> f64 {
    (time.rem_euclid(0.5) - 0.25).abs()
}

#[test]
fn each_beat_comes_out_within_the_latency_while_the_pipe_is_open() {
    let mut child = spawn(&[]);
    let (mut stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let (sender, times) = mpsc::channel();
    thread::spawn(move || {
        for line in BufReader::new(stdout).lines().map(Result::unwrap) {
            let _ = sender.send(line.split('\t').next().unwrap().parse::<f64>().unwrap());
        }
    });
    // Blocks of 10 ms. Nothing more is sent, 0.1 s after a beat, until that beat has come back.
    for (index, block) in raw(&clicks(10)).chunks(2 * RATE / 100).enumerate() {
        stdin.write_all(block).unwrap();
        if index > 400 && index % 50 == 35 {
            let wanted = index as f64 / 100.0 - 0.1;
            let mut given = std::iter::from_fn(|| times.recv_timeout(PATIENCE).ok());
            let time = given.find(|&time| time > wanted - 0.1).unwrap();
            assert!((time - wanted).abs() < 0.02, "{time}");
        }
    }
    drop(stdin);
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("the input ended after 10.0 s"));
}

#[test]
fn predicted_beats_reach_an_osc_receiver_before_their_audio_is_sent() {
    let receiver = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = receiver.local_addr().unwrap().to_string();
    let mut child = spawn(&[
        "--osc",
        &address,
        "--osc-path",
        "/show/beat",
        "--offset",
        "-150",
    ]);
    let mut stdin = child.stdin.take().unwrap();
    let receive = |wait| {
        let mut bytes = [0; 256];
        receiver.set_read_timeout(Some(wait)).unwrap();
        let length = receiver.recv(&mut bytes).ok()?;
        let OscPacket::Message(message) = rosc::decoder::decode_udp(&bytes[..length]).unwrap().1
        else {
            panic!("a bundle")
        };
        let [
            OscType::Int(1..=4),
            OscType::Float(bpm),
            OscType::Float(0.0..=1.0),
            OscType::Float(time),
        ] = message.args[..]
        else {
            panic!("{message:?}")
        };
        assert_eq!(message.addr, "/show/beat");
        Some((bpm, f64::from(time)))
    };

    // Five seconds at once to lock on, then two in real time.
    let audio = raw(&clicks(7));
    let (lead_in, rest) = audio.split_at(5 * 2 * RATE);
    stdin.write_all(lead_in).unwrap();
    while receive(PATIENCE).unwrap().1 < 4.5 {}
    let start = Instant::now();
    for (index, block) in (0u32..).zip(rest.chunks(2 * RATE / 100)) {
        thread::sleep((Duration::from_millis(10) * index).saturating_sub(start.elapsed()));
        stdin.write_all(block).unwrap();
        // The audio sent so far ends 120 ms before a beat.
        if index % 50 == 12 {
            let (bpm, time) = receive(PATIENCE).unwrap();
            assert!(
                (time - 5.13 - f64::from(index) / 100.0).abs() < 0.03,
                "{time}"
            );
            assert!((bpm - 120.0).abs() < 1.0, "{bpm}");
        }
    }
    drop(stdin);
    assert!(child.wait().unwrap().success());
}

#[test]
fn every_encoding_and_a_wav_stream_give_the_same_json() {
    let samples = clicks(6);
    let (plain, _) = feed(spawn(&["--format", "json"]), &raw(&samples));
    let last = plain.stdout.lines().last().unwrap().unwrap();
    let last: serde_json::Value = serde_json::from_str(&last).unwrap();
    let [time, bpm, next] = ["time", "bpm", "next"].map(|key| last[key].as_f64().unwrap());
    assert!(off_the_beat(time) < 0.02 && off_the_beat(next) < 0.02 && (bpm - 120.0).abs() < 1.0);
    assert!(
        last["position"].is_u64() && last["confidence"].is_f64(),
        "{last}"
    );

    let each = |bytes: fn(i16) -> Vec<u8>| samples.iter().copied().flat_map(bytes).collect();
    let mut wav = std::io::Cursor::new(Vec::new());
    let spec = hound::WavSpec {
        channels: 1,
        sample_rate: RATE as u32,
        bits_per_sample: 16,
        sample_format: hound::SampleFormat::Int,
    };
    let mut writer = hound::WavWriter::new(&mut wav, spec).unwrap();
    samples
        .iter()
        .for_each(|&sample| writer.write_sample(sample).unwrap());
    writer.finalize().unwrap();
    let inputs: [(&str, Vec<u8>); 5] = [
        ("--channels=2", each(|s| s.to_le_bytes().repeat(2))),
        (
            "--encoding=s24le",
            each(|s| (i32::from(s) << 16).to_le_bytes()[1..].into()),
        ),
        (
            "--encoding=s32le",
            each(|s| (i32::from(s) << 16).to_le_bytes().into()),
        ),
        (
            "--encoding=f32le",
            each(|s| (f32::from(s) / 32_768.0).to_le_bytes().into()),
        ),
        ("--rate=8000", wav.into_inner()),
    ];
    for (option, input) in inputs {
        let (output, message) = feed(spawn(&["--format", "json", option]), &input);
        assert!(output.stdout == plain.stdout, "{option}: {message}");
    }
}

#[test]
fn a_closed_output_or_an_empty_input_ends_it_with_a_message() {
    let mut child = spawn(&[]);
    drop(child.stdout.take());
    let (output, message) = feed(child, &raw(&clicks(20)));
    assert!(
        output.status.success() && message.contains("the output was closed"),
        "{message}"
    );

    let (output, message) = feed(spawn(&[]), &[0]);
    assert!(
        output.status.success() && output.stdout.is_empty(),
        "{message}"
    );
    assert!(
        message.contains("the input ended after 0.0 s and 0 beats"),
        "{message}"
    );
}

#[test]
fn bad_settings_and_bad_samples_are_named() {
    for (options, cause) in [
        (&["--osc", "9000"][..], "give a host and a port"),
        (&["--osc", "127.0.0.1:0"], "give a host and a port"),
        (&["--offset", "-9000"], "give an offset"),
        (&["--latency", "nan"], "latency"),
        (&["--min-bpm", "150", "--max-bpm", "90"], "150 BPM"),
        (&["--rate", "3"], "3 Hz"),
        (&["--decoder", "madmom-beats"], "cannot run live"),
        (&["--encoding", "f32le"], "sample"),
    ] {
        let (output, message) = feed(spawn(options), &[0xff; 64]);
        assert!(
            !output.status.success() && message.contains(cause),
            "{options:?}: {message}"
        );
    }
}
