//! Reading and setting a node's attributes.

use super::{Editor, NodeKey, ValueKey};
use crate::model::{AttributeMessage, AttributeValue, Data};

#[derive(Clone)]
pub(super) struct Attribute {
    pub message: AttributeMessage,
    /// For one that refers to the caller's, that one's. `None` if the caller has none.
    pub value: Option<AttributeValue>,
}

impl Editor<'_> {
    pub fn attribute(&self, node: NodeKey, name: &str) -> Option<&AttributeValue> {
        self[node].attributes.iter().find(|x| x.message.name() == name.as_bytes())?.value.as_ref()
    }

    pub fn int(&self, node: NodeKey, name: &str) -> Option<i64> {
        if let AttributeValue::Int(value) = self.attribute(node, name)? { Some(*value) } else { None }
    }

    /// A list of numbers such as `axes`, be it an attribute or an operand at this opset.
    /// The outer `None` is a list that is not constant, and the inner one a list that is left out.
    pub fn list(&self, node: NodeKey, name: &str) -> Option<Option<Vec<i64>>> {
        let position = self[node].operator.operand_for(name, i64::MAX);
        match (position.and_then(|at| self.input(node, at)), self.attribute(node, name)) {
            (Some(operand), _) => self.numbers(operand).map(Some),
            (None, Some(AttributeValue::Ints(values))) => Some(Some(values.to_vec())),
            (None, Some(_)) => None,
            (None, None) => Some(None),
        }
    }

    /// The elements of a small tensor of integers, if they are all numbers.
    pub fn numbers(&self, value: ValueKey) -> Option<Vec<i64>> {
        self.tensor(value)?.elements()?.iter().map(|element| element.size().as_int()).collect()
    }

    /// Nodes with equal lists have equal attributes.
    pub fn attribute_messages(&self, node: NodeKey) -> Vec<AttributeMessage> {
        self[node].attributes.iter().map(|attribute| attribute.message.clone()).collect()
    }

    pub fn set_attribute(&mut self, node: NodeKey, name: &str, value: AttributeValue) {
        self.remove_attribute(node, name);
        match AttributeMessage::new(name, &value, &self.inference.model) {
            Ok(message) => self.nodes[node.0].attributes.push(Attribute { message, value: Some(value) }),
            Err(error) => self.fail(error),
        }
    }

    /// Sets an attribute that holds a tensor. [`Self::attribute`] does not give it back.
    pub fn set_tensor_attribute(&mut self, node: NodeKey, name: &str, data: &Data) {
        self.remove_attribute(node, name);
        let message = AttributeMessage::tensor(name, data);
        self.nodes[node.0].attributes.push(Attribute { message, value: None });
    }

    pub fn remove_attribute(&mut self, node: NodeKey, name: &str) {
        self.nodes[node.0].attributes.retain(|attribute| attribute.message.name() != name.as_bytes());
    }

    /// [`Self::set_attribute`] for the node that makes a value.
    pub fn with(&mut self, output: ValueKey, name: &str, value: AttributeValue) -> ValueKey {
        match self.producer(output) {
            Some(node) => self.set_attribute(node, name, value),
            None => self.fail(format!("a tensor that no node makes cannot get the attribute `{name}`")),
        }
        output
    }

    /// Sets a list such as `axes`, as the attribute or the operand that the graph's opset has for it.
    pub fn set_list(&mut self, node: NodeKey, name: &str, values: &[i64]) {
        let graph = self[node].graph;
        match self[node].operator.operand_for(name, self[graph].opset) {
            Some(position) => {
                let list = self.ints(graph, values);
                self.set_input(node, position, list);
            }
            None => self.set_attribute(node, name, AttributeValue::Ints(values.into())),
        }
    }

    pub(super) fn hold(&mut self, constant: NodeKey, data: &Data) {
        self.nodes[constant.0].attributes =
            vec![Attribute { message: AttributeMessage::value(data), value: None }];
    }
}
