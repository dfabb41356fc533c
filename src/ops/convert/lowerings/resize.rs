//! Resize, axis by axis, as a weighted sum of gathered pixels. Only the linear mode can do without fixed sizes.

use crate::{ops::convert::prelude::*, symbolic::Size};

/// The most pixels that all positions of one axis read together.
const MAX_TAPS: i64 = 1 << 20;

/// One axis that changes.
#[derive(Clone, Copy)]
struct Stretch {
    old: i64,
    new: i64,
    scale: f64,
}

pub fn resize(draft: Draft) -> Converted {
    let original = draft.input(0)?;
    let is_nearest = draft.text("mode").is_none_or(|mode| mode == "nearest");
    if !is_nearest && !original.dtype()?.is_float() {
        return refuse("interpolates integers");
    }
    let mut x = if is_nearest { original } else { original.widened()? };
    let stretches = stretches(&draft);
    if stretches.is_err() && draft.text("mode") == Some("linear") && !draft.flag("antialias") {
        return one(linear_at_any_size(&draft, x)?.cast(original.dtype()?));
    }
    for (axis, stretch) in stretches? {
        let coordinates: Vec<_> = (0..stretch.new).map(|at| stretch.coordinate(&draft, at)).try_collect()?;
        x = if is_nearest {
            let indices: Vec<_> = coordinates.iter().map(|&at| stretch.nearest(&draft, at)).try_collect()?;
            x.gather(x.builder.indices(&[stretch.new], &indices)?, axis)
        } else {
            stretch.interpolated(&draft, x, axis, &coordinates)?
        };
    }
    one(x.cast(original.dtype()?))
}

fn resized_axes(draft: &Draft) -> Attempt<Vec<i64>> {
    let x = draft.input(0)?;
    match draft.ints("axes").filter(|axes| !axes.is_empty()) {
        Some(listed) => listed.iter().map(|&axis| x.axis(axis)).collect(),
        None => Ok((0..x.rank()?).collect()),
    }
}

/// The run computes the coordinates.
fn linear_at_any_size<'b>(draft: &Draft<'b>, mut x: Value<'b>) -> Attempt<Value<'b>> {
    let sizes = draft.optional(3).filter(|sizes| sizes.tensor().count() != Size::ZERO);
    if sizes.is_some() && draft.text("keep_aspect_ratio_policy").is_some_and(|policy| policy != "stretch") {
        return refuse("keeps the aspect ratio only between fixed sizes");
    }
    for (at, axis) in (0..).zip(resized_axes(draft)?) {
        let old = x.size(axis).as_scalar();
        let length = old.cast(DType::Float32);
        let (new, scale, is_whole) = if let Some(sizes) = sizes {
            let new = sizes.at(0, at);
            if new.formulas().is_some_and(|new| x.builder.proves(new[0].equals(x.formula(axis)))) {
                continue;
            }
            (new, new.cast(DType::Float32) / length, true)
        } else {
            match draft.input(2)?.at(0, at).sole_float() {
                Some(1.0) => continue,
                Some(scale) if scale.fract() == 0.0 => (old * scale as i64, length.scalar(scale), true),
                // With a scale just above 1 a size may stay, and ONNX Runtime then copies the input.
                Some(scale) if !(1.0..1.5).contains(&scale) => {
                    ((length * scale).cast(DType::Int64), length.scalar(scale), false)
                }
                _ => return refuse("is written out with these scales only between fixed sizes"),
            }
        };
        let (steps, count) = (new.range().cast(DType::Float32), new.cast(DType::Float32));
        let half_pixel = || (steps + 0.5) / scale - 0.5;
        let coordinates = match draft.text("coordinate_transformation_mode").unwrap_or("half_pixel") {
            "half_pixel" => half_pixel(),
            "half_pixel_symmetric" if is_whole => half_pixel(),
            "pytorch_half_pixel" => half_pixel() * (count - 1).min(1),
            "asymmetric" => steps / scale,
            "align_corners" if is_whole => steps * (length - 1) / (count - 1).max(1),
            other => return refuse(format!("is not written out with `{other}` at these sizes")),
        };
        let inside = coordinates.min(length - 1).max(0);
        let below = inside.apply(Op::Floor);
        let share = (inside - below).cast(x.dtype()?).unsqueeze(1..x.rank()? - axis);
        let [first, second] = [below, (below + 1).min(length - 1)]
            .map(|pixels| x.gather_from_front(pixels.cast(DType::Int64), axis));
        x = first * (share.scalar(1.0) - share) + second * share;
    }
    Ok(x)
}

fn stretches(draft: &Draft) -> Attempt<Vec<(i64, Stretch)>> {
    let x = draft.input(0)?;
    let open = || obstacle("is written out only between fixed sizes");
    let new = draft.types.first().and_then(|ty| ty.shape()).ok_or_else(open)?;
    let axes = resized_axes(draft)?;
    let mut scales = match draft.optional(3).filter(|sizes| sizes.tensor().count() != Size::ZERO) {
        None => draft.input(2)?.floats().ok_or_else(open)?,
        Some(sizes) => {
            let ratio = |(&axis, &size): (&i64, &Size)| match x.formula(axis) {
                own if own.is_known() && own == size => Some(1.0),
                own => Some(size.as_int()? as f64 / own.as_int()? as f64),
            };
            axes.iter()
                .zip(&sizes.formulas().ok_or_else(open)?)
                .map(ratio)
                .collect::<Option<_>>()
                .ok_or_else(open)?
        }
    };
    let common = match draft.text("keep_aspect_ratio_policy").filter(|_| draft.optional(3).is_some()) {
        Some("not_larger") => scales.iter().copied().reduce(f64::min),
        Some("not_smaller") => scales.iter().copied().reduce(f64::max),
        _ => None,
    };
    if let Some(common) = common {
        scales.fill(common);
    }
    let stretch = |(axis, scale): (i64, f64)| match (
        x.formula(axis).as_int(),
        new.get(axis as usize).and_then(|x| x.as_int()),
    ) {
        (Some(old @ 1..=MAX_TAPS), Some(new @ 1..=MAX_TAPS)) if old != new => {
            Ok((axis, Stretch { old, new, scale }))
        }
        _ => Err(open()),
    };
    axes.into_iter().zip(scales).filter(|&(_, scale)| scale != 1.0).map(stretch).collect()
}

impl Stretch {
    /// Where a position of the output lies in the input.
    fn coordinate(self, draft: &Draft, at: i64) -> Attempt<f64> {
        let (at, old, new) = (at as f64, self.old as f64, self.new as f64);
        let half_pixel = (at + 0.5) / self.scale - 0.5;
        // Runtimes differ on whether these take the rounded size of the output.
        let is_whole = (old * self.scale - new).abs() < 1e-4;
        Ok(match draft.text("coordinate_transformation_mode").unwrap_or("half_pixel") {
            "half_pixel" => half_pixel,
            "half_pixel_symmetric" => (old - new / self.scale) / 2.0 + half_pixel,
            "asymmetric" => at / self.scale,
            "pytorch_half_pixel" if self.new > 1 => half_pixel,
            "align_corners" if is_whole => at * (old - 1.0) / (new - 1.0).max(1.0),
            other => return refuse(format!("is not written out with `{other}` at these sizes")),
        })
    }

    fn nearest(self, draft: &Draft, coordinate: f64) -> Attempt<i64> {
        let index = |coordinate: f64| {
            let rounded = match draft.text("nearest_mode") {
                Some("floor") => coordinate.floor(),
                Some("ceil") => coordinate.ceil(),
                Some("round_prefer_ceil") => (coordinate + 0.5).floor(),
                _ => (coordinate - 0.5).ceil(),
            };
            (rounded as i64).clamp(0, self.old - 1)
        };
        // Runtimes compute in float32. Only with a scale of a few bits is a coordinate on a border exact there.
        let slack = 1e-6 * (coordinate.abs() + 1.0);
        if (self.scale * 256.0).fract() != 0.0 && index(coordinate - slack) != index(coordinate + slack) {
            return refuse("has a position between two pixels, on which runtimes differ");
        }
        Ok(index(coordinate))
    }

    fn interpolated<'b>(
        self,
        draft: &Draft<'b>,
        x: Value<'b>,
        axis: i64,
        coordinates: &[f64],
    ) -> Attempt<Value<'b>> {
        let (is_cubic, slope) =
            (draft.text("mode") == Some("cubic"), draft.float("cubic_coeff_a").unwrap_or(-0.75));
        let kernel = |distance: f64| match distance.abs() {
            d if !is_cubic => (1.0 - d).max(0.0),
            d if d <= 1.0 => ((slope + 2.0) * d - (slope + 3.0)) * d * d + 1.0,
            d if d < 2.0 => (((d - 5.0) * d + 8.0) * d - 4.0) * slope,
            _ => 0.0,
        };
        // Antialiasing widens the kernel by the factor of shrinking.
        let sharpness = if draft.flag("antialias") { self.scale.min(1.0) } else { 1.0 };
        let reach = (if is_cubic { 2.0 } else { 1.0 } / sharpness).ceil() as i64;
        if reach.saturating_mul(2 * self.new) > MAX_TAPS {
            return refuse("reads too many pixels to be written out");
        }
        let (mut indices, mut weights) = (Vec::new(), Vec::new());
        for &coordinate in coordinates {
            let pixels = (1 - reach..=reach).map(|offset| coordinate.floor() as i64 + offset);
            let counts = |pixel: i64| !draft.flag("exclude_outside") || (0..self.old).contains(&pixel);
            let weight = |pixel: i64| {
                if counts(pixel) { kernel((pixel as f64 - coordinate) * sharpness) } else { 0.0 }
            };
            let total: f64 = pixels.clone().map(weight).sum();
            weights.extend(pixels.clone().map(|pixel| weight(pixel) / total));
            indices.extend(pixels.map(|pixel| pixel.clamp(0, self.old - 1)));
        }
        let (builder, dims) = (x.builder, [self.new, 2 * reach]);
        let aligned = dims.into_iter().chain((axis + 1..x.rank()?).map(|_| 1)).collect_vec();
        let terms = x.gather(builder.indices(&dims, &indices)?, axis)
            * builder.table(x.dtype()?, &aligned, weights.into_iter())?;
        Ok(terms.node(Op::ReduceSum, &[builder.ints(&[axis + 1])]).with("keepdims", 0).make())
    }
}
