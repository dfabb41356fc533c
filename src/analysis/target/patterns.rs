//! Groups of nodes that a target treats otherwise than the nodes one by one: it fuses them, or fails on them.

use super::profile::Pattern;
use crate::{
    analysis::flow::captured,
    diagnostic::NodeId,
    infer::{Inference, ValueId},
    model::AttributeValue,
    ops::{Op, OpSet, Traits},
    symbolic::Size,
    tensor::DType,
};
use foldhash::HashMap;
use smallvec::SmallVec;
use std::{cell::OnceCell, f64::consts::SQRT_2, iter::successors};

/// Besides those with a window, the operators that an NPU runs with the channels last, between two Transposes.
const WANT_CHANNELS_LAST: [Op; 9] = [
    Op::BatchNormalization,
    Op::DepthToSpace,
    Op::GlobalAveragePool,
    Op::GlobalMaxPool,
    Op::GridSample,
    Op::InstanceNormalization,
    Op::LRN,
    Op::Resize,
    Op::SpaceToDepth,
];
/// A runtime moves no Transpose past these.
const STOP_TRANSPOSES: [Op; 6] =
    [Op::Reshape, Op::Flatten, Op::MatMul, Op::Gemm, Op::Gather, Op::LayerNormalization];
/// If so many nodes before a Cast do not tell, a Transpose may reach it.
const MAX_SEARCHED: usize = 64;

struct Graph<'a> {
    inference: &'a Inference,
    /// By value. Most models have no node that starts a pattern, and never need it.
    readers: OnceCell<Vec<SmallVec<[NodeId; 2]>>>,
}

type Matcher = fn(&Graph, NodeId) -> Option<Vec<NodeId>>;

/// The nodes whose verdict each pattern decides. The other nodes in it are judged as usual.
pub(super) fn find(inference: &Inference, patterns: &[Pattern]) -> HashMap<NodeId, Pattern> {
    let (graph, mut found) = (Graph { inference, readers: OnceCell::new() }, HashMap::default());
    for &pattern in patterns {
        let (start, matches): (Option<Op>, Matcher) = match pattern {
            Pattern::Gelu => (Some(Op::Erf), gelu),
            Pattern::QuantizedWeights => (Some(Op::DequantizeLinear), quantized_weights),
            Pattern::DynamicQuantization => (Some(Op::DynamicQuantizeLinear), dynamic_quantization),
            Pattern::UnitAxisTranspose => (Some(Op::Transpose), unit_axis_transpose),
            Pattern::ReciprocalRmsNorm => (Some(Op::Reciprocal), reciprocal_rms_norm),
            Pattern::TransposedBytes => (Some(Op::Cast), transposed_bytes),
            Pattern::OuterWeightsInBranch => (Some(Op::If), outer_weights_in_branch),
            Pattern::DequantizedCopy => (Some(Op::DequantizeLinear), dequantized_copy),
            Pattern::EmptyResult => (None, empty_result),
        };
        let starts = inference.node_ids().filter(|&node| start.is_none_or(|op| inference.is(node, op)));
        found.extend(starts.filter_map(|node| matches(&graph, node)).flatten().map(|node| (node, pattern)));
    }
    found
}

/// A value, and those of which it is an Identity. Runtimes drop such nodes.
pub(super) fn through_identities(inference: &Inference, value: ValueId) -> impl Iterator<Item = ValueId> {
    successors(Some(value), |&value| {
        let copy = inference.producer(value).filter(|&node| inference.is(node, Op::Identity))?;
        *inference[copy].inputs.first()?
    })
}

/// The Erf in `0.5 * x * (1 + erf(x / √2))`, with the products in any order.
fn gelu(graph: &Graph, erf: NodeId) -> Option<Vec<NodeId>> {
    let scaled = graph.producer(graph.input(erf, 0)?, [Op::Div, Op::Mul])?;
    graph.sole_reader(scaled, Op::Erf)?;
    let (x, scale) = (graph.input(scaled, 0)?, graph.input(scaled, 1)?);
    let wanted = if graph.inference.is(scaled, Op::Div) { SQRT_2 } else { 1.0 / SQRT_2 };
    let add = graph.sole_reader(erf, Op::Add)?;
    let product = graph.sole_reader(add, Op::Mul)?;
    let factor = graph.other_input(product, add)?;
    let last_factor = || graph.other_input(graph.sole_reader(product, Op::Mul)?, product);
    let has_x_and_half = if factor == x {
        graph.is_about(last_factor()?, 0.5)
    } else if graph.is_about(factor, 0.5) {
        last_factor()? == x
    } else {
        let half_x = graph.producer(factor, Op::Mul)?;
        graph.sole_reader(half_x, Op::Mul)?;
        let (a, b) = (graph.input(half_x, 0)?, graph.input(half_x, 1)?);
        (a == x && graph.is_about(b, 0.5)) || (b == x && graph.is_about(a, 0.5))
    };
    let is_gelu =
        has_x_and_half && graph.is_about(scale, wanted) && graph.is_about(graph.other_input(add, erf)?, 1.0);
    (is_gelu && graph.is_float(x)).then(|| vec![erf])
}

/// The DequantizeLinear of a stored weight, whose readers have a quantized first input and quantized results.
/// A scale for each channel is only for the products of layers, and with zero in the middle of the range.
fn quantized_weights(graph: &Graph, dequantize: NodeId) -> Option<Vec<NodeId>> {
    let inference = graph.inference;
    let tensor = |at: usize| inference[graph.input(dequantize, at)?].ty.as_tensor();
    if tensor(1)?.count() != Size::ONE {
        let middle = Size::Int(if tensor(0)?.dtype == Some(DType::Uint8) { 128 } else { 0 });
        let zeros = tensor(2).map_or(Some((Size::ZERO, Size::ZERO)), |zeros| zeros.extremes());
        let is_layer = |&x: &NodeId| inference.is(x, [Op::Conv, Op::ConvTranspose, Op::MatMul, Op::Gemm]);
        if zeros.is_some_and(|ends| ends != (middle, middle))
            || !graph.readers(dequantize).iter().all(is_layer)
        {
            return None;
        }
    }
    let is_quantized = |&reader: &NodeId| {
        let last = graph.sole_reader(reader, [Op::Relu, Op::Clip]).unwrap_or(reader);
        graph.input(reader, 0).and_then(|x| graph.producer(x, Op::DequantizeLinear)).is_some()
            && graph.sole_reader(last, Op::QuantizeLinear).is_some()
    };
    let is_stored = inference[dequantize].inputs.iter().flatten().all(|&x| !inference[x].from_data);
    (is_stored && graph.readers(dequantize).iter().all(is_quantized)).then(|| vec![dequantize])
}

/// A DynamicQuantizeLinear and the products that read it, each with stored weights and scaled back to floats.
fn dynamic_quantization(graph: &Graph, quantize: NodeId) -> Option<Vec<NodeId>> {
    let (inference, products) = (graph.inference, graph.readers(quantize));
    let &[_, scale, zero] = &inference[quantize].outputs[..] else { return None };
    for &product in products {
        let weights = &inference[graph.input(product, 1)?];
        let is_on_images = inference.is(product, Op::ConvInteger) && weights.ty.shape()?.len() == 4;
        let is_layer = (is_on_images || inference.is(product, Op::MatMulInteger)) && !weights.from_data;
        let cast = graph.sole_reader(product, Op::Cast)?;
        let scales = graph.producer(graph.other_input(graph.sole_reader(cast, Op::Mul)?, cast)?, Op::Mul)?;
        if !is_layer || graph.input(product, 2) != zero || !inference[scales].inputs.contains(&scale) {
            return None;
        }
    }
    let is_inner = inference[quantize].outputs.iter().all(|x| !inference.main().outputs.contains(x));
    (is_inner && !products.is_empty()).then(|| [products, &[quantize]].concat())
}

/// A Transpose of rank 6 between two Reshapes, which leaves an axis of size 1 in its place.
fn unit_axis_transpose(graph: &Graph, transpose: NodeId) -> Option<Vec<NodeId>> {
    let inference = graph.inference;
    let inner = graph.input(transpose, 0)?;
    let shape = inference[inner].ty.shape().filter(|shape| shape.len() == 6)?;
    let (before, after) = (graph.producer(inner, Op::Reshape)?, graph.sole_reader(transpose, Op::Reshape)?);
    graph.sole_reader(before, Op::Transpose)?;
    let perm = graph.perm(transpose)?;
    let keeps_unit_axis =
        (0..).zip(perm.iter().zip(shape)).any(|(axis, pair)| pair == (&axis, &Size::Int(1)));
    let is_plain = |value: ValueId| {
        graph.is_float(value) && inference[value].ty.shape().is_some_and(|shape| shape.len() < 6)
    };
    let has_plain_ends = is_plain(graph.input(before, 0)?) && is_plain(graph.output(after)?);
    (keeps_unit_axis && has_plain_ends).then(|| vec![before, transpose, after])
}

/// The last Mul in `weight * (x * Reciprocal(Sqrt(ReduceMean(Pow(x, 2)) + epsilon)))`, with the weight on the left.
fn reciprocal_rms_norm(graph: &Graph, reciprocal: NodeId) -> Option<Vec<NodeId>> {
    let root = graph.producer(graph.input(reciprocal, 0)?, Op::Sqrt)?;
    let add = graph.producer(graph.input(root, 0)?, Op::Add)?;
    let mean = (0..2).find_map(|at| graph.producer(graph.input(add, at)?, Op::ReduceMean))?;
    graph.producer(graph.input(mean, 0)?, Op::Pow)?;
    let normalized = graph.sole_reader(reciprocal, Op::Mul)?;
    let last = graph.sole_reader(normalized, Op::Cast).unwrap_or(normalized);
    let is_weighted = |&reader: &NodeId| {
        let has_weight = graph.input(reader, 0).is_some_and(|weight| !graph.inference[weight].from_data);
        graph.inference.is(reader, Op::Mul) && has_weight
    };
    Some(graph.readers(last).iter().copied().filter(is_weighted).collect())
}

/// A Cast to uint8 past which a Transpose of the channels is moved: one of the model, or one that the runtime adds.
fn transposed_bytes(graph: &Graph, cast: NodeId) -> Option<Vec<NodeId>> {
    let inference = graph.inference;
    if inference[graph.output(cast)?].ty.dtype() != Some(DType::Uint8)
        || graph.sole_reader(cast, [Op::Cast, Op::Transpose]).is_some()
    {
        return None;
    }
    let is_left_over = |&source: &NodeId| {
        if !inference.is(source, Op::Transpose) {
            return true;
        }
        let Some([0, perm @ ..]) = graph.perm(source) else { return false };
        let (axes, last) = (|| perm.iter().copied(), perm.len() as i64);
        let before = graph.transposers(source).unwrap_or_default();
        let cancels = !before.is_empty() && before.iter().all(|&x| !inference.is(x, Op::Transpose));
        if axes().eq((2..=last).chain([1])) { !cancels } else { axes().eq([last].into_iter().chain(1..last)) }
    };
    graph.transposers(cast).is_none_or(|sources| sources.iter().any(is_left_over)).then(|| vec![cast])
}

/// An If with a branch that reads a constant from around the node.
fn outer_weights_in_branch(graph: &Graph, node: NodeId) -> Option<Vec<NodeId>> {
    captured(graph.inference, node).iter().any(|&x| !graph.inference[x].from_data).then(|| vec![node])
}

/// A DequantizeLinear after a node that moves or casts integers, so that they have lost their scale.
fn dequantized_copy(graph: &Graph, dequantize: NodeId) -> Option<Vec<NodeId>> {
    let integers = through_identities(graph.inference, graph.input(dequantize, 0)?).last()?;
    let maker = graph.inference[graph.producer(integers, Traits::COPIES)?].operator;
    let is_quantized = maker.name.ends_with("QuantizeLinear");
    (graph.inference[integers].from_data && !is_quantized).then(|| vec![dequantize])
}

fn empty_result(graph: &Graph, node: NodeId) -> Option<Vec<NodeId>> {
    let is_empty = |&x: &ValueId| graph.inference[x].ty.shape().is_some_and(|all| all.contains(&Size::ZERO));
    graph.inference[node].outputs.iter().flatten().any(is_empty).then(|| vec![node])
}

impl Graph<'_> {
    /// The nodes that end in a Transpose which can be moved up to this node. `None` if the search is too long.
    fn transposers(&self, node: NodeId) -> Option<Vec<NodeId>> {
        let inference = self.inference;
        let rank = |value: ValueId| inference[value].ty.shape().map_or(0, |shape| shape.len());
        let (mut seen, mut passed, mut found) = (vec![node], vec![node], Vec::new());
        while let Some(reader) = passed.pop() {
            let own = self.output(reader).map_or(0, rank);
            let moves_axes = inference.is(reader, [Op::Squeeze, Op::Unsqueeze]) && own > 2;
            let carries =
                |&&x: &&ValueId| inference[x].from_data && own > 1 && (rank(x) == own || moves_axes);
            let inputs = inference[reader].inputs.iter().flatten().filter(carries);
            for maker in inputs.filter_map(|&x| inference.producer(x)) {
                if seen.contains(&maker) || inference.is(maker, STOP_TRANSPOSES) {
                    continue;
                }
                let transposes = inference.is(maker, Op::Transpose)
                    || inference.is(maker, Traits::SLIDES)
                    || inference.is(maker, WANT_CHANNELS_LAST);
                if transposes {
                    found.push(maker)
                } else {
                    passed.push(maker)
                }
                seen.push(maker);
                if seen.len() > MAX_SEARCHED {
                    return None;
                }
            }
        }
        Some(found)
    }

    fn perm(&self, transpose: NodeId) -> Option<&[i64]> {
        let AttributeValue::Ints(perm) = self.inference.attribute(transpose, "perm")? else { return None };
        Some(perm)
    }

    fn input(&self, node: NodeId, at: usize) -> Option<ValueId> {
        *self.inference[node].inputs.get(at)?
    }

    fn output(&self, node: NodeId) -> Option<ValueId> {
        *self.inference[node].outputs.first()?
    }

    /// The input of a binary node that does not come from `source`.
    fn other_input(&self, node: NodeId, source: NodeId) -> Option<ValueId> {
        self.inference[node].inputs.iter().flatten().copied().find(|&x| Some(x) != self.output(source))
    }

    fn producer(&self, value: ValueId, ops: impl OpSet) -> Option<NodeId> {
        self.inference.producer(value).filter(|&node| self.inference.is(node, ops))
    }

    /// The nodes that read a node's first output.
    fn readers(&self, node: NodeId) -> &[NodeId] {
        let all = self.readers.get_or_init(|| {
            let mut all = vec![SmallVec::new(); self.inference.values.len()];
            for reader in self.inference.node_ids() {
                for input in self.inference[reader].inputs.iter().flatten() {
                    all[input.index()].push(reader);
                }
            }
            all
        });
        self.output(node).map_or(&[], |output| &all[output.index()])
    }

    /// The one node that reads a node's first output, if the caller does not get that too.
    fn sole_reader(&self, node: NodeId, ops: impl OpSet) -> Option<NodeId> {
        let &[reader] = self.readers(node) else { return None };
        let is_inner = !self.inference.main().outputs.contains(&self.output(node));
        (is_inner && self.inference.is(reader, ops)).then_some(reader)
    }

    fn is_about(&self, value: ValueId, wanted: f64) -> bool {
        let element = self.inference[value].ty.as_tensor().and_then(|tensor| tensor.sole_element());
        element.and_then(|x| x.as_float()).is_some_and(|found| (found - wanted).abs() < 1e-3)
    }

    fn is_float(&self, value: ValueId) -> bool {
        matches!(self.inference[value].ty.dtype(), Some(DType::Float32 | DType::Float16))
    }
}
