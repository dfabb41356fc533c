//! Changing the dtypes of stored tensors and of declarations.

use super::{Definition, Editor, GraphKey, NodeKey, ValueKey};
use crate::{
    model::{AttributeValue, Data, Weight, WeightError},
    ops::Op,
    tensor::DType,
};

impl Editor<'_> {
    /// The elements of an initializer, of an input's default, or of a Constant in any of its dense forms.
    pub fn stored_floats(&self, value: ValueKey) -> Option<Result<Weight, WeightError>> {
        let (model, name) = (&self.inference.model, self.name(value).unwrap_or_default());
        if let Some(data) = self.any_data(value) {
            return (!data.is_sparse()).then(|| data.weight(model, name));
        }
        let constant = self.producer(value).filter(|&node| self.is(node, Op::Constant))?;
        let listed = |dims: &[i64], values: &[f32]| {
            Weight::from_bytes(
                name,
                DType::Float32,
                dims,
                values.iter().flat_map(|x| x.to_le_bytes()).collect(),
            )
        };
        match self[constant].attributes.first()?.value.as_ref()? {
            AttributeValue::Tensor(stored) if !stored.is_sparse() => Some(stored.weight(model, name)),
            AttributeValue::Float(value) => Some(listed(&[], &[*value])),
            AttributeValue::Floats(values) => Some(listed(&[values.len() as i64], values)),
            _ => None,
        }
    }

    /// Whether the value has stored elements that [`Self::stored_floats`] cannot give.
    pub fn has_sparse_data(&self, value: ValueKey) -> bool {
        (self.is_stored(value) || self[value].data.is_some()) && self.stored_floats(value).is_none()
    }

    /// Replaces what [`Self::stored_floats`] gives. The value keeps its name, and stays an input if it is one.
    pub fn set_stored_floats(&mut self, value: ValueKey, weight: Weight) -> Result<(), WeightError> {
        let data = match self.any_data(value) {
            Some(old) => old.with_weight(weight)?,
            None => Data::from_weight(weight)?,
        };
        match self[value].maker {
            Definition::Node(constant) => self.hold(constant, &data),
            _ => self.values[value.0].data = Some(data),
        }
        Ok(())
    }

    fn any_data(&self, value: ValueKey) -> Option<Data> {
        self[value].data.clone().or_else(|| self.data(value))
    }

    /// Changes the dtype wherever the file declares one for the value, except as an output.
    pub fn declare_dtype(&mut self, value: ValueKey, dtype: DType) {
        let own = &mut self.values[value.0];
        own.info = own.info.as_ref().map(|info| info.with_dtype(dtype));
        if own.is_listed {
            for port in self.graphs[own.graph.0].inputs.iter_mut().filter(|port| port.value == value) {
                port.info = port.info.with_dtype(dtype);
            }
        }
    }

    pub fn declare_output_dtype(&mut self, graph: GraphKey, at: usize, dtype: DType) {
        let port = &mut self.graphs[graph.0].outputs[at];
        port.info = port.info.with_dtype(dtype);
    }

    /// Lets every node stay even if nothing reads it, but for the Constants.
    pub fn pin_operators(&mut self) {
        for node in &mut self.nodes {
            node.is_pinned |= !node.operator.is(Op::Constant);
        }
    }

    /// Drops a node whose result is its first operand.
    pub fn bypass(&mut self, node: NodeKey) {
        if let Some((result, operand)) = self.output(node, 0).zip(self.input(node, 0)) {
            self.forward(result, operand);
            self.nodes[node.0].is_pinned = false;
        }
    }
}
