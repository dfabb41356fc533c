//! Einstein summation. Axes with one label broadcast between operands, as they do in NumPy and
//! ONNX Runtime, but must be equal within one operand.

use crate::ops::prelude::*;
use itertools::Itertools;
use std::collections::BTreeMap;

operators![
    Einsum = since(12, einsum)
        .batching(Batching::Lanes(batching::einsum))
        .bounds(bounds::einsum)
        .sensitivity(Sensitivity::Product)
        .evaluation(evaluate::products::einsum)
        .forms(&lowerings::EINSUM)
        .load_check(cpu::math::load_einsum)
        .run_check(cpu::math::run_einsum),
];

/// The label that stands for `...`. It sorts before all letters.
pub const ELLIPSIS: u8 = b'.';

type Term = Vec<u8>;
/// The sizes of each label: one for a letter, and any number for the ellipsis.
type Axes = BTreeMap<u8, Shape>;

fn einsum(node: &Node) -> Outputs {
    let (terms, result) = parse(node.needs("equation", Node::text)?)?;
    if terms.len() != node.input_count() {
        let message = format!("has {} inputs for an equation with {}", node.input_count(), terms.len());
        return fail(Code::BadArity, message);
    }
    let (mut axes, mut ellipsis_is_open) = (Axes::new(), false);
    for (input, term) in terms.iter().enumerate() {
        ellipsis_is_open |= term.contains(&ELLIPSIS) && node.tensor(input).rank().is_none();
        for (label, sizes) in operand_axes(node, input, term)? {
            let earlier = axes.entry(label).or_default();
            *earlier = node.broadcast(earlier, &sizes).or_else(|_| {
                let (label, a, b) = (name(label), earlier.iter().format(", "), sizes.iter().format(", "));
                fail(Code::ShapeMismatch, format!("gets both {a} and {b} for `{label}`"))
            })?;
        }
    }
    if ellipsis_is_open {
        node.performs(|| Size::Unknown);
    } else if terms.len() > 1 {
        node.performs(|| work(&terms, &result, &axes));
    }
    if ellipsis_is_open && result.contains(&ELLIPSIS) {
        return unknown("an input has an unknown rank");
    }
    one(Tensor::new(result.iter().filter_map(|label| axes.get(label)).flatten().copied()))
}

fn name(label: u8) -> String {
    if label == ELLIPSIS { "...".into() } else { char::from(label).into() }
}

/// The terms of the inputs, and that of the output.
pub fn parse(equation: &str) -> Checked<(Vec<Term>, Term)> {
    let bad = |why: String| fail(Code::BadAttribute, format!("has the equation \"{equation}\", {why}"));
    let text = equation.replace(' ', "");
    let (left, right) = text.split_once("->").map_or((&*text, None), |(left, right)| (left, Some(right)));
    let terms: Option<Vec<Term>> = left.split(',').map(parse_term).collect();
    let (Some(terms), Some(explicit)) = (terms, parse_term(right.unwrap_or_default())) else {
        return bad("in which a term is not letters with at most one `...`".into());
    };
    let uses = terms.iter().flatten().copied().counts();
    if let Some(&label) = explicit.iter().duplicates().next() {
        return bad(format!("whose output repeats `{}`", name(label)));
    }
    if let Some(&label) = explicit.iter().find(|&label| *label != ELLIPSIS && !uses.contains_key(label)) {
        return bad(format!("in which no input has `{}`", name(label)));
    }
    let implicit = uses.iter().filter(|&(&label, &count)| count == 1 || label == ELLIPSIS).map(|x| *x.0);
    Ok((terms, if right.is_some() { explicit } else { implicit.sorted().collect() }))
}

fn parse_term(text: &str) -> Option<Term> {
    let is_letters = text.replacen("...", "", 1).bytes().all(|label| label.is_ascii_alphabetic());
    is_letters.then(|| text.replace("...", ".").into_bytes())
}

fn operand_axes(node: &Node, input: usize, term: &[u8]) -> Checked<Axes> {
    let letters = term.iter().filter(|&&label| label != ELLIPSIS).count();
    let shape = match node.tensor(input).rank() {
        Some(_) if letters < term.len() => node.shape_from(input, letters)?.into(),
        _ => node.shape_of(input, letters)?,
    };
    let (mut axes, mut rest) = (Axes::new(), shape.iter().copied());
    for &label in term {
        let count = if label == ELLIPSIS { shape.len() - letters } else { 1 };
        let mut sizes: Shape = rest.by_ref().take(count).collect();
        if let Some(earlier) = axes.get(&label) {
            sizes[0] = node.same(earlier[0], sizes[0], "sizes along a diagonal")?;
        }
        axes.insert(label, sizes);
    }
    Ok(axes)
}

/// The multiply-accumulates of contracting the operands in pairs, from left to right.
fn work(terms: &[Term], result: &[u8], axes: &Axes) -> Size {
    let spans: Vec<_> = (axes.iter())
        .filter_map(|(label, sizes)| {
            let first = terms.iter().position(|term| term.contains(label))?;
            let last = terms.iter().rposition(|term| term.contains(label))?;
            let last = if result.contains(label) { terms.len() } else { last };
            // A label that one operand has to itself is summed out before any product.
            (first < last).then(|| (first..=last, sizes.iter().product::<Size>()))
        })
        .collect();
    let step = |at| spans.iter().filter(|(span, _)| span.contains(&at)).map(|span| span.1).product::<Size>();
    (1..terms.len()).map(step).sum()
}
