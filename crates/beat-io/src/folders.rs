//! Finding files in folders, and pairing them by name.

use std::{
    collections::{HashMap, HashSet},
    fs::File,
    io::Read,
    path::{Path, PathBuf},
};

use crate::{Error, Result, audio, keypoints::find_keypoints};

/// Which files of a folder are wanted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FileKind {
    /// Sound and video by their extension, and files of any name that start as audio does.
    Audio,
    /// Beat annotations.
    Annotation,
    /// Files with one of these extensions, in lower case and the preferred first.
    Extensions(&'static [&'static str]),
}

/// Formats that cannot be decoded are listed too, so that they are named and not passed over.
const AUDIO: &[&str] = &[
    "wav", "flac", "aiff", "aif", "aifc", "wave", "bwf", "rf64", "caf", "au", "snd", "m4a", "m4b",
    "mp3", "mp2", "mpga", "aac", "ogg", "oga", "opus", "mka", "weba", "mp4", "m4v", "mov", "mkv",
    "webm", "wma", "ape", "wv", "w64",
];
const ANNOTATION: &[&str] = &[
    "beats", "beat", "jams", "gt", "lab", "csv", "tsv", "txt", "json", "jsonl",
];

impl FileKind {
    /// How strongly `path` is preferred among files of this kind, lowest first, if it is one.
    fn rank(self, path: &Path) -> Option<usize> {
        let extensions = match self {
            Self::Audio => AUDIO,
            Self::Annotation => ANNOTATION,
            Self::Extensions(extensions) => extensions,
        };
        let sniff = || {
            let mut start = [0; audio::SIGNATURE];
            File::open(path)
                .and_then(|mut file| file.read_exact(&mut start))
                .is_ok()
                && audio::has_signature(&start)
        };
        extension_rank(path, extensions)
            .or_else(|| (self == Self::Audio && sniff()).then_some(extensions.len()))
    }
}

fn extension_rank(path: &Path, extensions: &[&str]) -> Option<usize> {
    let extension = path.extension()?;
    extensions
        .iter()
        .position(|known| extension.eq_ignore_ascii_case(known))
}

/// The files of one kind in a folder and below it, in order of name.
///
/// Follows links and passes over hidden files. An entry that cannot be read is an error, and the
/// walk goes on after it.
pub fn find_files(
    folder: impl AsRef<Path>,
    kind: FileKind,
) -> impl Iterator<Item = Result<PathBuf>> {
    let walk = walkdir::WalkDir::new(folder)
        .follow_links(true)
        // The order of the names, without taking each path apart at every comparison.
        .sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()))
        .into_iter();
    walk.filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    })
    .filter_map(move |entry| match entry {
        Ok(entry) => (entry.file_type().is_file() && kind.rank(entry.path()).is_some())
            .then(|| Ok(entry.into_path())),
        Err(error) => {
            let path = error.path().map(Path::to_owned).unwrap_or_default();
            // A link back up the tree has no I/O error, and leads only to files already found.
            let cause = error.into_io_error()?;
            (path.exists() || !path.is_symlink() || kind.rank(&path).is_some())
                .then(|| Err(Error::from(cause).in_file(&path)))
        }
    })
}

/// The paths in a list: one a line, or each ended by NUL as `find -print0` writes them.
pub fn parse_paths(list: &[u8]) -> Vec<PathBuf> {
    // Without a byte-order mark the bytes are left alone, as file names need not be UTF-8.
    let marked = encoding_rs::Encoding::for_bom(list).map(|(encoding, _)| encoding.decode(list).0);
    let list = marked.as_ref().map_or(list, |text| text.as_bytes());
    let ends: &[u8] = if list.contains(&0) { b"\0" } else { b"\r\n" };
    #[cfg(unix)]
    let path = |name| <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name).into();
    #[cfg(not(unix))]
    let path = |name| String::from_utf8_lossy(name).into_owned().into();
    list.split(|byte| ends.contains(byte))
        .filter(|name| !name.trim_ascii().is_empty())
        .map(path)
        .collect()
}

/// A file and the one of the same stem that goes with it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Pair {
    /// The path below the folder, without its extension.
    pub name: PathBuf,
    /// The file.
    pub path: PathBuf,
    /// Its partner, if there is one.
    pub partner: Option<PathBuf>,
}

/// Every audio file in and below a folder, with the annotation of the same stem beside it.
pub fn labelled_audio(folder: impl AsRef<Path>) -> Result<Vec<Pair>> {
    pair_files(
        (folder.as_ref(), FileKind::Audio),
        (folder.as_ref(), FileKind::Annotation),
    )
}

/// Every clip of keypoints in and below a folder, with the annotation of the same stem beside it.
pub fn labelled_keypoints(folder: impl AsRef<Path>) -> Result<Vec<Pair>> {
    let folder = folder.as_ref();
    let clips: HashSet<PathBuf> = find_keypoints(folder).collect::<Result<_>>()?;
    // The two kinds share extensions, so the annotations are the files that are no part of a clip.
    let in_clip = |path: &PathBuf| path.ancestors().take(2).any(|part| clips.contains(part));
    let annotations =
        find_files(folder, FileKind::Annotation).filter(|path| !path.as_ref().is_ok_and(in_clip));
    Ok(pair(
        &by_name(
            folder,
            FileKind::Extensions(&[]),
            clips.iter().cloned().map(Ok),
        )?,
        &by_name(folder, FileKind::Annotation, annotations)?,
    ))
}

/// Pairs each file of the first folder with one of the same stem in the second.
///
/// The partner is at the same place below its folder or, where the stem is unique in both, at any
/// place. `song.beats.txt` and `song.mp3.beats` both have the stem `song`. Of annotations that
/// differ only in extension, the one most surely about beats is used.
pub fn pair_files(files: (&Path, FileKind), partners: (&Path, FileKind)) -> Result<Vec<Pair>> {
    let named = |(folder, kind)| by_name(folder, kind, find_files(folder, kind));
    Ok(pair(&named(files)?, &named(partners)?))
}

fn pair(files: &[(PathBuf, PathBuf)], partners: &[(PathBuf, PathBuf)]) -> Vec<Pair> {
    let at_place: HashMap<&Path, &PathBuf> = partners
        .iter()
        .map(|(name, path)| (name.as_path(), path))
        .collect();
    let (unique_files, unique_partners) = (unique_stems(files), unique_stems(partners));
    let pairs = files.iter().map(|(name, path)| {
        let elsewhere = || {
            let stem = name.file_name()?;
            unique_files
                .get(stem)
                .copied()
                .flatten()
                .and(*unique_partners.get(stem)?)
        };
        let partner = at_place.get(name.as_path()).copied().or_else(elsewhere);
        Pair {
            name: name.clone(),
            path: path.clone(),
            partner: partner.cloned(),
        }
    });
    pairs.collect()
}

/// Each name among the paths found in a folder, in order, with its preferred file.
fn by_name(
    folder: &Path,
    kind: FileKind,
    paths: impl Iterator<Item = Result<PathBuf>>,
) -> Result<Vec<(PathBuf, PathBuf)>> {
    let mut found = Vec::new();
    for path in paths {
        let path = path?;
        let mut name = path.strip_prefix(folder).unwrap_or(&path).to_owned();
        if !path.is_dir() {
            name.set_extension("");
        }
        for inner in [&["beats", "beat"], AUDIO] {
            if kind == FileKind::Annotation && extension_rank(&name, inner).is_some() {
                name.set_extension("");
            }
        }
        found.push((name, kind.rank(&path), path));
    }
    found.sort();
    found.dedup_by(|later, earlier| later.0 == earlier.0);
    Ok(found
        .into_iter()
        .map(|(name, _, path)| (name, path))
        .collect())
}

/// The file of each stem, or `None` where several share it.
fn unique_stems(files: &[(PathBuf, PathBuf)]) -> HashMap<&std::ffi::OsStr, Option<&PathBuf>> {
    let mut stems = HashMap::new();
    for (name, path) in files {
        stems
            .entry(name.file_name().unwrap_or_default())
            .and_modify(|only| *only = None)
            .or_insert(Some(path));
    }
    stems
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keypoints_are_not_taken_for_their_own_labels() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        std::fs::create_dir(root.join("take.1")).unwrap();
        for (name, content) in [
            ("solo.json", r#"[{"keypoints": []}]"#),
            ("solo.beats.txt", "0.5"),
            ("take.1/0001.json", r#"{"people": []}"#),
            ("take.1.csv", "0.5"),
            ("unlabelled.json", r#"[{"keypoints": []}]"#),
        ] {
            std::fs::write(root.join(name), content).unwrap();
        }
        let pairs = labelled_keypoints(root).unwrap();
        let partners: Vec<_> = pairs.into_iter().map(|pair| pair.partner).collect();
        let expected = [Some("solo.beats.txt"), Some("take.1.csv"), None];
        assert_eq!(partners, expected.map(|name| Some(root.join(name?))));
    }

    #[test]
    fn audio_is_found_and_paired_by_stem() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path();
        let names = [
            "a/Mr. X.MP3",
            "a/Mr. X.txt",
            "a/Mr. X.beats",
            "a/._Mr. X.MP3",
            "a/cover.jpg",
            "a/same.wav",
            "b/same.wav",
            "b/same.beats.txt",
            "far.ogg",
            "labels/far.jams",
            "nameless",
        ];
        for name in names {
            let content = if name == "nameless" {
                "RIFF....WAVEfmt "
            } else {
                ""
            };
            std::fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            std::fs::write(root.join(name), content).unwrap();
        }
        let pairs: Vec<_> = labelled_audio(root)
            .unwrap()
            .into_iter()
            .map(|pair| (pair.path, pair.partner))
            .collect();
        let expected = [
            ("a/Mr. X.MP3", Some("a/Mr. X.beats")),
            ("a/same.wav", None),
            ("b/same.wav", Some("b/same.beats.txt")),
            ("far.ogg", Some("labels/far.jams")),
            ("nameless", None),
        ];
        assert_eq!(
            pairs,
            expected.map(|(audio, labels)| (root.join(audio), labels.map(|name| root.join(name))))
        );
    }
}
