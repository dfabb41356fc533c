use crate::support::rows::{gives, needs, refuses};

const QKV: &str =
    "opset 25; input q: float32[b, 4, s, 8]; input k: float32[b, 2, t, 8]; input v: float16[b, 2, t, 6]";

#[test]
fn heads_may_be_apart_or_packed() {
    gives(&[
        (
            &format!(
                "{QKV}; y, keys, values, scores = Attention(q, k, v, _, float32[b, 2, p, 8], float16[b, 2, p, 6])"
            ),
            "float32[b, 4, s, 6], float32[b, 2, t + p, 8], float16[b, 2, t + p, 6], float32[b, 4, s, t + p]",
        ),
        (
            "y, keys = Attention(float32[b, s, 32], float32[b, t, 16], float32[b, t, 12], q_num_heads=4, kv_num_heads=2)",
            "float32[b, s, 24], float32[b, 2, t, 8]",
        ),
        (
            &format!(
                "{QKV}; y, keys, values = Attention(q, k, v, _, float32[b, 2, 0, 8], float16[b, 2, 0, 6])"
            ),
            "float32[b, 4, s, 6], float32[b, 2, t, 8], float16[b, 2, t, 6]",
        ),
        (&format!("{QKV}; Attention(q, float32[...], v)"), "float32[b, 4, s, 6]"),
        (
            "ai.onnx.preview::FlexAttention(float32[b, 4, s, 8], float32[b, 2, t, 8], float32[b, 2, t, 6])",
            "float32[b, 4, s, 6]",
        ),
    ]);
}

#[test]
fn a_mask_may_be_short_from_opset_24() {
    let graph = "Attention(float32[1, 1, 3, 8], float32[1, 1, 5, 8], float32[1, 1, 5, 8], bool[3, m])";
    needs(&[(&format!("opset 23; {graph}"), "m == 1 or m == 5"), (&format!("opset 24; {graph}"), "m <= 5")]);
}

#[test]
fn attention_errors() {
    refuses(&[
        (&format!("{QKV}; Attention(float32[b, 3, s, 8], k, v)"), "cannot share 2 key heads evenly among 3"),
        (&format!("{QKV}; Attention(float32[b, 4, s, 7], k, v)"), "head sizes of query and key"),
        (&format!("{QKV}; Attention(q, k, v, _, float32[b, 2, p, 8])"), "together"),
        (&format!("{QKV}; Attention(q, k, v, _, float32[b, 3, p, 8], v)"), "head counts of the cache"),
        (&format!("{QKV}; Attention(q, k, v, bool[3, s, t])"), "cannot broadcast the mask"),
        (&format!("{QKV}; y, _, _, scores = Attention(q, k, v, qk_matmul_output_mode=4)"), "bad-attribute"),
        ("input x: float32[b, s, 10]; Attention(x, x, x)", "lacks the attribute `q_num_heads`"),
        ("input x: float32[b, s, 10]; Attention(x, x, x, q_num_heads=4, kv_num_heads=4)", "10 into 4 heads"),
        ("input x: float32[b, 10]; Attention(x, x, x)", "rank-mismatch"),
        ("input x: float32[b, s, 10]; ai.onnx.preview::FlexAttention(x, x, x)", "rank-mismatch"),
    ]);
}

#[test]
fn linear_attention() {
    let graph = |rest: &str| {
        format!(
            "opset 29; input k: float16[b, t, 16]; y, state, states = LinearAttention({rest}, kv_num_heads=2)"
        )
    };
    gives(&[
        (
            &graph(r#"float16[b, t, 32], k, float16[b, t, 6], q_num_heads=4, update_rule="linear""#),
            "float16[b, t, 12], float16[b, 2, 8, 3], float16[b, t, 2, 8, 3]",
        ),
        (
            &graph(
                "k, k, float16[b, t, 18], float32[b, 6, 8, 3], float16[b, t, 48], float16[b, t, 1], q_num_heads=2, v_num_heads=6",
            ),
            "float16[b, t, 18], float32[b, 6, 8, 3], float32[b, t, 6, 8, 3]",
        ),
    ]);
    refuses(&[
        (&graph("k, k, k, q_num_heads=2"), "needs `decay`"),
        (&graph("k, k, k, q_num_heads=3"), "cannot group"),
        (&graph("k, k, k, _, k, k, q_num_heads=2"), "needs 2 or 1 columns of `beta`"),
        (&graph("k, k, k, float32[b, 2, 8, 7], q_num_heads=2"), "the past state"),
    ]);
}
