//! Operators that every opset has, in terms of others. Only a target can lack them.

use crate::{
    model::AttributeValue,
    ops::convert::{Conversion, prelude::*},
    symbolic::Size,
};

pub fn of(op: Op) -> Option<Conversion> {
    Some(match op {
        Op::Neg => |draft| one(draft.input(0)? * -1),
        Op::Abs => |draft| one(float(&draft)?.max(-float(&draft)?)),
        Op::Ceil => |draft| one(-(-float(&draft)?).apply(Op::Floor)),
        Op::Reciprocal => |draft| one(float(&draft)?.scalar(1.0) / float(&draft)?),
        Op::Pow => power,
        Op::Less => |draft| one(draft.input(1)?.greater(draft.input(0)?)),
        Op::Greater => |draft| one(draft.input(1)?.less(draft.input(0)?)),
        Op::Not | Op::And | Op::Or | Op::Xor => logic,
        Op::Max | Op::Min => extreme,
        Op::Softsign => |draft| one(float(&draft)? / (float(&draft)?.apply(Op::Abs) + 1)),
        Op::LeakyRelu | Op::PRelu | Op::Elu => rectifier,
        Op::HardSigmoid => hard_sigmoid,
        Op::LogSoftmax => log_softmax,
        Op::ReduceL1 | Op::ReduceL2 | Op::ReduceSumSquare | Op::ReduceLogSum => by_sum,
        Op::GlobalAveragePool => |draft| one(float(&draft)?.reduce(Op::ReduceMean, &spatial_axes(&draft)?)),
        Op::GlobalMaxPool => |draft| one(float(&draft)?.reduce(Op::ReduceMax, &spatial_axes(&draft)?)),
        Op::LpNormalization => unit_norm,
        Op::InstanceNormalization => instance_norm,
        Op::SimplifiedLayerNormalization => root_mean_square,
        Op::Conv | Op::ConvTranspose | Op::AveragePool => as_image,
        Op::MaxPool => {
            |draft| if draft.input(0)?.rank()? == 5 { pool_volume(draft) } else { as_image(draft) }
        }
        Op::LSTM => |draft| without_activations(draft, &["Sigmoid", "Tanh", "Tanh"]),
        Op::GRU => |draft| without_activations(draft, &["Sigmoid", "Tanh"]),
        Op::Tile => tile,
        _ => return None,
    })
}

/// The first input. Between the nodes of a substitute, a float of 16 bits would be rounded and could overflow.
fn float<'b>(draft: &Draft<'b>) -> Attempt<Value<'b>> {
    let x = draft.input(0)?;
    let is_exact = draft.operator.is([Op::Abs, Op::Ceil, Op::Reciprocal, Op::GlobalMaxPool]);
    match x.dtype()? {
        DType::Float32 | DType::Float64 => Ok(x),
        DType::Float16 | DType::Bfloat16 if is_exact => Ok(x),
        other => refuse(format!("does not take {other}")),
    }
}

fn power(draft: Draft) -> Converted {
    let [x, exponent] = draft.operands()?;
    match exponent.sole_float().filter(|_| exponent.rank().ok() <= x.rank().ok()) {
        Some(2.0) if x.dtype()?.is_float() => one(x * x),
        Some(3.0) => one(x * x * float(&draft)?),
        _ => refuse("has an exponent that is no small whole number"),
    }
}

/// Arithmetic on 0 and 1, in the first dtype that the target has it for.
fn logic(draft: Draft) -> Converted {
    let within = |dtype: DType| {
        let a = draft.input(0)?.cast(dtype);
        let number = match (draft.operator.op, draft.optional(1).map(|b| b.cast(dtype))) {
            (Op::And, Some(b)) => a * b,
            (Op::Or, Some(b)) => a + b,
            (_, Some(b)) => a - b,
            (_, None) => a - 1,
        };
        one(number.cast(DType::Bool))
    };
    let builder = draft.builder;
    builder.trial(|| within(DType::Int32)).or_else(|_| builder.trial(|| within(DType::Float32)))
}

fn extreme(draft: Draft) -> Converted {
    if draft.inputs.len() == 2 {
        return refuse("has two operands already");
    }
    let all = draft.inputs.iter().flatten().copied();
    one(all
        .reduce(|best, next| best.binary(draft.operator.op, next))
        .ok_or_else(|| obstacle("has no input"))?)
}

fn rectifier(draft: Draft) -> Converted {
    let x = float(&draft)?;
    let below_zero = match draft.operator.op {
        Op::PRelu => x * draft.input(1)?,
        Op::Elu => (x.apply(Op::Exp) - 1) * draft.float("alpha").unwrap_or(1.0),
        _ => x * draft.float("alpha").unwrap_or(0.01),
    };
    one(x.replaced_where(x.less(0), below_zero))
}

fn hard_sigmoid(draft: Draft) -> Converted {
    let line = float(&draft)? * draft.float("alpha").unwrap_or(0.2) + draft.float("beta").unwrap_or(0.5);
    line.node(Op::Clip, &[line.scalar(0.0), line.scalar(1.0)]).make_all()
}

fn log_softmax(draft: Draft) -> Converted {
    let (x, axis) = (float(&draft)?, [draft.axis(-1)?]);
    let shifted = x - x.reduce(Op::ReduceMax, &axis);
    one(shifted - shifted.apply(Op::Exp).reduce(Op::ReduceSum, &axis).apply(Op::Log))
}

fn by_sum<'b>(draft: Draft<'b>) -> Converted<'b> {
    let x = float(&draft)?;
    let sum = |terms: Value<'b>| draft.again().renamed(Op::ReduceSum).with_input(0, terms).make();
    one(match draft.operator.op {
        Op::ReduceL1 => sum(x.apply(Op::Abs)),
        Op::ReduceL2 => sum(x * x).apply(Op::Sqrt),
        Op::ReduceLogSum => sum(x).apply(Op::Log),
        _ => sum(x * x),
    })
}

fn spatial_axes(draft: &Draft) -> Attempt<Vec<i64>> {
    Some((2..draft.input(0)?.rank()?).collect_vec())
        .filter(|axes| !axes.is_empty())
        .ok_or_else(|| obstacle("has no spatial axis"))
}

/// What has no length stays 0.
fn unit_norm(draft: Draft) -> Converted {
    let x = float(&draft)?;
    let op = if draft.int_or("p", 2) == 1 { Op::ReduceL1 } else { Op::ReduceL2 };
    let norm = x.reduce(op, &[draft.axis(-1)?]);
    one((x / norm).replaced_where(norm.equals(0), 0))
}

fn instance_norm(draft: Draft) -> Converted {
    let (x, axes) = (float(&draft)?, spatial_axes(&draft)?);
    let (scale, bias) = (draft.input(1)?, draft.input(2)?);
    let [scale, bias] = [scale, bias].map(|list| list.unsqueeze(1..=axes.len() as i64));
    let centered = x - x.reduce(Op::ReduceMean, &axes);
    let variance = (centered * centered).reduce(Op::ReduceMean, &axes);
    one(centered / (variance + draft.float("epsilon").unwrap_or(1e-5)).apply(Op::Sqrt) * scale + bias)
}

fn root_mean_square(draft: Draft) -> Converted {
    draft.again().renamed(Op::RMSNormalization).with_outputs(1).make_all()
}

/// A window that slides along one axis, as one of height 1 on an image.
fn as_image(draft: Draft) -> Converted {
    let x = draft.input(0)?;
    if x.rank()? != 3 || draft.is_read(1) {
        return refuse("does not slide along one axis");
    }
    let mut image = draft.again().with_input(0, x.unsqueeze([2])).with_outputs(1);
    if let Some(weights) = draft.optional(1) {
        image = image.with_input(1, weights.unsqueeze([2]));
    }
    let lists = [
        ("kernel_shape", 1),
        ("strides", 1),
        ("dilations", 1),
        ("pads", 0),
        ("output_padding", 0),
        ("output_shape", 1),
    ];
    for (name, neutral) in lists {
        match draft.ints(name).as_deref() {
            Some(&[size]) => image = image.with(name, vec![neutral, size]),
            Some(&[before, after]) => image = image.with(name, vec![0, before, 0, after]),
            Some([_, _, _, ..]) => return refuse(format!("has a long `{name}`")),
            _ => {}
        }
    }
    one(image.make().squeeze([2]))
}

/// The greatest of a box is the greatest, along the depth, of the greatest of each plane.
fn pool_volume<'b>(draft: Draft<'b>) -> Converted<'b> {
    let (x, builder) = (draft.input(0)?, draft.builder);
    let (false, &[batch, channels, depth, height, width]) = (draft.is_read(1), &x.extents()?[..]) else {
        return refuse("gives its indices");
    };
    let (mut planes, mut columns) = (draft.again().with_outputs(1), draft.again().with_outputs(1));
    for name in ["kernel_shape", "strides", "dilations", "pads"] {
        let (of_planes, of_columns) = match draft.ints(name).as_deref() {
            Some(&[d, h, w]) => (vec![h, w], vec![d, 1]),
            Some(&[d, h, w, d_end, h_end, w_end]) => (vec![h, w, h_end, w_end], vec![d, 0, d_end, 0]),
            Some(_) => return refuse(format!("has a `{name}` of another length")),
            None => continue,
        };
        (planes, columns) = (planes.with(name, of_planes), columns.with(name, of_columns));
    }
    let stacked = x.with_extents(&[batch, builder.product(&[channels, depth]), height, width]);
    let planes = planes.with_input(0, stacked).make();
    let (height, width) = (planes.size(2), planes.size(3));
    let spread = planes.with_extents(&[batch, channels, depth, builder.product(&[height, width])]);
    let columns = columns.with_input(0, spread).make();
    one(columns.with_extents(&[batch, channels, columns.size(2), height, width]))
}

/// Some exporters name the activations that a recurrent layer has anyway.
fn without_activations<'b>(draft: Draft<'b>, defaults: &[&str]) -> Converted<'b> {
    let is_default = |(name, default): (&str, &&str)| name.eq_ignore_ascii_case(default);
    match draft.attribute("activations") {
        Some(AttributeValue::Texts(names))
            if names.iter().map(|x| &**x).zip(defaults.iter().cycle()).all(is_default) =>
        {
            draft.again().without("activations").make_all()
        }
        _ => refuse("has no activations to leave out"),
    }
}

/// Each repeated axis is stretched along a new one before it.
fn tile(draft: Draft) -> Converted {
    let ([mut x, repeats], builder) = (draft.operands()?, draft.builder);
    let counts = repeats.formulas().ok_or_else(|| obstacle("has repeats of unknown length"))?;
    for axis in counts.iter().positions(|&count| count != Size::ONE) {
        let (mut extents, count) = (x.extents()?, repeats.gather(builder.ints(&[axis as i64]), 0));
        let (before, rest) =
            extents.split_at_checked(axis).ok_or_else(|| obstacle("has too many repeats"))?;
        let spread = x.regrouped(&[builder.product(before), builder.ints(&[1]), builder.product(rest)]);
        let own = extents.get_mut(axis).ok_or_else(|| obstacle("has too many repeats"))?;
        *own = builder.product(&[*own, count]);
        x = spread.expand(sizes![builder; 1, count, 1]).regrouped(&extents);
    }
    one(x)
}
