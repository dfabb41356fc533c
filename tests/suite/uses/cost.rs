use crate::support::{json, rows::check_rows, run, run_in};
use serde_json::{Value, json};
use std::path::Path;

fn cost(graph: &str) -> Value {
    json(&run(&["cost", "-", "--format", "json"], graph))
}

#[track_caller]
fn totals(key: &str, rows: &[(&str, &str)]) {
    check_rows(rows, |graph| cost(graph)[key].to_string().replace('"', ""), str::eq);
}

#[test]
fn products_and_convolutions_count() {
    totals(
        "macs",
        &[
            ("MatMul(float32[b, n, 4], float32[4, 5])", "20*b*n"),
            ("Gemm(float32[4, n], float32[4, 5], transA=1)", "20*n"),
            ("MatMulInteger(uint8[n, 4], int8[4, 5])", "20*n"),
            ("com.microsoft::FusedMatMul(float32[n, 4], float32[5, 4], transB=1)", "20*n"),
            (r#"Einsum(float32[b, 3, 4], float32[b, 4, 5], equation="bij,bjk->bik")"#, "60*b"),
            ("Conv(float32[n, 4, 10, 10], float32[6, 2, 3, 3], group=2)", "6912*n"),
            ("ConvTranspose(float32[n, 4, 10], float32[4, 6, 3], strides=[2])", "720*n"),
            ("LSTM(float32[t, 1, 3], float32[1, 20, 3], float32[1, 20, 5], hidden_size=5)", "160*t"),
            ("opset 23; Attention(float32[1, 2, n, 8], float32[1, 2, m, 8], float32[1, 2, m, 4])", "24*n*m"),
            ("Relu(float32[n])", "0"),
        ],
    );
}

#[test]
fn loops_multiply_and_the_costlier_branch_counts() {
    let inputs = "input x: float32[4, 4]; input flag: bool[]";
    let body = "{ input i; input go; input h; next = MatMul(h, x); output go; output next }";
    let branches = "then_branch={ a = MatMul(x, x) }, else_branch={ b = MatMul(MatMul(x, x), x) }";
    totals(
        "macs",
        &[
            (&format!("{inputs}; Loop(3, _, x, body={body})"), "192"),
            (&format!("{inputs}; If(flag, {branches})"), "128"),
            (&format!("{inputs}; Loop(int64[], _, x, body={body})"), "null"),
        ],
    );
}

#[test]
fn weights_count_by_their_width() {
    let graph = "weight a: float16[10, 3]; weight b: int4[5]; y = Relu(a)";
    totals("parameters", &[(graph, "35")]);
    totals("parameter_bytes", &[(graph, "63")]);
}

#[test]
fn the_peak_follows_lifetimes_and_views_are_free() {
    totals(
        "peak_activation_bytes",
        &[
            ("input x: float32[n]; Relu(Relu(Relu(x)))", "8*n"),
            ("input x: float32[n]; a = Relu(x); b = Relu(a); c = Relu(b); Add(c, x)", "12*n"),
            ("input x: float32[n, 2]; Transpose(Reshape(x, [-1]))", "8*n"),
            ("input x: float32[n]; Cast(x, to=int8)", "5*n"),
        ],
    );
}

#[test]
fn a_partial_total_is_not_passed_off_as_whole() {
    let graph = "input x: float32[4, 4]; y = MatMul(x, x); z = com.acme::Odd(y)";
    let report = cost(graph);
    assert_eq!((&report["macs"], &report["at_least"]["macs"]), (&Value::Null, &json!(64)));
    assert_eq!(report["not_counted"][0]["first"], "z");
    let text = run(&["cost", "-"], graph).stdout;
    assert!(text.contains("at least 64") && text.contains("there is no rule for Odd"), "{text}");
}

/// PyTorch's FlopCounterMode gives twice this for torchvision's model.
#[test]
fn resnet18_agrees_with_an_independent_counter() {
    let arguments =
        "cost fixtures/models/resnet18.onnx --format=json --dim batch=1 --dim height=224 --dim width=224";
    let run = run_in(Path::new(env!("CARGO_MANIFEST_DIR")), &arguments.split(' ').collect::<Vec<_>>(), &[]);
    assert_eq!(json(&run)["macs"], 1_814_073_344);
}
