// Lets layers without names look alike. An exporter makes what all layers share, such as a mask or a table of
// positions, where the first layer needs it. That layer would then differ from the others.

import { operatorOf } from "./model.js";

/** The first nodes that are tried as the start of the stream. */
const MOST_STARTS = 16;

/** These leaves, and all that they lead to.
 * @type {(starts: Unit[], side: "from" | "to") => Set<Unit>} */
function reachedFrom(starts, side) {
  const reached = new Set(starts);
  for (const leaf of reached) for (const next of leaf[side]) reached.add(next);
  return reached;
}

/** @type {(leaves: Set<Unit>) => number} */
const countProducts = (leaves) => [...leaves].filter((leaf) => /Conv|MatMul|Gemm/.test(operatorOf(leaf.id).op)).length;

/** Another running order, in which the shared nodes come first. They are those beside the stream of activations
 * that it reads more than once.
 * @type {(leaves: Unit[]) => Unit[]} */
export function withSharedFirst(leaves) {
  const starts = leaves.filter((leaf) => leaf.from.length === 0).slice(0, MOST_STARTS);
  if (starts.length < 2) return leaves;
  const streams = starts.map((start) => reachedFrom([start], "to"));
  const counts = streams.map(countProducts);
  const stream = streams[counts.indexOf(Math.max(...counts))];
  /** @type {(leaf: Unit) => boolean} */
  const isShared = (leaf) => !stream.has(leaf) && leaf.to.filter((reader) => stream.has(reader)).length > 1;
  const shared = reachedFrom(leaves.filter(isShared), "from");
  const sorted = [...leaves.filter((leaf) => shared.has(leaf)), ...leaves.filter((leaf) => !shared.has(leaf))];
  for (const [at, leaf] of sorted.entries()) leaf.index = at;
  return sorted;
}
