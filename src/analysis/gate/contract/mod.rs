//! A contract: the inputs and outputs that callers rely on, and the sizes that must work.

mod compare;
mod demands;
mod derive;
mod patterns;
mod read;

pub(super) use compare::{Breach, Fault, Side};

use super::{
    Checked, Finding, Question, Sizes, Verdict,
    check::describe,
    claim::Claim,
    finding::Line,
    proof::{Proof, failures, prove},
};
use crate::{
    diagnostic::{Code, Severity},
    infer::{Inference, Options, UsageError, infer},
    model::ModelFile,
    symbolic::{Cond, Interval, Symbol},
    tensor::Type,
};
use std::sync::Arc;

#[derive(Clone)]
pub struct Contract {
    pub format: i64,
    /// The file that it was read from.
    file: Option<String>,
    pub inputs: Vec<Term>,
    pub outputs: Vec<Term>,
    /// Every size that it names, bounded by its range. Their orders count from 0.
    symbols: Vec<Symbol>,
    /// The `[sizes]` table, without `where`.
    pub ranges: Vec<(String, Interval)>,
    pub narrowing: Vec<Cond>,
    /// How many inputs or outputs a name with a `*` must stand for.
    pub counts: Vec<(String, usize)>,
    /// The demands on batching and padding.
    questions: Vec<Question>,
    /// What a contract that was made from a model leaves out, and why.
    pub remark: Option<&'static str>,
}

/// An input or output. What is unknown in its type matches anything.
#[derive(Clone)]
pub struct Term {
    pub name: String,
    pub ty: Type,
    line: Option<usize>,
}

/// How a model stands to a contract.
pub(super) struct Compliance {
    pub breaches: Vec<Breach>,
    /// In the contract's sizes, unless the inputs differ.
    pub inference: Inference,
    /// `None` if the inputs differ.
    pub proof: Option<Proof>,
}

impl Contract {
    pub(super) fn claim(&self) -> Claim {
        let listed: foldhash::HashSet<&str> = self.ranges.iter().map(|(name, _)| name.as_str()).collect();
        let listed = self.symbols.iter().copied().filter(|symbol| listed.contains(symbol.name()));
        let ranged = listed.chain(self.narrowing.iter().flat_map(|cond| cond.symbols())).collect();
        Claim { ranged, narrowing: self.narrowing.clone(), covers_formulas: true, ..Claim::default() }
    }

    /// Of the options, only those that are not about sizes count.
    pub(super) fn standing(
        &self,
        model: &Arc<ModelFile>,
        options: &Options,
    ) -> Result<Compliance, UsageError> {
        let options = options.without_sizes();
        self.judge(infer(model, &Options { ignore_labels: true, ..options.clone() })?, options, self.claim())
    }

    /// `declared` has the model's own sizes, each as a symbol.
    fn judge(&self, declared: Inference, options: Options, claim: Claim) -> Result<Compliance, UsageError> {
        let (mut breaches, in_numbers) =
            (self.compare_inputs(&declared), self.compare_outputs(&declared, false));
        if !breaches.is_empty() {
            breaches.extend(in_numbers);
            return Ok(Compliance { breaches, inference: declared, proof: None });
        }
        let shape = |term: &Term| Some((term.name.clone(), compare::shape_of(&term.ty)?.to_vec()));
        let own_shapes = self.inputs.iter().filter_map(shape).collect();
        let options = Options { own_sizes: self.symbols.clone(), own_shapes, ..options };
        // One inference at a time is enough, and each is as large as the model.
        let model = declared.model.clone();
        drop(declared);
        let inference = infer(&model, &options)?;
        let proof = prove(&inference, &options, &claim);
        breaches = match failures(&inference).next() {
            Some(_) => in_numbers,
            None => self.compare_outputs(&inference, true),
        };
        Ok(Compliance { breaches, inference, proof: Some(proof) })
    }

    /// Adds to `checked` whether the model keeps the contract.
    pub(super) fn check(
        &self,
        model: &Arc<ModelFile>,
        options: &Options,
        checked: &mut Checked,
    ) -> Result<(), UsageError> {
        let options = options.without_sizes();
        let declared = infer(model, &Options { ignore_labels: true, ..options.clone() })?;
        let (spelt, miscounted) = self.spelt_out(&declared);
        // What the contract says of an output takes the place of what the file declares.
        let listed: foldhash::HashSet<&str> = spelt.outputs.iter().map(|term| term.name.as_str()).collect();
        let outputs = model[model.main].outputs.iter().map(|output| output.name);
        let declared_outputs = outputs.filter(|&name| !listed.contains(&model[name])).collect();
        let claim = Claim { declared_outputs, ..self.claim() };
        let Compliance { mut breaches, inference, proof } = spelt.judge(declared, options.clone(), claim)?;
        breaches.extend(miscounted);
        let is_kept = breaches.iter().all(Breach::is_harmless);
        checked.diagnostics.extend(breaches.iter().map(|breach| self.finding(breach)));
        let Some(mut proof) = proof else { return Ok(()) };
        let answers = spelt.ask(model, &options)?;
        let is_kept = is_kept && answers.iter().all(|answer| answer.verdict == Verdict::Ok);
        if self.ranges.is_empty() && self.narrowing.is_empty() {
            // Such a contract claims no sizes, so only sizes that surely fail count against it.
            (proof.obstacles, proof.given) = (Vec::new(), Vec::new());
            proof.refusal = proof.refusal.filter(|refusal| refusal.point.is_empty());
            checked.assumes.extend(inference.assumptions.iter().map(describe));
        }
        let name = format!("the contract {}", self.file.as_deref().unwrap_or_default());
        checked.take(&inference, proof, is_kept.then_some(name).into_iter().collect());
        for answer in answers {
            checked.add_answer(answer);
        }
        Ok(())
    }

    fn finding(&self, breach: &Breach) -> Finding {
        let (side, name) = (breach.side, &breach.name);
        let message = match &breach.fault {
            Fault::Missing => format!("the model has no {side} `{name}`"),
            Fault::Count { actual, expected } => {
                format!("the contract has {expected} {side}s `{name}`, but the model has {actual}")
            }
            Fault::Extra(ty) => format!("the {side} `{name}`, {ty}, is not in the contract"),
            Fault::Differs { actual, expected, .. } => {
                format!("the {side} `{name}` is {actual}, but the contract says {expected}")
            }
            Fault::Unsure { actual, expected } => {
                format!("cannot tell whether the {side} `{name}`, {actual}, is {expected}")
            }
        };
        let (severity, code) = match breach.fault {
            Fault::Unsure { .. } => (Severity::Warning, Code::Undecided),
            _ if breach.is_harmless() => (Severity::Warning, Code::ContractMismatch),
            _ => (Severity::Error, Code::ContractMismatch),
        };
        Finding {
            contract: self.file.clone().zip(breach.line).map(|(file, line)| Line { file, line }),
            sizes: breach.point().map(Sizes::of).unwrap_or_default(),
            hint: breach.hint.clone(),
            ..Finding::new(severity, code, message)
        }
    }
}
