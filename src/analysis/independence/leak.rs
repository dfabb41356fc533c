//! Follows a dependence on other samples or on the padding, for as long as nothing can cancel it.

use super::{
    across,
    fill::{Fill, Sign},
    site::Site,
    state::{Cause, Separated, State},
    terms,
};
use crate::{
    ops::{Op, Traits},
    symbolic::Size,
    tensor::DType,
};
use itertools::Itertools;

#[derive(Clone, Copy, PartialEq)]
pub struct Leak {
    pub cause: Cause,
    pub form: Form,
    pub extent: Extent,
}

/// How a value depends on the rest, which tells what could undo that.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// Computed from the size alone.
    Size,
    /// Computed from a reduction over the size.
    Statistic,
    /// Right but for a term, which Softmax or a difference would take out.
    Shifted,
    /// Right but for a factor, which a normalization or a quotient would take out.
    Scaled,
    /// The right elements in another order.
    Moved,
    Entangled,
}

/// Which of the real elements are affected, from most to least.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent {
    All,
    /// All that belong to some samples or positions.
    Positions,
    /// Some of each sample or position.
    Features,
    Part,
}

pub fn normalizes(site: &Site) -> bool {
    let has_stored_statistics = site.op == Op::BatchNormalization
        && site.call.int("training_mode", 0) == 0
        && site.result_count() == 1;
    site.is(NORMALIZATIONS) && !has_stored_statistics
}

const NORMALIZATIONS: [Op; 13] = [
    Op::Softmax,
    Op::LogSoftmax,
    Op::LayerNormalization,
    Op::RMSNormalization,
    Op::SimplifiedLayerNormalization,
    Op::SkipLayerNormalization,
    Op::SkipSimplifiedLayerNormalization,
    Op::InstanceNormalization,
    Op::GroupNormalization,
    Op::BatchNormalization,
    Op::LpNormalization,
    Op::MeanVarianceNormalization,
    Op::Normalizer,
];

/// The state of the results of a node whose operands leak, are sizes, or are apart.
pub fn follow(site: &Site) -> Option<State> {
    let mut leaks = Vec::new();
    for at in site.present() {
        match site.state(at)? {
            State::Leaks(leak) => leaks.push((at, *leak)),
            State::Measured => leaks.push((at, size_as_number(site, at)?)),
            _ => {}
        }
    }
    let cause = leaks.iter().map(|(_, leak)| leak.cause).min_by_key(|cause| cause.node)?;
    let passed = || {
        if !leaks.iter().all(|&(at, leak)| passes(site, at, leak)) {
            return None;
        }
        Some(Leak { cause, form: form(site, &leaks)?, extent: extent(site, &leaks)? })
    };
    Some(passed().map_or(State::Unknown(Cause { lost_at: Some(site.id), ..cause }), State::Leaks))
}

fn size_as_number(site: &Site, at: usize) -> Option<Leak> {
    let formulas = site.sizes.formulas(site.input(at)?)?;
    let extent = if site.call.is_single(at) { Extent::All } else { Extent::Part };
    let leak = Leak { cause: Cause::new(site.id, "uses the size as a number"), form: Form::Size, extent };
    formulas.into_iter().any(|size| site.sizes.differs(size)).then_some(leak)
}

/// Whether a change of this operand shows in the result, for weights that are not special.
fn passes(site: &Site, at: usize, leak: Leak) -> bool {
    let operator = site.inference[site.id].operator;
    let others = || site.present().filter(move |&other| other != at);
    let has_zero = others().any(|other| site.apart(other).is_some_and(|x| x.real() == Fill::ZERO));
    let is_float = site.result_dtype().is_some_and(DType::is_float);
    let is_coarse = site.result_dtype() == Some(DType::Bool) && !site.is(Traits::RESHAPES);
    if operator.batching.is_none() || operator.decides_shape(at) || site.is(Traits::READS_SHAPE) || is_coarse
    {
        return false;
    }
    if site.is(Traits::HOLDS_WEIGHTS) {
        return false;
    }
    // Lengths, positions and masks steer a layer, and need not show in its result.
    let steers = at > 0 && matches!(site.dtype(at), Some(DType::Int32 | DType::Int64));
    if steers && !site.is(Traits::ELEMENTWISE) && !site.is([Op::Concat, Op::Gather]) {
        return false;
    }
    match site.op {
        Op::Round if leak.form == Form::Scaled => true,
        Op::Sub | Op::Div if site.input(0) == site.input(1) => false,
        Op::Div if !is_float => false,
        Op::Einsum if takes_diagonal(site) => false,
        Op::Mul if leak.extent != Extent::All && others().any(|other| blanks_some(site, other)) => false,
        Op::Gemm if site.float(if at == 2 { "beta" } else { "alpha" }) == Some(0.0) => false,
        Op::Pad
            if site
                .list(1, "pads")
                .is_none_or(|all| all.iter().any(|x| !site.sizes.proves(x.at_least(0)))) =>
        {
            leak.extent == Extent::All
        }
        Op::Mul | Op::Div | Op::Pow | Op::MatMul | Op::Einsum => !has_zero,
        Op::Gemm | Op::Conv => {
            at == 2 || !others().any(|x| x < 2 && site.apart(x).is_some_and(|x| x.real() == Fill::ZERO))
        }
        Op::Cast | Op::CastLike => is_float || !site.dtype(0).is_some_and(DType::is_float),
        Op::Where => match site.apart(0).map(|condition| condition.real().truth()) {
            Some(Some(truth)) => truth == (at == 1),
            Some(None) => is_masking(site) && leak.form == Form::Entangled && leak.extent == Extent::All,
            None => false,
        },
        Op::Min | Op::Max | Op::Clip => {
            matches!(leak.form, Form::Entangled | Form::Statistic) && others().all(|x| !site.is_from_data(x))
        }
        // Each row of a stored table has other numbers.
        Op::Gather if at == 1 => {
            let is_table = site.apart(0).is_some_and(|x| x.places.is_empty() && x.real().is_free());
            is_table && is_float && site.call.rank(0) > Some(1) && leak.form == Form::Size
        }
        Op::Gather | Op::GatherND | Op::GatherElements => at == 0,
        Op::ArgMax | Op::ArgMin | Op::TopK | Op::Hardmax | Op::OneHot | Op::Compress | Op::Trilu => false,
        Op::Sign | Op::Floor | Op::Ceil | Op::Round | Op::Mod | Op::NonZero | Op::Unique => false,
        Op::ScatterND | Op::ScatterElements | Op::Scatter | Op::ReverseSequence | Op::NonMaxSuppression => {
            false
        }
        Op::SequenceAt | Op::SequenceErase | Op::SequenceLength | Op::ConstantOfShape => false,
        // What is normalized has a fixed sum, mean or norm, and a single element a fixed value.
        _ if across::reduces(site) => {
            let is_normalized = site.producer(0).is_some_and(|node| site.inference.is(node, NORMALIZATIONS));
            let last = site.call.rank(0).and_then(|rank| rank.checked_sub(1));
            let axes = site.call.rank(0).and_then(|rank| site.call.axes(1, rank)).flatten();
            let spares_last =
                axes.zip(last).is_some_and(|(axes, last)| !axes.is_empty() && !axes.contains(&last));
            at == 0
                && (!is_normalized || (spares_last && !site.is_softmax(0) && leak.form == Form::Entangled))
        }
        _ if normalizes(site) => {
            let axis = site.call.axis("axis", -1);
            site.shape(0).zip(axis).is_some_and(|(shape, axis)| shape[axis] != Size::ONE)
        }
        _ => true,
    }
}

/// Whether the operand is a mask that may be 0 at real positions too, as one that is shifted or extended is.
fn blanks_some(site: &Site, at: usize) -> bool {
    let is_mask =
        |fill: Fill| matches!(fill, Fill::Between(..) | Fill::Unsure(_)) && fill.sign() != Sign::Positive;
    site.sizes.is_padding && site.apart(at).is_some_and(|x| !x.places.is_empty() && is_mask(x.real()))
}

fn takes_diagonal(site: &Site) -> bool {
    let equation = site.call.text("equation").unwrap_or_default();
    let repeats = |term: &str| !term.chars().filter(char::is_ascii_alphabetic).all_unique();
    equation.split([',', '>']).any(repeats)
}

/// Whether a Where hides some scores and keeps others: by a mask that the caller gives, or by query and key.
fn is_masking(site: &Site) -> bool {
    if site.sizes.is_padding {
        site.places(0).len() > 1
    } else {
        site.is_from_data(0) || site.call.rank(0) > Some(1)
    }
}

fn form(site: &Site, leaks: &[(usize, Leak)]) -> Option<Form> {
    use Form::{Entangled, Moved, Scaled, Shifted, Size, Statistic};
    let has = |form| leaks.iter().any(|(_, leak)| leak.form == form);
    let is_clean = |at: &usize| leaks.iter().all(|(other, _)| other != at);
    let meets_data = site.present().filter(is_clean).any(|at| site.is_from_data(at));
    let has_places =
        site.present().any(|at| site.apart(at).is_some_and(|x: &Separated| !x.places.is_empty()));
    let only_moves = site.is(Traits::RESHAPES) || site.is([Op::Transpose, Op::Cast, Op::CastLike]);
    if has(Moved) {
        // A recurrent layer that gets the padding first has it in its state from then on.
        let runs_forwards = site.is([Op::RNN, Op::GRU, Op::LSTM])
            && !site.has(4)
            && site.call.text("direction").is_none_or(|direction| direction == "forward");
        if runs_forwards && site.sizes.is_padding && leaks.len() == 1 {
            return Some(Entangled);
        }
        let is_alone = leaks.len() == 1 && (site.is(Traits::ELEMENTWISE) || only_moves);
        return is_alone.then_some(Moved);
    }
    if leaks.len() > 1 && terms::may_cancel(site, |state| matches!(state, State::Leaks(_))) {
        return None;
    }
    if has(Entangled) {
        return Some(Entangled);
    }
    let own = leaks[0].1.form;
    let is_alike = leaks.iter().all(|(_, leak)| leak.form == own);
    let is_sum = site.is([Op::Add, Op::Sub, Op::Sum]);
    if site.op == Op::Mul && site.input(0) == site.input(1) {
        return Some(if own == Shifted { Entangled } else { own });
    }
    if leaks.len() > 1 {
        // Two sizes, two terms or two factors may cancel.
        return match own {
            Statistic if is_alike => Some(Statistic),
            Scaled if is_alike && (site.op == Op::Add || site.op == Op::Concat) => Some(Scaled),
            _ => None,
        };
    }
    Some(match own {
        _ if only_moves => own,
        Size if site.op == Op::Gather && leaks[0].0 == 1 => Entangled,
        Size | Statistic if is_sum && meets_data && (has_places || own == Size) => Shifted,
        Size | Statistic if site.is([Op::Mul, Op::Div]) && meets_data && (has_places || own == Size) => {
            Scaled
        }
        Size | Statistic if site.is([Op::Expand, Op::Tile]) && repeats_along_size(site) => Shifted,
        Size if normalizes(site) => return None,
        Size | Statistic => own,
        Scaled if site.is([Op::Softmax, Op::LogSoftmax]) => Entangled,
        _ if normalizes(site) => return None,
        Scaled if is_sum && meets_data => Entangled,
        // Weights that are off by a factor also let the values of the rest in.
        Scaled if site.is([Op::MatMul, Op::Einsum]) && sums_exposed_values(site, leaks[0].0) => Entangled,
        Scaled if site.op == Op::Log => Shifted,
        Shifted if site.op == Op::Exp => Scaled,
        Scaled | Shifted if site.is([Op::Tanh, Op::Sigmoid, Op::Erf, Op::Gelu, Op::Round]) => Entangled,
        Shifted if site.is([Op::Pow, Op::Relu, Op::Abs]) => Entangled,
        // Deviations from a mean sum to 0.
        Shifted if across::reduces(site) => return None,
        _ => own,
    })
}

fn repeats_along_size(site: &Site) -> bool {
    site.result_shape(0).is_none_or(|shape| shape.iter().any(|&size| !site.sizes.is_steady(size)))
}

/// Whether the other factor of a product has numbers of its own in the other samples or the padding.
fn sums_exposed_values(site: &Site, leaking: usize) -> bool {
    let Some(other) = site.apart(usize::from(leaking == 0)) else { return false };
    let is_weights =
        site.is_softmax(leaking) || site.producer(leaking).is_some_and(|x| site.inference.is(x, Op::Where));
    is_weights && other.places.iter().any(|&place| site.is_exposed(place, other.anywhere()))
}

fn extent(site: &Site, leaks: &[(usize, Leak)]) -> Option<Extent> {
    let extents = || leaks.iter().map(|(_, leak)| leak.extent);
    let widest = extents().min()?;
    if site.op == Op::Where && site.apart(0)?.real().truth().is_none() {
        return Some(Extent::Part);
    }
    if site.op == Op::Concat {
        let axis = site.call.axis("axis", 1);
        let joins_features =
            axis.and_then(|axis| Some(site.sizes.is_steady(*site.result_shape(0)?.get(axis)?)));
        return Some(match extents().filter(|&extent| extent != Extent::All).dedup().at_most_one() {
            Ok(narrowest) if leaks.len() == site.operands.len() => narrowest.unwrap_or(Extent::All),
            Ok(None | Some(Extent::Features)) if joins_features == Some(true) => Extent::Features,
            _ => Extent::Part,
        });
    }
    if site.is([Op::Pad, Op::SequenceConstruct, Op::SequenceInsert]) {
        return Some(Extent::Part);
    }
    let picks = site.is([Op::Slice, Op::Split, Op::Gather, Op::GatherND, Op::GatherElements, Op::Resize]);
    if !picks || widest == Extent::All || leaks[0].0 != 0 {
        return Some(widest);
    }
    let (before, after) = (site.shape(0)?, site.result_shape(0)?);
    let changed = match site.op {
        Op::Gather => vec![before[site.call.axis("axis", 0)?]],
        Op::Slice | Op::Split => before.iter().zip(&after).filter(|(a, b)| a != b).map(|(&a, _)| a).collect(),
        _ => return None,
    };
    let is_kept = |&size: &Size| match widest {
        Extent::Positions => site.sizes.is_steady(size),
        Extent::Features => site.sizes.is_steady(size - Size::from(site.sizes.symbol)),
        _ => false,
    };
    changed.iter().all(is_kept).then_some(widest)
}
