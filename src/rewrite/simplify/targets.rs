//! Stores the operands that decide a shape, where an operator has a way to say "as it is" or "the rest".

use crate::{
    ops::Op,
    rewrite::{editor::NodeKey, pass::Pass},
    symbolic::Size,
    tensor::DType,
};
use itertools::Itertools;

/// The entries of a Reshape's target that stand for the operand's size on that axis, and for the rest.
const COPIED: i64 = 0;
const INFERRED: i64 = -1;

pub fn store(pass: &mut Pass, node: NodeKey) -> Option<()> {
    let is_computed = |at| pass.editor.input(node, at).is_some_and(|operand| !pass.editor.is_stored(operand));
    match pass.editor.op(node) {
        _ if !pass.is_checked(node) => None,
        Op::Slice => slice(pass, node),
        Op::Reshape if is_computed(1) => reshape(pass, node),
        Op::Expand if is_computed(1) => expand(pass, node),
        _ => None,
    }
}

fn reshape(pass: &mut Pass, node: NodeKey) -> Option<()> {
    let (old, new) = (pass.shape(pass.editor.input(node, 0)?)?, pass.shape(pass.editor.output(node, 0)?)?);
    let inferred = pass.sizes(pass.editor.input(node, 1)?)?.iter().position(|&size| size == INFERRED.into());
    store_target(pass, node, &constant_target(pass, &old, &new, inferred)?);
    Some(())
}

/// A target that makes `new` of `old` at every size. A -1 fails beside an empty axis, so it is put
/// only where none is empty. One that is there stays, at `inferred`, so that such sizes still fail.
pub fn constant_target(pass: &Pass, old: &[Size], new: &[Size], inferred: Option<usize>) -> Option<Vec<i64>> {
    let entry = |(axis, size): (usize, &Size)| match size.as_int() {
        Some(number @ 1..) => Some(number),
        _ => (old.get(axis) == Some(size)).then_some(COPIED),
    };
    let mut entries = new.iter().enumerate().map(entry).collect_vec();
    if let Some(open) = entries.iter().positions(Option::is_none).at_most_one().ok()?.or(inferred) {
        let mut others = new.iter().enumerate().filter(|&(axis, _)| axis != open);
        *entries.get_mut(open)? = others.all(|(_, size)| pass.proves(size.at_least(1))).then_some(INFERRED);
    }
    entries.into_iter().collect()
}

pub fn store_target(pass: &mut Pass, reshape: NodeKey, target: &[i64]) {
    let stored = pass.editor.ints(pass.editor[reshape].graph, target);
    pass.editor.set_input(reshape, 1, stored);
    pass.editor.remove_attribute(reshape, "allowzero");
}

/// A 1 leaves an axis alone.
fn expand(pass: &mut Pass, node: NodeKey) -> Option<()> {
    let (old, target) = (pass.shape(pass.editor.input(node, 0)?)?, pass.sizes(pass.editor.input(node, 1)?)?);
    let entry = |(from_end, size): (usize, &Size)| {
        size.as_int().or((old.iter().rev().nth(from_end) == Some(size)).then_some(1))
    };
    let mut entries: Vec<i64> = target.iter().rev().enumerate().map(entry).collect::<Option<_>>()?;
    entries.reverse();
    let stored = pass.editor.ints(pass.editor[node].graph, &entries);
    pass.editor.set_input(node, 1, stored);
    Some(())
}

/// An end that is the axis's size is "to the end", and one just before it counts from there.
fn slice(pass: &mut Pass, node: NodeKey) -> Option<()> {
    let (editor, shape) = (&pass.editor, pass.shape(pass.editor.input(node, 0)?)?);
    let (axes, steps) = (editor.list(node, "axes")?, editor.list(node, "steps")?);
    if steps.iter().flatten().any(|&step| step <= 0) {
        return None;
    }
    for at in [1, 2] {
        let bounds = pass.editor.input(node, at).filter(|&bounds| !pass.editor.is_stored(bounds));
        let bounds = bounds.filter(|&bounds| pass.editor[bounds].ty.dtype() == Some(DType::Int64));
        let entry = |(place, &bound): (usize, &Size)| {
            let axis = axes.as_ref().map_or(Some(place as i64), |axes| axes.get(place).copied())?;
            let size = shape[axis.checked_rem_euclid(shape.len() as i64)? as usize];
            bound.as_int().or_else(|| match (bound - size).as_int()? {
                0.. => Some(i64::MAX),
                before => pass.proves(bound.at_least(0)).then_some(before),
            })
        };
        let entries =
            bounds.and_then(|x| pass.sizes(x)?.iter().enumerate().map(entry).collect::<Option<Vec<_>>>());
        if let Some(entries) = entries {
            let stored = pass.editor.ints(pass.editor[node].graph, &entries);
            pass.editor.set_input(node, at, stored);
        }
    }
    Some(())
}
