//! The annotated graph as JSON. Lists are written as they are made, so a report takes no memory.
//!
//! `docs/report.schema.json` is made from these types and their comments; see `schema.rs`.

use super::lines::Lines;
use crate::{
    diagnostic::{Diagnostic, NodeId, Severity},
    infer::{Basis, Inference, Outcome, Scope, Source, SymbolInfo, ValueId},
    ops::{Broadcast, Requirement},
    symbolic::Size,
    tensor::{DType, Shape, Tensor, Type, row_major},
};
use serde::{Serialize, Serializer};
use std::{borrow::Cow, io};

/// The version of the format. Keys may be added without changing it.
pub const FORMAT: u32 = 1;

/// Writes the report, with `requires` as its requirements and `pitches` padded to `pad_rank`.
pub fn write(
    out: impl io::Write,
    inference: &Inference,
    requires: &[Requirement],
    pad_rank: Option<usize>,
) -> io::Result<()> {
    let requirement = |x: &Requirement| RequirementJson {
        condition: x.condition.to_string(),
        node: inference.label(x.node),
    };
    let assumptions = inference.assumptions.iter().map(|x| AssumptionJson {
        text: &x.text,
        condition: x.condition.map(|cond| cond.to_string()),
        node: x.node.map(|node| inference.label(node)),
    });
    write_value(
        out,
        &ReportJson {
            format: FORMAT,
            symbols: Entries(
                inference.symbols.iter().map(|x| (x.symbol.name(), SymbolJson::of(inference, x))).collect(),
            ),
            fixed: Entries(inference.fixed.iter().map(|(name, size)| (&**name, *size)).collect()),
            requires: requires.iter().filter(|x| x.certain).map(requirement).collect(),
            assumptions: assumptions.collect(),
            graph: GraphJson::of(Context { inference, pad_rank }, inference.main()),
            diagnostics: inference.diagnostics.iter().map(|x| DiagnosticJson::of(inference, x)).collect(),
        },
    )
}

/// Writes any value in the layout of the report.
pub fn write_value(mut out: impl io::Write, value: &impl Serialize) -> io::Result<()> {
    value.serialize(&mut serde_json::Serializer::with_formatter(&mut out, Lines::default()))?;
    out.write_all(b"\n")
}

/// An integer, an expression or null.
impl Serialize for Size {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Int(value) => serializer.serialize_i64(*value),
            Self::Formula(_) => serializer.collect_str(self),
            Self::Unknown => serializer.serialize_none(),
        }
    }
}

/// An object whose keys keep their order.
pub(super) struct Entries<'a, T>(Vec<(&'a str, T)>);

impl<T> Entries<'_, T> {
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<T: Serialize> Serialize for Entries<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(key, value)| (key, value)))
    }
}

#[derive(Clone, Copy)]
struct Context<'a> {
    inference: &'a Inference,
    pad_rank: Option<usize>,
}

/// What `onnx-shapes infer` prints. Later versions may add keys.
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Report"))]
pub(super) struct ReportJson<'a> {
    #[cfg_attr(test, schemars(extend("const" = FORMAT)))]
    format: u32,
    /// Every name that an expression may use. The sizes of the inputs come first.
    symbols: Entries<'a, SymbolJson<'a>>,
    /// The named sizes that `--dim` or `--shape` fixed, with what they stand for.
    #[serde(skip_serializing_if = "Entries::is_empty")]
    fixed: Entries<'a, Size>,
    /// What must hold for the model to run.
    requires: Vec<RequirementJson<'a>>,
    /// What the report takes on trust.
    assumptions: Vec<AssumptionJson<'a>>,
    graph: GraphJson<'a>,
    diagnostics: Vec<DiagnosticJson<'a>>,
}

/// A size of an input, or one that arises at a node.
#[serde_with::skip_serializing_none]
#[derive(Default, Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Symbol"))]
struct SymbolJson<'a> {
    /// Its name in the file.
    name: Option<&'a str>,
    /// The first input that has it.
    input: Option<&'a str>,
    /// Its axis in that input.
    axis: Option<usize>,
    /// The node at which it arises.
    node: Option<Cow<'a, str>>,
    /// Its least value. Expressions hold only from there.
    min: Option<i64>,
    /// Its greatest value. Expressions hold only up to there.
    max: Option<i64>,
    /// An upper bound in other symbols.
    at_most: Option<Size>,
    /// Why no formula was found. A node's symbol without this key is decided by the data.
    unknown: Option<&'static str>,
}

impl<'a> SymbolJson<'a> {
    fn of(inference: &'a Inference, SymbolInfo { symbol, source }: &SymbolInfo) -> Self {
        let (model, bounds) = (&*inference.model, symbol.bounds());
        let node = source.node().map(|node| inference.label(node));
        let json = Self { node, min: bounds.least(), max: bounds.greatest(), ..Self::default() };
        match *source {
            Source::Input { input, axis, name } => Self {
                name: name.map(|name| &model[name]),
                input: Some(&model[input]),
                axis: Some(axis),
                ..json
            },
            Source::Data { most, .. } => {
                Self { at_most: matches!(most, Size::Formula(_)).then_some(most), ..json }
            }
            Source::Lost { reason, .. } => Self { unknown: Some(reason), ..json },
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Requirement"))]
struct RequirementJson<'a> {
    /// In Python's syntax.
    condition: String,
    /// The first node that needs it.
    node: Cow<'a, str>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Assumption"))]
struct AssumptionJson<'a> {
    text: &'a str,
    /// In Python's syntax, if it is about sizes.
    condition: Option<String>,
    node: Option<Cow<'a, str>>,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Diagnostic"))]
struct DiagnosticJson<'a> {
    severity: Severity,
    /// The kind, such as `shape-mismatch`. Later versions may add kinds.
    code: &'static str,
    /// Null if it is about no node.
    node: Option<Cow<'a, str>>,
    /// The nodes whose subgraphs or functions it is in, outermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    within: Vec<Cow<'a, str>>,
    /// For people. The wording may change.
    message: &'a str,
    /// What would have to hold.
    #[serde(skip_serializing_if = "Option::is_none")]
    condition: Option<String>,
    /// The type of each input that the node got.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    operands: Vec<Option<String>>,
}

impl<'a> DiagnosticJson<'a> {
    fn of(inference: &'a Inference, diagnostic: &'a Diagnostic) -> Self {
        let parents = std::iter::successors(diagnostic.node, |&node| inference[node].parent).skip(1);
        let mut within: Vec<_> = parents.map(|node| inference.label(node)).collect();
        within.reverse();
        let inputs = diagnostic.node.iter().flat_map(|&node| &inference[node].inputs);
        Self {
            severity: diagnostic.severity,
            code: diagnostic.code.name(),
            node: diagnostic.node.map(|node| inference.label(node)),
            within,
            message: &diagnostic.message,
            condition: diagnostic.condition.map(|cond| cond.to_string()),
            operands: inputs.map(|input| input.map(|value| inference[value].ty.to_string())).collect(),
        }
    }
}

#[derive(Serialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(rename = "Graph"))]
struct GraphJson<'a> {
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
    fn of(context: Context<'a>, scope: &'a Scope) -> Self {
        let model = &*context.inference.model;
        Self {
            inputs: scope.inputs.iter().map(|&input| context.inference.name(input)).collect(),
            outputs: model[scope.graph].outputs.iter().map(|output| &model[output.name]).collect(),
            nodes: Nodes(context, &scope.nodes),
            tensors: Tensors(context, &scope.values),
        }
    }
}

struct Nodes<'a>(Context<'a>, &'a [NodeId]);

impl Serialize for Nodes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.1.iter().map(|&node| NodeJson::of(self.0, node)))
    }
}

struct Tensors<'a>(Context<'a>, &'a [ValueId]);

impl Serialize for Tensors<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(
            self.1.iter().map(|&value| (self.0.inference.name(value), TypeJson::of_value(self.0, value))),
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
    fn of(context: Context<'a>, id: NodeId) -> Self {
        let (inference, model) = (context.inference, &*context.inference.model);
        let (visit, node) = (&inference[id], &model[inference[id].node]);
        let subgraphs =
            visit.subgraphs.iter().map(|&(name, scope)| (name, GraphJson::of(context, &inference[scope])));
        Self {
            name: inference.label(id),
            op: &model[node.op],
            domain: &model[node.domain],
            inputs: node.inputs.iter().map(|&name| &model[name]).collect(),
            outputs: node.outputs.iter().map(|&name| &model[name]).collect(),
            broadcast: visit.broadcast,
            unknown: match visit.outcome {
                Outcome::Checked | Outcome::Unchecked(_) => None,
                Outcome::Unknown(reason, _) => Some(reason),
                Outcome::NoRule => Some("there is no rule for the operator"),
                Outcome::Failed => Some("the node fails"),
                Outcome::AfterFault => Some("an earlier node fails"),
            },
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
    /// The tensor that owns the memory, if this is a view.
    view_of: Option<&'a str>,
    /// With `--pad-rank`: row-major strides, padded on the left with the element count.
    pitches: Option<Shape>,
    /// Its type is taken from the file.
    declared: Option<bool>,
    /// Its type is inferred from one that is taken from the file.
    from_declared: Option<bool>,
    /// `sequence`, `map` or `optional`.
    kind: Option<&'static str>,
    /// The length of a sequence.
    length: Option<Size>,
    /// The dtype of a map's keys.
    key: Option<&'static str>,
    /// What all items of a container have in common.
    element: Option<Box<TypeJson<'a>>>,
}

impl<'a> TypeJson<'a> {
    fn of_value(context: Context<'a>, id: ValueId) -> Self {
        let value = &context.inference[id];
        Self {
            view_of: value.view_of.map(|owner| context.inference.name(owner)),
            pitches: context.pad_rank.zip(value.ty.shape()).map(|(rank, shape)| pitches(shape, rank)),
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

/// Row-major strides, padded on the left with the element count.
fn pitches(shape: &[Size], rank: usize) -> Shape {
    let padding = std::iter::repeat_n(shape.iter().product::<Size>(), rank.saturating_sub(shape.len()));
    padding.chain(row_major(shape)).collect()
}
