//! Loop: as many trips as its count and its condition allow.

use super::{
    arguments,
    boundary::Boundary,
    carried::{Fixpoint, LoopNode, find_fixpoint, finish, stacked, trip_symbol},
    read, subgraph,
    trial::Guard,
    truth,
};
use crate::{
    diagnostic::Code,
    infer::{
        visit::Site,
        walk::{Argument, Walk},
    },
    model::Declared,
    ops::{Node, Outputs, Trace, fail},
    symbolic::{Cond, Size},
    tensor::{DType, Element, Tensor},
};

pub(super) fn run_loop(walk: &mut Walk, site: &Site, trace: &mut Trace) -> Outputs {
    let initial = arguments(walk, site, 2);
    let (body, count, enters) = read(walk, site, trace, |node| {
        if node.output_count() < initial.len() {
            return fail(
                Code::BadArity,
                format!("has fewer outputs than its {} carried values", initial.len()),
            );
        }
        let body = subgraph(node, "body", 2 + initial.len(), 1 + node.output_count())?;
        let count = node.has(0).then(|| node.scalar(0)).transpose()?;
        let count = count.map(|count| node.simplify(count.size().max(0)));
        Ok((body, count, node.has(1).then(|| truth(node, 1)).transpose()?))
    })?;
    let limit = count.unwrap_or(Size::Unknown);
    let trip = trip_symbol(walk, site.id, limit);
    let fed = walk.model[body].fed_inputs(2 + initial.len());
    // A body may declare the trip number and the condition as lists of one element.
    let single = |at: usize, dtype: DType, value: Size| {
        let is_list = matches!(&fed[at].declared, Declared::Tensor(_, Some(x)) if x.len() == 1);
        let tensor = Tensor::new(is_list.then_some(Size::ONE)).of(dtype);
        Argument::of(tensor.with_elements([Element::Int(value)]).into())
    };
    let has_count = count.map_or(Cond::True, |count| count.at_least(1));
    let loop_node = LoopNode {
        node: site.id,
        body,
        before: vec![single(0, DType::Int64, trip), single(1, DType::Bool, Size::ONE)],
        after: Vec::new(),
        skipped_outputs: 1,
        initial,
        trip,
        limit,
        guard: Guard::of(&[has_count, enters.unwrap_or(Cond::True)]),
    };
    let fixpoint = find_fixpoint(walk, &loop_node);
    let trips = walk.knowledge.get_mut().facts.simplify(trips(&loop_node, &fixpoint, count, enters));
    let (finals, items) = finish(walk, &loop_node, fixpoint, trips, trace)?;
    let rows =
        if trips.is_known() { trips } else { trace.data_size(loop_node.guard.must.select(1, 0), limit) };
    if items.iter().any(|item| item.shape() != Some(&[])) {
        walk.inspect(site, |node| note_empty_stacks(node, rows));
    }
    let is_disputed = walk.options.conservative && !walk.knowledge.get_mut().facts.implies(rows.at_least(1));
    let stacks = items.iter().map(|item| {
        if is_disputed && item.shape() != Some(&[]) {
            Tensor::unranked().of(item.dtype()).into()
        } else {
            stacked(walk, &loop_node, item, 0, rows, trace)
        }
    });
    Ok(finals.into_iter().chain(stacks).collect())
}

/// Warns or assumes where the loop may make no trip: ONNX Runtime then takes the items' shape from the
/// body's declaration.
fn note_empty_stacks(node: &Node, rows: Size) {
    if rows == Size::ZERO {
        node.warn(Code::RuntimesDiffer, "makes no trip, and ONNX Runtime then gives its stacks other shapes");
    } else if !node.proves(rows.at_least(1)) {
        node.trust("after no trip, a Loop's empty stacks have the shape of the items that it would give");
    }
}

/// The number of trips, unless the data decides it.
fn trips(
    loop_node: &LoopNode,
    Fixpoint { trial, results, .. }: &Fixpoint,
    count: Option<Size>,
    enters: Option<Cond>,
) -> Size {
    if trial.fails() || loop_node.guard.may == Cond::False {
        return Size::ZERO;
    }
    let flag = results[0].as_tensor().and_then(Tensor::sole_element).map_or(Size::Unknown, Element::size);
    let goes_on = trial.facts.simplify_cond(!flag.equals(0));
    let made = match (goes_on, enters) {
        (Cond::True, _) => count,
        // Without its condition input, a Loop ignores the body's by the specification, but not in ONNX Runtime.
        (_, None) => None,
        _ if !Boundary::new(trial.symbols.clone()).is_outer_cond(goes_on) => None,
        _ => loop_node
            .trip
            .as_symbol()
            .and_then(|trip| goes_on.first_failure(trip, count.map(|count| count - 1)))
            .map(|last| last + 1),
    };
    enters.unwrap_or(Cond::True).select(made.unwrap_or(Size::Unknown), 0)
}
