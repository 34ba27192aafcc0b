//! From arguments to a list of files.

use std::{
    collections::HashSet,
    io::Read,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use beat_io::{FileKind, is_standard_input};

use super::InputArgs;

/// Lists the inputs in a folder. A folder that is itself one input lists itself.
pub type Walk<'a> = &'a dyn Fn(&Path) -> Vec<beat_io::Result<PathBuf>>;

/// The [`Walk`] that finds the files of one kind.
pub fn files_of(kind: FileKind) -> impl Fn(&Path) -> Vec<beat_io::Result<PathBuf>> {
    move |folder| beat_io::find_files(folder, kind).collect()
}

#[derive(Debug)]
pub struct Input {
    pub path: PathBuf,
    /// How many folders of the path its output keeps.
    pub depth: usize,
}

#[derive(Debug, Default)]
pub struct Inputs {
    pub found: Vec<Input>,
    /// Why some folders gave no inputs.
    pub problems: Vec<String>,
}

impl InputArgs {
    pub fn find(&self, walk: Walk<'_>) -> Result<Inputs> {
        let mut inputs = Inputs::default();
        for given in self.files.iter().cloned().chain(self.listed()?) {
            if is_standard_input(&given) || !given.is_dir() {
                inputs.found.push(Input {
                    path: given,
                    depth: 0,
                });
                continue;
            }
            let entries = walk(&given);
            if entries.is_empty() {
                inputs.problems.push(format!(
                    "{}: holds no files of the kind that this command reads",
                    given.display()
                ));
            }
            for entry in entries {
                match entry {
                    Ok(path) => {
                        let below = path
                            .strip_prefix(&given)
                            .map_or(0, |below| below.iter().count());
                        inputs.found.push(Input {
                            path,
                            depth: below.saturating_sub(1),
                        });
                    }
                    Err(error) => inputs.problems.push(error.to_string()),
                }
            }
        }
        let mut seen = HashSet::new();
        inputs
            .found
            .retain(|input| seen.insert(std::path::absolute(&input.path).unwrap_or_default()));
        Ok(inputs)
    }

    fn listed(&self) -> Result<Vec<PathBuf>> {
        let Some(list) = &self.files_from else {
            return Ok(Vec::new());
        };
        let mut bytes = Vec::new();
        if !is_standard_input(list) {
            bytes = std::fs::read(list).with_context(|| list.display().to_string())?;
        } else if self.files.iter().any(|file| is_standard_input(file)) {
            bail!("standard input cannot be both the list and a file; save one of them");
        } else {
            std::io::stdin().read_to_end(&mut bytes)?;
        }
        Ok(beat_io::parse_paths(&bytes))
    }
}
