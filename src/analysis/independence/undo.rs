//! Dependences that a later node undoes: a common factor, a common term, or a reversed order.
//!
//! Such a value is not apart, but is a known [`Change`] away from a tensor that is. The usual rules follow
//! that tensor, and it becomes the value again where the change cancels.

use super::{
    across,
    fill::{Fill, Sign},
    routes::{Mapping, routes},
    rules::{self, along},
    site::Site,
    slice,
    state::{Region, Separated, State},
};
use crate::{
    diagnostic::NodeId,
    ops::{Op, Traits, batching::from_front},
    symbolic::Size,
    tensor::DType,
};

/// A set of axes, with a bit for each from the last one on, as broadcasting aligns them.
type Axes = u64;

#[derive(Clone)]
pub struct Changed {
    original: Separated,
    change: Change,
}

#[derive(Clone, Copy, PartialEq)]
enum Change {
    /// Multiplied by this power of a positive tensor.
    Factor(Factor, i32),
    /// A finite tensor is added that varies only along these axes.
    Term(Axes),
    Reversed(Axes),
}

#[derive(Clone, Copy, PartialEq)]
enum Factor {
    Size(Size),
    /// One that this node has made, and that varies only along these axes.
    Of(NodeId, Axes),
}

/// The node's result, if it undoes the changes of its operands. A change that it starts or keeps is noted.
pub fn follow(site: &mut Site) -> Option<State> {
    let output = site.output(0).filter(|_| site.result_count() == 1)?;
    let changed = match start(site) {
        Some(changed) => changed,
        None => match pass(site)? {
            (original, Some(change)) => Changed { original, change },
            (original, None) => return Some(original.into()),
        },
    };
    if site.sizes.explains(&changed.original.places, &site.result_shape(0)?) {
        site.notes.changed.borrow_mut().insert(output, changed);
    }
    None
}

fn start(site: &Site) -> Option<Changed> {
    match site.op {
        Op::ReduceMean | Op::GlobalAveragePool => mean(site),
        Op::Softmax | Op::LogSoftmax => shares(site),
        Op::Add => term(site, 0, 1).or_else(|| term(site, 1, 0)),
        Op::Sub => term(site, 0, 1),
        Op::Slice => {
            let (original, axis) = (site.apart(0)?.clone(), slice::reversed_axis(site)?);
            Some(Changed { original, change: Change::Reversed(bits(site, [axis])?) })
        }
        _ => None,
    }
}

/// A mean over zeroed padding is the real sum, divided by the length.
fn mean(site: &Site) -> Option<Changed> {
    if !site.sizes.is_padding || site.places(0).is_empty() || !is_float(site) || !across::knows_axes(site) {
        return None;
    }
    let mapping = Mapping::new(site, &routes(site))?;
    let place = mapping.sole_crossing().filter(|_| mapping.parts(site, Region::REAL).1 == Fill::ZERO)?;
    let sums = mapping.results(site, |region| {
        let (real, rest) = mapping.parts(site, region);
        along(site, &|_| if rest == Fill::ZERO { real } else { real.or(rest) })
    })?;
    let change = Change::Factor(Factor::Size(place.length), -1);
    Some(Changed { original: sums.first()?.apart()?.clone(), change })
}

/// Softmax is the powers of the scores, divided by one sum for each row.
fn shares(site: &Site) -> Option<Changed> {
    let scores = site.apart(0).filter(|scores| scores.anywhere().is_ordinary())?;
    let rows = bits(site, 0..site.call.rank(0)?)? & !worked_axes(site)?;
    Some(if site.op == Op::Softmax {
        let original = Separated::new(scores.places.clone(), |_| Fill::Free(Sign::Positive))?;
        Changed { original, change: Change::Factor(Factor::Of(site.id, rows), 1) }
    } else {
        Changed { original: scores.clone(), change: Change::Term(rows) }
    })
}

/// A size, or a maximum or a mean over all that lies along it, is added to the operand `kept`.
fn term(site: &Site, kept: usize, added: usize) -> Option<Changed> {
    let is_finite = match site.state(added)? {
        State::Separated(_) => false,
        State::Measured => true,
        _ => {
            let node = site.producer(added)?;
            let reduced = (site.state_of)((*site.inference[node].inputs.first()?)?);
            site.inference.is(node, [Op::ReduceMax, Op::ReduceMin, Op::ReduceMean])
                && reduced.apart()?.anywhere().is_ordinary()
        }
    };
    let original = site.apart(kept).filter(|_| is_finite && site.shape(kept) == site.result_shape(0))?;
    let shape = site.shape(added)?;
    let mut varying = shape.iter().rev().zip(0..).filter(|&(&size, _)| size != Size::ONE);
    let axes = varying.try_fold(0, |all: Axes, (_, nth)| Some(all | 1u64.checked_shl(nth)?))?;
    Some(Changed { original: original.clone(), change: Change::Term(axes) })
}

/// A positive size as a float, or a quotient that has it on one side.
fn size_factor(site: &Site, at: usize) -> Option<Changed> {
    let formulas = site.sizes.formulas(site.input(at)?).filter(|_| site.call.is_single(at))?;
    let (size, power) = match formulas[..] {
        [size] => (size, 1),
        [size, other] if site.sizes.is_steady(other) => (size, 1),
        [other, size] if site.sizes.is_steady(other) => (size, -1),
        _ => return None,
    };
    let original = Separated::same(Fill::Unsure(Sign::Positive));
    let is_positive = formulas.iter().all(|&size| site.sizes.proves(size.at_least(1)));
    is_positive.then_some(Changed { original, change: Change::Factor(Factor::Size(size), power) })
}

/// What the node gives for the operands before their changes, and the change that is left of those.
fn pass(site: &mut Site) -> Option<(Separated, Option<Change>)> {
    let (mut changes, mut originals) = (Vec::new(), Vec::new());
    for at in site.present() {
        let changed = match site.state(at)? {
            State::Separated(_) => continue,
            State::Measured if site.is([Op::Mul, Op::Div]) && is_float(site) => size_factor(site, at)?,
            State::Measured if at > 0 && site.is([Op::Reshape, Op::Slice]) => continue,
            _ => site.notes.changed.borrow().get(&site.input(at)?)?.clone(),
        };
        changes.push((at, changed.change));
        originals.push((at, changed.original));
    }
    let first = changes.first()?.1;
    let mut operands = site.operands.clone();
    for (at, original) in originals {
        operands[at] = Some(original.into());
    }
    let given = std::mem::replace(&mut site.operands, operands);
    let passed = unchanged(site, &changes);
    site.operands = given;
    let is_exact = matches!(first, Change::Factor(Factor::Size(_), _) | Change::Reversed(_));
    if matches!(passed, Some((_, None))) && !is_exact {
        site.assume("a shift or a scale that cancels later is too mild to round the values away");
    }
    passed
}

fn unchanged(site: &mut Site, changes: &[(usize, Change)]) -> Option<(Separated, Option<Change>)> {
    let left = match changes[0].1 {
        Change::Factor(factor, power) => after_factor(site, changes, factor, power)?,
        Change::Term(axes) => after_term(site, changes, axes)?,
        Change::Reversed(axes) if site.op == Op::Slice => {
            let is_back = bits(site, [slice::reversed_axis(site)?])? == axes && changes[0].0 == 0;
            return Some((site.apart(0).filter(|_| is_back)?.clone(), None));
        }
        Change::Reversed(axes) => after_reversal(site, changes, axes)?,
    };
    Some((rules::by_operator(site)?.first()?.apart()?.clone(), left))
}

/// The outer `None` is a node that does something else with it, and the inner one that it cancels.
fn after_factor(
    site: &Site,
    changes: &[(usize, Change)],
    factor: Factor,
    power: i32,
) -> Option<Option<Change>> {
    let power_at = |at: usize| match changes.iter().find(|&&(own, _)| own == at) {
        None => Some(0),
        Some(&(_, Change::Factor(own, power))) => (own == factor).then_some(power),
        _ => None,
    };
    let axes = if let Factor::Of(_, axes) = factor { axes } else { 0 };
    let is_first_alone = matches!(changes, [(0, _)]);
    let is_along_rows = || Some(is_first_alone && worked_axes(site)? & axes == 0);
    let is_homogeneous = site.is([Op::ReduceSum, Op::ReduceMean, Op::ReduceL1, Op::ReduceL2, Op::ReduceMax]);
    let left = match site.op {
        Op::LpNormalization | Op::ArgMax | Op::ArgMin if is_along_rows()? => 0,
        _ if !is_float(site) => return None,
        Op::Log => return Some(Some(Change::Term(axes))),
        Op::Mul => power_at(0)?.checked_add(power_at(1)?)?,
        Op::Div => power_at(0)?.checked_sub(power_at(1)?)?,
        Op::MatMul if axes == 0 => power_at(0)?.checked_add(power_at(1)?)?,
        Op::MatMul if is_first_alone && axes & 1 == 0 && site.call.rank(1)? > 1 => power,
        Op::Add | Op::Sub if power_at(0)? == power_at(1)? => power,
        Op::Where if other_branch(site, changes)? == Fill::ZERO => power,
        Op::Cast | Op::Identity | Op::Neg | Op::Abs | Op::Relu => power,
        _ if is_homogeneous && is_along_rows()? && (axes == 0 || site.call.int("keepdims", 1) != 0) => power,
        _ if axes == 0 && is_first_alone && (site.is(Traits::RESHAPES) || site.op == Op::Transpose) => power,
        _ => return None,
    };
    Some((left != 0).then_some(Change::Factor(factor, left)))
}

fn after_term(site: &Site, changes: &[(usize, Change)], axes: Axes) -> Option<Option<Change>> {
    let [(at, kept)] = *changes else { return None };
    Some(match site.op {
        // A masked score has not moved with the others.
        Op::LayerNormalization if !site.apart(0)?.anywhere().is_ordinary() => return None,
        Op::Softmax | Op::LogSoftmax | Op::ArgMax | Op::ArgMin | Op::LayerNormalization
            if at == 0 && worked_axes(site)? & axes == 0 =>
        {
            None
        }
        Op::Exp => Some(Change::Factor(Factor::Of(site.id, axes), 1)),
        Op::Add | Op::Sub | Op::Neg | Op::Identity => Some(kept),
        Op::Cast if is_float(site) => Some(kept),
        Op::Where if site.drops(other_branch(site, changes)?) => Some(kept),
        _ => return None,
    })
}

fn after_reversal(site: &Site, changes: &[(usize, Change)], axes: Axes) -> Option<Option<Change>> {
    let kept = Change::Reversed(axes);
    let is_alike = |at: usize| changes.contains(&(at, kept)) || site.state(at).is_some_and(State::is_same);
    if !site.present().all(is_alike) {
        return None;
    }
    match site.op {
        _ if site.is(Traits::ELEMENTWISE) => Some(Some(kept)),
        Op::ReduceSum | Op::ReduceMax | Op::ReduceMin if worked_axes(site)? & axes != 0 => Some(None),
        // Zeros add nothing, from whichever end the sums start.
        Op::CumSum if site.places(0).len() == 1 && site.apart(0)?.fill(Region::Padded(1)) == Fill::ZERO => {
            Some(Some(kept))
        }
        _ => None,
    }
}

/// What a Where gives in place of its one changed operand.
fn other_branch(site: &Site, changes: &[(usize, Change)]) -> Option<Fill> {
    let [(at @ 1..=2, _)] = *changes else { return None };
    Some(site.apart(3 - at)?.anywhere())
}

/// The axes of the first operand that a reduction or a normalization works across.
fn worked_axes(site: &Site) -> Option<Axes> {
    let rank = site.call.rank(0)?;
    match site.op {
        Op::Softmax | Op::LogSoftmax if site.call.opset < 13 => bits(site, site.call.axis("axis", 1)?..rank),
        Op::LayerNormalization => bits(site, site.call.axis("axis", -1)?..rank),
        Op::Softmax | Op::LogSoftmax | Op::LpNormalization => bits(site, [site.call.axis("axis", -1)?]),
        Op::ArgMax | Op::ArgMin => bits(site, [from_front(site.call.int("axis", 0), rank)?]),
        _ => bits(site, site.call.axes(1, rank)?.filter(|axes| !axes.is_empty())?),
    }
}

fn bits(site: &Site, axes: impl IntoIterator<Item = usize>) -> Option<Axes> {
    let rank = site.call.rank(0)?;
    let bit = |axis: usize| 1u64.checked_shl(rank.checked_sub(axis + 1)?.try_into().ok()?);
    axes.into_iter().try_fold(0, |all, axis| Some(all | bit(axis)?))
}

fn is_float(site: &Site) -> bool {
    site.result_dtype().is_some_and(DType::is_float)
}
