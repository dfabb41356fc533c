//! The sizes that a model accepts.

use super::*;
use crate::support::{error, requires};

#[test]
fn a_skip_connection_gives_one_remainder_for_each_size() {
    let (exit, report) = check(UNET, "");
    assert_eq!((exit, each(&report["accepts"], "condition")), (0, vec!["height % 4 == 0", "width % 4 == 0"]));
    assert_eq!(requires(UNET), "height % 4 == 0; width % 4 == 0");
}

#[test]
fn only_the_tightest_limit_is_left_with_the_node_that_needs_it() {
    let graph = "input x: float32[n]; a = Gather(x, 2); b = Gather(x, 9); c = Gather(x, 5)";
    let accepts = &check(graph, "").1["accepts"];
    assert_eq!((each(accepts, "condition"), each(accepts, "node")), (vec!["n >= 10"], vec!["b"]));
}

#[test]
fn a_pinned_size_warns_and_names_its_node() {
    let (exit, report) = check(BAKED, "");
    let warnings = &report["diagnostics"];
    assert_eq!((exit, each(warnings, "code"), each(warnings, "node")), (0, vec!["pinned-size"], vec!["y"]));
    assert_eq!(check(BAKED, "--deny-warnings").0, 1);
    assert_eq!(check(BAKED, "--deny-warnings --dim batch=1").0, 0);
}

#[test]
fn conditions_that_no_size_meets_are_an_error() {
    let graph = "input x: float32[a, b]; Gather(x, 1, axis=0); g = Gather(x, 1, axis=1); y = Reshape(x, [7])";
    assert!(error(graph).starts_with("no-size-fits: Reshape needs a*b == 7"), "{}", error(graph));
    assert_eq!(check(graph, "").0, 1);
}

#[test]
fn fixed_sizes_that_fail_come_with_those_that_work() {
    let (exit, report) = check(POSITIONS, "--shape x=1x600x8");
    assert_eq!((exit, each(&report["accepts"], "condition")), (1, vec!["tokens <= 512"]));
    assert_eq!(report["diagnostics"][0]["sizes"]["tokens"], 600);
}

#[test]
fn an_unknown_tensor_matters_only_with_complete() {
    assert_eq!(check(CUSTOM, "").0, 0);
    assert_eq!(check(CUSTOM, "--complete").0, 3);
    assert_eq!(check(&format!("{CUSTOM}; declare h: float32[n, 2]"), "--complete").0, 3);
    assert_eq!(check("NonZero(float32[n])", "--complete").0, 0);
}

#[test]
fn thousands_of_sizes_are_solved_and_proved() {
    let node = |at| {
        format!("input x{at}: float32[n{at}]; a{at} = Gather(x{at}, 1); b{at} = Reshape(x{at}, [-1, 4])\n")
    };
    let graph: String = (0..2000).map(node).collect();
    let (exit, report) = check(&graph, "--dim n1999=4..5");
    assert_eq!((exit, report["accepts"].as_array().unwrap().len()), (1, 2000));
    assert_eq!(report["refuses"]["sizes"], serde_json::json!({"n1999": 5}));
}
