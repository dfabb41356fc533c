//! Operators that make, select and move elements.

use crate::ops::prelude::*;
use itertools::Itertools;

pub fn load_constant_of_shape(node: &Node) -> Checked<()> {
    if let Some(rank) = node.stored("value")?.and_then(|value| value.rank()) {
        node.kernel_needs(rank == 1, || format!("needs rank 1 for `value`, but has {rank}"));
    }
    expect_computed_list(node, 0);
    Ok(())
}

pub fn run_constant_of_shape(node: &Node) -> Checked<()> {
    node.kernel_needs(node.tensor(0).rank() != Some(0), || {
        "needs a list as its shape, but gets a scalar".into()
    });
    Ok(())
}

/// For Reshape and Expand.
pub fn load_target(node: &Node) -> Checked<()> {
    expect_computed_list(node, 1);
    Ok(())
}

/// ONNX's inference reads a stored shape of any rank.
fn expect_computed_list(node: &Node, input: usize) {
    if !node.is_stored(input) {
        node.standard_needs_rank(input, 1, "the shape");
    }
}

/// For the operators whose further operands are all lists of sizes or axes, for which a scalar does not do.
pub fn run_with_lists(node: &Node) -> Checked<()> {
    for input in 1..node.input_count() {
        node.kernel_needs_rank(input, &[1], "a list of sizes or axes");
    }
    Ok(())
}

pub fn load_pad(node: &Node) -> Checked<()> {
    node.choice("mode", &["constant", "reflect", "edge", "wrap"])?;
    if node.is_stored(1) && node.tensor(0).rank().is_some() {
        node.standard_needs_rank(1, 1, "stored amounts");
    }
    Ok(())
}

pub fn run_pad(node: &Node) -> Checked<()> {
    if !matches!(node.ty(1).shape(), Some([Size::ONE, _])) {
        node.kernel_needs_rank(1, &[1], "the amounts");
    }
    if let Some(count) = node.tensor(2).count().as_int() {
        node.kernel_needs(count == 1, || format!("needs one element to pad with, but gets {count}"));
    }
    node.kernel_needs_rank(3, &[1], "the axes");
    Ok(())
}

pub fn load_range(node: &Node) -> Checked<()> {
    // For these dtypes the node is expanded into a Loop.
    let is_expanded = matches!(node.tensor(0).dtype, Some(DType::Float16 | DType::Bfloat16));
    if is_expanded || (0..3).all(|input| node.is_stored(input)) {
        (0..3).for_each(|input| node.standard_needs_rank(input, 0, "its start, limit and delta"));
    }
    let stash = node.int_or("stash_type", 1)?;
    node.kernel_needs(!is_expanded || matches!(stash, 0 | 1 | 11), || {
        format!("has `stash_type` {stash}; use 1, for float32")
    });
    Ok(())
}

pub fn run_range(node: &Node) -> Checked<()> {
    (0..3).for_each(|input| node.kernel_needs_rank(input, &[0, 1], "its start, limit and delta"));
    Ok(())
}

pub fn load_transpose(node: &Node) -> Checked<()> {
    let order = node.ints("perm")?.unwrap_or_default();
    node.kernel_needs(order.iter().copied().sorted().eq(0..order.len() as i64), || {
        format!("has `perm` {}, which must list each axis once, counted from the front", show(order))
    });
    Ok(())
}

pub fn run_top_k(node: &Node) -> Checked<()> {
    node.kernel_needs_rank(1, &[1], "K");
    Ok(())
}

/// float16 lacks some reductions too, but between other nodes the runtime may cast it to float32.
pub fn run_scatter(node: &Node) -> Checked<()> {
    let lacking: &[DType] = match node.text("reduction")? {
        Some("add") => &[DType::Bfloat16],
        Some("mul") => &[DType::Bfloat16, DType::String],
        Some("max" | "min") => &[DType::Bfloat16, DType::String, DType::Bool],
        _ => &[],
    };
    node.kernel_lacks_dtypes(0, lacking, " with this `reduction`");
    Ok(())
}

pub fn load_reverse_sequence(node: &Node) -> Checked<()> {
    let (batch, time) = (node.int_or("batch_axis", 1)?, node.int_or("time_axis", 0)?);
    node.kernel_needs(batch < 2 && time < 2 && batch != time, || {
        format!("needs batch and time on axes 0 and 1, not {batch} and {time}")
    });
    Ok(())
}

pub fn load_tensor_scatter(node: &Node) -> Checked<()> {
    node.choice("mode", &["linear", "circular"]).map(drop)
}

pub fn load_concat_from_sequence(node: &Node) -> Checked<()> {
    // ONNX's inference stops before the flag unless it knows the items' rank.
    let has_rank = matches!(node.ty(0), Type::Sequence(sequence) if sequence.element.shape().is_some());
    let flag = node.int_or("new_axis", 0)?;
    node.standard_needs(!has_rank || matches!(flag, 0 | 1), || format!("has `new_axis` {flag}; use 0 or 1"));
    Ok(())
}

pub fn load_split(node: &Node) -> Checked<()> {
    let has_both = node.has(1) && node.attribute("num_outputs").is_some();
    node.kernel_needs(!has_both, || "has both sizes and `num_outputs`; keep one".into());
    Ok(())
}
