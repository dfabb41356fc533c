//! Stores in the model what the flags fix, so that the file itself enforces it.
//!
//! A number becomes part of an input's type, and an input with a given value becomes a constant. No file can
//! enforce a range or a formula between open sizes, so those are left out, and the rewrite holds without them.

use super::Declined;
use crate::{
    base::{pattern, words::listed},
    diagnostic::NodeId,
    infer::{Inference, Options, UsageError, ValueId, infer},
    model::{Declaration, Declared, Dim, GraphEdit, ModelFile, Name, NewType},
    rewrite::{
        editor::Editor,
        fragile, loadable,
        summary::Summary,
        types::{Labels, verbatim},
    },
    symbolic::Facts,
};
use bytes::Bytes;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use std::sync::Arc;

/// Starts the note on ranges, which the guard takes back if only a range excuses a difference.
pub const RANGE_IS_UNUSED: &str = "a file cannot enforce a range, so the model holds outside that of";

pub struct Specialization {
    /// The inference with the flags. Without any, the first [`Self::apply`] takes it.
    flagged: Option<Inference>,
    /// Whether axes that only the flags make equal get one name before the transforms, and not after them.
    names_first: bool,
    /// The inputs that keep their declared shapes, each with the node that is the reason.
    left_open: Vec<(String, String)>,
}

/// The model with the numbers among these flags stored in its inputs' types.
pub fn with_fixed_sizes(model: &Arc<ModelFile>, flags: &Options) -> Result<Arc<ModelFile>, Declined> {
    let flagged = infer(model, flags)?;
    if flagged.has_errors() {
        return Err(Declined::invalid(&flagged));
    }
    retyped(model, &input_types(&flagged, false, &mut Vec::new()))
}

impl Specialization {
    pub fn of(flagged: Inference, names_first: bool) -> Self {
        Self { flagged: Some(flagged), names_first, left_open: Vec::new() }
    }

    /// The inference with the flags, if there are any.
    pub fn flagged(&self) -> Option<&Inference> {
        self.flagged.as_ref()
    }

    /// The inference of the specialized model, with `options` that have no flags.
    pub fn apply(&mut self, options: &Options, summary: &mut Summary) -> Result<Inference, Declined> {
        if let Some(plain) = self.flagged.take_if(|x| !x.options.has_sizes() && x.options.values.is_empty()) {
            return Ok(plain);
        }
        let flagged =
            self.flagged.as_ref().ok_or_else(|| Declined::unverified("the model is specialized twice"))?;
        let mut types = input_types(flagged, self.names_first, &mut summary.notes);
        for (input, node) in &self.left_open {
            types.remove(input.as_str());
            summary.notes.push(format!(
                "`{input}` keeps its declared shape: a runtime that knew its sizes would refuse `{node}`"
            ));
        }
        let ranged = flagged.ranged.iter().filter(|(_, size)| size.as_int().is_none());
        if let names @ [_, ..] = &ranged.map(|(name, _)| name.as_str()).collect_vec()[..] {
            let names = listed(names.iter().copied());
            summary.notes.push(format!("{RANGE_IS_UNUSED} {names} too"));
        }
        let model = retyped(&with_given_values(flagged, summary)?, &types)?;
        let specialized = infer(&model, options)?;
        Ok(loadable::repair(&specialized, &mut summary.notes)?.unwrap_or(specialized))
    }

    /// Takes back the sizes that reach fragile nodes of the result. Says whether there were any.
    pub fn leave_open(&mut self, result: &Inference, fragile: &[NodeId]) -> bool {
        let Some(flagged) = &self.flagged else { return false };
        let (narrowed, count) =
            (input_types(flagged, self.names_first, &mut Vec::new()), self.left_open.len());
        for &node in fragile {
            let reaching = fragile::values(result, &[node]);
            for &input in result.main().inputs.iter().filter(|input| reaching.contains(input)) {
                let name = result.name(input);
                if narrowed.contains_key(name) && self.left_open.iter().all(|(open, _)| open != name) {
                    self.left_open.push((name.into(), result.label(node).into()));
                }
            }
        }
        self.left_open.len() > count
    }

    /// Gives one name to the input axes that only the flags make equal. No rewrite has relied on that.
    pub fn name_equal_axes(&self, result: &Inference) -> Result<Arc<ModelFile>, Declined> {
        let Some(flagged) = self.flagged.as_ref().filter(|_| !self.names_first) else {
            return Ok(result.model.clone());
        };
        let early = input_types(flagged, false, &mut Vec::new());
        let mut types = input_types(flagged, true, &mut Vec::new());
        // A transform may have changed an input, and then the flags no longer describe it.
        let (old, new) = (declared_inputs(&flagged.model), declared_inputs(&result.model));
        types.retain(|name, ty| {
            early.get(name) != Some(ty) && new.get(name) == early.get(name).or(old.get(name))
        });
        retyped(&result.model, &types)
    }
}

/// Each input that has a given value becomes a constant, and leaves the interface.
fn with_given_values(flagged: &Inference, summary: &mut Summary) -> Result<Arc<ModelFile>, Declined> {
    if flagged.options.values.is_empty() {
        return Ok(flagged.model.clone());
    }
    let is_given = |input: ValueId| {
        let name = flagged.name(input);
        let is_named = flagged.options.values.iter().any(|(key, _)| pattern::matches(key, name));
        is_named && !flagged[input].from_data
    };
    let mut editor = Editor::open(flagged);
    editor.pin_all();
    for input in editor.retain_inputs(|editor, input| !editor[input].inferred.is_some_and(is_given)) {
        let name = editor.name(input).unwrap_or_default();
        let tensor = editor.tensor(input).map(|tensor| tensor.copy());
        let constant = tensor.and_then(|tensor| editor.constant(Editor::MAIN, &tensor));
        let constant =
            constant.ok_or_else(|| UsageError(format!("the value of `{name}` cannot be stored")))?;
        editor.pass_name(input, constant);
        editor.forward(input, constant);
        summary.dropped_inputs.push(name.into());
    }
    Ok(editor.finish()?.model)
}

fn declared_inputs(model: &ModelFile) -> HashMap<&str, NewType> {
    let typed = |input: &Declaration| (&model[input.name], verbatim(model, &input.declared));
    model[model.main].inputs.iter().map(typed).collect()
}

/// The axes of a tensor, also if it is optional.
fn axes_mut(ty: &mut NewType) -> Option<&mut Option<Vec<Dim<Bytes>>>> {
    match ty {
        Declared::Tensor(_, dims) => Some(dims),
        Declared::Optional(inner) => axes_mut(inner),
        _ => None,
    }
}

fn axes(mut ty: NewType) -> Vec<Dim<Bytes>> {
    axes_mut(&mut ty).and_then(Option::take).unwrap_or_default()
}

/// The new types of the inputs that the flags change. `ties` lets axes share a name that did not before.
fn input_types<'a>(flagged: &'a Inference, ties: bool, notes: &mut Vec<String>) -> HashMap<&'a str, NewType> {
    let (model, declared) = (&*flagged.model, declared_inputs(&flagged.model));
    let mut labels = Labels::new(flagged, Facts::default());
    let mut inputs = Vec::new();
    // What the file calls the axes that now have each name.
    let mut old_names = HashMap::<Bytes, Vec<Dim<Bytes>>>::default();
    for &input in &flagged.main().inputs {
        let name = flagged.name(input);
        let shape = axes_mut(&mut labels.of(&flagged[input].ty, None)).and_then(Option::take);
        let Some((old_type, shape)) = declared.get(name).zip(shape) else { continue };
        let old = axes(old_type.clone()).into_iter().chain(std::iter::repeat(Dim::Open));
        let pairs = shape.into_iter().zip(old).collect_vec();
        for (new, old) in &pairs {
            if let Dim::Named(text) = new {
                old_names.entry(text.clone()).or_default().push(old.clone());
            }
        }
        inputs.push((name, old_type, pairs));
    }
    let is_tie = |text: &Bytes| match &old_names[text][..] {
        [_] => false,
        all => all.contains(&Dim::Open) || !all.iter().all_equal(),
    };
    let defaults: HashMap<_, _> =
        model[model.main].initializers.iter().map(|x| (&model[x.name], &x.dims)).collect();
    let mut types = HashMap::default();
    for (name, old_type, pairs) in inputs {
        let default = defaults.get(name);
        if default.is_some_and(|default| default.len() != pairs.len()) {
            notes.push(format!("the shape of `{name}` stays open, since its default has another rank"));
            continue;
        }
        let is_given = flagged.options.gives_shape(name);
        let mut dims = Vec::new();
        for (axis, (new, old)) in pairs.into_iter().enumerate() {
            let is_asked_for = is_given || (old != Dim::Open && !flagged.options.formulas.is_empty());
            let takes_new = match (&new, default.map(|default| default[axis])) {
                // Runtimes refuse an input that is fixed against its own initializer.
                (&Dim::Fixed(size), Some(own)) if size != own && new != old => {
                    notes.push(format!(
                        "axis {axis} of `{name}` stays open, since its default has the size {own} there"
                    ));
                    false
                }
                (Dim::Fixed(_), _) => true,
                (Dim::Named(text), _) if is_tie(text) => ties && is_asked_for,
                // An axis follows its namesake on another input that a flag has renamed.
                (Dim::Named(text), _) => is_asked_for || old_names[text].len() > 1,
                (Dim::Open, _) => false,
            };
            dims.push(if takes_new { new } else { old });
        }
        let mut ty = old_type.clone();
        if let Some(axes) = axes_mut(&mut ty) {
            *axes = Some(dims);
        }
        if ty != *old_type {
            types.insert(name, ty);
        }
    }
    types
}

/// Gives inputs new types. Where that replaces a size's name, all other declarations follow.
fn retyped(model: &Arc<ModelFile>, types: &HashMap<&str, NewType>) -> Result<Arc<ModelFile>, Declined> {
    if types.is_empty() {
        return Ok(model.clone());
    }
    let (mut replaced, mut remaining) = (HashMap::default(), HashSet::default());
    for (name, old) in declared_inputs(model) {
        for (old, new) in axes(old.clone()).into_iter().zip(axes(types.get(name).cloned().unwrap_or(old))) {
            match old {
                Dim::Named(text) if old == new => _ = remaining.insert(text),
                Dim::Named(text) => _ = replaced.insert(text, new),
                _ => {}
            }
        }
    }
    replaced.retain(|text, _| !remaining.contains(text));
    let follow = |entry: &Declaration| -> (Name, NewType) {
        let old = verbatim(model, &entry.declared);
        let new = old.map_dims(&|dim| match dim {
            Dim::Named(text) => replaced.get(text).unwrap_or(dim).clone(),
            _ => dim.clone(),
        });
        (entry.name, if new == old { Declared::Nothing } else { new })
    };
    let (mut edits, mut graphs) = (HashMap::default(), vec![model.main]);
    while let Some(reference) = graphs.pop() {
        let graph = &model[reference];
        let inputs = if reference == model.main {
            graph.inputs.iter().filter_map(|x| Some((x.name, types.get(&model[x.name])?.clone()))).collect()
        } else {
            graph.inputs.iter().map(follow).collect()
        };
        let types = graph.value_info.iter().chain(&graph.outputs).map(follow).collect();
        edits.insert(reference, GraphEdit { inputs, types, ..GraphEdit::default() });
        graphs.extend(graph.nodes.iter().flat_map(|&node| model[node].subgraphs()));
    }
    Ok(model.with_types(&edits)?.into())
}
