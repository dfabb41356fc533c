//! How each constant is computed. A program outlives the editor, so that a large result need not be held:
//! it is computed again when the model is written.

use crate::{
    model::{Weight, WeightError},
    ops::evaluate::Task,
    tensor::array::Array,
};
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

/// The most bytes that are held at once for later steps.
const MAX_LIVE_BYTES: usize = 4 * Array::MAX_BYTES;

/// The place of a constant in its program. Operands come before their readers.
pub type Slot = usize;

pub enum Source {
    Weight(Weight),
    Array(Array),
    Node(Box<Task>, SmallVec<[Option<Slot>; 2]>),
}

#[derive(Default)]
pub struct Program(pub Vec<Source>);

impl Program {
    pub fn operands(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        let operands = if let Source::Node(_, operands) = &self.0[slot] { &operands[..] } else { &[] };
        operands.iter().copied().flatten()
    }

    pub fn is_computed(&self, slot: Slot) -> bool {
        matches!(self.0[slot], Source::Node(..))
    }

    /// Computes the wanted constants. `report` sees the result of each node that has its operands.
    pub fn run(
        &self,
        wanted: &[Slot],
        mut report: impl FnMut(Slot, Option<&Array>),
    ) -> Result<(), WeightError> {
        let order = self.order(wanted);
        let mut readers = HashMap::<Slot, usize>::default();
        for operand in order.iter().flat_map(|&slot| self.operands(slot)) {
            *readers.entry(operand).or_default() += 1;
        }
        let (mut live, mut live_bytes) = (HashMap::<Slot, Array>::default(), 0);
        for slot in order {
            let result = match &self.0[slot] {
                Source::Weight(weight) => read(weight)?,
                Source::Array(array) => Some(array.clone()),
                Source::Node(..) if !self.operands(slot).all(|operand| live.contains_key(&operand)) => None,
                Source::Node(task, operands) => {
                    let operands: Vec<_> = operands.iter().map(|&slot| live.get(&slot?).cloned()).collect();
                    let result = if live_bytes <= MAX_LIVE_BYTES { task.evaluate(&operands) } else { None };
                    report(slot, result.as_ref());
                    result
                }
            };
            for operand in self.operands(slot) {
                let left = readers.entry(operand).or_insert(1);
                *left -= 1;
                if *left == 0 {
                    live_bytes -= live.remove(&operand).map_or(0, |array| array.bytes().len());
                }
            }
            if let Some(result) = result.filter(|_| readers.contains_key(&slot)) {
                live_bytes += result.bytes().len();
                live.insert(slot, result);
            }
        }
        Ok(())
    }

    /// What the wanted constants need, depth first, so that few results are held at once.
    fn order(&self, wanted: &[Slot]) -> Vec<Slot> {
        let (mut order, mut seen) = (Vec::new(), HashSet::default());
        let mut stack: Vec<_> = wanted.iter().rev().map(|&slot| (slot, false)).collect();
        while let Some((slot, has_operands)) = stack.pop() {
            if has_operands {
                order.push(slot);
            } else if seen.insert(slot) {
                stack.push((slot, true));
                let first = stack.len();
                stack.extend(self.operands(slot).map(|operand| (operand, false)));
                // The stored ones are read last.
                stack[first..].sort_by_key(|&(operand, _)| self.is_computed(operand));
            }
        }
        order
    }
}

fn read(weight: &Weight) -> Result<Option<Array>, WeightError> {
    let dims: Vec<_> = weight.dims().iter().map(|&size| size as usize).collect();
    Ok(Array::new(weight.dtype(), &dims, weight.read()?.into()))
}
