//! `simplify` and `cut`. That their models give the same results is shown by `tools/differential`.

mod arithmetic;
mod bits;
mod constants;
mod converted;
mod cut;
mod edit;
mod fix;
mod flags;
mod fusing;
mod loading;
mod promises;
mod subgraphs;
mod tidying;

use crate::support::{Folder, Run, screen, wire::fields};
use itertools::Itertools;

/// A model that a command wrote, and what the command said.
pub struct Written {
    pub folder: Folder,
    pub said: String,
}

#[track_caller]
fn written(command: &str, graph: &str, flags: &str) -> Written {
    let folder = Folder::with(&[("in.onnx", graph)]);
    let run = folder.run(format!("{command} in.onnx -o out.onnx {flags}").trim());
    assert_eq!(run.exit, 0, "{}", screen(&run));
    Written { folder, said: screen(&run) }
}

/// Also asserts that simplifying the result changes nothing.
#[track_caller]
fn simplified(graph: &str, flags: &str) -> Written {
    let result = written("simplify", graph, flags);
    result.folder.run("simplify out.onnx -o again.onnx").assert_says(0, "");
    assert!(result.folder.read("out.onnx") == result.folder.read("again.onnx"), "{}", result.program());
    result
}

/// Each graph simplifies to the program beside it.
#[track_caller]
fn becomes(rows: &[(&str, &str)]) {
    for (graph, expected) in rows {
        assert_eq!(simplified(graph, "").program(), *expected, "{graph}");
    }
}

fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into()
}

impl Written {
    fn graph(&self) -> Vec<u8> {
        fields(&self.folder.read("out.onnx"), 7).concat()
    }

    /// The expression of each output, with small stored integers written out: `Reshape(x, [0, -1])`.
    fn program(&self) -> String {
        let graph = self.graph();
        fields(&graph, 12).iter().map(|output| expression(&graph, fields(output, 1)[0])).join("; ")
    }

    /// Without those that hold a constant.
    fn operators(&self) -> String {
        operators(&self.graph(), 1)
    }

    fn names(&self, list: u32) -> String {
        let name = if list == 5 { 8 } else { 1 };
        fields(&self.graph(), list).iter().map(|entry| text(fields(entry, name)[0])).join(" ")
    }

    fn infer(&self, flags: &str) -> Run {
        self.folder.run(format!("infer out.onnx {flags}").trim())
    }
}

const INITIALIZERS: u32 = 5;
const INPUTS: u32 = 11;
const OUTPUTS: u32 = 12;

/// Of a graph or a function, whose nodes are in this field.
fn operators(holder: &[u8], nodes: u32) -> String {
    fields(holder, nodes).iter().map(|node| text(fields(node, 4)[0])).filter(|op| op != "Constant").join(" ")
}

fn expression(graph: &[u8], name: &[u8]) -> String {
    let stored = fields(graph, 5).into_iter().find(|tensor| fields(tensor, 8) == [name]);
    let Some(node) = fields(graph, 1).into_iter().find(|node| fields(node, 2).contains(&name)) else {
        return stored.and_then(integers).unwrap_or_else(|| text(name));
    };
    let held = fields(node, 5).into_iter().flat_map(|attribute| fields(attribute, 5)).find_map(integers);
    let operands = fields(node, 1).into_iter().map(|operand| expression(graph, operand)).join(", ");
    held.unwrap_or_else(|| format!("{}({operands})", text(fields(node, 4)[0])))
}

fn integers(tensor: &[u8]) -> Option<String> {
    let is_int64 = tensor.windows(2).any(|pair| pair == [0x10, 7]);
    let raw = fields(tensor, 9).pop().filter(|_| is_int64)?;
    Some(format!("{:?}", raw.chunks(8).map(|x| i64::from_le_bytes(x.try_into().unwrap())).collect_vec()))
}
