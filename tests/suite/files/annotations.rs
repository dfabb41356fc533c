//! Quantization annotations and sharding specs name only tensors that the written model has.

use super::*;
use crate::support::wire::fields;

fn texts(message: &[u8], path: &[u32]) -> Vec<String> {
    match path {
        [] => vec![String::from_utf8_lossy(message).into()],
        [first, rest @ ..] => {
            fields(message, *first).into_iter().flat_map(|inner| texts(inner, rest)).collect()
        }
    }
}

/// `x` -> Relu -> `a` -> Identity -> `b` -> Abs -> `c` -> Identity -> `y`. Each of `a`, `b` and `c` has a scale.
fn annotated() -> Vec<u8> {
    let mut graph = message();
    for (op, input, output) in [("Identity", "a", "b"), ("Abs", "b", "c"), ("Identity", "c", "y")] {
        let specs = [input, output].map(|name| message().bytes(1, name).int(2, 0));
        let node = message().bytes(1, input).bytes(2, output).bytes(4, op);
        graph = graph.bytes(1, node.bytes(10, message().bytes(1, "devices").each(2, specs)));
        let scale = format!("{input}_scale");
        let parameter = message().bytes(1, "SCALE_TENSOR").bytes(2, &scale);
        graph = graph.bytes(14, message().bytes(1, input).bytes(2, parameter));
        graph = graph.bytes(5, message().int(2, 1).bytes(8, scale).bytes(9, 0.5_f32.to_le_bytes()));
    }
    with_in_graph(model("input x: float32[1, 2]; a = Relu(x); output y"), graph)
}

#[test]
fn they_follow_a_renamed_tensor_and_go_with_one_that_is_gone() {
    let folder = Folder::with(&[]);
    folder.write("m.onnx", annotated());
    for (command, tensors, scales, sharded) in [
        ("annotate", "a b c", "a_scale b_scale c_scale", "a b b c c y"),
        ("simplify", "a y", "a_scale c_scale", "y"),
        ("cut --from b --to c", "b c", "b_scale c_scale", "b c"),
    ] {
        folder.run(&format!("{command} m.onnx -o new.onnx")).assert_says(0, "");
        let written = folder.read("new.onnx");
        let found = [&[7, 14, 1][..], &[7, 14, 2, 2], &[7, 5, 8], &[7, 1, 10, 2, 1]]
            .map(|x| texts(&written, x).join(" "));
        assert_eq!(found, [tensors, scales, scales, sharded], "{command}");
    }
}

#[test]
fn no_command_leaves_a_name_of_nothing() {
    let folder = project();
    folder.write("in/m.onnx", annotated());
    for command in REWRITERS {
        folder.run(&line(command, "new.onnx")).assert_says(0, "");
        let written = folder.read("new.onnx");
        let defined = [&[7, 11, 1][..], &[7, 5, 8], &[7, 1, 2]].map(|path| texts(&written, path)).concat();
        let named =
            [&[7, 14, 1][..], &[7, 14, 2, 2], &[7, 1, 10, 2, 1]].map(|path| texts(&written, path)).concat();
        assert!(!named.is_empty() && named.iter().all(|name| defined.contains(name)), "{command}: {named:?}");
    }
}
