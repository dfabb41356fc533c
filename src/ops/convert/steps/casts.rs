//! Cast and constants.

use crate::{
    model::{AttributeValue, Data},
    ops::convert::{Step, prelude::*},
    symbolic::Size,
    tensor::Tensor,
};

const CAST_STEPS: &[Step] = &[
    step(19).down(|draft| draft.without("saturate").proceed()),
    step(24).up(check_infinity).down(|draft| check_infinity(draft.without("round_mode"))),
];

// `saturate` and `round_mode` act only on dtypes that came with them.
pub const CAST: Forms = Forms::steps(CAST_STEPS).widened(Widening::Never);
pub const CAST_LIKE: Forms = Forms::steps(CAST_STEPS).widened(Widening::Never).lowered(cast_like);
pub const BIT_CAST: Forms = lowered(bit_cast).widened(Widening::Never);

pub const CONSTANT: Forms = Forms::steps(&[step(11), step(12)]).lowered(initializer);
pub const CONSTANT_OF_SHAPE: Forms = lowered(constant_of_shape);

/// Before opset 24, saturating to a float without a negative zero made NaN of infinity.
fn check_infinity(draft: Draft) -> Converted {
    let to = draft.dtype("to").or_else(|| draft.optional(1)?.dtype().ok());
    let is_affected = matches!(to, Some(DType::Float8E4M3Fnuz | DType::Float8E5M2Fnuz));
    if is_affected && draft.int_or("saturate", 1) != 0 && draft.input(0)?.dtype()?.is_float() {
        return refuse("saturates infinity to this dtype only since opset 24");
    }
    draft.proceed()
}

fn cast_like(draft: Draft) -> Converted {
    let [x, like] = draft.operands()?;
    let to = like.dtype()?;
    if x.dtype().is_ok_and(|from| from == to) {
        return one(x);
    }
    let mut cast = x.node(Op::Cast, &[]);
    cast.attributes.clone_from(&draft.attributes);
    // A node from before opset 24 keeps the meaning that it had there.
    cast.opset = draft.source_opset;
    cast.with("to", to).make_all()
}

/// Between integers of one width, Cast keeps the bits.
fn bit_cast(draft: Draft) -> Converted {
    let x = draft.input(0)?;
    let (from, to) = (x.dtype()?, draft.dtype("to").ok_or_else(|| obstacle("lacks `to`"))?);
    let is_plain = |dtype: DType| dtype.is_integer() && dtype.bits() >= Some(8);
    if from == to || (is_plain(to) && (is_plain(from) || from == DType::Bool) && from.bits() == to.bits()) {
        return one(x.cast(to));
    }
    refuse(format!("came with opset 26, and no older operator reads the bits of {from} as {to}"))
}

/// An initializer may have any dtype at any opset.
fn initializer(draft: Draft) -> Converted {
    let builder = draft.builder;
    let Some(attribute) = draft.attributes.first() else { return refuse("has no value") };
    one(match &attribute.value {
        AttributeValue::Tensor(stored) if !stored.is_sparse() => {
            builder.value(builder.graph.store(stored.data().clone(), stored.tensor()))
        }
        AttributeValue::Int(value) => builder.int(*value),
        AttributeValue::Ints(values) => builder.ints(values),
        AttributeValue::Float(value) => builder.scalar(DType::Float32, (*value).into()),
        AttributeValue::Floats(values) => {
            builder.table(DType::Float32, &[values.len() as i64], values.iter().map(|&value| value.into()))?
        }
        AttributeValue::Text(text) => strings(&draft, &[], &[text])?,
        AttributeValue::Texts(texts) => {
            strings(&draft, &[texts.len() as i64], &texts.iter().map(String::as_str).collect_vec())?
        }
        _ => return refuse(format!("has no attribute `{}` at opset {}", attribute.name, builder.opset)),
    })
}

fn strings<'b>(draft: &Draft<'b>, dims: &[i64], texts: &[&str]) -> Attempt<Value<'b>> {
    // Such a character may stand for bytes that decoding has lost.
    if texts.iter().any(|text| text.contains(char::REPLACEMENT_CHARACTER)) {
        return refuse("lists text that is not UTF-8, which came with opset 12");
    }
    let tensor = Tensor::new(dims.iter().copied().map(Size::Int)).of(DType::String);
    Ok(draft.builder.value(draft.builder.graph.store(Data::strings(dims, texts.iter().copied()), tensor)))
}

fn constant_of_shape(draft: Draft) -> Converted {
    let builder = draft.builder;
    let fill = match draft.attribute("value") {
        Some(AttributeValue::Tensor(stored)) => {
            builder.value(builder.graph.store(stored.data().clone(), stored.tensor()))
        }
        _ => builder.scalar(DType::Float32, 0.0),
    };
    let sizes = draft.input(0)?;
    one(fill.as_scalar().expand(sizes))
}
