//! The onset functions, the classic decoders and the metrics, each on 30 s.

use std::hint::black_box;

use beat_core::{Activation, ActivationSource, Hints, Spec};
use beat_eval::{BeatScores, STANDARD_SKIP};
use beat_odf::{Downmix, OnsetFunction, OnsetSource, Resampler, Stft, StftConfig};
use beat_track::presets::DecoderPreset::{
    Agents, CausalAgents, CombDetector, CombTracker, Crf, Degara,
};
use criterion::{Criterion, criterion_group, criterion_main};

const RATE: u32 = 44_100;
const SAMPLES: usize = 30 * RATE as usize;

/// Noise that loses this many powers of ten from start to end.
fn noise(decades: f32) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(1);
    (0..SAMPLES)
        .map(|n| (rng.f32() - 0.5) * 10f32.powf(-decades * n as f32 / SAMPLES as f32))
        .collect()
}

fn building_blocks(c: &mut Criterion) {
    // A fade runs through the denormal numbers, and must be no slower.
    for (name, audio) in [("steady", noise(0.0)), ("fading", noise(44.0))] {
        let (stereo, mut out) = (audio.repeat(2), Vec::new());
        let mut stft = Stft::new(StftConfig::hann(2048, 441.0)).unwrap();
        let (mut resampler, mut downmix) = (
            Resampler::new(RATE, 22_050).unwrap(),
            Downmix::new(2).unwrap(),
        );
        let mut group = c.benchmark_group(name);
        group.bench_function("stft", |b| {
            b.iter(|| stft.push(&audio, |bins| _ = black_box(bins)).unwrap())
        });
        group.bench_function("resample", |b| {
            b.iter(|| {
                out.clear();
                resampler.push(&audio, &mut out).unwrap();
            })
        });
        group.bench_function("downmix", |b| {
            b.iter(|| {
                out.clear();
                downmix.push(&stereo, &mut out);
            })
        });
    }
}

fn onset_functions(c: &mut Criterion) {
    let audio = noise(0.0);
    for &function in OnsetFunction::ALL {
        let mut source = OnsetSource::new(function, RATE).unwrap();
        c.bench_function(&format!("onsets/{function:?}"), |b| {
            b.iter(|| source.activations(&audio).unwrap())
        });
    }
}

fn decoders(c: &mut Criterion) {
    let mut rng = fastrand::Rng::with_seed(1);
    let frames: Vec<Activation> = (0..3000)
        .map(|frame| (rng.f32() * if frame % 48 == 0 { 1.0 } else { 0.1 }).into())
        .collect();
    for preset in [Degara, CombDetector, CombTracker, Crf, Agents, CausalAgents] {
        let (mut decoder, spec) = (preset.build(), Spec::new(100.0));
        c.bench_function(&format!("classic/{preset}"), |b| {
            b.iter(|| decoder.decode(&frames, &spec, &Hints::default()).unwrap())
        });
    }
}

fn metrics(c: &mut Criterion) {
    let [reference, estimate] =
        [0.5, 0.497].map(|period| (0..60).map(|n| period * f64::from(n)).collect::<Vec<_>>());
    c.bench_function("metrics", |b| {
        b.iter(|| BeatScores::new(&reference, &estimate, STANDARD_SKIP).unwrap())
    });
}

criterion_group!(benches, building_blocks, onset_functions, decoders, metrics);
criterion_main!(benches);
