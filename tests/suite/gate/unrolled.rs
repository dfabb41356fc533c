//! A batch that the exporter has unrolled.

use super::*;

/// Pads the batch to two samples, handles each alone, and writes the results into zeros.
const TWO_SAMPLES: &str = "input x: float32[batch, 6]
    size = Shape(x, end=1)
    h = Concat(Relu(x), ConstantOfShape(Concat(Max(Sub([2], size), [0]), [6], axis=0)), axis=0)
    zeros = ConstantOfShape(Shape(h))
    first = ScatterND(zeros, int64[1, 1]{0}, Unsqueeze(Neg(Gather(h, 0)), [0]))
    second = ScatterND(first, int64[1, 1]{1}, Neg(Slice(h, [1], [2], [0])))
    y = Slice(second, [0], size)";

fn warning(graph: &str, flags: &str) -> String {
    let (exit, report) = check(graph, flags);
    assert_eq!(exit, 0, "{report}");
    let all = report["diagnostics"].as_array().unwrap().iter();
    all.filter(|x| x["code"] == "unrolled-batch").map(|x| x["message"].as_str().unwrap()).collect()
}

#[test]
fn it_is_told_wherever_the_batch_can_be_larger() {
    for flags in ["", "--dim batch=1..3", "--shape x=4x6"] {
        assert!(warning(TWO_SAMPLES, flags).ends_with("`y` is made from the first 2 samples of `x` alone"));
    }
    for flags in ["--dim batch=1..2", "--shape x=2x6"] {
        assert_eq!(warning(TWO_SAMPLES, flags), "");
    }
}

#[test]
fn one_sample_is_enough_for_an_image_or_a_batched_output() {
    for graph in [
        "input x: float32[n, 3, 8, 8]; y = NonZero(Gather(Relu(x), 0))",
        "input x: float32[n, 6]; y = Expand(Gather(x, 0), Shape(x))",
    ] {
        assert!(warning(graph, "").contains("the first sample of"), "{graph}");
    }
}

#[test]
fn other_picks_are_no_unrolled_batch() {
    for graph in [
        "input x: float32[tokens, n, 8]; y = Gather(Softmax(x, axis=0), 0)",
        "input x: float32[n, 3, 8, 8]; y = Gather(x, 0, axis=1)",
        "input x: float32[n, 3, 8, 8]; y = Sub(x, Gather(x, 0))",
        "input x: float32[n, 3, 8, 8]; y = Gather(x, -1)",
        "input x: float32[n, 3, 8, 8]; y = Slice(x, [0], [512])",
        "input x: float32[2, 3, 8, 8]; y = Gather(x, 0)",
        "input x: float32[n, 3, 8, 8]; y = Gather(Reshape(x, [1, 192]), 0)",
    ] {
        assert_eq!(warning(graph, ""), "", "{graph}");
    }
}
