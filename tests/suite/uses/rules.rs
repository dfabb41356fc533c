use crate::support::{Folder, Run, json, run_with};

const RULES: &str = include_str!("../../../fixtures/rules/format-1.toml");
const FOLD: &str = "input x: float32[n, 3, h, w]; folded = com.acme::Fold(x, block=4); y = Relu(folded)";

fn with_rules(rules: &str, graph: &str, command: &str) -> Run {
    run_with(&[("m.onnx", graph), ("rules.toml", rules)], &format!("{command} --rules rules.toml"))
}

#[test]
fn a_rule_makes_an_unknown_operator_exact() {
    assert_eq!(run_with(&[("m.onnx", FOLD)], "infer m.onnx").report().ty("folded"), "?[...]");
    let report = with_rules(RULES, FOLD, "infer m.onnx").report();
    assert_eq!(report.outputs(), "float32[n, 48, h // 4, w // 4]");
    assert_eq!(report.requires(), "h % 4 == 0; w % 4 == 0");
}

#[test]
fn every_key_of_format_1_is_read() {
    let outputs = |graph| with_rules(RULES, graph, "infer m.onnx").report().outputs();
    assert_eq!(outputs("com.acme::Fold(int8[3, 4, 6])"), "int8[12, 2, 3]");
    let project = "com.acme::Project(float32[n, 3], float32[3, 5], to=int32, pads=[0, 2])";
    assert_eq!(outputs(project), "int32[n, 7]");
    assert_eq!(json(&with_rules(RULES, project, "cost m.onnx --format=json"))["macs"], "15*n");
    assert_eq!(outputs("a, b = com.acme::Keep(float32[n, 4])"), "float32[keep0, 4], int64[keep0]");
}

#[test]
fn rules_take_part_in_every_command() {
    with_rules(RULES, FOLD, "check m.onnx --dim h=4..8").assert_says(1, "h = 5");
    assert!(with_rules(RULES, FOLD, "annotate m.onnx -o out.onnx").stdout.contains("the types of 2 tensors"));
    assert!(with_rules(RULES, FOLD, "explain m.onnx y").stdout.contains("Fold at folded"));
    assert!(with_rules(RULES, FOLD, "contract m.onnx").stdout.contains("float32[n, 48, h // 4, w // 4]"));
}

#[test]
fn a_node_that_breaks_its_rule_is_an_error() {
    for (graph, part) in [
        ("com.acme::Fold(float32[3, 5, 4])", "needs h % attr.block == 0"),
        ("com.acme::Fold(float32[4, 4])", "rank-mismatch"),
        ("com.acme::Fold(float32[3, 4, 4], block=0)", "divides by 0"),
        ("com.acme::Project(float32[2, 3], int8[3, 5], to=1, pads=[0, 0])", "dtype-mismatch"),
        ("com.acme::Project(float32[2, 3], float32[4, 5], to=1, pads=[0, 0])", "4 is not 3"),
        ("com.acme::Project(float32[2, 3], to=1, pads=[0, 0])", "bad-arity"),
    ] {
        with_rules(RULES, graph, "check m.onnx").assert_says(1, part);
    }
}

#[test]
fn a_bad_rule_is_reported_with_its_line() {
    for (line, part) in [
        (r#"outputs = ["T[n, k]"]"#, "unknown name `k`"),
        (r#"outputs = ["flaot32[n]"]"#, "neither a dtype"),
        (r#"outputs = ["U[n]"]"#, "no input has the dtype `U`"),
        (r#"output = ["T[n]"]"#, "unknown field `output`"),
    ] {
        let run = with_rules(&format!("[ops.Odd]\ninputs = [\"T[n]\"]\n{line}"), FOLD, "infer m.onnx");
        run.assert_says(2, "rules.toml:3: ");
        run.assert_says(2, part);
    }
}

#[test]
fn the_suggested_rule_can_be_read() {
    let folder = Folder::with(&[("m.onnx", FOLD)]);
    let warning = folder.run("infer m.onnx").report().diagnostics("warning").remove(0);
    folder.write("rules.toml", warning.split_once("--rules: ").unwrap().1);
    assert_eq!(folder.run("infer m.onnx --rules rules.toml").report().diagnostics("warning"), [""; 0]);
}

#[test]
fn a_rule_that_nearly_fits_is_named() {
    let rules = r#"ops."com.acme::Fold" = { inputs = ["T[n]"], outputs = ["T[n]"] }"#;
    for (operator, words) in [
        ("com.acme::fold", "the rule for `com.acme::Fold` at r.toml:1 differs in case"),
        ("Fold", "the rule for `com.acme::Fold` at r.toml:1 differs in domain"),
        ("com.acme::Relu", "the operator `Relu` differs in domain"),
    ] {
        let files = [("m.onnx", &*format!("{operator}(float32[2])")), ("r.toml", rules)];
        let exit = if operator.contains("::") { 0 } else { 1 };
        crate::support::run_with(&files, "check m.onnx --rules r.toml").assert_says(exit, words);
    }
}
