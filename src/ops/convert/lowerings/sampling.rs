//! GridSample and RoiAlign as gathers of the pixels around each point, and the grid of an affine map.

use crate::ops::convert::prelude::*;

pub const AFFINE_GRID: Forms = lowered(affine_grid);

/// The slope of the cubic kernel.
const CUBIC: f64 = -0.75;
/// The most pixels that one point reads.
const MAX_TAPS: usize = 64;

/// A pixel that a point reads, as far as the axes so far tell.
#[derive(Clone, Copy)]
struct Tap<'b> {
    index: Value<'b>,
    /// `None` is 1.
    weight: Option<Value<'b>>,
    /// `None` if the padding brings every pixel inside.
    is_outside: Option<Value<'b>>,
}

pub fn grid_sample<'b>(draft: Draft<'b>) -> Converted<'b> {
    let [image, grid] = draft.operands()?;
    let (rank, dtype) = (image.rank()?, image.dtype()?);
    if !dtype.is_float() {
        return refuse(format!("came with opset 16, and is not written out for {dtype}"));
    }
    let x = image.widened()?;
    let grid = grid.cast(x.dtype()?);
    // The grid has its coordinates in the opposite order.
    let along = |axis: i64| taps_along(&draft, grid.at(-1, rank - 1 - axis), x.size(axis).as_scalar());
    let sum = sampled(x, x.size(0).range().unsqueeze(1..rank - 1), along)?;
    one(sum.transpose([0, rank - 1].into_iter().chain(1..rank - 1)).cast(dtype))
}

/// For each point, the weighted sum of its pixels in the image that `samples` names. The channels come last.
fn sampled<'b>(
    x: Value<'b>,
    samples: Value<'b>,
    along: impl Fn(i64) -> Attempt<Vec<Tap<'b>>>,
) -> Attempt<Value<'b>> {
    let (rank, channels) = (x.rank()?, samples.rank()?);
    let pixels = x.transpose([0].into_iter().chain(2..rank).chain([1])).flatten(rank - 1);
    let mut taps = vec![Tap { index: samples, weight: None, is_outside: None }];
    for axis in 2..rank {
        let (size, along) = (x.size(axis).as_scalar(), along(axis)?);
        if taps.len() * along.len() > MAX_TAPS {
            return refuse("reads too many pixels for each point to be written out");
        }
        let joined = |(outer, inner): (Tap<'b>, Tap<'b>)| Tap {
            index: outer.index + inner.index,
            weight: outer.weight.into_iter().chain(inner.weight).reduce(|a, b| a * b),
            is_outside: outer.is_outside.into_iter().chain(inner.is_outside).reduce(|a, b| a | b),
        };
        let rows = taps.iter().map(|&tap| Tap { index: tap.index * size, ..tap }).collect_vec();
        taps = rows.into_iter().cartesian_product(along).map(joined).collect();
    }
    let term = |tap: &Tap<'b>| {
        let read = pixels.gather_from_front(tap.index, 0);
        let inside = tap
            .is_outside
            .map_or(read, |is_outside| read.replaced_where(is_outside.unsqueeze([channels]), 0));
        tap.weight.map_or(inside, |weight| inside * weight.unsqueeze([channels]))
    };
    taps.iter().map(term).reduce(|a, b| a + b).ok_or_else(|| obstacle("has no pixels"))
}

/// For `half_pixel`. The points have the axes: box, row, column, and the point's row and column within its bin.
pub fn roi_align<'b>(draft: Draft<'b>) -> Converted<'b> {
    let ([image, boxes, samples], builder) = (draft.operands()?, draft.builder);
    let ratio = draft.int_or("sampling_ratio", 0);
    let is_shifted = draft.text("coordinate_transformation_mode").is_none_or(|mode| mode == "half_pixel");
    if ratio < 1 || !is_shifted || draft.text("mode").is_some_and(|mode| mode != "avg") {
        return refuse("is written out only as an average with a `sampling_ratio`");
    }
    let x = image.widened()?;
    let dtype = x.dtype()?;
    let corners = boxes.cast(dtype) * draft.float("spatial_scale").unwrap_or(1.0) - 0.5;
    let along = |axis: i64| {
        let bins = draft.int_or(if axis == 2 { "output_height" } else { "output_width" }, 1);
        let [start, end] = [3 - axis, 5 - axis].map(|at| corners.at(1, at).unsqueeze(1..5));
        let counted =
            |count: i64, later: i64| builder.ints(&[count]).range().cast(dtype).unsqueeze(1..=later);
        let bin = (end - start) / bins;
        let position = start + counted(bins, 5 - axis) * bin + (counted(ratio, 3 - axis) + 0.5) * bin / ratio;
        let size = x.size(axis).as_scalar().cast(dtype);
        let is_outside = Some(position.less(-1) | position.greater(size));
        let inside = position.scalar(0.0).replaced_where(position.greater(0), position.min(size - 1));
        let below = inside.apply(Op::Floor);
        let pixels = [(below, below + 1 - inside), ((below + 1).min(size - 1), inside - below)];
        let tap = |(pixel, weight): (Value<'b>, _)| Tap {
            index: pixel.cast(DType::Int64),
            weight: Some(weight),
            is_outside,
        };
        Ok(pixels.map(tap).to_vec())
    };
    let samples = x.size(0).range().gather_from_front(samples, 0);
    let points = sampled(x, samples.unsqueeze(1..5), along)?;
    let sums = points.node(Op::ReduceSum, &[builder.ints(&[3, 4])]).with("keepdims", 0).make();
    one((sums / (ratio as f64).powi(2)).transpose([0, 3, 1, 2]).cast(image.dtype()?))
}

fn taps_along<'b>(draft: &Draft<'b>, normalized: Value<'b>, size: Value<'b>) -> Attempt<Vec<Tap<'b>>> {
    let (aligns, size) = (draft.flag("align_corners"), size.cast(normalized.dtype()?));
    let last = size - 1;
    let position = if aligns { (normalized + 1) / 2 * last } else { ((normalized + 1) * size - 1) / 2 };
    let below = position.apply(Op::Floor);
    let (near, far) = (position - below, below + 1 - position);
    let inner = |x: Value<'b>| (x * (CUBIC + 2.0) - (CUBIC + 3.0)) * x * x + 1;
    let outer = |x: Value<'b>| (((x - 5) * x + 8) * x - 4) * CUBIC;
    let pixels = match draft.text("mode").unwrap_or("linear") {
        "nearest" => vec![(position.apply(Op::Round), None)],
        "linear" => vec![(below, Some(far)), (below + 1, Some(near))],
        _ => vec![
            (below - 1, Some(outer(near + 1))),
            (below, Some(inner(near))),
            (below + 1, Some(inner(far))),
            (below + 2, Some(outer(far + 1))),
        ],
    };
    let padding = draft.text("padding_mode").unwrap_or("zeros");
    let tap = |(mut pixel, weight): (Value<'b>, _)| {
        let is_outside = (padding == "zeros").then(|| pixel.less(0) | pixel.greater(last));
        if padding == "reflection" {
            // The mirrors stand on the outer pixels if the corners are aligned, and else beside them.
            let (period, back) =
                if aligns { ((last * 2).max(1), last * 2) } else { (size * 2, size * 2 - 1) };
            let within = pixel - (pixel / period).apply(Op::Floor) * period;
            pixel = within.min(back - within);
        }
        // A position that is NaN reads the first pixel.
        let inside = pixel.scalar(0.0).replaced_where(pixel.greater(0), pixel.min(last));
        Tap { index: inside.cast(DType::Int64), weight, is_outside }
    };
    Ok(pixels.into_iter().map(tap).collect())
}

/// The sum of each column of the map times the positions along its axis.
fn affine_grid(draft: Draft) -> Converted {
    let [theta, sizes] = draft.operands()?;
    let (axes, map) = (sizes.fixed_size(0)? - 2, theta.widened()?);
    let (dtype, mut grid) = (map.dtype()?, map.at(2, axes).unsqueeze(1..=axes));
    for axis in 0..axes {
        let count = sizes.at(0, axis + 2);
        let (steps, size) = (count.range().cast(dtype), count.cast(dtype));
        let positions = if draft.flag("align_corners") {
            // A sole position is at 1, as in ONNX Runtime. The specification divides by 0 there.
            (steps - (size - 1)) * 2 / (size - 1).max(1) + 1
        } else {
            (steps * 2 + 1) / size - 1
        };
        grid = grid + positions.unsqueeze(1..=axes - axis) * map.at(2, axes - 1 - axis).unsqueeze(1..=axes);
    }
    one(grid.cast(theta.dtype()?))
}
