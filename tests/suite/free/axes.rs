//! Heights and widths.

use super::*;

const X: &str = "input x: float32[1, 4, 8, 8]";
const BOTH: &str = "--axis x:2=height --axis x:3=width";
const HALF: &str = "half = MaxPool(x, kernel_shape=[2, 2], strides=[2, 2])";

#[test]
fn merged_axes_are_split_as_they_were_merged() {
    let graph = format!(
        "{X}; flat = Reshape(x, [1, 4, 64]); y = Reshape(Transpose(flat, perm=[0, 2, 1]), [1, 8, 8, 4]); output flat; output y"
    );
    freed_with(&graph, BOTH).is(
        "float32[1, 4, height*width], float32[1, height, width, 4]",
        "",
        "the size 64 is now axis 2 of `x` times axis 3 of `x`",
    );
    let shuffle = format!("{X}; y = Reshape(x, [1, 2, 2, 8, 8])");
    freed_with(&shuffle, &format!("{BOTH} --axis x:0")).is(
        "float32[batch, 2, 2, height, width]",
        "",
        "the original's at height = 8, width = 8",
    );
}

#[test]
fn a_resize_takes_the_size_of_what_it_is_joined_with() {
    let graph = format!("{X}; {HALF}; y = Concat(Relu(Resize(half, _, _, [1, 4, 8, 8])), x, axis=1)");
    let freed = freed_with(&graph, BOTH);
    assert_eq!(freed.outputs, "float32[1, 8, height, width]");
    assert!(
        freed.said.contains("the size 8 is now axis 2 of `x`") && freed.said.contains("accepts"),
        "{}",
        freed.said
    );
}

#[test]
fn steps_pass_a_recurrent_node() {
    let graph = "input x: float32[9, 1, 4]; weight w: float32[1, 2, 4]; weight r: float32[1, 2, 2]
        y = Reshape(RNN(x, w, r, hidden_size=2), [9, 1, 2])";
    freed_with(graph, "--axis x:0=steps").is("float32[steps, 1, 2]", "", "the size 9 is now axis 0");
}

#[test]
fn two_readings_are_refused() {
    refuses(
        &format!("{X}; {HALF}; y = Resize(half, _, _, [1, 4, 8, 8])"),
        BOTH,
        1,
        "Resize has the stored size 8, which may mean just that or axis 2 of `x`",
    );
    refuses(&format!("{X}; y = Reshape(x, [1, 4, 2, 4, 8])"), BOTH, 1, "splits a freed axis into 2 by 4");
    refuses(
        &format!("{X}; y = Slice(x, [3], [8], [2])"),
        BOTH,
        1,
        "the end 8, which may mean just that or the end of axis 2",
    );
    refuses(&format!("{X}; y = AveragePool(x, kernel_shape=[8, 8])"), BOTH, 1, "has the window 8");
}

#[test]
fn stored_indices_on_a_freed_axis_are_refused() {
    refuses(&format!("{X}; y = Gather(x, [0, 2, 4, 6], axis=-1)"), BOTH, 1, "made for the size 8 of axis 3");
    refuses(
        &format!("{X}; y = Gather(x, 7, axis=2)"),
        BOTH,
        1,
        "the index 7, which may mean just that or n - 1",
    );
    let places = "places = Reshape([0, 0, 1, 0, 0, 3], [2, 3])";
    refuses(&format!("{X}; {places}; y = GatherND(x, places)"), BOTH, 1, "made for the size 8 of axis 2");
    for picked in ["[2, 1, 0], axis=1", "0, axis=2", "-1, axis=2", "Range(0, Gather(Shape(x), 2), 2), axis=2"]
    {
        freed_with(&format!("{X}; y = Gather(x, {picked})"), BOTH);
    }
}

#[test]
fn stored_data_that_pins_a_size_is_listed() {
    let graph = format!(
        "{X}; weight grid: float32[8, 8]; weight table: float32[64]; y = Add(Reshape(Add(x, grid), [4, 64]), table)"
    );
    let said = refuses(&graph, BOTH, 1, "error[stored-size]: Add takes `grid`, which is made for the size 8");
    assert!(said.contains("`table`"), "{said}");
    refuses(&format!("{X}; weight w: float32[256, 2]; y = MatMul(Flatten(x), w)"), BOTH, 1, "to fit `w`");
}
