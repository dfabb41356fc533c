//! Which version of its operator a node has, and whether the imports give it one.

use super::{Loaders, Validator, graph::KindList, header::domain_name, refusals::Site, scopes::Definer};
use crate::{
    diagnostic::{Code, Severity},
    model::{Name, Node},
    ops::{
        self, KernelCheck, Op,
        custom::qualified,
        schema::{self, Availability, Kind, Schema, Usage},
    },
};
use foldhash::HashMap;
use std::rc::Rc;

/// By domain, name and opset.
pub(super) type Operators = HashMap<(Name, Name, i64), Rc<Operator>>;

pub(super) struct Operator {
    pub name: String,
    pub opset: i64,
    pub schema: Option<Schema>,
    pub is_constant: bool,
    pub load_check: Option<KernelCheck>,
    /// Why no node of it loads at this opset.
    pub refusal: Option<(Loaders, Code, String)>,
}

impl Operator {
    fn new(domain: &str, op: &str, opset: i64) -> Self {
        let name = qualified(domain, op);
        let schema = Schema::find(&name, opset);
        let is_constant = schema.as_ref().is_some_and(|x| x.least_inputs == 0) && is_constant(domain, op);
        Self {
            refusal: absence(&name, opset, schema.as_ref()),
            name,
            opset,
            schema,
            is_constant,
            load_check: ops::find(domain, op).load_check,
        }
    }
}

fn is_constant(domain: &str, op: &str) -> bool {
    ops::find(domain, op).is(Op::Constant)
}

/// An operator that is in no version of the table is left to the `unknown-operator` warning.
fn absence(name: &str, opset: i64, schema: Option<&Schema>) -> Option<(Loaders, Code, String)> {
    let refusers = |schema: &Schema, standing: Availability| {
        let loaders = [(Loaders::CHECKER, schema.checker), (Loaders::RUNTIME, schema.runtime)];
        loaders.into_iter().filter(|&(_, own)| own == standing).map(|(loader, _)| loader).collect::<Loaders>()
    };
    let came =
        |first: Schema| format!("{name} came with opset {}, and the model imports {opset}", first.since);
    let standard = || Schema::history(name).find(|x| x.since > opset && x.checker == Availability::Known);
    let Some(schema) = schema else {
        let first = Schema::history(name).next()?;
        let by = Loaders::all() - refusers(&first, Availability::Overlooked);
        return Some((by, Code::SchemaOperator, came(first)));
    };
    let by = refusers(schema, Availability::Deprecated);
    if !by.is_empty() {
        let mend = match (standard(), schema::successor(name)) {
            (Some(next), _) => format!("import opset {} or later", next.since),
            (_, Some(successor)) => format!("use {successor}"),
            _ => "import an earlier one".into(),
        };
        let message =
            format!("{name} is deprecated in opset {}, and the model imports {opset}; {mend}", schema.since);
        return Some((by, Code::SchemaOperator, message));
    }
    (schema.checker == Availability::Unknown).then(|| {
        let own = || format!("{name} is ONNX Runtime's own operator, but stands in the default domain");
        (
            Loaders::CHECKER,
            Code::RuntimeOperator,
            standard().map_or_else(own, |first| came(first) + ", where it is ONNX Runtime's own"),
        )
    })
}

impl Validator<'_> {
    /// The version in force, if any is imported or assumed.
    pub(super) fn operator(
        &mut self,
        node: &Node,
        inputs: &[Option<Kind>],
        site: Site,
    ) -> Option<Rc<Operator>> {
        let (model, domain) = (self.model, &self.model[node.domain]);
        if node.spells_out_domain {
            let message = "a node has the domain `ai.onnx`; leave it empty".into();
            self.refuse(site, site.context.strict_in_functions(), Code::MissingImport, message);
        }
        let of_model = model.opsets.get(&node.domain).copied();
        let Some((function, _)) = site.context.function else {
            if of_model.is_some() || model.opsets.is_empty() {
                return of_model.map(|opset| self.at_opset(node, opset));
            }
            let has_it = |&opset: &i64| Schema::find(&qualified(domain, &model[node.op]), opset).is_some();
            let assumed = schema::runtime_opset(domain).filter(has_it);
            // ONNX Runtime takes a Constant of any domain for one.
            let by = if assumed.is_some() || is_constant("", &model[node.op]) {
                Loaders::CHECKER
            } else {
                Loaders::all()
            };
            let message =
                format!("the domain `{}` is not imported; add it to `opset_import`", domain_name(domain));
            self.refuse(site, by, Code::MissingImport, message);
            return assumed.map(|opset| self.at_opset(node, opset));
        };
        let Some(&own) = function.opsets.get(&node.domain) else {
            let (name, domain) = (&model[function.name], domain_name(domain));
            let message = format!(
                "the function `{name}` does not import the domain `{domain}`; add it to its `opset_import`"
            );
            self.refuse(site, Loaders::all(), Code::MissingImport, message);
            return None;
        };
        // ONNX Runtime reads a function's nodes at the model's opset.
        let [inside, outside] = [own, of_model.unwrap_or(own)].map(|opset| self.at_opset(node, opset));
        let [first, second] = [&inside, &outside]
            .map(|x| x.schema.as_ref().filter(|x| x.checker == Availability::Known).map(|x| x.since));
        if first != second {
            let (name, op, opset) = (&model[function.name], &inside.name, outside.opset);
            let message = format!(
                "the function `{name}` imports opset {own} and the model {opset}, between which {op} changed; import the same"
            );
            let by = if self.fits_inside(node, inputs, &inside) { Loaders::CHECKER } else { Loaders::all() };
            self.refuse(site, by, Code::MissingImport, message);
        }
        Some(outside)
    }

    /// ONNX Runtime uses a function's own opset for its nodes' counts, and for the dtypes of its inputs.
    fn fits_inside(&mut self, node: &Node, inputs: &[Option<Kind>], inside: &Operator) -> bool {
        let Operator { name, opset, schema: Some(schema), .. } = inside else { return inside.opset > 0 };
        let of_caller = |(&name, &kind): (&Name, &Option<Kind>)| {
            kind.filter(|_| self.scopes.get(name).is_some_and(|binding| binding.definer == Definer::Input))
        };
        let inputs: KindList = node.inputs.iter().zip(inputs).map(of_caller).collect();
        let usage = Usage { model: self.model, node, name, schema, opset: *opset, attributes: &[] };
        let is_released =
            schema::runtime_opset(&self.model[node.domain]).is_none_or(|newest| *opset <= newest);
        is_released && usage.counts().is_ok() && usage.inputs(&inputs).is_ok()
    }

    /// ONNX Runtime refuses an operator that it lacks, unless a plugin supplies it. A rule stands for a plugin.
    pub(super) fn unknown_operator(&mut self, node: &Node, site: Site) {
        let (domain, op) = (&self.model[node.domain], &self.model[node.op]);
        let name = qualified(domain, op);
        let has_rule =
            self.inference.options.rules.find(domain, op).is_some() || !ops::find(domain, op).is(Op::Other);
        // ONNX Runtime takes a Constant of any domain for one.
        if has_rule || is_constant("", op) || node.op.is_empty() || Schema::history(&name).next().is_some() {
            return;
        }
        if schema::runtime_opset(domain).is_none() {
            // The walk warns of those that it meets.
            if site.id.is_none() && site.context.loaders.contains(Loaders::RUNTIME) {
                let message = format!("the operator `{name}` is unknown");
                self.report(site, Severity::Warning, Code::UnknownOperator, message);
            }
            return;
        }
        if !site.context.loaders.contains(Loaders::RUNTIME) || !self.unknown.insert((node.domain, node.op)) {
            return;
        }
        // The walk's warning has a rule to fill in, which is of no use for a misspelt name.
        let walked = self.unknown_warnings.get(&site.id).map(|&warning| warning.message.clone());
        let has_near_rule = self.inference.options.rules.near_miss(&name).is_some();
        let message = match schema::nearest_operator(domain, op).filter(|_| !has_near_rule) {
            Some(nearest) => format!(
                "there is no operator `{name}`; the nearest is `{nearest}`, and a custom one needs --rules"
            ),
            None => {
                walked.unwrap_or_else(|| format!("there is no operator `{name}`; a custom one needs --rules"))
            }
        };
        self.refuse(site, Loaders::RUNTIME, Code::UnknownOperator, message);
    }

    fn at_opset(&mut self, node: &Node, opset: i64) -> Rc<Operator> {
        let new = || Operator::new(&self.model[node.domain], &self.model[node.op], opset).into();
        self.operators.entry((node.domain, node.op, opset)).or_insert_with(new).clone()
    }
}
