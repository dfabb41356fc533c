use crate::support::{infer, infer_with, rows::*, run};

#[test]
fn a_model_built_around_an_empty_tensor_takes_empty_inputs() {
    let no_codes = "opset 29; Unpack(uint8[n], 0, bits=3)";
    for graph in [no_codes, "MatMul(float32[2, n], float32[0, 3])", "Reshape(int8[n], [0], allowzero=1)"] {
        warns(&[(graph, if graph == no_codes { "newer-opset, only-empty" } else { "only-empty" })]);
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

#[test]
fn a_value_fixes_the_elements_of_an_input() {
    let graph = "input s: int64[k]; Reshape(int8[6], s)";
    for value in ["s=[2, 3]", "s=2,3", "s=(2, 3)", "s:[2,-1]"] {
        assert_eq!(infer_with(graph, &["--value", value]).outputs(), "int8[2, 3]");
    }
    let graph = "input x: int8[2, 3]; input c: bool[1]
        If(c, then_branch={ Identity(x) }, else_branch={ Transpose(x) })";
    assert_eq!(infer_with(graph, &["--value", "c=True"]).outputs(), "int8[2, 3]");
    assert_eq!(infer_with(graph, &["--value", "c=0"]).outputs(), "int8[3, 2]");
    let refused =
        |flags: &[&str], why: &str| run(&[&["infer", "-"], flags].concat(), graph).assert_says(2, why);
    refused(&["--value", "c=2"], "is bool[1], so its value cannot be 2");
    refused(&["--value", "c=[1, 0]"], "has the shape [1], which the value [1, 0] does not fill");
    refused(&["--value", "c=yes"], "expected a value such as");
    refused(&["--value", "c=true", "--value", "c=false"], "cannot be both true and false");
    refused(&["--value", "d=true"], "no input `d`");
}

#[test]
fn a_size_may_be_a_formula() {
    let graph = "input a: int8[past, max_x]; input b: int8[tokens, ?]; input m: int8[total, ?]; Identity(m)";
    for (flags, expected) in [
        (&["--dim", "total=past+tokens"][..], "int8[past + tokens, m_dim1]"),
        (&["--dim", "total=past + tokens", "--dim", "past=2*tokens"], "int8[3*tokens, m_dim1]"),
        (&["--dim", "total=tokens"], "int8[tokens, m_dim1]"),
        (&["--shape", "m=min(past, 4),(tokens+1)//2"], "int8[min(past, 4), (tokens + 1) // 2]"),
        (&["--shape", "m=past + max_x x 2*max_x"], "int8[past + max_x, 2*max_x]"),
        (&["--shape", "m=past+1x-1"], "int8[past + 1, m_dim1]"),
        (&["--shape", "m=(past 3)"], "int8[past, 3]"),
    ] {
        assert_eq!(infer_with(graph, flags).outputs(), expected);
    }
    run(&["-", "--dim", "total=past+token"], graph).assert_says(2, "no size `token`; nearest: `tokens`");
    run(&["-", "--dim", "total=past/2"], graph).assert_says(2, "write `//` to divide");
    run(&["-", "--dim", "total=past+1", "--dim", "past=total+1"], graph).assert_says(2, "leave no size");
    run(&["-", "--dim", "total=past+tokens", "--dim", "total=1"], graph).assert_says(2, "leave no size");
}

#[test]
fn a_star_in_a_name_matches_any_text() {
    let graph = "input past0: int8[?]; input past1: int8[?]; input past2: int8[?]; Concat(past0, past1, past2, axis=0)";
    assert_eq!(infer_with(graph, &["--shape", "past*=n"]).outputs(), "int8[3*n]");
    assert_eq!(infer_with(graph, &["--shape", "past*=2", "--shape", "past1=5"]).outputs(), "int8[9]");
    run(&["-", "--shape", "cache*=2"], graph).assert_says(2, "no input `cache*`");
}

#[test]
fn flags_that_leave_no_size_are_bad_usage() {
    let graph = "input x: int8[n]; Identity(x)";
    for command in ["infer", "check", "cost", "contract", "show"] {
        for [a, b] in
            [["--dim=n=1..4", "--dim=n=8..9"], ["--shape=x=2", "--dim=n=3.."], ["--shape=x=2", "--shape=x=3"]]
        {
            run(&[command, "-", a, b], graph).assert_says(2, "is already");
        }
    }
}

#[test]
fn a_default_without_rows_lifts_the_least_size() {
    let report = infer("input p: int8[n, 3]; weight p: int8[0, 3]; Slice(p, [0], [1])");
    assert_eq!(report.outputs(), "int8[min(n, 1), 3]");
}

#[test]
fn the_report_has_the_elements_that_are_followed() {
    let report = infer(
        "input x: float32[n, 4]; input fed: int64[1]; input kept: int64[1]; weight kept: int64[1]{2}
        size = Shape(x); mixed = Concat(size, fed, axis=0); wide = Greater(size, 3); scale = Cast(size, to=1)",
    );
    let values = ["size", "mixed", "wide", "scale", "fed", "kept"]
        .map(|name| report.tensor(name)["value"].to_string());
    assert_eq!(
        values,
        [r#"["n",4]"#, r#"["n",4,null]"#, r#"["1 if n >= 4 else 0",1]"#, "null", "null", "null"]
    );
}
