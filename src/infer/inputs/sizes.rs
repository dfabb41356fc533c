//! Makes a number, a symbol or a formula of each axis of the inputs.

use super::{
    Inputs,
    binder::{Axis, Binder, Equation},
    labels,
    written::names_in,
};
use crate::{
    infer::{Options, Source, UsageError},
    model::Name,
    ops::Assumption,
    symbolic::{
        Cond, Interval, Size, parse_size,
        solve::{Answer, Solver},
    },
    tensor::Shape,
};
use foldhash::{HashMap, HashSet};
use itertools::Itertools;

/// What the solver may spend to find out that the flags contradict each other.
const FUEL: usize = 2000;

struct Resolver<'a> {
    binder: Binder<'a>,
    /// The size of each variable. Only roots have one.
    sizes: Vec<Option<Size>>,
    out: Inputs,
}

/// Turns the binder's variables into sizes. Also returns the shape of each input.
pub(super) fn resolve(
    binder: Binder,
    options: &Options,
    least_size: i64,
) -> Result<(Inputs, HashMap<Name, Shape>), UsageError> {
    let sizes = vec![None; binder.variables.len()];
    let mut resolver = Resolver { binder, sizes, out: Inputs::default() };
    let definitions = resolver.definitions()?;
    let labelled = labels::among(resolver.binder.model, resolver.binder.by_name.keys().copied());
    let believed = if options.reads_labels() { resolver.untouched(&labelled) } else { Vec::new() };
    let defined: HashSet<usize> =
        definitions.iter().map(|x| x.0).chain(believed.iter().map(|x| x.0)).collect();
    for at in (0..resolver.sizes.len()).filter(|at| !defined.contains(at)) {
        resolver.free(at, least_size);
    }
    for (at, formula) in &definitions {
        resolver.sizes[*at] = Some(resolver.formula(formula)?);
    }
    for (at, label) in believed {
        resolver.believe(at, label, least_size);
    }
    resolver.narrow(&definitions)?;
    Ok(resolver.finish(options, &labelled, &definitions))
}

impl Resolver<'_> {
    fn size(&self, variable: usize) -> Option<Size> {
        self.sizes[self.binder.root(variable)]
    }

    fn axis(&self, axis: Axis) -> Size {
        match axis {
            Axis::Fixed(size) => Size::Int(size),
            Axis::Variable(variable) => self.size(variable).unwrap_or(Size::Unknown),
        }
    }

    fn formula(&self, text: &str) -> Result<Size, UsageError> {
        parse_size(text, &mut |name| self.size(self.binder.find(name)?))
            .map_err(|error| UsageError(format!("{error} of `{text}`")))
    }

    /// The variables that a flag makes a formula, each after those that its formula has. An equation
    /// that defines none, because its axis has a value or it closes a circle, only narrows the sizes.
    fn definitions(&self) -> Result<Vec<(usize, String)>, UsageError> {
        let binder = &self.binder;
        let (mut pending, mut open) = (Vec::new(), HashSet::default());
        for Equation { axis, formula, .. } in &binder.equations {
            let root =
                |name: &String| Ok(binder.root(binder.find(name).ok_or_else(|| binder.no_such_size(name))?));
            let uses: Vec<usize> = names_in(formula).unwrap_or_default().iter().map(root).try_collect()?;
            let Axis::Variable(variable) = *axis else { continue };
            let at = binder.root(variable);
            let is_number = binder.variables[at].values.is_some_and(|values| values.as_point().is_some());
            if !is_number && open.insert(at) {
                pending.push((at, formula, uses));
            }
        }
        let mut ordered = Vec::new();
        while !pending.is_empty() {
            let ready = pending.iter().position(|(.., uses)| !uses.iter().any(|used| open.contains(used)));
            let (at, formula, _) = pending.remove(ready.unwrap_or(pending.len() - 1));
            open.remove(&at);
            if ready.is_some() {
                ordered.push((at, formula.clone()));
            }
        }
        Ok(ordered)
    }

    /// The labelled variables that no flag mentions.
    fn untouched(&self, labelled: &HashSet<Name>) -> Vec<(usize, Name)> {
        let binder = &self.binder;
        let mut touched: HashSet<usize> = binder.variables.iter().filter_map(|x| x.alias).collect();
        for Equation { axis, formula, .. } in &binder.equations {
            if let Axis::Variable(at) = *axis {
                touched.insert(at);
            }
            touched.extend(names_in(formula).unwrap_or_default().iter().filter_map(|name| binder.find(name)));
        }
        let is_untouched = |&(at, _): &(usize, Name)| {
            let variable = &binder.variables[at];
            let is_given = variable.values.is_some() || variable.alias.is_some() || variable.own.is_some();
            !is_given && !variable.is_empty_by_default && !touched.contains(&at)
        };
        let all = labelled.iter().map(|&label| (binder.by_name[&label], label));
        all.filter(is_untouched).sorted_by_key(|&(at, _)| at).collect()
    }

    /// Gives a root variable the number or formula that the options fix, or else a new symbol.
    fn free(&mut self, at: usize, least_size: i64) {
        let Binder { variables, symbols, .. } = &mut self.binder;
        let variable = &variables[at];
        if variable.alias.is_none() {
            let least = if variable.is_empty_by_default { 0 } else { least_size };
            let values = variable.values.unwrap_or(Interval::at_least(least));
            let given = values.as_point().map(Size::Int).or(variable.own);
            self.sizes[at] =
                Some(given.unwrap_or_else(|| symbols.free(&variable.identifier, values, variable.source)));
        }
    }

    /// Takes an axis to be the formula that its name spells, unless that may be negative.
    fn believe(&mut self, at: usize, label: Name, least_size: i64) {
        let Binder { model, by_name, variables, .. } = &self.binder;
        let size = labels::read(model, label, |name| self.size(*by_name.get(&name)?));
        match (size.filter(|size| size.bounds().lo >= 0), variables[at].source) {
            (Some(size), Source::Input { input, axis, .. }) => {
                let text =
                    format!("axis {axis} of `{}` is {}, as its name says", &model[input], &model[label]);
                self.out.assumptions.push(Assumption { text, condition: None, node: None });
                self.out.named.insert(label, size);
                self.sizes[at] = Some(size);
            }
            _ => self.free(at, least_size),
        }
    }

    /// States what the flags say beyond the bounds of single symbols.
    fn narrow(&mut self, definitions: &[(usize, String)]) -> Result<(), UsageError> {
        let mut stated = Vec::new();
        for Equation { axis, formula, description } in &self.binder.equations {
            stated.push((
                self.axis(*axis).equals(self.formula(formula)?),
                format!("{description} is {formula}"),
            ));
        }
        for (at, formula) in definitions {
            let variable = &self.binder.variables[*at];
            let values = variable.values.unwrap_or(Interval::at_least(0));
            let text = format!("`{}`, which is {formula}, is {values}", variable.identifier);
            stated.push((self.axis(Axis::Variable(*at)).within(&values.into()), text));
        }
        for (cond, text) in stated.into_iter().filter(|(cond, _)| *cond != Cond::True).unique_by(|x| x.0) {
            self.out.narrowing.push(cond);
            if cond == Cond::Unknown || Solver::new(FUEL).find(&self.out.narrowing) == Answer::Never {
                return Err(UsageError(format!("the flags leave no size at which {text}")));
            }
            self.out.assumptions.push(Assumption {
                text: "as given".into(),
                condition: Some(cond),
                node: None,
            });
        }
        Ok(())
    }

    fn finish(
        mut self,
        options: &Options,
        labelled: &HashSet<Name>,
        definitions: &[(usize, String)],
    ) -> (Inputs, HashMap<Name, Shape>) {
        let mut out = std::mem::take(&mut self.out);
        let (binder, size) = (&self.binder, |at: usize| self.axis(Axis::Variable(at)));
        for (at, variable) in binder.variables.iter().enumerate() {
            let is_number = variable.values.is_some_and(|values| values.as_point().is_some());
            if is_number || variable.alias.is_some() || definitions.iter().any(|x| x.0 == at) {
                out.fixed.push((variable.identifier.clone(), size(at)));
            }
        }
        let ranged = options.ranged.iter().filter_map(|name| Some((name, binder.find(name)?)));
        out.ranged = ranged.unique_by(|&(_, at)| at).map(|(name, at)| (name.clone(), size(at))).collect();
        // A label that is not believed says nothing of the other tensors that have it.
        let plain = binder.by_name.iter().filter(|(name, _)| !labelled.contains(name));
        out.named.extend(plain.map(|(&name, &at)| (name, size(at))));
        let shape = |axes: &Vec<Axis>| axes.iter().map(|&axis| self.axis(axis)).collect();
        let shapes = binder.shapes.iter().map(|(&input, axes)| (input, shape(axes))).collect();
        (Inputs { faults: self.binder.faults, ..out }, shapes)
    }
}
