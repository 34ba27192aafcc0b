//! Frames a second of each bar-pointer setting.

use beat_decode::{Activation, BarPointer, Decoder, Hints, Spec};
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};

/// Noisy peaks at 125 BPM in bars of four, at 100 frames a second.
fn activations(seconds: usize) -> Vec<Activation> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..100 * seconds)
        .map(|frame| {
            let beat = if frame % 48 < 3 { 0.6 } else { 0.0 } + 0.02 * rng.f32();
            [beat, beat * if frame % 192 < 3 { 0.8 } else { 0.1 }].into()
        })
        .collect()
}

fn settings(criterion: &mut Criterion) {
    let spec = Spec {
        downbeats: true,
        ..Spec::new(100.0)
    };
    let mut group = criterion.benchmark_group("bar-pointer");
    for seconds in [30, 300, 3000] {
        let frames = activations(seconds);
        group
            .throughput(Throughput::Elements(frames.len() as u64))
            .sample_size(10);
        for (name, mut decoder) in [
            ("default", BarPointer::default()),
            ("madmom-beats", BarPointer::madmom_beats()),
            ("madmom-downbeats", BarPointer::madmom_downbeats()),
        ] {
            group.bench_function(BenchmarkId::new(name, seconds), |bencher| {
                bencher.iter(|| decoder.decode(&frames, &spec, &Hints::default()).unwrap());
            });
        }
    }
}

criterion_group!(benches, settings);
criterion_main!(benches);
