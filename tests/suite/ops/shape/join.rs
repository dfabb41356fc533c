//! Concat, Tile and Pad.

use crate::support::rows::{computes, gives, needs, refuses};

#[test]
fn concat_adds_one_axis_and_ties_the_others() {
    gives(&[
        ("Concat(int8[b, n], int8[b, m], int8[b, 1], axis=-1)", "int8[b, n + m + 1]"),
        ("Concat(int8[...], int8[b, 2], axis=1)", "int8[b, ~]"),
        ("opset 1; Concat(int8[2, 3], int8[2, 3])", "int8[2, 6]"),
    ]);
    needs(&[("Concat(int8[n, 2], int8[3, 2], axis=1)", "n == 3")]);
    computes(&[("Concat(Unsqueeze(s, [1]), int64[2, 1]{7, 8}, axis=1)", "[n, 7, m, 8]")]);
    refuses(&[
        ("Concat(int8[2, 3], int8[2, 4], axis=0)", "cannot join [2, 3] and [2, 4] along axis 0"),
        ("Concat(int8[0, 3], int8[2, 4], axis=0)", "shape-mismatch"),
        ("Concat(int8[2], int8[2, 1], axis=0)", "rank-mismatch"),
        ("Concat(int8[2], uint8[2], axis=0)", "dtype-mismatch"),
        ("Concat(int8[2], axis=1)", "bad-axis"),
        ("Concat(int8[2])", "lacks the attribute `axis`"),
    ]);
}

#[test]
fn tile_multiplies() {
    gives(&[
        ("Tile(int8[n, 3], [2, 0])", "int8[2*n, 0]"),
        ("Tile(int8[3], Shape(int8[n]))", "int8[3*n]"),
        ("Tile(int8[n, 3], int64[k])", "int8[~, ~]"),
    ]);
    computes(&[("Tile(s, [2])", "[n, m, n, m]")]);
    refuses(&[("Tile(int8[2, 3], [2])", "rank-mismatch"), ("Tile(int8[2], [-1])", "bad-value")]);
}

#[test]
fn pad_adds_and_crops() {
    gives(&[
        ("Pad(int8[n, 3], [1, 0, 2, -1])", "int8[n + 3, 2]"),
        ("Pad(int8[n, 3], [1, 1], _, [-1])", "int8[n, 5]"),
        ("opset 2; Pad(float32[n], pads=[1, 1])", "float32[n + 2]"),
        ("opset 1; Pad(float32[n], paddings=[1, 1])", "float32[n + 2]"),
        ("Pad(int8[n, 3], int64[2], _, [1])", "int8[n, ~]"),
        ("Pad(int8[3], [-4, 2])", "int8[1]"),
    ]);
    computes(&[("Pad(s, [1, 1], 7)", "[7, n, m, 7]"), ("Pad(s, [-1, 1])", "[m, 0]")]);
    refuses(&[
        ("Pad(int8[3], [-2, -2])", "cannot pad 3 by -2 and -2"),
        ("Pad(int8[3, 3], [1, 1])", "needs 4 amounts"),
        (r#"Pad(int8[3], [1, 1], mode="mirror")"#, "bad-attribute"),
    ]);
}

#[test]
fn pad_repeats_only_what_is_there() {
    needs(&[
        (r#"Pad(int8[n], [3, 1], mode="reflect")"#, "n >= 4"),
        (r#"Pad(int8[n], [7, 7], mode="wrap")"#, ""),
        (r#"Pad(int8[n], [-2, 1], mode="edge")"#, "n >= 3"),
    ]);
    gives(&[(r#"Pad(int8[0, 2], [0, 3, 0, 0], mode="reflect")"#, "int8[0, 5]")]);
    refuses(&[
        (r#"Pad(int8[1], [1, 0], mode="reflect")"#, "shape-mismatch"),
        (r#"Pad(int8[0], [1, 0], mode="edge")"#, "shape-mismatch"),
    ]);
}

#[test]
fn an_empty_result_needs_nothing_to_reflect() {
    gives(&[(r#"Pad(int8[0], [-1, 1], mode="reflect")"#, "int8[0]")]);
}
