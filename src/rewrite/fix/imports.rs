//! Imports the domains that a model or a function uses and does not import.

use super::{
    header::functions,
    readings::Readings,
    round::{Repaired, Round, two_readings},
};
use crate::{
    diagnostic::Code,
    infer::{Inference, infer},
    model::{GraphRef, HeaderEdit, LoadError, ModelFile, Name, Node},
    ops::{
        convert::OLDEST_OPSET,
        custom::qualified,
        schema::{self, Availability, Schema},
    },
    rewrite::driver::Declined,
};
use itertools::Itertools;
use std::{ops::RangeInclusive, sync::Arc};

/// The domains of the nodes of a graph and of its subgraphs.
fn domains(model: &ModelFile, graph: GraphRef) -> Vec<Name> {
    let (mut graphs, mut domains) = (vec![graph], Vec::new());
    while let Some(graph) = graphs.pop() {
        for node in model[graph].nodes.iter().map(|&node| &model[node]) {
            domains.push(node.domain);
            graphs.extend(node.subgraphs());
        }
    }
    domains.into_iter().unique().collect()
}

fn shown(domain: &str) -> &str {
    if domain.is_empty() { "ai.onnx" } else { domain }
}

pub fn repair(round: &mut Round) -> Repaired {
    let model = &round.source.model;
    // Without imports, such a file means opset 1.
    if model.opsets.is_empty() && (1..3).contains(&model.ir_version) {
        return Ok(None);
    }
    let in_functions = functions(model).into_iter().flat_map(|(function, _)| domains(model, function.body));
    let is_imported_nowhere =
        |domain: &Name| model.functions.values().all(|x| !x.opsets.contains_key(domain));
    let needed = domains(model, model.main).into_iter().chain(in_functions.filter(is_imported_nowhere));
    for domain in needed.unique().filter(|domain| !model.opsets.contains_key(domain)) {
        if let Some(version) = fitting_version(round, domain)? {
            round.made(format!("imported opset {version} of `{}`", shown(&model[domain])));
            return Ok(Some(importing(model, domain, version)?));
        }
    }
    let (mut messages, mut has_changed) = (Vec::new(), false);
    for (function, mut message) in functions(model) {
        for domain in domains(model, function.body).into_iter().filter(|x| !function.opsets.contains_key(x)) {
            let Some(&version) = model.opsets.get(&domain) else { continue };
            let (name, domain) = (&model[function.name], &model[domain]);
            round.made(format!("the function `{name}` imports opset {version} of `{}`", shown(domain)));
            message = message.with_imports(&[(domain, Some(version))]);
            has_changed = true;
        }
        messages.push(message);
    }
    if has_changed { Ok(Some(model.with_functions(&messages)?.into())) } else { Ok(None) }
}

fn importing(model: &ModelFile, domain: Name, version: i64) -> Result<Arc<ModelFile>, LoadError> {
    let imports = [(&model[domain], Some(version))];
    Ok(model.with_header(&HeaderEdit { imports: &imports, ..HeaderEdit::default() })?.into())
}

/// The lowest of the versions that the nodes fit best.
fn fitting_version(round: &mut Round, domain: Name) -> Result<Option<i64>, Declined> {
    let (model, options) = (&round.source.model, &round.checked.options);
    let of_functions = model.functions.values().filter_map(|function| function.opsets.get(&domain));
    if let Ok(&version) = of_functions.dedup().exactly_one() {
        return Ok(Some(version));
    }
    let Some(newest) = schema::runtime_opset(&model[domain]) else {
        if model.functions.values().any(|function| function.domain == domain) {
            return Ok(Some(1));
        }
        let choices = format!("only the plugin for `{}` tells which version was meant", &model[domain]);
        round.leave_all(Code::MissingImport, choices);
        return Ok(None);
    };
    let oldest = if domain.is_empty() { OLDEST_OPSET } else { 1 };
    let by_form = fitting_forms(model, domain, oldest..=newest);
    let mut counts = Vec::new();
    for version in by_form {
        let faults = infer(&importing(model, domain, version)?, options)?.reported_by_check();
        counts.push((version, faults.iter().filter(|fault| fault.is_error()).count()));
    }
    let best = counts.into_iter().min_set_by_key(|&(_, count)| count);
    if domain.is_empty() {
        round.newest_fitting = best.last().map(|&(version, _)| version);
    }
    Ok(best.first().map(|&(version, _)| version))
}

/// Nodes that have the same operator, operands and names of attributes.
struct Form<'a> {
    op: &'a str,
    history: Vec<Schema>,
    inputs: Vec<bool>,
    outputs: usize,
    /// Those that some version has.
    attributes: Vec<&'a str>,
    count: usize,
}

impl<'a> Form<'a> {
    /// No other fault hides a node here, as it may from `check`.
    fn all(model: &'a ModelFile, domain: Name) -> Vec<Self> {
        let key = |node: &Node| {
            let given = node.inputs.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
            let inputs = node.inputs[..given].iter().map(|name| !name.is_empty()).collect_vec();
            (
                &model[node.op],
                inputs,
                node.outputs.len(),
                node.attributes.iter().map(|x| &model[x.name]).collect_vec(),
            )
        };
        let counts = model.nodes.iter().filter(|node| node.domain == domain).counts_by(key);
        let mut forms = Vec::new();
        for ((op, inputs, outputs, mut attributes), count) in counts.into_iter().sorted() {
            let history = Schema::history(&qualified(&model[domain], op)).collect_vec();
            attributes.retain(|name| history.iter().any(|version| version.has_attribute(name)));
            forms.push(Self { op, history, inputs, outputs, attributes, count });
        }
        forms
    }

    /// The version in force, if the nodes have its form.
    fn version(&self, opset: i64) -> Option<&Schema> {
        let version = self.history.iter().rfind(|version| version.since <= opset)?;
        version.misfit(&self.inputs, self.outputs, &self.attributes).is_none().then_some(version)
    }

    /// A standard operator must also be one at that opset.
    fn fits(&self, opset: i64) -> bool {
        let is_standard = |version: &Schema| version.checker == Availability::Known;
        self.version(opset)
            .is_some_and(|version| is_standard(version) || !self.history.iter().any(is_standard))
    }
}

/// The versions that most nodes have the form of.
fn fitting_forms(model: &ModelFile, domain: Name, versions: RangeInclusive<i64>) -> Vec<i64> {
    let forms = Form::all(model, domain);
    versions.min_set_by_key(|&opset| forms.iter().filter(|x| !x.fits(opset)).map(|x| x.count).sum::<usize>())
}

/// If some nodes do not fit the imported opset and all fit another, the import alone may be what is wrong.
/// So the sound nodes must mean the same in both.
pub fn refuse_rivals(round: &mut Round) -> Repaired {
    let model = &round.source.model;
    let Some((&own, newest)) = model.opsets.get(&Name::EMPTY).zip(schema::runtime_opset("")) else {
        return Ok(None);
    };
    let (opsets, mut forms) = (OLDEST_OPSET..=newest, Form::all(model, Name::EMPTY));
    forms.retain(|form| opsets.clone().any(|opset| form.fits(opset)));
    let loads =
        |form: &&Form| form.version(own).is_some_and(|version| version.runtime != Availability::Deprecated);
    let Some(misfit) = forms.iter().find(|form| !loads(form)) else { return Ok(None) };
    let rivals = opsets.filter(|&opset| forms.iter().all(|form| form.fits(opset)));
    let mut readings = Readings::of(round.source)?;
    let nodes = readings.editor.every_node();
    for rival in rivals.sorted_by_key(|rival| rival.abs_diff(own)) {
        let Some(&node) = nodes.iter().find(|&&node| readings.has_other_meaning(node, rival)) else {
            continue;
        };
        let (stray, other) = (misfit.op, readings.editor.operator(node)[1]);
        let message =
            format!("{stray} does not fit the imported opset {own}, and all nodes fit opset {rival}");
        let choices = format!(
            "{other} may give other results in the two; import the opset that the model was exported for, \
             or else write {stray} for opset {own}"
        );
        return Err(two_readings(Code::SchemaOperator, message, &choices));
    }
    Ok(None)
}

/// The imported opset was chosen for the model, which fits those up to `newest` as well. So all must mean the
/// same. That can be told only once the nodes have no fault.
pub fn refuse_other_meanings(repaired: &Inference, newest: i64) -> Result<(), Declined> {
    let chosen = repaired.model.opsets.get(&Name::EMPTY).copied().unwrap_or(newest);
    let Some(operator) = Readings::of(repaired)?.first_that_differs(chosen, newest.max(chosen)) else {
        return Ok(());
    };
    let choices = format!(
        "the nodes fit opset {chosen} and opset {newest}, in which {operator} may give other results; \
         import the one that the model was exported for"
    );
    Err(two_readings(Code::MissingImport, "the model does not import the domain `ai.onnx`".into(), &choices))
}
