//! One round: all passes on one inference, and the comparison of what they made with what was there.

use super::{
    arithmetic, branches, broadcasts, chains, constants, duplicates, fuse, idle, sequences, targets,
};
use crate::{
    base::scoped::Scoped,
    diagnostic::{Code, NodeId},
    infer::{Inference, Outcome, Source, ValueId, infer},
    ops::Op,
    rewrite::{
        compare::{Comparison, compare},
        driver::Declined,
        editor::{Editor, Lineage},
        fragile,
        pass::Pass,
    },
    symbolic::Facts,
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

/// Real models take three or four. The limit only bounds the time on a graph that is built to need more.
const MAX_ROUNDS: usize = 64;
/// How often a round is tried with more nodes kept, before it is tried at the next level.
const MAX_TRIES: usize = 4;

/// How much a round attempts, from most to least.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    /// The passes use what any node enforces, also a later one.
    AllFacts,
    /// The passes take the formulas as they were inferred.
    EarlierFacts,
    /// The passes also leave the shape arithmetic as it is.
    Tidy,
}

/// Runs rounds while they shrink the model. `None` if the first does not.
pub fn repeat(source: &Inference, fuses: bool) -> Result<Option<Inference>, Declined> {
    let mut latest = None;
    for _ in 0..MAX_ROUNDS {
        let Some(smaller) = improve(latest.as_ref().unwrap_or(source), fuses)? else { break };
        latest = Some(smaller);
    }
    Ok(latest)
}

/// The inference of a smaller model that does the same, if there is one.
fn improve(old: &Inference, fuses: bool) -> Result<Option<Inference>, Declined> {
    let (all_facts, no_facts) = (old.facts(), Facts::default());
    let untouchable = untouchable(old);
    for level in [Level::AllFacts, Level::EarlierFacts, Level::Tidy] {
        let mut kept = untouchable.clone();
        for _ in 0..MAX_TRIES {
            let facts = if level == Level::AllFacts { &all_facts } else { &no_facts };
            let mut pass = Pass::new(Editor::open(old), facts, &kept);
            let before = Effort::of(&pass.editor);
            pass.editor.settle();
            let live = visits(&pass.editor);
            // What a fusion has changed is inferred again before another pass looks at it.
            if !(fuses && fuse_any(&mut pass)?) {
                run(&mut pass, level, fuses);
            }
            match Effort::of(&pass.editor).cmp(&before) {
                std::cmp::Ordering::Less => {}
                std::cmp::Ordering::Equal => return Ok(None),
                std::cmp::Ordering::Greater => break,
            }
            let (absorbed, edited) = (pass.absorbed, pass.editor.finish()?);
            let new = infer(&edited.model, &old.options)?;
            let lineage = edited.lineage(&new);
            let mut comparison = compare(old, &all_facts, &new, &lineage);
            let survivors = survivors(&lineage, &absorbed);
            comparison.suspects.extend(vanished_checks(old, &live, &survivors));
            if comparison.is_same() {
                return Ok(Some(new));
            }
            let count = kept.len();
            // A requirement is stated in terms of the earlier ones, so it may only come back with them.
            let still_lost = comparison.lost.iter().filter(|lost| kept.contains(&lost.node));
            let symbols: HashSet<_> = still_lost.flat_map(|lost| lost.condition.symbols()).collect();
            let related =
                old.requirements.iter().filter(|x| x.condition.symbols().iter().any(|x| symbols.contains(x)));
            comparison.suspects.extend(related.map(|x| x.node));
            keep(old, &comparison, &live, &survivors, &mut kept);
            if kept.len() == count {
                break;
            }
        }
    }
    Ok(None)
}

/// The nodes that must stay as they are for a runtime to load the model.
pub fn untouchable(old: &Inference) -> HashSet<NodeId> {
    // An If that is decided goes, with its fragile branch.
    let values = fragile::values(old, &fragile::among_walked(old));
    let mut kept = values.into_iter().filter_map(|value| old.producer(value)).collect();
    // A runtime takes some targets only as long as they are computed.
    let disputed = old.diagnostics.iter().filter(|x| x.code == Code::RuntimesDiffer).filter_map(|x| x.node);
    for node in disputed.filter(|&node| old.is(node, [Op::Reshape, Op::Expand])) {
        keep_sizes(old, node, &mut kept);
    }
    kept
}

/// Tells whether any nodes were joined.
fn fuse_any(pass: &mut Pass) -> Result<bool, Declined> {
    let before = Effort::of(&pass.editor);
    fuse::fuse(pass)?;
    pass.editor.settle();
    Ok(Effort::of(&pass.editor) < before)
}

fn run(pass: &mut Pass, level: Level, fuses: bool) {
    branches::inline(pass, Editor::MAIN);
    let readers = pass.editor.settle();
    constants::store_known(pass, &readers);
    pass.each_node(|pass, node| idle::drop_idle(pass, node, &readers));
    pass.each_node(|pass, node| broadcasts::drop_expands(pass, node, &readers, fuses));
    merge(pass);
    pass.each_node(targets::store);
    if level != Level::Tidy {
        pass.editor.settle();
        arithmetic::rebuild(pass);
    }
    merge(pass);
    let readers = pass.editor.settle();
    pass.each_node(|pass, node| chains::join(pass, node, &readers));
    merge(pass);
    pass.editor.settle();
    sequences::unpack(pass);
    pass.editor.settle();
}

fn merge(pass: &mut Pass) {
    pass.editor.settle();
    constants::share(pass);
    duplicates::merge(pass, Editor::MAIN, &mut Scoped::default());
}

/// What a round must lessen, the first field above all. That ends the rounds, also those of a second `simplify`.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Effort {
    sequence_nodes: usize,
    nodes: usize,
    computed_shape_operands: usize,
    working_nodes: usize,
    operands: usize,
    constants: usize,
}

impl Effort {
    fn of(editor: &Editor) -> Self {
        let mut effort = Self::default();
        for graph in editor.graphs() {
            effort.constants += editor.initializers(graph).count();
            for &node in &editor[graph].nodes {
                let (is_constant, inputs) = (editor.is(node, Op::Constant), editor.inputs(node));
                let computed =
                    inputs.iter().enumerate().filter(|(_, x)| x.is_some_and(|x| !editor.is_stored(x)));
                effort.computed_shape_operands +=
                    computed.clone().filter(|(at, _)| editor[node].operator.decides_shape(*at)).count();
                effort.operands += computed.count();
                effort.constants += usize::from(is_constant);
                effort.sequence_nodes += usize::from(sequences::is_unpacked(editor, node));
                effort.nodes += usize::from(!is_constant);
                effort.working_nodes += usize::from(!editor.is(node, [Op::Constant, Op::Identity]));
            }
        }
        effort
    }
}

pub fn visits(editor: &Editor) -> HashSet<NodeId> {
    editor
        .graphs()
        .iter()
        .flat_map(|&graph| &editor[graph].nodes)
        .filter_map(|&node| editor[node].visit)
        .collect()
}

fn survivors(lineage: &[Lineage], absorbed: &HashSet<NodeId>) -> HashSet<NodeId> {
    lineage.iter().filter_map(|lineage| lineage.same).chain(absorbed.iter().copied()).collect()
}

/// Nodes that went although they may refuse sizes for a reason that no requirement states.
pub fn vanished_checks(old: &Inference, live: &HashSet<NodeId>, survivors: &HashSet<NodeId>) -> Vec<NodeId> {
    let is_dynamic = old.symbols.iter().any(|info| matches!(info.source, Source::Input { .. }));
    let is_check = |node: &NodeId| old[*node].outcome != Outcome::Checked && old[*node].subgraphs.is_empty();
    // In order, since what is kept for one can depend on what was kept before.
    live.difference(survivors).copied().filter(|node| is_dynamic && is_check(node)).sorted().collect()
}

/// Keeps each suspect with the sizes that it reads, and with a line of readers down to a node that stayed.
fn keep(
    old: &Inference,
    comparison: &Comparison,
    live: &HashSet<NodeId>,
    survivors: &HashSet<NodeId>,
    kept: &mut HashSet<NodeId>,
) {
    let mut readers = HashMap::<NodeId, NodeId>::default();
    for reader in old.node_ids().filter(|node| live.contains(node)) {
        let inner = old[reader].subgraphs.iter().flat_map(|&(_, scope)| &old[scope].outputs);
        for maker in old[reader].inputs.iter().chain(inner).flatten().filter_map(|&input| old.producer(input))
        {
            let best = readers.entry(maker).or_insert(reader);
            *best = if survivors.contains(best) { *best } else { reader };
        }
    }
    let suspects = comparison.suspects.iter().copied().chain(comparison.lost.iter().map(|lost| lost.node));
    for suspect in suspects {
        let mut next = Some(suspect);
        while let Some(node) = next.filter(|&node| kept.insert(node) || node == suspect) {
            let outer = std::iter::successors(old[node].parent, |&parent| old[parent].parent);
            kept.extend(outer.filter(|parent| !survivors.contains(parent)));
            next = readers.get(&node).copied().filter(|_| !survivors.contains(&node));
        }
        keep_sizes(old, suspect, kept);
    }
}

/// Keeps the arithmetic that gives a node its operands.
fn keep_sizes(old: &Inference, node: NodeId, kept: &mut HashSet<NodeId>) {
    let mut pending = vec![node];
    while let Some(node) = pending.pop() {
        let is_followed =
            |&&input: &&ValueId| old[input].ty.as_tensor().is_some_and(|tensor| tensor.elements().is_some());
        let operands = old[node].inputs.iter().flatten().filter(is_followed);
        pending.extend(operands.filter_map(|&input| old.producer(input)).filter(|&maker| kept.insert(maker)));
    }
}
