//! The model's header, names, declarations and stored tensors.

use super::*;

#[test]
fn the_ir_version_must_be_known_and_new_enough() {
    checks(&[
        (&format!("ir 99; {RELU}"), "1 error[ir-version]: IR version 99 is newer than"),
        ("ir 3; Add(float32[1], [1.0])", "0 warning[ir-version]: ..must also be an input"),
        ("ir 8; Identity(float8e5m2[1])", "0 warning[ir-version]: float8e5m2 came with IR version 9"),
    ]);
    checks_bytes(&model(RELU)[2..], "1 error[ir-version]: the model has no IR version");
}

#[test]
fn a_domain_must_be_imported_unless_the_runtime_has_it() {
    let of_domain = |domain: &str| with_node("Gelu", message().bytes(7, domain));
    checks_bytes(
        of_domain("com.acme"),
        "1 error[missing-import]: ..`com.acme`.. warning[unknown-operator]: ",
    );
    checks_bytes(of_domain("com.microsoft.nchwc"), "1 error[missing-import]: .. error[unknown-operator]: ");
    let without_imports = message().int(1, 10).bytes(8, message().int(2, 21));
    let graph = fields(&of_domain("com.microsoft"), 7).concat();
    checks_bytes(without_imports.bytes(7, graph), "0 warning[missing-import]: ..(onnx.checker refuses this)");
    checks_bytes(of_domain("ai.onnx"), "0 warning[missing-import]: ..leave it empty");
    checks(&[("opset com.microsoft 9; Neg(float32[1])", "1 error[newer-opset]: ..loads up to 1")]);
}

#[test]
fn names_are_given_once() {
    checks_bytes(
        with_node("Neg", message().bytes(3, "y")),
        "1 error[duplicate-name]: two nodes are called `y`..(ONNX Runtime refuses this)",
    );
    let branches = |first: &str| {
        format!("{RELU}; If(bool[], then_branch={{ {first} }}, else_branch={{ b = Abs(x) }}); later = Neg(x)")
    };
    let twice = "function local::F(a) { b = Neg(a); output b }; ".repeat(2);
    checks(&[
        (&branches("y = Neg(x)"), "1 error[duplicate-name]: `y` is also defined outside"),
        (&branches("later = Neg(x)"), "0"),
        (&branches("output y"), "1 error[malformed-graph]: ..pass it through an Identity"),
        (&format!("{twice}local::F(float32[1])"), "1 error[duplicate-name]: two functions"),
        (
            "weight w: float32[1]{1}; weight w: float32[1]{1}; Neg(w)",
            "0 warning[duplicate-name]: two initializers",
        ),
        (
            "weight w: float32[1]{1}; weight w: float32[2]{1, 2}; Neg(w)",
            "1 warning[duplicate-name]: .. error[redefined-name]: ",
        ),
    ]);
}

#[test]
fn only_the_main_graph_may_be_out_of_order() {
    const REVERSED: &str = "b = Neg(a); a = Abs(x); output b";
    checks(&[
        (
            &format!("input x: float32[2]; {REVERSED}"),
            "0 warning[malformed-graph]: Abs is stored after..(onnx.checker refuses this)",
        ),
        (
            &format!("{RELU}; If(true, then_branch={{ {REVERSED} }}, else_branch={{ c = Neg(x) }})"),
            "1 error[malformed-graph]: ",
        ),
    ]);
}

#[test]
fn what_the_runtime_refuses_is_an_error_and_what_only_the_checker_does_a_warning() {
    let model = with_in_graph(with_node("Neg", message().bytes(3, "y")), message().bytes(2, ""));
    checks_bytes(
        &model,
        "1 error[duplicate-name]: ..(ONNX Runtime refuses this) warning[malformed-graph]: the graph has no name",
    );
    assert!(fits(&told(&model, &["--allow", "duplicate-name"]), "0 warning[malformed-graph]: "));
}

#[test]
fn a_wrong_dtype_in_a_declaration_fails_anywhere() {
    let stale = "h = Neg(float16[2]); declare h: float32[2]; Relu(h)";
    let body = "input i: int32[]; input c: bool[]; input v: float32[2]; d = Identity(c); w = Neg(v); output d; output w";
    checks(&[
        (stale, "1 error[declared-dtype]: `h` is declared as float32, but is float16"),
        ("y = Neg(float16[2]); output y: float32[2]", "1 error[declared-mismatch]: "),
        (
            &format!("Loop(3, true, float32[2], body={{ {body} }})"),
            "1 error[declared-dtype]: `i` is declared as int32",
        ),
        ("input w: int64[1]; weight w: float32[1]{1}; Shape(w)", "1 error[declared-dtype]: "),
        (
            "weight w: float32[1]{1}; declare w: int64[1]; Neg(w)",
            "0 warning[declared-dtype]: ..(onnx.checker refuses this)",
        ),
    ]);
    assert!(fits(&told(&model(stale), &["--ignore-declared"]), "1 error[declared-dtype]: "));
}

#[test]
fn inputs_and_outputs_need_types() {
    let denied = |graph: &str| told(&model(graph), &["--deny", "missing-type"]);
    let rows = [
        (
            "input x; y = Shape(x); output y: int64[k]",
            "1 error[missing-type]: the input `x`..and ONNX Runtime refuse",
        ),
        (
            "y = Neg(float32[2]); output y: float32[...]",
            "1 error[missing-type]: ..no shape..(onnx.checker refuses this)",
        ),
        ("y = Neg(float32[2]); output y: float32[2]", "0"),
    ];
    check_rows(&rows, denied, fits);
}

#[test]
fn a_stored_tensor_has_the_data_of_its_shape() {
    checks(&[
        (
            "Neg(float32[3]{1, 2})",
            "1 error[malformed-tensor]: ..has 8 bytes of data, where its dtype and shape need 12",
        ),
        ("Neg(float32[1]{1, 2})", "1 error[malformed-tensor]: ..(ONNX Runtime refuses this)"),
        (
            &format!("weight w: float32[3]{{1}}; {RELU}"),
            "0 warning[malformed-tensor]: ..(onnx.checker refuses this)",
        ),
        ("Identity(string[2]{a})", "1 error[malformed-tensor]: ..has 1 values"),
        (
            "input w: float32[2]; weight w: float32[1]{1}; Neg(w)",
            "1 error[malformed-tensor]: ..which its input does not take",
        ),
    ]);
    // Large enough to be left out when the file is read.
    let weight = |field, bytes| {
        let tensor = message().int(1, 10_000).int(2, 1).bytes(8, "w").bytes(field, vec![0; bytes]);
        with_in_graph(model("Neg(w)"), message().bytes(5, tensor))
    };
    for field in [4, 9] {
        checks_bytes(weight(field, 40_000), "0");
        checks_bytes(weight(field, 39_996), "1 error[malformed-tensor]: ");
    }
    checks_bytes(weight(10, 80_000), "1 error[malformed-tensor]: ..a field that its dtype does not use");
}

#[test]
fn a_data_file_that_is_cut_off_fails_and_an_absent_one_does_not() {
    let folder = crate::support::Folder::with(&[("m.onnx", "weight w: float32[100]; Neg(w)")]);
    assert_eq!(folder.run("check m.onnx").exit, 0);
    folder.write("absent.bin", [0; 12]);
    folder.run("check m.onnx").assert_says(1, "error[external-data]");
    assert_eq!(folder.run("check m.onnx --allow external-data").exit, 0);
    folder.run("infer m.onnx").assert_says(0, "warning[external-data]");
}

#[test]
fn an_empty_raw_data_hides_the_typed_data() {
    let weight = message().int(1, 1).int(2, 1).bytes(4, 1f32.to_le_bytes()).bytes(8, "w").bytes(9, "");
    let graph = message().bytes(1, message().bytes(1, "w").bytes(2, "z").bytes(4, "Neg")).bytes(5, weight);
    checks_bytes(with_in_graph(model(RELU), graph), "1 error[malformed-tensor]: ..an empty `raw_data`");
}
