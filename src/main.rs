//! The `onnx-shapes` command.

fn main() -> std::process::ExitCode {
    onnx_shapes::cli::run(std::env::args_os()).into()
}
