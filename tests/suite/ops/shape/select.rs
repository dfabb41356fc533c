//! Operators whose sizes the data may decide.

use crate::support::infer;
use crate::support::rows::{computes, gives, needs, refuses, warns};

#[test]
fn top_k_takes_no_more_than_there_is() {
    gives(&[
        ("v, i = TopK(float32[n, 9], [4])", "float32[n, 4], int64[n, 4]"),
        ("opset 9; v, i = TopK(float32[9, n], k=4, axis=0)", "float32[4, n], int64[4, n]"),
        ("v, i = TopK(float32[9], [0])", "float32[0], int64[0]"),
    ]);
    needs(&[("v, i = TopK(float32[n], [4])", "n >= 4")]);
    refuses(&[
        ("v, i = TopK(float32[3], [4])", "cannot take 4 of the 3 elements"),
        ("v, i = TopK(float32[3], [1, 1])", "needs one element"),
    ]);
}

#[test]
fn a_size_from_data_is_one_bounded_symbol() {
    let rows = [
        ("v, i = TopK(float32[9], int64[1])", "float32[topk0], int64[topk0]", "topk0", 9),
        ("Transpose(NonZero(bool[2, 3]))", "int64[nonzero0, 2]", "nonzero0", 6),
        ("Compress(int8[n, 5], bool[4], axis=1)", "int8[n, compress0]", "compress0", 4),
        ("Compress(int8[2, 3], bool[9])", "int8[compress0]", "compress0", 6),
        ("Unique(int8[4, n], axis=0)", "int8[unique0, n]", "unique0", 4),
        (
            "y, first, back, counts = Unique(int8[2, 3])",
            "int8[unique0], int64[unique0], int64[6], int64[unique0]",
            "unique0",
            6,
        ),
    ];
    for (graph, types, symbol, most) in rows {
        let report = infer(graph);
        assert_eq!(report.outputs(), types);
        assert_eq!(report.json["symbols"][symbol]["max"], most, "{graph}");
    }
}

#[test]
fn known_masks_are_counted() {
    gives(&[
        ("Compress(int8[n, 3], [true, false, true], axis=1)", "int8[n, 2]"),
        ("NonZero(Expand(1, Shape(int8[n])))", "int64[1, n]"),
    ]);
    computes(&[("NonZero(int64[2, 2]{0, 5, 7, 0})", "[0, 1, 1, 0]")]);
}

#[test]
fn non_zero_of_a_scalar_has_no_rows() {
    gives(&[("NonZero(bool[])", "int64[0, ~]")]);
    warns(&[("NonZero(bool[])", "runtimes-differ")]);
}

#[test]
fn bad_axes_and_masks_are_refused() {
    refuses(&[("Unique(int8[2], axis=1)", "bad-axis")]);
}

#[test]
fn the_same_selection_twice_has_one_size() {
    let both = |second: &str| {
        let graph = format!("input m: bool[n, n]; a = NonZero(m); b = {second}; output a; output b");
        crate::support::types(&graph).replace("int64[2, nonzero0], ", "")
    };
    assert_eq!(both("NonZero(m)"), "int64[2, nonzero0]");
    assert_eq!(both("NonZero(Expand(m, Shape(m)))"), "int64[2, nonzero0]");
    assert_eq!(both("NonZero(Not(m))"), "int64[2, nonzero1]");
    assert_eq!(both("NonZero(Slice(m, [1], [99]))"), "int64[2, nonzero1]");
    let unique = "input x: int8[n, n]; a = Unique(x, axis=0); b = Unique(x, axis=1); output a; output b";
    assert_eq!(crate::support::types(unique), "int8[unique0, n], int8[n, unique1]");
}
