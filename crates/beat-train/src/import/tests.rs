//! Files written here in the two formats. benches/peers/networks.py checks the published ones.

use std::io::{Cursor, Write};

use super::import;

fn text(text: &str) -> Vec<u8> {
    [&[b'U', text.len() as u8], text.as_bytes()].concat()
}

fn number(number: usize) -> Vec<u8> {
    [&b"J"[..], &(number as u32).to_le_bytes()].concat()
}

fn tuple(elements: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    [
        b"(".to_vec(),
        elements.into_iter().flatten().collect(),
        b"t".to_vec(),
    ]
    .concat()
}

fn global(name: &str) -> Vec<u8> {
    format!("cmodule\n{name}\n").into_bytes()
}

fn dictionary(entries: Vec<(&str, Vec<u8>)>) -> Vec<u8> {
    [
        b"}(".to_vec(),
        entries
            .into_iter()
            .flat_map(|(key, value)| [text(key), value].concat())
            .collect(),
        b"u".to_vec(),
    ]
    .concat()
}

fn object(class: &str, arguments: Vec<Vec<u8>>, state: Vec<u8>) -> Vec<u8> {
    [
        global(class),
        tuple(arguments),
        b"R".to_vec(),
        state,
        b"b".to_vec(),
    ]
    .concat()
}

fn counting(len: usize, from: usize) -> Vec<u8> {
    (from..from + len)
        .flat_map(|value| (value as f32).to_le_bytes())
        .collect()
}

fn numpy(shape: &[usize], from: usize) -> Vec<u8> {
    let data = counting(shape.iter().product(), from);
    let dtype = object("dtype", vec![text("f4")], tuple([number(3), text("<")]));
    let data = [
        b"T".to_vec(),
        (data.len() as u32).to_le_bytes().to_vec(),
        data,
    ]
    .concat();
    object(
        "_reconstruct",
        vec![],
        tuple([
            number(1),
            tuple(shape.iter().copied().map(number)),
            dtype,
            b"\x88".to_vec(),
            data,
        ]),
    )
}

fn online_lstm(inputs: usize) -> Vec<u8> {
    let gate = |from| {
        let fields = [
            ("weights", &[inputs, 2][..]),
            ("recurrent_weights", &[2, 2]),
            ("bias", &[2]),
            ("peephole_weights", &[2]),
        ];
        object(
            "Gate",
            vec![],
            dictionary(
                fields
                    .map(|(name, shape)| (name, numpy(shape, from)))
                    .into(),
            ),
        )
    };
    let gates = vec![
        ("output_gate", gate(4000)),
        ("cell", gate(3000)),
        ("forget_gate", gate(2000)),
        ("input_gate", gate(1000)),
    ];
    let head = vec![
        ("weights", numpy(&[2, 1], 0)),
        ("bias", numpy(&[1], 7)),
        ("activation_fn", global("sigmoid")),
    ];
    let layers = tuple([
        object("LSTMLayer", vec![], dictionary(gates)),
        object("FeedForwardLayer", vec![], dictionary(head)),
    ]);
    [
        b"\x80\x02".to_vec(),
        object(
            "NeuralNetwork",
            vec![],
            dictionary(vec![("layers", layers)]),
        ),
        b".".to_vec(),
    ]
    .concat()
}

#[test]
fn madmom_gates_are_ordered_and_fortran_arrays_turned() {
    let mut model = import(&online_lstm(162)).unwrap();
    assert_eq!(model.description().licence, "CC-BY-NC-SA-4.0");
    assert_eq!(
        model.tensor_mut("lstm0.gates.weight").unwrap()[..9],
        [
            1000., 1162., 2000., 2162., 3000., 3162., 4000., 4162., 1001.
        ]
    );
    assert_eq!(
        model.tensor_mut("lstm0.peephole").unwrap(),
        [1000., 1001., 2000., 2001., 4000., 4001.]
    );
    assert!(
        import(&online_lstm(120))
            .unwrap_err()
            .to_string()
            .contains("120 inputs")
    );
}

#[test]
fn damaged_pickles_are_refused_or_give_finite_weights() {
    let (whole, mut rng) = (online_lstm(162), fastrand::Rng::with_seed(1));
    for _ in 0..1000 {
        let mut bytes = whole.clone();
        let at = rng.usize(..bytes.len());
        bytes[at] = rng.u8(..);
        assert!(
            import(&bytes)
                .ok()
                .is_none_or(|model| model.weights().iter().all(|weight| weight.is_finite()))
        );
        assert!(import(&whole[..at]).is_err());
    }
}

#[test]
fn beatnet_tensors_are_read_at_their_offsets_in_a_shared_storage() {
    let tensor = |offset: usize, shape: &[usize]| {
        let storage = [
            tuple([text("storage"), global("FloatStorage"), text("0")]),
            b"Q".to_vec(),
        ]
        .concat();
        let strides = (1..=shape.len()).map(|axis| number(shape[axis..].iter().product()));
        object(
            "_rebuild_tensor_v2",
            vec![
                storage,
                number(offset),
                tuple(shape.iter().copied().map(number)),
                tuple(strides),
            ],
            b"N".to_vec(),
        )
    };
    let mut entries = vec![
        ("conv1.weight", tensor(0, &[2, 1, 10])),
        ("conv1.bias", tensor(20, &[2])),
    ];
    entries.extend([
        ("linear0.weight", tensor(0, &[150, 262])),
        ("linear0.bias", tensor(0, &[150])),
    ]);
    entries.extend([
        ("linear.weight", tensor(0, &[3, 150])),
        ("linear.bias", tensor(0, &[3])),
    ]);
    entries.extend(
        [
            "lstm.weight_ih_l0",
            "lstm.weight_hh_l0",
            "lstm.weight_ih_l1",
            "lstm.weight_hh_l1",
        ]
        .map(|name| (name, tensor(5, &[600, 150]))),
    );
    entries.extend(
        [
            "lstm.bias_ih_l0",
            "lstm.bias_hh_l0",
            "lstm.bias_ih_l1",
            "lstm.bias_hh_l1",
        ]
        .map(|name| (name, tensor(9, &[600]))),
    );
    let pickle = [dictionary(entries), b".".to_vec()].concat();
    let archive = |values: usize| {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, bytes) in [
            ("archive/data.pkl", &pickle),
            ("archive/data/0", &counting(values, 0)),
        ] {
            zip.start_file(name, zip::write::SimpleFileOptions::default())
                .unwrap();
            zip.write_all(bytes).unwrap();
        }
        zip.finish().unwrap().into_inner()
    };
    let mut model = import(&archive(90_005)).unwrap();
    assert_eq!(
        model.tensor_mut("front.dense.weight").unwrap()[149..152],
        [149.0 * 262.0, 131.0, 393.0]
    );
    assert_eq!(model.tensor_mut("lstm1.weight").unwrap()[..2], [5.0, 155.0]);
    assert_eq!(
        model.tensor_mut("lstm0.gates.bias").unwrap()[..2],
        [18.0, 20.0]
    );
    assert!(
        import(&archive(90_004))
            .unwrap_err()
            .to_string()
            .contains("lstm0.gates.weight")
    );
}
