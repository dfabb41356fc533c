//! The formulas of a size that exporters fold into constants: finding one, and writing it as nodes.

use super::{
    Tracker,
    ambiguity::TIED,
    counts::{Count, Source},
};
use crate::{
    ops::Op,
    rewrite::{editor::ValueKey, free::rewriter::Extent},
    tensor::DType,
};
use itertools::Itertools;
use std::f64::consts::{PI, TAU};

/// `coefficient` times the product of the terms.
pub(super) struct Formula {
    text: &'static str,
    coefficient: f64,
    terms: &'static [Term],
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    /// As in a mean or a variance.
    Plain,
    Root,
    /// Fits small sizes too often to mean anything there.
    Rare,
}

#[derive(Clone, Copy)]
enum Term {
    /// `n` plus this number.
    Times(i64),
    Over(i64),
    TimesRoot(i64),
    OverRoot(i64),
    TimesLog,
    OverLog,
}
use Term::{Over, OverLog, OverRoot, Times, TimesLog, TimesRoot};

const fn formula(kind: Kind, text: &'static str, coefficient: f64, terms: &'static [Term]) -> Formula {
    Formula { text, coefficient, terms, kind }
}

static FORMULAS: &[Formula] = &[
    formula(Kind::Plain, "n", 1.0, &[Times(0)]),
    formula(Kind::Plain, "1 / n", 1.0, &[Over(0)]),
    formula(Kind::Plain, "n - 1", 1.0, &[Times(-1)]),
    formula(Kind::Plain, "1 / (n - 1)", 1.0, &[Over(-1)]),
    formula(Kind::Plain, "n / (n - 1)", 1.0, &[Times(0), Over(-1)]),
    formula(Kind::Plain, "(n - 1) / n", 1.0, &[Times(-1), Over(0)]),
    formula(Kind::Root, "sqrt(n)", 1.0, &[TimesRoot(0)]),
    formula(Kind::Root, "1 / sqrt(n)", 1.0, &[OverRoot(0)]),
    formula(Kind::Root, "sqrt(n - 1)", 1.0, &[TimesRoot(-1)]),
    formula(Kind::Root, "1 / sqrt(n - 1)", 1.0, &[OverRoot(-1)]),
    formula(Kind::Root, "sqrt(n / (n - 1))", 1.0, &[TimesRoot(0), OverRoot(-1)]),
    formula(Kind::Root, "log(n)", 1.0, &[TimesLog]),
    formula(Kind::Root, "1 / log(n)", 1.0, &[OverLog]),
    formula(Kind::Rare, "n + 1", 1.0, &[Times(1)]),
    formula(Kind::Rare, "1 / (n + 1)", 1.0, &[Over(1)]),
    formula(Kind::Rare, "n / 2", 0.5, &[Times(0)]),
    formula(Kind::Rare, "(n - 1) / 2", 0.5, &[Times(-1)]),
    formula(Kind::Rare, "2 / n", 2.0, &[Over(0)]),
    formula(Kind::Rare, "2 / (n - 1)", 2.0, &[Over(-1)]),
    formula(Kind::Rare, "2 * n", 2.0, &[Times(0)]),
    formula(Kind::Rare, "1 / (2 * n)", 0.5, &[Over(0)]),
    formula(Kind::Rare, "n * n", 1.0, &[Times(0), Times(0)]),
    formula(Kind::Rare, "1 / (n * n)", 1.0, &[Over(0), Over(0)]),
    formula(Kind::Rare, "n * (n - 1)", 1.0, &[Times(0), Times(-1)]),
    formula(Kind::Rare, "1 / (n * (n - 1))", 1.0, &[Over(0), Over(-1)]),
    formula(Kind::Rare, "n * (n - 1) / 2", 0.5, &[Times(0), Times(-1)]),
    formula(Kind::Rare, "n * (n + 1) / 2", 0.5, &[Times(0), Times(1)]),
    formula(Kind::Rare, "sqrt(2 / n)", std::f64::consts::SQRT_2, &[OverRoot(0)]),
    formula(Kind::Rare, "pi / n", PI, &[Over(0)]),
    formula(Kind::Rare, "2 * pi / n", TAU, &[Over(0)]),
];

/// The least size for which a rare formula counts.
const RARE_FROM: i64 = 8;

/// A constant that is a formula of a count.
#[derive(Clone)]
pub(super) struct Fit {
    pub formula: &'static Formula,
    pub count: Count,
    /// With its sign.
    constant: f64,
    /// Another axis of the same size fits as well.
    pub is_tied: bool,
}

impl Formula {
    fn at(&self, size: i64) -> f64 {
        let n = size as f64;
        let term = |term: &Term| match *term {
            Times(offset) => n + offset as f64,
            Over(offset) => 1.0 / (n + offset as f64),
            TimesRoot(offset) => (n + offset as f64).sqrt(),
            OverRoot(offset) => 1.0 / (n + offset as f64).sqrt(),
            TimesLog => n.ln(),
            OverLog => 1.0 / n.ln(),
        };
        self.coefficient * self.terms.iter().map(term).product::<f64>()
    }

    fn is_polynomial(&self) -> bool {
        self.terms.iter().all(|term| matches!(term, Times(_)))
    }

    /// How far a constant is from the formula, relative to that, if it is near enough for its dtype.
    fn error(&self, constant: f64, dtype: DType, count: &Count) -> Option<f64> {
        let is_likely = match self.kind {
            Kind::Plain => true,
            _ if count.fixed > 1 && count.source != Source::Reduced => false,
            Kind::Root => true,
            Kind::Rare => count.size >= RARE_FROM,
        };
        if !is_likely {
            return None;
        }
        let (constant, exact) = (constant.abs(), self.at(count.size));
        if !dtype.is_float() {
            return (self.is_polynomial() && exact.floor() == constant).then_some(0.0);
        }
        let error = (constant / exact - 1.0).abs();
        // The slack is for an epsilon that was added, or a number that was written with five digits.
        let is_near = error < 1e-4 && constant.fract() != 0.0;
        (is_near || dtype.round(exact) == Some(constant)).then_some(error)
    }
}

/// The likeliest formula for a constant, among those that `is_wanted` accepts.
/// Of two axes that fit alike, the one with the number `axis` is taken.
pub(super) fn best_fit(
    constant: f64,
    dtype: DType,
    counts: &[Count],
    axis: Option<usize>,
    is_wanted: impl Fn(&Formula, &Count) -> bool,
) -> Option<Fit> {
    let fits = counts.iter().cartesian_product(FORMULAS).filter(|(count, formula)| {
        formula.error(constant, dtype, count).is_some() && is_wanted(formula, count)
    });
    let best = fits.min_set_by_key(|(count, formula)| {
        let is_elsewhere = axis.is_some_and(|axis| count.axes.iter().any(|own| own.1 != axis));
        let error = formula.error(constant, dtype, count).map(|error| (error * 1e6) as u64);
        (formula.kind == Kind::Rare, count.source, formula.kind, count.fixed > 1, is_elsewhere, error)
    });
    let &(count, formula) = best.first()?;
    let is_tied = best.iter().any(|(other, _)| {
        let is_comparable = other.source == Source::Input || other.axes[0].0 == count.axes[0].0;
        other.size == count.size && other.axes != count.axes && is_comparable
    });
    Some(Fit { formula, count: count.clone(), constant, is_tied })
}

impl Tracker<'_, '_> {
    pub(super) fn describe_fit(&self, fit: &Fit) -> String {
        let text = fit.formula.text;
        self.describe(&if fit.constant < 0.0 { format!("-({text})") } else { text.to_owned() }, &fit.count)
    }

    /// Why a fit cannot be written as nodes, if it cannot.
    pub(super) fn hindrance(&self, fit: &Fit) -> Option<&'static str> {
        if fit.is_tied {
            Some(TIED)
        } else if !self.can_compute(&fit.count) {
            Some("that size cannot be read inside this subgraph or function")
        } else {
            None
        }
    }

    /// The formula as an integer. It must be a polynomial.
    pub(super) fn integer(&mut self, fit: &Fit) -> Extent {
        let n = self.compute(&fit.count);
        let mut product = Extent::fixed(if fit.constant < 0.0 { -1 } else { 1 });
        for term in fit.formula.terms {
            if let Times(offset) = *term {
                product = product.times(&self.rewriter.plus(n.clone(), offset));
            }
        }
        if fit.formula.coefficient < 1.0 {
            self.rewriter.divided(product, &Extent::fixed(2))
        } else {
            product.times(&Extent::fixed(fit.formula.coefficient as i64))
        }
    }

    /// The formula as a list of one float. At the old size it is the constant, with the same rounding.
    pub(super) fn float(&mut self, fit: &Fit, dtype: DType) -> Option<ValueKey> {
        let wide = if dtype == DType::Float64 { dtype } else { DType::Float32 };
        let n = self.compute(&fit.count);
        let is_exact = fit.formula.is_polynomial() && fit.formula.at(fit.count.size) == fit.constant.abs();
        let first = if is_exact { fit.formula.coefficient.copysign(fit.constant) } else { fit.constant };
        let mut product = self.rewriter.float(first, wide)?;
        for &term in fit.formula.terms {
            let offset = match term {
                Times(offset) | Over(offset) | TimesRoot(offset) | OverRoot(offset) => offset,
                TimesLog | OverLog => 0,
            };
            let now = self.rewriter.plus(n.clone(), offset);
            let now = self.rewriter.list(&[now]);
            let mut factor = self.rewriter.cast(now, wide);
            if !is_exact {
                // The ratio to the old value of the term, which is exactly 1 at the old size.
                let mut old = self.rewriter.float(fit.count.size as f64 + offset as f64, wide)?;
                if let TimesLog | OverLog = term {
                    factor = self.rewriter.add(Op::Log, &[factor]);
                    old = self.rewriter.add(Op::Log, &[old]);
                }
                factor = self.rewriter.add(Op::Div, &[factor, old]);
            }
            if let TimesRoot(_) | OverRoot(_) = term {
                factor = self.rewriter.add(Op::Sqrt, &[factor]);
            }
            let op = if let Times(_) | TimesRoot(_) | TimesLog = term { Op::Mul } else { Op::Div };
            product = self.rewriter.add(op, &[product, factor]);
        }
        Some(if wide == dtype { product } else { self.rewriter.cast(product, dtype) })
    }
}
