//! Would the model load and run? A pass over the file that finds what `onnx.checker` and ONNX Runtime refuse.
//!
//! The pass runs after the walk, and takes dtypes from it. It also enters what the walk leaves out: branches
//! that are never taken, the subgraphs of unknown operators, and functions that nothing calls.
//!
//! | file | looks at |
//! |---|---|
//! | [`header`] | the IR version, the imports and the list of functions |
//! | [`graph`] | scopes, and how names are defined and read in them |
//! | [`versions`] | whether the imports have a node's operator |
//! | [`node`] | a node against its operator's schema |
//! | [`kernels`] | the checks of ONNX Runtime's kernels on the CPU |
//! | [`surroundings`] | the runs that fail for how a node is wired |
//! | [`nested`] | calls and branches |
//! | [`declarations`] | declared types and stored tensors |
//! | [`refusals`] | who refuses what, and whether that is an error |

mod declarations;
mod graph;
mod header;
mod kernels;
mod nested;
mod node;
mod refusals;
mod scopes;
mod stored_operands;
mod surroundings;
mod versions;

pub(super) use refusals::{Loaders, Refusals};

use super::Inference;
use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    model::{Attribute, Function, GraphRef, ModelFile, Name},
};
use foldhash::{HashMap, HashSet};
use refusals::Site;

struct Validator<'a> {
    inference: &'a Inference,
    model: &'a ModelFile,
    scopes: scopes::Scopes,
    operators: versions::Operators,
    /// The unknown operators that have been refused, by domain and name.
    unknown: HashSet<(Name, Name)>,
    /// The walk's warnings of unknown operators, by node.
    unknown_warnings: HashMap<Option<NodeId>, &'a Diagnostic>,
    /// The nodes at which the walk has already reported a fault of the kinds that this pass finds.
    failed: HashSet<NodeId>,
    /// The nodes at which the walk has reported any error.
    has_error: HashSet<NodeId>,
    entered: HashSet<GraphRef>,
    /// The bodies of the functions that the pass is in.
    calls: Vec<GraphRef>,
    /// Whether a branch or a loop has given an optional.
    doubts_optionals: bool,
    refusals: Refusals,
}

/// Where a graph is, which decides who looks at it and how closely.
#[derive(Clone, Copy)]
struct Context<'a> {
    /// The innermost node around the graph that the walk has met.
    parent: Option<NodeId>,
    loaders: Loaders,
    /// The function that the graph is in, and the attributes of the call if there is one.
    function: Option<(&'a Function, Option<&'a [Attribute]>)>,
    is_subgraph: bool,
}

impl Context<'_> {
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
        unknown: HashSet::default(),
        unknown_warnings: inference
            .diagnostics
            .iter()
            .filter(|x| x.code == UnknownOperator)
            .map(|x| (x.node, x))
            .collect(),
        failed: failed.filter_map(|x| x.node).collect(),
        has_error: inference.diagnostics.iter().filter(|x| x.is_error()).filter_map(|x| x.node).collect(),
        entered: HashSet::default(),
        calls: Vec::new(),
        doubts_optionals: false,
        refusals: Refusals::default(),
    };
    validator.header();
    let main = Context { parent: None, loaders: Loaders::all(), function: None, is_subgraph: false };
    validator.graph(model.main, Some(inference.main()), &[], main);
    let mut functions: Vec<_> = model.functions.values().collect();
    functions.sort_by_key(|function| [function.domain, function.name, function.overload].map(|x| x.index()));
    for function in functions {
        let context = Context { loaders: Loaders::CHECKER, function: Some((function, None)), ..main };
        validator.body(function, None, &[], context);
    }
    validator.run_checks();
    validator.refusals
}
