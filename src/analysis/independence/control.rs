//! Calls of functions, and control flow that both runs take alike.

use super::{
    fill::{Fill, Sign},
    site::{Results, attribute},
    state::{Cause, Separated, State, TrackedAxis},
    walk::Walk,
};
use crate::{
    diagnostic::NodeId,
    infer::{Role, ScopeId},
    model::AttributeValue,
    ops::{Op, batching::from_front},
    symbolic::Size,
};

/// How often a loop's body is walked until its carried states must have settled.
const MAX_ROUNDS: usize = 6;

pub fn apply(walk: &mut Walk, id: NodeId, operands: &[Option<State>]) -> Results {
    let (role, scope) = *walk.inference[id].subgraphs.first()?;
    let given = |from: usize| operands.iter().skip(from).flatten().cloned().collect::<Vec<_>>();
    let decided_by = match walk.inference.op(id) {
        Op::If => 1,
        Op::Loop => 2,
        _ => 0,
    };
    if let Some(state) = operands.iter().take(decided_by).flatten().find(|state| !state.is_same()) {
        return Some(vec![diverges(id, state); walk.inference[id].outputs.len()]);
    }
    match walk.inference.op(id) {
        _ if role == Role::Call => call(walk, id, scope, given(0)),
        Op::If => branch(walk, id),
        Op::Loop if walk.inference[scope].trips == Size::ZERO => Some(given(2)),
        Op::Loop => run_loop(walk, id, scope, given(2)),
        Op::Scan if walk.opset() >= 9 => scan(walk, id, scope, given(0)),
        _ => None,
    }
}

fn diverges(id: NodeId, condition: &State) -> State {
    State::Unknown(match condition {
        State::Unknown(cause) => *cause,
        _ => Cause::new(id, "is steered by a value that depends on the size, or on all that lies along it"),
    })
}

fn call(walk: &mut Walk, id: NodeId, body: ScopeId, arguments: Vec<State>) -> Results {
    let inference = walk.inference;
    let node = &inference.model[inference[id].node];
    let function =
        inference.model.functions.values().find(|x| x.name == node.op && x.body == inference[body].graph)?;
    let attributes = walk.attributes(id).into_owned();
    walk.calls.push((function, attributes));
    let results = walk.scope(body, arguments);
    walk.calls.pop();
    results
}

/// What holds of a value that has one state or the other.
fn either(id: NodeId, a: &State, b: &State) -> State {
    let differs = State::Unknown(Cause::new(id, "has the size at different places on different paths"));
    match (a, b) {
        (State::Separated(a), State::Separated(b)) => a.or(b).map_or(differs, State::from),
        (State::Measured, State::Measured) => State::Measured,
        (State::Unknown(_), _) => a.clone(),
        (_, State::Unknown(_)) => b.clone(),
        (State::Leaks(_), _) => a.clone(),
        (_, State::Leaks(_)) => b.clone(),
        _ => differs,
    }
}

fn branch(walk: &mut Walk, id: NodeId) -> Results {
    let inference = walk.inference;
    let mut branches = inference[id].subgraphs.iter().map(|&(_, scope)| walk.scope(scope, Vec::new()));
    let first = branches.next()??;
    let Some(second) = branches.next() else { return Some(first) };
    Some(first.iter().zip(&second?).map(|(a, b)| either(id, a, b)).collect())
}

/// Walks a body until the carried states hold on every trip. Gives those, and all of the body's outputs.
fn settle(
    walk: &mut Walk,
    id: NodeId,
    mut carried: Vec<State>,
    first_carried: usize,
    trip: impl Fn(&mut Walk, &[State]) -> Results,
) -> Option<(Vec<State>, Vec<State>)> {
    for _ in 0..MAX_ROUNDS {
        let outputs = trip(walk, &carried)?;
        let next = outputs.get(first_carried..first_carried + carried.len())?;
        let widened: Vec<State> = carried.iter().zip(next).map(|(a, b)| widen(a, either(id, a, b))).collect();
        let is_alike = |(a, b): (&State, &State)| match (a, b) {
            (State::Separated(a), State::Separated(b)) => a == b,
            _ => std::mem::discriminant(a) == std::mem::discriminant(b),
        };
        if carried.iter().zip(&widened).all(is_alike) {
            return Some((widened, outputs));
        }
        carried = widened;
    }
    None
}

/// Gives up bounds that have moved, since a counter's would never settle.
fn widen(before: &State, after: State) -> State {
    let (Some(old), Some(new)) = (before.apart(), after.apart()) else { return after };
    let fill = |region| match new.fill(region) {
        fill @ Fill::Between(..) if fill != old.fill(region) => Fill::Unsure(fill.sign()),
        fill => fill,
    };
    Separated::new(new.places.clone(), fill).map_or(after.clone(), State::from)
}

/// The state of a body's output once the trips are stacked on this axis.
fn stacked(id: NodeId, item: &State, axis: usize, trips: Option<TrackedAxis>) -> State {
    let stack = |apart: &Separated| {
        let shifted = apart.places.iter().map(|place| place.on(place.axis + usize::from(place.axis >= axis)));
        let own = apart.places.len();
        let places = shifted.chain(trips.map(|place| place.on(axis))).collect();
        Separated::new(places, |region| {
            if region.is_padded_at(own) { Fill::Wild } else { apart.fill(region.of_first(own)) }
        })
    };
    match item {
        State::Leaks(_) | State::Unknown(_) => item.clone(),
        _ => item
            .apart()
            .and_then(stack)
            .map_or(State::Unknown(Cause::new(id, "stacks what is not followed")), State::from),
    }
}

fn run_loop(walk: &mut Walk, id: NodeId, body: ScopeId, initial: Vec<State>) -> Results {
    let counters: [State; 2] =
        [Fill::Unsure(Sign::NonNegative), Fill::ONE].map(|x| Separated::same(x).into());
    let trip = |walk: &mut Walk, carried: &[State]| walk.scope(body, [&counters[..], carried].concat());
    let (mut results, outputs) = settle(walk, id, initial, 1, trip)?;
    if !outputs.first()?.is_same() {
        return Some(vec![diverges(id, &outputs[0]); outputs.len()]);
    }
    let items = &outputs[1 + results.len()..];
    results.extend(items.iter().map(|item| stacked(id, item, 0, None)));
    Some(results)
}

/// A Scan may also run along the size: without states it is a map, and forwards it meets the padding last.
fn scan(walk: &mut Walk, id: NodeId, body: ScopeId, mut initial: Vec<State>) -> Results {
    let (inference, attributes) = (walk.inference, walk.attributes(id));
    let listed = |name, at: usize| match attribute(inference, &attributes, name) {
        Some(AttributeValue::Ints(all)) => all.get(at).copied().unwrap_or(0),
        _ => 0,
    };
    let AttributeValue::Int(count) = attribute(inference, &attributes, "num_scan_inputs")? else {
        return None;
    };
    let kept = initial.len().checked_sub(usize::try_from(count).ok()?)?;
    let (mut slices, mut trips) = (Vec::new(), None);
    for (nth, state) in initial.split_off(kept).into_iter().enumerate() {
        let shape = walk.sizes.shape((*inference[id].inputs.get(kept + nth)?)?)?;
        let axis = from_front(listed("scan_input_axes", nth), shape.len())?;
        let apart = match &state {
            State::Unknown(_) => return Some(vec![state; inference[id].outputs.len()]),
            _ => state.apart()?,
        };
        slices.push(State::from(match apart.places[..] {
            [place]
                if place.axis == axis
                    && place.is_whole(&shape)
                    && listed("scan_input_directions", nth) == 0 =>
            {
                trips = Some(TrackedAxis::whole(axis, place.length));
                Separated::same(apart.real())
            }
            _ => apart.moved(|x| (x.axis != axis).then(|| x.on(x.axis - usize::from(x.axis > axis))))?,
        }));
    }
    if trips.is_some() && kept > 0 && !walk.sizes.is_padding {
        return None;
    }
    let trip = |walk: &mut Walk, carried: &[State]| walk.scope(body, [carried, &slices[..]].concat());
    let (mut results, outputs) = settle(walk, id, initial, 0, trip)?;
    if trips.is_some() {
        results.fill(State::Unknown(Cause::new(id, "takes its last state after the padding")));
    }
    for (nth, item) in outputs[kept..].iter().enumerate() {
        let output = (*inference[id].outputs.get(kept + nth)?)?;
        let axis = from_front(listed("scan_output_axes", nth), walk.sizes.shape(output)?.len())?;
        if trips.is_some() && listed("scan_output_directions", nth) != 0 {
            return None;
        }
        results.push(stacked(id, item, axis, trips));
    }
    Some(results)
}
