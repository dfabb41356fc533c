//! Operators that combine the elements along the size: they keep a proof only if the padding is neutral.

use super::{
    arithmetic, extremes,
    fill::{Fill, LARGE, Sign},
    leak::{Extent, Form},
    routes::Mapping,
    rules::{self, along},
    site::{Results, Site},
    state::{Region, TrackedAxis},
    tables,
    weights::is_unbounded,
};
use crate::{
    model::{Attribute, AttributeValue},
    ops::{Op, batching::from_front},
    symbolic::Size,
};
use itertools::Itertools;
use std::cmp::Ordering;

const SUMS: [Op; 6] =
    [Op::GlobalLpPool, Op::ReduceSum, Op::ReduceL1, Op::ReduceL2, Op::ReduceSumSquare, Op::ReduceLogSum];
const MEANS: [Op; 2] = [Op::ReduceMean, Op::GlobalAveragePool];
const MAXIMA: [Op; 2] = [Op::ReduceMax, Op::GlobalMaxPool];

pub const NOT_NEUTRAL: &str = "works across the size, and it is not known what the rest of it holds";

pub fn reduces(site: &Site) -> bool {
    site.is(SUMS)
        || site.is(MEANS)
        || site.is(MAXIMA)
        || site.is([Op::ReduceMin, Op::ReduceProd, Op::ReduceLogSumExp, Op::ArgMax, Op::ArgMin])
}

/// Without a list of axes that is known, every place looks crossed.
pub fn knows_axes(site: &Site) -> bool {
    !site.has(1) || site.call.numbers(1).is_some()
}

pub fn reduce(site: &Site, mapping: &Mapping) -> Results {
    if !knows_axes(site) || mapping.crossed.iter().any(|&(at, _)| at != 0) {
        return None;
    }
    let place = mapping.crossed[0].1;
    let (real, padding) = mapping.parts(site, Region::REAL);
    let is_constant = real == padding && matches!(real, Fill::Exact(_));
    let is_uniform = is_constant || mapping.crossed.iter().all(|(_, place)| place.is_uniform);
    if site.is([Op::ArgMax, Op::ArgMin]) && place.outer != Size::ONE {
        return None;
    }
    let is_picking = site.is(MAXIMA) || site.op == Op::ReduceMin;
    if (is_uniform && (is_picking || site.is(MEANS))) || is_neutral(site, real, padding) {
        let count = count_of_ones(site, place).filter(|_| real == Fill::ONE && padding == Fill::ZERO);
        return mapping.results(site, |region| match (count, mapping.parts(site, region)) {
            (Some(count), parts) if parts == (real, padding) => count.stored_as(site.result_dtype()),
            (_, (real, rest)) if rest == padding => along(site, &|_| real),
            (_, (real, rest)) => along(site, &|_| real.or(rest)),
        });
    }
    let is_set = matches!(padding, Fill::Exact(value) if value.abs() < LARGE) && real.is_free();
    let is_shown = if real == Fill::ZERO {
        // A sum of the padding alone may be there to be taken off another.
        false
    } else if is_picking {
        // A maximum of booleans or of positive numbers may not feel a constant.
        (site.is_exposed(place, padding) && padding != Fill::BOOL)
            || (is_set && real == Fill::FREE && is_unbounded(site, padding))
    } else {
        site.is_exposed(place, padding)
            || (site.is([Op::ReduceSum, Op::ReduceMean, Op::ReduceLogSumExp]) && is_set)
    };
    if site.is(MEANS)
        && padding == Fill::ZERO
        && site.sizes.is_padding
        && (real.is_free() || real == Fill::ONE)
    {
        let reason = "divides by a length that counts the padding";
        site.gives(site.leak([reason; 2], Form::Scaled, Extent::All))
    } else if site.op == Op::ReduceSum && is_constant {
        site.gives(site.leak(["counts the samples", "counts the padding too"], Form::Size, Extent::All))
    } else if is_shown && !site.is([Op::ArgMax, Op::ArgMin]) {
        let reasons =
            ["reduces over the samples", "reduces over the padding too, which is not neutral to it"];
        site.gives(site.leak(reasons, Form::Statistic, Extent::All))
    } else if is_shown && padding.is_free() {
        let reasons = ["picks among the samples", "may pick a padded position"];
        site.gives(site.leak(reasons, Form::Statistic, Extent::All))
    } else {
        site.gives(site.unknown(NOT_NEUTRAL))
    }
}

fn is_neutral(site: &Site, real: Fill, padding: Fill) -> bool {
    if !site.sizes.is_padding {
        return site.is(SUMS) && padding == Fill::ZERO;
    }
    let takes_first = site.call.int("select_last_index", 0) == 0;
    match site.op {
        _ if site.is(SUMS) => padding == Fill::ZERO || extremes::is_clamped_to_zero(site, padding),
        Op::ReduceProd => padding == Fill::ONE,
        Op::ReduceLogSumExp => real.is_ordinary() && site.drops(padding),
        Op::ReduceMax | Op::GlobalMaxPool | Op::ArgMax => {
            extremes::loses(site, (real, padding), Ordering::Greater, takes_first)
        }
        Op::ReduceMin | Op::ArgMin => extremes::loses(site, (real, padding), Ordering::Less, takes_first),
        _ => false,
    }
}

/// The real length, if the node sums over just that.
fn count_of_ones(site: &Site, place: TrackedAxis) -> Option<Fill> {
    let (before, after): (Size, Size) =
        (site.shape(0)?.iter().product(), site.result_shape(0)?.iter().product());
    (site.op == Op::ReduceSum && before == after * place.length)
        .then(|| Fill::between(place.length, place.length))
}

/// Whether each real query keeps a real key. If all were low, the padding would weigh as much as they do.
///
/// The operand `at` has the scores or a mask, and `added` tells what it adds to the scores in a region.
pub fn keeps_a_key(site: &Site, at: usize, keys: Size, added: &dyn Fn(Region) -> Fill) -> bool {
    let (real, diagonal) = (added(Region::REAL), added(Region::Diagonal));
    if real.is_ordinary() {
        return true;
    }
    // With more queries than keys, the first have no key of their own.
    let has_own_key = site.places(at).iter().all(|place| site.sizes.proves(keys.at_least(place.length)));
    if real.is_wild() || real.low().is_some() || diagonal.low().is_some() || !has_own_key {
        return false;
    }
    if diagonal.is_ordinary() {
        return true;
    }
    let is_stored =
        site.input(at).and_then(|value| tables::only_stored_masks_are_unclear(site, value)) == Some(true);
    if is_stored {
        site.assume("the other masks leave each real position a real one to attend to");
    }
    is_stored
}

pub fn softmax(site: &Site, mut mapping: Mapping) -> Results {
    let place = mapping.sole_crossing()?;
    let (real, padding) = mapping.parts(site, Region::REAL);
    let scores = site.apart(0)?;
    let keeps = || keeps_a_key(site, 0, place.length, &|region| scores.fill(region));
    if !(padding.low().is_some() && keeps() && site.drops(padding)) {
        let is_set = matches!(padding, Fill::Exact(value) if value.abs() < LARGE);
        let is_shown = if site.sizes.is_padding {
            (real.is_free() && (padding.is_free() || is_set))
                || (real.lowest().is_some() && padding.is_free())
        } else {
            real.lowest().is_none()
        };
        if !is_shown {
            return site.gives(site.unknown(NOT_NEUTRAL));
        }
        let reasons =
            ["normalizes over the samples", "gives weight to the padding, which no mask hides from it"];
        // The real weights are all off by one factor, which a second normalization would take out.
        let form = if site.op == Op::Softmax { Form::Scaled } else { Form::Shifted };
        return site.gives(site.leak(reasons, form, Extent::All));
    }
    let own = mapping.add(TrackedAxis { is_uniform: false, ..place });
    mapping.results(site, |region| {
        let (row, rest) = mapping.parts(site, region);
        let has_key = row.is_ordinary() || (row, rest) == (real, padding) && !is_padded_row(region, own);
        if row.is_wild() || rest.is_wild() || !(has_key || row.is_finite()) {
            Fill::Wild
        } else if site.op == Op::LogSoftmax {
            let lowered = rest.low().filter(|_| has_key).map_or(Fill::Wild, Fill::Low);
            if region.is_padded_at(own) { lowered } else { row.mapped(Sign::Any) }
        } else if region.is_padded_at(own) && has_key && rest.low().is_some() {
            Fill::ZERO
        } else if !region.is_padded_at(own) && (row.is_free() || matches!(row, Fill::MaybeLow(_))) {
            Fill::Free(Sign::NonNegative)
        } else {
            Fill::Unsure(Sign::NonNegative)
        }
    })
}

/// Whether the region is padding at a place before the last, `own`.
fn is_padded_row(region: Region, own: usize) -> bool {
    (0..own).any(|place| region.is_padded_at(place))
}

/// A product of matrices whose shared axis has the size.
pub fn product(site: &Site, mapping: Mapping) -> Results {
    let first = mapping.crossed.first()?.1;
    if !mapping.crossed.iter().all(|(_, place)| place.matches(first)) || !is_shared(site, &mapping.crossed)? {
        return None;
    }
    let factors = if site.op == Op::Einsum { site.operands.len() } else { 2 };
    let sum = |region, is_padded| {
        (0..factors)
            .map(|at| mapping.fill(site, at, region, is_padded))
            .reduce(arithmetic::multiply)
            .map_or(Fill::Wild, |term| arithmetic::through_zero(term, Sign::Any))
    };
    if sum(Region::REAL, true) == Fill::ZERO {
        return mapping.results(site, |region| {
            let total = arithmetic::add(sum(region, false), sum(region, true));
            if factors > 2 {
                total
            } else {
                rules::with_bias(site, total, mapping.fill(site, 2, region, false))
            }
        });
    }
    let is_exposed = |&(at, place): &(usize, TrackedAxis)| {
        site.is_exposed(place, mapping.fill(site, at, Region::REAL, true))
    };
    if !mapping.crossed.iter().any(is_exposed)
        || (site.sizes.is_padding && !sum(Region::REAL, true).is_free())
    {
        return site.gives(site.unknown(NOT_NEUTRAL));
    }
    let reasons = ["sums over the samples", "sums over the padding, which is 0 in no factor"];
    site.gives(site.leak(reasons, Form::Statistic, Extent::All))
}

/// Whether the node sums over these axes of its factors together, and over no others with them.
fn is_shared(site: &Site, crossed: &[(usize, TrackedAxis)]) -> Option<bool> {
    if site.op == Op::Einsum {
        let equation = site.call.text("equation")?.replace(' ', "");
        let letter = |&(at, TrackedAxis { axis, .. }): &(usize, TrackedAxis)| {
            let term = equation.split("->").next()?.split(',').nth(at)?;
            let (before, after) = term.split_once("...").unwrap_or((term, ""));
            before.chars().nth(axis).or(after.chars().nth_back(site.call.rank(at)?.checked_sub(axis + 1)?))
        };
        let label = crossed.iter().map(letter).all_equal_value().ok()??;
        // Without an arrow, a letter that stands once is kept.
        let is_summed = crossed.len() > 1 || equation.contains("->");
        let is_once_each = crossed.iter().map(|&(at, _)| at).all_unique();
        return Some(is_summed && is_once_each && equation.matches(label).count() == crossed.len());
    }
    let [(0, TrackedAxis { axis: left, .. }), (1, TrackedAxis { axis: right, .. })] = *crossed else {
        return None;
    };
    let flag = |name| site.call.int(name, 0) != 0;
    let from_end = |at, axis: usize| site.call.rank(at)?.checked_sub(axis + 1);
    let is_vector = site.call.rank(1)? == 1;
    Some(
        !flag("transBatchA")
            && !flag("transBatchB")
            && from_end(0, left)? == usize::from(flag("transA"))
            && (is_vector || from_end(1, right)? == usize::from(!flag("transB"))),
    )
}

/// TopK and Hardmax rank the other samples or the padding among the real elements, unless the padding loses.
pub fn rank(site: &Site, mut mapping: Mapping) -> Results {
    let (place, (real, padding)) = (mapping.sole_crossing()?, mapping.parts(site, Region::REAL));
    let wanted = if site.call.int("largest", 1) != 0 { Ordering::Greater } else { Ordering::Less };
    let is_in_order = site.call.int("sorted", 1) != 0 && place.outer == Size::ONE;
    if is_in_order && extremes::loses(site, (real, padding), wanted, true) {
        if site.op == Op::Hardmax {
            let padded = Region::Padded(1 << mapping.add(place.varying()));
            return mapping.results(site, |region| if region == padded { Fill::ZERO } else { Fill::BOOL });
        }
        let values = |region| if region == Region::REAL { Fill::UNSURE } else { Fill::Wild };
        let indices = mapping.results(site, |_| Fill::Unsure(Sign::NonNegative))?;
        return Some(
            mapping.results(site, values)?.into_iter().take(1).chain(indices.into_iter().skip(1)).collect(),
        );
    }
    let leak = site.leak(["ranks the samples", "may pick a padded position"], Form::Moved, Extent::Positions);
    let may_win = padding == Fill::ZERO && real == Fill::FREE && is_unbounded(site, padding);
    site.gives(leak).filter(|_| site.is_exposed(place, padding) || may_win)
}

/// Whether the first operand is a running sum along this place that stands still in the padding.
pub fn repeats_last(site: &Site, place: TrackedAxis) -> Option<bool> {
    let (inference, shape) = (site.inference, site.shape(0)?);
    let node = site.producer(0).filter(|&node| inference.is(node, Op::CumSum))?;
    let [Some(terms), Some(axis)] = inference[node].inputs[..] else { return None };
    let axis = from_front(site.sizes.tensor(axis)?.sole_element()?.size().as_int()?, shape.len())?;
    let is_plain = |x: &Attribute| matches!(x.value, AttributeValue::Int(0));
    Some(
        site.sizes.is_padding
            && (site.places(0).len(), place.axis) == (1, axis)
            && place.is_whole(&shape)
            && inference.model[inference[node].node].attributes.iter().all(is_plain)
            && (site.state_of)(terms)
                .apart()
                .is_some_and(|x| x.places.len() == 1 && x.fill(Region::Padded(1)) == Fill::ZERO),
    )
}

/// A running sum never looks ahead, unless it runs backwards.
pub fn cumulate(site: &Site, mut mapping: Mapping) -> Results {
    let place = mapping.sole_crossing().filter(|_| knows_axes(site))?;
    let (_, padding) = mapping.parts(site, Region::REAL);
    let is_forward = site.call.int("reverse", 0) == 0 && place.outer == Size::ONE;
    if site.sizes.is_padding && (is_forward || padding == Fill::ZERO) {
        let own = mapping.add(TrackedAxis { is_uniform: false, ..place });
        return mapping.results(site, |region| {
            let (real, rest) = mapping.parts(site, region);
            let is_real = !region.is_padded_at(own) && is_forward;
            along(site, &|_| if is_real { real } else { real.or(rest) })
        });
    }
    if !site.is_exposed(place, padding) {
        return site.gives(site.unknown(NOT_NEUTRAL));
    }
    let reasons = ["sums along the samples", "starts its sums in the padding"];
    site.gives(site.leak(reasons, Form::Shifted, Extent::Positions))
}
