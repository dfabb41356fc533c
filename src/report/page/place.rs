//! Orders each layer and gives its vertices their x, by Sugiyama's method from `rust-sugiyama`.
//!
//! The library recurses along paths and sweeps until nothing improves. So the graph is cut at
//! narrow layers into pieces of bounded size, which keeps time linear and the stack shallow.

use super::tighten::tighten;
use foldhash::{HashMap, HashSet};
use itertools::Itertools;
use rayon::prelude::*;
use rust_sugiyama::configure::{Config, RankingType};
use std::{collections::VecDeque, ops::RangeInclusive};

/// A piece ends at the narrowest layer that leaves it with this many vertices.
const PIECE: RangeInclusive<usize> = 400..=1200;

/// A box, or a lane where it passes a layer.
pub struct Vertex {
    pub layer: usize,
    /// With the gap to its neighbours.
    pub width: i64,
    /// Those that it is wired to, all in the layer above.
    pub above: Vec<usize>,
}

/// The x of each vertex's middle. No two in a layer overlap, and the leftmost edge is at 0.
pub fn place(vertices: &[Vertex]) -> Vec<i64> {
    let mut rows = vec![Vec::new(); vertices.iter().map(|vertex| vertex.layer + 1).max().unwrap_or(0)];
    vertices.iter().enumerate().for_each(|(at, vertex)| rows[vertex.layer].push(at));
    let pieces = cut(&rows);
    let placed: Vec<_> = pieces.par_iter().map(|piece| place_piece(vertices, piece)).collect();
    let mut x = vec![0; vertices.len()];
    for (number, (piece, own)) in pieces.iter().zip(placed).enumerate() {
        // Two pieces share a layer. The lower one is moved, and perhaps mirrored, to agree on it.
        let seam = &piece[0];
        let fit = |sign: i64| {
            let gaps = seam.iter().map(|at| x[*at] - sign * own[at]).sorted().collect_vec();
            let shift = gaps[gaps.len() / 2];
            (gaps.iter().map(|gap| (gap - shift).abs()).sum::<i64>(), sign < 0, shift)
        };
        let (_, mirrored, shift) = fit(1).min(fit(-1));
        for at in piece.iter().skip(number.min(1)).flatten() {
            x[*at] = shift + if mirrored { -own[at] } else { own[at] };
        }
    }
    for row in &mut rows {
        row.sort_by_key(|&at| x[at]);
        for (&left, &right) in row.iter().tuple_windows() {
            x[right] = x[right].max(x[left] + (vertices[left].width + vertices[right].width) / 2);
        }
    }
    tighten(vertices, &rows, &mut x);
    let left = x.iter().zip(vertices).map(|(x, vertex)| x - vertex.width / 2).min().unwrap_or(0);
    x.iter().map(|x| x - left).collect()
}

fn cut(mut rows: &[Vec<usize>]) -> Vec<&[Vec<usize>]> {
    let mut pieces = Vec::new();
    while !rows.is_empty() {
        let totals = rows.iter().scan(0, |total, row| {
            *total += row.len();
            Some(*total)
        });
        let within = totals.take_while(|total| total <= PIECE.end()).collect_vec();
        let ends = (1..within.len()).filter(|&at| PIECE.contains(&within[at]));
        match ends.min_by_key(|&at| rows[at].len()).filter(|_| within.len() < rows.len()) {
            Some(end) => {
                pieces.push(&rows[..=end]);
                rows = &rows[end..];
            }
            None => pieces.push(std::mem::take(&mut rows)),
        }
    }
    pieces
}

fn place_piece(vertices: &[Vertex], rows: &[Vec<usize>]) -> HashMap<usize, i64> {
    let members = rows.iter().flatten().copied().collect_vec();
    if members.len() == rows.len() {
        return members.into_iter().map(|at| (at, 0)).collect();
    }
    let wires = rows[1..].iter().flatten().flat_map(|&at| vertices[at].above.iter().map(move |&up| (up, at)));
    let mut wires = wires.collect_vec();
    let neighbours = wires.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).into_group_map();
    // The library finds the layers anew, as the longest path from the top. Unseen wires to the
    // vertices that have none from above, and one root for all, make it find the same.
    for (upper, row) in rows.iter().tuple_windows() {
        for &at in row.iter().filter(|&&at| vertices[at].above.is_empty()) {
            let is_upper = |other: usize| vertices[other].layer + 1 == vertices[at].layer;
            wires.push((nearest(at, &neighbours, is_upper).unwrap_or(upper[0]), at));
        }
    }
    let number: HashMap<usize, u32> = members.iter().copied().zip(1..).collect();
    let sizes = members.iter().map(|at| (number[at], (vertices[*at].width as f64, 1.0)));
    let sizes = [(0, (1.0, 1.0))].into_iter().chain(sizes).collect_vec();
    let edges = wires.iter().map(|(a, b)| (number[a], number[b]));
    // The library starts from the last wire of a vertex, and the first belongs on the left.
    let edges = rows[0].iter().map(|at| (0, number[at])).chain(edges).rev().collect_vec();
    let config = Config { vertex_spacing: 0.0, ranking_type: RankingType::Up, ..Config::default() };
    let placed = rust_sugiyama::from_vertices_and_edges(&sizes, &edges, &config);
    let placed = placed.into_iter().flat_map(|(points, ..)| points).filter(|&(number, _)| number > 0);
    placed.map(|(number, (x, _))| (members[number - 1], i64::from(x as i32))).collect()
}

fn nearest(
    start: usize,
    neighbours: &std::collections::HashMap<usize, Vec<usize>>,
    is_wanted: impl Fn(usize) -> bool,
) -> Option<usize> {
    let (mut queue, mut seen) = (VecDeque::from([start]), HashSet::from_iter([start]));
    while let Some(at) = queue.pop_front() {
        if is_wanted(at) {
            return Some(at);
        }
        queue.extend(neighbours.get(&at).into_iter().flatten().filter(|&&other| seen.insert(other)));
    }
    None
}
