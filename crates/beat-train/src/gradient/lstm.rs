//! An LSTM's step back, through time.

use beat_nn::Function;
use beat_nn::engine::{Buffer, Product, Start, advance_lstm, apply, flush};

use super::layers::{Back, add};

pub(super) fn back(step: Back<'_>, reverse: bool) {
    let Back {
        node,
        pass,
        x,
        y,
        dy,
        dx,
        sums,
    } = step;
    let (units, weights) = (node.shape.channels, pass.model.weights().padded());
    let (frames, gates) = (y.len() / units, 4 * units);
    let recurrent = node.tensors[0].range.start;
    let peepholes = node
        .tensors
        .get(1)
        .map(|tensor| &weights[tensor.range.clone()]);
    let frame_at = |step: usize| if reverse { frames - 1 - step } else { step };
    // Frame `fed + i` was fed the output of frame `feeding + i`.
    let (fed, feeding) = if reverse { (0, 1) } else { (1, 0) };
    let outputs = &y.padded()[feeding * units..];

    // With the outputs known, one product gives back every gate, so the pass forward keeps none.
    let mut summed = x.clone();
    Product::dense(outputs, &weights[recurrent..], frames - 1, units, gates).write(
        Start::Output,
        &mut summed[fed * gates..],
        gates,
    );
    let (mut opened, mut cells) = (
        Buffer::zeros(frames * gates),
        vec![0.0; (frames + 1) * units],
    );
    let mut hidden = vec![0.0; units];
    for step in 0..frames {
        let at = frame_at(step) * gates;
        cells.copy_within(step * units..(step + 1) * units, (step + 1) * units);
        advance_lstm(
            &summed[at..],
            peepholes,
            &mut cells[(step + 1) * units..][..units],
            &mut hidden,
            Some(&mut opened[at..at + gates]),
        );
    }
    let mut squashed = cells[units..].to_vec();
    apply(Function::Tanh, &mut squashed);

    let none = vec![0.0; 3 * units];
    let (mut d_cell, mut d_peepholes) = (vec![0.0; units], none.clone());
    for step in (0..frames).rev() {
        let frame = frame_at(step);
        let d_gates = &mut opened[frame * gates..][..gates];
        let (old, new) = cells[step * units..].split_at(units);
        gates_back(
            d_gates,
            peepholes.unwrap_or(&none),
            old,
            &squashed[step * units..],
            &dy[frame * units..],
            &mut d_cell,
        );
        if peepholes.is_some() {
            for (sums, (gate, cell)) in
                d_peepholes
                    .chunks_exact_mut(units)
                    .zip([(0, old), (1, old), (3, new)])
            {
                sums.iter_mut()
                    .zip(&d_gates[gate * units..])
                    .zip(cell)
                    .for_each(|((sum, d), cell)| *sum += d * cell);
            }
        }
        if step > 0 {
            let product = Product::dense(
                d_gates,
                &pass.transposed.padded()[recurrent..],
                1,
                gates,
                units,
            );
            product.write(Start::Output, &mut dy[frame_at(step - 1) * units..], 0);
        }
    }
    if let Some(sums) = sums {
        Product::dense_transposed(
            outputs,
            &opened.padded()[fed * gates..],
            units,
            frames - 1,
            gates,
        )
        .write(Start::Output, &mut sums[recurrent..], gates);
        if let Some(tensor) = node.tensors.get(1) {
            add(&mut sums[tensor.range.clone()], &d_peepholes);
        }
    }
    if let Some(dx) = dx {
        add(dx, &opened);
    }
}

/// Replaces the gates' values with the gradients in their sums, and takes `d_cell` a step back.
fn gates_back(
    gates: &mut [f32],
    peepholes: &[f32],
    old: &[f32],
    squashed: &[f32],
    dy: &[f32],
    d_cell: &mut [f32],
) {
    let units = d_cell.len();
    let (input, rest) = gates.split_at_mut(units);
    let (forget, rest) = rest.split_at_mut(units);
    let (candidate, output) = rest.split_at_mut(units);
    let [peep_input, peep_forget, peep_output] =
        [0, 1, 2].map(|gate| &peepholes[gate * units..][..units]);
    let (output, old, squashed, dy) = (
        &mut output[..units],
        &old[..units],
        &squashed[..units],
        &dy[..units],
    );
    for u in 0..units {
        let (i, f, g, o, s) = (input[u], forget[u], candidate[u], output[u], squashed[u]);
        let d_output = flush(dy[u] * s * o * (1.0 - o));
        let d = d_cell[u] + dy[u] * o * (1.0 - s * s) + d_output * peep_output[u];
        let (d_input, d_forget) = (
            flush(d * g * i * (1.0 - i)),
            flush(d * old[u] * f * (1.0 - f)),
        );
        (input[u], forget[u], candidate[u], output[u]) =
            (d_input, d_forget, flush(d * i * (1.0 - g * g)), d_output);
        d_cell[u] = flush(d * f + d_input * peep_input[u] + d_forget * peep_forget[u]);
    }
}
