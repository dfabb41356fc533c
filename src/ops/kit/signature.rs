//! The counts and dtypes of a node's inputs and outputs, checked in one place for all rules.

use super::node::{Checked, Node, fail};
use crate::{
    diagnostic::Code,
    tensor::{DType, Type},
};
use smallvec::SmallVec;

/// Parsed from a text such as `T:float, T, index? -> T, int64?`.
///
/// - A slot is a class, a variable, or `variable:class`. Slots with one variable share a dtype.
/// - A class is a dtype, `any`, `float`, `integer`, `number` or `index`, or several joined by `|`.
/// - `_` is not checked: an input that need not be a tensor, or an output whose dtype the rule sets.
/// - `?` makes a slot optional. On the last slot, `+` is one or more and `*` any number.
pub struct Signature {
    inputs: Vec<Slot>,
    outputs: Vec<Slot>,
}

struct Slot {
    variable: Option<&'static str>,
    class: &'static str,
    /// A bit for each dtype that it takes. `None` takes every kind of value.
    dtypes: Option<u64>,
    optional: bool,
    repeats: bool,
}

/// The dtype that each variable stands for, and the input that fixed it.
pub type Bindings = SmallVec<[(&'static str, DType, usize); 2]>;

impl Signature {
    pub fn parse(text: &'static str) -> Option<Self> {
        let slots = |list: &'static str| {
            list.split(',')
                .map(str::trim)
                .filter(|slot| !slot.is_empty())
                .map(Slot::parse)
                .collect::<Option<_>>()
        };
        let (inputs, outputs) = text.split_once("->")?;
        Some(Self { inputs: slots(inputs)?, outputs: slots(outputs)? })
    }

    pub fn check(&self, node: &Node) -> Checked<Bindings> {
        check_count(&self.inputs, "input", node.input_count(), |at| node.has(at))?;
        check_count(&self.outputs, "output", node.output_count(), |at| at < node.output_count())?;
        let mut bindings = Bindings::new();
        for at in 0..node.input_count() {
            let Some(slot @ Slot { dtypes: Some(dtypes), .. }) = slot_at(&self.inputs, at) else { continue };
            let dtype = match node.ty(at) {
                Type::Tensor(tensor) => tensor.dtype,
                Type::Unknown => None,
                other => {
                    return fail(Code::DtypeMismatch, format!("takes a tensor as input {at}, not {other}"));
                }
            };
            let Some(dtype) = dtype else { continue };
            match bindings.iter().find(|bound| Some(bound.0) == slot.variable) {
                Some(&(_, other, first)) if other != dtype => {
                    let message =
                        format!("needs one dtype for inputs {first} and {at}, but gets {other} and {dtype}");
                    return fail(Code::DtypeMismatch, message);
                }
                Some(_) => {}
                None if dtypes & bit(dtype) == 0 => {
                    let class = slot.class.replace("index", "int32|int64").replace('|', " or ");
                    return fail(Code::DtypeMismatch, format!("takes {class} as input {at}, not {dtype}"));
                }
                None => bindings.extend(slot.variable.map(|variable| (variable, dtype, at))),
            }
        }
        Ok(bindings)
    }

    /// Gives an output the dtype that its slot says, unless it has one.
    pub fn complete(&self, bindings: &Bindings, at: usize, output: &mut Type) {
        let Some(slot @ Slot { dtypes: Some(dtypes), .. }) = slot_at(&self.outputs, at) else { return };
        if *output == Type::Unknown {
            *output = crate::tensor::Tensor::UNKNOWN.into();
        }
        if let Type::Tensor(tensor) = output {
            let bound = bindings.iter().find(|bound| Some(bound.0) == slot.variable).map(|bound| bound.1);
            let sole = || DType::from_code(dtypes.ilog2().into()).filter(|_| dtypes.is_power_of_two());
            tensor.dtype = tensor.dtype.or(bound).or_else(sole);
        }
    }
}

fn slot_at(slots: &[Slot], at: usize) -> Option<&Slot> {
    slots.get(at).or(slots.last().filter(|slot| slot.repeats))
}

fn check_count(slots: &[Slot], noun: &str, count: usize, has: impl Fn(usize) -> bool) -> Checked<()> {
    if count > 0 && slot_at(slots, count - 1).is_none() {
        return fail(Code::BadArity, format!("has {count} {noun}s, but takes at most {}", slots.len()));
    }
    let is_missing = |&at: &usize| slot_at(slots, at).is_some_and(|slot| !slot.optional) && !has(at);
    match (0..count.max(slots.len())).find(is_missing) {
        Some(at) => fail(Code::BadArity, format!("lacks {noun} {at}")),
        None => Ok(()),
    }
}

fn bit(dtype: DType) -> u64 {
    1 << dtype as u64
}

impl Slot {
    fn parse(text: &'static str) -> Option<Self> {
        let (optional, repeats) = (text.ends_with(['?', '*']), text.ends_with(['+', '*']));
        let (variable, class) = match text.trim_end_matches(['?', '*', '+']) {
            text if text.starts_with(char::is_uppercase) => {
                text.split_once(':').map_or((Some(text), "any"), |(variable, class)| (Some(variable), class))
            }
            class => (None, class),
        };
        let dtypes = match class {
            "_" => None,
            _ => Some(class.split('|').try_fold(0, |all, name| Some(all | members(name)?))?),
        };
        Some(Self { variable, class, dtypes, optional, repeats })
    }
}

fn members(class: &str) -> Option<u64> {
    let is_member = |dtype: DType| match class {
        "any" => true,
        "float" => dtype.is_float(),
        "integer" => dtype.is_integer(),
        "number" => dtype.is_float() || dtype.is_integer(),
        "index" => matches!(dtype, DType::Int32 | DType::Int64),
        name => dtype.name() == name,
    };
    DType::ALL.iter().copied().filter(|&dtype| is_member(dtype)).map(bit).reduce(|a, b| a | b)
}
