//! Goes through a graph's nodes in order, and into the subgraphs that they hand it.
//!
//! [`Walk`] holds the parts that a visit works with. The module above lists them.

use super::{
    Basis, Inference, Options, Origin, Scope, ScopeId, UsageError, Value, ValueId,
    bindings::{Binding, Bindings},
    budget::Budget,
    call::CallStack,
    callees::Callees,
    declared::{Declarations, DeclaredTypes},
    duplicates::Computation,
    flaws, inputs, loader,
    symbols::Symbols,
    visit::{Site, visit},
};
use crate::{
    base::limits::MAX_NESTING,
    diagnostic::{Code, Diagnostic, NodeId},
    model::{GraphRef, ModelFile, Name},
    ops::{Assumption, Checked, Knowledge, LATEST_OPSETS, Node, Operand, Stop, Trace},
    symbolic::{Cond, Size},
    tensor::Type,
};
use foldhash::{HashMap, HashSet};
use smallvec::SmallVec;
use std::{cell::RefCell, sync::Arc};

pub(super) const TOO_MUCH_WORK: &str = "nodes, operands and followed elements add up past the limit";

/// The state of one pass over a model.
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
    pub bindings: Bindings,
    pub callees: Callees<'a>,
    pub calls: CallStack<'a>,
    pub budget: Budget<'a>,
    /// The nodes whose subgraphs or functions the walk is in, innermost last.
    pub parents: Vec<NodeId>,
    /// Whether any value rests on the default of an input.
    pub has_defaults: bool,
    /// The symbols for data-dependent sizes in the current graph, by the computation that gave them.
    pub decided: HashMap<Computation, Vec<Option<Size>>>,
}

/// A value that is handed into a subgraph or a function.
#[derive(Clone)]
pub(super) struct Argument {
    pub ty: Type,
    pub from_data: bool,
    /// The outer value that the argument comes from.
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
            ranged: Vec::new(),
            narrowing: Vec::new(),
            requirements: Vec::new(),
            requires: Vec::new(),
            branch_needs: Vec::new(),
            assumptions: Vec::new(),
            diagnostics: Vec::new(),
            options: options.clone(),
            refusals: Default::default(),
        };
        Self {
            model,
            options,
            least_size,
            out,
            knowledge: RefCell::default(),
            symbols: Symbols::default(),
            named: HashMap::default(),
            bindings: Bindings::new(model),
            callees: Callees::new(model, options),
            calls: CallStack::default(),
            budget: Budget::new(model),
            parents: Vec::new(),
            has_defaults: false,
            decided: HashMap::default(),
        }
    }

    pub fn run(mut self) -> Result<Inference, UsageError> {
        let model = self.model;
        self.warn_of_newer_opsets();
        for fault in &model.data_faults {
            self.report(Diagnostic::warning(Code::ExternalData, fault));
        }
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

    /// Adds a value, and binds its name to it from here on.
    pub fn define(&mut self, mut value: Value) -> ValueId {
        if self.options.as_loader && !matches!(value.origin, Origin::Node(_)) {
            value.ty = loader::known_type(&self.out, &value, None);
        }
        if self.options.conservative {
            self.budget.limit_long_lists(&mut value.ty);
        }
        let id = ValueId::at(self.out.values.len());
        self.budget.spend_on_value(&value.ty);
        self.has_defaults |= value.defaults.is_some();
        self.bindings.set(value.name, Binding::Value(id));
        self.out.values.push(value);
        id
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
        let bound = inputs::bind(self.model, self.options, self.least_size, &mut self.symbols)?;
        let knowledge = self.knowledge.get_mut();
        knowledge.diagnostics.extend(bound.faults);
        knowledge.assumptions.extend(bound.assumptions);
        if knowledge.facts.learn(Cond::all(bound.narrowing.iter().copied())).is_err() {
            return Err(UsageError("the flags leave no size".into()));
        }
        self.named = bound.named;
        self.out.fixed = bound.fixed;
        self.out.ranged = bound.ranged;
        self.out.narrowing = bound.narrowing;
        Ok(bound.values.into_iter().map(|value| self.define(value)).collect())
    }

    /// Walks a subgraph or a function's body for `parent`. `None` is an argument that is left out.
    pub fn subgraph(&mut self, parent: NodeId, graph: GraphRef, arguments: Vec<Option<Argument>>) -> ScopeId {
        let model = self.model;
        self.bindings.enter_subgraph();
        self.parents.push(parent);
        let mut arguments = arguments.into_iter();
        let mut inputs = Vec::new();
        for input in model[graph].fed_inputs(arguments.len()) {
            let Some(Argument { ty, from_data, source }) = arguments.next().flatten() else {
                self.bindings.set(input.name, Binding::Absent);
                continue;
            };
            let mut value = Value { from_data, ..Value::new(input.name, ty, Origin::Input) };
            if let Some(source) = source.map(|source| &self.out[source]) {
                value.basis = source.basis.passed_on();
                value.defaults = source.defaults.clone();
            }
            inputs.push(self.define(value));
        }
        let decided_outside = std::mem::take(&mut self.decided);
        let scope = self.scope(graph, inputs);
        self.decided = decided_outside;
        self.parents.pop();
        self.bindings.leave_subgraph();
        scope
    }

    /// Walks a graph whose inputs are defined.
    fn scope(&mut self, reference: GraphRef, inputs: Vec<ValueId>) -> ScopeId {
        let graph = &self.model[reference];
        self.budget.spend(graph.inputs.len() + graph.outputs.len() + graph.value_info.len());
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
            let id = visit(self, node, &declarations);
            values.extend(self.out[id].outputs.iter().flatten());
            nodes.push(id);
        }
        let outputs = graph.outputs.iter().map(|output| self.output(output.name)).collect();
        for flaw in flaws::diagnose(self.model, graph, &nodes) {
            self.report(flaw);
        }
        let scope = Scope { graph: reference, inputs, outputs, values, nodes, trips: Size::Unknown };
        self.declared().check_declared(&scope, &declarations);
        self.out.scopes.push(scope);
        ScopeId(self.out.scopes.len() - 1)
    }

    fn output(&self, name: Name) -> Option<ValueId> {
        match self.bindings.get(name) {
            Binding::Value(value) => return Some(value),
            Binding::Absent => {}
            Binding::Undefined => {
                let message = format!("nothing defines the output `{}`", &self.model[name]);
                self.report(Diagnostic::error(Code::UndefinedName, message).at(self.parents.last().copied()));
            }
        }
        None
    }

    /// Runs `look` on the node through the interface that rules have.
    pub fn inspect<T>(&self, site: &Site, look: impl FnOnce(&Node) -> T) -> (T, Trace) {
        let visit = &self.out[site.id];
        let operand =
            |value: ValueId| Operand { ty: &self.out[value].ty, from_data: self.out[value].from_data };
        let inputs: SmallVec<[_; 6]> = visit.inputs.iter().map(|input| input.map(operand)).collect();
        let outputs = &self.model[visit.node].outputs;
        let node = Node {
            model: self.model,
            id: site.id,
            opset: site.opset,
            inputs: &inputs,
            outputs: outputs.len(),
            attributes: site.attributes,
            knowledge: &self.knowledge,
            trace: RefCell::default(),
            counts_work: self.options.count_work,
            is_conservative: self.options.conservative,
        };
        (look(&node), node.trace.into_inner())
    }

    /// A value as a subgraph or its node receives it: a new tensor, and never a view.
    pub fn argument(&self, value: ValueId) -> Argument {
        let ty = match &self.out[value].ty {
            Type::Tensor(tensor) => tensor.copy().into(),
            other => other.clone(),
        };
        Argument { ty, from_data: self.out[value].from_data, source: Some(value) }
    }

    /// The types of a subgraph's outputs, as its node gets them.
    pub fn results(&self, scope: ScopeId) -> Vec<Type> {
        let ty = |value: &Option<_>| value.map_or(Type::Unknown, |value| self.argument(value).ty);
        self.out[scope].outputs.iter().map(ty).collect()
    }

    /// Gives up on a subgraph that is nested too deep, or whose `work` comes after too much other.
    pub fn check_limits(&self, site: &Site, work: usize) -> Checked<()> {
        if self.parents.len() >= MAX_NESTING {
            return Err(self.give_up(site, "calls and subgraphs are nested past the limit"));
        }
        if !self.budget.affords(work) {
            return Err(self.give_up(site, TOO_MUCH_WORK));
        }
        Ok(())
    }

    /// Leaves a node's outputs unknown because of a limit. Only the first such node gets a warning.
    pub fn give_up(&self, site: &Site, reason: &'static str) -> Stop {
        if self.knowledge.borrow().diagnostics.iter().rev().all(|earlier| earlier.code != Code::LimitReached)
        {
            self.report(
                Diagnostic::warning(Code::LimitReached, format!("is not followed: {reason}")).at(site.id),
            );
        }
        Stop::Unknown(reason)
    }

    pub fn declared(&self) -> DeclaredTypes<'_> {
        let Self { model, named, knowledge, out, parents, .. } = self;
        DeclaredTypes { model, named, knowledge, out, parents }
    }

    /// Simplifies the graph's outputs once more, since later requirements can shorten an earlier output's formulas.
    fn simplify_outputs(&mut self, main: ScopeId) {
        let facts = &self.knowledge.get_mut().facts;
        for output in self.out.scopes[main.0].outputs.iter().flatten() {
            if let Value { ty: Type::Tensor(tensor), origin: Origin::Node(_), .. } =
                &mut self.out.values[output.index()]
            {
                for size in tensor.shape.iter_mut().flatten() {
                    *size = facts.simplify(*size);
                }
            }
        }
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
