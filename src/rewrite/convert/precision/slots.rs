//! Which operands and results of a node can have the new dtype, by the schema of its operator.

use super::{flow::Flow, reason::Reason};
use crate::{
    ops::{
        Op, Traits,
        schema::{Kind, Schema},
    },
    rewrite::editor::{NodeKey, ValueKey},
    tensor::Type,
};
use foldhash::HashMap;
use smallvec::SmallVec;

/// The attributes in which operators name the dtype of their result.
pub const DTYPE_ATTRIBUTES: [&str; 4] = ["to", "dtype", "output_dtype", "output_datatype"];

/// What changes if the node is converted.
#[derive(Default)]
pub struct Slots {
    pub operands: SmallVec<[usize; 4]>,
    pub results: SmallVec<[ValueKey; 2]>,
}

#[derive(Default)]
pub struct Schemas(HashMap<(Op, i64), Option<Schema>>);

impl Schemas {
    fn of(&mut self, flow: &Flow, node: NodeKey) -> Option<&Schema> {
        let (operator, graph) = (flow.editor[node].operator, flow.editor[node].graph);
        let opset = if operator.domain_and_type().0.is_empty() { flow.editor[graph].opset } else { i64::MAX };
        self.0.entry((operator.op, opset)).or_insert_with(|| Schema::find(operator.name, opset)).as_ref()
    }

    /// Whether the node does the same for a first operand of either dtype, so that this needs no Cast.
    pub fn takes_either(&mut self, flow: &Flow, node: NodeKey) -> bool {
        let editor = flow.editor;
        (editor.is(node, Traits::READS_SHAPE) || editor.is(node, [Op::Cast, Op::IsNaN, Op::IsInf]))
            && flow.can_edit(editor[node].graph)
            && self.of(flow, node).is_some_and(|schema| schema.takes(0, Kind::tensor(flow.format.dtype)))
    }

    pub fn slots(&mut self, flow: &Flow, node: NodeKey) -> Result<Slots, Reason> {
        let editor = flow.editor;
        let outputs =
            || editor[node].outputs.iter().enumerate().filter_map(|(at, result)| Some((at, (*result)?)));
        let is_untyped = |value| flow.dtype(value).is_none() && !matches!(*editor[value].ty, Type::Map(..));
        let is_opaque = flow.operands(node).into_iter().chain(outputs()).any(|(_, value)| is_untyped(value))
            || editor[node].bodies.iter().chain([&editor[node].graph]).any(|&graph| !flow.can_edit(graph))
            || editor.is(node, Op::BitCast);
        let schema = self.of(flow, node).filter(|_| !is_opaque).ok_or(Reason::NoRule)?;
        let kind = |value: ValueKey| {
            let mut kind = Kind::of(&editor[value].ty)?;
            kind.dtype = flow.format.dtype;
            Some(kind)
        };
        let mut slots = Slots::default();
        for (at, operand) in flow.float_operands(node) {
            // The region of a Resize is a coordinate, and has a dtype of its own.
            let is_region = editor.is(node, Op::Resize) && at == 1 && flow.is_rounded(operand);
            if !is_region && kind(operand).is_some_and(|kind| schema.takes(at, kind)) {
                slots.operands.push(at);
            }
        }
        for (at, result) in outputs().filter(|&(_, result)| flow.is_replaced(result)) {
            if kind(result).is_some_and(|kind| schema.gives(at, kind)) {
                slots.results.push(result);
            } else if at == 0 {
                return Err(Reason::NotInOpset);
            }
        }
        if slots.operands.is_empty() && slots.results.is_empty() && editor[node].bodies.is_empty() {
            return Err(Reason::NotInOpset);
        }
        let names_dtype = editor.is(node, Op::ConstantOfShape)
            || DTYPE_ATTRIBUTES.iter().any(|name| editor.int(node, name).is_some());
        if slots.operands.is_empty() && !names_dtype && editor[node].bodies.is_empty() {
            return Err(Reason::NoRule);
        }
        Ok(slots)
    }
}
