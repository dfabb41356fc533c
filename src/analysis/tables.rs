//! The limits on fed values that tables imply, such as `input_ids < 30522`.
//!
//! A limit is stated only where every element of an input is looked up on every run.

use crate::{
    diagnostic::{Code, Diagnostic, NodeId},
    infer::{Inference, Origin, Outcome, Role, Scope, ValueId},
    model::AttributeValue,
    ops::{Op, Traits},
    tensor::DType,
};
use indexmap::IndexMap;

/// Each element of the value is less than `end`.
#[derive(Clone, Copy)]
pub struct Limit {
    value: ValueId,
    end: i64,
    node: NodeId,
    /// Whether a Cast to int32 is on the way. A value that wraps there may pass.
    is_narrowed: bool,
}

/// The tightest limit of each value.
type Limits = IndexMap<ValueId, Limit>;

/// Those of the model's inputs, in their order.
pub fn limits(inference: &Inference) -> Vec<Limit> {
    let limits = of_scope(inference, inference.main());
    inference.main().inputs.iter().filter_map(|input| limits.get(input).copied()).collect()
}

/// An error for each value in the options that is past its limit.
pub fn breaches(inference: &Inference) -> Vec<Diagnostic> {
    if inference.options.values.is_empty() {
        return Vec::new();
    }
    limits(inference).iter().filter_map(|limit| limit.breach(inference)).collect()
}

/// What each run of the graph asks of its inputs, and of those of the graphs around it.
fn of_scope(inference: &Inference, scope: &Scope) -> Limits {
    let mut limits = Limits::new();
    for &node in &scope.nodes {
        let own =
            lookups(inference, node).into_iter().filter_map(|lookup| of_lookup(inference, node, lookup));
        for limit in own.chain(of_subgraphs(inference, node)).filter_map(|x| x.at_input(inference)) {
            if limits.get(&limit.value).is_none_or(|known| limit.end < known.end) {
                limits.insert(limit.value, limit);
            }
        }
    }
    limits
}

/// What a call asks of its operands, or what all branches ask. A loop may not run at all.
fn of_subgraphs(inference: &Inference, node: NodeId) -> Vec<Limit> {
    let limits_in = |scope| of_scope(inference, &inference[scope]);
    match inference[node].subgraphs[..] {
        [(Role::Call, body)] => {
            let parameters = &inference.model[inference[body].graph].inputs;
            let of_operand = |limit: Limit| {
                let at = parameters.iter().position(|x| x.name == inference[limit.value].name)?;
                Some(Limit { value: operand(inference, node, at)?, ..limit })
            };
            limits_in(body).into_values().filter_map(of_operand).collect()
        }
        [(Role::Branch(_), taken)] => limits_in(taken).into_values().collect(),
        [(Role::Branch(_), first), (Role::Branch(_), second)] => {
            let others = limits_in(second);
            let looser = |one: Limit| Some(std::cmp::max_by_key(one, *others.get(&one.value)?, |x| x.end));
            limits_in(first).into_values().filter_map(looser).collect()
        }
        _ => Vec::new(),
    }
}

/// The positions of the indices and of the table, and the table's axis.
type Lookup = (usize, usize, i64);

fn lookups(inference: &Inference, node: NodeId) -> Vec<Lookup> {
    // An axis that a function takes from its caller is not known here.
    let axis = |name: &str| match inference.attribute(node, name) {
        None => Some(0),
        Some(&AttributeValue::Int(axis)) => Some(axis),
        Some(_) => None,
    };
    match inference.op(node) {
        Op::Gather | Op::GatherElements => Vec::from_iter(axis("axis").map(|axis| (1, 0, axis))),
        Op::GatherBlockQuantized if axis("gather_axis") == Some(0) => vec![(1, 0, 0)],
        Op::EmbedLayerNormalization => vec![(0, 2, 0), (1, 4, 0), (8, 3, 0)],
        Op::RotaryEmbedding => vec![(3, 1, 0)],
        Op::MsRotaryEmbedding => vec![(1, 2, 0)],
        _ => Vec::new(),
    }
}

fn operand(inference: &Inference, node: NodeId, at: usize) -> Option<ValueId> {
    *inference[node].inputs.get(at)?
}

fn of_lookup(inference: &Inference, node: NodeId, (indices, table, axis): Lookup) -> Option<Limit> {
    let table = &inference[operand(inference, node, table)?];
    let shape = table.ty.shape()?;
    let axis = usize::try_from(axis.checked_rem_euclid(shape.len() as i64)?).ok()?;
    Some(Limit {
        value: operand(inference, node, indices)?,
        end: shape[axis].as_int()?,
        node,
        is_narrowed: false,
    })
}

impl Limit {
    /// The limit of the graph input whose elements all reach this value.
    fn at_input(mut self, inference: &Inference) -> Option<Self> {
        // Indices that are computed so far from an input are no tokens, and the search stays linear.
        const MAX_STEPS: usize = 32;
        for _ in 0..MAX_STEPS {
            match inference[self.value].origin {
                Origin::Input | Origin::DefaultedInput => return Some(self),
                Origin::Initializer => return None,
                Origin::Node(maker) => self = self.before(inference, maker)?,
            }
        }
        None
    }

    /// The limit of the operand that `maker` makes this value of.
    fn before(self, inference: &Inference, maker: NodeId) -> Option<Self> {
        let first = operand(inference, maker, 0)?;
        if inference.is(maker, Op::Add) {
            // In other dtypes, a sum that wraps can land in the table.
            inference[first].ty.dtype().filter(|dtype| matches!(dtype, DType::Int32 | DType::Int64))?;
            let second = operand(inference, maker, 1)?;
            let (offset, value) = if inference.is_stored(first) { (first, second) } else { (second, first) };
            let stored = inference[offset].ty.as_tensor().filter(|_| inference.is_stored(offset))?;
            return Some(Self {
                value,
                end: self.end.checked_sub(stored.sole_element()?.size().as_int()?)?,
                ..self
            });
        }
        if inference.is(maker, Op::Cast) {
            let (from, to) = inference[first].ty.dtype().zip(inference[self.value].ty.dtype())?;
            let is_narrowed = self.is_narrowed || !to.holds(from);
            let keeps_values = from.is_integer() && (to.holds(from) || to == DType::Int32);
            return keeps_values.then_some(Self { value: first, is_narrowed, ..self });
        }
        let keeps_values =
            inference.is(maker, Traits::RESHAPES) || inference.is(maker, [Op::Identity, Op::Transpose]);
        keeps_values.then_some(Self { value: first, ..self })
    }

    pub fn describe(&self, inference: &Inference) -> String {
        format!("{} < {}", inference.name(self.value), self.end)
    }

    /// The error for a given value that is past the limit, unless the node has reported it itself.
    fn breach(&self, inference: &Inference) -> Option<Diagnostic> {
        let input = &inference[self.value];
        let (_, greatest) = input.ty.as_tensor().filter(|_| input.defaults.is_none())?.extremes()?;
        let greatest = greatest.as_int().filter(|&greatest| greatest >= self.end)?;
        let is_reported = matches!(inference[self.node].outcome, Outcome::Failed | Outcome::AfterFault);
        if is_reported || (self.is_narrowed && greatest > i32::MAX.into()) {
            return None;
        }
        let (name, limit) = (inference.name(self.value), self.describe(inference));
        let message = format!("`{name}` has the value {greatest}, but a table needs {limit}");
        Some(Diagnostic::error(Code::IndexOutOfRange, message).at(self.node))
    }
}
