use crate::support::{
    Folder, model,
    wire::{Message, fields, message, with_in_graph},
};

const PAIRS: &str = "input x: float32[batch, tokens]
    weight w: float32[2]{1.5, 2.5}
    twice = Concat(x, x, axis=1)
    declare twice: float32[7, 7]
    y = Cast(twice, to=int64)
    output y: int64[?, ?]";

const INPUTS: u32 = 11;
const OUTPUTS: u32 = 12;
const VALUE_INFO: u32 = 13;

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

/// `x: batch, 3` for each tensor in one of a graph's lists. Numbers must be below 128.
fn listed(graph: &[u8], list: u32) -> Vec<String> {
    let dim = |dim: &[u8]| match dim {
        [] => "?".into(),
        [8, size] => size.to_string(),
        _ => text(fields(dim, 2)[0]),
    };
    let entry = |entry| {
        let shape = fields(fields(fields(entry, 2)[0], 1)[0], 2)[0];
        let dims: Vec<_> = fields(shape, 1).into_iter().map(dim).collect();
        format!("{}: {}", text(fields(entry, 1)[0]), dims.join(", "))
    };
    fields(graph, list).into_iter().map(entry).collect()
}

/// The graph of the annotated copy.
fn annotated(graph: &str, flags: &str) -> Vec<u8> {
    let folder = Folder::with(&[("in.onnx", graph)]);
    folder.run(format!("annotate in.onnx -o out.onnx {flags}").trim()).assert_says(0, "");
    fields(&folder.read("out.onnx"), 7).concat()
}

#[test]
fn inferred_types_replace_stale_ones() {
    let graph = annotated(PAIRS, "");
    assert_eq!(listed(&graph, VALUE_INFO), ["twice: batch, 2*tokens"]);
    assert_eq!(listed(&graph, OUTPUTS), ["y: batch, 2*tokens"]);
}

#[test]
fn fixed_sizes_make_the_model_static() {
    for flags in ["--shape x=1x8", "--dim batch=1 --dim tokens=8"] {
        let graph = annotated(PAIRS, flags);
        let lists = [INPUTS, VALUE_INFO, OUTPUTS].map(|list| listed(&graph, list)).concat();
        assert_eq!(lists, ["x: 1, 8", "twice: 1, 16", "y: 1, 16"]);
    }
}

#[test]
fn subgraphs_are_annotated() {
    let graph = annotated(
        "input x: float32[n]
        y = If(bool[], then_branch={ a = Concat(x, x, axis=0); b = Relu(a) }, else_branch={ c = Tile(x, [2]) })",
        "",
    );
    let then_branch = fields(fields(fields(&graph, 1)[0], 5)[0], 6)[0];
    assert_eq!(
        [listed(then_branch, VALUE_INFO), listed(then_branch, OUTPUTS)].concat(),
        ["a: 2*n", "b: 2*n"]
    );
}

#[test]
fn what_only_the_file_knows_is_kept_and_followed() {
    let graph =
        "input x: float32[n]; a = com.acme::Odd(x); declare a: float32[n, 5]; b = Transpose(a); y = Neg(b)";
    assert_eq!(listed(&annotated(graph, ""), VALUE_INFO), ["a: n, 5", "b: 5, n"]);
}

#[test]
fn all_else_keeps_its_bytes() {
    let more = message().bytes(10, "a doc string").bytes(999, "a field of the future");
    let original = Message(with_in_graph(model(PAIRS), more)).bytes(998, "and another").0;
    let folder = Folder::with(&[]);
    folder.write("in.onnx", &original);
    folder.run("annotate in.onnx -o out.onnx").assert_says(0, "");
    let copy = folder.read("out.onnx");
    let [old, new] = [&original, &copy].map(|model| fields(model, 7).concat());
    for field in [1, 2, 5, 10, INPUTS, 999] {
        assert_eq!(fields(&old, field), fields(&new, field), "field {field}");
    }
    assert_eq!(fields(&copy, 998), [b"and another"]);
    assert_eq!(folder.read("in.onnx"), original);
}

#[test]
fn annotating_twice_gives_the_same_file() {
    let sized_by_data = "input x: float32[n, ?]; found = NonZero(x); y = Concat(found, found, axis=1)";
    for graph in [PAIRS, sized_by_data] {
        let folder = Folder::with(&[("m.onnx", graph)]);
        folder.run("annotate m.onnx -o m.onnx").assert_says(0, "");
        let once = folder.read("m.onnx");
        folder.run("annotate m.onnx -o m.onnx").assert_says(0, "");
        assert_ne!(once, model(graph));
        assert_eq!(once, folder.read("m.onnx"));
        assert_eq!(folder.names(), ["m.onnx"]);
    }
}

#[test]
fn refused_sizes_write_nothing() {
    let graph = "input x: float32[n]; y = Reshape(x, [-1, 4])";
    let folder = Folder::with(&[("m.onnx", graph)]);
    folder.run("annotate m.onnx -o out.onnx --dim n=6").assert_says(1, "shape-mismatch");
    folder.run("annotate m.onnx -o m.onnx --dim n=6").assert_says(1, "shape-mismatch");
    assert_eq!((folder.names(), folder.read("m.onnx")), (vec!["m.onnx".into()], model(graph)));
}

/// The limit on a file's size ends the process in the middle of its writing.
#[cfg(target_os = "linux")]
#[test]
fn a_write_that_is_cut_short_leaves_the_input_alone() {
    let original = Message(model(PAIRS)).bytes(6, vec![b'x'; 1 << 20]).0;
    let folder = Folder::with(&[]);
    folder.write("m.onnx", &original);
    let script = r#"ulimit -c 0; ulimit -f 16; exec "$0" annotate "$1" -o "$1""#;
    let mut shell = std::process::Command::new("sh");
    let output =
        shell.args(["-c", script, env!("CARGO_BIN_EXE_onnx-shapes")]).arg(folder.path("m.onnx")).output();
    assert!(!output.unwrap().status.success());
    assert!(folder.read("m.onnx") == original);
}
