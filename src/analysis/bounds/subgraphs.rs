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

/// How many nodes of loops are visited again, in all, to estimate how their states grow.
pub const MAX_REPEATS: usize = 1 << 18;
/// What estimates take for a number of trips that is not fixed.
const ASSUMED_TRIPS: i64 = 16;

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

    /// Gives the bounds of the loop's results. A state has no range, and its estimate is that of its greatest trip.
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
        let mut trips_left = scope.trips.as_int().unwrap_or(ASSUMED_TRIPS);
        loop {
            let mut results = self.enter(body, &arguments)?;
            // A Loop's first output is its condition.
            results.drain(..usize::from(is_loop).min(results.len()));
            let mut has_grown = false;
            for (state, result) in arguments[states.clone()].iter_mut().zip(&results) {
                has_grown |=
                    result.typical.peak > state.typical.peak || result.typical.rms > state.typical.rms;
                *state = Bounds { varies: true, ..Bounds::unbounded(state.typical.join(result.typical)) };
            }
            trips_left -= 1;
            self.repeats_left = self.repeats_left.saturating_sub(scope.nodes.len() + 1);
            if !has_grown || trips_left <= 0 || self.repeats_left == 0 {
                for (result, &initial) in results.iter_mut().zip(&initial) {
                    *result = result.join(initial);
                }
                return Ok(results);
            }
        }
    }
}
