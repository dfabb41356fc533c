//! Gives the module the stack that a thread gets elsewhere, for graphs that nest deeply.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.starts_with("wasm")) {
        println!("cargo::rustc-link-arg=-zstack-size={}", 8 << 20);
    }
}
