//! Nodes as [`Draft`]s, which the steps and lowerings of operators read and make.

use super::{Definition, Editor, Label, NodeKey, Operands, ValueKey};
use crate::{
    model::AttributeValue,
    ops::convert::{Draft, DraftAttribute, Handle, Output},
    tensor::Type,
};
use std::borrow::Cow;

impl From<ValueKey> for Handle {
    fn from(value: ValueKey) -> Self {
        Self(value.0)
    }
}

impl From<Handle> for ValueKey {
    fn from(handle: Handle) -> Self {
        Self(handle.0)
    }
}

impl Editor<'_> {
    /// With references to the caller's attributes resolved.
    pub fn draft_attributes(&self, node: NodeKey) -> Vec<DraftAttribute> {
        let resolved = |attribute: &super::Attribute| {
            let name = String::from_utf8_lossy(attribute.message.name()).into_owned().into();
            Some(DraftAttribute { name, value: attribute.value.clone()?, is_new: false })
        };
        self[node].attributes.iter().filter_map(resolved).collect()
    }

    /// Adds the node of a draft beside `original`. One that stands for it has its subgraphs and metadata too.
    pub fn add_draft(&mut self, original: NodeKey, draft: &Draft) -> NodeKey {
        let inputs: Operands = draft.inputs.iter().map(|input| input.map(|x| x.handle.into())).collect();
        let node = self.add_node(self[original].graph, draft.operator.op, &inputs, draft.outputs.len());
        if draft.is_original {
            let is_kept = |old: &&super::Attribute| {
                draft.attributes.iter().any(|x| !x.is_new && x.name.as_bytes() == old.message.name())
            };
            self.nodes[node.0].attributes =
                self[original].attributes.iter().filter(is_kept).cloned().collect();
            self.nodes[node.0].bodies = self[original].bodies.clone();
        }
        for attribute in draft.attributes.iter().filter(|attribute| attribute.is_new || !draft.is_original) {
            self.set_attribute(node, &attribute.name, AttributeValue::clone(&attribute.value));
        }
        for (at, (&output, ty)) in draft.outputs.iter().zip(&draft.types).enumerate() {
            match self.output(node, at) {
                Some(value) if output != Output::LeftOut => self.set_type(value, ty.clone()),
                _ => self.nodes[node.0].outputs[at] = None,
            }
        }
        node
    }

    /// A value that nothing defines, in the place of an output that is left out.
    pub fn add_nothing(&mut self, beside: NodeKey) -> ValueKey {
        self.add_value(self[beside].graph, Definition::Nothing, Label::Fresh("nothing"))
    }

    pub fn set_type(&mut self, value: ValueKey, ty: Type) {
        self.values[value.0].ty = Cow::Owned(ty);
    }

    pub fn set_pinned(&mut self, node: NodeKey, is_pinned: bool) {
        self.nodes[node.0].is_pinned = is_pinned;
    }

    /// Lets `new` take the place of `old`. If it has no name of its own, it gets the name and the declaration.
    pub fn supersede(&mut self, old: ValueKey, new: ValueKey) {
        if let Label::Fresh(_) = self[new].name {
            let (name, info, inferred) = (self[old].name, self[old].info.clone(), self[old].inferred);
            let value = &mut self.values[new.0];
            (value.name, value.info, value.inferred) = (name, info, inferred);
        }
        self.forward(old, new);
    }

    /// Gives a new node the name and the metadata of the one whose result it now makes.
    pub fn succeed(&mut self, old: NodeKey, new: NodeKey) {
        self.nodes[new.0].original = self[old].original;
    }
}
