use crate::support::{Folder, model};

#[test]
fn a_wrong_file_is_named_in_one_line() {
    let whole = model("Relu(float32[n, 3])");
    let files: [(&[u8], &str); 10] = [
        (b"", "is empty"),
        (&whole[..20], "cut off after 20 bytes"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS pointer"),
        (b"\n<!DOCTYPE html>\n<html>", "HTML page"),
        (b"PK\x03\x04\0\0\x08\x08", "zip archive or PyTorch checkpoint"),
        (b"\x80\x02\x8a\x0a", "pickle"),
        (b"\x02\0\0\0\0\0\0\0{}", "safetensors"),
        (b"GGUF\x03\0\0\0", "GGUF"),
        (b"\x14\0\0\0ORTM\0\0", ".ort file"),
        (b"Dear reader,", "not an ONNX model"),
    ];
    let folder = Folder::with(&[]);
    for (bytes, cause) in files {
        folder.write("m.onnx", bytes);
        for command in ["infer", "check", "cost"] {
            let run = folder.run(&format!("{command} m.onnx"));
            run.assert_says(2, cause);
            assert!(run.stderr.contains("m.onnx: ") && run.stderr.lines().count() == 1, "{}", run.stderr);
        }
    }
}

#[test]
fn a_missing_file_or_a_folder_is_named() {
    let folder = Folder::with(&[("models/note", "")]);
    folder.run("infer gone.onnx").assert_says(2, "gone.onnx: ");
    folder.run("infer models").assert_says(2, "models: this is a folder");
}

#[test]
fn a_model_that_is_cut_anywhere_is_refused_or_read() {
    let (whole, folder) = (model("Add(Relu(float32[n, 3]), [1.0])"), Folder::with(&[]));
    for length in (0..whole.len()).step_by(3) {
        folder.write("m.onnx", &whole[..length]);
        assert!(matches!(folder.run("infer m.onnx").exit, 0 | 2), "cut at {length}");
    }
}
