// The first half of Sugiyama's method, for the children of one open frame: layers, and an order in each.
// All wires of one outlet share a lane, so a mask that every layer reads costs one.

const LANE_WIDTH = 14;
const BOX_GAP = 24;
const SWEEPS = 6;
/** Counting the crossings of more edges than this between two layers takes too long. */
const MOST_COUNTED = 300;

/** The room of a frame with the labels under it.
 * @type {(frame: Frame) => number} */
const roomOf = (frame) =>
  [...frame.outlets.values()].reduce(
    (most, { offset, label }) => Math.max(most, 2 * Math.abs(offset) + label.width),
    frame.width,
  );

/** Each frame goes as high as it can. Those that no more wires enter than leave then sink to their first reader.
 * @type {(group: Frame) => Map<Frame, number>} */
function assignLayers({ children, nets }) {
  const layers = new Map(children.map((frame) => [frame, 1]));
  const readers = new Map(children.map((frame) => [frame, /** @type {Frame[]} */ ([])]));
  for (const { from, to } of nets.values()) for (const reader of to) if (from && reader) readers.get(from).push(reader);
  for (const frame of children) {
    for (const reader of readers.get(frame)) layers.set(reader, Math.max(layers.get(reader), layers.get(frame) + 1));
  }
  for (const frame of children.toReversed()) {
    const first = readers.get(frame).reduce((least, reader) => Math.min(least, layers.get(reader)), Infinity);
    if (first < Infinity) layers.set(frame, first - 1);
  }
  return layers;
}

/** @type {(rows: Vertex[][]) => number} */
function countCrossings(rows) {
  let total = 0;
  for (const row of rows) {
    const edges = row.flatMap((vertex) => vertex.down);
    if (edges.length > MOST_COUNTED) continue;
    const ends = edges.map((edge) => [placeAt(edge.upper, edge.start), placeAt(edge.lower, edge.end)]);
    for (const [a, b] of ends) for (const [c, d] of ends) if (a < c && b > d) total++;
  }
  return total;
}

/** @type {(vertex: Vertex, offset: number) => number} */
export const placeAt = (vertex, offset) => vertex.order + offset / vertex.width;

/** @type {(row: Vertex[]) => void} */
function number(row) {
  for (const [order, vertex] of row.entries()) vertex.order = order;
}

/** Sorts each layer by the mean place of its neighbours, down and up in turn, and keeps the best.
 * @type {(rows: Vertex[][]) => Vertex[][]} */
function untangle(rows) {
  let best = { rows, crossings: Infinity };
  for (let sweep = 0; sweep < SWEEPS && best.crossings > 0; sweep++) {
    const isDown = sweep % 2 === 0;
    for (const row of isDown ? rows : rows.toReversed()) {
      const wired = row.filter((vertex) => (isDown ? vertex.up : vertex.down).length > 0);
      for (const vertex of wired) {
        const places = isDown
          ? vertex.up.map((edge) => placeAt(edge.upper, edge.start))
          : vertex.down.map((edge) => placeAt(edge.lower, edge.end));
        vertex.x = places.reduce((sum, place) => sum + place) / places.length;
      }
      // Those without a neighbour on that side keep their places.
      const slots = wired.map((vertex) => vertex.order);
      for (const [at, vertex] of wired.sort((a, b) => a.x - b.x).entries()) row[slots[at]] = vertex;
      number(row);
    }
    const crossings = countCrossings(rows);
    if (crossings < best.crossings) best = { rows: rows.map((row) => [...row]), crossings };
  }
  best.rows.forEach(number);
  return best.rows;
}

/** The first layer has the wires that enter the frame, and the last those that leave it.
 * @type {(group: Frame) => Vertex[][]} */
export function layersOf(group) {
  const layers = assignLayers(group);
  const last = [...layers.values()].reduce((most, layer) => Math.max(most, layer), 0) + 1;
  /** @type {Vertex[][]} */
  const rows = Array.from({ length: last + 1 }, () => /** @type {Vertex[]} */ ([]));
  /** @type {(layer: number, frame?: Frame) => Vertex} */
  const add = (layer, frame) => {
    const width = frame ? roomOf(frame) + BOX_GAP : LANE_WIDTH;
    rows[layer].push({ layer, frame, width, up: [], down: [], order: rows[layer].length, x: 0 });
    return rows[layer].at(-1);
  };
  const vertices = new Map(group.children.map((frame) => [frame, add(layers.get(frame), frame)]));
  for (const [outlet, { from, to }] of group.nets) {
    /** @type {(upper: Vertex, lower: Vertex) => Vertex} */
    const join = (upper, lower) => {
      const start = upper.frame ? (upper.frame.pins?.get(outlet) ?? outlet.offset) : 0;
      const edge = { outlet, upper, lower, start, end: lower.frame?.pins?.get(outlet) ?? 0 };
      upper.down.push(edge);
      lower.up.push(edge);
      return lower;
    };
    const lane = [vertices.get(from) ?? add(0)];
    for (const reader of to) {
      const lower = vertices.get(reader) ?? add(last);
      while (lane.at(-1).layer < lower.layer - 1) lane.push(join(lane.at(-1), add(lane.at(-1).layer + 1)));
      join(lane[lower.layer - 1 - lane[0].layer], lower);
    }
  }
  return untangle(rows);
}
