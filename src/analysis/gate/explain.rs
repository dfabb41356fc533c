//! Where each size of a tensor comes from: the nodes that changed it, back to an input.
//!
//! Inference records no history, so it is read off the types. A size that an operand has too, as an
//! axis or as an element, was handed on. Any other was changed, from the operand's size most like it.

pub mod chains;
mod subjects;

use super::cause::{self, Cause};
use crate::{
    diagnostic::NodeId,
    infer::{Basis, Inference, Origin, Source, UsageError, ValueId},
    model::AttributeValue,
    ops::{Op, Traits},
    symbolic::Size,
};
use foldhash::HashMap;
use itertools::Itertools;

pub struct Explanation {
    pub name: String,
    /// A tensor's type, a node's operator, or what a symbol stands for.
    pub ty: String,
    /// Why the dtype or the rank is unknown or only declared, or what makes a value that has no axes.
    pub remark: Option<String>,
    /// Labels and texts.
    pub facts: Vec<(String, String)>,
    /// For each axis, the steps from the tensor backwards.
    pub axes: Vec<Vec<Step>>,
}

/// A size, and what gives it this value.
pub struct Step {
    pub size: String,
    pub text: String,
}

/// A size as an axis or an element of a value.
#[derive(Clone, Copy)]
struct Occurrence {
    value: ValueId,
    size: Size,
    is_element: bool,
    at: usize,
}

/// What gives a size its value at one occurrence.
enum SizeSource {
    /// An operand has it too.
    Operand,
    Node(NodeId),
    /// The chain ends, for this reason.
    End(Option<NodeId>, String),
}

struct Tracer<'a> {
    inference: &'a Inference,
    /// The node that hands each input of a subgraph or function in.
    callers: HashMap<ValueId, NodeId>,
}

/// `name` is a tensor's, or else a node's, which comes with its first output. It may be a symbol's as well.
pub fn explain(inference: &Inference, name: &str) -> Result<Vec<Explanation>, UsageError> {
    let values = || inference.main().values.iter().copied().chain(inference.value_ids());
    let nodes = || inference.node_ids();
    let (tracer, mut all) = (Tracer::of(inference), Vec::new());
    if let Some(value) = values().find(|&value| inference.name(value) == name) {
        all.push(tracer.tensor(value));
    } else if let Some(node) = nodes().find(|&node| inference.label(node) == name) {
        all.push(tracer.visit(node));
        all.extend(inference[node].outputs.iter().flatten().next().map(|&value| tracer.tensor(value)));
    }
    let in_file =
        |source| matches!(source, Source::Input { name: Some(own), .. } if inference.model[own] == *name);
    let symbol = inference.symbols.iter().find(|info| info.symbol.name() == name || in_file(info.source));
    all.extend(symbol.map(|info| tracer.symbol(info)));
    all.extend(inference.fixed.iter().find(|(fixed, _)| fixed == name).map(|fixed| tracer.fixed(fixed)));
    if all.is_empty() {
        let labels = nodes().map(|node| inference.label(node)).collect_vec();
        let symbols = inference.symbols.iter().map(|info| info.symbol.name());
        let known =
            itertools::chain!(values().map(|x| inference.name(x)), symbols, labels.iter().map(|x| &**x));
        return Err(UsageError::no_such("tensor, node or symbol", name, known));
    }
    Ok(all)
}

impl<'a> Tracer<'a> {
    fn of(inference: &'a Inference) -> Self {
        let mut callers = HashMap::default();
        for (at, visit) in inference.nodes.iter().enumerate() {
            let inputs = visit.subgraphs.iter().flat_map(|&(_, scope)| &inference[scope].inputs);
            callers.extend(inputs.map(|&input| (input, NodeId::at(at))));
        }
        Self { inference, callers }
    }

    fn tensor(&self, value: ValueId) -> Explanation {
        let (inference, ty) = (self.inference, &self.inference[value].ty);
        let axes = self.axes(value).map(|occurrence| self.chain(occurrence)).collect_vec();
        let is_unknown = !inference.is_known(ty) && (ty.dtype().is_none() || ty.shape().is_none());
        let remark = match inference[value].origin {
            _ if is_unknown => Some(self.lost("unknown", cause::lost_type(inference, value))),
            _ if inference[value].basis == Basis::Declared => {
                Some(self.lost("as the file declares; unknown", cause::lost_type(inference, value)))
            }
            Origin::Node(node) if axes.is_empty() => Some(format!("made by {}", self.node(node))),
            _ => None,
        };
        let facts = super::finding::elements(inference, value)
            .map(|list| ("value".into(), list))
            .into_iter()
            .collect();
        Explanation { name: inference.name(value).into(), ty: ty.to_string(), remark, facts, axes }
    }

    fn node(&self, node: NodeId) -> String {
        format!("{} at {}", self.inference.op_type(node), self.inference.label(node))
    }

    fn lost(&self, what: &str, Cause { node, reason }: Cause) -> String {
        node.map_or(format!("{what}: {reason}"), |node| format!("{what} since {}: {reason}", self.node(node)))
    }

    fn axes(&self, value: ValueId) -> impl Iterator<Item = Occurrence> {
        let shape = self.inference[value].ty.shape().unwrap_or_default();
        shape.iter().zip(0..).map(move |(&size, at)| Occurrence { value, size, is_element: false, at })
    }

    fn elements(&self, value: ValueId) -> Vec<Occurrence> {
        let elements =
            self.inference[value].ty.as_tensor().and_then(|tensor| tensor.elements()).unwrap_or_default();
        let size = |element: &crate::tensor::Element| match element {
            crate::tensor::Element::Ratio(ratio) => ratio.numerator.floor_div(ratio.denominator),
            _ => element.size(),
        };
        let occurrences =
            elements.iter().zip(0..).map(|(x, at)| Occurrence { value, size: size(x), is_element: true, at });
        occurrences.filter(|occurrence| occurrence.size.is_known()).collect()
    }

    fn chain(&self, mut occurrence: Occurrence) -> Vec<Step> {
        let (inference, wanted) = (self.inference, occurrence.size.symbols());
        let step = |size: Size, text: String| Step { size: size.to_string(), text };
        if let Some(cause) = cause::lost_size(inference, occurrence.size) {
            return vec![step(occurrence.size, self.lost("unknown", cause))];
        }
        let mut steps = Vec::new();
        loop {
            let (source, before) = self.step_back(occurrence);
            match source {
                SizeSource::Operand => {}
                SizeSource::Node(node) => steps.push(step(occurrence.size, self.node(node))),
                SizeSource::End(_, text) => steps.push(step(occurrence.size, text)),
            }
            if inference[occurrence.value].basis == Basis::Declared {
                return steps;
            }
            let Some(before) = before else { break };
            occurrence = before;
        }
        // The chain follows one operand, so other symbols of the formula join it on the way.
        for symbol in wanted.into_iter().filter(|&symbol| Size::from(symbol) != occurrence.size) {
            let text = match inference.source(symbol) {
                Some(Source::Input { input, axis, .. }) => {
                    format!("axis {axis} of the input `{}`", &inference.model[input])
                }
                source => {
                    source.and_then(Source::node).map(|node| self.arising(node, source)).unwrap_or_default()
                }
            };
            steps.push(step(symbol.into(), text));
        }
        steps
    }

    /// What gives the size at this occurrence, and the occurrence before it.
    fn step_back(&self, occurrence: Occurrence) -> (SizeSource, Option<Occurrence>) {
        let (inference, value) = (self.inference, &self.inference[occurrence.value]);
        let node = match value.origin {
            Origin::Node(node) => Some(node),
            _ => self.callers.get(&occurrence.value).copied(),
        };
        let (end, name) = (|text| (SizeSource::End(node, text), None), inference.name(occurrence.value));
        let Some(node) = node else {
            let kind = if value.origin == Origin::Initializer { "initializer" } else { "input" };
            let place = if occurrence.is_element { "element" } else { "axis" };
            return end(format!("{place} {} of the {kind} `{name}`", occurrence.at));
        };
        let source = occurrence.size.as_symbol().and_then(|symbol| inference.source(symbol));
        if value.basis == Basis::Declared {
            return end(format!("as the file declares for `{name}`"));
        } else if source.and_then(Source::node) == Some(node) {
            return end(self.arising(node, source));
        }
        let before = self.before(node, occurrence);
        let is_handed_on = before.is_some_and(|before| before.size == occurrence.size);
        (if is_handed_on { SizeSource::Operand } else { SizeSource::Node(node) }, before)
    }

    fn arising(&self, node: NodeId, source: Option<Source>) -> String {
        let limit = match source {
            Some(Source::Data { most, .. }) if most.is_known() => format!(", at most {most}"),
            Some(Source::Lost { reason, .. }) => {
                return format!("unknown since {}: {reason}", self.node(node));
            }
            _ => String::new(),
        };
        format!("decided by the data in {}{limit}", self.node(node))
    }

    /// The size among the node's operands that this one comes from. Its value is older, so chains end.
    fn before(&self, node: NodeId, occurrence: Occurrence) -> Option<Occurrence> {
        let visit = &self.inference[node];
        let inner = visit.subgraphs.iter().flat_map(|&(_, scope)| &self.inference[scope].outputs);
        let operands = inner
            .chain(&visit.inputs)
            .flatten()
            .copied()
            .filter(|&value| value < occurrence.value)
            .collect_vec();
        let axes = operands.iter().flat_map(|&value| self.axes(value));
        let elements = operands.iter().flat_map(|&value| self.elements(value));
        let all = if occurrence.is_element {
            elements.chain(axes).collect_vec()
        } else {
            axes.chain(elements).collect_vec()
        };
        let by_rule = self.same_axis(node, occurrence);
        let is_in_place = |other: &Occurrence| by_rule == Some((other.value, other.at)) && !other.is_element;
        let symbols = occurrence.size.symbols();
        if symbols.is_empty() {
            // Equal numbers are often unrelated, so what the operator does counts for more.
            let is_plausible = |other: &&Occurrence| {
                other.size == occurrence.size
                    && (!occurrence.is_element
                        || other.is_element
                        || self.inference.is(node, Traits::READS_SHAPE))
            };
            let in_place = all.iter().find(|other| is_in_place(other));
            let same_place = |other: &&Occurrence| other.at != occurrence.at;
            return in_place.or_else(|| all.iter().filter(is_plausible).min_by_key(same_place)).copied();
        }
        let likeness = |other: &Occurrence| {
            let theirs = other.size.symbols();
            let shared = theirs.intersection(&symbols).count();
            (shared > 0).then_some((
                other.size == occurrence.size,
                theirs.is_subset(&symbols),
                shared,
                is_in_place(other),
                other.size.weight(),
            ))
        };
        all.into_iter().rev().filter(|other| likeness(other).is_some()).max_by_key(likeness)
    }

    /// The operand and its axis that an axis of the output stands for, for operators that have one.
    fn same_axis(&self, node: NodeId, occurrence: Occurrence) -> Option<(ValueId, usize)> {
        let (inference, model) = (self.inference, &self.inference.model);
        let rank_of = |value: ValueId| inference[value].ty.shape().map(<[Size]>::len);
        let input = |at: usize| *inference[node].inputs.get(at)?;
        let (at, rank) = (occurrence.at, rank_of(occurrence.value).filter(|_| !occurrence.is_element)?);
        match inference.op(node) {
            Op::Transpose => {
                let perm = model[inference[node].node].attributes.iter().find_map(|x| match &x.value {
                    AttributeValue::Ints(perm) if &model[x.name] == "perm" => {
                        usize::try_from(*perm.get(occurrence.at)?).ok()
                    }
                    _ => None,
                });
                Some((input(0)?, perm.unwrap_or(rank - 1 - occurrence.at)))
            }
            Op::MatMul if at + 1 == rank && rank_of(input(1)?)? > 1 => {
                Some((input(1)?, rank_of(input(1)?)? - 1))
            }
            Op::ConvTranspose if at == 1 => Some((input(1)?, 1)),
            _ if at == 1 && inference.is(node, Traits::CONVOLVES) => Some((input(1)?, 0)),
            Op::Concat => Some((input(0)?, at)),
            _ if inference.is(node, Traits::KEEPS_AXES | Traits::SLIDES) => Some((input(0)?, at)),
            _ => None,
        }
    }
}
