//! Files that are written whole or not at all.

use std::{
    fs::{self, File},
    io::{BufWriter, ErrorKind, Write},
    path::Path,
};

use crate::{
    Error, Result,
    error::{naming, refuse},
};

/// What to do when a file to be written exists.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Existing {
    /// Fail with [`Error::Exists`].
    #[default]
    Keep,
    /// Replace it, in one step.
    Replace,
}

impl Existing {
    /// Fails as [`write_file`] would, so that a caller can know before long work.
    pub fn check(self, path: impl AsRef<Path>) -> Result<()> {
        naming(path.as_ref(), |path| match fs::symlink_metadata(path) {
            Ok(found) if !found.is_file() && !found.is_symlink() => {
                refuse("is a folder or a device; give the name of a file")
            }
            Ok(_) if self == Self::Keep => Err(Error::Exists),
            _ => Ok(()),
        })
    }
}

/// Creates a file, and any folders above it, from what `write` writes.
///
/// The file appears under its name only once it is complete. With [`Existing::Keep`] it never
/// replaces another, even one that a second process has made meanwhile.
pub fn write_file(
    path: impl AsRef<Path>,
    existing: Existing,
    write: impl FnOnce(&mut BufWriter<&File>) -> Result<()>,
) -> Result<()> {
    existing.check(&path)?;
    naming(path.as_ref(), |path| {
        let folder = path
            .parent()
            .filter(|folder| *folder != Path::new(""))
            .unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        // Opened here, so that the file gets the user's usual permissions, not a temporary file's.
        let draft = tempfile::Builder::new()
            .prefix(".beat-")
            .make_in(folder, |path| File::create_new(path))?;
        let mut out = BufWriter::new(draft.as_file());
        write(&mut out)?;
        out.flush()?;
        drop(out);
        let kept = match existing {
            Existing::Keep => draft.persist_noclobber(path),
            Existing::Replace => draft.persist(path),
        };
        kept.map(drop)
            .map_err(|failure| match failure.error.kind() {
                ErrorKind::AlreadyExists => Error::Exists,
                _ => failure.error.into(),
            })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_overwritten_or_left_half_written() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.beats");
        let raced = write_file(&path, Existing::Keep, |out| {
            fs::write(&path, "theirs")?;
            Ok(out.write_all(b"ours")?)
        });
        assert!(raced.unwrap_err().to_string().contains("already exists"));
        let failed = write_file(&path, Existing::Replace, |out| {
            out.write_all(b"half")?;
            refuse("stopped")
        });
        assert!(failed.is_err());
        assert_eq!(fs::read(&path).unwrap(), b"theirs");
        assert_eq!(fs::read_dir(&folder).unwrap().count(), 1);
        write_file(&path, Existing::Replace, |out| Ok(out.write_all(b"ours")?)).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"ours");
    }
}
