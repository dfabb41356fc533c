//! One node: its operands and attributes.

use super::{
    Context, Loaders, Validator, graph::KindList, refusals::Site, scopes::Definer, versions::Operator,
};
use crate::{
    diagnostic::Code,
    infer::{call, callees::function_of},
    model::{Attribute, AttributeValue, Name, Node, NodeRef},
    ops::{
        self, Op,
        schema::{self, Availability, Kind, Usage},
    },
    tensor::DType,
};
use itertools::Itertools;
use smallvec::SmallVec;
use std::borrow::Cow;

impl Validator<'_> {
    /// Gives a type, if it can, for each output.
    pub(super) fn node(
        &mut self,
        reference: NodeRef,
        site: Site,
        inputs: &[Option<Kind>],
    ) -> (KindList, Definer) {
        let (node, inference) = (&self.model[reference], self.inference);
        let walked = |at: usize| Kind::of(&inference[(*inference[site.id?].outputs.get(at)?)?].ty);
        let mut outputs: KindList = (0..node.outputs.len()).map(walked).collect();
        // The walk calls a value optional that is so on any trip or branch, and the loaders may not.
        let is_optional = |kind: &Option<Kind>| kind.is_some_and(|kind| kind != kind.unwrapped());
        let has_graphs = site.id.is_some_and(|id| !inference[id].subgraphs.is_empty());
        self.doubts_optionals |= has_graphs && outputs.iter().any(is_optional);
        if self.doubts_optionals {
            outputs.iter_mut().filter(|kind| is_optional(kind)).for_each(|kind| *kind = None);
        }
        let attributes = resolved(node, site.context);
        // The walk reads a dtype of 0 as none given, where ONNX Runtime takes the declared one.
        let is_undefined =
            |x: &Attribute| matches!(x.value, AttributeValue::Int(0)) && &self.model[x.name] == "dtype";
        if attributes.iter().any(is_undefined) {
            outputs.fill(None);
        }
        let operator = self.operator(node, inputs, site);
        let is_reported = site.id.is_some_and(|id| !self.failed.is_empty() && self.failed.contains(&id));
        let is_constant = operator.as_ref().is_some_and(|operator| operator.is_constant);
        // ONNX Runtime makes an initializer of a Constant, and never looks at the node.
        let is_unseen = is_constant && (!site.context.is_subgraph || site.context.function.is_some());
        let judges = if is_unseen { Loaders::CHECKER } else { Loaders::all() };
        let is_sound = !is_reported && self.node_form(node, site, judges);
        let schema = operator.as_ref().and_then(|operator| operator.schema.as_ref());
        let is_built_in = schema.is_some_and(|schema| schema.runtime == Availability::Known);
        let inner = match function_of(self.model, node).filter(|_| !is_built_in) {
            Some(function) => self.call(function, site, inputs, &attributes),
            None => {
                if let Some(operator) = operator.as_ref().filter(|_| is_sound) {
                    let usage = (node, &attributes[..], inputs);
                    self.conform(operator, usage, &mut outputs, site, judges);
                }
                if let Some(constant) = operator.as_ref().filter(|_| is_constant && !is_reported) {
                    self.constant(&attributes, constant.opset, site);
                }
                if schema.is_none() {
                    self.unknown_operator(node, site);
                }
                self.subgraphs(node, site, is_reported)
            }
        };
        outputs.iter_mut().zip(inner).for_each(|(kind, inner)| *kind = kind.or(inner));
        let definer = if is_constant { Definer::Stored } else { Definer::Node };
        (outputs, definer)
    }

    /// What holds for any operator. Returns whether to go on to the schema.
    fn node_form(&mut self, node: &Node, site: Site, judges: Loaders) -> bool {
        let (model, op) = (self.model, &self.model[node.op]);
        let mut names: SmallVec<[Name; 8]> = node.attributes.iter().map(|attribute| attribute.name).collect();
        names.sort_unstable_by_key(|name| name.index());
        let (code, message) = if node.op.is_empty() {
            (Code::MalformedGraph, "a node has no operator".into())
        } else if names.first() == Some(&Name::EMPTY) {
            (Code::SchemaAttribute, format!("{op} has an attribute with no name"))
        } else if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1]) {
            (Code::SchemaAttribute, format!("{op} has the attribute `{}` twice; remove one", &model[pair[0]]))
        } else if !node.mistyped_attribute.is_empty() {
            let name = &model[node.mistyped_attribute];
            (
                Code::SchemaAttribute,
                format!("{op} has an attribute `{name}` whose `type` is missing or does not fit its value"),
            )
        } else {
            return true;
        };
        // ONNX Runtime keeps one of each attribute when it expands a function.
        let is_merged = site.context.function.is_some() && !names.iter().all_unique();
        let judges = if is_merged { Loaders::CHECKER } else { judges };
        self.refuse(site, if node.has_unreadable_attribute { Loaders::all() } else { judges }, code, message);
        is_merged
    }

    /// An attribute that gives the output its dtype must name one. For 0, a declaration of the output does too.
    pub(super) fn dtype_attributes(&mut self, site: Site, is_declared: impl Fn(Name) -> bool) {
        let model = self.model;
        let Some(node) = site.node.map(|node| &model[node]).filter(|node| node.domain.is_empty()) else {
            return;
        };
        for Attribute { name, value } in &node.attributes {
            let AttributeValue::Int(code) = *value else { continue };
            let name = &model[*name];
            if !matches!(name, "to" | "dtype" | "output_datatype") || DType::from_code(code).is_some() {
                continue;
            }
            let is_excused = code == 0 && node.outputs.first().is_some_and(|&output| is_declared(output));
            let is_reported = site.id.is_some_and(|id| self.has_error.contains(&id));
            if !is_excused && !is_reported && !ops::find("", &model[node.op]).is(Op::Other) {
                let message = format!("{} has `{name}` {code}, which is no dtype", &model[node.op]);
                self.refuse(site, Loaders::RUNTIME, Code::SchemaAttribute, message);
            }
        }
    }

    /// What a Constant needs beyond its schema.
    fn constant(&mut self, attributes: &[Attribute], opset: i64, site: Site) {
        let is_value = |x: &&Attribute| match &self.model[x.name] {
            "value" | "sparse_value" => true,
            name => opset >= 12 && name.starts_with("value_"),
        };
        // Only in a function does ONNX Runtime infer a Constant's type by the standard.
        let is_in_function = site.context.function.is_some();
        let (by, message) = match attributes.iter().filter(is_value).collect::<SmallVec<[_; 1]>>()[..] {
            [] if attributes.is_empty() || is_in_function => (Loaders::all(), "Constant has no value"),
            [] | [Attribute { value: AttributeValue::Tensor(_) | AttributeValue::Reference(_), .. }] => {
                return;
            }
            [only] if is_in_function && &self.model[only.name] == "value" => {
                (Loaders::RUNTIME, "Constant in a function has a `value` that is no tensor")
            }
            [_] => return,
            // A repeated attribute has been told of.
            ref several if several.iter().map(|x| x.name).all_equal() => return,
            _ if is_in_function => (Loaders::all(), "Constant has several values; keep one"),
            _ => (Loaders::CHECKER, "Constant has several values; keep one"),
        };
        self.refuse(site, by, Code::SchemaAttribute, message.into());
    }

    fn conform(
        &mut self,
        operator: &Operator,
        (node, attributes, inputs): (&Node, &[Attribute], &[Option<Kind>]),
        outputs: &mut KindList,
        site: Site,
        mut judges: Loaders,
    ) {
        if let Some((by, code, message)) = &operator.refusal {
            self.refuse(site, *by & judges, *code, message.clone());
        }
        let Some(schema) = operator.schema.as_ref().filter(|x| x.runtime != Availability::Deprecated) else {
            return;
        };
        let Operator { name, opset, .. } = operator;
        let usage = Usage { model: self.model, node, name, schema, opset: *opset, attributes };
        let conforms = usage.attributes().and_then(|()| usage.counts()).and_then(|()| {
            let mut bound = usage.inputs(inputs)?;
            for (at, kind) in outputs.iter_mut().enumerate().filter(|&(at, _)| !node.outputs[at].is_empty()) {
                *kind = kind
                    .or_else(|| usage.implied_output(at, &bound))
                    .or_else(|| usage.repacked_output(inputs));
                let Some(kind) = *kind else { continue };
                // ONNX Runtime holds an output against its kernels alone, but infers a function as the checker does.
                let spare = |_: &_| {
                    let is_served = !judges.is_all() || usage.kernel_gives(at, kind);
                    judges.set(Loaders::RUNTIME, site.context.function.is_some() || !is_served);
                };
                usage.output(at, kind, &mut bound).inspect_err(spare)?;
            }
            Ok(bound)
        });
        match conforms.map(|bound| usage.missing_kernel(inputs, &bound)) {
            Err((code, message)) => {
                let by = if schema.checker == Availability::Overlooked {
                    judges - Loaders::CHECKER
                } else {
                    judges
                };
                self.refuse(site, by, code, format!("{name} {message}"));
            }
            // An opset that is too new has been told of.
            Ok(Some(what)) if schema::runtime_opset(&self.model[node.domain]).is_none_or(|x| *opset <= x) => {
                let message = format!(
                    "ONNX Runtime {} has no kernel on the CPU for {name} {what}",
                    schema::runtime_version()
                );
                self.refuse(site, Loaders::RUNTIME, Code::NoKernel, message);
            }
            Ok(_) => {
                let is_reported = site.id.is_some_and(|id| self.has_error.contains(&id));
                if let Some(check) = operator.load_check.filter(|_| !is_reported) {
                    self.load_check(check, site, *opset, attributes, inputs);
                }
            }
        }
    }
}

/// With references replaced by what the call or the default gives. In an unused function they stay.
fn resolved<'n>(node: &'n Node, context: Context) -> Cow<'n, [Attribute]> {
    match context.function {
        Some((function, Some(given))) => call::resolve(node, function, given).into(),
        _ => Cow::Borrowed(&node.attributes),
    }
}
