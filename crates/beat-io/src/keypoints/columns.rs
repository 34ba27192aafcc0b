//! Tables of landmarks, as people export them from MediaPipe: a row for each frame, or each joint.

use std::collections::BTreeMap;

use beat_pose::{Joint, Keypoint, Layout, Pose};

use super::{Keypoints, frames};
use crate::{
    Result,
    error::refuse,
    table::{Row, Table},
};

/// In the order of [`Joint`].
const JOINTS: [&str; Joint::COUNT] = [
    "nose",
    "leftshoulder",
    "rightshoulder",
    "leftelbow",
    "rightelbow",
    "leftwrist",
    "rightwrist",
    "lefthip",
    "righthip",
    "leftknee",
    "rightknee",
    "leftankle",
    "rightankle",
];
const FRAME: &[&str] = &[
    "frame",
    "frameid",
    "frameindex",
    "frameidx",
    "framenumber",
    "framenum",
    "frameno",
];
const JOINT: &[&str] = &[
    "landmark",
    "landmarkid",
    "landmarkindex",
    "landmarkname",
    "keypoint",
    "joint",
    "name",
];
const PERSON: &[&str] = &["person", "personid", "poseid", "trackid"];
const SECONDS: &[&str] = &["time", "times", "timesec", "timestamps", "seconds"];
const MILLISECONDS: &[&str] = &["timems", "timestampms"];
const CONFIDENCE: &[&str] = &["visibility", "vis", "v", "confidence", "conf", "c", "score"];

/// The columns of one joint.
#[derive(Default, Clone, Copy)]
struct Axes {
    x: Option<usize>,
    y: Option<usize>,
    confidence: Option<usize>,
}

impl Axes {
    fn read(self, row: Row<'_>) -> Result<Keypoint> {
        let value = |column: Option<usize>, blank: f32| match column {
            Some(column) if !is_blank(row.cell(column)) => row.number(column).map(|n| n as f32),
            _ => Ok(blank),
        };
        Ok(Keypoint::new(
            value(self.x, f32::NAN)?,
            value(self.y, f32::NAN)?,
            value(self.confidence, 1.0)?,
        ))
    }
}

fn is_blank(cell: &str) -> bool {
    ["", "-", "nan", "na", "n/a", "#n/a", "null", "none"]
        .iter()
        .any(|blank| cell.eq_ignore_ascii_case(blank))
}

/// The runs of letters and of digits in a name, in lower case.
fn words(name: &str) -> Vec<String> {
    let name = name.to_ascii_lowercase();
    (name.as_bytes().chunk_by(|a, b| {
        (a.is_ascii_digit(), a.is_ascii_alphabetic())
            == (b.is_ascii_digit(), b.is_ascii_alphabetic())
    }))
    .filter(|run| run[0].is_ascii_alphanumeric())
    .map(|run| String::from_utf8_lossy(run).into_owned())
    .collect()
}

/// Whether the start of a text names columns of x and y.
pub(super) fn names_coordinates(text: &str) -> bool {
    text.lines().take(20).map(words).any(|words| {
        ["x", "y"]
            .iter()
            .all(|axis| words.iter().any(|word| word == axis))
    })
}

/// The columns of each joint by its name, which is empty in a table with a row for each joint.
fn joint_columns(header: Row<'_>) -> BTreeMap<String, Axes> {
    let mut joints = BTreeMap::<String, Axes>::new();
    for (column, cell) in header.cells().enumerate() {
        let mut words = words(cell.split(['(', '[']).next().unwrap_or(cell));
        let is_axis =
            |word: &String| word == "x" || word == "y" || CONFIDENCE.contains(&word.as_str());
        let Some(axis) = words.iter().rposition(is_axis).map(|at| words.remove(at)) else {
            continue;
        };
        let axes = joints.entry(words.concat()).or_default();
        match axis.as_str() {
            "x" => &mut axes.x,
            "y" => &mut axes.y,
            _ => &mut axes.confidence,
        }
        .get_or_insert(column);
    }
    joints.retain(|_, axes| axes.x.is_some() && axes.y.is_some());
    joints
}

fn column(header: Row<'_>, names: &[&str]) -> Option<usize> {
    names.iter().find_map(|name| {
        header
            .cells()
            .position(|cell| words(cell).concat() == *name)
    })
}

fn joint_named(name: &str) -> Option<usize> {
    JOINTS.iter().position(|joint| name.ends_with(joint))
}

fn whole_number(row: Row<'_>, column: usize) -> Result<u64> {
    match row.number(column)? {
        number if number >= 0.0 && number.fract() == 0.0 => Ok(number as u64),
        number => Err(row.error(format!(
            "column {} holds {number}; write a whole number from 0",
            column + 1
        ))),
    }
}

pub(super) fn parse(table: &Table) -> Result<Keypoints> {
    let named = table
        .headers()
        .rev()
        .map(|header| (header, joint_columns(header)));
    let Some((header, joints)) = named.into_iter().find(|(_, joints)| !joints.is_empty()) else {
        return refuse(
            "is not plain JSON or BVH, and names no columns of x and y; head a table like frame,landmark,x,y,visibility or frame,L0_x,L0_y,...",
        );
    };
    let clock = Clock::new(table, header)?;
    let numbered = match (joints.get(""), column(header, JOINT)) {
        (Some(&axes), Some(joint)) => long(table, &clock, axes, joint, column(header, PERSON))?,
        _ => wide(table, &clock, &joints)?,
    };
    frames::assemble(numbered, clock.fps)
}

/// What tells a row's frame.
struct Clock {
    frame: Option<usize>,
    /// The column, and its seconds per unit.
    time: Option<(usize, f64)>,
    fps: Option<f64>,
}

impl Clock {
    fn new(table: &Table, header: Row<'_>) -> Result<Self> {
        let frame = column(header, FRAME);
        let time = [(SECONDS, 1.0), (MILLISECONDS, 1e-3)]
            .into_iter()
            .find_map(|(names, unit)| Some((column(header, names)?, unit)));
        let Some((column, unit)) = time else {
            return Ok(Self {
                frame,
                time,
                fps: None,
            });
        };
        let mut times: Vec<f64> = table
            .rows()
            .map(|row| Ok(row.number(column)? * unit))
            .collect::<Result<_>>()?;
        times.sort_by(f64::total_cmp);
        times.dedup();
        let mut steps: Vec<f64> = times.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let seconds: f64 = steps.iter().sum();
        let frames = if let Some(frame) = frame {
            let numbers: Vec<u64> = table
                .rows()
                .map(|row| whole_number(row, frame))
                .collect::<Result<_>>()?;
            (numbers.iter().max().unwrap_or(&0) - numbers.iter().min().unwrap_or(&0)) as f64
        } else {
            steps.sort_by(f64::total_cmp);
            steps
                .iter()
                .map(|step| (step / steps[steps.len() / 2]).round())
                .sum()
        };
        // A rate that no camera has means another unit of time, and then the user is asked.
        let fps = Some(frames / seconds).filter(|fps| beat_core::Spec::FPS.contains(fps));
        Ok(Self { frame, time, fps })
    }

    fn frame_of(&self, row: Row<'_>) -> Result<Option<u64>> {
        match (self.frame, self.time, self.fps) {
            (Some(frame), ..) => whole_number(row, frame).map(Some),
            (_, Some((time, unit)), Some(fps)) => {
                Ok(Some((row.number(time)? * unit * fps).round() as u64))
            }
            _ => Ok(None),
        }
    }
}

fn wide(
    table: &Table,
    clock: &Clock,
    joints: &BTreeMap<String, Axes>,
) -> Result<Vec<(u64, Vec<Pose>)>> {
    let mut columns = [Axes::default(); Joint::COUNT];
    if joints.keys().filter_map(|name| joint_named(name)).count() > 1 {
        for (name, &axes) in joints {
            if let Some(joint) = joint_named(name).filter(|&joint| columns[joint].x.is_none()) {
                columns[joint] = axes;
            }
        }
    } else {
        let mut listed: Vec<_> = joints
            .iter()
            .filter_map(|(name, &axes)| Some((frames::number_in(name)?, axes)))
            .collect();
        listed.sort_by_key(|entry| entry.0);
        columns = frames::layout(listed.len())?
            .entries()
            .map(|entry| listed[entry].1);
    }
    (0..)
        .zip(table.rows())
        .map(|(place, row)| {
            let mut points = [Keypoint::MISSED; Joint::COUNT];
            for (point, axes) in points.iter_mut().zip(columns) {
                *point = axes.read(row)?;
            }
            Ok((
                clock.frame_of(row)?.unwrap_or(place),
                vec![Layout::Skeleton13.pose(|joint| points[joint])],
            ))
        })
        .collect()
}

fn long(
    table: &Table,
    clock: &Clock,
    axes: Axes,
    joint: usize,
    person: Option<usize>,
) -> Result<Vec<(u64, Vec<Pose>)>> {
    let numbers = table
        .rows()
        .filter_map(|row| row.parse(joint))
        .map(|number| number as usize);
    let numbering = match (numbers.clone().min(), numbers.max()) {
        (Some(first), Some(last)) => {
            let origin = usize::from(first == 1);
            Some((
                origin,
                frames::layout((last - origin).saturating_add(1))?.entries(),
            ))
        }
        _ => None,
    };
    let mut people = BTreeMap::<(u64, &str), [Option<Keypoint>; Joint::COUNT]>::new();
    for row in table.rows() {
        let Some(frame) = clock.frame_of(row)? else {
            return refuse(
                "has a row for each joint, but no column of frame numbers; head one \"frame\"",
            );
        };
        let points = people
            .entry((frame, person.map_or("", |column| row.cell(column))))
            .or_default();
        let place = match numbering {
            _ if is_blank(row.cell(joint)) => None,
            Some((origin, entries)) => {
                let number = whole_number(row, joint)?;
                entries
                    .iter()
                    .position(|entry| (entry + origin) as u64 == number)
            }
            None => joint_named(&words(row.cell(joint)).concat()),
        };
        if let Some(place) = place {
            let point = axes.read(row)?;
            if points[place]
                .replace(point)
                .is_some_and(|other| other != point && other.is_seen())
            {
                return Err(row.error(format!("frame {frame} has this joint twice; tell people apart in a column headed \"person\"")));
            }
        }
    }
    if table.rows().len() > 0 && people.values().flatten().all(Option::is_none) {
        return refuse("names no known joint; use numbers, or names such as left_wrist");
    }
    let pose = |points: [Option<Keypoint>; Joint::COUNT]| {
        Layout::Skeleton13.pose(|joint| points[joint].unwrap_or_default())
    };
    Ok(people
        .into_iter()
        .map(|((frame, _), points)| (frame, vec![pose(points)]))
        .collect())
}
