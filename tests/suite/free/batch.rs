//! Models that were exported for one sample.

use super::*;

const X: &str = "input x: float32[1, 3, 4]";

#[test]
fn nodes_that_keep_samples_apart_stay() {
    frees(
        &format!("{X}; weight w: float32[4, 5]; y = Softmax(MatMul(Relu(x), w))"),
        "float32[batch, 3, 5]",
        "changed 0 nodes",
    );
    frees(&format!("{X}; y = Reshape(x, [-1, 4])"), "float32[3*batch, 4]", "changed 0 nodes");
}

#[test]
fn the_batch_is_followed_through_reshapes() {
    frees(&format!("{X}; y = Reshape(x, [1, -1])"), "float32[batch, 12]", "now gives [batch, 12]");
    let heads = format!(
        "{X}; weight bias: float32[3, 2, 2]; h = Add(Reshape(x, [3, 2, 2]), bias); y = Reshape(h, [1, 12])"
    );
    frees(&heads, "float32[batch, 12]", "is taken as [batch, 3, 2, 2]");
    let sequence_first = format!(
        "{X}; rows = Reshape(Transpose(x, perm=[1, 0, 2]), [3, 4]); y = Reshape(Relu(rows), [3, 1, 4])"
    );
    frees(&sequence_first, "float32[3, batch, 4]", "now gives [3, batch, 4]");
}

#[test]
fn an_output_without_a_batch_axis_gets_one_in_front() {
    frees(
        &format!("{X}; y = Squeeze(x)"),
        "float32[batch, 3, 4]",
        "the output `y` was [3, 4], and is [batch, 3, 4]",
    );
    frees(&format!("{X}; y = Gather(x, 0)"), "float32[batch, 3, 4]", "axis is now 1");
    frees(&format!("{X}; y = Reshape(x, [3, 4])"), "float32[batch, 3, 4]", "the output `y` was [3, 4]");
    frees(&format!("{X}; y = ReduceMax(x, keepdims=0)"), "float32[batch]", "operand 1 is now [1, 2]");
    frees(
        &format!("{X}; y = ReduceMean(Concat(x, x, axis=0), [0], keepdims=0)"),
        "float32[batch, 3, 4]",
        "was [3, 4]",
    );
    frees(&format!("{X}; y = Shape(x)"), "int64[3]", "`y` does not depend on the samples");
}

#[test]
fn work_across_axis_0_is_done_for_each_sample() {
    frees(&format!("{X}; y = Sub(x, ReduceMean(x))"), "float32[batch, 3, 4]", "operand 1 is now [1, 2]");
    frees(&format!("opset 11; {X}; y = Softmax(x, axis=0)"), "float32[batch, 3, 4]", "axis is now 1");
    frees(
        &format!("{X}; y = ReduceMean(Concat(x, Neg(x), axis=0), [0])"),
        "float32[batch, 3, 4]",
        "axis is now 1",
    );
    frees("input x: float32[1, 4]; y = Gemm(x, x, transB=1)", "float32[batch, 1]", "as a MatMul");
    frees(
        &format!("{X}; y = Clip(x, _, ReduceMean(x, keepdims=0))"),
        "float32[batch, 3, 4]",
        "bounds for each sample",
    );
    frees(
        &format!("{X}; y, at = MaxPool(x, kernel_shape=[2])"),
        "float32[batch, 3, 3], int64[batch, 3, 3]",
        "start anew",
    );
}

#[test]
fn stored_tokens_states_and_sizes_follow_the_batch() {
    let token = format!("{X}; weight token: float32[1, 1, 4]; y = Concat(token, x, axis=1)");
    frees(&token, "float32[batch, 4, 4]", "`token` is expanded to [batch, 1, 4]");
    let state = format!(
        "{X}; weight w: float32[1, 2, 4]; weight r: float32[1, 2, 2]; weight h: float32[1, 1, 2]
        all, last = RNN(Transpose(x, perm=[1, 0, 2]), w, r, _, _, h, hidden_size=2); output last"
    );
    frees(&state, "float32[1, batch, 2]", "`h` is expanded to [1, batch, 2]");
    frees(
        &format!("{X}; y = Resize(x, _, _, [1, 3, 8])"),
        "float32[batch, 3, 8]",
        "operand 3 is now [?, 3, 8]",
    );
    frees(&format!("{X}; y = Slice(x, [0, 1], [1, 3])"), "float32[batch, 2, 4]", "operand 2 is now");
}

#[test]
fn each_sample_has_its_own_indices() {
    let both = format!("{X}; input at: int64[1, 2]");
    frees(&format!("{both}; y = Gather(x, at, axis=1)"), "float32[batch, 1, 2, 4]", "as a GatherND");
    frees(
        &format!("{both}; input new: float32[1, 4]; y = ScatterND(x, at, new)"),
        "float32[batch, 3, 4]",
        "the number of the sample",
    );
}

#[test]
fn other_sizes_may_be_dynamic() {
    let graph = "input x: float32[1, n, 4]; y = Reshape(x, Concat(Shape(x, end=2), [2, 2], axis=0))";
    frees(graph, "float32[batch, n, 2, 2]", "now gives [batch, n, 2, 2]");
}

#[test]
fn a_declared_batch_may_be_baked_in() {
    frees("input x: float32[n, 3, 4]; y = Reshape(x, [1, 12])", "float32[batch, 12]", "at batch = 1");
    frees("input x: float32[batch, 3, 4]; y = Reshape(x, [2, 12])", "float32[batch, 12]", "at batch = 2");
}

#[test]
fn subgraphs_and_functions_are_entered() {
    let branches = "then_branch={ a = Reshape(x, [1, 12]); output a }, else_branch={ output zeros }";
    let graph = format!("{X}; input c: bool[]; weight zeros: float32[1, 12]; y = If(c, {branches})");
    frees(&graph, "float32[batch, 12]", "now gives [batch, 12]");
    let body = "input i: int64[]; input go: bool[]; input s: float32[1, 3, 4]; next = Add(s, x); on = Identity(go); output on; output next";
    let graph = format!("{X}; weight start: float32[1, 3, 4]; y = Loop(3, _, start, body={{ {body} }})");
    frees(&graph, "float32[batch, 3, 4]", "`start` starts as [batch, 3, 4]");
    let graph = format!(
        "{X}; function local::Flat(a) {{ s = Constant(value_ints=[1, 12]); b = Reshape(a, s); output b }}; y = local::Flat(x)"
    );
    frees(&format!("opset local 1; {graph}"), "float32[batch, 12]", "now gives [batch, 12]");
}

#[test]
fn every_node_in_the_way_is_named() {
    let graph = format!("{X}; q, scale, zero = DynamicQuantizeLinear(x); found = NonZero(q)");
    let said = refuses(
        &graph,
        "",
        1,
        "error[mixed-samples]: DynamicQuantizeLinear takes one scale from the whole tensor",
    );
    assert!(said.contains("NonZero gives each sample a result of another size"), "{said}");
    refuses(&format!("{X}; input n: int64[1]; y = Slice(x, [0], n, [1])"), "", 1, "takes its shape from `n`");
    let branch = "{ a = Relu(x); output a }";
    let graph =
        format!("{X}; c = Less(ReduceMax(x), 0.0); y = If(c, then_branch={branch}, else_branch={branch})");
    refuses(&graph, "", 1, "If chooses its branch by `c`");
}

#[test]
fn what_cannot_be_told_is_undecided() {
    refuses(
        &format!("opset com.acme 1; {X}; y = com.acme::Mix(x)"),
        "",
        3,
        "error[cannot-free]: Mix has no rule for a batch",
    );
    refuses(&format!("{X}; y = Add(x, RandomNormalLike(x))"), "", 3, "draws random numbers");
    refuses(
        &format!("{X}; input k: float32[1, 3, 2]; y = Conv(x, k)"),
        "",
        3,
        "no rule for a `k` that differs",
    );
}

#[test]
fn interpolation_keeps_the_batch_off_the_axes_that_it_reads() {
    let graph = "input x: float32[1, 2, 5]; y = Resize(x, _, [1.0, 1.0, 2.0], mode=\"linear\")";
    frees(graph, "float32[batch, 2, 10]", "`x` is taken as [batch, 1, 1, 2, 5]");
    let pair = "input x: float32[2, 5]; y = Resize(x, _, [1.0, 2.0], mode=\"cubic\")";
    refuses(pair, "", 1, "Resize works across the batch axis");
}

#[test]
fn sum_does_not_broadcast_before_opset_8() {
    let stored = "input x: float32[1, 3]; weight c: float32[1, 3]; y = Sum(x, c)";
    refuses(&format!("opset 7; {stored}"), "", 3, "needs an Expand");
    frees(&format!("opset 8; {stored}"), "float32[batch, 3]", "");
}

#[test]
fn zero_points_for_each_column_need_a_shared_matrix() {
    let graph = "input b: uint8[1, 2, 3]; weight a: uint8[4, 2]; weight z: uint8[3]
        y = MatMulInteger(a, Reshape(b, [2, 3]), _, z)";
    refuses(graph, "", 3, "MatMulInteger has no rule for a batch in this form");
}

#[test]
fn quantized_softmax_takes_the_last_axis_by_default() {
    let graph = "opset com.microsoft 1; input x: uint8[1, 3, 2, 4]; weight z: uint8[]{0}
        y = com.microsoft::QLinearSoftmax(Squeeze(x), 0.5, z, 0.5, z, opset=11)";
    frees(graph, "uint8[batch, 3, 2, 4]", "axis is now 3");
}

#[test]
fn a_training_dropout_of_a_constant_is_random() {
    let graph = "input x: float32[1, 3]; weight c: float32[3]; y = Add(x, Dropout(c, 0.5, true))";
    refuses(graph, "", 3, "Dropout draws random numbers");
    frees(&graph.replace("true", "false"), "float32[batch, 3]", "");
}

#[test]
fn samples_of_a_bias_alone_come_out_in_front() {
    let graph = "input c: float32[1, 2]; weight w: float32[1, 2]; y = Gemm(w, w, c, transA=1)";
    frees(graph, "float32[batch, 2, 2]", "");
}
