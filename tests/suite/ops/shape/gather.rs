//! Reading by index.

use crate::support::rows::{computes, gives, needs, refuses};

#[test]
fn gather_puts_the_indices_in_place_of_an_axis() {
    gives(&[
        ("Gather(float32[99, 8], int64[n, m])", "float32[n, m, 8]"),
        ("Gather(float32[n, 3, m], -1, axis=-2)", "float32[n, m]"),
        ("Gather(float32[0, 3], [])", "float32[0, 3]"),
    ]);
    computes(&[("Gather(s, [-1, 0, 0])", "[m, n, n]")]);
    refuses(&[
        ("Gather(float32[3], 3)", "has the index 3 for an axis of size 3"),
        ("Gather(float32[3], [0, -4])", "has the index -4"),
        ("Gather(float32[0, 3], [5], axis=1)", "index-out-of-range"),
        ("Gather(float32[0], int64[2])", "an empty axis"),
        ("Gather(float32[], 0)", "bad-axis"),
    ]);
}

#[test]
fn positions_into_a_table_limit_the_length() {
    let lookup =
        |indices: &str| format!("p = Range(0, Size(int8[n]), 1); Gather(float32[512, 8], {indices})");
    needs(&[
        (&lookup("p"), "n <= 512"),
        (&lookup("Add(p, 2)"), "n <= 510"),
        (&lookup("Div(p, 2)"), "n <= 1024"),
        (&lookup("Min(p, 511)"), ""),
        (&lookup("Cast(Expand(p, [4, 1]), to=int32)"), "n <= 512"),
        (&lookup("Add(Sub(Unsqueeze(p, [1]), p), 255)"), "n <= 257"),
        (&lookup("CumSum(Expand(1, Shape(p)), 0)"), "n <= 511"),
        ("Gather(float32[n], 4)", "n >= 5"),
    ]);
}

#[test]
fn gather_elements_has_the_shape_of_its_indices() {
    gives(&[("GatherElements(float32[n, 9], int64[n, 2], axis=1)", "float32[n, 2]")]);
    needs(&[("GatherElements(float32[4, 9], int64[n, 2], axis=1)", "n <= 4")]);
    computes(&[("GatherElements(int64[2, 2]{1, 2, 3, 4}, int64[2, 1]{1, -2}, axis=1)", "[2, 3]")]);
    refuses(&[
        ("GatherElements(float32[2, 3], int64[2])", "rank-mismatch"),
        ("GatherElements(float32[2], [2])", "index-out-of-range"),
    ]);
}

#[test]
fn gather_nd_replaces_leading_axes() {
    gives(&[
        ("GatherND(float32[4, 5, n], int64[m, 2])", "float32[m, n]"),
        ("GatherND(float32[b, 5, n], int64[b, m, 1], batch_dims=1)", "float32[b, m, n]"),
        ("GatherND(float32[4, 5], int64[2, k])", "float32[...]"),
    ]);
    computes(&[("GatherND(int64[2, 2]{1, 2, 3, 4}, int64[2, 2]{1, 0, 0, -1})", "[3, 2]")]);
    refuses(&[
        ("GatherND(float32[4], int64[1, 2])", "has 2 coordinates for 1 axes"),
        ("GatherND(float32[4, 2], int64[1, 2]{3, 2})", "has the index 2"),
        ("GatherND(float32[2, 5], int64[3, 1], batch_dims=1)", "batch axes"),
        ("GatherND(float32[2], int64[2, 1], batch_dims=1)", "bad-attribute"),
    ]);
}

#[test]
fn indices_of_empty_slices_are_not_looked_at() {
    gives(&[("GatherND(int8[0, 3, 0], int64[2, 1]{0, 0})", "int8[2, 3, 0]")]);
    refuses(&[("GatherND(int8[0, 3], int64[2, 1]{0, 0})", "index-out-of-range")]);
}
