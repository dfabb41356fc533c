//! Operators that move elements around, and those on sequences.

use super::{BatchAxis, Call, Edit, Item, Lane, call::from_front, lane::across};
use crate::symbolic::Size;
use itertools::Itertools;

/// Pairs the axes of the operand with those of the result, in order.
fn paired(from: impl Iterator<Item = usize>, to: impl Iterator<Item = usize>) -> Vec<Lane> {
    from.zip(to)
        .map(|(from, to)| Lane::new(BatchAxis::Axis(from), [0]).giving([BatchAxis::Axis(to)]))
        .collect()
}

pub fn flatten(call: &Call) -> Option<Vec<Lane>> {
    let axis = call.int("axis", 1);
    let keeps_first = axis > 0 || axis < 0 && axis.saturating_add(call.rank(0)? as i64) > 0;
    Some(paired(0..usize::from(keeps_first), 0..1))
}

/// Without axes it would squeeze a batch of one too.
pub fn squeeze(call: &Call) -> Option<Vec<Lane>> {
    let rank = call.rank(0)?;
    let axes = call.axes(1, rank)?.filter(|axes| !axes.is_empty());
    Some(axes.map_or(Vec::new(), |axes| paired((0..rank).filter(|axis| !axes.contains(axis)), 0..)))
}

pub fn unsqueeze(call: &Call) -> Option<Vec<Lane>> {
    let rank = call.result?.len();
    let axes = call.axes(1, rank)??;
    Some(paired(0.., (0..rank).filter(|axis| !axes.contains(axis))))
}

pub fn transpose(call: &Call) -> Option<Vec<Lane>> {
    let rank = call.rank(0)?;
    let order: Vec<usize> = match call.ints("perm") {
        Some(order) => order.into_iter().map(|axis| from_front(axis, rank)).collect::<Option<_>>()?,
        None => (0..rank).rev().collect(),
    };
    let shifted = Edit::ints("perm", [0].into_iter().chain(order.iter().map(|&axis| axis as i64 + 1)));
    Some([paired(order.into_iter(), 0..), vec![Lane::new(BatchAxis::New, [0]).editing(shifted)]].concat())
}

pub fn expand(call: &Call) -> Option<Vec<Lane>> {
    let (shape, result, target) = (call.shape(0)?, call.result?, call.elements(1)?);
    let (added, unlisted) = (result.len().checked_sub(shape.len())?, result.len().checked_sub(target.len())?);
    let mut lanes = Vec::new();
    for (axis, &size) in
        shape.iter().enumerate().filter(|&(axis, size)| size.is_known() && *size == result[added + axis])
    {
        let lane = Lane::new(BatchAxis::Axis(axis), [0]).giving([BatchAxis::Axis(added + axis)]);
        lanes.push(match (added + axis).checked_sub(unlisted).filter(|&at| target[at].size() != Size::ONE) {
            Some(at) if size != Size::ZERO => lane.editing(Edit::item(1, target.len(), at, Item::Int(1))),
            _ => lane,
        });
    }
    lanes.push(Lane::new(BatchAxis::New, []).broadcasting(call, 0, BatchAxis::New, result.len())?);
    Some(lanes)
}

pub fn tile(call: &Call) -> Option<Vec<Lane>> {
    let repeats = call.elements(1)?;
    let once = || repeats.iter().positions(|times| times.size() == Size::ONE);
    let shifted = Edit::list(1, [Item::Int(1)].into_iter().chain((0..repeats.len()).map(Item::Old)));
    Some([paired(once(), once()), vec![Lane::new(BatchAxis::New, [0]).editing(shifted)]].concat())
}

pub fn slice(call: &Call) -> Option<Vec<Lane>> {
    let (shape, result, has_operands) = (call.shape(0)?, call.result?, call.opset >= 10);
    let count = if has_operands { call.elements(1)?.len() } else { call.ints("starts")?.len() };
    let axes = call.axes(3, shape.len())?.unwrap_or_else(|| (0..count).collect());
    let mut lanes = Vec::new();
    for (axis, size) in shape.iter().enumerate() {
        let lane = Lane::new(BatchAxis::Axis(axis), [0]);
        let Some(at) = axes.iter().position(|&listed| listed == axis) else {
            lanes.push(lane);
            continue;
        };
        let is_forward = !call.has(4) || call.elements(4)?.get(at)?.size() == Size::ONE;
        if is_forward && size.is_known() && Some(size) == result.get(axis) {
            let bound = |name, operand, value| match call.ints(name) {
                Some(old) => Edit::ints(
                    name,
                    old.into_iter().enumerate().map(|(i, x)| if i == at { value } else { x }),
                ),
                None => Edit::item(operand, count, at, Item::Int(value)),
            };
            lanes.push(lane.editing(bound("starts", 1, 0)).editing(bound("ends", 2, i64::MAX)));
        }
    }
    let shifted = axes.iter().map(|&axis| axis as i64 + 1);
    lanes.push(Lane::new(BatchAxis::New, [0]).editing(if has_operands {
        Edit::List { at: 3, like: 1, items: shifted.map(Item::Int).collect() }
    } else {
        Edit::ints("axes", shifted)
    }));
    Some(lanes)
}

pub fn pad(call: &Call) -> Option<Vec<Lane>> {
    let (rank, stored) = (call.rank(0)?, call.ints("pads"));
    let pads = match &stored {
        Some(pads) => pads.iter().copied().map(Size::Int).collect_vec(),
        None => call.elements(1)?.iter().map(|pad| pad.size()).collect(),
    };
    let listed = call.axes(3, rank)?;
    let axes = listed.clone().unwrap_or_else(|| (0..rank).collect());
    let is_padded = |at: usize| [at, at + axes.len()].iter().any(|&side| pads.get(side) != Some(&Size::ZERO));
    let unpadded =
        || (0..rank).filter(|&axis| !axes.iter().positions(|&listed| listed == axis).any(is_padded));
    let shifted = || {
        (0..2).flat_map(|side| [None].into_iter().chain((0..rank).map(move |axis| Some(side * rank + axis))))
    };
    let edit = match (listed, stored) {
        (Some(axes), _) => Edit::axes(Some(3), axes.iter().map(|axis| axis + 1)),
        (_, Some(pads)) => {
            Edit::ints("pads", shifted().map(|at| at.and_then(|at| pads.get(at).copied()).unwrap_or(0)))
        }
        _ => Edit::list(1, shifted().map(|at| at.map_or(Item::Int(0), Item::Old))),
    };
    Some([paired(unpadded(), unpadded()), vec![Lane::new(BatchAxis::New, [0]).editing(edit)]].concat())
}

pub fn reverse_sequence(call: &Call) -> Option<Vec<Lane>> {
    Some(vec![Lane::new(BatchAxis::Axis(call.axis("batch_axis", 1)?), [0]).taking(1, BatchAxis::Axis(0))])
}

pub fn split_to_sequence(call: &Call) -> Option<Vec<Lane>> {
    if call.has(1) || call.int("keepdims", 1) != 0 {
        return across(call, 0, &[0]);
    }
    let axis = call.axis("axis", 0)?;
    let others = paired((0..call.rank(0)?).filter(|&other| other != axis), 0..);
    Some([others, vec![Lane::new(BatchAxis::New, [0]).shifting("axis", axis)]].concat())
}

pub fn concat_from_sequence(call: &Call) -> Option<Vec<Lane>> {
    if call.int("new_axis", 0) == 0 {
        return across(call, 0, &[0]);
    }
    let rank = call.rank(0)? + 1;
    let axis = from_front(call.int("axis", 0), rank)?;
    let others = paired(0.., (0..rank).filter(|&other| other != axis));
    Some([others, vec![Lane::new(BatchAxis::New, [0]).shifting("axis", axis)]].concat())
}

pub fn qlinear_concat(call: &Call) -> Option<Vec<Lane>> {
    let axis = from_front(call.int("axis", 1), call.rank(2)?)?;
    let lane = |at| Lane::new(at, (2..call.operands.len()).step_by(3)).shifting("axis", axis);
    Some(BatchAxis::all(call.rank(2)?).filter(|&at| at != BatchAxis::Axis(axis)).map(lane).collect())
}
