//! Repairs declared types. One that contradicts inference goes if nothing needs it, and is corrected otherwise.

use super::round::{Repaired, Round};
use crate::{
    base::words::{counted, listed},
    diagnostic::Code,
    infer::{Basis, Inference, Origin, Role, Scope, ValueId},
    model::{Declaration, Declared, Dim, GraphEdit, GraphRef, Name, NewType, NodeRef},
    ops::schema::Kind,
    rewrite::{
        editor::Editor,
        types::{Labels, verbatim},
    },
    symbolic::Facts,
};
use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use std::sync::Arc;

struct Planner<'r, 'a> {
    round: &'r mut Round<'a>,
    labels: Labels<'a>,
    /// The names of the sizes of the model's inputs.
    input_sizes: HashSet<Bytes>,
    /// The nodes for whose outputs `check` finds another shape declared. `None` stands for inputs and weights.
    contradicted: HashSet<Option<NodeRef>>,
    edits: HashMap<GraphRef, GraphEdit>,
    dropped: Vec<&'a str>,
    has_corrected: bool,
}

pub fn repair(round: &mut Round) -> Repaired {
    let (source, checked) = (round.source, round.checked);
    let model = &source.model;
    let mismatches = checked.diagnostics.iter().filter(|found| found.code == Code::DeclaredMismatch);
    let input_dims = model[model.main].inputs.iter().flat_map(|x| dims_of(&verbatim(model, &x.declared)));
    let mut planner = Planner {
        labels: Labels::new(source, if source.has_errors() { Facts::default() } else { source.facts() }),
        input_sizes: input_dims
            .filter_map(|dim| if let Dim::Named(name) = dim { Some(name) } else { None })
            .collect(),
        contradicted: mismatches.map(|found| found.node.map(|node| checked[node].node)).collect(),
        edits: HashMap::default(),
        dropped: Vec::new(),
        has_corrected: false,
        round,
    };
    planner.scope(source.main());
    let Planner { round, edits, dropped, has_corrected, .. } = planner;
    if !dropped.is_empty() {
        let (count, names) = (counted(dropped.len(), "inner tensor"), listed(dropped.iter().copied()));
        round.made(format!("removed the stale types of {count}: {names}"));
    } else if !has_corrected {
        return Ok(None);
    }
    Ok(Some(Arc::new(model.with_types(&edits)?)))
}

/// A function has no one type for each tensor, and a branch that is never taken has none at all. If one of them
/// has a fault in its declarations, they all go.
pub fn repair_the_rest(round: &mut Round) -> Repaired {
    let places =
        round.places(|code| matches!(code, Code::DeclaredMismatch | Code::DeclaredDtype | Code::MissingType));
    let mut editor = round.editor();
    let is_blamed =
        |editor: &Editor, node| places.contains(&editor.stored_node(node).map(|(stored, _)| stored));
    // Each holder of graphs, with whether it is in a function, and whether a node around it is blamed.
    let mut holders = editor[Editor::MAIN].nodes.iter().map(|&node| (node, false, false)).collect_vec();
    while let Some((holder, is_in_function, is_in_blamed)) = holders.pop() {
        let is_in_blamed = is_in_blamed || is_blamed(&editor, holder);
        for body in editor[holder].bodies.clone() {
            let is_in_function = is_in_function || editor[body].is_function();
            let is_at_fault = is_in_blamed || editor[body].nodes.iter().any(|&node| is_blamed(&editor, node));
            if is_at_fault && (is_in_function || !editor[body].is_inferred) && editor.forget_types_in(body) {
                round.made_at(&editor, holder, "removed the declared types inside it");
            }
            holders.extend(editor[body].nodes.iter().map(|&node| (node, is_in_function, is_in_blamed)));
        }
    }
    round.finish(editor)
}

fn dims_of(ty: &NewType) -> Vec<Dim<Bytes>> {
    if let Declared::Tensor(_, Some(dims)) = ty { dims.clone() } else { Vec::new() }
}

fn show(ty: &NewType) -> String {
    let dim = |dim: &Dim<Bytes>| match dim {
        Dim::Fixed(size) => size.to_string(),
        Dim::Named(name) => String::from_utf8_lossy(name).into_owned(),
        Dim::Open => "?".into(),
    };
    match ty {
        Declared::Nothing => "no type".into(),
        Declared::Tensor(dtype, dims) => {
            let dims = dims.as_ref().map_or("...".into(), |dims| dims.iter().map(dim).join(", "));
            format!("{}[{dims}]", dtype.map_or("?", |dtype| dtype.name()))
        }
        Declared::Sequence(item) => format!("sequence({})", show(item)),
        Declared::Optional(item) => format!("optional({})", show(item)),
        Declared::Map(key, value) => format!("map({}, {})", key.map_or("?", |key| key.name()), show(value)),
    }
}

impl<'a> Planner<'_, 'a> {
    fn scope(&mut self, scope: &Scope) {
        let source: &'a Inference = self.round.source;
        let (model, graph) = (&source.model, &source.model[scope.graph]);
        let is_main = scope.graph == model.main;
        let values: HashMap<Name, ValueId> = scope.values.iter().map(|&x| (source[x].name, x)).collect();
        let mut edit = GraphEdit::default();
        let mut stale = HashSet::default();
        for info in &graph.value_info {
            let is_untyped = info.declared != Declared::Nothing && Kind::declared(&info.declared).is_none();
            let value = values.get(&info.name);
            let is_stale = value.is_some_and(|&value| self.corrected(info, value, false).is_some());
            let lacks_dtype = is_untyped && matches!(info.declared, Declared::Tensor(..));
            if (lacks_dtype || is_stale) && stale.insert(info.name) {
                self.dropped.push(&model[info.name]);
            }
        }
        let kept = graph.value_info.iter().filter(|info| !stale.contains(&info.name));
        edit.types.extend(kept.map(|info| (info.name, Declared::Nothing)));
        for output in &graph.outputs {
            let Some(&value) = values.get(&output.name) else { continue };
            if let Some(new) = self.corrected(output, value, is_main) {
                self.note("output", output, &new, is_main);
                edit.types.insert(output.name, new);
            }
        }
        for input in &graph.inputs {
            // What a caller feeds is whatever the file declares.
            let is_known = |value: &&ValueId| !is_main || source[**value].origin == Origin::Initializer;
            let Some(&value) = values.get(&input.name).filter(is_known) else { continue };
            if let Some(new) = self.corrected(input, value, is_main) {
                self.note("input", input, &new, is_main);
                edit.inputs.insert(input.name, new);
            }
        }
        self.edits.insert(scope.graph, edit);
        for &node in &scope.nodes {
            for &(_, inner) in source[node].subgraphs.iter().filter(|(role, _)| *role != Role::Call) {
                self.scope(&source[inner]);
            }
        }
    }

    fn note(&mut self, side: &str, port: &Declaration, new: &NewType, is_main: bool) {
        let model = &self.round.source.model;
        let (name, old, new) = (&model[port.name], show(&verbatim(model, &port.declared)), show(new));
        let owner = if is_main { "the" } else { "a subgraph's" };
        self.round.made(format!("{owner} {side} `{name}` was declared with {old}, and is now with {new}"));
        self.has_corrected = true;
    }

    /// The type to declare, if the file's is wrong. A port of the model also needs its dtype and its rank.
    fn corrected(&mut self, entry: &Declaration, id: ValueId, is_of_model: bool) -> Option<NewType> {
        let source = self.round.source;
        let (model, value) = (&source.model, &source[id]);
        let kind = Kind::of(&value.ty).filter(|_| value.basis == Basis::Inferred)?;
        if model.oddities.opaque.contains(&entry.name) {
            return None;
        }
        let old = verbatim(model, &entry.declared);
        let has_other_kind = match Kind::declared(&entry.declared) {
            Some(declared) => declared.unwrapped() != kind.unwrapped(),
            None if old == Declared::Nothing => is_of_model && self.round.has(Code::MissingType),
            None => true,
        };
        let producer = source.producer(id).map(|node| source[node].node);
        // `check` does not hold the shapes of a subgraph's inputs against anything.
        let is_contradicted = self.contradicted.contains(&producer) || (has_other_kind && !is_of_model);
        // A size inside a loop may differ from trip to trip, and a formula is no name that a runtime knows.
        let inferred = self.labels.of(&value.ty, None).map_dims(&|dim| match dim {
            Dim::Named(name) if !is_of_model || !self.input_sizes.contains(name) => Dim::Open,
            _ => dim.clone(),
        });
        let new = match (&inferred, &old) {
            (Declared::Tensor(dtype, dims), Declared::Tensor(_, old_dims)) => {
                let dims = match (dims, old_dims) {
                    (Some(dims), None) if is_of_model && self.round.has(Code::MissingType) => {
                        Some(dims.clone())
                    }
                    (Some(dims), Some(old)) if is_contradicted && dims.len() != old.len() => {
                        Some(dims.clone())
                    }
                    (Some(dims), Some(old)) if is_contradicted => {
                        let sizes = value.ty.shape().unwrap_or_default();
                        let axes = dims.iter().zip(old).zip(sizes);
                        Some(
                            axes.map(|((new, old), size)| self.axis(new, old, size.is_known(), is_of_model))
                                .collect(),
                        )
                    }
                    _ => old_dims.clone(),
                };
                Declared::Tensor(*dtype, dims)
            }
            _ if has_other_kind || (is_contradicted && old != Declared::Nothing && is_of_model) => {
                inferred.clone()
            }
            _ => return None,
        };
        (new != old).then_some(new)
    }

    /// An axis keeps what the file says, unless that is a number or an input's size which it need not have.
    fn axis(&self, new: &Dim<Bytes>, old: &Dim<Bytes>, is_known: bool, is_of_model: bool) -> Dim<Bytes> {
        let is_claim = match old {
            Dim::Fixed(_) => true,
            Dim::Named(name) => is_of_model && self.input_sizes.contains(name),
            Dim::Open => false,
        };
        if is_claim && is_known { new.clone() } else { old.clone() }
    }
}
