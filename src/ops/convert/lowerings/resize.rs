//! Resize between fixed sizes, axis by axis, as a weighted sum of gathered pixels.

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
    for (axis, stretch) in stretches(&draft)? {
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

fn stretches(draft: &Draft) -> Attempt<Vec<(i64, Stretch)>> {
    let x = draft.input(0)?;
    let open = || obstacle("is written out only between fixed sizes");
    let (old, new) = (x.shape()?, draft.types.first().and_then(|ty| ty.shape()).ok_or_else(open)?);
    let listed =
        draft.ints("axes").filter(|axes| !axes.is_empty()).unwrap_or_else(|| (0..old.len() as i64).collect());
    let axes: Vec<i64> = listed.iter().map(|&axis| x.axis(axis)).try_collect()?;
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
