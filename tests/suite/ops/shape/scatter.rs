//! Writing by index.

use crate::support::rows::{computes, gives, refuses};

#[test]
fn scatter_elements_needs_an_update_for_each_index() {
    gives(&[
        ("ScatterElements(int8[n, 9], int64[n, 2], int8[n, 2], axis=1)", "int8[n, 9]"),
        ("opset 9; Scatter(int8[n], int32[2], int8[2])", "int8[n]"),
    ]);
    refuses(&[
        ("ScatterElements(int8[9], int64[2], int8[3])", "the updates"),
        ("ScatterElements(int8[2], [2], int8[1])", "index-out-of-range"),
        ("ScatterElements(int8[2, 9], int64[3, 1], int8[3, 1], axis=1)", "cannot index"),
    ]);
}

#[test]
fn scatter_nd_needs_a_slice_for_each_row() {
    gives(&[("ScatterND(int8[4, n], int64[m, 1], int8[m, n])", "int8[4, n]")]);
    refuses(&[
        ("ScatterND(int8[4, 3], int64[2, 1], int8[2, 2])", "needs [2, 3] for the updates"),
        ("ScatterND(int8[4], int64[1, 1]{4}, int8[1])", "index-out-of-range"),
        ("ScatterND(int8[4], int64[1, 2], int8[1])", "has 2 coordinates"),
    ]);
}

#[test]
fn a_size_is_overwritten_only_where_the_result_is_certain() {
    computes(&[
        ("ScatterND(s, int64[1, 1]{-1}, [7])", "[n, 7]"),
        ("ScatterElements(s, [0], [7])", "[7, m]"),
        ("ScatterElements(s, [0, 0], [7, 8])", "[~, ~]"),
        (r#"ScatterElements(s, [0], [7], reduction="add")"#, "[~, ~]"),
    ]);
}
