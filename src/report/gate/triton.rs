//! The inputs and outputs of a model as Triton's `config.pbtxt` states them.

use crate::{analysis::gate::ServedPort, tensor::DType};
use itertools::Itertools;
use std::fmt::Write;

/// The error names a port that Triton cannot serve.
pub fn config(inputs: &[ServedPort], outputs: &[ServedPort]) -> Result<String, String> {
    let mut text = String::from(
        "# `dims` has every axis. Above 0, Triton may join requests, which is right only for independent samples.\n\
         max_batch_size: 0\n",
    );
    for (side, ports) in [("input", inputs), ("output", outputs)] {
        let entries: Vec<String> = ports.iter().map(|port| entry(side, port)).try_collect()?;
        let _ = writeln!(text, "{side} [\n{}\n]", entries.join(",\n"));
    }
    Ok(text)
}

fn entry(side: &str, ServedPort { name, ty, dims }: &ServedPort) -> Result<String, String> {
    let refusal = |reason: &str| format!("the {side} `{name}` is {ty}, and Triton needs {reason}");
    let tensor = ty.as_tensor().ok_or_else(|| refusal("a tensor"))?;
    let data_type = tensor.dtype.and_then(data_type).ok_or_else(|| refusal("one of its own dtypes"))?;
    let dims = match dims.as_deref().ok_or_else(|| refusal("a known rank"))? {
        // Its backend for ONNX Runtime takes one element for a scalar.
        [] => "1".into(),
        dims => dims.iter().map(|dim| dim.filter(|&size| size > 0).unwrap_or(-1)).join(", "),
    };
    let name = name.as_bytes().iter().map(|&byte| escaped(byte)).join("");
    Ok(format!(
        "  {{\n    name: \"{name}\"\n    data_type: TYPE_{data_type}\n    dims: [ {dims} ]  # {ty}\n  }}"
    ))
}

fn escaped(byte: u8) -> String {
    if byte.is_ascii() { byte.escape_ascii().to_string() } else { format!("\\{byte:03o}") }
}

fn data_type(dtype: DType) -> Option<String> {
    use DType::*;
    Some(match dtype {
        Float16 | Float32 | Float64 => dtype.name().replace("float", "FP"),
        Bfloat16 => "BF16".into(),
        Bool | String | Int8 | Int16 | Int32 | Int64 | Uint8 | Uint16 | Uint32 | Uint64 => {
            dtype.name().to_uppercase()
        }
        _ => return None,
    })
}
