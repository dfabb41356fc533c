//! Layers of networks that work along the size: recurrence, normalization and dynamic quantization.

use super::{
    across::NOT_NEUTRAL,
    fill::{Fill, Sign},
    leak::{Extent, Form},
    routes::Mapping,
    site::{Results, Site},
    state::{Region, Separated, State, TrackedAxis},
};
use crate::{model::AttributeValue, ops::Op};

/// Going forwards, only the last state sees the padding. With the real lengths, nothing does, and the
/// padded steps give 0.
pub fn recurrent(site: &Site, mapping: &Mapping) -> Results {
    let place = mapping.sole_crossing()?;
    let time = usize::from(site.call.int("layout", 0) != 0);
    let apart = site.apart(0)?;
    if place.axis != time || apart.places.len() != 1 || !place.is_whole(&site.shape(0)?) {
        return None;
    }
    let (real, padding) = mapping.parts(site, Region::REAL);
    let steps = |rest: Fill| {
        let fill = |region: Region| if region.is_padded_at(0) { rest } else { real.mapped(Sign::Any) };
        Separated::new(vec![TrackedAxis::whole(time, place.length)], fill).map(State::from)
    };
    let with_states = |first: State, last: State| Some(vec![first, last.clone(), last]);
    if site.has(4) {
        let has_lengths = site.apart(4)?.real() == Fill::between(place.length, place.length);
        if !has_lengths || !site.sizes.is_padding {
            return site.gives(site.unknown("takes lengths that are not known to be the real ones"));
        }
        return with_states(steps(Fill::ZERO)?, Separated::same(real.mapped(Sign::Any)).into());
    }
    let direction = site.call.text("direction").unwrap_or("forward".into());
    let leak = |is_shown: bool, reason, extent| {
        if !is_shown {
            return site.unknown(NOT_NEUTRAL);
        }
        site.leak(["carries its state from sample to sample", reason], Form::Entangled, extent)
    };
    let is_exposed = site.is_exposed(place, padding);
    if direction == "forward" && site.sizes.is_padding {
        let last = leak(real.is_free(), "takes its last state after the padding", Extent::All);
        return with_states(
            steps(if padding.is_ordinary() { real.mapped(Sign::Any) } else { Fill::Wild })?,
            last,
        );
    }
    let has_bias = site.apart(3).is_some_and(|bias| bias.real().is_free()) && site.sizes.is_padding;
    let (each, last) = match &*direction {
        "bidirectional" if site.sizes.is_padding => (Extent::Features, Extent::All),
        "bidirectional" => (Extent::Part, Extent::Part),
        "reverse" if site.sizes.is_padding => (Extent::All, Extent::All),
        _ => (Extent::Positions, Extent::Positions),
    };
    let reason = "runs backwards from the padding, for lack of the real lengths";
    with_states(leak(is_exposed || has_bias, reason, each), leak(is_exposed || has_bias, reason, last))
}

pub fn normalize(site: &Site, mapping: &Mapping) -> Results {
    let place = mapping.sole_crossing()?;
    let (real, padding) = mapping.parts(site, Region::REAL);
    let rank = site.call.rank(0)?;
    let is_within = match site.op {
        Op::InstanceNormalization | Op::GroupNormalization => place.axis >= 2,
        Op::BatchNormalization => site.call.int("training_mode", 0) != 0 && place.axis != 1,
        Op::LpNormalization => place.axis == site.call.axis("axis", -1)?,
        Op::LayerNormalization | Op::RMSNormalization | Op::SimplifiedLayerNormalization => {
            place.axis >= site.call.axis("axis", -1)?
        }
        Op::MeanVarianceNormalization => {
            site.call.axes(usize::MAX, rank)?.unwrap_or(vec![0, 2, 3]).contains(&place.axis)
        }
        _ => false,
    };
    if !is_within {
        return None;
    }
    if site.op == Op::LpNormalization && padding == Fill::ZERO && site.places(0).len() == 1 {
        let fill =
            |region: Region| if region.is_padded_at(0) { Fill::UNSURE } else { real.mapped(Sign::Any) };
        return site.gives(Separated::new(vec![place], fill)?);
    }
    let counts =
        site.sizes.is_padding && padding == Fill::ZERO && real.is_free() && site.op != Op::LpNormalization;
    if !site.is_exposed(place, padding) && !counts {
        return site.gives(site.unknown(NOT_NEUTRAL));
    }
    let reasons = ["takes its statistics from all samples", "takes its statistics from the padding too"];
    site.gives(site.leak(reasons, Form::Entangled, Extent::All))
}

/// A loss that is reduced to one number.
pub fn loss(site: &Site, mapping: &Mapping) -> Results {
    let (place, (_, others)) = (mapping.crossed[0].1, mapping.parts(site, Region::REAL));
    let is_reduced = site.call.text("reduction").as_deref() != Some("none") && site.output(1).is_none();
    // Padding with the label that is ignored counts neither in the sum nor in the divisor.
    if let ([(0, scores), (1, labels)], Some(AttributeValue::Int(ignored))) =
        (&mapping.crossed[..], (site.call.attributes)("ignore_index"))
        && is_reduced
        && scores.axis != 1
        && scores.matches(*labels)
        && scores.axis.saturating_sub(1) == labels.axis
        && mapping.fill(site, 1, Region::REAL, true) == Fill::Exact(ignored as f64)
        && others.is_ordinary()
    {
        return site.gives(Separated::same(Fill::Wild));
    }
    let is_shown =
        is_reduced && !site.sizes.is_padding && mapping.crossed[0].0 == 0 && site.is_exposed(place, others);
    site.gives(site.leak(["reduces over the samples"; 2], Form::Statistic, Extent::All)).filter(|_| is_shown)
}

/// The range that gives the scale always has 0 in it, so zeros change nothing.
pub fn quantize(site: &Site, mapping: &Mapping) -> Results {
    // A recurrent layer's first states have the batch too, and its lengths may keep the padding from the scale.
    let is_known = match site.op {
        Op::DynamicQuantizeLSTM => mapping.crossed[0].0 == 0 && !(site.sizes.is_padding && site.has(4)),
        _ => mapping.crossed.iter().all(|&(at, _)| at == 0),
    };
    if !is_known {
        return None;
    }
    let (place, (_, padding)) = (mapping.crossed[0].1, mapping.parts(site, Region::REAL));
    let is_uniform = mapping.crossed.iter().all(|(_, place)| place.is_uniform);
    if site.op == Op::DynamicQuantizeLinear && (padding == Fill::ZERO || is_uniform) {
        let floats = site.apart(0)?;
        let rounded = |region| if floats.fill(region).is_free() { Fill::FREE } else { Fill::UNSURE };
        let numbers = Separated::new(floats.places.clone(), rounded)?;
        let scale = Separated::same(Fill::Free(Sign::Positive));
        return Some(vec![numbers.into(), scale.into(), Separated::same(Fill::UNSURE).into()]);
    }
    // Any scale that zeros and ones can give holds them exactly.
    if !site.is_exposed(place, padding) || padding == Fill::BOOL {
        return site.gives(site.unknown(NOT_NEUTRAL));
    }
    let reasons =
        ["takes one scale from all samples", "takes one scale from all positions, the padding included"];
    site.gives(site.leak(reasons, Form::Entangled, Extent::All))
}
