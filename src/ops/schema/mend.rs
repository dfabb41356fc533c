//! The repairs for what [`super::conform`] finds: what an attribute or an operand can be turned into without
//! a choice being made.

use super::{Kind, Schema, slot_at};
use crate::{
    model::AttributeValue,
    symbolic::Size,
    tensor::{DType, Element},
};
use itertools::Itertools;

// Kinds of attributes, by their numbers in the file format.
const FLOAT: u8 = 1;
const INT: u8 = 2;
const TEXT: u8 = 3;
const TENSOR: u8 = 4;
const FLOATS: u8 = 6;
const INTS: u8 = 7;
const TEXTS: u8 = 8;

/// Attributes that converters copy from other frameworks. They repeat a dtype or a count that the operands
/// have anyway, or tune that framework's kernels.
const INERT: &str = "T Tidx Tshape Tindices Tparams Taxis Tperm Tpaddings Tmultiples Tlen Tdim Tindex Tsplits \
    Tblock_shape Tcrops TI Index SrcT N consumed_inputs use_cudnn_on_gpu cudnn_exhaustive_search ws_nbytes_limit \
    use_cudnn cudnn_off cudnn_tune workspace use_mkldnn op_role op_role_var op_namescope op_callstack op_device";

/// Whether an attribute that this version of an operator lacks cannot have been meant to change its result.
pub fn is_inert(operator: &str, name: &str, value: &AttributeValue) -> bool {
    if is_neutral(name, value) {
        return Schema::history(operator).any(|version| version.has_attribute(name));
    }
    match (name, value) {
        ("data_format" | "order", AttributeValue::Text(layout)) => &**layout == "NCHW",
        // TensorFlow's own notes, such as `_output_shapes`.
        _ if name.starts_with('_') => true,
        _ => INERT.split(' ').any(|inert| inert == name),
    }
}

/// Whether an attribute of another version asks for what the versions without it do.
fn is_neutral(name: &str, value: &AttributeValue) -> bool {
    match value {
        // Without `axis`, the old broadcasting is a case of the new.
        AttributeValue::Int(_) if name == "broadcast" => true,
        AttributeValue::Int(0) => matches!(
            name,
            "allowzero"
                | "antialias"
                | "batch_dims"
                | "block_size"
                | "ceil_mode"
                | "count_include_pad"
                | "layout"
                | "noop_with_empty_axes"
                | "output_dtype"
                | "select_last_index"
                | "start"
                | "storage_order"
                | "training_mode"
        ),
        AttributeValue::Int(1) => matches!(name, "is_test" | "largest" | "saturate" | "sorted" | "spatial"),
        AttributeValue::Ints(all) => name == "dilations" && all.iter().all(|&dilation| dilation == 1),
        AttributeValue::Text(text) => {
            matches!((name, &**text), ("reduction", "none") | ("keep_aspect_ratio_policy", "stretch"))
        }
        _ => false,
    }
}

/// How an attribute stands to a version of its operator.
pub enum AttributeFit {
    Fits,
    Unknown,
    /// The attribute has another type, and this value of the right one says the same.
    Converts(AttributeValue),
    /// The attribute has another type, and must be a tensor.
    NeedsTensor,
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
        if known.kind == TENSOR {
            return AttributeFit::NeedsTensor;
        }
        converted(name, value, known.kind).map_or(AttributeFit::Mistyped, AttributeFit::Converts)
    }

    pub fn has_attribute(&self, name: &str) -> bool {
        self.attribute(name.as_bytes()).is_some()
    }

    /// Whether this version has every attribute of the other.
    pub fn has_attributes_of(&self, other: &Self) -> bool {
        other.attributes.iter().all(|known| self.has_attribute(known.name))
    }

    /// Whether the dtype of the inputs of this type variable may decide that of an output.
    pub fn passes_on(&self, variable: usize) -> bool {
        self.variables[variable].sole().is_none()
            && self.outputs.iter().any(|output| {
                let is_of_input = self.inputs.iter().any(|input| input.variable == output.variable);
                output.variable == variable
                    || (!is_of_input && self.variables[output.variable].sole().is_none())
            })
    }

    /// The dtype of a type variable that stands for one kind of tensor only.
    pub fn sole_dtype(&self, variable: usize) -> Option<DType> {
        self.variables[variable]
            .sole()
            .filter(|&kind| kind == Kind::tensor(kind.dtype))
            .map(|kind| kind.dtype)
    }

    /// Whether an output must have a name.
    pub fn needs_output(&self, at: usize) -> bool {
        slot_at(&self.outputs, at).is_some_and(|slot| !slot.optional && !slot.repeats)
    }
}

/// The same value as an attribute of another kind.
fn converted(name: &str, value: &AttributeValue, kind: u8) -> Option<AttributeValue> {
    use AttributeValue::*;
    let numbers_as = |dtype: DType| -> Option<Vec<Element>> {
        numbers(value)?.into_iter().map(|number| number.exactly_as(dtype)).collect()
    };
    let ints = || numbers_as(DType::Int64)?.iter().map(|x| x.size().as_int()).collect::<Option<Vec<_>>>();
    let floats =
        || numbers_as(DType::Float32)?.iter().map(|x| Some(x.as_float()? as f32)).collect::<Option<Vec<_>>>();
    match (kind, value) {
        (INT, Text(dtype)) if matches!(name, "to" | "dtype") => Some(Int(DType::from_name(dtype)? as i64)),
        (TEXT, Texts(texts)) if texts.len() == 1 => Some(Text(texts[0].as_str().into())),
        (TEXTS, Text(text)) => Some(Texts([text.to_string()].into())),
        (FLOAT, _) => floats()?.into_iter().exactly_one().ok().map(Float),
        (INT, _) => ints()?.into_iter().exactly_one().ok().map(Int),
        (FLOATS, _) => Some(Floats(floats()?.into())),
        (INTS, _) => Some(Ints(ints()?.into())),
        _ => None,
    }
}

/// The numbers that an attribute of any kind holds.
pub fn numbers(value: &AttributeValue) -> Option<Vec<Element>> {
    let int = |&int: &i64| Element::Int(Size::Int(int));
    let float = |&float: &f32| Element::Float(float.into());
    Some(match value {
        AttributeValue::Int(one) => vec![int(one)],
        AttributeValue::Float(one) => vec![float(one)],
        AttributeValue::Ints(all) => all.iter().map(int).collect(),
        AttributeValue::Floats(all) => all.iter().map(float).collect(),
        AttributeValue::Text(text) => {
            vec![text.parse().map(|x| int(&x)).or(text.parse().map(|x| float(&x))).ok()?]
        }
        AttributeValue::Tensor(stored) if stored.dims.len() <= 1 => stored.tensor().elements()?.to_vec(),
        _ => return None,
    })
}
