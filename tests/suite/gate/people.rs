//! Snapshots of the output for people.

use super::*;
use insta::assert_snapshot;

fn shown(graph: &str, flags: &str) -> String {
    screen(&run_with(&[("model.onnx", graph)], format!("check model.onnx {flags}").trim()))
}

#[test]
fn accepted_sizes() {
    assert_snapshot!(shown(UNET, "") + "\n" + &shown(UNET, "--why"));
}

#[test]
fn a_proof() {
    assert_snapshot!(shown(POSITIONS, "--dim batch=1..64"));
}

#[test]
fn a_range_that_fails() {
    assert_snapshot!(shown(POSITIONS, "--dim tokens=1..4096"));
}

#[test]
fn a_broken_model() {
    assert_snapshot!(shown(BROKEN, ""));
}

#[test]
fn a_pinned_size() {
    assert_snapshot!(shown(BAKED, ""));
}

#[test]
fn an_undecided_range() {
    assert_snapshot!(shown(CUSTOM, "--dim n=1..8"));
}

#[test]
fn colour_is_for_terminals_unless_forced_and_no_color_wins() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("m.onnx"), model(BROKEN)).unwrap();
    let coloured = |variables: &[&str]| {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_onnx-shapes"));
        command.args(["check", "m.onnx"]).current_dir(folder.path());
        command
            .env_remove("NO_COLOR")
            .env_remove("CLICOLOR_FORCE")
            .envs(variables.iter().map(|name| (name, "1")));
        let output = command.output().unwrap();
        [output.stdout, output.stderr].map(|bytes| bytes.contains(&0x1b))
    };
    assert_eq!(coloured(&[]), [false; 2]);
    assert_eq!(coloured(&["CLICOLOR_FORCE"]), [true; 2]);
    assert_eq!(coloured(&["CLICOLOR_FORCE", "NO_COLOR"]), [false; 2]);
}
