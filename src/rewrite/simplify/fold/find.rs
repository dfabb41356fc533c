//! Finds the region of constants in a graph.

use super::{
    is_refusal,
    program::{Program, Slot, Source},
    reasons::Reason,
    region::{Constant, Region},
    sensitive, stored_bytes,
};
use crate::{
    diagnostic::{Code, NodeId},
    infer::Outcome,
    model::WeightError,
    ops::{Op, evaluate::Task},
    rewrite::{
        editor::{Editor, NodeKey, Readers, ValueKey},
        pass::Pass,
    },
    tensor::{DType, array::Array},
};
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;

/// A fill of more bytes than this stays a node.
const MAX_FILL: u64 = 64 << 10;

pub fn region(pass: &Pass, readers: &Readers, fuses: bool) -> Region {
    let (editor, inference) = (&pass.editor, pass.editor.inference);
    let is_dispute = |code| code == Code::RuntimesDiffer || is_refusal(code);
    let disputed = inference.diagnostics.iter().filter(|found| is_dispute(found.code));
    let mut finder = Finder {
        pass,
        readers,
        disputed: disputed.filter_map(|found| found.node).collect(),
        unrounded: if fuses { HashSet::default() } else { sensitive::maybe_unrounded(editor) },
        fuel: stored_bytes(&inference.model).saturating_mul(16).saturating_add(1 << 30),
        slots: HashMap::default(),
        program: Program::default(),
        constants: Vec::new(),
        unreadable: None,
    };
    let (mut refused, mut read_outside, mut divisors) = (HashMap::default(), Vec::new(), Vec::new());
    for graph in editor.graphs() {
        for &node in &editor[graph].nodes {
            match finder.add_node(node) {
                Ok(true) => continue,
                Ok(false) => {}
                Err(reason) => _ = refused.insert(node, reason),
            }
            read_outside.extend(editor.inputs(node).into_iter().flatten());
            divisors.extend(editor.input(node, 1).filter(|_| editor.is(node, [Op::Div, Op::Mod])));
        }
        read_outside.extend(editor[graph].outputs.iter().map(|port| port.value));
    }
    let Finder { slots, program, mut constants, unreadable, .. } = finder;
    for &slot in read_outside.iter().filter_map(|value| slots.get(value)) {
        constants[slot].is_read_outside = true;
    }
    for &slot in divisors.iter().filter_map(|value| slots.get(value)) {
        constants[slot].is_divisor = true;
    }
    if !constants.is_empty() {
        for &slot in sensitive::values(editor, fuses).iter().filter_map(|value| slots.get(value)) {
            constants[slot].is_sensitive = true;
        }
    }
    let mut region = Region::new(program, constants);
    (region.refused, region.unreadable) = (refused, unreadable);
    region
}

struct Finder<'p, 'a> {
    pass: &'p Pass<'a>,
    readers: &'p Readers,
    /// The nodes on which runtimes differ, or that ONNX Runtime refuses.
    disputed: HashSet<NodeId>,
    unrounded: HashSet<ValueKey>,
    /// The bytes that may still be computed, which bounds the time.
    fuel: u64,
    slots: HashMap<ValueKey, Slot>,
    program: Program,
    constants: Vec<Constant>,
    unreadable: Option<WeightError>,
}

impl Finder<'_, '_> {
    /// Tells whether the node has joined the region. The error is for one that reads only constants, but cannot.
    fn add_node(&mut self, node: NodeKey) -> Result<bool, Reason> {
        let (editor, inputs) = (&self.pass.editor, self.pass.editor.inputs(node));
        let is_constant = |&input: &ValueKey| editor.is_stored(input) || self.slots.contains_key(&input);
        if inputs.is_empty() || !inputs.iter().flatten().all(is_constant) {
            return Ok(false);
        }
        // An Identity of a stored tensor is only left to give an output its name.
        if editor.is(node, Op::Identity) && inputs.iter().flatten().all(|&input| editor.is_stored(input)) {
            return Ok(false);
        }
        let visit = editor[node].visit.filter(|_| editor[node].operator.evaluation.is_some());
        let visit = visit.ok_or(Reason::NotEvaluated)?;
        let has_passed = matches!(editor.inference[visit].outcome, Outcome::Checked | Outcome::Unchecked(_));
        if !self.pass.can_edit(editor[node].graph) || !self.pass.may_change(node) {
            return Err(Reason::Kept);
        }
        // Sizes that an operand's elements decide are known in the next step.
        if !has_passed
            || self.disputed.contains(&visit)
            || inputs.iter().flatten().any(|&x| dims(editor, x).is_none())
        {
            return Err(Reason::NoSureResult);
        }
        let mut results = Vec::new();
        for (at, output) in editor[node].outputs.iter().enumerate() {
            if let Some(output) = output.filter(|&output| self.readers.of(output) > 0) {
                let task = self.task(node, at, output)?;
                results.push((output, self.spend(task.dtype, task.dims.as_deref().unwrap_or(&[0]))?, task));
            }
        }
        let operands = inputs.iter().map(|input| input.map(|input| self.slot(input)).transpose());
        let operands = operands.collect::<Result<SmallVec<_>, _>>()?;
        let is_fill = editor.is(node, [Op::ConstantOfShape, Op::Expand, Op::Tile]);
        for (output, bytes, task) in results {
            let slot = self.add(output, bytes, Source::Node(task.into(), operands.clone()));
            self.constants[slot].visit = Some(visit);
            self.constants[slot].objection = (is_fill && bytes > MAX_FILL).then_some(Reason::Fill);
        }
        Ok(true)
    }

    fn task(&self, node: NodeKey, output: usize, value: ValueKey) -> Result<Task, Reason> {
        let editor = &self.pass.editor;
        let named = |name: &[u8]| {
            let name = str::from_utf8(name).ok()?;
            Some((name.to_owned(), editor.attribute(node, name)?.clone()))
        };
        Ok(Task {
            operator: editor[node].operator,
            opset: editor[editor[node].graph].opset,
            attributes: editor.attribute_messages(node).iter().filter_map(|x| named(x.name())).collect(),
            output,
            output_count: editor[node].outputs.len(),
            dtype: editor[value].ty.dtype().ok_or(Reason::NotEvaluated)?,
            dims: dims(editor, value),
            may_stay_unrounded: self.unrounded.contains(&value),
        })
    }

    /// The bytes of an array that is about to be read or computed.
    fn spend(&mut self, dtype: DType, dims: &[usize]) -> Result<u64, Reason> {
        Array::length_of(dtype, &[]).ok_or(Reason::NotEvaluated)?;
        let bytes = Array::length_of(dtype, dims).ok_or(Reason::TooLarge)? as u64;
        self.fuel = self.fuel.checked_sub(bytes).ok_or(Reason::TooLarge)?;
        Ok(bytes)
    }

    /// The slot of an operand. A stored one gets it when it is first read.
    fn slot(&mut self, value: ValueKey) -> Result<Slot, Reason> {
        if let Some(&slot) = self.slots.get(&value) {
            return Ok(slot);
        }
        let editor = &self.pass.editor;
        let (dtype, dims) = editor[value].ty.dtype().zip(dims(editor, value)).ok_or(Reason::NotEvaluated)?;
        let bytes = self.spend(dtype, &dims)?;
        let source = match editor.weight(value) {
            Some(Ok(weight)) => Source::Weight(weight),
            Some(Err(error)) if is_external(editor, value) => {
                self.unreadable.get_or_insert(error);
                return Err(Reason::Absent);
            }
            _ => {
                let listed = || self.task(editor.producer(value)?, 0, value).ok()?.evaluate(&[]);
                Source::Array(
                    editor.tensor(value).and_then(Array::of).or_else(listed).ok_or(Reason::NotEvaluated)?,
                )
            }
        };
        Ok(self.add(value, bytes, source))
    }

    fn add(&mut self, value: ValueKey, bytes: u64, source: Source) -> Slot {
        self.slots.insert(value, self.constants.len());
        self.program.0.push(source);
        self.constants.push(Constant {
            value,
            visit: None,
            bytes,
            readers: self.readers.of(value),
            is_read_outside: false,
            failure: None,
            objection: None,
            is_sensitive: false,
            is_inexact: false,
            is_divisor: false,
            is_evaluated: false,
        });
        self.constants.len() - 1
    }
}

fn dims(editor: &Editor, value: ValueKey) -> Option<Vec<usize>> {
    editor[value].ty.shape()?.iter().map(|size| size.as_int()?.try_into().ok()).collect()
}

fn is_external(editor: &Editor, value: ValueKey) -> bool {
    editor.data(value).and_then(|data| data.decode().ok()).is_some_and(|stored| stored.external_length() > 0)
}
