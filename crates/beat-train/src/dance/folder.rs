//! A folder of keypoint files, each beside its annotation.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use beat_io::{FileKind, find_files, keypoints::find_keypoints, read_beats};
use beat_track::dance::{Clip, DanceOptions};

use super::Take;
use crate::{Error, Result};

/// The labelled dances in a folder and below it.
#[derive(Debug, Clone, Default)]
pub struct Folder {
    /// Each with the path of its keypoints, in order of name.
    pub takes: Vec<(PathBuf, Take)>,
    /// Keypoints with no annotation of the same stem beside them.
    pub unlabelled: Vec<PathBuf>,
}

impl Folder {
    /// Reads every keypoint file or OpenPose folder that has an annotation, such as `take1.npy`
    /// beside `take1.beats`. `fps` serves for those that do not say their frame rate.
    pub fn read(folder: &Path, fps: Option<f64>) -> Result<Self> {
        let clips = find_keypoints(folder).collect::<beat_io::Result<BTreeSet<_>>>()?;
        let annotations = annotations(folder, &clips)?;
        let mut found = Self::default();
        for path in clips {
            let name = if path.is_dir() {
                path.clone()
            } else {
                path.with_extension("")
            };
            let Some(annotation) = annotations.get(&name) else {
                found.unlabelled.push(path);
                continue;
            };
            let beats = read_beats(annotation)?
                .iter()
                .map(|beat| beat.time)
                .collect();
            let clip = Clip::read(&path, fps, &DanceOptions::default())?;
            let take = Take::from_poses(&clip.poses, clip.fps, beats)
                .map_err(|error| Error::Data(format!("{}: {error}", path.display())))?;
            found.takes.push((path, take));
        }
        Ok(found)
    }
}

/// Each annotation by its path without extensions. Keypoints may be `.csv` or `.json` as well.
fn annotations(folder: &Path, clips: &BTreeSet<PathBuf>) -> Result<BTreeMap<PathBuf, PathBuf>> {
    let mut annotations = BTreeMap::new();
    for path in find_files(folder, FileKind::Annotation) {
        let path = path?;
        if !path.ancestors().take(2).any(|part| clips.contains(part)) {
            let mut name = path.with_extension("");
            if name
                .extension()
                .is_some_and(|inner| inner.eq_ignore_ascii_case("beats"))
            {
                name.set_extension("");
            }
            // In order of name, `.beats` comes before the extensions that other files have too.
            annotations.entry(name).or_insert(path);
        }
    }
    Ok(annotations)
}
