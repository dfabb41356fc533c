//! Would the model load? A pass over the file that finds what `onnx.checker` and ONNX Runtime refuse.
//!
//! It runs after the walk, and takes dtypes from it. It also enters what the walk leaves out: branches
//! that are never taken, the subgraphs of unknown operators, and functions that nothing calls.
//!
//! | file | looks at |
//! |---|---|
//! | [`header`] | the IR version, the imports and the list of functions |
//! | [`graph`] | scopes, and how names are defined and read in them |
//! | [`versions`] | whether the imports have a node's operator |
//! | [`node`] | a node against its operator's schema |
//! | [`nested`] | calls and branches |
//! | [`declarations`] | declared types and stored tensors |
//! | [`refusals`] | who refuses what, and whether that is an error |

mod declarations;
mod graph;
mod header;
mod nested;
mod node;
mod refusals;
mod scopes;
mod versions;

pub(super) use refusals::Refusals;

use super::Inference;
use crate::{
    diagnostic::{Code, NodeId},
    model::{Attribute, Function, GraphRef, ModelFile},
};
use foldhash::HashSet;
use refusals::Loaders;

struct Validator<'a> {
    inference: &'a Inference,
    model: &'a ModelFile,
    scopes: scopes::Scopes,
    operators: versions::Operators,
    /// The nodes at which the walk has already told a fault of these kinds.
    failed: HashSet<NodeId>,
    entered: HashSet<GraphRef>,
    /// The bodies of the functions that the pass is in.
    calls: Vec<GraphRef>,
    /// Whether a branch or a loop has given an optional.
    doubts_optionals: bool,
    refusals: Refusals,
}

/// Where a graph is, which decides who looks at it and how closely.
#[derive(Clone, Copy)]
struct Place<'a> {
    /// The innermost node around it that the walk has met.
    parent: Option<NodeId>,
    loaders: Loaders,
    /// The function that it is in, and the attributes of the call if there is one.
    function: Option<(&'a Function, Option<&'a [Attribute]>)>,
    is_subgraph: bool,
}

impl Place<'_> {
    /// Who refuses a formality here. ONNX Runtime runs the checker on a node, and so on its subgraphs.
    fn strict(self) -> Loaders {
        if self.is_subgraph { Loaders::all() } else { Loaders::CHECKER }
    }

    /// The same, for what ONNX Runtime also needs to read a function.
    fn strict_in_functions(self) -> Loaders {
        if self.function.is_some() { Loaders::all() } else { self.strict() }
    }
}

pub(super) fn validate(inference: &Inference) -> Refusals {
    use Code::*;
    let model = &*inference.model;
    let is_alike =
        |code| matches!(code, DtypeMismatch | BadArity | BadAttribute | UndefinedName | RecursiveFunction);
    let failed = inference.diagnostics.iter().filter(|x| x.is_error() && is_alike(x.code));
    let mut validator = Validator {
        inference,
        model,
        scopes: scopes::Scopes::new(model),
        operators: Default::default(),
        failed: failed.filter_map(|x| x.node).collect(),
        entered: HashSet::default(),
        calls: Vec::new(),
        doubts_optionals: false,
        refusals: Refusals::default(),
    };
    validator.header();
    let main = Place { parent: None, loaders: Loaders::all(), function: None, is_subgraph: false };
    validator.graph(model.main, Some(inference.main()), &[], main);
    let mut functions: Vec<_> = model.functions.values().collect();
    functions.sort_by_key(|function| [function.domain, function.name, function.overload].map(|x| x.index()));
    for function in functions {
        let place = Place { loaders: Loaders::CHECKER, function: Some((function, None)), ..main };
        validator.body(function, None, &[], place);
    }
    validator.refusals
}
