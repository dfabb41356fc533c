//! Operator lookup: a node calls a function of the model, a rule of the user's, or a built-in rule.

use super::Options;
use crate::{
    model::{Function, ModelFile, Name, Node},
    ops::{
        self, Operator, Rule, Signature,
        custom::{CustomRule, qualified},
        schema::{Availability, Schema},
    },
};
use indexmap::IndexMap;
use std::rc::Rc;

pub(super) enum Callee<'a> {
    Operator(Rule, Signature, &'static Operator),
    Function(&'a Function),
    Custom(&'a CustomRule),
    Unknown,
}

/// Looks each operator up once.
pub(super) struct Callees<'a> {
    model: &'a ModelFile,
    options: &'a Options,
    /// By domain, operator, overload and opset.
    cache: IndexMap<(Name, Name, Name, i64), Rc<Callee<'a>>, foldhash::fast::RandomState>,
}

impl<'a> Callees<'a> {
    pub fn new(model: &'a ModelFile, options: &'a Options) -> Self {
        Self { model, options, cache: IndexMap::default() }
    }

    /// What the node calls, and whether it is the first node to call that.
    pub fn of(&mut self, node: &Node, opset: i64) -> (Rc<Callee<'a>>, bool) {
        let key = (node.domain, node.op, node.overload, opset);
        if let Some(callee) = self.cache.get(&key) {
            return (callee.clone(), false);
        }
        let callee = Rc::new(self.find(node, opset).unwrap_or(Callee::Unknown));
        self.cache.insert(key, callee.clone());
        (callee, true)
    }

    fn find(&self, node: &Node, opset: i64) -> Option<Callee<'a>> {
        let built_in = || {
            let operator = ops::find(&self.model[node.domain], &self.model[node.op]);
            let version = operator.version(opset)?;
            Some(Callee::Operator(version.rule, operator.signature_of(version)?, operator))
        };
        let custom = || self.custom_rule(node).map(Callee::Custom);
        let function = function_of(self.model, node).map(Callee::Function);
        if self.hides_function(node, opset) {
            custom().or_else(built_in).or(function)
        } else {
            function.or_else(custom).or_else(built_in)
        }
    }

    /// Whether the model has a function of this name, and ONNX Runtime runs its own operator instead.
    pub fn hides_function(&self, node: &Node, opset: i64) -> bool {
        let schema = || Schema::find(&qualified(&self.model[node.domain], &self.model[node.op]), opset);
        function_of(self.model, node).and_then(|_| schema()).is_some_and(|x| x.runtime == Availability::Known)
    }

    pub fn custom_rule(&self, node: &Node) -> Option<&'a CustomRule> {
        self.options.rules.find(&self.model[node.domain], &self.model[node.op])
    }

    pub fn count(&self) -> usize {
        self.cache.len()
    }

    /// Forgets all but the first `count` lookups, so that the others count as new again.
    pub fn truncate(&mut self, count: usize) {
        self.cache.truncate(count);
    }
}

pub(super) fn function_of<'a>(model: &'a ModelFile, node: &Node) -> Option<&'a Function> {
    model.functions.get(&(node.domain, node.op, node.overload))
}
