//! What `diff` finds inside the models, and what `check` finds in weights and tables.

use crate::support::{
    Folder, Run, json, model, run, run_with, screen,
    wire::{fields, message, with_in_graph},
};

const OLD: &str = "input x: float32[n, 2]; weight w: float32[2]{1, 2}
    a = Mul(x, w); b = LeakyRelu(a, alpha=0.5); c = Neg(x); y = Sub(b, c)";

fn diff(old: &str, new: &str, flags: &str) -> Run {
    run_with(&[("old.onnx", old), ("new.onnx", new)], format!("diff old.onnx new.onnx {flags}").trim())
}

/// The one change, which fails only with `--identical`.
#[track_caller]
fn finds(old: &str, new: &str, line: &str) {
    let run = diff(old, new, "");
    assert!(
        run.exit == 0 && run.stdout.contains(line) && run.stdout.contains("1 change inside"),
        "{}",
        screen(&run)
    );
    assert_eq!(diff(old, new, "--identical").exit, 1);
}

#[test]
fn names_order_and_stored_types_do_not_count() {
    let new =
        "input x: float32[n, 2]; q = Neg(x); k = Constant(value=float32[2]{1, 2}); declare q: float32[n, 2]
        y = Sub(LeakyRelu(Identity(Mul(k, x)), alpha=0.5), q)";
    let run = diff(OLD, new, "--identical");
    assert!(run.exit == 0 && run.stdout.contains("both compute the same"), "{}", screen(&run));
}

#[test]
fn an_attribute_at_its_default_does_not_count() {
    let conv = |attributes: &str| {
        format!("input x: float32[1, 1, 4]; input w: float32[1, 1, 1]; y = Elu(Conv(x, w{attributes}))")
    };
    let spelt_out = conv(", group=1, pads=[0, 0], strides=[1]").replace("))", "), alpha=1.0)");
    assert_eq!(diff(&conv(""), &spelt_out, "--identical").exit, 0);
    let stored = |attributes: &str| {
        conv(attributes).replace("input w: float32[1, 1, 1]", "weight w: float32[1, 1, 1]{2}")
    };
    assert_eq!(diff(&stored(""), &stored(", kernel_shape=[1]"), "--identical").exit, 0);
    finds(&conv(""), &conv(", dilations=[2]"), "was not set, is [2]");
}

#[test]
fn a_removed_layer_is_found_among_its_likes() {
    let layers = |numbers: &[usize]| {
        let layer = |(at, number)| {
            format!("x{} = Relu(Add(x{at}, float32[9]{{0, 0, 0, 0, 0, 0, 0, 0, {number}}}));", at + 1)
        };
        format!(
            "input x0: float32[9]; {} y = Neg(x{})",
            numbers.iter().enumerate().map(layer).collect::<String>(),
            numbers.len()
        )
    };
    finds(&layers(&[1, 2, 3, 4]), &layers(&[1, 3, 4]), "removed  Add, Relu");
}

#[test]
fn each_kind_of_change_is_named() {
    finds(OLD, &OLD.replace("0.5", "0.25"), "`alpha` of LeakyRelu `b` was 0.5, is 0.25");
    finds(
        OLD,
        &OLD.replace("{1, 2}", "{1, 5}"),
        "`w` of Mul `a` was float32[2] {1, 2}, is float32[2] {1, 5}",
    );
    finds(OLD, &OLD.replace("Neg(x)", "Abs(x)"), "replaced  Neg by Abs at `c`");
    finds(OLD, &OLD.replace("Neg(x)", "Neg(Abs(x))"), "added  Abs");
    finds(
        OLD,
        &OLD.replace("Neg(x)", "Neg(a)"),
        "input 0 of Neg `c` was the input `x` of float32, is from `a`",
    );
    let branch = "input x: float32[2]; input c: bool[]
        y = If(c, then_branch={ t = Elu(x, alpha=1.5) }, else_branch={ e = Abs(x) })";
    finds(branch, &branch.replace("1.5", "2.5"), "of Elu `t` was 1.5, is 2.5");
    let call =
        "input x: float32[2]; function local::F(p) { q = Elu(p, alpha=1.5); output q }; y = local::F(x)";
    finds(call, &call.replace("1.5", "2.5"), "of Elu `q`");
    let softmax = "input x: float32[2, 3, 4]; y = Softmax(x, axis=1)";
    finds(
        &format!("opset 11; {softmax}"),
        &format!("opset 13; {softmax}"),
        "`opset` of Softmax `y` was 11, is 13",
    );
}

#[test]
fn operands_that_change_places_count_only_where_that_matters() {
    let graph = |last: &str| {
        format!("input x: float32[2]; a = Elu(Mul(x, 2.0)); b = Elu(Mul(x, 3.0)); c = Neg(x); y = {last}")
    };
    assert_eq!(diff(&graph("Add(a, b)"), &graph("Add(b, a)"), "--identical").exit, 0);
    assert_eq!(diff(&graph("Mul(Add(a, c), b)"), &graph("Mul(b, Add(c, a))"), "--identical").exit, 0);
    let run = diff(&graph("Sub(a, c)"), &graph("Sub(c, a)"), "--identical");
    assert!(run.exit == 1 && run.stdout.contains("of Sub `y` was from `a`, is from `c`"), "{}", screen(&run));
}

#[test]
fn a_node_that_leaves_its_subgraph_is_a_change() {
    let graph = |outside: &str, inside: &str| {
        format!(
            "input x: float32[2]; input at: int64[2]; input c: bool[]; {outside}
            y = If(c, then_branch={{ {inside} t = Neg(g) }}, else_branch={{ e = Abs(x) }})"
        )
    };
    let lookup = "g = Gather(x, at);";
    finds(&graph("", lookup), &graph(lookup, ""), "the depth in subgraphs of Gather `g` was 1, is 0");
}

#[test]
fn a_default_that_can_no_longer_be_overridden_is_a_change() {
    let graph = |read: &str| {
        format!(
            "input x: float32[1]; input w: float32[1]; weight w: float32[1]{{1}}; weight v: float32[1]{{1}}
            y = Sub(x, {read})"
        )
    };
    finds(&graph("w"), &graph("v"), "was the input `w` with a default, is the weight `v`");
}

#[test]
fn the_models_opset_counts_inside_a_function() {
    let call = |opset: i64| {
        model(&format!(
            "opset {opset}; input x: float32[2, 3, 4]
            function local::F(p) {{ q = Softmax(p, axis=1); output q }}; y = local::F(x)"
        ))
    };
    let (old, folder) = (call(11), Folder::with(&[]));
    let raised = message().int(1, 10).each(7, fields(&old, 7)).each(8, fields(&call(13), 8));
    folder.write("new.onnx", raised.each(25, fields(&old, 25)));
    folder.write("old.onnx", &old);
    let run = folder.run("diff old.onnx new.onnx");
    assert!(run.stdout.contains("`opset` of Softmax `q` was 11, is 13"), "{}", screen(&run));
}

#[test]
fn a_sparse_weight_goes_by_its_elements() {
    const READER: &str = "input x: float32[3, 3]; y = Add(x, w)";
    let sparse = |value: f32, index: &[i64], dims: &[i64]| {
        let values = message().int(1, 1).int(2, 1).bytes(8, "w").bytes(9, value.to_le_bytes());
        let indices = dims.iter().fold(message().int(2, 7), |all, &dim| all.int(1, dim));
        let indices = index.iter().fold(indices, |all, &at| all.int(7, at));
        let tensor = message().bytes(1, values).bytes(2, indices).int(3, 3).int(3, 3);
        with_in_graph(model(READER), message().bytes(15, tensor))
    };
    let dense = format!("weight w: float32[3, 3]{{0, 0, 0, 0, 0, 2, 0, 0, 0}}; {READER}");
    let folder = Folder::with(&[("dense.onnx", &dense)]);
    folder.write("place.onnx", sparse(2.0, &[5], &[1]));
    folder.write("pair.onnx", sparse(2.0, &[1, 2], &[1, 2]));
    folder.write("moved.onnx", sparse(2.0, &[0], &[1]));
    folder.write("nan.onnx", sparse(f32::NAN, &[5], &[1]));
    for other in ["dense", "pair"] {
        assert_eq!(folder.run(&format!("diff place.onnx {other}.onnx --identical")).exit, 0);
    }
    assert!(folder.run("diff place.onnx moved.onnx").stdout.contains("2 elements changed, by up to 2"));
    folder.run("check nan.onnx --scan-weights").assert_says(1, "the first at [1, 2]");
}

#[test]
fn large_weights_show_their_greatest_difference_and_layers_fold() {
    let layers = |last: &str| {
        let layer = |at| {
            format!(
                "weight w{at}: float32[9]{{0, 0, 0, 0, 0, 0, 0, 0, {last}}}; x{} = Add(x{at}, w{at});",
                at + 1
            )
        };
        format!("input x0: float32[9]; {}", (0..3).map(layer).collect::<String>())
    };
    let run = diff(&layers("1"), &layers("1.25"), "");
    assert!(run.stdout.contains("and 2 more like it: 3 elements changed, by up to 0.25"), "{}", run.stdout);
    let report = json(&diff(&layers("1"), &layers("1.25"), "--format json"));
    assert_eq!(report["inside"]["changes"][2]["greatest_difference"], 0.25);
    for format in ["markdown", "github"] {
        assert!(
            diff(&layers("1"), &layers("2"), &format!("--format {format}")).stdout.contains("by up to 1")
        );
    }
}

#[test]
fn absent_weights_leave_identical_undecided() {
    let absent = "input x: float32[2]; weight w: float32[2]; y = Add(x, w)";
    assert_eq!([diff(absent, absent, "").exit, diff(absent, absent, "--identical").exit], [0, 3]);
    assert_eq!(diff(absent, &absent.replace("Add", "Mul"), "--identical").exit, 1);
}

#[test]
fn a_nan_in_a_weight_is_found_on_demand() {
    let graph = "input x: float32[2]; weight w: float32[2, 2]{1, 2, NaN, inf}; y = MatMul(x, w)";
    run(&["check", "-"], graph).assert_says(0, "");
    run(&["check", "-", "--scan-weights"], graph).assert_says(1, "`w` has 1 NaN, the first at [1, 0]");
    run(&["check", "-", "--scan-weights"], &graph.replace("NaN", "3")).assert_says(0, "");
    let default = "function local::F(p, k=float32[1]{NaN}) { q = Add(p, Constant(value=@k)); output q }
        input x: float32[2]; y = local::F(x)";
    run(&["check", "-", "--scan-weights"], default).assert_says(1, "`k` has 1 NaN");
    run(&["check", "-", "--scan-weights"], "weight w: float32[2]; y = Neg(w)").assert_says(3, "not scanned");
}

#[test]
fn tables_limit_the_values_that_are_fed() {
    let graph = "input ids: int32[2]; input at: int64[2]; input cut: int64[2]; weight t: float32[100, 4]
        y = Sum(Gather(t, Cast(ids, to=int64)), Gather(t, Add(at, 2)), Gather(t, Abs(cut)))";
    let report = json(&run(&["check", "-", "--format", "json"], graph));
    assert_eq!(report["models"][0]["value_limits"], serde_json::json!(["ids < 100", "at < 98"]));
    let nested = "input ids: int64[2]; input c: bool[]; weight s: float32[50]; weight t: float32[100]
        function local::F(table, at) { found = Gather(table, at); output found }
        y = If(c, then_branch={ a = local::F(s, ids) }, else_branch={ b = Gather(t, ids) })";
    let limits = |graph: &str| {
        json(&run(&["check", "-", "--format", "json"], graph))["models"][0]["value_limits"].clone()
    };
    assert_eq!(limits(nested), serde_json::json!(["ids < 100"]));
    assert!(limits(&nested.replace("Gather(t, ids)", "Cast(ids, to=float32)")).is_null());
    let wraps =
        "input ids: uint8[2]; weight t: float32[9]; y = Gather(t, Cast(Add(ids, uint8[]{1}), to=int64))";
    assert!(limits(wraps).is_null());
    run(&["check", "-", "--value", "ids=[0,99]"], graph).assert_says(0, "");
    run(&["check", "-", "--value", "ids=[0,100]"], graph).assert_says(1, "index-out-of-range");
}
