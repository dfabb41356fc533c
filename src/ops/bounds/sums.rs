//! Bounds of sums, means and normalizations.

use super::{
    Bounds, Call, Range, Scale,
    call::Count,
    value::{Envelope, PEAK_RATIO, Work},
};
use crate::symbolic::Size;

/// Past this, nearly all results of a Softmax are tiny.
const MANY_CLASSES: f64 = 16384.0;
/// An operand within this factor of what a BatchNormalization was trained on counts as just that.
const TRAINED_SLACK: f64 = 16.0;

impl Bounds {
    /// The sum of so many elements. Those of one sign add up in full, and others mostly cancel.
    pub(super) fn summed(self, terms: Count) -> Self {
        let typical = if self.range.has_one_sign() {
            let rms = self.typical.rms * terms.typical;
            let least = if terms.typical < 8.0 { self.typical.least } else { rms / PEAK_RATIO };
            Scale { least, rms, peak: self.typical.peak.max(rms * PEAK_RATIO) }
        } else {
            let normal = Scale::normal(self.typical.rms * terms.typical.sqrt());
            // Elements of both signs may well have a mean, and that adds up in full.
            Scale { peak: normal.peak.max(self.typical.rms * terms.typical / PEAK_RATIO), ..normal }
        };
        Self {
            is_integer: self.is_integer,
            varies: self.varies,
            ..Self::new(self.range * terms.range, typical)
        }
        .with_terms(terms)
    }

    /// The mean of so many elements. The estimate takes them to be alike, as those of a feature map are.
    fn averaged(self, terms: Count) -> Self {
        let is_steady = self.range.has_one_sign() && terms.typical >= 8.0;
        let least = if is_steady { self.typical.rms / PEAK_RATIO } else { self.typical.least };
        Self::new(self.range, Scale { least, ..self.typical }).with_terms(terms)
    }

    pub(super) fn with_terms(self, terms: Count) -> Self {
        Self { work: Work { terms: terms.fixed(), ..self.work }, ..self }
    }
}

/// The number of elements that a reduction joins into one.
fn reduced(call: &Call) -> Count {
    let axes = if call.optional(1).is_some() {
        call.numbers(1)
    } else {
        Some(call.ints("axes").unwrap_or_default())
    };
    call.count(match axes.as_deref() {
        None => Size::Unknown,
        Some([]) if call.int("noop_with_empty_axes", 0) == 1 => Size::ONE,
        Some([]) => call.size_from(0, 0),
        Some(axes) => axes.iter().map(|&axis| call.size(0, axis)).product(),
    })
}

/// The envelope of a reduction whose result is at least `share` of each term.
fn spanning(call: &Call, terms: Option<Envelope>, share: f64) -> Option<Envelope> {
    let envelope = terms.filter(|_| call.int("keepdims", 1) == 1 && share > 0.0)?;
    Some(Envelope { factor: envelope.factor * share, ..envelope })
}

pub fn reduce_sum(call: &Call) -> Bounds {
    let x = call.enveloped(0);
    Bounds { envelope: spanning(call, x.envelope, 1.0), ..x.summed(reduced(call)) }
}

pub fn reduce_mean(call: &Call) -> Bounds {
    let (x, terms) = (call.enveloped(0), reduced(call));
    Bounds { envelope: spanning(call, x.envelope, terms.range.hi.recip()), ..x.averaged(terms) }
}

/// The sum of the absolute values to this power.
pub fn reduce_powers(call: &Call, power: f64) -> Bounds {
    let x = call.bounds(0);
    let terms = Bounds::new(x.range.abs(), x.typical).powf(power);
    Bounds { envelope: spanning(call, call.envelope_of(0, power), 1.0), ..terms.summed(reduced(call)) }
}

pub fn reduce_l2(call: &Call) -> Bounds {
    reduce_powers(call, 2.0).powf(0.5)
}

/// ReduceMax and ReduceMin. Of no elements, they give an infinity.
pub fn reduce_extreme(call: &Call) -> Bounds {
    let x = call.bounds(0);
    let range = if reduced(call).range.lo > 0.0 { x.range } else { Range::ALL };
    let least = if x.range.has_one_sign() { x.typical.least } else { x.typical.rms / PEAK_RATIO };
    Bounds::new(range, Scale { least, ..x.typical }).integer_if(x.is_integer)
}

pub fn reduce_product(call: &Call) -> Bounds {
    let (x, factors) = (call.bounds(0), reduced(call));
    let range = Range::within(x.range.magnitude().max(1.0).powf(factors.range.hi));
    Bounds::new(range, x.typical.powf(factors.typical)).integer_if(x.is_integer)
}

pub fn cumulative_sum(call: &Call) -> Bounds {
    let axis = call.numbers(1).and_then(|axes| axes.first().copied());
    let terms = call.count(axis.map_or(Size::Unknown, |axis| call.size(0, axis)));
    let total = call.bounds(0).summed(Count { range: terms.range.with_zero(), ..terms });
    Bounds { typical: Scale { least: 0.0, ..total.typical }, ..total }
}

/// Padding may count as zeros.
pub fn average_pool(call: &Call) -> Bounds {
    let window = call.ints("kernel_shape").unwrap_or_default().into_iter().map(Size::Int).product();
    let x = call.bounds(0);
    Bounds::new(x.range.with_zero(), x.typical).averaged(call.count(window))
}

pub fn global_average_pool(call: &Call) -> Bounds {
    call.bounds(0).averaged(call.count(call.size_from(0, 2)))
}

/// The classes of a Softmax, and whether they are just the last axis.
fn classes(call: &Call) -> (Count, bool) {
    let axis = call.int("axis", if call.opset < 13 { 1 } else { -1 });
    let count = if call.opset < 13 { call.size_from(0, axis) } else { call.size(0, axis) };
    let is_last = axis == -1 || call.shape(0).is_some_and(|shape| axis == shape.len() as i64 - 1);
    (call.count(count), is_last)
}

pub fn softmax(call: &Call) -> Bounds {
    let (classes, is_distribution) = classes(call);
    let rms = if classes.typical > MANY_CLASSES { classes.typical } else { classes.typical.sqrt() }.recip();
    let least = rms * (-2.0 * call.bounds(0).typical.peak).exp();
    let result = Bounds::new(Range::new(0.0, 1.0), Scale { least, rms, peak: 1.0 });
    Bounds { is_distribution, ..result.with_terms(classes) }
}

pub fn log_softmax(call: &Call) -> Bounds {
    let (x, (classes, _)) = (call.bounds(0), classes(call));
    let range = Range::new(x.range.lo - x.range.hi - classes.range.hi.ln(), 0.0);
    let depth = classes.typical.ln();
    Bounds::new(range, Scale { least: 0.0, rms: x.typical.rms + depth, peak: 2.0 * x.typical.peak + depth })
}

/// No element of `count` is further from 0 than the root of that times their root mean square.
fn standardized(call: &Call, count: Size, scale: usize, bias: Option<usize>) -> Bounds {
    let unit = Bounds::new(Range::within(call.count(count).range.hi.sqrt()), Scale::normal(1.0));
    let (scale, bias) = (call.bounds(scale), bias.map_or(Bounds::constant(0.0), |at| call.or_zero(at)));
    let gain = Some(scale.typical.peak / call.float("epsilon", 1e-5).sqrt());
    Bounds { work: Work { gain, ..Work::default() }, ..unit.times(scale).plus(bias).shuffled() }
}

/// The results after the first are statistics.
pub fn layer_norm(call: &Call) -> Bounds {
    if call.result > 0 {
        return Bounds::unbounded(call.bounds(0).typical);
    }
    standardized(call, call.size_from(0, call.int("axis", -1)), 1, Some(2))
}

/// The results after the first are statistics, and the sum that is normalized.
pub fn skip_layer_norm(call: &Call, bias: Option<usize>) -> Bounds {
    if call.result > 0 {
        return Bounds::unbounded(call.bounds(0).plus(call.bounds(1)).typical);
    }
    standardized(call, call.size(0, -1), 2, bias)
}

/// The last result is the sum of the embeddings.
pub fn embed_layer_norm(call: &Call) -> Bounds {
    let embedded = call.bounds(2).plus(call.bounds(3)).plus(call.or_zero(4));
    if call.result > 0 {
        return Bounds::unbounded(embedded.typical);
    }
    let hidden = call.size(2, -1);
    let squares = embedded.powf(2.0).summed(call.count(hidden));
    Bounds {
        work: Work { peak: squares.typical.peak, ..Work::default() },
        ..standardized(call, hidden, 5, Some(6))
    }
}

/// Each sample is normalized in groups of its elements from this axis on.
pub fn group_norm(call: &Call, axis: i64) -> Bounds {
    standardized(call, call.size_from(0, axis), 1, Some(2))
}

pub fn batch_norm(call: &Call) -> Bounds {
    let (x, scale, bias) = (call.bounds(0), call.bounds(1), call.bounds(2));
    if call.result > 0 || call.int("training_mode", 0) == 1 {
        let work = Work { peak: f64::INFINITY, ..Work::default() };
        return Bounds { work, ..Bounds::unbounded(Scale::normal(1.0)) };
    }
    let variance = call.bounds(4).plus(Bounds::constant(call.float("epsilon", 1e-5)));
    let centred = x.plus(call.bounds(3).negated());
    let range = centred.range * variance.powf(-0.5).range * scale.range + bias.range;
    let ratio = x.typical.rms / variance.typical.rms.sqrt();
    let unit = Scale::normal(if ratio < TRAINED_SLACK { 1.0 } else { ratio });
    let typical = Bounds::unbounded(unit).times(scale).plus(bias).typical;
    // A variance whose inverse overflows is one that vanishes.
    let offset = call.bounds(3).typical.rms / variance.typical.rms.sqrt();
    let gain = Some(scale.typical.peak / variance.typical.least.sqrt());
    Bounds {
        work: Work { terms: None, peak: variance.powf(-1.0).typical.peak, offset, gain },
        ..Bounds::new(range, typical)
    }
}
