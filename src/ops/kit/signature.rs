//! The counts and dtypes of a node's inputs and outputs, checked in one place for all rules.

use super::node::{Checked, Node, fail};
use crate::{
    diagnostic::Code,
    ops::schema::{self, Schema},
    tensor::{DType, Type},
};
use itertools::Itertools;
use smallvec::SmallVec;
use std::sync::LazyLock;

/// What a rule needs in order to run, at any version that it serves. Most come from the table of
/// schemas. The others are parsed from a text such as `T:float, T, index? -> T, int64?`.
///
/// - A slot is a class, a variable, or `variable:class`. Slots with one variable share a dtype.
/// - A class is a dtype, `any`, `float`, `integer`, `number` or `index`, or several joined by `|`.
/// - `_` is not checked: an input that need not be a tensor, or an output whose dtype the rule sets.
/// - `?` makes a slot optional. On the last slot, `+` is one or more and `*` any number.
pub struct Signature {
    inputs: Vec<Slot>,
    outputs: Vec<Slot>,
}

/// One input or output of a signature.
struct Slot {
    variable: Option<&'static str>,
    /// A bit for each dtype that the slot takes. `None` takes every kind of value.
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

    /// The signature of a rule that serves the versions from `oldest` to `newest`. A dtype that a later version
    /// might well take is let through: the rule can go on, and validation reports it.
    pub fn spanning(oldest: &Schema, newest: &Schema) -> Self {
        const VARIABLES: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";
        let side = |slots: fn(&Schema) -> &[schema::Slot]| {
            let slot = |(at, slot): (usize, &schema::Slot)| Slot {
                variable: VARIABLES.get(slot.variable..=slot.variable).filter(|_| slot.is_tied),
                dtypes: newest.variables[slot.variable].tensors_alone().map(widened),
                optional: slot.optional || slots(oldest).get(at).is_none_or(|old| old.optional),
                repeats: slot.repeats,
            };
            slots(newest).iter().enumerate().map(slot).collect()
        };
        Self { inputs: side(|schema| &schema.inputs), outputs: side(|schema| &schema.outputs) }
    }

    /// Checks the node's operand counts and dtypes, and binds the signature's variables.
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
                    let class = describe(*dtypes);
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
    for at in 0..count.max(slots.len()) {
        if !has(at) && slot_at(slots, at).is_some_and(|slot| !slot.optional) {
            return fail(Code::BadArity, format!("lacks {noun} {at}"));
        }
    }
    Ok(())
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
        Some(Self { variable, dtypes, optional, repeats })
    }
}

/// The dtypes of a class such as `float`, as bits.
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

/// Extends a set of dtypes to all floats or all integers, where it has several of them.
fn widened(dtypes: u64) -> u64 {
    static CLASSES: LazyLock<[u64; 5]> = LazyLock::new(|| {
        ["any", "float", "integer", "index", "bool"].map(|class| members(class).unwrap_or_default())
    });
    let [any, float, integer, index, bool] = *CLASSES;
    let is_float = (dtypes & float).count_ones() > 1;
    let is_integer = (dtypes & integer).count_ones() > 2 || (is_float && dtypes & index == index);
    match (is_float, is_integer) {
        (true, true) if dtypes & bool != 0 && dtypes & bit(DType::String) != 0 => any,
        _ => dtypes | if is_float { float } else { 0 } | if is_integer { integer } else { 0 },
    }
}

/// Names a set of dtypes for a message: `float or bool`.
fn describe(mut dtypes: u64) -> String {
    let classes =
        ["number", "float", "integer"].into_iter().chain(DType::ALL.iter().map(|dtype| dtype.name()));
    let mut names = Vec::new();
    for class in classes {
        if let Some(part) = members(class)
            && dtypes & part == part
        {
            dtypes &= !part;
            names.push(class);
        }
    }
    names.iter().join(" or ")
}

#[cfg(test)]
impl Signature {
    /// Whether `table` checks the same, and gives the outputs no fewer dtypes.
    pub fn is_said_by(&self, table: &Self) -> bool {
        let first = |of: &Self, slot: &Slot| {
            of.inputs.iter().position(|x| x.variable.is_some() && x.variable == slot.variable)
        };
        let inputs = |of: &Self| {
            let form = |(at, slot): (usize, &Slot)| {
                let first = first(of, slot).filter(|_| slot.dtypes.is_some());
                let dtypes = of.inputs[first.unwrap_or(at)].dtypes;
                let tie = first.filter(|&first| {
                    (first < at || slot.repeats) && !dtypes.is_some_and(u64::is_power_of_two)
                });
                (tie, dtypes, slot.optional, slot.repeats)
            };
            of.inputs.iter().enumerate().map(form).collect_vec()
        };
        let same_output = |(own, other): (&Slot, &Slot)| {
            let sole = |slot: &Slot| slot.dtypes.filter(|dtypes| dtypes.is_power_of_two());
            let is_as_telling = match (own.dtypes, first(self, own), sole(own)) {
                (None, ..) => true,
                (_, tie @ Some(_), _) => tie == first(table, other),
                (_, _, dtype) => other.dtypes.is_some() && (dtype.is_none() || dtype == sole(other)),
            };
            is_as_telling && (own.optional, own.repeats) == (other.optional, other.repeats)
        };
        inputs(self) == inputs(table)
            && self.outputs.len() == table.outputs.len()
            && self.outputs.iter().zip(&table.outputs).all(same_output)
    }
}
