//! The repairs for what [`super::conform`] finds: what an attribute or an operand can be turned into without
//! a choice being made.

use super::{Schema, slot_at};
use crate::{model::AttributeValue, tensor::DType};

/// Attributes that converters copy from other frameworks. They repeat a dtype or a count that the operands
/// have anyway, or tune that framework's kernels.
const INERT: &str = "T Tidx Tshape Tindices Tparams Taxis Tperm Tpaddings Tmultiples Tlen Tdim Tindex Tsplits \
    Tblock_shape Tcrops TI Index SrcT N consumed_inputs use_cudnn_on_gpu cudnn_exhaustive_search ws_nbytes_limit \
    use_cudnn cudnn_off cudnn_tune workspace use_mkldnn op_role op_role_var op_namescope op_callstack op_device";

/// Whether an attribute that an operator lacks cannot have been meant to change its result.
pub fn is_inert(name: &str, value: &AttributeValue) -> bool {
    match (name, value) {
        ("data_format" | "order", AttributeValue::Text(layout)) => &**layout == "NCHW",
        // TensorFlow's own notes, such as `_output_shapes`.
        _ if name.starts_with('_') => true,
        _ => INERT.split(' ').any(|inert| inert == name),
    }
}

/// How an attribute stands to a version of its operator.
pub enum AttributeFit {
    Fits,
    Unknown,
    /// It has another type, and this value of the right one says the same.
    Converts(AttributeValue),
    Mistyped,
}

impl Schema {
    pub fn attribute_fit(&self, name: &str, value: &AttributeValue) -> AttributeFit {
        let Some(known) = self.attribute(name.as_bytes()) else {
            let is_let_through = self.takes_any_attribute || name.starts_with("__");
            return if is_let_through { AttributeFit::Fits } else { AttributeFit::Unknown };
        };
        if super::conform::type_number(value).is_none_or(|kind| kind == known.kind) {
            return AttributeFit::Fits;
        }
        converted(name, value, known.kind).map_or(AttributeFit::Mistyped, AttributeFit::Converts)
    }

    /// Whether this version has every attribute of the other.
    pub fn has_attributes_of(&self, other: &Self) -> bool {
        other.attributes.iter().all(|known| self.attribute(known.name.as_bytes()).is_some())
    }

    /// Whether the dtype of the inputs of this type variable may decide that of an output.
    pub fn passes_on(&self, variable: usize) -> bool {
        self.outputs.iter().any(|output| {
            let is_of_input = self.inputs.iter().any(|input| input.variable == output.variable);
            output.variable == variable || (!is_of_input && self.variables[output.variable].sole().is_none())
        })
    }

    /// Whether an output must have a name.
    pub fn needs_output(&self, at: usize) -> bool {
        slot_at(&self.outputs, at).is_some_and(|slot| !slot.optional && !slot.repeats)
    }
}

/// The same value as an attribute of another kind, by its number in the file format.
fn converted(name: &str, value: &AttributeValue, kind: u8) -> Option<AttributeValue> {
    use AttributeValue::*;
    let whole = |&float: &f32| (float.fract() == 0.0 && float.abs() < 1e18).then_some(float as i64);
    let exact = |&int: &i64| (int as f32 as i128 == i128::from(int)).then_some(int as f32);
    let (ints, floats): (Option<Vec<i64>>, Option<Vec<f32>>) = match value {
        Int(int) => (Some(vec![*int]), exact(int).map(|float| vec![float])),
        Float(float) => (whole(float).map(|int| vec![int]), Some(vec![*float])),
        Ints(ints) => (Some(ints.to_vec()), ints.iter().map(exact).collect()),
        Floats(floats) => (floats.iter().map(whole).collect(), Some(floats.to_vec())),
        _ => (None, None),
    };
    match (kind, value) {
        (2, Text(dtype)) if matches!(name, "to" | "dtype") => Some(Int(DType::from_name(dtype)? as i64)),
        (3, Texts(texts)) if texts.len() == 1 => Some(Text(texts[0].as_str().into())),
        (8, Text(text)) => Some(Texts([text.to_string()].into())),
        (1, _) => floats.filter(|all| all.len() == 1).map(|all| Float(all[0])),
        (2, _) => ints.filter(|all| all.len() == 1).map(|all| Int(all[0])),
        (6, _) => floats.map(|all| Floats(all.into())),
        (7, _) => ints.map(|all| Ints(all.into())),
        _ => None,
    }
}
