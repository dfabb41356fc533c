//! Convolutions and pools.

use crate::ops::prelude::*;

/// The attributes of any window that slides.
pub fn load_window(node: &Node) -> Checked<()> {
    node.choice("auto_pad", &["NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"])?;
    let Some(axes) = node.tensor(0).rank().and_then(|rank| rank.checked_sub(2)) else { return Ok(()) };
    for (name, length) in [("kernel_shape", axes), ("strides", axes), ("dilations", axes), ("pads", 2 * axes)]
    {
        if let Some(list) = node.ints(name)? {
            node.standard_needs(list.len() == length, || {
                format!("needs `{name}` of length {length}, but has {}", show(list))
            });
        }
    }
    let pads = node.ints("pads")?.unwrap_or_default();
    node.standard_needs(pads.iter().all(|&pad| pad >= 0), || {
        format!("has the negative `pads` {}", show(pads))
    });
    for name in ["kernel_shape", "strides", "dilations"] {
        let list = node.ints(name)?.unwrap_or_default();
        node.standard_needs(list.iter().all(|&step| step >= 1), || {
            format!("needs `{name}` of at least 1, but has {}", show(list))
        });
    }
    Ok(())
}

pub fn load_conv(node: &Node) -> Checked<()> {
    load_with_weights(node, 1)
}

pub fn load_qlinear_conv(node: &Node) -> Checked<()> {
    load_with_weights(node, 3)
}

/// Without a `kernel_shape`, ONNX's inference reads the window off the weights, if their sizes are numbers.
fn load_with_weights(node: &Node, weights: usize) -> Checked<()> {
    let reads_weights =
        node.attribute("kernel_shape").is_none() && node.tensor(weights).count().as_int().is_some();
    if let Some(rank) = node.tensor(0).rank().filter(|_| reads_weights) {
        node.standard_needs_rank(weights, rank, "the weights");
    }
    if let Some(padding) = node.text("auto_pad")?.filter(|&padding| padding != "NOTSET") {
        node.kernel_needs(node.attribute("pads").is_none(), || {
            format!("has both `pads` and `auto_pad` {padding}; keep one")
        });
    }
    load_window(node)
}

pub fn load_conv_transpose(node: &Node) -> Checked<()> {
    let groups = node.int_or("group", 1)?;
    if node.tensor(0).rank().is_some() && node.tensor(1).rank().is_some() {
        let channels = node.size_on(0, 1).and_then(Size::as_int).unwrap_or(0);
        node.standard_needs(groups >= 1 && channels % groups == 0, || {
            format!("cannot divide its channels into {groups} groups")
        });
    }
    if let (Some(sizes), Some(rank)) = (node.ints("output_shape")?, node.tensor(0).rank()) {
        node.standard_needs(sizes.len() + 2 == rank, || {
            format!("has the `output_shape` {}, which must leave out the batch and the channels", show(sizes))
        });
    }
    load_conv(node)
}

pub fn run_qlinear_conv(node: &Node) -> Checked<()> {
    for input in [1, 2, 4, 5, 6, 7] {
        node.kernel_needs_rank(input, &[0, 1], "a scale or zero point");
    }
    Ok(())
}

pub fn run_conv_integer(node: &Node) -> Checked<()> {
    node.kernel_needs_single(2, "the input's zero point");
    node.kernel_needs_single(3, "the weights' zero point");
    Ok(())
}

pub fn load_pool(node: &Node) -> Checked<()> {
    load_window(node)?;
    load_pool_pads(node)?;
    node.kernel_needs_flag("storage_order")
}

pub fn load_max_unpool(node: &Node) -> Checked<()> {
    if node.tensor(0).rank().is_some() {
        node.standard_needs_rank(2, 1, "the output shape");
    }
    load_window(node)?;
    load_pool_pads(node)
}

pub fn load_pool_pads(node: &Node) -> Checked<()> {
    let kernel = node.ints("kernel_shape")?.unwrap_or_default();
    node.kernel_needs(kernel.iter().all(|&size| size >= 1), || {
        format!("has the empty window {}", show(kernel))
    });
    let pads = node.ints("pads")?.unwrap_or_default();
    let are_smaller = pads.iter().zip(kernel.iter().cycle()).all(|(pad, window)| pad < window);
    node.kernel_needs(are_smaller, || {
        format!("has `pads` {} that are not smaller than its window {}; use a Pad", show(pads), show(kernel))
    });
    Ok(())
}

pub fn run_pool(node: &Node) -> Checked<()> {
    node.kernel_needs_rank(0, &[3, 4, 5], "its input");
    Ok(())
}

pub fn run_max_pool(node: &Node) -> Checked<()> {
    let is_dilated = node.ints("dilations")?.is_some_and(|dilations| dilations.iter().any(|&step| step != 1));
    if node.output_count() == 1 && !is_dilated && !node.flag("storage_order", false)? {
        expect_no_negative_padding(node)?;
    }
    run_pool(node)
}

pub fn run_average_pool(node: &Node) -> Checked<()> {
    if node.opset < 19 && !(node.flag("ceil_mode", false)? && node.flag("count_include_pad", false)?) {
        expect_no_negative_padding(node)?;
    }
    run_pool(node)
}

/// With `SAME` padding. Where it does not hold, the padding is negative.
pub fn last_window_reaches_end(size: Size, kernel: i64, stride: i64) -> Cond {
    ((size.ceil_div(stride) - 1) * stride + kernel).at_least(size)
}

/// The fast kernel for float32, which also serves float16, refuses a last window that ends before its axis.
fn expect_no_negative_padding(node: &Node) -> Checked<()> {
    let is_same = node.text("auto_pad")?.is_some_and(|padding| padding.starts_with("SAME"));
    if !is_same || !matches!(node.tensor(0).dtype, Some(DType::Float32 | DType::Float16)) {
        return Ok(());
    }
    let (kernel, strides) =
        (node.needs("kernel_shape", Node::ints)?, node.ints("strides")?.unwrap_or_default());
    for (&size, &window, &stride) in itertools::izip!(node.shape(0)?.iter().skip(2), kernel, strides) {
        if window < stride {
            node.kernel_needs(last_window_reaches_end(size, window, stride), || {
                format!("has `SAME` padding, and its last window ends before the axis of {size} does")
            });
        }
    }
    Ok(())
}
