//! Activations as `.npy` or text.

use std::{
    collections::HashSet,
    fs::File,
    io::{Read, Write},
    path::{Path, PathBuf},
};

use beat_core::Activation;
use ndarray_npy::WriteNpyExt;

use crate::{
    FileKind, Result,
    error::{naming, refuse},
    find_files, npy,
    table::Table,
    text,
};

/// Over 60 hours at 100 frames a second, as two columns of doubles.
const LIMIT_MIB: u64 = 512;

/// The content of an activation file. It says nothing of the frame rate or the scale.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Activations {
    /// In order of time.
    pub frames: Vec<Activation>,
    /// Whether there is a column of downbeats.
    pub downbeats: bool,
}

impl Activations {
    /// Reads `.npy` or text of shape (frames,) or (frames, 2): beats including downbeats, then downbeats.
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        naming(path.as_ref(), |path| {
            Self::parse(&text::read_bytes(path, LIMIT_MIB)?)
        })
    }

    /// As [`Activations::read`], from the bytes of a file.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        if bytes.starts_with(npy::MAGIC) {
            Self::from_npy(bytes)
        } else if bytes.starts_with(b"PK\x03\x04") {
            refuse("is an archive such as .npz; save the one array with numpy.save")
        } else {
            Self::from_table(&Table::parse(&text::decode(bytes)?)?)
        }
    }

    /// The activation files in a folder and below it, as [`find_files`] lists them.
    ///
    /// Text is passed over if it lists beat times. Among `.npy` files, so is text that shares the
    /// stem of one, or that holds no activations.
    pub fn find(folder: impl AsRef<Path>) -> Vec<Result<PathBuf>> {
        let kind = FileKind::Extensions(&["npy", "txt", "csv", "tsv", "act", "activations"]);
        let mut found: Vec<_> = find_files(folder, kind).collect();
        let is_npy = |path: &Path| {
            path.extension()
                .is_some_and(|extension| extension.eq_ignore_ascii_case("npy"))
        };
        let stems: HashSet<PathBuf> = found
            .iter()
            .flatten()
            .filter(|path| is_npy(path))
            .map(|path| path.with_extension(""))
            .collect();
        let is_wanted = |path: &Path| {
            is_npy(path)
                || !stems.contains(&path.with_extension(""))
                    && Self::parse_start(path)
                        .map_or(stems.is_empty(), |start| !start.lists_times())
        };
        found.retain(|entry| entry.as_ref().map_or(true, |path| is_wanted(path)));
        found
    }

    fn parse_start(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)?.take(1 << 12).read_to_end(&mut bytes)?;
        let text = text::decode(&bytes)?;
        let whole_lines = text
            .rsplit_once(['\n', '\r'])
            .map_or("", |(lines, _)| lines);
        Self::from_table(&Table::parse(whole_lines)?)
    }

    fn lists_times(&self) -> bool {
        self.frames.is_sorted_by(|one, next| one.beat < next.beat)
            && self.frames.last().is_some_and(|last| last.beat > 1.0)
    }

    fn from_npy(bytes: &[u8]) -> Result<Self> {
        let array = npy::parse(bytes)?;
        let values = array.as_slice().unwrap_or_default();
        match array.shape() {
            [_] | [_, 1] => Ok(Self {
                frames: values.iter().map(|&beat| beat.into()).collect(),
                downbeats: false,
            }),
            [_, 2] => Ok(Self {
                frames: values
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&pair| pair.into())
                    .collect(),
                downbeats: true,
            }),
            shape => refuse(format!(
                "has the shape {shape:?}; save activations as (frames,) or (frames, 2)"
            )),
        }
    }

    fn from_table(table: &Table) -> Result<Self> {
        let Some(first) = table.rows().next() else {
            return refuse("holds no activations; write one frame a line");
        };
        let width = first.cells().filter(|cell| !cell.is_empty()).count();
        let named = table.column(&["beat", "beats", "activation"]);
        let (beat, downbeat) = match (named, width) {
            (Some(beat), _) => (beat, table.column(&["downbeat", "downbeats"])),
            (None, 1) => (0, None),
            (None, 2) => (0, Some(1)),
            _ => return Err(first.error(format!(
                "there are {width} columns; keep one or two, or head them \"beat\" and \"downbeat\""
            ))),
        };
        let frames = table.rows().map(|row| {
            if named.is_none() && row.cells().skip(width).any(|cell| !cell.is_empty()) {
                return Err(row.error(
                    "there are more columns than in the first row; give every row the same",
                ));
            }
            let downbeat = downbeat.map_or(Ok(0.0), |column| row.number(column))?;
            Ok([row.number(beat)? as f32, downbeat as f32].into())
        });
        Ok(Self {
            frames: frames.collect::<Result<_>>()?,
            downbeats: downbeat.is_some(),
        })
    }

    /// Turns logits into probabilities.
    pub fn apply_sigmoid(&mut self) {
        let sigmoid = |logit: f32| 1.0 / (1.0 + (-logit).exp());
        for frame in &mut self.frames {
            frame.beat = sigmoid(frame.beat);
            frame.downbeat = if self.downbeats {
                sigmoid(frame.downbeat)
            } else {
                0.0
            };
        }
    }

    /// Writes float32 `.npy`, of shape (frames, 2) with downbeats and (frames,) without.
    pub fn write_npy(&self, out: &mut dyn Write) -> Result<()> {
        let value =
            |frame: usize, column| [self.frames[frame].beat, self.frames[frame].downbeat][column];
        let array = if self.downbeats {
            ndarray::Array2::from_shape_fn((self.frames.len(), 2), |(frame, column)| {
                value(frame, column)
            })
            .into_dyn()
        } else {
            ndarray::Array1::from_shape_fn(self.frames.len(), |frame| value(frame, 0)).into_dyn()
        };
        array.write_npy(out).map_err(|error| match error {
            ndarray_npy::WriteNpyError::Io(error) => error.into(),
            other => std::io::Error::other(other).into(),
        })
    }

    /// Writes one frame a line, with a tab between the columns and no loss of precision.
    pub fn write_text(&self, out: &mut dyn Write) -> Result<()> {
        for Activation { beat, downbeat } in &self.frames {
            if self.downbeats {
                writeln!(out, "{beat:?}\t{downbeat:?}")?;
            } else {
                writeln!(out, "{beat:?}")?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*};

    use super::*;

    proptest! {
        #[test]
        fn both_formats_round_trip(pairs in vec([0f32..=1.0, 0f32..=1e-6], 1..30), downbeats: bool) {
            let frames = pairs.iter().map(|&pair| if downbeats { pair.into() } else { pair[0].into() });
            let activations = Activations { frames: frames.collect(), downbeats };
            for write in [Activations::write_npy, Activations::write_text] {
                let mut bytes = Vec::new();
                write(&activations, &mut bytes).unwrap();
                prop_assert_eq!(&Activations::parse(&bytes).unwrap(), &activations);
            }
        }
    }

    #[test]
    fn labels_and_notes_in_a_folder_are_passed_over() {
        let folder = tempfile::tempdir().unwrap();
        let files = [
            ("a.npy", ""),
            ("b.txt", "0.1\n0.9\n0.2\n"),
            ("a.txt", "0.5\n"),
            ("b.beats.txt", "0.5 1\n1.5 2\n"),
            ("README.txt", "Notes\n"),
        ];
        for (name, content) in files {
            std::fs::write(folder.path().join(name), content).unwrap();
        }
        let found: Vec<_> = Activations::find(&folder).into_iter().flatten().collect();
        assert_eq!(
            found,
            ["a.npy", "b.txt"].map(|name| folder.path().join(name))
        );
    }

    #[test]
    fn named_columns_may_come_in_any_order() {
        let read = Activations::parse(b"Time;Downbeat;Beat\n0,01;0,25;0,5\n").unwrap();
        assert_eq!(read.frames, [[0.5, 0.25].into()]);
        assert!(Activations::parse(b"").is_err());
        assert!(Activations::parse(b"0.01 0.5 0.25\n").is_err());
    }
}
