//! Writing at indices along the size.

use super::{
    fill::{Fill, Sign},
    gather::{columns, own_axis},
    routes::Mapping,
    site::{Results, Site},
    state::{Region, Separated},
};
use crate::{infer::ValueId, ops::Op, symbolic::Size};

/// Exports write an assignment to a slice as a ScatterND at counted indices. Each sample or position must
/// write to itself.
pub fn by_own_index(site: &Site) -> Results {
    if site.op != Op::ScatterND || site.call.text("reduction").is_some_and(|kind| kind != "none") {
        return None;
    }
    let (shape, mut listed) = (site.shape(0)?, site.shape(1)?);
    let coordinates = columns(site, listed.pop()?)?;
    if overwrites_all(site, &coordinates, &listed, &shape) {
        return site.gives(site.state(2)?.clone());
    }
    let (data, updates) = (site.apart(0)?, site.apart(2)?);
    // For each place of the data, that of the updates. `None` is one at which they only write real positions.
    let mut sources = Vec::new();
    let mut counting = Vec::new();
    for &place in &data.places {
        let mut written = place;
        let axis = match coordinates.get(place.axis) {
            None => Some(place.axis - coordinates.len() + listed.len()),
            Some(&coordinate) => {
                let ramp = site.sizes.ramp(coordinate);
                ramp.and_then(|mut ramp| {
                    // Positions may be skipped at the front, as in `x[:, 1:] = ..`.
                    if site.sizes.is_padding
                        && site.sizes.is_steady(ramp.offset)
                        && site.sizes.proves(ramp.offset.at_least(0))
                    {
                        written.length = place.length - std::mem::replace(&mut ramp.offset, Size::ZERO);
                    }
                    own_axis(site, written, written.length, &ramp, &listed, Size::ZERO)
                })
            }
        };
        counting.extend(axis.map(|_| place.axis));
        let source = updates.places.iter().position(|x| Some(x.axis) == axis && x.matches(written));
        if !place.is_whole(&shape) || source.is_some() != axis.is_some() {
            return None;
        }
        sources.push(source);
    }
    for (axis, &coordinate) in coordinates.iter().enumerate().filter(|(axis, _)| !counting.contains(axis)) {
        let state = (site.state_of)(coordinate);
        let apart = state.apart().filter(|apart| apart.places.iter().all(|place| place.is_whole(&listed)))?;
        let is_from_front = site.sizes.is_padding && apart.real().sign() != Sign::Any;
        if data.places.iter().any(|place| place.axis == axis) && !is_from_front {
            return None;
        }
    }
    if !(0..updates.places.len()).all(|at| sources.iter().filter(|&&x| x == Some(at)).count() == 1) {
        return None;
    }
    let written = |region: Region| -> Fill {
        let padded = sources.iter().enumerate().filter(|&(own, _)| region.is_padded_at(own));
        updates.fill(Region::Padded(padded.filter_map(|(_, &source)| source).map(|at| 1 << at).sum()))
    };
    let places = data.moved(|place| Some(place.varying()))?.places;
    site.gives(Separated::new(places, |region| data.fill(region).or(written(region)))?)
}

/// An index from the front that the unpadded run takes is one of a real position.
pub fn from_front(site: &Site, mut mapping: Mapping) -> Results {
    let (place, shape) = (mapping.sole_crossing()?, site.shape(0)?);
    let is_real = site.sizes.is_padding && site.apart(1)?.anywhere().sign() != Sign::Any;
    let replaces = site.call.text("reduction").is_none_or(|kind| kind == "none");
    if !is_real || !replaces || place.axis != site.call.axis("axis", 0)? || !place.is_whole(&shape) {
        return None;
    }
    let (own, written) = (mapping.add(place.varying()), site.apart(2)?.anywhere());
    mapping.results(site, |region| mapping.fill(site, 0, region, region.is_padded_at(own)).or(written))
}

/// Padding that adds 0 may add it anywhere, as in a count of the words.
pub fn add_up(site: &Site, mapping: &Mapping) -> Results {
    let [(1, indices), (2, updates)] = mapping.crossed[..] else { return None };
    let axis = site.call.axis("axis", 0)?;
    let adds_zero =
        site.call.text("reduction")? == "add" && mapping.fill(site, 2, Region::REAL, true) == Fill::ZERO;
    if !adds_zero || (indices.axis, updates.axis) != (axis, axis) || !indices.matches(updates) {
        return None;
    }
    let sums = site.apart(0)?.anywhere().or(site.apart(2)?.anywhere());
    mapping.results(site, |_| if sums.is_ordinary() { Fill::UNSURE } else { Fill::Wild })
}

/// Whether each coordinate just counts along its own axis, from end to end.
fn overwrites_all(site: &Site, coordinates: &[ValueId], listed: &[Size], shape: &[Size]) -> bool {
    let counts = |(own, &coordinate): (usize, &ValueId)| {
        site.sizes.ramp(coordinate).is_some_and(|ramp| {
            let mut axes = listed.iter().zip(&ramp.strides).enumerate();
            ramp.offset == Size::ZERO
                && axes.all(|(axis, (&size, &stride))| {
                    size == Size::ONE || stride == Size::of(usize::from(axis == own))
                })
        })
    };
    listed.iter().all(|size| size.is_known())
        && shape.get(..coordinates.len()) == Some(listed)
        && coordinates.iter().enumerate().all(counts)
}
