//! Runs Strutt's stream test on folders of annotated audio. See [`beat_eval::stream`].
//!
//! ```no_run
//! use beat_track::{Options, stream_test::StreamTest};
//!
//! let test = StreamTest::new(vec![("default".into(), Options::default())]);
//! let report = test.run(&["annotated/"], |_done, _total| {})?;
//! let overall = &report.tests[0].trackers[0].outcome.overall;
//! println!("F {} alone, {} in streams", overall.baseline.f_measure, overall.scores.f_measure);
//! # Ok::<(), beat_track::Error>(())
//! ```

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use beat_core::{Error, Result};
use beat_eval::{
    Comparison, STANDARD_SKIP,
    stream::{Clip, Draw, Outcome},
};
use beat_io::{AudioReader, labelled_audio, read_beats};
use beat_odf::Resampler;
use cpu_time::ThreadTime;
use rayon::prelude::*;

use crate::{Options, files::file_error, read_mono};

/// A stream test of some trackers.
#[derive(Debug, Clone)]
pub struct StreamTest {
    /// The trackers, each with a name for the report.
    pub trackers: Vec<(String, Options)>,
    /// Each draw of streams is a test of its own.
    pub draws: Vec<Draw>,
    /// The seconds at the start of every clip that are not scored.
    pub skip: f64,
}

/// The results of a [`StreamTest`].
#[derive(Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Report {
    /// The files that took part.
    pub clips: Vec<String>,
    /// The rate that all were brought to: the commonest among them.
    pub sample_rate: u32,
    /// As it was asked for.
    pub skip: f64,
    /// One for each draw.
    pub tests: Vec<DrawReport>,
    /// Audio files that were left out for want of an annotation.
    pub unlabelled: Vec<String>,
    /// Why other files were left out.
    pub errors: Vec<String>,
}

/// The results of one draw.
#[derive(Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct DrawReport {
    /// As it was asked for.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub draw: Draw,
    /// Indices into [`Report::clips`].
    pub streams: Vec<Vec<usize>>,
    /// In the order given.
    pub trackers: Vec<Standing>,
}

/// One tracker's results in one draw.
#[derive(Debug)]
#[cfg_attr(feature = "serde", derive(serde::Serialize))]
pub struct Standing {
    /// As it was asked for.
    pub name: String,
    /// Seconds of audio per second of CPU time, clip by clip. Reading and resampling do not count.
    pub speed_alone: f64,
    /// The same in the streams.
    pub speed_joined: f64,
    /// The scores.
    #[cfg_attr(feature = "serde", serde(flatten))]
    pub outcome: Outcome,
    /// The scores in streams against each tracker listed before this one.
    pub against: BTreeMap<String, Comparison>,
    /// Against this tracker's own scores in the first draw; `None` in that one.
    pub against_first_draw: Option<Comparison>,
}

struct Recording {
    path: PathBuf,
    sample_rate: u32,
    group: String,
    beats: Vec<f64>,
}

/// What every tracker made of one clip or stream.
struct Pass {
    seconds: f64,
    times: Vec<Vec<f64>>,
    cpu_seconds: Vec<f64>,
}

impl StreamTest {
    /// The usual test: three rounds of five-clip streams, with the first 5 s of each clip skipped.
    pub fn new(trackers: Vec<(String, Options)>) -> Self {
        Self {
            trackers,
            draws: vec![Draw::default()],
            skip: STANDARD_SKIP,
        }
    }

    /// Tests on every audio file in and below `folders` that has an annotation beside it. A clip's
    /// group is the folder that holds it.
    ///
    /// It runs on rayon's threads, each of which holds one clip at a time. `progress` is told how
    /// many clips have been tracked, and how many will be.
    pub fn run(
        &self,
        folders: &[impl AsRef<Path>],
        progress: impl Fn(usize, usize) + Sync,
    ) -> Result<Report> {
        self.draws
            .iter()
            .try_for_each(Draw::check)
            .map_err(eval_error)?;
        beat_eval::evaluate(&[], &[], self.skip).map_err(eval_error)?;
        let mut report = Report {
            clips: Vec::new(),
            sample_rate: 0,
            skip: self.skip,
            tests: Vec::new(),
            unlabelled: Vec::new(),
            errors: Vec::new(),
        };
        let recordings = find_recordings(folders, &mut report)?;
        let sample_rate = commonest_rate(&recordings).ok_or_else(|| too_few(&report))?;
        // A tracker that cannot be built is the caller's fault, not every clip's.
        self.trackers
            .iter()
            .try_for_each(|(_, options)| options.tracker(sample_rate).map(drop))?;

        let total =
            recordings.len() * (1 + self.draws.iter().map(|draw| draw.rounds).sum::<usize>());
        let done = AtomicUsize::new(0);
        let track = |paths: &[&Path]| {
            self.track(paths, sample_rate)
                .inspect(|_| progress(done.fetch_add(paths.len(), Relaxed) + paths.len(), total))
        };
        let results: Vec<_> = recordings
            .par_iter()
            .map(|recording| track(&[&recording.path]))
            .collect();
        let (mut paths, mut clips, mut alone) = (Vec::new(), Vec::new(), Vec::new());
        for (
            Recording {
                path, group, beats, ..
            },
            result,
        ) in recordings.into_iter().zip(results)
        {
            match result {
                Ok(pass) => {
                    clips.push(Clip {
                        group,
                        seconds: pass.seconds,
                        beats,
                    });
                    paths.push(path);
                    alone.push(pass);
                }
                Err(error) => report.errors.push(error.to_string()),
            }
        }
        if clips.len() < 2 {
            return Err(too_few(&report));
        }
        for draw in &self.draws {
            let streams = draw.streams(&clips).map_err(eval_error)?;
            let track_stream = |stream: &Vec<usize>| {
                track(&stream.iter().map(|&clip| &*paths[clip]).collect::<Vec<_>>())
            };
            let joined = streams
                .par_iter()
                .map(track_stream)
                .collect::<Result<Vec<_>>>()?;
            let mut test = DrawReport {
                draw: draw.clone(),
                streams,
                trackers: Vec::new(),
            };
            self.score(&mut test, &clips, [&alone, &joined], report.tests.first())?;
            report.tests.push(test);
        }
        Ok(Report {
            clips: paths
                .iter()
                .map(|path| path.display().to_string())
                .collect(),
            sample_rate,
            ..report
        })
    }

    /// Plays the files end to end to every tracker.
    fn track(&self, paths: &[&Path], sample_rate: u32) -> Result<Pass> {
        let build =
            |(_, options): &(String, Options)| Ok((options.tracker(sample_rate)?, Vec::new()));
        let mut trackers = self
            .trackers
            .iter()
            .map(build)
            .collect::<Result<Vec<_>>>()?;
        let (mut cpu_seconds, mut samples) = (vec![0.0; trackers.len()], 0);
        for (index, path) in paths.iter().enumerate() {
            let audio = read_at(path, sample_rate)?;
            samples += audio.len();
            for ((tracker, beats), spent) in trackers.iter_mut().zip(&mut cpu_seconds) {
                let start = ThreadTime::now();
                tracker.push(&audio, beats)?;
                if index + 1 == paths.len() {
                    tracker.finish(beats)?;
                }
                *spent += start.elapsed().as_secs_f64();
            }
        }
        let times = trackers
            .iter()
            .map(|(_, beats)| beats.iter().map(|beat| beat.time).collect());
        Ok(Pass {
            seconds: samples as f64 / f64::from(sample_rate),
            times: times.collect(),
            cpu_seconds,
        })
    }

    fn score(
        &self,
        test: &mut DrawReport,
        clips: &[Clip],
        passes: [&[Pass]; 2],
        first: Option<&DrawReport>,
    ) -> Result<()> {
        for (index, (name, _)) in self.trackers.iter().enumerate() {
            let [alone, joined] = passes.map(|passes| {
                passes
                    .iter()
                    .map(|pass| pass.times[index].clone())
                    .collect::<Vec<_>>()
            });
            let [speed_alone, speed_joined] = passes.map(|passes| {
                passes.iter().map(|pass| pass.seconds).sum::<f64>()
                    / passes
                        .iter()
                        .map(|pass| pass.cpu_seconds[index])
                        .sum::<f64>()
            });
            let outcome = Outcome::new(clips, &test.streams, &alone, &joined, self.skip)
                .map_err(eval_error)?;
            test.trackers.push(Standing {
                name: name.clone(),
                speed_alone,
                speed_joined,
                against: test
                    .trackers
                    .iter()
                    .map(|other| (other.name.clone(), outcome.against(&other.outcome)))
                    .collect(),
                against_first_draw: first
                    .map(|first| outcome.against(&first.trackers[index].outcome)),
                outcome,
            });
        }
        Ok(())
    }
}

/// The readable, annotated recordings, each once. The report learns of the others.
fn find_recordings(folders: &[impl AsRef<Path>], report: &mut Report) -> Result<Vec<Recording>> {
    let mut annotations = BTreeMap::new();
    for folder in folders {
        annotations.extend(
            labelled_audio(folder)
                .map_err(file_error)?
                .into_iter()
                .map(|pair| (pair.path, pair.partner)),
        );
    }
    let mut recordings = Vec::new();
    for (path, annotation) in annotations {
        let Some(annotation) = annotation else {
            report.unlabelled.push(path.display().to_string());
            continue;
        };
        match read_beats(annotation)
            .and_then(|beats| Ok((beats, AudioReader::open(&path)?.sample_rate())))
        {
            Ok((beats, sample_rate)) => recordings.push(Recording {
                group: path.parent().unwrap_or(&path).display().to_string(),
                beats: beats.iter().map(|beat| beat.time).collect(),
                sample_rate,
                path,
            }),
            Err(error) => report.errors.push(error.to_string()),
        }
    }
    Ok(recordings)
}

fn commonest_rate(recordings: &[Recording]) -> Option<u32> {
    let mut counts = BTreeMap::new();
    recordings
        .iter()
        .for_each(|recording| *counts.entry(recording.sample_rate).or_insert(0) += 1);
    counts
        .into_iter()
        .max_by_key(|&(_, count)| count)
        .map(|(rate, _)| rate)
}

fn read_at(path: &Path, sample_rate: u32) -> Result<Vec<f32>> {
    let (mono, mut audio) = (read_mono(path)?, Vec::new());
    let convert = |mut resampler: Resampler| {
        resampler.push(&mono.samples, &mut audio)?;
        resampler.finish(&mut audio);
        Ok(audio)
    };
    let converted = Resampler::new(mono.sample_rate, sample_rate).and_then(convert);
    converted.map_err(|error| Error::Input(format!("{}: {error}", path.display())))
}

fn too_few(report: &Report) -> Error {
    let mut lines = vec![format!(
        "found fewer than two usable clips ({} without annotations, {} unreadable); \
         give a folder of audio files, each beside an annotation file of the same stem",
        report.unlabelled.len(),
        report.errors.len()
    )];
    lines.extend_from_slice(&report.errors);
    Error::Input(lines.join("\n"))
}

fn eval_error(error: beat_eval::Error) -> Error {
    Error::Other(error.into())
}

#[cfg(test)]
mod tests {
    use std::fs;

    use beat_eval::stream::Mix;
    use beat_io::{Existing, write_wav};

    use super::*;
    use crate::presets::{DecoderPreset, SourcePreset};

    fn write_clip(path: &Path, bpm: u32, rate: u32) {
        let period = 60 * rate / bpm;
        let audio: Vec<f32> = (0..24 * rate)
            .map(|n| (n as f32).sin() * (-(((n + period / 2) % period) as f32) / 20.0).exp())
            .collect();
        write_wav(path.with_extension("wav"), &audio, 1, rate, Existing::Keep).unwrap();
        let clicks = (period - period / 2..24 * rate).step_by(period as usize);
        let lines: Vec<_> = clicks
            .map(|n| (f64::from(n) / f64::from(rate)).to_string())
            .collect();
        fs::write(path.with_extension("beats"), lines.join("\n")).unwrap();
    }

    #[test]
    fn only_a_fixed_tempo_suffers_in_streams_and_bad_files_are_named() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        for (name, bpm, rate) in [
            ("a/1", 96, 4000),
            ("a/2", 137, 4000),
            ("b/1", 110, 4000),
            ("b/2", 152, 6000),
            ("bad", 90, 4000),
            ("bare", 90, 4000),
        ] {
            write_clip(&at(name), bpm, rate);
        }
        fs::write(at("bad.wav"), "not audio").unwrap();
        fs::remove_file(at("bare.beats")).unwrap();
        let trackers = [DecoderPreset::Degara, DecoderPreset::CombDetector].map(|decoder| {
            (
                decoder.to_string(),
                Options {
                    source: Some(SourcePreset::SpectralFlux),
                    decoder: Some(decoder),
                    ..Options::default()
                },
            )
        });
        let draws = [Mix::Across, Mix::Within].map(|mix| Draw {
            mix,
            rounds: 1,
            ..Draw::default()
        });
        let test = StreamTest {
            draws: draws.into(),
            ..StreamTest::new(trackers.into())
        };
        let report = test
            .run(&[folder.path()], |done, total| assert!(done <= total))
            .unwrap();

        assert_eq!(
            (
                report.clips.len(),
                report.sample_rate,
                report.unlabelled.len()
            ),
            (4, 4000, 1)
        );
        assert!(report.errors.len() == 1 && report.errors[0].contains("bad.wav"));
        assert_eq!(
            report
                .tests
                .iter()
                .map(|test| test.streams.len())
                .collect::<Vec<_>>(),
            [1, 2]
        );
        let [following, fixed] = &report.tests[0].trackers[..] else {
            panic!("two trackers ran")
        };
        assert!(following.outcome.overall.scores.f_measure > 0.97);
        assert!(
            fixed.outcome.overall.scores.f_measure < fixed.outcome.overall.baseline.f_measure - 0.1
        );
        assert!(fixed.against["degara"].mean_z.unwrap() < -1.0);
        assert!(
            test.run(&[at("a")], |_, _| {}).is_ok() && test.run(&[at("none")], |_, _| {}).is_err()
        );
    }
}
