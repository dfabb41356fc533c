//! Reshape and Flatten.

use crate::support::rows::{gives, lays_out, needs, refuses, warns};

#[test]
fn zero_copies_and_minus_one_takes_the_rest() {
    gives(&[
        ("Reshape(int8[n, m, 12], [0, 0, 3, -1])", "int8[n, m, 3, 4]"),
        ("Reshape(int8[n, m, 12], [-1, 4])", "int8[3*n*m, 4]"),
        ("Reshape(int8[1, 1], [])", "int8[]"),
        ("Reshape(int8[...], [2, -1])", "int8[2, ~]"),
        ("opset 4; Reshape(int8[2, 3], shape=[-1])", "int8[6]"),
    ]);
}

#[test]
fn the_element_count_must_stay() {
    needs(&[("Reshape(int8[n], [-1, 4])", "n % 4 == 0"), ("Reshape(int8[n, 3], [2, 6])", "n == 4")]);
    refuses(&[
        ("Reshape(int8[2, 3], [5])", "cannot make [5] of [2, 3]"),
        ("Reshape(int8[2, 3], [4, -1])", "shape-mismatch"),
        ("Reshape(int8[2, 3], [-1, -1])", "bad-value"),
        ("Reshape(int8[2, 3], [-2, 3])", "bad-value"),
        ("Reshape(int8[6], [6, 0])", "shape-mismatch"),
    ]);
}

#[test]
fn an_empty_tensor_leaves_no_rest_beside_a_zero() {
    gives(&[
        ("Reshape(int8[0, 3], [-1, 2])", "int8[0, 2]"),
        ("Reshape(int8[0, 3], [-1, 0])", "int8[0, 3]"),
        ("Reshape(int8[3, 0], [0, 5], allowzero=1)", "int8[0, 5]"),
    ]);
    refuses(&[
        ("Reshape(int8[0, 3], [0, -1])", "shape-mismatch"),
        ("Reshape(int8[2, 3], [0, -1], allowzero=1)", "shape-mismatch"),
    ]);
    warns(&[("Reshape(int8[0, 3], [0, -1], allowzero=1)", "runtimes-differ")]);
}

#[test]
fn a_fed_target_keeps_what_the_count_decides() {
    gives(&[
        ("Reshape(int8[n, 3], int64[1])", "int8[3*n]"),
        ("Reshape(int8[n, 3], int64[2])", "int8[~, ~]"),
        ("Reshape(int8[n, 3], int64[k])", "int8[...]"),
    ]);
}

#[test]
fn it_is_a_view_unless_the_strides_forbid() {
    lays_out(&[
        ("input x: int8[n, 6]; Reshape(x, [-1, 2])", "[2, 1] + 0 of x"),
        ("input x: int8[4, 6]; Reshape(Transpose(x), [2, 3, 4])", "[3, 1, 6] + 0 of x"),
        ("input x: int8[4, 6]; Reshape(Transpose(x), [-1])", "[1] + 0"),
        ("input x: int8[4, 6]; Flatten(Slice(x, [2], [4]), axis=0)", "[12, 1] + 12 of x"),
    ]);
}

#[test]
fn flatten_gives_a_matrix() {
    gives(&[
        ("Flatten(int8[n, 3, m])", "int8[n, 3*m]"),
        ("Flatten(int8[n, 3], axis=0)", "int8[1, 3*n]"),
        ("Flatten(int8[n, 3], axis=2)", "int8[3*n, 1]"),
        ("Flatten(int8[n, 3, 2], axis=-1)", "int8[3*n, 2]"),
        ("Flatten(int8[...], axis=0)", "int8[1, ~]"),
    ]);
    refuses(&[("Flatten(int8[2, 3], axis=3)", "bad-axis")]);
}

#[test]
fn allowzero_finds_the_size_past_a_zero_that_both_shapes_have() {
    gives(&[("Reshape(int8[0, 6], [0, -1, 2], allowzero=1)", "int8[0, 3, 2]")]);
    refuses(&[
        ("Reshape(int8[0, 6], [0, -1, 2])", "cannot make"),
        ("Reshape(int8[0, 6], [0, -1, 4], allowzero=1)", "cannot make"),
    ]);
}
