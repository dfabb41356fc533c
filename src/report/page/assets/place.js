// The second half of Sugiyama's method: an x for each vertex. Edges that do not cross are made vertical,
// which joins vertices into columns. The columns then move as wholes to where their other edges are short.

import { placeAt } from "./layers.js";

const ROUNDS = 24;

/** `left` and `right` are its neighbours with the least distance to each, and `pulls` where its edges would have it.
 * @typedef {{x: number, left: [Column, number][], right: [Column, number][], pulls: [Column, number][]}} Column */

/** Lanes first, so that long wires are straight. Then the middle edge of a fan, and that between boxes.
 * @type {(edge: Edge) => number} */
function urgency(edge) {
  const { upper, lower } = edge;
  const offCentre =
    Math.abs(upper.down.indexOf(edge) - (upper.down.length - 1) / 2) +
    Math.abs(lower.up.indexOf(edge) - (lower.up.length - 1) / 2);
  const ends = Number(Boolean(upper.frame)) + Number(Boolean(lower.frame));
  const isSide = (upper.frame && upper.up.length === 0) || (lower.frame && lower.down.length === 0);
  return [3000, 1000, 2000][ends] - (isSide ? 500 : 0) - offCentre;
}

/** The edges from a layer that become vertical. They share no vertex and do not cross.
 * @type {(row: Vertex[]) => Edge[]} */
function verticalEdges(row) {
  const edges = row.flatMap((vertex) => vertex.down).map((edge) => ({ edge, rank: urgency(edge) }));
  /** @type {Edge[]} */
  const chosen = [];
  for (const { edge } of edges.sort((a, b) => b.rank - a.rank)) {
    const at = chosen.findLastIndex((other) => other.upper.order < edge.upper.order) + 1;
    const [before, after] = [chosen[at - 1], chosen[at]];
    const isClear = !(before?.lower.order >= edge.lower.order || after?.lower.order <= edge.lower.order);
    if (isClear && after?.upper !== edge.upper) chosen.splice(at, 0, edge);
  }
  return chosen;
}

/** The columns, each after those to its left.
 * @type {(columns: Column[]) => Column[]} */
function leftToRight(columns) {
  const waiting = new Map(columns.map((column) => [column, column.left.length]));
  const sorted = columns.filter((column) => column.left.length === 0);
  for (const column of sorted) {
    for (const [next] of column.right) if (waiting.set(next, waiting.get(next) - 1).get(next) === 0) sorted.push(next);
  }
  return sorted;
}

/** @type {(column: Column) => number} */
const leastX = (column) => column.left.reduce((most, [other, gap]) => Math.max(most, other.x + gap), -Infinity);
/** @type {(column: Column) => number} */
const greatestX = (column) => column.right.reduce((least, [other, gap]) => Math.min(least, other.x - gap), Infinity);

/** Starts halfway between all packed to the left and all to the right.
 * @type {(columns: Column[]) => void} */
function settle(columns) {
  const backwards = columns.toReversed();
  for (const column of columns) column.x = Math.max(0, leastX(column));
  const packedLeft = columns.map((column) => column.x);
  for (const column of backwards) column.x = Math.min(0, greatestX(column));
  for (const [at, column] of columns.entries()) column.x = (column.x + packedLeft[at]) / 2;
  for (let round = 0; round < ROUNDS; round++) {
    for (const column of round % 2 ? columns : backwards) {
      const wanted = column.pulls.reduce((sum, [other, gap]) => sum + other.x + gap, 0) / column.pulls.length;
      if (column.pulls.length > 0) column.x = Math.max(leastX(column), Math.min(greatestX(column), wanted));
    }
  }
}

/** Gives each vertex the x of its middle, from 0 on, and returns the width of it all.
 * @type {(rows: Vertex[][]) => number} */
export function place(rows) {
  const vertices = rows.flat();
  for (const { up, down } of vertices) {
    up.sort((a, b) => placeAt(a.upper, a.start) - placeAt(b.upper, b.start));
    down.sort((a, b) => placeAt(a.lower, a.end) - placeAt(b.lower, b.end));
  }
  const vertical = new Map(rows.flatMap(verticalEdges).map((edge) => [edge.lower, edge]));
  /** @type {Map<Vertex, Column>} */
  const columns = new Map();
  // Until the end, the x of a vertex counts from its column.
  for (const vertex of vertices) {
    const edge = vertical.get(vertex);
    vertex.x = edge ? edge.upper.x + edge.start - edge.end : 0;
    const column = edge ? columns.get(edge.upper) : { x: 0, left: [], right: [], pulls: [] };
    columns.set(vertex, column);
    const before = rows[vertex.layer][vertex.order - 1];
    if (before) {
      const gap = before.x - vertex.x + (before.width + vertex.width) / 2;
      column.left.push([columns.get(before), gap]);
      columns.get(before).right.push([column, gap]);
    }
    for (const { upper, start, end } of vertex.up.filter((other) => columns.get(other.upper) !== column)) {
      const gap = upper.x + start - vertex.x - end;
      column.pulls.push([columns.get(upper), gap]);
      columns.get(upper).pulls.push([column, -gap]);
    }
  }
  settle(leftToRight([...new Set(columns.values())]));
  for (const vertex of vertices) vertex.x += columns.get(vertex).x;
  const left = vertices.reduce((least, { x, width }) => Math.min(least, x - width / 2), Infinity);
  for (const vertex of vertices) vertex.x -= left;
  return vertices.reduce((most, { x, width }) => Math.max(most, x + width / 2), 0);
}
