//! Reductions.

use crate::support::rows::{computes, gives, refuses};

#[test]
fn axes_are_an_attribute_or_an_input() {
    gives(&[
        ("opset 13; ReduceMean(float32[n, 3, m], axes=[1])", "float32[n, 1, m]"),
        ("opset 18; ReduceMean(float32[n, 3, m], [1])", "float32[n, 1, m]"),
        ("ReduceMean(float32[n, 3, m], [-1])", "float32[n, 3, 1]"),
        ("ReduceMean(float32[n, 3, m], [2, 0], keepdims=0)", "float32[3]"),
        ("ReduceMean(float32[n, 3], [0, -2], keepdims=0)", "float32[3]"),
        ("ReduceMean(float32[0, 3], [0])", "float32[1, 3]"),
    ]);
}

#[test]
fn no_axes_means_all_unless_that_is_a_no_op() {
    gives(&[
        ("ReduceMean(float32[n, 3])", "float32[1, 1]"),
        ("ReduceMean(float32[n, 3], [])", "float32[1, 1]"),
        ("ReduceMean(float32[n, 3], keepdims=0)", "float32[]"),
        ("ReduceMean(float32[...], keepdims=0)", "float32[]"),
        ("ReduceMean(float32[])", "float32[]"),
        ("ReduceMean(float32[n, 3], [], noop_with_empty_axes=1)", "float32[n, 3]"),
        ("ReduceMean(float32[n, 3], noop_with_empty_axes=1, keepdims=0)", "float32[n, 3]"),
        ("ReduceMean(float32[n, 3], [0], noop_with_empty_axes=1)", "float32[1, 3]"),
    ]);
}

#[test]
fn axes_that_are_fed_leave_what_every_choice_agrees_on() {
    gives(&[
        ("ReduceMean(float32[1, 3], int64[1])", "float32[1, ~]"),
        ("ReduceMean(float32[2, 2, 3], int64[1], keepdims=0)", "float32[2, ~]"),
        ("ReduceMean(float32[2, 3], int64[k], keepdims=0)", "float32[...]"),
    ]);
}

#[test]
fn all_reductions_share_the_rule() {
    for op in ["Mean", "Sum", "Prod", "Max", "Min", "L1", "L2", "LogSum", "LogSumExp", "SumSquare"] {
        gives(&[(&format!("Reduce{op}(float16[n, 3], [1], keepdims=0)"), "float16[n]")]);
        refuses(&[
            (&format!("Reduce{op}(float32[n, 3], [2])"), "has axis 2, which is out of range for rank 2"),
            (&format!("opset 11; Reduce{op}(float32[n, 3], axes=[-3])"), "bad-axis"),
        ]);
    }
}

#[test]
fn sizes_are_folded() {
    computes(&[
        ("ReduceProd(s)", "[n*m]"),
        ("ReduceSum(int64[2, 2]{1, 2, 3, 4}, [0])", "[4, 6]"),
        ("ReduceMin(s)", "[min(n, m)]"),
        ("ReduceMax(Range(0, n, 1))", "[n - 1]"),
        ("ReduceSum(Expand(2, s))", "[2*n*m]"),
        ("ReduceProd([])", "[1]"),
    ]);
}

#[test]
fn arg_extremes_need_a_candidate() {
    gives(&[
        ("ArgMax(float32[n, 3])", "int64[1, 3]"),
        ("ArgMin(float32[n, 3], axis=-1, keepdims=0)", "int64[n]"),
    ]);
    refuses(&[("ArgMax(float32[0, 3])", "nothing to pick"), ("ArgMin(float32[3], axis=1)", "bad-axis")]);
}
