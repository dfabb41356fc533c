//! Several models in one call, and the formats for machines.

use super::*;

const FILES: &[(&str, &str)] = &[("good.onnx", POSITIONS), ("bad.onnx", BROKEN), ("custom.onnx", CUSTOM)];

#[test]
fn results_keep_the_order_and_an_unreadable_file_stops_nothing() {
    let run = run_with(FILES, "check custom.onnx missing.onnx bad.onnx good.onnx --complete");
    let headlines: Vec<_> = run.stdout.lines().filter(|line| !line.starts_with(' ')).collect();
    let starts = ["custom.onnx: undecided", "missing.onnx: not checked", "bad.onnx: failed", "good.onnx: ok"];
    assert!(headlines.iter().zip(starts).all(|(line, start)| line.starts_with(start)), "{headlines:?}");
    assert_eq!((run.exit, headlines[4]), (2, "4 models: 1 ok, 1 undecided, 1 failed, 1 not checked"));
}

#[test]
fn the_worst_exit_code_wins() {
    let exit = |models| run_with(FILES, &format!("check --complete {models}")).exit;
    assert_eq!(
        ["good.onnx good.onnx", "good.onnx custom.onnx", "bad.onnx custom.onnx", "- -"].map(exit),
        [0, 3, 1, 2]
    );
}

#[test]
fn json_has_every_model() {
    let report = json(&run_with(FILES, "check good.onnx bad.onnx missing.onnx --format JSON"));
    assert_eq!(each(&report["models"], "verdict"), ["ok", "failed", "unusable"]);
    let operands = &report["models"][1]["diagnostics"][0]["operands"];
    assert_eq!(each(operands, "origin"), ["from h", "initializer w"]);
}

/// A model whose failing node has a name with a line break, a workflow command, an escape and a link.
fn run_on_odd_names(format: &str) -> Run {
    let name = "a\n::error::b%\u{1b}[2J[c](d)";
    let placeholder = "q".repeat(name.len());
    let mut bytes = model(&BROKEN.replace("y =", &format!("{placeholder} =")));
    while let Some(at) = bytes.windows(name.len()).position(|window| window == placeholder.as_bytes()) {
        bytes[at..at + name.len()].copy_from_slice(name.as_bytes());
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a, 100%.onnx"), bytes).unwrap();
    run_in(folder.path(), &["check", "a, 100%.onnx", "--format", format], &[])
}

#[test]
fn names_stay_text_in_a_terminal() {
    let text = screen(&run_on_odd_names("human"));
    assert!(text.contains(r"a\n::error::b%\u{1b}[2J") && !text.contains('\u{1b}'), "{text}");
}

#[test]
fn annotations_are_escaped() {
    insta::assert_snapshot!(run_on_odd_names("github").stdout);
}

#[test]
fn github_gets_ten_errors_with_the_causes_first_and_the_rest_in_the_last() {
    let other = BROKEN.replace("380", "7");
    let arguments = format!("check {}other.onnx --format github", "bad.onnx ".repeat(12));
    let stdout = run_with(&[("bad.onnx", BROKEN), ("other.onnx", &other)], &arguments).stdout;
    let errors: Vec<_> = stdout.lines().filter(|line| line.starts_with("::error")).collect();
    assert_eq!(errors.len(), 10);
    assert!(errors[1].starts_with("::error file=other.onnx"), "{stdout}");
    assert!(errors[9].starts_with("::error title=4 more errors::"), "{stdout}");
    assert_eq!(errors[9].matches("bad.onnx: shape-mismatch").count(), 4);
}

#[test]
fn sarif_has_rules_results_and_places() {
    let report = json(&run_on_odd_names("sarif"));
    let (run, result) = (&report["runs"][0], &report["runs"][0]["results"][0]);
    assert_eq!(
        [&report["version"], &result["level"], &result["ruleId"]],
        ["2.1.0", "error", "shape-mismatch"]
    );
    assert!(each(&run["tool"]["driver"]["rules"], "id").contains(&"shape-mismatch"));
    for rule in run["tool"]["driver"]["rules"].as_array().unwrap() {
        assert!(["fullDescription", "help"].iter().all(|key| rule[key]["text"].is_string()), "{rule}");
    }
    assert_eq!(result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"], "a%2C%20100%25.onnx");
    assert!(!result["message"]["text"].as_str().unwrap().contains("[c](d)"));
}

#[test]
fn a_broken_contract_is_annotated_at_its_line() {
    let files = [("m.onnx", POSITIONS), ("c.toml", "[inputs]\n\nx = \"int64[a, b, 8]\"")];
    let run = run_with(&files, "check m.onnx --contract c.toml --format github");
    assert!(run.stdout.starts_with("::error file=c.toml,line=3,title=contract-mismatch::"), "{}", run.stdout);
}
