//! Names from a model, and files as people save them.

use crate::support::{Folder, model, screen};

/// The model with other bytes in the place of each `@@`.
fn renamed(graph: &str, bytes: [u8; 2]) -> Folder {
    let mut file = model(graph);
    while let Some(at) = file.windows(2).position(|pair| pair == b"@@") {
        file[at..at + 2].copy_from_slice(&bytes);
    }
    let folder = Folder::with(&[]);
    folder.write("m.onnx", file);
    folder
}

#[test]
fn names_that_are_not_utf8_load_and_are_written_back() {
    let folder = renamed("input x: float32[n]; a@@ = Relu(x); y = Neg(a@@)", [0xff, 0xfe]);
    assert_eq!(folder.run("infer m.onnx").report().ty(r"a\xff\xfe"), "float32[n]");
    folder.run("annotate m.onnx -o out.onnx").assert_says(0, "");
    let count = |name| folder.read(name).windows(2).filter(|pair| pair == b"\xff\xfe").count();
    assert_eq!(count("out.onnx"), count("m.onnx") + 1);
}

#[test]
fn control_characters_do_not_reach_a_terminal() {
    let valid = "input x@@: float32[n@@, 4]; a@@ = MatMul(x@@, float32[4, 4]); y = d@@::Odd@@(a@@); output a@@; output y";
    let broken = "input x@@: float32[n@@, 4]; y@@ = MatMul(x@@, float32[5, 4]); z = Relu(gone@@); output y";
    let commands = "check m.onnx --why --complete; check m.onnx --format=github; check m.onnx --format=json; show m.onnx; cost m.onnx; \
        explain m.onnx y; explain m.onnx a; contract m.onnx; infer m.onnx; diff m.onnx m.onnx; \
        annotate m.onnx -o out.onnx; infer m.onnx --dim q=1; infer m.onnx --shape q=1; show m.onnx --op q";
    // A bell and an escape, and the one character that starts an escape sequence.
    for (graph, bytes) in [(valid, [7, 0x1b]), (broken, [7, 0x1b]), (valid, [0xc2, 0x9b])] {
        let folder = renamed(graph, bytes);
        for command in commands.split("; ") {
            let text = screen(&folder.run(command));
            assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{command}: {text:?}");
        }
    }
}

#[test]
fn toml_files_are_read_as_people_save_them() {
    let contract =
        "[inputs]\nx = ' Float32 [ n,4 ] '\n[outputs]\ny = 'FLOAT32[n, 4]'\n[sizes]\nn = ' 1 .. 8 '\n";
    let rules = "[ops.' com.acme :: Odd ']\ninputs = [' T [ ... ] ']\noutputs = ['Float32[...]']\n";
    let folder = Folder::with(&[("m.onnx", "input x: float32[n, 4]; y = com.acme::Odd(x)")]);
    for (name, text) in [("api.toml", contract), ("rules.toml", rules)] {
        folder.write(name, format!("\u{feff}{}", text.replace('\n', "  \r\n")));
    }
    let command = "check m.onnx --contract api.toml --rules rules.toml";
    folder.run(command).assert_says(0, "");
    folder.write("api.toml", contract.replace("[sizes]", "[Sizes]"));
    folder.run(command).assert_says(2, "api.toml:5: unknown field `Sizes`");
    folder.write("api.toml", b"\xff\xfe[\0i\0");
    folder.run(command).assert_says(2, "api.toml: not UTF-8");
    folder.write("api.toml", " ".repeat(2 << 20));
    folder.run(command).assert_says(2, "limit of 1 MiB");
}
