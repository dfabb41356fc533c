//! Products of matrices and convolutions, which are all sums over some axes of two operands.

use super::{
    Call,
    elementwise::stretched,
    epsilon,
    reduce::int_sum,
    sum::{Sum, product},
    windows::pads,
};
use crate::{
    ops::math::einsum,
    tensor::{
        DType,
        array::{Array, Builder, Estimate, OUTSIDE, broadcast_strides, offsets, strides},
    },
};
use itertools::Itertools;

/// The most multiply-accumulates of one node.
pub(super) const MAX_WORK: usize = 1 << 28;

/// An axis of the result or of the sum, with its stride in each operand.
#[derive(Clone, Copy)]
struct Axis {
    size: usize,
    strides: [usize; 2],
}

/// The places in the two operands, for each position on these axes.
fn places(axes: &[Axis]) -> Vec<(usize, usize)> {
    let dims = axes.iter().map(|axis| axis.size).collect_vec();
    let side = |side: usize| offsets(&dims, move |axis, at| at * axes[axis].strides[side]);
    side(0).zip(side(1)).collect()
}

/// Fills `result`. `finish` gets the place and the sum of each float.
fn contract(
    mut result: Builder,
    [left, right]: [&Array; 2],
    [kept, summed]: [&[Axis]; 2],
    finish: impl Fn(usize, Estimate) -> Option<Estimate>,
) -> Option<Array> {
    let work = kept.iter().chain(summed).try_fold(1usize, |work, axis| work.checked_mul(axis.size))?;
    // ONNX Runtime leaves the product of empty operands unfilled.
    if work == 0 || work > MAX_WORK {
        return None;
    }
    let (terms, dtype) = (places(summed), left.dtype());
    let (outer, inner) = kept.split_at(kept.len().saturating_sub(1));
    let (rows, columns) = (places(outer), places(inner));
    for (at, (row, column)) in rows.iter().cartesian_product(&columns).enumerate() {
        let pairs = terms.iter().map(|term| (row.0 + column.0 + term.0, row.1 + column.1 + term.1));
        if dtype.is_float() {
            let mut sum = Sum::new(dtype);
            for (a, b) in pairs {
                sum.add_product(left.float(a)?, right.float(b)?);
            }
            result.push_float(finish(at, sum.total()?)?)?;
        } else {
            result.push_int(int_sum(pairs.map(|(a, b)| left.int(a)?.checked_mul(right.int(b)?)), dtype)?)?;
        }
    }
    result.finish()
}

pub fn matmul(call: &Call) -> Option<Array> {
    let (left, right) = (call.operand(0)?, call.operand(1)?);
    let (left_batch, rows, depth) = match *left.dims() {
        [depth] => (&[][..], 1, depth),
        [ref batch @ .., rows, depth] => (batch, rows, depth),
        [] => return None,
    };
    let (right_batch, columns) = match *right.dims() {
        [ref batch @ .., _, columns] => (batch, columns),
        _ => (&[][..], 1),
    };
    let batch = call.dims()?.get(..left_batch.len().max(right_batch.len()))?;
    let (left_steps, right_steps) =
        (broadcast_strides(left_batch, batch)?, broadcast_strides(right_batch, batch)?);
    let batch_axis = |axis: usize| Axis {
        size: batch[axis],
        strides: [left_steps[axis] * rows * depth, right_steps[axis] * depth * columns],
    };
    let mut kept = (0..batch.len()).map(batch_axis).collect_vec();
    kept.extend([Axis { size: rows, strides: [depth, 0] }, Axis { size: columns, strides: [0, 1] }]);
    let summed = [Axis { size: depth, strides: [1, columns] }];
    contract(call.result()?, [left, right], [&kept, &summed], |_, sum| Some(sum))
}

pub fn gemm(call: &Call) -> Option<Array> {
    let (left, right, dtype) = (call.operand(0)?, call.operand(1)?, call.task.dtype);
    let (&[rows, columns], 2, 2, true) = (call.dims()?, left.rank(), right.rank(), dtype.is_float()) else {
        return None;
    };
    let depth = left.count().checked_div(rows)?;
    let [row_step, left_step] = if call.flag("transA", false)? { [1, rows] } else { [depth, 1] };
    let [right_step, column_step] = if call.flag("transB", false)? { [1, depth] } else { [columns, 1] };
    let kept =
        [Axis { size: rows, strides: [row_step, 0] }, Axis { size: columns, strides: [0, column_step] }];
    let summed = [Axis { size: depth, strides: [left_step, right_step] }];
    let [alpha, beta] = ["alpha", "beta"].map(|name| Estimate::from(f64::from(call.float(name, 1.0))));
    let bias = match call.operand(2).filter(|_| beta.value != 0.0) {
        Some(bias) => Some(bias.take(call.dims()?, stretched(bias, call.dims()?)?)?),
        None => None,
    };
    contract(call.result()?, [left, right], [&kept, &summed], |at, sum| {
        let mut total = Sum::new(dtype);
        total.add(product(alpha, sum));
        if let Some(bias) = &bias {
            total.add_product(beta, bias.float(at)?);
        }
        // Kernels scale before or after they round.
        let total = total.total()?;
        let own = if alpha.value == 1.0 && bias.is_none() { 0.0 } else { epsilon(dtype) * sum.value.abs() };
        Some(Estimate { error: total.error + own * alpha.value.abs(), ..total })
    })
}

pub fn conv(call: &Call) -> Option<Array> {
    let (weight, dims, dtype) = (call.operand(1)?, call.dims()?, call.task.dtype);
    if weight.rank() != dims.len() || dims.len() < 3 {
        return None;
    }
    let image = zero_padded(call.operand(0)?, &pads(call, &weight.dims()[2..])?)?;
    let groups = usize::try_from(call.int("group", 1)).ok()?;
    let (inputs, outputs) = (weight.dims()[1], dims[1].checked_div(groups)?);
    let (image_steps, weight_steps) = (strides(image.dims()), strides(weight.dims()));
    let mut kept = vec![
        Axis { size: dims[0], strides: [image_steps[0], 0] },
        Axis { size: groups, strides: [inputs * image_steps[1], outputs * weight_steps[0]] },
        Axis { size: outputs, strides: [0, weight_steps[0]] },
    ];
    let mut summed = vec![Axis { size: inputs, strides: [image_steps[1], weight_steps[1]] }];
    for axis in 2..dims.len() {
        let step = |name| {
            let listed = call.list(name)?.get(axis - 2).copied().unwrap_or(1);
            usize::try_from(listed).ok()?.checked_mul(image_steps[axis])
        };
        kept.push(Axis { size: dims[axis], strides: [step("strides")?, 0] });
        summed.push(Axis { size: weight.dims()[axis], strides: [step("dilations")?, weight_steps[axis]] });
    }
    let channel_length = strides(dims)[1];
    contract(call.result()?, [&image, weight], [&kept, &summed], |at, sum| {
        let Some(biases) = call.operand(2) else { return Some(sum) };
        let mut total = Sum::new(dtype);
        total.add(sum);
        total.add(biases.float(at / channel_length % dims[1])?);
        total.total()
    })
}

/// An image with zeros before and after each axis but the batch and the channels.
fn zero_padded(image: &Array, pads: &[i64]) -> Option<Array> {
    let (sizes, steps) = (image.dims(), strides(image.dims()));
    let (mut dims, mut befores) = (sizes.to_vec(), vec![0; sizes.len()]);
    let (starts, ends) = pads.split_at(pads.len() / 2);
    for (axis, (&before, &after)) in (2..sizes.len()).zip(starts.iter().zip(ends)) {
        befores[axis] = usize::try_from(before).ok()?;
        dims[axis] = dims[axis].checked_add(befores[axis])?.checked_add(after.try_into().ok()?)?;
    }
    let source = |axis: usize, at: usize| {
        at.checked_sub(befores[axis]).filter(|&at| at < sizes[axis]).map_or(OUTSIDE, |at| at * steps[axis])
    };
    let mut padded = Builder::new(image.dtype(), &dims)?;
    for at in offsets(&dims, source) {
        if at == OUTSIDE {
            padded.push_zero();
        } else {
            padded.push_from(image, at)?;
        }
    }
    padded.finish()
}

/// For one operand or two.
pub fn einsum(call: &Call) -> Option<Array> {
    let (terms, result) = einsum::parse(call.text("equation", "")).ok()?;
    let left = call.operand(0).filter(|_| terms.len() <= 2)?;
    let one = one(left.dtype())?;
    let operands = [left, call.operand(1).unwrap_or(&one)];
    let mut axes = std::collections::BTreeMap::new();
    for (side, (term, operand)) in terms.iter().zip(operands).enumerate() {
        for ((label, &size), stride) in
            labels(term, operand.rank())?.into_iter().zip(operand.dims()).zip(strides(operand.dims()))
        {
            let axis = axes.entry(label).or_insert(Axis { size: 1, strides: [0, 0] });
            if size != 1 {
                axis.size = size;
                axis.strides[side] += stride;
            }
        }
    }
    let kept = labels(&result, call.dims()?.len())?
        .iter()
        .map(|label| axes.remove(label))
        .collect::<Option<Vec<_>>>()?;
    contract(call.result()?, operands, [&kept, &axes.into_values().collect_vec()], |_, sum| Some(sum))
}

/// A label for each axis. Those of an ellipsis are numbered from the last.
fn labels(term: &[u8], rank: usize) -> Option<Vec<(u8, usize)>> {
    let unnamed = (rank + 1).checked_sub(term.len())?;
    let spread = |&label: &u8| {
        (0..if label == einsum::ELLIPSIS { unnamed } else { 1 }).rev().map(move |at| (label, at))
    };
    Some(term.iter().flat_map(spread).collect())
}

fn one(dtype: DType) -> Option<Array> {
    let mut one = Builder::new(dtype, &[])?;
    one.push_int(1)?;
    one.finish()
}
