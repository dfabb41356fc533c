//! What freeing the batch and freeing other axes share: the editor, and the lists of changes and obstacles.

pub use super::build::Extent;
use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    infer::{Inference, Outcome},
    model::{AttributeValue, Declared, NewType},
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

pub struct Rewriter<'a> {
    pub editor: Editor<'a>,
    /// Where nodes are added.
    pub graph: GraphKey,
    /// Each node that was changed, and how. `None` is an output of the model.
    pub changes: Vec<(Option<NodeId>, String)>,
    pub obstacles: Vec<Diagnostic>,
    /// Each node whose constants stay as `--keep` says, and which those are.
    pub kept: Vec<(Option<NodeId>, String)>,
    /// The sizes that have been read so far, by graph, tensor and axis.
    pub(super) sizes: HashMap<(GraphKey, ValueKey, usize), ValueKey>,
}

/// Why a node is in the way. The text follows the operator's name.
pub struct Obstacle(pub Code, pub String);

pub type Attempt<T = ()> = Result<T, Obstacle>;

/// An obstacle for which `free` exits with 3: it cannot tell what the node does.
pub fn cannot_free(why: impl Into<String>) -> Obstacle {
    Obstacle(Code::CannotFree, why.into())
}

impl<'a> Rewriter<'a> {
    pub fn new(inference: &'a Inference) -> Self {
        let mut editor = Editor::open(inference);
        editor.settle();
        Self {
            editor,
            graph: Editor::MAIN,
            changes: Vec::new(),
            obstacles: Vec::new(),
            kept: Vec::new(),
            sizes: HashMap::default(),
        }
    }

    /// Records a change to the node at hand.
    pub fn note_change(&mut self, how: impl Into<String>) {
        self.changes.push((self.editor.cause, how.into()));
    }

    /// Records that `--keep` has settled these constants of the node at hand.
    pub fn keep(&mut self, constants: String) {
        self.kept.push((self.editor.cause, constants));
    }

    pub fn refuse(&mut self, node: NodeKey, Obstacle(code, why): Obstacle) {
        let message = format!("{} {why}", self.editor.operator(node)[1]);
        self.obstacles.push(Diagnostic::error(code, message).at(self.editor[node].visit));
    }

    pub fn opset(&self) -> i64 {
        self.editor[self.graph].opset
    }

    /// A value's name in backticks, for messages.
    pub fn name(&self, value: ValueKey) -> String {
        format!("`{}`", self.editor.name(value).unwrap_or_default())
    }

    /// A node's operands, without those that the call of a function leaves out.
    pub fn operands(&self, node: NodeKey) -> Operands {
        let given = self.editor[node].visit.map(|visit| &self.editor.inference[visit].inputs);
        let is_given = |at| given.is_none_or(|given| given.get(at) != Some(&None));
        self.editor.inputs(node).into_iter().enumerate().map(|(at, x)| x.filter(|_| is_given(at))).collect()
    }

    /// A value as inferred in the original. For a sequence, what its items have in common.
    pub fn tensor(&self, value: ValueKey) -> &Tensor {
        match &*self.editor[value].ty {
            Type::Sequence(sequence) => sequence.element.as_tensor(),
            other => other.as_tensor(),
        }
        .unwrap_or(const { &Tensor::UNKNOWN })
    }

    /// A value's shape in the original. A sequence of maps has one for each row.
    pub fn shape(&self, value: ValueKey) -> Attempt<Shape> {
        let rows = match &*self.editor[value].ty {
            Type::Sequence(rows) if matches!(rows.element, Type::Map(..)) => {
                Some([rows.length].into_iter().collect())
            }
            _ => None,
        };
        let shape = self.tensor(value).shape.clone().or(rows);
        shape.ok_or_else(|| cannot_free(format!("meets {}, whose rank is unknown", self.name(value))))
    }

    /// The type to declare for a value whose shape changes. The last inference gives it a shape again.
    pub fn unranked(&self, value: ValueKey) -> NewType {
        let tensor = Declared::Tensor(self.tensor(value).dtype, None);
        if let Type::Sequence(_) = *self.editor[value].ty {
            Declared::Sequence(tensor.into())
        } else {
            tensor
        }
    }

    /// The batching rule of a built-in operator.
    pub fn rule(&self, node: NodeKey) -> Option<Batching> {
        let visit = &self.editor.inference[self.editor[node].visit?];
        let is_call = visit.subgraphs.iter().any(|&(role, _)| role == crate::infer::Role::Call);
        visit.operator.batching.filter(|_| !is_call && visit.outcome != Outcome::NoRule)
    }

    /// The node's operator, if that has a batching rule.
    pub fn op(&self, node: NodeKey) -> Op {
        if self.rule(node).is_some() { self.editor.op(node) } else { Op::Other }
    }

    /// Whether the node gives the elements of its operand another shape.
    pub fn reshapes(&self, node: NodeKey) -> bool {
        matches!(self.op(node), Op::Reshape | Op::Flatten | Op::Squeeze | Op::Unsqueeze)
    }

    /// `None` if the node's rule has no lanes, or they cannot be told.
    pub fn lanes(&self, node: NodeKey, varies: impl Fn(ValueKey) -> bool) -> Option<Vec<Lane>> {
        let argument = |value| Argument { tensor: self.tensor(value), varies: varies(value) };
        let outputs = &self.editor[node].outputs;
        self.rule(node)?.lanes()?(&Call {
            op: self.editor.op(node),
            operands: self.operands(node).into_iter().map(|operand| operand.map(argument)).collect(),
            result: self.editor.output(node, 0).and_then(|result| self.tensor(result).shape.as_deref()),
            results: outputs.iter().map(Option::is_some).collect(),
            attributes: &|name| self.editor.attribute(node, name).cloned(),
            opset: self.editor[self.editor[node].graph].opset,
        })
    }

    /// Makes a lane's edit. `old` are the node's operands in the original.
    pub fn edit(&mut self, node: NodeKey, old: &Operands, edit: &Edit) -> Attempt {
        let operand = |at: usize| old.get(at).copied().flatten();
        let (at, like, list) = match *edit {
            Edit::Attribute(name, ref value) => {
                self.editor.set_attribute(node, name, value.clone());
                self.note_change(format!("{name} is now {}", shown(value)));
                return Ok(());
            }
            Edit::Scalar(at, axis) => {
                self.note_change(format!("its axis is now {axis}"));
                (at, at, self.scalar(axis as i64))
            }
            Edit::Floats(at, ref numbers) => {
                let list = self
                    .floats(numbers)
                    .ok_or_else(|| cannot_free("has an operand that cannot be stored"))?;
                self.editor.set_input(node, at, list);
                self.note_change(format!("operand {at} is now {numbers:?}"));
                return Ok(());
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
                let extents = extents.ok_or_else(|| cannot_free("lacks an operand"))?;
                self.note_change(format!("operand {at} is now {}", sizes_text(&extents)));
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
pub fn sizes_text(extents: &[Extent]) -> String {
    format!("[{}]", extents.iter().map(|x| x.as_int().map_or("?".into(), |x| x.to_string())).join(", "))
}

pub fn shape_text(shape: &[Size]) -> String {
    format!("[{}]", shape.iter().format(", "))
}

fn shown(value: &AttributeValue) -> String {
    match value {
        AttributeValue::Int(number) => number.to_string(),
        AttributeValue::Ints(numbers) => format!("{numbers:?}"),
        AttributeValue::Floats(numbers) => format!("{numbers:?}"),
        AttributeValue::Text(text) => text.to_string(),
        _ => "another".into(),
    }
}
