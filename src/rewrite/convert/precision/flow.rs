//! The dataflow that a plan is made on: all graphs as one, with the bounds of each value.
//!
//! A function's ports have no types, so its body is treated as if it stood in the place of the call.

use super::format::Format;
use crate::{
    analysis::bounds::ValueBounds,
    ops::{
        Op,
        bounds::{Bounds, Scale},
    },
    rewrite::editor::{Editor, GraphKey, NodeKey, ValueKey},
    tensor::{DType, Type},
};
use foldhash::HashMap;

pub struct Flow<'a> {
    pub editor: &'a Editor<'a>,
    pub format: Format,
    bounds: &'a ValueBounds,
    /// In the order in which they run, without Constants and calls. A node comes after those in its subgraphs.
    pub nodes: Vec<NodeKey>,
    /// The values that nodes, graphs and initializers make, in that order.
    pub values: Vec<ValueKey>,
    /// The graphs whose ports have types.
    pub graphs: Vec<GraphKey>,
    /// The node or call that each subgraph or function body belongs to.
    pub owners: HashMap<GraphKey, NodeKey>,
    /// What each input of a function, and each result of a call, is another name for.
    pub aliases: HashMap<ValueKey, ValueKey>,
    uses: HashMap<ValueKey, Vec<Use>>,
}

#[derive(Clone, Copy)]
pub enum Use {
    Operand(NodeKey, usize),
    Output(GraphKey, usize),
}

impl<'a> Flow<'a> {
    pub fn of(editor: &'a Editor<'a>, bounds: &'a ValueBounds, format: Format) -> Self {
        let mut flow = Self {
            editor,
            format,
            bounds,
            nodes: Vec::new(),
            values: Vec::new(),
            graphs: Vec::new(),
            owners: HashMap::default(),
            aliases: HashMap::default(),
            uses: HashMap::default(),
        };
        flow.add_graph(Editor::MAIN);
        flow
    }

    fn add_graph(&mut self, graph: GraphKey) {
        let editor = self.editor;
        self.graphs.push(graph);
        let inputs = editor[graph].inputs.iter().map(|port| port.value);
        self.values.extend(inputs.filter(|&input| !editor.is_stored(input)));
        self.add_nodes(graph);
        for (at, port) in editor[graph].outputs.iter().enumerate() {
            self.uses.entry(self.source(port.value)).or_default().push(Use::Output(graph, at));
        }
    }

    fn add_nodes(&mut self, graph: GraphKey) {
        let editor = self.editor;
        self.values.extend(editor.initializers(graph));
        for &node in &editor[graph].nodes {
            self.owners.extend(editor[node].bodies.iter().map(|&body| (body, node)));
            match editor[node].bodies[..] {
                [body] if editor[body].is_function() && self.can_edit(body) && self.can_edit(graph) => {
                    self.add_call(node, body);
                }
                _ => self.add_node(node),
            }
        }
    }

    fn add_node(&mut self, node: NodeKey) {
        let editor = self.editor;
        for &body in &editor[node].bodies {
            self.add_graph(body);
        }
        for (at, operand) in self.operands(node) {
            self.uses.entry(operand).or_default().push(Use::Operand(node, at));
        }
        self.values.extend(editor[node].outputs.iter().flatten());
        if !editor.is(node, Op::Constant) {
            self.nodes.push(node);
        }
    }

    fn add_call(&mut self, call: NodeKey, body: GraphKey) {
        let editor = self.editor;
        for (at, operand) in self.operands(call) {
            self.aliases.extend(editor[body].inputs.get(at).map(|port| (port.value, operand)));
        }
        self.add_nodes(body);
        for (result, port) in editor[call].outputs.iter().zip(&editor[body].outputs) {
            self.aliases.extend(result.map(|result| (result, self.source(port.value))));
        }
    }

    pub fn can_edit(&self, graph: GraphKey) -> bool {
        self.editor[graph].is_inferred && self.editor[graph].opset >= self.format.first_opset
    }

    pub fn source(&self, value: ValueKey) -> ValueKey {
        self.aliases.get(&value).copied().unwrap_or(value)
    }

    /// The sources of a node's operands, by position.
    pub fn operands(&self, node: NodeKey) -> Vec<(usize, ValueKey)> {
        let operands = self.editor.inputs(node).into_iter().enumerate();
        operands.filter_map(|(at, operand)| Some((at, self.source(operand?)))).collect()
    }

    pub fn operand(&self, node: NodeKey, at: usize) -> Option<ValueKey> {
        self.editor.input(node, at).map(|operand| self.source(operand))
    }

    /// Those of [`Self::operands`] whose dtype is to be converted.
    pub fn float_operands(&self, node: NodeKey) -> impl Iterator<Item = (usize, ValueKey)> {
        self.operands(node).into_iter().filter(|&(_, operand)| self.is_replaced(operand))
    }

    pub fn float_results(&self, node: NodeKey) -> impl Iterator<Item = ValueKey> {
        self.editor[node].outputs.iter().flatten().copied().filter(|&result| self.is_replaced(result))
    }

    pub fn uses(&self, source: ValueKey) -> &[Use] {
        self.uses.get(&source).map_or(&[], Vec::as_slice)
    }

    /// That of a tensor, or of the tensors in a sequence or an optional.
    pub fn dtype(&self, value: ValueKey) -> Option<DType> {
        let mut ty: &Type = &self.editor[value].ty;
        loop {
            ty = match ty {
                Type::Sequence(sequence) => &sequence.element,
                Type::Optional(optional) => &optional.element,
                _ => return ty.dtype(),
            };
        }
    }

    pub fn is_replaced(&self, value: ValueKey) -> bool {
        self.dtype(value).is_some_and(|dtype| self.format.replaces(dtype))
    }

    /// Whether converting the value may change its numbers.
    pub fn is_rounded(&self, value: ValueKey) -> bool {
        self.dtype(value).is_some_and(|dtype| self.format.replaces(dtype) && !self.format.holds_all(dtype))
    }

    pub fn bounds(&self, value: ValueKey) -> Bounds {
        let unknown = Bounds { varies: true, ..Bounds::unbounded(Scale::normal(1.0)) };
        self.editor[value].inferred.map_or(unknown, |id| self.bounds[id])
    }

    /// The bounds of the node's first result.
    pub fn result(&self, node: NodeKey) -> Option<Bounds> {
        self.editor[node].outputs.iter().flatten().next().map(|&result| self.bounds(result))
    }

    /// The operands of a node, and the outputs of its subgraphs.
    pub fn feeders(&self, node: NodeKey) -> Vec<ValueKey> {
        let shown = self.editor[node].bodies.iter().flat_map(|&body| &self.editor[body].outputs);
        let operands = self.operands(node).into_iter().map(|(_, operand)| operand);
        operands.chain(shown.map(|port| self.source(port.value))).collect()
    }

    /// The node that makes a value, or whose subgraph has it as an input.
    pub fn maker(&self, value: ValueKey) -> Option<NodeKey> {
        if self.editor.is_stored(value) {
            return None;
        }
        self.editor.producer(value).or_else(|| self.owners.get(&self.editor[value].graph).copied())
    }

    /// What a pass in the order of [`Self::nodes`] has noted of a value. An input of a subgraph has the note of its operand.
    pub fn noted<T: Copy>(&self, notes: &HashMap<ValueKey, T>, value: ValueKey) -> Option<T> {
        notes.get(&value).copied().or_else(|| {
            let owner = self.maker(value).filter(|_| self.editor.producer(value).is_none())?;
            self.feeders_of(owner, value).iter().find_map(|feeder| notes.get(feeder).copied())
        })
    }

    /// Those of the [`Self::feeders`] of the value's maker that the value depends on.
    pub fn feeders_of(&self, node: NodeKey, value: ValueKey) -> Vec<ValueKey> {
        let editor = self.editor;
        // How many operands, and outputs of the subgraph, steer the node and come before its states.
        let (steering_operands, steering_outputs) = match editor.op(node) {
            Op::If => (1, 0),
            Op::Loop => (2, 1),
            Op::Scan if editor[editor[node].graph].opset >= 9 => (0, 0),
            _ => return self.feeders(node),
        };
        let bodies = &editor[node].bodies;
        let as_input = || {
            let at = editor[*bodies.first()?].inputs.iter().position(|port| port.value == value)?;
            at.checked_sub(steering_operands)
        };
        let place = editor[node].outputs.iter().position(|&result| result == Some(value)).or_else(as_input);
        let is_tied = |at: usize, steering: usize| at < steering || Some(at - steering) == place;
        let operands = self.operands(node).into_iter().filter(|&(at, _)| is_tied(at, steering_operands));
        let mut feeders: Vec<_> = operands.map(|(_, operand)| operand).collect();
        // The slices of a Scan come from an operand alone.
        let scanned = editor.int(node, "num_scan_inputs").unwrap_or(0) as usize;
        let states = editor.inputs(node).len().saturating_sub(steering_operands + scanned);
        if editor.producer(value).is_some() || place.is_none_or(|place| place < states) {
            let outputs = bodies.iter().flat_map(|&body| editor[body].outputs.iter().enumerate());
            let tied = outputs.filter(|&(at, _)| is_tied(at, steering_outputs));
            feeders.extend(tied.map(|(_, port)| self.source(port.value)));
        }
        feeders
    }
}
