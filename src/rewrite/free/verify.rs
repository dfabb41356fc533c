//! Infers the new model, and holds it against what it should be. Nothing is written that fails here.

use super::batch::Expected;
use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    infer::{Inference, Source, ValueId},
    ops::Requirement,
    rewrite::{editor::Lineage, fragile},
    symbolic::{
        Cond, Size, Symbol,
        solve::{Answer, Solver},
    },
};
use itertools::Itertools;

/// What the solver may spend on one question.
const FUEL: usize = 20_000;
/// A requirement that has the batch, but is not plainly false, is tried at these.
const BATCHES: [i64; 5] = [1, 2, 3, 7, 64];

fn symbol(inference: &Inference, name: &str) -> Option<Symbol> {
    let inputs = inference.symbols.iter().filter(|info| matches!(info.source, Source::Input { .. }));
    inputs.map(|info| info.symbol).find(|symbol| symbol.name() == name)
}

fn undecided(node: Option<NodeId>, why: String) -> Diagnostic {
    Diagnostic::error(Code::CannotFree, format!("the rewritten model fails its own check: {why}")).at(node)
}

fn errors(new: &Inference, lineage: &[Lineage]) -> impl Iterator<Item = Diagnostic> {
    let errors = new.diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
    let fragile = fragile::among_walked(new).into_iter().unique().map(|node| {
        (
            Some(node),
            format!("a runtime may refuse the subgraphs of {} once it knows their shapes", new.op_type(node)),
        )
    });
    let errors = errors.map(|error| (error.node, error.message.clone()));
    errors.chain(fragile).map(|(node, why)| undecided(node.and_then(|node| lineage[node.index()].cause), why))
}

/// Whether two shapes differ in rank, or in a size that is a number or a multiple of `batch` in both.
fn differ(a: &[Size], b: &[Size], batch: Option<Symbol>) -> bool {
    let number = |size: &Size| size.evaluate(&|symbol| (Some(symbol) == batch).then_some(BATCHES[3]));
    a.len() != b.len() || a.iter().zip(b).any(|(a, b)| number(a).zip(number(b)).is_some_and(|(a, b)| a != b))
}

/// Checks that the new model has no errors, accepts every batch, and gives the expected shapes.
pub fn batch(new: &Inference, lineage: &[Lineage], name: &str, expected: &[Expected]) -> Vec<Diagnostic> {
    let Some(batch) = symbol(new, name) else {
        return vec![undecided(None, format!("it has no size `{name}`"))];
    };
    let mut found = errors(new, lineage).collect_vec();
    for &Requirement { condition, node, .. } in &new.requires {
        if BATCHES.iter().any(|&count| condition.with(batch.into(), count.into()) == Cond::False) {
            found.push(undecided(lineage[node.index()].cause, format!("it needs {condition}")));
        }
    }
    for (&output, expected) in new.main().outputs.iter().flatten().zip(expected) {
        let shapes = new[output].ty.shape().zip(expected.shape(batch.into()));
        if shapes.is_some_and(|(shape, expected)| differ(shape, &expected, Some(batch))) {
            found.push(undecided(None, format!("the output `{}` is {}", new.name(output), new[output].ty)));
        }
    }
    found
}

/// Checks that at the old sizes every node gives the shapes that it gave.
pub fn old_sizes(old: &Inference, new: &Inference, lineage: &[Lineage]) -> Vec<Diagnostic> {
    let changed = new.nodes.iter().zip(lineage).find_map(|(visit, lineage)| {
        let outputs = visit.outputs.iter().flatten().zip(old[lineage.same?].outputs.iter().flatten());
        let is_other = |&(&a, &b): &(&ValueId, &ValueId)| {
            new[a].ty.shape().zip(old[b].ty.shape()).is_some_and(|(a, b)| differ(a, b, None))
        };
        let (&output, _) = outputs.into_iter().find(is_other)?;
        Some(undecided(
            lineage.same,
            format!("at the old sizes `{}` is {}", new.name(output), new[output].ty),
        ))
    });
    errors(new, lineage).chain(changed).collect()
}

/// Checks that each size can change, and that all of them together can at least double or halve.
pub fn other_sizes(
    old: &Inference,
    new: &Inference,
    lineage: &[Lineage],
    sizes: &[(&str, i64)],
) -> Vec<Diagnostic> {
    let sizes =
        sizes.iter().filter_map(|&(name, size)| Some((Size::from(symbol(new, name)?), size))).collect_vec();
    let all = |cond: fn(Size, i64) -> Cond| Cond::all(sizes.iter().map(|&(size, old)| cond(size, old)));
    let scaled =
        all(|size, old| size.at_least(old.saturating_mul(2))).or(all(|size, old| size.at_most(old / 2)));
    let changes = sizes.iter().map(|&(size, old)| !size.equals(old)).chain([scaled]);
    let conditions = new.requires.iter().map(|requirement| requirement.condition).collect_vec();
    // The first requirement that rules a change out, together with those before it.
    let culprit = |change: Cond| {
        let rules_out = |count: usize| {
            Solver::new(FUEL).find(&[&conditions[..count], &[change]].concat()) == Answer::Never
        };
        let counts = (1..=conditions.len()).collect_vec();
        if !rules_out(counts.len()) {
            return None;
        }
        new.requires.get(counts.partition_point(|&count| !rules_out(count)))
    };
    let pin = |&Requirement { condition, node, .. }: &Requirement| {
        let cause = lineage[node.index()].cause;
        let stored = cause
            .iter()
            .flat_map(|&cause| old[cause].inputs.iter().flatten())
            .filter(|&&x| !old[x].from_data);
        let stored = stored.map(|&value| format!("`{}`", old.name(value))).join(", ");
        let by = if stored.is_empty() { stored } else { format!(" to fit {stored}") };
        Diagnostic::error(Code::StoredSize, format!("{} needs {condition}{by}", new.op_type(node))).at(cause)
    };
    errors(new, lineage).chain(changes.filter_map(culprit).unique_by(|x| x.node).map(pin)).collect()
}
