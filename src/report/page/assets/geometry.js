// Turns the layers of an open frame into pixels: its size, the places of its children, and its wires.

import { HEADING_HEIGHT } from "./content.js";
import { layersOf } from "./layers.js";
import { place } from "./place.js";

/** Between a box and its labels. */
export const LABEL_GAP = 6;
/** Between layers. It grows where wires run far sideways, so that they stay apart. */
const [LEAST_GAP, GREATEST_GAP] = [18, 72];
/** Between the wires that enter one box. */
const PIN_GAP = 14;
const FRAME_PADDING = 6;

/** @type {(frame: Frame) => number} */
export const heightWithLabels = (frame) =>
  [...frame.outlets.values()].reduce(
    (most, { label }) => Math.max(most, frame.height + LABEL_GAP + label.height),
    frame.height,
  );

/** Spreads the wires that enter a closed box. One that comes straight down keeps the middle.
 * @type {(vertex: Vertex) => void} */
function spreadPins({ up, x, frame }) {
  const straight = up.findIndex((edge) => Math.abs(edge.upper.x + edge.start - x) < 1);
  const middle = straight < 0 ? (up.length - 1) / 2 : straight;
  const step = Math.min(PIN_GAP, (frame.width / 2 - 12) / Math.max(1, middle, up.length - 1 - middle));
  for (const [at, edge] of up.entries()) edge.end = (at - middle) * step;
}

/** Its children must have their sizes. All places count from its own corner.
 * @type {(group: Frame) => void} */
export function arrange(group) {
  const rows = layersOf(group);
  const inner = place(rows);
  group.width = Math.max(inner + 2 * FRAME_PADDING, group.content?.width ?? 0);
  group.pins = new Map();
  group.wires = [];
  let [top, bottom] = [0, group.parent ? HEADING_HEIGHT - 8 : -LEAST_GAP];
  for (const row of rows) {
    for (const vertex of row) vertex.x += (group.width - inner) / 2;
    for (const vertex of row) if (vertex.frame && !vertex.frame.children) spreadPins(vertex);
    const edges = row.flatMap((vertex) => vertex.up);
    const sideways = edges.reduce(
      (most, edge) => Math.max(most, Math.abs(edge.upper.x + edge.start - edge.lower.x - edge.end)),
      0,
    );
    const isBorder = row === rows[0] || row === rows.at(-1);
    const next =
      row === rows[0] ? 0 : bottom + Math.min(GREATEST_GAP, (isBorder ? 10 : LEAST_GAP) + Math.round(sideways / 10));
    for (const { outlet, upper, lower, start, end } of edges) {
      const y1 = top + (upper.frame?.height ?? 0);
      group.wires.push({ outlet, to: lower.frame, x1: upper.x + start, y1, bend: bottom, x2: lower.x + end, y2: next });
    }
    for (const { frame, x, up, down } of row) {
      if (frame) [frame.x, frame.y] = [x - frame.width / 2, next];
      else if (isBorder) group.pins.set((up[0] ?? down[0]).outlet, x - group.width / 2);
    }
    if (row !== rows[0])
      bottom = next + row.reduce((most, { frame }) => Math.max(most, frame ? heightWithLabels(frame) : 0), 0);
    top = next;
  }
  group.height = bottom;
}
