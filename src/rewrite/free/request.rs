//! Which axes are to be freed, and the sizes that the original has on them.

use super::Decisions;
use crate::{
    base::pattern,
    infer::{Inference, Options, Origin, UsageError, ValueId},
    symbolic::{Cond, Interval, Size, identifier},
};
use itertools::Itertools;

/// The largest batch that is looked for in a model that declares a dynamic one.
const MAX_BAKED: i64 = 4096;

#[derive(Clone)]
pub struct Request {
    /// The name of the batch.
    name: String,
    axes: Vec<Named>,
    pub(super) decisions: Decisions,
}

/// An `--axis` flag.
#[derive(Clone)]
struct Named {
    /// `*` matches any text.
    input: String,
    axis: i64,
    name: String,
}

/// An axis of an input, and the name that it gets.
#[derive(Clone, PartialEq)]
pub struct Axis {
    /// The input's position among those that can be fed.
    pub input: usize,
    pub axis: usize,
    pub name: String,
}

impl Request {
    /// Each axis is `INPUT:AXIS=NAME`, or `INPUT:AXIS` for the batch.
    pub fn new(name: &str, axes: &[String], decisions: Decisions) -> Result<Self, UsageError> {
        let batch = size_name(name)?;
        let named = |text: &String| {
            let split = |place: &str, name: &str| {
                let (input, axis) = place.rsplit_once(':').filter(|(input, _)| !input.trim().is_empty())?;
                Some((input.trim().to_owned(), axis.trim().parse().ok()?, name.to_owned()))
            };
            let parts = text
                .rsplit_once('=')
                .and_then(|(place, name)| split(place, name))
                .or_else(|| split(text, &batch));
            let (input, axis, name) = parts.ok_or_else(|| {
                UsageError(format!("expected an axis such as image:2=height, but got `{text}`"))
            })?;
            Ok(Named { input, axis, name: size_name(&name)? })
        };
        Ok(Self { axes: axes.iter().map(named).try_collect()?, name: batch, decisions })
    }

    pub fn batch(&self) -> &str {
        &self.name
    }

    /// Whether the new model has a size of this name.
    pub fn gives(&self, name: &str) -> bool {
        if self.axes.is_empty() { name == self.name } else { self.axes.iter().any(|axis| axis.name == name) }
    }

    pub fn resolve(&self, inference: &Inference, options: &Options) -> Result<Vec<Axis>, UsageError> {
        self.decisions.check_names(inference)?;
        let axes = if self.axes.is_empty() {
            self.first_axes(inference, options)?
        } else {
            self.named_axes(inference)?
        };
        let names = axes.iter().map(|x| ((x.input, x.axis), &x.name)).into_group_map();
        for (at, &input) in inference.main().inputs.iter().enumerate() {
            for (axis, size) in inference[input].ty.shape().into_iter().flatten().enumerate() {
                let names = names.get(&(at, axis)).map_or(&[][..], Vec::as_slice);
                let place = || format!("axis {axis} of `{}`", inference.name(input));
                match (names, size.as_symbol().filter(|symbol| self.gives(symbol.name()))) {
                    ([a, b, ..], _) => {
                        return Err(UsageError(format!("{} cannot be both `{a}` and `{b}`", place())));
                    }
                    ([], Some(name)) => {
                        return Err(UsageError(format!(
                            "{} is called `{name}` already; name it with --axis too, or choose another name",
                            place()
                        )));
                    }
                    _ => {}
                }
            }
        }
        match axes.iter().filter(|axis| axis.name == self.name).map(|axis| axis.input).duplicates().next() {
            Some(at) => Err(UsageError(format!(
                "`{}` cannot have the batch on two axes",
                inference.name(inference.main().inputs[at])
            ))),
            None => Ok(axes),
        }
    }

    /// An input that calls another axis the batch has it there. Scalars and inputs with a value are shared.
    fn first_axes(&self, inference: &Inference, options: &Options) -> Result<Vec<Axis>, UsageError> {
        let mut axes = Vec::new();
        for (at, &input) in inference.main().inputs.iter().enumerate() {
            let has_value =
                options.values.iter().any(|(key, _)| pattern::matches(key, inference.name(input)));
            if inference[input].origin == Origin::Input
                && !has_value
                && inference[input].ty.as_tensor().is_some()
            {
                let shape = shape(inference, input)?;
                let named =
                    shape.iter().position(|size| size.as_symbol().is_some_and(|x| x.name() == self.name));
                if !shape.is_empty() {
                    axes.push(Axis { input: at, axis: named.unwrap_or(0), name: self.name.clone() });
                }
            }
        }
        if axes.is_empty() {
            Err(UsageError("the model has no input with an axis for the batch".into()))
        } else {
            Ok(axes)
        }
    }

    fn named_axes(&self, inference: &Inference) -> Result<Vec<Axis>, UsageError> {
        let (inputs, mut axes) = (&inference.main().inputs, Vec::new());
        let names = inputs.iter().map(|&input| inference.name(input)).collect_vec();
        for Named { input: key, axis, name } in &self.axes {
            let is_meant = |&at: &usize| names[at] == key || inference[inputs[at]].origin == Origin::Input;
            let meant = pattern::assign(&[key], &names).concat().into_iter().filter(is_meant).collect_vec();
            if meant.is_empty() {
                return Err(UsageError::no_such("input", key, names));
            }
            for at in meant {
                if inference[inputs[at]].origin != Origin::Input {
                    return Err(UsageError(format!(
                        "`{key}` has a default value, which would not fit other sizes"
                    )));
                }
                let rank = shape(inference, inputs[at])?.len();
                let found = crate::ops::batching::from_front(*axis, rank);
                let axis = found.ok_or_else(|| {
                    UsageError(format!(
                        "`{}` is {}, and has no axis {axis}",
                        names[at], inference[inputs[at]].ty
                    ))
                })?;
                axes.push(Axis { input: at, axis, name: name.clone() });
            }
        }
        Ok(axes.into_iter().unique_by(|x| (x.input, x.axis, x.name.clone())).collect())
    }
}

fn size_name(text: &str) -> Result<String, UsageError> {
    let name = text.trim();
    if name.is_empty() || identifier(name) != name {
        return Err(UsageError(format!(
            "`{text}` cannot be a size's name; take letters, digits and `_`, as in `batch`"
        )));
    }
    Ok(name.into())
}

fn shape(inference: &Inference, input: ValueId) -> Result<&[Size], UsageError> {
    let name = inference.name(input);
    inference[input]
        .ty
        .shape()
        .ok_or_else(|| UsageError(format!("the input `{name}` has no shape; give it one with --shape")))
}

impl Axis {
    pub fn size(&self, inference: &Inference) -> Size {
        let shape = inference.main().inputs.get(self.input).and_then(|&input| inference[input].ty.shape());
        shape.and_then(|shape| shape.get(self.axis).copied()).unwrap_or(Size::Unknown)
    }

    pub fn to_text(&self, inference: &Inference) -> String {
        format!("axis {} of `{}`", self.axis, inference.name(inference.main().inputs[self.input]))
    }
}

/// Fixes those of the axes that the model declares dynamic at the size that it has baked in.
/// For the batch that is the least at which it runs. Says whether there were any.
pub fn fix_baked(
    inference: &Inference,
    axes: &[Axis],
    is_batch: bool,
    options: &mut Options,
) -> Result<bool, UsageError> {
    let (open, stated): (Vec<_>, Vec<_>) =
        axes.iter().partition(|axis| axis.size(inference).as_int().is_none());
    let symbols = open.iter().filter_map(|axis| axis.size(inference).as_symbol()).collect_vec();
    let runs_at = |&count: &i64| {
        let at = |cond: Cond| cond.substitute(&|symbol| symbols.contains(&symbol).then_some(count.into()));
        inference.requires.iter().all(|requirement| at(requirement.condition) != Cond::False)
    };
    let least = (is_batch && !open.is_empty()).then(|| (1..=MAX_BAKED).find(runs_at).unwrap_or(1));
    for axis in &open {
        let symbol = axis.size(inference).as_symbol();
        let pinned =
            inference.requires.iter().filter_map(|x| x.condition.as_range()).find(|x| Some(x.0) == symbol);
        let namesake =
            stated.iter().find(|other| other.name == axis.name).and_then(|x| x.size(inference).as_int());
        let Some((symbol, size)) = symbol.zip(namesake.or(least).or_else(|| pinned?.1.as_point())) else {
            let place = axis.to_text(inference);
            return Err(UsageError(format!(
                "{place} is dynamic already; if a size is baked in, give it with --shape"
            )));
        };
        options.dims.push((symbol.name().into(), Interval::point(size)));
    }
    Ok(!open.is_empty())
}
