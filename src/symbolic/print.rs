//! Formulas as Python text, arranged to be short: remainders and products are put back together.

use super::{
    atom::{Atom, AtomKind, Extremum},
    cond::{Cond, CondKind, Connective},
    interval::Interval,
    memo::memoized,
    ranges::Ranges,
    size::Size,
    term::Term,
};
use itertools::Itertools;
use std::fmt;

/// Python's operator precedence, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    Conditional,
    Or,
    And,
    Comparison,
    Sum,
    Quotient,
    Product,
    Atom,
}

/// An expression, with the precedence of its outermost operator.
struct Text(String, Precedence);

impl Text {
    /// The text, in parentheses unless it binds at least as tightly as `needed`.
    fn at(self, needed: Precedence) -> String {
        if self.1 >= needed { self.0 } else { format!("({})", self.0) }
    }
}

/// An integer multiple of some factors.
struct Summand {
    times: i128,
    factors: Vec<Text>,
}

impl Summand {
    fn of(term: &Term) -> Self {
        Self {
            times: term.coefficient.into(),
            factors: term.product.atoms().iter().map(|&a| atom(a)).collect(),
        }
    }

    /// The text without the sign.
    fn magnitude(mut self) -> Text {
        if self.times.abs() != 1 || self.factors.is_empty() {
            self.factors.insert(0, Text(self.times.abs().to_string(), Precedence::Atom));
        }
        if self.factors.len() == 1 {
            return self.factors.remove(0);
        }
        let factors = self.factors.into_iter().map(|factor| factor.at(Precedence::Product));
        Text(factors.reduce(|text, factor| text + "*" + &factor).unwrap_or_default(), Precedence::Product)
    }
}

fn size(size: Size) -> Text {
    if !size.is_known() {
        return Text("?".into(), Precedence::Atom);
    }
    if let Some(only) = size.as_atom() {
        return atom(only);
    }
    // `(h + 1) // 2 - 1` reads better as `(h - 1) // 2`.
    if size.constant() != 0
        && let Some(atom) = size.with_constant(0).as_atom()
        && let AtomKind::Quotient(a, d @ Size::Int(_)) = atom.get()
        && a.constant() != 0
        && let folded @ Size::Formula(_) = a + d * size.constant()
    {
        return quotient(folded, "//", d);
    }
    sum(summands(size))
}

fn summands(mut size: Size) -> Vec<Summand> {
    let mut summands = Vec::new();
    while let Some((summand, rest)) = take_remainder(size) {
        summands.push(summand);
        size = rest;
    }
    match factorize(size) {
        Some(product) => summands.push(product),
        None => summands.extend(size.all_terms().iter().map(Summand::of)),
    }
    summands
}

/// Finds `k*(a - d*(a // d))` in a sum, and returns it as `k*(a % d)` with what is left.
fn take_remainder(whole: Size) -> Option<(Summand, Size)> {
    whole.atoms().find_map(|atom| {
        let AtomKind::Quotient(a, d) = atom.get() else { return None };
        if !whole.has_several_terms() && a.as_int().is_none() {
            return None;
        }
        let times = (-whole.split_on(atom).0).exact_div(d)?.as_int()?;
        let rest = whole.minus_multiple(a.minus_multiple(atom.into(), d), times.into());
        let shorter = rest.is_known()
            && rest.terms().len() + 1 < whole.terms().len() + usize::from(a.as_int().is_some());
        shorter.then(|| (Summand { times: times.into(), factors: vec![quotient(a, "%", d)] }, rest))
    })
}

/// Writes a sum of several terms as a product, if it is one.
fn factorize(whole: Size) -> Option<Summand> {
    if !whole.has_several_terms() || !whole.terms()[0].product.has_several() {
        return None;
    }
    let shared = Size::common_factor(&whole.all_terms())?;
    let mut product = Summand::of(&shared);
    let mut rest = whole.exact_div(shared.into())?;
    while let Some((factor, other)) = split_product(rest) {
        product.factors.push(size(factor));
        rest = other;
    }
    if product.factors.is_empty() {
        return None;
    }
    product.factors.push(size(rest));
    Some(product)
}

/// If `whole` is `(k*x + a) * other` for an atom `x`, then `x`'s factor is a multiple of `other`.
fn split_product(whole: Size) -> Option<(Size, Size)> {
    let leading = *whole.terms().first().filter(|term| term.product.has_several())?;
    leading.product.atoms().iter().find_map(|&atom| {
        let factor = whole.split_on(atom).0;
        let other = factor.exact_div(Size::common_factor(&factor.all_terms())?.coefficient.into())?;
        Some((whole.exact_div(other)?, other))
    })
}

fn sum(mut summands: Vec<Summand>) -> Text {
    summands.sort_by_key(|summand| summand.times < 0);
    if summands.len() == 1 && summands[0].times > 0 {
        return summands.remove(0).magnitude();
    }
    let mut text = String::new();
    for summand in summands {
        let (sign, needed) = match (text.is_empty(), summand.times < 0) {
            (true, false) => ("", Precedence::Quotient),
            (true, true) => ("-", Precedence::Product),
            (false, false) => (" + ", Precedence::Quotient),
            (false, true) => (" - ", Precedence::Quotient),
        };
        text = text + sign + &summand.magnitude().at(needed);
    }
    if text.is_empty() { Text("0".into(), Precedence::Atom) } else { Text(text, Precedence::Sum) }
}

fn quotient(a: Size, operator: &str, b: Size) -> Text {
    let (a, b) = (size(a).at(Precedence::Product), size(b).at(Precedence::Atom));
    Text([&a, operator, &b].join(" "), Precedence::Quotient)
}

fn atom(atom: Atom) -> Text {
    match atom.get() {
        AtomKind::Symbol(symbol) => Text(symbol.name().into(), Precedence::Atom),
        AtomKind::Quotient(a, b) => quotient(a, "//", b),
        AtomKind::Extreme(extremum, operands) => {
            let name = if extremum == Extremum::Min { "min" } else { "max" };
            Text(format!("{name}({})", operands.iter().join(", ")), Precedence::Atom)
        }
        AtomKind::Conditional(when, a, b) => {
            let (a, when) = (size(a).at(Precedence::Or), cond(when).0);
            Text(format!("{a} if {when} else {b}"), Precedence::Conditional)
        }
    }
}

fn cond(whole: Cond) -> Text {
    match (whole, whole.kind()) {
        (_, Some(CondKind::Within(form, values))) => within(form, &values),
        (_, Some(CondKind::Joined(connective, parts))) => {
            joined(connective, parts.iter().map(|&p| cond(p)).collect())
        }
        (Cond::True, _) => Text("True".into(), Precedence::Atom),
        (Cond::False, _) => Text("False".into(), Precedence::Atom),
        _ => Text("?".into(), Precedence::Atom),
    }
}

fn joined(connective: Connective, mut parts: Vec<Text>) -> Text {
    let (word, precedence) =
        if connective == Connective::And { (" and ", Precedence::And) } else { (" or ", Precedence::Or) };
    if parts.len() == 1 {
        return parts.remove(0);
    }
    // An `and` inside an `or` gets parentheses too: few readers know which binds tighter.
    let part = |text: Text| if text.1 == precedence { text.0 } else { text.at(Precedence::Comparison) };
    Text(parts.into_iter().map(part).join(word), precedence)
}

fn within(form: Size, values: &Ranges) -> Text {
    let bounds = form.bounds();
    let excluded = values.complement().clip(bounds);
    if values.parts().len() > 1 && excluded.parts().iter().all(|part| part.lo == part.hi) {
        return joined(
            Connective::And,
            excluded.parts().iter().map(|part| compare(form, "!=", part.lo)).collect(),
        );
    }
    let part = |&Interval { lo, hi }: &Interval| match (lo == bounds.lo, hi == bounds.hi) {
        _ if lo == hi => compare(form, "==", lo),
        (true, _) => compare(form, "<=", hi),
        (_, true) => compare(form, ">=", lo),
        _ => Text(format!("{lo} <= {} <= {hi}", size(form).at(Precedence::Sum)), Precedence::Comparison),
    };
    joined(Connective::Or, values.clip(bounds).parts().iter().map(part).collect())
}

/// `form operator value`, with negative terms moved to the right.
fn compare(form: Size, operator: &str, mut value: i128) -> Text {
    let (mut left, mut right) = (Vec::new(), Vec::new());
    for summand in summands(form) {
        match summand.times {
            _ if summand.factors.is_empty() => value -= summand.times,
            0.. => left.push(summand),
            _ => right.push(Summand { times: -summand.times, ..summand }),
        }
    }
    let mut operator = operator;
    if left.is_empty() {
        (left, right, value) = (right, left, -value);
        operator = match operator {
            "<=" => ">=",
            ">=" => "<=",
            symmetric => symmetric,
        };
    }
    if value != 0 {
        right.push(Summand { times: value, factors: Vec::new() });
    }
    let (left, right) = (sum(left).at(Precedence::Sum), sum(right).at(Precedence::Sum));
    Text([&left, operator, &right].join(" "), Precedence::Comparison)
}

impl Size {
    /// Lends the size's text, which is memoized: a report repeats a few formulas thousands of times.
    pub fn with_text<T>(self, look: impl FnOnce(&str) -> T) -> T {
        match self.as_symbol() {
            Some(symbol) => look(symbol.name()),
            None => look(&memoized(|memos| &mut memos.texts, self, || size(self).0.into())),
        }
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Int(value) => value.fmt(f),
            Self::Formula(_) => self.with_text(|text| f.pad(text)),
            Self::Unknown => f.pad("?"),
        }
    }
}

impl fmt::Display for Cond {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&cond(*self).0)
    }
}

impl fmt::Debug for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Debug for Cond {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
