//! Division and remainder, with Python's rounding.
//!
//! In a quotient by a constant `d`, the numerator's first coefficient is positive, its constant
//! is in `0..d`, no coefficient is a multiple of `d` and together they share no factor with it.

use super::{
    atom::{AtomKind, Atoms, Product},
    memo::memoized,
    size::{MAX_WEIGHT, Size},
    term::{Sum, Term, Terms, scale_of},
};
use num_integer::Integer;

impl Size {
    /// `self // divisor`. The caller sees to it that the divisor is not 0.
    pub fn floor_div(self, divisor: impl Into<Self>) -> Self {
        match (self, divisor.into()) {
            (Self::Unknown, _) | (_, Self::Unknown | Self::ZERO) => Self::Unknown,
            (_, Self::ONE) => self,
            (Self::Int(a), Self::Int(b)) => {
                let quotient = Integer::div_floor(&i128::from(a), &i128::from(b));
                quotient.try_into().map_or(Self::Unknown, Self::Int)
            }
            (_, Self::Int(d)) if d < 0 => (-self).floor_div(-Self::Int(d)),
            (_, divisor @ Self::Int(d)) => {
                memoized(|memos| &mut memos.quotients, (self, divisor), || by_constant(self, d))
            }
            (_, divisor) => {
                memoized(|memos| &mut memos.quotients, (self, divisor), || by_formula(self, divisor))
            }
        }
    }

    /// The quotient rounded up.
    pub fn ceil_div(self, divisor: impl Into<Self>) -> Self {
        let divisor = divisor.into();
        if let (Self::Int(a), Self::Int(b)) = (self, divisor)
            && b != 0
        {
            let quotient = Integer::div_ceil(&i128::from(a), &i128::from(b));
            return quotient.try_into().map_or(Self::Unknown, Self::Int);
        }
        match self.exact_div(divisor) {
            Some(quotient) => quotient,
            None if divisor.bounds().lo > 0 => (self - 1).floor_div(divisor) + 1,
            None => -(-self).floor_div(divisor),
        }
    }

    /// The quotient rounded towards 0, as in C.
    pub fn truncating_div(self, divisor: impl Into<Self>) -> Self {
        let divisor = divisor.into();
        let positive = self.at_least(0).and(divisor.at_least(0));
        let same_sign = positive.or(self.at_most(0).and(divisor.at_most(0)));
        same_sign.select(self.floor_div(divisor), self.ceil_div(divisor))
    }

    /// `self % divisor`, which has the divisor's sign.
    pub fn modulo(self, divisor: impl Into<Self>) -> Self {
        let divisor = divisor.into();
        let quotient = self.floor_div(divisor);
        if quotient.is_known() { self.minus_multiple(quotient, divisor) } else { Self::Unknown }
    }

    /// `self - times*unit`.
    pub(super) fn minus_multiple(self, times: Self, unit: Self) -> Self {
        match unit.as_int().and_then(i64::checked_neg) {
            Some(negated) => self.plus_product(times, negated.into()),
            None => self - unit * times,
        }
    }

    /// The `q` with `self == q * divisor` as polynomials, found by long division.
    pub fn exact_div(self, divisor: Self) -> Option<Self> {
        if let (Self::Int(a), Self::Int(b)) = (self, divisor) {
            return (a.checked_rem(b)? == 0).then(|| Self::Int(a / b));
        }
        let leading = *divisor.all_terms().first()?;
        let (mut rest, mut quotient) = (self, Self::ZERO);
        for _ in 0..MAX_WEIGHT {
            let Some(&term) = rest.all_terms().first() else {
                return (rest.is_known() && quotient.is_known()).then_some(quotient);
            };
            let step = Self::from(term.divided_by(&leading)?);
            (rest, quotient) = (rest - step * divisor, quotient + step);
        }
        None
    }

    /// The greatest term that divides every term, the constant included. It is positive.
    pub(super) fn common_factor(terms: &[Term]) -> Option<Term> {
        let mut divisor = 0u64;
        let mut shared: Option<Atoms> = None;
        for term in terms {
            divisor = divisor.gcd(&term.coefficient.unsigned_abs());
            let mut unmatched = term.product.atoms();
            shared.get_or_insert_with(|| term.product.atoms()).retain(|atom| {
                let at = unmatched.iter().position(|other| other == atom);
                at.map(|at| unmatched.remove(at)).is_some()
            });
        }
        Some(Term { product: Product::of(shared?), coefficient: divisor.try_into().ok()? })
    }
}

impl Term {
    fn divided_by(self, divisor: &Self) -> Option<Self> {
        let product = self.product.over(divisor.product)?;
        let exact = self.coefficient.checked_rem(divisor.coefficient)? == 0;
        exact.then(|| Self { product, coefficient: self.coefficient / divisor.coefficient })
    }
}

/// `numerator // d` for `d >= 2`. Terms that are multiples of `d` move out of the quotient.
fn by_constant(numerator: Size, d: i64) -> Size {
    let (mut whole, mut rest) = (Terms::new(), Terms::new());
    for term in numerator.terms() {
        match term.coefficient % d {
            0 => whole.push(term.with(term.coefficient / d)),
            _ => rest.push(term),
        }
    }
    let (carried, constant) = numerator.constant().div_mod_floor(&d);
    let whole = Size::from_terms(whole, carried);
    if rest.is_empty() { whole } else { whole + reduced(rest, constant, d) }
}

/// `(terms + constant) // d`, once the multiples of `d` have been taken out.
fn reduced(terms: Terms, constant: i64, d: i64) -> Size {
    let shared = terms.iter().fold(d, |shared, term| shared.gcd(&term.coefficient));
    if shared > 1 {
        let smaller = terms.iter().map(|term| term.with(term.coefficient / shared)).collect();
        return Size::from_terms(smaller, constant / shared).floor_div(d / shared);
    }
    let numerator = Size::from_terms(terms, constant);
    if numerator.terms().first().is_none_or(|first| first.coefficient < 0) {
        return -(-numerator + (d - 1)).floor_div(d);
    }
    if let Some(value) = numerator.bounds().floor_div(d.into()).as_point() {
        return value.into();
    }
    unnested(numerator, d).unwrap_or_else(|| AtomKind::Quotient(numerator, d.into()).into())
}

/// `(a // b + rest) // d` is `(a + b*rest) // (b*d)`.
fn unnested(numerator: Size, d: i64) -> Option<Size> {
    numerator.terms().iter().find_map(|term| {
        let AtomKind::Quotient(a, Size::Int(b)) = term.as_linear()?.get() else { return None };
        let a = match term.coefficient {
            1 => a,
            -1 => -a + (b - 1),
            _ => return None,
        };
        let rest = numerator - Size::from(*term);
        Some((a + rest * b).floor_div(b.checked_mul(d)?)).filter(|size| size.is_known())
    })
}

/// `numerator // divisor`, with common factors cancelled.
fn by_formula(numerator: Size, divisor: Size) -> Size {
    if let Some(quotient) = numerator.exact_div(divisor) {
        return quotient;
    }
    let shared = Size::common_factor(&[numerator.all_terms(), divisor.all_terms()].concat());
    let shared = shared.map(Size::from).filter(|&shared| shared != Size::ONE);
    if let Some((Some(a), Some(b))) = shared.map(|f| (numerator.exact_div(f), divisor.exact_div(f))) {
        return a.floor_div(b);
    }
    // In `a*f // (3*f)`, the shared factor `f` may be a whole sum.
    let (form, scale, offset) = divisor.as_scaled_form();
    if scale.abs() > 1
        && offset % scale == 0
        && let Some(quotient) = numerator.exact_div(form + offset / scale)
    {
        return quotient.floor_div(scale);
    }
    if numerator.bounds().lo >= 0 && (divisor - numerator).bounds().lo > 0 {
        return Size::ZERO;
    }
    AtomKind::Quotient(numerator, divisor).into()
}

impl Size {
    /// `(form, scale, offset)` such that a formula is `scale*form + offset`. The form has no
    /// constant, coprime coefficients and a positive first one, so facts can be keyed by it.
    pub(super) fn as_scaled_form(self) -> (Self, i64, i64) {
        match self {
            Self::Formula(sum) if sum.is_unscaled => (self.with_constant(0), 1, sum.constant),
            Self::Formula(sum) => {
                let (terms, scale) = self.unscaled_terms();
                (Self::from_normal_terms(&terms, 0), scale, sum.constant)
            }
            _ => (self, 1, 0),
        }
    }

    /// [`Self::as_scaled_form`] without interning. `None` if the form is not in the arena, and so has no facts.
    pub(super) fn as_existing_form(self) -> Option<(Self, i64, i64)> {
        let Self::Formula(Sum { is_unscaled: false, .. }) = self else { return Some(self.as_scaled_form()) };
        let (terms, scale) = self.unscaled_terms();
        Some((Self::existing(&terms)?, scale, self.constant()))
    }

    fn unscaled_terms(self) -> (Terms, i64) {
        let mut terms = self.terms();
        let scale = scale_of(&terms);
        for term in &mut terms {
            term.coefficient /= scale;
        }
        (terms, scale)
    }
}
