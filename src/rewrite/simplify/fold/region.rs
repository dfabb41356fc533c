//! The values that are computed from stored tensors alone, and what evaluating them has shown.

use super::{
    program::{Program, Slot, Source},
    reasons::Reason,
};
use crate::{
    diagnostic::NodeId,
    model::{Weight, WeightError},
    rewrite::editor::{NodeKey, ValueKey},
    tensor::array::Array,
};
use foldhash::{HashMap, HashSet};
use std::sync::Arc;

/// Results are held until they take this many bytes. Further ones are computed again while they are written.
const MAX_HELD: usize = 32 << 20;
/// The greatest error of a stored result, as a share of its greatest element.
const TOLERANCE: f64 = 1e-4;
/// The same for floats of 16 bits, where the last bits may change.
const HALF_TOLERANCE: f64 = 1.0 / 128.0;

pub struct Constant {
    pub value: ValueKey,
    pub visit: Option<NodeId>,
    /// 0 until it is evaluated, if the elements of an operand decide it.
    pub bytes: u64,
    pub readers: u32,
    /// Whether the model shows it, or a node outside the region reads it.
    pub is_read_outside: bool,
    /// Why there is no result, neither for this constant nor for those that follow from it.
    pub failure: Option<Reason>,
    /// Why the result must not be stored.
    pub objection: Option<Reason>,
    /// Whether its last bits can change a later result by much more.
    pub is_sensitive: bool,
    pub is_inexact: bool,
    /// Whether a node outside the region divides by it.
    pub is_divisor: bool,
    pub is_evaluated: bool,
}

pub struct Region {
    pub program: Arc<Program>,
    /// By their slots.
    pub constants: Vec<Constant>,
    /// The nodes of constants that are not in the region.
    pub refused: HashMap<NodeKey, Reason>,
    /// The first weight that a node needs and that is absent.
    pub unreadable: Option<WeightError>,
    held: HashMap<Slot, Array>,
    held_bytes: usize,
}

impl Region {
    pub fn new(program: Program, constants: Vec<Constant>) -> Self {
        let (refused, held) = Default::default();
        Self { program: program.into(), constants, refused, unreadable: None, held, held_bytes: 0 }
    }

    /// Computes those of the constants that have not been yet. Tells whether there were any.
    pub fn evaluate(&mut self, wanted: &[Slot], fuses: bool) -> Result<bool, WeightError> {
        let new: Vec<_> = wanted.iter().copied().filter(|&slot| !self.constants[slot].is_evaluated).collect();
        let is_wanted: HashSet<_> = new.iter().copied().collect();
        self.program.run(&new, |slot, result| {
            let constant = &mut self.constants[slot];
            let Some(result) = result else {
                constant.failure = Some(Reason::NoSureResult);
                return;
            };
            constant.bytes = result.bytes().len() as u64;
            constant.is_inexact = !result.is_exact();
            if constant.is_inexact && !is_close(result, fuses) {
                constant.objection = Some(Reason::Rounding);
            }
            // A runtime refuses to load an integer divisor of 0.
            if constant.is_divisor && (0..result.count()).any(|at| result.int(at) == Some(0)) {
                constant.objection = Some(Reason::NoSureResult);
            }
            if is_wanted.contains(&slot) && self.held_bytes + result.bytes().len() <= MAX_HELD {
                self.held_bytes += result.bytes().len();
                self.held.insert(slot, result.clone());
            }
        })?;
        for &slot in &new {
            self.constants[slot].is_evaluated = true;
        }
        Ok(!new.is_empty())
    }

    /// The elements of a constant that has been evaluated.
    pub fn weight(&self, slot: Slot, name: &str) -> Result<Weight, WeightError> {
        let signed = |dims: &[usize]| dims.iter().map(|&size| size as i64).collect::<Vec<_>>();
        if let (None, Source::Node(task, _)) = (self.held.get(&slot), &self.program.0[slot])
            && let Some(dims) = &task.dims
        {
            let (program, own_name) = (self.program.clone(), name.to_owned());
            let compute = move || Ok(computed(&program, slot, &own_name)?.bytes().clone());
            return Weight::computed(name, task.dtype, &signed(dims), compute);
        }
        let array = self.held.get(&slot).cloned().map_or_else(|| computed(&self.program, slot, name), Ok)?;
        Weight::from_bytes(name, array.dtype(), &signed(array.dims()), array.bytes().clone())
    }
}

fn computed(program: &Program, wanted: Slot, name: &str) -> Result<Array, WeightError> {
    let mut found = None;
    program.run(&[wanted], |slot, result| {
        if slot == wanted {
            found = result.cloned();
        }
    })?;
    found.ok_or_else(|| WeightError::new(name, "the weights that it is computed from have changed"))
}

fn is_close(result: &Array, fuses: bool) -> bool {
    let tolerance = if fuses && result.dtype().bits() == Some(16) { HALF_TOLERANCE } else { TOLERANCE };
    let magnitude = result.magnitude();
    magnitude.error <= tolerance * magnitude.value
}
