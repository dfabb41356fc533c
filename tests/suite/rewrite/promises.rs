//! The accepted sizes and the interface stay.

use super::{INITIALIZERS, INPUTS, OUTPUTS, simplified, written};
use crate::support::{Folder, json};

#[test]
fn a_node_that_refuses_sizes_stays_although_it_changes_nothing() {
    // At every size that runs, the Reshape is a no-op.
    let result = simplified("input x: float32[n, 4]; Relu(Reshape(x, [3, 4]))", "");
    assert_eq!(result.infer("").report().requires(), "n == 3");
}

#[test]
fn a_fact_is_not_used_to_remove_what_enforces_it() {
    let graph = "input x: float32[n]; weight table: float32[8]
        y = Add(x, Slice(table, [0], Shape(x))); z = Slice(x, [0], [8]); output z; s = Shape(y); output s";
    let (before, after) = (crate::support::requires(graph), simplified(graph, ""));
    assert_eq!((&*before, &*after.infer("").report().requires()), ("n <= 8", "n <= 8"));
}

#[test]
fn a_dead_node_that_refused_sizes_is_named_and_no_formula_rests_on_it() {
    let graph = "input x: float32[n, 4]; weight w: float32[2, 3]
        dead = MatMul(w, x); y = Range(0, Gather(Shape(x), 0), 1); output y";
    let result = simplified(graph, "");
    assert_eq!(result.program(), "Range([0], Gather(Shape(x), [0]), [1])");
    assert!(result.said.contains("only the dead node `dead` needed n == 3"), "{}", result.said);
}

#[test]
fn a_dead_node_whose_needs_are_not_known_is_named() {
    let graph = "input x: float32[n]
        dead = ConstantOfShape(Sub([1], Mod([8], Shape(x)))); y = Relu(x); output y";
    let result = simplified(graph, "");
    assert!(result.said.contains("may now accept more sizes: the dead node `"), "{}", result.said);
}

#[test]
fn outputs_keep_their_names_and_their_order() {
    let graph =
        "input x: float32[n]; r = Relu(x); a = Identity(r); b = Identity(r); c = Identity(x); d = Size([5])
        output d; output b; output a; output c; output x";
    let result = simplified(graph, "");
    assert_eq!(result.names(OUTPUTS), "d b a c x");
    assert_eq!(result.program(), "[1]; Relu(x); Identity(Relu(x)); Identity(x); x");
}

const DEFAULTED: &str =
    "input x: float32[6]; input to: int64[2]; weight to: int64[2]{2, 3}; input spare: float32[1]
    Reshape(x, Mul(to, 1))";

#[test]
fn inputs_and_their_defaults_stay_unless_a_flag_says_otherwise() {
    let result = simplified(DEFAULTED, "");
    assert_eq!((&*result.names(INPUTS), &*result.names(INITIALIZERS)), ("x to spare", "to"));
    assert_eq!(result.infer("").report().json["assumptions"].as_array().unwrap().len(), 1);
    assert_eq!(simplified(DEFAULTED, "--freeze-defaults").names(INPUTS), "x spare");
    assert_eq!(simplified(DEFAULTED, "--drop-unused-inputs").names(INPUTS), "x to");
    let given = simplified(DEFAULTED, "--value to=[3,2] --shape spare=1 --drop-unused-inputs");
    assert_eq!((&*given.names(INPUTS), &*given.program()), ("x", "Reshape(x, [3, 2])"));
}

#[test]
fn a_broken_model_is_not_written() {
    for command in ["simplify", "cut --to y"] {
        // It would run at n = 0.
        let folder = Folder::with(&[("in.onnx", "input x: float32[n, 6]; y = Reshape(x, [0, 5])")]);
        folder.run(&format!("{command} in.onnx -o out.onnx")).assert_says(1, "Reshape cannot make");
        assert_eq!(folder.names(), ["in.onnx"]);
    }
}

#[test]
fn the_summary_says_what_changed_and_what_is_left() {
    let graph = "input x: float32[n]; y = Identity(x); i = NonZero(y); z = ConstantOfShape(Shape(i))";
    let said = written("simplify", graph, "").said;
    assert!(
        said.contains("still dynamic: `n`") && said.contains("the data decides a size at `i`: `z`"),
        "{said}"
    );
    let summary =
        json(&Folder::with(&[("in.onnx", graph)]).run("simplify in.onnx -o out.onnx --format json"));
    assert_eq!(summary["operators"]["Identity"], serde_json::json!({"before": 1, "after": 0}));
    assert_eq!(summary["computed_operands"][0]["nodes"][0], "z");
}

#[test]
fn the_library_writes_what_the_command_writes() {
    use onnx_shapes::{Model, Options, Simplify};
    let result = written("simplify", DEFAULTED, "--freeze-defaults");
    let (model, mut bytes) = (Model::open(result.folder.path("in.onnx")).unwrap(), Vec::new());
    let simplified = model.simplify(&Options::default(), &Simplify::default().freeze_defaults(true)).unwrap();
    assert!(result.said.contains(&simplified.to_string()));
    simplified.write(&mut bytes).unwrap();
    assert_eq!(bytes, result.folder.read("out.onnx"));
    assert!(model.cut(&Options::default(), &["y"], &[]).unwrap_err().to_string().contains("no tensor `y`"));
}

#[test]
fn the_same_model_always_gives_the_same_file() {
    let graph = "opset 17; input x: float32[n]; rest = Sub([1], Mod([11], Shape(x)))
        filled = ConstantOfShape(Concat(Abs([11]), rest, axis=0))
        SequenceLength(SplitToSequence(ReduceLogSum(filled, axes=[-1])))";
    let first = simplified(graph, "").graph();
    (0..12).for_each(|_| assert_eq!(simplified(graph, "").graph(), first));
}

#[test]
fn axes_of_one_name_are_equal_only_where_the_graph_needs_that() {
    let inputs = "input x: float32[n]; input y: float32[n]";
    let apart = simplified(&format!("{inputs}; Sub(Shape(x), Shape(y))"), "");
    assert_eq!(apart.operators(), "Shape Shape Sub");
    assert!(apart.said.contains("still dynamic: `n`;"), "{}", apart.said);
    assert!(
        simplified("input x: float32[n, n]; Reshape(x, Gather(Shape(x), [1, 0]))", "")
            .operators()
            .contains("Reshape")
    );
    let tied = simplified(&format!("{inputs}; Reshape(Mul(MatMul(x, y), x), Shape(y))"), "");
    assert_eq!(tied.operators(), "MatMul Mul");
}
