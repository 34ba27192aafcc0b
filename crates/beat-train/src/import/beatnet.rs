//! BeatNet's weights: a zip archive of a pickle and the storages that its tensors point into.

use std::io::{Cursor, Read};

use beat_nn::{Error, Model, Readout, Result, published};
use beat_odf::features::Features;
use ndarray::{ArrayD, ArrayView, ShapeBuilder};
use zip::ZipArchive;

use super::pickle::{Pickle, Value};
use super::{blank, fill, floats, unexpected};

/// Above every tensor of the network, and small enough to refuse a false shape before it is filled.
const MAX_VALUES: usize = 1 << 20;

struct Archive<'a>(ZipArchive<Cursor<&'a [u8]>>);

impl Archive<'_> {
    /// An entry under the archive's one folder, whose name varies.
    fn entry(&mut self, name: &str) -> Option<Vec<u8>> {
        let path = self
            .0
            .file_names()
            .find(|path| path.split_once('/').is_some_and(|(_, rest)| rest == name))?
            .to_owned();
        let mut bytes = Vec::new();
        self.0.by_name(&path).ok()?.read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }

    /// A tensor of a saved state dictionary, or of a saved module.
    fn tensor(&mut self, root: Value<'_>, module: &str, name: &str) -> Option<ArrayD<f32>> {
        let in_module = || {
            root.get("_modules")?
                .get(module)?
                .get("_parameters")?
                .get(name)?
                .argument(0)
        };
        let tensor = root.get(&format!("{module}.{name}")).or_else(in_module)?;
        let storage = tensor.argument(0).filter(|storage| {
            storage
                .element(1)
                .is_some_and(|class| class.text() == b"FloatStorage")
        })?;
        let values = floats(&self.entry(&format!(
            "data/{}",
            str::from_utf8(storage.element(2)?.text()).ok()?
        ))?);
        let (offset, shape, strides) = (
            tensor.argument(1)?.size()?,
            tensor.argument(2)?.sizes()?,
            tensor.argument(3)?.sizes()?,
        );
        if shape.len() != strides.len() {
            return None;
        }
        let view = ArrayView::from_shape(shape.strides(strides), values.get(offset..)?).ok()?;
        (view.len() <= MAX_VALUES).then(|| view.as_standard_layout().into_owned())
    }
}

pub(super) fn read(bytes: &[u8]) -> Result<Model> {
    let mut archive = Archive(
        ZipArchive::new(Cursor::new(bytes))
            .map_err(|error| Error::Import(format!("the archive is damaged ({error})")))?,
    );
    let data = archive
        .entry("data.pkl")
        .ok_or_else(|| unexpected("data.pkl"))?;
    let pickle = Pickle::parse(&data)?;
    let mut tensor = |module: &str, name: &str| archive.tensor(pickle.root(), module, name);

    let readout = Readout::Softmax {
        beat: vec![1.0, 1.0, 0.0],
        downbeat: vec![0.0, 1.0, 0.0],
    };
    let mut model = blank(
        Features::Beatnet,
        published::beatnet(),
        readout,
        "CC-BY-4.0",
        "BeatNet (Heydari, Cwitkowitz and Duan 2021)",
    )?;
    for (ours, theirs) in [
        ("front.conv", "conv1"),
        ("front.dense", "linear0"),
        ("head", "linear"),
    ] {
        let mut weight = tensor(theirs, "weight");
        if theirs == "linear0" {
            // Its input is flattened channel by channel.
            weight = weight.and_then(|weight| {
                Some(weight.into_shape_with_order((150, 2, 131)).ok()?.into_dyn())
            });
        }
        fill(
            &mut model,
            &format!("{ours}.weight"),
            weight.map(ArrayD::reversed_axes),
        )?;
        fill(&mut model, &format!("{ours}.bias"), tensor(theirs, "bias"))?;
    }
    for layer in 0..2 {
        let mut lstm = |name: &str| tensor("lstm", &format!("{name}_l{layer}"));
        fill(
            &mut model,
            &format!("lstm{layer}.gates.weight"),
            lstm("weight_ih").map(ArrayD::reversed_axes),
        )?;
        fill(
            &mut model,
            &format!("lstm{layer}.weight"),
            lstm("weight_hh").map(ArrayD::reversed_axes),
        )?;
        let biases = lstm("bias_ih")
            .zip(lstm("bias_hh"))
            .filter(|(first, second)| first.shape() == second.shape());
        fill(
            &mut model,
            &format!("lstm{layer}.gates.bias"),
            biases.map(|(first, second)| first + second),
        )?;
    }
    model.described(|description| description.suggests.beats_per_bar = vec![2, 3, 4])
}
