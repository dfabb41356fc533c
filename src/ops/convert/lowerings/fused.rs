//! ONNX Runtime's fused layers, as the standard operators that they were fused from.

use crate::{model::AttributeValue, ops::convert::prelude::*, symbolic::Size};

pub const FUSED_GELU: Forms = lowered(|draft| gelu(&draft, "none"));
pub const FAST_GELU: Forms = lowered(|draft| gelu(&draft, "tanh"));
pub const QUICK_GELU: Forms = lowered(|draft| {
    draft.input(0)?.node(Op::Swish, &[]).with("alpha", draft.float("alpha").unwrap_or(1.702)).make_all()
});
pub const FUSED_CONV: Forms = lowered(conv);
pub const FUSED_GEMM: Forms = lowered(gemm);
pub const FUSED_MAT_MUL: Forms = lowered(mat_mul);
pub const SKIP_LAYER_NORM: Forms = lowered(|draft| skip_norm(&draft, Op::LayerNormalization));
pub const SKIP_RMS_NORM: Forms = lowered(|draft| skip_norm(&draft, Op::RMSNormalization));
pub const EMBED_LAYER_NORM: Forms = lowered(embed);
pub const MAT_MUL_N_BITS: Forms = lowered(mat_mul_n_bits);
pub const MAT_MUL_INTEGER_TO_FLOAT: Forms = lowered(|draft| {
    let [a, b, a_scale, b_scale] = draft.operands()?;
    scaled_product(
        [a, b],
        [Some(a_scale), Some(b_scale), draft.optional(4), draft.optional(5)],
        draft.optional(6),
    )
});
pub const DYNAMIC_QUANTIZE_MAT_MUL: Forms = lowered(|draft| {
    let [a, b, b_scale] = draft.operands()?;
    let parts = a.node(Op::DynamicQuantizeLinear, &[]).with_outputs(3).make_all()?;
    scaled_product(
        [parts[0], b],
        [Some(parts[1]), Some(b_scale), Some(parts[2]), draft.optional(3)],
        draft.optional(4),
    )
});

/// The epsilon of the fused normalizations.
const EPSILON: f64 = 1e-12;

fn plus<'b>(x: Value<'b>, term: Option<Value<'b>>) -> Value<'b> {
    term.map_or(x, |term| x + term)
}

fn gelu<'b>(draft: &Draft<'b>, approximation: &str) -> Converted<'b> {
    plus(draft.input(0)?, draft.optional(1)).node(Op::Gelu, &[]).with("approximate", approximation).make_all()
}

/// A standard node with the draft's first three inputs, and its attributes but for those of the activation.
fn unfused<'b>(draft: &Draft<'b>, op: Op) -> Value<'b> {
    let mut node = draft.builder.node(op, &[]);
    node.inputs = draft.inputs.iter().copied().take(3).collect();
    node.attributes =
        draft.attributes.iter().filter(|x| !x.name.starts_with("activation")).cloned().collect();
    node.make()
}

fn activated<'b>(draft: &Draft<'b>, x: Value<'b>, parameters: &[f64]) -> Converted<'b> {
    match (draft.text("activation"), parameters) {
        (None, _) => one(x),
        (Some("Relu"), _) => one(x.apply(Op::Relu)),
        (Some("Tanh"), _) => one(x.apply(Op::Tanh)),
        (Some("Sigmoid"), _) => one(x.apply(Op::Sigmoid)),
        (Some("LeakyRelu"), &[alpha, ..]) => x.node(Op::LeakyRelu, &[]).with("alpha", alpha).make_all(),
        (Some("HardSigmoid"), &[alpha, beta]) => {
            x.node(Op::HardSigmoid, &[]).with("alpha", alpha).with("beta", beta).make_all()
        }
        (Some("Clip"), &[least, most]) => x.node(Op::Clip, &[x.scalar(least), x.scalar(most)]).make_all(),
        (Some(other), _) => refuse(format!("has the activation `{other}`")),
    }
}

fn conv(draft: Draft) -> Converted {
    let parameters = match draft.attribute("activation_params") {
        Some(AttributeValue::Floats(values)) => values.iter().map(|&value| value.into()).collect(),
        _ => Vec::new(),
    };
    activated(&draft, plus(unfused(&draft, Op::Conv), draft.optional(3)), &parameters)
}

fn gemm(draft: Draft) -> Converted {
    let parameters = ["activation_alpha", "activation_beta"].into_iter().map_while(|name| draft.float(name));
    activated(&draft, unfused(&draft, Op::Gemm), &parameters.collect_vec())
}

fn mat_mul<'b>(draft: Draft<'b>) -> Converted<'b> {
    let side = |x: Value<'b>, batch_flag: &str, flag: &str| {
        let rank = x.rank()?;
        // The first axis holds the rows, and the batch lies between it and the last.
        let is_moved = draft.flag(batch_flag) && rank > 2;
        let x = if is_moved { x.transpose((1..rank - 1).chain([0, rank - 1])) } else { x };
        if draft.flag(flag) && rank > 1 { x.swap_axes(-2, -1) } else { Ok(x) }
    };
    let [a, b] = draft.operands()?;
    let product = side(a, "transBatchA", "transA")?.matmul(side(b, "transBatchB", "transB")?);
    one(draft.float("alpha").filter(|&alpha| alpha != 1.0).map_or(product, |alpha| product * alpha))
}

fn normalized<'b>(
    draft: &Draft<'b>,
    op: Op,
    x: Value<'b>,
    scale: Value<'b>,
    bias: Option<Value<'b>>,
) -> Value<'b> {
    let operands = [scale].into_iter().chain(bias).collect_vec();
    x.node(op, &operands).with("epsilon", draft.float("epsilon").unwrap_or(EPSILON)).make()
}

fn skip_norm<'b>(draft: &Draft<'b>, op: Op) -> Converted<'b> {
    let ([x, skip, scale], builder) = (draft.operands()?, draft.builder);
    let (shift, bias) = if op == Op::LayerNormalization {
        (draft.optional(3), draft.optional(4))
    } else {
        (None, draft.optional(3))
    };
    if draft.is_read(1) || draft.is_read(2) {
        return refuse("has statistics that are read");
    }
    let batch = skip.formula(0);
    if skip.rank()? == 3 && !builder.proves(batch.equals(1).or(batch.equals(x.formula(0)))) {
        return refuse("may repeat its skip input otherwise than by broadcasting");
    }
    let sum = plus(x.widened()? + skip.widened()?, bias.map(Value::widened).transpose()?);
    let result = normalized(draft, op, sum, scale.widened()?, shift.map(Value::widened).transpose()?);
    let (dtype, unread) = (x.dtype()?, || builder.scalar(DType::Float32, 0.0));
    let result = result.cast(dtype);
    if draft.is_read(3) { Ok(smallvec![result, unread(), unread(), sum.cast(dtype)]) } else { one(result) }
}

/// Rows of a table. A negative index fails, as it does in the fused operators.
pub(super) fn looked_up<'b>(table: Value<'b>, indices: Value<'b>) -> Attempt<Value<'b>> {
    if indices.is_nonnegative() {
        return Ok(table.gather(indices, 0));
    }
    let past_end = table.size(0).as_scalar().cast(indices.dtype()?);
    Ok(table.gather(indices.replaced_where(indices.less(0), past_end), 0))
}

fn embed(draft: Draft) -> Converted {
    let (words, builder) = (draft.input(0)?, draft.builder);
    // A Reshape fails on other sizes, which an Add would stretch.
    let like_words = |x| Value::reshape(x, words.sizes());
    let positions = draft.optional(8).unwrap_or_else(|| {
        let places = words.size(1).range();
        // An empty batch looks up no position, however long it is.
        if builder.proves(words.formula(0).at_least(1)) { places } else { places.expand(words.sizes()) }
    });
    let mut sum = looked_up(draft.input(2)?, words)? + looked_up(draft.input(3)?, positions)?;
    if let Some((segments, table)) = draft.optional(1).zip(draft.optional(4)) {
        sum = sum + looked_up(table, like_words(segments))?;
    }
    let result = normalized(&draft, Op::LayerNormalization, sum, draft.input(5)?, draft.optional(6));
    let lengths = match draft.optional(7).filter(|_| draft.is_read(1)) {
        Some(mask) => {
            let is_token = like_words(mask).equals(1).cast(DType::Int32);
            is_token.node(Op::ReduceSum, &[builder.ints(&[1])]).with("keepdims", 0).make()
        }
        None => builder.scalar(DType::Int32, 0.0).expand(words.size(0)),
    };
    Ok(smallvec![result, lengths, sum])
}

/// `parameters` are the scales of both operands, and then their zero points.
fn scaled_product<'b>(
    [a, b]: [Value<'b>; 2],
    parameters: [Option<Value<'b>>; 4],
    bias: Option<Value<'b>>,
) -> Converted<'b> {
    let [Some(a_scale), Some(b_scale), a_zero, b_zero] = parameters else { return refuse("lacks a scale") };
    if a_scale.tensor().count() != Size::ONE || b_scale.rank()? > 1 || b.rank()? != 2 {
        return refuse("has scales for more than its columns");
    }
    let product = a.node(Op::MatMulInteger, &[b]).with_input(2, a_zero).with_input(3, b_zero).make();
    one(plus(product.cast(b_scale.dtype()?) * (a_scale.as_scalar() * b_scale), bias))
}

/// The numbers of `bits` bits in the bytes of each row, low bits first, as floats.
fn unpacked_rows(bytes: Value, rows: i64, bits: i64) -> Value {
    let builder = bytes.builder;
    let numbers = bytes.reshape(builder.ints(&[rows, -1, 1])).cast(DType::Float32);
    let places = (0..8 / bits).map(|at| f64::from(1 << (at * bits))).collect_vec();
    let (shifted, base) = ((numbers / builder.floats(&places)).apply(Op::Floor), f64::from(1 << bits));
    (shifted - (shifted / base).apply(Op::Floor) * base).reshape(builder.ints(&[rows, -1, 1]))
}

/// The weights stay packed in the file, unless they are small. A runtime unpacks them on loading.
fn mat_mul_n_bits(draft: Draft) -> Converted {
    let ([x, packed, scales], builder) = (draft.operands()?, draft.builder);
    let (inner, columns, block) = (draft.positive("K")?, draft.positive("N")?, draft.positive("block_size")?);
    let bits = draft.int_or("bits", 4);
    // The other levels round the activations too.
    if !matches!(bits, 2 | 4 | 8) || draft.int_or("accuracy_level", 0) > 1 || draft.optional(4).is_some() {
        return refuse("computes otherwise than with its weights as floats");
    }
    let blocks = (inner - 1) / block + 1;
    let for_blocks = builder.ints(&[columns, blocks, 1]);
    let zeros = match draft.optional(3) {
        None => builder.scalar(DType::Float32, f64::from(1 << (bits - 1))),
        Some(zeros) if zeros.dtype()?.is_float() => zeros.cast(DType::Float32).reshape(for_blocks),
        Some(zeros) => unpacked_rows(zeros, columns, bits).slice(1, 0, blocks),
    };
    let steps = unpacked_rows(packed, columns, bits).reshape(builder.ints(&[columns, blocks, block])) - zeros;
    let weights = (steps * scales.cast(DType::Float32).reshape(for_blocks)).flatten(1).slice(1, 0, inner);
    one(plus(x.matmul(weights.transpose([1, 0]).cast(x.dtype()?)), draft.optional(5)))
}
