//! Throws the shape arithmetic away, and makes the sizes that other nodes read anew.

use crate::rewrite::{
    editor::{Editor, GraphKey, ValueKey},
    pass::Pass,
    sizes::{SizeBuilder, Sizes},
};
use foldhash::HashSet;
use itertools::Itertools;

pub fn rebuild(pass: &mut Pass) {
    let needed = needed(pass);
    rebuild_in(pass, Editor::MAIN, &needed, &mut SizeBuilder::default());
}

/// The values that the outputs need if sizes come from nowhere.
fn needed(pass: &Pass) -> HashSet<ValueKey> {
    let (editor, mut needed) = (&pass.editor, HashSet::default());
    let mut pending = Vec::new();
    for graph in editor.graphs() {
        pending.extend(editor[graph].outputs.iter().map(|port| editor.current(port.value)));
        let pinned = editor[graph].nodes.iter().filter(|&&node| editor[node].is_pinned);
        pending.extend(pinned.flat_map(|&node| editor.inputs(node)).flatten());
    }
    while let Some(value) = pending.pop() {
        let is_rebuilt = || pass.can_edit(editor[value].graph) && Sizes::of(pass, value).is_some();
        if needed.insert(value) && !is_rebuilt() {
            pending.extend(editor.producer(value).into_iter().flat_map(|node| editor.inputs(node)).flatten());
        }
    }
    needed
}

fn rebuild_in(pass: &mut Pass, graph: GraphKey, needed: &HashSet<ValueKey>, builder: &mut SizeBuilder) {
    // An input that only gives a size need not be read if another one has it too.
    let inputs = pass.editor[graph].inputs.iter().map(|port| port.value);
    inputs.sorted_by_key(|input| !needed.contains(input)).for_each(|input| builder.offer(pass, input));
    for node in pass.editor[graph].nodes.clone() {
        for body in pass.editor[node].bodies.clone() {
            if pass.editor[body].is_function() {
                rebuild_in(pass, body, needed, &mut SizeBuilder::default());
            } else {
                builder.scoped(|builder| rebuild_in(pass, body, needed, builder));
            }
        }
        pass.editor.cause = pass.editor[node].visit;
        for output in pass.editor[node].outputs.clone().into_iter().flatten() {
            match Sizes::of(pass, output).filter(|_| pass.can_edit(graph)) {
                Some(sizes) => {
                    builder.learn(output, &sizes);
                    if needed.contains(&output) {
                        let rebuilt = builder.rebuild(pass, graph, output, sizes);
                        pass.editor.forward(output, rebuilt);
                    }
                }
                None if needed.contains(&output) => builder.offer(pass, output),
                None => {}
            }
        }
    }
}
