//! Takes a draft through the steps of its operator to the goal, and adds it to a graph.

use super::{
    Attempt, Converted, Draft, Handle, NEWEST_OPSET, OLDEST_OPSET, Obstacle, Surroundings, Value,
    detours::Search, obstacle, refuse,
};
use crate::{
    model::{Data, ModelFile, Weight},
    ops::{
        Op, Operator, Signature,
        operator::Version,
        schema::{Availability, Schema},
    },
    symbolic::Cond,
    tensor::{Tensor, Type},
};
use foldhash::HashMap;
use smallvec::SmallVec;
use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    rc::Rc,
};

/// Lowerings that are nested deeper than this are taken to need each other.
const MAX_DEPTH: usize = 16;

/// Where the nodes go that take the place of one original node. Those of a failed attempt are never read.
pub trait Graph {
    fn ty(&self, value: Handle) -> Type;
    /// Takes a type that tells more than the one that the value has.
    fn set_type(&self, value: Handle, ty: Type);
    /// The elements of a stored value.
    fn weight(&self, value: Handle) -> Option<Result<Weight, String>>;
    /// The types of the outputs of each subgraph of the original node.
    fn subgraph_outputs(&self) -> Vec<Vec<Type>>;
    /// Whether the nodes before the original one enforce the condition.
    fn proves(&self, cond: Cond) -> bool;
    fn store(&self, data: Data, tensor: Tensor) -> Handle;
    /// Adds a node that the goal's opset has, and gives a value for each of its outputs.
    /// A graph for a target refuses the nodes that the target does not take, and they are then spelt out.
    fn add(&self, node: &Draft) -> Attempt<SmallVec<[Handle; 2]>>;
    /// `None` unless the graph is for a target.
    fn surroundings(&self) -> Option<&dyn Surroundings>;
}

/// By the operator and the first opset of its shape rule.
type Signatures = HashMap<(Op, i64), Option<Rc<Signature>>>;

/// What all builders of one conversion share.
pub struct Tables {
    histories: RefCell<HashMap<Op, Rc<[Schema]>>>,
    signatures: RefCell<Signatures>,
    /// Holds the names of the attributes, for the shape rules.
    pub(super) vocabulary: RefCell<ModelFile>,
    /// See [`Builder::follow_runtime`].
    departures: RefCell<BTreeSet<&'static str>>,
}

/// Writes one original node, and all the nodes that take its place, for one opset.
pub struct Builder<'b> {
    pub(super) graph: &'b dyn Graph,
    pub(super) tables: &'b Tables,
    /// The goal.
    pub(super) opset: i64,
    /// Whether a node that ONNX Runtime has no kernel for is an obstacle.
    pub(super) needs_kernels: Cell<bool>,
    /// The first node of the present attempt that could not be made. Formulas go on with a stand-in.
    failure: RefCell<Option<Obstacle>>,
    depth: Cell<usize>,
    /// The Shape node of each value that has one.
    pub(super) shapes: RefCell<HashMap<Handle, Handle>>,
    pub(super) search: Search,
}

impl Tables {
    pub fn new(vocabulary: ModelFile) -> Self {
        let (histories, signatures, departures) = Default::default();
        Self { histories, signatures, vocabulary: vocabulary.into(), departures }
    }

    /// Where the nodes so far do what ONNX Runtime does, against the specification or beyond it.
    pub fn departures(&self) -> Vec<&'static str> {
        self.departures.borrow().iter().copied().collect()
    }

    pub(super) fn signature(&self, operator: &Operator, version: &Version) -> Option<Rc<Signature>> {
        let mut signatures = self.signatures.borrow_mut();
        signatures
            .entry((operator.op, version.since))
            .or_insert_with(|| operator.signature_of(version).map(Rc::new))
            .clone()
    }

    /// All versions of an operator, oldest first.
    pub(super) fn history(&self, operator: &Operator) -> Rc<[Schema]> {
        let mut histories = self.histories.borrow_mut();
        histories.entry(operator.op).or_insert_with(|| Schema::history(operator.name).collect()).clone()
    }
}

/// The version in force at `opset`.
pub(super) fn in_force(history: &[Schema], opset: i64) -> Option<&Schema> {
    history.iter().rfind(|version| version.since <= opset)
}

impl<'b> Builder<'b> {
    pub fn new(graph: &'b dyn Graph, tables: &'b Tables, opset: i64) -> Self {
        let (needs_kernels, failure, depth, shapes, search) = Default::default();
        Self { graph, tables, opset, needs_kernels, failure, depth, shapes, search }
    }

    /// Makes it an obstacle if ONNX Runtime has no kernel for a node.
    pub fn need_kernels(&self, are_needed: bool) {
        self.needs_kernels.set(are_needed);
    }

    pub fn value(&'b self, handle: Handle) -> Value<'b> {
        Value { builder: self, handle }
    }

    /// Writes the node as the goal has it, or else spells it out.
    pub fn write(&'b self, draft: Draft<'b>) -> Converted<'b> {
        if self.graph.surroundings().is_some() {
            return self.write_for_target(draft);
        }
        if draft.operator.forms.lowering.is_none() {
            return self.attempt(draft);
        }
        let history = self.tables.history(draft.operator);
        match in_force(&history, self.opset).map(|version| version.checker) {
            Some(Availability::Known) => {
                self.attempt(draft.clone()).or_else(|direct| self.spell_out(draft).map_err(|_| direct))
            }
            // A step may lead to an operator that came before it.
            None => self.attempt(draft.clone()).or_else(|_| self.spell_out(draft)),
            Some(_) => self.spell_out(draft),
        }
    }

    /// Writes the node in simpler standard operators, whether or not the goal has its own.
    pub fn spell_out(&'b self, draft: Draft<'b>) -> Converted<'b> {
        self.attempt(Draft { is_spelt_out: true, ..draft })
    }

    pub(super) fn attempt(&'b self, draft: Draft<'b>) -> Converted<'b> {
        let (name, depth) = (draft.operator.name, self.depth.get());
        self.depth.set(depth + 1);
        let result =
            self.trial(|| if depth < MAX_DEPTH { draft.proceed() } else { refuse("has no simpler form") });
        self.depth.set(depth);
        result.map_err(|found| Obstacle { operator: found.operator.or(Some(name)), ..found })
    }

    /// Makes nodes whose failure leaves the present attempt unharmed.
    pub(super) fn trial(&self, make: impl FnOnce() -> Converted<'b>) -> Converted<'b> {
        let outer = self.failure.take();
        let result = make();
        self.failure.replace(outer).map_or(result, Err)
    }

    /// Fails the present attempt, and gives a stand-in to go on with.
    pub(super) fn fail(&'b self, obstacle: Obstacle) -> Value<'b> {
        self.failure.borrow_mut().get_or_insert(obstacle);
        self.value(Handle::NOTHING)
    }

    /// Notes for the summary that no form suits both ONNX Runtime and the specification, and what this one does.
    pub(super) fn follow_runtime(&self, behaviour: &'static str) {
        self.tables.departures.borrow_mut().insert(behaviour);
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failure.borrow().is_some()
    }

    pub(super) fn proves(&self, cond: Cond) -> bool {
        cond.as_bool().unwrap_or_else(|| self.graph.proves(cond))
    }
}

impl<'b> Draft<'b> {
    /// Takes the remaining steps. A node that is spelt out goes to the newest version, which its lowering reads.
    pub(super) fn proceed(mut self) -> Converted<'b> {
        let history = self.builder.tables.history(self.operator);
        let goal = if self.is_spelt_out { NEWEST_OPSET } else { self.builder.opset };
        let is_up = self.opset < goal;
        loop {
            let mut changes = history.iter().map(|version| version.since);
            let next = if is_up {
                changes.find(|&since| self.opset < since && since <= goal)
            } else {
                changes.rfind(|&since| goal < since && since <= self.opset)
            };
            let Some(since) = next else { break };
            self.opset = if is_up { since } else { since - 1 };
            match self.operator.forms.steps.iter().find(|step| step.opset == since) {
                Some(step) => {
                    if let Some(conversion) = if is_up { step.up } else { step.down } {
                        return conversion(Self { is_changed: true, ..self });
                    }
                }
                None => check_free(&history, since)?,
            }
        }
        self.opset = goal;
        match self.detour.or(self.operator.forms.lowering) {
            Some(lowering) if self.is_spelt_out => lowering(self),
            None if self.is_spelt_out => refuse("has no simpler form"),
            _ => self.finish(&history),
        }
    }

    pub fn spelt_out(self) -> Converted<'b> {
        self.builder.spell_out(self)
    }

    /// [`Self::proceed`] for a node of one output.
    pub(super) fn proceed_one(self) -> Attempt<Value<'b>> {
        self.proceed()?.first().copied().ok_or_else(|| obstacle("has no output"))
    }

    fn finish(mut self, history: &[Schema]) -> Converted<'b> {
        let (opset, schema) = (self.opset, in_force(history, self.opset));
        let is_untouched = self.is_original
            && !self.is_changed
            && schema.map(|x| x.since) == in_force(history, self.source_opset).map(|x| x.since);
        if is_untouched && (!self.builder.needs_kernels.get() || self.has_kernel()) {
            return self.add();
        }
        let Some(schema) = schema.filter(|schema| schema.checker == Availability::Known) else {
            return refuse(format!("is not in opset {opset}"));
        };
        self.drop_unused_operands(schema);
        let inputs: SmallVec<[bool; 4]> = self.inputs.iter().map(Option::is_some).collect();
        let attributes: SmallVec<[&str; 8]> = self.attributes.iter().map(|x| &*x.name).collect();
        if let Some(lack) = schema.misfit(&inputs, self.outputs.len(), &attributes) {
            return refuse(format!("{lack} at opset {opset}"));
        }
        drop(attributes);
        self.add_in_dtypes_of(schema)
    }

    pub(super) fn add(&self) -> Converted<'b> {
        if self.builder.has_failed() {
            return refuse("reads a value that cannot be made");
        }
        Ok(self.builder.graph.add(self)?.into_iter().map(|handle| self.builder.value(handle)).collect())
    }
}

/// Whether the table shows that the version of `since` differs from the one before it in its dtypes alone.
pub(super) fn check_free(history: &[Schema], since: i64) -> Attempt<()> {
    let Some((old, new)) = in_force(history, since - 1).zip(in_force(history, since)) else {
        return refuse(format!("came with opset {since}"));
    };
    if (OLDEST_OPSET + 1..=NEWEST_OPSET).contains(&since) && old.has_form_of(new) {
        return Ok(());
    }
    refuse(format!("changed with opset {since}, and no step leads across"))
}
