//! The operators of `com.microsoft`.

use crate::ops::prelude::*;

/// Each activation, and how many parameters it needs.
const CONV_ACTIVATIONS: &[(&str, usize)] = &[
    ("Relu", 0),
    ("Tanh", 0),
    ("Sigmoid", 0),
    ("HardSwish", 0),
    ("LeakyRelu", 1),
    ("Clip", 2),
    ("HardSigmoid", 2),
];

const GEMM_ACTIVATIONS: &[&str] = &[
    "Relu",
    "Celu",
    "Elu",
    "HardSigmoid",
    "LeakyRelu",
    "ParametricSoftplus",
    "ScaledTanh",
    "Selu",
    "Sigmoid",
    "Softplus",
    "Softsign",
    "Tanh",
    "ThresholdedRelu",
];

pub fn load_conv(node: &Node) -> Checked<()> {
    let Some(name) = node.text("activation")? else { return Ok(()) };
    let Some(&(_, needed)) = CONV_ACTIVATIONS.iter().find(|(known, _)| *known == name) else {
        return fail(Code::BadAttribute, format!("cannot fuse the activation \"{name}\""));
    };
    let given = node.floats("activation_params")?.unwrap_or_default().len();
    node.kernel_needs(given >= needed, || {
        format!("needs {needed} `activation_params` for {name}, but has {given}")
    });
    Ok(())
}

pub fn load_gemm(node: &Node) -> Checked<()> {
    node.needs("activation", Node::text)?;
    if node.choice("activation", GEMM_ACTIVATIONS)? == "LeakyRelu" {
        node.needs("activation_alpha", Node::float)?;
    }
    Ok(())
}

pub fn load_normalization(node: &Node) -> Checked<()> {
    let epsilon = node.float("epsilon")?.unwrap_or(0.0);
    node.kernel_needs(epsilon >= 0.0, || format!("has the negative `epsilon` {epsilon}"));
    Ok(())
}

pub fn run_attention(node: &Node) -> Checked<()> {
    node.kernel_needs(node.int_or("do_rotary", 0)? != 1, || "has `do_rotary`; use a RotaryEmbedding".into());
    Ok(())
}

pub fn run_multi_head_attention(node: &Node) -> Checked<()> {
    let is_packed = [0, 1].into_iter().any(|input| node.tensor(input).rank() == Some(5));
    node.kernel_needs(!is_packed, || "gets its keys and values packed into one tensor".into());
    Ok(())
}

pub fn load_group_query_attention(node: &Node) -> Checked<()> {
    for name in ["k_quant_type", "v_quant_type"] {
        let kind = node.text(name)?.unwrap_or("NONE");
        let is_known =
            ["NONE", "PER_TENSOR", "PER_CHANNEL"].iter().any(|known| known.eq_ignore_ascii_case(kind));
        node.kernel_needs(is_known, || format!("has the unknown `{name}` \"{kind}\""));
    }
    Ok(())
}

pub fn run_group_query_attention(node: &Node) -> Checked<()> {
    node.kernel_needs(node.int_or("do_rotary", 0)? != 1 || node.has(7), || {
        "has `do_rotary`, but no angles".into()
    });
    let scores = node.int_or("qk_output", 0)?;
    node.kernel_needs(scores == 0 || (matches!(scores, 1 | 2) && node.output_count() > 3), || {
        format!("has `qk_output` {scores}, which needs to be 1 or 2 and to have output 3")
    });
    let (queries, keys) = (node.positive("num_heads", None)?, node.positive("kv_num_heads", None)?);
    // Without a key, the query holds all three side by side.
    let heads = if node.has(1) { queries } else { queries.saturating_add(keys.saturating_mul(2)) };
    if let Some(Size::Int(columns)) = node.size_on(0, 2) {
        let width = columns / heads;
        node.kernel_needs(width % 8 == 0, || {
            format!("needs heads whose size is a multiple of 8, but gets {width}")
        });
    }
    Ok(())
}

pub fn load_rotary(node: &Node) -> Checked<()> {
    node.kernel_needs_at_least("rotary_embedding_dim", 0)?;
    if node.int_or("rotary_embedding_dim", 0)? > 0 {
        node.positive("num_heads", None)?;
    }
    node.kernel_needs_at_least("num_heads", 0)
}

pub fn load_matmul_n_bits(node: &Node) -> Checked<()> {
    let bits = node.int_or("bits", 4)?;
    node.kernel_needs(matches!(bits, 2 | 4 | 8), || format!("has `bits` {bits}; use 2, 4 or 8"));
    expect_block_size(node)
}

pub fn load_gather_block_quantized(node: &Node) -> Checked<()> {
    // Tables of narrow floats may do without blocks.
    if node.int("block_size")? == Some(0) { Ok(()) } else { expect_block_size(node) }
}

fn expect_block_size(node: &Node) -> Checked<()> {
    if let Some(size) = node.int("block_size")? {
        node.kernel_needs(size >= 16 && size.count_ones() == 1, || {
            format!("has `block_size` {size}; use a power of 2 from 16 on")
        });
    }
    Ok(())
}

pub fn load_distances(node: &Node) -> Checked<()> {
    node.choice("metric", &["sqeuclidean", "euclidean"]).map(drop)
}
