//! A written model rests only on what its file enforces, whatever the flags say.

use super::{INPUTS, written};
use crate::support::Folder;

/// Each command that writes a model, with what else it needs for a graph whose output is `y`.
const WRITERS: [(&str, &str); 4] = [("annotate", ""), ("simplify", ""), ("cut", "--to y"), ("free", "")];

#[test]
fn a_range_drops_no_truncation() {
    let graph = "input x: float32[1, tokens]; y = Relu(Slice(x, [0], [512], [1]))";
    for (command, flags) in WRITERS {
        let result = written(command, graph, &format!("--dim tokens=1..512 {flags}"));
        assert_eq!(result.operators(), "Slice Relu", "{command}");
        assert!(result.infer("--dim tokens=600").report().ty("y").ends_with(", 512]"), "{command}");
    }
}

#[test]
fn a_range_stores_no_size_that_is_false_outside_it() {
    let graph = "input x: float32[1, tokens]; y = Relu(Slice(x, [0], [512], [1]))";
    for (command, flags) in WRITERS {
        let result = written(command, graph, &format!("--dim tokens=600..900 {flags}"));
        assert_eq!(result.folder.run("check out.onnx --dim tokens=7").exit, 0, "{command}");
    }
}

#[test]
fn a_formula_between_open_inputs_is_not_used() {
    let graph = "input p: float32[past]; input x: float32[tokens]; input m: float32[total]
        y = Relu(Slice(m, [0], Shape(Concat(p, x, axis=0))))";
    assert!(written("simplify", graph, "--dim total=past+tokens").operators().contains("Slice"));
    let fixed = written("simplify", graph, "--dim total=past+tokens --dim past=2 --dim tokens=3");
    assert_eq!(fixed.program(), "Relu(m)");
    assert_eq!(fixed.infer("").report().ty("m"), "float32[5]");
}

#[test]
fn axes_that_only_a_flag_makes_equal_get_the_name_and_no_node_relies_on_it() {
    let graph = "input a: float32[?]; input b: float32[?]; y = Slice(a, [0], Shape(b))";
    let result = written("simplify", graph, "--shape a=n --shape b=n");
    assert_eq!(result.operators(), "Shape Slice");
    assert_eq!(result.infer("").report().ty("b"), "float32[n]");
}

#[test]
fn an_input_with_a_given_value_leaves_the_interface() {
    let graph = "input x: float32[1, 4]; input use_cache: bool[1]
        y = If(use_cache, then_branch={ t = Neg(x); output t }, else_branch={ t = Exp(x); output t })";
    for (command, flags) in WRITERS {
        let result = written(command, graph, &format!("--value use_cache=false {flags}"));
        assert_eq!(result.names(INPUTS), "x", "{command}");
        assert!(result.said.contains("dropped the inputs: `use_cache`"), "{}", result.said);
    }
}

#[test]
fn an_axis_that_is_named_as_a_formula_of_fixed_sizes_becomes_the_number() {
    let graph = r#"input p: float32[past]; input x: float32[tokens]; input m: float32["past + tokens"]
        y = Add(Concat(p, x, axis=0), m)"#;
    let result = written("simplify", graph, "--dim past=2 --dim tokens=3");
    assert!(result.said.contains("static: every size is fixed"), "{}", result.said);
}

#[test]
fn an_input_without_a_shape_is_not_static() {
    let result = written("simplify", "input x: float32[...]; y = Relu(x)", "");
    assert!(result.said.contains("still dynamic: `x`"), "{}", result.said);
}

#[test]
fn no_command_changes_the_declared_dtype_of_an_output() {
    let folder = Folder::with(&[("in.onnx", "input x: float32[1, 4]; y = Relu(x); output y: float64[1, 4]")]);
    for command in ["annotate", "simplify", "free"] {
        folder
            .run(&format!("{command} in.onnx -o out.onnx"))
            .assert_says(1, "declared as float64, but is float32");
        assert_eq!(folder.names(), ["in.onnx"]);
    }
}
