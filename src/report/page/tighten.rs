//! Pulls placed vertices together, keeping their order and the wires that are already straight.
//!
//! The layout library leaves room for its widest vertex beside each column, which puts a thin lane
//! half a screen from the boxes that it bypasses.

use super::place::Vertex;
use itertools::Itertools;

const SWEEPS: usize = 24;

/// `rows` has each layer's vertices from left to right, and they do not overlap at `x`.
pub fn tighten(vertices: &[Vertex], rows: &[Vec<usize>], x: &mut [i64]) {
    let mut wired = vec![Vec::new(); vertices.len()];
    for (at, vertex) in vertices.iter().enumerate() {
        for &up in &vertex.above {
            wired[at].push(up);
            wired[up].push(at);
        }
    }
    let (mut left, mut right) = (vec![None; vertices.len()], vec![None; vertices.len()]);
    for (&a, &b) in rows.iter().flat_map(|row| row.iter().tuple_windows()) {
        (right[a], left[b]) = (Some(b), Some(a));
    }
    let distance = |a: usize, b: usize| (vertices[a].width + vertices[b].width) / 2;
    for _ in 0..SWEEPS {
        for column in columns(vertices, rows, x) {
            let own = x[column[0]];
            let pulls = column.iter().flat_map(|&at| &wired[at]).map(|&other| x[other]);
            let pulls = pulls.filter(|&other| other != own).collect_vec();
            let Some(mean) = pulls.iter().sum::<i64>().checked_div(pulls.len() as i64) else { continue };
            let least = column.iter().filter_map(|&at| left[at].map(|other| x[other] + distance(at, other)));
            let most = column.iter().filter_map(|&at| right[at].map(|other| x[other] - distance(at, other)));
            let moved = most.fold(least.fold(mean, i64::max), i64::min);
            column.iter().for_each(|&at| x[at] = moved);
        }
    }
}

/// The runs of vertices that straight wires join. Each moves as one.
fn columns(vertices: &[Vertex], rows: &[Vec<usize>], x: &[i64]) -> Vec<Vec<usize>> {
    let (mut columns, mut column_of) = (Vec::new(), vec![0; vertices.len()]);
    for &at in rows.iter().flatten() {
        let straight_up = vertices[at].above.iter().find(|&&up| x[up] == x[at]);
        column_of[at] = straight_up.map_or(columns.len(), |&up| column_of[up]);
        if straight_up.is_none() {
            columns.push(Vec::new());
        }
        columns[column_of[at]].push(at);
    }
    columns
}
