//! Fourier transforms and what goes with them. A signal's last axis is 1 if real and 2 if complex.

use crate::ops::{
    kit::expect::{expect_count, scalar_from},
    prelude::*,
};

operators![
    DFT = since(17, |node| dft(node, Some(node.int_or("axis", 1)?)))
        .since(20, dft_20)
        .batching(Batching::Lanes(batching::dft))
        .moved(&[("axis", 2, 20)])
        .load_check(cpu::math::load_dft)
        .forms(&steps::DFT),
    STFT = since(17, stft)
        .batching(Batching::Lanes(|call| batching::first_axis(call, &[0])))
        .load_check(cpu::math::load_stft)
        .run_check(cpu::math::run_stft)
        .forms(&lowerings::STFT),
    BlackmanWindow = since(17, window)
        .load_check(cpu::math::load_signal_window)
        .evaluation(evaluate::generate::blackman_window)
        .forms(&lowerings::BLACKMAN_WINDOW),
    HammingWindow = since(17, window)
        .load_check(cpu::math::load_signal_window)
        .evaluation(evaluate::generate::hamming_window)
        .forms(&steps::HAMMING_WINDOW),
    HannWindow = since(17, window)
        .load_check(cpu::math::load_signal_window)
        .evaluation(evaluate::generate::hann_window)
        .forms(&lowerings::HANN_WINDOW),
    MelWeightMatrix = since(17, mel_weight_matrix)
        .run_check(cpu::math::run_mel_weight_matrix)
        .evaluation(evaluate::generate::mel_weight_matrix),
];

/// The frequencies that are not mirror images of others, for a real signal.
fn one_sided(length: Size) -> Size {
    length.floor_div(2) + 1
}

fn expect_real_or_complex(node: &Node, parts: Size) -> Checked<()> {
    node.require(parts.at_least(1).and(parts.at_most(2)), Code::ShapeMismatch, || {
        format!("needs a last axis of 1 (real) or 2 (complex), but gets {parts}")
    })
}

fn dft_20(node: &Node) -> Outputs {
    dft(node, if node.has(2) { node.scalar(2)?.size().as_int() } else { Some(-2) })
}

fn dft(node: &Node, axis: Option<i64>) -> Outputs {
    let mut shape = Shape::from(node.shape_from(0, 2)?);
    let last = shape.len() - 1;
    let (is_inverse, is_one_sided) = (node.flag("inverse", false)?, node.flag("onesided", false)?);
    expect_real_or_complex(node, shape[last])?;
    let given = node.has(1).then(|| scalar_from(node, 1, 1, "a length")).transpose()?;
    let transformed = |size: Size| match (is_one_sided, is_inverse) {
        (true, true) => given.unwrap_or((size - 1) * 2),
        (true, false) => one_sided(given.unwrap_or(size)),
        (false, _) => given.unwrap_or(size),
    };
    match axis.or((last == 1).then_some(0)).map(|axis| node.axis(axis, shape.len())).transpose()? {
        Some(axis) if axis == last => {
            return fail(
                Code::BadAxis,
                "cannot transform the last axis, which holds real and imaginary parts",
            );
        }
        Some(axis) => {
            let size = transformed(shape[axis]);
            let message = || format!("cannot make an axis of size {size}");
            node.require(size.at_least(0), Code::ShapeMismatch, message)?;
            shape[axis] = size;
        }
        // Any axis may be the one, so only those that would not change are known.
        None => {
            node.leave_unchecked();
            shape[..last].iter_mut().for_each(|size| *size = Cond::Unknown.select(transformed(*size), *size));
        }
    }
    shape[last] = Size::Int(if is_inverse && is_one_sided { 1 } else { 2 });
    one(Tensor::new(shape))
}

fn stft(node: &Node) -> Outputs {
    let [batch, samples, parts] = match node.ty(0).shape() {
        // ONNX Runtime takes a real signal without its last axis, and PyTorch exports it so.
        Some(&[batch, samples]) => [batch, samples, Size::ONE],
        _ => node.dims(0)?,
    };
    expect_real_or_complex(node, parts)?;
    let step = scalar_from(node, 1, 1, "a frame step")?;
    let window = node.has(2).then(|| node.dims(2).map(|[length]| length)).transpose()?;
    let given = node.has(3).then(|| scalar_from(node, 3, 1, "a frame length")).transpose()?;
    let frame = match (window, given) {
        (Some(window), Some(given)) => node.same(window, given, "window and frame lengths")?,
        _ => window.or(given).unwrap_or(samples),
    };
    node.require(frame.at_most(samples), Code::ShapeMismatch, || {
        format!("cannot fit a frame of {frame} into a signal of {samples}")
    })?;
    let frames =
        if frame == samples && frame.is_known() { Size::ONE } else { (samples - frame).floor_div(step) + 1 };
    let bins = if node.flag("onesided", true)? { one_sided(frame) } else { frame };
    one(Tensor::new([batch, frames, bins, 2.into()]))
}

fn generated(node: &Node, shape: impl IntoIterator<Item = Size>) -> Outputs {
    one(Tensor::new(shape).of(node.dtype("output_datatype")?.unwrap_or(DType::Float32)))
}

fn window(node: &Node) -> Outputs {
    generated(node, [scalar_from(node, 0, 0, "a size")?])
}

fn mel_weight_matrix(node: &Node) -> Outputs {
    let (bins, length) = (scalar_from(node, 0, 0, "a number of bins")?, scalar_from(node, 1, 0, "a length")?);
    (2..5).try_for_each(|input| expect_count(node, input, &[Size::ONE], "a frequency"))?;
    generated(node, [one_sided(length), bins])
}
