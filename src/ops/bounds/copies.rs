//! Bounds of operators whose results are elements of their operands, or lie between them.

use super::{Bounds, Call, Range, Scale, value::Work};

/// A smaller constant does not stand for an infinity.
const LEAST_MASK: f64 = 64.0;

/// The elements are some of the first operand's. Further results, such as indices, have no bound.
pub fn first(call: &Call) -> Bounds {
    if call.result > 0 { Bounds::unbounded(Scale::normal(1.0)) } else { call.bounds(0).shuffled() }
}

/// Each element of the first operand stays in its place.
pub fn same(call: &Call) -> Bounds {
    Bounds { work: Work::default(), ..call.bounds(0) }
}

/// The first operand, or zeros in its place.
pub fn first_or_zero(call: &Call) -> Bounds {
    call.bounds(0).join(Bounds::constant(0.0))
}

pub fn any_operand(call: &Call) -> Bounds {
    call.all().reduce(Bounds::join).unwrap_or(call.bounds(0)).shuffled()
}

pub fn expand(call: &Call) -> Bounds {
    Bounds { envelope: call.bounds(0).envelope, ..first(call) }
}

pub fn choose(call: &Call) -> Bounds {
    let (a, b) = (call.bounds(1), call.bounds(2));
    // The condition may stretch a last axis of size 1, and so repeat its element.
    let keeps = |at: usize, other: Bounds| {
        let is_whole = call.shape(0).is_some() && call.shape(0) == call.shape(at);
        let fills = call.size_from(3 - at, 0).as_int() == Some(1) && other.as_constant() == Some(0.0);
        call.bounds(at).is_distribution && is_whole && fills
    };
    // Two constants that are far apart, such as those of a mask, count nothing.
    let either = a.join(b);
    let is_mask = a.as_constant().and(b.as_constant()).is_some() && either.range.magnitude() > LEAST_MASK;
    Bounds { is_distribution: keeps(1, b) || keeps(2, a), ..either.integer_if(either.is_integer && !is_mask) }
}

pub fn pad(call: &Call) -> Bounds {
    call.bounds(0).join(call.optional(2).unwrap_or(Bounds::constant(call.float("value", 0.0))))
}

pub fn scatter(call: &Call) -> Bounds {
    let joined = call.bounds(0).join(call.bounds(2));
    match call.text("reduction").as_str() {
        "" | "none" | "max" | "min" => joined,
        _ => {
            let terms = call.count(call.size_from(2, 0));
            let work = Work { terms: Some(terms.range.hi), ..Work::default() };
            let typical = Scale { peak: joined.typical.rms * terms.typical, ..joined.typical };
            Bounds { work, ..Bounds::unbounded(joined.typical.join(typical)).integer_if(joined.is_integer) }
        }
    }
}

pub fn one_hot(call: &Call) -> Bounds {
    call.bounds(2).shuffled()
}

pub fn range(call: &Call) -> Bounds {
    let (start, limit, delta) = (call.bounds(0), call.bounds(1), call.bounds(2));
    start.join(limit).integer_if(start.is_integer && delta.is_integer)
}

/// In training, the elements that stay are scaled up.
pub fn dropout(call: &Call) -> Bounds {
    let is_training = call.or_zero(2).as_constant() != Some(0.0);
    if is_training || call.result > 0 { Bounds::unbounded(call.bounds(0).typical) } else { same(call) }
}

pub fn resize(call: &Call) -> Bounds {
    let x = call.bounds(0);
    let resized = match call.text("mode").as_str() {
        "" | "nearest" => x.shuffled(),
        // A cubic overshoots, by as much as its coefficient lets it.
        "cubic" => Bounds::new(Range::ALL, Scale { peak: 2.0 * x.typical.peak, ..x.typical }),
        _ => x.shuffled().integer_if(false),
    };
    if call.text("coordinate_transformation_mode") == "tf_crop_and_resize" {
        return resized.join(Bounds::constant(call.float("extrapolation_value", 0.0)));
    }
    resized
}
