// Finds what a name in the address stands for. People also write such names by hand.

import { data, index, present } from "./model.js";
import { state } from "./state.js";
import { groupsAround } from "./tree.js";

/** Those of a graph that have a name. Nodes may share one.
 * @type {(kind: "node" | "tensor", graph: number, name: string | null) => number[]} */
export function named(kind, graph, name) {
  const { nodes, given } = data.graphs[graph];
  if (name === null) return [];
  if (kind === "node") return nodes.filter((node) => data.nodes[node].name === name);
  const values = [...given, ...nodes.flatMap((node) => present(data.nodes[node].outputs))];
  return values.filter((value) => data.values[value].name === name);
}

/** The first graph that has the name, starting with the main one.
 * @type {(kind: "node" | "tensor", name: string | null) => number | undefined} */
export const graphWith = (kind, name) =>
  [index.main, ...data.graphs.keys()].find((graph) => named(kind, graph, name).length > 0);

/** `/encoder/layer/0/`, for `encoder.layer.0` and for `/encoder/layer.0`.
 * @type {(text: string) => string} */
const asPath = (text) => `/${text}/`.replace(/[./]+/g, "/");

/** A group by its key, or a module by its path in the source program, or by the end of that.
 * @type {(name: string | null) => Unit | undefined} */
export function groupNamed(name) {
  const { groups, nodes } = state.tree;
  if (!name || groups.has(name)) return groups.get(name);
  /** @type {(leaf: Unit) => boolean} */
  const isInside = ({ path }) =>
    asPath(path.map((module) => data.modules[module].name).join("/")).includes(asPath(name));
  const inside = new Set([...nodes.values()].filter(isInside));
  const [first] = inside;
  const around = first ? groupsAround(first).slice(0, -1) : [];
  return around.findLast((group) => group.leaves.every((leaf) => inside.has(leaf))) ?? first;
}
