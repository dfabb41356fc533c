//! Repairs how graphs are laid out: the order of their nodes, names, and the lists of inputs and initializers.
//!
//! The editor sorts nodes and gives unique names whenever it writes, so most of this only tells what it does.

use super::{
    bindings,
    header::LISTS_INITIALIZERS,
    round::{Repaired, Round, two_readings},
};
use crate::{
    analysis::inside::are_equal,
    base::words::{counted, listed},
    diagnostic::Code,
    model::{Graph, ModelFile},
    ops::Op,
    rewrite::{
        convert,
        driver::Declined,
        editor::{Editor, GraphKey, NodeKey, ValueKey},
    },
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

pub fn repair(round: &mut Round) -> Repaired {
    let model = &round.source.model;
    for graph in &model.graphs {
        refuse_differing_entries(model, graph)?;
    }
    let mut editor = round.editor();
    bindings::repair(round, &mut editor)?;
    let (mut renamed, mut unnamed) = (0, 0);
    for graph in editor.graphs() {
        renamed += repeated_node_names(&editor, graph);
        unnamed += usize::from(editor.name_graph(graph));
        entries(round, &mut editor, graph);
    }
    if renamed > 0 {
        round.made(format!("renamed {} whose names were taken", counted(renamed, "node")));
    }
    if unnamed > 0 {
        round.made(format!("named {}", counted(unnamed, "graph")));
    }
    let read: HashSet<_> = read_values(&editor).collect();
    for node in editor.every_node() {
        spare_operands(round, &mut editor, node, &read);
        node_names(round, &mut editor, node);
    }
    if model.ir_version == LISTS_INITIALIZERS {
        initializers_as_inputs(round, &mut editor);
    }
    round.finish(editor)
}

/// Of two inputs or initializers of one name, one may go only if they are equal.
fn refuse_differing_entries(model: &ModelFile, graph: &Graph) -> Result<(), Declined> {
    let refuse = |kind: &str, name: &str| {
        let message = format!("two {kind} are called `{name}`, and are not shown to be equal");
        Err(two_readings(Code::RedefinedName, message, "its readers may mean either; remove one"))
    };
    let mut inputs = HashMap::default();
    for input in graph.inputs.iter().filter(|input| !input.name.is_empty()) {
        if let Some(earlier) = inputs.insert(input.name, &input.declared)
            && (*earlier != input.declared || !std::ptr::eq(graph, &model[model.main]))
        {
            return refuse("inputs", &model[input.name]);
        }
    }
    let mut initializers = HashMap::default();
    for stored in graph.initializers.iter().filter(|stored| !stored.name.is_empty()) {
        if initializers.insert(stored.name, stored).is_some_and(|earlier| !are_equal(model, earlier, stored))
        {
            return refuse("initializers", &model[stored.name]);
        }
    }
    Ok(())
}

/// ONNX Runtime makes initializers of Constants, so their names do not count.
fn repeated_node_names(editor: &Editor, graph: GraphKey) -> usize {
    let nodes = editor[graph].nodes.iter().filter(|&&node| !editor.is(node, Op::Constant));
    let names = nodes.filter_map(|&node| Some(&editor.inference.model[editor.stored_node(node)?.1.name]));
    let mut taken = HashSet::default();
    names.filter(|&name| !name.is_empty() && !taken.insert(name)).count()
}

fn entries(round: &mut Round, editor: &mut Editor, graph: GraphKey) {
    if editor.initializers(graph).any(|value| editor.name(value) == Some("")) {
        round.made("removed the initializers without a name, which nothing can read");
    }
    let repeated = editor.drop_repeated_entries(graph);
    let names = repeated.into_iter().filter_map(|value| editor.name(value)).filter(|x| !x.is_empty());
    if let names @ [_, ..] = &names.collect_vec()[..] {
        round.made(format!("removed the copies of {}", listed(names.iter().copied())));
    }
    for at in 0..editor[graph].outputs.len() {
        let value = editor[graph].outputs[at].value;
        if editor[value].graph != graph && !editor[graph].is_function() {
            let copy = editor.add(graph, Op::Identity, &[value]);
            editor.rebind_output(graph, at, copy);
            let name = editor.name(value).unwrap_or_default();
            round.made(format!("a subgraph now gives `{name}` from outside through an Identity"));
        }
    }
}

fn read_values(editor: &Editor) -> impl Iterator<Item = ValueKey> {
    let shown =
        editor.graphs().into_iter().flat_map(|graph| editor[graph].outputs.iter().map(|port| port.value));
    editor.every_node().into_iter().flat_map(|node| editor.inputs(node)).flatten().chain(shown)
}

/// Drops what a node lists past its operator's last input or output, if that is empty or unread.
fn spare_operands<'a>(
    round: &mut Round<'a>,
    editor: &mut Editor<'a>,
    node: NodeKey,
    read: &HashSet<ValueKey>,
) {
    let Some((schema, _)) = round.schema(editor, node) else { return };
    let (inputs, outputs) = (editor.inputs(node), &editor[node].outputs);
    let kept_inputs = (0..inputs.len()).rfind(|&at| inputs[at].is_some() || schema.input(at).is_some());
    let is_read = |at: usize| outputs[at].is_some_and(|output| read.contains(&output));
    let kept_outputs = (0..outputs.len()).rfind(|&at| is_read(at) || schema.output(at).is_some());
    let [kept_inputs, kept_outputs] = [kept_inputs, kept_outputs].map(|last| last.map_or(0, |at| at + 1));
    if kept_outputs < outputs.len() {
        editor.truncate_outputs(node, kept_outputs);
        round.made_at(editor, node, "removed the outputs that it cannot have, which nothing reads");
    }
    if kept_inputs < inputs.len() {
        editor.set_inputs(node, inputs.into_iter().take(kept_inputs));
        round.made_at(editor, node, "removed the empty inputs that it cannot have");
    }
}

fn node_names<'a>(round: &mut Round<'a>, editor: &mut Editor<'a>, node: NodeKey) {
    let Some((_, stored)) = editor.stored_node(node) else { return };
    if stored.spells_out_domain && editor.respell_domain(node) {
        round.made("wrote the domain `ai.onnx` as the empty one");
    }
    for at in stored.outputs.iter().positions(|name| name.is_empty()) {
        if round.schema(editor, node).is_some_and(|(schema, _)| schema.needs_output(at)) {
            editor.name_output(node, at);
            round.made_at(editor, node, format!("named output {at}, which nothing reads"));
        }
    }
}

fn initializers_as_inputs(round: &mut Round, editor: &mut Editor) {
    let model = &round.source.model;
    let count_unlisted = |graph: &Graph| {
        let inputs: HashSet<_> = graph.inputs.iter().map(|input| input.name).collect();
        graph.initializers.iter().filter(|stored| !inputs.contains(&stored.name)).count()
    };
    let (in_all, in_main) =
        (model.graphs.iter().map(count_unlisted).sum::<usize>(), count_unlisted(&model[model.main]));
    let least = convert::ir_version::least(model);
    // The inputs of a subgraph count by their positions, so it cannot list more.
    if in_all > in_main || (least > LISTS_INITIALIZERS && round.has(Code::IrVersion)) {
        let version = least.max(LISTS_INITIALIZERS + 1);
        editor.set_ir_version(version);
        editor.list_initializers(false);
        round.made(format!("IR version {LISTS_INITIALIZERS} became {version}"));
    } else if in_main > 0 {
        editor.settle();
        editor.list_initializers(true);
        round.made(format!(
            "listed {} among the inputs, as IR version 3 needs",
            counted(in_main, "initializer")
        ));
    }
}
