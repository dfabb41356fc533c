//! Holds the inference of a rewritten model against that of the original.
//!
//! Each pass is right on the runs on which the original succeeds. What is left to show is that the
//! new model succeeds on the same sizes: it must enforce every fact anew, and need no other.

use super::editor::Lineage;
use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    infer::{Inference, Source, ValueId},
    ops::Requirement,
    symbolic::{
        Cond, Facts, Size, Symbol,
        solve::{Answer, Premises, Solver},
    },
    tensor::Tensor,
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

/// Sizes at which two formulas are evaluated if they can be shown neither equal nor different.
const SAMPLES: [[i64; 3]; 6] = [[1, 1, 1], [2, 2, 2], [2, 3, 5], [7, 1, 4], [32, 64, 96], [0, 3, 0]];

/// What the solver may spend on the requirements that the facts alone do not imply.
const SOLVER_FUEL: usize = 4000;

#[derive(Default)]
pub struct Comparison {
    /// What the original needs, and the new model is not shown to.
    pub lost: Vec<Requirement>,
    /// Nodes of the original in whose place the new model fails, needs more or gives something else.
    pub suspects: Vec<NodeId>,
    /// Whether there is such a difference for which no node can be blamed.
    is_unexplained: bool,
}

impl Comparison {
    pub fn is_same(&self) -> bool {
        self.lost.is_empty() && self.suspects.is_empty() && !self.is_unexplained
    }

    fn blame(&mut self, node: Option<NodeId>) {
        self.is_unexplained |= node.is_none();
        self.suspects.extend(node);
    }
}

/// `facts` are those of `old`, and `lineage` is by the nodes of `new`.
pub fn compare(old: &Inference, facts: &Facts, new: &Inference, lineage: &[Lineage]) -> Comparison {
    let pairs = pairs(old, new, lineage);
    let sides = Sides { old, new, facts, renamed: renamed_symbols(old, new, lineage, &pairs) };
    let mut comparison = Comparison { is_unexplained: names(old) != names(new), ..Comparison::default() };
    for fault in new_faults(old, new) {
        comparison.blame(fault.node.and_then(|node| lineage[node.index()].cause));
    }
    if let Some(&(before, _)) = pairs.iter().find(|&&(before, after)| sides.differ(before, after)) {
        comparison.blame(old.producer(before));
        comparison.suspects.extend(old.facts_behind(before).map(|fact| fact.node));
    }
    let needs = new
        .requirements
        .iter()
        .map(|x| Requirement { condition: sides.in_old_terms(x.condition), ..*x })
        .collect_vec();
    let listed = |all: &[Requirement]| all.iter().map(|x| (x.condition, x.certain)).collect::<HashSet<_>>();
    if listed(&needs) != listed(&old.requirements) {
        uncovered(&needs, &old.requirements)
            .iter()
            .for_each(|more| comparison.blame(lineage[more.node.index()].cause));
        comparison.lost = uncovered(&old.requirements, &needs);
    }
    comparison
}

/// The errors of `new`, and the nodes that a runtime refuses as it refuses none of `old`.
fn new_faults(old: &Inference, new: &Inference) -> Vec<Diagnostic> {
    let kind = |of: &Inference, fault: &Diagnostic| fault.node.map(|node| (fault.code, of.op(node)));
    let mut faults = new.load_faults();
    faults.retain(|fault| {
        fault.node.is_some() && fault.code.is_of_schema() && fault.code != Code::DeclaredDtype
    });
    if !faults.is_empty() {
        let known: HashSet<_> = old.load_faults().iter().map(|fault| kind(old, fault)).collect();
        faults.retain(|fault| !known.contains(&kind(new, fault)));
    }
    faults.extend(new.diagnostics.iter().filter(|found| found.is_error()).cloned());
    faults
}

fn names(inference: &Inference) -> [Vec<&str>; 2] {
    let outputs = inference.model[inference.model.main].outputs.iter().map(|x| &inference.model[x.name]);
    [inference.main().inputs.iter().map(|&input| inference.name(input)).collect(), outputs.collect()]
}

/// The values that must be the same: the outputs of nodes that stayed, and those of the model.
fn pairs(old: &Inference, new: &Inference, lineage: &[Lineage]) -> Vec<(ValueId, ValueId)> {
    let stayed =
        lineage.iter().zip(&new.nodes).filter_map(|(lineage, visit)| Some((&old[lineage.same?], visit)));
    let made = stayed.flat_map(|(before, after)| before.outputs.iter().zip(&after.outputs));
    made.chain(old.main().outputs.iter().zip(&new.main().outputs)).filter_map(|(a, b)| a.zip(*b)).collect()
}

/// Each inference numbers the sizes that the data decides in its own way.
fn renamed_symbols(
    old: &Inference,
    new: &Inference,
    lineage: &[Lineage],
    pairs: &[(ValueId, ValueId)],
) -> HashMap<Symbol, Size> {
    let mut renamed = HashMap::default();
    for (before, after) in pairs.iter().filter_map(|&(a, b)| old[a].ty.shape().zip(new[b].ty.shape())) {
        for (&before, after) in before.iter().zip(after) {
            if let Some(symbol) = after.as_symbol().filter(|symbol| symbol.is_derived()) {
                renamed.entry(symbol).or_insert(before);
            }
        }
    }
    // The number of a loop's trip is the size of no tensor, but the first symbol of its node.
    let mut first = HashMap::default();
    for info in &old.symbols {
        if let Some(node) = info.source.node() {
            first.entry(node).or_insert(info.symbol);
        }
    }
    for info in new.symbols.iter().filter(|info| matches!(info.source, Source::Data { .. })) {
        let namesake = info.source.node().and_then(|node| first.remove(&lineage[node.index()].same?));
        if let Some(namesake) = namesake {
            renamed.entry(info.symbol).or_insert(namesake.into());
        }
    }
    renamed
}

/// Those of `wanted` that do not follow from `given`.
fn uncovered(wanted: &[Requirement], given: &[Requirement]) -> Vec<Requirement> {
    let mut facts = Facts::default();
    if given.iter().filter(|x| x.certain).any(|x| facts.learn(x.condition).is_err()) {
        return wanted.to_vec();
    }
    let stated = |certain: bool| -> HashSet<Cond> {
        let conds = given.iter().filter(|x| x.certain == certain);
        conds.flat_map(|x| [x.condition, facts.simplify_cond(x.condition)]).collect()
    };
    let (certain, on_some_paths) = (stated(true), stated(false));
    let (mut premises, mut solver) = (None, Solver::new(SOLVER_FUEL));
    let mut is_solved = |cond: Cond| {
        let all = || given.iter().filter(|x| x.certain).map(|x| x.condition).collect_vec();
        let denial = premises.get_or_insert_with(|| Premises::new(&all())).denial(cond, &mut solver);
        denial.is_some_and(|denial| solver.find(&denial) == Answer::Never)
    };
    let mut is_covered = |x: &Requirement| {
        let is_among = |all: &HashSet<Cond>| {
            all.contains(&x.condition) || all.contains(&facts.simplify_cond(x.condition))
        };
        is_among(&certain)
            || (!x.certain && is_among(&on_some_paths))
            || facts.implies(x.condition)
            || is_solved(x.condition)
    };
    wanted.iter().filter(|x| !is_covered(x)).copied().collect()
}

struct Sides<'a> {
    old: &'a Inference,
    new: &'a Inference,
    facts: &'a Facts,
    renamed: HashMap<Symbol, Size>,
}

impl Sides<'_> {
    fn in_old_terms(&self, cond: Cond) -> Cond {
        let is_on_data = cond.newest_symbol().is_some_and(Symbol::is_derived);
        if is_on_data { cond.substitute(&|symbol| self.renamed.get(&symbol).copied()) } else { cond }
    }

    fn differ(&self, before: ValueId, after: ValueId) -> bool {
        let Some((a, b)) = self.old[before].ty.as_tensor().zip(self.new[after].ty.as_tensor()) else {
            return false;
        };
        let is_on_every_run = self.old.producer(before).is_none_or(|node| self.old[node].parent.is_none());
        let differ = |a: &[Size], b: &[Size]| {
            a.len() != b.len() || a.iter().zip(b).any(|(&a, &b)| self.sizes_differ(a, b, is_on_every_run))
        };
        let elements = |tensor: &Tensor| Some(tensor.elements()?.iter().map(|x| x.size()).collect_vec());
        a.dtype.zip(b.dtype).is_some_and(|(a, b)| a != b)
            || a.shape.as_ref().zip(b.shape.as_ref()).is_some_and(|(a, b)| differ(a, b))
            || elements(a).zip(elements(b)).is_some_and(|(a, b)| differ(&a, &b))
    }

    fn sizes_differ(&self, a: Size, b: Size, is_on_every_run: bool) -> bool {
        let is_on_data = b.newest_symbol().is_some_and(Symbol::is_derived);
        let b = if is_on_data { b.substitute(&|symbol| self.renamed.get(&symbol).copied()) } else { b };
        if a == b || self.facts.simplify(a) == self.facts.simplify(b) {
            return false;
        }
        let differ_at = |sample: &[i64; 3]| {
            let value = |symbol: Symbol| {
                let value = sample[symbol.order() % 3].max(symbol.bounds().least()?);
                (!symbol.is_derived()).then(|| value.min(symbol.bounds().greatest().unwrap_or(value)))
            };
            let runs = || self.old.requires.iter().all(|x| x.condition.evaluate(&value) == Some(true));
            a.evaluate(&value).zip(b.evaluate(&value)).is_some_and(|(a, b)| a != b) && runs()
        };
        is_on_every_run && (self.facts.implies(!a.equals(b)) || SAMPLES.iter().any(differ_at))
    }
}

impl Inference {
    /// What ONNX Runtime or `onnx.checker` refuses. An operator that a plugin may supply is no such fault.
    pub(super) fn load_faults(&self) -> Vec<Diagnostic> {
        let mut all = self.reported_by_check();
        all.retain(|found| {
            found.is_error() || (found.code.is_of_schema() && found.code != Code::UnknownOperator)
        });
        all
    }
}
