//! Elementwise operators, reductions and products, with their fused and quantized forms.

use super::{
    BatchAxis, Call, Edit, Lane, OperandLane,
    call::from_front,
    lane::{across, before_last, broadcast, first_axis},
};
use crate::{model::AttributeValue, ops::Op, symbolic::Size, tensor::Shape};
use itertools::Itertools;

pub fn elementwise(call: &Call) -> Option<Vec<Lane>> {
    let operands = (0..call.operands.len()).collect_vec();
    // These four broadcast only from opset 8 on.
    if call.opset < 8 && [Op::Sum, Op::Min, Op::Max, Op::Mean].contains(&call.op) {
        return before_last(call, 0, &operands);
    }
    broadcast(call, &operands)
}

/// Only the slope is broadcast.
pub fn prelu(call: &Call) -> Option<Vec<Lane>> {
    let rank = call.rank(0)?;
    BatchAxis::all(rank).map(|at| Lane::new(at, [0]).broadcasting(call, 1, at, rank)).collect()
}

/// In training it is random.
pub fn dropout(call: &Call) -> Option<Vec<Lane>> {
    before_last(call, 0, &[0]).filter(|_| !call.has(2) || call.numbers(2) == Some(vec![0]))
}

pub fn quantize(call: &Call) -> Option<Vec<Lane>> {
    match call.int("block_size", 0) {
        0 if call.is_single(1) => before_last(call, 0, &[0]),
        0 => across(call, 1, &[0]),
        _ => across(call, 1, &[0, 1, 2]),
    }
}

/// Before opset 13 it works on all axes from `axis` on.
pub fn softmax(call: &Call, opset: i64) -> Option<Vec<Lane>> {
    if opset >= 13 {
        return across(call, -1, &[0]);
    }
    let axis = call.axis("axis", if call.op == Op::QLinearSoftmax { -1 } else { 1 })?;
    Some(BatchAxis::all(axis).map(|at| Lane::new(at, [0]).shifting("axis", axis)).collect())
}

pub fn cumulative(call: &Call) -> Option<Vec<Lane>> {
    let rank = call.rank(0)?;
    let axis = from_front(*call.numbers(1)?.first()?, rank)?;
    let others = (0..rank).filter(|&other| other != axis).map(|other| Lane::new(BatchAxis::Axis(other), [0]));
    Some(others.chain([Lane::new(BatchAxis::New, [0]).editing(Edit::Scalar(1, axis + 1))]).collect())
}

/// The lanes on the axes that a reduction leaves.
fn unreduced(call: &Call, axes: &[usize]) -> Option<Vec<Lane>> {
    let keeps = call.int("keepdims", 1) != 0;
    let left = (0..call.rank(0)?).filter(|axis| !axes.contains(axis)).enumerate();
    Some(
        left.map(|(nth, axis)| {
            Lane::new(BatchAxis::Axis(axis), [0]).giving([BatchAxis::Axis(if keeps { axis } else { nth })])
        })
        .collect(),
    )
}

/// `since` is the opset from which the axes are an operand.
pub fn reduce(call: &Call, since: i64) -> Option<Vec<Lane>> {
    let (shape, operand) = (call.shape(0)?, (call.opset >= since).then_some(1));
    let axes = match call.axes(1, shape.len())?.filter(|axes| !axes.is_empty()) {
        Some(axes) => axes,
        None if call.int("noop_with_empty_axes", 0) != 0 => return before_last(call, 0, &[0]),
        None => (0..shape.len()).collect(),
    };
    let keeps = call.int("keepdims", 1) != 0;
    if axes.is_empty() {
        let lane = Lane::new(BatchAxis::New, [])
            .with(0, OperandLane { at: BatchAxis::New, added: (1, 0), broadcasts: false });
        let padded = keeps.then(|| Shape::from_elem(Size::ONE, 1));
        return Some(vec![Lane { padded, ..lane.editing(Edit::axes(operand, [1])) }]);
    }
    let mut lanes = unreduced(call, &axes)?;
    // Reducing an axis of size 1 adds nothing to reducing the others.
    for &axis in axes.iter().filter(|&&axis| shape[axis] == Size::ONE) {
        let others = axes.iter().copied().filter(|&other| other != axis).collect_vec();
        if !others.is_empty() && (keeps || (0..axis).all(|before| axes.contains(&before))) {
            let lane = Lane::new(BatchAxis::Axis(axis), [0]).editing(Edit::axes(operand, others));
            lanes.push(if keeps { lane } else { lane.giving([BatchAxis::New]) });
        }
    }
    lanes.push(Lane::new(BatchAxis::New, [0]).editing(Edit::axes(operand, axes.iter().map(|axis| axis + 1))));
    Some(lanes)
}

pub fn arg_extreme(call: &Call) -> Option<Vec<Lane>> {
    let axis = call.axis("axis", 0)?;
    Some([unreduced(call, &[axis])?, vec![Lane::new(BatchAxis::New, [0]).shifting("axis", axis)]].concat())
}

pub fn dft(call: &Call) -> Option<Vec<Lane>> {
    let axis = match call.opset {
        ..20 => call.int("axis", 1),
        _ if call.has(2) => *call.numbers(2)?.first()?,
        _ => -2,
    };
    first_axis(call, &[0])
        .filter(|_| call.rank(0).and_then(|rank| from_front(axis, rank)).is_some_and(|axis| axis > 0))
}

/// `right` is the operand that has the second factor. The operands `per_row` may have a value for each row.
pub fn matmul(call: &Call, right: usize, per_row: &[usize]) -> Option<Vec<Lane>> {
    let (ranks, result) = ([call.rank(0)?, call.rank(right)?], call.result?);
    let is_quantized = !per_row.is_empty();
    let has_plain_scales = |at: usize| at == 0 || at == right || !call.has(at) || call.rank(at) <= Some(1);
    if !per_row.iter().all(|&at| call.is_single(at)) || !(0..call.operands.len()).all(has_plain_scales) {
        return None;
    }
    // A bias needs columns to lie along. A scale or a zero point for each column needs a matrix without a batch.
    let has_columns = (1..call.operands.len()).any(|at| at != right && !call.is_single(at));
    if (has_columns && ranks[1] == 1) || (has_columns && is_quantized && call.varies(right)) {
        return None;
    }
    let rank = ranks[0].max(ranks[1]).max(2);
    let stacked = |at| Lane::new(at, []).broadcasting(call, 0, at, rank)?.broadcasting(call, right, at, rank);
    let mut lanes = match ranks {
        [_, 1] => before_last(call, 1, &[0])?,
        [1, 2] => vec![Lane::new(BatchAxis::New, [0])],
        [1, _] => Vec::new(),
        _ => {
            let rows =
                Lane::new(BatchAxis::Axis(ranks[0].checked_sub(2)?), [0]).giving([BatchAxis::Axis(rank - 2)]);
            BatchAxis::all(rank - 2).map(stacked).chain([Some(rows)]).collect::<Option<_>>()?
        }
    };
    if ranks[1] > 1 && !is_quantized && call.operands.len() == 2 {
        lanes.push(
            Lane::new(BatchAxis::Axis(ranks[1] - 1), [right])
                .giving([BatchAxis::Axis(result.len().checked_sub(1)?)]),
        );
    }
    if ranks.contains(&1) {
        // A vector that gets a batch axis would be taken for a matrix, so it is made one.
        let take = |own: usize, after: usize| OperandLane {
            at: BatchAxis::New,
            added: (rank - own - after, after),
            broadcasts: true,
        };
        let is_column = ranks[1] == 1 && call.varies(right);
        let mut padded = Shape::from(result);
        if ranks[0] == 1 && call.varies(0) {
            padded.insert(padded.len().checked_sub((ranks[1] > 1).into())?, Size::ONE);
        }
        padded.extend(is_column.then_some(Size::ONE));
        let lane = Lane::new(BatchAxis::New, [])
            .with(0, take(ranks[0], 0))
            .with(right, take(ranks[1], is_column.into()));
        lanes.push(Lane { padded: Some(padded), ..lane });
    }
    Some(lanes)
}

pub fn fused_matmul(call: &Call) -> Option<Vec<Lane>> {
    let (left, rank) = (call.rank(0)?, call.result?.len());
    if call.int("transBatchA", 0) != 0 || call.int("transBatchB", 0) != 0 || left.min(call.rank(1)?) < 2 {
        return None;
    }
    let rows = BatchAxis::Axis(left - 2 + usize::from(call.int("transA", 0) != 0));
    let rows = Lane::new(rows, [0]).giving([BatchAxis::Axis(rank.checked_sub(2)?)]);
    let stacked = |at| Lane::new(at, []).broadcasting(call, 0, at, rank)?.broadcasting(call, 1, at, rank);
    BatchAxis::all(rank - 2).map(stacked).chain([Some(rows)]).collect()
}

/// The rows of the result, and its columns.
pub fn gemm(call: &Call, right: usize, bias: usize) -> Option<Vec<Lane>> {
    if call.rank(0)? != 2 || call.rank(right)? != 2 {
        return None;
    }
    let lane = |operand, flag, axis: usize| {
        let own = BatchAxis::Axis(axis ^ usize::from(call.int(flag, 0) != 0));
        Lane::new(own, [operand]).giving([BatchAxis::Axis(axis)]).broadcasting(
            call,
            bias,
            BatchAxis::Axis(axis),
            2,
        )
    };
    Some(vec![lane(0, "transA", 0)?, lane(right, "transB", 1)?])
}

pub fn einsum(call: &Call) -> Option<Vec<Lane>> {
    let equation = call.text("equation")?.replace(' ', "");
    let (given, result) = equation.split_once("->").map_or((&*equation, None), |(a, b)| (a, Some(b)));
    let once =
        given.chars().filter(|&letter| letter.is_ascii_alphabetic() && given.matches(letter).count() == 1);
    let dots = if given.contains("...") { "..." } else { "" };
    let result = result.map_or_else(|| dots.chars().chain(once.sorted()).collect(), str::to_owned);
    let terms = given.split(',').enumerate().map(|(at, term)| labels(term, call.rank(at)?));
    let terms: Vec<_> = terms.collect::<Option<_>>()?;
    let mut lanes = Vec::new();
    for (axis, label) in labels(&result, call.result?.len())?.into_iter().enumerate() {
        let places =
            terms.iter().map(|term| term.iter().positions(|&other| other == label).at_most_one().ok());
        if let Some(places) = places.collect::<Option<Vec<_>>>() {
            let takes = places.into_iter().enumerate().filter_map(|(operand, own)| Some((operand, own?)));
            lanes.push(takes.fold(Lane::new(BatchAxis::Axis(axis), []), |lane, (at, own)| {
                lane.taking(at, BatchAxis::Axis(own))
            }));
        }
    }
    if let Some(letter) = ('a'..='z').rev().find(|&letter| !equation.to_lowercase().contains(letter)) {
        let term = |(at, term)| if call.varies(at) { format!("{letter}{term}") } else { String::from(term) };
        let equation = format!("{}->{letter}{result}", given.split(',').enumerate().map(term).join(","));
        let lane = Lane::new(BatchAxis::New, (0..terms.len()).filter(|&at| call.varies(at)));
        lanes.push(lane.editing(Edit::Attribute("equation", AttributeValue::Text(equation.into()))));
    }
    Some(lanes)
}

/// For each axis its letter, or its place from the end of the ellipsis.
fn labels(term: &str, rank: usize) -> Option<Vec<Result<char, usize>>> {
    let (before, after) = term.split_once("...").unwrap_or((term, ""));
    let dots = (0..rank.checked_sub(before.len() + after.len())?).rev().map(Err);
    Some(before.chars().map(Ok).chain(dots).chain(after.chars().map(Ok)).collect())
}
