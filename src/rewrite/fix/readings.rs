//! What a node means at other opsets. `convert` tells that: it leaves a node as it is if the meaning stays.

use super::trial;
use crate::{
    infer::Inference,
    model::AttributeValue,
    ops::{
        self, Op,
        convert::Obstacle,
        schema::{AttributeFit, Availability, Schema},
    },
    rewrite::{
        convert::site::{Replacer, Request},
        driver::Declined,
        editor::{Editor, NodeKey},
    },
    symbolic::{Facts, Size},
};
use itertools::Itertools;

/// An editor whose nodes are converted one by one.
pub struct Readings<'a> {
    pub editor: Editor<'a>,
    replacer: Replacer,
}

impl<'a> Readings<'a> {
    pub fn of(inference: &'a Inference) -> Result<Self, Declined> {
        let mut editor = Editor::open_with_faults(inference);
        Ok(Self { replacer: Replacer::new(&mut editor)?, editor })
    }

    pub fn op(&self, node: NodeKey) -> Op {
        let [domain, name, _] = self.editor.operator(node);
        if domain.is_empty() { ops::find(domain, name).op } else { Op::Other }
    }

    pub fn opset(&self, node: NodeKey) -> i64 {
        self.editor[self.editor[node].graph].opset
    }

    pub fn convert(
        &mut self,
        node: NodeKey,
        opsets: [i64; 2],
        needs_kernels: bool,
    ) -> Result<Vec<NodeKey>, Obstacle> {
        let version = Schema::find(self.editor.operator(node)[1], opsets[0]);
        if !version.is_some_and(|version| fits(&self.editor, node, &version)) {
            return Err(Obstacle { operator: None, reason: "fits no version of its operator".into() });
        }
        let ([source, goal], op, facts) = (opsets, self.op(node), &Facts::default());
        let request = Request {
            node,
            op,
            source,
            goal,
            facts,
            keeps_kernels: needs_kernels,
            needs_kernels,
            judge: None,
        };
        self.replacer.replace(&mut self.editor, &request, |draft| draft.convert())
    }

    /// Whether the node, converted from one opset to the other, is written as before but for defaults.
    pub fn means_the_same(&mut self, node: NodeKey, first: i64, last: i64) -> bool {
        let rank = self
            .editor
            .input(node, 0)
            .and_then(|x| self.editor[x].ty.shape())
            .map(|shape| shape.len() as i64);
        let form = |of: &Self, node: NodeKey| {
            // Resize takes an empty operand for one that is left out.
            let is_empty = |value| of.editor.tensor(value).is_some_and(|x| x.count() == Size::Int(0));
            let is_given = |value| of.op(node) != Op::Resize || !is_empty(value);
            let inputs =
                of.editor.inputs(node).into_iter().enumerate().filter(|(_, x)| x.is_some_and(is_given));
            let mut attributes = of.editor.attribute_messages(node);
            attributes.retain(|x| {
                !str::from_utf8(x.name()).is_ok_and(|name| of.is_default(node, name, last, rank))
            });
            attributes.sort_by(|a, b| a.name().cmp(b.name()));
            (of.op(node), inputs.collect_vec(), attributes)
        };
        let before = form(self, node);
        let converted = self.convert(node, [first, last], false);
        matches!(converted.as_deref(), Ok(&[new]) if form(self, new) == before)
    }

    /// Whether an attribute says what the opset does without it. An axis may count from either end of `rank` axes.
    fn is_default(&self, node: NodeKey, name: &str, opset: i64, rank: Option<i64>) -> bool {
        let schema = Schema::find(self.editor.operator(node)[1], opset);
        let Some((schema, value)) = schema.zip(self.editor.attribute(node, name)) else { return false };
        let from_end = rank.zip(self.editor.int(node, name)).filter(|_| name == "axis");
        schema.is_default(name, value)
            || from_end.is_some_and(|(rank, axis)| {
                schema.is_default(name, &AttributeValue::Int(axis.saturating_sub(rank)))
            })
    }

    /// Whether the node is sound in its own opset and in another, and may mean something else there.
    /// A Softmax over an inner axis does in opsets 12 and 13.
    pub fn has_other_meaning(&mut self, node: NodeKey, other: i64) -> bool {
        let (editor, own) = (&self.editor, self.opset(node));
        let is_sound_at = |opset: i64| {
            let version =
                Schema::find(editor.operator(node)[1], opset).filter(|x| x.checker == Availability::Known);
            version.is_some_and(|version| fits(editor, node, &version))
                && trial::passes_at(editor, node, opset)
        };
        editor[node].operator.has_step_between(own, other)
            && is_sound_at(own)
            && is_sound_at(other)
            && !self.means_the_same(node, own.min(other), own.max(other))
    }

    /// An operator of the model that may mean something else in the two opsets.
    pub fn first_that_differs(&mut self, first: i64, last: i64) -> Option<&'a str> {
        let mut nodes = self.editor.every_node().into_iter();
        let node = nodes.find(|&node| {
            first < last && self.op(node) != Op::Other && !self.means_the_same(node, first, last)
        })?;
        Some(self.editor.operator(node)[1])
    }
}

/// Whether the version has the node's attributes with their types, and its numbers of inputs and outputs.
pub fn fits(editor: &Editor, node: NodeKey, schema: &Schema) -> bool {
    let mut inputs = editor.inputs(node).iter().map(Option::is_some).collect_vec();
    while inputs.last() == Some(&false) {
        inputs.pop();
    }
    let messages = editor.attribute_messages(node);
    let attributes = messages.iter().filter_map(|message| str::from_utf8(message.name()).ok()).collect_vec();
    // A conversion would take an attribute of another type for one that is left out.
    let is_typed = |&name: &&str| {
        editor
            .attribute(node, name)
            .is_none_or(|value| matches!(schema.attribute_fit(name, value), AttributeFit::Fits))
    };
    schema.misfit(&inputs, editor[node].outputs.len(), &attributes).is_none()
        && attributes.iter().all(is_typed)
}
