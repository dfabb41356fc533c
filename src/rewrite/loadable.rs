//! Keeps a model loading once a runtime knows its sizes.
//!
//! ONNX Runtime infers shapes on loading, and that inference refuses some nodes which its kernels run.
//! Each is replaced by one that does the same at these sizes. What has no such repair is [`fragile`].

use super::{
    driver::Declined,
    editor::{Editor, NodeKey},
    fragile,
    pass::Pass,
    simplify::branches,
};
use crate::{
    diagnostic::NodeId,
    infer::{Inference, infer},
    model::AttributeValue,
    ops::Op,
    symbolic::Facts,
};
use foldhash::HashSet;
use itertools::izip;

/// Each repaired pool reveals the sizes up to the next. Real models have a few.
const MAX_ROUNDS: usize = 64;

/// The conservative inference of the repaired model, unless there is nothing to repair.
pub fn repair(source: &Inference, notes: &mut Vec<String>) -> Result<Option<Inference>, Declined> {
    let mut latest = None;
    for _ in 0..MAX_ROUNDS {
        let Some(next) = repair_once(latest.as_ref().unwrap_or(source), notes)? else { break };
        latest = Some(next);
    }
    Ok(latest)
}

fn repair_once(inference: &Inference, notes: &mut Vec<String>) -> Result<Option<Inference>, Declined> {
    let fragile: HashSet<NodeId> = fragile::nodes(inference)?.into_iter().collect();
    if fragile.is_empty() || inference.has_errors() {
        return Ok(None);
    }
    let others: HashSet<_> = inference.node_ids().filter(|node| !fragile.contains(node)).collect();
    let (facts, count) = (Facts::default(), notes.len());
    let mut pass = Pass::new(Editor::open(inference), &facts, &others);
    pass.each_node(|pass, node| {
        let how = match pass.editor.op(node) {
            Op::MaxPool | Op::AveragePool | Op::LpPool => round_down(pass, node)?,
            Op::Split => list_parts(pass, node)?,
            _ => return None,
        };
        let label = inference.label(pass.editor[node].visit?);
        notes.push(format!("`{label}` {how}: at these sizes, ONNX Runtime would not load it as it was"));
        Some(())
    });
    branches::inline(&mut pass, Editor::MAIN);
    for node in inference.node_ids().filter(|node| pass.absorbed.contains(node)) {
        let node = inference.label(node);
        notes.push(format!(
            "`{node}` is replaced by the branch that it takes: at these sizes, runtimes refuse the other one"
        ));
    }
    if notes.len() == count {
        return Ok(None);
    }
    // Nothing else goes, also if nothing reads it.
    pass.editor.pin_all();
    Ok(Some(infer(&pass.editor.finish()?.model, &inference.options)?))
}

/// Before opset 22, the formula for `ceil_mode` counts a last window that starts in the padding, and no
/// kernel does. The same windows come from rounding down, with more padding at the end where that is needed.
fn round_down(pass: &mut Pass, pool: NodeKey) -> Option<&'static str> {
    let editor = &pass.editor;
    let has_listed_pads = match editor.attribute(pool, "auto_pad") {
        Some(AttributeValue::Text(text)) => &**text == "NOTSET",
        other => other.is_none(),
    };
    if editor.int(pool, "ceil_mode") != Some(1) || !has_listed_pads {
        return None;
    }
    let kernel = editor.list(pool, "kernel_shape")??;
    let list_or =
        |name, default, count| Some(editor.list(pool, name)?.unwrap_or_else(|| vec![default; count]));
    let (strides, dilations) = (list_or("strides", 1, kernel.len())?, list_or("dilations", 1, kernel.len())?);
    let mut pads = list_or("pads", 0, 2 * kernel.len())?;
    let (befores, afters) = pads.split_at_mut_checked(kernel.len())?;
    let shape = pass.shape(editor.input(pool, 0)?)?;
    let counts_padding = editor.int(pool, "count_include_pad").is_some_and(|flag| flag != 0);
    for (size, &kernel, stride, dilation, &before, after) in
        izip!(shape.get(2..)?, &kernel, strides, dilations, &*befores, afters)
    {
        let start = size.as_int()?.checked_add(before)?;
        let span = (kernel - 1).checked_mul(dilation)?.checked_add(1)?;
        let room = start.checked_add(*after)?.checked_sub(span).filter(|&room| room >= 0)?;
        let last = room - room.checked_rem(stride)?;
        if last >= start {
            return None;
        }
        if last < room && last.checked_add(stride)? < start {
            *after = after
                .checked_add(stride - (room - last))
                .filter(|&after| after < kernel && !counts_padding)?;
        }
    }
    pass.editor.remove_attribute(pool, "ceil_mode");
    pass.editor.set_list(pool, "pads", &pads);
    Some("now rounds down")
}

/// From opset 18 on, a Split must say how it cuts an axis of known size.
fn list_parts(pass: &mut Pass, split: NodeKey) -> Option<&'static str> {
    let mut parts = Vec::new();
    for &output in &pass.editor[split].outputs {
        let shape = pass.editor[output?].ty.shape()?;
        let axis = pass.editor.int(split, "axis").unwrap_or(0).checked_rem_euclid(shape.len() as i64)?;
        parts.push(shape[axis as usize].as_int()?);
    }
    pass.editor.set_list(split, "split", &parts);
    Some("now lists its parts")
}
