//! Turns layered boxes into pixels: a frame for each box, and the points that each wire passes.

use super::{
    layers::{Layers, Link},
    place::{Vertex, place},
};
use itertools::Itertools;
use serde::Serialize;

const BOX_GAP: i64 = 24;
const LANE_WIDTH: i64 = 20;
/// Between layers. It grows where wires run far sideways, so that they stay apart.
const LAYER_GAP: std::ops::RangeInclusive<i64> = 20..=90;
/// Between the wires that enter one box.
const PORT_GAP: i64 = 16;

/// The size of a box, and of the label under it.
pub struct Extent {
    pub width: i64,
    pub height: i64,
    pub label_width: i64,
    pub label_height: i64,
}

#[derive(Serialize)]
pub struct Drawing {
    width: i64,
    height: i64,
    /// For each box: its middle x, its top, its width and height, and the width for its label.
    frames: Vec<[i64; 5]>,
    wires: Vec<Wire>,
}

#[serde_with::skip_serializing_none]
#[derive(Serialize)]
struct Wire {
    from: usize,
    /// None for a stretch of a lane, from which the wires to the boxes branch off.
    to: Option<usize>,
    points: Vec<(i64, i64)>,
}

/// Every link must be one that has a wire in `layers`.
pub fn draw(extents: &[Extent], links: &[Link], layers: &Layers) -> Drawing {
    let (vertices, lanes) = vertices(extents, links, layers);
    let x = place(&vertices);
    let bands = bands(extents, &vertices, &x);
    let band = |at: usize| bands[vertices[at].layer];
    let mut wires = Vec::new();
    let mut branches = vec![Vec::new(); extents.len()];
    for (to, group) in &links.iter().chunk_by(|link| link.1) {
        let sources = group.map(|&(from, _)| (from, lanes[from][layers.layer[to] - layers.layer[from] - 1]));
        let sources = sources.sorted_by_key(|&(_, last)| x[last]).collect_vec();
        let count = sources.len() as i64;
        let step = PORT_GAP.min(extents[to].width / count);
        for ((from, last), port) in sources.into_iter().zip(0..) {
            let end = (x[to] + step * (2 * port + 1 - count) / 2, band(to).0);
            wires.push(Wire { from, to: Some(to), points: vec![(x[last], band(last).1), end] });
            branches[from].push(last);
        }
    }
    for (from, branches) in branches.iter_mut().enumerate() {
        branches.sort_unstable();
        let mut points = vec![(x[from], band(from).0 + extents[from].height)];
        for &at in &lanes[from] {
            points.extend((at != from).then_some((x[at], band(at).0)));
            let exit = (x[at], band(at).1);
            points.push(exit);
            if branches.binary_search(&at).is_ok() {
                let points = without_straights(std::mem::replace(&mut points, vec![exit]));
                wires.push(Wire { from, to: None, points });
            }
        }
    }
    let frame = |(at, of): (usize, &Extent)| [x[at], band(at).0, of.width, of.height, of.label_width];
    Drawing {
        width: x.iter().zip(&vertices).map(|(x, vertex)| x + vertex.width / 2).max().unwrap_or(0),
        height: bands.last().map_or(0, |band| band.1),
        frames: extents.iter().enumerate().map(frame).collect(),
        wires,
    }
}

/// The boxes followed by the pieces of their lanes, and for each box itself and its own pieces.
fn vertices(extents: &[Extent], links: &[Link], layers: &Layers) -> (Vec<Vertex>, Vec<Vec<usize>>) {
    let of_box = |(extent, &layer): (&Extent, &usize)| Vertex {
        layer,
        width: extent.width.max(extent.label_width) + BOX_GAP,
        above: Vec::new(),
    };
    let mut vertices = extents.iter().zip(&layers.layer).map(of_box).collect_vec();
    let mut lanes = (0..extents.len()).map(|at| vec![at]).collect_vec();
    for (from, lane) in lanes.iter_mut().enumerate() {
        for layer in layers.layer[from] + 1..=layers.reach[from] {
            vertices.push(Vertex { layer, width: LANE_WIDTH, above: vec![lane[lane.len() - 1]] });
            lane.push(vertices.len() - 1);
        }
    }
    for &(from, to) in links {
        vertices[to].above.push(lanes[from][layers.layer[to] - layers.layer[from] - 1]);
    }
    (vertices, lanes)
}

/// The top and bottom of each layer.
fn bands(extents: &[Extent], vertices: &[Vertex], x: &[i64]) -> Vec<(i64, i64)> {
    let count = vertices.iter().map(|vertex| vertex.layer + 1).max().unwrap_or(0);
    let (mut heights, mut sideways) = (vec![0; count], vec![0; count]);
    for (at, Vertex { layer, above, .. }) in vertices.iter().enumerate() {
        heights[*layer] = extents.get(at).map_or(0, |of| of.height + of.label_height).max(heights[*layer]);
        sideways[*layer] = above.iter().map(|&up| (x[up] - x[at]).abs()).fold(sideways[*layer], i64::max);
    }
    let mut bottom = -LAYER_GAP.start();
    let band = |(height, sideways): (i64, i64)| {
        let top = bottom + (LAYER_GAP.start() + sideways / 10).min(*LAYER_GAP.end());
        bottom = top + height;
        (top, bottom)
    };
    heights.into_iter().zip(sideways).map(band).collect()
}

/// Drops the points in the middle of a vertical run.
fn without_straights(points: Vec<(i64, i64)>) -> Vec<(i64, i64)> {
    let x = |at: usize| points.get(at).map(|point| point.0);
    let is_corner = |&at: &usize| at == 0 || x(at - 1) != x(at) || x(at + 1) != x(at);
    (0..points.len()).filter(is_corner).map(|at| points[at]).collect()
}
