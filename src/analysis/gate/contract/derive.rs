//! Makes a contract from a model.

use super::{Contract, FORMAT, Term};
use crate::{
    analysis::gate::{Checked, Verdict, accepted::is_on_inputs},
    infer::{Inference, Options, Origin, UsageError},
    symbolic::{Cond, Interval, Size, Symbol},
    tensor::Type,
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

impl Contract {
    /// The strongest contract that the model passes. `requires` are its solved requirements.
    pub fn of(inference: &Inference, options: &Options) -> Result<Self, UsageError> {
        let is_kept = |contract: &Self| {
            let mut checked = Checked::new(Verdict::Ok);
            contract.check(&inference.model, options, &mut checked).map(|()| checked.diagnostics.is_empty())
        };
        let accepted = inference.requires.iter().map(|x| x.condition).collect_vec();
        let assumed = inference.assumptions.iter().filter_map(|x| x.condition);
        let mut contract = Self::describing(inference, &accepted, false);
        if !is_kept(&contract)? {
            contract =
                Self::describing(inference, &accepted.iter().copied().chain(assumed).collect_vec(), false);
        }
        if is_kept(&contract)? {
            return Ok(contract);
        }
        // The bounds of the sizes go with their ranges, so the formulas are made anew without them.
        let free = crate::infer::infer(&inference.model, &options.without_sizes())?;
        // A size without a range is at least 1, so one that must be 0 is written as that number.
        let is_zero = |cond: &Cond| {
            cond.as_range().is_some_and(|(size, values)| values.clip(size.bounds()).as_point() == Some(0))
        };
        let zeros = accepted.into_iter().filter(is_zero).collect_vec();
        contract = Self {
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
        for (symbol, values) in conds.iter().filter_map(|cond| cond.as_range()) {
            let known = bounds.entry(symbol).or_insert(symbol.bounds());
            *known = values.clip(*known).hull().unwrap_or(*known);
        }
        let free = inference.symbols.iter().map(|info| info.symbol).filter(|symbol| !symbol.is_derived());
        let names: HashSet<&str> = free.clone().map(Symbol::name).collect();
        let (mut symbols, mut own) = (Vec::new(), HashMap::<Symbol, Size>::default());
        for symbol in free {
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
            remark: None,
        }
    }
}

/// `where` is no size in the `[sizes]` table.
fn key_for(name: &str, taken: &HashSet<&str>) -> String {
    let mut key = name.to_owned();
    while name == "where" && taken.contains(key.as_str()) {
        key.push('_');
    }
    key
}
