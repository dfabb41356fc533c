//! Operators that cut, extend or blank out a part of an axis.

use super::{
    across::{NOT_NEUTRAL, repeats_last},
    arithmetic::is_less,
    blocks,
    fill::Fill,
    leak::{Extent, Form},
    routes::{Mapping, Route},
    site::{Results, Site},
    state::{Region, Separated, State, TrackedAxis},
    tables,
};
use crate::{ops::Op, symbolic::Size};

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
        let has_same_start =
            site.sizes.is_steady(start) || site.input(1).is_some_and(|x| (site.state_of)(x).is_same());
        if !(has_same_start && site.sizes.is_steady(size) && site.sizes.is_steady(length)) {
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
        let [Cut { start, step: 1, .. }] = cuts[..] else { return None };
        return blocks::part(site, mapping, start);
    }
    let (real, padding) = mapping.parts(site, Region::REAL);
    let is_constant = real == padding && matches!(real, Fill::Exact(_));
    // The result's places, each with whether its padding comes from the operand's padding alone.
    let mut added = Vec::new();
    for cut in &cuts {
        let crossed = mapping.crossed.iter().map(|&(_, place)| place).find(|place| place.axis == cut.axis);
        let is_uniform = is_constant || crossed.is_some_and(|place| place.is_uniform);
        let is_prefix = site.sizes.is_padding && cut.step > 0 && site.sizes.is_steady(cut.start);
        let is_last = |place: TrackedAxis| (cut.start, cut.length) == (place.length - 1, Size::ONE);
        let is_total = crossed.is_some_and(|place| is_last(place) && repeats_last(site, place) == Some(true));
        if !is_uniform && !is_prefix && !is_total {
            return misplaced(site, cut, crossed, padding);
        }
        if !site.sizes.is_steady(cut.length) {
            let place = site.sizes.place(cut.axis, cut.length).filter(|place| place.length == cut.length)?;
            // The next element that it would take is past the real ones.
            let next = cut.start + cut.length * Size::Int(cut.step);
            let reaches_end = cut.step > 0 && site.sizes.proves(next.at_least(shape[cut.axis]));
            added.push((mapping.add(TrackedAxis { is_uniform, ..place }), reaches_end && cuts.len() == 1));
        }
    }
    let mut results = mapping.results(site, |region| {
        let (real, padding) = mapping.parts(site, region);
        match added.iter().find(|&&(place, _)| region.is_padded_at(place)) {
            Some((_, true)) => padding,
            Some(_) => real.or(padding),
            None => real,
        }
    })?;
    let part = results.first()?.apart().filter(|part| part.places.len() > 1 && !added.is_empty());
    if let Some(part) = part.filter(|_| mapping.crossed.is_empty() && !site.is_from_data(0)) {
        results[0] = tables::cut_to_pairs(site, part)?.into();
    }
    Some(results)
}

/// The axis that a Slice reverses, if it does nothing else and that axis has just the size.
pub fn reversed_axis(site: &Site) -> Option<usize> {
    site.call.numbers(4).filter(|steps| *steps == [-1])?;
    let shape = site.shape(0).filter(|shape| site.result_shape(0).as_ref() == Some(shape))?;
    let axis = site.call.axes(3, shape.len())?.map_or(Some(0), |axes| axes.first().copied())?;
    site.places(0).iter().any(|place| place.axis == axis && place.is_whole(&shape)).then_some(axis)
}

/// Parts of fixed sizes come off the front, as a class token does, and the last part keeps the padding.
pub fn split(site: &Site, mut mapping: Mapping) -> Results {
    let (place, last) = (mapping.sole_crossing()?, site.result_count().checked_sub(1)?);
    let length = |at: usize| site.result_shape(at)?.get(place.axis).copied();
    let is_fixed = |at: usize| length(at).is_some_and(|length| site.sizes.is_steady(length));
    if !place.is_whole(&site.shape(0)?) || !(0..last).all(is_fixed) {
        return None;
    }
    let mut results = mapping.results(site, |region| mapping.parts(site, region).0)?;
    let own = mapping.add(TrackedAxis { length: length(last).filter(|&x| site.sizes.grows(x))?, ..place });
    let rest = |region: Region| mapping.fill(site, 0, region, region.is_padded_at(own));
    results[last] = mapping.results(site, rest)?.pop()?;
    Some(results)
}

/// The operand's state, if a Slice keeps only such results of a window as read no padding.
pub fn within_head(site: &Site) -> Option<State> {
    if site.op != Op::Slice {
        return None;
    }
    let heads = site.notes.heads.borrow();
    let head = heads.get(&site.input(0)?)?;
    let cut = cuts(site, &site.shape(0)?)?.into_iter().find(|cut| cut.axis == head.axis && cut.step == 1)?;
    let is_within =
        site.sizes.is_steady(cut.start) && site.sizes.proves(head.length.at_least(cut.start + cut.length));
    is_within.then(|| head.state.clone())
}

/// A cut that does not take the same elements in both runs.
fn misplaced(site: &Site, cut: &Cut, crossed: Option<TrackedAxis>, padding: Fill) -> Results {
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
pub fn is_told_apart(site: &Site, place: TrackedAxis, padding: Fill) -> bool {
    let is_blanked = matches!(padding, Fill::Exact(_)) && site.apart(0).is_some_and(|x| x.real().is_free());
    site.is_exposed(place, padding) || is_blanked
}

/// What comes before the padded operand, as a past or a class token does, is real.
/// What comes after it must be the constant that the padding is.
pub fn concat(site: &Site, mut mapping: Mapping) -> Results {
    let [(last, place)] = mapping.crossed[..] else { return None };
    let length = *site.result_shape(0)?.get(place.axis)?;
    let padding = mapping.fill(site, last, Region::REAL, true);
    let is_like_padding =
        |at| matches!(padding, Fill::Exact(_)) && site.apart(at).is_some_and(|x| x.real() == padding);
    let behind = last + 1..site.operands.len();
    if !site.sizes.is_padding || !behind.clone().all(is_like_padding) || !place.is_whole(&site.shape(last)?) {
        return None;
    }
    let own = mapping.add(TrackedAxis::whole(place.axis, length));
    if !behind.is_empty() {
        return mapping.results(site, |region| {
            let first = if region.is_padded_at(own) { last + 1 } else { 0 };
            let region = if region == Region::Diagonal { Region::REAL } else { region };
            let others = (first..behind.end).map(|at| mapping.fill(site, at, region, false));
            others.fold(mapping.fill(site, last, region, true), Fill::or)
        });
    }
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
    let mode = site.call.text("mode").unwrap_or("constant".into());
    if !site.sizes.is_padding || mode == "wrap" || !place.is_whole(&shape) {
        return None;
    }
    let pads = site.list(1, "pads")?;
    let axes = if site.has(3) { site.call.axes(3, shape.len())?? } else { (0..shape.len()).collect() };
    let at = axes.iter().position(|&axis| axis == place.axis)?;
    let (front, back) = (pads.get(at)?.as_int()?, pads.get(at + axes.len())?.as_int()?);
    let (value, (_, padding)) = (pad_value(site), mapping.parts(site, Region::REAL));
    if back > 0 && mode != "constant" {
        let reason = "repeats the padding, and not the last real positions";
        return site
            .gives(site.leak([reason; 2], Form::Entangled, Extent::Positions))
            .filter(|_| is_told_apart(site, place, padding));
    }
    // What is reflected to the front must be real.
    if mode == "reflect" && !site.sizes.proves(place.length.at_least(front.checked_add(1)?)) {
        return None;
    }
    if back > 0 && !(padding == value && matches!(value, Fill::Exact(_))) {
        let reason = "appends its constant after the padding, and not after the last real position";
        let leak = site.leak([reason; 2], Form::Entangled, Extent::Positions);
        return site.gives(leak).filter(|_| site.is_exposed(place, padding));
    }
    let length = *site.result_shape(0)?.get(place.axis).filter(|_| front >= 0)?;
    let is_alone = pads.iter().filter(|&&pad| pad != Size::ZERO).count() == 1 && back == 0;
    let own = mapping.add(TrackedAxis::whole(place.axis, length));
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

/// With the real lengths, ReverseSequence leaves the padding where it is.
pub fn reverse(site: &Site, mut mapping: Mapping) -> Results {
    let place = mapping.sole_crossing()?;
    let has_lengths =
        site.sizes.is_padding && site.apart(1)?.real() == Fill::between(place.length, place.length);
    if !has_lengths
        || place.axis != site.call.axis("time_axis", 0)?
        || !place.is_whole(&site.shape(0)?)
        || !site.places(1).is_empty()
    {
        return None;
    }
    let own = mapping.add(place.varying());
    mapping.results(site, |region| mapping.fill(site, 0, region, region.is_padded_at(own)))
}

/// By how much the column exceeds the row, in a region of a matrix.
pub fn above_diagonal(site: &Site, places: &[TrackedAxis], shape: &[Size], region: Region) -> Option<Fill> {
    let span = |from_end| site.sizes.span(places, shape, shape.len().checked_sub(from_end)?, region);
    let (row, column) = (span(2)?, span(1)?);
    Some(Fill::between(column.0 - row.1, column.1 - row.0))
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
        let above = above_diagonal(site, &apart.places, &shape, region)?;
        if site.call.int("upper", 1) != 0 { is_less(site, above, shift) } else { is_less(site, shift, above) }
    };
    let places = apart.places.iter().map(|&x| TrackedAxis { is_uniform: x.is_uniform && x.axis < rows, ..x });
    site.gives(Separated::new(places.collect(), |region| match is_blank(region) {
        Some(true) => Fill::ZERO,
        Some(false) => apart.fill(region),
        None => apart.fill(region).or(Fill::ZERO),
    })?)
}
