//! `--independent` and `--padding` on real exports, in files, in reports and in `diff`.

use super::check;
use crate::support::{Folder, json, run, screen};
use onnx_shapes::{Demands, Model, Options, Verdict};

const MASKED: &str = "input x: float32[batch, tokens]; input mask: int64[batch, tokens]
    y = ReduceSum(Mul(x, Cast(mask, to=1)), [1])";
const UNMASKED: &str =
    "input x: float32[batch, tokens]; input mask: int64[batch, tokens]; y = ReduceSum(x, [1])";

#[test]
fn exports_are_proved() {
    let exports = [
        ("bert", "batch", "sequence"),
        ("gpt2", "batch", "sequence"),
        ("llama", "batch_size", "sequence_length"),
    ];
    for (name, batch, tokens) in exports {
        let model =
            Model::open(format!("{}/fixtures/models/{name}.onnx", env!("CARGO_MANIFEST_DIR"))).unwrap();
        let demands = Demands::default().independent(batch).padding(tokens, "attention_mask");
        let answers = model.check(&Options::default(), &demands).unwrap().independence();
        assert_eq!(answers.iter().map(|x| x.verdict).collect::<Vec<_>>(), [Verdict::Ok; 2], "{answers:?}");
    }
}

#[test]
fn a_fault_has_its_node_and_the_outputs_that_it_reaches() {
    let graph =
        "input x: float32[batch, 4]; a = Relu(x); b = Softmax(a, axis=0); c = Tanh(b); output a; output c";
    let (exit, json) = check(graph, "--independent batch");
    let answer = &json["independence"][0];
    assert_eq!((exit, &answer["node"], &answer["outputs"]), (1, &"b".into(), &serde_json::json!(["c"])));
    assert_eq!(json["diagnostics"][0]["code"], "mixed-samples");
    let sarif = run(&["check", "-", "--format=sarif", "--padding=tokens", "--mask=mask"], UNMASKED);
    assert_eq!(crate::support::json(&sarif)["runs"][0]["results"][0]["ruleId"], "padding-leak");
}

#[test]
fn a_finite_mask_is_an_assumption() {
    let graph = "input x: float32[n]; input mask: bool[n]; y = Softmax(Where(mask, x, -10000.0))";
    let (exit, json) = check(graph, "--padding n --mask mask");
    assert_eq!(exit, 0);
    assert!(json["assumes"].to_string().contains("scores stay far above the -10000"), "{json}");
}

#[test]
fn a_range_or_a_fixed_size_hides_no_fault() {
    let graph = "input x: float32[batch, 4]; y = Softmax(x, axis=0)";
    for flags in ["--dim batch=1", "--dim batch=1..1", "--dim batch=2..8", "--shape x=1x4"] {
        assert_eq!(check(graph, &format!("--independent batch {flags}")).0, 1, "{flags}");
    }
}

#[test]
fn a_name_that_the_model_lacks_is_a_usage_error() {
    let ask = |flags: &[&str]| run(&[&["check", "-"], flags].concat(), MASKED);
    ask(&["--independent=bach"]).assert_says(2, "no size `bach`; nearest: `batch`");
    ask(&["--padding=tokens", "--mask=masks"]).assert_says(2, "no input `masks`; nearest: `mask`");
    ask(&["--padding=tokens"]).assert_says(2, "--mask");
    let graph = "input x: float32[n]; input mask: bool[4]; y = Relu(x)";
    run(&["check", "-", "--padding=n", "--mask=mask"], graph).assert_says(2, "has no axis with the size `n`");
}

#[test]
fn a_contract_asks_in_its_own_names() {
    let contract = "independent = \"b\"\npadding = \"t\"\nmask = \"mask\"
        [inputs]\nx = \"float32[b, t]\"\nmask = \"int64[b, t]\"\n[outputs]\ny = \"float32[b, 1]\"\n[sizes]\nb = \"2..8\"";
    let folder = Folder::with(&[("good.onnx", MASKED), ("bad.onnx", UNMASKED), ("api.toml", contract)]);
    let good = folder.run("check good.onnx --contract api.toml");
    assert!(
        good.exit == 0 && good.stdout.contains("the samples along `b` are independent"),
        "{}",
        screen(&good)
    );
    folder.run("check bad.onnx --contract api.toml").assert_says(1, "padding along `t` changes `y`");
    folder.write("api.toml", contract.replace("= \"b\"", "= \"n\""));
    folder.run("check good.onnx --contract api.toml").assert_says(2, "no input has a dynamic size `n`");
}

#[test]
fn a_project_file_asks_too() {
    let project =
        "independent = \"batch\"\n[[models]]\npath = \"*.onnx\"\npadding = \"tokens\"\nmask = \"mask\"";
    let folder = Folder::with(&[("a.onnx", MASKED), ("b.onnx", UNMASKED), ("onnx-shapes.toml", project)]);
    let report = json(&folder.run("check --format json"));
    let verdicts =
        [0, 1].map(|model| [0, 1].map(|at| &report["models"][model]["independence"][at]["verdict"]));
    assert_eq!(verdicts, [["ok", "ok"], ["ok", "failed"]]);
    folder.write("onnx-shapes.toml", "[[models]]\npath = \"a.onnx\"\npadding = \"tokens\"");
    folder.run("check").assert_says(2, "`padding` needs `mask`");
}

#[test]
fn the_page_has_the_proofs_and_the_faults() {
    let folder = Folder::with(&[("good.onnx", MASKED), ("bad.onnx", UNMASKED)]);
    let page = |model: &str| {
        folder.run(&format!("show {model} --html m.html --padding tokens --mask mask")).assert_says(0, "");
        String::from_utf8(folder.read("m.html")).unwrap()
    };
    assert!(page("good.onnx").contains("masks changes no result (if nothing overflows"));
    assert!(page("bad.onnx").contains(r#""code":"padding-leak""#));
    folder.run("show good.onnx --independent batch").assert_says(2, "--html");
}

#[test]
fn diff_tells_when_a_demand_is_lost() {
    let folder = Folder::with(&[("old.onnx", MASKED), ("new.onnx", &UNMASKED.replace("tokens", "length"))]);
    assert_eq!(folder.run("diff old.onnx new.onnx --independent batch").exit, 0);
    let lost = folder.run("diff old.onnx new.onnx --padding tokens --mask mask");
    assert!(lost.exit == 1 && lost.stdout.contains("no longer holds that padding"), "{}", screen(&lost));
    assert_eq!(folder.run("diff new.onnx old.onnx --padding length --mask mask").exit, 0);
}
