//! Help towards a fix: the usual cause of a fault, and the place in the source that a node came from.

use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    infer::{Inference, Origin, Value},
    ops::Traits,
};

const BAKED_IN: &str = "the target shape is a constant, so a size was probably baked in at export; \
    compute it from the input's shape, or use -1";

/// `at_some_sizes` tells that the sizes were chosen, so the model may well run at others.
pub(super) fn hint(
    inference: &Inference,
    diagnostic: &Diagnostic,
    at_some_sizes: bool,
) -> Option<&'static str> {
    match diagnostic.code {
        Code::DeclaredMismatch => {
            Some("if the graph was edited, the declaration is stale; --ignore-declared disregards it")
        }
        Code::InputMismatch => Some("`onnx-shapes check MODEL` without sizes lists the inputs' shapes"),
        Code::DtypeMismatch => Some("ONNX converts no dtype by itself; a Cast may be missing"),
        Code::PinnedSize if has_constant_target(inference, diagnostic.node?) => Some(BAKED_IN),
        Code::PinnedSize => Some("if other sizes should work, this one was probably baked in at export"),
        Code::UnrolledBatch => {
            Some("further samples get no results and no error; export with the largest batch that is needed")
        }
        Code::ShapeMismatch | Code::IndexOutOfRange | Code::BadValue => {
            about_sizes(inference, diagnostic.code, diagnostic.node?, at_some_sizes)
        }
        _ => None,
    }
}

fn operand(inference: &Inference, node: NodeId, at: usize) -> Option<&Value> {
    Some(&inference[(*inference[node].inputs.get(at)?)?])
}

fn is_stored(inference: &Inference, value: &Value) -> bool {
    match value.origin {
        Origin::Initializer | Origin::DefaultedInput => true,
        Origin::Node(node) => inference.is(node, Traits::CONSTANT),
        Origin::Input => false,
    }
}

fn has_constant_target(inference: &Inference, node: NodeId) -> bool {
    inference.is(node, Traits::TAKES_TARGET)
        && operand(inference, node, 1).is_some_and(|target| is_stored(inference, target))
}

fn about_sizes(inference: &Inference, code: Code, node: NodeId, at_some_sizes: bool) -> Option<&'static str> {
    let (op, first) = (inference.op(node), operand(inference, node, 0)?);
    let second = operand(inference, node, 1);
    let has_weight = second.is_some_and(|value| is_stored(inference, value));
    let is_window = op.contains("Conv") || op.ends_with("Pool");
    let channels = |value: &Value| value.ty.shape()?.get(1)?.as_int();
    Some(match op {
        _ if has_constant_target(inference, node) => BAKED_IN,
        "Gather" if code == Code::IndexOutOfRange && !first.from_data => {
            "the index runs past a stored table; if it holds positions, its length is the longest input"
        }
        "Concat" if at_some_sizes && first.ty.shape()?.len() > 2 => {
            "a skip connection needs sizes that survive scaling down and up again; pad the input to one"
        }
        "MatMul" | "Gemm" if has_weight && !at_some_sizes => {
            "the weight may be transposed, or come from another variant of the model"
        }
        "Conv" if first.origin == Origin::Input && channels(first) != second.and_then(channels) => {
            "Conv takes channels first, and the weight's axis 1 is the channels divided by `group`"
        }
        _ if is_window
            && at_some_sizes
            && second.is_none_or(|weight| channels(first) == channels(weight)) =>
        {
            "the input is too small for the strides and windows up to here; pad it"
        }
        "Add" | "Sub" | "Mul" if at_some_sizes && first.from_data != second?.from_data => {
            "one operand does not come from the data; if it is a position table or a mask, it limits the input"
        }
        _ => return None,
    })
}

/// The module and the source line, from the metadata that PyTorch's exporters store.
pub(super) fn exporter_notes(notes: &[(String, String)]) -> (Option<String>, Option<String>) {
    let note = |wanted: &str| notes.iter().find(|(key, _)| key == wanted).map(|(_, text)| text.as_str());
    let trace = note("pkg.torch.onnx.stack_trace").or(note("doc_string"));
    (note("namespace").and_then(module), trace.and_then(source_line))
}

/// `: Net/up1: torch.nn.Conv2d/conv2d: aten.conv2d` lists the modules and then the operation.
fn module(namespace: &str) -> Option<String> {
    let (path, class) = namespace.rsplit('/').nth(1)?.split_once(": ")?;
    let class = class.rsplit('.').next()?;
    Some(if path.is_empty() { class.into() } else { format!("{path} ({class})") })
}

/// The innermost frame outside PyTorch itself. Python lists it last, and TorchScript first.
fn source_line(trace: &str) -> Option<String> {
    let python = trace.lines().rev().filter_map(|line| {
        let (file, rest) = line.trim().strip_prefix("File \"")?.split_once("\", line ")?;
        Some((file, rest.split(',').next()?))
    });
    let script = trace.lines().filter_map(|line| line.split_once("): ")?.0.rsplit_once('('));
    let frames: Vec<_> = python.chain(script).filter(|(_, line)| line.parse::<u32>().is_ok()).collect();
    let is_own = |(file, _): &&(&str, &str)| !file.split(['/', '\\']).any(|folder| folder == "torch");
    frames.iter().find(is_own).or(frames.first()).map(|(file, line)| format!("{file}:{line}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(notes: &[(&str, &str)]) -> [String; 2] {
        let notes: Vec<_> = notes.iter().map(|&(key, text)| (key.into(), text.into())).collect();
        <[_; 2]>::from(exporter_notes(&notes)).map(Option::unwrap_or_default)
    }

    #[test]
    fn reads_both_exporters_notes() {
        let trace = "File \"net.py\", line 9, in forward\n    x = f(x)\n  File \"block.py\", line 31, in f\n  \
            File \"lib/torch/nn/conv.py\", line 5, in forward";
        let namespace = ": m.Net/up.0: torch.nn.Conv2d/conv2d: aten.conv2d.default";
        let dynamo = read(&[("namespace", namespace), ("pkg.torch.onnx.stack_trace", trace)]);
        assert_eq!(dynamo, ["up.0 (Conv2d)", "block.py:31"]);
        let script = read(&[("doc_string", "lib/torch/nn/conv.py(5): forward\nnet.py(9): forward\n")]);
        assert_eq!(script, ["", "net.py:9"]);
        assert_eq!(read(&[("doc_string", "adds (a): and b")]), ["", ""]);
    }
}
