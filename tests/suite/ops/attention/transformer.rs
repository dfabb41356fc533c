//! The parts of a transformer around its attention.

use crate::support::rows::{gives, needs, refuses};

#[test]
fn rotary_embedding() {
    let graph =
        |x: &str, rest: &str| format!("input c: float32[64, 4]; RotaryEmbedding(float32[{x}], c, c, {rest})");
    gives(&[
        (&graph("b, s, 16", "int64[b, s], num_heads=2"), "float32[b, s, 16]"),
        (&graph("b, 2, s, 12", "int64[b, s], rotary_embedding_dim=8"), "float32[b, 2, s, 12]"),
        ("input c: float32[b, s, 4]; RotaryEmbedding(float32[b, 2, s, 8], c, c)", "float32[b, 2, s, 8]"),
    ]);
    refuses(&[
        (&graph("b, s, 16", "int64[b, s]"), "lacks the attribute `num_heads`"),
        (&graph("b, 2, s, 12", "int64[b, s]"), "cannot rotate 12 elements by 4 angles"),
        (&graph("b, 2, s, 4", "int64[b, s], rotary_embedding_dim=8"), "of a head of size 4"),
        (&graph("1, 2, 1, 8", "int64[1, 1]{64}"), "index-out-of-range"),
        (&graph("1, 2, 3, 8", "int64[1, 2]"), "the positions"),
    ]);
}

#[test]
fn fused_rotary_embedding() {
    let graph =
        |inputs: &str| format!("input c: float32[64, 4]; com.microsoft::RotaryEmbedding({inputs}, c, c)");
    gives(&[(&graph("float32[b, s, 16], int64[b, s]"), "float32[b, s, 16]")]);
    needs(&[
        (&graph("float32[b, 2, s, 8], int64[b, s]"), "s <= 64"),
        (&graph("float32[b, s, 16], [4]"), "s <= 60"),
    ]);
    refuses(&[
        (&graph("float32[b, s, 12], [0]"), "shape-mismatch"),
        (&graph("float32[2, 3, 16], int64[1, 3]"), "the positions"),
        (&graph("float32[2, 3, 16], int64[3]"), "first position"),
    ]);
}

#[test]
fn the_position_table_limits_the_length() {
    let graph = |rest: &str| {
        format!(
            "input g: float32[8]
             y, index = com.microsoft::EmbedLayerNormalization(int32[b, s], _, float32[99, 8], float32[512, 8], _, g, {rest})"
        )
    };
    gives(&[(&graph("g"), "float32[b, s, 8], int32[b]")]);
    needs(&[(&graph("g"), "s <= 512"), (&graph("g, _, int32[1, s]"), "")]);
    refuses(&[(&graph("float32[7]"), "for beta"), (&graph("g, int32[b]"), "for the mask")]);
}

#[test]
fn quantized_embedding_and_relative_bias() {
    gives(&[
        (
            "input g: uint8[8]; input z: uint8[]
             y, index = com.microsoft::QEmbedLayerNormalization(int32[b, s], _, uint8[99, 8], uint8[512, 8], _, g, g, _, \
             1.0, 1.0, _, 1.0, 1.0, z, z, _, z, z)",
            "float32[b, s, 8], int32[b]",
        ),
        ("com.microsoft::RelativePositionBias(float16[32, 8], 3, 5)", "float16[1, 8, 3, 5]"),
    ]);
    refuses(&[("com.microsoft::RelativePositionBias(float16[32, 8], -3, 5)", "bad-value")]);
}

#[test]
fn gated_and_biased_activations() {
    gives(&[
        ("SwiGLU(float32[n, 4], float32[...])", "float32[n, 4]"),
        ("GeGLU(float32[n, 4], float32[3, m])", "float32[3, 4]"),
        ("com.microsoft::Gelu(float16[])", "float16[]"),
        ("com.microsoft::QuickGelu(float32[n])", "float32[n]"),
        ("com.microsoft::FastGelu(float32[n, 4])", "float32[n, 4]"),
        ("com.microsoft::BiasGelu(float32[n, m], float32[4])", "float32[n, 4]"),
        ("com.microsoft::BiasSplitGelu(float32[b, s, 10], float32[10])", "float32[b, s, 5]"),
        ("com.microsoft::BiasAdd(float32[b, s, 4], float32[4], float32[b, 7, 4])", "float32[b, 7, 4]"),
        ("com.microsoft::GemmFastGelu(float32[b, s, 4], float32[4, 6], float32[6])", "float32[b, s, 6]"),
    ]);
    refuses(&[
        ("SwiGLU(float32[2, 4], float32[1, 4])", "shape-mismatch"),
        (r#"GeGLU(float32[2], float32[2], approximate="fast")"#, "bad-attribute"),
        ("com.microsoft::BiasGelu(float32[n, 4], float32[1])", "the bias"),
        ("com.microsoft::FastGelu(float32[], float32[1])", "scalar"),
        ("com.microsoft::BiasSplitGelu(float32[b, s, 9], float32[9])", "halves"),
        ("com.microsoft::BiasAdd(float32[b, 2, 4], float32[4], float32[b, 7, 4])", "skip"),
    ]);
}

#[test]
fn experts() {
    let mixture = |rest: &str| format!("com.microsoft::MoE(float32[2, s, 8], float32[n, 4], {rest})");
    let quantized = |first: &str| {
        format!("com.microsoft::QMoE(float32[n, 8], float32[n, 4], {first}, _, _, uint8[4, 8, 8])")
    };
    gives(&[
        ("GroupedMatMul(float32[m, 4], float32[3, 4, 5], int64[m, 2])", "float32[m, 2, 5]"),
        (
            "GroupedMatMul(float32[m, 4], float32[3, 5, 4], int32[m, 0], float32[3, 5], transB=1)",
            "float32[m, 0, 5]",
        ),
        (&mixture("float32[4, 16, 8], float32[4, 16], float32[4, 8, 16]"), "float32[2, s, 8]"),
        (&quantized("uint8[4, 16, 4]"), "float32[n, 8]"),
    ]);
    needs(&[(&mixture("float32[4, 16, 8], _, float32[4, 8, 16]"), "2*s == n")]);
    refuses(&[
        ("GroupedMatMul(float32[m, 4], float32[3, 5, 4], int64[m, 2])", "inner sizes"),
        ("GroupedMatMul(float32[1, 4], float32[3, 4, 5], int64[1, 1]{-1})", "group index"),
        (&mixture("float32[3, 16, 8], _, float32[4, 8, 16]"), "numbers of experts"),
        (&mixture("float32[4, 16, 8], float32[4, 5], float32[4, 8, 16]"), "bias"),
        (&mixture("float32[4, 16, 8], _, float32[4, 8, 16], k=5"), "cannot choose 5 of 4"),
        (&quantized("uint8[4, 16, 8]"), "16 by 16 for tokens of size 8"),
    ]);
}

#[test]
fn rewriting_along_time() {
    gives(&[
        ("ReverseSequence(int8[t, b, 2], int64[3])", "int8[t, 3, 2]"),
        ("TensorScatter(float32[b, 2, 64, 8], float32[b, 2, s, 8], int64[b])", "float32[b, 2, 64, 8]"),
    ]);
    needs(&[
        ("ReverseSequence(float32[2, t], [1, 5], batch_axis=0, time_axis=1)", "t >= 5"),
        ("TensorScatter(float32[1, 64, 8], float32[1, s, 8], [4])", "s <= 60"),
        (r#"TensorScatter(float32[1, 64, 8], float32[1, s, 8], [70], mode="circular")"#, "s <= 64"),
    ]);
    refuses(&[
        ("ReverseSequence(float32[2, 2], [1, 1], batch_axis=0)", "bad-axis"),
        ("ReverseSequence(float32[2, 3], [1, 1])", "number of lengths"),
        ("TensorScatter(float32[4, 8], float32[2, 8])", "batch axis"),
        ("TensorScatter(float32[1, 4, 8], float32[1, 2, 7])", "other axes"),
    ]);
}
