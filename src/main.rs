//! The `onnx-shapes` command.

#[cfg(not(target_family = "wasm"))]
fn main() -> std::process::ExitCode {
    onnx_shapes::cli::run(std::env::args_os()).into()
}

/// A browser has no command line; `web/` is the front there.
#[cfg(target_family = "wasm")]
fn main() {}
