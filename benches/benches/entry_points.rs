//! The library's one-call entry points, on a short and a long input. Throughput is in seconds of it.

use beat_io::Existing;
use beat_pose::{Keypoint, Pose};
use beat_track::dance::{DanceOptions, track_poses};
use beat_track::{Options, read_mono, track_file, track_samples};
use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};

const SAMPLE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/../crates/beat-track/samples/groove.ogg"
);

fn entry_points(criterion: &mut Criterion) {
    let (sample, folder) = (read_mono(SAMPLE).unwrap(), tempfile::tempdir().unwrap());
    let (rate, options) = (sample.sample_rate, Options::default());
    let mut group = criterion.benchmark_group("entry points");
    for seconds in [5, 240] {
        let samples = sample.samples.iter().copied().cycle();
        let samples: Vec<f32> = samples.take(seconds * rate as usize).collect();
        let file = folder.path().join("music.wav");
        beat_io::write_wav(&file, &samples, 1, rate, Existing::Replace).unwrap();
        let mut source = options.activation_source(rate).unwrap();
        let (activations, fps) = (source.activations(&samples).unwrap(), source.spec().fps);
        let beats = track_file(&file, &options).unwrap().beats;
        let dips = (0..30 * seconds).map(|frame| 0.15 * (frame as f32 * 0.4).cos());
        let poses: Vec<Pose> = dips
            .map(|dip| Pose::STANDING.map(|p| Keypoint::new(p.x, p.y + dip, 1.0)))
            .collect();

        group
            .throughput(Throughput::Elements(seconds as u64))
            .sample_size(10);
        let mut time = |name: &str, work: &dyn Fn() -> bool| {
            group.bench_function(BenchmarkId::new(name, seconds), |bencher| {
                bencher.iter(|| assert!(work()))
            });
        };
        time("track_file", &|| track_file(&file, &options).is_ok());
        time("track_samples", &|| {
            track_samples(&samples, rate, 1, &options).is_ok()
        });
        time("decode", &|| beat_decode::decode(&activations, fps).is_ok());
        time("evaluate", &|| {
            beat_eval::evaluate(&beats, &beats, 0.0).is_ok()
        });
        time("track_poses", &|| {
            track_poses(&poses, 30.0, &DanceOptions::default()).is_ok()
        });
    }
}

criterion_group!(benches, entry_points);
criterion_main!(benches);
