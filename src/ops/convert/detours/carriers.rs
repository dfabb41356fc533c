//! Lets a node compute in another dtype, its carrier: a wider one, or a narrower one that the bounds show to suffice.

use crate::{
    ops::{
        Traits,
        bounds::Range,
        convert::{Conversion, dtypes::holds, prelude::*},
        schema::Kind,
    },
    symbolic::Size,
    tensor::Type,
};

/// In the order in which they are tried.
const CARRIERS: [DType; 3] = [DType::Int32, DType::Float32, DType::Int64];
/// Accelerators compute float32 in float16, which holds the integers up to this one.
const MAX_IN_FLOAT: f64 = 2048.0;
/// A longer chain of casts is not followed to its start.
const MAX_CHAIN: usize = 8;

pub fn of(op: Op) -> Conversion {
    if op == Op::Cast { cast } else { in_other_dtypes }
}

/// The integers that a dtype carries exactly. Those of int64 are cut short, since the ends are floats.
fn capacity(dtype: DType) -> Range {
    match dtype.range() {
        Some(all) => Range::new((all.lo as f64).max(-1e15), (all.hi as f64).min(1e15)),
        None if matches!(dtype, DType::Float16 | DType::Float32 | DType::Float64) => {
            Range::within(MAX_IN_FLOAT)
        }
        None => Range::point(0.0),
    }
}

fn fits(range: Range, dtype: DType) -> bool {
    capacity(dtype).hull(range) == capacity(dtype)
}

impl Value<'_> {
    /// What is proved of its elements. A float has no range.
    fn bounds(self) -> Range {
        let Some(held) = self.dtype().ok().and_then(DType::range) else { return Range::ALL };
        let end = |size: Size| size.as_int().map(|number| number as f64);
        let stored = self.tensor().extremes().and_then(|(lo, hi)| Some(Range::new(end(lo)?, end(hi)?)));
        let proved = stored.or_else(|| self.surroundings()?.range(self.handle));
        let source = self.source();
        let of_source = (source.handle != self.handle).then(|| source.bounds());
        let narrower = |a: Range, b: Range| Range::new(a.lo.max(b.lo), a.hi.min(b.hi));
        proved.into_iter().chain(of_source).fold(Range::new(held.lo as f64, held.hi as f64), narrower)
    }

    /// The first value with the same numbers, before any Cast that loses nothing.
    fn source(self) -> Self {
        let before = |value: &Self| {
            if let Some(carrier) = value.surroundings()?.carrier(value.handle) {
                return Some(value.builder.value(carrier));
            }
            let (_, operand, _) = value.maker().filter(|&(op, ..)| op == Op::Cast)?;
            let (from, to) = (operand.dtype().ok()?, value.dtype().ok()?);
            let keeps_sign = from.range().zip(to.range()).is_none_or(|(from, to)| to.covers(from));
            (holds(to, from) && keeps_sign).then_some(operand)
        };
        std::iter::successors(Some(self), before).take(MAX_CHAIN).last().unwrap_or(self)
    }

    /// Its numbers in a dtype that holds them.
    fn carried_in(self, dtype: DType) -> Self {
        let source = self.source();
        // A float that is cast to an integer must be within its range.
        let is_defined =
            source.dtype().is_ok_and(|own| !own.is_float()) || dtype.is_float() || fits(self.bounds(), dtype);
        if is_defined { source } else { self }.deferrable_cast(dtype)
    }

    fn deferrable_cast(self, to: DType) -> Self {
        if self.surroundings().is_some_and(|around| around.defers_casts()) {
            self.builder.provisionally(|| self.cast(to))
        } else {
            self.cast(to)
        }
    }
}

/// From the value before other Casts, or by way of a carrier.
fn cast(draft: Draft) -> Converted {
    let (x, to) = (draft.input(0)?, draft.dtype("to").ok_or_else(|| obstacle("lacks `to`"))?);
    let (from, source) = (x.dtype()?, x.source());
    if to.range().is_none() && to.exact_integers().is_none() {
        return refuse(format!("cannot reach {to} by way of another dtype"));
    }
    // A float of an integer does not wrap around as the integer does.
    let leads_on =
        |via: DType| from.is_float() || !via.is_float() || !to.is_integer() || fits(x.bounds(), to);
    let carries = |via: DType| if from.is_float() { holds(via, from) } else { fits(x.bounds(), via) };
    let own =
        source.dtype().ok().filter(|&own| source.handle != x.handle && own.is_float() >= from.is_float());
    let ways =
        own.into_iter().chain(CARRIERS.into_iter().filter(|&via| via != from && via != to && carries(via)));
    let by_way_of = |via: DType| draft.builder.trial(|| one(x.carried_in(via).cast(to))).ok();
    ways.filter(|&via| leads_on(via))
        .find_map(by_way_of)
        .ok_or_else(|| obstacle(format!("does not take {from}")))
}

/// The inputs that one type variable of the schema ties together.
struct Group {
    inputs: Vec<usize>,
    outputs: Vec<usize>,
    dtype: DType,
    /// Whether they are indices, which no result takes its dtype from.
    is_index: bool,
    allowed: Vec<DType>,
}

fn groups(draft: &Draft) -> Vec<Group> {
    let found = draft.with_schema(|schema| {
        let group = |variable: usize| {
            let is_own = |at: &usize| schema.input(*at).is_some_and(|slot| slot.variable == variable);
            let inputs = draft.inputs.iter().positions(Option::is_some).filter(is_own).collect_vec();
            let mut dtypes = inputs.iter().map(|&at| draft.optional(at)?.ty().as_tensor()?.dtype);
            let outputs = (0..draft.outputs.len())
                .filter(|&at| schema.output(at).is_some_and(|x| x.variable == variable));
            let has = |dtype: &DType| schema.variables[variable].has(Kind::tensor(*dtype));
            let outputs = outputs.collect_vec();
            Some(Group {
                dtype: dtypes.all_equal_value().ok()??,
                is_index: !has(&DType::Float32) && outputs.is_empty(),
                allowed: CARRIERS.into_iter().filter(has).collect(),
                inputs,
                outputs,
            })
        };
        (0..schema.variables.len()).filter_map(group).collect()
    });
    found.unwrap_or_default()
}

fn in_other_dtypes(draft: Draft) -> Converted {
    let mut groups = groups(&draft);
    // The schema lets a Pad's axes be int32, but ONNX's own inference reads them as int64.
    groups.retain(|group| !(draft.operator.is(Op::Pad) && group.is_index && group.inputs == [3]));
    let choices = groups.iter().map(|group| {
        let others =
            group.allowed.iter().copied().filter(|&x| x != group.dtype && is_exact(&draft, group, x));
        [group.dtype].into_iter().chain(others).collect_vec()
    });
    // The first choice changes nothing.
    let mut choices = choices.multi_cartesian_product().skip(1);
    let found =
        choices.find_map(|carriers| draft.builder.trial(|| computed_in(&draft, &groups, &carriers)).ok());
    found.ok_or_else(|| obstacle("has no other dtype that is exact"))
}

fn computed_in<'b>(draft: &Draft<'b>, groups: &[Group], carriers: &[DType]) -> Converted<'b> {
    let changed = || groups.iter().zip(carriers).filter(|&(group, &carrier)| carrier != group.dtype);
    let mut node = draft.again();
    for (group, &carrier) in changed() {
        for &at in &group.inputs {
            node.inputs[at] = node.inputs[at].map(|input| input.carried_in(carrier));
        }
    }
    let mut outputs = node.make_all()?;
    for (at, output) in outputs.iter_mut().enumerate().filter(|&(at, _)| draft.is_read(at)) {
        let dtype =
            draft.types.get(at).and_then(Type::dtype).ok_or_else(|| obstacle("gives an unknown dtype"))?;
        let group = changed().find(|(group, _)| group.outputs.contains(&at));
        // A sum that wraps around has other numbers in a wider dtype.
        let exact = group.filter(|&(group, &carrier)| is_within(draft, group, carrier));
        // No integer is -0, which a product of floats can be. Adding 0 mends that.
        let may_be_negative_zero = exact.is_some_and(|(_, carrier)| carrier.is_float())
            && draft.operator.is([Op::Mul, Op::Neg, Op::MatMul])
            && (draft.operator.is(Op::Neg) || draft.inputs.iter().flatten().any(|x| x.bounds().lo < 0.0));
        let carried = if may_be_negative_zero { *output + 0 } else { *output };
        *output = carried.deferrable_cast(dtype);
        if let Some(around) = output.surroundings().filter(|_| exact.is_some()) {
            around.set_carrier(output.handle, carried.handle);
        }
    }
    Ok(outputs)
}

fn is_exact(draft: &Draft, group: &Group, carrier: DType) -> bool {
    let is_widened = !group.is_index && draft.is_exact_in(group.dtype, carrier) && !accumulates(draft);
    let is_safe = group.dtype.is_float() || !carrier.is_float() || group.dtype.bits() <= Some(8);
    (is_widened && is_safe) || is_within(draft, group, carrier)
}

/// A scatter that adds or multiplies does more than move its elements.
fn accumulates(draft: &Draft) -> bool {
    draft.text("reduction").is_some_and(|reduction| reduction != "none")
}

/// Whether the integers that the node reads, and all that it makes of them, fit both the carrier and their own dtype.
fn is_within(draft: &Draft, group: &Group, carrier: DType) -> bool {
    if group.dtype.range().is_none() || draft.operator.forms.widening == Widening::Never {
        return false;
    }
    let ranges = group.inputs.iter().filter_map(|&at| draft.optional(at)).map(Value::bounds).collect_vec();
    let Some(read) = ranges.iter().copied().reduce(Range::hull) else { return false };
    let made = if group.is_index { Some(read) } else { results(draft, &ranges, read, carrier) };
    made.is_some_and(|made| fits(made.hull(read), carrier) && fits(made, group.dtype))
}

/// The range of the results and of all partial sums. `None` if the carrier would compute otherwise.
fn results(draft: &Draft, ranges: &[Range], read: Range, carrier: DType) -> Option<Range> {
    let (operator, x) = (draft.operator, draft.optional(0)?);
    let sum_of = |terms: Size, each: Range| Some(Range::new(0.0, terms.as_int()? as f64) * each);
    let reduced = || {
        let axes = draft.numbers(1, "axes").ok()?.filter(|axes| !axes.is_empty());
        Some(axes.map_or(x.tensor().count(), |all| all.iter().map(|&at| x.formula(at)).product()))
    };
    Some(match (operator.op, ranges) {
        (Op::Add, &[a, b]) => a + b,
        (Op::Sub, &[a, b]) => a - b,
        (Op::Mul, &[a, b]) => a * b,
        (Op::Neg | Op::Abs, _) => read.hull(-read),
        (Op::Div | Op::Mod, _) if !carrier.is_float() => read.hull(-read),
        (Op::Range, _) if !carrier.is_float() => read + -read,
        (Op::MatMul, &[a, b]) => sum_of(x.formula(-1), a * b)?,
        (Op::CumSum, _) => sum_of(x.formula(draft.number(1, "an axis").ok()??), read)?,
        (Op::ReduceSum, _) => sum_of(reduced()?, read)?,
        // The extreme of no elements is an end of the dtype.
        (Op::ReduceMax | Op::ReduceMin, _) if draft.builder.proves(reduced()?.at_least(1)) => read,
        (Op::ReduceMax | Op::ReduceMin, _) => return None,
        _ if accumulates(draft) => return None,
        _ if operator.is(Traits::COPIES) || operator.forms.widening == Widening::Values => {
            read.hull(Range::point(0.0))
        }
        _ => return None,
    })
}
