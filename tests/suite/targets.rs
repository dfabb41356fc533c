//! `check --target`, `targets` and profiles.

use crate::support::{Folder, Run, json, screen};
use serde_json::{Value, json};

const HEADER: &str = "format = 1\nname = 'npu'\nsource = 'lab'\nsources.lab.measured = 'npu 1.0'\n";

/// Checks the graph against a profile with this body.
fn against(profile: &str, graph: &str, flags: &str) -> Run {
    let folder = Folder::with(&[("npu.toml", &format!("{HEADER}{profile}")), ("m.onnx", graph)]);
    folder.run(format!("check m.onnx --target npu.toml {flags}").trim())
}

fn on(target: &str, graph: &str) -> Run {
    Folder::with(&[("m.onnx", graph)]).run(&format!("check m.onnx --target {target}"))
}

fn summary(run: &Run) -> Value {
    json(run)["models"][0]["targets"][0].take()
}

#[track_caller]
fn passes(run: &Run) {
    assert_eq!(run.exit, 0, "{}", screen(run));
}

#[test]
fn silence_is_undecided_and_an_empty_list_refuses() {
    let graph = "y = Relu(float32[2])";
    passes(&against("ops.Relu = [{}]", graph, ""));
    against("ops.Abs = [{}]", graph, "").assert_says(3, "the profile of npu says nothing of Relu");
    against("ops.Relu = []", graph, "").assert_says(1, "error[target-refuses]: npu does not take Relu");
    against("ops.'*' = []", graph, "").assert_says(1, "npu does not take Relu");
    against("ops.Relu = [{ tested = ['input0.rank == 4'] }]", graph, "").assert_says(3, "input 0 of rank 1");
}

#[test]
fn conditions_read_operands_and_attributes() {
    let graph = r#"opset 18; y = Pad(float32[2, 3], [0, 1, 0, -1], mode="edge")"#;
    let requiring =
        |condition: &str| against(&format!("ops.Pad = [{{ requires = [{condition:?}] }}]"), graph, "");
    for holds in [
        "input0.dtype in (float16, float32) and opset == 18 and inputs == 2",
        "attr.mode not in ('reflect', 'wrap')",
        "input1.constant + input0.static == 2 and input0.constant + input2.given == 0",
        "input0.bytes == 24 and input0.longest == output0.shape.last and input0.shape.0 == 2",
        // What the node does not have is not asked of it.
        "input2.dtype == bool",
        "attr.other == 1",
    ] {
        passes(&requiring(holds));
    }
    requiring("attr.mode == 'constant'").assert_says(1, "npu does not take Pad with mode = edge");
    requiring("input1.min >= 0").assert_says(1, "with values down to -1 in input 1");
    requiring("input0.dtype == int8").assert_says(1, "with input 0 of float32");
    let by_default = "ops.Elu = [{ requires = [\"attr.alpha == '0.5'\"], defaults = { alpha = 1.0 } }]";
    passes(&against(by_default, "y = Elu(float32[2], alpha=0.5)", ""));
    against(by_default, "y = Elu(float32[2])", "").assert_says(1, "with alpha = 1");
}

#[test]
fn versions_name_the_way_out() {
    let graph = "ir 10; opset 21; y = Relu(float32[2])";
    against("ir_versions = '3..9'\nops.Relu = [{}]", graph, "").assert_says(1, "convert --ir-version 9");
    against("opsets.'ai.onnx' = '9..19'\nops.Relu = [{}]", graph, "").assert_says(1, "convert --opset 19");
    let split = "ops.Relu = [{ opsets = '6..12' }, { opsets = '13..17' }]";
    against(split, graph, "").assert_says(1, "takes Relu at opsets 6 to 17, and not at 21");
}

#[test]
fn a_limit_is_proved_over_ranges_with_the_first_size_that_breaks_it() {
    let profile = "ops.'*' = [{}]\n[[limits]]\nrequires = ['elements <= 2147483648']";
    let graph = "input q: float32[batch, 32, tokens, 64]
        scores = MatMul(q, Transpose(q, perm=[0, 1, 3, 2])); y = Softmax(scores)";
    passes(&against(profile, graph, "--dim batch=1 --dim tokens=1..8192"));
    let broken = against(profile, graph, "--dim tokens=1..10000");
    broken
        .assert_says(1, "error[target-limit]: at tokens = 8193, `scores` is a tensor of 2148007968 elements");
    assert_eq!(broken.stderr.matches("error[").count(), 1, "{}", screen(&broken));
    against(profile, graph, "--dim batch=1..2 --dim tokens=1..8192")
        .assert_says(1, "batch = 2, tokens = 5793");
    // The batch has no range, so the pass names what it rests on.
    let open = summary(&against(profile, graph, "--dim tokens=1..8192 --format json"));
    assert_eq!((&open["verdict"], &open["given"]), (&json!("ok"), &json!(["elements <= 2147483648"])));
}

#[test]
fn a_size_that_the_model_ties_to_a_range_is_claimed_too() {
    let profile = "ops.'*' = [{}]\n[[limits]]\nrequires = ['longest <= 100']";
    let graph = "input a: float32[m, 2]; input b: float32[n, 2]; y = Concat(a, b, axis=1)";
    for size in ["m", "n"] {
        against(profile, graph, &format!("--dim {size}=1..200")).assert_says(1, "= 101");
    }
}

#[test]
fn refused_nodes_split_the_rest_into_pieces() {
    let pieces = |graph: &str| {
        let run =
            against("fallback = true\nops.Relu = [{}]\nops.Add = [{}]\nops.Abs = []", graph, "--format json");
        summary(&run)["pieces"].as_u64().unwrap()
    };
    assert_eq!(pieces("y = Relu(Relu(Abs(float32[2])))"), 1);
    assert_eq!(pieces("y = Relu(Abs(Abs(Relu(Abs(Relu(float32[2]))))))"), 3);
    assert_eq!(pieces("x = Relu(float32[2]); y = Add(Abs(x), Abs(x))"), 2);
    assert_eq!(pieces("y = Abs(float32[2])"), 0);
}

#[test]
fn functions_are_inlined_and_constants_folded() {
    let profile = "ops.Add = [{}]\nops.Abs = []\nops.Softmax = [{ requires = ['attr.axis == 1'] }]";
    let folded = "input x: float32[1]; y = Add(x, Abs([1.0]))";
    assert_eq!(against(profile, folded, "").exit, 1);
    passes(&against(&format!("folds = 'constants'\n{profile}"), folded, ""));
    let call = |axis: i32| {
        format!(
            "function local::F(x, on=1) {{ y = Softmax(x, axis=@on); output y }}\nz = local::F(float32[2, 2], on={axis})"
        )
    };
    passes(&against(profile, &call(1), ""));
    against(profile, &call(0), "").assert_says(1, "Softmax with axis = 0");
}

#[test]
fn a_branch_that_these_sizes_never_take_is_judged_too() {
    let graph = "input x: float32[2]; input c: bool[]
        y = If(c, then_branch={ a = Relu(x) }, else_branch={ b = Abs(x) })";
    against("ops.'*' = [{}]\nops.Abs = []", graph, "--value c=true").assert_says(1, "does not take Abs");
}

#[test]
fn a_bad_profile_is_an_error_with_its_line() {
    for (body, expected) in [
        (
            "ops.Relu = [{ requires = ['input0.rnak == 1'] }]",
            "npu.toml:5: in `input0.rnak == 1`: unknown name `input0.rnak`",
        ),
        ("\nops.Relu = [{ opsets = 'new' }]", "npu.toml:6: expected a version"),
        ("ops.Relu = [{ source = 'web', requires = [] }]", "npu.toml:5: `[sources]` has no `web`"),
        ("[[limits]]\nrequires = ['input0.rank < 5']", "npu.toml:6: in `input0.rank < 5`: unknown name"),
        ("extends = 'tpu'", "npu.toml:5: there is no target `tpu`"),
        ("fallbak = true", "npu.toml:5: unknown field `fallbak`"),
    ] {
        against(body, "y = Relu(float32[2])", "").assert_says(2, expected);
    }
    let newer = Folder::with(&[("p.toml", "format = 2\nnovel = 1")]);
    newer.run("targets p.toml").assert_says(2, "p.toml:1: this version reads profiles of format 1 only");
    newer.run("targets onnxruntime:1.3").assert_says(2, "from `onnxruntime:1.15` to");
    newer.run("targets absent.toml").assert_says(2, "absent.toml");
}

#[test]
fn a_printed_profile_judges_as_the_built_in_one() {
    let folder = Folder::with(&[("m.onnx", "ir 8; opset 17; y = Abs(Max(int8[2, 2], int8[2, 2]))")]);
    for name in ["qnn", "ONNXRuntime:1.15.1", "openvino", "tensorrt", "coreml", "cuda", "webgpu", "onnx"] {
        folder.write("p.toml", folder.run(&format!("targets {name}")).stdout);
        let [built_in, printed] =
            [name, "p.toml"].map(|x| screen(&folder.run(&format!("check m.onnx --target {x}"))));
        let canonical = name.to_lowercase().replace(".15.1", ".15");
        assert_eq!(built_in, printed.replace("p.toml", &canonical));
        assert!(folder.run("targets").stdout.contains(&name.to_lowercase()[..3]));
    }
}

#[test]
fn the_given_targets_replace_the_default() {
    // The CPU has no kernel for this.
    let graph = "opset 14; y = Add(bfloat16[2], bfloat16[2])";
    let folder = Folder::with(&[("m.onnx", graph)]);
    folder.run("check m.onnx --deny no-kernel --target onnxruntime").assert_says(1, "no-kernel");
    passes(&folder.run("check m.onnx --deny no-kernel --target cuda --target onnx"));
    assert!(on("cuda", graph).stdout.contains("from documentation, not measured"));

    // Only onnx.checker minds an output without a type.
    let untyped = Folder::with(&[("m.onnx", "y = SimplifiedLayerNormalization(float32[2, 2], float32[2])")]);
    passes(&untyped.run("check m.onnx --target onnxruntime"));
    untyped.run("check m.onnx --target onnx").assert_says(1, "onnx.checker refuses this");
}

#[test]
fn an_old_runtime_lacks_what_came_later() {
    let graph = "ir 10; opset 22; y = Gelu(float32[2])";
    passes(&on("onnxruntime:1.22", graph));
    on("onnxruntime:1.19", graph).assert_says(1, "takes opsets up to 21, and the model imports 22");
}

#[test]
fn the_npu_needs_fixed_sizes_and_low_ranks() {
    passes(&on("qnn", "opset 18; y = Relu(float32[1, 4])"));
    on("qnn", "opset 18; y = Relu(float32[n, 4])").assert_says(1, "error[target-dynamic]");
    passes(&on("qnn --allow target-dynamic", "opset 18; y = Relu(float32[n, 4])"));
    on("qnn", "opset 18; y = Relu(float32[2, 2, 2, 2, 2, 2])").assert_says(1, "a tensor of rank 6");
    assert_eq!(on("qnn", "opset 18; y = NonZero(float32[4])").exit, 1);
}

#[test]
fn the_npu_takes_some_patterns_whole_and_fails_on_others() {
    let qnn = |nodes: &str| on("qnn", &format!("opset 18; input x: float32[8, 8, 8]; {nodes}"));
    passes(&qnn("y = Mul(Mul(x, Add(Erf(Div(x, 1.4142135)), 1.0)), 0.5)"));
    qnn("y = Mul(x, Add(Erf(Div(x, 1.4142135)), 1.0))").assert_says(1, "does not take Erf");
    let windows = |shape: &str| {
        qnn(&format!("y = Reshape(Transpose(Reshape(x, {shape}), perm=[0, 1, 3, 2, 4, 5]), [4, 16, 8])"))
    };
    passes(&windows("[1, 2, 4, 2, 4, 8]"));
    windows("[2, 2, 2, 2, 4, 8]").assert_says(1, "rank 6");
    let norm = "n = Mul(x, Reciprocal(Sqrt(Add(ReduceMean(Pow(x, 2.0), [-1]), 0.001))))";
    passes(&qnn(&format!("{norm}; y = Mul(n, 3.0)")));
    qnn(&format!("{norm}; y = Mul(3.0, n)")).assert_says(1, "swap the operands");
    qnn("y = Sigmoid(float32[0, 3])").assert_says(1, "gives an empty tensor");
    let branches = |factor: &str| {
        qnn(&format!(
            "w = Abs(2.0); y = If(bool[], then_branch={{ a = Mul(x, {factor}) }}, else_branch={{ b = Neg(x) }})"
        ))
    };
    passes(&branches("x"));
    branches("w").assert_says(1, "reads a constant from around it");
}

#[test]
fn a_pattern_is_fused_only_in_the_forms_that_the_npu_knows() {
    let qnn = |nodes: &str| on("qnn", &format!("opset 18; input x: float32[2, 2]; {nodes}"));
    let gelu = "s = Div(x, 1.4142135); h = Mul(0.5, x); y = Mul(h, Add(Erf(s), 1.0)); output y";
    passes(&qnn(gelu));
    for shared in ["s", "h"] {
        qnn(&format!("{gelu}; output {shared}")).assert_says(1, "does not take Erf");
    }
    let dynamic = |scale: &str| {
        qnn(&format!(
            "q, s, z = DynamicQuantizeLinear(x)
            y = Mul(Cast(MatMulInteger(q, int8[2, 2]{{1, 2, 3, 4}}, z), to=1), {scale}); output y"
        ))
    };
    passes(&dynamic("Mul(s, 0.1)"));
    dynamic("0.1").assert_says(1, "does not take MatMulInteger");
    let layer = |op: &str, zeros: &str| {
        qnn(&format!(
            "z = Identity(uint8[]{{128}}); a = DequantizeLinear(QuantizeLinear(x, 0.1, z), 0.1, z)
            w = DequantizeLinear(int8[2, 2]{{1, 2, 3, 4}}, [0.1, 0.2], int8[2]{{{zeros}}})
            y = DequantizeLinear(QuantizeLinear({op}(a, w), 0.1, z), 0.1, z)"
        ))
    };
    passes(&layer("MatMul", "0, 0"));
    layer("MatMul", "0, 7").assert_says(1, "does not take DequantizeLinear");
    layer("Add", "0, 0").assert_says(1, "does not take DequantizeLinear");
}

#[test]
fn a_transpose_must_not_reach_a_cast_to_bytes() {
    let image = |result: &str| {
        let conv = "c = Conv(float32[1, 3, 8, 8], float32[3, 3, 1, 1])";
        on("qnn", &format!("opset 18; {conv}; y = Cast({result}, to=2)"))
    };
    for result in ["Mul(c, 255.0)", "ArgMax(c, axis=1)", "Transpose(float32[1, 3, 8], perm=[0, 2, 1])"] {
        image(result).assert_says(1, "moves a Transpose past this Cast");
    }
    for result in [
        "Transpose(c, perm=[0, 2, 3, 1])",
        "Transpose(c, perm=[0, 3, 2, 1])",
        "ArgMax(c, axis=1, keepdims=0)",
        "Reshape(c, [3, 64])",
    ] {
        passes(&image(result));
    }
}

#[test]
fn an_identity_does_not_hide_an_output() {
    let qnn = |result: &str| on("qnn", &format!("opset 18; a = Cast(float32[2], to=7); y = {result}"));
    passes(&qnn("Add(a, 1)"));
    qnn("Identity(Identity(a))").assert_says(1, "as one of the model's outputs");
}

#[test]
fn a_project_names_targets_and_sarif_has_their_findings() {
    let folder = Folder::with(&[
        ("ci/npu.toml", &format!("{HEADER}ops.Relu = []")),
        ("ci/m.onnx", "opset 18; y = Relu(float32[2])"),
        ("ci/p.toml", "targets = 'qnn'\n[[models]]\npath = 'm.onnx'\ntargets = ['npu.toml', 'qnn']"),
        ("ci/bad.toml", "[[models]]\npath = 'm.onnx'\ntargets = ['tpu']"),
    ]);
    let report = json(&folder.run("check --project ci/p.toml --format json"));
    let targets = report["models"][0]["targets"].as_array().unwrap();
    let verdicts: Vec<_> = targets.iter().map(|x| format!("{} {}", x["name"], x["verdict"])).collect();
    assert_eq!(verdicts, [r#""qnn" "ok""#, r#""npu" "failed""#]);
    let sarif = json(&folder.run("check --project ci/p.toml --format sarif"));
    let result = &sarif["runs"][0]["results"][0];
    assert_eq!(
        (&result["ruleId"], &result["properties"]["target"]),
        (&json!("target-refuses"), &json!("npu"))
    );
    folder.run("check --project ci/bad.toml").assert_says(2, "bad.toml:3: there is no target `tpu`");
}

#[test]
fn triton_gets_numbers_only_where_the_runtime_has_them() {
    let graph = "input x: float16[batch, 3]; input k: int64[]; y = Relu(x); output y: float16[?, ?]";
    let folder = Folder::with(&[("m.onnx", graph), ("s.onnx", "y = SequenceConstruct(float32[2])")]);
    let config = folder.run("contract m.onnx --format triton --dim batch=4").stdout;
    let lines: Vec<_> = config.lines().map(str::trim).filter(|line| line.starts_with(['n', 'd'])).collect();
    let expected = [
        ["name: \"x\"", "data_type: TYPE_FP16", "dims: [ 4, 3 ]  # float16[4, 3]"],
        ["name: \"k\"", "data_type: TYPE_INT64", "dims: [ 1 ]  # int64[]"],
        ["name: \"y\"", "data_type: TYPE_FP16", "dims: [ -1, 3 ]  # float16[4, 3]"],
    ];
    assert_eq!(lines, expected.concat());
    folder.run("contract s.onnx --format triton").assert_says(2, "Triton needs a tensor");
}

#[test]
fn the_page_has_what_a_target_refuses_and_never_replaces_its_profile() {
    let folder =
        Folder::with(&[("npu.toml", &format!("{HEADER}ops.Relu = []")), ("m.onnx", "y = Relu(float32[2])")]);
    folder.run("show m.onnx --target npu.toml --html page.html");
    let page = String::from_utf8(folder.read("page.html")).unwrap();
    assert!(
        page.contains(r#""node":0,"at":"y","target":"npu""#) && page.contains(r#""targets":[{"name":"npu""#)
    );
    folder.run("show m.onnx --target npu.toml --html npu.toml").assert_says(2, "is an input");
}

#[test]
fn the_summary_claims_no_more_than_holds() {
    let open = on("qnn", "opset 18; y = Relu(float32[n, 4])");
    assert!(
        open.stdout.contains("failed, would take its one node once the file is mended"),
        "{}",
        screen(&open)
    );
    // A limit that breaks is not also listed as given.
    let profile = "ops.'*' = [{}]\n[[limits]]\nrequires = ['elements <= 100']";
    let graph = "a = Relu(float32[m, 2]); y = Relu(float32[n, 2])";
    assert!(against(profile, graph, "--dim n=1..50").stdout.contains("given elements <= 100"));
    let broken = against(profile, graph, "--dim n=1..51");
    assert!(broken.exit == 1 && !broken.stdout.contains("given"), "{}", screen(&broken));
}

#[test]
fn openvino_takes_sequences_only_inside_the_model() {
    let split = "opset 18; s = SplitToSequence(float32[2, 4], axis=1, keepdims=0)";
    on("openvino", split).assert_says(1, "with output 0 as one of the model's outputs");
    passes(&on("openvino", &format!("{split}; y = SequenceAt(s, 0)")));
    let fed = "ops.Relu = [{ requires = ['input0.fed == 0'] }]\nops.Abs = [{}]";
    against(fed, "y = Relu(float32[2])", "").assert_says(1, "input 0 as one of the model's inputs");
    passes(&against(fed, "y = Relu(Abs(float32[2]))", ""));
}

#[test]
fn openvino_needs_a_closed_scan_and_known_ranks() {
    let scan = |read: &str| {
        let body = format!("input s: float32[2]; input row: float32[2]; t = Add(s, {read})");
        let start = "opset 18; input x: float32[2]; input rows: float32[3, 2]";
        on("openvino", &format!("{start}; y = Scan(x, rows, num_scan_inputs=1, body={{ {body} }})"))
    };
    passes(&scan("row"));
    scan("x").assert_says(1, "a `body` that reads 1 of the values computed around it");
    on("openvino", "opset 18; y = Relu(Reshape(float32[6], int64[n]))").assert_says(3, "`rank >= 0`");
}

#[test]
fn a_release_reads_an_opset_before_it_has_all_its_kernels() {
    let oldest = |op: &str| {
        on("onnxruntime:1.15", &format!("ir 9; opset 19; opset ai.onnx.ml 3; y = {op}(float32[2])"))
    };
    passes(&oldest("Relu"));
    oldest("Identity").assert_says(1, "does not take Identity with opset 19");
}
