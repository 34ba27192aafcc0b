//! madmom's networks: pickled layers that hold NumPy arrays.

use beat_nn::published::{BockTcn, LstmStack};
use beat_nn::{Model, Readout, Result};
use beat_odf::features::Features;
use ndarray::{Array2, ArrayD, Axis, IxDyn, ShapeBuilder};

use super::pickle::{Pickle, Value};
use super::{blank, fill, floats, refuse, unexpected};

const LICENCE: &str = "CC-BY-NC-SA-4.0";

pub(super) fn read(bytes: &[u8]) -> Result<Model> {
    let pickle = Pickle::parse(bytes)?;
    let layers: Vec<_> = pickle
        .root()
        .get("layers")
        .ok_or_else(|| unexpected("layers"))?
        .elements()
        .collect();
    match layers.iter().position(|layer| layer.is("TCNLayer")) {
        Some(at) => tcn(&layers[..at], layers[at], &layers[at + 1..]),
        None => lstms(&layers),
    }
}

/// An attribute that is a NumPy array of little-endian f32.
fn array(owner: Option<Value<'_>>, name: &str) -> Option<ArrayD<f32>> {
    let [_, shape, dtype, fortran, data] = owner?
        .get(name)?
        .state()?
        .elements()
        .collect::<Vec<_>>()
        .try_into()
        .ok()?;
    if dtype.argument(0)?.text() != b"f4" || dtype.state()?.element(1)?.text() != b"<" {
        return None;
    }
    // Python 3 writes bytes in this protocol as Latin-1 text.
    let values = match data.argument(0) {
        Some(text) => floats(
            &str::from_utf8(text.text())
                .ok()?
                .chars()
                .map(|letter| letter as u8)
                .collect::<Vec<_>>(),
        ),
        None => floats(data.text()),
    };
    ArrayD::from_shape_vec(IxDyn(&shape.sizes()?).set_f(fortran.size()? == 1), values).ok()
}

fn applies(layer: Value<'_>, function: &str) -> bool {
    layer
        .get("activation_fn")
        .is_some_and(|applied| applied.text() == function.as_bytes())
}

fn lstms(layers: &[Value<'_>]) -> Result<Model> {
    let Some((&head, recurrent @ [first, ..])) = layers.split_last() else {
        return Err(unexpected("layers"));
    };
    let bidirectional = first.is("BidirectionalLayer");
    let first_cell = if bidirectional {
        first.get("fwd_layer")
    } else {
        Some(*first)
    }
    .and_then(|layer| layer.get("cell"));
    let weights = array(first_cell, "weights").ok_or_else(|| unexpected("the first LSTM"))?;
    let &[inputs, units] = weights.shape() else {
        return Err(unexpected("the first LSTM"));
    };
    let beats = Readout::Sigmoid { downbeats: false };
    let bars = Readout::Softmax {
        beat: vec![0.0, 1.0, 1.0],
        downbeat: vec![0.0, 0.0, 1.0],
    };
    let (features, readout, origin) = match (inputs, bidirectional) {
        (266, true) if applies(head, "sigmoid") => (
            Features::MadmomBeats,
            beats,
            "madmom's beat BLSTM (Böck and Schedl 2011)",
        ),
        (162, false) if applies(head, "sigmoid") => (
            Features::MadmomOnline,
            beats,
            "madmom's online beat LSTM (Böck and Schedl 2011)",
        ),
        (314, true) if applies(head, "softmax") => (
            Features::MadmomDownbeats,
            bars,
            "madmom's downbeat BLSTM (Böck, Krebs and Widmer 2016)",
        ),
        _ => {
            return refuse(format!(
                "this recurrent network with {inputs} inputs is not one that tracks beats"
            ));
        }
    };
    let architecture = LstmStack {
        layers: recurrent.len(),
        units,
        bidirectional,
        peepholes: true,
    }
    .architecture(inputs, readout.logits());
    let mut model = blank(features, architecture, readout, LICENCE, origin)?;
    for (index, layer) in recurrent.iter().enumerate() {
        if bidirectional {
            lstm(
                &mut model,
                &format!("lstm{index}.forward"),
                layer.get("fwd_layer"),
            )?;
            lstm(
                &mut model,
                &format!("lstm{index}.backward"),
                layer.get("bwd_layer"),
            )?;
        } else {
            lstm(&mut model, &format!("lstm{index}"), Some(*layer))?;
        }
    }
    dense(&mut model, &[head])?;
    Ok(model)
}

fn lstm(model: &mut Model, name: &str, layer: Option<Value<'_>>) -> Result<()> {
    let gates = ["input_gate", "forget_gate", "cell", "output_gate"].map(|gate| layer?.get(gate));
    fill(
        model,
        &format!("{name}.gates.weight"),
        side_by_side(&gates, "weights"),
    )?;
    fill(
        model,
        &format!("{name}.gates.bias"),
        side_by_side(&gates, "bias"),
    )?;
    fill(
        model,
        &format!("{name}.weight"),
        side_by_side(&gates, "recurrent_weights"),
    )?;
    let peepholes = side_by_side(&[gates[0], gates[1], gates[3]], "peephole_weights");
    let rows = peepholes.and_then(|all| {
        Some(
            all.to_shape((3, all.len() / 3))
                .ok()?
                .into_owned()
                .into_dyn(),
        )
    });
    fill(model, &format!("{name}.peephole"), rows)
}

/// One array of each owner, joined along the last axis.
fn side_by_side(owners: &[Option<Value<'_>>], name: &str) -> Option<ArrayD<f32>> {
    let arrays = owners
        .iter()
        .map(|&owner| array(owner, name))
        .collect::<Option<Vec<_>>>()?;
    let axes = arrays.first()?.ndim();
    let views = arrays
        .iter()
        .map(|array| (array.ndim() == axes).then(|| array.view()))
        .collect::<Option<Vec<_>>>()?;
    ndarray::concatenate(Axis(axes.checked_sub(1)?), &views).ok()
}

fn dense(model: &mut Model, heads: &[Value<'_>]) -> Result<()> {
    let heads: Vec<_> = heads.iter().copied().map(Some).collect();
    fill(model, "head.weight", side_by_side(&heads, "weights"))?;
    fill(model, "head.bias", side_by_side(&heads, "bias"))
}

/// Kernels are stored as (in, out, time, frequency), and applied flipped.
fn conv(model: &mut Model, name: &str, layer: Option<Value<'_>>) -> Result<()> {
    let kernel = array(layer, "weights")
        .filter(|kernel| kernel.ndim() == 4)
        .map(|kernel| {
            let mut kernel = kernel.permuted_axes(IxDyn(&[2, 3, 0, 1]));
            kernel.invert_axis(Axis(0));
            kernel.invert_axis(Axis(1));
            kernel
        });
    fill(model, &format!("{name}.weight"), kernel)?;
    fill(model, &format!("{name}.bias"), array(layer, "bias"))
}

/// The frame-wise sigmoid heads among these layers and their parts, beat first. The tempo head is a softmax.
fn sigmoid_heads<'a>(layers: &[Value<'a>]) -> Vec<Value<'a>> {
    let parts = |layer: Value<'a>| {
        [layer].into_iter().chain(
            layer
                .get("layers")
                .into_iter()
                .flat_map(Value::elements)
                .take(8),
        )
    };
    layers
        .iter()
        .copied()
        .take(8)
        .flat_map(parts)
        .flat_map(parts)
        .filter(|layer| layer.is("FeedForwardLayer") && applies(*layer, "sigmoid"))
        .collect()
}

fn tcn(front: &[Value<'_>], stack: Value<'_>, after: &[Value<'_>]) -> Result<Model> {
    let blocks: Vec<_> = stack
        .get("tcn_blocks")
        .into_iter()
        .flat_map(Value::elements)
        .collect();
    let convs: Vec<_> = front
        .iter()
        .copied()
        .filter(|layer| layer.is("ConvolutionalLayer"))
        .collect();
    let is_elu = convs
        .iter()
        .chain([&stack])
        .all(|&layer| applies(layer, "elu"));
    let (version, origin) = match blocks
        .first()
        .and_then(|block| block.get("dilated_conv"))
        .map(|convs| convs.elements().count())
    {
        Some(0) if is_elu => (BockTcn::Beats2019, "madmom's TCN (Davies and Böck 2019)"),
        Some(2) if is_elu => (
            BockTcn::Downbeats2020,
            "madmom's TCN (Böck and Davies 2020)",
        ),
        _ => return Err(unexpected("the TCN")),
    };
    if (convs.len(), blocks.len()) != (3, 11) {
        return Err(unexpected("the TCN's layers"));
    }
    let readout = Readout::Sigmoid {
        downbeats: version == BockTcn::Downbeats2020,
    };
    let mut model = blank(
        Features::MadmomTcn,
        version.architecture(),
        readout,
        LICENCE,
        origin,
    )?;
    for (index, layer) in convs.into_iter().enumerate() {
        conv(&mut model, &format!("front.conv{index}"), Some(layer))?;
    }
    for (index, block) in blocks.into_iter().enumerate() {
        let dilated = block.get("dilated_conv");
        match version {
            BockTcn::Beats2019 => conv(&mut model, &format!("block{index}.dilated0"), dilated)?,
            BockTcn::Downbeats2020 => (0..2).try_for_each(|i| {
                conv(
                    &mut model,
                    &format!("block{index}.dilated{i}"),
                    dilated.and_then(|list| list.element(i)),
                )
            })?,
        }
        conv(
            &mut model,
            &format!("block{index}.skip"),
            block.get("skip_conv"),
        )?;
        let shortcut = format!("block{index}.shortcut");
        match block
            .get("residual_conv")
            .filter(|layer| layer.is("ConvolutionalLayer"))
        {
            Some(layer) => conv(&mut model, &shortcut, Some(layer))?,
            None => {
                let channels = model
                    .tensor_mut(&format!("{shortcut}.bias"))
                    .map_or(0, |bias| bias.len());
                fill(
                    &mut model,
                    &format!("{shortcut}.weight"),
                    Some(Array2::eye(channels).into_dyn()),
                )?;
            }
        }
    }
    dense(&mut model, &sigmoid_heads(after))?;
    Ok(model)
}
