//! Carries the operands' places along a node's lanes.

use super::{
    fill::Fill,
    leak::{Extent, Form},
    site::{Results, Site},
    state::{Region, Separated, State, TrackedAxis},
};
use crate::{
    ops::{
        Op,
        batching::{BatchAxis, Lane},
    },
    symbolic::Size,
};

/// An axis along which a node treats every position alike and apart from the others.
pub struct Route {
    /// Operands, each with its axis.
    takes: Vec<(usize, usize)>,
    /// The axis of each result.
    gives: Vec<usize>,
}

/// The places of a node's results, and those of its operands that lead there.
pub struct Mapping {
    /// Each with its axis in each result.
    places: Vec<(TrackedAxis, Vec<usize>)>,
    /// For each place of each operand, the result's place. `None` is crossed.
    targets: Vec<Vec<Option<usize>>>,
    result_count: usize,
    /// The places that the node works across, each with its operand.
    pub crossed: Vec<(usize, TrackedAxis)>,
}

impl Route {
    /// These operands and all results have the axis.
    pub fn on(site: &Site, axis: usize, operands: &[usize]) -> Self {
        Self {
            takes: operands.iter().map(|&at| (at, axis)).collect(),
            gives: vec![axis; site.result_count()],
        }
    }

    /// A lane that the node has as it stands. Those of Resize and AffineGrid only ask for the size that is there.
    fn of(site: &Site, lane: &Lane) -> Option<Self> {
        if lane.padded.is_some() || !(lane.edits.is_empty() || site.is([Op::Resize, Op::AffineGrid])) {
            return None;
        }
        let axis = |at: BatchAxis| if let BatchAxis::Axis(axis) = at { Some(axis) } else { None };
        let mut takes = Vec::new();
        for &(operand, take) in &lane.takes {
            takes.extend(axis(take.at)?.checked_sub(take.added.0).map(|own| (operand, own)));
        }
        let gives: Vec<usize> = lane.gives.iter().map(|&at| axis(at)).collect::<Option<_>>()?;
        (gives.len()..site.result_count())
            .all(|at| site.output(at).is_none())
            .then_some(Self { takes, gives })
    }
}

/// The lanes of the operator's batching rule, and those that only positions need.
pub fn routes(site: &Site) -> Vec<Route> {
    let rule = site.inference[site.id].operator.batching.and_then(|batching| batching.lanes());
    let lanes = rule.and_then(|rule| rule(&site.call)).unwrap_or_default();
    let mut routes: Vec<Route> = lanes.iter().filter_map(|lane| Route::of(site, lane)).collect();
    routes.extend(further_routes(site, !lanes.is_empty()).unwrap_or_default());
    routes
}

fn further_routes(site: &Site, has_lanes: bool) -> Option<Vec<Route>> {
    let rank = site.call.rank(0)?;
    let tokens = if rank == 4 { 2 } else { 1 };
    Some(match site.op {
        Op::BatchNormalization if has_lanes => (2..rank).map(|axis| Route::on(site, axis, &[0])).collect(),
        Op::MaxPool | Op::AveragePool | Op::LpPool if site.output(1).is_none() => {
            vec![Route::on(site, 1, &[0])]
        }
        Op::GlobalMaxPool | Op::GlobalAveragePool | Op::GlobalLpPool => vec![Route::on(site, 1, &[0])],
        Op::Resize if rank < 4 && site.call.text("mode").as_deref() == Some("linear") => unresized(site)?,
        Op::GatherElements => vec![Route::on(site, site.call.axis("axis", 0)?, &[1])],
        // Where ONNX Runtime refuses a batch with a past, it does so aloud.
        Op::GroupQueryAttention if !site.has(10) => vec![Route::on(site, 0, &[0, 1, 2, 3, 4, 5, 9])],
        Op::RotaryEmbedding | Op::MsRotaryEmbedding if site.sizes.is_padding => {
            // Positions that are not listed are counted along the axis.
            let shape = site.shape(0)?;
            if site.places(0).iter().any(|place| place.is_uniform || !place.is_whole(&shape)) {
                return None;
            }
            let positions: &[usize] = match site.op {
                Op::RotaryEmbedding if site.has(3) => &[3],
                Op::RotaryEmbedding => &[1, 2],
                _ if site.call.rank(1)? == 2 => &[1],
                _ => &[],
            };
            let takes = positions.iter().map(|&at| (at, 1)).chain([(0, tokens)]).collect();
            vec![Route { takes, gives: vec![tokens] }]
        }
        Op::FusedMatMul if has_lanes => {
            let columns = site.call.rank(1)?.checked_sub(1 + usize::from(site.call.int("transB", 0) != 0))?;
            vec![Route { takes: vec![(1, columns)], gives: vec![site.call.result?.len().checked_sub(1)?] }]
        }
        _ => Vec::new(),
    })
}

/// Below rank 4, ONNX Runtime interpolates along all axes. Where the size stays, a neighbour has a weight of 0.
fn unresized(site: &Site) -> Option<Vec<Route>> {
    let (&[place], shape, result) = (site.places(0), site.shape(0)?, site.result_shape(0)?) else {
        return None;
    };
    let is_shifted =
        site.call.text("coordinate_transformation_mode").is_some_and(|mode| mode.starts_with("tf_"));
    if is_shifted || site.sizes.is_padding || shape.get(place.axis) != result.get(place.axis) {
        return None;
    }
    site.assume("no sample has a NaN or an infinity, which a linear Resize would pass to the next");
    Some(vec![Route::on(site, place.axis, &[0])])
}

impl Mapping {
    /// `None` if the operands do not agree on where a route has the size.
    pub fn new(site: &Site, routes: &[Route]) -> Option<Self> {
        let mut found: Vec<(usize, TrackedAxis)> = Vec::new();
        let (mut targets, mut crossed) = (Vec::new(), Vec::new());
        for at in 0..site.operands.len() {
            let mut own = Vec::new();
            for &place in site.places(at) {
                let Some(route) = routes.iter().position(|x| x.takes.contains(&(at, place.axis))) else {
                    crossed.push((at, place));
                    own.push(None);
                    continue;
                };
                let known = found.iter().position(|&(other, theirs)| other == route && theirs.matches(place));
                let target = known.unwrap_or(found.len());
                found.extend(known.is_none().then_some((route, place)));
                found[target].1.is_uniform &= place.is_uniform;
                own.push(Some(target));
            }
            targets.push(own);
        }
        // These write only as far as their indices reach, so a size of 1 is not broadcast.
        let broadcasts = !site.is([Op::Scatter, Op::ScatterElements]);
        for (target, &(route, _)) in found.iter().enumerate() {
            let mut common = None;
            for &(at, axis) in routes[route].takes.iter().filter(|&&(at, _)| site.has(at)) {
                let size = *site.shape(at)?.get(axis)?;
                let has_place = targets[at].contains(&Some(target));
                let fits = if has_place {
                    size == *common.get_or_insert(size)
                } else {
                    broadcasts && size == Size::ONE
                };
                if !fits {
                    return None;
                }
            }
            let result =
                site.result_shape(0).and_then(|shape| shape.get(*routes[route].gives.first()?).copied());
            if result.is_some() && result != common {
                return None;
            }
        }
        let places = found.into_iter().map(|(route, place)| (place, routes[route].gives.clone())).collect();
        Some(Self { places, targets, result_count: site.result_count(), crossed })
    }

    /// The one place that the node works across, if the first operand has it.
    pub fn sole_crossing(&self) -> Option<TrackedAxis> {
        if let [(0, place)] = self.crossed[..] { Some(place) } else { None }
    }

    /// Gives the results another place, and tells its number.
    pub fn add(&mut self, place: TrackedAxis) -> usize {
        self.places.push((place, vec![place.axis; self.result_count]));
        self.places.len() - 1
    }

    /// An operand's fill behind a region of the result, in the real or the padded part of what is crossed.
    pub fn fill(&self, site: &Site, at: usize, region: Region, is_padded: bool) -> Fill {
        let Some(apart) = site.apart(at) else { return Fill::Wild };
        let (mut kept, mut crossed) = (0, 0);
        for (own, target) in self.targets[at].iter().enumerate() {
            match target {
                Some(target) => kept |= usize::from(region.is_padded_at(*target)) << own,
                None => crossed |= 1 << own,
            }
        }
        if crossed == 0 && region == Region::Diagonal {
            return apart.fill(region);
        }
        if crossed == 0 || !is_padded {
            return apart.fill(Region::Padded(kept));
        }
        let parts = (1..=crossed).filter(|bits| bits & !crossed == 0);
        parts.map(|bits| apart.fill(Region::Padded(kept | bits))).reduce(Fill::or).unwrap_or(Fill::Wild)
    }

    /// The first operand's real and padded fills behind a region of the result.
    pub fn parts(&self, site: &Site, region: Region) -> (Fill, Fill) {
        (self.fill(site, 0, region, false), self.fill(site, 0, region, true))
    }

    pub fn results(&self, site: &Site, fill: impl Fn(Region) -> Fill) -> Results {
        if self.places.len() > 1 && !site.sizes.is_padding {
            if self.places.iter().any(|(place, _)| place.is_uniform) {
                return None;
            }
            let reason = "pairs each sample with every other";
            return site.gives(site.leak([reason; 2], Form::Entangled, Extent::Positions));
        }
        let result = |at: usize| {
            let places = self.places.iter().map(|(place, axes)| Some(place.on(*axes.get(at)?)));
            let apart = places.collect::<Option<_>>().and_then(|places| Separated::new(places, &fill));
            apart.map_or_else(|| site.unknown("has a result that is not followed"), State::from)
        };
        Some((0..site.result_count()).map(result).collect())
    }
}
