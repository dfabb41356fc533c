//! What ONNX Runtime refuses on the CPU beyond an operator's schema and shape rule.
//!
//! An operator's entry names up to two checks. A *load check* repeats what the runtime asks of every node
//! on loading, even in a branch that is never taken. Of its operands it may use dtypes, ranks and stored
//! elements. A *run check* repeats what the kernel asks of each call. Where a shape rule has the sizes at
//! hand, it calls [`Node::kernel_needs`] itself.
//!
//! | call | code | who refuses |
//! |---|---|---|
//! | [`Node::kernel_needs`] | `kernel-refuses` | this runtime's CPU kernel alone |
//! | [`Node::standard_needs`] | `schema-shape` | ONNX's own shape inference, which the runtime runs on loading |
//!
//! No check changes a shape or a requirement. Each was confirmed by running; `tools/loading` keeps them true.

pub mod control;
pub mod fused;
pub mod math;
pub mod ml;
pub mod nn;
pub mod shape;
pub mod trees;
pub mod windows;

use super::prelude::*;

/// A fault that a load check returns counts as a refusal of the kernel. A run check returns none.
pub type KernelCheck = fn(&Node) -> Checked<()>;

impl Node<'_> {
    /// The kernel refuses the node unless `cond` holds. The message continues the operator's name.
    pub fn kernel_needs(&self, cond: impl Into<Cond>, message: impl FnOnce() -> String) {
        let cond = cond.into();
        if self.proves(cond) || self.trace.borrow().kernel_refuses {
            return;
        }
        if self.proves(!cond) {
            self.trace.borrow_mut().kernel_refuses = true;
            self.warn(Code::KernelRefuses, message());
        } else {
            self.leave_unchecked();
        }
    }

    /// ONNX's shape inference refuses the node unless this holds. Only load checks call it.
    fn standard_needs(&self, holds: bool, message: impl FnOnce() -> String) {
        if !holds {
            self.warn(Code::SchemaShape, message());
        }
    }

    /// The kernel needs this attribute to be 0 or 1, if it is there.
    fn kernel_needs_flag(&self, name: &str) -> Checked<()> {
        let value = self.int_or(name, 0)?;
        self.kernel_needs(matches!(value, 0 | 1), || format!("has `{name}` {value}; use 0 or 1"));
        Ok(())
    }

    /// The kernel needs this attribute to be at least `least`, if it is there.
    fn kernel_needs_at_least(&self, name: &str, least: i64) -> Checked<()> {
        let value = self.int_or(name, least)?;
        self.kernel_needs(value >= least, || format!("needs `{name}` of at least {least}, but has {value}"));
        Ok(())
    }

    /// The kernel needs this float attribute to be above 0, if it is there.
    fn kernel_needs_positive(&self, name: &str) -> Checked<()> {
        let value = self.float(name)?.unwrap_or(1.0);
        self.kernel_needs(value > 0.0, || format!("needs a positive `{name}`, but has {value}"));
        Ok(())
    }

    /// The kernel needs an operand, if its rank is known, to have one of these ranks.
    fn kernel_needs_rank(&self, input: usize, ranks: &[usize], what: &str) {
        if let Some(rank) = self.tensor(input).rank() {
            self.kernel_needs(ranks.contains(&rank), || rank_message(ranks, what, rank));
        }
    }

    /// ONNX's shape inference needs an operand, if its rank is known, to have this rank.
    fn standard_needs_rank(&self, input: usize, needed: usize, what: &str) {
        if let Some(rank) = self.tensor(input).rank() {
            self.standard_needs(rank == needed, || rank_message(&[needed], what, rank));
        }
    }

    /// The kernel takes a scalar or a list of one element, and no other tensor of one element.
    fn kernel_needs_single(&self, input: usize, what: &str) {
        self.kernel_needs_rank(input, &[0, 1], what);
        if let Some(count) = self.tensor(input).count().as_int() {
            self.kernel_needs(count == 1, || format!("needs one element for {what}, but gets {count}"));
        }
    }

    /// The kernel is registered for these dtypes of an operand, but has no code for them in this case.
    fn kernel_lacks_dtypes(&self, input: usize, lacking: &[DType], case: &str) {
        if let Some(dtype) = self.tensor(input).dtype {
            self.kernel_needs(!lacking.contains(&dtype), || format!("does not take {dtype}{case}"));
        }
    }

    /// The kernel needs each element of an operand, as far as they are known, to be `spared` or from `least` to `most`.
    fn kernel_needs_within(&self, input: usize, least: Size, most: Size, spared: Option<i64>, what: &str) {
        let tensor = self.tensor(input);
        let known: Vec<Size> = match tensor.elements() {
            Some(elements) => elements.iter().map(|element| element.size()).collect(),
            None => tensor.extremes().map(|(low, high)| vec![low, high]).unwrap_or_default(),
        };
        for element in known.into_iter().filter(|element| element.is_known()) {
            let is_spared = spared.map_or(Cond::False, |spared| element.equals(spared));
            let is_within = element.at_least(least).and(element.at_most(most));
            self.kernel_needs(Cond::any([is_within, is_spared, tensor.is_empty()]), || {
                format!("needs each {what} to be from {least} to {most}, but gets {element}")
            });
        }
    }

    /// ONNX's shape inference needs two sizes, if both are numbers, to be equal.
    fn standard_needs_same(&self, a: Option<Size>, b: Option<Size>, what: &str) {
        if let (Some(Size::Int(a)), Some(Size::Int(b))) = (a, b) {
            self.standard_needs(a == b, || format!("needs equal {what}, but gets {a} and {b}"));
        }
    }

    /// The size of an operand's axis, if it has that axis. A negative one counts from the end.
    fn size_on(&self, input: usize, axis: i64) -> Option<Size> {
        let shape = self.ty(input).shape()?;
        Some(shape[self.axis(axis, shape.len()).ok()?])
    }

    /// In a load check: the integers of an initializer or a Constant.
    fn stored_ints(&self, input: usize) -> Option<Vec<i64>> {
        self.tensor(input).elements()?.iter().map(|element| element.size().as_int()).collect()
    }

    /// In a load check: whether the operand is an initializer or a Constant.
    fn is_stored(&self, input: usize) -> bool {
        self.tensor(input).elements().is_some()
    }
}

fn rank_message(ranks: &[usize], what: &str, rank: usize) -> String {
    format!("needs rank {} for {what}, but gets {rank}", itertools::join(ranks, " or "))
}
