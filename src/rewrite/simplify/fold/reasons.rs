//! Tells which nodes of constants stay, and why.

use super::{program::Slot, region::Region};
use crate::{
    ops::Op,
    rewrite::{editor::ValueKey, pass::Pass, summary::Computed},
};
use foldhash::HashMap;
use indexmap::IndexMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Reason {
    Absent,
    Fill,
    Growth,
    Shared,
    TooLarge,
    Rounding,
    NoSureResult,
    NotEvaluated,
    Kept,
}

impl Reason {
    /// Continues "constant work at 3 nodes, because".
    pub fn text(self) -> &'static str {
        match self {
            Self::Absent => "their weights are absent",
            Self::Fill => "a big fill stays a node",
            Self::Growth => "the file would grow too much",
            Self::Shared => "a shared weight would be stored twice",
            Self::TooLarge => "their tensors are too large to evaluate",
            Self::Rounding => "the runtime's own rounding could show in the results",
            Self::NoSureResult => "they fail, or their results depend on the runtime",
            Self::NotEvaluated => "their operator or dtype is not evaluated",
            Self::Kept => "they have to stay for the model to load",
        }
    }
}

/// Quantization is no work to be removed: compilers look for it before a weight.
const QUANTIZATION: [Op; 5] = [
    Op::QuantizeLinear,
    Op::DequantizeLinear,
    Op::MsQuantizeLinear,
    Op::MsDequantizeLinear,
    Op::DequantizePacked,
];

pub fn left(pass: &Pass, region: &Region, staying: &[(Slot, Reason)]) -> Vec<Computed> {
    let editor = &pass.editor;
    let mut reasons: HashMap<ValueKey, Reason> =
        staying.iter().map(|&(slot, reason)| (region.constants[slot].value, reason)).collect();
    let mut groups = IndexMap::<Reason, Vec<String>>::new();
    for &node in editor.graphs().iter().flat_map(|&graph| &editor[graph].nodes) {
        let is_work = editor.is_deterministic(node) && !editor.is(node, QUANTIZATION);
        let Some(visit) = editor[node].visit.filter(|_| is_work) else { continue };
        let (operands, outputs) = (editor.reads(node), editor[node].outputs.iter().flatten());
        if !operands.iter().all(|operand| editor.is_stored(*operand) || reasons.contains_key(operand)) {
            continue;
        }
        let inherited = operands.iter().find_map(|operand| reasons.get(operand));
        let own = outputs.clone().find_map(|output| reasons.get(output));
        if let Some(&reason) = own.or(inherited).or(region.refused.get(&node)) {
            reasons.extend(outputs.map(|&output| (output, reason)));
            groups.entry(reason).or_default().push(editor.inference.label(visit).into());
        }
    }
    groups.into_iter().map(|(reason, nodes)| Computed { reason: reason.text().into(), nodes }).collect()
}
