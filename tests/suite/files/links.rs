//! Data files behind links, and outputs that a link or a mode could expose.

use super::*;
use std::os::unix::fs::{PermissionsExt, symlink};

/// Its elements show in the report and the page if it is read, and `simplify` folds them into the model.
const SECRET: [i64; 2] = [7_654_321, 1_234_567];

/// `in/m.onnx` with the data file `in/data/w.bin` yet to be made, and `private/w.bin` outside its folder.
fn with_secret() -> Folder {
    let folder = Folder::with(&[("out/note", ""), ("in/note", ""), ("rules.toml", RULES)]);
    let graph = "input x: int64[1, 2]; y = Add(x, Neg(w))";
    let weight = external(message().int(1, 2).int(2, 7).bytes(8, "w"), "data/w.bin", 0);
    folder.write("in/m.onnx", with_in_graph(model(graph), message().bytes(5, weight)));
    folder.write("private/w.bin", SECRET.map(i64::to_le_bytes).concat());
    folder
}

fn has_secret(bytes: &[u8]) -> bool {
    let forms = [b"7654321".to_vec(), SECRET[0].to_le_bytes().into(), (-SECRET[0]).to_le_bytes().into()];
    forms.iter().any(|form| bytes.windows(form.len()).any(|window| window == form))
}

/// Whether a command's output, or a data file that it writes, has the secret.
fn reveals(folder: &Folder, command: &str) -> bool {
    let run = folder.run(&line(command, "out/result"));
    assert!(run.exit == 0 || run.stderr.contains("error[external-data]"), "{}", run.stderr);
    let files = ["out/result", "out/data/w.bin", "out/result.data"].map(|name| fs::read(folder.path(name)));
    has_secret(screen(&run).as_bytes()) || files.iter().flatten().any(|bytes| has_secret(bytes))
}

#[test]
fn a_link_out_of_the_folder_is_not_followed() {
    for (link, to) in [("in/data/w.bin", "../../private/w.bin"), ("in/data", "../private")] {
        let folder = with_secret();
        fs::create_dir_all(folder.path(link).parent().unwrap()).unwrap();
        symlink(to, folder.path(link)).unwrap();
        for command in every_command() {
            assert!(!reveals(&folder, command), "{command}");
        }
        let check = folder.run("check in/m.onnx");
        assert!(check.exit == 1 && screen(&check).contains("error[external-data]"), "{}", screen(&check));
        let (model, mut json) = (Model::open(folder.path("in/m.onnx")).unwrap(), Vec::new());
        model.infer(&Options::default()).unwrap().write_json(&mut json).unwrap();
        assert!(
            !has_secret(&json) && String::from_utf8(json).unwrap().contains("outside the model's folder")
        );
    }
}

#[test]
fn a_link_within_the_folder_is_followed() {
    for command in REWRITERS.into_iter().chain(["infer MODEL -o"]) {
        let folder = with_secret();
        fs::rename(folder.path("private"), folder.path("in/private")).unwrap();
        symlink("private", folder.path("in/data")).unwrap();
        assert!(reveals(&folder, command), "{command}");
    }
}

/// As Hugging Face has it: `in/m.onnx` and `in/m.onnx.data` are links into `blobs`.
fn cache() -> Folder {
    let folder = Folder::with(&[("blobs/2", WEIGHTS), ("in/note", ""), ("rules.toml", RULES)]);
    folder.write("blobs/1", with_weights_in("m.onnx.data"));
    symlink("../blobs/1", folder.path("in/m.onnx")).unwrap();
    symlink("../blobs/2", folder.path("in/m.onnx.data")).unwrap();
    folder
}

#[test]
fn a_model_that_is_written_into_a_cache_finds_its_weights() {
    for command in REWRITERS {
        let folder = cache();
        let runs = [("in/new.onnx", "in/new.onnx.data"), ("in/m.onnx", "in/m.onnx.1.data")];
        for (output, data) in runs.into_iter().flat_map(|run| [run, run]) {
            folder.run(&line(command, output)).assert_says(0, "");
            assert_finds_weights(&folder, output);
            assert_eq!(folder.read(data), WEIGHTS.as_bytes());
        }
        assert_eq!(folder.read("blobs/1"), with_weights_in("m.onnx.data"));
        assert!(folder.path("in/m.onnx.data").is_symlink());
    }
}

#[test]
fn weights_are_not_written_through_a_link_out_of_the_folder() {
    for command in REWRITERS {
        let folder = project();
        fs::create_dir(folder.path("elsewhere")).unwrap();
        symlink("../elsewhere", folder.path("out/data")).unwrap();
        folder.run(&line(command, "out/m.onnx")).assert_says(0, "`m.onnx.data`");
        assert_finds_weights(&folder, "out/m.onnx");
        assert!(!folder.path("elsewhere/w.bin").exists());
    }
}

#[test]
fn what_is_made_from_a_private_model_is_private() {
    for (command, private) in every_command().flat_map(|x| [(x, "in/m.onnx"), (x, "in/data/w.bin")]) {
        let folder = project();
        fs::set_permissions(folder.path(private), fs::Permissions::from_mode(0o600)).unwrap();
        for output in ["out/new", "out/note"] {
            folder.run(&line(command, output)).assert_says(0, "");
            for written in [output, "out/data/w.bin"].iter().flat_map(|name| fs::metadata(folder.path(name)))
            {
                assert_eq!(written.permissions().mode() & 0o777, 0o600, "{command} {private}");
            }
        }
    }
}

/// A limit on the size of files kills the command while it writes the model, after the small data file.
#[cfg(target_os = "linux")]
#[test]
fn a_kill_leaves_no_weights_behind() {
    use std::{os::unix::process::ExitStatusExt, process::Command};
    for command in REWRITERS {
        let folder = project();
        let doc_string = message().bytes(6, vec![b'a'; 100_000]).0;
        folder.write("in/m.onnx", [with_weights_in("w.bin"), doc_string].concat());
        folder.write("in/w.bin", WEIGHTS);
        let limited =
            ["-c", r#"ulimit -c 0; ulimit -f 8; exec "$0" "$@""#, env!("CARGO_BIN_EXE_onnx-shapes")];
        let mut shell = Command::new("sh");
        shell.args(limited).args(line(command, "out/m.onnx").split(' ')).current_dir(folder.path(""));
        let status = shell.output().unwrap().status;
        // Where the signal is ignored, the write fails instead.
        assert!(status.signal().is_some() || status.code() == Some(2), "{status}");
        assert_eq!(fs::read_dir(folder.path("out")).unwrap().count(), 1, "{command}");
    }
}
