//! Reading at indices along the size.

use super::{
    across::{NOT_NEUTRAL, repeats_last},
    fill::{Fill, Sign},
    leak::{Extent, Form, Leak},
    routes::Mapping,
    site::{Results, Site},
    slice::{PICKS, is_told_apart},
    state::{Region, Separated, State, TrackedAxis},
};
use crate::{
    infer::ValueId,
    ops::{Op, Traits},
    symbolic::Size,
    tensor::Strided,
};
use itertools::Itertools;

const MAX_STEPS_TO_PICK: usize = 8;

/// Exports index a mask with counts of the samples and the positions, so that each reads its own element.
pub fn by_own_index(site: &Site) -> Results {
    if !site.is([Op::Gather, Op::GatherND]) || site.call.int("batch_dims", 0) != 0 {
        return None;
    }
    let (data, shape) = (site.apart(0).filter(|data| !data.places.is_empty())?, site.shape(0)?);
    let mut listed = site.shape(1)?;
    let (first, coordinates) = match site.op {
        Op::Gather => (site.call.axis("axis", 0)?, vec![site.input(1)?]),
        _ => (0, columns(site, listed.pop()?)?),
    };
    let indexed = first..first + coordinates.len();
    if !data.places.iter().any(|place| indexed.contains(&place.axis)) {
        return None;
    }
    // The data's places come first, then those along which the result only repeats it.
    let moved = data.moved(|place| {
        if place.axis < first {
            return Some(place);
        }
        if place.axis >= indexed.end {
            return Some(place.on(place.axis + listed.len() - coordinates.len()));
        }
        let (ramp, rest) = counted(site, coordinates[place.axis - first])?;
        let (least, most) = rest.anywhere().bounds()?;
        let axis = own_axis(site, place, *shape.get(place.axis)?, &ramp, &listed, most)?;
        let is_own = rest.places.iter().all(|x| x.axis == axis && x.is_whole(&listed));
        (is_own && site.sizes.proves(least.at_least(0)))
            .then(|| TrackedAxis::whole(first + axis, place.length))
    })?;
    let mut places: Vec<TrackedAxis> = moved.places.into_iter().map(TrackedAxis::varying).collect();
    for (axis, &size) in listed.iter().enumerate().filter(|&(_, &size)| !site.sizes.is_steady(size)) {
        if places.iter().all(|place| place.axis != first + axis) {
            places.push(site.sizes.place(first + axis, size).filter(|place| place.length == size)?);
        }
    }
    for (nth, &coordinate) in coordinates.iter().enumerate() {
        if data.places.iter().all(|place| place.axis != first + nth) {
            let is_whole = |place: &TrackedAxis| place.is_whole(&listed);
            (site.state_of)(coordinate).apart().filter(|apart| apart.places.iter().all(is_whole))?;
        }
    }
    let own = data.places.len();
    site.gives(Separated::new(places, |region| match region {
        Region::Diagonal => data.real(),
        _ => data.fill(region.of_first(own)),
    })?)
}

/// Indices as the sum of a count and a rest, as in `arange(batch) * tokens + last`.
fn counted(site: &Site, indices: ValueId) -> Option<(Strided, Separated)> {
    if let Some(ramp) = site.sizes.ramp(indices) {
        return Some((ramp, Separated::same(Fill::ZERO)));
    }
    let sum = site.inference.producer(indices).filter(|&node| site.inference.is(node, Op::Add))?;
    let [Some(left), Some(right)] = site.inference[sum].inputs[..] else { return None };
    let shape = site.sizes.shape(indices)?;
    if site.sizes.shape(left)? != shape || site.sizes.shape(right)? != shape {
        return None;
    }
    let parts = |(count, rest)| Some((site.sizes.ramp(count)?, (site.state_of)(rest).apart()?.clone()));
    [(left, right), (right, left)].into_iter().find_map(parts)
}

/// One real position of each sample, read from a tensor whose samples and positions are flattened into one axis.
pub fn in_each_block(site: &Site) -> Results {
    if site.op != Op::Gather || !site.sizes.is_padding {
        return None;
    }
    let (&[place], axis) = (site.places(0), site.call.axis("axis", 0)?) else { return None };
    let (ramp, rest) = counted(site, site.input(1)?)?;
    let (least, most) = rest.real().bounds()?;
    let is_blocks = |&step: &Size| {
        step == Size::ZERO || step.exact_div(place.length).is_some_and(|blocks| site.sizes.is_steady(blocks))
    };
    let is_real = place.axis == axis
        && site.shape(0)?[axis] == place.outer * place.length
        && rest.places.is_empty()
        && ramp.strides.iter().chain([&ramp.offset]).all(is_blocks)
        && site.sizes.proves(least.at_least(0).and(most.less_than(place.length)));
    site.gives(Separated::same(site.apart(0)?.real())).filter(|_| is_real)
}

/// The tensors that hold each coordinate of the indices of GatherND or ScatterND.
pub fn columns(site: &Site, count: Size) -> Option<Vec<ValueId>> {
    if count == Size::ONE {
        return Some(vec![site.input(1)?]);
    }
    let join = site.producer(1).filter(|&node| site.inference.is(node, Op::Concat))?;
    let columns: Vec<ValueId> = site.inference[join].inputs.iter().flatten().copied().collect();
    let is_column = |&value: &ValueId| site.sizes.shape(value).is_some_and(|x| x.last() == Some(&Size::ONE));
    (count == Size::of(columns.len()) && columns.iter().all(is_column)).then_some(columns)
}

/// The axis of the indices that counts along a place of the data, if nothing else moves them along it.
/// The indices are up to `slack` more than the ramp.
pub fn own_axis(
    site: &Site,
    place: TrackedAxis,
    size: Size,
    ramp: &Strided,
    listed: &[Size],
    slack: Size,
) -> Option<usize> {
    let block = size.exact_div(place.outer)?;
    let inner = block.exact_div(place.length).filter(|&inner| site.sizes.is_steady(inner))?;
    let axes = || listed.iter().copied().zip(ramp.strides.iter().copied()).enumerate();
    let (own, _) = axes().find(|&(_, (length, stride))| length == place.length && stride == inner)?;
    let mut greatest = ramp.offset + slack;
    for (_, (length, stride)) in axes().filter(|&(axis, (_, stride))| axis != own && stride != Size::ZERO) {
        if length == Size::ONE {
            continue;
        }
        if !site.sizes.is_steady(length) || !site.sizes.proves(stride.at_least(0)) {
            return None;
        }
        if !stride.exact_div(block).is_some_and(|blocks| site.sizes.is_steady(blocks)) {
            greatest = greatest + stride * (length - 1);
        }
    }
    let is_within =
        site.sizes.proves(ramp.offset.at_least(0)) && site.sizes.proves(greatest.less_than(inner));
    (site.sizes.is_steady(greatest) && is_within).then_some(own)
}

/// An index that is computed from the size, as `x[:, length - 1]` has.
pub fn from_the_end(site: &Site) -> Results {
    if site.op != Op::Gather || !matches!(site.state(1)?, State::Measured) {
        return None;
    }
    let (data, axis) = (site.apart(0)?, site.call.axis("axis", 0)?);
    let at = data.places.iter().position(|place| place.axis == axis)?;
    let place = data.places[at];
    let is_last = site.list(1, "")? == [place.length - 1] && place.is_whole(&site.shape(0)?);
    let is_shown = is_last && is_told_apart(site, place, data.fill(Region::Padded(1 << at)));
    site.gives(site.leak(PICKS, Form::Statistic, Extent::All)).filter(|_| is_shown)
}

/// Reading at a position that ArgMax may have picked from the padding, as the search for an end token does.
pub fn at_leaking_pick(site: &Site) -> Results {
    if !site.sizes.is_padding || !site.is([Op::Gather, Op::GatherND, Op::GatherElements]) {
        return None;
    }
    let (data, inference) = (site.apart(0)?, site.inference);
    let is_along =
        |place: &TrackedAxis| site.op == Op::GatherND || Some(place.axis) == site.call.axis("axis", 0);
    if !matches!(&data.places[..], [place] if is_along(place) && !place.is_uniform) || !data.real().is_free()
    {
        return None;
    }
    let mut value = site.input(1)?;
    for _ in 0..MAX_STEPS_TO_PICK {
        let node = inference.producer(value)?;
        if inference.is(node, [Op::ArgMax, Op::ArgMin]) {
            let State::Leaks(leak) = (site.state_of)(value) else { return None };
            return site.gives(State::Leaks(Leak { form: Form::Entangled, ..leak }));
        }
        if !inference.is(node, Traits::RESHAPES)
            && !inference.is(node, [Op::Cast, Op::Expand, Op::Concat, Op::Add])
        {
            return None;
        }
        // What else goes into the indices only tells the samples apart.
        let operands = inference[node].inputs.iter().flatten().copied();
        value = operands.filter(|&x| inference[x].from_data).exactly_one().ok()?;
    }
    None
}

/// An index from the front that the unpadded run takes is one of a real position.
pub fn pick(site: &Site, mapping: &Mapping) -> Results {
    let place = mapping.sole_crossing().filter(|place| place.outer == Size::ONE)?;
    if site.op != Op::GatherND && place.axis != site.call.axis("axis", 0)? {
        return None;
    }
    let (indices, (_, padding)) = (site.apart(1)?, mapping.parts(site, Region::REAL));
    let is_from_front = site.sizes.is_padding && indices.real().sign() != Sign::Any;
    let is_total = indices.real() == Fill::Exact(-1.0) && repeats_last(site, place) == Some(true);
    if is_from_front || is_total || (place.is_uniform && place.is_whole(&site.shape(0)?)) {
        return mapping.results(site, |region| {
            let (real, rest) = mapping.parts(site, region);
            if region == Region::REAL { real } else { real.or(rest) }
        });
    }
    let is_fixed = matches!(indices.real(), Fill::Exact(_)) && indices.places.is_empty();
    if is_fixed && place.is_whole(&site.shape(0)?) && is_told_apart(site, place, padding) {
        return site.gives(site.leak(PICKS, Form::Statistic, Extent::All));
    }
    site.gives(site.unknown(if is_fixed {
        NOT_NEUTRAL
    } else {
        "reads along the size at indices that are not known"
    }))
}
