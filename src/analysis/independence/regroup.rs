//! Operators that regroup or repeat elements, or make a tensor of given sizes.

use super::{
    across,
    fill::Fill,
    leak::{Extent, Form},
    rules::{FOLDS, along, inherited},
    site::{Results, Site},
    state::{Cause, Separated, State, TrackedAxis},
};
use crate::{
    model::AttributeValue,
    ops::{Op, Traits},
    symbolic::Size,
    tensor::Element,
};

pub fn reshape(site: &Site) -> Results {
    // Without axes, Squeeze drops a batch of one too.
    let has_axes = site.has(1) || site.call.ints("axes").is_some();
    if (site.op == Op::Squeeze && !has_axes) || !site.places(1).is_empty() {
        return None;
    }
    let (State::Separated(apart), from) = (site.state(0)?, site.shape(0)?) else { return None };
    let to = site.result_shape(0)?;
    site.gives(match regrouped(apart, &from, &to) {
        Some(moved) => moved.into(),
        None => State::Folded(apart.clone(), from.into(), site.id),
    })
}

/// The places after a reshape, which keeps the number of elements before each.
fn regrouped(apart: &Separated, from: &[Size], to: &[Size]) -> Option<Separated> {
    apart.moved(|place| {
        if from.get(..=place.axis) == to.get(..=place.axis) {
            return Some(place);
        }
        let before = from.get(..place.axis)?.iter().product::<Size>() * place.outer;
        (0..to.len()).find_map(|axis| {
            let rest = to[axis].exact_div(place.length)?;
            let outer = before.exact_div(to[..axis].iter().product())?;
            rest.exact_div(outer).map(|_| TrackedAxis { axis, outer, ..place })
        })
    })
}

/// A folded tensor can be unfolded again, as long as its elements stay in order.
pub fn folded(site: &Site) -> Results {
    let (at, apart, from, origin) = site.present().find_map(|at| match site.state(at)? {
        State::Folded(apart, from, origin) => Some((at, apart, from, *origin)),
        _ => None,
    })?;
    let are_others_same =
        site.present().all(|other| other == at || site.state(other).is_some_and(State::is_same));
    let are_others_single = site.present().all(|other| other == at || site.call.is_single(other));
    if are_others_same && at == 0 && site.is(Traits::RESHAPES) && site.op != Op::Squeeze {
        let unfolded = site.result_shape(0).and_then(|to| regrouped(apart, from, &to));
        return site.gives(unfolded.map_or(site.state(0)?.clone(), State::from));
    }
    if are_others_same && are_others_single && site.is(Traits::ELEMENTWISE) {
        let fill =
            |region| along(site, &|other| site.apart(other).map_or(apart.fill(region), Separated::real));
        return site.gives(State::Folded(
            Separated::new(apart.places.clone(), fill)?.into(),
            from.clone(),
            origin,
        ));
    }
    if are_others_same && at == 0 && joins_samples(site, apart, from) == Some(true) {
        let reason = "works across several samples, which a reshape has spread over its axis";
        return site.gives(site.leak([reason; 2], Form::Statistic, Extent::Positions));
    }
    site.gives(State::Unknown(Cause::new(origin, FOLDS)))
}

/// Whether, in a batch of three, the two ends of an axis that the node reduces belong to different samples.
fn joins_samples(site: &Site, apart: &Separated, from: &[Size]) -> Option<bool> {
    let [place] = apart.places[..] else { return None };
    if site.sizes.is_padding || !site.is_exposed(place, apart.real()) {
        return None;
    }
    let shape = site.shape(0)?;
    let axes = match site.op {
        Op::Softmax | Op::LogSoftmax if site.call.opset >= 13 => vec![site.call.axis("axis", -1)?],
        Op::ArgMax | Op::ArgMin => return None,
        _ if across::reduces(site) => site.call.axes(1, shape.len())??,
        _ => return None,
    };
    let number = |size: Size| site.sizes.example(size, 3).filter(|&number| number > 0);
    let per_sample = number(from.get(place.axis..)?.iter().product())? / number(place.outer * place.length)?;
    let joins = |&axis: &usize| {
        let last = number(shape[axis + 1..].iter().product::<Size>() * (shape[axis] - 1))?;
        Some(last.checked_div(per_sample)? % 3 != 0)
    };
    Some(axes.iter().any(|axis| joins(axis) == Some(true)))
}

/// What ConstantOfShape fills its result with.
pub fn constant(site: &Site) -> Fill {
    let Some(AttributeValue::Tensor(stored)) = (site.call.attributes)("value") else { return Fill::ZERO };
    match stored.tensor().sole_element() {
        Some(Element::Float(value)) => Fill::exact(value),
        Some(Element::Int(size)) => Fill::between(size, size),
        _ => Fill::Wild,
    }
}

fn repeated(site: &Site, axis: usize, times: Size) -> Option<TrackedAxis> {
    Some(TrackedAxis { is_uniform: true, ..site.sizes.place(axis, times)? })
}

pub fn expand(site: &Site) -> Results {
    let result = site.result_shape(0)?;
    let filled = Separated::same(constant(site));
    let (operand, shape, target) = match site.op {
        Op::Expand => (site.apart(0)?, site.shape(0)?, 1),
        _ => (&filled, Default::default(), 0),
    };
    let added = result.len().checked_sub(shape.len()).filter(|_| site.places(target).is_empty())?;
    let mut places = operand.moved(|place| Some(place.on(place.axis + added)))?.places;
    for (axis, &size) in result.iter().enumerate() {
        let own = axis.checked_sub(added).map_or(Size::ONE, |own| shape[own]);
        if own != size && !site.sizes.is_steady(size) {
            places.push(repeated(site, axis, size).filter(|_| own == Size::ONE)?);
        }
    }
    site.gives(Separated::new(places, |region| inherited(operand, region))?)
}

pub fn tile(site: &Site) -> Results {
    let (operand, repeats) = (site.apart(0)?, site.list(1, "")?);
    let within_copies = |place: TrackedAxis| {
        let times = *repeats.get(place.axis).filter(|&&times| site.sizes.is_steady(times))?;
        Some(TrackedAxis { outer: place.outer * times, ..place })
    };
    let mut places = operand.moved(within_copies)?.places;
    for (axis, &times) in repeats.iter().enumerate().filter(|&(_, &times)| !site.sizes.is_steady(times)) {
        places.push(repeated(site, axis, times)?);
    }
    site.gives(Separated::new(places, |region| inherited(operand, region))?)
}

/// Padding only makes a count longer. In a batch, a sample's number depends on the others.
pub fn range(site: &Site) -> Results {
    let length = *site.result_shape(0)?.first()?;
    if site.present().any(|at| !site.places(at).is_empty()) {
        return None;
    }
    if site.sizes.is_padding {
        let place = TrackedAxis::whole(0, length);
        return site
            .gives(Separated::new(vec![place], |_| Fill::UNSURE).filter(|_| site.sizes.grows(length))?);
    }
    let reason = "numbers the samples, so each depends on its place in the batch";
    site.gives(site.leak([reason; 2], Form::Size, Extent::Positions)).filter(|_| site.sizes.differs(length))
}
