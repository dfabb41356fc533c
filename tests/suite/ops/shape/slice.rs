//! Step, Slice and Split.

use crate::support::rows::{computes, gives, lays_out, needs, refuses, warns};

#[test]
fn step_rounds_up_and_multiplies_strides() {
    gives(&[
        ("Step(int8[1, 2, 4], axes=[1, 2], steps=[2, 3])", "int8[1, 1, 2]"),
        ("migraphx::Step(int8[n, m], axes=[-1], steps=[2])", "int8[n, (m + 1) // 2]"),
        ("opset 7; Step(int8[n, 0], axes=[0, 1], steps=[1, 2])", "int8[n, 0]"),
    ]);
    lays_out(&[
        ("input x: int8[1, 2, 4]; Step(x, axes=[1, 2], steps=[2, 3])", "[8, 8, 3] + 0 of x"),
        ("input x: int8[n, m]; Step(Transpose(x), axes=[-1], steps=[3])", "[1, 3*m] + 0 of x"),
    ]);
}

#[test]
fn step_refuses_bad_lists() {
    refuses(&[
        ("Step(int8[4, 4], axes=[0, 1], steps=[2])", "has 2 axes but 1 steps"),
        ("Step(int8[4], axes=[1], steps=[2])", "out of range"),
        ("Step(int8[4], axes=[-2], steps=[2])", "out of range"),
        ("Step(int8[4], axes=[0, -1], steps=[2, 2])", "lists axis 0 twice"),
        ("Step(int8[4], axes=[0], steps=[0])", "needs steps of at least 1"),
        ("Step(int8[4], axes=[0], steps=[-1])", "needs steps of at least 1"),
        ("Step(int8[4], axes=[0])", "lacks the attribute `steps`"),
    ]);
}

#[test]
fn slice_clamps_its_bounds() {
    gives(&[
        ("opset 9; Slice(int8[9, n], starts=[2], ends=[-1])", "int8[6, n]"),
        ("Slice(int8[n], [0], [512])", "int8[min(n, 512)]"),
        ("Slice(int8[n], [1], [9223372036854775807])", "int8[n - 1]"),
        ("Slice(int8[n], [-1], [2147483647])", "int8[1]"),
        ("Slice(int8[3, n], [0], [9223372036854775807], [-1], [2])", "int8[3, (n + 1) // 2]"),
        ("Slice(int8[5], [4], [2])", "int8[0]"),
        ("Slice(int8[512], [0], Shape(int8[n]))", "int8[min(n, 512)]"),
    ]);
}

#[test]
fn slice_goes_backwards() {
    gives(&[
        ("Slice(int8[n], [-1], [-9223372036854775808], [0], [-1])", "int8[n]"),
        ("Slice(int8[5], [9], [0], [0], [-3])", "int8[2]"),
        ("Slice(int8[5], [-9], [-9], [0], [-1])", "int8[1]"),
        ("Slice(int8[0], [-1], [-9], [0], [-1])", "int8[0]"),
        ("Slice(int8[5], [-1], [9223372036854775807], [0], [-1])", "int8[0]"),
    ]);
    warns(&[("Slice(int8[5], [-1], [9223372036854775807], [0], [-1])", "runtimes-differ")]);
    computes(&[("Slice(s, [-1], [-9], [0], [-1])", "[m, n]")]);
}

#[test]
fn slice_is_a_view_with_an_offset() {
    lays_out(&[
        ("input x: int8[4, 6]; Slice(x, [1, 2], [4, 6], [0, 1], [2, 3])", "[12, 3] + 8 of x"),
        ("input x: int8[n, 6]; Slice(x, [-1], [-9223372036854775808], [0], [-1])", "[-6, 1] + 6*n - 6 of x"),
    ]);
}

#[test]
fn slice_with_fed_operands_keeps_the_rest() {
    gives(&[
        ("Slice(int8[n, 5], int64[1], int64[1], [1])", "int8[n, ~]"),
        ("Slice(int8[n, 5], [0], [1], int64[1])", "int8[~, ~]"),
    ]);
}

#[test]
fn slice_refuses_bad_lists() {
    refuses(&[
        ("Slice(int8[5], [0], [5], [0], [0])", "has a step of 0"),
        ("Slice(int8[5, 5], [0, 0], [5])", "as many starts as ends"),
        ("Slice(int8[5], [0], [5], [1])", "bad-axis"),
        ("Slice(int8[5], [0, 0], [5, 5], [0, 0])", "twice"),
        ("opset 9; Slice(int8[5], starts=[0])", "lacks its starts or ends"),
    ]);
}

#[test]
fn split_into_listed_parts() {
    gives(&[
        ("a, b = Split(int8[n, 5], [2, 3], axis=-1)", "int8[n, 2], int8[n, 3]"),
        ("opset 11; a, b = Split(int8[5], split=[5, 0])", "int8[5], int8[0]"),
        ("a, b = Split(int8[n, 5], int64[2], axis=1)", "int8[n, ~], int8[n, ~]"),
    ]);
    lays_out(&[("input x: int8[n, 5]; a, out = Split(x, [2, 3], axis=1)", "[5, 1] + 2 of x")]);
    needs(&[("a, b = Split(int8[n], [2, 3])", "n == 5")]);
    refuses(&[
        ("a, b = Split(int8[5], [2, 2])", "cannot cut 5 into [2, 2]"),
        ("a, b = Split(int8[5], [6, -1])", "cannot cut 5"),
        ("a, b = Split(int8[5], [5])", "has 2 outputs"),
    ]);
}

#[test]
fn split_into_equal_parts() {
    gives(&[
        ("a, b = Split(int8[n], num_outputs=2)", "int8[(n + 1) // 2], int8[n - (n + 1) // 2]"),
        ("a, b, c = Split(int8[4], num_outputs=3)", "int8[2], int8[2], int8[0]"),
    ]);
    needs(&[("opset 13; a, b = Split(int8[n])", "n % 2 == 0")]);
    refuses(&[
        ("opset 13; a, b = Split(int8[5])", "cannot cut 5 into 2 equal parts"),
        ("a, b, c, d = Split(int8[5], num_outputs=4)", "cannot cut 5 into 4 equal parts"),
        ("a, b = Split(int8[6], num_outputs=3)", "`num_outputs` is 3"),
    ]);
}
