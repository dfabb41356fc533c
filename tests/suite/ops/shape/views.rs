//! Identity, Transpose, Squeeze, Unsqueeze and Expand.

use crate::support::rows::{computes, gives, lays_out, needs, refuses};

#[test]
fn identity_passes_on_any_value() {
    gives(&[("Identity(sequence(int8[2]))", "sequence(int8[2])")]);
    lays_out(&[("input x: int8[2, 3]; Identity(Transpose(x))", "[1, 3] + 0 of x")]);
}

#[test]
fn transpose_permutes_sizes_and_strides() {
    gives(&[
        ("Transpose(int8[a, b, c])", "int8[c, b, a]"),
        ("Transpose(int8[a, b, c], perm=[1, 2, 0])", "int8[b, c, a]"),
        ("Transpose(int8[...], perm=[1, 0])", "int8[~, ~]"),
    ]);
    lays_out(&[("input x: int8[a, b, 4]; Transpose(x, perm=[1, 2, 0])", "[4, 1, 4*b] + 0 of x")]);
    computes(&[("Transpose(int64[2, 2]{1, 2, 3, 4})", "[1, 3, 2, 4]")]);
    refuses(&[
        ("Transpose(int8[2, 3], perm=[0])", "cannot order 2 axes as [0]"),
        ("Transpose(int8[2, 3], perm=[1, 1])", "lists axis 1 twice"),
    ]);
}

#[test]
fn squeeze_drops_axes_of_size_one() {
    gives(&[
        ("Squeeze(int8[1, n, 1], [-1, 0])", "int8[n]"),
        ("opset 11; Squeeze(int8[1, n, 1], axes=[0])", "int8[n, 1]"),
        ("Squeeze(int8[1, 3, 1])", "int8[3]"),
        ("Squeeze(int8[1, 3], [0, -2])", "int8[3]"),
        ("Squeeze(int8[1, 3], int64[1])", "int8[3]"),
    ]);
    needs(&[("Squeeze(int8[n, 3], [0])", "n == 1")]);
    refuses(&[
        ("Squeeze(int8[2, 3], [1])", "cannot drop axis 1, of size 3"),
        ("Squeeze(int8[1], [1])", "bad-axis"),
    ]);
}

#[test]
fn squeeze_without_axes_has_no_rank_if_a_size_may_be_one() {
    gives(&[("Squeeze(int8[n, 3])", "int8[...]"), ("Squeeze(int8[1, 3], [])", "int8[...]")]);
}

#[test]
fn unsqueeze_counts_axes_in_the_output() {
    gives(&[
        ("Unsqueeze(int8[n, 3], [-1, 0])", "int8[1, n, 3, 1]"),
        ("opset 11; Unsqueeze(int8[], axes=[0])", "int8[1]"),
        ("Unsqueeze(int8[3], int64[1])", "int8[~, ~]"),
    ]);
    refuses(&[
        ("Unsqueeze(int8[3], [2])", "bad-axis"),
        ("Unsqueeze(int8[3], [0, -3])", "twice"),
        ("Unsqueeze(int8[3])", "lacks its axes"),
    ]);
}

#[test]
fn expand_broadcasts_both_ways() {
    gives(&[
        ("Expand(int8[3, 1, 1], [2, 3, 4, 5])", "int8[2, 3, 4, 5]"),
        ("Expand(int8[n, 3, 1], [1, 4])", "int8[n, 3, 4]"),
        ("Expand(int8[], Shape(int8[n, m]))", "int8[n, m]"),
        ("Expand(int8[n], [])", "int8[n]"),
        ("Expand(int8[1], [0])", "int8[0]"),
        ("Expand(int8[3, 1], int64[2])", "int8[3, ~]"),
    ]);
    needs(&[("Expand(int8[n], [4])", "n == 1 or n == 4")]);
    refuses(&[
        ("Expand(int8[3, 2], [3, 4])", "cannot broadcast [3, 2] with [3, 4]"),
        ("Expand(int8[1], [-1])", "cannot make an axis of size -1"),
    ]);
}

#[test]
fn expand_has_stride_zero_where_it_repeats() {
    lays_out(&[
        ("input x: int8[3, 1, 1]; Expand(x, [2, 3, 4, 5])", "[0, 1, 0, 0] + 0 of x"),
        ("input x: int8[]; Expand(x, [2, 3])", "[0, 0] + 0 of x"),
        ("input x: int8[n, 1, 4]; Expand(x, Shape(int8[n, m, 4]))", "[4, 0, 1] + 0 of x"),
        ("input x: int8[2, 6]; Expand(Slice(x, [1], [6], [1], [2]), [5, 1, 1])", "[0, 6, 2] + 1 of x"),
    ]);
}
