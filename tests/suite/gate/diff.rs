//! What changed for callers.

use super::*;

fn diff(old: &str, new: &str, flags: &str) -> Run {
    run_with(&[("old.onnx", old), ("new.onnx", new)], format!("diff old.onnx new.onnx {flags}").trim())
}

#[track_caller]
fn expect(old: &str, new: &str, exit: i32, text: &str) {
    let run = diff(old, new, "");
    assert!(run.exit == exit && run.stdout.contains(text), "{}", screen(&run));
}

#[test]
fn renaming_sizes_or_changing_the_inside_breaks_nothing() {
    let renamed = POSITIONS.replace("tokens", "length").replace("Add(x,", "Add(Cast(Cast(x, to=10), to=1),");
    expect(POSITIONS, &renamed, 0, "same interface; 1 change inside");
    expect(UNET, UNET, 0, "same interface; ");
    expect(BAKED, &BAKED.replace("batch", "1"), 0, "same interface; ");
}

#[test]
fn narrowed_sizes_come_with_a_call_that_breaks() {
    let shorter = POSITIONS.replace("512", "256");
    let report = json(&diff(POSITIONS, &shorter, "--format json"));
    let example = report["changes"][0]["example"][0].as_str().unwrap();
    assert_eq!(example, "x=1x257x8");
    assert_eq!([POSITIONS, &shorter].map(|graph| check(graph, &format!("--shape {example}")).0), [0, 1]);
    assert_eq!(diff(POSITIONS, &shorter, "--dim tokens=1..256").exit, 0);
    insta::assert_snapshot!(screen(&diff(POSITIONS, &shorter, "")));
    expect(&shorter, POSITIONS, 0, "widened");
}

#[test]
fn the_example_meets_all_of_the_old_conditions() {
    expect(UNET, &UNET.replace("batch", "1"), 1, "--shape image=2x3x4x4");
    expect(&UNET.replace("batch", "1"), UNET, 0, "takes further sizes");
}

#[test]
fn inputs_and_outputs_are_compared() {
    let old = "input x: float32[n, 4]; y = Relu(x); output y";
    for (new, exit, text) in [
        ("input x: float32[n, 4]; y = Relu(x); z = Neg(x); output y; output z", 0, "output `z` is added"),
        ("input x: float32[n, 4]; z = Relu(x)", 1, "output `y` is removed"),
        ("input x: float32[n, 4]; input b: float32[4]; y = Add(x, b)", 1, "input `b` is added"),
        (
            "input x: float32[n, 4]; input b: float32[4]; weight b: float32[4]; y = Add(x, b)",
            0,
            "with a default",
        ),
        ("input x: float16[n, 4]; y = Cast(x, to=1)", 1, "was float32[n, 4], is float16[n, 4]"),
        ("input x: float32[n, 4]; y = Slice(x, [0], [100])", 1, "--shape x=101x4"),
        (BROKEN, 1, "fails at every size"),
    ] {
        expect(old, new, exit, text);
    }
    expect("input x: float32[...]; y = Relu(x)", old, 1, "input `x` was float32[...]");
}

#[test]
fn outputs_must_keep_their_places() {
    let with = |outputs: &str| format!("input x: float32[n]; y = Relu(x); z = Neg(x); w = Abs(x); {outputs}");
    let old = with("output y; output z");
    expect(&old, &with("output z; output y"), 1, "output `y` moved from position 0 to 1");
    expect(&old, &with("output y; output w; output z"), 1, "output `z` moved from position 1 to 2");
    expect(&old, &with("output y; output z; output w"), 0, "compatible interface");
    expect(&old, &with("output z"), 1, "1 breaking change");
}

#[test]
fn a_new_model_that_does_not_load_breaks_every_call() {
    let (old, new) = ("opset 18; y = Mish(float32[n])", "opset 13; y = Mish(float32[n])");
    expect(old, new, 1, "ONNX Runtime refuses the new model");
    assert_eq!(diff(old, new, "--allow schema-operator").exit, 0);
}

#[test]
fn only_a_new_blind_spot_is_undecided() {
    expect(CUSTOM, CUSTOM, 0, "both models have nodes");
    expect("input x: float32[n, 4]; y = Relu(x)", CUSTOM, 3, "unsure");
}

#[test]
fn a_call_that_never_worked_does_not_break() {
    let graph = "input x: int8[n, 3]; input repeats: int64[k]; y = Tile(x, repeats)";
    let run = diff(graph, graph, "");
    assert!(run.exit == 0 && !run.stdout.contains("widened"), "{}", screen(&run));
}
