//! Arrays of keypoints, as `numpy.save` writes them.

use ndarray::ArrayD;

use super::{
    Keypoints,
    frames::{self, MAX_PEOPLE},
};
use crate::{Result, error::refuse};

pub(super) fn keypoints(array: &ArrayD<f32>) -> Result<Keypoints> {
    let (people, joints, width) = match *array.shape() {
        [_, values] if values > 4 => {
            let width = frames::flat_width(values)?;
            (1, values / width, width)
        }
        [_, joints, width @ 2..=4] => (1, joints, width),
        [_, people @ 1..=MAX_PEOPLE, joints, width @ 2..=4] => (people, joints, width),
        ref shape => {
            return refuse(format!(
                "has the shape {shape:?}; give (frames, joints, 3) or (frames, people, joints, 3), with x, y and confidence"
            ));
        }
    };
    let layout = frames::layout(joints)?;
    let values = array.as_slice().unwrap_or_default();
    let confidence = frames::confidence_column(values, width);
    let frame = |values: &[f32]| {
        (values.chunks_exact(joints * width))
            .map(|person| frames::pose(layout, person, width, confidence))
            .collect()
    };
    let numbered = (0..).zip(values.chunks_exact(people * joints * width).map(frame));
    frames::assemble(numbered.collect(), None)
}
