//! `cost --memory` and `--solve`.

use crate::support::{Run, json, run};
use serde_json::Value;

/// Takes `8*batch*n + 4*batch*n*n` bytes.
const SQUARE: &str =
    "opset 17; input x: float32[batch, n, 1]; y = ReduceMax(Add(x, Transpose(x, perm=[0, 2, 1])), axes=[2])";

fn cost(graph: &str, flags: &str) -> Run {
    run(&["cost", "-"].into_iter().chain(flags.split(' ')).collect::<Vec<_>>(), graph)
}

fn fit(graph: &str, flags: &str) -> (i32, Value) {
    let run = cost(graph, &format!("{flags} --format=json"));
    (run.exit, json(&run)["fit"].take())
}

/// `31 memory`
fn largest(graph: &str, flags: &str) -> String {
    let (exit, fit) = fit(graph, flags);
    assert_eq!(exit, 0, "{fit}");
    format!("{} {}", fit["largest"], fit["limited_by"].as_str().unwrap_or("nothing"))
}

#[test]
fn the_answer_fits_and_the_next_size_does_not() {
    for memory in [12, 4091, 4092, 1 << 33] {
        let size = fit(SQUARE, &format!("--memory={memory} --solve=n")).1["largest"].as_i64().unwrap();
        assert!(4 * size * (size + 2) <= memory && memory < 4 * (size + 1) * (size + 3), "{memory}: {size}");
        let exits = [size, size + 1]
            .map(|n| cost(SQUARE, &format!("--memory={memory} --dim=batch=1 --dim=n={n}")).exit);
        assert_eq!(exits, [0, 1]);
    }
    let text = cost(SQUARE, "--memory=4KiB --solve=n").stdout;
    assert!(
        text.starts_with("n = 31 is the largest that fits in 4.00 KiB\nat batch = 1, n = 31\n"),
        "{text}"
    );
}

#[test]
fn it_keeps_to_the_model_and_the_flags() {
    let multiples = "input x: float32[n]; y = Neg(Reshape(x, [-1, 32]))";
    let table = "input x: float32[n]; weight w: float32[512]; y = Add(x, Slice(w, [0], Shape(x)))";
    let coupled = "input x: float32[1, n]; input mask: float32[1, m]; y = Concat(x, mask, axis=0)";
    assert_eq!(largest(multiples, "--memory=1000 --solve=n"), "96 memory");
    assert_eq!(largest(table, "--memory=1GB --solve=n"), "512 model");
    assert_eq!(largest(coupled, "--memory=1600 --solve=n"), "100 memory");
    assert_eq!(largest(SQUARE, "--memory=1GB --solve=n --dim=n=1..100"), "100 range");
    assert_eq!(largest(SQUARE, "--memory=4KiB --solve=n --dim=batch=1..8"), "10 memory");
    assert_eq!(largest(SQUARE, "--memory=4KiB --solve=n --dim=batch=n"), "9 memory");
    assert_eq!(largest("input x: float32[n, 0]; y = Neg(x)", "--memory=1 --solve=n"), "null nothing");
}

#[test]
fn what_the_data_decides_counts_at_its_most() {
    let graph = "input x: float32[n]; y = NonZero(x)";
    assert_eq!(largest(graph, "--memory=1200 --solve=n"), "100 memory");
    assert_eq!(fit(graph, "--memory=1200 --dim=n=100").1["total_bytes"], 1200);
}

#[test]
fn a_gap_is_never_taken_to_fit() {
    for graph in [
        "input x: float32[n]; y = com.acme::Odd(x)",
        "input x: int64[n]; y = Range(0, ReduceMax(x, keepdims=0), 1)",
    ] {
        for flags in ["--memory=1GiB --solve=n", "--memory=1GiB --dim=n=4"] {
            let (exit, fit) = fit(graph, flags);
            assert_eq!(
                (exit, &fit["fits"], &fit["largest"]),
                (3, &Value::Null, &Value::Null),
                "{graph} {flags}"
            );
        }
    }
    assert_eq!(fit("input x: float32[n]; y = com.acme::Odd(x)", "--memory=8 --dim=n=4").0, 1);
    assert_eq!(fit(SQUARE, "--memory=11 --solve=n").0, 1);
}

#[test]
fn a_question_that_has_no_answer_is_bad_usage() {
    cost(SQUARE, "--memory=1GiB --solve=bacth").assert_says(2, "nearest: `batch`");
    cost(SQUARE, "--memory=1GiB --solve=n --dim=n=4").assert_says(2, "it is set to 4");
    cost(SQUARE, "--memory=1GiB --dim=batch=1").assert_says(2, "needs a size for `n`");
    cost(SQUARE, "--solve=n").assert_says(2, "--memory");
    cost(SQUARE, "--memory=lots --solve=n").assert_says(2, "such as 8GiB");
    for (typed, bytes) in [("8gib", 8_i64 << 30), ("1.5GB", 1_500_000_000), (" 64 MiB ", 64 << 20)] {
        let report = json(&run(&["cost", "-", "--format=json", "--solve=n", "--memory", typed], SQUARE));
        assert_eq!(report["fit"]["memory"], bytes);
    }
}
