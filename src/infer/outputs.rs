//! Turns the types that a rule gives into values, with a symbol for each size that has no formula.

use super::{Basis, Origin, Outcome, Source, Value, declared::Declarations, loader, walk::Walk};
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

/// Defines the output values of one node.
pub(super) struct NodeOutputs<'w, 'a> {
    pub walk: &'w mut Walk<'a>,
    pub id: NodeId,
    pub trace: &'w Trace,
    /// The symbols for the trace's data sizes, as far as they have one yet.
    pub data_sizes: &'w mut [Option<Size>],
}

impl NodeOutputs<'_, '_> {
    pub fn define(
        mut self,
        mut types: SmallVec<[Type; 1]>,
        basis: Basis,
        from_data: bool,
        declarations: &Declarations,
    ) {
        let id = self.id;
        let node = &self.walk.model[self.walk.out[id].node];
        let owner = self.walk.out[id]
            .inputs
            .first()
            .copied()
            .flatten()
            .map(|at| self.walk.out[at].view_of.unwrap_or(at));
        for (at, &name) in node.outputs.iter().enumerate() {
            if name.is_empty() {
                self.walk.out.nodes[id.index()].outputs.push(None);
                continue;
            }
            let mut value = Value { basis, from_data, ..Value::new(name, Type::Unknown, Origin::Node(id)) };
            if basis != Basis::Fault {
                if let Some(ty) = types.get_mut(at) {
                    std::mem::swap(ty, &mut value.ty);
                }
                self.walk.declared().fall_back_on_declared(&mut value, declarations, id);
            }
            if let Type::Tensor(tensor) = &mut value.ty {
                self.finish_shape(tensor);
                value.view_of = owner.filter(|_| tensor.layout.is_view());
                if tensor.values != Values::Unknown {
                    let is_unknown = |all: &[Element]| all.contains(&Element::UNKNOWN);
                    value.from_data &= matches!(&tensor.values, Values::Each(all) if is_unknown(all));
                    if self.walk.has_defaults {
                        value.defaults = self.inherited_defaults();
                    }
                }
            }
            if self.walk.options.as_loader {
                value.ty = loader::known_type(&self.walk.out, &value, declarations.get(name));
            }
            let value = self.walk.define(value);
            self.walk.out.nodes[id.index()].outputs.push(Some(value));
        }
    }

    fn inherited_defaults(&self) -> Option<Arc<[Name]>> {
        let lists = self.walk.out.sources(self.id).filter_map(|value| value.defaults.clone());
        lists.reduce(|a, b| if a == b { a } else { a.iter().chain(&*b).copied().unique().collect() })
    }

    /// Simplifies the sizes, and gives a symbol to each that has no formula.
    fn finish_shape(&mut self, tensor: &mut Tensor) {
        if tensor.rank() > Some(MAX_RANK) {
            *tensor = Tensor::UNKNOWN.of(tensor.dtype);
            self.walk.out.nodes[self.id.index()].outcome =
                Outcome::Unknown("the rank is past the limit", None);
        }
        for size in tensor.shape.iter_mut().flatten() {
            *size = match *size {
                Size::Int(_) => continue,
                Size::Unknown => self.unknown_size(),
                formula => {
                    match (0..self.data_sizes.len()).find(|&number| formula == Trace::placeholder(number)) {
                        Some(number) => self.symbol_for_placeholder(number),
                        None => self.walk.knowledge.get_mut().facts.simplify(formula),
                    }
                }
            };
        }
        if tensor.shape.is_none() && tensor.layout.is_view() && tensor.layout.dense_offset().is_none() {
            tensor.layout = Layout::Unknown;
        }
    }

    /// Every use of one placeholder gets the same symbol.
    fn symbol_for_placeholder(&mut self, number: usize) -> Size {
        let symbol = self.data_sizes[number].unwrap_or_else(|| self.data_size(self.trace.data_sizes[number]));
        self.data_sizes[number] = Some(symbol);
        symbol
    }

    /// A new symbol for a size that the data decides, between these bounds.
    fn data_size(&mut self, (least, most): (Size, Size)) -> Size {
        let facts = &mut self.walk.knowledge.get_mut().facts;
        let bounds = Interval::new(facts.bounds(least).lo.max(0), facts.bounds(most).hi);
        let size = self.walk.symbols.derived(
            self.walk.out.op_type(self.id),
            bounds,
            Source::Data { node: self.id, most },
        );
        for known in
            [size.at_least(least), size.at_most(most)].into_iter().filter(|cond| cond.as_bool().is_none())
        {
            facts.try_learn(known);
        }
        size
    }

    /// A new symbol for a size that the rule left unknown, with the likeliest reason.
    fn unknown_size(&mut self) -> Size {
        let (id, trace) = (self.id, self.trace);
        let inputs = || self.walk.out[id].inputs.iter().flatten().map(|&value| &self.walk.out[value]);
        let is_lost =
            |size: &Size| size.newest_symbol().is_some_and(|symbol| self.walk.symbols.is_lost(symbol));
        let is_unranked =
            |value: &Value| matches!(value.ty, Type::Unknown | Type::Tensor(Tensor { shape: None, .. }));
        let missed = trace.missed.and_then(|input| *self.walk.out[id].inputs.get(input)?);
        let reason = match missed {
            _ if self.walk.out[id].outcome == Outcome::NoRule => "there is no rule for the operator",
            _ if inputs().any(is_unranked) => "an input has an unknown rank",
            Some(operand) if self.walk.out[operand].from_data => {
                return self.data_size((Size::ZERO, Size::Unknown));
            }
            Some(_) => "the elements of an operand are not followed",
            None if self.walk.callees.custom_rule(&self.walk.model[self.walk.out[id].node]).is_some() => {
                "its rule gives no formula for it"
            }
            None if inputs().any(|value| value.ty.as_tensor().is_none()) => {
                "the items of a container are not followed"
            }
            None if inputs().any(|value| value.ty.shape().is_some_and(|shape| shape.iter().any(is_lost))) => {
                "an input has an unknown size"
            }
            None if !self.walk.out[id].subgraphs.is_empty() => {
                "it differs between the paths through a subgraph"
            }
            None => "its formula is too long, or overflows",
        };
        self.walk.symbols.derived(
            self.walk.out.op_type(id),
            Interval::at_least(0),
            Source::Lost { node: id, reason },
        )
    }
}
