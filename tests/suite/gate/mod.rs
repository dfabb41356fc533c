//! `check`, `contract`, `diff` and `explain`.

mod accepted;
mod causes;
mod contract;
mod decoders;
mod diff;
mod docs;
mod explain;
mod formats;
mod independence;
mod independence_rules;
mod inside;
mod people;
mod project;
mod ranges;
mod review;
mod sound;
mod unrolled;

use crate::support::{Run, json, model, run, run_in, run_with, screen};
use serde_json::Value;

/// Takes at most 512 tokens.
const POSITIONS: &str = "input x: float32[batch, tokens, 8]
    weight table: float32[1, 512, 8]
    positions = Slice(table, [0], Shape(x, start=1, end=2), [1])
    y = Add(x, positions)";

/// Takes multiples of 4.
const UNET: &str = r#"input image: float32[batch, 3, height, width]
    down1 = MaxPool(image, kernel_shape=[2, 2], strides=[2, 2])
    down2 = MaxPool(down1, kernel_shape=[2, 2], strides=[2, 2])
    up1 = Concat(Resize(down2, _, [1.0, 1.0, 2.0, 2.0]), down1, axis=1)
    mask = Concat(Resize(up1, _, [1.0, 1.0, 2.0, 2.0]), image, axis=1)"#;

/// Takes one batch size only.
const BAKED: &str = "input x: float32[batch, 6]; y = Reshape(x, [2, 3])";

const BROKEN: &str = "input x: float32[n, 384]; weight w: float32[380, 16]; h = Relu(x); y = MatMul(h, w)";

const CUSTOM: &str = "input x: float32[n, 4]; h = com.acme::Fold(x); y = Relu(h)";

/// The exit code of `check`, and its JSON for the model.
fn check(graph: &str, flags: &str) -> (i32, Value) {
    let arguments: Vec<_> =
        ["check", "-", "--format=json"].into_iter().chain(flags.split_whitespace()).collect();
    let run = run(&arguments, graph);
    (run.exit, json(&run)["models"][0].take())
}

/// One field of each object in a list.
fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[key].as_str().unwrap()).collect()
}
