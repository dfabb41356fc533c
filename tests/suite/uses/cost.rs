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

const FOUR_BITS: &str = "weight w: uint8[16, 2, 16]; weight scales: float32[32]; weight zeros: uint8[16]
    y = com.microsoft::MatMulNBits(float32[n, 60], w, scales, zeros, K=60, N=16, bits=4, block_size=32)";

#[test]
fn packed_weights_count_one_by_one_and_their_scales_do_not() {
    let table = "weight w: uint8[16, 2, 16]; weight scales: float32[16, 2]
        com.microsoft::GatherBlockQuantized(Reshape(w, [16, 32]), int64[n], scales, block_size=32)";
    let in_branch = "weight w: int4[8, 4]; weight scales: float32[4]
        If(bool[], then_branch={ a = DequantizeLinear(w, scales) }, else_branch={ b = DequantizeLinear(w, scales) })";
    let unknown = "weight w: uint8[64]; com.microsoft::MatMulFpQ4(float32[n, 8], w, int64[2])";
    totals("parameters", &[(FOUR_BITS, "560"), (unknown, "64")]);
    totals("unpacked_parameters", &[(FOUR_BITS, "960"), (in_branch, "32"), (unknown, "null")]);
    // The target of the Reshape is stored too.
    totals("unpacked_parameters", &[(table, "1026")]);
    assert!(run(&["cost", "-"], FOUR_BITS).stdout.contains("960, stored as 560 elements"));
}

#[test]
fn a_cache_is_told_by_what_happens_to_it() {
    let inputs = "input a: float16[b, 2, past, 8]; input c: float16[b, 2, past, 4]";
    let joined =
        "k = Concat(a, Neg(float16[b, 2, n, 8]), axis=2); v = Concat(c, Neg(float16[b, 2, n, 4]), axis=2)";
    let decoder = format!("{inputs}; {joined}; output k; output v");
    let merged = format!(
        "{inputs}; input f: float16[b, 2, n, 8]; input g: float16[b, 2, n, 4]; x, y = If(bool[], then_branch={{ k = Concat(a, Neg(f), axis=2); v = Concat(c, Neg(g), axis=2); output k; output v }},
        else_branch={{ p = Neg(f); q = Neg(g); output p; output q }})"
    );
    let fused = "opset 23; input a: float32[1, 2, past, 8]; input c: float32[1, 2, past, 8]; input q: float32[1, 2, n, 8]
        y, k, v = Attention(q, q, q, _, a, c)";
    let buffers = "opset 24; input new: float32[1, 2, 1, 8]; input at: int64[1]
        k = TensorScatter(float32[1, 2, 64, 8], new, at); v = TensorScatter(float32[1, 2, 64, 8], new, at)
        output k; output v";
    totals(
        "kv_cache_bytes_per_token",
        &[
            (&decoder, "48*b"),
            (&decoder.replace("past", "7").replace("n, ", "1, "), "48*b"),
            (&merged.replace("\n       ", ""), "48*b"),
            (fused, "128"),
            (buffers, "128"),
            ("Concat(float32[2, 1, 2, past, 8], Neg(float32[2, 1, 2, n, 8]), axis=3)", "128"),
            (&format!("{inputs}; k = Identity(a); v = Identity(c); output k; output v"), "0"),
            (
                &format!(
                    "{inputs}; k = Slice(a, [1], [9], [2]); v = Slice(c, [1], [9], [2]); output k; output v"
                ),
                "0",
            ),
            ("Concat(float32[b, 3, h, w], float32[b, 3, h, w], axis=1)", "0"),
        ],
    );
}

#[test]
fn the_total_has_each_byte_once() {
    let graph =
        "input x: float32[n, 4]; weight w: float32[4, 2]; y = Flatten(Relu(MatMul(Neg(x), w)), axis=0)";
    for (key, value) in [
        ("input_bytes", "16*n"),
        ("output_bytes", "8*n"),
        ("peak_inner_bytes", "24*n"),
        ("total_bytes", "48*n + 32"),
    ] {
        assert_eq!(cost(graph)[key], value);
    }
    let branches = "input x: float32[n]; input flag: bool[]; If(flag, then_branch={ a = Neg(x) }, else_branch={ b = Abs(x) })";
    totals("total_bytes", &[(branches, "8*n + 1"), ("com.acme::Odd(float32[4])", "null")]);
}
