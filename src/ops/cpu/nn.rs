//! Convolutions, pools, normalizations, recurrent layers, attention and resampling.

use crate::ops::prelude::*;

const ACTIVATIONS: &[&str] = &[
    "Relu",
    "Tanh",
    "Sigmoid",
    "Affine",
    "LeakyRelu",
    "ThresholdedRelu",
    "ScaledTanh",
    "HardSigmoid",
    "Elu",
    "Softsign",
    "Softplus",
];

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
            let covered = (size.ceil_div(stride) - 1) * stride + window;
            node.kernel_needs(covered.at_least(size), || {
                format!("has `SAME` padding, and its last window ends before the axis of {size} does")
            });
        }
    }
    Ok(())
}

pub fn load_lrn(node: &Node) -> Checked<()> {
    let size = node.positive("size", None)?;
    node.kernel_needs(size % 2 == 1, || format!("needs an odd `size`, but has {size}"));
    node.kernel_needs_positive("alpha")?;
    node.kernel_needs_positive("beta")
}

pub fn run_lrn(node: &Node) -> Checked<()> {
    node.kernel_needs_rank(0, &[4], "its input");
    Ok(())
}

pub fn load_batch_norm(node: &Node) -> Checked<()> {
    let (mode, outputs) = (node.int_or("training_mode", 0)?, node.output_count());
    node.standard_needs(mode == 0 || outputs == 3, || {
        format!("needs 3 outputs in training, but has {outputs}")
    });
    if node.opset >= 14 {
        (1..5).for_each(|input| node.standard_needs_rank(input, 1, "its parameters"));
    }
    node.kernel_needs_flag("training_mode")
}

/// The kernel has its statistics in float32. For others the node is expanded into a ReduceMean, which lacks them.
pub fn load_layer_norm(node: &Node) -> Checked<()> {
    let stash = node.int_or("stash_type", 1)?;
    node.kernel_needs(node.output_count() == 1 || stash == 1, || {
        format!("gives its statistics only as float32, but has `stash_type` {stash}")
    });
    Ok(())
}

pub fn load_group_norm(node: &Node) -> Checked<()> {
    expect_float_attribute(node, "stash_type", &[DType::Float32, DType::Float16, DType::Float64])
}

fn expect_float_attribute(node: &Node, name: &str, dtypes: &[DType]) -> Checked<()> {
    if let Some(code) = node.int(name)? {
        let is_taken = DType::from_code(code).is_some_and(|dtype| dtypes.contains(&dtype));
        node.kernel_needs(is_taken, || format!("has `{name}` {code}; use 1, for float32"));
    }
    Ok(())
}

pub fn load_rnn(node: &Node) -> Checked<()> {
    let directions = recurrent_directions(node)?;
    let Some(listed) = node.texts("activations")? else { return Ok(()) };
    // The default lists two, of which one direction takes the first.
    let listed = if listed.len() == 2 { &listed[..directions] } else { listed };
    expect_activations(node, listed, directions, str::eq);
    Ok(())
}

pub fn load_gru(node: &Node) -> Checked<()> {
    load_gated(node, 2)
}

pub fn load_lstm(node: &Node) -> Checked<()> {
    load_gated(node, 3)
}

fn load_gated(node: &Node, activations: usize) -> Checked<()> {
    let directions = recurrent_directions(node)?;
    if let Some(listed) = node.texts("activations")?.filter(|listed| !listed.is_empty()) {
        expect_activations(node, listed, directions * activations, str::eq_ignore_ascii_case);
    }
    node.kernel_needs_positive("clip")
}

/// Checks what all recurrent kernels need, and gives the number of directions.
fn recurrent_directions(node: &Node) -> Checked<usize> {
    let layout = node.int_or("layout", 0)?;
    node.kernel_needs(layout == 0, || format!("has `layout` {layout}; transpose the steps to the front"));
    node.positive("hidden_size", None)?;
    let direction = node.choice("direction", &["forward", "reverse", "bidirectional"])?;
    Ok(if direction == "bidirectional" { 2 } else { 1 })
}

fn expect_activations(node: &Node, listed: &[String], needed: usize, equals: fn(&str, &str) -> bool) {
    node.kernel_needs(listed.len() == needed, || {
        format!("needs {needed} `activations`, but has {}", listed.len())
    });
    for name in listed {
        node.kernel_needs(ACTIVATIONS.iter().any(|known| equals(known, name)), || {
            format!("has the activation \"{name}\", which is none of {}", ACTIVATIONS.join(", "))
        });
    }
}

pub fn run_recurrent(node: &Node) -> Checked<()> {
    node.kernel_lacks_dtypes(0, &[DType::Float64], "");
    Ok(())
}

pub fn load_attention(node: &Node) -> Checked<()> {
    node.kernel_needs_positive("scale")?;
    if let Some((query, value)) = node.tensor(0).dtype.zip(node.tensor(2).dtype) {
        node.kernel_needs(query == value, || {
            format!("gets queries of {query} and values of {value}; cast one")
        });
    }
    let counts = ["q_num_heads", "kv_num_heads"].map(|name| node.attribute(name).is_some());
    match node.tensor(0).rank() {
        Some(3) => {
            node.standard_needs(counts == [true; 2], || "needs both counts of heads for rank 3".into())
        }
        Some(4) if node.opset >= 25 => {
            node.standard_needs(counts == [false; 2], || "takes no count of heads for rank 4".into());
        }
        _ => {}
    }
    if node.opset >= 25 {
        let floats = [DType::Float32, DType::Float16, DType::Float64, DType::Bfloat16];
        expect_float_attribute(node, "softmax_precision", &floats)?;
    }
    Ok(())
}

pub fn load_resize(node: &Node) -> Checked<()> {
    let mode = node.choice("mode", &["nearest", "linear", "cubic"])?;
    let antialias = node.flag("antialias", false)?;
    node.kernel_needs(!antialias || mode != "nearest", || "has `antialias` in mode nearest".into());
    if node.flag("exclude_outside", false)? {
        node.kernel_needs(mode == "cubic" || antialias, || format!("has `exclude_outside` in mode {mode}"));
    }
    let has_scales = node.has(2) && node.tensor(2).count() != Size::ZERO && !node.has(3);
    let keeps_ratio =
        node.choice("keep_aspect_ratio_policy", &["stretch", "not_larger", "not_smaller"])? != "stretch";
    node.standard_needs(!(has_scales && keeps_ratio), || {
        "keeps the aspect ratio, which needs sizes, not scales".into()
    });
    if !node.is_stored(3) {
        node.standard_needs_rank(3, 1, "the sizes");
    }
    Ok(())
}

pub fn run_resize(node: &Node) -> Checked<()> {
    if node.text("coordinate_transformation_mode")? != Some("tf_crop_and_resize") || !node.has(1) {
        return Ok(());
    }
    if let Some(count) = node.tensor(1).small_count() {
        let (rank, listed) = (node.shape(0)?.len(), node.ints("axes")?.map(<[i64]>::len));
        node.kernel_needs(count == 2 * rank || Some(count) == listed.map(|axes| 2 * axes), || {
            format!(
                "needs a start and an end for each axis as its region of interest, but gets {count} numbers"
            )
        });
    }
    Ok(())
}

pub fn run_grid_sample(node: &Node) -> Checked<()> {
    let is_cubic = node.text("mode")?.is_some_and(|mode| mode.ends_with("cubic"));
    node.kernel_needs_rank(0, if is_cubic { &[4] } else { &[4, 5] }, "its input in this mode");
    Ok(())
}

pub fn load_roi_align(node: &Node) -> Checked<()> {
    node.choice("mode", &["avg", "max"])?;
    node.kernel_needs_at_least("sampling_ratio", 0)
}

pub fn load_rotary(node: &Node) -> Checked<()> {
    node.kernel_needs_at_least("num_heads", 0)?;
    node.kernel_needs_at_least("rotary_embedding_dim", 0)
}

pub fn load_affine_grid(node: &Node) -> Checked<()> {
    node.standard_needs_rank(1, 1, "the size");
    Ok(())
}

pub fn run_non_max_suppression(node: &Node) -> Checked<()> {
    if let Some(overlap) = node.tensor(3).sole_element().and_then(Element::as_float) {
        node.kernel_needs((0.0..=1.0).contains(&overlap), || {
            format!("needs an IoU threshold from 0 to 1, but gets {overlap}")
        });
    }
    Ok(())
}

pub fn load_col2im(node: &Node) -> Checked<()> {
    node.standard_needs_rank(1, 1, "the image's shape");
    node.standard_needs_rank(2, 1, "the block's shape");
    for name in ["strides", "dilations"] {
        let list = node.ints(name)?.unwrap_or_default();
        node.kernel_needs(list.iter().all(|&step| step >= 1), || format!("has the `{name}` {}", show(list)));
    }
    Ok(())
}
