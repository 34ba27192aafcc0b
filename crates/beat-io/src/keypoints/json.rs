//! The JSON of OpenPose, AlphaPose and MMPose, which nest the same few things differently.

use std::{fmt, path::Path};

use beat_pose::Pose;
use serde::{Deserialize, Deserializer, de};

use super::{Keypoints, frames, search};
use crate::{
    Result,
    error::{naming, refuse},
    text,
};

/// A hundred people with faces and hands take under 1 MiB.
const FRAME_LIMIT_MIB: u64 = 16;

/// A whole clip, one frame, or one person.
#[derive(Default, Deserialize)]
#[serde(default, expecting = "an object with keypoints")]
struct Record {
    #[serde(alias = "instance_info")]
    frames: Option<Vec<Record>>,
    fps: Option<f64>,
    #[serde(alias = "frame_id", alias = "frame_index", alias = "image_id")]
    frame: Option<serde_json::Value>,
    #[serde(alias = "instances")]
    people: Option<Vec<Record>>,
    #[serde(
        alias = "pose_keypoints_2d",
        alias = "pose_keypoints",
        alias = "landmarks"
    )]
    keypoints: Option<Numbers>,
    keypoint_scores: Option<Numbers>,
}

impl Record {
    fn number(&self) -> Result<Option<u64>> {
        let Some(frame) = &self.frame else {
            return Ok(None);
        };
        let whole = frame
            .as_f64()
            .filter(|n| *n >= 0.0 && n.fract() == 0.0)
            .map(|n| n as u64);
        let stem = frame
            .as_str()
            .map(|name| name.rsplit_once('.').map_or(name, |parts| parts.0));
        match whole.or_else(|| frames::number_in(stem?)) {
            None => refuse(format!(
                "has a frame called {:.60}; number the frames, or the images' names",
                frame.to_string()
            )),
            number => Ok(number),
        }
    }

    fn poses(&self) -> Result<Vec<Pose>> {
        let people = match &self.people {
            Some(people) => people,
            None if self.keypoints.is_some() => std::slice::from_ref(self),
            None => {
                return refuse(
                    "has an entry without \"people\", \"instances\" or \"keypoints\"; give the JSON of OpenPose, AlphaPose or MMPose",
                );
            }
        };
        people.iter().map(Self::pose).collect()
    }

    fn pose(&self) -> Result<Pose> {
        let Some(Numbers { values, joints }) = &self.keypoints else {
            return refuse(
                "has a person without \"keypoints\" or \"pose_keypoints_2d\"; export the body's 2-D keypoints",
            );
        };
        let width = match *joints {
            _ if values.is_empty() => return Ok(Pose::MISSED),
            0 => frames::flat_width(values.len())?,
            joints => values.len() / joints,
        };
        if !(2..=4).contains(&width) || *joints != 0 && joints * width != values.len() {
            return refuse(
                "has joints that are not all [x, y] or [x, y, confidence]; export them again",
            );
        }
        let layout = frames::layout(values.len() / width)?;
        let Some(scores) = &self.keypoint_scores else {
            return Ok(frames::pose(
                layout,
                values,
                width,
                frames::confidence_column(values, width),
            ));
        };
        if scores.values.len() != layout.joints() {
            return refuse("has more or fewer scores than joints; export them again");
        }
        Ok(layout.pose(|entry| {
            beat_pose::Keypoint::new(
                values[entry * width],
                values[entry * width + 1],
                scores.values[entry],
            )
        }))
    }
}

/// A list of numbers, or of joints that are lists or objects, laid end to end. Null is NaN.
#[derive(Default)]
struct Numbers {
    values: Vec<f32>,
    /// 0 for a flat list.
    joints: usize,
}

impl<'de> Deserialize<'de> for Numbers {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut numbers = Self {
            values: Vec::with_capacity(78),
            joints: 0,
        };
        deserializer.deserialize_seq(Append {
            numbers: &mut numbers,
            depth: 0,
        })?;
        Ok(numbers)
    }
}

struct Append<'a> {
    numbers: &'a mut Numbers,
    depth: u8,
}

/// A joint as MediaPipe's own types print it.
#[derive(Deserialize)]
struct Landmark {
    x: Option<f32>,
    y: Option<f32>,
    #[serde(alias = "score", alias = "confidence")]
    visibility: Option<f32>,
}

impl<'de> de::DeserializeSeed<'de> for Append<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> de::Visitor<'de> for Append<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("coordinates")
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.numbers.values.push(value as f32);
        Ok(())
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<(), E> {
        self.visit_f64(value as f64)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<(), E> {
        self.visit_f64(value as f64)
    }

    fn visit_unit<E: de::Error>(self) -> Result<(), E> {
        self.visit_f64(f64::NAN)
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        let (numbers, depth) = (self.numbers, self.depth + 1);
        numbers.joints += usize::from(depth == 2);
        while items
            .next_element_seed(Append { numbers, depth })?
            .is_some()
        {}
        Ok(())
    }

    fn visit_map<A: de::MapAccess<'de>>(self, fields: A) -> Result<(), A::Error> {
        let Landmark { x, y, visibility } =
            Landmark::deserialize(de::value::MapAccessDeserializer::new(fields))?;
        let [x, y] = [x, y].map(|axis| axis.unwrap_or(f32::NAN));
        self.numbers
            .values
            .extend([x, y, visibility.unwrap_or(1.0)]);
        self.numbers.joints += 1;
        Ok(())
    }
}

pub(super) fn parse(text: &str) -> Result<Keypoints> {
    let (records, fps) = if text.trim_start().starts_with('[') {
        (text::parse_json(text)?, None)
    } else {
        let clip: Record = text::parse_json(text)?;
        let Some(records) = clip.frames else {
            clip.poses()?;
            return refuse("is a single frame; give the folder that holds every frame");
        };
        (records, clip.fps)
    };
    let numbered = (0..)
        .zip::<&Vec<Record>>(&records)
        .map(|(place, record)| Ok((record.number()?.unwrap_or(place), record.poses()?)));
    frames::assemble(numbered.collect::<Result<_>>()?, fps)
}

/// Reads one file for each frame.
pub(super) fn read_folder(folder: &Path) -> Result<Keypoints> {
    let mut files = search::frame_files(folder)?;
    files.sort_unstable_by_key(|file| file.0);
    if let Some(pair) = files.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return refuse(format!(
            "holds frame {} twice, as {} and {}; keep each video in its own folder",
            pair[0].0,
            pair[0].1.display(),
            pair[1].1.display()
        ));
    }
    if files.is_empty() {
        return refuse(
            "holds no numbered JSON files; give the folder that OpenPose's --write_json filled",
        );
    }
    let read = |path: &Path| {
        let bytes = text::read_bytes(path, FRAME_LIMIT_MIB)?;
        text::parse_json::<Record>(&text::decode(&bytes)?)?.poses()
    };
    let numbered = files
        .iter()
        .map(|(number, path)| Ok((*number, naming(path, read)?)));
    frames::assemble(numbered.collect::<Result<_>>()?, None)
}
