//! Convolutions and pools that slide along the size, and upsampling.

use super::{
    across::NOT_NEUTRAL,
    extremes,
    fill::Fill,
    leak::{Extent, Form},
    routes::Mapping,
    rules::along,
    site::{Head, Results, Site},
    state::{Region, Separated, TrackedAxis},
    weights::is_unbounded,
};
use crate::{ops::Op, symbolic::Size};
use std::cmp::Ordering;

/// A window on one axis.
struct Window {
    kernel: i64,
    stride: i64,
    dilation: i64,
    /// How far the last result can reach past the end of the operand.
    overhang: i64,
    /// Whether the padded results read no real position.
    starts_past: bool,
}

impl Window {
    /// `length` is that of the result.
    fn of(site: &Site, place: TrackedAxis, length: Size) -> Option<Self> {
        let (spatial, axes) = (place.axis.checked_sub(2)?, site.call.rank(0)?.checked_sub(2)?);
        let listed =
            |name, at: usize, default| site.call.ints(name).map_or(Some(default), |x| x.get(at).copied());
        let kernel = match site.call.ints("kernel_shape") {
            Some(kernel) => *kernel.get(spatial)?,
            None => site.shape(if site.op == Op::QLinearConv { 3 } else { 1 })?.get(place.axis)?.as_int()?,
        };
        let (stride, dilation) = (listed("strides", spatial, 1)?, listed("dilations", spatial, 1)?);
        let reach = kernel.checked_sub(1)?.checked_mul(dilation)?;
        let (front, back) = match site.call.text("auto_pad").as_deref() {
            None | Some("NOTSET" | "") => (listed("pads", spatial, 0)?, listed("pads", spatial + axes, 0)?),
            Some("VALID") => (0, 0),
            // With a longer stride, the padding in front depends on the length.
            _ if stride != 1 || site.op == Op::ConvTranspose => return None,
            Some("SAME_UPPER") => (reach / 2, reach - reach / 2),
            _ => (reach - reach / 2, reach / 2),
        };
        let overhang = if site.op == Op::ConvTranspose {
            // The results from this one on get a share of the first padded position.
            let first_touched = place.length * Size::Int(stride) - Size::Int(front);
            (length - first_touched).as_int().filter(|_| site.call.ints("output_shape").is_none())?.max(0)
        } else {
            // A length that must be even, for instance, keeps a stride of 2 off the end.
            let last_read = (length - 1) * Size::Int(stride) - Size::Int(front) + Size::Int(reach);
            if back > 0 && site.sizes.proves(last_read.less_than(place.length)) { 0 } else { back }
        };
        let starts_past = if site.op == Op::ConvTranspose {
            kernel == 1 && stride == 1 && length == place.length
        } else {
            site.sizes.proves((length * Size::Int(stride) - Size::Int(front)).at_least(place.length))
        };
        Some(Self { kernel, stride, dilation, overhang, starts_past })
    }

    /// Whether the padding reads as what the operator puts past the end.
    fn is_neutral(&self, site: &Site, real: Fill, padding: Fill) -> bool {
        match site.op {
            Op::MaxPool if self.dilation != 1 => false,
            Op::MaxPool => extremes::loses(site, (real, padding), Ordering::Greater, true),
            Op::AveragePool => padding == Fill::ZERO && site.call.int("count_include_pad", 0) != 0,
            Op::ConvInteger | Op::QLinearConv => false,
            _ => padding == Fill::ZERO,
        }
    }
}

/// Repeating each position a whole number of times keeps the real ones in front.
pub fn repeat(site: &Site, mut mapping: Mapping) -> Results {
    let (place, shape) = (mapping.sole_crossing()?, site.shape(0)?);
    let text = |name, default: &str| site.call.text(name).unwrap_or(default.into());
    let rounding =
        (text("coordinate_transformation_mode", "half_pixel"), text("nearest_mode", "round_prefer_floor"));
    let repeats = matches!(
        (&*rounding.0, &*rounding.1),
        ("asymmetric", "floor") | ("half_pixel", "round_prefer_floor")
    );
    let length = *site.result_shape(0)?.get(place.axis)?;
    length.exact_div(place.length)?.as_int()?;
    if !site.sizes.is_padding || !repeats || text("mode", "nearest") != "nearest" || !place.is_whole(&shape) {
        return None;
    }
    let own = mapping.add(TrackedAxis::whole(place.axis, length));
    mapping.results(site, |region| mapping.fill(site, 0, region, region.is_padded_at(own)))
}

/// The indices of MaxPool count through the whole tensor, so through the samples before their own.
pub fn with_indices(site: &Site) -> Results {
    let [place @ TrackedAxis { axis: 0, .. }] = *site.places(0) else { return None };
    let pooled = site.apart(0)?.clone().into();
    let indices = if !site.sizes.is_padding {
        site.leak(["counts its indices through all samples"; 2], Form::Size, Extent::Positions)
    } else if place.outer == Size::ONE {
        Separated::new(vec![place.varying()], |_| Fill::UNSURE)?.into()
    } else {
        return None;
    };
    Some(vec![pooled, indices])
}

/// A window that stays within the real positions, or reads 0 past them in both runs, is safe.
pub fn slide(site: &Site, mut mapping: Mapping) -> Results {
    let place = mapping.sole_crossing()?;
    let is_known = site.is([Op::Conv, Op::FusedConv, Op::ConvTranspose, Op::ConvInteger, Op::QLinearConv])
        || site.is([Op::MaxPool, Op::AveragePool, Op::LpPool]);
    let is_plain = site.call.int("ceil_mode", 0) == 0 && site.output(1).is_none();
    if !is_known || !is_plain || !place.is_whole(&site.shape(0)?) {
        return None;
    }
    let length = *site.result_shape(0)?.get(place.axis)?;
    let window = Window::of(site, place, length)?;
    let (real, padding) = mapping.parts(site, Region::REAL);
    if site.sizes.is_padding && !site.sizes.is_steady(length) {
        // Any window's result grows with its operand.
        let own = mapping.add(TrackedAxis::whole(place.axis, length));
        let results = mapping.results(site, |region| {
            let (real, rest) = mapping.parts(site, region);
            let read = match region.is_padded_at(own) {
                true if window.starts_past => rest,
                false if window.overhang == 0 => real,
                _ if real.is_free() && rest.is_ordinary() => Fill::Free(real.sign().max(rest.sign())),
                _ => real.or(rest),
            };
            along(site, &|at| if at == 0 { read } else { mapping.fill(site, at, region, false) })
        })?;
        if window.overhang == 0 || window.is_neutral(site, real, padding) {
            // Where the specification has no result, ONNX Runtime pools a window that reaches past the end.
            let is_pool = site.is([Op::MaxPool, Op::AveragePool, Op::LpPool]);
            if is_pool && window.stride > 1 && !site.sizes.proves(length.at_least(1)) {
                site.assume("the real positions fill the first window of each pool");
            }
            return Some(results);
        }
        // A causal convolution pads both ends, and a Slice then drops what has read past the last position.
        if window.stride == 1 || site.op == Op::ConvTranspose {
            let length = length - Size::Int(window.overhang);
            let head = Head { state: results.first()?.clone(), axis: place.axis, length };
            site.notes.heads.borrow_mut().insert(site.output(0)?, head);
        }
    }
    let counts_padding = site.is([Op::Conv, Op::FusedConv, Op::ConvTranspose, Op::AveragePool, Op::LpPool]);
    let may_win = site.op == Op::MaxPool && real == Fill::FREE && is_unbounded(site, padding);
    let is_set = matches!(padding, Fill::Exact(_)) && padding.is_ordinary() && (counts_padding || may_win);
    let is_shown = site.is_exposed(place, padding) || (site.sizes.is_padding && is_set && real.is_free());
    if !is_shown || window.kernel == 1 || (site.sizes.is_padding && site.sizes.is_steady(length)) {
        return site.gives(site.unknown(NOT_NEUTRAL));
    }
    let reasons = [
        "slides over the samples",
        "reads past the last real position, where the padding is not neutral to it",
    ];
    site.gives(site.leak(reasons, Form::Entangled, Extent::Positions))
}
