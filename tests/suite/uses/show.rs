use crate::support::{Folder, run};

const GRAPH: &str =
    "input x: float32[n, 4]; size = Shape(x); flipped = Transpose(x); y = Reshape(Relu(flipped), size)";

fn nodes(flags: &[&str]) -> Vec<String> {
    let table = run(&[&["show", "-"], flags].concat(), GRAPH).stdout;
    table.lines().skip(1).map(|line| line.split_whitespace().next().unwrap().into()).collect()
}

#[test]
fn the_table_has_shapes_strides_and_views() {
    insta::assert_snapshot!(run(&["show", "-"], GRAPH).stdout);
}

#[test]
fn filters_take_any_case() {
    assert_eq!(nodes(&["--op", "transpose, RESHAPE"]), ["flipped", "y"]);
    assert_eq!(nodes(&["--name", "FLIP"]), ["flipped"]);
    assert!(!nodes(&["--fold"]).contains(&"size".into()));
    run(&["show", "-", "--op", "Rellu"], GRAPH).assert_says(2, "nearest: `Relu`");
}

#[test]
fn no_name_becomes_markup() {
    let folder = Folder::with(&[("m.onnx", r#""</script><img onerror=x>" = Relu(float32[n])"#)]);
    folder.run("show m.onnx --html m.html").assert_says(0, "");
    let page = String::from_utf8(folder.read("m.html")).unwrap();
    assert!(page.contains(r"\u003cimg onerror=x>") && !page.contains("<img"));
}
