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

pub fn load_reshape(node: &Node) -> Checked<()> {
    expect_computed_list(node, 1);
    // ONNX's inference compares the element counts only to find a -1.
    let (Some(target), Some(count)) = (node.stored_ints(1), node.tensor(0).count().as_int()) else {
        return Ok(());
    };
    let others = target.iter().filter(|&&size| size != -1).try_fold(1i64, |all, &size| all.checked_mul(size));
    if let Some(others @ 1..) = others.filter(|_| target.contains(&-1)) {
        node.standard_needs(count % others == 0, || {
            format!("cannot make {} of {count} elements", show(&target))
        });
    }
    Ok(())
}

pub fn load_expand(node: &Node) -> Checked<()> {
    if node.opset >= 13 {
        expect_computed_list(node, 1);
    } else if node.tensor(0).rank().is_some() {
        node.standard_needs_rank(1, 1, "the shape");
    }
    Ok(())
}

pub fn load_tile(node: &Node) -> Checked<()> {
    if let (6.., Some(rank), Some(repeats)) = (node.opset, node.tensor(0).rank(), node.stored_ints(1)) {
        node.standard_needs_rank(1, 1, "the repeats");
        node.standard_needs(repeats.len() == rank, || {
            format!("has {} repeats for rank {rank}", repeats.len())
        });
    }
    Ok(())
}

pub fn load_center_crop_pad(node: &Node) -> Checked<()> {
    if let (Some(rank), Some(sizes)) = (node.tensor(0).rank(), node.stored_ints(1)) {
        let axes = node.ints("axes")?.map_or(rank, <[i64]>::len);
        node.standard_needs(sizes.len() == axes, || format!("has {} sizes for {axes} axes", sizes.len()));
    }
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
    if node.has(3) && node.is_stored(3) {
        node.standard_needs(node.tensor(3).dtype != Some(DType::Int32), || {
            "needs stored axes as int64".into()
        });
    }
    if let (Some(amounts), Some(rank)) = (node.stored_ints(1), node.tensor(0).rank()) {
        node.standard_needs_rank(1, 1, "stored amounts");
        let axes = if node.has(3) { node.stored_ints(3).map(|axes| axes.len()) } else { Some(rank) };
        node.standard_needs(axes.is_none_or(|axes| amounts.len() == 2 * axes), || {
            format!("needs two amounts for each axis, but gets {}", amounts.len())
        });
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
    // Where it can be, the node is expanded into a Loop. Otherwise float16 is cast, and bfloat16 has no kernel.
    let (dtype, stash) = (node.tensor(0).dtype, node.int_or("stash_type", 1)?);
    let is_expanded = matches!(dtype, Some(DType::Float16 | DType::Bfloat16)) && matches!(stash, 1 | 11);
    if is_expanded || (dtype != Some(DType::Float16) && (0..3).all(|input| node.is_stored(input))) {
        (0..3).for_each(|input| node.standard_needs_rank(input, 0, "its start, limit and delta"));
    }
    node.kernel_needs(is_expanded || dtype != Some(DType::Bfloat16), || {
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

pub fn load_top_k(node: &Node) -> Checked<()> {
    let size = node.size_on(0, node.int_or("axis", -1)?);
    if let (Some(counts), Some(Size::Int(size))) = (node.stored_ints(1), size) {
        node.standard_needs(counts.iter().all(|&count| count <= size), || {
            format!("cannot take {} of {size} elements", show(&counts))
        });
        node.kernel_needs_rank(1, &[1], "K");
    }
    Ok(())
}

pub fn run_top_k(node: &Node) -> Checked<()> {
    node.kernel_needs_rank(1, &[1], "K");
    Ok(())
}

/// Whether float16 gets to the kernel depends on the node's neighbours, so the validation looks at that dtype.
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
    node.choice("mode", &["linear", "circular"])?;
    let Some(rank) = node.tensor(0).rank() else { return Ok(()) };
    let Ok(time) = node.axis(node.int_or("axis", -2)?, rank) else { return Ok(()) };
    for axis in (0..rank).filter(|&axis| axis != time).map(|axis| axis as i64) {
        node.standard_needs_same(node.size_on(0, axis), node.size_on(1, axis), "sizes of cache and update");
    }
    Ok(())
}

pub fn run_tensor_scatter(node: &Node) -> Checked<()> {
    if let Some((least, _)) = node.tensor(2).extremes() {
        node.kernel_needs(least.at_least(0), || format!("has the negative write index {least}"));
    }
    Ok(())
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
    let total = node.stored_ints(1).map(|parts| parts.into_iter().map(Size::Int).sum());
    if node.opset >= 13 && node.tensor(1).count() != Size::ZERO {
        node.standard_needs_same(node.size_on(0, node.int_or("axis", 0)?), total, "sizes of axis and parts");
    }
    node.kernel_needs_at_least("num_outputs", 1)
}
