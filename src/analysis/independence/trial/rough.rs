//! Evaluates a node at which the exact evaluations give up: at a NaN, a signed zero or a float that is in doubt.

use crate::{
    model::AttributeValue,
    ops::{Op, batching::from_front, evaluate::Task},
    tensor::array::{Array, Builder, strides},
};

/// One NaN among their terms makes a result NaN, even if its factor is 0.
const SUMS: [Op; 7] =
    [Op::MatMul, Op::Gemm, Op::Einsum, Op::Conv, Op::ConvTranspose, Op::ReduceSum, Op::ReduceMean];

/// The result lacks the errors of the operands.
pub fn evaluate(task: &Task, operands: &[Option<Array>]) -> Option<Array> {
    match task.operator.op {
        Op::Softmax => softmax(task, operands.first()?.as_ref()?),
        op if SUMS.contains(&op) => sum(task, operands),
        _ => with_floats(task, operands, &|_, x| x + 0.0),
    }
}

fn sum(task: &Task, operands: &[Option<Array>]) -> Option<Array> {
    let mut result = with_floats(task, operands, &|_, x| if x.is_nan() { 0.0 } else { x + 0.0 })?;
    for nth in 0..operands.len() {
        // With all other operands at 1, a result moves if it reads one of the marked elements.
        let marking = |mark: f64| {
            let marked = move |x: f64| if x.is_nan() { mark } else { 0.0 };
            with_floats(task, operands, &move |own, x| if own == nth { marked(x) } else { 1.0 })
        };
        let (marked, unmarked) = (marking(1.0)?, marking(0.0)?);
        let reads = |at| value(&marked, at) != value(&unmarked, at);
        result = mapped(&result, |at, x| if reads(at) { f64::NAN } else { x })?;
    }
    Some(result)
}

/// A row without a finite greatest score is NaN.
fn softmax(task: &Task, scores: &Array) -> Option<Array> {
    let axis = match task.attributes.iter().find(|(name, _)| name == "axis") {
        Some((_, AttributeValue::Int(axis))) => from_front(*axis, scores.rank())?,
        _ => scores.rank().checked_sub(1)?,
    };
    if task.opset < 13 {
        return None;
    }
    let (length, step) = (scores.dims()[axis], strides(scores.dims())[axis]);
    let is_spoiled = |at: usize| {
        let first = at - at / step % length * step;
        let row = (0..length).filter_map(|nth| value(scores, first + nth * step));
        row.clone().any(f64::is_nan) || !row.fold(f64::NEG_INFINITY, f64::max).is_finite()
    };
    let shares =
        task.evaluate(&[Some(mapped(scores, |at, x| if is_spoiled(at) { 0.0 } else { x + 0.0 })?)])?;
    mapped(&shares, |at, x| if is_spoiled(at) { f64::NAN } else { x })
}

/// `change` gets an operand's position and one of its floats.
fn with_floats(task: &Task, operands: &[Option<Array>], change: &dyn Fn(usize, f64) -> f64) -> Option<Array> {
    let changed = |(nth, operand): (usize, &Option<Array>)| match operand {
        Some(array) => mapped(array, |_, x| change(nth, x)).map(Some),
        None => Some(None),
    };
    task.evaluate(&operands.iter().enumerate().map(changed).collect::<Option<Vec<_>>>()?)
}

/// `change` gets a float's place and its value.
fn mapped(array: &Array, change: impl Fn(usize, f64) -> f64) -> Option<Array> {
    if !array.dtype().is_float() {
        return Some(array.clone());
    }
    let mut result = Builder::new(array.dtype(), array.dims())?;
    for at in 0..array.count() {
        result.push_float(change(at, value(array, at)?).into())?;
    }
    result.finish()
}

fn value(array: &Array, at: usize) -> Option<f64> {
    array.float(at).map(|float| float.value)
}
