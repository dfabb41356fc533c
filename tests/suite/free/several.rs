//! Models that were exported for two samples, and must be shown to treat both alike.

use super::*;

const X: &str = "input x: float32[2, 2]";

#[test]
fn a_two_need_not_be_the_batch() {
    let graph = "input x: float32[2, 2, 4]; y = Reshape(Transpose(Reshape(x, [2, 2, 2, 2]), perm=[0, 3, 1, 2]), [2, 4, 2])";
    frees(graph, "float32[batch, 4, 2]", "now gives [batch, 2, 2, 2]");
}

#[test]
fn mixing_is_refused() {
    for mixes in
        ["MatMul(x, Transpose(x))", "Softmax(x, axis=0)", "ReduceSum(x)", "Gather(x, 0)", "Gather(x, [1, 0])"]
    {
        refuses(&format!("{X}; y = {mixes}"), "", 1, "works across the batch axis");
    }
}

#[test]
fn stored_rows_must_be_equal() {
    frees(
        &format!("{X}; weight b: float32[2, 2]{{1, 2, 1, 2}}; y = Add(x, b)"),
        "float32[batch, 2]",
        "`b` is the same for each sample",
    );
    refuses(
        &format!("{X}; weight b: float32[2, 2]{{1, 2, 3, 4}}; y = Add(x, b)"),
        "",
        1,
        "other values from `b` for each place",
    );
    refuses(
        &format!("{X}; weight b: float32[2, 2]; y = Add(x, b)"),
        "",
        3,
        "not known to be the same for each of the 2 samples",
    );
    let expanded = format!("{X}; weight t: float32[1, 3]; y = Concat(Relu(Expand(t, [2, 3])), x, axis=1)");
    frees(&expanded, "float32[batch, 5]", "is expanded to [batch, 3]");
}

#[test]
fn weights_are_read_to_compare_their_rows() {
    let rows = |last: &str| {
        format!(
            "input x: float32[2, 2000]; weight b: float32[2, 2000]{{{}{last}}}; y = Add(x, b)",
            "1, ".repeat(3999)
        )
    };
    frees(&rows("1"), "float32[batch, 2000]", "`b` is the same for each sample");
    refuses(&rows("2"), "", 1, "other values from `b`");
}

#[test]
fn indices_may_lead_each_sample_to_itself() {
    frees(
        &format!("{X}; y = Gather(Reshape(x, [4]), int64[2, 1]{{1, 3}})"),
        "float32[batch, 1]",
        "leads each sample to itself",
    );
    frees(
        &format!("{X}; y = GatherND(x, int64[2, 2]{{0, 1, 1, 1}})"),
        "float32[batch]",
        "leads each sample to itself",
    );
    refuses(
        &format!("{X}; y = GatherND(x, int64[2, 2]{{0, 0, 1, 1}})"),
        "",
        1,
        "works across the batch axis",
    );
}

#[test]
fn long_coordinates_are_worked_out() {
    let graph = "input x: float32[2, 900]; rows = Expand(int64[2, 1, 1]{0, 1}, [2, 900, 1])
        y = GatherND(x, Concat(rows, Expand(Unsqueeze(Range(0, 900, 1), [1]), [2, 900, 1]), axis=-1))";
    frees(graph, "float32[batch, 900]", "leads each sample to itself");
}

#[test]
fn whole_batches_may_be_joined_and_parted() {
    let both = format!("{X}; both = Relu(Concat(x, Neg(x), axis=0))");
    frees(&format!("{both}; a, b = Split(both, [2, 2]); y = Sub(a, b)"), "float32[batch, 2]", "equal parts");
    frees(
        &format!("{both}; y = Slice(both, [2], [4])"),
        "float32[batch, 2]",
        "bounds now grow with the batch",
    );
    refuses(&format!("{both}; y = Slice(both, [1], [3])"), "", 1, "works across the batch axis");
}
