//! Makes a contract from a model.

use super::{Contract, Term};
use crate::{
    analysis::gate::{Checked, Verdict, accepted::is_on_inputs},
    base::toml_file::FORMAT,
    infer::{Inference, Options, Origin, UsageError},
    symbolic::{
        Cond, Interval, Size, Symbol,
        solve::{Groups, shorten},
    },
    tensor::Type,
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

impl Contract {
    /// The strongest contract that the model passes. It has no patterns.
    pub fn of(inference: &Inference, options: &Options) -> Result<Self, UsageError> {
        let is_kept = |contract: &Self| {
            let mut checked = Checked::new(Verdict::Ok);
            contract.check(&inference.model, options, &mut checked).map(|()| checked.diagnostics.is_empty())
        };
        let accepted = inference.requires.iter().map(|x| x.condition).collect_vec();
        let accepted = [accepted, inference.narrowing.clone()].concat();
        let assumed = inference.assumptions.iter().filter_map(|x| x.condition).collect_vec();
        let on_some_paths = inference.requirements.iter().filter(|x| !x.certain).map(|x| x.condition);
        // Each further kind of condition is added only if the proof needs it.
        let on_all_paths = shortened(accepted.iter().copied().chain(on_some_paths).collect());
        let lists = [Some(accepted.clone()), on_all_paths].into_iter().flatten();
        for conds in lists.flat_map(|conds| [conds.clone(), [conds, assumed.clone()].concat()]).unique() {
            let contract = Self::describing(inference, &conds, false);
            if is_kept(&contract)? {
                return Ok(contract);
            }
        }
        // The bounds of the sizes go with their ranges, so the formulas are made anew without them.
        let free = crate::infer::infer(&inference.model, &options.without_sizes())?;
        // A size without a range is at least 1, so one that must be 0 is written as that number.
        let is_zero = |cond: &Cond| {
            cond.as_range().is_some_and(|(size, values)| values.clip(size.bounds()).as_point() == Some(0))
        };
        let zeros = accepted.into_iter().filter(is_zero).collect_vec();
        let mut contract = Self {
            ranges: Vec::new(),
            remark: Some("No sizes are listed, because no range can be proved for this model."),
            ..Self::describing(&free, &zeros, false)
        };
        if !is_kept(&contract)? {
            let open = |size: Size| size.as_int().map_or(Size::Unknown, Size::Int);
            contract.outputs.iter_mut().for_each(|term| term.ty = term.ty.map_sizes(&open));
        }
        Ok(contract)
    }

    /// The model's interface, at the sizes at which `conds` hold. An input that has a default is left
    /// out unless it has a named size or `with_defaults` is set.
    pub(in crate::analysis::gate) fn describing(
        inference: &Inference,
        conds: &[Cond],
        with_defaults: bool,
    ) -> Self {
        let mut bounds: HashMap<Symbol, Interval> = HashMap::default();
        let conds =
            conds.iter().flat_map(|cond| cond.conjuncts()).filter(|&cond| is_on_inputs(cond)).collect_vec();
        let firsts = first_equals(&conds);
        let conds = conds.iter().map(|x| x.substitute(&|symbol| Some((*firsts.get(&symbol)?).into())));
        let conds = conds.collect_vec();
        for (symbol, values) in conds.iter().filter_map(|cond| cond.as_range()) {
            let known = bounds.entry(symbol).or_insert(symbol.bounds());
            *known = values.clip(*known).hull().unwrap_or(*known);
        }
        let free = inference.symbols.iter().map(|info| info.symbol).filter(|symbol| !symbol.is_derived());
        let names: HashSet<&str> = free.clone().map(Symbol::name).collect();
        let (mut symbols, mut own) = (Vec::new(), HashMap::<Symbol, Size>::default());
        for symbol in free {
            if let Some(first) = firsts.get(&symbol) {
                own.insert(symbol, own[first]);
                continue;
            }
            let bounds = bounds.get(&symbol).copied().unwrap_or(symbol.bounds());
            let size = bounds.as_point().map(Size::Int).unwrap_or_else(|| {
                let renamed = Symbol::free(&key_for(symbol.name(), &names), symbols.len(), bounds);
                symbols.push(renamed);
                renamed.into()
            });
            own.insert(symbol, size);
        }
        let in_own = |symbol| Some(own.get(&symbol).copied().unwrap_or(Size::Unknown));
        let term = |name: &str, ty: &Type| Term {
            name: name.into(),
            ty: ty.map_sizes(&|size| size.substitute(&in_own)),
            line: None,
        };
        let (main, model) = (inference.main(), &inference.model);
        let is_listed = |&&input: &&crate::infer::ValueId| {
            let is_dynamic = inference[input].ty.shape().into_iter().flatten().any(|x| x.as_int().is_none());
            with_defaults || is_dynamic || inference[input].origin != Origin::DefaultedInput
        };
        let outputs =
            model[main.graph].outputs.iter().zip(&main.outputs).unique_by(|(output, _)| output.name);
        let narrowing = conds.iter().map(|cond| cond.substitute(&in_own));
        Self {
            format: FORMAT,
            file: None,
            questions: Vec::new(),
            inputs: main
                .inputs
                .iter()
                .filter(is_listed)
                .map(|&x| term(inference.name(x), &inference[x].ty))
                .collect(),
            outputs: outputs
                .map(|(output, value)| {
                    term(&model[output.name], value.map_or(&Type::Unknown, |x| &inference[x].ty))
                })
                .collect(),
            ranges: symbols.iter().map(|symbol| (symbol.name().into(), symbol.bounds())).collect(),
            narrowing: narrowing.filter(|cond| matches!(cond, Cond::Formula(_))).unique().collect(),
            symbols,
            counts: Vec::new(),
            remark: None,
        }
    }
}

/// `None` if no sizes meet them all.
fn shortened(mut conds: Vec<Cond>) -> Option<Vec<Cond>> {
    conds.retain(|&cond| cond != Cond::Unknown && is_on_inputs(cond));
    Some(shorten(&conds).ok()?.iter().map(|x| x.condition).collect())
}

/// For each size that must equal an earlier one with the same bounds, the first such. They share its name.
fn first_equals(conds: &[Cond]) -> HashMap<Symbol, Symbol> {
    let is_plain = |cond: &Cond| {
        let pair = cond.solved_for(|_| true).and_then(|(a, b)| Some((a, b.as_symbol()?)));
        pair.is_some_and(|(a, b)| a.bounds() == b.bounds())
    };
    let mut firsts = HashMap::default();
    for group in Groups::new(&conds.iter().copied().filter(is_plain).collect_vec()).lists {
        let symbols = group.iter().flat_map(|cond| cond.symbols()).sorted().dedup().collect_vec();
        firsts.extend(symbols[1..].iter().map(|&symbol| (symbol, symbols[0])));
    }
    firsts
}

/// `where` is no size in the `[sizes]` table.
fn key_for(name: &str, taken: &HashSet<&str>) -> String {
    let mut key = name.to_owned();
    while name == "where" && taken.contains(key.as_str()) {
        key.push('_');
    }
    key
}
