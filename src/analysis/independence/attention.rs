//! The fused operators of transformers.

use super::{
    across::keeps_a_key,
    fill::{Fill, Sign},
    leak::{Extent, Form},
    site::{Results, Site},
    state::{Region, Separated, State, TrackedAxis},
};
use crate::{ops::Op, tensor::DType};

/// What one operand does to the padded keys.
#[derive(Clone, Copy)]
struct Masking {
    hides_padding: bool,
    /// Whether it surely gives the padded keys a weight.
    shows_padding: bool,
    /// Whether a padded query may be left without any key, and so give NaN.
    may_starve: bool,
}

/// The place of an operand that has its tokens on their usual axis. The inner `None` is one without padding.
fn tokens(site: &Site, at: usize) -> Option<Option<TrackedAxis>> {
    let shape = site.shape(at)?;
    match *site.places(at) {
        [] => Some(None),
        [place] if place.is_whole(&shape) && place.axis == 1 + usize::from(shape.len() == 4) => {
            Some(Some(place))
        }
        _ => None,
    }
}

pub fn attend(site: &Site) -> Results {
    let is_packed = site.op == Op::MsAttention || !site.has(1);
    let [keys_at, values_at] = if is_packed { [0, 0] } else { [1, 2] };
    let (queries, keys) = (tokens(site, 0)?, tokens(site, keys_at)?);
    let flag = |name| site.call.int(name, 0) != 0;
    let (masks, is_causal): (&[usize], bool) = match site.op {
        Op::MsAttention if !flag("past_present_share_buffer") => (&[3, 5], flag("unidirectional")),
        Op::MultiHeadAttention if !site.has(8) => (&[4, 5], flag("unidirectional")),
        // With the real lengths given, the causal mask is aligned with the end of the padded queries.
        Op::Attention if site.has(6) && flag("is_causal") => return None,
        Op::Attention if site.float("softcap").unwrap_or(0.0) == 0.0 => (&[3, 6], flag("is_causal")),
        Op::GroupQueryAttention if is_prompt(site, queries?)? => (&[], true),
        Op::GroupQueryAttention => {
            return site
                .gives(site.unknown("takes padding only in a prompt with the real lengths and a past of 0"));
        }
        _ => return None,
    };
    let is_read = |at: usize| [0, keys_at, values_at].contains(&at) || masks.contains(&at);
    if tokens(site, values_at)?.is_some() != keys.is_some()
        || site.present().any(|at| !is_read(at) && !site.places(at).is_empty())
    {
        return None;
    }
    let present = masks.iter().copied().filter(|&at| site.has(at));
    let maskings: Vec<Masking> = present.map(|at| masking(site, at, keys)).collect::<Option<_>>()?;
    let is_self = queries.zip(keys).is_some_and(|(a, b)| a.matches(b));
    if is_causal && !is_self {
        return None;
    }
    let is_ordinary =
        [0, keys_at, values_at].iter().all(|&at| site.apart(at).is_some_and(|x| x.anywhere().is_ordinary()));
    if keys.is_some() && !(is_ordinary && (is_causal || maskings.iter().any(|x| x.hides_padding))) {
        let is_exposed = site.apart(values_at)?.real().is_free() && is_ordinary;
        if !is_exposed || !maskings.iter().all(|x| x.shows_padding) {
            return site.gives(site.unknown("is not known to hide the padded keys"));
        }
        let reason = "attends to the padding, which no mask hides from it";
        return Some(vec![site.leak([reason; 2], Form::Entangled, Extent::All)]);
    }
    if is_causal && !site.is([Op::Attention, Op::GroupQueryAttention]) && !site.drops(filter_value(site)) {
        return None;
    }
    let real = site.apart(values_at)?.real().mapped(Sign::Any);
    let padded = if is_ordinary && !maskings.iter().any(|x| x.may_starve) { real } else { Fill::Wild };
    // The result and the caches have their tokens on the one axis that grows.
    let result = |at: usize| {
        let shape = site.result_shape(at)?;
        let growing = shape.iter().enumerate().filter(|&(_, &size)| !site.sizes.is_steady(size));
        let places = growing.map(|(axis, &size)| site.sizes.place(axis, size)).collect::<Option<_>>()?;
        Separated::new(places, |region| if region.is_padded_at(0) { padded } else { real })
    };
    let unknown = || site.unknown("has a result that is not followed");
    Some((0..3).map(|at| result(at).map_or_else(unknown, State::from)).collect())
}

/// Samples that lie where the keys belong attend to each other, unless a mask parts them.
pub fn across_samples(site: &Site) -> Results {
    let values_at = if site.op == Op::MsAttention || !site.has(1) { 0 } else { 2 };
    let first_mask = if site.op == Op::MultiHeadAttention { 4 } else { 3 };
    let place = tokens(site, values_at)??;
    let is_shown =
        site.present().all(|at| at < first_mask) && site.is_exposed(place, site.apart(values_at)?.real());
    let reason = "takes the samples for its tokens, so they attend to each other";
    is_shown.then(|| vec![site.leak([reason; 2], Form::Entangled, Extent::Positions)])
}

/// Whether GroupQueryAttention has no past, and is told the real lengths.
fn is_prompt(site: &Site, tokens: TrackedAxis) -> Option<bool> {
    let last = Fill::between(tokens.length - 1, tokens.length - 1);
    Some(site.list(6, "")? == [tokens.length] && site.apart(5)?.real() == last && !site.has(10))
}

fn filter_value(site: &Site) -> Fill {
    Fill::exact(site.float("mask_filter_value").unwrap_or(-10000.0))
}

fn masking(site: &Site, at: usize, keys: Option<TrackedAxis>) -> Option<Masking> {
    let (apart, shape, dtype) = (site.apart(at)?, site.shape(at)?, site.dtype(at)?);
    if shape.len() == 1 && dtype.is_integer() {
        // One length for each sample, which counts the past too.
        let length = keys?.length;
        let has_past = site.has(if site.op == Op::MultiHeadAttention { 6 } else { 4 });
        let is_real = apart.real() == Fill::between(length, length) && shape[0] == *site.shape(0)?.first()?;
        let is_dropped = || if site.op == Op::Attention { at == 6 } else { site.drops(filter_value(site)) };
        let hides_padding = is_real && !has_past && is_dropped();
        return Some(Masking { hides_padding, shows_padding: false, may_starve: false });
    }
    let is_near_end = |place: &TrackedAxis| place.is_whole(&shape) && place.axis + 2 >= shape.len();
    if !apart.places.iter().all(is_near_end) || (dtype.is_integer() && site.op == Op::Attention) {
        return None;
    }
    let low = if dtype == DType::Bool { Fill::Exact(f64::NEG_INFINITY) } else { filter_value(site) };
    let added = |region| match apart.fill(region) {
        fill if dtype.is_float() => fill,
        fill if fill == Fill::ZERO => low,
        fill if fill == Fill::ONE => Fill::ZERO,
        _ => low.or(Fill::ZERO),
    };
    if added(Region::REAL) == Fill::Wild {
        return None;
    }
    let key = apart.places.iter().position(|place| place.axis + 1 == shape.len()).map_or(0, |at| 1 << at);
    let (padded_keys, padded_queries) = (added(Region::Padded(key)), ((1 << apart.places.len()) - 1) ^ key);
    let keeps = keeps_a_key(site, at, *shape.last()?, &added);
    if !keeps || padded_keys == Fill::Wild || (key != 0 && keys.is_none()) {
        return None;
    }
    Some(Masking {
        hides_padding: key != 0 && site.drops(padded_keys),
        shows_padding: padded_keys == Fill::ZERO || padded_keys.is_free(),
        may_starve: !added(Region::Padded(padded_queries)).is_finite() || apart.anywhere() == Fill::Wild,
    })
}

/// EmbedLayerNormalization treats each token alone, and counts the ones of its mask.
pub fn embed(site: &Site) -> Results {
    let place = tokens(site, 0)??;
    let is_aligned = |at: usize| match site.places(at) {
        [] => true,
        own => [0, 1, 7, 8].contains(&at) && own.len() == 1 && own[0].axis == 1 && own[0].matches(place),
    };
    if !site.present().all(is_aligned) {
        return None;
    }
    let embedded = State::from(Separated::new(vec![TrackedAxis::whole(1, place.length)], |_| Fill::FREE)?);
    let is_mask = |x: &Separated| {
        x.places.len() == 1 && (x.real(), x.fill(Region::Padded(1))) == (Fill::ONE, Fill::ZERO)
    };
    let lengths = if site.apart(7).is_some_and(is_mask) {
        Separated::same(Fill::between(place.length, place.length)).into()
    } else {
        site.unknown("gives lengths that are not known to be the real ones")
    };
    Some(vec![embedded.clone(), lengths, embedded])
}
