//! Resize, and Upsample which it replaced.

use super::scale::scaled;
use crate::{
    base::limits::MAX_RANK,
    ops::{
        kit::expect::{elements_of, expect_count, sizes_of},
        prelude::*,
    },
};
use itertools::izip;

operators![
    Resize = since(10, resize_10)
        .since(11, resize)
        .traits(&[Traits::KEEPS_AXES])
        .shape_operands(&[2, 3])
        .batching(Batching::Resizes(batching::resize))
        .load_check(cpu::nn::load_resize)
        .run_check(cpu::nn::run_resize)
        .bounds(bounds::resize)
        .evaluation(evaluate::resize::resize)
        .forms(&steps::RESIZE),
    Upsample = since(1, upsample_1)
        .signature("T -> T")
        .since(7, upsample_7)
        .since(9, upsample_9)
        .traits(&[Traits::KEEPS_AXES])
        .shape_operands(&[1])
        .batching(Batching::Resizes(batching::resize))
        .moved(&[("scales", 1, 9)])
        .load_check(cpu::nn::load_resize)
        .bounds(bounds::resize)
        .evaluation(evaluate::resize::resize)
        .forms(&steps::UPSAMPLE),
];

const MODES: &[&str] = &["nearest", "linear", "cubic"];
const CROPPING: &str = "tf_crop_and_resize";
const TRANSFORMATIONS: &[&str] = &[
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
    CROPPING,
];

/// The shape that is being changed, and the axes that the scales or sizes are for.
struct Resizing {
    shape: Shape,
    axes: Vec<usize>,
    /// The axes whose scale is known not to be 1, even if their size stays.
    scaled_axes: Vec<usize>,
}

impl Resizing {
    /// Without `axes` there is a scale or size for each axis, so their number gives the rank.
    fn read(node: &Node, listed: Option<usize>) -> Checked<Self> {
        let axes = node.ints("axes")?.filter(|axes| !axes.is_empty());
        let shape = match listed.filter(|&rank| axes.is_none() && rank <= MAX_RANK) {
            Some(rank) if node.tensor(0).rank().is_none() => node.shape_of(0, rank)?,
            _ => node.shape(0)?.into(),
        };
        let axes = match axes {
            Some(axes) => node.axes(axes, shape.len())?.into_vec(),
            None => (0..shape.len()).collect(),
        };
        Ok(Self { shape, axes, scaled_axes: Vec::new() })
    }

    fn by_scales(mut self, node: &Node, scales: &[Element]) -> Outputs {
        let mut rounding_matters = false;
        for (&axis, &scale) in izip!(&self.axes, scales) {
            let result = scaled(node, self.shape[axis], scale);
            self.shape[axis] = result.size;
            if scale.as_float().is_some_and(|scale| scale != 1.0) {
                self.scaled_axes.push(axis);
            }
            rounding_matters |= result.rounding_matters;
        }
        if rounding_matters {
            let message = "has a scale whose product ONNX Runtime can round up to the next size";
            node.warn(Code::RuntimesDiffer, message);
        }
        self.finish(node)
    }

    fn by_sizes(mut self, node: &Node, input: usize) -> Outputs {
        let targets = sizes_of(node, input, self.axes.len(), "the sizes")?;
        let sources: Shape = self.axes.iter().map(|&axis| self.shape[axis]).collect();
        let policy = node.choice("keep_aspect_ratio_policy", &["stretch", "not_larger", "not_smaller"])?;
        if policy != "stretch" && node.ints("axes")?.is_some_and(|axes| axes.iter().any(|&axis| axis < 0)) {
            let message = "keeps the aspect ratio on a negative axis, which ONNX Runtime leaves as it is";
            node.warn(Code::RuntimesDiffer, message);
        }
        for (&axis, &source, &target) in izip!(&self.axes, &sources, &targets) {
            // No positive scale leads from 0 or to it. The greatest of several may come from another axis.
            let deciding = if policy == "not_smaller" {
                targets.iter().copied().fold(target, Size::max)
            } else {
                target
            };
            let both = source.at_least(1).and(deciding.at_least(1));
            node.require(both.or(source.equals(target)), Code::ShapeMismatch, || {
                format!("cannot resize an axis of {source} to {target}")
            })?;
            // Rounding keeps order, so the least or greatest scale gives the least or greatest size.
            let candidates = izip!(&sources, &targets).map(|(&from, &to)| match from == source {
                true if from.is_known() => to,
                _ if node.proves(from.at_least(1)) => (source * to * 2 + from).floor_div(from * 2),
                _ => Size::Unknown,
            });
            self.shape[axis] = match policy {
                "not_larger" => candidates.fold(target, Size::min),
                "not_smaller" => candidates.fold(target, Size::max),
                _ => target,
            };
        }
        self.finish(node)
    }

    /// ONNX Runtime interpolates only images, with the channels first or last.
    fn finish(self, node: &Node) -> Outputs {
        let mode = node.text("mode")?.filter(|&mode| !matches!(mode, "" | "nearest"));
        if let Some((mode, source)) = mode.zip(node.ty(0).shape()) {
            let keeps = |axis: usize| {
                source[axis].equals(self.shape[axis]).and((!self.scaled_axes.contains(&axis)).into())
            };
            let grows = |axis: usize| self.shape[axis].at_least(source[axis]);
            let is_plain_cubic = mode == "cubic" && !node.flag("antialias", false)?;
            let is_supported = match (source.len(), mode == "cubic") {
                (2, _) | (3, false) => Cond::True,
                (4, _) if is_plain_cubic => {
                    keeps(0).and(keeps(1).or(Cond::all([keeps(3), grows(1), grows(2)])))
                }
                (4, _) => keeps(0).and(keeps(1).or(keeps(3))),
                (5, false) => keeps(0).and(keeps(1)),
                _ => Cond::False,
            };
            if node.proves(!is_supported) {
                node.warn(Code::RuntimesDiffer, "interpolates along axes that not every runtime can");
            }
            node.kernel_needs(is_supported, || {
                let (from, to) = (show(source), show(&self.shape));
                format!("is {mode} from {from} to {to}, and so over more than the axes of an image")
            });
            if let Some(dtype) = node.tensor(0).dtype.filter(|dtype| is_plain_cubic && dtype.is_integer()) {
                node.kernel_needs(Cond::all((0..source.len()).map(keeps)), || {
                    format!("is cubic, and gets {dtype}")
                });
            }
        }
        one(Tensor::new(self.shape))
    }

    /// The scales in an input, each of which must be positive.
    fn scales(&self, node: &Node, input: usize) -> Checked<Vec<Element>> {
        let scales = elements_of(node, input, self.axes.len(), "the scales")?;
        for scale in &scales {
            match *scale {
                Element::Float(scale) if scale > 0.0 && scale.is_finite() => {}
                Element::Float(scale) => {
                    return fail(Code::BadValue, format!("needs positive scales, but gets {scale}"));
                }
                Element::Ratio(ratio) => {
                    let message = || "needs positive scales".into();
                    node.require(ratio.numerator.at_least(1), Code::BadValue, message)?;
                    node.note_read(input, ratio.exact);
                }
                Element::Int(_) => node.leave_unchecked(),
            }
        }
        Ok(scales)
    }

    /// With cropping, a scale applies to the part of its axis that the region of interest covers.
    fn crop(&self, node: &Node, scales: &mut [Element]) -> Checked<()> {
        let region = elements_of(node, 1, 2 * scales.len(), "the region of interest")?;
        let (starts, ends) = region.split_at(scales.len());
        let mut is_partial = false;
        for (scale, start, end) in izip!(scales, starts, ends) {
            let extent = start.as_float().zip(end.as_float()).map(|(start, end)| end - start);
            is_partial |= extent.is_some_and(|extent| extent != 1.0);
            *scale = match (extent, *scale) {
                (Some(1.0), scale) => scale,
                (Some(extent), Element::Float(scale)) if extent > 0.0 => Element::Float(extent * scale),
                _ => Element::UNKNOWN,
            };
        }
        if is_partial {
            let message = "scales a region of interest, which ONNX Runtime ignores for the output's size";
            node.warn(Code::RuntimesDiffer, message);
        }
        Ok(())
    }
}

fn resize(node: &Node) -> Outputs {
    node.choice("mode", MODES)?;
    node.choice("nearest_mode", &["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"])?;
    let crops = node.choice("coordinate_transformation_mode", TRANSFORMATIONS)? == CROPPING;
    // An empty list stands for an input that is left out.
    let is_given = |input| node.has(input) && node.tensor(input).count() != Size::ZERO;
    if is_given(3) {
        expect_count(node, 2, &[Size::ZERO], "scales beside sizes")?;
        return Resizing::read(node, node.tensor(3).small_count())?.by_sizes(node, 3);
    }
    if !is_given(2) {
        return fail(Code::BadArity, "has neither scales nor sizes");
    }
    let resizing = Resizing::read(node, node.tensor(2).small_count())?;
    let mut scales = resizing.scales(node, 2)?;
    if crops && is_given(1) {
        resizing.crop(node, &mut scales)?;
    }
    resizing.by_scales(node, &scales)
}

fn resize_10(node: &Node) -> Outputs {
    node.choice("mode", MODES)?;
    let resizing = Resizing::read(node, node.tensor(1).small_count())?;
    let scales = resizing.scales(node, 1)?;
    resizing.by_scales(node, &scales)
}

fn upsample_1(node: &Node) -> Outputs {
    let (height, width) = (node.needs("height_scale", Node::float)?, node.needs("width_scale", Node::float)?);
    upsample(node, &[1.0, 1.0, height, width].map(|scale| Element::Float(scale.into())))
}

fn upsample_7(node: &Node) -> Outputs {
    let scales = node.needs("scales", Node::floats)?.iter().map(|&scale| Element::Float(scale.into()));
    upsample(node, &scales.collect::<Vec<_>>())
}

fn upsample_9(node: &Node) -> Outputs {
    upsample(node, &Resizing::read(node, node.tensor(1).small_count())?.scales(node, 1)?)
}

fn upsample(node: &Node, scales: &[Element]) -> Outputs {
    node.choice("mode", &["nearest", "linear", "bilinear", "cubic"])?;
    for scale in scales {
        match *scale {
            Element::Float(scale) if !(1.0..f64::INFINITY).contains(&scale) => {
                return fail(Code::BadValue, format!("needs scales of at least 1, but gets {scale}"));
            }
            Element::Ratio(ratio) => node.kernel_needs(ratio.numerator.at_least(ratio.denominator), || {
                "needs scales of at least 1".into()
            }),
            _ => {}
        }
    }
    let resizing = Resizing {
        shape: node.shape_of(0, scales.len())?,
        axes: (0..scales.len()).collect(),
        scaled_axes: Vec::new(),
    };
    resizing.by_scales(node, scales)
}
