//! No false proof: whatever is proved for a range passes at each size in it.

use super::*;
use serde_json::json;

/// A few nodes on `x: [n, m]`, of the kinds that limit, pin, bake in or overflow a size.
fn random_graph(random: &mut fastrand::Rng) -> String {
    let mut graph = "input x: float32[n, m]; input c: bool[]; input at: int64[1]; t0 = Relu(x)\n".to_owned();
    let count = random.usize(1..4);
    for at in 1..=count {
        let (t, k) = (format!("t{}", at - 1), random.i64(1..7));
        let rows = format!("Shape({t}, end=1)");
        let node = match random.usize(0..12) {
            0 => format!("Reshape({t}, [-1, {k}])"),
            1 => format!("Reshape({t}, [{}, -1])", random.i64(1..3)),
            2 => format!("Concat({t}, x, axis={})", random.i64(0..2)),
            3 => format!("Slice({t}, [{}], [{k}], [0])", random.i64(-2..2)),
            4 => format!("Gather({t}, [{}], axis={})", k / 2, random.i64(0..2)),
            5 => format!("Add({t}, Slice(float32[{k}, 1], [0], {rows}))"),
            6 => format!("Concat({t}, Slice(float32[{k}, 1], at, Add(at, {rows})), axis=1)"),
            7 => format!(
                "If(c, then_branch={{ a{at} = Gather({t}, [{k}]) }}, else_branch={{ b{at} = Gather({t}, [1]) }})"
            ),
            8 => format!("Tile({t}, Concat(Div(Mul({rows}, {0}), {0}), [1], axis=0))", 1i64 << (55 + k)),
            9 => format!("Cast(NonZero({t}), to=1)"),
            10 => format!("Flatten(Squeeze({t}), axis=0)"),
            _ => format!("Transpose({t})"),
        };
        graph += &format!("t{at} = {node}\n");
    }
    let declared = ["?, ?", "?, ?", "n, ?", "?, m", "1, ?", "?, 3"][random.usize(0..6)];
    graph + &format!("output t{count}: float32[{declared}]")
}

#[test]
fn whatever_is_proved_for_a_range_passes_at_each_size_in_it() {
    let (mut random, mut proved, mut refuted) = (fastrand::Rng::with_seed(10), 0, 0);
    for _ in 0..std::env::var("GRAPHS").map_or(120, |count| count.parse().unwrap()) {
        let (graph, least) = (random_graph(&mut random), random.i64(0..5));
        let most = least + random.i64(0..4);
        let other = ["", "--dim m=2", "--dim m=2..2", "--dim m=1..6"][random.usize(0..4)];
        let (exit, report) = check(&graph, &format!("--dim n={least}..{most} {other}"));
        assert_eq!(exit == 0, report["proved"] != json!([]), "{graph}\n{report}");
        if exit == 0 {
            proved += 1;
            for n in least..=most {
                let (exit, at_size) = check(&graph, &format!("--dim n={n} {other}"));
                assert_eq!(exit, 0, "{graph}\nn = {n} of {least}..{most} {other}\n{report}\n{at_size}");
            }
        } else if let Some(sizes) = report["refuses"]["sizes"].as_object() {
            refuted += 1;
            let flags: String = sizes.iter().map(|(name, size)| format!("--dim {name}={size} ")).collect();
            assert_eq!(check(&graph, &format!("{flags} --dim n={least}..{most} {other}")).0, 1, "{graph}");
        }
    }
    assert!(proved >= 10 && refuted >= 10, "{proved} proved, {refuted} refuted");
}

#[test]
fn only_what_all_flags_leave_is_called_proved() {
    let proved = |flags| check(POSITIONS, flags).1["proved"].take();
    assert_eq!(proved("--dim tokens=1..4096 --shape x=1x128x8"), json!(["tokens = 128"]));
    assert_eq!(proved("--dim tokens=1..4096 --dim tokens=8..512"), json!(["tokens = 8..512"]));
    assert_eq!(
        proved("--dim tokens=1..4096 --dim tokens=2*batch --dim batch=1..9"),
        json!(["tokens = 2..18", "batch = 1..9"])
    );
    assert_eq!(check(BROKEN, "--dim n=1..2 --dim n=3..4").0, 2);
}

#[test]
fn a_range_for_a_sum_limits_its_parts() {
    let graph = "input a: float32[past]; input b: float32[fresh]; input mask: float32[total]; weight table: float32[100]
        y = Add(mask, Gather(table, Range(0, Size(Concat(a, b, axis=0)), 1)))";
    let flags = |most| format!("--dim total=past+fresh --dim total=..{most} --dim past=0.. --dim fresh=1..");
    let (exit, report) = check(graph, &flags(100));
    assert_eq!((exit, &report["proved"]), (0, &json!(["total = 1..100", "past = 0..99", "fresh = 1..100"])));
    assert_eq!(report["given"], json!(["total == past + fresh"]));
    assert_eq!(check(graph, &flags(101)).1["refuses"]["sizes"], json!({"past": 0, "fresh": 101}));
}

#[test]
fn nothing_is_proved_of_a_model_that_may_run_at_no_size() {
    let many: String = (2..1200).map(|at| format!("Gather(joined, {at})\n")).collect();
    let graph = format!(
        r#"input x: float32[batch]; joined = Concat(float32[a], float32[b], axis=0); input u: float32[p]; input v: float32[q]
        {many}; Reshape(Einsum(u, v, equation="i,j->ij"), [7]); Reshape(Concat(u, v, axis=0), [6])"#
    );
    assert_eq!(check(&graph, "--dim batch=1..8").1["proved"], json!([]));
    // No cube is the sum of two others, but no solver sees that.
    let cube = |name: &str| format!("Mul(Mul(Size({name}), Size({name})), Size({name}))");
    let graph = format!(
        "input x: float32[batch]; input a: float32[p]; input b: float32[q]; input c: float32[r]
        Reshape(Range(0, Add({}, {}), 1), Unsqueeze({}, [0]))",
        cube("a"),
        cube("b"),
        cube("c")
    );
    assert_eq!(check(&graph, "--dim batch=1..8").0, 3);
}

#[test]
fn arithmetic_that_may_overflow_is_not_proved() {
    let scaled =
        |by: i64| format!("input x: float32[n]; Add(x, ConstantOfShape(Div(Mul(Shape(x), {by}), {by})))");
    let exits =
        |graph: &str, ranges: [&str; 3]| ranges.map(|range| check(graph, &format!("--dim n={range}")).0);
    assert_eq!(exits(&scaled(1 << 60), ["1..7", "1..8", "7.."]), [0, 3, 3]);
    assert_eq!(exits(&scaled(1 << 40), ["1..8000000", "8388600..9000000", "8388600.."]), [0, 3, 3]);
    let squared = "input x: float32[n]; s = Shape(x); Add(x, ConstantOfShape(Div(Mul(s, s), s)))";
    assert_eq!(exits(squared, ["1..3000000000", "3037000490..4000000000", "1.."]), [0, 3, 0]);
}

#[test]
fn indices_that_are_too_many_to_follow_leave_a_range_undecided() {
    let graph = |size| format!("input x: float32[{size}]; weight picks: int64[2000]; Gather(x, picks)");
    assert_eq!([check(&graph("n"), "--dim n=1..8").0, check(&graph("50, n"), "--dim n=1..8").0], [3, 0]);
}

const MERGED: &str =
    "input ids: int64[tokens]; input past: float32[cached]; input cache: bool[1]; weight table: float32[16]
    y = If(cache,
        then_branch={ a = Gather(table, Range(Size(past), Add(Size(past), Size(ids)), 1)) },
        else_branch={ b = Gather(table, Range(0, Size(ids), 1)) })";

#[test]
fn what_both_branches_need_is_a_requirement() {
    assert_eq!(each(&check(MERGED, "").1["accepts"], "condition"), ["tokens <= 16"]);
    let with_cache = check(MERGED, "--value cache=true").1;
    assert_eq!(each(&with_cache["accepts"], "condition"), ["tokens + cached <= 16"]);
    assert_eq!(check(MERGED, "--dim tokens=1..16 --value cache=false").0, 0);
    assert_eq!(check(MERGED, "--dim tokens=1..16").0, 3);
    assert_eq!(check(MERGED, "--dim tokens=1..17").0, 1);
    let made = run(&["contract", "-"], MERGED).stdout;
    assert!(made.contains("tokens + cached <= 16") && made.contains("float32[tokens]"), "{made}");
    assert_eq!(run_with(&[("m.onnx", MERGED), ("c.toml", &made)], "check m.onnx --contract c.toml").exit, 0);
}

#[test]
fn what_holds_at_any_fed_offset_is_a_requirement() {
    let graph = "input new: float32[tokens, 1]; input at: int64[1]; weight table: float32[16, 1]
        Concat(new, Slice(table, at, Add(at, Shape(new, end=1))), axis=1)";
    assert_eq!(each(&check(graph, "").1["accepts"], "condition"), ["tokens <= 16"]);
}

#[test]
fn the_least_of_a_hundred_coupled_sizes_is_found() {
    let part = |at| format!("input x{at}: float32[n{at}]; r{at} = Reshape(x{at}, [-1, 2])\n");
    let parts: String = (0..100).map(part).collect();
    let joined: String = (0..100).map(|at| format!("x{at}, ")).collect();
    let graph =
        format!("{parts} all = Concat({joined}axis=0); Add(all, Slice(float32[1000000], [0], Shape(all)))");
    let flags: String = (0..100).map(|at| format!("--dim n{at}=2..100000 ")).collect();
    let refuses = &check(&graph, &flags).1["refuses"];
    assert_eq!((&refuses["sizes"], &refuses["smallest"]), (&json!({"n99": 3}), &json!(true)));
}

#[test]
fn a_declaration_that_no_other_size_makes_true_refutes_a_range() {
    let graph = "input x: float32[n, m]; y = Reshape(x, [1, -1]); output y: float32[1, 3]";
    assert_eq!(["--dim n=0..3", "--dim n=3..3"].map(|flags| check(graph, flags).0), [1, 0]);
}
