//! Value numbering for data-dependent sizes: two nodes that compute the same from the same values share a symbol.
//!
//! Exports repeat `NonZero(mask)` for each tensor that the mask indexes.

use super::{Inference, ValueId};
use crate::{
    diagnostic::NodeId,
    model::{Attribute, AttributeValue, Name},
    tensor::Tensor,
};

/// All that a node's outputs depend on.
#[derive(PartialEq, Eq, Hash)]
pub(super) struct Computation {
    operator: (Name, Name),
    attributes: Vec<(Name, i64)>,
    inputs: Vec<Option<ValueId>>,
    outputs: usize,
}

impl Computation {
    /// `None` if an attribute is no integer, and so is not compared.
    pub fn of(inference: &Inference, id: NodeId, attributes: &[Attribute]) -> Option<Self> {
        let node = &inference.model[inference[id].node];
        let integer = |attribute: &Attribute| match attribute.value {
            AttributeValue::Int(value) => Some((attribute.name, value)),
            _ => None,
        };
        Some(Self {
            operator: (node.domain, node.op),
            attributes: attributes.iter().map(integer).collect::<Option<_>>()?,
            inputs: inference[id].inputs.iter().map(|input| input.map(|x| original(inference, x))).collect(),
            outputs: node.outputs.len(),
        })
    }
}

/// The owner of a view that changes nothing, or else the value itself.
fn original(inference: &Inference, value: ValueId) -> ValueId {
    let form = |value: ValueId| {
        let tensor @ Tensor { dtype, shape, .. } = inference[value].ty.as_tensor()?;
        let layout =
            tensor.strided().filter(|x| x.strides.iter().chain([&x.offset]).all(|x| x.is_known()))?;
        Some((*dtype, shape, layout))
    };
    let owner = inference[value].view_of;
    owner.filter(|&owner| form(owner).is_some_and(|owner| form(value) == Some(owner))).unwrap_or(value)
}
