//! `fix`: repairs what `check` finds, wherever the file leaves one reading.
//!
//! [`REPAIRS`] has the codes beside their repairs. A fault can hide others, so the work goes in rounds: each
//! checks the model, and applies the first repair that has something to do. Earlier repairs need no types,
//! and make those right that later ones rest on.

mod attributes;
mod bindings;
mod declarations;
mod dtypes;
mod header;
mod imports;
mod ranks;
mod readings;
mod round;
mod structure;
mod trial;
mod versions;

use super::{
    driver::{Declined, Promise, Transform},
    summary::{Changed, Summary},
};
use crate::{
    analysis::gate::Finding,
    base::words::{counted, listed},
    diagnostic::{Code, Diagnostic},
    infer::{Inference, Options, infer},
    model::ModelFile,
};
use foldhash::HashSet;
use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;
use round::{Applied, Repaired, Round};
use std::sync::Arc;

/// All rounds together look at no more nodes than this, unless they are few.
const MAX_WORK: usize = 4_000_000;
/// The same for the trial that `check` makes, which is to stay quick.
const MAX_WORK_OF_CHECK: usize = 100_000;
const FEW_ROUNDS: usize = 16;
const MAX_ROUNDS: usize = 1024;

type Repair = fn(&mut Round) -> Repaired;

const REPAIRS: &[(&[Code], Repair)] = {
    use Code::*;
    &[
        (&[DuplicateName], header::repeated_entries),
        (&[MissingImport], imports::repair),
        (&[IrVersion], header::ir_version),
        // Writing a graph sorts and renames, so this goes before each repair of a node, and lists that.
        (OF_GRAPHS, structure::repair),
        (OF_GRAPHS, imports::refuse_rivals),
        (
            &[
                SchemaAttribute,
                BadAttribute,
                SchemaArity,
                BadArity,
                KernelRefuses,
                SchemaShape,
                InvalidBranch,
                UnloadableSubgraph,
            ],
            attributes::repair,
        ),
        (&[SchemaDtype, DtypeMismatch, NoKernel, InvalidBranch, UnloadableSubgraph], dtypes::repair),
        (
            &[
                RankMismatch,
                ShapeMismatch,
                SchemaShape,
                KernelRefuses,
                BadAxis,
                BadValue,
                InvalidBranch,
                UnloadableSubgraph,
            ],
            ranks::repair,
        ),
        (OF_GRAPHS, versions::repair),
        (&[MissingImport], versions::unify_opsets),
        (&[NewerOpset], versions::lower_opset),
        (&[DeclaredMismatch, DeclaredDtype, MissingType], declarations::repair),
        (&[DeclaredMismatch, DeclaredDtype, MissingType], declarations::repair_the_rest),
    ]
};

/// The faults whose repair changes a graph.
const OF_GRAPHS: &[Code] = {
    use Code::*;
    &[
        MalformedGraph,
        MalformedTensor,
        DuplicateName,
        RedefinedName,
        IrVersion,
        MissingImport,
        NewerOpset,
        SchemaOperator,
        RuntimeOperator,
        SchemaAttribute,
        BadAttribute,
        SchemaArity,
        BadArity,
        SchemaDtype,
        DtypeMismatch,
        NoKernel,
        RankMismatch,
        ShapeMismatch,
        SchemaShape,
        KernelRefuses,
        BadAxis,
        BadValue,
        InvalidBranch,
        UnloadableSubgraph,
    ]
};

pub struct Fix;

impl Transform for Fix {
    fn promise(&self) -> Promise {
        Promise { repairs: true, ..Promise::default() }
    }

    fn apply(&self, source: &Inference, summary: &mut Summary) -> Result<Arc<ModelFile>, Declined> {
        let Fixed { model, made, .. } = fix(&source.model, &source.options, MAX_WORK)?;
        summary.outcome.push(match made.len() {
            0 => "nothing to repair".into(),
            count => format!("made {}", counted(count, "repair")),
        });
        let mut by_node = IndexMap::<_, Vec<_>>::new();
        for Applied { node, how } in made {
            by_node.entry(node).or_default().push(how);
        }
        for (node, how) in by_node {
            let (operator, node) = node.unzip();
            summary.changes.push(Changed { node, operator, how });
        }
        Ok(model)
    }
}

struct Fixed {
    model: Arc<ModelFile>,
    made: IndexSet<Applied>,
    /// The code and the node of each fault of the original.
    before: HashSet<(Code, Option<String>)>,
    /// The warnings that are left.
    after: Vec<Diagnostic>,
}

fn fix(original: &Arc<ModelFile>, options: &Options, most_work: usize) -> Result<Fixed, Declined> {
    let (mut model, mut made, mut before) = (original.clone(), IndexSet::new(), None);
    let mut newest_fitting = None;
    let rounds = (most_work / original.nodes.len().max(1)).clamp(FEW_ROUNDS, MAX_ROUNDS);
    for _ in 0..rounds {
        let checked = infer(&model, &options.for_next_user())?;
        let faults = checked.reported_by_check();
        let place =
            |fault: &Diagnostic| (fault.code, fault.node.map(|node| checked.label(node).into_owned()));
        let before: &mut HashSet<_> = before.get_or_insert_with(|| faults.iter().map(place).collect());
        let source = infer(&model, &Options { try_untaken: true, ..options.without_flags() })?;
        let mut round = Round::new(&source, &checked, &faults);
        if let Some(next) = first_repair(&mut round, &mut made)? {
            newest_fitting = newest_fitting.or(round.newest_fitting);
            model = next;
            continue;
        }
        if faults.iter().any(Diagnostic::is_error) {
            return Err(round.decline());
        }
        newest_fitting.into_iter().try_for_each(|newest| imports::refuse_other_meanings(&source, newest))?;
        made.extend(lost_functions(original, &model));
        return Ok(Fixed { model, made, before: std::mem::take(before), after: faults.clone() });
    }
    Err(Declined::unverified(format!("each repair reveals another fault, and {rounds} rounds found no end")))
}

/// Writing a graph drops the functions that nothing calls.
fn lost_functions(original: &ModelFile, fixed: &ModelFile) -> Option<Applied> {
    let kept: HashSet<_> = fixed.functions.values().map(|function| &fixed[function.name]).collect();
    let names = original.functions.values().map(|function| &original[function.name]);
    let lost = names.filter(|name| !kept.contains(name)).sorted().collect_vec();
    let how = format!("removed the functions that nothing calls: {}", listed(lost.iter().copied()));
    (!lost.is_empty()).then_some(Applied { node: None, how })
}

/// A repair that only says again what was made before has had no effect.
fn first_repair(round: &mut Round, made: &mut IndexSet<Applied>) -> Repaired {
    for (codes, repair) in REPAIRS {
        if !codes.iter().any(|&code| round.has(code)) {
            continue;
        }
        let result = repair(round)?;
        let news = round.take_made().into_iter().filter(|new| !made.contains(new)).collect_vec();
        if result.is_some() && !news.is_empty() {
            made.extend(news);
            return Ok(result);
        }
    }
    Ok(None)
}

/// Marks the findings of `check` that `fix` removes. It tries that, so a mark is no guess.
pub fn mark_fixable(model: &Arc<ModelFile>, options: &Options, findings: &mut [Finding]) {
    let has_repair = |code: Code| REPAIRS.iter().any(|(codes, _)| codes.contains(&code));
    if !findings.iter().any(|finding| has_repair(finding.code)) {
        return;
    }
    let Ok(Fixed { before, after, .. }) = fix(model, options, MAX_WORK_OF_CHECK) else { return };
    let left: HashSet<_> = after.iter().map(|fault| (fault.code, fault.message.as_str())).collect();
    let left_codes: HashSet<_> = after.iter().map(|fault| fault.code).collect();
    for finding in findings {
        let is_gone = !left_codes.contains(&finding.code)
            || (has_repair(finding.code) && !left.contains(&(finding.code, finding.message.as_str())));
        finding.fixable = is_gone && before.contains(&(finding.code, finding.node.clone()));
    }
}
