//! Operators with subgraphs, and optionals. The subgraphs' own nodes are converted as any others.

use crate::{ops::convert::prelude::*, tensor::Type};

pub const IF: Forms = Forms::steps(&[step(11).down(check_branches)]).widened(Widening::Never);
pub const LOOP: Forms = Forms::steps(&[step(11)]).widened(Widening::Never);
pub const SCAN: Forms = Forms::steps(&[step(11).down(scan_axes)]).widened(Widening::Never);

pub const OPTIONAL_HAS_ELEMENT: Forms = Forms::steps(&[step(18)]).lowered(has_element);
pub const OPTIONAL_GET_ELEMENT: Forms = lowered(get_element);
pub const IDENTITY: Forms = lowered(|draft| one(draft.input(0)?));

/// Before opset 11 both branches give the same shapes.
fn check_branches(draft: Draft) -> Converted {
    let branches = draft.builder.graph.subgraph_outputs();
    let differ = |(a, b): (&Type, &Type)| match a.shape().zip(b.shape()) {
        Some((a, b)) if a.len() == b.len() => {
            a.iter().zip(b).any(|(&a, &b)| !draft.builder.proves(a.equals(b)))
        }
        _ => true,
    };
    if let [first, second] = &branches[..]
        && first.iter().zip(second).any(differ)
    {
        return refuse("may give other shapes in its two branches, which came with opset 11");
    }
    draft.proceed()
}

fn scan_axes(mut draft: Draft) -> Converted {
    let scanned = usize::try_from(draft.positive("num_scan_inputs")?).unwrap_or(usize::MAX);
    let states = draft.inputs.len().saturating_sub(scanned);
    let inputs =
        draft.inputs.iter().skip(states).map(|input| input.map_or(Type::Unknown, Value::ty)).collect_vec();
    let outputs = draft.types.iter().skip(states).cloned().collect_vec();
    for (name, types) in [("scan_input_axes", inputs), ("scan_output_axes", outputs)] {
        let Some(mut axes) = draft.ints(name) else { continue };
        for (axis, ty) in axes.iter_mut().zip(&types).filter(|(axis, _)| **axis < 0) {
            *axis += ty.shape().ok_or_else(|| obstacle("has an operand of unknown rank"))?.len() as i64;
        }
        draft = draft.with(name, axes);
    }
    draft.proceed()
}

/// Since opset 18 these two also take what is no optional.
fn has_element(draft: Draft) -> Converted {
    let is_present = draft.optional(0).map(plain_value).transpose()?.is_some();
    one(draft.builder.scalar(DType::Bool, f64::from(u8::from(is_present))))
}

fn get_element(draft: Draft) -> Converted {
    one(plain_value(draft.input(0)?)?)
}

fn plain_value(value: Value) -> Attempt<Value> {
    match value.ty() {
        Type::Tensor(_) | Type::Sequence(_) => Ok(value),
        _ => refuse("reads an optional, which came with opset 15"),
    }
}
