//! Adds and drops outputs.

use super::Edit;
use crate::{
    base::{pattern, words::listed},
    diagnostic::{Code, Diagnostic},
    infer::{Inference, Origin, UsageError, infer},
    model::{Declared, GraphEdit, ModelFile},
    ops::schema::Kind,
    rewrite::{
        driver::Declined,
        editor::{Editor, ValueKey},
        summary::Summary,
        types::Labels,
    },
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use std::sync::Arc;

pub fn choose(source: &Inference, edit: &Edit, summary: &mut Summary) -> Result<Arc<ModelFile>, Declined> {
    let mut editor = Editor::open(source);
    let old = editor[Editor::MAIN].outputs.iter().map(|port| port.value).collect_vec();
    let names = old.iter().map(|&value| editor.name(value).unwrap_or_default()).collect_vec();
    let mut dropped = HashSet::default();
    for typed in &edit.dropped_outputs {
        let key = edit.old_name(typed, &names);
        let places = pattern::assign(&[key], &names).concat();
        if places.is_empty() {
            return Err(UsageError::no_such("output", key, names.iter().copied()).into());
        }
        dropped.extend(places.into_iter().map(|at| old[at]));
    }
    let shown: HashSet<_> = old.iter().copied().collect();
    let (mut added, mut already) = (Vec::new(), Vec::new());
    for typed in &edit.added_outputs {
        for value in find(&editor, edit, typed)? {
            // An output that is named to be added stays, so that `--drop-output *` can drop all others.
            let is_spared =
                editor.name(value) == Some(edit.old_name(typed, &names)) && dropped.remove(&value);
            if !shown.contains(&value) {
                added.push(value);
            } else if !is_spared && !dropped.contains(&value) {
                already.extend(editor.name(value));
            }
        }
    }
    if !already.is_empty() {
        summary.notes.push(format!("already among the outputs: {}", listed(already.into_iter())));
    }
    let kept = old.iter().copied().filter(|value| !dropped.contains(value)).collect_vec();
    let all = kept.iter().copied().chain(added.into_iter().unique()).collect_vec();
    if all.is_empty() {
        return Err(UsageError("the model would have no output".into()).into());
    }
    let gone = old.iter().zip(&names).filter(|(value, _)| dropped.contains(*value));
    summary.dropped_outputs.extend(gone.map(|(_, &name)| name.to_owned()));
    if dropped.is_empty() {
        editor.pin_all();
        editor.set_outputs(&all);
    } else {
        editor.unpin(Editor::MAIN);
        editor.set_outputs(&all);
        note_unread_inputs(&mut editor, summary);
    }
    // The types are found afterwards, so that none rests on what only a dropped node enforced.
    with_types(&infer(&editor.finish()?.model, &source.options)?, kept.len())
}

fn note_unread_inputs(editor: &mut Editor, summary: &mut Summary) {
    let readers = editor.settle();
    let inputs = editor[Editor::MAIN].inputs.iter().map(|port| port.value);
    let unread =
        inputs.filter(|&x| readers.of(x) == 0 && !editor.is_stored(x)).filter_map(|x| editor.name(x));
    let unread = unread.collect_vec();
    if !unread.is_empty() {
        let names = listed(unread.into_iter());
        summary
            .notes
            .push(format!("no output needs {names}; `simplify --drop-unused-inputs` takes such inputs off"));
    }
}

/// The tensors of the main graph with this name. A `*` matches those that are computed.
fn find(editor: &Editor, edit: &Edit, typed: &str) -> Result<Vec<ValueKey>, UsageError> {
    let main = &editor[Editor::MAIN];
    let made = main.nodes.iter().flat_map(|&node| editor[node].outputs.iter().flatten().copied());
    let all = main.inputs.iter().map(|port| port.value).chain(editor.initializers(Editor::MAIN)).chain(made);
    let named = all.filter_map(|value| Some((editor.name(value)?, value))).collect_vec();
    let key = edit.old_name(typed, &named.iter().map(|&(name, _)| name).collect_vec());
    if let Some(&(_, value)) = named.iter().find(|&&(name, _)| name == key) {
        return Ok(vec![value]);
    }
    let is_computed = |value: ValueKey| editor.producer(value).is_some() && !editor.is_stored(value);
    let matched = named.iter().filter(|&&(name, value)| pattern::matches(key, name) && is_computed(value));
    let found = matched.map(|&(_, value)| value).collect_vec();
    if !found.is_empty() {
        return Ok(found);
    }
    let inference = editor.inference;
    let is_inner = |value| inference.producer(value).is_some_and(|node| inference[node].parent.is_some());
    match inference.value_ids().find(|&x| is_inner(x) && pattern::matches(key, inference.name(x))) {
        Some(inner) => Err(UsageError(format!(
            "`{}` is inside a subgraph or a function, and only a tensor of the main graph can be an output",
            inference.name(inner)
        ))),
        None => Err(UsageError::no_such("tensor", key, named.iter().map(|&(name, _)| name))),
    }
}

/// Declares the inferred types of the outputs from `first` on. Where nothing is inferred, the file's stays.
fn with_types(result: &Inference, first: usize) -> Result<Arc<ModelFile>, Declined> {
    let (model, mut labels) = (&result.model, Labels::new(result, result.facts()));
    let main = &model[model.main];
    let mut types: HashMap<_, _> =
        main.value_info.iter().map(|info| (info.name, Declared::Nothing)).collect();
    for (output, value) in main.outputs.iter().zip(&result.main().outputs).skip(first) {
        let Some(value) = value.map(|value| &result[value]) else { continue };
        let is_declared = Kind::declared(&output.declared).is_some();
        let is_ranked = value.ty.as_tensor().is_none_or(|tensor| tensor.shape.is_some());
        if Kind::of(&value.ty).is_some() && (is_ranked || !is_declared) {
            types.insert(output.name, labels.of(&value.ty, None));
        } else if !is_declared {
            let name = &model[output.name];
            let message = format!("the dtype of `{name}` is unknown; `onnx-shapes explain` tells why");
            let node = if let Origin::Node(node) = value.origin { Some(node) } else { None };
            return Err(Declined::by(result, &[Diagnostic::error(Code::Unverified, message).at(node)]));
        }
    }
    let edits = [(model.main, GraphEdit { types, ..GraphEdit::default() })].into_iter().collect();
    Ok(model.with_types(&edits)?.into())
}
