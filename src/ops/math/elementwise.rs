//! Operators that combine their broadcast inputs element by element.

use crate::ops::{
    kit::arithmetic::{Binary, combine, spread, stretched, truth, uniform},
    prelude::*,
};

operators![
    Add = since(1, |node| binary(node, Some(Binary::Add)))
        .elementwise()
        .traits(&[Traits::COMMUTATIVE, Traits::NEUTRAL_ZERO, Traits::BINARY])
        .bounds(bounds::add)
        .evaluation(evaluate::arithmetic::add)
        .forms(&steps::WRAPPING),
    Sub = since(1, |node| binary(node, Some(Binary::Sub)))
        .elementwise()
        .traits(&[Traits::NEUTRAL_ZERO, Traits::BINARY])
        .bounds(bounds::sub)
        .sensitivity(Sensitivity::Cancels)
        .evaluation(evaluate::arithmetic::sub)
        .forms(&steps::WRAPPING),
    Mul = since(1, |node| binary(node, Some(Binary::Mul)))
        .elementwise()
        .traits(&[Traits::COMMUTATIVE, Traits::NEUTRAL_ONE, Traits::BINARY])
        .bounds(bounds::mul)
        .evaluation(evaluate::arithmetic::mul)
        .forms(&steps::WRAPPING),
    Div = since(1, |node| binary(node, Some(Binary::Div)))
        .elementwise()
        .traits(&[Traits::NEUTRAL_ONE, Traits::BINARY])
        .load_check(cpu::math::divisor)
        .run_check(cpu::math::divisor)
        .bounds(bounds::div)
        .sensitivity(Sensitivity::Divides)
        .evaluation(evaluate::arithmetic::div)
        .forms(&steps::WRAPPING),
    Mod = since(10, modulo)
        .elementwise()
        .traits(&[Traits::BINARY])
        .load_check(cpu::math::load_mod)
        .run_check(cpu::math::run_mod)
        .bounds(bounds::modulo)
        .sensitivity(Sensitivity::Chooses)
        .traits(&[Traits::MAGNIFIES])
        .evaluation(evaluate::arithmetic::modulo)
        .forms(&steps::MOD),
    Pow = since(1, |node| binary(node, Some(Binary::Pow)))
        .elementwise()
        .traits(&[Traits::BINARY])
        .bounds(bounds::pow)
        .sensitivity(Sensitivity::Steep)
        .evaluation(evaluate::arithmetic::pow)
        .forms(&steps::POW),
    Equal = since(1, |node| binary(node, Some(Binary::Equal)))
        .elementwise()
        .traits(&[Traits::BINARY])
        .sensitivity(Sensitivity::Chooses)
        .evaluation(evaluate::arithmetic::equal)
        .forms(&lowerings::EQUAL),
    Less = since(1, |node| binary(node, Some(Binary::Less)))
        .elementwise()
        .traits(&[Traits::BINARY])
        .sensitivity(Sensitivity::Chooses)
        .evaluation(evaluate::arithmetic::less)
        .forms(&steps::COMPARING),
    LessOrEqual = since(12, |node| binary(node, Some(Binary::LessOrEqual)))
        .elementwise()
        .traits(&[Traits::BINARY])
        .sensitivity(Sensitivity::Chooses)
        .evaluation(evaluate::arithmetic::less_or_equal)
        .forms(&lowerings::LESS_OR_EQUAL),
    Greater = since(1, |node| binary(node, Some(Binary::Greater)))
        .elementwise()
        .traits(&[Traits::BINARY])
        .sensitivity(Sensitivity::Chooses)
        .evaluation(evaluate::arithmetic::greater)
        .forms(&steps::COMPARING),
    GreaterOrEqual = since(12, |node| binary(node, Some(Binary::GreaterOrEqual)))
        .elementwise()
        .traits(&[Traits::BINARY])
        .sensitivity(Sensitivity::Chooses)
        .evaluation(evaluate::arithmetic::greater_or_equal)
        .forms(&lowerings::GREATER_OR_EQUAL),
    And = since(1, |node| binary(node, Some(Binary::And)))
        .elementwise()
        .traits(&[Traits::COMMUTATIVE, Traits::NEUTRAL_ONE, Traits::BINARY])
        .evaluation(evaluate::arithmetic::and),
    Or = since(1, |node| binary(node, Some(Binary::Or)))
        .elementwise()
        .traits(&[Traits::COMMUTATIVE, Traits::NEUTRAL_ZERO, Traits::BINARY])
        .evaluation(evaluate::arithmetic::or),
    Xor = since(1, |node| binary(node, Some(Binary::Xor)))
        .elementwise()
        .traits(&[Traits::BINARY])
        .evaluation(evaluate::arithmetic::xor),
    BitShift = since(11, bit_shift)
        .elementwise()
        .evaluation(evaluate::arithmetic::bit_shift)
        .forms(&steps::BIT_SHIFT),
    BitwiseAnd = since(18, |node| binary(node, None))
        .elementwise()
        .evaluation(evaluate::arithmetic::and)
        .forms(&lowerings::BITWISE_AND),
    BitwiseOr = since(18, |node| binary(node, None))
        .elementwise()
        .evaluation(evaluate::arithmetic::or)
        .forms(&lowerings::BITWISE_OR),
    BitwiseXor = since(18, |node| binary(node, None))
        .elementwise()
        .evaluation(evaluate::arithmetic::xor)
        .forms(&lowerings::BITWISE_XOR),
    Min = since(1, |node| variadic(node, Some(Binary::Min)))
        .elementwise()
        .bounds(bounds::min)
        .evaluation(evaluate::arithmetic::min)
        .forms(&steps::MIN),
    Max = since(1, |node| variadic(node, Some(Binary::Max)))
        .elementwise()
        .bounds(bounds::max)
        .evaluation(evaluate::arithmetic::max)
        .forms(&steps::MAX),
    Sum = since(1, |node| variadic(node, Some(Binary::Add)))
        .signature("T:number+ -> T")
        .elementwise()
        .bounds(bounds::add)
        .evaluation(evaluate::arithmetic::sum)
        .forms(&steps::SUM),
    Mean = since(1, |node| variadic(node, None))
        .signature("T:number+ -> T")
        .elementwise()
        .bounds(bounds::any_operand)
        .sensitivity(Sensitivity::Sums)
        .evaluation(evaluate::arithmetic::mean)
        .forms(&steps::MEAN),
    Clip = since(1, clip)
        .elementwise()
        .batching(Batching::Recasts(batching::Decomposition::Bounds, |call| batching::before_last(
            call,
            0,
            &[0]
        )))
        .moved(&[("min", 1, 11), ("max", 2, 11)])
        .load_check(cpu::math::load_clip)
        .run_check(cpu::math::run_clip)
        .bounds(bounds::clip)
        .evaluation(evaluate::arithmetic::clip)
        .forms(&steps::CLIP),
    PRelu = since(1, prelu)
        .elementwise()
        .batching(Batching::Lanes(batching::prelu))
        .bounds(bounds::prelu)
        .evaluation(evaluate::arithmetic::prelu),
    Where = since(9, choose)
        .elementwise()
        .bounds(bounds::choose)
        .evaluation(evaluate::arithmetic::choose)
        .forms(&lowerings::WHERE),
];

fn binary(node: &Node, operation: Option<Binary>) -> Outputs {
    let (a, b) = (node.tensor(0), node.tensor(1));
    // Until opset 7, the second input could be lined up with any axis of the first.
    if node.opset < 7 && node.int("axis")?.is_some() {
        node.leave_unchecked();
        return one(a.like());
    }
    one(pair(node, operation, a, b)?)
}

fn pair(node: &Node, operation: Option<Binary>, a: &Tensor, b: &Tensor) -> Checked<Tensor> {
    let (Some(left), Some(right)) = (&a.shape, &b.shape) else {
        node.leave_unchecked();
        return Ok(Tensor::unranked());
    };
    let shape = node.broadcast(left, right)?;
    if node.input_count() == 2 {
        let class = node.classify_broadcast(left, right, &shape);
        node.trace.borrow_mut().broadcast = Some(class);
    }
    Ok(match operation {
        Some(operation) => combine(node, operation, a, b, Tensor::new(shape)),
        None => Tensor::new(shape),
    })
}

fn modulo(node: &Node) -> Outputs {
    binary(node, Some(if node.flag("fmod", false)? { Binary::Fmod } else { Binary::Mod }))
}

fn bit_shift(node: &Node) -> Outputs {
    node.needs("direction", Node::text)?;
    node.choice("direction", &["LEFT", "RIGHT"])?;
    binary(node, None)
}

fn variadic(node: &Node, operation: Option<Binary>) -> Outputs {
    let dtype = node.tensor(0).dtype;
    let fold = |total: Tensor, next| Ok(pair(node, operation, &total, next)?.of(dtype));
    one(node.tensors().skip(1).try_fold(node.tensor(0).copy(), fold)?)
}

fn clip(node: &Node) -> Outputs {
    let input = node.tensor(0);
    let has_attributes = node.attribute("min").or(node.attribute("max")).is_some();
    // A bound that is left out is the last finite number, which clips an infinity.
    let is_infinite = |element: &Element| element.as_float().is_some_and(f64::is_infinite);
    let has_infinity = input.elements().is_some_and(|all| all.iter().any(is_infinite));
    let mut output = if has_attributes || has_infinity { input.like() } else { input.copy() };
    for (at, operation) in [(1, Binary::Max), (2, Binary::Min)].into_iter().filter(|&(at, _)| node.has(at)) {
        let limit = node.tensor(at);
        node.require_one_element(at)?;
        let limit = Tensor {
            shape: Some(Shape::new()),
            values: limit.sole_element().map_or(Values::Unknown, |x| Values::Each([x].into())),
            ..limit.copy()
        };
        output = combine(node, operation, &output, &limit, input.like().of(input.dtype));
    }
    one(output)
}

fn prelu(node: &Node) -> Outputs {
    // Before opset 7 the slope could also be one value for each channel.
    match (&node.tensor(0).shape, &node.tensor(1).shape) {
        (Some(shape), Some(slope)) if node.opset >= 7 => {
            let stretches =
                |(&size, slope): (&Size, &Size)| size == Size::ONE && matches!(slope, Size::Int(2..));
            if slope.len() > shape.len() || shape.iter().rev().zip(slope.iter().rev()).any(stretches) {
                let stretched = node.broadcast(shape, slope)?;
                node.warn(
                    Code::RuntimesDiffer,
                    "has a slope that stretches its input, which only ONNX Runtime takes",
                );
                return one(Tensor::new(stretched));
            }
            node.broadcasts_to(1, shape, "the slope")?;
            let class = node.classify_broadcast(shape, slope, shape);
            node.trace.borrow_mut().broadcast = Some(class);
        }
        _ => node.leave_unchecked(),
    }
    one(node.tensor(0).like())
}

fn choose(node: &Node) -> Outputs {
    let [mask, a, b] = [0, 1, 2].map(|input| node.tensor(input));
    let (Some(mask_shape), Some(a_shape), Some(b_shape)) = (&mask.shape, &a.shape, &b.shape) else {
        node.leave_unchecked();
        return one(Tensor::unranked());
    };
    let result = Tensor::new(node.broadcast(&node.broadcast(a_shape, b_shape)?, mask_shape)?);
    if a.values == Values::Unknown && b.values == Values::Unknown {
        return one(result);
    }
    if let [Some(mask), Some(a), Some(b)] = [mask, a, b].map(|operand| spread(operand, &result)) {
        let pick =
            |(mask, &a, &b): (&Element, &Element, &Element)| match node.simplify_cond(truth(mask.size())) {
                Cond::True => a,
                Cond::False => b,
                _ if a == b => a,
                cond => Element::Int(node.simplify(cond.select(a.size(), b.size()))),
            };
        return one(result.with_elements(itertools::izip!(&*mask, &*a, &*b).map(pick).map(unless_minus_zero)));
    }
    let chosen = uniform(mask).and_then(|mask| node.simplify_cond(truth(mask)).as_bool());
    let side = chosen.map(|first| if first { a } else { b });
    let side = side.filter(|side| side.elements().is_none_or(|all| !all.contains(&Element::Float(-0.0))));
    one(side.and_then(|side| stretched(side, &result)).unwrap_or(result))
}

/// ONNX Runtime's Where turns some of them into 0.
fn unless_minus_zero(element: Element) -> Element {
    if element == Element::Float(-0.0) { Element::UNKNOWN } else { element }
}
