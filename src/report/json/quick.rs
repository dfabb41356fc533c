//! Writes the usual lines of nodes and tensors at a quarter of the cost of their derived form.
//!
//! A model has few distinct types, so each is serialized once. A name seldom needs escapes, which
//! one pass over its bytes tells. [`Lines`] copies what it is given as bytes into the output.

use super::lines::Lines;
use crate::{
    diagnostic::NodeId,
    infer::{Basis, Inference},
    model::Name,
    tensor::{DType, Layout, Shape, Tensor},
};
use foldhash::HashMap;
use serde::{Serialize, Serializer};
use std::cell::RefCell;

/// A full table starts over.
const MAX_TYPES: usize = 3000;

/// All that a tensor's line depends on, but for its owner.
type Form = (Option<DType>, Option<Shape>, Layout, Basis);

#[derive(Default)]
pub(super) struct Quick {
    line: RefCell<Vec<u8>>,
    types: RefCell<HashMap<Form, Vec<u8>>>,
}

impl Quick {
    /// For a node whose outputs are known, and that has no subgraphs.
    pub fn node<S: Serializer>(
        &self,
        serializer: S,
        inference: &Inference,
        id: NodeId,
    ) -> Result<S::Ok, S::Error> {
        let (model, line) = (&*inference.model, &mut *self.line.borrow_mut());
        let node = &model[inference[id].node];
        let list = |line: &mut Vec<u8>, before: &str, names: &[Name]| {
            line.extend_from_slice(before.as_bytes());
            for (at, &name) in names.iter().enumerate() {
                push_text(line, if at == 0 { "" } else { ", " }, &model[name]);
            }
        };
        line.clear();
        push_text(line, r#"{"name": "#, &inference.label(id));
        push_text(line, r#", "op": "#, &model[node.op]);
        push_text(line, r#", "domain": "#, &model[node.domain]);
        list(line, r#", "inputs": ["#, &node.inputs);
        list(line, r#"], "outputs": ["#, &node.outputs);
        line.push(b']');
        if let Some(broadcast) = inference[id].broadcast {
            line.extend_from_slice(br#", "broadcast": "#);
            line.extend(inline(&broadcast));
        }
        line.push(b'}');
        serializer.serialize_bytes(line)
    }

    /// `json` is its type without `view_of`.
    pub fn tensor<S: Serializer, T: Serialize>(
        &self,
        serializer: S,
        (tensor, basis): (&Tensor, Basis),
        json: impl FnOnce() -> T,
        owner: Option<&str>,
    ) -> Result<S::Ok, S::Error> {
        let (types, line) = (&mut *self.types.borrow_mut(), &mut *self.line.borrow_mut());
        if types.len() >= MAX_TYPES {
            types.clear();
        }
        let form =
            (tensor.dtype, tensor.shape.as_deref().map(Shape::from_slice), tensor.layout.clone(), basis);
        let text = types.entry(form).or_insert_with(|| inline(&json()));
        let Some((owner, open)) = owner.zip(text.strip_suffix(b"}")) else {
            return serializer.serialize_bytes(text);
        };
        line.clear();
        line.extend_from_slice(open);
        push_text(line, r#", "view_of": "#, owner);
        line.push(b'}');
        serializer.serialize_bytes(line)
    }
}

#[inline]
fn push_text(line: &mut Vec<u8>, before: &str, text: &str) {
    line.extend_from_slice(before.as_bytes());
    // Without an early exit, the bytes are tested many at a time.
    let needs_escapes = text
        .bytes()
        .fold(false, |any, byte| any | (byte.cast_signed() < 0x20) | (byte == b'"') | (byte == b'\\'));
    if needs_escapes {
        return line.extend(inline(&text));
    }
    line.push(b'"');
    line.extend_from_slice(text.as_bytes());
    line.push(b'"');
}

pub(super) fn inline(value: &impl Serialize) -> Vec<u8> {
    let mut text = Vec::with_capacity(128);
    // Neither a list of bytes nor these types can fail.
    let _ = value.serialize(&mut serde_json::Serializer::with_formatter(&mut text, Lines::inline()));
    text
}
