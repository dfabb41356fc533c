//! Turns the types that a rule gives into values, with a symbol for each size that has no formula.

use super::{Basis, Origin, Outcome, Source, Value, declared::Declarations, walk::Walk};
use crate::{
    base::limits::MAX_RANK,
    diagnostic::NodeId,
    model::Name,
    ops::Trace,
    symbolic::{Interval, Size},
    tensor::{Element, Layout, Tensor, Type, Values},
};
use itertools::Itertools;
use smallvec::SmallVec;
use std::sync::Arc;

impl Walk<'_> {
    pub(super) fn define_outputs(
        &mut self,
        id: NodeId,
        mut types: SmallVec<[Type; 1]>,
        (basis, from_data): (Basis, bool),
        trace: &Trace,
        declarations: &Declarations,
        data_sizes: &mut [Option<Size>],
    ) {
        let node = &self.model[self.out[id].node];
        let owner =
            self.out[id].inputs.first().copied().flatten().map(|at| self.out[at].view_of.unwrap_or(at));
        for (at, &name) in node.outputs.iter().enumerate() {
            if name.is_empty() {
                self.out.nodes[id.0].outputs.push(None);
                continue;
            }
            let mut value = Value { basis, from_data, ..Value::new(name, Type::Unknown, Origin::Node(id)) };
            if basis != Basis::Fault {
                if let Some(ty) = types.get_mut(at) {
                    std::mem::swap(ty, &mut value.ty);
                }
                self.fall_back_on_declared(&mut value, declarations, id);
            }
            if let Type::Tensor(tensor) = &mut value.ty {
                self.settle_shape(tensor, id, trace, data_sizes);
                value.view_of = owner.filter(|_| tensor.layout.is_view());
                if tensor.values != Values::Unknown {
                    let is_unknown = |all: &[Element]| all.contains(&Element::UNKNOWN);
                    value.from_data &= matches!(&tensor.values, Values::Each(all) if is_unknown(all));
                    value.defaults = self.has_defaults.then(|| self.inherited_defaults(id)).flatten();
                }
            }
            let value = self.define(value);
            self.out.nodes[id.0].outputs.push(Some(value));
        }
    }

    fn inherited_defaults(&self, id: NodeId) -> Option<Arc<[Name]>> {
        let lists = self.sources(id).filter_map(|value| value.defaults.clone());
        lists.reduce(|a, b| if a == b { a } else { a.iter().chain(&*b).copied().unique().collect() })
    }

    /// Simplifies the sizes, and gives a symbol to each that has no formula.
    fn settle_shape(
        &mut self,
        tensor: &mut Tensor,
        id: NodeId,
        trace: &Trace,
        data_sizes: &mut [Option<Size>],
    ) {
        if tensor.rank() > Some(MAX_RANK) {
            *tensor = Tensor::UNKNOWN.of(tensor.dtype);
            self.out.nodes[id.0].outcome = Outcome::Unknown("the rank is past the limit", None);
        }
        for size in tensor.shape.iter_mut().flatten() {
            let number = (0..data_sizes.len()).find(|&number| *size == Trace::placeholder(number));
            *size = match (number, *size) {
                (None, Size::Int(_)) => continue,
                (Some(at), _) => {
                    *data_sizes[at].get_or_insert_with(|| self.data_size(id, trace.data_sizes[at]))
                }
                (None, Size::Unknown) => self.unknown_size(id, trace),
                (None, size) => self.knowledge.get_mut().facts.simplify(size),
            };
        }
        if tensor.shape.is_none() && tensor.layout.is_view() && tensor.layout.dense_offset().is_none() {
            tensor.layout = Layout::Unknown;
        }
    }

    pub(super) fn data_size(&mut self, id: NodeId, (least, most): (Size, Size)) -> Size {
        let facts = &mut self.knowledge.get_mut().facts;
        let bounds = Interval::new(facts.bounds(least).lo.max(0), facts.bounds(most).hi);
        let op = &self.model[self.model[self.out[id].node].op];
        let size = self.symbols.derived(op, bounds, Source::Data { node: id, most });
        for known in
            [size.at_least(least), size.at_most(most)].into_iter().filter(|cond| cond.as_bool().is_none())
        {
            if let Some(more) = facts.assuming(known) {
                *facts = more;
            }
        }
        size
    }

    fn unknown_size(&mut self, id: NodeId, trace: &Trace) -> Size {
        let inputs = || self.out[id].inputs.iter().flatten().map(|&value| &self.out[value]);
        let is_lost = |size: &Size| size.newest_symbol().is_some_and(|symbol| self.symbols.is_lost(symbol));
        let is_unranked =
            |value: &Value| matches!(value.ty, Type::Unknown | Type::Tensor(Tensor { shape: None, .. }));
        let missed = trace.missed.and_then(|input| *self.out[id].inputs.get(input)?);
        let reason = match missed {
            _ if self.out[id].outcome == Outcome::NoRule => "there is no rule for the operator",
            _ if inputs().any(is_unranked) => "an input has an unknown rank",
            Some(operand) if self.out[operand].from_data => {
                return self.data_size(id, (Size::ZERO, Size::Unknown));
            }
            Some(_) => "the elements of an operand are not followed",
            None if self.is_custom(id) => "its rule gives no formula for it",
            None if inputs().any(|value| value.ty.as_tensor().is_none()) => {
                "the items of a container are not followed"
            }
            None if inputs().any(|value| value.ty.shape().is_some_and(|shape| shape.iter().any(is_lost))) => {
                "an input has an unknown size"
            }
            None if !self.out[id].subgraphs.is_empty() => "it differs between the paths through a subgraph",
            None => "its formula is too long, or overflows",
        };
        let op = &self.model[self.model[self.out[id].node].op];
        self.symbols.derived(op, Interval::at_least(0), Source::Lost { node: id, reason })
    }
}
