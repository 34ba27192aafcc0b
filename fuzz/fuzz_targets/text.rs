//! Annotations, activations and keypoints; and every writer, on whatever beats were read.

#![no_main]

use beat_core::Track;
use beat_io::{Activations, Format, Piece};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = Activations::parse(bytes);
    let _ = beat_io::keypoints::parse_keypoints(bytes);
    if let Ok(beats) = beat_io::parse_beats(bytes) {
        assert!(beats.is_sorted_by_key(|beat| beat.time));
        let track = Track {
            beats,
            ..Track::default()
        };
        for format in Format::ALL {
            let _ = format.write(&mut std::io::sink(), &Piece::new("a.wav".as_ref(), &track));
        }
    }
});
