use crate::support::rows::*;

const JOIN: &str = "function local::Join(a, b, along=0) { c = Concat(a, b, axis=@along); output c }";

#[test]
fn each_call_has_its_own_operands_and_attributes() {
    let calls =
        "input x: int8[n, 3]; a = local::Join(x, x); b = local::Join(x, x, along=1); output a; output b";
    gives(&[(&format!("{JOIN}; {calls}"), "int8[2*n, 3], int8[n, 6]")]);
}

#[test]
fn attributes_pass_through_nested_calls() {
    let twice = "function local::Twice(x, on=1) { y = local::Join(x, x, along=@on); output y }";
    gives(&[(&format!("{JOIN}; {twice}; local::Twice(local::Twice(int8[n, 3]), on=0)"), "int8[2*n, 6]")]);
}

#[test]
fn values_and_requirements_cross_the_border() {
    let halves = "function local::Halves(x, shape) { y = Reshape(x, shape); output y }";
    let call = format!("{halves}; local::Halves(int8[n], [2, -1])");
    gives(&[(&call, "int8[2, n // 2]")]);
    needs(&[(&call, "n % 2 == 0")]);
}

#[test]
fn a_bad_call_is_one_error() {
    refuses(&[
        (&format!("{JOIN}; Neg(local::Join(int8[2, 3], int8[2, 4]))"), "cannot join"),
        (&format!("{JOIN}; local::Join(int8[2], int8[2], int8[2])"), "has only 2 inputs"),
        ("function local::Self(x) { y = local::Self(x); output y }; local::Self(int8[2])", "calls itself"),
    ]);
}
