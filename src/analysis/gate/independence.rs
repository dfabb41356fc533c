//! The demands that batching and padding change no result, by the names that users give.

use super::{Checked, Finding, Verdict};
use crate::{
    analysis::independence::{Answer, Cause, ask},
    base::words::listed,
    diagnostic::{Code, Diagnostic},
    infer::{Inference, Options, Origin, Source, UsageError, ValueId, infer},
    ops::Op,
    symbolic::{Size, Symbol},
};
use serde::Serialize;

/// Whether samples along a size are independent, or with a mask, whether padding along it is harmless.
#[serde_with::skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Question {
    pub size: String,
    pub mask: Option<String>,
}

/// The answer to a [`Question`].
#[serde_with::skip_serializing_none]
#[derive(Clone, Serialize)]
pub struct Independence {
    /// `independent` or `padding`.
    pub demand: &'static str,
    #[serde(flatten)]
    pub question: Question,
    pub verdict: Verdict,
    /// The first node that breaks the demand, or that no rule sees through.
    pub node: Option<String>,
    pub reason: Option<String>,
    /// The outputs that it reaches.
    pub outputs: Vec<String>,
    pub assumes: Vec<String>,
    #[serde(skip)]
    pub finding: Option<Finding>,
}

impl Question {
    pub fn new(size: &str, mask: Option<&str>) -> Self {
        Self { size: size.trim().into(), mask: mask.map(|mask| mask.trim().into()) }
    }

    /// What holds if the answer is yes.
    pub fn claim(&self) -> String {
        match &self.mask {
            Some(mask) => format!("padding along `{}` that `{mask}` masks changes no result", self.size),
            None => format!("the samples along `{}` are independent", self.size),
        }
    }

    /// Answers for the model's own size of that name. The inference must have no ranges, which could leave out
    /// the sample alone.
    pub(super) fn answer(&self, inference: &Inference) -> Result<Independence, UsageError> {
        let is_fixed = |(name, size): &(String, Size)| *name == self.size && size.as_int().is_some();
        if inference.fixed.iter().any(is_fixed) && inference.options.has_sizes() {
            return self.answer(&infer(&inference.model, &inference.options.without_sizes())?);
        }
        self.answer_for(inference, self.find_size(inference)?)
    }

    pub(super) fn find_size(&self, inference: &Inference) -> Result<Size, UsageError> {
        let mut named: Vec<(&str, Size)> =
            inference.fixed.iter().map(|(name, size)| (&**name, *size)).collect();
        for info in &inference.symbols {
            if let Source::Input { name, .. } = info.source {
                named.push((info.symbol.name(), info.symbol.into()));
                named.extend(name.map(|name| (&inference.model[name], Size::from(info.symbol))));
            }
        }
        let found = named.iter().find(|(name, _)| *name == self.size).map(|&(_, size)| size);
        found.ok_or_else(|| UsageError::no_such("size", &self.size, named.iter().map(|&(name, _)| name)))
    }

    pub(super) fn answer_for(&self, inference: &Inference, size: Size) -> Result<Independence, UsageError> {
        let Some(name) = &self.mask else { return Ok(self.describe(inference, ask(inference, size, None))) };
        let mask = find_input(inference, name)?;
        if has_size(inference, mask, size) {
            return Ok(self.describe(inference, ask(inference, size, Some(mask))));
        }
        let lacks = || {
            let ty = &inference[mask].ty;
            UsageError(format!("the mask `{name}`, {ty}, has no axis with the size `{}`", self.size))
        };
        // With a cache, the mask covers the past and the new tokens, under a name of its own.
        let (total, sum) = cached_length(inference, mask, size).ok_or_else(lacks)?;
        let tied = infer(&inference.model, &tying(&inference.options, total, sum))?;
        let mask = find_input(&tied, name)?;
        let size = if total.order() < tied.options.own_sizes.len() { size } else { self.find_size(&tied)? };
        if !has_size(&tied, mask, size) {
            return Err(lacks());
        }
        let mut answer = self.describe(&tied, ask(&tied, size, Some(mask)));
        answer.assumes.insert(0, format!("{total} == {sum}"));
        Ok(answer)
    }

    fn describe(&self, inference: &Inference, answer: Answer) -> Independence {
        let (demand, code) = match self.mask {
            Some(_) => ("padding", Code::PaddingLeak),
            None => ("independent", Code::MixedSamples),
        };
        let mut described = Independence {
            demand,
            question: self.clone(),
            verdict: Verdict::Ok,
            node: None,
            reason: None,
            outputs: Vec::new(),
            assumes: Vec::new(),
            finding: None,
        };
        let (verdict, cause, outputs) = match answer {
            Answer::Proved(assumes) => return Independence { assumes, ..described },
            Answer::Refuted(cause, outputs) => (Verdict::Failed, cause, outputs),
            Answer::Undecided(cause, outputs) => (Verdict::Undecided, cause, outputs),
        };
        let reason = reason(inference, cause);
        let reached = listed(outputs.iter().map(|&output| inference.name(output)));
        let (size, hint) = (&self.size, self.hint(inference, cause, verdict));
        let diagnostic = match (verdict, &self.mask) {
            (Verdict::Failed, None) => Diagnostic::error(
                code,
                format!("{reason}, so the rest of `{size}` changes a sample's {reached}"),
            ),
            (Verdict::Failed, _) => {
                Diagnostic::error(code, format!("{reason}, so padding along `{size}` changes {reached}"))
            }
            _ => Diagnostic::warning(
                Code::Undecided,
                format!("cannot tell whether {}: {reason}", self.claim()),
            ),
        };
        let finding = Finding::of(inference, &diagnostic.at(cause.node));
        described.node.clone_from(&finding.node);
        described.outputs = outputs.iter().map(|&output| inference.name(output).into()).collect();
        described.finding = Some(Finding { hint: Some(hint.into()), ..finding });
        Independence { verdict, reason: Some(reason), ..described }
    }

    fn hint(&self, inference: &Inference, cause: Cause, verdict: Verdict) -> &'static str {
        let quantizers = [Op::DynamicQuantizeLinear, Op::DynamicQuantizeMatMul, Op::DynamicQuantizeLSTM];
        if verdict == Verdict::Undecided {
            "compare runs to settle it, or `onnx-shapes cut` the model at this node and check the parts"
        } else if cause.node.is_some_and(|node| inference.is(node, quantizers)) {
            "quantize with fixed scales or only the weights, or run each sample alone and without padding"
        } else if self.mask.is_some() {
            "apply the mask just before this node, or batch only inputs of one length"
        } else {
            "make this node work on each sample alone, or run one sample at a time"
        }
    }
}

fn reason(inference: &Inference, cause: Cause) -> String {
    let subject = cause.node.map_or("the model", |node| inference.op_type(node));
    match cause.lost_at {
        Some(node) => {
            format!("{subject} {}, which {} may or may not pass on", cause.reason, inference.label(node))
        }
        None => format!("{subject} {}", cause.reason),
    }
}

fn find_input(inference: &Inference, name: &str) -> Result<ValueId, UsageError> {
    let is_input =
        |&value: &ValueId| matches!(inference[value].origin, Origin::Input | Origin::DefaultedInput);
    let inputs = || inference.main().values.iter().copied().filter(is_input);
    let found = inputs().find(|&input| inference.name(input) == name);
    found.ok_or_else(|| UsageError::no_such("input", name, inputs().map(|input| inference.name(input))))
}

fn has_size(inference: &Inference, input: ValueId, size: Size) -> bool {
    let facts = inference.facts();
    let (wanted, plain) = (size.symbols(), facts.simplify(size).symbols());
    let has = |&own: &Size| {
        !own.symbols().is_disjoint(&wanted) || !facts.simplify(own).symbols().is_disjoint(&plain)
    };
    inference[input].ty.shape().is_some_and(|shape| shape.iter().any(has))
}

/// The mask's last size, and the first sum of the padded size and another that the model computes.
fn cached_length(inference: &Inference, mask: ValueId, size: Size) -> Option<(Symbol, Size)> {
    let total = inference[mask].ty.shape()?.last()?.as_symbol()?;
    let mut sizes = inference.values.iter().filter_map(|value| value.ty.shape()).flatten().copied();
    let is_past = |past: Symbol| past != total && !past.is_derived() && Size::from(past) != size;
    sizes
        .find(|&sum| sum.as_int().is_none() && (sum - size).as_symbol().is_some_and(is_past))
        .map(|sum| (total, sum))
}

fn tying(options: &Options, symbol: Symbol, formula: Size) -> Options {
    let mut options = options.clone();
    if symbol.order() < options.own_sizes.len() {
        for size in options.own_shapes.values_mut().flatten() {
            *size = size.with(symbol.into(), formula);
        }
    } else {
        options.dims.retain(|(name, _)| name != symbol.name());
        options.formulas.push((symbol.name().into(), formula.to_string()));
    }
    options
}

impl Checked {
    /// Adds an answer, unless a flag and the contract have asked the same.
    pub(super) fn add_answer(&mut self, answer: Independence) {
        if self.independence.iter().any(|x| x.question == answer.question && x.verdict == answer.verdict) {
            return;
        }
        if answer.verdict == Verdict::Ok {
            self.proved.push(answer.question.claim());
            self.assumes.extend(answer.assumes.iter().cloned());
        }
        self.diagnostics.extend(answer.finding.clone());
        self.independence.push(answer);
    }
}
