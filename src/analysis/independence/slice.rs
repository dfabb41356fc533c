//! Operators that cut, extend or blank out a part of an axis.

use super::{
    across::NOT_NEUTRAL,
    arithmetic::is_less,
    fill::{Fill, LOW},
    leak::{Extent, Form},
    routes::{Mapping, Route},
    site::{Results, Site},
    state::{Apart, Place, Region},
};
use crate::{symbolic::Size, tensor::DType};

/// One axis that a Slice changes.
struct Cut {
    axis: usize,
    /// Counted from the front.
    start: Size,
    step: i64,
    length: Size,
}

fn cuts(site: &Site, shape: &[Size]) -> Option<Vec<Cut>> {
    let (result, starts) = (site.result_shape(0)?, site.list(1, "starts")?);
    let axes = site.call.axes(3, shape.len())?.unwrap_or_else(|| (0..starts.len()).collect());
    let steps = if site.has(4) { site.call.numbers(4)? } else { vec![1; starts.len()] };
    let mut cuts = Vec::new();
    for ((axis, start), step) in axes.into_iter().zip(starts).zip(steps) {
        let (size, length) = (*shape.get(axis)?, *result.get(axis)?);
        if step == 1 && size == length && size.is_known() {
            continue;
        }
        let start = if site.sizes.proves(start.at_least(0)) {
            start
        } else if site.sizes.proves(start.less_than(0)) {
            site.sizes.plain((size + start).max(0))
        } else {
            Size::Unknown
        };
        if ![size, start, length].iter().all(|&size| site.sizes.is_steady(size)) {
            cuts.push(Cut { axis, start, step, length });
        }
    }
    Some(cuts)
}

pub fn slice(site: &Site) -> Results {
    let shape = site.shape(0)?;
    let cuts = cuts(site, &shape)?;
    let uncut = (0..shape.len()).filter(|&axis| cuts.iter().all(|cut| cut.axis != axis));
    let routes: Vec<Route> = uncut.map(|axis| Route::on(site, axis, &[0])).collect();
    let mut mapping = Mapping::new(site, &routes)?;
    if mapping.crossed.iter().any(|&(at, place)| at != 0 || !place.is_whole(&shape)) {
        return None;
    }
    let (real, padding) = mapping.parts(site, Region::REAL);
    let is_constant = real == padding && matches!(real, Fill::Exact(_));
    // The result's places, each with whether its padding comes from the operand's padding alone.
    let mut added = Vec::new();
    for cut in &cuts {
        let crossed = mapping.crossed.iter().map(|&(_, place)| place).find(|place| place.axis == cut.axis);
        let is_uniform = is_constant || crossed.is_some_and(|place| place.is_uniform);
        let is_prefix = site.sizes.is_padding && cut.step > 0 && site.sizes.is_steady(cut.start);
        if !is_uniform && !is_prefix {
            return misplaced(site, cut, crossed, padding);
        }
        if !site.sizes.is_steady(cut.length) {
            let place = site.sizes.place(cut.axis, cut.length).filter(|place| place.length == cut.length)?;
            let reaches_end = cut.step == 1 && cut.start + cut.length == shape[cut.axis];
            added.push((mapping.add(Place { is_uniform, ..place }), reaches_end && cuts.len() == 1));
        }
    }
    // A stored table that is cut to queries and keys may well be a causal mask.
    let is_table = added.len() > 1 && mapping.crossed.is_empty();
    mapping.results(site, |region| {
        let (real, padding) = mapping.parts(site, region);
        match added.iter().find(|&&(place, _)| region.is_padded_at(place)) {
            _ if is_table && real.is_free() && site.dtype(0).is_some_and(DType::is_float) => {
                Fill::MaybeLow(LOW)
            }
            _ if is_table && real.is_free() => Fill::UNSURE,
            Some((_, true)) => padding,
            Some(_) => real.or(padding),
            None => real,
        }
    })
}

/// A cut that does not take the same elements in both runs.
fn misplaced(site: &Site, cut: &Cut, crossed: Option<Place>, padding: Fill) -> Results {
    let Some(place) = crossed else {
        let reason = "gives each sample another part of a tensor, by its place in the batch";
        let is_shown = !site.sizes.is_padding && padding.is_free() && site.sizes.differs(cut.length);
        return site.gives(site.leak([reason; 2], Form::Entangled, Extent::Positions)).filter(|_| is_shown);
    };
    if !is_told_apart(site, place, padding) {
        site.gives(site.unknown(NOT_NEUTRAL))
    } else if cut.step == -1 && cut.length == place.length {
        site.gives(site.leak(
            ["reverses the samples", "moves the padding to the front"],
            Form::Moved,
            Extent::Positions,
        ))
    } else if cut.length == Size::ONE && (!site.sizes.is_padding || site.sizes.differs(cut.start)) {
        site.gives(site.leak(PICKS, Form::Statistic, Extent::All))
    } else {
        None
    }
}

pub const PICKS: [&str; 2] = ["takes one sample for all", "counts from the end, where the padding is"];

/// Whether an element of another sample or of the padding surely differs from a real one.
pub fn is_told_apart(site: &Site, place: Place, padding: Fill) -> bool {
    let is_blanked = matches!(padding, Fill::Exact(_)) && site.apart(0).is_some_and(|x| x.real().is_free());
    site.is_exposed(place, padding) || is_blanked
}

/// What comes before the padded operand, as a past or a class token does, is real.
pub fn concat(site: &Site, mut mapping: Mapping) -> Results {
    let [(last, place)] = mapping.crossed[..] else { return None };
    let length = *site.result_shape(0)?.get(place.axis)?;
    if !site.sizes.is_padding || last + 1 != site.operands.len() || !place.is_whole(&site.shape(last)?) {
        return None;
    }
    let own = mapping.add(Place::whole(place.axis, length));
    mapping.results(site, |region| {
        if region.is_padded_at(own) {
            return mapping.fill(site, last, region, true);
        }
        // Off the last operand's own diagonal, only what holds of all real elements is known.
        let region = if region == Region::Diagonal { Region::REAL } else { region };
        site.present().map(|at| mapping.fill(site, at, region, false)).reduce(Fill::or).unwrap_or(Fill::Wild)
    })
}

/// What Pad adds. Its other modes repeat the operand's elements.
pub fn pad_value(site: &Site) -> Fill {
    let is_constant = site.call.text("mode").is_none_or(|mode| mode == "constant");
    match site.apart(if is_constant { 2 } else { 0 }) {
        Some(apart) => apart.anywhere(),
        None => Fill::exact(site.float("value").unwrap_or(0.0)),
    }
}

pub fn pad(site: &Site, mut mapping: Mapping) -> Results {
    let (place, shape) = (mapping.sole_crossing()?, site.shape(0)?);
    let is_constant = site.call.text("mode").is_none_or(|mode| mode == "constant");
    if !site.sizes.is_padding || !is_constant || !place.is_whole(&shape) {
        return None;
    }
    let pads = site.list(1, "pads")?;
    let axes = if site.has(3) { site.call.axes(3, shape.len())?? } else { (0..shape.len()).collect() };
    let at = axes.iter().position(|&axis| axis == place.axis)?;
    let (front, back) = (pads.get(at)?.as_int()?, pads.get(at + axes.len())?.as_int()?);
    let (value, (_, padding)) = (pad_value(site), mapping.parts(site, Region::REAL));
    if back > 0 && !(padding == value && matches!(value, Fill::Exact(_))) {
        let reason = "appends its constant after the padding, and not after the last real position";
        let leak = site.leak([reason; 2], Form::Entangled, Extent::Positions);
        return site.gives(leak).filter(|_| site.is_exposed(place, padding));
    }
    let length = *site.result_shape(0)?.get(place.axis).filter(|_| front >= 0)?;
    let is_alone = pads.iter().filter(|&&pad| pad != Size::ZERO).count() == 1 && back == 0;
    let own = mapping.add(Place::whole(place.axis, length));
    mapping.results(site, |region| {
        let (real, rest) = mapping.parts(site, region);
        match region.is_padded_at(own) {
            true if is_alone => rest,
            true if back >= 0 => rest.or(value),
            false if back <= 0 => real.or(value),
            _ => real.or(rest).or(value),
        }
    })
}

/// Trilu keeps or blanks an element by its row and its column, which padding leaves as they are.
pub fn triangle(site: &Site) -> Results {
    let (apart, shape) = (site.apart(0)?, site.shape(0)?);
    let rows = shape.len().checked_sub(2)?;
    if apart.places.iter().any(|place| place.axis >= rows && !place.is_whole(&shape)) {
        return None;
    }
    let shift = if site.has(1) { site.apart(1)?.real() } else { Fill::ZERO };
    let is_blank = |region| {
        let span = |axis| site.sizes.span(&apart.places, &shape, axis, region);
        let (row, column) = (span(rows)?, span(rows + 1)?);
        let above = Fill::between(column.0 - row.1, column.1 - row.0);
        if site.call.int("upper", 1) != 0 { is_less(site, above, shift) } else { is_less(site, shift, above) }
    };
    let places = apart.places.iter().map(|&x| Place { is_uniform: x.is_uniform && x.axis < rows, ..x });
    site.gives(Apart::new(places.collect(), |region| match is_blank(region) {
        Some(true) => Fill::ZERO,
        Some(false) => apart.fill(region),
        None => apart.fill(region).or(Fill::ZERO),
    })?)
}
