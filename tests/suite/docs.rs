//! Runs the `console` blocks of README.md and docs/*.md, and compares what they print.
//!
//! The syntax is trycmd's: `$ ` starts a command, `? 1` gives an exit code other than 0, a line of
//! `...` skips lines, `[..]` skips text, and a block ends with an empty line. Each page runs in a
//! folder of its own with a copy of `fixtures/`, so a command may write files for later ones. So may
//! the page: a `toml` block whose first line is `# NAME.toml` becomes that file.
//!
//! `TRYCMD=overwrite cargo test --test suite docs::` puts the present output into the pages.

use std::{
    fs,
    path::{Path, PathBuf},
};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

fn pages() -> Vec<PathBuf> {
    let docs = entries(&Path::new(ROOT).join("docs")).filter(|path| path.extension() == Some("md".as_ref()));
    docs.chain([Path::new(ROOT).join("README.md")]).collect()
}

/// The language and the text of each fenced block.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("\n```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for path in entries(from) {
        let target = to.join(path.file_name().unwrap());
        if path.is_dir() { copy_folder(&path, &target) } else { _ = fs::copy(&path, &target).unwrap() }
    }
}

/// Copies a page into `sandbox`, beside the folder that trycmd runs it in.
fn stage(page: &Path, sandbox: &Path) -> PathBuf {
    let (text, copy) = (fs::read_to_string(page).unwrap(), sandbox.join(page.file_name().unwrap()));
    let folder = copy.with_extension("in");
    copy_folder(&Path::new(ROOT).join("fixtures"), &folder.join("fixtures"));
    for (_, block) in blocks(&text).filter(|(language, _)| *language == "toml") {
        let name = block.lines().next().and_then(|line| line.strip_prefix("# "));
        if let Some(name) = name.filter(|name| name.ends_with(".toml") && !name.contains(' ')) {
            fs::write(folder.join(name), block).unwrap();
        }
    }
    fs::write(&copy, text).unwrap();
    copy
}

#[test]
fn the_examples_print_what_the_pages_show() {
    let (sandbox, pages) = (tempfile::tempdir().unwrap(), pages());
    let copies: Vec<_> = pages.iter().map(|page| stage(page, sandbox.path())).collect();
    let cases = trycmd::TestCases::new();
    cases.register_bin("onnx-shapes", Path::new(env!("CARGO_BIN_EXE_onnx-shapes")));
    copies.iter().for_each(|copy| _ = cases.case(copy));
    cases.run();
    if std::env::var("TRYCMD").is_ok_and(|mode| mode == "overwrite") {
        copies.iter().zip(&pages).for_each(|(copy, page)| _ = fs::copy(copy, page).unwrap());
    }
}

/// trycmd passes over a program that it does not know.
#[test]
fn no_example_is_passed_over() {
    for page in pages() {
        let text = fs::read_to_string(&page).unwrap();
        for (language, block) in blocks(&text).filter(|(language, _)| *language == "console") {
            for command in block.lines().filter(|line| line.starts_with("$ ")) {
                let is_run = language == "console" && command.starts_with("$ onnx-shapes ");
                assert!(is_run, "{}: `{command}` is not run; show it in an `sh` block", page.display());
            }
        }
    }
}
