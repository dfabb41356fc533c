//! A sum of floats, whose terms a runtime may add in any order.

use super::{epsilon, working};
use crate::tensor::{DType, array::Estimate};

pub struct Sum {
    dtype: DType,
    /// The terms added in order, rounded after each.
    rounded: f64,
    /// The same in float64.
    precise: f64,
    magnitude: f64,
    /// The terms that are not 0.
    terms: usize,
    /// The exponent of the greatest power of two that divides every term.
    finest: i32,
    inherited_error: f64,
}

impl Sum {
    pub fn new(dtype: DType) -> Self {
        let finest = f64::MAX_EXP;
        Self { dtype, rounded: 0.0, precise: 0.0, magnitude: 0.0, terms: 0, finest, inherited_error: 0.0 }
    }

    pub fn add(&mut self, Estimate { value, error }: Estimate) {
        self.inherited_error += error;
        if value == 0.0 {
            return;
        }
        self.rounded = working(self.rounded + value, self.dtype);
        self.precise += value;
        self.magnitude += value.abs();
        self.terms += 1;
        let bits = value.abs().to_bits();
        self.finest = self.finest.min((bits >> 52) as i32 - 1075 + bits.trailing_zeros().min(52) as i32);
    }

    /// Adds a product without rounding it, as a fused multiply-add does.
    pub fn add_product(&mut self, a: Estimate, b: Estimate) {
        self.add(product(a, b));
    }

    /// The sum is exact if no order needs rounding. Otherwise its error is what the order of the terms cost
    /// here, and several times what roundings cost that fall either way. `None` if it is not finite.
    pub fn total(&self) -> Option<Estimate> {
        if !working(2.0 * self.magnitude, self.dtype).is_finite() {
            return None;
        }
        let unit = epsilon(self.dtype);
        let needs_no_rounding = self.terms <= 1 || self.magnitude * unit < libm::ldexp(1.0, self.finest);
        if needs_no_rounding && self.inherited_error == 0.0 {
            return Some(self.rounded.into());
        }
        let roundings = (self.terms as f64).min(2.0 * (self.terms as f64).sqrt());
        let own = (self.rounded - self.precise).abs() + roundings * unit * self.magnitude;
        Some(Estimate { value: self.rounded, error: own + self.inherited_error })
    }
}

pub fn product(a: Estimate, b: Estimate) -> Estimate {
    let value = a.value * b.value;
    if a.error == 0.0 && b.error == 0.0 {
        return value.into();
    }
    Estimate { value, error: a.error * b.value.abs() + b.error * a.value.abs() + a.error * b.error }
}
