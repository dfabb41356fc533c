//! What each rule of `--independent` and `--padding` proves, refutes and leaves open.

use super::check;

const PROVED: &str = "ok";
const REFUTED: &str = "failed";
const OPEN: &str = "undecided";

#[track_caller]
fn verdicts(prelude: &str, flags: &str, rows: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for (graph, expected) in rows {
        let (_, json) = check(&format!("{prelude}\n{graph}"), flags);
        if json["independence"][0]["verdict"] != *expected {
            wrong.push(format!("{graph}\n  is not {expected}: {}", json["diagnostics"]));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[track_caller]
fn batch(rows: &[(&str, &str)]) {
    verdicts("input x: float32[batch, 6]", "--independent batch", rows);
}

/// `f` is the mask as floats, `z` is `x` with zeros for padding, and `s` has the scores of attention.
#[track_caller]
fn padding(rows: &[(&str, &str)]) {
    let prelude = "input x: float32[batch, tokens, 4]; input mask: int64[batch, tokens]
        f = Unsqueeze(Cast(mask, to=1), [2]); z = Mul(x, f); keys = Unsqueeze(Cast(mask, to=9), [1])
        s = MatMul(x, Transpose(x, perm=[0, 2, 1])); count = Range(0, Gather(Shape(x), 1), 1)
        weight w: float32[4, 4, 3]; weight lstm_w: float32[1, 8, 4]; weight lstm_r: float32[1, 8, 2]";
    verdicts(prelude, "--padding tokens --mask mask", rows);
}

#[test]
fn samples_stay_apart_along_lanes() {
    batch(&[
        ("y = Softmax(x)", PROVED),
        ("y = Reshape(Softmax(Reshape(x, [-1, 2])), [-1, 6])", PROVED),
        ("y = Reshape(Relu(Reshape(x, [3, -1])), [-1, 6])", PROVED),
        ("y = Add(x, ConstantOfShape(Shape(x)))", PROVED),
        ("y = Add(x, Gather(Expand([1.0], Shape(x)), 0))", PROVED),
        ("y = Gather(x, Range(0, Gather(Shape(x), 0), 1))", PROVED),
        ("y = Transpose(x)", PROVED),
    ]);
}

#[test]
fn work_across_the_samples_is_refuted() {
    batch(&[
        ("y = Softmax(x, axis=0)", REFUTED),
        ("y = Sub(x, ReduceMean(x, [0]))", REFUTED),
        ("y = Div(x, Cast(Shape(x, end=1), to=1))", REFUTED),
        ("y = MatMul(x, Transpose(x))", REFUTED),
        ("y = Add(x, Gather(x, 0))", REFUTED),
        ("y = CumSum(x, 0)", REFUTED),
        ("y = ReduceMax(Reshape(x, [3, -1, 2]), [0])", REFUTED),
        ("y = Shape(x)", REFUTED),
    ]);
}

#[test]
fn a_dependence_that_may_cancel_is_no_alarm() {
    batch(&[
        ("y = Softmax(Sub(x, ReduceMax(x)))", OPEN),
        ("m = ReduceMean(x, [0]); y = Add(Sub(x, m), m)", OPEN),
        ("y = Mul(Softmax(x, axis=0), 0.0)", OPEN),
        ("y = LpNormalization(Div(x, Cast(Shape(x, end=1), to=1)))", OPEN),
        ("y = Slice(Slice(x, [-1], [-9999999999], [0], [-1]), [-1], [-9999999999], [0], [-1])", OPEN),
        ("y = Slice(Concat(x, Softmax(x, axis=0), axis=1), [0], [6], [1])", OPEN),
        ("y = com.acme::Fold(x)", OPEN),
        ("y = Add(x, RandomNormal(shape=[6]))", OPEN),
    ]);
}

#[test]
fn control_flow_must_be_alike_for_all_samples() {
    let branches = "then_branch={ a = Relu(x) }, else_branch={ b = Neg(x) }";
    let body = |node: &str| {
        format!(
            "y = Loop(3, true, x, body={{ input i: int64[]; input c: bool[]; input h: float32[?, 6]\n d = Identity(c); n = {node}; output d; output n }})"
        )
    };
    batch(&[
        (&format!("input flag: bool[]; y = If(flag, {branches})"), PROVED),
        (&format!("y = If(Greater(ReduceSum(x, keepdims=0), 0.0), {branches})"), OPEN),
        (&body("Tanh(h)"), PROVED),
        (
            "function local::Norm(v, along=1) { u = Softmax(v, axis=@along); output u }\ny = local::Norm(x)",
            PROVED,
        ),
        (
            "function local::Norm(v, along=1) { u = Softmax(v, axis=@along); output u }\ny = local::Norm(x, along=0)",
            REFUTED,
        ),
    ]);
}

#[test]
fn attention_needs_its_padded_keys_hidden() {
    let (rows, columns) = ("Unsqueeze(count, [1])", "Unsqueeze(count, [0])");
    let attend = |scores: &str| format!("y = MatMul(Softmax({scores}), x)");
    padding(&[
        (&attend("Where(keys, s, -10000.0)"), PROVED),
        (&attend("Add(s, Mul(Sub(1.0, Cast(keys, to=1)), -10000.0))"), PROVED),
        (&attend(&format!("Where(LessOrEqual({columns}, {rows}), s, -10000.0)")), PROVED),
        (&attend("Add(s, Trilu(Expand(-10000.0, Shape(s)), 1))"), PROVED),
        // The first query has no key, so it weighs all alike.
        (&attend(&format!("Where(Less({columns}, {rows}), s, -10000.0)")), OPEN),
        (&attend("s"), REFUTED),
        (&attend("Mul(s, Cast(keys, to=1))"), REFUTED),
        (&attend("Where(Cast(f, to=9), s, -10000.0)"), REFUTED),
        (&attend("Where(keys, -10000.0, s)"), REFUTED),
    ]);
}

#[test]
fn padding_must_be_neutral_to_a_reduction() {
    padding(&[
        ("y = Div(ReduceSum(z, [1]), ReduceSum(f, [1]))", PROVED),
        ("y = ReduceMax(Where(Cast(f, to=9), x, -10000.0), [1])", PROVED),
        ("y = ReduceMax(Relu(z), [1])", PROVED),
        ("y = ReduceMax(z, [1])", REFUTED),
        ("y = ReduceMean(z, [1])", REFUTED),
        ("y = ReduceSum(x, [1])", REFUTED),
        ("y = Div(ReduceMean(z, [1]), ReduceMean(f, [1]))", OPEN),
        // 0 times NaN is NaN.
        ("y = ReduceSum(Mul(Log(x), f), [1])", OPEN),
        ("y = ReduceSum(Mul(Div(z, ReduceL2(z, [2])), f), [1])", OPEN),
    ]);
}

#[test]
fn positions_count_from_the_front() {
    padding(&[
        ("y = Gather(x, 0, axis=1)", PROVED),
        ("y = Gather(x, Sub(ReduceSum(mask, [1], keepdims=0), 1), axis=1)", PROVED),
        ("y = Slice(x, [1], [9999999999], [1])", PROVED),
        ("y = CumSum(x, 1)", PROVED),
        ("y = CumSum(x, 1, reverse=1)", REFUTED),
        ("y = Gather(x, -1, axis=1)", REFUTED),
        ("y = Slice(x, [-1], [9999999999], [1])", REFUTED),
        ("y = Reshape(x, [-1, 4])", OPEN),
    ]);
}

#[test]
fn windows_and_recurrence_must_not_read_the_padding() {
    let lstm = |rest: &str| {
        format!("y, last = LSTM(Transpose(x, perm=[1, 0, 2]), lstm_w, lstm_r{rest}, hidden_size=2)")
    };
    padding(&[
        ("y = Conv(Transpose(z, perm=[0, 2, 1]), w, pads=[1, 1])", PROVED),
        ("y = Conv(Transpose(x, perm=[0, 2, 1]), w, pads=[2, 0])", PROVED),
        ("y = Conv(Transpose(x, perm=[0, 2, 1]), w, pads=[1, 1])", REFUTED),
        ("y = Conv(Transpose(Add(z, 1.0), perm=[0, 2, 1]), w, pads=[1, 1])", REFUTED),
        (&format!("{}; output y", lstm("")), PROVED),
        (&format!("{}; output last", lstm("")), REFUTED),
        (&lstm(", direction=\"reverse\""), REFUTED),
        (&lstm(", _, Cast(ReduceSum(mask, [1], keepdims=0), to=6), direction=\"reverse\""), PROVED),
    ]);
}

#[test]
fn fused_attention_heeds_its_mask() {
    let attend = |rest: &str| format!("y = com.microsoft::MultiHeadAttention(x, x, x{rest}, num_heads=2)");
    padding(&[
        (&attend(", _, Cast(mask, to=6)"), PROVED),
        (&attend(", _, Cast(ReduceSum(mask, [1], keepdims=0), to=6)"), PROVED),
        (&attend(", unidirectional=1"), PROVED),
        (&attend(""), REFUTED),
    ]);
}
