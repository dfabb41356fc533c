//! Generates the protobuf types. protox parses the schema, so that no `protoc` is needed.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=proto/onnx.proto");
    let mut config = prost_build::Config::new();
    // Rare and large, so boxing them keeps every other attribute small.
    for field in ["graph", "type"] {
        config.boxed(format!(".onnx.Attribute.{field}"));
    }
    Ok(config.bytes(["."]).compile_fds(protox::compile(["onnx.proto"], ["proto"])?)?)
}
