//! The flags, and the library.

use super::*;
use crate::support::{json, model};
use onnx_shapes::{Error, Free, Model, Options};

const GRAPH: &str = "input x: float32[1, 4]; input h: float32[2, 1, 4]; input bias: float32[1, 4]
    y = Reshape(Add(Add(h, x), bias), [2, 1, 2, 2])";
const AXES: &str = "--axis x:0=batch --axis h:1=batch";

#[test]
fn inputs_that_are_not_named_are_shared() {
    freed_with(GRAPH, AXES).is("float32[2, batch, 2, 2]", "", "bias  float32[1, 4]");
    refuses(GRAPH, "", 3, "axis 0 of `x` is 1 and axis 0 of `h` is 2");
}

#[test]
fn the_batch_can_be_named_or_fixed() {
    freed_with(GRAPH, "--name N --axis x:0 --axis h:-2=N").is("float32[2, N, 2, 2]", "", "at N = 1");
    freed_with(GRAPH, &format!("{AXES} --dim batch=8")).is("float32[2, 8, 2, 2]", "", "float32[8, 4]");
    let declared = "input x: float32[batch, n]; y = Reshape(x, [1, -1])";
    freed_with(declared, "--dim batch=8 --dim n=3").is("float32[8, 3]", "", "float32[8, 3]");
}

#[test]
fn bad_flags_name_the_cause() {
    refuses(GRAPH, "--axis X:0=batch", 2, "nearest: `x`");
    refuses(GRAPH, "--axis x:2=batch", 2, "`x` is float32[1, 4], and has no axis 2");
    refuses(GRAPH, "--axis x", 2, "expected an axis such as image:2=height");
    refuses(GRAPH, "--axis x:0 --axis x:1", 2, "cannot have the batch on two axes");
    refuses(GRAPH, "--axis x:1=a --axis x:1=b", 2, "cannot be both `a` and `b`");
    refuses(GRAPH, "--name 3d", 2, "cannot be a size's name");
    refuses("input x: float32[1, n]; y = Relu(x)", "--axis x:0=n", 2, "is called `n` already");
    refuses("input x: float32[...]; y = Relu(x)", "", 2, "give it one with --shape");
}

#[test]
fn the_changes_come_as_json() {
    let told = json(&attempt(GRAPH, &format!("{AXES} --format json")).1);
    assert_eq!(
        told["changes"],
        serde_json::json!([{"node": "y", "operator": "Reshape", "how": ["now gives [2, batch, 2, 2]"]}])
    );
}

#[test]
fn the_library_frees_and_refuses() {
    let (original, options) = (Model::from_bytes(model(GRAPH)).unwrap(), Options::default());
    let freed =
        original.free(&options, &Free::default().axis("x", 0, "batch").axis("h", 1, "batch")).unwrap();
    assert!(freed.to_string().starts_with("changed 1 node"), "{freed}");
    let mut bytes = Vec::new();
    freed.write(&mut bytes).unwrap();
    let report = Model::from_bytes(bytes).unwrap().infer(&options).unwrap();
    assert_eq!(report.outputs().next().unwrap().to_string(), "float32[2, batch, 2, 2]");
    assert!(matches!(original.free(&options, &Free::default()), Err(Error::Undecided(_))));
}
