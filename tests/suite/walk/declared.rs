use crate::support::{infer, infer_with, rows::*};

#[test]
fn a_contradiction_is_an_error_on_an_output_and_a_warning_inside() {
    refuses(&[
        ("y = Neg(int8[n, 3]); output y: int8[n, 4]", "declared-mismatch"),
        ("y = Neg(int8[n, 3]); output y: int16[n, 3]", "declared-mismatch"),
        ("y = Neg(int8[n, 3]); output y: int8[n]", "declared-mismatch"),
    ]);
    let stale = "y = Neg(int8[n, 3]); declare y: int8[n, 4]; z = Neg(y)";
    warns(&[(stale, "declared-mismatch")]);
    gives(&[(stale, "int8[n, 3]")]);
}

#[test]
fn a_name_that_no_input_has_matches_any_size() {
    warns(&[("y = Neg(int8[n, 3]); output y: int8[Neg0_dim_0, other]", "")]);
}

#[test]
fn an_output_fixed_at_the_examples_size_is_a_warning() {
    warns(&[("y = Neg(int8[n, 3]); output y: int8[1, 3]", "declared-mismatch")]);
}

#[test]
fn a_declared_type_stands_in_for_an_unknown_one_and_is_marked() {
    let graph = "y = com.acme::Odd(int8[n]); declare y: int8[n, 2]; z = Transpose(y)";
    let report = infer(graph);
    assert_eq!(report.outputs(), "int8[2, n]");
    assert_eq!(
        (&report.tensor("y")["declared"], &report.tensor("z")["from_declared"]),
        (&true.into(), &true.into())
    );
    assert_eq!(infer_with(graph, &["--ignore-declared"]).outputs(), "?[...]");
}
