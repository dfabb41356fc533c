//! The types of a draft's outputs, by its operator's shape rule. What they tell in full becomes a constant.

use super::{Converted, Draft, Value, obstacle, refuse};
use crate::{
    diagnostic::{Code, NodeId},
    model::Attribute,
    ops::{Knowledge, Node, Operand, Rule},
    symbolic::Size,
    tensor::{Tensor, Type},
};
use smallvec::SmallVec;
use std::cell::RefCell;

/// A larger result stays a node, if the goal has that.
const MAX_FOLDED: usize = 64;

impl<'b> Draft<'b> {
    /// Writes the node. Small outputs that are known become constants in its place.
    pub(super) fn make_all(mut self) -> Converted<'b> {
        let builder = self.builder;
        if builder.has_failed() {
            return refuse("reads a value that cannot be made");
        }
        self.types = self.infer();
        if let Some(constants) = self.as_constants(MAX_FOLDED) {
            return Ok(constants);
        }
        let (types, plain) = (self.types.clone(), self.clone());
        let outputs = builder.write(self).or_else(|found| plain.as_constants(usize::MAX).ok_or(found))?;
        for (output, ty) in outputs.iter().zip(types) {
            output.refine(ty);
        }
        Ok(outputs)
    }

    /// The first output. If the node cannot be written, the attempt that it is a part of fails.
    pub(super) fn make(self) -> Value<'b> {
        let builder = self.builder;
        let output =
            self.make_all().and_then(|all| all.first().copied().ok_or_else(|| obstacle("has no output")));
        output.unwrap_or_else(|found| builder.fail(found))
    }

    /// Writes the original node. One that the goal lacks may still have outputs that are known.
    pub fn convert(mut self) -> Converted<'b> {
        if self.types.iter().any(|ty| ty.shape().is_none()) {
            for (found, own) in self.infer().into_iter().zip(&mut self.types) {
                if tells_more(&found, own) {
                    *own = found;
                }
            }
        }
        let plain = self.clone();
        let outputs =
            self.builder.write(self).or_else(|found| plain.as_constants(usize::MAX).ok_or(found))?;
        for (output, ty) in outputs.iter().zip(plain.types) {
            output.refine(ty);
        }
        Ok(outputs)
    }

    fn as_constants(&self, most: usize) -> Option<SmallVec<[Value<'b>; 2]>> {
        let constant = |ty: &Type| {
            let tensor =
                ty.as_tensor().filter(|tensor| tensor.small_count().is_some_and(|count| count <= most))?;
            self.builder.constant(tensor)
        };
        self.types.iter().map(constant).collect::<Option<SmallVec<_>>>().filter(|all| !all.is_empty())
    }
}

pub(super) fn tells_more(new: &Type, old: &Type) -> bool {
    let known = |ty: &Type| {
        let sizes = ty.shape().map(|shape| shape.iter().filter(|size| size.is_known()).count());
        let has_elements = ty.as_tensor().is_some_and(|tensor| tensor.elements().is_some());
        (*ty != Type::Unknown, ty.dtype().is_some(), sizes, has_elements)
    };
    known(new) > known(old)
}

impl Draft<'_> {
    /// A node with subgraphs keeps the types that it has.
    pub(super) fn infer(&self) -> SmallVec<[Type; 1]> {
        let mut types = self.apply_rule().unwrap_or_else(|| self.types.clone());
        types.resize(self.outputs.len(), Type::Unknown);
        types
    }

    fn apply_rule(&self) -> Option<SmallVec<[Type; 1]>> {
        let version = self.operator.version(self.opset)?;
        let Rule::Plain(rule) = version.rule else { return None };
        let signature = self.builder.tables.signature(self.operator, version)?;
        let mut model = self.builder.tables.vocabulary.borrow_mut();
        let attributes = self.attributes.iter();
        let attributes: Vec<_> = attributes
            .map(|x| Attribute { name: model.names.add(x.name.as_bytes()), value: x.value.clone() })
            .collect();
        let given = self.inputs.iter().rposition(Option::is_some).map_or(0, |last| last + 1);
        let types: Vec<_> = self.inputs[..given].iter().map(|input| input.map(Value::ty)).collect();
        let inputs: Vec<_> =
            types.iter().map(|ty| Some(Operand { ty: ty.as_ref()?, from_data: false })).collect();
        let knowledge = RefCell::new(Knowledge::default());
        let node = Node {
            model: &model,
            id: NodeId::at(0),
            opset: self.opset,
            inputs: &inputs,
            outputs: self.outputs.len(),
            attributes: &attributes,
            knowledge: &knowledge,
            trace: RefCell::default(),
            counts_work: false,
            is_conservative: true,
        };
        let bindings = signature.check(&node);
        let mut outputs = if bindings.is_ok() { rule(&node).unwrap_or_default() } else { SmallVec::new() };
        outputs.resize(self.outputs.len(), Type::Unknown);
        let is_doubted = knowledge.borrow().diagnostics.iter().any(|x| x.code == Code::RuntimesDiffer);
        let has_open_sizes = is_doubted || !node.trace.borrow().data_sizes.is_empty();
        // A node that can fail must not give way to a constant.
        let can_fail = node.trace.borrow().unchecked || !knowledge.borrow().requirements.is_empty();
        let bindings = bindings.unwrap_or_default();
        for (at, ty) in outputs.iter_mut().enumerate() {
            signature.complete(&bindings, at, ty);
            *ty = match ty.as_tensor() {
                Some(tensor) if has_open_sizes => {
                    tensor.rank().map_or(Tensor::UNKNOWN, Tensor::of_rank).of(tensor.dtype).into()
                }
                Some(tensor) if can_fail && tensor.elements().is_some() => {
                    tensor.like().of(tensor.dtype).into()
                }
                Some(tensor) => tensor.copy().into(),
                None if has_open_sizes => ty.map_sizes(&|_| Size::Unknown),
                None => ty.clone(),
            };
        }
        Some(outputs)
    }
}
