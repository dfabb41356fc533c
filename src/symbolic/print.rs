//! Formulas as Python text, arranged to be short: remainders and products are put back together.

use super::{
    atom::{Atom, AtomKind, Side},
    cond::{Cond, Joint, Logic},
    interval::Interval,
    memo::remembered,
    ranges::Ranges,
    size::Size,
    term::Term,
};
use itertools::Itertools;
use std::fmt;

/// How tightly text holds together, loosest first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Choice,
    Or,
    And,
    Comparison,
    Sum,
    Quotient,
    Product,
    Atom,
}

struct Text(String, Binding);

impl Text {
    /// The text for a place that needs at least this binding.
    fn at(self, needed: Binding) -> String {
        if self.1 >= needed { self.0 } else { format!("({})", self.0) }
    }
}

/// An integer multiple of some factors.
struct Piece {
    times: i128,
    factors: Vec<Text>,
}

impl Piece {
    fn of(term: &Term) -> Self {
        Self {
            times: term.coefficient.into(),
            factors: term.product.atoms().iter().map(|&a| atom(a)).collect(),
        }
    }

    /// The text without the sign.
    fn magnitude(mut self) -> Text {
        if self.times.abs() != 1 || self.factors.is_empty() {
            self.factors.insert(0, Text(self.times.abs().to_string(), Binding::Atom));
        }
        if self.factors.len() == 1 {
            return self.factors.remove(0);
        }
        let factors = self.factors.into_iter().map(|factor| factor.at(Binding::Product));
        Text(factors.reduce(|text, factor| text + "*" + &factor).unwrap_or_default(), Binding::Product)
    }
}

fn size(size: Size) -> Text {
    if !size.is_known() {
        return Text("?".into(), Binding::Atom);
    }
    if let Some(only) = size.as_atom() {
        return atom(only);
    }
    // `(h + 1) // 2 - 1` reads better as `(h - 1) // 2`.
    if let (Some(atom), true) = (size.with_constant(0).as_atom(), size.constant() != 0)
        && let AtomKind::Quotient(a, d @ Size::Int(_)) = atom.get()
        && a.constant() != 0
        && let folded @ Size::Formula(_) = a + d * size.constant()
    {
        return quotient(folded, "//", d);
    }
    sum(pieces(size))
}

fn pieces(mut size: Size) -> Vec<Piece> {
    let mut pieces = Vec::new();
    while let Some((piece, rest)) = take_remainder(size) {
        pieces.push(piece);
        size = rest;
    }
    match factorize(size) {
        Some(product) => pieces.push(product),
        None => pieces.extend(size.all_terms().iter().map(Piece::of)),
    }
    pieces
}

/// Finds `k*(a - d*(a // d))` in a sum, and returns it as `k*(a % d)` with what is left.
fn take_remainder(whole: Size) -> Option<(Piece, Size)> {
    whole.atoms().find_map(|atom| {
        let AtomKind::Quotient(a, d) = atom.get() else { return None };
        if !whole.has_several_terms() && a.as_int().is_none() {
            return None;
        }
        let times = (-whole.split_on(atom).0).exact_div(d)?.as_int()?;
        let rest = whole.less_multiple(a.less_multiple(atom.into(), d), times.into());
        let shorter = rest.is_known()
            && rest.terms().len() + 1 < whole.terms().len() + usize::from(a.as_int().is_some());
        shorter.then(|| (Piece { times: times.into(), factors: vec![quotient(a, "%", d)] }, rest))
    })
}

/// Writes a sum of several terms as a product, if it is one.
fn factorize(whole: Size) -> Option<Piece> {
    if !whole.has_several_terms() || !whole.terms()[0].product.has_several() {
        return None;
    }
    let shared = Size::common_factor(&whole.all_terms())?;
    let mut product = Piece::of(&shared);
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

fn sum(mut pieces: Vec<Piece>) -> Text {
    pieces.sort_by_key(|piece| piece.times < 0);
    if pieces.len() == 1 && pieces[0].times > 0 {
        return pieces.remove(0).magnitude();
    }
    let mut text = String::new();
    for piece in pieces {
        let (sign, needed) = match (text.is_empty(), piece.times < 0) {
            (true, false) => ("", Binding::Quotient),
            (true, true) => ("-", Binding::Product),
            (false, false) => (" + ", Binding::Quotient),
            (false, true) => (" - ", Binding::Quotient),
        };
        text = text + sign + &piece.magnitude().at(needed);
    }
    if text.is_empty() { Text("0".into(), Binding::Atom) } else { Text(text, Binding::Sum) }
}

fn quotient(a: Size, operator: &str, b: Size) -> Text {
    let (a, b) = (size(a).at(Binding::Product), size(b).at(Binding::Atom));
    Text([&a, operator, &b].join(" "), Binding::Quotient)
}

fn atom(atom: Atom) -> Text {
    match atom.get() {
        AtomKind::Symbol(symbol) => Text(symbol.name().into(), Binding::Atom),
        AtomKind::Quotient(a, b) => quotient(a, "//", b),
        AtomKind::Extreme(side, operands) => {
            let name = if side == Side::Min { "min" } else { "max" };
            Text(format!("{name}({})", operands.iter().join(", ")), Binding::Atom)
        }
        AtomKind::Choice(when, a, b) => {
            let (a, when) = (size(a).at(Binding::Or), cond(when).0);
            Text(format!("{a} if {when} else {b}"), Binding::Choice)
        }
    }
}

fn cond(whole: Cond) -> Text {
    match (whole, whole.logic()) {
        (_, Some(Logic::Within(form, values))) => within(form, &values),
        (_, Some(Logic::Joined(joint, parts))) => joined(joint, parts.iter().map(|&p| cond(p)).collect()),
        (Cond::True, _) => Text("True".into(), Binding::Atom),
        (Cond::False, _) => Text("False".into(), Binding::Atom),
        _ => Text("?".into(), Binding::Atom),
    }
}

fn joined(joint: Joint, mut parts: Vec<Text>) -> Text {
    let (word, binding) = if joint == Joint::And { (" and ", Binding::And) } else { (" or ", Binding::Or) };
    if parts.len() == 1 {
        return parts.remove(0);
    }
    // An `and` inside an `or` gets parentheses too: few readers know which binds tighter.
    let part = |text: Text| if text.1 == binding { text.0 } else { text.at(Binding::Comparison) };
    Text(parts.into_iter().map(part).join(word), binding)
}

fn within(form: Size, values: &Ranges) -> Text {
    let bounds = form.bounds();
    let excluded = values.complement().clip(bounds);
    if values.parts().len() > 1 && excluded.parts().iter().all(|part| part.lo == part.hi) {
        return joined(
            Joint::And,
            excluded.parts().iter().map(|part| compare(form, "!=", part.lo)).collect(),
        );
    }
    let part = |&Interval { lo, hi }: &Interval| match (lo == bounds.lo, hi == bounds.hi) {
        _ if lo == hi => compare(form, "==", lo),
        (true, _) => compare(form, "<=", hi),
        (_, true) => compare(form, ">=", lo),
        _ => Text(format!("{lo} <= {} <= {hi}", size(form).at(Binding::Sum)), Binding::Comparison),
    };
    joined(Joint::Or, values.clip(bounds).parts().iter().map(part).collect())
}

/// `form operator value`, with negative terms moved to the right.
fn compare(form: Size, operator: &str, mut value: i128) -> Text {
    let (mut left, mut right) = (Vec::new(), Vec::new());
    for piece in pieces(form) {
        match piece.times {
            _ if piece.factors.is_empty() => value -= piece.times,
            0.. => left.push(piece),
            _ => right.push(Piece { times: -piece.times, ..piece }),
        }
    }
    let mut operator = operator;
    if left.is_empty() {
        (left, right, value) = (right, left, -value);
        operator = [("<=", ">="), (">=", "<=")]
            .iter()
            .find(|pair| pair.0 == operator)
            .map_or(operator, |pair| pair.1);
    }
    if value != 0 {
        right.push(Piece { times: value, factors: Vec::new() });
    }
    let (left, right) = (sum(left).at(Binding::Sum), sum(right).at(Binding::Sum));
    Text([&left, operator, &right].join(" "), Binding::Comparison)
}

impl Size {
    /// Lends its text, which is remembered: a report repeats a few formulas thousands of times.
    pub fn with_text<T>(self, look: impl FnOnce(&str) -> T) -> T {
        match self.as_symbol() {
            Some(symbol) => look(symbol.name()),
            None => look(&remembered(|memos| &mut memos.texts, self, || size(self).0.into())),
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
