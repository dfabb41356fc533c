//! `cut`

use super::{INITIALIZERS, INPUTS, OUTPUTS, written};
use crate::support::Folder;

const BLOCKS: &str = "input x: float32[n, 8]; weight a: float32[8, 8]; weight b: float32[8, 4]
    rows = Shape(x, end=1); first = MatMul(x, a); active = Relu(first); side = Neg(first)
    joined = Add(active, first); second = MatMul(joined, b); y = Reshape(second, Concat(rows, [2, 2], axis=0))
    output y; output side";

#[test]
fn the_first_part_has_only_what_it_needs_and_typed_outputs() {
    let part = written("cut", BLOCKS, "--to active");
    assert_eq!((&*part.program(), &*part.names(INITIALIZERS)), ("Relu(MatMul(x, a))", "a"));
    part.folder.run("check out.onnx --deny-warnings").assert_says(0, "");
}

#[test]
fn sizes_that_cross_the_cut_come_from_the_parts_own_inputs() {
    let part = written("cut", BLOCKS, "--from joined");
    assert_eq!(part.program(), "Reshape(MatMul(joined, b), Concat(Shape(joined), [2, 2]))");
    assert_eq!(part.infer("").report().ty("joined"), "float32[n, 8]");
    assert!(part.said.contains("left out the outputs: `side`"), "{}", part.said);
}

#[test]
fn what_else_crosses_it_is_a_further_input() {
    let part = written("cut", BLOCKS, "--from active --to second --to side");
    assert_eq!((&*part.names(INPUTS), &*part.names(OUTPUTS)), ("active first", "second side"));
    assert!(part.said.contains("the part needs further inputs: `first`"), "{}", part.said);
}

#[test]
fn an_output_of_the_model_keeps_its_type_as_an_input() {
    let graph = "input x: float32[n]; a = Relu(x); b = Neg(a); y = Add(a, b); output a; output y";
    for flags in ["--from a", "--from b"] {
        assert_eq!(written("cut", graph, flags).infer("").report().ty("a"), "float32[n]");
    }
}

#[test]
fn sizes_also_come_from_further_inputs() {
    let graph = "input x: float32[n, 4]; r = Relu(x); s = Neg(r); m = ReduceSum(s, [0])
        y = Reshape(Add(s, m), Concat(Shape(r, end=1), [2, 2], axis=0)); output y";
    assert_eq!(written("cut", graph, "--from m").names(INPUTS), "m s");
}

#[test]
fn a_size_that_only_the_rest_pins_stays_open() {
    let graph = "input x: float32[n, 4]; r = Relu(x); s = Neg(r); y = Add(s, ConstantOfShape(Shape(r)))
        z = Reshape(x, [2, 2]); last = Reshape(y, [4]); output last; output z";
    for flags in ["--to y", "--from s --to y"] {
        let part = written("cut", graph, flags);
        assert_eq!(part.infer("").report().outputs(), "float32[n, 4]");
    }
}

#[test]
fn no_size_is_taken_from_what_depends_on_it() {
    let graph = "input x: float32[n, 3]; r = Relu(x); zeros = ConstantOfShape(Clip(Shape(r), 2, 4))
        w = Expand(1.0, Concat([2], Shape(zeros, start=1), axis=0)); g = Gemm(zeros, w, transB=1)
        y = ConstantOfShape(Shape(g, end=1)); output y";
    assert_eq!(written("cut", graph, "--from w").names(OUTPUTS), "y");
}

#[test]
fn a_size_is_derived_where_the_formula_allows_and_else_fed() {
    let graph = "input x: float32[n]; r = Relu(x); twice = Concat(r, r, axis=0); half = Slice(r, [0], [99999999999], [0], [2])
        z = ConstantOfShape(Shape(r)); a = Concat(twice, z, axis=0); b = Concat(half, z, axis=0); output a; output b";
    assert_eq!(
        written("cut", graph, "--from twice").program(),
        "Concat(twice, ConstantOfShape(Div(Shape(twice), [2])))"
    );
    let fed = written("cut", graph, "--from half");
    assert_eq!(fed.names(INPUTS).split(' ').count(), 2);
    assert_eq!(fed.operators(), "ConstantOfShape Concat");
}

#[test]
fn ends_that_make_no_part_are_refused() {
    let folder = Folder::with(&[("in.onnx", BLOCKS)]);
    for (flags, said) in [
        (" --from actve", "no tensor `actve`; nearest: `active`"),
        (" --from second --to first", "`first` does not come after"),
        (" --from y", "no output of the model comes after"),
        ("", "name a tensor"),
    ] {
        folder.run(&format!("cut in.onnx -o out.onnx{flags}")).assert_says(2, said);
    }
    assert_eq!(folder.names(), ["in.onnx"]);
}
