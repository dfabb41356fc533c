//! Goes through a graph's nodes in order, keeping track of which name stands for which value.

use super::{
    Basis, Inference, Options, Origin, Scope, ScopeId, UsageError, Value, ValueId, call::Frame,
    declared::Declarations, duplicates::Computation, inputs, symbols::Symbols, visit::Callee,
};
use crate::{
    base::limits::MAX_EXTRA_VISITS,
    diagnostic::{Code, Diagnostic, NodeId},
    model::{Flaw, Graph, GraphRef, ModelFile, Name, NodeRef},
    ops::{Assumption, Knowledge, LATEST_OPSETS},
    symbolic::Size,
    tensor::{Tensor, Type, Values},
};
use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;
use itertools::Itertools;
use std::{cell::RefCell, rc::Rc, sync::Arc};

#[derive(Clone, Copy)]
pub(super) enum Binding {
    Undefined,
    /// An input of a function that its caller leaves out.
    Absent,
    Value(ValueId),
}

pub(super) struct Walk<'a> {
    pub model: &'a ModelFile,
    pub options: &'a Options,
    /// The least value of an input size that the options say nothing of.
    least_size: i64,
    /// The result so far. Symbols and the knowledge's lists move into it at the end.
    pub out: Inference,
    pub knowledge: RefCell<Knowledge>,
    pub symbols: Symbols,
    /// What the size names of the inputs stand for.
    pub named: HashMap<Name, Size>,
    /// By domain, operator, overload and opset.
    pub callees: IndexMap<(Name, Name, Name, i64), Rc<Callee<'a>>, foldhash::fast::RandomState>,
    /// The function calls that the walk is in, innermost last.
    pub calls: Vec<Frame<'a>>,
    /// The nodes whose subgraphs or functions the walk is in, innermost last.
    pub parents: Vec<NodeId>,
    pub visits_left: usize,
    /// How many nodes the bodies of functions expand to.
    pub expansions: HashMap<GraphRef, usize>,
    /// Whether any value rests on the default of an input.
    pub has_defaults: bool,
    /// The sizes that the data decided at the nodes of the current graph.
    pub decided: HashMap<Computation, Vec<Option<Size>>>,
    /// What each name stands for, by its index.
    bindings: Vec<Binding>,
    /// The bindings to put back when a scope ends.
    shadowed: Vec<(Name, Binding)>,
}

/// A value that is handed into a subgraph or a function.
#[derive(Clone)]
pub(super) struct Argument {
    pub ty: Type,
    pub from_data: bool,
    /// The value outside that it comes from.
    pub source: Option<ValueId>,
}

impl Argument {
    pub fn of(ty: Type) -> Self {
        Self { ty, from_data: false, source: None }
    }
}

impl<'a> Walk<'a> {
    pub fn new(model: &'a Arc<ModelFile>, options: &'a Options, least_size: i64) -> Self {
        let out = Inference {
            model: model.clone(),
            values: Vec::with_capacity(model.nodes.len() + model[model.main].initializers.len() + 64),
            nodes: Vec::with_capacity(model.nodes.len()),
            scopes: Vec::new(),
            symbols: Vec::new(),
            fixed: Vec::new(),
            requirements: Vec::new(),
            requires: Vec::new(),
            assumptions: Vec::new(),
            diagnostics: Vec::new(),
        };
        Self {
            model,
            options,
            least_size,
            out,
            knowledge: RefCell::default(),
            symbols: Symbols::default(),
            named: HashMap::default(),
            callees: IndexMap::default(),
            calls: Vec::new(),
            parents: Vec::new(),
            visits_left: 8 * model.nodes.len() + MAX_EXTRA_VISITS,
            expansions: HashMap::default(),
            has_defaults: false,
            decided: HashMap::default(),
            bindings: vec![Binding::Undefined; model.names.count()],
            shadowed: Vec::new(),
        }
    }

    pub fn run(mut self) -> Result<Inference, UsageError> {
        let model = self.model;
        self.warn_of_newer_opsets();
        model
            .data_faults
            .iter()
            .for_each(|fault| self.report(Diagnostic::warning(Code::ExternalData, fault)));
        let inputs = self.main_inputs()?;
        let main = self.scope(model.main, inputs);
        self.simplify_outputs(main);
        let Knowledge { requirements, assumptions, diagnostics, .. } = self.knowledge.into_inner();
        let assumptions = Assumption::without_repeats(assumptions);
        Ok(Inference { symbols: self.symbols.list, requirements, assumptions, diagnostics, ..self.out })
    }

    pub fn report(&self, diagnostic: Diagnostic) {
        self.knowledge.borrow_mut().diagnostics.push(diagnostic);
    }

    pub fn lookup(&self, name: Name) -> Binding {
        if name.is_empty() { Binding::Absent } else { self.bindings[name.index()] }
    }

    /// Adds a value that its name stands for from here on.
    pub fn define(&mut self, value: Value) -> ValueId {
        let id = ValueId(self.out.values.len());
        self.has_defaults |= value.defaults.is_some();
        self.bind(value.name, Binding::Value(id));
        self.out.values.push(value);
        id
    }

    fn bind(&mut self, name: Name, binding: Binding) {
        let before = std::mem::replace(&mut self.bindings[name.index()], binding);
        if !self.parents.is_empty() {
            self.shadowed.push((name, before));
        }
    }

    fn warn_of_newer_opsets(&self) {
        for &(domain, latest) in LATEST_OPSETS {
            let imported = self.model.names.find(domain).and_then(|name| self.model.opsets.get(&name));
            if let Some(version) = imported.filter(|&&version| version > latest) {
                let domain = if domain.is_empty() { "ai.onnx" } else { domain };
                let message =
                    format!("opset {version} of {domain} is newer than {latest}, whose rules are used");
                self.report(Diagnostic::warning(Code::NewerOpset, message));
            }
        }
    }

    fn main_inputs(&mut self) -> Result<Vec<ValueId>, UsageError> {
        let (model, graph) = (self.model, &self.model[self.model.main]);
        let stored: HashMap<_, _> = graph.initializers.iter().map(|stored| (stored.name, stored)).collect();
        // Before IR 4 every initializer had to be listed as an input, and could not be overridden.
        let is_fed = |name: &Name| model.ir_version >= 4 || !stored.contains_key(name);
        let fed = graph
            .inputs
            .iter()
            .filter(|input| is_fed(&input.name))
            .unique_by(|input| input.name)
            .collect_vec();
        let mut bound = inputs::bind(model, &fed, self.options, self.least_size, &mut self.symbols)?;
        bound.faults.drain(..).for_each(|fault| self.report(fault));
        (self.named, self.out.fixed) = (bound.named, bound.fixed);
        let define = |input: &&crate::model::Declaration| {
            let ty = bound.types.remove(&input.name).unwrap_or(Type::Unknown);
            let value = Value { from_data: true, ..Value::new(input.name, ty, Origin::Input) };
            self.define(match stored.get(&input.name) {
                Some(stored) => with_default(value, stored.tensor()),
                None => value,
            })
        };
        Ok(fed.iter().map(define).collect())
    }

    /// Walks a subgraph or a function's body for `parent`. `None` is an argument that is left out.
    pub fn subgraph(&mut self, parent: NodeId, graph: GraphRef, arguments: Vec<Option<Argument>>) -> ScopeId {
        let (mark, model) = (self.shadowed.len(), self.model);
        self.parents.push(parent);
        let (mut arguments, mut inputs) = (arguments.into_iter(), Vec::new());
        for input in &model[graph].inputs {
            let Some(Argument { ty, from_data, source }) = arguments.next().flatten() else {
                self.bind(input.name, Binding::Absent);
                continue;
            };
            let mut value = Value { from_data, ..Value::new(input.name, ty, Origin::Input) };
            if let Some(source) = source.map(|source| &self.out[source]) {
                (value.basis, value.defaults) = (source.basis.passed_on(), source.defaults.clone());
            }
            inputs.push(self.define(value));
        }
        let decided_outside = std::mem::take(&mut self.decided);
        let scope = self.scope(graph, inputs);
        self.decided = decided_outside;
        self.parents.pop();
        for (name, binding) in self.shadowed.drain(mark..).rev() {
            self.bindings[name.index()] = binding;
        }
        scope
    }

    /// Walks a graph whose inputs are defined.
    fn scope(&mut self, reference: GraphRef, inputs: Vec<ValueId>) -> ScopeId {
        let graph = &self.model[reference];
        let mut values = inputs.clone();
        values.reserve(graph.initializers.len() + graph.nodes.len());
        let mut defined: HashSet<Name> = inputs.iter().map(|&input| self.out[input].name).collect();
        for stored in graph.initializers.iter().filter(|stored| defined.insert(stored.name)) {
            let tensor = stored.tensor();
            values.push(self.define(Value::new(stored.name, tensor.into(), Origin::Initializer)));
        }
        let declarations = Declarations::of(graph, self.options);
        let mut nodes = Vec::with_capacity(graph.nodes.len());
        for &node in &graph.nodes {
            let id = self.visit(node, &declarations);
            values.extend(self.out[id].outputs.iter().flatten());
            nodes.push(id);
        }
        let outputs = graph.outputs.iter().map(|output| self.output(output.name)).collect();
        self.report_flaws(graph, &nodes);
        let scope = Scope { graph: reference, inputs, outputs, values, nodes };
        self.check_declared(&scope, &declarations);
        self.out.scopes.push(scope);
        ScopeId(self.out.scopes.len() - 1)
    }

    fn output(&self, name: Name) -> Option<ValueId> {
        match self.lookup(name) {
            Binding::Value(value) => return Some(value),
            Binding::Absent => {}
            Binding::Undefined => {
                let message = format!("nothing defines the output `{}`", &self.model[name]);
                self.report(Diagnostic::error(Code::UndefinedName, message).at(self.parents.last().copied()));
            }
        }
        None
    }

    fn report_flaws(&self, graph: &Graph, nodes: &[NodeId]) {
        if graph.flaws.is_empty() {
            return;
        }
        let ids: HashMap<NodeRef, NodeId> = graph.nodes.iter().copied().zip(nodes.iter().copied()).collect();
        let quoted = |node: &NodeRef| format!("`{}`", self.model.label(*node));
        let definer = |node: &Option<NodeRef>| node.as_ref().map_or("an input or initializer".into(), quoted);
        for flaw in &graph.flaws {
            let (code, message, node) = match flaw {
                Flaw::Cycle(members) => {
                    let more = if members.len() > 12 { ", ..." } else { "" };
                    let names = members.iter().take(12).map(quoted).join(", ");
                    (Code::Cycle, format!("these nodes form a cycle: {names}{more}"), members.first())
                }
                Flaw::Redefined(name, first, second) => {
                    let (name, by) = (&self.model[*name], [first, second].map(definer));
                    (
                        Code::RedefinedName,
                        format!("`{name}` is defined by {} and by {}", by[0], by[1]),
                        second.as_ref(),
                    )
                }
            };
            self.report(Diagnostic::error(code, message).at(node.and_then(|node| ids.get(node)).copied()));
        }
    }

    /// Later requirements can shorten an earlier output's formulas.
    fn simplify_outputs(&mut self, main: ScopeId) {
        let facts = &self.knowledge.get_mut().facts;
        for output in self.out.scopes[main.0].outputs.iter().flatten() {
            if let Value { ty: Type::Tensor(tensor), origin: Origin::Node(_), .. } =
                &mut self.out.values[output.0]
            {
                tensor.shape.iter_mut().flatten().for_each(|size| *size = facts.simplify(*size));
            }
        }
    }
}

/// An input that has an initializer keeps its declared shape. The initializer's elements stand in
/// for those that a caller might feed, if the shape leaves no choice.
fn with_default(input: Value, default: Tensor) -> Value {
    let input = Value { origin: Origin::DefaultedInput, ..input };
    match &input.ty {
        Type::Tensor(declared) if declared.shape == default.shape && default.values != Values::Unknown => {
            Value { ty: default.into(), from_data: false, defaults: Some([input.name].into()), ..input }
        }
        _ => input,
    }
}

impl Value {
    pub(super) fn new(name: Name, ty: Type, origin: Origin) -> Self {
        Self { name, ty, origin, view_of: None, basis: Basis::Inferred, from_data: false, defaults: None }
    }
}

impl Basis {
    /// The basis of a value that is inferred from one with this basis.
    pub(super) fn passed_on(self) -> Self {
        if self == Self::Declared { Self::FromDeclared } else { self }
    }
}
