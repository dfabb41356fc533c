//! RNN, GRU and LSTM, which differ only in their number of gates.

use crate::ops::{kit::expect::expect_count, prelude::*};

operators![
    RNN = since(1, |node| recurrent(node, RNN))
        .batching(Batching::Lanes(batching::recurrent))
        .load_check(cpu::nn::load_rnn)
        .run_check(cpu::nn::run_recurrent)
        .bounds(bounds::recurrent)
        .sensitivity(Sensitivity::Product)
        .forms(&steps::RECURRENT),
    GRU = since(1, |node| recurrent(node, GRU))
        .batching(Batching::Lanes(batching::recurrent))
        .load_check(cpu::nn::load_gru)
        .run_check(cpu::nn::run_recurrent)
        .bounds(bounds::recurrent)
        .sensitivity(Sensitivity::Product)
        .forms(&steps::RECURRENT),
    LSTM = since(1, |node| recurrent(node, LSTM))
        .batching(Batching::Lanes(batching::recurrent))
        .load_check(cpu::nn::load_lstm)
        .run_check(cpu::nn::run_recurrent)
        .bounds(bounds::recurrent)
        .sensitivity(Sensitivity::Product)
        .forms(&steps::RECURRENT),
    DynamicQuantizeLSTM = since(1, |node| recurrent(node, Cell { is_quantized: true, ..LSTM }))
        .named("com.microsoft::DynamicQuantizeLSTM")
        .batching(Batching::Forbids("takes one scale from the whole tensor, which all samples would share"))
        .load_check(cpu::nn::load_lstm),
];

#[derive(Clone, Copy)]
struct Cell {
    gates: i64,
    activations: usize,
    /// Quantized weights are stored transposed, and have scales and zero points.
    is_quantized: bool,
}

const RNN: Cell = Cell { gates: 1, activations: 1, is_quantized: false };
const GRU: Cell = Cell { gates: 3, activations: 2, is_quantized: false };
const LSTM: Cell = Cell { gates: 4, activations: 3, is_quantized: false };

fn recurrent(node: &Node, cell: Cell) -> Outputs {
    let directions = Size::of(directions(node, cell)?);
    let batch_first = node.flag("layout", false)?;
    let [first, second, features] = node.dims(0)?;
    let (steps, batch) = if batch_first { (second, first) } else { (first, second) };
    let hidden = match node.int("hidden_size")? {
        Some(_) => node.positive("hidden_size", None)?.into(),
        None => node.dims::<3>(2)?[if cell.is_quantized { 1 } else { 2 }],
    };
    let units = hidden * cell.gates;
    let weights =
        |width| if cell.is_quantized { [directions, width, units] } else { [directions, units, width] };
    node.expect(1, &weights(features), "the input weights")?;
    node.expect(2, &weights(hidden), "the recurrence weights")?;
    node.expect(3, &[directions, units * 2], "the bias")?;
    expect_lengths(node, batch, steps)?;
    let state = if batch_first { [batch, directions, hidden] } else { [directions, batch, hidden] };
    node.expect(5, &state, "the initial hidden state")?;
    node.expect(6, &state, "the initial cell state")?;
    node.expect(7, &[directions, hidden * 3], "the peepholes")?;
    for input in 8..12 {
        expect_count(node, input, &[directions, directions * units], "the weights' scale or zero point")?;
    }
    node.performs(|| directions * steps * batch * units * (features + hidden));
    let all =
        if batch_first { [batch, steps, directions, hidden] } else { [steps, directions, batch, hidden] };
    many([Tensor::new(all), Tensor::new(state), Tensor::new(state)])
}

fn directions(node: &Node, cell: Cell) -> Checked<usize> {
    let direction = node.choice("direction", &["forward", "reverse", "bidirectional"])?;
    let directions = if direction == "bidirectional" { 2 } else { 1 };
    let (listed, needed) = (node.texts("activations")?.map_or(0, <[_]>::len), directions * cell.activations);
    // RNN's own default lists two for one direction, so more than enough is no fault.
    if (1..needed).contains(&listed) {
        return fail(Code::BadAttribute, format!("needs {needed} `activations`, but has {listed}"));
    }
    Ok(directions)
}

fn expect_lengths(node: &Node, batch: Size, steps: Size) -> Checked<()> {
    node.expect(4, &[batch], "the sequence lengths")?;
    let Some((shortest, longest)) = node.tensor(4).extremes() else { return Ok(()) };
    node.note_read(4, true);
    let in_range = shortest.at_least(0).and(longest.at_most(steps));
    node.require(in_range.or(batch.equals(0)), Code::BadValue, || {
        format!("has sequence lengths from {shortest} to {longest} for {steps} steps")
    })
}
