//! `convert --weights`

use crate::support::{Folder, screen};
use itertools::Itertools;

/// Two equal weights of 4 KiB, and a small one.
fn folder() -> Folder {
    let elements = (0..1024).map(|at| format!("{at}.0")).join(", ");
    let graph = format!(
        "opset 18; input x: float32[1024]; weight a: float32[1024]{{{elements}}}; weight b: float32[1024]{{{elements}}}
        y = Mul(Add(Add(x, a), b), 2.0)"
    );
    Folder::with(&[("in.onnx", &graph)])
}

#[test]
fn equal_weights_go_out_once_and_come_back() {
    let folder = folder();
    folder.run("convert in.onnx --opset 13 --weights External -o out.onnx").assert_says(0, "");
    let data = folder.read("out.onnx.data");
    assert_eq!((data.len(), &data[4092..]), (4096, &1023f32.to_le_bytes()[..]));
    assert!(folder.read("out.onnx").len() < 1024);
    folder.run("convert out.onnx --weights inline -o back.onnx").assert_says(0, "");
    assert_eq!(folder.read("back.onnx").windows(data.len()).filter(|window| *window == data).count(), 2);
}

#[test]
fn absent_weights_are_an_error_and_nothing_is_written() {
    let folder = Folder::with(&[("in.onnx", "input x: float32[1024]; weight w: float32[1024]; Add(x, w)")]);
    for place in ["inline", "external"] {
        folder.run(&format!("convert in.onnx --weights {place} -o out.onnx")).assert_says(2, "`w`");
        assert_eq!(folder.run("infer out.onnx").exit, 2);
    }
}

#[test]
fn external_weights_need_a_folder() {
    let run = folder().run("convert in.onnx --weights external -o -");
    assert!(
        run.exit == 2 && run.stdout.is_empty() && run.stderr.contains("need a folder"),
        "{}",
        screen(&run)
    );
}

#[test]
fn a_model_of_small_weights_gets_no_data_file() {
    let folder = Folder::with(&[("in.onnx", "Add(float32[n], 2.0)")]);
    folder.run("convert in.onnx --weights external -o out.onnx").assert_says(0, "");
    assert!(!folder.path("out.onnx.data").exists());
    folder.run("check out.onnx --deny missing-weights").assert_says(0, "");
}
