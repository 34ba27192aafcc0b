//! `score`: how well models track sets of labelled clips.

use std::path::PathBuf;

use anyhow::Result;
use beat_core::{Activation, Beat, Decoder, Hints, Lookahead, Spec};
use beat_decode::{BarPointer, live::Forward};
use beat_eval::{STANDARD_SKIP, Scores, evaluate};
use beat_io::{Activations, Existing, write_beats, write_file};
use beat_nn::Model;
use beat_odf::features::{BandPowers, Bands, Features};

use crate::clip::{self, Clip, features};

#[derive(clap::Args)]
pub struct Args {
    /// Model files.
    #[arg(required = true)]
    models: Vec<PathBuf>,
    /// Folders that `import` filled.
    #[arg(long, required = true, num_args = 1..)]
    sets: Vec<PathBuf>,
    /// Also write each clip's activations and beats below this folder.
    #[arg(long)]
    activations: Option<PathBuf>,
}

/// A music model's activations and beats, with the decoder that it is used with.
pub fn track(model: &Model, bands: &[BandPowers]) -> Result<(Vec<Activation>, Vec<Beat>)> {
    let causal = model.description().frontend == serde_json::to_value(Features::MusicLive)?;
    let activations = model.activations(&features(bands, causal));
    let mut decoder: Box<dyn Decoder> = if causal {
        Box::new(Forward::default())
    } else {
        Box::new(BarPointer::default())
    };
    let lookahead =
        Bands::new(22_050)?.lookahead() + model.graph().delay().unwrap_or(0) as f64 / Bands::FPS;
    decoder.prepare(
        &Spec {
            downbeats: true,
            lookahead: Lookahead::Seconds(lookahead),
            ..Spec::new(Bands::FPS)
        },
        &Hints::default(),
    )?;
    let mut beats = Vec::new();
    decoder.push(&activations, &mut beats)?;
    decoder.finish(&mut beats)?;
    Ok((activations, beats))
}

pub fn run(args: &Args) -> Result<()> {
    for path in &args.models {
        let model = beat_track::network::load(path)?;
        let (mut all, mut by_set) = (Vec::new(), String::new());
        for set in &args.sets {
            let (name, first) = (set.file_name().unwrap_or_default(), all.len());
            for path in clip::below(set)? {
                let clip = Clip::read(&path)?;
                let (frames, beats) = track(&model, &clip.sum())?;
                let truth: Vec<Beat> = clip.header.beats.iter().map(Beat::from).collect();
                all.push(evaluate(&truth, &beats, STANDARD_SKIP)?);
                if let Some(folder) = &args.activations {
                    let path = folder
                        .join(name)
                        .join(path.file_name().unwrap_or_default())
                        .with_extension("npy");
                    write_file(path.with_extension("beats"), Existing::Replace, |out| {
                        write_beats(out, &beats)
                    })?;
                    write_file(path, Existing::Replace, |out| {
                        Activations {
                            frames,
                            downbeats: true,
                        }
                        .write_npy(out)
                    })?;
                }
            }
            by_set += &format!("  {} {}", name.display(), summary(&all[first..]));
        }
        println!(
            "{}  {}{by_set}",
            path.file_stem().unwrap_or_default().display(),
            summary(&all)
        );
    }
    Ok(())
}

/// Beat F, AMLt and downbeat F.
fn summary(scores: &[Scores]) -> String {
    let mean = |of: fn(&Scores) -> Option<f64>| {
        let values: Vec<f64> = scores.iter().filter_map(of).collect();
        if values.is_empty() {
            "-".into()
        } else {
            format!("{:.3}", values.iter().sum::<f64>() / values.len() as f64)
        }
    };
    [
        mean(|s| Some(s.beats.f_measure)),
        mean(|s| Some(s.beats.aml_t)),
        mean(|s| s.downbeat_f_measure),
    ]
    .join("/")
}
