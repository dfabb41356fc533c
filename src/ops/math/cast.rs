//! Changing a tensor's dtype.

use crate::{
    model::AttributeValue,
    ops::{
        kit::arithmetic::{
            float::{self, Rounding},
            integer::fit,
            map, truth,
        },
        prelude::*,
    },
};

operators![
    Cast = since(1, |node| one(convert(node, Some(target(node)?))))
        .elementwise()
        .traits(&[Traits::COPIES])
        .load_check(cpu::math::load_cast)
        .bounds(bounds::same)
        .evaluation(evaluate::cast::cast)
        .forms(&steps::CAST),
    CastLike = since(15, |node| one(convert(node, node.tensor(1).dtype)))
        .batching(Batching::Converts)
        .load_check(cpu::math::load_cast_like)
        .bounds(bounds::same)
        .evaluation(evaluate::cast::cast)
        .forms(&steps::CAST_LIKE),
    BitCast = since(26, bit_cast)
        .signature("any -> _")
        .batching(Batching::Lanes(|call| batching::before_last(call, 0, &[0])))
        .evaluation(evaluate::cast::bit_cast)
        .forms(&steps::BIT_CAST),
];

/// Opset 1 names the dtype, and later ones number it.
fn target(node: &Node) -> Checked<DType> {
    match node.attribute("to") {
        Some(AttributeValue::Text(name)) => DType::from_name(name),
        _ => node.dtype("to")?,
    }
    .map_or_else(|| fail(Code::BadAttribute, "needs a dtype as attribute `to`"), Ok)
}

fn convert(node: &Node, to: Option<DType>) -> Tensor {
    let input = node.tensor(0);
    let (Some(from), Some(to)) = (input.dtype, to) else { return input.like().of(to) };
    let is_kept = |(least, greatest)| fit(node, least, to).is_known() && fit(node, greatest, to).is_known();
    match input.values {
        _ if from == to => input.copy(),
        Values::Unknown => input.like(),
        _ if input.elements().is_some() => map(input, |x| element(node, x, to)),
        _ if !to.is_float() && input.extremes().is_some_and(is_kept) => input.copy(),
        _ => input.like(),
    }
    .of(to)
}

fn element(node: &Node, element: Element, to: DType) -> Option<Element> {
    Some(match element {
        Element::Float(value) if to.is_float() => Element::Float(to.round(value)?),
        Element::Float(value) if to == DType::Bool => Element::Int(Size::Int((value != 0.0).into())),
        _ if to.is_float() => float::exact(element).and_then(|(a, b)| float::ratio(node, a, b, to))?,
        _ if to == DType::Bool => Element::Int(node.bit(truth(float::exact(element)?.0))),
        Element::Int(value) => Element::Int(fit(node, value, to)),
        _ => Element::Int(fit(node, float::rounded(node, element, Rounding::TowardZero)?, to)),
    })
}

fn bit_cast(node: &Node) -> Outputs {
    let (input, to) = (node.tensor(0), target(node)?);
    match input.dtype {
        Some(from) if from.bits() != to.bits() || to == DType::String => {
            fail(Code::DtypeMismatch, format!("cannot read the bits of {from} as {to}"))
        }
        _ => one(input.like().of(to)),
    }
}
