//! Commands for dance.

mod sync;
mod track;

use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::Result;
use beat_pose::Dancer;
use beat_track::{
    Spec,
    dance::{Clip, DanceOptions, features_of},
    network,
};

use crate::{arguments::frame_rate, console::note};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Find the beats of a dance from its keypoints alone
    Dance(Box<track::Dance>),
    /// Tell how far a dance is from its music, and how to align them
    Sync(sync::SyncCommand),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Dance(command) => command.run(),
            Self::Sync(command) => command.run(),
        }
    }
}

#[derive(Debug, Clone, clap::Args)]
#[command(next_help_heading = "Keypoints")]
struct KeypointArgs {
    /// The video's frames per second; needed unless the file says it, as BVH does
    #[arg(long, value_parser = frame_rate)]
    fps: Option<f64>,
    /// Follow the Nth person from the left [default: the most prominent]
    #[arg(long, value_name = "N")]
    dancer: Option<NonZeroUsize>,
    /// A dance model to use in place of the bundled one
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
}

impl KeypointArgs {
    fn options(&self) -> Result<DanceOptions> {
        self.fps.map(|fps| Spec::new(fps).check()).transpose()?;
        let model = self.model.as_ref().map(network::load).transpose()?;
        model.as_ref().map(features_of).transpose()?;
        Ok(DanceOptions {
            model,
            dancer: self.dancer.map_or(Dancer::Main, Dancer::FromLeft),
            ..DanceOptions::default()
        })
    }

    fn read(&self, path: &Path, options: &DanceOptions) -> Result<Clip> {
        let clip = Clip::read(path, self.fps, options)?;
        if let Some(given) = self
            .fps
            .filter(|given| (given / clip.fps - 1.0).abs() > 0.002)
        {
            note(format_args!(
                "{}: says that it has {:.3} frames per second, so --fps {given} is not used",
                path.display(),
                clip.fps
            ));
        }
        Ok(clip)
    }
}
