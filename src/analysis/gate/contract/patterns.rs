//! A `*` in a contract's name stands for many inputs or outputs, such as the caches of all layers.

use super::{Breach, Contract, Fault, Side, Term};
use crate::{base::pattern, infer::Inference};
use itertools::Itertools;

impl Contract {
    /// The contract with the model's own names in place of each pattern, and the patterns whose count is off.
    pub(super) fn spelt_out(&self, inference: &Inference) -> (Self, Vec<Breach>) {
        let (main, model) = (inference.main(), &inference.model);
        let inputs = main.inputs.iter().map(|&input| inference.name(input)).collect_vec();
        let outputs =
            model[main.graph].outputs.iter().map(|output| &model[output.name]).unique().collect_vec();
        let mut breaches = Vec::new();
        let mut spell = |side, terms: &[Term], names: &[&str]| {
            let keys = terms.iter().map(|term| term.name.as_str()).collect_vec();
            let mut spelt = Vec::new();
            for (term, places) in terms.iter().zip(pattern::assign(&keys, names)) {
                let count = self.counts.iter().find(|(key, _)| *key == term.name).map(|&(_, count)| count);
                if let Some(expected) = count.filter(|&count| count != places.len() && !places.is_empty()) {
                    let fault = Fault::Count { actual: places.len(), expected };
                    breaches.push(Breach {
                        side,
                        name: term.name.clone(),
                        fault,
                        line: term.line,
                        hint: None,
                    });
                }
                // A name that stands for nothing stays, to be reported as missing.
                spelt.extend(places.is_empty().then(|| term.clone()));
                spelt.extend(places.iter().map(|&at| Term { name: names[at].into(), ..term.clone() }));
            }
            spelt
        };
        let (inputs, outputs) =
            (spell(Side::Input, &self.inputs, &inputs), spell(Side::Output, &self.outputs, &outputs));
        (Self { inputs, outputs, counts: Vec::new(), ..self.clone() }, breaches)
    }

    /// The same contract with one pattern for the names that differ only in a number.
    pub fn with_patterns(mut self, inference: &Inference) -> Self {
        let defaulted = inference.main().inputs.iter().map(|&input| inference.name(input));
        let unlisted =
            defaulted.filter(|name| self.inputs.iter().all(|term| term.name != *name)).collect_vec();
        self.inputs = fold(&self.inputs, &unlisted, &mut self.counts);
        self.outputs = fold(&self.outputs, &[], &mut self.counts);
        self
    }
}

/// No pattern may stand for one of the `unlisted` names.
fn fold(terms: &[Term], unlisted: &[&str], counts: &mut Vec<(String, usize)>) -> Vec<Term> {
    let names = terms.iter().map(|term| term.name.as_str()).collect_vec();
    let mut folded = Vec::new();
    for family in pattern::families(&names, |at| terms[at].ty.to_string()) {
        let is_taken = counts.iter().any(|(key, _)| *key == family.pattern)
            || unlisted.iter().any(|name| pattern::matches(&family.pattern, name));
        if family.members.len() == 1 || !family.is_exact || is_taken {
            folded.extend(family.members.iter().map(|&at| (at, terms[at].clone())));
        } else {
            let first = family.members[0];
            counts.push((family.pattern.clone(), family.members.len()));
            folded.push((first, Term { name: family.pattern, ..terms[first].clone() }));
        }
    }
    folded.into_iter().sorted_by_key(|&(at, _)| at).map(|(_, term)| term).collect()
}
