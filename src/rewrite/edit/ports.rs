//! Gives inputs and outputs other dtypes and layouts.

use super::{
    Edit,
    conversions::{Conversion, Converter, is_plain},
    range,
};
use crate::{
    base::{pattern, words::listed},
    diagnostic::{Code, Diagnostic},
    infer::{Inference, UsageError},
    model::{Declared, Dim, ModelFile, NewType},
    rewrite::{
        driver::Declined,
        editor::{Editor, ValueKey},
        summary::Summary,
        types::verbatim,
    },
    tensor::DType,
};
use bytes::Bytes;
use foldhash::HashMap;
use indexmap::IndexMap;
use itertools::Itertools;
use std::sync::Arc;

/// An input or an output that is a tensor.
struct Port<'a> {
    name: &'a str,
    is_input: bool,
    at: usize,
    value: ValueKey,
    dtype: DType,
    dims: Option<Vec<Dim<Bytes>>>,
}

/// The port's new type, and the conversion in the direction in which the data flows.
type Change = Option<(NewType, Conversion)>;

pub fn set_dtypes(
    source: &Inference,
    edit: &Edit,
    summary: &mut Summary,
) -> Result<Arc<ModelFile>, Declined> {
    change_ports(source, edit, &edit.dtypes, summary, with_dtype)
}

pub fn set_layouts(
    source: &Inference,
    edit: &Edit,
    summary: &mut Summary,
) -> Result<Arc<ModelFile>, Declined> {
    change_ports(source, edit, &edit.layouts, summary, with_layout)
}

fn usage<T>(message: String) -> Result<T, Declined> {
    Err(UsageError(message).into())
}

fn change_ports(
    source: &Inference,
    edit: &Edit,
    requests: &[(String, String)],
    summary: &mut Summary,
    change: fn(&Editor, &Port, &str, &mut Summary) -> Result<Change, Declined>,
) -> Result<Arc<ModelFile>, Declined> {
    let editor = Editor::open(source);
    let mut changes = Vec::new();
    for (port, wanted) in find(&editor, edit, requests)? {
        match change(&editor, &port, &wanted, summary)? {
            Some((ty, conversion)) => changes.push((port, ty, conversion)),
            None => summary.notes.push(format!("`{}` is {wanted} already", port.name)),
        }
    }
    let (mut converter, mut joined) = (Converter::new(editor), Vec::new());
    // An output that is listed twice stays one value.
    let mut converted = HashMap::default();
    for (port, ty, conversion) in changes {
        let has_joined = if port.is_input {
            let new = converter.editor.replace_input(port.at, &ty);
            converter.convert_input(port.value, new, &conversion)
        } else {
            let convert = || converter.convert_output(port.value, &conversion);
            let (new, has_joined) = *converted.entry(port.value).or_insert_with(convert);
            converter.editor.replace_output(port.at, new, &ty);
            has_joined
        };
        if has_joined {
            joined.push(port.name);
        }
    }
    if !joined.is_empty() {
        summary
            .outcome
            .push(format!("joined the conversion of {} with the model's own", listed(joined.into_iter())));
    }
    Ok(converter.editor.finish()?.model)
}

/// The ports that the requests name, inputs first, each with what it is to get.
fn find<'a>(
    editor: &Editor<'a>,
    edit: &Edit,
    requests: &[(String, String)],
) -> Result<Vec<(Port<'a>, String)>, Declined> {
    let (inference, main) = (editor.inference, &editor[Editor::MAIN]);
    let (model, graph) = (&inference.model, &inference.model[inference.model.main]);
    let inputs = graph.inputs.iter().zip(&main.inputs).enumerate().map(|port| (true, port));
    let outputs = graph.outputs.iter().zip(&main.outputs).enumerate().map(|port| (false, port));
    let all = inputs.filter(|(_, (_, (_, port)))| !editor.is_stored(port.value)).chain(outputs).collect_vec();
    let names = all.iter().map(|(_, (_, (entry, _)))| &model[entry.name]).unique().collect_vec();
    let keys = requests.iter().map(|(typed, _)| edit.old_name(typed, &names)).collect_vec();
    let mut wanted = IndexMap::new();
    for ((key, (_, new)), places) in keys.iter().zip(requests).zip(pattern::assign(&keys, &names)) {
        if places.is_empty() {
            return Err(UsageError::no_such("input or output", key, names.iter().copied()).into());
        }
        let new = new.trim().to_lowercase();
        for name in places.into_iter().map(|at| names[at]) {
            if let Some(other) = wanted.insert(name, new.clone()).filter(|other| *other != new) {
                return usage(format!("`{name}` cannot be both {other} and {new}"));
            }
        }
    }
    let mut found = Vec::new();
    for (is_input, (at, (entry, port))) in all {
        let (name, value) = (&model[entry.name], port.value);
        let Some(new) = wanted.get(name) else { continue };
        if is_input && editor.has_default(value) {
            return usage(format!("`{name}` has a default, which would have to change too"));
        }
        if is_input && main.outputs.iter().any(|output| output.value == value) {
            return usage(format!("`{name}` is both an input and an output"));
        }
        let (dtype, dims) = match verbatim(model, &entry.declared) {
            Declared::Tensor(dtype, dims) => (dtype, dims),
            _ => (None, None),
        };
        let Some(dtype) = editor[value].ty.dtype().or(dtype) else {
            return usage(format!("`{name}` is no tensor of a known dtype"));
        };
        found.push((Port { name, is_input, at, value, dtype, dims }, new.clone()));
    }
    Ok(found)
}

fn with_dtype(editor: &Editor, port: &Port, typed: &str, summary: &mut Summary) -> Result<Change, Declined> {
    let (name, old) = (port.name, port.dtype);
    let Some(new) = DType::from_name(typed) else {
        let known = DType::ALL.iter().filter(|&&dtype| is_plain(dtype)).map(|dtype| dtype.name());
        let nearest = known.sorted_by_key(|known| strsim::levenshtein(typed, known)).take(3);
        return usage(format!("there is no dtype `{typed}`; nearest: {}", listed(nearest)));
    };
    if new == old {
        return Ok(None);
    }
    if !is_plain(old) || !is_plain(new) {
        return usage(format!(
            "`{name}` cannot go from {old} to {new}: only plain numbers and bool are cast"
        ));
    }
    let ty = Declared::Tensor(Some(new), port.dims.clone());
    if port.is_input {
        if !old.holds(new) {
            summary.notes.push(format!("`{name}` is cast to {old}, which does not hold every {new}"));
        }
        return Ok(Some((ty, Conversion::Cast { from: new, to: old })));
    }
    if !new.holds(old) && !range::fits(editor, port.value, new) {
        if !(new.is_float() && range::is_within_one(editor, port.value)) {
            let message = format!("the output `{name}` is {old}, and its values may not fit {new}");
            let node = editor.producer(port.value).and_then(|node| editor[node].visit);
            return Err(Declined::by(
                editor.inference,
                &[Diagnostic::error(Code::CannotConvert, message).at(node)],
            ));
        }
        summary.notes.push(format!("`{name}` is from -1 to 1, and is rounded to {new}"));
    }
    Ok(Some((ty, Conversion::Cast { from: old, to: new })))
}

fn with_layout(editor: &Editor, port: &Port, typed: &str, _: &mut Summary) -> Result<Change, Declined> {
    let name = port.name;
    let Some([old, new]) = layouts(typed) else {
        return usage(format!(
            "expected a layout such as nhwc or nchw, or OLD:NEW such as ntc:tnc, but got `{typed}`"
        ));
    };
    let shape = editor[port.value].ty.shape();
    if let Some(rank) =
        shape.map(<[_]>::len).or(port.dims.as_ref().map(Vec::len)).filter(|&rank| rank != new.len())
    {
        return usage(format!("`{name}` has {rank} axes, and the layout {typed} has {}", new.len()));
    }
    let place =
        |axes: &[char], letter: char| axes.iter().position(|&axis| axis == letter).unwrap_or_default();
    // No file states a layout, but an image of 224 channels and 3 columns tells one.
    let size_at = |axis: usize| shape.and_then(|shape| shape[axis].as_int());
    let is_long = |axis: usize| matches!(new[axis], 'n' | 'c') || size_at(axis).is_none_or(|size| size >= 16);
    let is_image = new.contains(&'h') && size_at(place(&new, 'c')) == Some(3) && (0..new.len()).all(is_long);
    if is_image && !typed.contains(':') {
        let old = String::from_iter(&old);
        return usage(format!("`{name}` seems to be {typed} already; if it is {old}, write {old}:{typed}"));
    }
    if old == new {
        return Ok(None);
    }
    let order = |from: &[char], to: &[char]| to.iter().map(|&letter| place(from, letter)).collect_vec();
    let dims = match &port.dims {
        Some(dims) if dims.len() == new.len() => {
            order(&old, &new).iter().map(|&axis| dims[axis].clone()).collect()
        }
        _ => vec![Dim::Open; new.len()],
    };
    let order = if port.is_input { order(&new, &old) } else { order(&old, &new) };
    Ok(Some((Declared::Tensor(Some(port.dtype), Some(dims)), Conversion::Transpose(order))))
}

/// The old and the new axes. With the new ones alone, the channels move from first to last, or back.
fn layouts(typed: &str) -> Option<[Vec<char>; 2]> {
    let letters = |text: &str| {
        let letters = text.trim().chars().collect_vec();
        (letters.iter().all(char::is_ascii_alphabetic) && letters.iter().all_unique()).then_some(letters)
    };
    if let Some((old, new)) = typed.split_once(':') {
        let (old, new) = (letters(old)?, letters(new)?);
        return (!new.is_empty() && old.iter().sorted().eq(new.iter().sorted())).then_some([old, new]);
    }
    let new = letters(typed)?;
    let (mut old, first) = (new.clone(), usize::from(new.first() == Some(&'n')));
    match &mut old[first..] {
        axes @ [_, .., 'c'] => axes.rotate_right(1),
        axes @ ['c', _, ..] => axes.rotate_left(1),
        _ => return None,
    }
    Some([old, new])
}
