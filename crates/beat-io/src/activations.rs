//! Activations as `.npy` or text.

use std::{io::Write, path::Path};

use beat_core::Activation;
use ndarray_npy::WriteNpyExt;

use crate::{
    Result,
    error::{naming, refuse},
    npy,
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
    fn named_columns_may_come_in_any_order() {
        let read = Activations::parse(b"Time;Downbeat;Beat\n0,01;0,25;0,5\n").unwrap();
        assert_eq!(read.frames, [[0.5, 0.25].into()]);
        assert!(Activations::parse(b"").is_err());
        assert!(Activations::parse(b"0.01 0.5 0.25\n").is_err());
    }
}
