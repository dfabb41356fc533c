//! [`Node`], the interface through which a shape rule reads one node and states what it requires.
//!
//! [`super::operands`] adds the ways to read inputs, and [`super::attributes`] those for attributes.

use super::{
    broadcast::Broadcast,
    knowledge::{Assumption, Knowledge},
};
use crate::{
    base::limits::UNREAL_SIZE,
    diagnostic::{Code, Diagnostic, NodeId},
    model::{Attribute, ModelFile},
    symbolic::{Cond, Facts, Interval, Size},
    tensor::Type,
};
use itertools::Itertools;
use smallvec::{SmallVec, smallvec};
use std::cell::RefCell;

pub struct Node<'a> {
    pub model: &'a ModelFile,
    pub id: NodeId,
    /// The version that the model imports of the operator's domain.
    pub opset: i64,
    /// `None` is an input that is left out.
    pub inputs: &'a [Option<Operand<'a>>],
    pub outputs: usize,
    pub attributes: &'a [Attribute],
    pub knowledge: &'a RefCell<Knowledge>,
    pub trace: RefCell<Trace>,
    /// Whether the caller asked for multiply-accumulates.
    pub counts_work: bool,
    /// Whether a rewrite will rest on the result, so that nothing may be assumed of sizes that occur.
    pub is_conservative: bool,
}

#[derive(Clone, Copy)]
pub struct Operand<'a> {
    pub ty: &'a Type,
    /// Whether the operand's elements depend on the data that is fed, and not on sizes and constants alone.
    pub from_data: bool,
}

/// What a rule reports to the walk besides its outputs.
#[derive(Default)]
pub struct Trace {
    /// The inputs whose elements the rule used for a size or a check.
    pub read: SmallVec<[usize; 4]>,
    /// The first input whose elements the rule wanted and did not get.
    pub missed: Option<usize>,
    /// Whether a condition had to go unchecked, because a size in it is unknown.
    pub unchecked: bool,
    /// Whether ONNX Runtime's kernel on the CPU refuses the node at every size.
    pub kernel_refuses: bool,
    /// The least and greatest value of each size that only the data decides. See [`Node::data_size`].
    pub data_sizes: Vec<(Size, Size)>,
    pub is_random: bool,
    pub broadcast: Option<Broadcast>,
    pub macs: Option<Size>,
}

/// Why a rule has no outputs.
pub enum Stop {
    /// The node cannot run. The message continues the operator's name: "cannot multiply ...".
    Fault(Box<Diagnostic>),
    /// A node in one of the node's subgraphs cannot run, and already has the error.
    FaultInside,
    /// Not even the rank can be told, for this reason.
    Unknown(&'static str),
}

pub type Checked<T> = Result<T, Stop>;
/// A rule may give more outputs than the node has. Those that it leaves out are unknown.
pub type Outputs = Checked<SmallVec<[Type; 1]>>;

pub fn one(output: impl Into<Type>) -> Outputs {
    Ok(smallvec![output.into()])
}

pub fn many<T: Into<Type>>(outputs: impl IntoIterator<Item = T>) -> Outputs {
    Ok(outputs.into_iter().map(Into::into).collect())
}

pub fn fail<T>(code: Code, message: impl Into<String>) -> Checked<T> {
    Err(Stop::Fault(Diagnostic::error(code, message).into()))
}

pub fn unknown<T>(reason: &'static str) -> Checked<T> {
    Err(Stop::Unknown(reason))
}

/// A list for a message: `[batch, 3]`.
pub fn show<T: std::fmt::Display>(items: &[T]) -> String {
    format!("[{}]", items.iter().format(", "))
}

impl Node<'_> {
    pub fn output_count(&self) -> usize {
        self.outputs
    }

    pub fn simplify(&self, size: Size) -> Size {
        self.knowledge.borrow().facts.simplify(size)
    }

    pub fn simplify_cond(&self, cond: Cond) -> Cond {
        self.knowledge.borrow().facts.simplify_cond(cond)
    }

    /// The facts with `cond` added, unless it contradicts them.
    pub fn assuming(&self, cond: Cond) -> Option<crate::symbolic::Facts> {
        self.knowledge.borrow().facts.assuming(cond)
    }

    /// Whether the condition holds on every run that gets here. `false` may mean "cannot tell".
    pub fn proves(&self, cond: Cond) -> bool {
        cond.as_bool().unwrap_or_else(|| self.knowledge.borrow().facts.implies(cond))
    }

    #[inline]
    pub fn require(&self, cond: Cond, code: Code, message: impl FnOnce() -> String) -> Checked<()> {
        if cond == Cond::True || self.record_requirement(cond) {
            return Ok(());
        }
        Err(unmet_requirement(cond, code, message()))
    }

    /// Returns whether the condition can hold.
    fn record_requirement(&self, cond: Cond) -> bool {
        if cond == Cond::Unknown {
            self.leave_unchecked();
            return true;
        }
        self.knowledge.borrow_mut().require(cond, self.id)
    }

    /// Requires two sizes to be equal, and gives the one that reads better. `what` completes
    /// "needs equal ...".
    pub fn same(&self, a: Size, b: impl Into<Size>, what: &str) -> Checked<Size> {
        let b = b.into();
        self.require(a.equals(b), Code::ShapeMismatch, || {
            format!("needs equal {what}, but gets {a} and {b}")
        })?;
        Ok(a.or_plainer(b))
    }

    /// [`Self::same`] for each axis of two shapes.
    pub fn same_shape(&self, a: &[Size], b: &[Size], what: &str) -> Checked<crate::tensor::Shape> {
        let message = || format!("needs equal {what}, but gets {} and {}", show(a), show(b));
        self.require((a.len() == b.len()).into(), Code::RankMismatch, message)?;
        let axis = |(&a, &b): (&Size, &Size)| {
            self.require(a.equals(b), Code::ShapeMismatch, message)?;
            Ok(a.or_plainer(b))
        };
        a.iter().zip(b).map(axis).collect()
    }

    /// Says that the node may fail for a reason that no requirement states.
    pub fn leave_unchecked(&self) {
        self.trace.borrow_mut().unchecked = true;
    }

    /// Turns a step that gave up into `None`, and leaves the node unchecked. An error is passed on.
    pub fn unless_unknown<T>(&self, step: Checked<T>) -> Checked<Option<T>> {
        match step {
            Err(Stop::Unknown(_)) => {
                self.leave_unchecked();
                Ok(None)
            }
            step => step.map(Some),
        }
    }

    /// Says that the elements of the outputs differ from run to run.
    pub fn draws_at_random(&self) {
        self.trace.borrow_mut().is_random = true;
    }

    /// Relies on a condition that the model does not enforce. Returns whether it can hold.
    pub fn assume(&self, cond: Cond, why: &str) -> bool {
        if self.proves(cond) {
            return true;
        }
        let mut knowledge = self.knowledge.borrow_mut();
        let cond = knowledge.facts.simplify_cond(cond);
        let possible =
            matches!(cond, Cond::Formula(_)) && (!self.is_conservative || holds_for_real_sizes(cond));
        if possible {
            knowledge.assumptions.push(Assumption {
                text: why.into(),
                condition: Some(cond),
                node: Some(self.id),
            });
        }
        possible
    }

    /// Records an assumption that is no formula.
    pub fn trust(&self, text: impl Into<String>) {
        let assumption = Assumption { text: text.into(), condition: None, node: Some(self.id) };
        self.knowledge.borrow_mut().assumptions.push(assumption);
    }

    /// Adds a warning. The message continues the operator's name: "has `axis` 2, which ...".
    pub fn warn(&self, code: Code, message: impl Into<String>) {
        self.knowledge.borrow_mut().diagnostics.push(Diagnostic::warning(code, message).at(self.id));
    }

    /// A size from `least` to `most` that the data decides. `most` may be unknown. It must be used
    /// whole, as a size of an output, where the walk gives it its name.
    pub fn data_size(&self, least: impl Into<Size>, most: impl Into<Size>) -> Size {
        self.trace.borrow_mut().data_size(self.simplify(least.into()), self.simplify(most.into()))
    }

    /// `size`, or a [`Self::data_size`] of at most `most` if it is unknown for lack of data.
    pub fn or_data_size(&self, size: Size, most: Size) -> Size {
        let lacks_data = self.trace.borrow().missed.is_some_and(|input| self.is_data(input));
        if lacks_data && !size.is_known() { self.data_size(0, most) } else { size }
    }

    /// States the multiply-accumulates of the node's matrix products or convolutions.
    pub fn performs(&self, macs: impl FnOnce() -> Size) {
        if self.counts_work {
            let macs = macs();
            self.trace.borrow_mut().macs = Some(macs);
        }
    }
}

impl Trace {
    /// See [`Node::data_size`].
    pub fn data_size(&mut self, least: Size, most: Size) -> Size {
        if least == most && least.is_known() {
            return least;
        }
        self.data_sizes.push((least, most));
        Self::placeholder(self.data_sizes.len() - 1)
    }

    /// Stands for the data-dependent size with this number, until the walk gives it a symbol.
    pub fn placeholder(number: usize) -> Size {
        crate::symbolic::Symbol::derived("?", usize::MAX - number, Interval::at_least(0)).into()
    }
}

/// Whether the condition holds wherever all sizes are below [`UNREAL_SIZE`].
fn holds_for_real_sizes(cond: Cond) -> bool {
    let mut facts = Facts::default();
    let mut limits = cond.symbols().into_iter().map(|symbol| Size::from(symbol).less_than(UNREAL_SIZE));
    limits.all(|limit| facts.learn(limit).is_ok()) && facts.implies(cond)
}

#[cold]
fn unmet_requirement(cond: Cond, code: Code, message: String) -> Stop {
    let condition = (cond != Cond::False).then_some(cond);
    Stop::Fault(Diagnostic { condition, ..Diagnostic::error(code, message) }.into())
}
