//! Operators that broadcast their inputs.

use crate::support::rows::{check_rows, gives, needs, outcome, refuses};

#[test]
fn every_binary_operator_broadcasts() {
    let families = [
        ("Add Sub Mul Div Mod Pow Min Max Sum Mean", "float32", "float32"),
        ("Equal Less LessOrEqual Greater GreaterOrEqual", "int32", "bool"),
        ("And Or Xor", "bool", "bool"),
        ("BitwiseAnd BitwiseOr BitwiseXor", "uint8", "uint8"),
    ];
    for (operators, from, to) in families {
        for op in operators.split(' ') {
            gives(&[(&format!("{op}({from}[n, 1, 4], {from}[m, 1])"), &format!("{to}[n, m, 4]"))]);
            refuses(&[(&format!("{op}({from}[2, 3], {from}[2])"), "cannot broadcast [2, 3] with [2]")]);
        }
    }
}

#[test]
fn broadcasting_is_neither_equality_nor_max() {
    gives(&[
        ("Add(float32[n], float32[4])", "float32[4]"),
        ("Add(float32[0], float32[1])", "float32[0]"),
        ("Add(float32[n], float32[m])", "float32[max(n, m)]"),
        ("Add(float32[], float32[])", "float32[]"),
        ("Add(float32[...], float32[2])", "float32[...]"),
    ]);
    needs(&[("Add(float32[n], float32[4])", "n == 1 or n == 4"), ("Add(float32[n], float32[n])", "")]);
    refuses(&[("Add(float32[0], float32[2])", "shape-mismatch")]);
}

#[test]
fn the_cheapest_kernel_is_named() {
    let class =
        |graph: &str| outcome(graph, |report| report.json["graph"]["nodes"][0]["broadcast"].to_string());
    let rows = [
        ("Add(float32[n, 3], float32[n, 3])", "none"),
        ("Add(float32[1, 1], float32[n, 3])", "left_scalar"),
        ("Add(float32[n, 3], float32[])", "right_scalar"),
        ("Add(float32[1, 3, h, w], float32[3, 1, 1])", "right_per_channel_batch1"),
        ("Add(float32[n, 3, h, w], float32[3, 1, 1])", "right_per_channel_batch_n"),
        ("Add(float32[n, 1], float32[3])", "general"),
        ("Add(float32[2, 3], float32[n])", "general"),
    ];
    check_rows(&rows, class, |actual, expected| actual.trim_matches('"') == expected);
}

#[test]
fn variadic_operators_take_one_input_or_many() {
    gives(&[
        ("Max(int64[n])", "int64[n]"),
        ("Sum(float32[a, 1, 1], float32[b, 1], float32[c])", "float32[a, b, c]"),
    ]);
}

#[test]
fn old_opsets_line_up_the_second_input_with_an_axis() {
    gives(&[("opset 6; Add(float32[n, 3, 5], float32[3], broadcast=1, axis=1)", "float32[n, 3, 5]")]);
}

#[test]
fn pow_keeps_the_dtype_of_its_base() {
    gives(&[("Pow(float16[n], int64[])", "float16[n]")]);
}

#[test]
fn bit_shift_needs_a_direction() {
    gives(&[(r#"BitShift(uint8[n, 1], uint8[2], direction="LEFT")"#, "uint8[n, 2]")]);
    refuses(&[
        ("BitShift(uint8[2], uint8[2])", "lacks the attribute `direction`"),
        (r#"BitShift(uint8[2], uint8[2], direction="UP")"#, "none of LEFT, RIGHT"),
    ]);
}

#[test]
fn clip_takes_single_limits() {
    gives(&[
        ("Clip(float32[n, 3], _, 6.0)", "float32[n, 3]"),
        ("opset 6; Clip(float32[n], min=0.0)", "float32[n]"),
    ]);
    refuses(&[("Clip(float32[2], float32[2])", "needs one element in input 1")]);
}

#[test]
fn prelu_broadcasts_only_its_slope() {
    gives(&[
        ("PRelu(float32[n, 3, h], float32[3, 1])", "float32[n, 3, h]"),
        ("opset 6; PRelu(float32[n, 3, 5], float32[3])", "float32[n, 3, 5]"),
    ]);
    refuses(&[("PRelu(float32[4, 3], float32[2, 3])", "cannot broadcast the slope [2, 3] to [4, 3]")]);
}

#[test]
fn where_broadcasts_all_three() {
    gives(&[("Where(bool[a, 1, 1], int8[b, 1], int8[c])", "int8[a, b, c]")]);
    refuses(&[
        ("Where(bool[2], int8[3], int8[])", "shape-mismatch"),
        ("Where(int8[2], int8[2], int8[2])", "takes bool as input 0"),
    ]);
}
