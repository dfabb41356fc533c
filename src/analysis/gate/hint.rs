//! Help towards a fix: the usual cause of a fault, and the place in the source that a node came from.

use super::baked::pinned_by;
use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    infer::{Inference, Origin, Value},
    ops::{Op, Traits},
    symbolic::{Cond, Size, solve::lowest},
};

const BAKED_IN: &str = "the target shape is a constant, so a size was probably baked in at export; \
    compute it from the input's shape, or try `onnx-shapes free`";

/// What the model with all sizes open says of a node. A hint must not contradict it.
#[derive(Default)]
pub(super) struct Clues {
    /// The node fails at every size.
    pub at_all_sizes: bool,
    /// What the node needs of the sizes, and does not get.
    pub needs: Option<Cond>,
    /// A constant bakes a size in, and whether that is the batch.
    pub baked_batch: Option<bool>,
}

/// The kinds of conditions that have a usual cause.
#[derive(PartialEq)]
enum Need {
    OneSize,
    AtMost,
    AtLeast,
    Multiple,
}

impl Need {
    fn of(cond: Cond) -> Option<Self> {
        const ROUND: i64 = 1 << 16;
        let at = |size: i64| cond.evaluate(&|symbol| Some(lowest(symbol).max(size)));
        Some(match cond {
            _ if pinned_by(cond).is_some() || cond.pins_a_product() => Self::OneSize,
            _ if cond.is_ceiling() => Self::AtMost,
            _ if (!cond).is_ceiling() => Self::AtLeast,
            _ if at(ROUND) == Some(true) && (0..12).any(|bit| at(ROUND + (1 << bit)) == Some(false)) => {
                Self::Multiple
            }
            // A limit, or else what broadcasts.
            _ if cond.sole_symbol().is_some() && at(0) == Some(true) && at(1 << 24) == Some(false) => {
                Self::AtMost
            }
            _ => return None,
        })
    }
}

pub(super) fn hint(inference: &Inference, diagnostic: &Diagnostic, clues: &Clues) -> Option<&'static str> {
    match diagnostic.code {
        _ if clues.baked_batch == Some(true) => Some("`onnx-shapes free MODEL -o OUT` can rewrite it"),
        _ if clues.baked_batch == Some(false) => {
            Some("compute it from the input's shape at export, or try `onnx-shapes free --axis`")
        }
        Code::DeclaredMismatch if clues.needs.is_some() => {
            Some("the declaration holds for some sizes only; --ignore-declared disregards it")
        }
        Code::DeclaredMismatch => {
            Some("if the graph was edited, the declaration is stale; --ignore-declared disregards it")
        }
        Code::InputMismatch => Some("`onnx-shapes check MODEL` without sizes lists the inputs' shapes"),
        Code::DtypeMismatch => Some("ONNX converts no dtype by itself; a Cast may be missing"),
        Code::PinnedSize if has_constant_target(inference, diagnostic.node?) => Some(BAKED_IN),
        Code::PinnedSize => Some(
            "if other sizes should work, this one was probably baked in at export; try `onnx-shapes free`",
        ),
        Code::UnrolledBatch => {
            Some("further samples get no results and no error; export with the largest batch that is needed")
        }
        Code::ShapeMismatch | Code::IndexOutOfRange | Code::BadValue => {
            about_sizes(inference, diagnostic.code, diagnostic.node?, clues)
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
        Origin::Node(node) => inference.is(node, Op::Constant),
        Origin::Input => false,
    }
}

fn has_constant_target(inference: &Inference, node: NodeId) -> bool {
    inference.is(node, [Op::Reshape, Op::Expand])
        && operand(inference, node, 1).is_some_and(|target| is_stored(inference, target))
}

fn about_sizes(inference: &Inference, code: Code, node: NodeId, clues: &Clues) -> Option<&'static str> {
    let (first, second) = (operand(inference, node, 0)?, operand(inference, node, 1));
    let operator = inference[node].operator;
    let has_weight = second.is_some_and(|value| is_stored(inference, value));
    let channels = |value: &Value| value.ty.shape()?.get(1).copied().and_then(Size::as_int);
    Some(match clues.needs.and_then(Need::of).filter(|_| !clues.at_all_sizes) {
        Some(Need::OneSize) if has_constant_target(inference, node) => BAKED_IN,
        Some(Need::AtMost)
            if operator.is(Op::Gather) && code == Code::IndexOutOfRange && !first.from_data =>
        {
            "the index runs past a stored table; if it holds positions, its length is the longest input"
        }
        Some(Need::AtMost) if operator.is(Traits::ELEMENTWISE) && first.from_data != second?.from_data => {
            "one operand does not come from the data; if it is a position table or a mask, it limits the input"
        }
        Some(Need::Multiple) if operator.is(Op::Concat) && first.ty.shape()?.len() > 2 => {
            "a skip connection needs sizes that survive scaling down and up again; pad the input to one"
        }
        Some(Need::AtLeast) if operator.is(Traits::SLIDES) => {
            "the input is too small for the strides and windows up to here; pad it"
        }
        None if clues.at_all_sizes && operator.is([Op::MatMul, Op::Gemm]) && has_weight => {
            "the weight may be transposed, or come from another variant of the model"
        }
        _ if operator.is(Traits::CONVOLVES)
            && first.origin == Origin::Input
            && channels(first).zip(second.and_then(channels)).is_some_and(|(own, needed)| own != needed) =>
        {
            "Conv takes channels first, and the weight's axis 1 is the channels divided by `group`"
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
