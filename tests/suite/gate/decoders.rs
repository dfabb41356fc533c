//! Models of many like layers, with axes that are named as formulas.

use super::*;
use crate::support::Folder;
use serde_json::json;

/// `label` names the length of the mask and of the new caches.
fn decoder(layers: usize, label: &str) -> String {
    let layer = |at| {
        format!(
            r#"input past.{at}.key: float32[batch, past]; present.{at}.key = Concat(past.{at}.key, x, axis=1)
            scores{at} = Add(present.{at}.key, mask); output present.{at}.key: float32[batch, "{label}"]
            "#
        )
    };
    format!("input x: float32[batch, tokens]; input mask: float32[batch, \"{label}\"]\n")
        + &(0..layers).map(layer).collect::<String>()
}

#[test]
fn an_axis_is_the_formula_that_names_it() {
    let graph = decoder(3, "past + tokens");
    insta::assert_snapshot!(screen(&run(&["check", "-", "--dim=past=0..", "--deny-warnings"], &graph)));
    assert_eq!(check(&graph, "--dim past_tokens=9 --dim past=4 --dim tokens=5").0, 0);
    assert_eq!(check(&graph, "--dim past_tokens=8 --dim past=4 --dim tokens=5").0, 1);
    assert_eq!(run(&["check", "-", "--verbose"], &graph).stdout.matches(".key").count(), 6);
}

#[test]
fn a_false_label_is_not_believed() {
    let graph = decoder(2, "past + 1");
    for flags in ["", "--dim tokens=16", "--shape x=1x16 --shape mask=1x20 --dim past=4", "--dim past=0.."] {
        assert_eq!(check(&graph, &format!("{flags} --deny-warnings")).0, 0, "{flags}");
    }
    let (exit, report) = check(&graph, "--dim tokens=1..512");
    assert_eq!((exit, report["given"].as_array().unwrap().len(), &report["assumes"]), (0, 1, &json!([])));
}

#[test]
fn axes_named_none_are_independent() {
    assert_eq!(check("input x: float32[None, 3, None]; Relu(x)", "--shape x=2x3x8").0, 0);
}

#[test]
fn a_contract_has_one_line_for_all_layers() {
    let [two, three] = [2, 3].map(|layers| decoder(layers, "past + tokens"));
    let folder = Folder::with(&[("two.onnx", &two), ("three.onnx", &three)]);
    let made = folder.run("contract three.onnx").stdout;
    insta::assert_snapshot!(made);
    folder.write("c.toml", &made);
    assert_eq!(folder.run("check three.onnx --contract c.toml").exit, 0);
    folder
        .run("check two.onnx --contract c.toml")
        .assert_says(1, "has 3 inputs `past.*.key`, but the model has 2");
    assert_eq!(folder.run("contract three.onnx --verbose").stdout.matches(".key").count(), 6);

    let by_hand = |more: &str| format!("[inputs]\nx = '?'\nmask = '?'\n'past.*' = 'float32[b, p]'\n{more}");
    let verdict = |more: &str| {
        folder.write("c.toml", by_hand(more));
        folder.run("check two.onnx three.onnx --contract c.toml")
    };
    assert_eq!(verdict("[outputs]\n'*' = 'float32[b, ?]'").exit, 0);
    verdict("'past.1.key' = 'int8[b, p]'").assert_says(1, "the input `past.1.key` is float32");
    verdict("'cache.*' = '?'").assert_says(1, "the model has no input `cache.*`");
    verdict("[counts]\n'pst.*' = 2").assert_says(2, "c.toml:6: no input or output is listed as `pst.*`");
}

#[test]
fn many_unnamed_axes_that_must_be_equal_share_a_name() {
    let inputs: String = (0..200).map(|at| format!("input x{at}: float32[?, 1]\n")).collect();
    let graph =
        format!("{inputs}; Concat({}axis=1)", (0..200).map(|at| format!("x{at}, ")).collect::<String>());
    let folder = Folder::with(&[("m.onnx", &graph)]);
    let made = folder.run("contract m.onnx").stdout;
    assert!(
        made.contains("\"x*\" = \"float32[x0_dim0, 1]\"") && made.contains("x0_dim0 = \"1..\""),
        "{made}"
    );
    assert_eq!(folder.run("diff m.onnx m.onnx").exit, 0);
    assert!(folder.run("check m.onnx --dim x7_dim0=1..9").stdout.lines().count() < 10);
}

#[test]
fn why_lists_the_nodes_that_cannot_be_checked() {
    let graph =
        "input x: float32[n]; input s: int64[2]; a = Reshape(x, s); b = Reshape(x, s); c = com.acme::Fold(x)
        d = Gather(NonZero(x), 2, axis=1)";
    insta::assert_snapshot!(run(&["check", "-", "--why"], graph).stdout);
    assert_eq!(each(&check(graph, "").1["unchecked"], "node"), ["a", "b", "c", "d"]);
}
