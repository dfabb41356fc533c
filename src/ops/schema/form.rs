//! A version's operands and attributes, for a node that is still to be written.

use super::{Kernel, Kernels, Kind, Schema, Slot, slot_at};
use crate::tensor::DType;

impl Schema {
    /// Whether the two versions differ in their dtypes at most.
    pub fn has_form_of(&self, other: &Self) -> bool {
        let form = |version: &Self| {
            let slots = |slots: &[Slot]| slots.iter().map(|x| (x.optional, x.repeats)).collect::<Vec<_>>();
            let attributes: Vec<_> =
                version.attributes.iter().map(|x| (x.name, x.kind, x.required)).collect();
            (
                version.checker,
                version.least_inputs,
                slots(&version.inputs),
                slots(&version.outputs),
                attributes,
            )
        };
        form(self) == form(other)
    }

    /// What keeps a node from being of this version, dtypes aside. It continues the operator's name.
    /// `inputs` tells which are given.
    pub fn misfit(&self, inputs: &[bool], outputs: usize, attributes: &[&str]) -> Option<String> {
        let is_foreign = |name: &&&str| self.attribute(name.as_bytes()).is_none() && !name.starts_with("__");
        if let Some(name) = attributes.iter().find(is_foreign).filter(|_| !self.takes_any_attribute) {
            return Some(format!("has the attribute `{name}`, which it lacks"));
        }
        if let Some(known) = self.attributes.iter().find(|x| x.required && !attributes.contains(&x.name)) {
            return Some(format!("needs the attribute `{}`", known.name));
        }
        if !inputs.is_empty() && self.input(inputs.len() - 1).is_none() {
            return Some(format!("has input {}, which it lacks", inputs.len() - 1));
        }
        if outputs > 0 && self.output(outputs - 1).is_none() {
            return Some(format!("has output {}, which it lacks", outputs - 1));
        }
        let is_missing = |&(at, slot): &(usize, &Slot)| {
            !slot.optional && inputs.get(at) != Some(&true) && (!slot.repeats || at < self.least_inputs)
        };
        self.inputs
            .iter()
            .enumerate()
            .find(is_missing)
            .map(|(_, slot)| format!("needs the input `{}`", slot.name))
    }

    pub fn input(&self, at: usize) -> Option<&Slot> {
        slot_at(&self.inputs, at)
    }

    pub fn output(&self, at: usize) -> Option<&Slot> {
        slot_at(&self.outputs, at)
    }

    /// Whether ONNX Runtime has any kernel for this version on the CPU, in a model of `opset`.
    pub fn has_kernels(&self, opset: i64) -> bool {
        self.any_kernel(opset, |_| true)
    }

    /// Whether it has one in which the variable stands for this type. It casts float16 to float32 around
    /// a kernel, but not for an operator that it can expand.
    pub fn has_kernel(&self, opset: i64, variable: usize, kind: Kind) -> bool {
        let is_expanded =
            matches!(&self.kernels, Kernels::Listed(all) if all.iter().any(|x| x.opsets.is_some()));
        let is_cast = kind == Kind::tensor(DType::Float16) && !is_expanded;
        self.any_kernel(opset, |kernel| {
            let served = kernel.types.get(variable).copied().flatten();
            served
                .is_none_or(|served| served.has(kind) || is_cast && served.has(Kind::tensor(DType::Float32)))
        })
    }

    fn any_kernel(&self, opset: i64, serves: impl Fn(&Kernel) -> bool) -> bool {
        let Kernels::Listed(kernels) = &self.kernels else { return true };
        kernels.iter().filter(|kernel| kernel.opsets.as_ref().is_none_or(|x| x.contains(&opset))).any(serves)
    }
}
