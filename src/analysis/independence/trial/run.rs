//! One run of a small model on made-up inputs, by the evaluations that fold constants.

use super::{control, rough};
use crate::{
    analysis::independence::{sizes::Sizes, tables::weight},
    diagnostic::NodeId,
    infer::{Inference, Origin, Scope, ScopeId, ValueId},
    model::{AttributeValue, Name},
    ops::{Traits, evaluate::Task},
    symbolic::{Interval, Size, Symbol},
    tensor::{
        DType,
        array::{Array, Builder},
        indices,
    },
};
use foldhash::HashMap;
use std::cell::Cell;

/// A model with a larger tensor is not run.
const MAX_ELEMENTS: usize = 2048;

/// An input's element depends only on the seed and its index, so a small feed is a part of a large one.
#[derive(Clone, Copy)]
pub struct Feed {
    /// The asked size, and all others.
    pub size: i64,
    pub others: i64,
    pub seed: u64,
    /// The number of the first sample.
    pub first: usize,
    /// How many positions the mask leaves.
    pub real: i64,
    pub mask: Option<ValueId>,
}

pub struct Run<'a> {
    pub inference: &'a Inference,
    sizes: &'a Sizes<'a>,
    feed: Feed,
    /// How many elements may still be made.
    fuel: &'a Cell<usize>,
    /// Whether some result lacks a part of its error.
    pub is_rough: bool,
    values: HashMap<ValueId, Array>,
    /// The sizes that the data has decided.
    decided: HashMap<Symbol, i64>,
}

impl<'a> Run<'a> {
    /// `None` if the model refuses the feed, is too large, or has a node that is not evaluated.
    pub fn of(
        inference: &'a Inference,
        sizes: &'a Sizes<'a>,
        feed: Feed,
        fuel: &'a Cell<usize>,
    ) -> Option<Self> {
        let (values, decided) = Default::default();
        let mut run = Self { inference, sizes, feed, fuel, is_rough: false, values, decided };
        let is_refused = |run: &Self| {
            let value_of = |symbol: Symbol| run.number(symbol.into());
            inference.requirements.iter().any(|x| x.certain && x.condition.evaluate(&value_of) == Some(false))
        };
        if is_refused(&run) || !sizes.symbol.bounds().covers(Interval::point(feed.size)) {
            return None;
        }
        run.scope(inference.main(), &[])?;
        (!is_refused(&run)).then_some(run)
    }

    pub fn result(&self, value: ValueId) -> Option<&Array> {
        self.values.get(&value)
    }

    fn number(&self, size: Size) -> Option<i64> {
        self.sizes.plain(size).evaluate(&|symbol| {
            if symbol == self.sizes.symbol {
                Some(self.feed.size)
            } else if symbol.is_derived() {
                self.decided.get(&symbol).copied()
            } else {
                let bounds = symbol.bounds();
                i128::from(self.feed.others).max(bounds.lo).min(bounds.hi).try_into().ok()
            }
        })
    }

    fn dims(&self, value: ValueId) -> Option<Vec<usize>> {
        self.sizes.shape(value)?.iter().map(|&size| self.number(size)?.try_into().ok()).collect()
    }

    /// The outputs of a subgraph for these inputs.
    pub fn subgraph(&mut self, scope: ScopeId, arguments: Vec<Array>) -> Option<Vec<Array>> {
        let scope = &self.inference[scope];
        self.spend(&[scope.nodes.len()]).filter(|()| scope.inputs.len() == arguments.len())?;
        for (&input, array) in scope.inputs.iter().zip(arguments) {
            self.set(input, array);
        }
        self.scope(scope, &scope.inputs)?;
        scope.outputs.iter().map(|&output| self.result(output?).cloned()).collect()
    }

    fn scope(&mut self, scope: &Scope, passed: &[ValueId]) -> Option<()> {
        for &value in &scope.values {
            if !matches!(self.inference[value].origin, Origin::Node(_)) && !passed.contains(&value) {
                let array = self.given(value)?;
                self.values.insert(value, array);
            }
        }
        scope.nodes.iter().try_for_each(|&node| self.node(node))
    }

    fn set(&mut self, value: ValueId, array: Array) {
        for (size, &number) in self.sizes.shape(value).iter().flatten().zip(array.dims()) {
            self.decided.extend(size.as_symbol().filter(|x| x.is_derived()).map(|x| (x, number as i64)));
        }
        self.values.insert(value, array);
    }

    /// An input or an initializer.
    fn given(&self, value: ValueId) -> Option<Array> {
        let (tensor, dims) = (self.inference[value].ty.as_tensor()?, self.dims(value)?);
        self.spend(&dims)?;
        if let Some(known) = Array::of(tensor) {
            return Some(known);
        }
        if self.inference[value].origin != Origin::Input {
            let stored =
                weight(self.inference, value).filter(|stored| stored.count() <= MAX_ELEMENTS as u64)?;
            return Array::new(stored.dtype(), &dims, stored.read().ok()?.into());
        }
        self.made_up(value, tensor.dtype?, &dims)
    }

    fn made_up(&self, input: ValueId, dtype: DType, dims: &[usize]) -> Option<Array> {
        let (shape, Feed { seed, first, size, real, mask, .. }) = (self.sizes.shape(input)?, self.feed);
        let grows = |axis: &usize| !self.sizes.is_steady(shape[*axis]);
        let is_plain = |axis: usize| self.sizes.is_steady(shape[axis] - Size::from(self.sizes.symbol));
        if !(0..dims.len()).filter(grows).all(is_plain) {
            return None;
        }
        let keys = (0..dims.len()).rfind(grows).filter(|_| mask == Some(input));
        let mut array = Builder::new(dtype, dims)?;
        for index in indices(dims) {
            let coordinates = (0..dims.len()).map(|axis| index[axis] + if grows(&axis) { first } else { 0 });
            let random = coordinates.fold(mix(seed, input.index()), mix);
            if let Some(axis) = keys {
                array.push_int((dims[axis] as i64 - index[axis] as i64 > size - real).into())?;
            } else if dtype.is_float() {
                // Samples and padding differ in range, so that a maximum over them stands out.
                let along = (0..dims.len()).find(grows).map(|axis| index[axis] + first);
                let range = match along {
                    Some(sample) if !self.sizes.is_padding => [3.0, 0.5, 2.0][sample % 3],
                    Some(position) if position as i64 >= real => 3.0,
                    _ => 1.5,
                };
                array.push_float((range * ((random % 4093) as f64 / 2048.0 - 1.0)).into())?;
            } else {
                // Any integer may be a mask or a length, and callers send no empty sample.
                let is_first = dims.len() < 2 || index.last() == Some(&0);
                array.push_int((is_first || random % 3 > 0).into())?;
            }
        }
        array.finish()
    }

    fn node(&mut self, id: NodeId) -> Option<()> {
        let visit = &self.inference[id];
        let operand =
            |input: &Option<ValueId>| input.map_or(Some(None), |x| self.result(x).cloned().map(Some));
        let operands: Vec<Option<Array>> = visit.inputs.iter().map(operand).collect::<Option<_>>()?;
        let inner =
            if visit.subgraphs.is_empty() { None } else { Some(control::results(self, id, &operands)?) };
        for (at, output) in visit.outputs.iter().enumerate() {
            let Some(output) = *output else { continue };
            let result = match &inner {
                Some(results) => results.get(at).filter(|result| result.count() <= MAX_ELEMENTS)?.clone(),
                None => self.evaluate(id, at, &operands)?,
            };
            self.set(output, result);
        }
        Some(())
    }

    fn evaluate(&mut self, id: NodeId, at: usize, operands: &[Option<Array>]) -> Option<Array> {
        let inference = self.inference;
        let (model, visit) = (&inference.model, &inference[id]);
        let output = visit.outputs[at]?;
        let (ty, dims) = (&inference[output].ty, self.dims(output));
        if self.inference.is(id, Traits::READS_SHAPE) {
            return Array::of(
                ty.map_sizes(&|size| self.number(size).map_or(Size::Unknown, Size::Int)).as_tensor()?,
            );
        }
        self.spend(dims.as_deref().unwrap_or(&[MAX_ELEMENTS]))?;
        let attributes = model[visit.node].attributes.iter();
        if attributes.clone().any(|x| matches!(x.value, AttributeValue::Reference(_))) {
            return None;
        }
        let task = Task {
            operator: visit.operator,
            opset: *model.opsets.get(&Name::EMPTY)?,
            attributes: attributes.map(|x| (model[x.name].to_owned(), x.value.clone())).collect(),
            output: at,
            output_count: visit.outputs.len(),
            dtype: ty.dtype()?,
            dims,
            may_stay_unrounded: true,
        };
        let exact = task.evaluate(operands);
        self.is_rough |= exact.is_none();
        exact.or_else(|| rough::evaluate(&task, operands)).filter(|result| result.count() <= MAX_ELEMENTS)
    }

    fn spend(&self, dims: &[usize]) -> Option<()> {
        let count = dims.iter().try_fold(1, |count: usize, &size| count.checked_mul(size.max(1)))?;
        self.fuel.set(self.fuel.get().checked_sub(count).filter(|_| count <= MAX_ELEMENTS)?);
        Some(())
    }
}

/// A hash that is the same on every machine.
fn mix(state: u64, number: usize) -> u64 {
    let product = (state ^ (number as u64 + 1)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    product ^ (product >> 29)
}
