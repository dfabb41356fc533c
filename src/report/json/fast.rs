//! A faster way to write the lines of nodes and tensors, which are nearly all of a report.
//!
//! For Piper's 6,423 nodes, callgrind counts 19 million instructions
//! against 53 million by the derived types alone, which would make all of `infer` 28% longer. The types
//! stay the definition, and a test holds these lines against them.
//!
//! A model has few distinct types, so each is serialized once. Names seldom need escapes, which one
//! pass over them all tells. [`Lines`] copies what it is given as bytes into the output.

use super::lines::Lines;
use crate::{
    diagnostic::NodeId,
    infer::{Basis, Inference},
    model::{Name, Names},
    tensor::{DType, Layout, Shape, Tensor},
};
use foldhash::HashMap;
use serde::{Serialize, Serializer};
use std::cell::RefCell;

/// The cache of serialized types is cleared when it has so many.
const MAX_TYPES: usize = 3000;

/// All that a tensor's line depends on, but for its owner.
type TypeKey = (Option<DType>, Option<Shape>, Layout, Basis, Option<Shape>);

pub(super) struct FastWriter {
    /// No name in the model needs escapes.
    has_plain_names: bool,
    line: RefCell<Vec<u8>>,
    types: RefCell<HashMap<TypeKey, Vec<u8>>>,
}

impl FastWriter {
    pub fn new(inference: &Inference) -> Self {
        let has_plain_names = is_plain(inference.model.names.joined());
        Self { has_plain_names, line: RefCell::default(), types: RefCell::default() }
    }

    /// Writes a node whose outputs are known, and that has no subgraphs.
    pub fn node<S: Serializer>(
        &self,
        serializer: S,
        inference: &Inference,
        id: NodeId,
    ) -> Result<S::Ok, S::Error> {
        let (model, line) = (&*inference.model, &mut *self.line.borrow_mut());
        let node = &model[inference[id].node];
        let names = &model.names;
        line.clear();
        line.extend_from_slice(br#"{"name": "#);
        if node.name.is_empty() {
            push_json(line, &inference.label(id));
        } else {
            self.push_name(line, names, node.name);
        }
        line.extend_from_slice(br#", "op": "#);
        self.push_name(line, names, node.op);
        line.extend_from_slice(br#", "domain": "#);
        self.push_name(line, names, node.domain);
        line.extend_from_slice(br#", "inputs": ["#);
        self.push_names(line, names, &node.inputs);
        line.extend_from_slice(br#"], "outputs": ["#);
        self.push_names(line, names, &node.outputs);
        line.push(b']');
        if let Some(broadcast) = inference[id].broadcast {
            line.extend_from_slice(br#", "broadcast": "#);
            push_json(line, &broadcast);
        }
        line.push(b'}');
        serializer.serialize_bytes(line)
    }

    /// `json` gives the tensor's type without `view_of`.
    pub fn tensor<S: Serializer, T: Serialize>(
        &self,
        serializer: S,
        (tensor, basis, value): (&Tensor, Basis, Option<Shape>),
        json: impl FnOnce() -> T,
        owner: Option<(&Names, Name)>,
    ) -> Result<S::Ok, S::Error> {
        let (types, line) = (&mut *self.types.borrow_mut(), &mut *self.line.borrow_mut());
        if types.len() >= MAX_TYPES {
            types.clear();
        }
        let key = (
            tensor.dtype,
            tensor.shape.as_deref().map(Shape::from_slice),
            tensor.layout.clone(),
            basis,
            value,
        );
        let text = types.entry(key).or_insert_with(|| inline(&json()));
        let Some(((names, owner), open)) = owner.zip(text.strip_suffix(b"}")) else {
            return serializer.serialize_bytes(text);
        };
        line.clear();
        line.extend_from_slice(open);
        line.extend_from_slice(br#", "view_of": "#);
        self.push_name(line, names, owner);
        line.push(b'}');
        serializer.serialize_bytes(line)
    }

    fn push_names(&self, line: &mut Vec<u8>, names: &Names, list: &[Name]) {
        for (at, &name) in list.iter().enumerate() {
            if at > 0 {
                line.extend_from_slice(b", ");
            }
            self.push_name(line, names, name);
        }
    }

    fn push_name(&self, line: &mut Vec<u8>, names: &Names, name: Name) {
        if !self.has_plain_names && !is_plain(names.text(name)) {
            return push_json(line, &names.text(name));
        }
        line.push(b'"');
        line.extend_from_slice(names.text_bytes(name));
        line.push(b'"');
    }
}

/// Whether a text needs no escapes. Without an early exit, the bytes are tested many at a time.
fn is_plain(text: &str) -> bool {
    text.bytes().fold(true, |all, byte| all & (byte.cast_signed() >= 0x20) & (byte != b'"') & (byte != b'\\'))
}

/// A value as JSON on one line.
pub(super) fn inline(value: &impl Serialize) -> Vec<u8> {
    let mut text = Vec::with_capacity(128);
    push_json(&mut text, value);
    text
}

fn push_json(line: &mut Vec<u8>, value: &impl Serialize) {
    // Writing to a `Vec` cannot fail, and neither can serializing these types.
    let _ = value.serialize(&mut serde_json::Serializer::with_formatter(line, Lines::inline()));
}
