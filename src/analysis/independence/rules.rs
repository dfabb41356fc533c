//! Picks the rule for a node without subgraphs.

use super::{
    across, arithmetic, attention, blocks,
    fill::{Fill, Sign},
    gather, layers, leak, regroup,
    routes::{Mapping, routes},
    scatter,
    site::{Results, Site},
    slice,
    state::{Region, Separated, State},
    tables, undo, weights, windows,
};
use crate::{
    ops::{Op, Traits},
    symbolic::Size,
};

pub const FOLDS: &str = "regroups the elements so that the size no longer lies along one axis";

pub fn apply(site: &mut Site) -> Results {
    match undo::follow(site) {
        Some(state) => site.gives(state),
        None => by_operator(site),
    }
}

pub fn by_operator(site: &mut Site) -> Results {
    let trains = site.op == Op::Dropout && site.has(2) && site.call.numbers(2) != Some(vec![0]);
    if site.is(Traits::RANDOM) || trains {
        return site.gives(site.unknown("is random"));
    }
    if site.op == Op::CastLike {
        site.operands.truncate(1);
    }
    if site.operands.iter().flatten().all(State::is_same) {
        let fill = |at| site.apart(at).map_or(Fill::Wild, Separated::real);
        return site.gives(Separated::same(along(site, &fill)));
    }
    let indexing = [
        gather::by_own_index,
        gather::in_each_block,
        gather::from_the_end,
        gather::at_leaking_pick,
        scatter::by_own_index,
    ];
    if let Some(results) = indexing.into_iter().find_map(|rule| rule(site)) {
        return Some(results);
    }
    if let Some(head) = slice::within_head(site) {
        site.operands[0] = Some(head);
    }
    for at in 0..site.operands.len() {
        if matches!(site.operands[at], Some(State::Measured)) && takes_sizes(site, at) {
            site.operands[at] = Some(Separated::same(Fill::UNSURE).into());
        }
    }
    let site = &*site;
    if site.operands.iter().flatten().any(|state| state.apart().is_none()) {
        return not_apart(site);
    }
    match site.op {
        _ if site.is(Traits::READS_SHAPE) => None,
        _ if site.is(Traits::RESHAPES) && site.op != Op::Identity => regroup::reshape(site),
        Op::Expand | Op::ConstantOfShape => regroup::expand(site),
        Op::Tile => regroup::tile(site),
        Op::Range => regroup::range(site),
        Op::Slice => slice::slice(site),
        Op::MaxPool if site.output(1).is_some() => windows::with_indices(site),
        Op::Trilu if site.sizes.is_padding => slice::triangle(site),
        Op::EmbedLayerNormalization if site.sizes.is_padding => attention::embed(site),
        Op::Attention | Op::MsAttention | Op::MultiHeadAttention | Op::GroupQueryAttention
            if site.sizes.is_padding =>
        {
            attention::attend(site)
        }
        _ => by_routes(site),
    }
}

/// Whether the node's rule reads the sizes in this operand from the shapes.
fn takes_sizes(site: &Site, at: usize) -> bool {
    match site.op {
        Op::ConstantOfShape => true,
        Op::Reshape | Op::Expand | Op::Tile | Op::Range | Op::AffineGrid => at == 1,
        Op::Slice => at == 1 || at == 2,
        Op::Split => at == 1 && site.places(0).iter().any(|x| Some(x.axis) == site.call.axis("axis", 0)),
        Op::Resize => at == 3,
        Op::GroupQueryAttention => at == 6 && site.sizes.is_padding,
        _ => false,
    }
}

fn not_apart(site: &Site) -> Results {
    let causes = site.operands.iter().flatten().filter_map(|state| match state {
        State::Unknown(cause) => Some(*cause),
        _ => None,
    });
    if site.replaces_nan() && matches!(site.state(2), Some(State::Leaks(_))) {
        return site.gives(site.state(2)?.clone());
    }
    if let Some(cause) = causes.min_by_key(|cause| cause.node).filter(|_| !weights::skips_the_unknown(site)) {
        return site.gives(State::Unknown(cause));
    }
    if site.operands.iter().flatten().any(|state| matches!(state, State::Folded(..))) {
        return regroup::folded(site);
    }
    site.gives(leak::follow(site)?)
}

fn by_routes(site: &Site) -> Results {
    let Some(mapping) = Mapping::new(site, &routes(site)) else {
        return site.gives(
            site.unknown(
                "pairs the size with an axis that is not known to have the same samples or positions",
            ),
        );
    };
    if mapping.crossed.is_empty() {
        return mapping.results(site, |region| along(site, &|at| mapping.fill(site, at, region, false)));
    }
    match site.op {
        Op::Softmax | Op::LogSoftmax => across::softmax(site, mapping),
        Op::MatMul | Op::Gemm | Op::FusedMatMul | Op::Einsum => across::product(site, mapping),
        Op::SoftmaxCrossEntropyLoss | Op::NegativeLogLikelihoodLoss => layers::loss(site, &mapping),
        Op::TopK | Op::Hardmax => across::rank(site, mapping),
        Op::CumSum => across::cumulate(site, mapping),
        Op::Gather | Op::GatherElements | Op::GatherND => gather::pick(site, &mapping),
        Op::Concat if mapping.crossed.len() > 1 => blocks::join(site, mapping),
        Op::Split if site.sizes.is_padding && site.places(0).iter().all(|x| x.outer == Size::ONE) => {
            slice::split(site, mapping)
        }
        Op::Split => blocks::part(site, mapping, Size::ZERO),
        Op::Concat => slice::concat(site, mapping),
        Op::Pad => slice::pad(site, mapping),
        Op::ReverseSequence => slice::reverse(site, mapping),
        Op::ScatterElements if mapping.crossed.len() == 1 => scatter::from_front(site, mapping),
        Op::ScatterElements => scatter::add_up(site, &mapping),
        Op::Attention | Op::MsAttention | Op::MultiHeadAttention => attention::across_samples(site),
        Op::Resize => windows::repeat(site, mapping),
        Op::RNN | Op::GRU | Op::LSTM => layers::recurrent(site, &mapping),
        Op::DynamicQuantizeLinear | Op::DynamicQuantizeMatMul | Op::DynamicQuantizeLSTM => {
            layers::quantize(site, &mapping)
        }
        _ if across::reduces(site) => across::reduce(site, &mapping),
        _ if leak::normalizes(site) => layers::normalize(site, &mapping),
        _ if site.is(Traits::SLIDES) || site.op == Op::ConvTranspose => windows::slide(site, mapping),
        _ => None,
    }
}

/// The fill of a result from those of the operands, where the node does not work across the size.
pub fn along(site: &Site, operand: &dyn Fn(usize) -> Fill) -> Fill {
    let first = operand(0);
    match site.op {
        _ if site.is(Traits::ELEMENTWISE) || site.op == Op::CastLike => {
            arithmetic::elementwise(site, operand)
        }
        Op::ConstantOfShape => regroup::constant(site),
        Op::Concat => site.present().map(operand).reduce(Fill::or).unwrap_or(Fill::Wild),
        Op::Pad => first.or(slice::pad_value(site)),
        Op::Trilu => first.or(Fill::ZERO),
        Op::Gather | Op::GatherND | Op::GatherElements => tables::looked_up(site, first, operand(1)),
        Op::Slice | Op::Split | Op::Transpose => first,
        Op::MaxPool | Op::Dropout if site.output(1).is_some() => first.mapped(Sign::Any),
        Op::ArgMax | Op::ArgMin => picked_index(site).unwrap_or(Fill::Unsure(Sign::NonNegative)),
        Op::QuantizeLinear if first == Fill::ZERO && site.has(2) && matches!(operand(2), Fill::Exact(_)) => {
            operand(2)
        }
        Op::DequantizeLinear
            if matches!(first, Fill::Exact(_)) && first == operand(2) && operand(1).is_finite() =>
        {
            Fill::ZERO
        }
        // Padding that is the same in all channels has no variance to divide by.
        _ if leak::normalizes(site) && site.float("epsilon").is_some_and(|epsilon| epsilon <= 0.0) => {
            Fill::Wild
        }
        Op::MeanVarianceNormalization => Fill::Wild,
        Op::LRN if site.float("bias").is_some_and(|bias| bias <= 0.0) => Fill::Wild,
        Op::RMSNormalization | Op::SimplifiedLayerNormalization
            if first == Fill::ZERO && site.output(1).is_none() =>
        {
            product(first, operand(1))
        }
        Op::Expand | Op::Tile | Op::ReduceMax | Op::ReduceMin | Op::MaxPool | Op::Dropout => first,
        _ if site.is(Traits::RESHAPES) => first,
        Op::ReduceSum | Op::ReduceMean | Op::CumSum | Op::AveragePool | Op::GlobalAveragePool => {
            let is_strict = site.is([Op::ReduceSum, Op::ReduceMean]);
            let sign = if is_strict { first.sign() } else { first.sign().max(Sign::NonNegative) };
            arithmetic::through_zero(first, sign).stored_as(site.result_dtype())
        }
        Op::ReduceL1 | Op::ReduceL2 | Op::ReduceSumSquare => {
            arithmetic::through_zero(first, Sign::NonNegative)
        }
        Op::ReduceLogSum if first.sign() != Sign::Positive => Fill::Wild,
        Op::Softmax if first.is_ordinary() => first.mapped(Sign::Positive),
        Op::Softmax if first.is_finite() => Fill::Unsure(Sign::NonNegative),
        Op::LayerNormalization
            if first == Fill::ZERO && site.output(1).is_none() && site.output(2).is_none() =>
        {
            with_bias(site, product(first, operand(1)), operand(2))
        }
        // An outer product, as of a mask with itself, sums nothing.
        Op::MatMul if site.call.shape(0).and_then(<[Size]>::last) == Some(&Size::ONE) => {
            arithmetic::multiply(first, operand(1)).stored_as(site.result_dtype())
        }
        Op::MatMul | Op::Gemm | Op::Conv => with_bias(site, product(first, operand(1)), operand(2)),
        Op::Einsum => {
            site.present().map(operand).reduce(product).map_or(Fill::Wild, |x| product(x, Fill::FREE))
        }
        Op::Other => Fill::Wild,
        _ => {
            let is_data = |&at: &usize| at == 0 || !site.places(at).is_empty();
            if !site.present().all(|at| operand(at).is_ordinary()) {
                Fill::Wild
            } else if site.present().filter(is_data).all(|at| operand(at).is_free()) {
                Fill::FREE
            } else {
                Fill::UNSURE
            }
        }
    }
}

/// The bounds of what ArgMax or ArgMin gives. In a row that is padding itself, it might pick a padded position.
fn picked_index(site: &Site) -> Option<Fill> {
    let size = *site.shape(0)?.get(site.call.axis("axis", 0)?)?;
    (site.sizes.is_steady(size) || site.places(0).len() == 1).then(|| Fill::between(Size::ZERO, size - 1))
}

/// A sum of products.
pub fn product(left: Fill, right: Fill) -> Fill {
    let term = arithmetic::multiply(left, right);
    arithmetic::through_zero(term, Sign::Any)
}

pub fn with_bias(site: &Site, sum: Fill, bias: Fill) -> Fill {
    if site.has(2) { arithmetic::add(sum, arithmetic::through_zero(bias, Sign::Any)) } else { sum }
}

/// The operand's fill in a region of a result that has its places first, and perhaps more.
pub fn inherited(operand: &Separated, region: Region) -> Fill {
    operand.fill(region.of_first(operand.places.len()))
}
