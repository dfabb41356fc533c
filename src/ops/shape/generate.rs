//! Operators that make a tensor from sizes and constants.

use crate::{
    model::AttributeValue,
    ops::{kit::arithmetic::float, prelude::*},
    tensor::Strided,
};

operators![
    Constant = since(1, constant)
        .signature("_* -> _")
        .evaluation(evaluate::generate::constant)
        .forms(&steps::CONSTANT),
    ConstantOfShape = since(9, constant_of_shape)
        .shape_operands(&[0])
        .batching(Batching::Fills)
        .load_check(cpu::shape::load_constant_of_shape)
        .run_check(cpu::shape::run_constant_of_shape)
        .sensitivity(Sensitivity::Generates)
        .evaluation(evaluate::generate::constant_of_shape)
        .forms(&steps::CONSTANT_OF_SHAPE),
    Shape = since(1, shape).traits(&[Traits::READS_SHAPE]).batching(Batching::Measures).forms(&steps::SHAPE),
    Size = since(1, |node| one(Tensor::scalar(node.tensor(0).count())))
        .traits(&[Traits::READS_SHAPE])
        .batching(Batching::Counts)
        .forms(&steps::COMPARING),
    EyeLike = since(9, eye_like)
        .signature("any -> _")
        .sensitivity(Sensitivity::Generates)
        .evaluation(evaluate::generate::eye_like)
        .forms(&lowerings::EYE_LIKE),
    OneHot = since(9, one_hot)
        .shape_operands(&[1])
        .batching(Batching::Lanes(batching::one_hot))
        .bounds(bounds::one_hot)
        .sensitivity(Sensitivity::Generates)
        .traits(&[Traits::MAGNIFIES])
        .evaluation(evaluate::indexing::one_hot)
        .forms(&steps::ONE_HOT),
    RandomNormal = since(1, random).traits(&[Traits::RANDOM]).sensitivity(Sensitivity::Generates),
    RandomUniform = since(1, random).traits(&[Traits::RANDOM]).sensitivity(Sensitivity::Generates),
    RandomNormalLike = since(1, random_like).traits(&[Traits::RANDOM]).sensitivity(Sensitivity::Generates),
    RandomUniformLike = since(1, random_like).traits(&[Traits::RANDOM]).sensitivity(Sensitivity::Generates),
    Bernoulli = since(15, random_like).traits(&[Traits::RANDOM]).forms(&lowerings::BERNOULLI),
    Multinomial = since(7, multinomial).traits(&[Traits::RANDOM]),
];

fn constant(node: &Node) -> Outputs {
    // ONNX Runtime takes the first attribute, whatever it is called. Validation tells of any other.
    let is_value = |name: &str| name.starts_with("value") || name == "sparse_value";
    let value = node.attributes.iter().find(|attribute| is_value(&node.model[attribute.name]));
    let Some(attribute) = value.or(node.attributes.first()) else {
        return fail(Code::BadAttribute, "needs exactly one value");
    };
    if !std::ptr::eq(attribute, &node.attributes[0]) {
        node.warn(
            Code::RuntimesDiffer,
            "has another attribute before its value, and ONNX Runtime takes the first",
        );
    }
    let list = |length: usize, dtype: DType| Tensor::new([Size::of(length)]).of(dtype);
    let float = |&value: &f32| Element::Float(value.into());
    one(match &attribute.value {
        AttributeValue::Tensor(stored) => stored.tensor(),
        AttributeValue::Int(value) => Tensor::scalar(Size::Int(*value)),
        AttributeValue::Ints(values) => list(values.len(), DType::Int64)
            .with_elements(values.iter().map(|&value| Element::Int(value.into()))),
        AttributeValue::Float(value) => Tensor::new([]).of(DType::Float32).with_elements([float(value)]),
        AttributeValue::Floats(values) => {
            list(values.len(), DType::Float32).with_elements(values.iter().map(float))
        }
        AttributeValue::Text(_) => Tensor::new([]).of(DType::String),
        AttributeValue::Texts(values) => list(values.len(), DType::String),
        _ => return fail(Code::BadAttribute, "needs a tensor, numbers or strings as its value"),
    })
}

fn constant_of_shape(node: &Node) -> Outputs {
    let zero = || Tensor::new([]).of(DType::Float32).with_elements([Element::Float(0.0)]);
    let value = node.stored("value")?.unwrap_or_else(zero);
    node.require(value.count().equals(1), Code::BadAttribute, || "needs one element as `value`".into())?;
    let output = Tensor {
        shape: node.unless_unknown(node.sizes_of_any_rank(0).and_then(|sizes| node.as_target(sizes)))?,
        ..Tensor::unranked()
    }
    .of(value.dtype);
    one(match (value.sole_element(), output.rank()) {
        (Some(Element::Int(offset)), Some(rank)) if output.small_count().is_none_or(|count| count > 16) => {
            output.with_values(Values::ramp(Strided { strides: Shape::from_elem(Size::ZERO, rank), offset }))
        }
        (Some(element), _) => output.with_elements(std::iter::repeat(element)),
        _ => output,
    })
}

fn shape(node: &Node) -> Outputs {
    let Some(shape) = node.ty(0).shape() else { return one(Tensor::new([Size::Unknown])) };
    let clamp = |at: i64| {
        if at < 0 { shape.len().saturating_add_signed(at as isize) } else { shape.len().min(at as usize) }
    };
    let (start, end) = (clamp(node.int_or("start", 0)?), clamp(node.int_or("end", i64::MAX)?));
    let sizes: Shape =
        shape.get(start..end).unwrap_or_default().iter().map(|&size| node.simplify(size)).collect();
    one(Tensor::list(&sizes))
}

fn eye_like(node: &Node) -> Outputs {
    one(Tensor::new(node.dims::<2>(0)?).of(node.dtype("dtype")?.or(node.tensor(0).dtype)))
}

fn one_hot(node: &Node) -> Outputs {
    node.tensor(1).rank().map(|_| node.rank_within(1, 0..=1)).transpose()?;
    let depth = match node.scalar(1)? {
        Element::Int(depth) => depth,
        depth => float::rounded(node, depth, float::Rounding::TowardZero).unwrap_or(Size::Unknown),
    };
    node.require(depth.at_least(0), Code::BadValue, || format!("cannot have a depth of {depth}"))?;
    node.kernel_needs(!node.simplify(depth).equals(0), || "has a depth of 0".into());
    node.expect(2, &[Size::Int(2)], "the off and on values")?;
    let mut shape = Shape::from(node.shape(0)?);
    node.kernel_needs(!shape.is_empty(), || "gets a scalar as its indices".into());
    shape.insert(node.axis(node.int_or("axis", -1)?, shape.len() + 1)?, depth);
    one(Tensor::new(shape))
}

fn random(node: &Node) -> Outputs {
    let shape = node.needs("shape", Node::ints)?;
    if shape.iter().any(|&size| size < 0) {
        return fail(Code::BadAttribute, format!("cannot make the shape {}", show(shape)));
    }
    node.draws_at_random();
    one(Tensor::new(shape.iter().copied().map(Size::Int)).of(node.dtype("dtype")?.unwrap_or(DType::Float32)))
}

fn random_like(node: &Node) -> Outputs {
    node.draws_at_random();
    one(node.tensor(0).like().of(node.dtype("dtype")?.or(node.tensor(0).dtype)))
}

fn multinomial(node: &Node) -> Outputs {
    let [batch, _classes] = node.dims(0)?;
    let samples = node.positive("sample_size", Some(1))?;
    node.draws_at_random();
    one(Tensor::new([batch, samples.into()]).of(node.dtype("dtype")?.unwrap_or(DType::Int32)))
}
