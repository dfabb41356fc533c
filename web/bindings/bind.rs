//! `bind MODULE.wasm FOLDER` writes `library.js` and the module that it loads.

use anyhow::{Result, bail};
use wasm_bindgen_cli_support::Bindgen;

fn main() -> Result<()> {
    let arguments: Vec<_> = std::env::args_os().collect();
    let [_, module, folder] = &arguments[..] else { bail!("usage: bind MODULE.wasm FOLDER") };
    let mut bindgen = Bindgen::new();
    bindgen.input_path(module).out_name("library").web(true)?.omit_default_module_path(false);
    bindgen.typescript(true).remove_name_section(true).generate(folder)
}
