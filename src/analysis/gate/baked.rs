//! Finds the constant that bakes a size in, which is often far from the node that then fails.
//!
//! The constant is read off an inference with all sizes open, in which the size is pinned. Up to there, shapes
//! still have its symbol, so a Reshape that puts a number in the symbol's place stands out.

use super::accepted::as_declared;
use crate::{
    diagnostic::NodeId,
    infer::{Inference, Origin, Source, ValueId},
    ops::{Op, Traits},
    symbolic::{Cond, Size, Symbol, solve::lowest},
};
use itertools::Itertools;

/// Further pinned sizes are not looked into.
const MAX_PINS: usize = 8;
/// Stands for the other sizes when axes are lined up. Most strides and windows divide it.
const SOME_SIZE: i64 = 960;

/// An input size that works at one value only.
pub(super) struct Pin {
    pub symbol: Symbol,
    pub value: i64,
    /// For each value, the first one on the way to it that has the size baked in.
    sources: Vec<Option<ValueId>>,
}

/// The input sizes that a requirement, or the declaration of an output, pins.
pub(super) fn pins(general: &Inference) -> Vec<Pin> {
    let needs = general.requires.iter().map(|x| (x.node, x.condition)).chain(as_declared(general));
    let parts = needs.flat_map(|(node, cond)| cond.conjuncts().into_iter().map(move |part| (part, node)));
    let pinned = parts.filter_map(|(cond, node)| Some((pinned_by(cond)?, node))).unique_by(|(pin, _)| pin.0);
    let pin = |((symbol, value), node)| Pin { symbol, value, sources: Vec::new() }.traced(general, node);
    pinned.take(MAX_PINS).map(pin).collect()
}

pub(super) fn pinned_by(cond: Cond) -> Option<(Symbol, i64)> {
    let (symbol, values) = cond.as_range().filter(|(symbol, _)| !symbol.is_derived())?;
    Some((symbol, values.as_point()?))
}

impl Pin {
    /// The value that bakes the size into the node's operands, or else into its results.
    pub fn source_at(&self, general: &Inference, node: NodeId) -> Option<ValueId> {
        let visit = &general[node];
        visit
            .inputs
            .iter()
            .chain(&visit.outputs)
            .flatten()
            .filter_map(|value| self.sources[value.index()])
            .min()
    }

    /// Whether the pinned size is the first axis of an input that has more.
    pub fn is_batch(&self, general: &Inference) -> bool {
        let Some(Source::Input { input, axis: 0, .. }) = general.source(self.symbol) else { return false };
        let mut inputs = general.main().inputs.iter().map(|&value| &general[value]);
        inputs.any(|value| value.name == input && value.ty.shape().is_some_and(|shape| shape.len() > 1))
    }

    /// `/embed/Reshape has the constant target [1, -1, 64], which bakes in batch = 1`
    pub fn describe(&self, general: &Inference, source: ValueId) -> String {
        let what = match (general[source].origin, target(general, source)) {
            (Origin::Node(node), Some(target)) => {
                let kind = if target.iter().all(|size| size.as_int().is_some()) {
                    "constant target"
                } else {
                    "target"
                };
                format!("{} has the {kind} [{}]", general.label(node), target.iter().format(", "))
            }
            _ => format!("`{}` is stored as {}", general.name(source), general[source].ty),
        };
        format!("{what}, which bakes in {} = {}", self.symbol, self.value)
    }

    /// `node` is the first that needs the value.
    fn traced(mut self, general: &Inference, node: NodeId) -> Self {
        let partner = self.fixed_partner(general, node);
        let mut sources = vec![None; general.values.len()];
        let mut callers = vec![None; general.values.len()];
        for (at, visit) in general.nodes.iter().enumerate() {
            let inputs = visit.subgraphs.iter().flat_map(|&(_, scope)| &general[scope].inputs);
            inputs.for_each(|input| callers[input.index()] = Some(NodeId::at(at)));
        }
        for (at, value) in general.values.iter().enumerate() {
            let maker = if let Origin::Node(maker) = value.origin { Some(maker) } else { callers[at] };
            let inherited = maker.and_then(|maker| {
                let inner = general[maker].subgraphs.iter().flat_map(|&(_, scope)| &general[scope].outputs);
                general[maker].inputs.iter().chain(inner).flatten().filter_map(|x| sources[x.index()]).min()
            });
            let is_own = |&id: &ValueId| partner == Some(id) || self.is_displaced(general, id) == Some(true);
            sources[at] = inherited.or_else(|| Some(ValueId::at(at)).filter(is_own));
        }
        self.sources = sources;
        self
    }

    fn is_in(&self, size: Size) -> bool {
        size.symbols().contains(&self.symbol)
    }

    /// Each axis as the number of elements before it and with it, at the pinned value.
    fn spans(&self, shape: &[Size]) -> Option<Vec<(i64, i64)>> {
        let value =
            |symbol| Some(if symbol == self.symbol { self.value } else { lowest(symbol).max(SOME_SIZE) });
        let mut count = 1i64;
        let span = |size: &Size| {
            let before = count;
            count = count.checked_mul(size.evaluate(&value)?).filter(|&count| count > 0)?;
            Some((before, count))
        };
        shape.iter().map(span).collect()
    }

    /// Whether a Reshape made this value with a number where its operand has the size. At any other
    /// size, the difference then ends up in another axis, or the Reshape fails.
    fn is_displaced(&self, general: &Inference, value: ValueId) -> Option<bool> {
        let Origin::Node(node) = general[value].origin else { return None };
        let target = general.is(node, Traits::RESHAPES).then(|| target(general, value))??;
        let (old, new) = (general[general[node].inputs[0]?].ty.shape()?, general[value].ty.shape()?);
        let axis = old.iter().position(|&size| self.is_in(size))?;
        let ((start, end), spans) = (self.spans(old)?[axis], self.spans(new)?);
        let moved_to = new.iter().position(|&size| self.is_in(size));
        if moved_to.is_some_and(|at| new[at] == old[axis] && spans[at].0 == start) {
            return Some(false);
        }
        let takes_its_place = |(at, (&(before, with), entry)): (usize, (&(i64, i64), &Size))| {
            let covers = start % before == 0 && with % end == 0 && moved_to.is_none_or(|moved| moved > at);
            entry.as_int() > Some(0) && (covers || (before, with) == (start, end))
        };
        Some(spans.iter().zip(&target).enumerate().any(takes_its_place))
    }

    /// The source of an operand that has the number on the axis where another has the size, as a
    /// class token or an initial state has that was made for one sample.
    fn fixed_partner(&self, general: &Inference, node: NodeId) -> Option<ValueId> {
        let operands = general[node].inputs.iter().flatten().copied();
        let shapes = operands.filter_map(|value| Some((value, general[value].ty.shape()?))).collect_vec();
        let from_end = |shape: &[Size]| shape.iter().rev().position(|&size| size == self.symbol.into());
        let axis = shapes.iter().find_map(|(_, shape)| from_end(shape))?;
        let has_number = |value: &ValueId| {
            general[*value].ty.shape().and_then(|shape| shape.iter().rev().nth(axis))
                == Some(&self.value.into())
        };
        let mut value = shapes.iter().map(|&(value, _)| value).find(has_number)?;
        loop {
            match general[value].origin {
                Origin::Node(_) if target(general, value).is_some() => return Some(value),
                Origin::Node(node) if !general.is(node, Op::Constant) => {
                    value = general[node].inputs.iter().flatten().copied().find(has_number)?;
                }
                Origin::Input => return None,
                // Weights fix the channels on purpose.
                _ => return self.is_batch(general).then_some(value),
            }
        }
    }
}

/// The operand that lists the sizes of a node's result.
fn target(general: &Inference, value: ValueId) -> Option<Vec<Size>> {
    let Origin::Node(node) = general[value].origin else { return None };
    let list = |operand: &Option<ValueId>| {
        let tensor = general[(*operand)?].ty.as_tensor().filter(|tensor| tensor.rank() == Some(1))?;
        Some(tensor.elements()?.iter().map(|element| element.size()).collect_vec())
    };
    if general.is(node, [Op::Reshape, Op::Expand]) {
        return list(general[node].inputs.get(1)?);
    }
    general[node].inputs.iter().filter_map(list).find(|list| general[value].ty.shape() == Some(list))
}
