//! The counts, dtypes and attributes that are checked in one place for all rules.

use crate::support::rows::{gives, refuses};

#[test]
fn inputs_and_outputs_are_counted() {
    refuses(&[
        ("Add(float32[2])", "bad-arity: Add lacks input 1"),
        ("Add(_, float32[2])", "lacks input 0"),
        ("Relu(float32[2], float32[2])", "has 2 inputs, but takes at most 1"),
        ("a, b = Relu(float32[2])", "has 2 outputs, but takes at most 1"),
        ("Concat(axis=0)", "lacks input 0"),
    ]);
}

#[test]
fn dtypes_are_checked_and_tied() {
    refuses(&[
        ("Add(float32[2], int64[2])", "needs one dtype for inputs 0 and 1, but gets float32 and int64"),
        ("Sqrt(int32[2])", "takes float as input 0, not int32"),
        ("Gather(float32[2], float32[1])", "takes int32 or int64 as input 1"),
        ("Relu(sequence(float32[2]))", "takes a tensor as input 0"),
    ]);
}

#[test]
fn attributes_must_be_of_their_kind() {
    refuses(&[
        ("Softmax(float32[2], axis=1.5)", "needs an integer as attribute `axis`"),
        (r#"Transpose(float32[2], perm="x")"#, "needs integers as attribute `perm`"),
    ]);
}

#[test]
fn a_rule_that_gives_up_keeps_the_dtype() {
    gives(&[("MatMul(float16[...], float16[2, 3])", "float16[...]")]);
}
