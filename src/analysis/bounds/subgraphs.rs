//! Carries bounds into and out of branches, loops and functions.

use super::Walk;
use crate::{
    diagnostic::NodeId,
    infer::{Role, ScopeId, ValueId},
    model::{AttributeValue, WeightError},
    ops::{
        Op,
        bounds::{ASSUMED_SIZE, Bounds, Range, Scale},
    },
};

/// How many nodes of loops are visited again, in all, to estimate how their states grow or fade.
pub const MAX_REPEATS: usize = 1 << 20;
/// What estimates take for a number of trips that is not fixed.
const ASSUMED_TRIPS: i64 = 16;

struct Trips {
    body: ScopeId,
    /// The positions of the states among the body's inputs.
    states: std::ops::Range<usize>,
    is_loop: bool,
}

fn grow(state: Scale, result: Scale) -> Option<Scale> {
    (result.peak > state.peak || result.rms > state.rms).then(|| state.join(result))
}

/// A state that starts as zeros has to be filled before it can fade.
fn fade(state: Scale, result: Scale) -> Option<Scale> {
    (result.rms > 0.0 && (result.rms < state.rms || state.rms == 0.0)).then_some(result)
}

impl Walk<'_> {
    pub(super) fn node_with_subgraphs(&mut self, id: NodeId) -> Result<(), WeightError> {
        let visit = &self.inference[id];
        let mut results: Vec<Bounds> = Vec::new();
        for &(role, scope) in &visit.subgraphs {
            let own = match role {
                Role::LoopBody => self.repeat(id, scope)?,
                Role::Branch(_) => self.enter(scope, &[])?,
                Role::Call => self.enter(scope, &self.bounds_of_all(&visit.inputs))?,
            };
            results = if results.is_empty() {
                own
            } else {
                results.iter().zip(own).map(|(a, b)| a.join(b)).collect()
            };
        }
        let is_choice = !visit.operator.is(Op::Other);
        for (output, bounds) in visit.outputs.iter().zip(results) {
            // An envelope names a tensor of this one run of the subgraph.
            let bounds = Bounds { varies: bounds.varies || is_choice, ..bounds.shuffled() };
            if let Some(output) = *output {
                self.define(output, bounds);
            }
        }
        Ok(())
    }

    fn bounds_of(&self, value: Option<ValueId>) -> Bounds {
        value.map_or(Bounds::unbounded(Scale::normal(1.0)), |value| self.bounds[value.index()])
    }

    fn bounds_of_all(&self, values: &[Option<ValueId>]) -> Vec<Bounds> {
        values.iter().map(|&value| self.bounds_of(value)).collect()
    }

    /// Gives the bounds of the subgraph's outputs.
    fn enter(&mut self, id: ScopeId, arguments: &[Bounds]) -> Result<Vec<Bounds>, WeightError> {
        let inference = self.inference;
        let declared = &inference.model[inference[id].graph].inputs;
        for &input in &inference[id].inputs {
            let at = declared.iter().position(|x| x.name == inference[input].name);
            if let Some(&argument) = at.and_then(|at| arguments.get(at)) {
                self.define(input, argument);
            }
        }
        self.scope(id)?;
        Ok(self.bounds_of_all(&inference[id].outputs))
    }

    /// Gives the bounds of the loop's results. A state has no range, and its peak is that of its greatest trip.
    fn repeat(&mut self, id: NodeId, body: ScopeId) -> Result<Vec<Bounds>, WeightError> {
        let (visit, scope) = (&self.inference[id], &self.inference[body]);
        let count = self.inference.model[scope.graph].inputs.len();
        // The operands line up with the body's inputs from the back: Scan 8 has one more in front.
        let mut arguments = self.bounds_of_all(&visit.inputs[visit.inputs.len().saturating_sub(count)..]);
        arguments.resize(count, self.bounds_of(None));
        for argument in &mut arguments {
            *argument = Bounds { varies: true, ..argument.shuffled() };
        }
        let is_loop = visit.operator.is(Op::Loop);
        let states = match self.attribute(id, "num_scan_inputs") {
            Some(AttributeValue::Int(scanned)) => 0..count.saturating_sub(scanned as usize),
            _ if is_loop => count.min(2)..count,
            _ => 0..0,
        };
        if let Some(trip) = arguments.first_mut().filter(|_| is_loop) {
            let range = Range::of_size(scope.trips, &self.facts).with_zero().clamp(Range::NOT_NEGATIVE);
            *trip = Bounds { varies: true, ..Bounds::new(range, Scale::normal(ASSUMED_SIZE)) };
        }
        let initial = arguments[states.clone()].to_vec();
        for state in &mut arguments[states.clone()] {
            *state = Bounds { varies: true, ..Bounds::unbounded(state.typical) };
        }
        let trips = Trips { body, states, is_loop };
        // The fading goes first, so that the body is left with the bounds of its greatest trip.
        let faded = if self.repeats_left > MAX_REPEATS / 2 {
            self.follow(&trips, arguments.clone(), fade)?
        } else {
            Vec::new()
        };
        let mut results = self.follow(&trips, arguments, grow)?;
        for (at, (result, &initial)) in results.iter_mut().zip(&initial).enumerate() {
            let last = faded.get(at).map(|last| last.typical.rms).filter(|_| scope.trips.as_int().is_some());
            *result = result.join(initial);
            if let Some(rms) = last.filter(|&rms| rms > 0.0 && rms < initial.typical.rms) {
                result.typical = Scale { least: result.typical.least.min(rms), rms, ..result.typical };
            }
        }
        Ok(results)
    }

    /// Gives the results of the last trip. `step` gives a state's next estimate, or `None` if that stays.
    fn follow(
        &mut self,
        trips: &Trips,
        mut arguments: Vec<Bounds>,
        step: fn(Scale, Scale) -> Option<Scale>,
    ) -> Result<Vec<Bounds>, WeightError> {
        let scope = &self.inference[trips.body];
        let mut trips_left = scope.trips.as_int().unwrap_or(ASSUMED_TRIPS);
        // One loop may take a quarter of what is left, so that its growth and other loops get their turn.
        let reserve = self.repeats_left - self.repeats_left / 4;
        loop {
            let mut results = self.enter(trips.body, &arguments)?;
            // A Loop's first output is its condition.
            results.drain(..usize::from(trips.is_loop).min(results.len()));
            let mut has_moved = false;
            for (state, result) in arguments[trips.states.clone()].iter_mut().zip(&results) {
                if let Some(next) = step(state.typical, result.typical) {
                    *state = Bounds { varies: true, ..Bounds::unbounded(next) };
                    has_moved = true;
                }
            }
            trips_left -= 1;
            self.repeats_left = self.repeats_left.saturating_sub(scope.nodes.len() + 1);
            if !has_moved || trips_left <= 0 || self.repeats_left <= reserve {
                return Ok(results);
            }
        }
    }
}
