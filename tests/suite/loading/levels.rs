//! `--allow` and `--deny`, in every command that infers.

use super::*;
use crate::support::{Folder, run, screen};
use onnx_shapes::{Demands, Model, Options, Verdict};

const TOO_EARLY: &str = "opset 13; y = Mish(float32[n]); output y: float32[n]";

#[test]
fn every_command_heeds_both() {
    let commands = [
        "infer m.onnx",
        "check m.onnx",
        "contract m.onnx",
        "explain m.onnx y",
        "show m.onnx",
        "cost m.onnx",
        "diff m.onnx m.onnx",
        "annotate m.onnx -o out.onnx",
        "simplify m.onnx -o out.onnx",
        "cut m.onnx --to y -o out.onnx",
    ];
    for command in commands {
        let folder = Folder::with(&[("m.onnx", TOO_EARLY)]);
        folder.run(&format!("{command} --deny schema-operator")).assert_says(1, "error[schema-operator]");
        assert_eq!(folder.names(), ["m.onnx"], "{command}");
        let allowed = folder.run(&format!("{command} --allow schema-operator"));
        assert!(
            allowed.exit == 0 && !screen(&allowed).contains("schema-operator"),
            "{command}: {}",
            screen(&allowed)
        );
    }
}

#[test]
fn codes_are_read_as_people_type_them() {
    let with = |flags: &[&str]| run(&[&["check", "-"], flags].concat(), TOO_EARLY);
    assert_eq!(with(&["--allow", "pinned-size, Schema_Operator"]).exit, 0);
    assert_eq!(with(&["--deny", "schema-operator", "--allow", "schema-operator"]).exit, 1);
    with(&["--allow", "unknown-op"]).assert_says(2, "no code `unknown-op`; nearest: `unknown-operator`");
    with(&["--allow", "shape-mismatch"]).assert_says(2, "cannot be allowed");
    with(&["--allow", "undecided"]).assert_says(2, "cannot be allowed");
}

#[test]
fn allowing_proves_nothing_and_spares_no_error_of_shapes() {
    let flags = ["check", "-", "--dim", "n=1..4", "--allow", "unknown-operator,declared-mismatch"];
    assert_eq!(run(&flags, "com.acme::Odd(float32[n])").exit, 3);
    assert_eq!(run(&flags, "y = Neg(float32[n, 3]); output y: float32[n, 4]").exit, 1);
    assert!(
        run(&["check", "-", "--dim", "n=1..4", "--allow", "schema-operator"], TOO_EARLY)
            .stdout
            .contains("proved")
    );
}

#[test]
fn the_library_has_both() {
    let (model, usual) = (Model::from_bytes(model(TOO_EARLY)).unwrap(), Options::default());
    let verdict = |options: &Options| model.check(options, &Demands::default()).unwrap().verdict();
    assert_eq!(verdict(&usual), Verdict::Failed);
    assert_eq!(verdict(&usual.clone().allow("schema-operator")), Verdict::Ok);
    assert!(!model.infer(&usual).unwrap().has_errors());
    assert!(model.infer(&usual.deny("schema-operator")).unwrap().has_errors());
}
