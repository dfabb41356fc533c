//! The constant that bakes a size in, and hints that fit the facts.

use super::*;

/// The target is meant for one sample, so further ones end up in the next axis.
fn baked_memory(layers: usize) -> String {
    let layer = |at| format!("join{at} = Concat(x, Tanh(memory), axis=2); output join{at}\n");
    "input x: float32[batch, 6, 8]; input source: float32[batch, 6, 8]; memory = Reshape(source, [1, -1, 8])\n".to_owned()
        + &(0..layers).map(layer).collect::<String>()
}

fn causes(graph: &str, flags: &str) -> Vec<Value> {
    let report = check(graph, flags).1;
    report["diagnostics"].as_array().unwrap().iter().map(|x| x["cause"]["node"].clone()).collect()
}

#[test]
fn a_fault_in_every_layer_is_one_error_with_its_cause() {
    let graph = baked_memory(3);
    insta::assert_snapshot!(screen(&run(&["check", "-", "--dim=batch=2"], &graph)));
    for command in ["check", "infer", "cost"] {
        let errors =
            |flag| run(&[command, "-", "--dim=batch=2", flag], &graph).stderr.matches("error[").count();
        assert_eq!([errors("--ignore-declared"), errors("--verbose")], [1, 3], "{command}");
    }
    assert_eq!(causes(&graph, "--dim batch=2"), ["memory"; 3]);
    assert_eq!(causes(&graph, ""), ["memory"]);
}

#[test]
fn the_cause_is_found_wherever_the_size_stands() {
    for (shape, baked, joined) in [
        ("batch, 4, n, 8", "Reshape(x, [4, -1, 8])", "Reshape(x, Concat([-1], Shape(x, start=2), axis=0))"),
        ("n, batch, 8", "Reshape(x, [-1, 1, 8])", "Relu(x)"),
        ("batch, n, 8", "Reshape(x, [0, 7, -1])", "Relu(x)"),
        ("batch, 5, 8", "Expand(float32[1, 1, 8], [1, 5, 8])", "Relu(x)"),
        ("batch, 5, 8", "ConstantOfShape([1, 5, 8])", "Relu(x)"),
    ] {
        let graph =
            format!("input x: float32[{shape}]; made = {baked}; Concat(Neg(made), {joined}, axis=-1)");
        assert_eq!(causes(&graph, ""), ["made"], "{baked}");
    }
    let token = "input x: float32[batch, n, 8]; weight token: float32[1, 1, 8]; Concat(token, x, axis=1)";
    let text = &check(token, "--dim batch=3").1["diagnostics"][0]["cause"]["text"];
    assert_eq!(text, "`token` is stored as float32[1, 1, 8], which bakes in batch = 1");
}

#[test]
fn an_innocent_reshape_is_not_blamed() {
    for target in ["[-1, 8]", "[0, -1, 4]", "[-1, 1, 48]"] {
        let graph = format!("input x: float32[batch, 6, 8]; y = Reshape(Relu(Reshape(x, {target})), [48])");
        assert_eq!(causes(&graph, ""), [Value::Null], "{target}");
    }
}

#[test]
fn a_declaration_is_not_blamed_for_a_baked_size() {
    let graph = "input x: float32[batch, 8, 4]; flat = Reshape(x, [1, -1]); y = Relu(flat); output y: float32[batch, 32]";
    for (flags, exit) in [("", 0), ("--dim batch=2", 1), ("--dim batch=1..4", 1), ("--dim batch=2..4", 1)] {
        let (actual, report) = check(graph, flags);
        assert_eq!((actual, causes(graph, flags)), (exit, vec!["flat".into()]), "{flags}");
        assert_eq!(each(&report["diagnostics"], "hint"), ["`onnx-shapes free MODEL -o OUT` can rewrite it"]);
    }
    assert_eq!(check(graph, "--dim batch=1..4 --ignore-declared").0, 0);
}

#[test]
fn a_hint_fits_what_the_node_needs() {
    let hint =
        |graph: &str, flags| check(graph, flags).1["diagnostics"][0]["hint"].as_str().map(String::from);
    assert!(hint(UNET, "--dim height=6").unwrap().contains("skip connection"));
    assert!(hint(POSITIONS, "--dim tokens=600").unwrap().contains("position table"));
    assert_eq!(hint("Concat(float32[a, 2, 3], float32[b, 2, 3], axis=1)", "--dim a=1 --dim b=2"), None);
    assert_eq!(hint("Reshape(float32[n], [-1, 4])", "--dim n=6"), None);
    assert_eq!(hint("input x: float32[n]; weight w: float32[4]; Add(Reshape(x, [-1, 2]), w)", ""), None);
}

#[test]
fn a_pinned_product_warns() {
    let report = check("Reshape(float32[height, width], [256])", "").1;
    let message = "height and width are declared dynamic, but only sizes with height*width == 256 work";
    assert_eq!(each(&report["diagnostics"], "message"), [message]);
    let patches = "input x: float32[1, 1, h, w]; weight table: float32[196]
        Add(Reshape(MaxPool(x, kernel_shape=[16, 16], strides=[16, 16]), [-1]), table)";
    assert_eq!(each(&check(patches, "").1["diagnostics"], "code"), ["pinned-size"]);
    assert_eq!(check("Reshape(float32[height, width], [-1, 4])", "--deny-warnings").0, 0);
}
