//! What both ways of freeing work with: the graph, the sizes that are computed in it, and the record.

use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    infer::{Inference, Outcome},
    model::AttributeValue,
    ops::{
        Op,
        batching::{Argument, Batching, Call, Edit, Item, Lane},
    },
    rewrite::editor::{Editor, GraphKey, NodeKey, Operands, ValueKey},
    symbolic::Size,
    tensor::{DType, Shape, Tensor, Type},
};
use foldhash::HashMap;
use itertools::Itertools;
use smallvec::SmallVec;

pub struct Work<'a> {
    pub editor: Editor<'a>,
    /// Where nodes are added.
    pub graph: GraphKey,
    /// Each node that was changed, and how. `None` is an output of the model.
    pub changes: Vec<(Option<NodeId>, String)>,
    pub obstacles: Vec<Diagnostic>,
    sizes: HashMap<(GraphKey, ValueKey, usize), ValueKey>,
}

/// Why a node is in the way. The text follows the operator's name.
pub struct Obstacle(pub Code, pub String);

pub type Attempt<T = ()> = Result<T, Obstacle>;

pub fn unclear(why: impl Into<String>) -> Obstacle {
    Obstacle(Code::CannotFree, why.into())
}

/// A size in the new model: a number times lists of one element that are computed as it runs.
#[derive(Clone, Debug, PartialEq)]
pub struct Extent {
    pub number: i64,
    pub factors: SmallVec<[ValueKey; 2]>,
}

impl Extent {
    pub fn fixed(number: i64) -> Self {
        Self { number, factors: SmallVec::new() }
    }

    pub fn computed(value: ValueKey) -> Self {
        Self { number: 1, factors: [value].into_iter().collect() }
    }

    /// Products are parts of a tensor's count, and one that overflows is refused by the last inference.
    pub fn times(mut self, other: &Self) -> Self {
        self.number = self.number.saturating_mul(other.number);
        self.factors.extend(other.factors.iter().copied());
        self
    }

    pub fn as_int(&self) -> Option<i64> {
        (self.factors.is_empty() || self.number == 0).then_some(self.number)
    }
}

impl<'a> Work<'a> {
    pub fn new(inference: &'a Inference) -> Self {
        let mut editor = Editor::open(inference);
        editor.settle();
        let (changes, obstacles, sizes) = Default::default();
        Self { editor, graph: Editor::MAIN, changes, obstacles, sizes }
    }

    /// Records a change to the node at hand.
    pub fn tell(&mut self, how: impl Into<String>) {
        self.changes.push((self.editor.cause, how.into()));
    }

    pub fn refuse(&mut self, node: NodeKey, Obstacle(code, why): Obstacle) {
        let message = format!("{} {why}", self.editor.operator(node)[1]);
        self.obstacles.push(Diagnostic::error(code, message).at(self.editor[node].visit));
    }

    pub fn opset(&self) -> i64 {
        self.editor[self.graph].opset
    }

    pub fn name(&self, value: ValueKey) -> String {
        format!("`{}`", self.editor.name(value).unwrap_or_default())
    }

    /// Without those that the call of a function leaves out.
    pub fn operands(&self, node: NodeKey) -> Operands {
        let given = self.editor[node].visit.map(|visit| &self.editor.inference[visit].inputs);
        let is_given = |at| given.is_none_or(|given| given.get(at) != Some(&None));
        self.editor.inputs(node).into_iter().enumerate().map(|(at, x)| x.filter(|_| is_given(at))).collect()
    }

    /// A sequence counts as one of its items.
    pub fn tensor(&self, value: ValueKey) -> &Tensor {
        match &*self.editor[value].ty {
            Type::Sequence(sequence) => sequence.element.as_tensor(),
            other => other.as_tensor(),
        }
        .unwrap_or(const { &Tensor::UNKNOWN })
    }

    /// Its shape in the original. A sequence of maps has one for each row.
    pub fn shape(&self, value: ValueKey) -> Attempt<Shape> {
        let rows = match &*self.editor[value].ty {
            Type::Sequence(rows) if matches!(rows.element, Type::Map(..)) => {
                Some([rows.length].into_iter().collect())
            }
            _ => None,
        };
        let shape = self.tensor(value).shape.clone().or(rows);
        shape.ok_or_else(|| unclear(format!("meets {}, whose rank is unknown", self.name(value))))
    }

    /// The rule of a built-in operator.
    pub fn rule(&self, node: NodeKey) -> Option<Batching> {
        let visit = &self.editor.inference[self.editor[node].visit?];
        let is_call = visit.subgraphs.iter().any(|&(role, _)| role == crate::infer::Role::Call);
        visit.operator.batching.filter(|_| !is_call && visit.outcome != Outcome::NoRule)
    }

    /// `None` if it has no lanes to ask for, or they cannot be told.
    pub fn lanes(&self, node: NodeKey, varies: impl Fn(ValueKey) -> bool) -> Option<Vec<Lane>> {
        let argument = |value| Argument { tensor: self.tensor(value), varies: varies(value) };
        let outputs = &self.editor[node].outputs;
        self.rule(node)?.lanes()?(&Call {
            operands: self.operands(node).into_iter().map(|operand| operand.map(argument)).collect(),
            result: self.editor.output(node, 0).and_then(|result| self.tensor(result).shape.as_deref()),
            results: outputs.iter().map(Option::is_some).collect(),
            attributes: &|name| self.editor.attribute(node, name).cloned(),
            opset: self.editor[self.editor[node].graph].opset,
        })
    }

    pub fn add(&mut self, op: Op, inputs: &[ValueKey]) -> ValueKey {
        self.editor.add(self.graph, op, inputs)
    }

    pub fn add_with(&mut self, op: Op, inputs: &[ValueKey], name: &str, number: i64) -> ValueKey {
        let output = self.add(op, inputs);
        self.editor.with(output, name, AttributeValue::Int(number))
    }

    pub fn ints(&mut self, values: &[i64]) -> ValueKey {
        self.editor.ints(self.graph, values)
    }

    pub fn scalar(&mut self, number: i64) -> ValueKey {
        let tensor = Tensor::scalar(number.into());
        self.editor.constant(self.graph, &tensor).unwrap_or_else(|| self.ints(&[number]))
    }

    /// The size that an axis has as the new model runs.
    pub fn size(&mut self, tensor: ValueKey, axis: usize) -> Extent {
        let key = (self.graph, tensor, axis);
        let known = self.sizes.get(&key).copied();
        let size = known.unwrap_or_else(|| {
            let (shape, at) = (self.add(Op::Shape, &[tensor]), self.ints(&[axis as i64]));
            self.add(Op::Gather, &[shape, at])
        });
        self.sizes.insert(key, size);
        Extent::computed(size)
    }

    /// An element of a list of the original.
    pub fn element(&mut self, list: ValueKey, at: usize) -> Extent {
        let tensor = self.tensor(list);
        if let Some(number) = tensor.elements().and_then(|all| all.get(at)?.size().as_int()) {
            return Extent::fixed(number);
        }
        let (is_wide, at) = (tensor.dtype == Some(DType::Int64), self.ints(&[at as i64]));
        let element = self.add(Op::Gather, &[list, at]);
        Extent::computed(if is_wide {
            element
        } else {
            self.add_with(Op::Cast, &[element], "to", DType::Int64 as i64)
        })
    }

    /// The divisor divides it, and is not 0.
    pub fn divided(&mut self, extent: Extent, divisor: &Extent) -> Extent {
        match divisor.as_int() {
            Some(number) if extent.number.checked_rem(number) == Some(0) => {
                Extent { number: extent.number / number, ..extent }
            }
            _ => {
                let operands = [self.list(&[extent]), self.list(std::slice::from_ref(divisor))];
                Extent::computed(self.add(Op::Div, &operands))
            }
        }
    }

    /// A list of int64.
    pub fn list(&mut self, extents: &[Extent]) -> ValueKey {
        let mut parts = Vec::new();
        for run in extents.chunk_by(|a, b| a.as_int().and(b.as_int()).is_some()) {
            let numbers = run.iter().map(|extent| extent.number).collect_vec();
            let factors = run[0].factors.iter().copied().filter(|_| run[0].as_int().is_none()).collect_vec();
            let number = (factors.is_empty() || numbers != [1]).then(|| self.ints(&numbers));
            parts.extend(factors.into_iter().chain(number).reduce(|a, b| self.add(Op::Mul, &[a, b])));
        }
        match parts[..] {
            [] => self.ints(&[]),
            [only] => only,
            _ => self.add_with(Op::Concat, &parts, "axis", 0),
        }
    }

    /// Makes a lane's edit. `old` are the node's operands in the original.
    pub fn edit(&mut self, node: NodeKey, old: &Operands, edit: &Edit) -> Attempt {
        let operand = |at: usize| old.get(at).copied().flatten();
        let (at, like, list) = match *edit {
            Edit::Attribute(name, ref value) => {
                self.editor.set_attribute(node, name, value.clone());
                self.tell(format!("{name} is now {}", shown(value)));
                return Ok(());
            }
            Edit::Scalar(at, axis) => {
                self.tell(format!("its axis is now {axis}"));
                (at, at, self.scalar(axis as i64))
            }
            Edit::List { at, like, ref items } => {
                let is_narrow =
                    operand(like).is_some_and(|like| self.tensor(like).dtype == Some(DType::Int32));
                let extent = |&item: &Item| match item {
                    Item::Int(number) if is_narrow => Some(Extent::fixed(number.min(i32::MAX.into()))),
                    Item::Int(number) => Some(Extent::fixed(number)),
                    Item::Old(position) => Some(self.element(operand(at)?, position)),
                    Item::Size(axis) => Some(self.size(self.editor.input(node, 0)?, axis)),
                };
                let extents: Option<Vec<_>> = items.iter().map(extent).collect();
                let extents = extents.ok_or_else(|| unclear("lacks an operand"))?;
                self.tell(format!("operand {at} is now {}", written(&extents)));
                (at, like, self.list(&extents))
            }
        };
        let dtype =
            operand(like).and_then(|like| self.tensor(like).dtype).filter(|&dtype| dtype != DType::Int64);
        let list = dtype.map_or(list, |dtype| self.add_with(Op::Cast, &[list], "to", dtype as i64));
        self.editor.set_input(node, at, list);
        Ok(())
    }
}

/// A list for people, in which `?` is computed as the model runs.
pub fn written(extents: &[Extent]) -> String {
    format!("[{}]", extents.iter().map(|x| x.as_int().map_or("?".into(), |x| x.to_string())).join(", "))
}

pub fn written_shape(shape: &[Size]) -> String {
    format!("[{}]", shape.iter().format(", "))
}

fn shown(value: &AttributeValue) -> String {
    match value {
        AttributeValue::Int(number) => number.to_string(),
        AttributeValue::Ints(numbers) => format!("{numbers:?}"),
        AttributeValue::Text(text) => text.to_string(),
        _ => "another".into(),
    }
}
