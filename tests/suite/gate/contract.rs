//! Writing, reading and keeping contracts.

use super::*;

const OF_POSITIONS: &str = r#"[inputs]
x = "float32[b, t, 8]"
[outputs]
y = "float32[b, t, 8]"
[sizes]
b = "1..64"
t = "1..512"
"#;

fn against(graph: &str, contract: &str) -> Run {
    run_with(&[("m.onnx", graph), ("c.toml", contract)], "check m.onnx --contract c.toml")
}

#[track_caller]
fn expect(graph: &str, contract: &str, exit: i32, text: &str) {
    let run = against(graph, contract);
    assert!(run.exit == exit && screen(&run).contains(text), "{contract}\n{}", screen(&run));
}

#[test]
fn a_contract_of_format_1_keeps_passing() {
    let graph = "input image: float32[batch, 3, height, width]
        input past.0: float32[batch, ?, 8]; input fresh: float32[batch, n, 8]; input mask: int64[batch, total]
        input scale: float32[]; input extras: sequence(float32[?, 2]); input anything: int32[k]
        small = MaxPool(image, kernel_shape=[2, 2], strides=[2, 2])
        present.0 = Concat(past.0, fresh, axis=1)
        kept = Mul(present.0, Unsqueeze(Cast(mask, to=1), [2]))
        found = NonZero(mask)
        output small; output present.0; output found; output kept";
    let contract = include_str!("../../../fixtures/contracts/format-1.toml");
    expect(graph, contract, 0, "proved   the contract c.toml");
    expect(&graph.replace("strides=[2, 2]", "strides=[2, 1]"), contract, 1, "the output `small`");
}

#[test]
fn every_model_passes_its_own() {
    let graphs = [
        POSITIONS,
        UNET,
        BAKED,
        CUSTOM,
        "input where: float32[where, ?]; y = Reshape(where, [-1, 4])",
        "input x: float32[n]; y = Gather(NonZero(x), 2, axis=1); z = NonZero(x); output y; output z",
        "input a: float32[n]; input b: float32[m]; y = Add(a, b)",
        "input x: float32[n, 3]; y = Squeeze(x)",
        "input x: float32[...]; input s: sequence(float32[n]); y = Relu(x); t = Identity(s); output y; output t",
        "input x: float32[n, 4]; input w: float32[4, 2]; weight w: float32[4, 2]; y = MatMul(x, w)",
    ];
    for graph in graphs {
        let made = run(&["contract", "-"], graph);
        assert_eq!(made.exit, 0, "{}", made.stderr);
        expect(graph, &made.stdout, 0, "the contract c.toml");
    }
    let made = run(&["contract", "-"], BROKEN);
    assert_eq!((made.exit, &*made.stdout), (1, ""));
}

#[test]
fn a_made_contract_has_the_accepted_sizes() {
    insta::assert_snapshot!(run(&["contract", "-", "--dim", "batch=1..8"], UNET).stdout);
    assert!(run(&["contract", "-"], POSITIONS).stdout.contains("tokens = \"1..512\""));
}

#[test]
fn formulas_are_compared_by_value() {
    let with_output =
        |sizes: &str| OF_POSITIONS.replace("y = \"float32[b, t, 8]", &format!("y = \"float32[{sizes}]"));
    for same in ["b, min(t, 512), 8", "b, t // 2 + (t + 1) // 2, 2*4", "?, t, ?", "..."] {
        expect(POSITIONS, &with_output(same), 0, "proved");
    }
    expect(POSITIONS, &with_output("b, min(t, 511), 8"), 1, "t = 512");
    expect(POSITIONS, &with_output("t, b, 8"), 1, "c.toml:4");
    expect(POSITIONS, &with_output("b, t"), 1, "but the contract says float32[b, t]");
}

#[test]
fn names_dtypes_and_ranges_are_checked() {
    for (old, new, text) in [
        ("x = \"float32", "x = \"float16", "the input `x` is float32"),
        ("y = \"float32", "y = \"int64", "the output `y` is float32"),
        ("x =", "ids =", "the model has no input `ids`"),
        ("y =", "out =", "the model has no output `out`"),
        ("x = \"float32[b, t, 8]", "x = \"float32[b, t, c]", "but the contract says float32[b, t, c]"),
        ("1..512", "1..1024", "refuses  t = 513 at y"),
    ] {
        expect(POSITIONS, &OF_POSITIONS.replace(old, new), 1, text);
    }
    expect(
        &format!("{POSITIONS}; input more: int64[2]"),
        OF_POSITIONS,
        1,
        "`more`, int64[2], is not in the contract",
    );
    expect(
        &format!("{POSITIONS}; output y; output positions"),
        OF_POSITIONS,
        0,
        "warning[contract-mismatch]",
    );
}

#[test]
fn axes_that_the_model_shares_must_be_equal_in_the_contract() {
    let contract = |second: &str| format!("[inputs]\na = \"float32[p]\"\nb = \"float32[{second}]\"");
    let graph = "input a: float32[n]; input b: float32[n]; y = Add(a, b)";
    expect(graph, &contract("p"), 0, "ok");
    expect(graph, &contract("q"), 1, "p = 1, q = 2");
}

#[test]
fn where_narrows_the_sizes() {
    let contract = |narrowing: &str| {
        format!(
            "[inputs]\nimage = \"float32[1, 3, h, 2*w]\"\n[outputs]\nmask = \"?\"\n[sizes]\nwhere = [{narrowing}]"
        )
    };
    expect(UNET, &contract(r#""h % 32 == 0", "w % 2 == 0""#), 0, "proved");
    expect(UNET, &contract(r#""h % 6 == 0", "w % 2 == 0""#), 1, "refuses  h = 6 at up1");
}

#[test]
fn what_is_unknown_is_undecided() {
    expect(
        CUSTOM,
        "[inputs]\nx = \"float32[n, 4]\"\n[outputs]\ny = \"float32[n, 4]\"",
        3,
        "cannot tell whether",
    );
    expect(CUSTOM, "[inputs]\nx = \"float32[n, 4]\"\n[outputs]\ny = \"?\"\n[sizes]\nn = \"1..4\"", 3, "Fold");
}

#[test]
fn a_fault_in_the_file_is_reported_with_its_line() {
    for (old, new, message) in [
        ("[sizes]", "[size]", "c.toml:5: unknown field `size`"),
        ("t = \"1..512\"", "tt = \"1..512\"", "c.toml:7: no input has a size `tt`"),
        ("1..512", "512..1", "c.toml:7: the range `512..1` is empty"),
        ("1..512", "1-512", "c.toml:7: expected a size"),
        ("y = \"float32[b, t", "y = \"float32[b, tt", "c.toml:4: in `float32[b, tt, 8]`: unknown name `tt`"),
        ("y = \"float32[b, t", "y = \"float32[b, t / 2", "write `//`"),
        ("x = \"float32", "x = \"f32", "c.toml:2: in `f32[b, t, 8]`: `f32` is no dtype"),
        ("x = \"float32[b", "x = \"float32[-1", "`-1` is negative"),
        ("x =", "x.0 =", "c.toml:2: expected a type; a name with a dot in it needs quotes"),
        (
            "[inputs]",
            "format = 2\nnew = 1\n[inputs]",
            "c.toml:1: this version reads contracts of format 1 only",
        ),
        ("[sizes]", "[sizes]\nwhere = [\n\"t > 5\",\n\"t > 600\"]", "c.toml:8: `t > 600` leaves no size"),
        ("[sizes]", "[sizes]\nwhere = \"t > 5\"", "c.toml:6: expected a list"),
        ("[sizes]", "[sizes]\nwhere = [\"u > 5\"]", "c.toml:6: unknown name `u`"),
    ] {
        expect(POSITIONS, &OF_POSITIONS.replace(old, new), 2, message);
    }
    expect(POSITIONS, "", 2, "missing field `inputs`");
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    expect(POSITIONS, &format!("\u{feff}{}", OF_POSITIONS.replace('\n', "\r\n")), 0, "proved");
}

#[test]
fn a_model_of_empty_inputs_passes_its_own_contract_without_ranges() {
    let graph = "y = com.acme::Odd(MatMul(float32[2, n], float32[0, 3]))";
    let run = against(graph, &run(&["contract", "-"], graph).stdout);
    assert_eq!(run.exit, 0, "{}", screen(&run));
}
