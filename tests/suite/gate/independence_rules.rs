//! What each rule of `--independent` and `--padding` proves, refutes and leaves open.

use super::check;

const PROVED: &str = "ok";
const REFUTED: &str = "failed";
const OPEN: &str = "undecided";
/// No rule explains it, but a run shows it.
const SHOWN: &str = "shown";

#[track_caller]
fn verdicts(prelude: &str, flags: &str, rows: &[(&str, &str)]) {
    let mut wrong = Vec::new();
    for (graph, expected) in rows {
        let (_, json) = check(&format!("{prelude}\n{graph}"), flags);
        let answer = &json["independence"][0];
        let is_shown = answer["reason"].to_string().contains("small inputs differ");
        let verdict = if is_shown { Some(SHOWN) } else { answer["verdict"].as_str() };
        if verdict != Some(expected) {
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
const PADDED: &str = "input x: float32[batch, tokens, 4]; input mask: int64[batch, tokens]
        f = Unsqueeze(Cast(mask, to=1), [2]); z = Mul(x, f); keys = Unsqueeze(Cast(mask, to=9), [1])
        s = MatMul(x, Transpose(x, perm=[0, 2, 1])); count = Range(0, Gather(Shape(x), 1), 1)
        weight w: float32[4, 4, 3]; weight lstm_w: float32[1, 8, 4]; weight lstm_r: float32[1, 8, 2]";

#[track_caller]
fn padding(rows: &[(&str, &str)]) {
    verdicts(PADDED, "--padding tokens --mask mask", rows);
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
        ("y = Hardmax(x, axis=0)", REFUTED),
        ("y = SoftmaxCrossEntropyLoss(x, int64[batch])", REFUTED),
    ]);
}

#[test]
fn a_dependence_that_may_cancel_is_no_alarm() {
    batch(&[
        ("m = ReduceMean(x, [0]); y = Add(Sub(x, m), m)", OPEN),
        ("y = Mul(Softmax(x, axis=0), 0.0)", OPEN),
        ("q, s, z = DynamicQuantizeLinear(x); a = DequantizeLinear(q, s, z); y = Add(a, Sub(x, a))", OPEN),
        ("y = Slice(Concat(x, Softmax(x, axis=0), axis=1), [0], [6], [1])", OPEN),
        ("y = com.acme::Fold(x)", OPEN),
        ("y = Add(x, RandomNormal(shape=[6]))", OPEN),
    ]);
}

#[test]
fn a_common_term_factor_or_order_is_undone() {
    let flip = |value: &str, axis: u8| format!("Slice({value}, [-1], [-9999999999], [{axis}], [-1])");
    batch(&[
        ("y = Softmax(Sub(x, ReduceMax(x)))", PROVED),
        ("y = Softmax(Sub(x, ReduceMax(x, [0])))", REFUTED),
        ("y = LpNormalization(Div(x, Cast(Shape(x, end=1), to=1)))", PROVED),
        (&format!("y = {}", flip(&format!("Relu({})", flip("x", 0)), 0)), PROVED),
        (&format!("y = {}", flip(&format!("Add(x, {})", flip("x", 0)), 0)), REFUTED),
    ]);
    let length = "Cast(Shape(x, start=1, end=2), to=1)";
    let shares = "p = Mul(Softmax(s), Cast(keys, to=1))";
    padding(&[
        (&format!("y = Mul(ReduceMean(z, [1]), {length})"), PROVED),
        (&format!("y = Mul(Add(ReduceMean(z, [1]), 1.0), {length})"), OPEN),
        (&format!("{shares}; y = Div(p, ReduceSum(p, [2]))"), PROVED),
        (&format!("{shares}; y = Div(p, ReduceSum(p, [1]))"), OPEN),
        (&format!("y = {}", flip(&format!("CumSum({}, 1)", flip("z", 1)), 1)), PROVED),
        (&format!("y = {}", flip(&format!("CumSum({}, 1)", flip("x", 1)), 1)), OPEN),
    ]);
}

#[test]
fn bounded_padding_may_never_win() {
    let hidden = "Sub(1.0, f)";
    padding(&[
        ("y = ReduceMax(Add(Sigmoid(x), f), [1])", PROVED),
        ("y = ReduceMax(Add(Tanh(x), f), [1])", REFUTED),
        ("y = ArgMax(Where(Cast(f, to=9), Tanh(x), -1.0), axis=1)", PROVED),
        (&format!("y = ReduceMin(Add(x, Mul({hidden}, 10000.0)), [1])"), PROVED),
        (&format!("y = ReduceMin(Sub(x, Mul({hidden}, 10000.0)), [1])"), OPEN),
        ("y = Hardmax(Where(Cast(f, to=9), x, -10000.0), axis=1)", PROVED),
    ]);
}

#[test]
fn padding_that_may_be_blanked_is_no_alarm() {
    let conv = "Conv(Transpose(x, perm=[0, 2, 1]), w, pads=[2, 2])";
    padding(&[
        ("y = ReduceSum(Sub(x, Mul(x, Sub(1.0, f))), [1])", OPEN),
        ("y = ReduceMax(Where(Cast(f, to=9), x, Slice(x, [0], [1], [1])), [1])", OPEN),
        ("y = ReduceSum(Mul(Pad(x, [0, 0, 0, 0, 2, 0]), Pad(f, [0, 0, 0, 0, 2, 0])), [1])", OPEN),
        (&format!("y = Pad({conv}, [0, 0, 0, 0, 0, -2])"), OPEN),
        ("weight t: float32[64, 64]; y = MatMul(Gather(Gather(t, count), count, axis=1), x)", OPEN),
        ("weight t: float32[64, 64]; y = ReduceSum(Gather(t, Cast(z, to=7)), [1])", OPEN),
    ]);
}

#[test]
fn padding_must_not_turn_into_nan() {
    let hidden = "Mul(Sub(1.0, Mul(f, Cast(keys, to=1))), -3.0e38)";
    let twice = |scores: &str| format!("p = Softmax({scores}); y = MatMul(p, MatMul(p, x))");
    padding(&[
        (&twice(&format!("Add(s, {hidden})")), PROVED),
        (&twice(&format!("Add(Add(s, {hidden}), {hidden})")), OPEN),
        ("y = ReduceSum(Mul(MeanVarianceNormalization(z, axes=[2]), f), [1])", OPEN),
    ]);
    verdicts(
        "input x: float32[batch, tokens]; input mask: int64[batch, tokens]; f = Cast(mask, to=1)",
        "--padding tokens --mask mask",
        &[("z = Mul(x, f); y = ReduceSum(Mul(Div(z, Abs(z)), f), [1])", SHOWN)],
    );
}

#[test]
fn a_pool_assumes_a_full_window() {
    let pooled = "y = MaxPool(Transpose(x, perm=[0, 2, 1]), kernel_shape=[3], strides=[2])";
    let (_, json) = check(&format!("{PADDED}\n{pooled}"), "--padding tokens --mask mask");
    assert_eq!(
        json["independence"][0]["assumes"][1],
        "the real positions fill the first window of each pool"
    );
}

#[test]
fn sums_of_other_kinds_drop_zeros_too() {
    let states = "LSTM(Transpose(x, perm=[1, 0, 2]), lstm_w, lstm_r, _, Cast(ReduceSum(mask, [1], keepdims=0), to=6), hidden_size=2)";
    padding(&[
        ("y = Einsum(z, equation=\"btd->bd\")", PROVED),
        ("y = Einsum(x, equation=\"btd->bd\")", REFUTED),
        ("y = Einsum(z, x, x, equation=\"btd,bte,bte->bde\")", PROVED),
        ("y = Gather(CumSum(z, 1), -1, axis=1)", PROVED),
        ("y = Gather(CumSum(z, 1, exclusive=1), -1, axis=1)", OPEN),
        (&format!("y = ReduceSum({states}, [0])"), PROVED),
        ("y = ReduceSum(Mul(Exp(LogSoftmax(Where(Cast(f, to=9), x, -10000.0), axis=1)), x), [1])", PROVED),
        ("first, y = Split(x, Concat([1], Sub(Shape(x, start=1, end=2), 1), axis=0), axis=1)", PROVED),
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
        (&format!("y = If(Greater(ReduceSum(x, keepdims=0), 0.0), {branches})"), REFUTED),
        (&body("Tanh(h)"), PROVED),
        (&body("Tanh(h)").replace("Loop(3", "Loop(Gather(Shape(x), 0)"), SHOWN),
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
        ("y = Div(ReduceMean(z, [1]), ReduceMean(f, [1]))", PROVED),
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
fn a_causal_convolution_may_drop_its_tail() {
    let conv = "c = Conv(Transpose(x, perm=[0, 2, 1]), w, pads=[2, 2])";
    let spread = |operand: &str, pads: &str| {
        format!("y = ConvTranspose(Transpose({operand}, perm=[0, 2, 1]), w, strides=[2], pads={pads})")
    };
    padding(&[
        (&format!("{conv}; y = Slice(c, [0], [-2], [2])"), PROVED),
        (&format!("{conv}; y = Slice(c, [0], Shape(x, start=1, end=2), [2])"), PROVED),
        (&format!("{conv}; y = Slice(c, [1], [-1], [2])"), OPEN),
        (&spread("x", "[0, 1]"), PROVED),
        (&spread("z", "[0, 0]"), PROVED),
        (&spread("x", "[0, 0]"), REFUTED),
        ("y = ReduceSum(Slice(z, [0], [9999999999], [1], [2]), [1])", PROVED),
    ]);
}

#[test]
fn a_stored_mask_is_read() {
    let attend = |table: &str| {
        format!(
            "weight t: float32[3, 3]{table}; n = Shape(x, start=1, end=2)
            y = MatMul(Softmax(Add(s, Slice(Slice(t, [0], n, [0]), [0], n, [1]))), x)"
        )
    };
    padding(&[
        (&attend("{0.0, -10000.0, -10000.0, 0.0, 0.0, -10000.0, 0.0, 0.0, 0.0}"), PROVED),
        (&attend("{0.0, 0.0, -10000.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0}"), OPEN),
        (&attend("{0.0, 0.0, 0.0, -10000.0, 0.0, 0.0, -10000.0, -10000.0, 0.0}"), REFUTED),
        (&attend(""), OPEN),
    ]);
}

#[test]
fn a_query_may_be_left_without_a_key() {
    let masked = |scores: &str| format!("y = Softmax(Where(keys, {scores}, -10000.0))");
    padding(&[
        (&masked("Where(Greater(s, 0.0), s, -10000.0)"), OPEN),
        (&masked("Where(Less(Abs(Sub(Unsqueeze(count, [1]), count)), 3), s, -10000.0)"), PROVED),
        (
            &format!(
                "weight t: bool[64, 64]; n = Shape(s, start=1)\n{}",
                masked("Where(Slice(t, [0, 0], n), s, -10000.0)")
            ),
            PROVED,
        ),
        // The first of the `tokens + 1` queries sees nothing.
        ("r = Pad(s, [0, 1, 0, 0, 0, 0]); y = Softmax(Add(r, Trilu(Expand(-10000.0, Shape(r)))))", OPEN),
    ]);
}

#[test]
fn the_last_real_token_can_be_picked() {
    let prelude =
        "samples = Range(0, Gather(Shape(x), 0), 1); last = ArgMax(Mul(count, mask), axis=1, keepdims=0)";
    let flat =
        format!("{prelude}; y = Gather(Flatten(x, axis=2), Add(last, Mul(samples, Gather(Shape(x), 1))))");
    let paired =
        format!("{prelude}; y = GatherND(x, Concat(Unsqueeze(samples, [1]), Unsqueeze(last, [1]), axis=1))");
    for flags in ["--independent batch", "--padding tokens --mask mask"] {
        verdicts(PADDED, flags, &[(&flat, PROVED), (&paired, PROVED)]);
    }
    // A sample without tokens would read the one before it.
    let counted = flat.replace("Add(last", "Add(Sub(ReduceSum(mask, [1], keepdims=0), 1)");
    verdicts(PADDED, "--independent batch", &[(&counted, OPEN)]);
    padding(&[(&counted, PROVED), ("y, at = TopK(Where(Cast(f, to=9), x, -10000.0), [1], axis=1)", PROVED)]);
}

#[test]
fn writes_must_go_to_the_own_sample() {
    let own = "Unsqueeze(Range(0, Gather(Shape(x), 0), 1), [1])";
    batch(&[
        (&format!("y = ScatterND(x, {own}, Relu(x))"), PROVED),
        (
            &format!(
                "i = {own}; y = ScatterND(x, Concat(i, Mul(i, 0), axis=1), ReduceMax(x, [1], keepdims=0))"
            ),
            OPEN,
        ),
        (
            &format!(
                "i = {own}; y = ScatterND(x, Concat(i, Expand([2], Shape(i)), axis=1), ReduceMax(x, [1], keepdims=0))"
            ),
            PROVED,
        ),
        ("y = ScatterND(x, int64[1, 2]{0, 0}, [1.0])", SHOWN),
        ("y = ScatterElements(x, int64[1, 1]{0}, float32[1, 1]{1.0}, axis=1)", SHOWN),
    ]);
}

#[test]
fn tokens_may_be_shifted_to_the_right() {
    let shift = |indices: &str, updates: &str| {
        let cut = |value: &str, ends: &str| format!("Slice({value}, {ends}, [0])");
        let (indices, updates) = (cut("count", indices), cut("t", updates));
        format!("t = Transpose(x, perm=[1, 0, 2]); y = ScatterND(t, Unsqueeze({indices}, [1]), {updates})")
    };
    let (front, back) = ("[0], [-1]", "[1], [9999999999]");
    padding(&[(&shift(back, front), PROVED), (&shift(front, back), OPEN)]);
    let write = |at: i8| {
        format!("v = Slice(z, [0], [1], [1]); y = ScatterElements(x, Expand([{at}], Shape(v)), v, axis=1)")
    };
    padding(&[(&write(0), PROVED), (&write(-1), OPEN)]);
}

#[test]
fn indices_may_come_from_the_rest() {
    let pooled = "y, at = MaxPool(Unsqueeze(x, [1]), kernel_shape=[2])";
    batch(&[(&format!("{pooled}; output y"), PROVED), (&format!("{pooled}; output at"), REFUTED)]);
    let loss = |label: i8| {
        let labels = format!("Where(Cast(mask, to=9), ArgMax(x, axis=2, keepdims=0), {label})");
        format!("y = SoftmaxCrossEntropyLoss(Transpose(x, perm=[0, 2, 1]), {labels}, ignore_index=-100)")
    };
    padding(&[
        ("y = GatherElements(x, ArgMax(Neg(x), axis=1), axis=1)", REFUTED),
        (&loss(-100), PROVED),
        (&loss(0), OPEN),
    ]);
}

#[test]
fn joined_batches_can_be_parted_again() {
    let both = "both = Softmax(Concat(x, Neg(x), axis=0)); n = Shape(x, end=1)";
    batch(&[
        (&format!("{both}; a, b = Split(both, num_outputs=2); y = Sub(a, b)"), PROVED),
        (&format!("{both}; y = Slice(both, n, [9999999999], [0])"), PROVED),
        (&format!("{both}; y = Slice(both, [1], Add(n, 1), [0])"), SHOWN),
    ]);
}

#[test]
fn a_batch_is_found_where_it_hides() {
    verdicts(
        "input x: float32[batch, 6]; input o: optional(float32[batch, 6])",
        "--independent batch",
        &[("y = Softmax(OptionalGetElement(o), axis=0)", OPEN)],
    );
    batch(&[
        ("y = com.acme::Run([1.0], body={ a = Softmax(x, axis=0) })", OPEN),
        ("y = Einsum(MatMul(x, Transpose(x)), equation=\"ii->i\")", OPEN),
    ]);
}

#[test]
fn a_leak_is_followed_through_a_model() {
    let quantized = "q, scale, zero = DynamicQuantizeLinear(x); h = DequantizeLinear(q, scale, zero); weight m: float32[4, 4]";
    let causal = "LessOrEqual(count, Unsqueeze(count, [1]))";
    let scores = "MatMul(h, Transpose(h, perm=[0, 2, 1]))";
    for flags in ["--independent batch", "--padding tokens --mask mask"] {
        verdicts(
            PADDED,
            flags,
            &[
                (
                    &format!(
                        "{quantized}; y = MatMul(Softmax(Where(And(keys, {causal}), {scores}, -10000.0)), h)"
                    ),
                    REFUTED,
                ),
                (&format!("{quantized}; y = Add(h, MatMul(Floor(h), m))"), REFUTED),
                (&format!("{quantized}; y = Add(h, Floor(h))"), OPEN),
            ],
        );
    }
    padding(&[("y = Sub(ReduceSum(x, [1]), ReduceSum(Mul(x, Sub(1.0, f)), [1]))", OPEN)]);
}

#[test]
fn masks_of_exports_are_seen_through() {
    let causal =
        "t = Mul(Trilu(Expand(-3.0e38, Shape(s)), 1), Cast(Greater(count, Unsqueeze(count, [1])), to=1))";
    let (keys, attend) = ("Cast(keys, to=1)", |scores: &str| format!("y = MatMul(Softmax({scores}), x)"));
    padding(&[
        (
            &format!(
                "{causal}; {}",
                attend(&format!("Add(s, Where(Equal(Add(t, {keys}), 0.0), -3.0e38, t))"))
            ),
            PROVED,
        ),
        (&attend(&format!("Add(s, Mul(Sub(1.0, MatMul(f, {keys})), -10000.0))")), PROVED),
        (&attend(&format!("Div(Add(s, Mul(Sub(1.0, {keys}), -10000.0)), 16.0)")), PROVED),
        ("y = ReduceMax(Mul(Log(Add(Relu(x), 1.0)), f), [1])", PROVED),
        ("y = ReduceMax(Mul(Add(Cos(x), 1.0), f), [1])", PROVED),
        ("y = ReverseSequence(x, ReduceSum(mask, [1], keepdims=0), batch_axis=0, time_axis=1)", PROVED),
        ("y = Resize(x, _, [1.0, 2.0, 1.0])", PROVED),
        ("y = GlobalAveragePool(x)", PROVED),
        ("y = Pad(z, [0, 0, 0, 0, 1, 0], mode=\"edge\")", REFUTED),
    ]);
}

#[test]
fn a_small_model_is_run_where_the_rules_end() {
    let inputs = "input x: float32[batch, tokens]; input mask: int64[batch, tokens]";
    let conv = |taps: &str| format!("y = Conv(Unsqueeze(x, [1]), float32[1, 1, 3]{{{taps}}}, pads=[1, 1])");
    verdicts(
        inputs,
        "--padding tokens --mask mask",
        &[
            ("y = Slice(x, [-2], [9999999999], [1])", SHOWN),
            ("y = Concat(x, Slice(x, [0], [1], [1]), axis=1)", SHOWN),
            ("y = Greater(x, ReduceMean(x, [1]))", REFUTED),
            ("y = ReduceMax(Mul(x, Cast(mask, to=1)), [1])", REFUTED),
            (&conv("1.0, 2.0, 3.0"), REFUTED),
            (&conv("1.0, 2.0, 0.0"), OPEN),
        ],
    );
    batch(&[
        ("y = Transpose(Reshape(x, [6, -1]))", SHOWN),
        ("y = If(Equal(Shape(x, end=1), 1), then_branch={ a = Relu(x) }, else_branch={ b = Neg(x) })", SHOWN),
        ("y = Reshape(Transpose(x), [-1])", OPEN),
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
