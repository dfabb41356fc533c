use crate::support::infer;
use crate::support::rows::{gives, needs, refuses};

fn attention(rest: &str) -> String {
    format!("input x: float32[b, s, 16]; y, present = com.microsoft::Attention(x, {rest}, num_heads=2)")
}

#[test]
fn attention_projects_and_stacks_its_cache() {
    gives(&[
        (
            &attention("float32[16, 48], _, _, float32[2, b, 2, p, 8]"),
            "float32[b, s, 16], float32[2, b, 2, s + p, 8]",
        ),
        (
            &attention("float32[16, 20], qkv_hidden_sizes=[8, 8, 4]"),
            "float32[b, s, 4], float32[2, b, 2, s, 2]",
        ),
        (
            &attention(
                "float32[16, 48], _, _, float32[2, b, 2, 64, 8], _, int32[1], past_present_share_buffer=1",
            ),
            "float32[b, s, 16], float32[2, b, 2, 64, 8]",
        ),
        (
            "com.microsoft::QAttention(uint8[b, s, 16], int8[16, 48], float16[48], float16[], float16[48], num_heads=2)",
            "float16[b, s, 16]",
        ),
    ]);
    needs(&[(&attention("float32[16, 48], _, int32[b, m]"), "m == 1 or s == m")]);
    refuses(&[
        (&attention("float32[15, 48]"), "rows of weights"),
        (&attention("float32[16, 47]"), "47 into 3"),
        (&attention("float32[16, 48], float32[16]"), "weights and bias"),
        (&attention("float32[16, 48], qkv_hidden_sizes=[8, 8, 4]"), "sum of `qkv_hidden_sizes`"),
        (&attention("float32[16, 48], _, int32[7, 7, 7, 7, 7]"), "rank 1 to 4"),
        (&attention("float32[16, 48], _, _, float32[3, b, 2, p, 8]"), "the cache"),
        (&attention("float32[16, 48], _, _, _, float32[1, 3, s, s]"), "attention bias"),
        (
            "com.microsoft::QAttention(uint8[b, s, 16], int8[16, 48], float32[48], 1.0, float32[3], num_heads=2)",
            "3 scales",
        ),
    ]);
}

#[test]
fn multi_head_attention_takes_every_layout() {
    let graph = |inputs: &str| {
        format!(
            "input q: float32[b, s, 16]; y, keys = com.microsoft::MultiHeadAttention({inputs}, num_heads=2)"
        )
    };
    gives(&[
        (&graph("q, float32[b, t, 16], float32[b, t, 6]"), "float32[b, s, 6], float32[b, 2, t, 8]"),
        (&graph("q, float32[b, 2, t, 8], float32[b, 2, t, 8]"), "float32[b, s, 16], float32[b, 2, t, 8]"),
        (&graph("q, float32[b, t, 2, 2, 8]"), "float32[b, s, 16], float32[b, 2, t, 8]"),
        (&graph("float32[b, s, 2, 3, 8]"), "float32[b, s, 16], float32[b, 2, s, 8]"),
        (
            &graph("q, q, q, _, _, _, float32[b, 2, p, 8], float32[b, 2, p, 8]"),
            "float32[b, s, 16], float32[b, 2, s + p, 8]",
        ),
    ]);
    needs(&[(&graph("q, q, q, _, int32[b, 7]"), "s == 7")]);
    refuses(&[
        (&graph("q, q, q, float32[16]"), "needs [48] for the bias"),
        (&graph("q, float32[b, t, 2, 3, 8]"), "stacked"),
        (&graph("q, float32[b, 1, t, 8], float32[b, 1, t, 8]"), "`num_heads`"),
    ]);
}

/// A layer as a generative model has it, with `operands` as query, key, value and caches.
fn grouped(operands: &str, total: &str, rest: &str) -> String {
    format!(
        "input q: float32[1, s, 64]; input k: float32[1, s, 32]; input past: float32[1, 2, p, 16]
         y, keys, values = com.microsoft::GroupQueryAttention({operands}, int32[1], {total}, {rest} num_heads=4, kv_num_heads=2)
         output y; output keys"
    )
}

const FROM_MASK: &str = "Cast(Shape(int64[1, t], start=1), to=int32)";

#[test]
fn a_grouped_cache_grows_or_is_a_buffer() {
    gives(&[
        (&grouped("q, k, k, past, past", FROM_MASK, ""), "float32[1, s, 64], float32[1, 2, max(p, t), 16]"),
        (
            &grouped("float32[1, s, 128], _, _, _, _", FROM_MASK, ""),
            "float32[1, s, 64], float32[1, 2, s, 16]",
        ),
        (
            &grouped("q, k, k, float32[1, 2, 0, 16], float32[1, 2, 0, 16]", "int32[]{5}", ""),
            "float32[1, 5, 64], float32[1, 2, 5, 16]",
        ),
        (
            &grouped("q, k, k, past, past", FROM_MASK, "sliding_window_cache=1, local_window_size=4,"),
            "float32[1, s, 64], float32[1, 2, p, 16]",
        ),
        (
            &grouped("q, k, k, uint8[1, 2, 9, 8], uint8[1, 2, 9, 8]", "int32[]{5}", "kv_cache_bit_width=4,"),
            "float32[1, s, 64], uint8[1, 2, 9, 8]",
        ),
    ]);
}

#[test]
fn a_total_from_data_gives_both_caches_one_symbol() {
    let report = infer(&grouped("q, k, k, past, past", "int32[]", ""));
    assert_eq!(report.ty("keys"), report.ty("values"));
    assert!(report.tensor("keys")["shape"][2].is_string());
}

#[test]
fn the_angles_limit_the_total() {
    let report = infer(&grouped("q, k, k, past, past", FROM_MASK, "float32[512, 8], float32[512, 8],"));
    assert!(report.requires().contains("t <= 512"), "{}", report.requires());
}

#[test]
fn grouped_errors() {
    refuses(&[
        (&grouped("q, k, _, past, past", FROM_MASK, ""), "together"),
        (&grouped("float32[1, s, 100], _, _, past, past", FROM_MASK, ""), "100 into 8 heads"),
        (&grouped("q, k, k, past, float32[1, 2, p, 8]", FROM_MASK, ""), "head sizes of the cache"),
        (&grouped("float32[1, 4, 128], _, _, past, past", "int32[]{3}", ""), "cannot reach a total of 3"),
        (&grouped("q, k, k, past, past", "int32[2]", ""), "one element"),
        (
            &grouped("q, k, k, past, past", FROM_MASK, "float32[9, 16], float32[9, 16],"),
            "cannot rotate 16 pairs",
        ),
    ]);
}
