//! Proofs over `--dim` ranges.

use super::*;
use serde_json::json;

/// The smallest sizes that fail, and the node.
#[track_caller]
fn refused(graph: &str, flags: &str) -> (Value, Value) {
    let (exit, mut report) = check(graph, flags);
    assert_eq!((exit, &report["refuses"]["smallest"]), (1, &json!(true)), "{report}");
    (report["refuses"]["sizes"].take(), report["refuses"]["node"].take())
}

#[test]
fn a_range_is_proved_up_to_the_limit_and_no_further() {
    assert_eq!(check(POSITIONS, "--dim tokens=1..512").0, 0);
    assert_eq!(check(POSITIONS, "--dim tokens=0..512 --dim batch=1..").0, 0);
    for range in ["1..513", "1..4096", "1..", "513..513", "513..600"] {
        let (exit, report) = check(POSITIONS, &format!("--dim tokens={range}"));
        assert_eq!((exit, &report["diagnostics"][0]["sizes"]), (1, &json!({"tokens": 513})), "{range}");
    }
    assert_eq!(refused(POSITIONS, "--dim tokens=1..4096"), (json!({"tokens": 513}), json!("y")));
}

#[test]
fn the_smallest_failure_is_found_whichever_node_has_it() {
    assert_eq!(refused(UNET, "--dim height=8..100"), (json!({"height": 9}), json!("mask")));
    assert_eq!(refused(UNET, "--dim height=10..100"), (json!({"height": 10}), json!("up1")));
}

#[test]
fn conditions_on_sizes_without_a_range_are_left_to_the_caller() {
    let (exit, report) = check(POSITIONS, "--dim batch=1..64");
    assert_eq!((exit, &report["given"]), (0, &json!(["tokens <= 512"])));
}

#[test]
fn a_condition_on_both_kinds_must_hold_for_every_size_without_a_range() {
    let graph = "input a: float32[past]; input b: float32[fresh]; weight table: float32[100]
        y = Gather(table, Range(0, Size(Concat(a, b, axis=0)), 1))";
    assert_eq!(refused(graph, "--dim fresh=1..10").0, json!({"past": 91, "fresh": 10}));
    assert_eq!(check(graph, "--dim fresh=1..10 --dim past=0..90").0, 0);
}

#[test]
fn a_size_that_an_equation_determines_follows_the_range() {
    let graph = "input a: float32[n, 1]; input b: float32[m, 1]; y = Concat(a, b, axis=1)";
    let (exit, report) = check(graph, "--dim n=1..9");
    assert_eq!((exit, &report["given"]), (0, &json!(["n == m"])));
    assert_eq!(refused(graph, "--dim n=1..9 --dim m=1..9").0, json!({"n": 1, "m": 2}));
    // What the other size needs, before or after the equation, now counts against the range.
    let limit = "weight table: float32[5]; z = Gather(table, Range(0, Size(b), 1))";
    assert_eq!(refused(&format!("{graph}; {limit}"), "--dim n=1..9").0, json!({"n": 6, "m": 6}));
    let before = graph.replace("y =", &format!("{limit}; y ="));
    assert_eq!(refused(&before, "--dim n=1..9").0, json!({"n": 6, "m": 6}));
}

#[test]
fn a_range_reaches_a_size_under_another_name() {
    let graph = "input a: float32[n]; input b: float32[m]; y = Gather(b, 3)";
    assert_eq!(refused(graph, "--shape b=n --dim m=1..").0, json!({"n": 1}));
}

#[test]
fn products_are_proved_over_large_ranges() {
    let graph =
        "input x: float32[h, w]; weight table: float32[1000000]; y = Gather(table, Range(0, Size(x), 1))";
    assert_eq!(check(graph, "--dim h=1..1000 --dim w=1..1000").0, 0);
    assert_eq!(refused(graph, "--dim h=1..2000 --dim w=1..1000").0, json!({"h": 1001, "w": 1000}));
}

#[test]
fn an_unknown_operator_leaves_a_range_undecided() {
    for flags in ["--dim n=1..4", "--dim n=4..4"] {
        let (exit, report) = check(&format!("{CUSTOM}; declare h: float32[n, 4]"), flags);
        assert_eq!((exit, each(&report["diagnostics"], "code")), (3, vec!["unknown-operator", "undecided"]));
    }
    assert_eq!(check(CUSTOM, "--dim n=4").0, 0);
}

#[test]
fn a_failure_beside_an_unknown_operator_is_not_called_the_smallest() {
    let (exit, report) = check(&format!("{POSITIONS}; z = com.acme::Fold(y)"), "--dim tokens=1..999");
    assert_eq!(
        (exit, &report["refuses"]),
        (1, &json!({"sizes": {"tokens": 513}, "smallest": false, "node": "y"}))
    );
}

#[test]
fn a_condition_on_the_data_is_undecided() {
    let graph = "input x: float32[n]; y = Gather(NonZero(x), 2, axis=1)";
    let (exit, report) = check(graph, "--dim n=5..9");
    assert_eq!((exit, each(&report["diagnostics"], "code")), (3, vec!["undecided"]));
    assert_eq!(each(&report["accepts"], "condition"), ["n >= 3"]);
    assert_eq!(check("input x: float32[n]; y = Relu(NonZero(x))", "--dim n=5..9").0, 0);
}

#[test]
fn a_branch_that_the_data_may_take_is_covered() {
    let graph = "input x: float32[n]; input c: bool[]
        y = If(c, then_branch={ a = Gather(x, 3) }, else_branch={ b = Gather(x, 0) })";
    assert_eq!(check(graph, "").1["accepts"], json!([]));
    assert_eq!(check(graph, "--dim n=4..").0, 0);
    assert_eq!(check(graph, "--dim n=1..9").0, 3);
}

#[test]
fn a_small_range_is_gone_through_where_formulas_end() {
    // The rank of the result depends on whether `n` is 1.
    let graph = "input x: float32[n, 3]; y = Gather(Squeeze(x), 0, axis=1)";
    assert_eq!(check(graph, "--dim n=2..9").0, 0);
    assert_eq!(refused(graph, "--dim n=1..9").0, json!({"n": 1}));
    assert_eq!(check("input x: float32[n, 3]; y = Relu(Squeeze(x))", "--dim n=1..9").0, 0);
}

#[test]
fn an_open_range_may_rest_on_a_float_being_exact() {
    let graph = "input x: float32[n]; y = ConstantOfShape(Cast(Cast(Shape(x), to=1), to=7))";
    let assumptions = |flags| {
        let (exit, report) = check(graph, flags);
        (exit, report["assumes"].as_array().unwrap().len())
    };
    assert_eq!(assumptions("--dim n=1..4096"), (0, 0));
    assert_eq!(assumptions("--dim n=1.."), (0, 1));
    assert_eq!(assumptions("--dim n=1..99999999").0, 3);
}

#[test]
fn what_only_a_kernel_refuses_is_not_proved() {
    let less = "input x: float32[n]; less = Sub(Shape(x), 4)";
    for graph in ["Div([5], less)", r#"Pad(x, Concat(less, [0], axis=0), mode="edge")"#] {
        let graph = format!("{less}; {graph}");
        assert_eq!([check(&graph, "--dim n=2..6").0, check(&graph, "--dim n=5..6").0], [1, 0], "{graph}");
    }
    assert_eq!(check("OneHot(Squeeze(int64[n]), 3, [0, 1])", "--dim n=1..3").0, 1);
    let reaching = "ConvTranspose(float32[1, 1, n], float32[1, 1, 2], dilations=[2], output_shape=[5])";
    assert_eq!([check(reaching, "--dim n=2..6").0, check(reaching, "--dim n=3..6").0], [1, 0]);
}

#[test]
fn a_stale_declaration_in_a_body_is_not_proved() {
    let picked =
        "If(Equal(Size(row), 2), then_branch={ a = Neg(row) }, else_branch={ b = Unsqueeze(row, [0]) })";
    let graph = format!(
        "Scan(float32[3, n], num_scan_inputs=1, body={{ input row; y = {picked}; output y: float32[?] }})"
    );
    assert_eq!([check(&graph, "--dim n=2..3").0, check(&graph, "--dim n=2..2").0], [3, 0]);
}
