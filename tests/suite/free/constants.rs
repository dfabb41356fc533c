//! Constants that may have been made for the old size. `tools/freed/twins.py` runs what `--follow` makes of them.

use super::*;

const X: &str = "input x: float32[1, 3, 16]";
const AXIS: &str = "--axis x:2=n";

/// The graph is refused with this second reading, and has these outputs if it is kept and if it is followed.
#[track_caller]
fn is_ambiguous(nodes: &str, reading: &str, kept: &str, followed: &str) {
    let graph = format!("{X}; {nodes}");
    let said = refuses(&graph, AXIS, 1, &format!("which may mean just that or {reading}"));
    assert!(said.contains("choose with --keep NODE or --follow NODE"), "{said}");
    let freed = freed_with(&graph, &format!("{AXIS} --keep *"));
    assert!(freed.outputs == kept && freed.said.contains(" keeps the "), "{}: {}", freed.outputs, freed.said);
    let freed = freed_with(&graph, &format!("{AXIS} --follow *"));
    assert!(freed.outputs == followed && freed.said.contains(reading), "{}: {}", freed.outputs, freed.said);
}

#[test]
fn a_divisor_may_be_the_size_in_many_forms() {
    let sum = "float32[1, 3, 1]";
    for (arithmetic, reading) in [
        ("Div(s, 16.0)", "axis 2 of `x`"),
        ("Mul(s, 0.0625)", "1 / n, where n is axis 2 of `x`"),
        ("Mul(s, -0.0625)", "-(1 / n)"),
        ("Div(s, 4.0)", "sqrt(n)"),
        ("Div(s, Sqrt(16.0))", "sqrt(n)"),
        ("Div(s, 15.0)", "n - 1"),
        ("Mul(s, 1.0666667)", "n / (n - 1)"),
        ("Div(s, 48.0)", "axis 2 of `x` times 3"),
    ] {
        is_ambiguous(&format!("s = ReduceSum(x, [2]); y = {arithmetic}"), reading, sum, sum);
    }
}

#[test]
fn positions_may_count_from_the_other_end_or_the_middle() {
    is_ambiguous(
        "y = Slice(x, [0], [15], [2])",
        "n - 1",
        "float32[1, 3, min(n, 15)]",
        "float32[1, 3, n - 1]",
    );
    is_ambiguous(
        "y = Slice(x, [0], [8], [2])",
        "n // 2",
        "float32[1, 3, min(n, 8)]",
        "float32[1, 3, n // 2]",
    );
    is_ambiguous("y = Gather(x, 14, axis=2)", "n - 2", "float32[1, 3]", "float32[1, 3]");
    let crop = format!("{X}; y = Slice(x, [5], [11], [2])");
    refuses(&crop, AXIS, 1, "the start 5, which may mean just that or (n - 6) // 2");
}

#[test]
fn windows_and_pads_may_follow_the_size() {
    let whole = "y = MaxPool(x, kernel_shape=[16], strides=[16])";
    is_ambiguous(whole, "all of axis 2 of `x`", "float32[1, 3, n // 16]", "float32[1, 3, 1]");
    let (kept, followed) = ("float32[1, 3, n // 2]", "float32[1, 3, (n + 1) // 2]");
    is_ambiguous("y = MaxPool(x, kernel_shape=[3], strides=[2], pads=[0, 1])", "SAME_UPPER", kept, followed);
    let padded = format!("{X}; y = MaxPool(Pad(x, [0, 0, 0, 0, 0, 1]), kernel_shape=[3], strides=[2])");
    refuses(&padded, AXIS, 1, "the pads 0 and 1, which may mean just that or SAME padding");
    refuses(&format!("{X}; y = Pad(x, [0, 0, 0, 0, 0, 4])"), AXIS, 1, "lacks to a multiple of 20");
}

#[test]
fn sizes_of_results_may_follow_the_size() {
    let (kept, followed) = ("float32[1, 3, 16]", "float32[1, 3, n]");
    is_ambiguous("y = Expand(GlobalMaxPool(x), [1, 3, 16])", "axis 2 of `x`", kept, followed);
    is_ambiguous("y = Tile(GlobalMaxPool(x), [1, 1, 16])", "axis 2 of `x`", kept, followed);
    is_ambiguous(
        "y = Resize(x, _, _, [1, 3, 32])",
        "n * 32 // 16",
        "float32[1, 3, 32]",
        "float32[1, 3, 2*n]",
    );
}

#[test]
fn functions_are_looked_into() {
    let function = "function local::Mean(x) { n = Constant(value_float=16.0); y = Div(x, n); output y }";
    refuses(&format!("{X}; {function}; z = local::Mean(x)"), AXIS, 1, "Div has the 16 of");
}

#[test]
fn constants_with_one_reading_need_no_flag() {
    for nodes in [
        "y = Mul(Add(x, 1.0), 0.5)",
        "y = Div(x, 255.0)",
        "y = Mul(x, float32[3, 1]{16, 5, 7})",
        "y = Slice(x, [1], [3], [2])",
        "y = Slice(x, [-3], [-1], [2])",
        "y = Reshape(Slice(x, [0], [1], [2]), [1, 3])",
        "y = MaxPool(x, kernel_shape=[3], strides=[2], pads=[1, 1])",
        "y = MaxPool(Pad(x, [0, 0, 2, 0, 0, 0]), kernel_shape=[3])",
        "y = Resize(x, _, [1.0, 1.0, 2.0])",
        "y = Div(ReduceSum(x, [2]), Cast(Gather(Shape(x), 2), to=1))",
    ] {
        freed_with(&format!("{X}; {nodes}"), AXIS);
    }
}

#[test]
fn each_node_is_listed_and_settled_by_its_closest_name() {
    let graph = format!(
        "{X}; head = Slice(x, [0], [15], [2]); half = Slice(x, [0], [8], [2]); output head; output half"
    );
    let said = refuses(&graph, AXIS, 1, "the end 15");
    assert!(said.contains("the end 8"), "{said}");
    refuses(&graph, &format!("{AXIS} --keep head"), 1, "the end 8");
    let freed = freed_with(&graph, &format!("{AXIS} --follow * --keep ha*"));
    assert_eq!(freed.outputs, "float32[1, 3, n - 1], float32[1, 3, min(n, 8)]");
    refuses(&graph, &format!("{AXIS} --follow h* --keep *d"), 1, "both --keep and --follow name this node");
}

#[test]
fn flags_that_settle_nothing_are_usage_errors() {
    let graph = format!("{X}; y = Relu(x)");
    refuses(&graph, &format!("{AXIS} --keep z"), 2, "the model has no node `z`");
    refuses(&graph, &format!("{AXIS} --follow y"), 2, "has no constant that fits a freed size");
    refuses(&graph, &format!("{AXIS} --follow y --keep y"), 2, "given to both");
}

#[test]
fn a_size_that_two_axes_have_cannot_be_followed() {
    let graph = "input x: float32[1, 3, 8, 8]; y = Div(x, 8.0)";
    refuses(graph, "--axis x:2=h --axis x:3=w --follow y", 1, "export at sizes that differ");
}

#[test]
fn the_size_is_found_wherever_it_is_stored() {
    let (sum, ones) = ("s = ReduceSum(x, [2])", format!("float32[16]{{{}}}", ["1.0"; 16].join(", ")));
    for (nodes, said) in [
        ("y = Relu(x); n = Identity([16]); output y; output n".to_owned(), "the 16 of `n`"),
        (format!("y = Relu(x); m = Identity({ones}); output y; output m"), "the length 16 of `m`"),
        (format!("{sum}; y = Mul(s, {ones})"), "the length 16 of"),
        (format!("{sum}; y = Concat(s, float32[1, 3, 1]{{16.0, 16.0, 16.0}}, axis=2)"), "the 16 of"),
        (format!("{sum}; y = Mul(s, float32[3]{{16.0, 15.0, 0.3}})"), "the 15 of"),
        (format!("{sum}; y = Div(s, DequantizeLinear(uint8[]{{16}}, 1.0))"), "the 16 of"),
        (format!("input d: float32[]; weight d: float32[]{{16.0}}; {sum}; y = Div(s, d)"), "the 16 of `d`"),
        ("y = Add(x, Gather(float32[100], 16)); z = Neg(y)".into(), "the 16 of"),
        ("y = Slice(x, [0], [4], [2])".into(), "n // 4"),
        ("y = MaxPool(x, kernel_shape=[1], strides=[16])".into(), "all of axis 2"),
    ] {
        refuses(
            &format!("{X}; {}", nodes.replace("float32[100]", "Cast(Range(0, 100, 1), to=1)")),
            AXIS,
            1,
            said,
        );
    }
    refuses(&format!("opset 9; {X}; y, i = TopK(x, k=16)"), AXIS, 1, "the count 16");
    refuses(&format!("opset 10; {X}; y = Clip(x, max=15.0)"), AXIS, 1, "the bound 15");
}
