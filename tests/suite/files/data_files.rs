//! A written model has its own weights, and never those of another.

use super::*;

#[test]
fn a_model_without_its_weights_takes_no_others() {
    for command in REWRITERS {
        let folder = project();
        folder.write("out/data/w.bin", "87654321");
        let piped = line(&command.replace("MODEL", "-"), "out/m.onnx");
        let arguments: Vec<_> = piped.split(' ').collect();
        run_in(&folder.path(""), &arguments, &folder.read("in/m.onnx"))
            .assert_says(2, "may be another model's");
        fs::remove_file(folder.path("in/data/w.bin")).unwrap();
        folder.run(&line(command, "out/m.onnx")).assert_says(2, "may be another model's");
        assert!(!folder.path("out/m.onnx").exists());
    }
    let folder = project();
    let annotated =
        Model::from_bytes(folder.read("in/m.onnx")).unwrap().annotate(&Options::default()).unwrap();
    let refusal = annotated.save(folder.path("in/copy.onnx")).unwrap_err();
    assert!(refusal.to_string().contains("may be another model's"), "{refusal}");
}

#[test]
fn a_second_run_replaces_its_own_weights_unless_another_model_shares_them() {
    for command in REWRITERS {
        let folder = project();
        for weights in [WEIGHTS, "87654321"] {
            folder.write("in/data/w.bin", weights);
            folder.run(&line(command, "out/m.onnx")).assert_says(0, "were copied");
            assert_eq!(folder.read("out/data/w.bin"), weights.as_bytes());
        }
        folder.run("annotate out/m.onnx -o out/sharer.onnx").assert_says(0, "");
        folder.write("in/data/w.bin", WEIGHTS);
        folder.run(&line(command, "out/m.onnx")).assert_says(2, "has other contents");
        assert_eq!(folder.read("out/data/w.bin"), b"87654321");
    }
}

#[test]
fn weights_in_a_list_of_tensors_go_along() {
    let tensor = external(message().int(1, 2).int(2, 1), "list.bin", 0);
    let attribute = message().bytes(1, "tables").bytes(10, tensor).int(20, 9);
    let node = message().bytes(1, "t").bytes(2, "z").bytes(4, "Op").bytes(5, attribute).bytes(7, "com.acme");
    let graph =
        "opset 17; opset com.acme 1; input x: float32[1, 2]; input t: float32[2]; y = Relu(x); output y";
    let ty = message().bytes(1, message().int(1, 1).bytes(2, message().bytes(1, message().int(1, 2))));
    let more = message().bytes(1, node).bytes(12, message().bytes(1, "z").bytes(2, ty));
    for command in ["annotate MODEL -o", "simplify MODEL -o", "cut MODEL --to z -o"] {
        let folder = project();
        folder.write("in/m.onnx", with_in_graph(model(graph), more.clone()));
        folder.write("in/list.bin", WEIGHTS);
        folder.run(&line(command, "out/m.onnx")).assert_says(0, "`list.bin`");
        assert_eq!(folder.read("out/list.bin"), WEIGHTS.as_bytes());
        folder.run(&line(command, "in/list.bin")).assert_says(2, "would be overwritten");
    }
}

#[test]
fn a_file_for_each_tensor_becomes_one_file() {
    let folder = project();
    let names: Vec<_> = (0..100).map(|at| format!("w{at}")).collect();
    let weights = names.iter().map(|name| external(message().int(1, 2).int(2, 1).bytes(8, name), name, 0));
    let graph = format!("input x: float32[1, 2]; y = Sum(x, {})", names.join(", "));
    folder.write("in/m.onnx", with_in_graph(model(&graph), message().each(5, weights)));
    for name in &names {
        folder.write(&format!("in/{name}"), format!("{name:8}"));
    }
    folder.run("annotate in/m.onnx -o out/m.onnx").assert_says(0, "`m.onnx.data`");
    assert_eq!(&folder.read("out/m.onnx.data")[99 * 64..], b"w99     ");
    assert_finds_weights(&folder, "out/m.onnx");
}

#[test]
fn a_file_that_changes_before_its_weights_are_copied_is_an_error() {
    for changed in ["in/m.onnx", "in/data/w.bin"] {
        let folder = project();
        let inline = message().int(1, 20_000).int(2, 2).bytes(8, "unused").bytes(9, [1; 20_000]);
        folder.write("in/m.onnx", with_in_graph(folder.read("in/m.onnx"), message().bytes(5, inline)));
        let annotated = Model::open(folder.path("in/m.onnx")).unwrap().annotate(&Options::default()).unwrap();
        folder.write(changed, [0; 30_000]);
        let error = anyhow::Error::from(annotated.save(folder.path("out/m.onnx")).unwrap_err());
        assert!(format!("{error:#}").contains("has changed since"), "{error:#}");
        assert_eq!(fs::read_dir(folder.path("out")).unwrap().count(), 1);
    }
}

#[test]
fn check_says_that_weights_are_missing() {
    let folder = project();
    assert_finds_weights(&folder, "in/m.onnx");
    let piped =
        run_in(&folder.path("in"), &["check", "-", "--deny=missing-weights"], &folder.read("in/m.onnx"));
    assert!(piped.exit == 1 && screen(&piped).contains("came without a path"), "{}", screen(&piped));
    fs::remove_file(folder.path("in/data/w.bin")).unwrap();
    let checked =
        Model::open(folder.path("in/m.onnx")).unwrap().check(&Options::default(), &Default::default());
    let checked = checked.unwrap();
    assert_eq!(checked.verdict(), onnx_shapes::Verdict::Ok);
    let warnings = checked.diagnostics().iter().map(ToString::to_string).collect::<String>();
    assert!(warnings.contains("warning[missing-weights]: the weights in `./data/w.bin`"), "{warnings}");
    folder.run("annotate in/m.onnx -o out/m.onnx --deny missing-weights").assert_says(1, "missing-weights");
}
