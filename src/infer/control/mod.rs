//! Operators with subgraphs: If, Loop, Scan and SequenceMap.
//!
//! [`trial`] walks a subgraph that may not run, [`carried`] finds the types that hold on every trip
//! of a loop, and [`boundary`] keeps a subgraph's own symbols inside it. The other modules are the operators.

mod boundary;
mod branch;
mod carried;
mod loops;
mod scan;
mod trial;
mod untaken;

use super::{
    loader,
    visit::Site,
    walk::{Argument, Walk},
};
use crate::{
    diagnostic::Code,
    model::GraphRef,
    ops::{Checked, Control, Node, Outputs, Trace, fail},
    symbolic::Cond,
    tensor::Type,
};

pub(super) fn apply(walk: &mut Walk, kind: Control, site: &Site, trace: &mut Trace) -> Outputs {
    walk.check_limits(site, 0)?;
    if walk.options.as_loader {
        return loader::walk_subgraphs(walk, site);
    }
    match kind {
        Control::If => {
            let outputs = branch::branch(walk, site, trace)?;
            if walk.options.try_untaken {
                untaken::walk_untaken_branch(walk, site);
            }
            Ok(outputs)
        }
        Control::Loop => loops::run_loop(walk, site, trace),
        Control::Scan => scan::scan(walk, site, trace),
        Control::SequenceMap => scan::map_sequence(walk, site, trace),
    }
}

/// Reads the node's own operands and attributes, as a rule would.
fn read<T>(
    walk: &Walk,
    site: &Site,
    trace: &mut Trace,
    look: impl FnOnce(&Node) -> Checked<T>,
) -> Checked<T> {
    let result;
    (result, *trace) = walk.inspect(site, look);
    result
}

/// The node's inputs from `first` on, as a subgraph gets them.
fn arguments(walk: &Walk, site: &Site, first: usize) -> Vec<Argument> {
    let inputs = walk.out[site.id].inputs.iter().skip(first);
    inputs.map(|input| input.map_or(Argument::of(Type::Unknown), |value| walk.argument(value))).collect()
}

/// The subgraph in an attribute, which must have so many inputs and outputs.
fn subgraph(node: &Node, name: &str, inputs: usize, outputs: usize) -> Checked<GraphRef> {
    let reference = node.needs(name, Node::graph)?;
    let graph = &node.model[reference];
    let (has_inputs, has_outputs) = (graph.inputs.len(), graph.outputs.len());
    if graph.fed_inputs(inputs).len() != inputs || has_outputs != outputs {
        let has = format!("`{name}` has {has_inputs} and {has_outputs}");
        return fail(
            Code::BadArity,
            format!("needs a subgraph with {inputs} inputs and {outputs} outputs, but {has}"),
        );
    }
    Ok(reference)
}

/// The condition under which a bool input with one element is true.
fn truth(node: &Node, input: usize) -> Checked<Cond> {
    Ok(node.simplify_cond(!node.scalar(input)?.size().equals(0)))
}
