//! `edit`

use super::{INPUTS, OUTPUTS, Written, written};
use crate::support::{Folder, json};

const TWO: &str = "input a: float32[n, 3]; input b: float32[n, 3]; s = Sub(a, b); r = Relu(s); k = Neg(a)
    output r: float32[n, 3]; output k: float32[n, 3]";

fn edited(graph: &str, flags: &str) -> Written {
    written("edit", graph, flags)
}

#[track_caller]
fn refuses(graph: &str, flags: &str, exit: i32, says: &str) {
    let folder = Folder::with(&[("in.onnx", graph)]);
    folder.run(&format!("edit in.onnx -o out.onnx {flags}")).assert_says(exit, says);
    assert_eq!(folder.names(), ["in.onnx"]);
}

fn ty(result: &Written, name: &str) -> String {
    result.infer("").report().ty(name)
}

#[test]
fn names_swap_and_reach_into_subgraphs() {
    let swapped = edited(TWO, "--rename a=b --rename b=a --rename n=batch --rename r=y");
    assert_eq!(
        (swapped.program().as_str(), swapped.names(INPUTS).as_str()),
        ("Relu(Sub(b, a)); Neg(b)", "b a")
    );
    assert_eq!(ty(&swapped, "y"), "float32[batch, 3]");
    let nested = "input x: float32[?]; input c: bool[]
        y = If(c, then_branch={ t = Neg(x) }, else_branch={ e = Abs(x) })";
    assert_eq!(ty(&edited(nested, "--rename x=data --rename x_dim0=n"), "y"), "float32[n]");
    let sizes = "input p: float32[a]; input q: float32[\"2*a\"]; y = Concat(p, q, axis=0)";
    assert!(
        edited(sizes, "--rename a=b+1").folder.read("out.onnx").windows(7).any(|text| text == b"2*(b+1)")
    );
    refuses(nested, "--rename x=t", 2, "two tensors would be called `t`");
    refuses(TWO, "--rename a=z --rename b=z", 2, "two tensors would be called `z`");
    refuses("input x: float32[n, m]; y = Relu(x)", "--rename n=m", 2, "two sizes");
    refuses(TWO, "--rename A=z", 2, "nearest: `a`");
}

#[test]
fn outputs_are_added_with_their_types_and_dropped() {
    let result = edited(TWO, "--add-output s* --drop-output r --rename s=inner");
    assert_eq!((result.names(OUTPUTS).as_str(), result.operators().as_str()), ("k inner", "Sub Neg"));
    result.folder.run("check out.onnx --deny missing-type").assert_says(0, "");
    assert!(result.said.contains("before") && result.said.contains("after"), "{}", result.said);
    assert_eq!(edited(TWO, "--drop-output * --add-output k").names(OUTPUTS), "k");
    assert_eq!(edited(TWO, "--add-output inner --rename s=inner").names(OUTPUTS), "r k inner");
    refuses(TWO, "--drop-output *", 2, "no output");
    refuses(TWO, "--add-output ss", 2, "nearest: `s`");
}

#[test]
fn conversions_cancel_against_the_models_own() {
    let plain = "input x: float32[1, 3, h, w]; y = Relu(x); output y: float32[1, 3, h, w]";
    let camera = edited(plain, "--dtype x=uint8 --layout x=NHWC");
    assert_eq!(
        (ty(&camera, "x").as_str(), ty(&camera, "y").as_str()),
        ("uint8[1, h, w, 3]", "float32[1, 3, h, w]")
    );
    assert_eq!(camera.operators(), "Transpose Cast Relu");
    camera.folder.run("edit out.onnx -o out.onnx --layout x=nchw").assert_says(0, "");
    assert_eq!(camera.program(), "Relu(Cast(x))");
    let narrowing = "input x: int64[n]; y = Neg(Cast(x, to=int32))";
    assert_eq!(edited(narrowing, "--dtype x=int32").program(), "Neg(x)");
    // The model's own Cast loses something, so it stays.
    let lossy = "input x: float16[n]; y = Neg(Cast(x, to=float32))";
    assert_eq!(edited(lossy, "--dtype x=float32").operators(), "Cast Cast Neg");
    assert_eq!(ty(&edited(plain, "--layout y=nhwc"), "y"), "float32[1, h, w, 3]");
    refuses(TWO, "--layout a=nhwc", 2, "has 2 axes");
    refuses(
        "input x: float32[1, 224, 224, 3]; y = Relu(x)",
        "--layout x=nhwc",
        2,
        "seems to be nhwc already",
    );
}

#[test]
fn an_output_is_narrowed_only_if_it_fits() {
    let classes = |count: u32| format!("input x: float32[n, {count}]; y = ArgMax(x, axis=1)");
    assert_eq!(ty(&edited(&classes(256), "--dtype y=uint8"), "y"), "uint8[n, 1]");
    refuses(&classes(257), "--dtype y=uint8", 1, "may not fit uint8");
    refuses(TWO, "--dtype r=float16", 1, "may not fit float16");
    assert_eq!(
        edited("input x: int32[n]; y = Cast(Neg(x), to=int64)", "--dtype y=int32").program(),
        "Neg(x)"
    );
}

#[test]
fn metadata_alone_changes_nothing_else() {
    let result = edited(TWO, "--metadata url=a=b");
    assert!(result.folder.read("out.onnx").starts_with(&result.folder.read("in.onnx")));
    assert!(result.folder.read("out.onnx").ends_with(b"url\x12\x03a=b"));
    assert_eq!(json(&result.folder.run("diff in.onnx out.onnx --format json"))["identical"], true);
}
