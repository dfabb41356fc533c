use crate::support::{infer, rows::*};

#[test]
fn a_fault_is_not_repeated_downstream() {
    refuses(&[(
        "y = Add(int8[2], int8[3]); Concat(Reshape(y, [7]), int8[1, 1], axis=0)",
        "Add cannot broadcast",
    )]);
}

#[test]
fn independent_faults_are_all_reported() {
    let report = infer("a = Add(int8[2], int8[3]); b = Squeeze(int8[2], [0]); c = Neg(int8[n])");
    let blamed: Vec<_> = report.json["diagnostics"].as_array().unwrap().iter().map(|x| &x["node"]).collect();
    assert_eq!(blamed, ["a", "b"]);
    assert_eq!((report.exit, &*report.ty("c")), (1, "int8[n]"));
}

#[test]
fn the_walk_goes_on_after_an_unknown_operator() {
    let graph =
        "input x: int8[n]; a = com.acme::Odd(x); b = com.acme::Odd(x); c = Neg(x); output a; output c";
    warns(&[(graph, "unknown-operator")]);
    gives(&[(graph, "?[...], int8[n]")]);
}

#[test]
fn a_newer_opset_gets_the_latest_rules_and_one_warning() {
    let graph = "opset 99; Neg(Neg(int8[n]))";
    warns(&[(graph, "newer-opset")]);
    gives(&[(graph, "int8[n]")]);
}

#[test]
fn a_requirement_shortens_later_sizes() {
    let graph = "input x: int8[n]; y = Add(Slice(int8[512], [0], Shape(x)), x)";
    needs(&[(graph, "n <= 512")]);
    gives(&[(graph, "int8[n]")]);
}
