//! Casts around a node whose version at the goal lacks its dtypes, or lacks a kernel for them.

use super::{Attempt, Converted, Draft, Widening, builder::in_force, refuse};
use crate::{
    ops::{
        Traits,
        schema::{Kind, Schema},
    },
    tensor::DType,
};
use itertools::Itertools;
use smallvec::SmallVec;

/// The dtypes that runtimes are most likely to have, in the order in which they are tried.
const WIDE: [DType; 4] = [DType::Int32, DType::Int64, DType::Float32, DType::Float64];

const ALLOW: &str = "; `--allow no-kernel` writes it for another runtime";

/// The position of an input, its type variable, and its type.
type Typed = (usize, usize, Kind);

impl<'b> Draft<'b> {
    /// Whether ONNX Runtime runs the node at its present opset.
    pub fn has_kernel(&self) -> bool {
        let history = self.builder.tables.history(self.operator);
        in_force(&history, self.opset).is_some_and(|schema| {
            let mut inputs = self.typed_inputs(schema).into_iter();
            schema.has_kernels(self.opset)
                && inputs.all(|(_, variable, kind)| schema.has_kernel(self.opset, variable, kind))
        })
    }

    pub(super) fn add_in_dtypes_of(mut self, schema: &Schema) -> Converted<'b> {
        if self.builder.needs_kernels.get() && !schema.has_kernels(self.opset) {
            return refuse(format!("has no kernel in ONNX Runtime at opset {}{ALLOW}", self.opset));
        }
        let inputs = self.typed_inputs(schema);
        // For each widened variable, the dtype that its outputs had.
        let mut narrow = SmallVec::<[(usize, DType); 2]>::new();
        for variable in 0..schema.variables.len() {
            let group: SmallVec<[Typed; 4]> = inputs.iter().copied().filter(|x| x.1 == variable).collect();
            let Some(wide) = self.wider_dtype(schema, &group)? else { continue };
            for &(at, ..) in &group {
                self.inputs[at] = self.inputs[at].map(|input| input.cast(wide));
            }
            narrow.push((variable, group[0].2.dtype));
            self.is_changed = true;
        }
        if self.is_changed {
            self.types = self.infer();
        }
        for (at, ty) in self.types.iter().enumerate() {
            if let Some((slot, kind)) = schema.output(at).zip(Kind::of(ty)) {
                self.check_dtype(schema, slot.variable, kind)?;
            }
        }
        let mut outputs = self.add()?;
        for (at, output) in outputs.iter_mut().enumerate().filter(|&(at, _)| self.is_read(at)) {
            let variable = schema.output(at).map(|slot| slot.variable);
            if let Some(&(_, dtype)) = narrow.iter().find(|(widened, _)| Some(*widened) == variable) {
                *output = output.cast(dtype);
            }
        }
        Ok(outputs)
    }

    fn typed_inputs(&self, schema: &Schema) -> SmallVec<[Typed; 4]> {
        let typed = |at: usize| Some((at, schema.input(at)?.variable, Kind::of(&self.inputs[at]?.ty())?));
        (0..self.inputs.len()).filter_map(typed).collect()
    }

    fn check_dtype(&self, schema: &Schema, variable: usize, kind: Kind) -> Attempt<()> {
        if !schema.variables[variable].has(kind) {
            return refuse(format!("does not take {kind} at opset {}", self.opset));
        }
        if self.builder.needs_kernels.get() && !schema.has_kernel(self.opset, variable, kind) {
            return refuse(format!(
                "has no kernel in ONNX Runtime for {kind} at opset {}{ALLOW}",
                self.opset
            ));
        }
        Ok(())
    }

    /// The dtype to cast the inputs of one variable to. `None` if they fit as they are.
    fn wider_dtype(&self, schema: &Schema, group: &[Typed]) -> Attempt<Option<DType>> {
        let Some(&(first, variable, _)) = group.first() else { return Ok(None) };
        let kinds = || group.iter().map(|&(.., kind)| kind);
        let is_tied = schema.input(first).is_some_and(|slot| slot.is_tied);
        let mut fit = kinds().try_for_each(|kind| self.check_dtype(schema, variable, kind));
        if fit.is_ok() && is_tied && !kinds().all_equal() {
            fit = refuse(format!(
                "needs one dtype for {} at opset {}",
                kinds().dedup().join(" and "),
                self.opset
            ));
        }
        let Err(misfit) = fit else { return Ok(None) };
        let is_index = !schema.variables[variable].has(Kind::tensor(DType::Float32));
        let may_widen = |kind: Kind, wide: DType| {
            kind == Kind::tensor(kind.dtype)
                && (self.is_exact_in(kind.dtype, wide)
                    || (is_index && (kind.dtype, wide) == (DType::Int32, DType::Int64)))
        };
        let fits = |&wide: &DType| {
            self.check_dtype(schema, variable, Kind::tensor(wide)).is_ok()
                && kinds().all(|kind| may_widen(kind, wide))
        };
        WIDE.into_iter().find(fits).filter(|_| is_tied).map(Some).ok_or(misfit)
    }

    /// Whether the node gives the results of `narrow` when it computes in `wide`.
    pub(super) fn is_exact_in(&self, narrow: DType, wide: DType) -> bool {
        let mut widening = self.operator.forms.widening;
        if widening == Widening::Floats && self.operator.is(Traits::COPIES) {
            widening = Widening::Values;
        }
        let needed = match (narrow.is_float(), wide.is_float()) {
            (true, _) => Widening::Floats,
            (false, false) => Widening::Integers,
            (false, true) => Widening::Values,
        };
        narrow == wide || (widening >= needed && holds(wide, narrow))
    }
}

/// Whether a Cast to `wide` and back gives every value of `narrow`. One to a float of 8 bits would saturate.
pub(super) fn holds(wide: DType, narrow: DType) -> bool {
    let Some((wide_bits, narrow_bits)) = wide.bits().zip(narrow.bits()) else { return false };
    if wide == narrow {
        return true;
    }
    if narrow.is_float() {
        return wide.is_float() && (16..wide_bits).contains(&narrow_bits);
    }
    let is_whole = narrow == DType::Bool || narrow.is_integer();
    is_whole && WIDE.contains(&wide) && (8..wide_bits).contains(&narrow_bits)
}
