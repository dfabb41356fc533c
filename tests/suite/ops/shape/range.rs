//! Range, on constants, sizes and floats.

use crate::support::rows::{computes, gives, refuses, warns};

#[test]
fn the_length_is_rounded_up() {
    gives(&[
        ("Range(3, 9, 3)", "int64[2]"),
        ("Range(3, 10, 3)", "int64[3]"),
        ("Range(10, 4, -2)", "int64[3]"),
        ("Range(int32[]{-1}, int32[1]{2}, int32[]{1})", "int32[3]"),
    ]);
    computes(&[("Range(10, 4, -2)", "[10, 8, 6]"), ("Range(n, Add(n, 2), 1)", "[n, n + 1]")]);
}

#[test]
fn sizes_give_formulas() {
    gives(&[
        ("Range(0, Size(int8[n]), 1)", "int64[n]"),
        ("Range(0, Size(int8[n]), 2)", "int64[(n + 1) // 2]"),
        ("Range(3, Size(int8[n]), 1)", "int64[max(n - 3, 0)]"),
        ("Range(Size(int8[n]), 0, -1)", "int64[n]"),
        ("Range(0, 10, Size(int8[n]))", "int64[9 // n + 1]"),
        ("Range(0, int64[], 1)", "int64[~]"),
    ]);
}

#[test]
fn integers_are_exact_over_all_of_int64() {
    gives(&[
        ("Range(0, 9007199254740993, 1)", "int64[9007199254740993]"),
        ("Range(9223372036854775804, 9223372036854775807, 2)", "int64[2]"),
        ("Range(-9223372036854775808, 9223372036854775807, 9223372036854775807)", "int64[3]"),
        ("Range(9223372036854775807, -9223372036854775808, -9223372036854775808)", "int64[2]"),
    ]);
}

#[test]
fn floats_count_by_their_stored_values() {
    gives(&[
        ("Range(0.0, 1.0, 0.1)", "float32[10]"),
        // As float32, 0.3 is a little more than three times 0.1.
        ("Range(0.0, 0.3, 0.1)", "float32[4]"),
        ("Range(1.0, -1.0, -0.5)", "float32[4]"),
        ("Range(0.0, Cast(Size(int8[n]), to=float32), 0.5)", "float32[2*n]"),
    ]);
}

#[test]
fn constants_that_run_the_wrong_way_are_empty() {
    gives(&[("Range(5, 0, 1)", "int64[0]"), ("Range(0.0, 5.0, -1.0)", "float32[0]")]);
    warns(&[
        ("Range(5, 0, 1)", "empty-range"),
        ("Range(0.0, 5.0, -1.0)", "empty-range"),
        ("Range(5, 5, 1)", ""),
        ("Range(5, Size(int8[n]), 1)", ""),
    ]);
}

#[test]
fn bad_operands_are_refused() {
    refuses(&[
        ("Range(0, 5, 0)", "has a delta of 0"),
        ("Range(0.0, 5.0, 0.0)", "has a delta of 0"),
        ("Range([0, 1], 5, 1)", "needs one element in input 0"),
        ("Range(0, [], 1)", "needs one element in input 1"),
        ("Range(0, 5.0, 1)", "dtype-mismatch"),
    ]);
}
