//! The nodes and tensors of a graph as JSON.

use super::{
    Entries,
    fast::{FastWriter, inline},
};
use crate::{
    diagnostic::NodeId,
    infer::{Basis, Inference, Outcome, Scope, Value, ValueId},
    ops::Broadcast,
    report::table::why_unknown,
    symbolic::Size,
    tensor::{DType, Shape, Tensor, Type, row_major},
};
use serde::{Serialize, Serializer};
use std::borrow::Cow;

pub(super) struct Context<'a> {
    inference: &'a Inference,
    pad_rank: Option<usize>,
    fast: FastWriter,
}

impl<'a> Context<'a> {
    pub fn new(inference: &'a Inference, pad_rank: Option<usize>) -> Self {
        Self { inference, pad_rank, fast: FastWriter::new(inference) }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Graph"))]
pub(super) struct GraphJson<'a> {
    inputs: Vec<&'a str>,
    outputs: Vec<&'a str>,
    /// Each comes after the nodes that it reads from.
    #[cfg_attr(test, schemars(with = "Vec<NodeJson>"))]
    nodes: Nodes<'a>,
    /// Inputs, initializers and node outputs, in graph order.
    #[cfg_attr(test, schemars(with = "Entries<TypeJson>"))]
    tensors: Tensors<'a>,
}

impl<'a> GraphJson<'a> {
    pub fn of(context: &'a Context<'a>, scope: &'a Scope) -> Self {
        let model = &*context.inference.model;
        Self {
            inputs: scope.inputs.iter().map(|&input| context.inference.name(input)).collect(),
            outputs: model[scope.graph].outputs.iter().map(|output| &model[output.name]).collect(),
            nodes: Nodes(context, &scope.nodes),
            tensors: Tensors(context, &scope.values),
        }
    }
}

struct Nodes<'a>(&'a Context<'a>, &'a [NodeId]);

impl Serialize for Nodes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.1.iter().map(|&node| NodeLine(self.0, node)))
    }
}

struct NodeLine<'a>(&'a Context<'a>, NodeId);

impl Serialize for NodeLine<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let &Self(context, id) = self;
        let Context { inference, fast, .. } = context;
        match inference[id].outcome {
            Outcome::Checked | Outcome::Unchecked(_) if inference[id].subgraphs.is_empty() => {
                fast.node(serializer, inference, id)
            }
            _ => NodeJson::of(context, id).serialize(serializer),
        }
    }
}

struct Tensors<'a>(&'a Context<'a>, &'a [ValueId]);

impl Serialize for Tensors<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(
            self.1.iter().map(|&value| (self.0.inference.name(value), TensorLine(self.0, value))),
        )
    }
}

struct TensorLine<'a>(&'a Context<'a>, ValueId);

impl Serialize for TensorLine<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let &Self(context, id) = self;
        let Context { inference, fast, .. } = context;
        let value = &inference[id];
        let json = || TypeJson::of_value(context, id);
        let Some(tensor) = value.ty.as_tensor() else { return serializer.serialize_bytes(&inline(&json())) };
        let owner = value.view_of.map(|owner| (&inference.model.names, inference[owner].name));
        fast.tensor(
            serializer,
            (tensor, value.basis, known_elements(value)),
            || TypeJson { view_of: None, ..json() },
            owner,
        )
    }
}

type Names<'a> = smallvec::SmallVec<[&'a str; 5]>;

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Node"))]
struct NodeJson<'a> {
    /// `OpType#index` if the file gives it none.
    name: Cow<'a, str>,
    op: &'a str,
    domain: &'a str,
    /// One that is left out has the empty name.
    inputs: Names<'a>,
    outputs: Names<'a>,
    broadcast: Option<Broadcast>,
    /// Why its outputs are unknown.
    unknown: Option<&'static str>,
    /// By attribute name, or `function` for a call. A branch that is never taken is left out.
    #[serde(skip_serializing_if = "Entries::is_empty")]
    subgraphs: Entries<'a, GraphJson<'a>>,
}

impl<'a> NodeJson<'a> {
    fn of(context: &'a Context<'a>, id: NodeId) -> Self {
        let (inference, model) = (context.inference, &*context.inference.model);
        let (visit, node) = (&inference[id], &model[inference[id].node]);
        let subgraphs = visit
            .subgraphs
            .iter()
            .map(|&(role, scope)| (role.name(), GraphJson::of(context, &inference[scope])));
        Self {
            name: inference.label(id),
            op: &model[node.op],
            domain: &model[node.domain],
            inputs: node.inputs.iter().map(|&name| &model[name]).collect(),
            outputs: node.outputs.iter().map(|&name| &model[name]).collect(),
            broadcast: visit.broadcast,
            unknown: why_unknown(visit.outcome),
            subgraphs: Entries(subgraphs.collect()),
        }
    }
}

/// A tensor, or a container. A container has no dtype and shape, but a `kind` and an `element`.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Type"))]
struct TypeJson<'a> {
    /// The lower-case ONNX name, except for `float32` and `float64`.
    #[serialize_always]
    dtype: Option<&'static str>,
    /// Null if the rank is unknown.
    #[serialize_always]
    shape: Option<&'a [Size]>,
    /// In elements. Null if the layout is unknown.
    #[serialize_always]
    strides: Option<Shape>,
    /// In elements, from the start of the owner's memory.
    #[serialize_always]
    offset: Option<Size>,
    /// With `--pad-rank`: row-major strides, padded on the left with the element count.
    pitches: Option<Shape>,
    /// The elements of a small integer or bool tensor, in row-major order, as far as they are followed.
    value: Option<Shape>,
    /// The type is taken from the file.
    declared: Option<bool>,
    /// The type is inferred from one that is taken from the file.
    from_declared: Option<bool>,
    /// `sequence`, `map` or `optional`.
    kind: Option<&'static str>,
    /// The length of a sequence.
    length: Option<Size>,
    /// The dtype of a map's keys.
    key: Option<&'static str>,
    /// What all items of a container have in common.
    element: Option<Box<TypeJson<'a>>>,
    /// The tensor that owns the memory, if this is a view.
    view_of: Option<&'a str>,
}

impl<'a> TypeJson<'a> {
    fn of_value(context: &'a Context<'a>, id: ValueId) -> Self {
        let value = &context.inference[id];
        Self {
            view_of: value.view_of.map(|owner| context.inference.name(owner)),
            pitches: context.pad_rank.zip(value.ty.shape()).map(|(rank, shape)| pitches(shape, rank)),
            value: known_elements(value),
            declared: (value.basis == Basis::Declared).then_some(true),
            from_declared: (value.basis == Basis::FromDeclared).then_some(true),
            ..Self::of(&value.ty)
        }
    }

    fn of(ty: &'a Type) -> Self {
        let container = |kind, element| Self {
            kind: Some(kind),
            element: Some(Self::of(element).into()),
            ..Self::default()
        };
        match ty {
            Type::Unknown => Self::default(),
            Type::Tensor(tensor) => Self::of_tensor(tensor),
            Type::Sequence(of) => Self { length: Some(of.length), ..container("sequence", &of.element) },
            Type::Map(key, value) => Self { key: key.map(DType::name), ..container("map", value) },
            Type::Optional(of) => container("optional", &of.element),
        }
    }

    fn of_tensor(tensor: &'a Tensor) -> Self {
        let (strides, offset) = tensor.strided().map(|layout| (layout.strides, layout.offset)).unzip();
        Self {
            dtype: tensor.dtype.map(DType::name),
            shape: tensor.shape.as_deref(),
            strides,
            offset,
            ..Self::default()
        }
    }
}

/// The elements of a small integer tensor. Those that rest on the default of an input are left out, since a caller may feed others.
fn known_elements(value: &Value) -> Option<Shape> {
    let tensor = value.ty.as_tensor().filter(|_| value.defaults.is_none())?;
    tensor.dtype?.range()?;
    Some(tensor.elements()?.iter().map(|element| element.size()).collect())
}

/// Row-major strides, padded on the left with the element count.
fn pitches(shape: &[Size], rank: usize) -> Shape {
    let padding = std::iter::repeat_n(shape.iter().product::<Size>(), rank.saturating_sub(shape.len()));
    padding.chain(row_major(shape)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        infer::{Options, infer},
        model::ModelFile,
    };

    #[test]
    fn fast_lines_are_those_of_the_types() {
        let model = ModelFile::open("fixtures/models/gpt2.onnx".as_ref()).unwrap();
        let inference = infer(&model.into(), &Options::default()).unwrap();
        let context = &Context::new(&inference, Some(6));
        for &id in &inference.main().nodes {
            assert_eq!(inline(&NodeLine(context, id)), inline(&NodeJson::of(context, id)));
        }
        for &id in &inference.main().values {
            assert_eq!(inline(&TensorLine(context, id)), inline(&TypeJson::of_value(context, id)));
        }
    }
}
