//! Values that may be absent.

use crate::{model::AttributeValue, ops::prelude::*, tensor::Optional};

operators![
    Optional = since(15, wrap),
    OptionalHasElement = since(15, has_element).since(18, has_element).forms(&steps::OPTIONAL_HAS_ELEMENT),
    OptionalGetElement = since(15, element).forms(&steps::OPTIONAL_GET_ELEMENT),
];

fn copy(ty: &Type) -> Type {
    ty.as_tensor().map_or_else(|| ty.clone(), |tensor| tensor.copy().into())
}

fn wrap(node: &Node) -> Outputs {
    let element = match (node.ty(0), node.attribute("type")) {
        (given @ Type::Optional(_), _) => {
            return fail(Code::DtypeMismatch, format!("takes a tensor or a sequence, not {given}"));
        }
        (given, _) if node.has(0) => copy(given),
        (_, Some(AttributeValue::Type(declared))) => declared.to_type(&|_| Size::Unknown),
        _ => return fail(Code::BadAttribute, "needs an input, or a type as attribute `type`"),
    };
    one(Optional { element, present: Some(node.has(0)) })
}

fn has_element(node: &Node) -> Outputs {
    let present = match node.ty(0) {
        _ if !node.has(0) => Some(false),
        Type::Optional(optional) => optional.present,
        Type::Unknown => None,
        _ => Some(true),
    };
    one(Tensor::new([]).with_elements(present.map(|present| Element::Int(Size::Int(present.into())))))
}

fn element(node: &Node) -> Outputs {
    let Type::Optional(optional) = node.ty(0) else { return one(copy(node.ty(0))) };
    let present = optional.present.map_or(Cond::Unknown, Cond::from);
    node.require(present, Code::BadValue, || "gets an optional that is always empty".into())?;
    one(optional.element.clone())
}
