//! What every onset function must do.

use super::*;
use crate::samples::noise;

/// Bursts of noise that die away in a few milliseconds.
fn clicks(times: impl IntoIterator<Item = f64>, seconds: f64, rate: u32) -> Vec<f32> {
    let mut audio = vec![0.0; (seconds * f64::from(rate)) as usize];
    let burst = noise(rate as usize / 50, 1);
    for time in times {
        for (n, (to, sample)) in audio[(time * f64::from(rate)) as usize..]
            .iter_mut()
            .zip(&burst)
            .enumerate()
        {
            *to += sample * (-8.0 * n as f32 / burst.len() as f32).exp();
        }
    }
    audio
}

fn values(source: &mut OnsetSource, audio: &[f32]) -> Vec<f32> {
    source
        .activations(audio)
        .unwrap()
        .iter()
        .map(|frame| frame.beat)
        .collect()
}

#[test]
fn every_function_peaks_at_the_clicks_at_any_rate() {
    let times: Vec<f64> = (0..8).map(|n| 0.3 + 0.5013 * f64::from(n)).collect();
    for rate in [8000, 22_050, 44_100, 48_000] {
        let audio = clicks(times.clone(), 4.2, rate);
        for &function in OnsetFunction::ALL {
            let mut source = OnsetSource::new(function, rate).unwrap();
            let (values, spec) = (values(&mut source, &audio), source.spec());
            let error = |time: &f64| {
                let frame = spec.frame_at(*time) as usize;
                let peak =
                    (frame - 20..frame + 20).max_by(|&a, &b| values[a].total_cmp(&values[b]));
                spec.time_of(peak.unwrap() as f64) - time
            };
            let mean = times.iter().map(error).sum::<f64>() / 8.0;
            assert!(mean.abs() < 0.01, "{function:?} at {rate}: {mean}");
        }
    }
}

#[test]
fn sharing_chunking_and_reuse_change_nothing() {
    // Longer than the stretch that beat emphasis and REPET hold.
    let audio = clicks((0..99).map(|n| 0.47 * f64::from(n)), 47.0, 2000);
    for repet in [false, true] {
        let build = |functions| {
            Onsets::new(functions, 2000)
                .map(|o| if repet { o.with_repet() } else { o })
                .unwrap()
        };
        let mut all = build(OnsetFunction::ALL);
        all.push(&noise(5000, 2), &mut Vec::new()).unwrap();
        all.reset();
        let (mut shared, width) = (Vec::new(), OnsetFunction::ALL.len());
        for chunk in audio.chunks(77) {
            let before = shared.len();
            all.push(chunk, &mut shared).unwrap();
            assert!(shared.len() - before <= width * all.max_output(77));
        }
        all.finish(&mut shared).unwrap();
        assert_eq!(shared.len(), 4700 * width);
        for (index, function) in OnsetFunction::ALL.chunks(1).enumerate() {
            let alone = build(function).features(&audio).unwrap();
            assert!(
                shared[index..].iter().step_by(width).eq(&alone),
                "{function:?}"
            );
        }
    }
}

#[test]
fn loudness_at_most_scales_the_values() {
    let audio = clicks([0.2, 0.7, 1.2], 1.5, 8000);
    for &function in OnsetFunction::ALL {
        let mut source = OnsetSource::new(function, 8000).unwrap();
        let [loud, quiet] = [32_768.0, 0.001].map(|gain| {
            let values = values(
                &mut source,
                &audio.iter().map(|sample| sample * gain).collect::<Vec<_>>(),
            );
            let top = values.iter().copied().fold(0.0, f32::max);
            values.into_iter().map(move |value| value / top)
        });
        assert!(
            loud.zip(quiet).all(|(a, b)| (a - b).abs() < 1e-3),
            "{function:?}"
        );
    }
}

#[test]
fn extreme_input_gives_finite_values_and_silence_gives_zeros() {
    for rate in [1000, 11_025] {
        let mut all = Onsets::new(OnsetFunction::ALL, rate).unwrap().with_repet();
        for length in [0, 1, 300, 40_000] {
            assert!(
                all.features(&vec![0.0; length])
                    .unwrap()
                    .iter()
                    .all(|&value| value == 0.0)
            );
            for gain in [1e-40, 1e-9, f32::MAX] {
                let audio: Vec<f32> = noise(length, 3)
                    .iter()
                    .map(|sample| sample * gain)
                    .collect();
                assert!(
                    all.features(&audio)
                        .unwrap()
                        .iter()
                        .all(|value| (0.0..f32::MAX).contains(value)),
                    "{gain}"
                );
            }
        }
    }
}

#[test]
fn repet_removes_what_does_not_repeat() {
    let audio = clicks(
        (0..24).map(|n| 0.25 + 0.5 * f64::from(n)).chain([6.0]),
        12.0,
        8000,
    );
    let plain = || OnsetSource::new(OnsetFunction::EnergyFlux, 8000).unwrap();
    let [before, after] =
        [plain(), plain().with_repet()].map(|mut source| values(&mut source, &audio));
    assert!(before[600] > 0.0 && after[600] < 0.25 * before[600]); // Its bass stays.
    assert!(before[625] > 0.0 && after[625] > 0.99 * before[625]);
}
