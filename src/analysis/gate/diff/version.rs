//! One of the two models. It keeps what a comparison needs and not the inference, which is large.

use crate::{
    analysis::{
        gate::{Contract, Finding, accepted::is_on_inputs, contract::Compliance, proof::failures},
        review::Subject,
    },
    diagnostic::{Code, Diagnostic, Levels},
    infer::{Options, Origin, UsageError, ValueId, Vocabulary, infer},
    model::ModelFile,
    symbolic::{Cond, Size, solve::Point},
    tensor::Type,
};
use foldhash::HashSet;
use itertools::Itertools;
use std::sync::Arc;

pub(super) struct Version {
    model: Arc<ModelFile>,
    /// Without sizes.
    options: Options,
    accepts: Vec<Cond>,
    pub contract: Contract,
    pub errors: Vec<Finding>,
    /// What a loader refuses in it, and the warnings that are denied.
    pub remarks: Vec<Finding>,
    /// Whether ONNX Runtime refuses it for a reason that is not allowed.
    pub is_refused: bool,
    pub inputs: Vec<Input>,
    /// The names of the outputs, in order.
    pub outputs: Vec<String>,
    /// The places among the contract's outputs of those that are not fully known.
    pub open_outputs: Vec<usize>,
    pub subject: Subject,
}

pub(super) struct Input {
    pub name: String,
    pub ty: Type,
    pub has_default: bool,
}

/// The options for the old and for the new model. A size that both have narrows the old one's calls alone.
pub(super) fn divide(models: [&ModelFile; 2], options: &Options) -> Result<[Options; 2], UsageError> {
    let [old, new] = models.map(|model| Vocabulary::of(model, options));
    Vocabulary::union(vec![&old, &new]).require(options)?;
    Ok([old.restrict(options), new.restrict(&old.leave(options))])
}

impl Version {
    pub fn of(model: &Arc<ModelFile>, options: &Options) -> Result<Self, UsageError> {
        let inference = infer(model, options)?;
        let requires = inference.requires.iter().map(|x| x.condition);
        let accepts = requires.filter(|&cond| is_on_inputs(cond)).collect_vec();
        let assumed = inference.assumptions.iter().filter_map(|x| x.condition).filter(|x| !x.is_ceiling());
        let conditions = accepts.iter().chain(&inference.narrowing).copied().chain(assumed).collect_vec();
        let contract = Contract::describing(&inference, &conditions, true);
        let input = |&input: &ValueId| Input {
            name: inference.name(input).into(),
            ty: inference[input].ty.clone(),
            has_default: inference[input].origin == Origin::DefaultedInput,
        };
        let mut refused = inference.reported_by_check();
        refused.retain(|x| x.is_error() && x.code.is_of_schema() && !options.levels.denies(x.code));
        let is_shown = |x: &Diagnostic| match x.code {
            code if options.levels.denies(code) => true,
            Code::UnknownOperator => refused.iter().any(|error| error.code == x.code),
            code => code.is_of_schema(),
        };
        let remarks = inference.reported().into_iter().filter(is_shown).collect_vec();
        // `is_refused` covers the kernels, so the proofs compare sizes alone.
        let mut for_proofs = options.without_sizes();
        for_proofs.levels = Levels::allowing(Code::KernelRefuses);
        Ok(Self {
            remarks: Finding::all(&inference, &remarks),
            is_refused: !refused.is_empty(),
            outputs: model[model.main].outputs.iter().map(|output| model[output.name].into()).collect(),
            model: model.clone(),
            options: for_proofs,
            accepts,
            errors: Finding::all(&inference, &failures(&inference).cloned().collect::<Vec<_>>()),
            inputs: inference.main().inputs.iter().map(input).collect(),
            open_outputs: contract.outputs.iter().positions(|term| !inference.is_known(&term.ty)).collect(),
            subject: Subject::of(&inference, options),
            contract,
        })
    }

    /// How it keeps a contract.
    pub fn under(&self, contract: &Contract) -> Result<Compliance, UsageError> {
        contract.standing(&self.model, &self.options)
    }

    pub fn accepted(&self) -> String {
        if self.accepts.is_empty() { "any".into() } else { self.accepts.iter().join(", ") }
    }

    /// The smallest call that it accepts with these sizes of its contract.
    pub fn call(&self, point: &Point) -> Option<Vec<String>> {
        let mut claim = self.contract.claim();
        let own = point.iter().filter(|(symbol, _)| claim.ranged.contains(symbol));
        claim.narrowing.extend(own.map(|(&symbol, &value)| Size::from(symbol).equals(value)));
        let point = claim.least_point()?;
        let size =
            |size: &Size| size.evaluate(&|x| point.get(&x).copied()).map_or("?".into(), |x| x.to_string());
        let fed =
            self.contract.inputs.iter().zip(&self.inputs).filter(|(term, Input { ty, has_default, .. })| {
                term.ty.shape().is_some_and(|shape| !shape.is_empty())
                    && (!has_default || ty.shape().into_iter().flatten().any(|size| size.as_int().is_none()))
            });
        let shapes = fed.map(|(term, _)| {
            format!("{}={}", term.name, term.ty.shape().into_iter().flatten().map(size).join("x"))
        });
        Some(shapes.collect_vec()).filter(|shapes| !shapes.is_empty())
    }

    /// A model may fail where its formulas say nothing, so a call is tried before it counts as working.
    pub fn refuses(&self, call: Option<&[String]>) -> bool {
        let mut options = self.options.clone();
        call.is_some_and(|call| call.iter().all(|shape| options.add_shape(shape).is_ok()))
            && infer(&self.model, &options).is_ok_and(|fixed| failures(&fixed).next().is_some())
    }

    /// What stays open when the model is held against its own contract.
    pub fn shared_unknowns(&self) -> Result<HashSet<String>, UsageError> {
        let Compliance { inference, proof, .. } = self.under(&self.contract)?;
        Ok(proof
            .iter()
            .flat_map(|proof| &proof.obstacles)
            .map(|obstacle| obstacle.likeness(&inference))
            .collect())
    }
}
