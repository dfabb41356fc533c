//! `convert --ir-version`

use crate::support::{Folder, wire::fields};

const WEIGHTED: &str = "input x: float32[2]; weight w: float32[2]{1, 2}; y = Add(x, w); output y: float32[2]";

fn count_of_inputs(model: &[u8]) -> usize {
    fields(&fields(model, 7).concat(), 11).len()
}

#[test]
fn only_the_number_changes() {
    let folder = Folder::with(&[("in.onnx", &format!("ir 10; {WEIGHTED}"))]);
    folder.run("convert in.onnx --ir-version 7 -o out.onnx").assert_says(0, "");
    let (old, new) = (folder.read("in.onnx"), folder.read("out.onnx"));
    assert_eq!((&new[..2], &new[2..]), (&[8, 7][..], &old[2..]));
}

#[test]
fn initializers_are_inputs_only_in_version_3() {
    let folder = Folder::with(&[("in.onnx", WEIGHTED)]);
    folder.run("convert in.onnx --ir-version 3 -o old.onnx").assert_says(0, "");
    folder.run("convert old.onnx --ir-version 8 -o new.onnx").assert_says(0, "");
    assert_eq!(["old.onnx", "new.onnx"].map(|name| count_of_inputs(&folder.read(name))), [2, 1]);
}

#[test]
fn later_content_is_named_with_the_lowest_version() {
    let folder = Folder::with(&[("in.onnx", "opset 21; ir 10; Cast(float32[2], to=17)")]);
    let run = folder.run("convert in.onnx --ir-version 7 -o out.onnx");
    run.assert_says(1, "float8e4m3fn, which came with IR version 9; the lowest that would work is 9");
    folder.run("convert in.onnx --ir-version 99 -o out.onnx").assert_says(2, "must be from 3 to");
    folder.run("convert in.onnx -o out.onnx").assert_says(2, "nothing to convert");
}
