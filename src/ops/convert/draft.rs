//! A node on its way to another opset.

use super::{Attempt, Builder, Conversion, NEWEST_OPSET, Value, obstacle, refuse};
use crate::{
    model::AttributeValue,
    ops::{Op, Operator, schema::Schema},
    tensor::{DType, Type},
};
use smallvec::{SmallVec, smallvec};
use std::borrow::Cow;

#[derive(Clone)]
pub struct Draft<'b> {
    pub(super) builder: &'b Builder<'b>,
    pub operator: &'static Operator,
    /// The opset in whose terms it stands at present.
    pub(super) opset: i64,
    /// The opset that it was first written for.
    pub(super) source_opset: i64,
    /// `None` is left out.
    pub inputs: SmallVec<[Option<Value<'b>>; 4]>,
    pub outputs: SmallVec<[Output; 2]>,
    /// Of the outputs. They are found anew before a changed node is added.
    pub types: SmallVec<[Type; 1]>,
    pub attributes: Vec<DraftAttribute>,
    /// Whether it stands for the original node, and so has that node's name and subgraphs.
    pub is_original: bool,
    pub is_changed: bool,
    pub(super) is_spelt_out: bool,
    /// What spells it out, in the place of its operator's lowering.
    pub(super) detour: Option<Conversion>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    LeftOut,
    Unread,
    Read,
}

#[derive(Clone)]
pub struct DraftAttribute {
    pub name: Cow<'static, str>,
    pub value: AttributeValue,
    /// If not, it is the original node's.
    pub is_new: bool,
}

impl<'b> Builder<'b> {
    /// A new node with one output, in the terms of the newest opset.
    pub fn node(&'b self, op: Op, inputs: &[Value<'b>]) -> Draft<'b> {
        Draft {
            builder: self,
            operator: op.operator(),
            opset: NEWEST_OPSET,
            source_opset: NEWEST_OPSET,
            inputs: inputs.iter().copied().map(Some).collect(),
            outputs: smallvec![Output::Read],
            types: SmallVec::new(),
            attributes: Vec::new(),
            is_original: false,
            is_changed: false,
            is_spelt_out: false,
            detour: None,
        }
    }

    /// The original node, which the caller fills in.
    pub fn original(&'b self, op: Op, opset: i64) -> Draft<'b> {
        Draft { opset, source_opset: opset, is_original: true, ..self.node(op, &[]) }
    }
}

/// Reading.
impl<'b> Draft<'b> {
    pub(super) fn optional(&self, at: usize) -> Option<Value<'b>> {
        self.inputs.get(at).copied().flatten()
    }

    pub(super) fn input(&self, at: usize) -> Attempt<Value<'b>> {
        self.optional(at).ok_or_else(|| obstacle(format!("lacks input {at}")))
    }

    /// The first so many inputs.
    pub(super) fn operands<const N: usize>(&self) -> Attempt<[Value<'b>; N]> {
        let mut operands = [self.input(0)?; N];
        for (at, operand) in operands.iter_mut().enumerate() {
            *operand = self.input(at)?;
        }
        Ok(operands)
    }

    pub(super) fn is_read(&self, output: usize) -> bool {
        self.outputs.get(output) == Some(&Output::Read)
    }

    pub(super) fn attribute(&self, name: &str) -> Option<&AttributeValue> {
        self.attributes.iter().find(|attribute| attribute.name == name).map(|attribute| &attribute.value)
    }

    pub(super) fn int(&self, name: &str) -> Option<i64> {
        if let AttributeValue::Int(value) = self.attribute(name)? { Some(*value) } else { None }
    }

    pub(super) fn int_or(&self, name: &str, default: i64) -> i64 {
        self.int(name).unwrap_or(default)
    }

    pub(super) fn flag(&self, name: &str) -> bool {
        self.int_or(name, 0) != 0
    }

    /// An integer attribute of at least 1.
    pub(super) fn positive(&self, name: &str) -> Attempt<i64> {
        self.int(name)
            .filter(|&value| value > 0)
            .ok_or_else(|| obstacle(format!("lacks a positive `{name}`")))
    }

    pub(super) fn float(&self, name: &str) -> Option<f64> {
        if let AttributeValue::Float(value) = self.attribute(name)? { Some((*value).into()) } else { None }
    }

    pub(super) fn ints(&self, name: &str) -> Option<Vec<i64>> {
        if let AttributeValue::Ints(values) = self.attribute(name)? { Some(values.to_vec()) } else { None }
    }

    pub(super) fn text(&self, name: &str) -> Option<&str> {
        if let AttributeValue::Text(text) = self.attribute(name)? { Some(text) } else { None }
    }

    pub(super) fn dtype(&self, name: &str) -> Option<DType> {
        DType::from_code(self.int(name)?)
    }

    /// The attribute `axis`, counted from the front of the first input.
    pub(super) fn axis(&self, default: i64) -> Attempt<i64> {
        self.input(0)?.axis(self.int_or("axis", default))
    }

    /// The numbers in an input, if it is given. `what` names them for the obstacle.
    pub(super) fn numbers(&self, at: usize, what: &str) -> Attempt<Option<Vec<i64>>> {
        match self.optional(at).map(Value::numbers) {
            Some(None) => refuse(format!("has {what} that only a run tells")),
            numbers => Ok(numbers.flatten()),
        }
    }

    /// The same for an input of one element.
    pub(super) fn number(&self, at: usize, what: &str) -> Attempt<Option<i64>> {
        Ok(self.numbers(at, what)?.and_then(|list| list.first().copied()))
    }
}

/// Changing.
impl<'b> Draft<'b> {
    pub(super) fn with(self, name: &'static str, value: impl Into<AttributeValue>) -> Self {
        let mut changed = self.without(name);
        changed.attributes.push(DraftAttribute { name: name.into(), value: value.into(), is_new: true });
        changed
    }

    pub(super) fn without(mut self, name: &str) -> Self {
        self.attributes.retain(|attribute| attribute.name != name);
        self
    }

    /// Drops an integer attribute if it says what the older version does anyway.
    pub(super) fn without_default(self, name: &str, default: i64) -> Self {
        if self.int(name) == Some(default) { self.without(name) } else { self }
    }

    pub(super) fn without_default_text(self, name: &str, default: &str) -> Self {
        if self.text(name) == Some(default) { self.without(name) } else { self }
    }

    pub(super) fn with_input(mut self, at: usize, value: impl Into<Option<Value<'b>>>) -> Self {
        self.inputs.resize(self.inputs.len().max(at + 1), None);
        self.inputs[at] = value.into();
        self
    }

    pub(super) fn with_outputs(mut self, count: usize) -> Self {
        self.outputs.resize(count, Output::Read);
        self
    }

    /// The same node of the operator that took its operator's place, or the other way round.
    pub(super) fn renamed(self, op: Op) -> Self {
        Self { operator: op.operator(), ..self }
    }

    /// Moves a list of integers from an attribute to an input.
    pub(super) fn list_to_input(self, name: &str, at: usize) -> Self {
        let list = self.ints(name).filter(|list| !list.is_empty()).map(|list| self.builder.ints(&list));
        self.without(name).with_input(at, list)
    }

    /// The other way. An empty list is one that is left out.
    pub(super) fn list_to_attribute(self, name: &'static str, at: usize) -> Attempt<Self> {
        let list = self.numbers(at, &format!("`{name}`"))?.filter(|list| !list.is_empty());
        let moved = self.with_input(at, None);
        Ok(match list {
            Some(list) => moved.with(name, list),
            None => moved,
        })
    }

    /// Drops the inputs at the end that are left out, and the unread outputs that this version lacks.
    pub(super) fn drop_unused_operands(&mut self, schema: &Schema) {
        let is_optional = |at: usize| schema.input(at).is_none_or(|slot| slot.optional);
        while matches!(self.inputs.last(), Some(None)) && self.inputs.len() > schema.least_inputs {
            if !is_optional(self.inputs.len() - 1) {
                break;
            }
            self.inputs.pop();
            self.is_changed = true;
        }
        while self.outputs.last().is_some_and(|&last| last != Output::Read)
            && schema.output(self.outputs.len() - 1).is_none()
        {
            self.outputs.pop();
            self.is_changed = true;
        }
    }
}

impl From<i64> for AttributeValue {
    fn from(value: i64) -> Self {
        Self::Int(value)
    }
}

impl From<f64> for AttributeValue {
    fn from(value: f64) -> Self {
        Self::Float(value as f32)
    }
}

impl From<&str> for AttributeValue {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<Vec<i64>> for AttributeValue {
    fn from(values: Vec<i64>) -> Self {
        Self::Ints(values.into())
    }
}

impl From<DType> for AttributeValue {
    fn from(dtype: DType) -> Self {
        Self::Int(dtype as i64)
    }
}
