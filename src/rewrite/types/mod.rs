//! Decides which types to store in a model. `docs/annotate.md` has the rules and their reasons.
//!
//! [`labels`] turns sizes into what a file can hold, [`merge`] keeps what only the file knows,
//! and [`from_declared`] infers on from that. The types of the model's inputs stay as they are.

mod from_declared;
mod labels;
mod merge;

pub use labels::{Labels, verbatim};

use super::{driver::Declined, fragile};
use crate::{
    diagnostic::NodeId,
    infer::{Basis, Inference, Options, Origin, Role, Scope, ValueId},
    model::{Declaration, Declared, GraphEdit, GraphRef, ModelFile, Name, NewType},
    ops::Op,
    symbolic::Facts,
};
use foldhash::{HashMap, HashSet};
use std::sync::Arc;

/// Where a size that is no number is stored by name.
///
/// Some runtimes, such as tract, cannot unify a name with the number that a caller sets an input's size to.
#[derive(Clone, Copy, PartialEq)]
pub enum SizeNames {
    Everywhere,
    /// On the model's outputs, and where the file has one.
    OnOutputs,
    /// Only where the file has one.
    AsDeclared,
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

/// `inference` has no errors, and ignores the declared types. `options` say whether to keep those in its gaps.
pub fn store(
    inference: &Inference,
    options: &Options,
    names: SizeNames,
    notes: &mut Vec<String>,
) -> Result<(Arc<ModelFile>, Coverage), Declined> {
    let fragile = fragile::nodes(inference)?;
    if let Some(&node) = fragile.first() {
        let node = inference.label(node);
        notes.push(format!(
            "the shapes that lead to `{node}` are not stored: a runtime that knew them would refuse it"
        ));
    }
    let mut planner = Planner {
        inference,
        options,
        names,
        withheld: fragile::values(inference, &fragile),
        labels: Labels::new(
            inference,
            if options.conservative { inference.facts() } else { Facts::default() },
        ),
        from_declared: from_declared::types(inference, options)?,
        edits: HashMap::default(),
        coverage: Coverage::default(),
    };
    planner.scope(inference.main(), None, None);
    Ok((inference.model.with_types(&planner.edits)?.into(), planner.coverage))
}

/// [`store`] for the conservative inference of a transform's result.
pub fn store_all(
    result: &Inference,
    names: SizeNames,
    notes: &mut Vec<String>,
) -> Result<Arc<ModelFile>, Declined> {
    Ok(store(result, &result.options, names, notes)?.0)
}

struct Planner<'a> {
    inference: &'a Inference,
    options: &'a Options,
    labels: Labels<'a>,
    withheld: HashSet<ValueId>,
    names: SizeNames,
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
        let mut edit = GraphEdit::default();
        if owner.is_some() {
            edit.inputs = self.subgraph_inputs(scope, owner, in_loop);
        }
        let shown: HashSet<Name> = graph.outputs.iter().map(|x| x.name).filter(|_| owner.is_none()).collect();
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
            let ty = self.with_names(ty, &trusted, shown.contains(&value.name));
            let has_entry = listed.contains(&value.name);
            if merge::has_dtypes(&ty) {
                edit.added.extend((!has_entry).then_some(value.name));
                edit.types.insert(value.name, ty);
            } else if has_entry && !self.options.ignore_declared {
                // The entry's dtype or kind may be newer than ours.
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

    fn with_names(&mut self, ty: NewType, declared: &NewType, is_output: bool) -> NewType {
        match self.names {
            SizeNames::Everywhere => ty,
            SizeNames::OnOutputs if is_output => ty,
            _ => self.labels.without_new_names(&ty, declared),
        }
    }

    /// A Loop body's trip number and condition. Runtimes feed them at the rank that is declared.
    fn trip_inputs<'s>(&self, scope: &'s Scope, owner: Option<NodeId>) -> &'s [ValueId] {
        let is_loop = owner.is_some_and(|node| self.inference.is(node, Op::Loop));
        scope.inputs.get(..2).filter(|_| is_loop).unwrap_or_default()
    }

    fn subgraph_inputs(
        &mut self,
        scope: &Scope,
        owner: Option<NodeId>,
        in_loop: Option<NodeId>,
    ) -> HashMap<Name, NewType> {
        let inference = self.inference;
        let declared = by_name(inference.model[scope.graph].inputs.iter());
        let mut edits = HashMap::default();
        for &id in &scope.inputs[self.trip_inputs(scope, owner).len()..] {
            let name = inference[id].name;
            let old = declared.get(&name).map_or(Declared::Nothing, |old| self.labels.carry_over(old));
            let ty = merge::merge(&self.inferred(id, in_loop), &old);
            if merge::has_dtypes(&ty) {
                edits.insert(name, self.with_names(ty, &old, false));
            }
        }
        edits
    }
}
