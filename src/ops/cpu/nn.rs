//! Normalizations, recurrent layers, attention, losses and resampling.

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
    node.kernel_needs(matches!(mode, 0 | 1), || {
        format!("has `training_mode` {mode}, and gives its running statistics only with 1")
    });
    if node.opset >= 14 {
        for input in 1..5 {
            node.standard_needs_rank(input, 1, "its parameters");
            node.standard_needs_same(
                node.size_on(0, 1),
                node.size_on(input, 0),
                "numbers of channels and parameters",
            );
        }
    }
    Ok(())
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
    node.kernel_needs_at_least("hidden_size", 1)?;
    node.kernel_needs_positive("clip")
}

/// Checks what all recurrent kernels need, and gives the number of directions.
fn recurrent_directions(node: &Node) -> Checked<usize> {
    let layout = node.int_or("layout", 0)?;
    node.kernel_needs(layout == 0, || format!("has `layout` {layout}; transpose the steps to the front"));
    node.standard_needs_rank(0, 3, "its input");
    node.needs("hidden_size", Node::int)?;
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
    // Without a kernel the node is expanded into others, which lack bfloat16 too.
    node.kernel_lacks_dtypes(0, &[DType::Bfloat16], "");
    if node.tensor(0).rank().is_some() {
        (0..3).for_each(|input| expect_rank_of_heads(node, input));
    }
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

fn expect_rank_of_heads(node: &Node, input: usize) {
    if let Some(rank) = node.tensor(input).rank() {
        node.standard_needs(matches!(rank, 3 | 4), || {
            format!("needs rank 3 or 4 for input {input}, but gets {rank}")
        });
    }
}

pub fn run_attention(node: &Node) -> Checked<()> {
    for (input, name) in [(0, "q_num_heads"), (1, "kv_num_heads")] {
        if let (Some(&[_, heads, _, _]), Some(stated @ 1..)) = (node.ty(input).shape(), node.int(name)?) {
            node.kernel_needs(heads.equals(stated), || {
                format!("has `{name}` {stated}, but gets {heads} heads")
            });
        }
    }
    Ok(())
}

pub fn load_loss(node: &Node) -> Checked<()> {
    if node.opset >= 22 && node.tensor(1).rank().is_some() {
        node.standard_needs_same(node.size_on(0, 1), node.size_on(2, 0), "numbers of classes and weights");
    }
    Ok(())
}

/// A loss is expanded into Gathers, which look the scores and the weights up by label.
pub fn run_loss(node: &Node) -> Checked<()> {
    let ignored = node.int("ignore_index")?;
    for count in [node.size_on(0, 1), node.size_on(2, 0)].into_iter().flatten() {
        node.kernel_needs_within(1, -count, count - 1, ignored, "label");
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
    let scales = if node.opset < 11 { 1 } else { 2 };
    if let Some(rank) = node.tensor(0).rank() {
        let axes = node.ints("axes")?.map_or(rank, <[i64]>::len);
        for listed in [scales, 3].into_iter().filter_map(|input| node.tensor(input).elements()) {
            node.standard_needs(listed.is_empty() || listed.len() == axes, || {
                format!("has {} scales or sizes for {axes} axes", listed.len())
            });
        }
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
    let mode = node.text("mode")?.unwrap_or("avg");
    node.kernel_needs(["avg", "max"].iter().any(|known| known.eq_ignore_ascii_case(mode)), || {
        format!("has `mode` \"{mode}\", which is none of avg, max")
    });
    node.kernel_needs_at_least("sampling_ratio", 0)
}

pub fn load_rotary(node: &Node) -> Checked<()> {
    expect_rank_of_heads(node, 0);
    node.kernel_needs_at_least("num_heads", 0)?;
    node.kernel_needs_at_least("rotary_embedding_dim", 0)
}

pub fn run_rotary(node: &Node) -> Checked<()> {
    if let rotated @ 1.. = node.int_or("rotary_embedding_dim", 0)? {
        for pairs in [1, 2].into_iter().filter_map(|table| node.size_on(table, -1)) {
            node.kernel_needs(pairs.equals(rotated / 2), || {
                format!("cannot rotate {rotated} elements by {pairs} angles")
            });
        }
    }
    if let Some((least, _)) = node.tensor(3).extremes() {
        node.kernel_needs(least.at_least(0).or(node.tensor(3).is_empty()), || {
            format!("gets the negative position {least}")
        });
    }
    Ok(())
}

pub fn load_affine_grid(node: &Node) -> Checked<()> {
    node.standard_needs_rank(1, 1, "the size");
    if let Some(count) = node.tensor(1).count().as_int() {
        node.standard_needs(matches!(count, 4 | 5), || format!("needs 4 or 5 sizes, but gets {count}"));
    }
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
