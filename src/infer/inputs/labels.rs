//! Input axes whose name is a formula of other input sizes, such as `past + tokens`.
//!
//! To a runtime such a name is only a label, and exporters have shipped false ones, such as
//! `past + 1` for any number of tokens. So a label is believed unless the nodes need something else.

use super::written::names_in;
use crate::{
    infer::{Inference, Options, Source, walk::Walk},
    model::{Dim, ModelFile, Name},
    symbolic::{Cond, Size, Symbol, parse_size},
};
use foldhash::{HashMap, HashSet};

/// The labels among the inputs' size names: those that are formulas of the other names.
pub(super) fn among(model: &ModelFile, names: impl Iterator<Item = Name> + Clone) -> HashSet<Name> {
    let is_formula = |name: &Name| model[*name].contains(['+', '-', '*', '/', '%', '(']);
    let mut labels: HashSet<Name> = names.clone().filter(is_formula).collect();
    if !labels.is_empty() {
        let all: HashSet<&str> = names.map(|name| &model[name]).collect();
        let are_known = |used: Vec<String>| !used.is_empty() && used.iter().all(|x| all.contains(x.as_str()));
        labels.retain(|&label| names_in(&model[label]).is_ok_and(are_known));
    }
    labels
}

fn of(model: &ModelFile) -> HashSet<Name> {
    let dims = model[model.main].inputs.iter().filter_map(|input| input.declared.dims()).flatten();
    among(model, dims.filter_map(|dim| if let Dim::Named(name) = *dim { Some(name) } else { None }))
}

/// Parses a label as a formula.
pub(super) fn read(model: &ModelFile, label: Name, size_of: impl Fn(Name) -> Option<Size>) -> Option<Size> {
    parse_size(&model[label], &mut |word| size_of(model.names.find(word)?)).ok()
}

/// Whether an inference that believed the labels was wrong to. The sizes in the options have no say in that.
pub(in crate::infer) fn are_false(believing: &Inference, options: &Options) -> bool {
    // A false label shows as an error, or as a requirement other than a generous upper limit.
    let is_suspect =
        believing.has_errors() || !believing.requirements.iter().all(|x| x.condition.is_roomy_ceiling());
    if !is_suspect || !options.reads_labels() || of(&believing.model).is_empty() {
        return false;
    }
    let options = Options { ignore_labels: true, conservative: false, ..options.without_sizes() };
    Walk::new(&believing.model, &options, 1).run().is_ok_and(|plain| plain.contradicts_a_label())
}

impl Inference {
    /// The input sizes that have a label and are not taken to be what it says, with their labels.
    pub fn unbelieved_labels(&self) -> HashMap<Symbol, Name> {
        let labels = of(&self.model);
        self.named_symbols().filter(|(_, name)| labels.contains(name)).collect()
    }

    fn named_symbols(&self) -> impl Iterator<Item = (Symbol, Name)> {
        self.symbols.iter().filter_map(|info| match info.source {
            Source::Input { name, .. } => Some((info.symbol, name?)),
            _ => None,
        })
    }

    fn contradicts_a_label(&self) -> bool {
        let sizes: HashMap<Name, Size> =
            self.named_symbols().map(|(symbol, name)| (name, symbol.into())).collect();
        let stated =
            |(symbol, label)| Some((symbol, read(&self.model, label, |name| sizes.get(&name).copied())?));
        let stated: HashMap<Symbol, Size> = self.unbelieved_labels().into_iter().filter_map(stated).collect();
        let contradicts = |cond: Cond| {
            cond.formula_for(|symbol| stated.contains_key(&symbol)).is_some()
                && cond.substitute(&|symbol| stated.get(&symbol).copied()) != Cond::True
        };
        self.requirements.iter().any(|requirement| contradicts(requirement.condition))
    }
}
