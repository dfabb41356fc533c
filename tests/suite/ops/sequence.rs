use crate::support::infer;
use crate::support::rows::{gives, needs, refuses};

const PAIR: &str = "s = SequenceConstruct(float32[n, 2], float32[m, 2])";

#[test]
fn items_are_followed_one_by_one() {
    gives(&[
        (PAIR, "sequence(float32[?, 2])"),
        (&format!("{PAIR}; SequenceAt(s, -1)"), "float32[m, 2]"),
        (&format!("{PAIR}; SequenceAt(SequenceInsert(s, float32[7], 1), 1)"), "float32[7]"),
        (&format!("{PAIR}; SequenceAt(SequenceInsert(s, float32[7], -2), 1)"), "float32[n, 2]"),
        (&format!("{PAIR}; SequenceAt(SequenceInsert(s, float32[7]), 2)"), "float32[7]"),
        (&format!("{PAIR}; SequenceErase(s)"), "sequence(float32[n, 2])"),
        (&format!("{PAIR}; SequenceErase(s, 0)"), "sequence(float32[m, 2])"),
        (&format!("{PAIR}; Range(0, SequenceLength(s), 1)"), "int64[2]"),
        ("SequenceEmpty()", "sequence(float32[...])"),
        ("SequenceInsert(SequenceEmpty(dtype=int8), int8[n])", "sequence(int8[n])"),
        ("SequenceAt(sequence(float32[2, 3]), int64[])", "float32[2, 3]"),
    ]);
}

#[test]
fn elements_pass_through_sequences() {
    gives(&[
        ("ConstantOfShape(SequenceAt(SplitToSequence(Shape(float32[a, b, c]), [1, 2]), 1))", "float32[b, c]"),
        ("ConstantOfShape(ConcatFromSequence(SequenceConstruct(2, 3), axis=0, new_axis=1))", "float32[2, 3]"),
    ]);
}

#[test]
fn splitting_and_joining() {
    gives(&[
        ("SplitToSequence(float32[n, 3], keepdims=0)", "sequence(float32[3])"),
        ("SequenceAt(SplitToSequence(float32[n, 5], 2, axis=1), 2)", "float32[n, 1]"),
        ("SplitToSequence(float32[n, 3], 2)", "sequence(float32[?, 3])"),
        ("SplitToSequence(float32[0, 3], 2)", "sequence(float32[...])"),
        ("SplitToSequence(float32[4000000000, 3], 2)", "sequence(float32[2, 3])"),
        ("ConcatFromSequence(SplitToSequence(float32[n, 3]), axis=1)", "float32[1, 3*n]"),
        (
            "ConcatFromSequence(SplitToSequence(float32[n, 3], keepdims=0), axis=-1, new_axis=1)",
            "float32[3, n]",
        ),
        (&format!("{PAIR}; ConcatFromSequence(s, axis=0)"), "float32[n + m, 2]"),
    ]);
    needs(&[
        ("SplitToSequence(float32[n], [2, 3])", "n == 5"),
        ("SequenceAt(SplitToSequence(float32[n]), 2)", "n >= 3"),
    ]);
}

#[test]
fn a_split_of_one_heeds_keepdims_with_a_warning() {
    let report = infer("SplitToSequence(float32[n, 3], 1, keepdims=0)");
    assert_eq!(report.outputs(), "sequence(float32[3])");
    assert!(report.diagnostics("warning")[0].starts_with("runtimes-differ"));
}

#[test]
fn sequence_errors() {
    refuses(&[
        (&format!("{PAIR}; SequenceAt(s, 2)"), "position 2, which is out of range"),
        (&format!("{PAIR}; SequenceInsert(s, float32[1], -3)"), "index-out-of-range"),
        (&format!("{PAIR}; SequenceInsert(s, int64[1])"), "cannot put int64 into a sequence of float32"),
        ("SequenceErase(SequenceEmpty())", "empty sequence"),
        ("SequenceAt(SequenceEmpty(), int64[])", "empty sequence"),
        ("SequenceLength(float32[2])", "takes a sequence"),
        ("SequenceConstruct(float32[2], int64[2])", "dtype-mismatch"),
        ("SplitToSequence(float32[4], 0)", "parts of length 0"),
        ("SplitToSequence(float32[4], [5, -1])", "part of length -1"),
        ("SplitToSequence(float32[4], [1, 2])", "cannot split an axis of size 4 into [1, 2]"),
        ("SplitToSequence(float32[4], axis=1)", "bad-axis"),
        ("ConcatFromSequence(SequenceEmpty(), axis=0)", "empty sequence"),
        (
            "ConcatFromSequence(SequenceConstruct(float32[2], float32[3]), axis=0, new_axis=1)",
            "shape-mismatch",
        ),
    ]);
}

#[test]
fn optionals() {
    let count = |input: &str| format!("Range(0, Cast(OptionalHasElement({input}), to=int64), 1)");
    gives(&[
        ("Optional(type=float32[2])", "optional(float32[2])"),
        ("OptionalGetElement(Optional(float32[n]))", "float32[n]"),
        ("OptionalGetElement(optional(sequence(int32[3])))", "sequence(int32[3])"),
        ("OptionalGetElement(float32[n])", "float32[n]"),
        (&count("Optional(float32[n])"), "int64[1]"),
        (&count("Optional(type=float32[2])"), "int64[0]"),
        (&count(""), "int64[0]"),
    ]);
    refuses(&[
        ("Optional()", "needs an input"),
        ("OptionalGetElement(Optional(type=float32[2]))", "always empty"),
    ]);
}
