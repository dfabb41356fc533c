//! Without the limits, each of these would take far more time or memory than any machine has.

use crate::support::{infer, rows::gives, run, run_in, wire::message};

fn nested(depth: usize) -> String {
    let wrap =
        |inner, at| format!("y{at} = If(flag, then_branch={{ {inner} }}, else_branch={{ z{at} = Neg(x) }})");
    format!("input x: float32[n]; input flag: bool[]; {}", (0..depth).fold("y = Relu(x)".into(), wrap))
}

#[test]
fn nesting_is_followed_to_the_limit_and_then_refused() {
    let graphs = std::thread::Builder::new().stack_size(64 << 20).spawn(|| {
        run(&["check", "-", "--complete"], &nested(64)).assert_says(0, "");
        run(&["check", "-"], &nested(65)).assert_says(2, "nested more than 64 deep");
    });
    graphs.unwrap().join().unwrap();
}

#[test]
fn functions_that_double_are_cut_short() {
    run(&["check", "-", "--complete"], &doubled("y = Relu(x)", 60)).assert_says(3, "limit-reached");
}

/// `depth` levels of functions that each call the one below twice, on top of this body.
fn doubled(body: &str, depth: usize) -> String {
    let level =
        |at: usize| format!("function local::F{}(x) {{ y = local::F{at}(local::F{at}(x)) }}\n", at + 1);
    let functions: String = (0..depth).map(level).collect();
    format!("function local::F0(x) {{ {body} }}\n{functions}local::F{depth}(float32[n])")
}

#[test]
fn operands_and_followed_elements_count_as_work() {
    let wide = format!("y = Sum({})", ["x"; 2000].join(", "));
    let elements = (0..1000).map(|at| (at * at).to_string()).collect::<Vec<_>>().join(", ");
    let copies: String = (0..50).map(|at| format!("c{} = Identity(c{at}); ", at + 1)).collect();
    let followed = format!("c0 = Constant(value_ints=[{elements}]); {copies} y = Relu(x)");
    for (body, depth) in [(wide, 12), (followed, 8)] {
        run(&["check", "-", "--complete"], &doubled(&body, 2)).assert_says(0, "");
        run(&["check", "-", "--complete"], &doubled(&body, depth)).assert_says(3, "limit-reached");
    }
}

#[test]
fn too_many_nodes_or_values_are_refused() {
    for (field, count, limit) in
        [(1, 1_000_001, "limit of 1000000 nodes"), (11, 2_000_001, "limit of 2000000 inputs")]
    {
        let model = message().int(1, 8).bytes(7, message().bytes(field, "").0.repeat(count));
        run_in(".".as_ref(), &["check", "-"], &model.0).assert_says(2, limit);
    }
}

#[test]
fn a_node_that_defines_one_name_many_times_gets_a_few_errors() {
    let node = message().bytes(4, "Split").each(2, ["a"; 5000]);
    let model = message().int(1, 8).bytes(7, message().bytes(1, node));
    let report = run_in(".".as_ref(), &["infer", "-"], &model.0);
    assert_eq!(report.stdout.matches("redefined-name").count(), 8);
}

#[test]
fn a_huge_tensor_costs_nothing() {
    gives(&[
        ("weight w: int64[1000000000000]; Neg(w)", "int64[1000000000000]"),
        ("ConstantOfShape([1000000, 1000000], value=int64[1]{1})", "int64[1000000, 1000000]"),
        ("Range(0, 1000000000000, 1)", "int64[1000000000000]"),
        ("Expand([1], [1000000000000])", "int64[1000000000000]"),
        ("Tile([1, 2], [1000000000000])", "int64[2000000000000]"),
        ("ConstantOfShape(int64[1000000000000])", "float32[...]"),
        ("SequenceLength(SplitToSequence(int8[1000000000000]))", "int64[]"),
    ]);
}

#[test]
fn a_rank_past_the_limit_is_unknown() {
    let report = infer(&format!("Unsqueeze(float32[{}], [0])", ["1"; 64].join(", ")));
    assert_eq!(report.outputs(), "float32[...]");
    assert_eq!(report.json["graph"]["nodes"][0]["unknown"], "the rank is past the limit");
    let axes = ["1"; 65].join(", ");
    let report = infer(&format!("input x: int8[{axes}]; weight w: int8[{axes}]; Add(x, w)"));
    assert_eq!([report.ty("x"), report.ty("w")], ["int8[...]"; 2]);
}

#[test]
fn a_formula_that_grows_becomes_a_symbol_with_a_reason() {
    let square = |at: usize| format!("s{} = Mul(Add(s{at}, 1), s{at})\n", at + 1);
    let squares: String = (0..40).map(square).collect();
    let report = infer(&format!("s0 = Shape(float32[n])\n{squares}ConstantOfShape(s40)"));
    assert_eq!(report.outputs(), "float32[constantofshape0]");
    assert!(report.json["symbols"]["constantofshape0"]["unknown"].is_string());
}

#[test]
fn no_size_is_past_64_bits() {
    run(&["check", "-"], "Gather(int8[n], 9223372036854775807)").assert_says(1, "no-size-fits");
}
