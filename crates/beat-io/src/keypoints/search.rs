//! Finding keypoints in folders, among labels and other files of the same extensions.

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use super::{columns, frames};
use crate::{FileKind, Result, find_files, npy, text};

/// Bytes that are read to tell a file's kind. MMPose's description of its skeleton comes first.
const START: u64 = 1 << 16;

/// Every clip in a folder and below it, in order of name: keypoint files, and folders of frames.
///
/// Labels, activations and other files that only share an extension are passed over.
pub fn find_keypoints(folder: impl AsRef<Path>) -> impl Iterator<Item = Result<PathBuf>> {
    let mut judged: Vec<(PathBuf, bool)> = Vec::new();
    let kind = FileKind::Extensions(&["npy", "json", "csv", "tsv", "bvh"]);
    find_files(folder, kind).filter_map(move |found| {
        let Ok(path) = &found else {
            return Some(found);
        };
        if let Some(parent) = path.parent().filter(|_| frame_number(path).is_some()) {
            // Equal paths are the usual case, and quicker to tell.
            judged.retain(|(folder, _)| folder == parent || parent.starts_with(folder));
            match judged.iter().find(|(folder, _)| folder == parent) {
                Some((_, true)) => return None,
                Some((_, false)) => {}
                None => {
                    judged.push((parent.to_owned(), is_frame(path)));
                    if is_frame(path) {
                        return Some(Ok(parent.to_owned()));
                    }
                }
            }
        }
        holds_keypoints(path).then_some(found)
    })
}

/// The numbered JSON files directly in a folder.
pub(super) fn frame_files(folder: &Path) -> Result<Vec<(u64, PathBuf)>> {
    let mut files = Vec::new();
    for entry in folder.read_dir()? {
        let path = entry?.path();
        files.extend(frame_number(&path).map(|number| (number, path)));
    }
    Ok(files)
}

fn frame_number(path: &Path) -> Option<u64> {
    let stem = path.file_stem()?.to_string_lossy();
    let wanted = path.extension()?.eq_ignore_ascii_case("json") && !stem.starts_with('.');
    frames::number_in(&stem).filter(|_| wanted)
}

fn start_of(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    // A file that cannot be read counts as empty, and is named when it is read in earnest.
    let _ = File::open(path).and_then(|file| file.take(START).read_to_end(&mut start));
    start
}

/// Whether a file is one object whose first list is of people.
fn is_frame(path: &Path) -> bool {
    let start = start_of(path);
    let text = text::decode(&start).unwrap_or_default();
    text.split('[')
        .next()
        .is_some_and(|opening| opening.contains("\"people\""))
}

fn holds_keypoints(path: &Path) -> bool {
    let start = start_of(path);
    if start.starts_with(npy::MAGIC) {
        let header = String::from_utf8_lossy(&start[..start.len().min(256)]);
        let shape = header.split(['(', ')']).nth(1).unwrap_or_default();
        // Activations and lists of times have at most two columns.
        let lengths: Vec<_> = shape.split(',').map(str::trim).collect();
        return !matches!(lengths[..], [_, "" | "1" | "2"]);
    }
    let text = text::decode(&start).unwrap_or_default();
    match path
        .extension()
        .map(|extension| extension.to_ascii_lowercase())
    {
        _ if text.trim().is_empty() => true,
        Some(json) if json == "json" => {
            ["keypoint", "\"landmarks\"", "\"people\"", "\"instances\""]
                .iter()
                .any(|key| text.contains(key))
        }
        Some(table) if table == "csv" || table == "tsv" => columns::names_coordinates(&text),
        _ => true,
    }
}
