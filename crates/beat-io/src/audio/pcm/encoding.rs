//! From the bytes of uncompressed samples to floats.

/// How the bytes of a sample are to be read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Integer,
    Unsigned,
    Float,
    ALaw,
    MuLaw,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Order {
    Little,
    Big,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Encoding {
    /// Bytes in a sample.
    pub width: usize,
    /// Appends the samples in some bytes.
    pub convert: fn(&[u8], &mut Vec<f32>),
}

impl Encoding {
    pub(super) fn new(kind: Kind, width: usize, order: Order) -> Option<Self> {
        use {Kind::*, Order::*};
        macro_rules! each {
            ($width:literal, $sample:expr) => {
                |bytes, out| out.extend(bytes.as_chunks::<$width>().0.iter().copied().map($sample))
            };
        }
        let convert: fn(&[u8], &mut Vec<f32>) = match (kind, width, order) {
            (Unsigned, 1, _) => each!(1, |[byte]| f32::from(byte) / 128.0 - 1.0),
            (Integer, 1, _) => each!(1, |[byte]| f32::from(byte as i8) / 128.0),
            (Integer, 2, Little) => each!(2, |raw| from_short(i16::from_le_bytes(raw))),
            (Integer, 2, Big) => each!(2, |raw| from_short(i16::from_be_bytes(raw))),
            (Integer, 3, Little) => {
                each!(3, |[a, b, c]| from_int(i32::from_le_bytes([0, a, b, c])))
            }
            (Integer, 3, Big) => each!(3, |[a, b, c]| from_int(i32::from_be_bytes([a, b, c, 0]))),
            (Integer, 4, Little) => each!(4, |raw| from_int(i32::from_le_bytes(raw))),
            (Integer, 4, Big) => each!(4, |raw| from_int(i32::from_be_bytes(raw))),
            (Float, 4, Little) => each!(4, f32::from_le_bytes),
            (Float, 4, Big) => each!(4, f32::from_be_bytes),
            (Float, 8, Little) => each!(8, |raw| f64::from_le_bytes(raw) as f32),
            (Float, 8, Big) => each!(8, |raw| f64::from_be_bytes(raw) as f32),
            (ALaw, 1, _) => each!(1, from_a_law),
            (MuLaw, 1, _) => each!(1, from_mu_law),
            _ => return None,
        };
        Some(Self { width, convert })
    }
}

fn from_int(sample: i32) -> f32 {
    sample as f32 / 2_147_483_648.0
}

fn from_short(sample: i16) -> f32 {
    f32::from(sample) / 32_768.0
}

/// ITU-T G.711.
fn from_mu_law([byte]: [u8; 1]) -> f32 {
    let code = i16::from(!byte);
    let size = ((((code & 15) << 3) + 132) << ((code >> 4) & 7)) - 132;
    from_short(if code >= 128 { -size } else { size })
}

/// ITU-T G.711.
fn from_a_law([byte]: [u8; 1]) -> f32 {
    let code = i16::from(byte ^ 0x55);
    let step = ((code & 15) << 4) + 8;
    let size = match (code >> 4) & 7 {
        0 => step,
        segment => (step + 256) << (segment - 1),
    };
    from_short(if code >= 128 { size } else { -size })
}
