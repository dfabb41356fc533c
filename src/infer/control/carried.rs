//! The types of loop-carried values, as formulas in the number of the trip.
//!
//! They are guessed, and proved by induction: the guess for trip 0 covers the initial value, and a
//! walk of the body with the guess for one trip must give the guess for the next. A size that
//! fails is guessed anew: first constant, then growing evenly, then settled after the first trip.

use super::{
    exit::Exit,
    trial::{self, Checkpoint, Guard, Trial, avoid, remember_where, require_where},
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
pub struct Looping {
    pub node: NodeId,
    pub body: GraphRef,
    /// The body's inputs before and after the carried ones, and its outputs before them.
    pub before: Vec<Argument>,
    pub after: Vec<Argument>,
    pub skipped_outputs: usize,
    pub initial: Vec<Argument>,
    /// The symbol for the trips that have been made.
    pub trip: Size,
    /// The most trips that it makes, which may be unknown.
    pub limit: Size,
    /// Where it makes a first trip.
    pub guard: Guard,
}

/// The body, walked with types that hold on every trip.
pub struct Settled {
    pub trial: Trial,
    pub carried: Vec<Type>,
    pub results: Vec<Type>,
}

pub(super) fn trip_symbol(walk: &mut Walk, node: NodeId, limit: Size) -> Size {
    let bounds = Interval::new(0, (walk.knowledge.get_mut().facts.bounds(limit).hi - 1).max(0));
    walk.symbols.derived("trip", bounds, Source::Data { node, most: limit - 1 })
}

pub(super) fn settle(walk: &mut Walk, looping: &Looping) -> Settled {
    let (start, first_symbol) = (Checkpoint::of(walk), walk.symbols.mark());
    let runs = Guard::of(&[looping.guard.may, looping.trip.less_than(looping.limit)]).may;
    let mut carried = looping.initial.iter().map(|initial| initial.ty.clone()).collect_vec();
    let mut passes = 0;
    loop {
        let current = izip!(&looping.initial, &carried).map(|(initial, ty)| Argument {
            ty: ty.clone(),
            from_data: initial.from_data || *ty != initial.ty,
            source: initial.source,
        });
        let arguments = looping.before.iter().cloned().chain(current).chain(looping.after.iter().cloned());
        let arguments = arguments.map(|argument| with_named_sizes(walk, argument, looping.node)).collect();
        let trial = trial::run(walk, (looping.node, looping.body), arguments, runs, first_symbol);
        let (results, exit) = (walk.results(trial.scope), Exit::new(trial.symbols.clone()));
        let guess = |(ty, result): (&Type, &Type)| {
            ty.merge(&exit.hide(result), &|now, next| guess(now, next, looping.trip, &trial.facts))
        };
        let next = carried.iter().zip(&results[looping.skipped_outputs..]).map(guess).collect_vec();
        let changes_dtype = changed_dtype(&carried, &results[looping.skipped_outputs..]).is_some();
        // A looser guess would only hide a fault.
        let is_faulty = trial.fails() || changes_dtype || start.precedes_error(walk);
        if is_faulty || next == carried || passes > MAX_PASSES {
            walk.out.nodes[looping.node.index()].subgraphs.push((Role::LoopBody, trial.scope));
            return Settled { trial, carried, results };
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

fn with_named_sizes(walk: &mut Walk, mut argument: Argument, node: NodeId) -> Argument {
    if let Type::Tensor(Tensor { shape: Some(shape), .. }) = &mut argument.ty {
        for size in shape.iter_mut().filter(|size| !size.is_known()) {
            let source = Source::Lost { node, reason: "it changes from trip to trip" };
            *size = walk.symbols.derived(walk.out.op_type(node), Interval::at_least(0), source);
        }
    }
    argument
}

/// Exports what the body needs. Gives the carried values at the end, and what each trip gives
/// besides. `trips` is unknown if the data decides it.
pub(super) fn finish(
    walk: &mut Walk,
    looping: &Looping,
    Settled { trial, carried, results }: Settled,
    trips: Size,
    trace: &mut Trace,
) -> Checked<(Vec<Type>, Vec<Type>)> {
    let Looping { node, trip, guard, .. } = *looping;
    walk.out.scopes[trial.scope.0].trips = trips;
    let (finals, others) = results[looping.skipped_outputs..].split_at(carried.len());
    if let Some((at, (before, after))) = changed_dtype(&carried, finals) {
        return fail(
            Code::DtypeMismatch,
            format!("carries value {at} into its body as {before}, and gets {after} back"),
        );
    }
    let inner = trip.newest_symbol().map_or(trial.symbols.start, |trip| trip.order())..trial.symbols.end;
    let mut exit = Exit::new(inner);
    if trial.fails() {
        let initial = looping.initial.iter().map(|initial| initial.ty.clone()).collect();
        let others = others.iter().map(|ty| exit.hide(ty)).collect();
        return avoid(walk, node, guard, trial.faults).then_some((initial, others)).ok_or(Stop::FaultInside);
    }
    export_trips(walk, looping, &trial.requirements, trips, &exit, trace)?;
    let has_run = walk.knowledge.get_mut().facts.implies(guard.surely);
    let at = |ty: &Type, number: Size| ty.map_sizes(&|size| size.with(trip, number));
    let mut ends = Vec::new();
    for (initial, carried, last) in izip!(&looping.initial, &carried, finals) {
        let joined = match (trips.is_known(), has_run) {
            (true, true) => at(last, trips - 1),
            (true, false) if guard.may == Cond::False => initial.ty.clone(),
            (true, false) => at(carried, trips),
            (false, true) => last.clone(),
            (false, false) => carried.clone(),
        };
        let first = if has_run { last } else { &initial.ty };
        ends.push(exit.leave(&walk.symbols, &joined, [first, last], trace));
    }
    Ok((ends, others.to_vec()))
}

/// What each trip gives, stacked on a new axis.
pub(super) fn stacked(
    walk: &Walk,
    looping: &Looping,
    item: &Type,
    axis: usize,
    trips: Size,
    trace: &mut Trace,
) -> Type {
    let first_symbol = looping.trip.newest_symbol().map_or(0, |trip| trip.order());
    let mut exit = Exit::new(first_symbol..walk.symbols.mark());
    // All trips must give one shape, which nothing checks if it has sizes of their own.
    trace.unchecked |= !item.shape().is_some_and(|shape| shape.iter().all(|&size| exit.lets_out(size)));
    let Some(shape) = item.shape() else { return Tensor::unranked().of(item.dtype()).into() };
    let first = Type::from(Tensor::new(shape.iter().map(|size| size.with(looping.trip, Size::ZERO))));
    let mut shape =
        exit.leave(&walk.symbols, &first, [&first, &first], trace).shape().unwrap_or_default().to_vec();
    shape.insert(axis, trips);
    Tensor::new(shape).of(item.dtype()).into()
}

/// What every trip requires is surely needed for the first and the last.
fn export_trips(
    walk: &mut Walk,
    &Looping { trip, limit, guard, .. }: &Looping,
    requirements: &[Requirement],
    trips: Size,
    exit: &Exit,
    trace: &mut Trace,
) -> Checked<()> {
    for &Requirement { condition, node, certain } in requirements {
        for number in [Size::ZERO, trips - 1].into_iter().filter(|number| certain && number.is_known()) {
            let condition = condition.with(trip, number);
            if exit.lets_out_cond(condition) && !require_where(walk, guard.surely, condition, node) {
                return Err(Stop::FaultInside);
            }
        }
        let is_made = trip.less_than(if trips.is_known() { trips } else { limit });
        let may =
            if exit.lets_out_cond(condition) { guard.may } else { Guard::of(&[guard.may, is_made]).may };
        trace.unchecked |= !remember_where(walk, may, condition, node);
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
    match now == first {
        true if second != first => growing,
        false if now == growing && now != settling => settling,
        _ => Size::Unknown,
    }
}
