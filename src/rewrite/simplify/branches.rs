//! An If whose condition is decided is the branch that it takes.

use crate::{
    infer::Role,
    rewrite::{
        editor::{GraphKey, NodeKey},
        pass::Pass,
    },
};

pub fn inline(pass: &mut Pass, graph: GraphKey) {
    let mut nodes = Vec::new();
    for node in pass.editor[graph].nodes.clone() {
        for body in pass.editor[node].bodies.clone() {
            inline(pass, body);
        }
        match taken(pass, node).filter(|_| pass.can_edit(graph)) {
            Some(branch) => {
                pass.absorb(node);
                nodes.extend(pass.editor.inline(node, branch));
            }
            None => nodes.push(node),
        }
    }
    pass.editor.set_nodes(graph, nodes);
}

fn taken(pass: &Pass, node: NodeKey) -> Option<GraphKey> {
    let (editor, inference) = (&pass.editor, pass.editor.inference);
    let visit = editor[node].visit.filter(|visit| !pass.kept.contains(visit))?;
    let truth = match inference[visit].subgraphs[..] {
        [(Role::Branch(truth), _)] => truth,
        [(Role::Branch(_), _), _] => pass.sizes(editor.input(node, 0)?)?.first()?.as_int()? != 0,
        _ => return None,
    };
    editor[node].bodies.iter().copied().find(|&body| editor[body].role == Some(Role::Branch(truth)))
}
