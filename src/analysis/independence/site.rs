//! What a rule sees of a node, and the ways in which it answers.

use super::{
    fill::Fill,
    leak::{Extent, Form, Leak},
    sizes::Sizes,
    state::{Cause, Separated, State, TrackedAxis},
    tables::Bands,
    undo::Changed,
};
use crate::{
    diagnostic::NodeId,
    infer::{Inference, ValueId},
    model::{Attribute, AttributeValue},
    ops::{Op, OpSet, batching::Call},
    symbolic::Size,
    tensor::{DType, Shape},
};
use foldhash::HashMap;
use indexmap::IndexSet;
use std::cell::RefCell;

/// A state for each result. `None` is a node that the rule does not see through.
pub type Results = Option<Vec<State>>;

pub struct Site<'a> {
    pub inference: &'a Inference,
    pub sizes: &'a Sizes<'a>,
    pub id: NodeId,
    pub op: Op,
    pub call: Call<'a>,
    /// `None` is left out.
    pub operands: Vec<Option<State>>,
    /// The state of any earlier value.
    pub state_of: &'a dyn Fn(ValueId) -> State,
    pub notes: &'a Notes,
}

/// What rules leave for later nodes and for the answer.
#[derive(Default)]
pub struct Notes {
    pub assumptions: RefCell<IndexSet<String>>,
    /// The results of windows that read past the real positions only at their end.
    pub heads: RefCell<HashMap<ValueId, Head>>,
    /// The values whose dependence a later node might undo.
    pub changed: RefCell<HashMap<ValueId, Changed>>,
    /// The stored tables that have been read.
    pub bands: RefCell<HashMap<ValueId, Option<Bands>>>,
}

/// A state that holds for the first elements along an axis.
pub struct Head {
    pub state: State,
    pub axis: usize,
    pub length: Size,
}

pub fn attribute(inference: &Inference, attributes: &[Attribute], name: &str) -> Option<AttributeValue> {
    attributes.iter().find(|x| &inference.model[x.name] == name).map(|x| x.value.clone())
}

/// Reading the node.
impl Site<'_> {
    pub fn is(&self, set: impl OpSet) -> bool {
        self.inference.is(self.id, set)
    }

    pub fn input(&self, at: usize) -> Option<ValueId> {
        *self.inference[self.id].inputs.get(at)?
    }

    pub fn output(&self, at: usize) -> Option<ValueId> {
        *self.inference[self.id].outputs.get(at)?
    }

    pub fn result_count(&self) -> usize {
        self.inference[self.id].outputs.len()
    }

    pub fn has(&self, at: usize) -> bool {
        self.state(at).is_some()
    }

    /// The positions of the operands that are not left out.
    pub fn present(&self) -> impl Iterator<Item = usize> {
        (0..self.operands.len()).filter(|&at| self.has(at))
    }

    pub fn state(&self, at: usize) -> Option<&State> {
        self.operands.get(at)?.as_ref()
    }

    pub fn apart(&self, at: usize) -> Option<&Separated> {
        self.state(at)?.apart()
    }

    pub fn places(&self, at: usize) -> &[TrackedAxis] {
        self.apart(at).map_or(&[], |apart| &apart.places)
    }

    pub fn shape(&self, at: usize) -> Option<Shape> {
        self.sizes.shape(self.input(at)?)
    }

    pub fn result_shape(&self, at: usize) -> Option<Shape> {
        self.sizes.shape(self.output(at)?)
    }

    pub fn result_dtype(&self) -> Option<DType> {
        self.inference[self.output(0)?].ty.dtype()
    }

    pub fn dtype(&self, at: usize) -> Option<DType> {
        self.inference[self.input(at)?].ty.dtype()
    }

    /// The integers that an operand lists, or else the attribute `name`.
    pub fn list(&self, at: usize, name: &str) -> Option<Vec<Size>> {
        if !self.has(at) {
            return Some(self.call.ints(name)?.into_iter().map(Size::Int).collect());
        }
        Some(self.call.elements(at)?.iter().map(|element| self.sizes.plain(element.size())).collect())
    }

    pub fn float(&self, name: &str) -> Option<f64> {
        if let AttributeValue::Float(value) = (self.call.attributes)(name)? {
            Some(value.into())
        } else {
            None
        }
    }

    pub fn is_from_data(&self, at: usize) -> bool {
        self.input(at).is_some_and(|value| self.inference[value].from_data)
    }

    pub fn producer(&self, at: usize) -> Option<NodeId> {
        self.inference.producer(self.input(at)?)
    }

    pub fn is_softmax(&self, at: usize) -> bool {
        self.producer(at).is_some_and(|node| self.inference.is(node, Op::Softmax))
    }

    /// Whether the node is `Where(IsNaN(x), _, x)`.
    pub fn replaces_nan(&self) -> bool {
        let tests = |node| {
            self.inference.is(node, Op::IsNaN) && self.inference[node].inputs.first() == Some(&self.input(2))
        };
        self.op == Op::Where && self.producer(0).is_some_and(tests)
    }
}

/// Answering.
impl Site<'_> {
    pub fn assume(&self, text: impl Into<String>) {
        self.notes.assumptions.borrow_mut().insert(text.into());
    }

    /// Whether Softmax or a maximum drops such elements. A finite number needs an assumption, which is noted.
    pub fn drops(&self, fill: Fill) -> bool {
        let Some(low) = fill.low() else { return false };
        if low.is_finite() && self.sizes.is_padding {
            let number = if low < -1e6 { format!("{low:.1e}") } else { low.to_string() };
            self.assume(format!("scores stay far above the {number} that masks the padding"));
        }
        self.sizes.is_padding
    }

    /// The same state for all results.
    pub fn gives(&self, state: impl Into<State>) -> Results {
        Some(vec![state.into(); self.result_count()])
    }

    pub fn unknown(&self, reason: &'static str) -> State {
        State::Unknown(Cause::new(self.id, reason))
    }

    /// `reasons` are for a batch and for padding.
    pub fn leak(&self, reasons: [&'static str; 2], form: Form, extent: Extent) -> State {
        let cause = Cause::new(self.id, reasons[usize::from(self.sizes.is_padding)]);
        State::Leaks(Leak { cause, form, extent })
    }

    /// Whether the other samples, or the padding that has this fill, surely hold numbers of their own.
    pub fn is_exposed(&self, place: TrackedAxis, padding: Fill) -> bool {
        let varies =
            if self.sizes.is_padding { padding.is_free() } else { !matches!(padding, Fill::Exact(_)) };
        varies && !place.is_uniform
    }
}
