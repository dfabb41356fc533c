//! Suggests a rule to start from, for an operator that has none.

use crate::{
    ops::Node,
    tensor::{DType, Type},
};
use itertools::Itertools;

/// One line of TOML that fits the node's inputs and leaves its outputs open.
pub fn suggest(operator: &str, node: &Node) -> String {
    let inputs = (0..node.input_count()).map(|input| format!("\"{}\"", pattern(node.ty(input), input)));
    let outputs = std::iter::repeat_n("\"?\"", node.output_count().max(1));
    let left_out = (0..node.input_count()).find(|&input| !node.has(input));
    format!(
        // JSON's strings are TOML's, and always take one line.
        "ops.{} = {{ inputs = [{}], {}outputs = [{}] }}",
        serde_json::Value::from(operator),
        inputs.format(", "),
        left_out.map(|input| format!("required_inputs = {input}, ")).unwrap_or_default(),
        outputs.format(", "),
    )
}

/// Each axis gets a name of its own: `a0, a1` in the first input, `b0, b1` in the second.
fn pattern(ty: &Type, input: usize) -> String {
    let Type::Tensor(tensor) = ty else { return "?".into() };
    let prefix = ('a'..='z').nth(input).map_or_else(|| format!("in{input}_"), String::from);
    let dtype = tensor.dtype.map_or("?", DType::name);
    match tensor.rank() {
        Some(rank) => format!("{dtype}[{}]", (0..rank).map(|axis| format!("{prefix}{axis}")).format(", ")),
        None => format!("{dtype}[...{prefix}]"),
    }
}
