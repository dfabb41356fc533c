//! The types of loop-carried values, as formulas in the number of the trip.
//!
//! The sizes are guessed, and proved by induction: the guess for trip 0 covers the initial value, and a
//! walk of the body with the guess for one trip must give the guess for the next. A size that
//! fails is guessed anew: first constant, then growing evenly, then fixed after the first trip.

use super::{
    boundary::Boundary,
    trial::{self, Checkpoint, Guard, Trial, record_conditional, require_not_taken, require_where},
};
use crate::{
    diagnostic::{Code, NodeId},
    infer::{
        Role, Source,
        walk::{Argument, Walk},
    },
    model::GraphRef,
    ops::{Checked, Requirement, Stop, Trace, fail},
    symbolic::{Cond, Facts, Interval, Size},
    tensor::{DType, Tensor, Type},
};
use itertools::{Itertools, izip};

/// Passes over a body after which only the dtypes of the carried values are kept.
const MAX_PASSES: usize = 8;

/// A node that runs its body once per trip.
pub struct LoopNode {
    pub node: NodeId,
    pub body: GraphRef,
    /// The body's inputs before the carried ones.
    pub before: Vec<Argument>,
    /// The body's inputs after the carried ones.
    pub after: Vec<Argument>,
    /// How many of the body's outputs come before the carried ones.
    pub skipped_outputs: usize,
    /// The carried values before the first trip.
    pub initial: Vec<Argument>,
    /// The symbol for the number of trips so far.
    pub trip: Size,
    /// The most trips that the node makes, which may be unknown.
    pub limit: Size,
    /// Where the node makes a first trip.
    pub guard: Guard,
}

/// The body, walked with types that hold on every trip.
pub struct Fixpoint {
    pub trial: Trial,
    pub carried: Vec<Type>,
    pub results: Vec<Type>,
}

pub(super) fn trip_symbol(walk: &mut Walk, node: NodeId, limit: Size) -> Size {
    let bounds = Interval::new(0, (walk.knowledge.get_mut().facts.bounds(limit).hi - 1).max(0));
    walk.symbols.derived("trip", bounds, Source::Data { node, most: limit - 1 })
}

/// Walks the body with ever looser guesses for the carried types, until a trip preserves them.
pub(super) fn find_fixpoint(walk: &mut Walk, loop_node: &LoopNode) -> Fixpoint {
    let (start, first_symbol) = (Checkpoint::of(walk), walk.symbols.next_order());
    let runs = Guard::of(&[loop_node.guard.may, loop_node.trip.less_than(loop_node.limit)]).may;
    let mut carried = loop_node.initial.iter().map(|initial| initial.ty.clone()).collect_vec();
    let mut passes = 0;
    loop {
        let current = izip!(&loop_node.initial, &carried).map(|(initial, ty)| Argument {
            ty: ty.clone(),
            from_data: initial.from_data || *ty != initial.ty,
            source: initial.source,
        });
        let arguments =
            loop_node.before.iter().cloned().chain(current).chain(loop_node.after.iter().cloned());
        let arguments = arguments.map(|argument| with_named_sizes(walk, argument, loop_node.node)).collect();
        let trial = trial::run(walk, (loop_node.node, loop_node.body), arguments, runs, first_symbol);
        let (results, boundary) = (walk.results(trial.scope), Boundary::new(trial.symbols.clone()));
        let guess = |(ty, result): (&Type, &Type)| {
            ty.merge(&boundary.hide(result), &|now, next| guess(now, next, loop_node.trip, &trial.facts))
        };
        let next = carried.iter().zip(&results[loop_node.skipped_outputs..]).map(guess).collect_vec();
        let changes_dtype = changed_dtype(&carried, &results[loop_node.skipped_outputs..]).is_some();
        // A looser guess would only hide a fault.
        let is_faulty = trial.fails() || changes_dtype || start.precedes_error(walk);
        if is_faulty || next == carried || passes > MAX_PASSES {
            walk.out.nodes[loop_node.node.index()].subgraphs.push((Role::LoopBody, trial.scope));
            return Fixpoint { trial, carried, results };
        }
        passes += if walk.budget.affords(0) { 1 } else { MAX_PASSES + 1 };
        let bare = |ty: &Type| ty.dtype().map_or(Type::Unknown, |dtype| Tensor::unranked().of(dtype).into());
        carried = if passes > MAX_PASSES { next.iter().map(bare).collect() } else { next };
        start.roll_back(walk);
    }
}

/// The number of the first carried value that a trip gives another dtype, with both dtypes.
fn changed_dtype(carried: &[Type], results: &[Type]) -> Option<(usize, (DType, DType))> {
    let dtypes = carried.iter().zip(results).map(|(before, after)| before.dtype().zip(after.dtype()));
    dtypes.enumerate().find_map(|(at, pair)| Some((at, pair.filter(|(before, after)| before != after)?)))
}

/// Gives a symbol to each unknown size of an argument.
fn with_named_sizes(walk: &mut Walk, mut argument: Argument, node: NodeId) -> Argument {
    if let Type::Tensor(Tensor { shape: Some(shape), .. }) = &mut argument.ty {
        for size in shape.iter_mut().filter(|size| !size.is_known()) {
            let source = Source::Lost { node, reason: "it changes from trip to trip" };
            *size = walk.symbols.derived(walk.out.op_type(node), Interval::at_least(0), source);
        }
    }
    argument
}

/// Exports the body's requirements. Returns the final types of the carried values, and the types of the
/// body's other outputs. `trips` is unknown if the data decides it.
pub(super) fn finish(
    walk: &mut Walk,
    loop_node: &LoopNode,
    Fixpoint { trial, carried, results }: Fixpoint,
    trips: Size,
    trace: &mut Trace,
) -> Checked<(Vec<Type>, Vec<Type>)> {
    let LoopNode { node, trip, guard, .. } = *loop_node;
    walk.out.scopes[trial.scope.0].trips = trips;
    let (finals, others) = results[loop_node.skipped_outputs..].split_at(carried.len());
    if let Some((at, (before, after))) = changed_dtype(&carried, finals) {
        return fail(
            Code::DtypeMismatch,
            format!("carries value {at} into its body as {before}, and gets {after} back"),
        );
    }
    let inner = trip.newest_symbol().map_or(trial.symbols.start, |trip| trip.order())..trial.symbols.end;
    let mut boundary = Boundary::new(inner);
    if trial.fails() {
        let initial = loop_node.initial.iter().map(|initial| initial.ty.clone()).collect();
        let others = others.iter().map(|ty| boundary.hide(ty)).collect();
        if !require_not_taken(walk, node, guard, trial.faults) {
            return Err(Stop::FaultInside);
        }
        return Ok((initial, others));
    }
    export_trips(walk, loop_node, &trial.requirements, trips, &boundary, trace)?;
    let has_run = walk.knowledge.get_mut().facts.implies(guard.must);
    let at = |ty: &Type, number: Size| ty.map_sizes(&|size| size.with(trip, number));
    let mut ends = Vec::new();
    for (initial, carried, last) in izip!(&loop_node.initial, &carried, finals) {
        let joined = match (trips.is_known(), has_run) {
            (true, true) => at(last, trips - 1),
            (true, false) if guard.may == Cond::False => initial.ty.clone(),
            (true, false) => at(carried, trips),
            (false, true) => last.clone(),
            (false, false) => carried.clone(),
        };
        let first = if has_run { last } else { &initial.ty };
        ends.push(boundary.export_type(&walk.symbols, &joined, [first, last], trace));
    }
    Ok((ends, others.to_vec()))
}

/// The type of a scan output: the `item` of each trip, stacked on a new axis.
pub(super) fn stacked(
    walk: &Walk,
    loop_node: &LoopNode,
    item: &Type,
    axis: usize,
    trips: Size,
    trace: &mut Trace,
) -> Type {
    let first_symbol = loop_node.trip.newest_symbol().map_or(0, |trip| trip.order());
    let mut boundary = Boundary::new(first_symbol..walk.symbols.next_order());
    // All trips must give one shape, which nothing checks if it has sizes of their own.
    trace.unchecked |= !item.shape().is_some_and(|shape| shape.iter().all(|&size| boundary.is_outer(size)));
    let Some(shape) = item.shape() else { return Tensor::unranked().of(item.dtype()).into() };
    let first = Type::from(Tensor::new(shape.iter().map(|size| size.with(loop_node.trip, Size::ZERO))));
    let mut shape = boundary
        .export_type(&walk.symbols, &first, [&first, &first], trace)
        .shape()
        .unwrap_or_default()
        .to_vec();
    shape.insert(axis, trips);
    Tensor::new(shape).of(item.dtype()).into()
}

/// Exports what every trip requires. It is certainly needed for the first trip and the last.
fn export_trips(
    walk: &mut Walk,
    &LoopNode { trip, limit, guard, .. }: &LoopNode,
    requirements: &[Requirement],
    trips: Size,
    boundary: &Boundary,
    trace: &mut Trace,
) -> Checked<()> {
    for &Requirement { condition, node, certain } in requirements {
        for number in [Size::ZERO, trips - 1].into_iter().filter(|number| certain && number.is_known()) {
            let condition = condition.with(trip, number);
            if boundary.is_outer_cond(condition) && !require_where(walk, guard.must, condition, node) {
                return Err(Stop::FaultInside);
            }
        }
        let is_made = trip.less_than(if trips.is_known() { trips } else { limit });
        let may =
            if boundary.is_outer_cond(condition) { guard.may } else { Guard::of(&[guard.may, is_made]).may };
        trace.unchecked |= !record_conditional(walk, may, condition, node);
    }
    Ok(())
}

/// The next guess for a size that goes into a trip as `now` and comes out as `next`.
fn guess(now: Size, next: Size, trip: Size, facts: &Facts) -> Size {
    let expected = now.with(trip, trip + 1);
    if !now.is_known() || facts.implies(expected.equals(next)) {
        return now;
    }
    let (first, second) = (now.with(trip, Size::ZERO), next.with(trip, Size::ZERO));
    let growing = first + (second - first) * trip;
    let settling = trip.equals(0).select(first, second);
    if now == first {
        if second == first { Size::Unknown } else { growing }
    } else if now == growing && now != settling {
        settling
    } else {
        Size::Unknown
    }
}
