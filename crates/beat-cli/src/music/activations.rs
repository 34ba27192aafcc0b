//! `beat activations`.

use std::{path::Path, process::ExitCode, sync::Mutex};

use anyhow::Result;
use beat_io::FileKind;
use beat_track::{FileActivations, FileTracker, Scale, Spec};

use crate::{
    arguments::SourceArgs,
    batch::{BatchArgs, Context, Product, files_of},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Npy,
    Text,
}

#[derive(Debug, clap::Args)]
#[command(after_help = "\
The columns are beats including downbeats, then downbeats if the source has them. The options that
`beat decode` needs for them are printed on standard error.

Examples:
  beat activations song.mp3 -o song.npy
  beat activations music/ --model madmom.safetensors -o activations")]
pub struct Activations {
    /// How to write them [default: npy with -o, else text]
    #[arg(short, long, help_heading = "Output")]
    format: Option<Format>,
    #[command(flatten)]
    batch: BatchArgs,
    #[command(flatten)]
    source: SourceArgs,
}

impl Activations {
    pub fn run(self) -> Result<ExitCode> {
        let options = self.source.options()?;
        let is_npy = self.format.map_or(
            self.batch.writes_files() && !self.batch.names_file("txt"),
            |format| format == Format::Npy,
        );
        let product = Product {
            extension: if is_npy { "npy" } else { "txt" },
            may_be_named: true,
            stream_header: None,
            is_binary: is_npy,
        };
        let told = &Mutex::new(String::new());
        self.batch
            .run(&files_of(FileKind::Audio), product, |context| {
                let mut tracker =
                    FileTracker::new(options.clone()).read_ahead(context.has_spare_thread);
                move |input: &Path, context: &Context| {
                    let (FileActivations { frames, spec }, recording) =
                        tracker.activations(input)?;
                    context.report(input, &recording.damage);
                    let advice = decode_options(&spec);
                    if told.lock().is_ok_and(|mut told| {
                        std::mem::replace(&mut *told, advice.clone()) != advice
                    }) {
                        context.warn(input, advice);
                    }
                    let (activations, mut bytes) = (
                        beat_io::Activations {
                            frames,
                            downbeats: spec.downbeats,
                        },
                        Vec::new(),
                    );
                    if is_npy {
                        activations.write_npy(&mut bytes)?
                    } else {
                        activations.write_text(&mut bytes)?
                    }
                    Ok(bytes)
                }
            })
    }
}

fn decode_options(spec: &Spec) -> String {
    let origin = if spec.origin == 0.0 {
        String::new()
    } else {
        format!(" --origin {}", spec.origin)
    };
    let scale = if spec.scale == Scale::Salience {
        " --scale salience"
    } else {
        ""
    };
    format!("decode with --fps {}{origin}{scale}", spec.fps)
}
