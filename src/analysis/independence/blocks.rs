//! Tensors that are put one after the other along the size and parted again, as two towers share one encoder.

use super::{
    fill::Fill,
    routes::Mapping,
    site::{Results, Site},
    state::{Region, State, TrackedAxis},
};
use crate::symbolic::Size;

/// Each operand becomes some blocks of the result's axis, in which the samples or positions repeat.
pub fn join(site: &Site, mut mapping: Mapping) -> Results {
    let first = mapping.crossed.first()?.1;
    let block = |at: usize, place: TrackedAxis| site.shape(at)?.get(place.axis)?.exact_div(place.outer);
    let size = block(0, first)?;
    let is_alike = |(nth, &(at, place)): (usize, &(usize, TrackedAxis))| {
        nth == at
            && (place.axis, place.length) == (first.axis, first.length)
            && block(at, place) == Some(size)
    };
    if mapping.crossed.len() != site.operands.len() || !mapping.crossed.iter().enumerate().all(is_alike) {
        return None;
    }
    let outer = mapping.crossed.iter().fold(Size::ZERO, |sum, (_, place)| sum + place.outer);
    let own = mapping.add(TrackedAxis { outer, is_uniform: false, ..first });
    mapping.results(site, |region| fill(site, &mapping, site.operands.len(), region, own))
}

/// The results are runs of whole blocks, one after the other from `start` on.
pub fn part(site: &Site, mut mapping: Mapping, start: Size) -> Results {
    let place = mapping.sole_crossing()?;
    let block = site.shape(0)?.get(place.axis)?.exact_div(place.outer)?;
    let count = |size: Size| size.exact_div(block).filter(|&count| site.sizes.is_steady(count));
    if start != Size::ZERO {
        count(start)?;
    }
    let own = mapping.add(place);
    let results = mapping.results(site, |region| fill(site, &mapping, 1, region, own))?;
    let shortened = |(at, result): (usize, State)| {
        let outer = count(*site.result_shape(at)?.get(place.axis)?)?;
        let shorten =
            |x: TrackedAxis| Some(if x.axis == place.axis { TrackedAxis { outer, ..x } } else { x });
        result.apart()?.moved(shorten).map(State::from)
    };
    results.into_iter().enumerate().map(shortened).collect()
}

/// What any of the first operands holds behind a region of the result, whose place `own` they are crossed at.
fn fill(site: &Site, mapping: &Mapping, operands: usize, region: Region, own: usize) -> Fill {
    let fills = (0..operands).map(|at| mapping.fill(site, at, region, region.is_padded_at(own)));
    fills.reduce(Fill::or).unwrap_or(Fill::Wild)
}
