//! Windows, and Fourier transforms as products with a stored basis.

use crate::ops::convert::prelude::*;
use std::f64::consts::TAU;

pub const HANN_WINDOW: Forms = lowered(|draft| cosine_window(&draft, &[0.5, 0.5]));
pub const BLACKMAN_WINDOW: Forms = lowered(|draft| cosine_window(&draft, &[0.42, 0.5, 0.08]));
pub const STFT: Forms = lowered(short_time);

/// The longest transform whose basis is stored. That of a real signal then takes 16 MiB.
const MAX_LENGTH: i64 = 2048;

pub fn hamming_window(draft: Draft) -> Converted {
    cosine_window(&draft, &[draft.float("alpha").unwrap_or(0.54), draft.float("beta").unwrap_or(0.46)])
}

fn cosine_window<'b>(draft: &Draft<'b>, coefficients: &[f64]) -> Converted<'b> {
    let size = draft.input(0)?.cast(DType::Int64).as_scalar();
    let period = if draft.int_or("periodic", 1) != 0 { size } else { size - 1 };
    let dtype = draft.dtype("output_datatype").unwrap_or(DType::Float32);
    let precision = if dtype == DType::Float64 { dtype } else { DType::Float32 };
    let angles = size.range().cast(precision) * TAU / period.cast(precision);
    let mut window = angles.scalar(coefficients[0]);
    for (multiple, &coefficient) in (1i64..).zip(&coefficients[1..]) {
        let term = if multiple == 1 { angles } else { angles * multiple }.apply(Op::Cos) * coefficient;
        window = if multiple % 2 == 1 { window - term } else { window + term };
    }
    one(window.cast(dtype))
}

/// The coefficients of a transform of one length.
#[derive(Clone, Copy)]
struct Basis {
    length: i64,
    is_inverse: bool,
}

impl Basis {
    fn new(length: Option<i64>, is_inverse: bool) -> Attempt<Self> {
        match length {
            Some(length @ 1..=MAX_LENGTH) => Ok(Self { length, is_inverse }),
            _ => refuse(format!(
                "came with opset 17, and is written out only for a fixed length of up to {MAX_LENGTH}"
            )),
        }
    }

    /// What one component of a sample adds to one component of a bin. 0 is the real one, and 1 the imaginary.
    fn entry(self, sample: i64, from: i64, bin: i64, to: i64) -> f64 {
        let turn = sample * bin % self.length;
        let (mut sin, mut cos) = (TAU * turn as f64 / self.length as f64).sin_cos();
        // The zeros are exact, so that the real bins of a real signal have no phase.
        if 4 * turn % self.length == 0 {
            (sin, cos) = (sin.round(), cos.round());
        }
        let (sin, scale) = if self.is_inverse { (sin, 1.0 / self.length as f64) } else { (-sin, 1.0) };
        scale
            * if from == to {
                cos
            } else if to == 1 {
                sin
            } else {
                -sin
            }
    }

    fn bins(self, is_one_sided: bool) -> i64 {
        if is_one_sided { self.length / 2 + 1 } else { self.length }
    }
}

pub fn dft(draft: Draft) -> Converted {
    let (x, builder) = (draft.input(0)?, draft.builder);
    let axis = x.axis(draft.number(2, "an axis")?.unwrap_or(-2))?;
    let (samples, parts, rank) = (x.fixed_size(axis)?, x.fixed_size(-1)?, x.rank()?);
    let (is_inverse, is_one_sided) = (draft.flag("inverse"), draft.flag("onesided"));
    let gives_real = is_inverse && is_one_sided;
    let given = draft.number(1, "a length")?;
    let basis = Basis::new(
        given.or(if gives_real { (samples - 1).checked_mul(2) } else { Some(samples) }),
        is_inverse,
    )?;
    let (bins, new_parts) = if gives_real { (basis.length, 1) } else { (basis.bins(is_one_sided), 2) };
    // Samples past the length do not count, and those that are lacking are zeros.
    let used = samples.min(basis.bins(gives_real));
    let entry = |(sample, from, bin, to)| {
        // Half of a real signal's spectrum stands for the mirrored half too.
        let is_mirrored = gives_real && sample > 0 && 2 * sample < basis.length;
        basis.entry(sample, from, bin, to) * if is_mirrored { 2.0 } else { 1.0 }
    };
    let entries = itertools::iproduct!(0..used, 0..parts, 0..bins, 0..new_parts).map(entry);
    let matrix = builder.table(x.widened()?.dtype()?, &[used * parts, bins * new_parts], entries)?;
    let moved = if used < samples { x.slice(axis, 0, used) } else { x }.swap_axes(axis, -2)?;
    let outer = moved.sizes_of(0..rank - 2);
    let product = moved.widened()?.reshape(sizes![builder; outer, used * parts]).matmul(matrix);
    one(product.reshape(sizes![builder; outer, bins, new_parts]).swap_axes(axis, -2)?.cast(x.dtype()?))
}

/// A convolution whose kernels are the basis times the window.
fn short_time(draft: Draft) -> Converted {
    let (signal, builder) = (draft.input(0)?, draft.builder);
    let x =
        if signal.rank()? == 2 { signal.unsqueeze([1]) } else { signal.transpose([0, 2, 1]) }.widened()?;
    let (step, parts) = (draft.number(1, "a frame step")?.unwrap_or(1), x.fixed_size(1)?);
    let of_window = || draft.optional(2).map_or(x.formula(2), |window| window.formula(0)).as_int();
    let basis = Basis::new(draft.number(3, "a frame length")?.or_else(of_window), false)?;
    let bins = basis.bins(draft.int_or("onesided", 1) != 0);
    let entries = itertools::iproduct!(0..bins, 0..2, 0..parts, 0..basis.length);
    let entries = entries.map(|(bin, to, from, sample)| basis.entry(sample, from, bin, to));
    let mut kernels = builder.table(x.dtype()?, &[2 * bins, parts, basis.length], entries)?;
    if let Some(window) = draft.optional(2) {
        kernels = kernels * window.widened()?;
    }
    let frames = x.node(Op::Conv, &[kernels]).with("strides", vec![step]).make().transpose([0, 2, 1]);
    one(frames.reshape(sizes![builder; frames.sizes_of([0, 1]), bins, 2]).cast(signal.dtype()?))
}
