//! Holds a node against a schema. Each fault says what would mend it, mostly from the other versions.

use super::{Availability, Kernel, Kernels, Kind, Schema, Slot, slot_at};
use crate::{
    diagnostic::Code,
    model::{Attribute, AttributeValue, ModelFile, Node},
    tensor::DType,
};
use itertools::Itertools;
use smallvec::SmallVec;

/// By their numbers in the file format, from 1.
const ATTRIBUTE_TYPES: &str = "a float,an integer,a string,a tensor,a graph,a list of floats,\
    a list of integers,a list of strings,a list of tensors,a list of graphs,a sparse tensor,\
    a list of sparse tensors,a type,a list of types";

/// A node, with what is known of it at one place in the graph.
pub struct Usage<'a> {
    pub model: &'a ModelFile,
    pub node: &'a Node,
    /// The operator's name in the table.
    pub name: &'a str,
    pub schema: &'a Schema,
    pub opset: i64,
    /// A reference that is left among them has no value that is known.
    pub attributes: &'a [Attribute],
}

/// What each type variable stands for, and the input or output that says so.
pub type Bound = SmallVec<[Option<(Kind, usize)>; 4]>;

/// The message continues the operator's name.
type Conforms<T = ()> = Result<T, (Code, String)>;

impl Usage<'_> {
    pub fn counts(&self) -> Conforms {
        let Self { node, schema, .. } = self;
        let sides = [
            ("input", &node.inputs[..], &schema.inputs, schema.least_inputs),
            ("output", &node.outputs[..], &schema.outputs, schema.least_outputs),
        ];
        for (noun, names, slots, least) in sides {
            let count = names.len();
            if count > 0 && slot_at(slots, count - 1).is_none() {
                let takes = |x: &Schema| {
                    slot_at(if noun == "input" { &x.inputs } else { &x.outputs }, count - 1).is_some()
                };
                let (most, mend) = (slots.len(), self.elsewhere("takes that many", takes));
                let message =
                    format!("has {count} {noun}s, but takes at most {most} at opset {}{mend}", self.opset);
                return Err((Code::SchemaArity, message));
            }
            let is_missing = |&(at, slot): &(usize, &Slot)| match names.get(at) {
                Some(name) => name.is_empty() && !slot.optional && !slot.repeats,
                None => at < least && !slot.optional,
            };
            if let Some((at, slot)) = slots.iter().enumerate().find(is_missing) {
                let moved = self.attributes.iter().any(|given| &self.model[given.name] == slot.name);
                let mend = if moved { "; it is an attribute no longer" } else { "" };
                let message = format!("needs `{}` as {noun} {at} at opset {}{mend}", slot.name, self.opset);
                return Err((Code::SchemaArity, message));
            }
        }
        // Only a later one of the operands that repeat may be empty, and none that goes into a body or a sequence.
        let needs_all = node.subgraphs().next().is_some() || self.name == "SequenceConstruct";
        let is_needed = |at: usize| {
            slot_at(&schema.inputs, at).is_some_and(|slot| slot.repeats) && (at == 0 || needs_all)
        };
        if let Some(at) = node.inputs.iter().positions(|name| name.is_empty()).find(|&at| is_needed(at)) {
            return Err((
                Code::SchemaArity,
                format!("leaves out input {at}, which is not optional; remove it"),
            ));
        }
        match node.outputs.len() {
            count if schema.refused_outputs.contains(&count) => Err((
                Code::SchemaArity,
                format!("has {count} outputs, but takes 1 or {}", schema.outputs.len()),
            )),
            _ => Ok(()),
        }
    }

    pub fn attributes(&self) -> Conforms {
        let fault = |message| Err((Code::SchemaAttribute, message));
        for Attribute { name, value } in self.attributes {
            let (bytes, name) = (self.model.names.bytes(*name), &self.model[*name]);
            match (self.schema.attribute(bytes), type_number(value)) {
                (Some(known), Some(found)) if known.kind != found => {
                    let [known, found] = [known.kind, found].map(type_name);
                    return fault(format!("needs {known} as attribute `{name}`, but has {found}"));
                }
                // Names with two underscores are left to the tools that write them.
                (None, _) if !self.schema.takes_any_attribute && !name.starts_with("__") => {
                    let mend = self.in_place_of(name);
                    return fault(format!("has no attribute `{name}` at opset {}{mend}", self.opset));
                }
                _ => {}
            }
        }
        let is_given = |name: &str| self.attributes.iter().any(|given| &self.model[given.name] == name);
        match self.schema.attributes.iter().find(|known| known.required && !is_given(known.name)) {
            Some(known) => fault(format!("needs the attribute `{}` at opset {}", known.name, self.opset)),
            None => Ok(()),
        }
    }

    pub fn inputs(&self, kinds: &[Option<Kind>]) -> Conforms<Bound> {
        let mut bound = Bound::from_elem(None, self.schema.variables.len());
        for (at, kind) in kinds.iter().enumerate().filter_map(|(at, kind)| Some((at, (*kind)?))) {
            let Some(slot) = slot_at(&self.schema.inputs, at) else { continue };
            let allowed = &self.schema.variables[slot.variable];
            let message = match bound[slot.variable] {
                Some((other, first)) if slot.is_tied && other != kind => {
                    format!(
                        "needs one dtype for inputs {first} and {at}, but gets {other} and {kind}; cast one"
                    )
                }
                _ if !allowed.has(kind) => {
                    let (listed, mend) = (
                        allowed.listed(kind),
                        self.elsewhere(&format!("takes {kind}"), |x| x.takes(at, kind)),
                    );
                    format!("takes {listed} as input {at} at opset {}, not {kind}{mend}", self.opset)
                }
                earlier => {
                    bound[slot.variable] = earlier.or(slot.is_tied.then_some((kind, at)));
                    continue;
                }
            };
            return Err((Code::SchemaDtype, message));
        }
        Ok(bound)
    }

    pub fn output(&self, at: usize, kind: Kind, bound: &mut Bound) -> Conforms {
        let gives =
            |x: &Schema| slot_at(&x.outputs, at).is_none_or(|slot| x.variables[slot.variable].has(kind));
        let Some(slot) = slot_at(&self.schema.outputs, at) else { return Ok(()) };
        if !gives(self.schema) {
            let (listed, mend) = (
                self.schema.variables[slot.variable].listed(kind),
                self.elsewhere(&format!("gives {kind}"), gives),
            );
            let message = format!("gives {listed} as output {at} at opset {}, not {kind}{mend}", self.opset);
            return Err((Code::SchemaDtype, message));
        }
        match &mut bound[slot.variable] {
            Some((other, _)) if slot.is_tied && *other != kind => Err((
                Code::SchemaDtype,
                format!("must give {other} as output {at} with these inputs, not {kind}"),
            )),
            free => {
                *free = free.or(slot.is_tied.then_some((kind, at)));
                Ok(())
            }
        }
    }

    /// An output's type as far as the schema tells it, for a node that no rule has seen.
    pub fn implied_output(&self, at: usize, bound: &Bound) -> Option<Kind> {
        let variable = slot_at(&self.schema.outputs, at).filter(|slot| slot.is_tied)?.variable;
        let allowed = &self.schema.variables[variable];
        let chosen = |Attribute { name, value }: &Attribute| match (&self.model[*name], value) {
            ("to" | "dtype" | "output_dtype" | "output_datatype", AttributeValue::Int(code)) => {
                DType::from_code(*code)
            }
            ("value" | "sparse_value", AttributeValue::Tensor(stored)) => stored.dtype,
            ("value_int" | "value_ints", _) => Some(DType::Int64),
            ("value_float" | "value_floats", _) => Some(DType::Float32),
            _ => None,
        };
        let default = self.schema.attribute(b"output_datatype").map(|_| DType::Float32);
        let is_given = self.attributes.iter().any(|given| &self.model[given.name] == "output_datatype");
        let dtype = || self.attributes.iter().find_map(chosen).or(default.filter(|_| !is_given));
        let by_attribute = || allowed.tensors_alone().and(dtype()).map(Kind::tensor);
        bound[variable].map(|(kind, _)| kind).or_else(|| allowed.sole()).or_else(by_attribute)
    }

    /// The type of what puts its first input into a container or takes it out, which the schema cannot say.
    pub fn repacked_output(&self, inputs: &[Option<Kind>]) -> Option<Kind> {
        let first = (*inputs.first()?)?;
        match self.name {
            "Optional" => first.in_optional(),
            "OptionalGetElement" => Some(first.unwrapped()),
            "SequenceConstruct" | "SplitToSequence" => first.in_sequence(),
            "SequenceAt" | "ConcatFromSequence" => Some(Kind::tensor(first.dtype)),
            _ => None,
        }
    }

    /// Whether ONNX Runtime has a kernel that gives this, whatever the schema says.
    pub fn kernel_gives(&self, at: usize, kind: Kind) -> bool {
        let Kernels::Listed(kernels) = &self.schema.kernels else { return false };
        let Some(slot) = slot_at(&self.schema.outputs, at) else { return false };
        let gives =
            |kernel: &Kernel| kernel.types.get(slot.variable).copied().flatten().is_some_and(|x| x.has(kind));
        !self.schema.variables[slot.variable].has(kind) && kernels.iter().any(gives)
    }

    /// What ONNX Runtime has no kernel for on the CPU: `at opset 6`, or `of int16 at opset 17`.
    pub fn missing_kernel(&self, inputs: &[Option<Kind>], bound: &Bound) -> Option<String> {
        let Kernels::Listed(kernels) = &self.schema.kernels else { return None };
        let is_expanded = kernels.iter().any(|kernel| kernel.opsets.is_some());
        let kernels = kernels.iter().filter(|x| x.opsets.as_ref().is_none_or(|x| x.contains(&self.opset)));
        let [half, single] = [DType::Float16, DType::Float32].map(Kind::tensor);
        // The runtime casts float16 inputs to float32 and back around a kernel, with the Cast of opset 6.
        let is_cast =
            !is_expanded && inputs.contains(&Some(half)) && (self.opset >= 6 || !self.node.domain.is_empty());
        let serves = |kernel: &Kernel, variable: usize, kind: Kind| {
            let Some(types) = kernel.types.get(variable).copied().flatten() else { return true };
            types.has(kind) || (is_cast && kind == half && types.has(single))
        };
        let kinds = bound.iter().enumerate().filter_map(|(variable, bound)| Some((variable, (*bound)?.0)));
        if kernels.clone().any(|kernel| kinds.clone().all(|(variable, kind)| serves(kernel, variable, kind)))
        {
            return None;
        }
        if kernels.clone().next().is_none() {
            return Some(format!("at opset {}", self.opset));
        }
        let unserved =
            kinds.clone().find(|&(variable, kind)| !kernels.clone().any(|x| serves(x, variable, kind)));
        let named = match unserved {
            Some((_, kind)) => kind.to_string(),
            None => kinds.map(|(_, kind)| kind).join(" with "),
        };
        Some(format!("of {named} at opset {}", self.opset))
    }

    /// Names the nearest opsets whose version `fits`, if there are any.
    fn elsewhere(&self, does: &str, fits: impl Fn(&Schema) -> bool) -> String {
        let versions = Schema::history(self.name).collect_vec();
        let fits = |version: &Schema| version.checker == Availability::Known && fits(version);
        let later = versions.iter().find(|version| version.since > self.opset && fits(version));
        let earlier =
            versions.iter().tuple_windows().filter(|(old, next)| next.since <= self.opset && fits(old));
        match (later, earlier.last()) {
            (Some(later), _) => format!("; it {does} from opset {} on", later.since),
            (_, Some((_, next))) => format!("; it {does} up to opset {}", next.since - 1),
            _ => String::new(),
        }
    }

    /// What to do about an attribute that this version does not have.
    fn in_place_of(&self, name: &str) -> String {
        if let Some(at) = self.schema.inputs.iter().position(|slot| slot.name == name) {
            return format!("; pass it as input {at}");
        }
        let distance = |known: &&str| strsim::levenshtein(&name.to_lowercase(), &known.to_lowercase());
        let known = self.schema.attributes.iter().map(|known| known.name);
        match (
            self.elsewhere("has that", |x| x.attribute(name.as_bytes()).is_some()),
            known.min_by_key(distance),
        ) {
            (mend, _) if !mend.is_empty() => mend,
            (_, Some(nearest)) if distance(&nearest) <= 2 => format!("; the nearest is `{nearest}`"),
            _ => "; remove it".into(),
        }
    }
}

pub(super) fn type_number(value: &AttributeValue) -> Option<u8> {
    Some(match value {
        AttributeValue::Float(_) => 1,
        AttributeValue::Int(_) => 2,
        AttributeValue::Text(_) => 3,
        AttributeValue::Tensor(stored) if stored.is_sparse() => 11,
        AttributeValue::Tensor(_) => 4,
        AttributeValue::Graph(_) => 5,
        AttributeValue::Floats(_) => 6,
        AttributeValue::Ints(_) => 7,
        AttributeValue::Texts(_) => 8,
        AttributeValue::Type(_) => 13,
        AttributeValue::Other => 0,
        AttributeValue::Reference(_) => return None,
    })
}

fn type_name(number: u8) -> &'static str {
    let at = usize::from(number).checked_sub(1);
    at.and_then(|at| ATTRIBUTE_TYPES.split(',').nth(at)).unwrap_or("a value of another type")
}
