use std::fs;

use beat_pose::{Keypoint, Layout};
use serde_json::{Value, json};

use super::*;

/// Frames 3 and 4 are dropped.
const FRAMES: [u64; 4] = [0, 1, 2, 5];

fn pose(frame: u64) -> Pose {
    Pose::STANDING.map(|p| {
        Keypoint::new(
            300.0 + (100.0 * p.x).round() + frame as f32,
            400.0 + (100.0 * p.y).round(),
            0.5,
        )
    })
}

/// Every entry of a layout, with junk where the skeleton has no joint.
fn entries(layout: Layout, frame: u64) -> Vec<[f32; 3]> {
    let mut entries = vec![[7.0, 7.0, 0.5]; layout.joints()];
    for (entry, point) in layout.entries().into_iter().zip(pose(frame).joints) {
        entries[entry] = [point.x, point.y, point.confidence];
    }
    entries
}

fn expected() -> Vec<Vec<Pose>> {
    (0..6)
        .map(|frame| {
            FRAMES
                .contains(&frame)
                .then(|| pose(frame))
                .into_iter()
                .collect()
        })
        .collect()
}

fn each_frame(record: impl Fn(u64) -> Value) -> Value {
    FRAMES.map(record).into_iter().collect()
}

fn rows(header: &str, row: impl Fn(u64) -> String) -> String {
    format!("{header}\n{}", FRAMES.map(row).concat())
}

fn long_table() -> String {
    rows("frame,landmark,x,y,z,visibility", |frame| {
        let row = |(entry, [x, y, c]): (usize, [f32; 3])| {
            format!("{frame},{entry},{x:.1},{y:.1},-0.3,{c}\n")
        };
        entries(Layout::MediaPipe33, frame)
            .into_iter()
            .enumerate()
            .map(row)
            .collect::<Vec<_>>()
            .concat()
    })
}

fn wide_table(
    first: &str,
    clock: impl Fn(u64) -> String,
    name: impl Fn(usize, &str) -> String,
) -> String {
    let names: Vec<_> = (0..33)
        .flat_map(|entry| ["x", "y", "visibility"].map(|axis| name(entry, axis)))
        .collect();
    rows(&format!("{first},{}", names.join(",")), |frame| {
        let cells: Vec<_> = entries(Layout::MediaPipe33, frame)
            .concat()
            .iter()
            .map(f32::to_string)
            .collect();
        format!("{},{}\n", clock(frame), cells.join(","))
    })
}

fn npy_file(shape: &str, values: &[f32]) -> Vec<u8> {
    let header = format!("{{'descr': '<f4', 'fortran_order': False, 'shape': {shape}}}\n");
    let data: Vec<u8> = values
        .iter()
        .flat_map(|value| value.to_le_bytes())
        .collect();
    [
        npy::MAGIC,
        &[1, 0, header.len() as u8, 0],
        header.as_bytes(),
        &data,
    ]
    .concat()
}

#[test]
fn every_text_format_gives_the_same_frames() {
    let mmpose = |frame| {
        let joints = entries(Layout::WholeBody133, frame);
        let (places, scores): (Vec<_>, Vec<_>) =
            joints.iter().map(|&[x, y, c]| ([x, y], c)).unzip();
        json!({"frame_id": frame, "instances": [{"keypoints": places, "keypoint_scores": scores}]})
    };
    let landmarks = |frame| {
        let joints = entries(Layout::MediaPipe33, frame).into_iter();
        json!({"frame": frame, "landmarks": joints.map(|[x, y, c]| json!({"x": x, "y": y, "z": 1, "visibility": c})).collect::<Value>()})
    };
    let alphapose = |frame| json!({"image_id": format!("take2_{:04}.jp2", frame + 1), "keypoints": entries(Layout::Halpe26, frame).concat()});
    let texts = [
        each_frame(alphapose).to_string(),
        each_frame(mmpose).to_string(),
        json!({"meta_info": {}, "instance_info": each_frame(mmpose)}).to_string(),
        each_frame(landmarks).to_string(),
        long_table(),
        format!(
            "Take 2\r\n{}",
            long_table()
                .to_uppercase()
                .replace(',', ";")
                .replace('.', ",")
                .replace('\n', "\r\n")
        ),
        wide_table(
            "frame",
            |frame| (frame + 1).to_string(),
            |entry, axis| format!("L{entry}_{axis}"),
        ),
        wide_table(
            "Frame No",
            |frame| frame.to_string(),
            |entry, axis| format!("{axis}{}", entry + 1),
        ),
    ];
    for text in texts {
        assert_eq!(
            parse_keypoints(text.as_bytes()).unwrap(),
            Keypoints {
                fps: None,
                frames: expected()
            },
            "{text:.200}"
        );
    }
}

#[test]
fn a_column_of_times_gives_the_frame_rate() {
    let name = |entry, axis: &str| format!("{entry}_{axis}");
    let both = wide_table(
        "frame,time",
        |frame| format!("{frame},{}", frame as f64 / 25.0),
        name,
    );
    for text in [
        both,
        wide_table("time (ms)", |frame| (40 * frame).to_string(), name),
    ] {
        let keypoints = parse_keypoints(text.as_bytes()).unwrap();
        assert!((keypoints.fps_or(Some(60.0)).unwrap() - 25.0).abs() < 1e-9);
        assert_eq!(keypoints.frames, expected());
    }
    assert!(
        Keypoints::default()
            .fps_or(None)
            .unwrap_err()
            .to_string()
            .contains("--fps")
    );
}

#[test]
fn arrays_mark_missed_joints_with_nan_or_zero() {
    let frame = |frame| match frame {
        3 => vec![f32::NAN; 51],
        4 => [50.0, 60.0, 0.0].repeat(17),
        _ => entries(Layout::Coco17, frame).concat(),
    };
    let values: Vec<f32> = (0..6).flat_map(frame).collect();
    for shape in ["(6, 17, 3)", "(6, 1, 17, 3)", "(6, 51)"] {
        assert_eq!(
            parse_keypoints(&npy_file(shape, &values)).unwrap().frames,
            expected()
        );
    }
}

#[test]
fn depth_is_no_confidence_and_y_may_point_up() {
    let values: Vec<f32> = pose(0)
        .joints
        .iter()
        .flat_map(|p| [p.x, -p.y, -0.2])
        .collect();
    let keypoints = parse_keypoints(&npy_file("(1, 13, 3)", &values)).unwrap();
    assert_eq!(
        keypoints.frames,
        [[pose(0).map(|p| Keypoint {
            confidence: 1.0,
            ..p
        })]]
    );
}

#[test]
fn a_folder_of_frames_is_one_clip_among_other_files() {
    let root = tempfile::tempdir().unwrap();
    let (clip, table) = (root.path().join("clip"), root.path().join("take1.csv"));
    fs::create_dir(&clip).unwrap();
    let write_frame = |video: &str, frame| {
        let people = json!({"version": 1.3, "people": [{"pose_keypoints_2d": entries(Layout::Body25, frame).concat()}]});
        fs::write(
            clip.join(format!("{video}_{frame:012}_keypoints.json")),
            people.to_string(),
        )
        .unwrap();
    };
    FRAMES
        .into_iter()
        .for_each(|frame| write_frame("take7", frame));
    fs::write(&table, long_table()).unwrap();
    fs::write(root.path().join("labels1.csv"), "time,position\n0.5,1\n").unwrap();
    fs::write(root.path().join("labels2.json"), "[0.5, 1.0]").unwrap();
    fs::write(
        root.path().join("activations.npy"),
        npy_file("(1, 2)", &[0.0; 2]),
    )
    .unwrap();

    let found: Vec<_> = find_keypoints(root.path()).map(Result::unwrap).collect();
    assert_eq!(found, [clip.clone(), table]);
    assert_eq!(read_keypoints(&clip).unwrap().frames, expected());
    write_frame("take8", 1);
    assert!(
        read_keypoints(&clip)
            .unwrap_err()
            .to_string()
            .contains("frame 1 twice")
    );
}

const ARM: &str = "HIERARCHY ROOT rig:Hips { OFFSET 9 9 9 CHANNELS 3 Xposition Yposition Zposition
    JOINT upperarm_l { OFFSET 1 5 0 CHANNELS 2 Zrotation Xrotation
    JOINT lowerarm_l { OFFSET 2 0 0 JOINT hand_l { OFFSET 0 0 3 End Site { OFFSET 1 0 0 } } } } }
    MOTION\nFrames: 2\nFrame Time: 0.04\n10 0 0 0 0\n10 1 0 90 90\n";

#[test]
fn bvh_rotations_apply_in_the_order_listed() {
    let keypoints = parse_keypoints(ARM.as_bytes()).unwrap();
    assert_eq!(keypoints.fps, Some(25.0));
    let place = |frame: usize, joint| {
        let point: Keypoint = keypoints.frames[frame][0][joint];
        [point.x.round(), point.y.round()]
    };
    assert_eq!(
        [place(0, Joint::LeftShoulder), place(0, Joint::LeftWrist)],
        [[11.0, -5.0], [13.0, -5.0]]
    );
    assert_eq!(
        [place(1, Joint::LeftElbow), place(1, Joint::LeftWrist)],
        [[11.0, -8.0], [14.0, -8.0]]
    );
}

#[test]
fn what_cannot_be_keypoints_is_refused() {
    let far = json!([{"frame": 1u64 << 40, "people": []}]).to_string();
    let doubled = long_table() + "5,11,1.0,2.0,0,0.5\n";
    for (bytes, cause) in [
        (&b" \n"[..], "empty"),
        (b"\0\0\0 ftypisom", "pose estimator"),
        (b"0.5,1\n1.0,2\n", "no columns"),
        (br#"{"people": []}"#, "single frame"),
        (br#"[{"time": 1}]"#, "without"),
        (br#"[{"keypoints": [[1, 2], [3, 4]]}]"#, "2 joints"),
        (br#"[{"image_id": "cat.png", "keypoints": []}]"#, "cat.png"),
        (far.as_bytes(), "limit"),
        (doubled.as_bytes(), "twice"),
        (&ARM.as_bytes()[..ARM.len() - 4], "cut off"),
        (&npy_file("(2, 3, 17)", &[1.0; 102]), "shape"),
    ] {
        let message = parse_keypoints(bytes).unwrap_err().to_string();
        assert!(message.contains(cause), "{cause}: {message}");
    }
}
