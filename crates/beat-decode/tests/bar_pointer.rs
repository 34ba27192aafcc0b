//! The bar-pointer decoder, on activations made from known beats.

use beat_core::Lookahead;
use beat_decode::{
    Activation, Anchor, BarPointer, Beat, Decoder, Error, Hints, Level, Scale, Spec, Track,
    find_downbeats,
};
use proptest::prelude::*;

/// Activations under construction, and the beats that are in them.
struct Piece {
    spec: Spec,
    frames: Vec<Activation>,
    beats: Vec<Beat>,
}

impl Piece {
    fn new(seconds: f64, fps: f64) -> Self {
        let spec = Spec {
            downbeats: true,
            ..Spec::new(fps)
        };
        Self {
            spec,
            frames: vec![Activation::default(); (seconds * fps) as usize],
            beats: Vec::new(),
        }
    }

    /// Adds a triangular peak, as networks are trained to give.
    fn peak(&mut self, time: f64, beat: f32, downbeat: f32) {
        let (centre, reach) = (self.spec.frame_at(time), (0.04 * self.spec.fps).max(1.5));
        for n in (centre - reach) as usize..self.frames.len().min((centre + reach) as usize + 1) {
            let shape = (1.0 - (n as f64 - centre).abs() / reach).max(0.0) as f32;
            let frame = &mut self.frames[n];
            *frame = [
                frame.beat.max(shape * beat),
                frame.downbeat.max(shape * downbeat),
            ]
            .into();
        }
    }

    /// Adds bars of these lengths.
    fn play(mut self, start: f64, bpm: f64, bars: &[u8]) -> Self {
        let positions = bars.iter().flat_map(|&length| 1..=length);
        for (n, position) in positions.enumerate() {
            let time = start + n as f64 * 60.0 / bpm;
            self.peak(time, 0.8, if position == 1 { 0.7 } else { 0.04 });
            self.beats.push(Beat::at(time).with_position(position));
        }
        self
    }

    fn noise(mut self, height: f32, seed: u64) -> Self {
        let mut rng = fastrand::Rng::with_seed(seed);
        for frame in &mut self.frames {
            *frame = [
                frame.beat.max(height * rng.f32()),
                frame.downbeat.max(height * rng.f32()),
            ]
            .into();
        }
        self
    }

    /// As an onset function gives it: in any unit, over a floor, without downbeats.
    fn salience(mut self, unit: f32) -> Self {
        self.spec = Spec {
            scale: Scale::Salience,
            downbeats: false,
            ..self.spec
        };
        self.frames
            .iter_mut()
            .for_each(|frame| *frame = (unit * (frame.beat + 0.2)).into());
        self
    }

    fn with(&self, hints: &Hints) -> Result<Track, Error> {
        BarPointer::default().decode(&self.frames, &self.spec, hints)
    }

    fn track(&self) -> Track {
        self.with(&Hints::default()).unwrap()
    }

    #[track_caller]
    fn assert_times(&self, track: &Track, tolerance: f64) {
        assert_eq!(track.beats.len(), self.beats.len(), "{:?}", track.times());
        for (found, true_beat) in track.beats.iter().zip(&self.beats) {
            assert!(
                (found.time - true_beat.time).abs() <= tolerance,
                "{found:?} for {true_beat:?}"
            );
        }
    }

    #[track_caller]
    fn assert_found(&self, track: &Track) {
        self.assert_times(track, 0.005);
        assert_eq!(positions(&track.beats), positions(&self.beats));
    }
}

fn positions(beats: &[Beat]) -> Vec<u8> {
    beats
        .iter()
        .map(|beat| beat.position.map_or(0, u8::from))
        .collect()
}

fn anchors(times: &[f64], downbeat: bool) -> Hints {
    Hints {
        anchors: times
            .iter()
            .map(|&time| Anchor { time, downbeat })
            .collect(),
        ..Hints::default()
    }
}

#[track_caller]
fn assert_bpm(track: &Track, bpm: f64) {
    assert!(
        (track.summary.bpm.unwrap() - bpm).abs() < 0.02,
        "{:?} for {bpm}",
        track.summary
    );
}

fn settings() -> [BarPointer; 3] {
    [
        BarPointer::default(),
        BarPointer::madmom_beats(),
        BarPointer::madmom_downbeats(),
    ]
}

#[test]
fn every_tempo_is_exact_at_every_frame_rate() {
    for fps in [29.97, 50.0, 86.13, 100.0, 400.0] {
        for bpm in [42.0, 60.0, 75.0, 123.5, 124.0, 175.0, 200.0, 255.0] {
            let piece = Piece::new(32.0, fps).play(0.613, bpm, &vec![4; bpm as usize / 8]);
            let track = piece.track();
            piece.assert_found(&track);
            assert_bpm(&track, bpm);
        }
    }
}

#[test]
fn saliences_work_in_any_unit() {
    for (bpm, unit) in [(60.0, 1e-6), (75.0, 1.0), (175.0, 300.0), (200.0, 1e30)] {
        let piece = Piece::new(32.0, 100.0)
            .play(0.5, bpm, &vec![4; bpm as usize / 8])
            .salience(unit);
        let track = piece.track();
        piece.assert_times(&track, 0.005);
        assert!(track.beats.iter().all(|beat| beat.position.is_none()));
    }
}

#[test]
fn beats_on_the_first_and_last_frame_are_kept_and_the_origin_counts() {
    let frames: Vec<Activation> = (0..=1000).map(|n| f32::from(n % 50 == 0).into()).collect();
    let spec = Spec {
        origin: 0.25,
        ..Spec::new(100.0)
    };
    let track = BarPointer::default()
        .decode(&frames, &spec, &Hints::default())
        .unwrap();
    assert_eq!(track.beats.len(), 21);
    let early = Spec {
        origin: -1.01,
        downbeats: true,
        ..spec
    };
    let early = BarPointer::default()
        .decode(&frames, &early, &Hints::default())
        .unwrap();
    assert_eq!((early.beats.len(), early.beats[0].time), (19, 0.0));
    assert_eq!(
        early.beats[0].position, None,
        "a column of zeros tells no bars"
    );
    assert!(
        (track.beats[0].time - 0.25).abs() < 1e-6 && (track.beats[20].time - 10.25).abs() < 1e-6
    );
}

#[test]
fn there_are_no_beats_without_a_pulse() {
    let mut click = Piece::new(10.0, 100.0);
    click.peak(3.0, 1.0, 1.0);
    let mut flat = Piece::new(20.0, 50.0);
    flat.frames.fill([0.5, 0.1].into());
    // What a network makes of noise: a peak where it begins, then low ones at random.
    let (mut ripples, mut rng) = (Piece::new(60.0, 50.0), fastrand::Rng::with_seed(8));
    ripples.peak(0.0, 0.3, 0.1);
    (0..150).for_each(|_| ripples.peak(60.0 * rng.f64(), 0.02 + 0.08 * rng.f32().powi(6), 0.0));
    let pieces = [
        Piece::new(0.0, 100.0),
        Piece::new(0.01, 100.0).noise(1.0, 1),
        Piece::new(10.0, 100.0),
        Piece::new(10.0, 100.0).salience(0.0),
        Piece::new(100.0, 50.0).noise(0.015, 2),
        Piece::new(100.0, 100.0).noise(1.0, 3),
        Piece::new(100.0, 100.0).noise(0.1, 4).salience(7.0),
        click,
        flat,
        ripples,
    ];
    for (n, piece) in pieces.iter().enumerate() {
        let track = piece.track();
        assert_eq!(
            (track.times(), track.summary.bpm),
            (vec![], None),
            "piece {n}"
        );
    }
}

#[test]
fn beats_start_and_end_with_the_music() {
    let short = Piece::new(12.0, 100.0).play(0.6, 50.0, &[4, 4]);
    short.assert_found(&short.track());
    let late = Piece::new(150.0, 50.0)
        .play(70.0, 94.0, &[4; 10])
        .noise(0.06, 5);
    late.assert_times(&late.track(), 0.005);
}

#[test]
fn a_short_break_keeps_its_beats_and_a_long_one_does_not() {
    for bpm in [100.0, 128.0, 174.0] {
        let mut piece = Piece::new(60.0, 50.0).play(0.2, bpm, &[4; 20]);
        let frame = |beat: usize| (piece.beats[beat].time * 50.0) as usize - 5;
        let gap = frame(32)..frame(40);
        piece.frames[gap].fill(Activation::default());
        piece.assert_found(&piece.track());
    }
    for bpm in [100.0, 120.0] {
        let piece = Piece::new(46.0, 100.0)
            .play(0.0, 120.0, &[4; 8])
            .play(26.0, bpm, &[4; 8]);
        piece.assert_found(&piece.track());
    }
}

#[test]
fn a_new_piece_may_begin_at_any_moment() {
    let piece = Piece::new(96.0, 50.0)
        .play(0.1, 120.0, &[4; 15])
        .play(30.37, 171.0, &[3; 28])
        .play(60.11, 83.0, &[4; 12]);
    piece.assert_found(&piece.track());
}

#[test]
fn a_changing_tempo_is_followed() {
    let (mut piece, mut time) = (Piece::new(80.0, 50.0), 0.3);
    for n in 0..140 {
        piece.peak(time, 0.7, 0.0);
        piece.beats.push(Beat::at(time));
        time += 60.0 / (80.0 + 0.6 * f64::from(n));
    }
    piece.assert_times(&piece.track(), 0.005);
}

#[test]
fn each_metre_is_found_with_its_changes_and_odd_bars() {
    let changing = [&[4; 8][..], &[3; 10], &[4; 8]].concat();
    let odd = |length| [&[4; 8][..], &[length], &[4; 8]].concat();
    let steady = (2..=7).map(|length| vec![length; 100 / usize::from(length)]);
    for bars in steady.chain([changing, odd(2), odd(3), odd(5)]) {
        let piece = Piece::new(60.0, 50.0).play(0.5, 120.0, &bars);
        let track = piece.track();
        piece.assert_found(&track);
        let lengths = track
            .beats
            .iter()
            .filter(|beat| beat.is_downbeat())
            .map(|beat| beat.beats_per_bar.unwrap().get());
        assert_eq!(lengths.collect::<Vec<_>>(), bars);
    }
}

#[test]
fn a_pickup_is_the_end_of_a_bar_and_a_metre_hint_binds() {
    let mut piece = Piece::new(20.0, 100.0).play(1.0, 120.0, &[4; 9]);
    piece.peak(0.5, 0.8, 0.0);
    assert_eq!(positions(&piece.track().beats)[..5], [4, 1, 2, 3, 4]);
    let waltz = piece
        .with(&Hints {
            beats_per_bar: vec![3],
            ..Hints::default()
        })
        .unwrap();
    assert!(
        positions(&waltz.beats)
            .windows(2)
            .all(|pair| pair[1] == pair[0] % 3 + 1)
    );
}

#[test]
fn hints_set_the_level() {
    let piece = Piece::new(42.0, 50.0).play(0.4, 140.0, &[4; 24]);
    let none = Hints::default;
    for (hints, bpm) in [
        (
            Hints {
                bpm: Some(66.0),
                ..none()
            },
            70.0,
        ),
        (
            Hints {
                bpm: Some(150.0),
                ..none()
            },
            140.0,
        ),
        (
            Hints {
                bpm: Some(290.0),
                ..none()
            },
            280.0,
        ),
        (
            Hints {
                max_bpm: Some(130.0),
                ..none()
            },
            70.0,
        ),
        (
            Hints {
                min_bpm: Some(60.0),
                max_bpm: Some(80.0),
                ..none()
            },
            70.0,
        ),
        (
            Hints {
                level: Some(Level::Half),
                ..none()
            },
            70.0,
        ),
        (
            Hints {
                level: Some(Level::Double),
                ..none()
            },
            280.0,
        ),
    ] {
        let track = piece.with(&hints).unwrap();
        assert_bpm(&track, bpm);
        assert_eq!(
            track.beats.len(),
            (95.0 * bpm / 140.0) as usize + 1,
            "{hints:?}"
        );
        assert!(
            track.beats[0].is_downbeat() && (track.beats[0].time - 0.4).abs() < 0.005,
            "{hints:?}"
        );
    }
    let mut suggested = piece;
    suggested.spec.suggests = Hints {
        min_bpm: Some(50.0),
        max_bpm: Some(100.0),
        ..none()
    };
    assert_bpm(&suggested.track(), 70.0);
}

#[test]
fn alternatives_rank_the_level_that_the_peaks_half_support() {
    let mut piece = Piece::new(42.0, 50.0).play(0.4, 70.0, &[4; 12]);
    let plain = piece.track().summary.alternatives;
    for n in 0..47 {
        piece.peak(0.4 + (f64::from(n) + 0.5) * 60.0 / 70.0, 0.15, 0.0);
    }
    let ambiguous = piece.track().summary.alternatives;
    assert_eq!(
        [ambiguous[0].bpm.round(), ambiguous[1].bpm.round()],
        [70.0, 140.0]
    );
    assert!(plain[0].strength > ambiguous[0].strength);
    assert!(ambiguous.iter().map(|tempo| tempo.strength).sum::<f32>() <= 1.0);
}

#[test]
fn one_anchor_corrects_the_whole_piece() {
    let piece = Piece::new(122.0, 50.0).play(0.5, 120.0, &[4; 60]);
    let shifted = piece.with(&anchors(&[90.253], false)).unwrap();
    assert!(shifted.times().contains(&90.253) && shifted.beats.len() >= 238);
    let off_beat = shifted
        .beats
        .iter()
        .filter(|beat| (beat.time % 0.5 - 0.25).abs() < 0.03);
    assert!(off_beat.count() >= 238);

    let moved = piece.with(&anchors(&[91.5], true)).unwrap();
    piece.assert_times(&moved, 0.005);
    assert_eq!(positions(&moved.beats), [3, 4, 1, 2].repeat(60));
}

#[test]
fn contradictory_hints_are_named() {
    let piece = Piece::new(20.0, 50.0).play(0.5, 120.0, &[4; 9]);
    let narrow = Hints {
        min_bpm: Some(115.0),
        max_bpm: Some(125.0),
        ..anchors(&[3.0, 3.75], false)
    };
    let in_four = Hints {
        beats_per_bar: vec![4],
        ..anchors(&[2.5, 5.5], true)
    };
    for (hints, names) in [
        (anchors(&[3.0, 3.1], false), ["3 s", "3.1 s"]),
        (narrow, ["3.75 s", "115 to 125 BPM"]),
        (in_four, ["2.5 s", "5.5 s"]),
        (anchors(&[25.0], false), ["25 s", "20.000 s"]),
    ] {
        let message = piece.with(&hints).unwrap_err().to_string();
        assert!(names.iter().all(|name| message.contains(name)), "{message}");
    }
    assert!(
        BarPointer::madmom_beats()
            .prepare(&piece.spec, &anchors(&[1.0], false))
            .is_err()
    );
}

#[test]
fn given_beats_get_their_bars() {
    let piece = Piece::new(40.0, 100.0)
        .play(0.5, 120.0, &[3; 10])
        .play(20.0, 120.0, &[4; 9]);
    let times: Vec<f64> = piece.beats.iter().map(|beat| beat.time).collect();
    let find =
        |times: &[f64], hints: &Hints| find_downbeats(times, &piece.frames, &piece.spec, hints);
    assert_eq!(
        positions(&find(&times, &Hints::default()).unwrap()),
        positions(&piece.beats)
    );
    assert!(find(&[], &Hints::default()).unwrap().is_empty());
    assert!(find(&[2.0, 1.0], &Hints::default()).is_err());
    assert!(find(&times, &anchors(&[0.75], true)).is_err());
}

#[test]
fn clear_peaks_are_trusted_more_than_muddled_ones() {
    let clear = Piece::new(32.0, 50.0).play(0.5, 120.0, &[4; 15]);
    let (mut muddled, mut rng) = (Piece::new(32.0, 50.0), fastrand::Rng::with_seed(6));
    (0..120).for_each(|_| muddled.peak(32.0 * rng.f64(), 0.3 * rng.f32(), 0.0));
    let [clear, muddled] = [clear, muddled].map(|piece| piece.track().summary.confidence.unwrap());
    assert!(clear > 0.9 && muddled < 0.5, "{clear} and {muddled}");
}

#[test]
fn long_input_streams_out_and_stays_exact() {
    let piece = Piece::new(7201.0, 50.0).play(0.013, 120.0, &[4; 3600]);
    let (mut decoder, mut beats) = (BarPointer::default(), Vec::new());
    decoder.prepare(&piece.spec, &Hints::default()).unwrap();
    let Lookahead::Seconds(wait) = decoder.lookahead() else {
        panic!("the default must stream")
    };
    for (second, frames) in piece.frames.chunks(50).enumerate() {
        let before = beats.len();
        decoder.push(frames, &mut beats).unwrap();
        assert!(beats.len() - before <= decoder.max_output(50));
        assert!(beats.len() as f64 >= 2.0 * (second as f64 - wait));
    }
    let summary = decoder.finish(&mut beats).unwrap();
    piece.assert_found(&Track { beats, summary });
}

#[test]
fn bad_frames_are_named_by_every_setting() {
    let mut piece = Piece::new(200.0, 50.0);
    piece.frames[9000].beat = f32::NAN;
    for mut decoder in settings() {
        assert!(matches!(
            decoder.push(&[], &mut Vec::new()),
            Err(Error::Unprepared)
        ));
        let result = decoder.decode(&piece.frames, &piece.spec, &Hints::default());
        assert!(matches!(result, Err(Error::Activation { frame: 9000, .. })));
    }
}

#[test]
fn the_madmom_settings_put_beats_on_frames() {
    let piece = Piece::new(20.0, 100.0)
        .play(0.2, 120.0, &[3; 13])
        .noise(0.001, 7);
    let [_, beats, downbeats] = settings().map(|mut decoder| {
        decoder
            .decode(&piece.frames, &piece.spec, &Hints::default())
            .unwrap()
    });
    piece.assert_found(&downbeats);
    assert_eq!(beats.times()[..39], downbeats.times());
}

fn any_hints() -> impl Strategy<Value = Hints> {
    use proptest::{collection::vec, option::weighted};
    let bpm = || weighted(0.25, 10.0..600.0);
    let level = weighted(0.2, prop_oneof![Just(Level::Half), Just(Level::Double)]);
    let anchor = (0.0..12.0, any::<bool>()).prop_map(|(time, downbeat)| Anchor { time, downbeat });
    (
        bpm(),
        bpm(),
        bpm(),
        level,
        vec(1..=16_u8, 0..3),
        vec(anchor, 0..4),
    )
        .prop_map(
            |(bpm, min_bpm, max_bpm, level, beats_per_bar, anchors)| Hints {
                bpm,
                min_bpm,
                max_bpm,
                level,
                beats_per_bar,
                anchors,
            },
        )
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(12))]

    #[test]
    fn chunks_and_earlier_input_change_nothing(seed: u64, chunk in 1..9000_usize, fps in 20.0..60.0, salience: bool) {
        let piece = Piece::new(400.0, fps).play(1.0, 97.0, &[4; 60]).play(160.0, 141.0, &[3; 180]).noise(0.2, seed);
        let piece = if salience { Piece { spec: Spec { scale: Scale::Salience, ..piece.spec }, ..piece } } else { piece };
        for (mut whole, mut cut) in settings().into_iter().zip(settings()) {
            let expected = whole.decode(&piece.frames, &piece.spec, &Hints::default()).unwrap();
            let mut beats = Vec::new();
            cut.prepare(&piece.spec, &Hints::default()).unwrap();
            cut.push(&piece.frames[3000..], &mut Vec::new()).unwrap();
            cut.reset();
            piece.frames.chunks(chunk).for_each(|frames| cut.push(frames, &mut beats).unwrap());
            let summary = cut.finish(&mut beats).unwrap();
            prop_assert_eq!(Track { beats, summary }, expected);
        }
    }
}

proptest! {
    #[test]
    fn any_input_gives_valid_beats_or_refuses_the_hints(
        seed: u64,
        seconds in prop_oneof![0.0..2.0, 10.0..20.0, 100.0..200.0],
        fps in prop_oneof![5.0..30.0, 30.0..120.0],
        peaks in 0..600,
        hints in prop_oneof![Just(Hints::default()), any_hints(), any_hints()],
    ) {
        let (mut piece, mut rng) = (Piece::new(seconds, fps), fastrand::Rng::with_seed(seed));
        (0..peaks).for_each(|_| piece.peak(seconds * rng.f64(), rng.f32(), rng.f32()));
        let track = match piece.with(&hints) {
            Err(Error::Hints(_)) => return Ok(()),
            other => other.unwrap(),
        };
        prop_assert!(track.times().windows(2).all(|pair| pair[0] < pair[1]));
        for beat in &track.beats {
            prop_assert!((0.0..=seconds + 0.1).contains(&beat.time) && (0.0..=1.0).contains(&beat.confidence.unwrap()));
            prop_assert!(beat.position.is_some() && beat.position <= beat.beats_per_bar);
        }
        for anchor in &hints.anchors {
            let met = |beat: &Beat| (beat.time - anchor.time).abs() < 0.04 && (beat.is_downbeat() || !anchor.downbeat);
            prop_assert!(track.beats.iter().any(met), "{:?}", anchor);
        }
    }
}
