//! Several models in one call, and the project file.

use super::*;
use crate::support::Folder;

fn project(text: &str) -> Folder {
    Folder::with(&[
        ("models/text.onnx", POSITIONS),
        ("models/image.onnx", UNET),
        ("extra/custom.onnx", CUSTOM),
        ("extra/rules.toml", "[ops.'com.acme::Fold']\ninputs = ['T[n, 4]']\noutputs = ['T[n, 2]']"),
        ("api.toml", "[inputs]\nx = 'float32[n, 4]'\n[outputs]\ny = 'float32[n, 2]'"),
        ("onnx-shapes.toml", text),
    ])
}

#[test]
fn a_flag_applies_to_the_models_that_have_its_name() {
    let (folder, both) = (project(""), "check models/text.onnx models/image.onnx");
    let run = folder.run(&format!(
        "{both} --dim tokens=1..512 --shape image=1x3x8x8 --dim batch=1..4 --allow missing-size"
    ));
    assert!(
        run.exit == 0 && run.stdout.contains("proved   tokens = 1..512, batch = 1..4"),
        "{}",
        screen(&run)
    );
    assert_eq!(folder.run(&format!("{both} --dim tokens=513")).exit, 1);
    let typo = folder.run(&format!("{both} --dim token=1"));
    typo.assert_says(2, "no model has the size `token`; nearest: `tokens`");
    assert_eq!(typo.stderr.lines().count(), 1);
    folder.run(&format!("{both} --value img=1")).assert_says(2, "no model has the input `img`");
}

#[test]
fn a_model_that_lacks_a_size_of_the_call_fails() {
    let folder = Folder::with(&[("a.onnx", POSITIONS), ("b.onnx", &POSITIONS.replace("batch", "1"))]);
    let call = "check a.onnx b.onnx --dim batch=1..64";
    folder.run(call).assert_says(1, "error[missing-size]: the model has no size `batch`");
    assert!(folder.run(call).stdout.contains("2 models: 1 ok, 1 failed"));
    assert_eq!(folder.run(&format!("{call} --allow missing-size")).exit, 0);
}

const WHOLE: &str = "deny_warnings = true
    allow = 'missing-size'
    sizes = { batch = '1..8' }
    [[models]]
    path = 'models/*.onnx'
    sizes = { tokens = '1..512' }
    shapes = { image = ['batch', 3, 32, 32] }
    [[models]]
    path = 'extra/custom.onnx'
    rules = 'extra/rules.toml'
    contract = 'api.toml'
    [[models]]
    path = ['extra/custom.onnx']
    allow = ['unknown-operator']";

#[test]
fn a_bare_check_does_what_the_project_file_says() {
    let folder = project(&format!("\u{feff}{}", WHOLE.replace('\n', "\r\n")));
    insta::assert_snapshot!(screen(&folder.run("check")));
    assert_eq!(run_in(&folder.path("extra"), &["check"], &[]).exit, 0);
    assert_eq!(folder.run("check --project onnx-shapes.toml --complete").exit, 3);
    assert_eq!(folder.run("check --dim batch=9").exit, 2);
    assert_eq!(project(&WHOLE.replace("512", "513")).run("check").exit, 1);
    assert_eq!(project(&WHOLE.replace("allow = [", "deny = [")).run("check").exit, 1);
}

#[test]
fn a_slip_in_the_project_file_turns_no_check_off() {
    for (right, wrong, message) in [
        ("tokens", "token", "onnx-shapes.toml:4: no model has the size `token`"),
        ("batch =", "bach =", "onnx-shapes.toml: no model has the size `bach`"),
        ("1..512", "1-512", "onnx-shapes.toml:6: expected a size"),
        ("models/*", "model/*", "onnx-shapes.toml:5: no file matches `model/*.onnx`"),
        ("contract", "contracts", "onnx-shapes.toml:11: unknown field `contracts`"),
        ("unknown-operator", "unknown", "onnx-shapes.toml:14: there is no code `unknown`"),
        ("path = ['extra/custom.onnx']", "", "onnx-shapes.toml:12: this model has no `path`"),
        ("'extra/rules.toml'", "''", "onnx-shapes.toml:10: `rules` is empty"),
        ("'api.toml'", "' '", "onnx-shapes.toml:11: `contract` is empty"),
        ("image =", "past.0 =", "a name with a dot in it needs quotes"),
        (
            "deny_warnings = true",
            "format = 2",
            "onnx-shapes.toml:1: this version reads project files of format 1",
        ),
        (WHOLE, "", "no model is listed"),
    ] {
        project(&WHOLE.replace(right, wrong)).run("check").assert_says(2, message);
    }
    Folder::with(&[]).run("check").assert_says(2, "there is no onnx-shapes.toml");
}

#[test]
fn diff_takes_a_size_that_only_one_of_its_models_has() {
    let folder =
        Folder::with(&[("old.onnx", POSITIONS), ("new.onnx", &POSITIONS.replace("tokens", "length"))]);
    assert_eq!(folder.run("diff old.onnx new.onnx --dim tokens=1..64 --dim length=1..64").exit, 0);
    folder.run("diff old.onnx new.onnx --dim lenght=1").assert_says(2, "nearest: `length`");
}
