//! Decides which types to store in a model. `docs/annotate.md` has the rules and their reasons.
//!
//! Inference runs without the declared types, so a stale one neither stops it nor spreads.
//! [`labels`] turns sizes into what a file can hold, [`merge`] keeps what only the file knows,
//! and [`from_declared`] infers on from that.

mod dead_branches;
mod from_declared;
mod labels;
mod merge;

use super::fragile;
use crate::{
    diagnostic::NodeId,
    infer::{Basis, Inference, Options, Origin, Role, Scope, Source, UsageError, ValueId, infer},
    model::{Declaration, Declared, Dim, GraphEdit, GraphRef, ModelFile, Name, NewType, Rewritten},
    ops::Op,
    symbolic::{Facts, Interval, Symbol},
};
use foldhash::{HashMap, HashSet};
use labels::Labels;
use std::sync::Arc;

pub struct Annotation {
    pub inference: Inference,
    /// `None` if the inference has errors.
    pub rewritten: Option<Rewritten>,
    pub coverage: Coverage,
    pub notes: Vec<String>,
}

/// How far inference reached among the outputs of nodes.
#[derive(Default)]
pub struct Coverage {
    pub inferred: usize,
    /// Those with an unknown dtype, rank or size.
    pub incomplete: Vec<ValueId>,
    /// How many of those rest in part on what the file declares.
    pub kept: usize,
    /// Those that a runtime must not know.
    pub withheld: usize,
}

pub fn annotate(model: &Arc<ModelFile>, options: &Options) -> Result<Annotation, UsageError> {
    // Runtimes act on the names that are stored, so those must not rest on a label.
    let options = &Options { ignore_labels: true, ..options.clone() };
    let inference = infer(model, &Options { ignore_declared: true, ..options.clone() })?;
    if inference.has_errors() {
        return Ok(Annotation {
            inference,
            rewritten: None,
            coverage: Coverage::default(),
            notes: Vec::new(),
        });
    }
    let (inference, mut all_notes) = match dead_branches::without(&inference, options)? {
        Some((model, notes)) => {
            (infer(&model, &Options { ignore_declared: true, ..options.clone() })?, notes)
        }
        None => (inference, Vec::new()),
    };
    let Typed { model, coverage, notes, .. } = store_types(&inference, options)?;
    all_notes.extend(notes);
    Ok(Annotation { inference, rewritten: Some(Rewritten::new(model)), coverage, notes: all_notes })
}

pub struct Typed {
    pub model: Arc<ModelFile>,
    /// What is not stored, because the model would no longer load.
    pub notes: Vec<String>,
    /// Whether an input that the flags may have fixed is among that.
    pub withholds_input: bool,
    coverage: Coverage,
}

/// `inference` was made with these options, but without the declared types, and has no errors.
pub fn store_types(inference: &Inference, options: &Options) -> Result<Typed, UsageError> {
    let fragile = fragile::nodes(inference, options)?;
    let notes = fragile.first().map(|&node| {
        let node = inference.label(node);
        format!("the shapes that lead to `{node}` are not stored: a runtime that knew them would refuse its subgraphs")
    });
    let mut planner = Planner {
        withheld: fragile::values(inference, &fragile),
        defaults: inference.model[inference.model.main]
            .initializers
            .iter()
            .map(|x| (x.name, &x.dims[..]))
            .collect(),
        notes: notes.into_iter().collect(),
        inference,
        options,
        labels: Labels::new(
            inference,
            if options.conservative { inference.facts() } else { Facts::default() },
        ),
        from_declared: from_declared::types(inference, options)?,
        edits: HashMap::default(),
        coverage: Coverage::default(),
    };
    planner.scope(inference.main(), None, None);
    let mut open = inference.main().inputs.iter().filter(|input| planner.withheld.contains(input));
    let open = open.find(|&&input| options.has_sizes() && inference[input].ty.shape() != Some(&[]));
    planner.notes.extend(open.map(|&input| {
        format!(
            "so `{}` keeps its declared shape, although the model holds only for the given sizes",
            inference.name(input)
        )
    }));
    let model = inference.model.with_types(&planner.edits).map_err(|error| UsageError(error.to_string()))?;
    Ok(Typed {
        model: model.into(),
        notes: planner.notes,
        withholds_input: open.is_some(),
        coverage: planner.coverage,
    })
}

impl Annotation {
    /// Input sizes that the options limit to a range. A file cannot record that.
    pub fn narrowed(&self) -> impl Iterator<Item = Symbol> {
        let inputs = self.inference.symbols.iter().filter(|info| matches!(info.source, Source::Input { .. }));
        inputs.map(|info| info.symbol).filter(|symbol| !symbol.bounds().covers(Interval::at_least(1)))
    }
}

struct Planner<'a> {
    inference: &'a Inference,
    options: &'a Options,
    labels: Labels<'a>,
    withheld: HashSet<ValueId>,
    /// The sizes of the main graph's initializers.
    defaults: HashMap<Name, &'a [i64]>,
    notes: Vec<String>,
    from_declared: from_declared::FromDeclared,
    edits: HashMap<GraphRef, GraphEdit>,
    coverage: Coverage,
}

fn by_name<'a>(entries: impl Iterator<Item = &'a Declaration>) -> HashMap<Name, &'a Declared> {
    let typed = entries.filter(|entry| entry.declared != Declared::Nothing);
    typed.map(|entry| (entry.name, &entry.declared)).collect()
}

impl Planner<'_> {
    /// `owner` has this subgraph, and `in_loop` is the outermost node that may run it more than once.
    fn scope(&mut self, scope: &Scope, owner: Option<NodeId>, in_loop: Option<NodeId>) {
        let inference = self.inference;
        let graph = &inference.model[scope.graph];
        let listed: HashSet<Name> = graph.value_info.iter().chain(&graph.outputs).map(|x| x.name).collect();
        // A model is not valid without the types of its outputs, so those are never dropped.
        let inner = graph.value_info.iter().filter(|_| !self.options.ignore_declared);
        let declared = by_name(inner.chain(&graph.outputs));
        let mut edit = GraphEdit { inputs: self.inputs(scope, owner, in_loop), ..GraphEdit::default() };
        let trip_inputs = self.trip_inputs(scope, owner);
        for &id in scope.values.iter().chain(scope.outputs.iter().flatten()) {
            let value = &inference[id];
            let is_made = matches!(value.origin, Origin::Node(_));
            if edit.types.contains_key(&value.name) || !(is_made || listed.contains(&value.name)) {
                continue;
            }
            let inferred =
                if trip_inputs.contains(&id) { Declared::Nothing } else { self.inferred(id, in_loop) };
            let old = declared.get(&value.name).map_or(Declared::Nothing, |old| self.labels.carry_over(old));
            let trusted = match self
                .from_declared
                .get(&(scope.graph, value.name))
                .filter(|_| is_made && !self.withheld.contains(&id))
            {
                Some(from_declared) => merge::merge(&self.labels.of(from_declared, in_loop), &old),
                None => old,
            };
            let ty = merge::merge(&inferred, &trusted);
            if self.withheld.contains(&id) {
                self.coverage.withheld += usize::from(is_made);
            } else if is_made && value.basis == Basis::Inferred && inference.is_known(&value.ty) {
                self.coverage.inferred += 1;
            } else if is_made {
                self.coverage.incomplete.push(id);
                self.coverage.kept += usize::from(ty != inferred && trusted != Declared::Nothing);
            }
            let has_entry = listed.contains(&value.name);
            if merge::has_dtypes(&ty) {
                edit.added.extend((!has_entry).then_some(value.name));
                edit.types.insert(value.name, ty);
            } else if has_entry && !self.options.ignore_declared {
                // Its dtype or kind may be newer than ours.
                edit.types.insert(value.name, Declared::Nothing);
            }
        }
        self.edits.insert(scope.graph, edit);
        for &node in &scope.nodes {
            // A function's body serves every call, so no one set of shapes is right for it.
            for &(role, inner) in inference[node].subgraphs.iter().filter(|(role, _)| *role != Role::Call) {
                let repeats = (role == Role::LoopBody).then_some(node);
                self.scope(&inference[inner], Some(node), in_loop.or(repeats));
            }
        }
    }

    fn inferred(&mut self, value: ValueId, in_loop: Option<NodeId>) -> NewType {
        let (is_withheld, value) = (self.withheld.contains(&value), &self.inference[value]);
        if value.basis == Basis::Inferred && !is_withheld {
            self.labels.of(&value.ty, in_loop)
        } else {
            Declared::Nothing
        }
    }

    /// Runtimes refuse an input that is fixed against its own initializer, so such an axis stays as it is.
    fn fitting_default(&mut self, input: Name, mut ty: NewType, old: &NewType) -> NewType {
        let (Declared::Tensor(_, Some(dims)), Some(default)) = (&mut ty, self.defaults.get(&input)) else {
            return ty;
        };
        let name = &self.inference.model[input];
        if dims.len() != default.len() {
            self.notes.push(format!("the shape of `{name}` stays open, since its default has another rank"));
            return old.clone();
        }
        for (axis, (dim, &own)) in dims.iter_mut().zip(*default).enumerate() {
            let before = if let Declared::Tensor(_, Some(old)) = old { old.get(axis) } else { None };
            if matches!(*dim, Dim::Fixed(size) if size != own) && before != Some(dim) {
                *dim = before.cloned().unwrap_or(Dim::Open);
                self.notes.push(format!(
                    "axis {axis} of `{name}` stays open, since its default has the size {own} there"
                ));
            }
        }
        ty
    }

    /// A Loop body's trip number and condition. Runtimes feed them at the rank that is declared.
    fn trip_inputs<'s>(&self, scope: &'s Scope, owner: Option<NodeId>) -> &'s [ValueId] {
        let is_loop = owner.is_some_and(|node| self.inference.is(node, Op::Loop));
        scope.inputs.get(..2).filter(|_| is_loop).unwrap_or_default()
    }

    fn inputs(
        &mut self,
        scope: &Scope,
        owner: Option<NodeId>,
        in_loop: Option<NodeId>,
    ) -> HashMap<Name, NewType> {
        let inference = self.inference;
        let declared = by_name(inference.model[scope.graph].inputs.iter());
        let mut edits = HashMap::default();
        for &id in &scope.inputs[self.trip_inputs(scope, owner).len()..] {
            let (name, inferred) = (inference[id].name, self.inferred(id, in_loop));
            let old = declared.get(&name).copied().unwrap_or(&Declared::Nothing);
            let ty = match owner {
                Some(_) => {
                    Some(merge::merge(&inferred, &self.labels.carry_over(old))).filter(merge::has_dtypes)
                }
                // Only `--shape` can give an open axis a name that matters.
                None => {
                    let is_given = self.options.gives_shape(inference.name(id));
                    let old = self.labels.verbatim(old);
                    merge::narrow_input(&self.fitting_default(name, inferred, &old), &old, is_given)
                }
            };
            edits.extend(ty.map(|ty| (name, ty)));
        }
        edits
    }
}
