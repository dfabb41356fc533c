//! Replaces single nodes of an editor by what their operators' steps and lowerings make of them.

use super::target::Judge;
use crate::{
    diagnostic::NodeId,
    infer::Outcome,
    model::{Data, LoadError, ModelFile, Weight},
    ops::{
        Op,
        convert::{
            Attempt, Builder, Converted, Draft, Graph, Handle, Obstacle, Output, Surroundings, Tables,
        },
    },
    rewrite::editor::{Editor, GraphKey, NodeKey, Readers, ValueKey},
    symbolic::{Cond, Facts},
    tensor::{Tensor, Type},
};
use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use smallvec::SmallVec;
use std::cell::RefCell;

/// Equal constants of up to this many bytes are stored once in each graph.
const MAX_SHARED: usize = 1024;

/// What the replacements in one editor share.
pub struct Replacer {
    tables: Tables,
    readers: Readers,
    constants: RefCell<HashMap<(GraphKey, Vec<u8>), ValueKey>>,
}

/// One node that is to be replaced.
pub struct Request<'r> {
    pub node: NodeKey,
    pub op: Op,
    /// The opset that the node is written for, and the one that its replacement is.
    pub source: i64,
    pub goal: i64,
    /// What the nodes before it enforce.
    pub facts: &'r Facts,
    /// Whether ONNX Runtime must have kernels for the replacement, if it has one for the node.
    pub keeps_kernels: bool,
    /// Whether each of its operators must have a kernel, also if the node has none.
    pub needs_kernels: bool,
    /// For a target, which has to take the replacement.
    pub judge: Option<&'r Judge<'r>>,
}

/// What the nodes before some node enforce. Its own requirements are not among them, since its replacement
/// may not enforce them.
#[derive(Default)]
pub struct EarlierFacts {
    facts: Facts,
    /// How many of the requirements that covers.
    learnt: usize,
}

/// The graph that a builder writes to.
pub struct Site<'s, 'a> {
    pub editor: RefCell<&'s mut Editor<'a>>,
    replacer: &'s Replacer,
    pub request: &'s Request<'s>,
    added: RefCell<Vec<NodeKey>>,
}

impl EarlierFacts {
    /// Goes on to this node, which comes after the last one in the order of the walk.
    pub fn learn_before(&mut self, editor: &Editor, node: NodeKey) {
        let (source, Some(own)) = (editor.inference, editor[node].visit) else { return };
        while let Some(next) = source.requirements.get(self.learnt) {
            if next.node >= own || source.is_within(own, next.node) {
                break;
            }
            if next.certain {
                self.facts.try_learn(next.condition);
            }
            self.learnt += 1;
        }
    }

    pub fn all(&self) -> &Facts {
        &self.facts
    }
}

/// A node that nothing reads any more may go, such as the Constant of an operand that became an attribute.
/// One that can fail stays, so that the model refuses the same calls.
pub fn pin_nodes_that_may_fail(editor: &mut Editor) {
    let source = editor.inference;
    let requiring: HashSet<NodeId> = source.requirements.iter().map(|requirement| requirement.node).collect();
    for node in editor.graphs().into_iter().flat_map(|graph| editor[graph].nodes.clone()).collect_vec() {
        let may_fail =
            |visit: NodeId| source[visit].outcome != Outcome::Checked || requiring.contains(&visit);
        let stays = editor[node].visit.is_some_and(may_fail) || !editor[node].bodies.is_empty();
        editor.set_pinned(node, stays);
    }
}

impl Replacer {
    /// Drops the nodes that are neither pinned nor needed.
    pub fn new(editor: &mut Editor) -> Result<Self, LoadError> {
        // A model with an empty graph.
        let vocabulary = ModelFile::from_bytes(Bytes::from_static(&[0x08, 0x04, 0x3a, 0x00]))?;
        Ok(Self { tables: Tables::new(vocabulary), readers: editor.settle(), constants: RefCell::default() })
    }

    /// Sentences for the summary, on where the replacements side with ONNX Runtime.
    pub fn departures(&self) -> Vec<String> {
        let sentence =
            |behaviour| format!("as in ONNX Runtime, though not by the specification, {behaviour}");
        self.tables.departures().into_iter().map(sentence).collect()
    }

    /// `how` is [`Draft::convert`], or [`Builder::spell_out`]. Gives the nodes that stand in the node's place,
    /// for [`Editor::set_nodes`]. After an obstacle the node is as it was.
    pub fn replace(
        &self,
        editor: &mut Editor,
        request: &Request,
        how: impl for<'b> FnOnce(Draft<'b>) -> Converted<'b>,
    ) -> Attempt<Vec<NodeKey>> {
        let node = request.node;
        editor.cause = editor[node].visit;
        let site = Site { editor: RefCell::new(editor), replacer: self, request, added: RefCell::default() };
        let builder = Builder::new(&site, &self.tables, request.goal);
        let draft = site.draft(&builder);
        builder.need_kernels(request.needs_kernels || (request.keeps_kernels && draft.has_kernel()));
        let new: SmallVec<[ValueKey; 2]> = how(draft)?.iter().map(|value| value.handle.into()).collect();
        let added = site.added.take();
        let old = editor[node].outputs.clone();
        if added.is_empty() && old.iter().zip(&new).all(|(old, &new)| old.is_none_or(|old| old == new)) {
            return Ok(vec![node]);
        }
        if old.iter().skip(new.len()).flatten().any(|&output| self.readers.of(output) > 0) {
            return Err(Obstacle {
                operator: None,
                reason: "has an output that its other form lacks".into(),
            });
        }
        let mut is_first = true;
        for (old, new) in old.into_iter().zip(new).filter_map(|(old, new)| Some((old?, new))) {
            if let Some(successor) = editor.producer(new).filter(|maker| is_first && added.contains(maker)) {
                editor.succeed(node, successor);
                editor.set_pinned(successor, editor[node].is_pinned);
                is_first = false;
            }
            editor.supersede(old, new);
        }
        editor.set_pinned(node, false);
        Ok(added)
    }
}

impl Site<'_, '_> {
    fn draft<'b>(&self, builder: &'b Builder<'b>) -> Draft<'b> {
        let (editor, node) = (self.editor.borrow(), self.request.node);
        // An input of a function that the call leaves out has a name, but no value.
        let is_given = |at: usize| {
            editor[node]
                .visit
                .is_none_or(|visit| editor.inference[visit].inputs.get(at).is_some_and(Option::is_some))
        };
        let input = |(at, input): (usize, Option<ValueKey>)| {
            input.filter(|_| is_given(at)).map(|x| builder.value(x.into()))
        };
        let output = |output: &Option<ValueKey>| match *output {
            None => Output::LeftOut,
            Some(value) if self.replacer.readers.of(value) == 0 => Output::Unread,
            Some(_) => Output::Read,
        };
        let mut draft = builder.original(self.request.op, self.request.source);
        draft.inputs = editor.inputs(node).into_iter().enumerate().map(input).collect();
        draft.outputs = editor[node].outputs.iter().map(output).collect();
        draft.types = editor[node]
            .outputs
            .iter()
            .map(|x| x.map_or(Type::Unknown, |x| Type::clone(&editor[x].ty)))
            .collect();
        draft.attributes = editor.draft_attributes(node);
        draft
    }
}

impl Graph for Site<'_, '_> {
    fn ty(&self, value: Handle) -> Type {
        let editor = self.editor.borrow();
        let value = ValueKey::from(value);
        // A branch that is never taken has no types, but its initializers tell theirs.
        let stored = || Some(editor.data(value)?.decode().ok()?.tensor().into());
        match &*editor[value].ty {
            Type::Unknown => stored().unwrap_or(Type::Unknown),
            known => known.clone(),
        }
    }

    fn set_type(&self, value: Handle, ty: Type) {
        self.editor.borrow_mut().set_type(value.into(), ty);
    }

    fn weight(&self, value: Handle) -> Option<Result<Weight, String>> {
        Some(self.editor.borrow().weight(value.into())?.map_err(|error| error.to_string()))
    }

    fn subgraph_outputs(&self) -> Vec<Vec<Type>> {
        let editor = self.editor.borrow();
        let types = |&body: &GraphKey| {
            editor[body]
                .outputs
                .iter()
                .map(|port| Type::clone(&editor[editor.current(port.value)].ty))
                .collect()
        };
        editor[self.request.node].bodies.iter().map(types).collect()
    }

    fn proves(&self, cond: Cond) -> bool {
        self.request.facts.implies(cond)
    }

    fn store(&self, data: Data, tensor: Tensor) -> Handle {
        let mut editor = self.editor.borrow_mut();
        let graph = editor[self.request.node].graph;
        let Some(content) = data.content(MAX_SHARED) else { return editor.store(graph, data, tensor).into() };
        let mut constants = self.replacer.constants.borrow_mut();
        (*constants.entry((graph, content)).or_insert_with(|| editor.store(graph, data, tensor))).into()
    }

    fn add(&self, draft: &Draft) -> Attempt<SmallVec<[Handle; 2]>> {
        let (mut editor, original) = (self.editor.borrow_mut(), self.request.node);
        if self.request.judge.is_some_and(|judge| !judge.passes(&editor, original, draft)) {
            return Err(Obstacle { operator: None, reason: "is not taken by the target".into() });
        }
        let mut node = original;
        if draft.is_changed || !draft.is_original {
            node = editor.add_draft(original, draft);
            self.added.borrow_mut().push(node);
            self.request.judge.inspect(|judge| judge.note(&editor, node));
        }
        let outputs = editor[node].outputs.clone();
        Ok(outputs
            .into_iter()
            .map(|output| output.unwrap_or_else(|| editor.add_nothing(original)).into())
            .collect())
    }

    fn surroundings(&self) -> Option<&dyn Surroundings> {
        self.request.judge.is_some().then_some(self)
    }
}
