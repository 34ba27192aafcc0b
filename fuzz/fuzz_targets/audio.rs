//! The audio reader. It turns a codec's panic into an error, so only our own count.

#![no_main]

use beat_io::AudioReader;

/// Gaps may add an hour of silence, which would slow the search.
const MAX_BLOCKS: usize = 40;

fn abort_on_our_panics() {
    std::panic::set_hook(Box::new(|panic| {
        if panic
            .location()
            .is_some_and(|place| place.file().contains("beat-"))
        {
            eprintln!("{panic}");
            std::process::abort();
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: abort_on_our_panics(), |bytes: &[u8]| {
    if let Ok(mut reader) = AudioReader::from_stream(std::io::Cursor::new(bytes.to_vec())) {
        let channels = reader.channels();
        for _ in 0..MAX_BLOCKS {
            let Ok(Some(block)) = reader.read() else { break };
            assert_eq!(block.len() % channels, 0);
        }
    }
});
