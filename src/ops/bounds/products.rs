//! Bounds of products of matrices, convolutions, and the layers that are made of them.

use super::{
    Bounds, Call, Norms, Range, Scale,
    call::Count,
    range::times,
    value::{PEAK_RATIO, Work},
};
use crate::symbolic::Size;
use itertools::Itertools;

const FIRST_AXIS: usize = 0;
const LAST_AXIS: usize = 1;

/// Sums of `terms` products each. `slices` are the norms of the parts of `b` that go into one sum.
fn dot(a: Bounds, b: Bounds, terms: Count, slices: Option<Norms>) -> Bounds {
    let mut sum = a.shuffled().times(b.shuffled()).summed(terms);
    if !(sum.range.has_one_sign() || (a.varies && b.varies)) {
        sum.typical = Scale::normal(sum.typical.rms);
    }
    if a.varies && b.varies {
        // Two activations may be alike, as in a matrix times its own transpose.
        sum.typical.peak = sum.typical.peak.max(a.typical.rms * b.typical.rms * terms.typical);
    }
    // One large element is not averaged away.
    sum.typical.peak = sum.typical.peak.max(times(a.typical.peak, b.typical.rms));
    sum.typical.peak = sum.typical.peak.max(times(a.typical.rms, b.typical.peak));
    if let Some(norms) = slices {
        sum.range = sum.range.clamp(Range::within(times(a.range.magnitude(), norms.l1)));
        sum.typical.peak = sum.typical.peak.max(PEAK_RATIO * a.typical.rms * norms.l2);
    }
    let mut work = Work { terms: terms.fixed(), ..Work::default() };
    // A matrix of zeros and ones of any length is there to pick elements, though it may add them all up.
    let picks = |x: Bounds| x.varies && x.is_integer && x.range.magnitude() <= 1.0;
    if terms.fixed().is_none() && (picks(a) || picks(b)) {
        work.peak = sum.typical.peak;
        sum.typical = if picks(a) { b.typical } else { a.typical };
    }
    Bounds { varies: sum.varies, work, ..Bounds::new(sum.range, sum.typical).integer_if(sum.is_integer) }
}

fn slices(weight: Bounds, axis: usize) -> Option<Norms> {
    weight.slices.map(|slices| slices[axis])
}

fn biased(product: Bounds, bias: Bounds) -> Bounds {
    let sum = product.plus(bias);
    Bounds { work: Work { offset: sum.work.offset, ..product.work }, ..sum }
}

pub fn matmul(call: &Call) -> Bounds {
    let (a, b, terms) = (call.bounds(0), call.bounds(1), call.count(call.size(0, -1)));
    if a.is_distribution {
        return Bounds::new(b.range.with_zero(), b.typical).with_terms(terms);
    }
    let is_matrix = |at: usize| call.shape(at).is_some_and(|shape| shape.len() == 2);
    if is_matrix(0) && !a.varies && b.varies {
        return dot(b, a, terms, slices(a, FIRST_AXIS));
    }
    dot(a, b, terms, slices(b, LAST_AXIS).filter(|_| is_matrix(1)))
}

/// Also for a MatMul that has taken in a factor and transposes.
pub fn gemm(call: &Call) -> Bounds {
    let moves_batch = call.int("transBatchA", 0) == 1;
    let terms = if moves_batch {
        Size::Unknown
    } else {
        call.size(0, if call.int("transA", 0) == 0 { -1 } else { -2 })
    };
    let (b, is_matrix) = (call.bounds(1), call.shape(1).is_some_and(|shape| shape.len() == 2));
    let columns = slices(b, if call.int("transB", 0) == 0 { LAST_AXIS } else { FIRST_AXIS });
    let product = dot(call.bounds(0), b, call.count(terms), columns.filter(|_| is_matrix));
    let work = Work { peak: product.typical.peak.max(product.work.peak), ..product.work };
    let scaled = Bounds { work, ..product.times(Bounds::constant(call.float("alpha", 1.0))) };
    biased(scaled, call.or_zero(2).times(Bounds::constant(call.float("beta", 1.0))))
}

/// Padding counts as zeros.
fn padded(call: &Call) -> Bounds {
    call.bounds(0).join(Bounds::constant(0.0))
}

pub fn conv(call: &Call) -> Bounds {
    let (weight, terms) = (call.bounds(1), call.count(call.size_from(1, 1)));
    biased(dot(padded(call), weight, terms, slices(weight, FIRST_AXIS)), call.or_zero(2))
}

pub fn conv_transpose(call: &Call) -> Bounds {
    let mut terms = call.count(call.size(1, 0) * call.size_from(1, 2));
    let strides: f64 = call.ints("strides").unwrap_or_default().iter().map(|&stride| stride as f64).product();
    terms.typical = (terms.typical / strides / call.int("group", 1) as f64).max(1.0);
    biased(dot(padded(call), call.bounds(1), terms, None), call.or_zero(2))
}

/// A product that is followed by an activation of any kind, and perhaps by a residual operand.
pub fn activated(call: &Call, product: Bounds) -> Bounds {
    let halved = Scale { rms: product.typical.rms / 2f64.sqrt(), ..product.typical };
    Bounds { work: product.work, ..Bounds::unbounded(halved).plus(call.or_zero(3)) }
}

pub fn einsum(call: &Call) -> Bounds {
    let terms = call.count(contracted(call).unwrap_or(Size::Unknown));
    let mut factors = call.all().collect_vec();
    let last = factors.pop().unwrap_or(call.bounds(0));
    match factors.into_iter().reduce(Bounds::times) {
        Some(others) => dot(others, last, terms, None),
        None => last.summed(terms),
    }
}

/// The product of the sizes whose letters an Einsum sums over.
fn contracted(call: &Call) -> Option<Size> {
    let equation = call.text("equation").replace(' ', "");
    let (left, right) =
        equation.split_once("->").map_or((&*equation, None), |(left, right)| (left, Some(right)));
    if left.contains("...") && right.is_some_and(|right| !right.contains("...")) {
        return None;
    }
    let is_summed = |letter: char| match right {
        Some(right) => !right.contains(letter),
        None => left.matches(letter).count() > 1,
    };
    let mut sizes = Vec::new();
    for (at, term) in left.split(',').enumerate() {
        let (front, back) = term.split_once("...").unwrap_or((term, ""));
        let axes = front.chars().zip(0..).chain(back.chars().zip(-(back.len() as i64)..));
        sizes.extend(
            axes.filter(|&(letter, _)| is_summed(letter)).map(|(letter, axis)| (letter, call.size(at, axis))),
        );
    }
    sizes.sort_by_key(|&(letter, _)| letter);
    let by_letter = sizes.chunk_by(|a, b| a.0 == b.0);
    Some(by_letter.filter_map(|same| same.iter().map(|&(_, size)| size).reduce(|a, b| a.max(b))).product())
}

/// The zero points make both operands signed.
pub fn matmul_integer(call: &Call) -> Bounds {
    let centred = |at: usize| Bounds::new(Range::within(255.0), call.bounds(at).typical);
    dot(centred(0), centred(1), call.count(call.size(0, -1)), None)
}

/// The weights are small integers times the scales.
pub fn matmul_n_bits(call: &Call) -> Bounds {
    let steps = (call.int("bits", 4) as f64).exp2();
    let weight = Bounds::unbounded(Scale::normal(steps / 4.0)).times(call.bounds(2));
    biased(dot(call.bounds(0), weight, call.count(call.size(0, -1)), None), call.or_zero(5))
}

/// With the usual activations, the hidden state stays within 1 or its initial value. An LSTM's cell does not.
pub fn recurrent(call: &Call) -> Bounds {
    let gates = dot(call.bounds(0), call.bounds(1), call.count(call.size(0, -1)), None);
    let state = if call.result == 2 || call.has_attribute("activations") {
        Bounds::unbounded(Scale::normal(1.0))
    } else {
        super::within(1.0).join(call.or_zero(5))
    };
    Bounds { work: Work { peak: gates.typical.peak, ..Work::default() }, ..state }
}

fn attended(query: Bounds, key: Bounds, value: Bounds, head: Count) -> Bounds {
    let logits = times(times(query.typical.rms, key.typical.rms), head.typical);
    let work = Work { peak: logits, ..Work::default() };
    Bounds { work, ..Bounds::unbounded(key.typical.join(value.typical)) }
}

/// The operands start with query, key and value, or with the three packed into one.
pub fn attention(call: &Call) -> Bounds {
    let query = call.bounds(0);
    let heads = call.int("q_num_heads", call.int("num_heads", 1)).max(1);
    let head = call.count(call.size(0, -1).floor_div(Size::Int(heads)));
    attended(query, call.optional(1).unwrap_or(query), call.optional(2).unwrap_or(query), head)
}

/// The node projects its first operand to query, key and value.
pub fn projected_attention(call: &Call) -> Bounds {
    let projected = matmul(call).plus(call.or_zero(2));
    let head = call.count(call.size(0, -1).floor_div(Size::Int(call.int("num_heads", 1).max(1))));
    attended(projected, projected, projected, head)
}
