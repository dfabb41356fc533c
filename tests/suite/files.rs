//! No command destroys a file, and a written model finds its weights.

mod annotations;
mod data_files;
#[cfg(unix)]
mod links;

use crate::support::{
    Folder, model, run_in, screen,
    wire::{Message, message, with_in_graph},
};
use onnx_shapes::{Error, Model, Options};
use std::fs;

const WEIGHTS: &str = "12345678";
const RULES: &str = "[ops]\n";
/// Each is followed by the output.
const REPORTERS: [&str; 3] = ["infer MODEL -o", "contract MODEL -o", "show MODEL --html"];
const REWRITERS: [&str; 7] = [
    "annotate MODEL -o",
    "simplify MODEL -o",
    "cut MODEL --to y -o",
    "free MODEL -o",
    "convert MODEL --ir-version 9 -o",
    "fix MODEL --allow external-data -o",
    "edit MODEL --add-output * -o",
];

fn external(tensor: Message, location: &str, offset: u64) -> Message {
    let entries = [("location", location.into()), ("offset", offset.to_string())];
    tensor.each(13, entries.map(|(key, value)| message().bytes(1, key).bytes(2, value))).int(14, 1)
}

#[track_caller]
fn assert_finds_weights(folder: &Folder, model: &str) {
    let check = folder.run(&format!("check {model} --deny missing-weights"));
    assert_eq!(check.exit, 0, "{}", screen(&check));
}

fn with_weights_in(location: &str) -> Vec<u8> {
    let weight = external(message().int(1, 2).int(2, 1).bytes(8, "w"), location, 0);
    with_in_graph(model("input x: float32[1, 2]; y = Add(x, w)"), message().bytes(5, weight))
}

/// `in/m.onnx` has its weights in `in/data/w.bin`.
fn project() -> Folder {
    let folder = Folder::with(&[("in/data/w.bin", WEIGHTS), ("rules.toml", RULES), ("out/note", "")]);
    folder.write("in/m.onnx", with_weights_in("./data/w.bin"));
    folder
}

fn line(command: &str, output: &str) -> String {
    format!("{} {output} --rules rules.toml", command.replace("MODEL", "in/m.onnx"))
}

fn every_command() -> impl Iterator<Item = &'static str> {
    REPORTERS.into_iter().chain(REWRITERS)
}

#[test]
fn every_command_with_an_output_is_tried_here() {
    let folder = Folder::with(&[]);
    let help = folder.run("--help").stdout;
    let listed = help.split("Commands:\n").nth(1).unwrap().lines().take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let has_output = |name: &&str| {
        let help = folder.run(&format!("help {name}")).stdout;
        help.contains("--output") || help.contains("--html")
    };
    let mut writers: Vec<_> = names.filter(has_output).collect();
    let mut tried: Vec<_> = every_command().filter_map(|command| command.split(' ').next()).collect();
    writers.sort();
    tried.sort();
    assert_eq!(writers, tried);
}

#[test]
fn no_command_overwrites_what_it_reads() {
    let folder = project();
    fs::hard_link(folder.path("in/data/w.bin"), folder.path("hard")).unwrap();
    let mut outputs = vec!["in/data/w.bin", "out/../in/data/w.bin", "hard", "./rules.toml"];
    #[cfg(unix)]
    for (link, to, output) in [("soft", "in/data/w.bin", "soft"), ("via", "in/data", "via/w.bin")] {
        std::os::unix::fs::symlink(to, folder.path(link)).unwrap();
        outputs.push(output);
    }
    for command in every_command() {
        for output in &outputs {
            folder.run(&line(command, output)).assert_says(2, "would be overwritten");
        }
    }
    for command in REPORTERS {
        folder.run(&line(command, "./in/m.onnx")).assert_says(2, "is the model, and would be overwritten");
    }
    assert_eq!(folder.read("in/m.onnx"), with_weights_in("./data/w.bin"));
    assert_eq!(
        [folder.read("in/data/w.bin"), folder.read("rules.toml")],
        [WEIGHTS, RULES].map(str::as_bytes)
    );
}

#[test]
fn a_piped_model_keeps_its_weights() {
    let folder = project();
    for command in every_command() {
        let line = line(&command.replace("MODEL", "-"), "in/data/w.bin");
        let arguments: Vec<_> = line.split(' ').collect();
        run_in(&folder.path(""), &arguments, &folder.read("in/m.onnx"))
            .assert_says(2, "would be overwritten");
    }
}

#[test]
fn a_model_may_take_its_own_place() {
    for command in REWRITERS {
        let folder = project();
        folder.run(&line(command, "in/m.onnx")).assert_says(0, "");
        assert_ne!(folder.read("in/m.onnx"), with_weights_in("./data/w.bin"));
    }
}

#[test]
fn a_folder_is_no_output() {
    let folder = project();
    for command in every_command() {
        for output in ["new/", "new/.", "out", "out/", "out/note/"] {
            folder.run(&line(command, output)).assert_says(2, "names a folder");
        }
        folder.run(&line(command, "new/file")).assert_says(2, "cannot write new/file");
    }
    assert_eq!(folder.names(), ["in", "out", "rules.toml"]);
}

#[cfg(unix)]
#[test]
fn a_link_is_replaced_by_a_file_of_an_ordinary_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    for command in every_command() {
        let folder = project();
        let mode = |name| fs::symlink_metadata(folder.path(name)).unwrap().permissions().mode();
        folder.write("shared", "old");
        fs::set_permissions(folder.path("shared"), fs::Permissions::from_mode(0o640)).unwrap();
        for (link, to, like) in [("in/link", "../shared", "shared"), ("in/dangling", "gone", "rules.toml")] {
            symlink(to, folder.path(link)).unwrap();
            folder.run(&line(command, link)).assert_says(0, "");
            assert_eq!(mode(link), mode(like));
        }
        assert_eq!(folder.read("shared"), b"old");
    }
}

#[test]
fn the_weights_go_along() {
    for command in REWRITERS {
        let folder = project();
        folder.run(&line(command, "out/m.onnx")).assert_says(0, "were copied to its folder: `data/w.bin`");
        assert_eq!(folder.read("out/data/w.bin"), WEIGHTS.as_bytes());
        for output in ["out/again.onnx", "in/beside.onnx"] {
            let run = folder.run(&line(command, output));
            assert!(run.exit == 0 && !run.stderr.contains("w.bin"), "{}", run.stderr);
        }
    }
}

#[test]
fn a_part_takes_only_its_own_weights() {
    let weight = |name: &str, offset| external(message().int(1, 2).int(2, 7).bytes(8, name), "w.bin", offset);
    let graph = "input x: float32[6]; a = Reshape(x, first); b = Reshape(a, second); y = Tile(b, third)";
    let weights = [weight("first", 0), weight("second", 16), weight("third", 32)];
    let folder = Folder::with(&[("out/note", "")]);
    folder.write("m.onnx", with_in_graph(model(graph), message().each(5, weights)));
    folder.write("w.bin", [2_i64, 3, 6, 1, 5, 7].map(i64::to_le_bytes).concat());
    for (part, end, bytes, result) in [("a", "--to a", 16, "[2, 3]"), ("b", "--from a", 64 + 16, "[30, 7]")] {
        for said in [&format!("`{part}.onnx.data`"), ""] {
            folder.run(&format!("cut m.onnx {end} -o out/{part}.onnx")).assert_says(0, said);
        }
        assert_eq!(folder.read(&format!("out/{part}.onnx.data")).len(), bytes);
        let report = folder.run(&format!("infer out/{part}.onnx --ignore-declared")).report();
        assert_eq!(report.outputs(), format!("float32{result}"));
    }
    assert!(!folder.path("out/w.bin").exists());
    folder.run("cut m.onnx --to b -o out/a.onnx").assert_says(0, "`a.onnx.data`");
    assert_eq!(folder.run("infer out/a.onnx --ignore-declared").report().outputs(), "float32[6, 1]");
    folder.write("out/c.onnx.data", "another's");
    folder.run("cut m.onnx --to b -o out/c.onnx").assert_says(2, "has other contents");
}

#[test]
fn other_weights_of_that_name_stay() {
    for (command, other) in REWRITERS.into_iter().flat_map(|x| [(x, "87654321"), (x, "1234")]) {
        let folder = project();
        folder.write("out/data/w.bin", other);
        folder.run(&line(command, "out/m.onnx")).assert_says(2, "has other contents");
        assert_eq!(folder.read("out/data/w.bin"), other.as_bytes());
        assert!(!folder.path("out/m.onnx").exists());
    }
}

#[test]
fn a_file_outside_the_folder_is_guarded_and_never_copied() {
    let folder = project();
    folder.write("in/m.onnx", with_weights_in("../secret"));
    folder.write("secret", WEIGHTS);
    folder.write("out/deep/note", "");
    folder.run("annotate in/m.onnx -o out/deep/m.onnx").assert_says(1, "outside the model's folder");
    assert!(!folder.path("out/secret").exists() && !folder.path("out/deep/m.onnx").exists());
    folder.run("infer in/m.onnx -o secret").assert_says(2, "would be overwritten");
}

#[test]
fn the_library_saves_as_the_command_does() {
    let folder = project();
    let options = Options::default().rules(folder.path("rules.toml"));
    let annotated = || Model::open(folder.path("in/m.onnx")).unwrap().annotate(&options).unwrap();
    for output in ["rules.toml", "in/data/w.bin"] {
        let refusal = annotated().save(folder.path(output)).unwrap_err();
        assert!(matches!(&refusal, Error::Usage(text) if text.contains("would be overwritten")), "{refusal}");
    }
    annotated().save(folder.path("out/m.onnx")).unwrap();
    assert_eq!(folder.read("out/data/w.bin"), WEIGHTS.as_bytes());
}

#[cfg(target_os = "linux")]
#[test]
fn a_report_does_not_hold_its_file_open() {
    let folder = project();
    let is_open = || {
        let mut open = fs::read_dir("/proc/self/fd").unwrap().flat_map(|file| fs::read_link(file?.path()));
        open.any(|path| path.starts_with(folder.path("")))
    };
    let model = Model::open(folder.path("in/m.onnx")).unwrap();
    let report = model.infer(&Options::default()).unwrap();
    assert!(is_open());
    drop(model);
    assert!(!is_open());
    assert_eq!(report.outputs().next().unwrap().to_string(), "float32[1, 2]");
}
