//! NumPy's `.npy` arrays, of any real element type.

use ndarray::{ArrayD, IxDyn, ShapeBuilder};
use ndarray_npy::npy::header::Header;

use crate::{Error, Result, error::refuse};

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

/// The array in a whole file, in row-major order.
pub(crate) fn parse(mut bytes: &[u8]) -> Result<ArrayD<f32>> {
    check_header(bytes)?;
    let header = Header::from_reader(&mut bytes).map_err(damaged)?;
    let descriptor = header
        .type_descriptor
        .as_string()
        .map_or("", String::as_str);
    let big = descriptor.starts_with('>');
    macro_rules! elements {
        ($kind:ty, $convert:expr) => {
            (bytes.as_chunks().0.iter())
                .map(|&raw| {
                    if big {
                        <$kind>::from_be_bytes(raw)
                    } else {
                        <$kind>::from_le_bytes(raw)
                    }
                })
                .map($convert)
                .collect()
        };
    }
    let values: Vec<f32> = match descriptor.trim_start_matches(['<', '>', '|', '=']) {
        "f2" => elements!(u16, from_half),
        "f4" => elements!(f32, |value| value),
        "f8" => elements!(f64, |value| value as f32),
        "b1" | "u1" => elements!(u8, f32::from),
        "i1" => elements!(i8, f32::from),
        "i2" => elements!(i16, f32::from),
        "u2" => elements!(u16, f32::from),
        "i4" => elements!(i32, |value| value as f32),
        "u4" => elements!(u32, |value| value as f32),
        "i8" => elements!(i64, |value| value as f32),
        "u8" => elements!(u64, |value| value as f32),
        _ => {
            return refuse(format!(
                "holds elements of type {}; save it as float32",
                header.type_descriptor
            ));
        }
    };
    let needed = header
        .shape
        .iter()
        .try_fold(1, |size: usize, &length| size.checked_mul(length));
    if needed != Some(values.len()) {
        return Err(damaged(format!(
            "{} values do not fill the shape {:?}",
            values.len(),
            header.shape
        )));
    }
    let shape = IxDyn(&header.shape).set_f(header.layout.is_fortran());
    let array = ArrayD::from_shape_vec(shape, values).map_err(damaged)?;
    Ok(if array.is_standard_layout() {
        array
    } else {
        array.as_standard_layout().into_owned()
    })
}

/// The parser of Python literals takes exponential time on nesting, and trusts the stated length.
fn check_header(bytes: &[u8]) -> Result<()> {
    let (start, length) = match *bytes.strip_prefix(MAGIC).unwrap_or_default() {
        [1, _, low, high, ..] | [2 | 3, _, low, high, 0, 0, ..] => (
            if bytes[6] == 1 { 10 } else { 12 },
            usize::from(u16::from_le_bytes([low, high])),
        ),
        _ => return refuse("is not a NumPy .npy file; write it with numpy.save"),
    };
    let header = bytes
        .get(start..start + length)
        .ok_or_else(|| damaged("it is cut off"))?;
    if header.iter().filter(|byte| b"([{".contains(byte)).count() > 2 {
        return refuse("holds records, not plain numbers; save it as float32");
    }
    Ok(())
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::Content(format!("is a damaged .npy file ({cause}); save it again"))
}

fn from_half(bits: u16) -> f32 {
    let magnitude = match bits & 0x7fff {
        0x7c00 => f32::INFINITY,
        0x7c01.. => f32::NAN,
        // Moves the exponent's bias from 15 to 127, and is exact for subnormals too.
        finite => f32::from_bits(u32::from(finite) << 13) * 2f32.powi(112),
    };
    if bits >> 15 == 1 {
        -magnitude
    } else {
        magnitude
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(header: &str, data: &[u8]) -> Vec<u8> {
        let length = (header.len() as u16 + 1).to_le_bytes();
        [MAGIC, &[1, 0], &length, header.as_bytes(), b"\n", data].concat()
    }

    #[test]
    fn order_and_element_type_do_not_matter() {
        let header = "{'descr': '>f2', 'fortran_order': True, 'shape': (2, 2)}";
        let array = parse(&file(header, &[0x3c, 0, 0xc0, 0, 0x38, 0, 0, 1])).unwrap();
        assert_eq!(array.as_slice().unwrap(), [1.0, 0.5, -2.0, 2f32.powi(-24)]);
    }

    #[test]
    fn a_shape_larger_than_the_file_is_refused_unallocated() {
        let header = "{'descr': '<f4', 'fortran_order': False, 'shape': (99999999999999, 2)}";
        assert!(
            parse(&file(header, &[0; 8]))
                .unwrap_err()
                .to_string()
                .contains("do not fill")
        );
    }
}
