use crate::support::{infer, infer_with, rows::*};

#[test]
fn a_model_built_around_an_empty_tensor_takes_empty_inputs() {
    let no_codes = "opset 29; Unpack(uint8[n], 0, bits=3)";
    for graph in [no_codes, "MatMul(float32[2, n], float32[0, 3])", "Reshape(int8[n], [0], allowzero=1)"] {
        warns(&[(graph, "only-empty")]);
        needs(&[(graph, "n == 0")]);
        assert_eq!(infer(graph).json["symbols"]["n"]["min"], 0);
        assert_eq!(infer_with(graph, &["--dim", "n=1.."]).exit, 1);
    }
}

#[test]
fn a_mismatch_is_not_excused_by_an_empty_input() {
    refuses(&[("Reshape(int8[n, 6], [0, 5])", "cannot make")]);
}

#[test]
fn an_empty_cache_is_everyday_input() {
    let graph = "Concat(int8[past, 2], int8[n, 2], axis=0)";
    assert_eq!(infer_with(graph, &["--dim", "past=0"]).outputs(), "int8[n, 2]");
    assert_eq!(infer_with(graph, &["--dim", "past=0.."]).outputs(), "int8[past + n, 2]");
}

#[test]
fn a_default_value_that_decides_a_shape_is_listed_as_an_assumption() {
    let report = infer("input s: int64[2]; weight s: int64[2]{2, -1}; Reshape(int8[6], s)");
    assert_eq!(report.outputs(), "int8[2, 3]");
    assert_eq!(report.json["assumptions"][0]["text"], "the input `s` keeps the value of its initializer");
}

#[test]
fn each_open_size_is_a_symbol_of_its_own() {
    let report = infer("input x: int8[?, ?]; Transpose(x)");
    assert_eq!(report.outputs(), "int8[x_dim1, x_dim0]");
}

#[test]
fn only_the_lowest_assumed_limit_is_listed() {
    let report = infer("s = Shape(float32[n]); a = Cast(s, to=int32); b = Cast(Mul(s, 2), to=int32)");
    let conditions: Vec<_> =
        report.json["assumptions"].as_array().unwrap().iter().map(|x| &x["condition"]).collect();
    assert_eq!(conditions, ["n <= 1073741823"]);
}
