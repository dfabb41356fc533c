//! Renames inputs, outputs and sizes.

use crate::{
    infer::{Inference, Source, UsageError},
    model::{Declared, Dim, GraphEdit, GraphRef, ModelFile, Name, NewNames},
    rewrite::{driver::Declined, summary::Summary, types::verbatim},
};
use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use itertools::Itertools;
use std::{cell::RefCell, sync::Arc};

/// What a file's reader takes for an axis without a name.
const NO_NAMES: [&str; 4] = ["?", "-1", "None", "none"];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target {
    Tensor(Name),
    Size(Name),
    /// An axis of an input, which has no name yet.
    Axis(Name, usize),
}

pub fn rename(
    source: &Inference,
    renames: &[(String, String)],
    summary: &mut Summary,
) -> Result<Arc<ModelFile>, Declined> {
    let model = &source.model;
    if let Some(hidden) = model.hidden_references() {
        return Err(UsageError(format!("the model has {hidden}, which cannot be rewritten")).into());
    }
    let (tensors, sizes) = names_in_use(model);
    let known = targets(source, &sizes);
    let mut wanted: IndexMap<Target, &str> = IndexMap::new();
    for (typed, new) in renames {
        let (old, new) =
            (if known.contains_key(typed.as_str()) { typed.as_str() } else { typed.trim() }, new.trim());
        let Some(found) = known.get(old) else {
            return Err(UsageError::no_such("input, output or size", old, known.keys().copied()).into());
        };
        for &target in found {
            let is_size = !matches!(target, Target::Tensor(_));
            if new.is_empty() || (is_size && (NO_NAMES.contains(&new) || new.parse::<i64>().is_ok())) {
                return Err(UsageError(format!("`{new}` is no name for `{old}`")).into());
            }
            if let Some(other) = wanted.insert(target, new).filter(|&other| other != new) {
                return Err(UsageError(format!("`{old}` cannot be called both `{other}` and `{new}`")).into());
            }
            summary
                .outcome
                .push(format!("renamed {}`{old}` to `{new}`", if is_size { "the size " } else { "" }));
        }
    }
    refuse_clashes(model, &wanted, &tensors, &sizes)?;
    let mut names = NewNames::default();
    for (&target, &new) in &wanted {
        match target {
            Target::Tensor(old) => _ = names.tensors.insert(model.names.bytes(old).to_vec(), new.into()),
            Target::Size(old) => _ = names.sizes.insert(model.names.bytes(old).to_vec(), new.into()),
            Target::Axis(..) => {}
        }
    }
    for formula in sizes.iter().map(|&size| &model[size]).filter(|size| is_formula(size)) {
        let new = with_words(formula, &names.sizes);
        if new != formula && !names.sizes.contains_key(formula.as_bytes()) {
            names.sizes.insert(formula.into(), new);
        }
    }
    Ok(with_named_axes(model.with_names(&names)?, model, &wanted)?.into())
}

fn is_formula(size: &str) -> bool {
    size.contains(['+', '-', '*', '/', '%', '('])
}

/// A size whose name is a formula, such as `past + tokens`, follows the sizes in it.
fn with_words(formula: &str, names: &HashMap<Vec<u8>, String>) -> String {
    let runs = formula.chars().chunk_by(|&c| c.is_alphanumeric() || c == '_');
    let words = runs.into_iter().map(|(_, run)| run.collect::<String>());
    let as_term = |new: &String| if is_formula(new) { format!("({new})") } else { new.clone() };
    words.map(|word| names.get(word.as_bytes()).map_or(word, as_term)).collect()
}

/// The names of tensors and of sizes in the main graph and its subgraphs.
fn names_in_use(model: &ModelFile) -> (HashSet<Name>, Vec<Name>) {
    let (mut tensors, sizes) = (HashSet::default(), RefCell::new(Vec::new()));
    let mut graphs: Vec<GraphRef> = vec![model.main];
    while let Some(graph) = graphs.pop() {
        let graph = &model[graph];
        for entry in graph.inputs.iter().chain(&graph.outputs).chain(&graph.value_info) {
            tensors.insert(entry.name);
            entry.declared.map_dims(&|dim| {
                if let Dim::Named(name) = dim {
                    sizes.borrow_mut().push(*name);
                }
                *dim
            });
        }
        tensors.extend(graph.initializers.iter().map(|stored| stored.name));
        for node in graph.nodes.iter().map(|&node| &model[node]) {
            tensors.extend(node.inputs.iter().chain(&node.outputs).copied());
            graphs.extend(node.subgraphs());
        }
    }
    (tensors, sizes.into_inner().into_iter().unique().collect())
}

/// What each name stands for. A size goes by its name in the file, and by the one that reports show.
fn targets<'a>(source: &'a Inference, sizes: &[Name]) -> IndexMap<&'a str, Vec<Target>> {
    let (model, mut known) = (&source.model, IndexMap::<&str, Vec<Target>>::new());
    let main = &model[model.main];
    for name in main.inputs.iter().chain(&main.outputs).map(|port| port.name).unique() {
        known.entry(&model[name]).or_default().push(Target::Tensor(name));
    }
    for &name in sizes {
        known.entry(&model[name]).or_default().push(Target::Size(name));
    }
    for info in &source.symbols {
        if let Source::Input { input, axis, name } = info.source {
            let target = name.map_or(Target::Axis(input, axis), Target::Size);
            known.entry(info.symbol.name()).or_insert_with(|| vec![target]);
        }
    }
    known
}

fn refuse_clashes(
    model: &ModelFile,
    wanted: &IndexMap<Target, &str>,
    tensors: &HashSet<Name>,
    sizes: &[Name],
) -> Result<(), UsageError> {
    let mut given = HashSet::default();
    for (target, &new) in wanted {
        let is_tensor = matches!(target, Target::Tensor(_));
        let stays = |name: Name| {
            if is_tensor {
                tensors.contains(&name) && !wanted.contains_key(&Target::Tensor(name))
            } else {
                sizes.contains(&name) && !wanted.contains_key(&Target::Size(name))
            }
        };
        if !given.insert((is_tensor, new)) || model.names.find(new).is_some_and(stays) {
            let kind = if is_tensor { "tensors" } else { "sizes" };
            return Err(UsageError(format!("two {kind} would be called `{new}`")));
        }
    }
    Ok(())
}

/// `renamed` has the inputs of `old`, in the same order.
fn with_named_axes(
    renamed: ModelFile,
    old: &ModelFile,
    wanted: &IndexMap<Target, &str>,
) -> Result<ModelFile, Declined> {
    if !wanted.keys().any(|target| matches!(target, Target::Axis(..))) {
        return Ok(renamed);
    }
    let (main, mut edit) = (&renamed[renamed.main], GraphEdit::default());
    edit.types.extend(main.value_info.iter().map(|info| (info.name, Declared::Nothing)));
    for (before, input) in old[old.main].inputs.iter().zip(&main.inputs) {
        let Declared::Tensor(dtype, Some(mut dims)) = verbatim(&renamed, &input.declared) else { continue };
        for (axis, dim) in dims.iter_mut().enumerate() {
            if let Some(name) = wanted.get(&Target::Axis(before.name, axis)) {
                *dim = Dim::Named(Bytes::copy_from_slice(name.as_bytes()));
            }
        }
        edit.inputs.insert(input.name, Declared::Tensor(dtype, Some(dims)));
    }
    Ok(renamed.with_types(&[(renamed.main, edit)].into_iter().collect())?)
}
