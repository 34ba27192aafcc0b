//! Biovision motion capture, seen from the front.

use beat_pose::{Joint, Keypoint, Pose};

use super::{Keypoints, frames};
use crate::{Error, Result, error::refuse};

/// Rigs with fingers and a face have about 200.
const MAX_BONES: usize = 1000;

type Vector = [f32; 3];

#[derive(Clone, Copy)]
enum Channel {
    Position(usize),
    Rotation(usize),
}

#[derive(Default)]
struct Bone {
    /// In lower case.
    name: String,
    parent: Option<usize>,
    offset: Vector,
    channels: Vec<Channel>,
}

/// A place, with its three axes.
#[derive(Clone, Copy)]
struct Transform {
    origin: Vector,
    axes: [Vector; 3],
}

const WORLD: Transform = Transform {
    origin: [0.0; 3],
    axes: [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]],
};

/// The words of the text, each with its line.
struct Words<I>(I);

impl<'a, I: Iterator<Item = (usize, &'a str)>> Words<I> {
    fn word(&mut self) -> Result<(usize, &'a str)> {
        self.0.next().map_or_else(
            || refuse("is a BVH file that is cut off; export it again"),
            Ok,
        )
    }

    fn number(&mut self) -> Result<f64> {
        let (line, word) = self.word()?;
        word.replace(',', ".")
            .parse()
            .map_err(|_| unexpected(line, word, "a number"))
    }

    fn expect(&mut self, keyword: &str) -> Result<()> {
        match self.word()? {
            (_, word) if word.eq_ignore_ascii_case(keyword) => Ok(()),
            (line, word) => Err(unexpected(line, word, keyword)),
        }
    }
}

fn unexpected(line: usize, word: &str, wanted: &str) -> Error {
    Error::Line {
        line,
        problem: format!("\"{word:.40}\" stands where BVH has {wanted}; export it again"),
    }
}

pub(super) fn begins(text: &str) -> bool {
    text.get(..9)
        .is_some_and(|start| start.eq_ignore_ascii_case("hierarchy"))
}

pub(super) fn parse(text: &str) -> Result<Keypoints> {
    let lines = (1..).zip(text.lines());
    let mut words = Words(lines.flat_map(|(number, line)| {
        let words = line.split(|c: char| c.is_whitespace() || c == ':');
        words
            .filter(|word| !word.is_empty())
            .map(move |word| (number, word))
    }));
    let bones = hierarchy(&mut words)?;
    let joints = find_joints(&bones)?;
    words.expect("Frames")?;
    let count = words.number()? as u64;
    words.expect("Frame")?;
    words.expect("Time")?;
    let frame_time = words.number()?;

    let mut placed = Vec::with_capacity(bones.len());
    let mut motion = Vec::new();
    for _ in 0..count {
        placed.clear();
        for bone in &bones {
            let parent = bone.parent.map_or(WORLD, |parent| placed[parent]);
            placed.push(place(bone, parent, &mut words)?);
        }
        motion.push(joints.map(|bone| bone.map(|bone| placed[bone].origin)));
    }
    let (across, up) = picture_axes(&motion);
    let flatten = |point: Option<Vector>| {
        point.map_or(Keypoint::MISSED, |p| Keypoint::new(p[across], -p[up], 1.0))
    };
    let poses = motion.iter().map(|points| {
        vec![Pose {
            joints: points.map(flatten),
        }]
    });
    frames::assemble((0..).zip(poses).collect(), Some(1.0 / frame_time))
}

/// Reads up to and including the word MOTION.
fn hierarchy<'a>(words: &mut Words<impl Iterator<Item = (usize, &'a str)>>) -> Result<Vec<Bone>> {
    words.expect("HIERARCHY")?;
    let mut bones: Vec<Bone> = Vec::new();
    let mut open: Option<usize> = None;
    loop {
        let (line, word) = words.word()?;
        match (word.to_ascii_lowercase().as_str(), open) {
            ("root" | "joint" | "end", _) if bones.len() < MAX_BONES => {
                let name = words
                    .0
                    .by_ref()
                    .map(|word| word.1)
                    .take_while(|&word| word != "{");
                let name = name.collect::<Vec<_>>().join(" ").to_ascii_lowercase();
                bones.push(Bone {
                    name,
                    parent: open,
                    ..Bone::default()
                });
                open = Some(bones.len() - 1);
            }
            ("root" | "joint" | "end", _) => {
                return refuse(format!(
                    "has over {MAX_BONES} joints; export one person's body"
                ));
            }
            ("offset", Some(bone)) => {
                for axis in &mut bones[bone].offset {
                    *axis = words.number()? as f32;
                }
            }
            ("channels", Some(bone)) => {
                for _ in 0..words.number()? as usize {
                    bones[bone].channels.push(channel(words.word()?)?);
                }
            }
            ("}", Some(bone)) => open = bones[bone].parent,
            ("motion", None) if bones.iter().any(|bone| !bone.channels.is_empty()) => {
                return Ok(bones);
            }
            _ => return Err(unexpected(line, word, "a joint with channels")),
        }
    }
}

fn channel((line, word): (usize, &str)) -> Result<Channel> {
    let name = word.to_ascii_lowercase();
    let axis = ["x", "y", "z"]
        .iter()
        .position(|axis| name.starts_with(axis));
    match axis.map(|axis| (axis, &name[1..])) {
        Some((axis, "position")) => Ok(Channel::Position(axis)),
        Some((axis, "rotation")) => Ok(Channel::Rotation(axis)),
        _ => Err(unexpected(line, word, "a channel such as Xrotation")),
    }
}

/// Reads one bone's channels. Rotations apply in the order listed, each about the turned axes.
fn place<'a>(
    bone: &Bone,
    parent: Transform,
    words: &mut Words<impl Iterator<Item = (usize, &'a str)>>,
) -> Result<Transform> {
    let (mut offset, mut axes) = (bone.offset, parent.axes);
    for &channel in &bone.channels {
        let value = words.number()? as f32;
        match channel {
            Channel::Position(axis) => offset[axis] = value,
            Channel::Rotation(axis) => {
                let (sin, cos) = value.to_radians().sin_cos();
                let (next, last) = (axes[(axis + 1) % 3], axes[(axis + 2) % 3]);
                axes[(axis + 1) % 3] = std::array::from_fn(|i| cos * next[i] + sin * last[i]);
                axes[(axis + 2) % 3] = std::array::from_fn(|i| cos * last[i] - sin * next[i]);
            }
        }
    }
    let along = |i: usize| {
        (0..3)
            .map(|axis| offset[axis] * parent.axes[axis][i])
            .sum::<f32>()
    };
    Ok(Transform {
        origin: std::array::from_fn(|i| parent.origin[i] + along(i)),
        axes,
    })
}

/// Rigs disagree on what an "arm" or a "leg" is, so limbs are found from their ends.
fn find_joints(bones: &[Bone]) -> Result<[Option<usize>; Joint::COUNT]> {
    let up_the_limb = |bone: usize| {
        std::iter::successors(bones[bone].parent, |&above| bones[above].parent).find(|&above| {
            !["twist", "roll"]
                .iter()
                .any(|helper| bones[above].name.contains(helper))
        })
    };
    let mut joints = [None; Joint::COUNT];
    joints[Joint::Nose as usize] = bones.iter().position(|bone| bone.name.contains("head"));
    for (end, parts) in [
        (Joint::LeftWrist, ["wrist", "hand"]),
        (Joint::LeftAnkle, ["ankle", "foot"]),
    ] {
        for (side, names) in [["left", "l"], ["right", "r"]].into_iter().enumerate() {
            let is_end = |bone: &Bone| {
                parts
                    .iter()
                    .filter(|part| bone.name.contains(*part))
                    .any(|part| {
                        let rest = bone.name.replace(part, " ");
                        rest.contains(names[0])
                            || rest
                                .split(|c: char| !c.is_alphabetic())
                                .any(|word| word == names[1])
                    })
            };
            let limb =
                std::iter::successors(bones.iter().position(is_end), |&bone| up_the_limb(bone));
            for (step, bone) in limb.take(3).enumerate() {
                joints[end as usize + side - 2 * step] = Some(bone);
            }
        }
    }
    if joints[1..].iter().all(Option::is_none) {
        return refuse(
            "has no joints named like LeftHand or RightFoot; export a human rig with the usual names",
        );
    }
    Ok(joints)
}

/// The axes that run across the picture and up it. Most files have Y up, and Blender's have Z.
fn picture_axes(motion: &[[Option<Vector>; Joint::COUNT]]) -> (usize, usize) {
    let trunk = |axis: usize| {
        let rise = |points: &[Option<Vector>; Joint::COUNT]| {
            Some(
                points[Joint::LeftShoulder as usize]?[axis]
                    - points[Joint::LeftHip as usize]?[axis],
            )
        };
        motion.iter().filter_map(rise).sum::<f32>().abs()
    };
    (0, if trunk(2) > trunk(1) { 2 } else { 1 })
}
