//! One graph as boxes: which nodes and values get one, and what each box says.
//!
//! Weights, constants and folded results get no box. They are lines in the box that reads them.

use super::{
    geometry::{self, Drawing, Extent},
    layers::{Layers, Link},
    words,
};
use crate::{
    analysis::flow::{self, Flow, Role},
    diagnostic::NodeId,
    infer::{Inference, Origin, Scope, ValueId},
    ops::Traits,
    tensor::DType,
};
use foldhash::HashMap;
use itertools::Itertools;
use serde::Serialize;
use unicode_width::UnicodeWidthStr;

/// Operands in a box, and types under it. The panel has them all.
const MAX_LINES: usize = 5;
const MAX_LABELS: usize = 3;
/// Elements that stand in a box in place of a type.
const MAX_ELEMENTS: usize = 6;
/// Characters of a name, and of a whole line.
const MAX_NAME: usize = 28;
const MAX_LINE: usize = 64;

/// In pixels, as `page.css` has them.
const CHARACTER: f64 = 6.7;
const TITLE_CHARACTER: f64 = 7.9;
const PADDING: f64 = 22.0;
const TITLE_HEIGHT: i64 = 28;
const LINE_HEIGHT: i64 = 16;

#[derive(Serialize)]
pub struct Chart {
    boxes: Vec<Content>,
    #[serde(flatten)]
    drawing: Drawing,
}

#[derive(Clone, Copy, Serialize)]
#[serde(tag = "kind", content = "id", rename_all = "lowercase")]
enum Subject {
    Node(usize),
    Input(usize),
    /// A value of a graph around this one.
    Outer(usize),
    Output(usize),
}

#[derive(Serialize)]
struct Content {
    #[serde(flatten)]
    subject: Subject,
    title: String,
    caption: String,
    /// For each operand without a wire, where it is from and its type or elements.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    lines: Vec<(String, String)>,
    /// The types on the wire that leaves it.
    labels: Vec<String>,
    /// The boxes that it reads.
    reads: Vec<usize>,
}

impl Chart {
    /// Draws the nodes whose role is at least `least`.
    pub fn of(inference: &Inference, flow: &Flow, scope: &Scope, least: Role) -> Self {
        let mut boxes = Boxes { inference, flow, least, all: Vec::new(), giver: HashMap::default() };
        for &input in scope.inputs.iter().filter(|&&input| inference[input].origin == Origin::Input) {
            boxes.add(Subject::Input(input.0), Vec::new(), vec![input]);
        }
        for &node in scope.nodes.iter().filter(|&&node| flow.role(node) >= least) {
            let mut reads = inference[node].inputs.iter().flatten().copied().collect_vec();
            reads.extend(flow::captured(inference, node).into_iter().filter(|&x| boxes.is_drawn(x)));
            boxes.add(
                Subject::Node(node.0),
                reads,
                inference[node].outputs.iter().flatten().copied().collect(),
            );
        }
        for &output in scope.outputs.iter().flatten().unique() {
            boxes.add(Subject::Output(output.0), vec![output], Vec::new());
        }
        let links = (0..boxes.all.len()).flat_map(|to| boxes.givers(to).map(move |from| (from, to)));
        let mut links = links.collect_vec();
        let layers = Layers::of(boxes.all.len(), &links);
        links.retain(|&link| layers.has_wire(link));
        let boxes =
            (0..boxes.all.len()).map(|at| boxes.content(at, |link| layers.has_wire(link))).collect_vec();
        let drawing = geometry::draw(&boxes.iter().map(Content::extent).collect_vec(), &links, &layers);
        Self { boxes, drawing }
    }
}

struct Item {
    subject: Subject,
    reads: Vec<ValueId>,
    gives: Vec<ValueId>,
}

struct Boxes<'a> {
    inference: &'a Inference,
    flow: &'a Flow,
    least: Role,
    /// Each comes after those that it reads.
    all: Vec<Item>,
    giver: HashMap<ValueId, usize>,
}

impl Boxes<'_> {
    fn is_drawn(&self, value: ValueId) -> bool {
        match self.inference[value].origin {
            Origin::Input => true,
            Origin::Node(node) => self.flow.role(node) >= self.least,
            Origin::Initializer | Origin::DefaultedInput => false,
        }
    }

    fn add(&mut self, subject: Subject, reads: Vec<ValueId>, gives: Vec<ValueId>) {
        for &value in &reads {
            if self.is_drawn(value) && !self.giver.contains_key(&value) {
                self.add(Subject::Outer(value.0), Vec::new(), vec![value]);
            }
        }
        self.giver.extend(gives.iter().map(|&value| (value, self.all.len())));
        self.all.push(Item { subject, reads, gives });
    }

    fn givers(&self, at: usize) -> impl Iterator<Item = usize> {
        self.all[at].reads.iter().filter_map(|value| self.giver.get(value).copied()).unique()
    }

    fn content(&self, at: usize, has_wire: impl Fn(Link) -> bool) -> Content {
        let (inference, Item { subject, reads, gives }) = (self.inference, &self.all[at]);
        let end = |value, caption: &str| (words::tail(inference.name(ValueId(value)), 40), caption.into());
        let (title, caption) = match *subject {
            Subject::Node(node) => self.heading(NodeId(node)),
            Subject::Input(value) => end(value, "input"),
            Subject::Outer(value) => end(value, "from outside"),
            Subject::Output(value) => end(value, "output"),
        };
        let unwired =
            reads.iter().filter(|value| self.giver.get(value).is_none_or(|&from| !has_wire((from, at))));
        let lines = unwired.take(MAX_LINES + 1).map(|&value| self.line(value)).collect();
        let dtype_before = reads.first().and_then(|&value| inference[value].ty.dtype());
        let labels = gives.iter().map(|&value| self.label(value, dtype_before)).unique();
        Content {
            subject: *subject,
            title,
            caption,
            lines: capped(lines, MAX_LINES, ("…".into(), String::new())),
            labels: capped(labels.take(MAX_LABELS + 1).collect(), MAX_LABELS, "…".into()),
            reads: self.givers(at).collect(),
        }
    }

    fn heading(&self, node: NodeId) -> (String, String) {
        let (op, name) = (self.inference.op(node), self.inference.label(node));
        let path = name.strip_suffix(op).and_then(|path| path.strip_suffix('/')).unwrap_or(&name);
        (words::tail(op, 40), words::tail(path, MAX_NAME))
    }

    fn line(&self, value: ValueId) -> (String, String) {
        let (inference, ty) = (self.inference, &self.inference[value].ty);
        let lead = match flow::producer(inference, value) {
            _ if self.giver.contains_key(&value) => format!("↑ {}", words::tail(inference.name(value), 20)),
            Some(node) if self.flow.role(node) == Role::Arithmetic => {
                format!("from {}", words::tail(inference.op(node), 20))
            }
            Some(node) if inference.is(node, Traits::CONSTANT) => "constant".into(),
            _ => words::tail(inference.name(value), 20),
        };
        (lead, words::elements(ty, MAX_ELEMENTS).unwrap_or_else(|| ty.to_string()))
    }

    /// A value's type, without the dtype if the node leaves that as it was.
    fn label(&self, value: ValueId, dtype_before: Option<DType>) -> String {
        let ty = &self.inference[value].ty;
        let text = ty.to_string();
        let unchanged = dtype_before.filter(|&dtype| ty.dtype() == Some(dtype)).map_or("", DType::name);
        words::elements(ty, MAX_ELEMENTS)
            .unwrap_or_else(|| text.strip_prefix(unchanged).unwrap_or(&text).into())
    }
}

fn capped<T>(mut items: Vec<T>, most: usize, more: T) -> Vec<T> {
    if items.len() > most {
        items.truncate(most - 1);
        items.push(more);
    }
    items
}

impl Content {
    fn extent(&self) -> Extent {
        let pixels = |characters: usize| characters.min(MAX_LINE) as f64 * CHARACTER;
        let heading = self.title.width() as f64 * TITLE_CHARACTER + pixels(self.caption.width() + 2);
        let lines = self.lines.iter().map(|(lead, text)| pixels(lead.width() + 2 + text.width()));
        let label = self.labels.iter().map(|label| pixels(label.width() + 2)).fold(0.0, f64::max);
        let height = |lines: usize| if lines == 0 { 0 } else { LINE_HEIGHT * lines as i64 + 6 };
        Extent {
            width: (lines.fold(heading, f64::max) + PADDING) as i64,
            height: TITLE_HEIGHT + height(self.lines.len()),
            label_width: label as i64,
            label_height: height(self.labels.len()),
        }
    }
}
