// Folds a graph into a tree of modules. Weights and constants are not in it: they are lines in their readers.

import { withSharedFirst } from "./hoist.js";
import { data, groupBy, index, operatorOf, present } from "./model.js";
import { groupOf, SMALL_GRAPH, shorten } from "./repeats.js";
import { schedule } from "./schedule.js";

/** The most units at the top of a larger graph, and in a module. */
const [MOST_AT_TOP, MOST_IN_MODULE] = [16, 150];
/** More inputs, or outputs, than this are not all drawn at the top. */
const MOST_ENDS = 8;

/** @type {(name: string) => string} */
const stemOf = (name) => name.replace(/\d+/g, "#");

/** A module and those around it, outermost first, without the whole model.
 * @type {(module: number) => number[]} */
export function pathOf(module) {
  const { parent } = data.modules[module];
  return parent === undefined ? [] : [...pathOf(parent), module];
}

/** @type {(a: number[] | undefined, b: number[] | undefined) => number[]} */
const commonPath = (a, b) => (a && b ? a.filter((module, depth) => module === b[depth]) : (a ?? b ?? []));

/** Exporters and optimizers add nodes without a module. Each joins the one that its neighbours share.
 * @type {(leaves: Unit[]) => void} */
function adoptStrays(leaves) {
  const strays = leaves.filter((leaf) => !leaf.path);
  /** @type {(sorted: Unit[], nearestOf: (leaf: Unit) => Unit | undefined) => Map<Unit, number[] | undefined>} */
  const spread = (sorted, nearestOf) => {
    const paths = new Map();
    for (const leaf of sorted) paths.set(leaf, nearestOf(leaf)?.path ?? paths.get(nearestOf(leaf)));
    return paths;
  };
  const before = spread(strays, (leaf) => leaf.from.reduce((a, b) => (a.index > b.index ? a : b), leaf.from[0]));
  const after = spread(strays.toReversed(), (leaf) => leaf.to[0]);
  for (const leaf of strays) leaf.path = commonPath(before.get(leaf), after.get(leaf));
}

/** @type {(leaves: Unit[]) => string} */
function signatureOf(leaves) {
  const ops = groupBy(
    leaves.map((leaf) => operatorOf(leaf.id)).filter(({ role }) => role === "main"),
    ({ op }) => op,
  );
  return [...ops]
    .map(([op, all]) => `${op} ${all.length}`)
    .sort()
    .join();
}

/** A module with one child is that child.
 * @type {(leaves: Unit[], depth: number) => Unit} */
function moduleOf(leaves, depth) {
  const [first] = leaves;
  if (leaves.length === 1) {
    const modules = first.path.slice(depth).map((module) => data.modules[module].name);
    return Object.assign(first, {
      token: `${stemOf(modules.join())} ${operatorOf(first.id).op}`,
      isModule: modules.length > 0,
    });
  }
  const { name, class: caption } = data.modules[first.path[depth]];
  const children = shorten(modulesOf(leaves, depth + 1), MOST_IN_MODULE);
  const [sole] = children;
  const token = `${stemOf(name)} ${signatureOf(leaves)}`;
  if (children.length > 1 || sole.children[0].kind === "part")
    return { ...groupOf("module", name, children), caption, token };
  return { ...sole, name: sole.name.startsWith(name) ? sole.name : `${name}/${sole.name}`, token };
}

/** @type {(leaves: Unit[], depth: number) => Unit[]} */
const modulesOf = (leaves, depth) => schedule(leaves, (leaf) => leaf.path[depth]).map((run) => moduleOf(run, depth));

/** Gives each unit its parent, and each group a key that is the same whenever the page is opened.
 * @type {(group: Unit, groups: Map<string, Unit>) => void} */
function register(group, groups) {
  for (const namesakes of groupBy(group.children, (unit) => unit.children && unit.name).values()) {
    namesakes.forEach((unit, at) => {
      unit.parent = group;
      if (!unit.children) return;
      const suffix = namesakes.length > 1 ? ` (${at + 1} of ${namesakes.length})` : "";
      unit.key = `${group.key}/${unit.name}${suffix}`;
      if (unit.kind === "module") unit.name += suffix;
      groups.set(unit.key, unit);
      register(unit, groups);
    });
  }
}

/** The groups around a unit, innermost first and with the root.
 * @type {(unit: Unit) => Unit[]} */
export const groupsAround = (unit) => (unit.parent ? [unit.parent, ...groupsAround(unit.parent)] : []);

/** Puts inputs or outputs into the tree. Numbered ones, such as a cache for each layer, go to where they are used.
 * @type {(ends: Unit[], root: Unit, neighbours: Map<Unit, Unit[]>, side: "unshift" | "push") => void} */
function attach(ends, root, neighbours, side) {
  const families = groupBy(ends, (end) => stemOf(end.name));
  for (const end of side === "push" ? ends : ends.toReversed()) {
    const isOneOfMany =
      families.size > 3 * MOST_ENDS || (ends.length > MOST_ENDS && families.get(stemOf(end.name)).length > 2);
    const homes = isOneOfMany ? (neighbours.get(end) ?? []).map(groupsAround) : [];
    end.parent = homes[0]?.find((group) => homes.every((groups) => groups.includes(group))) ?? root;
    end.parent.children[side](end);
    for (const group of groupsAround(end)) group.ends = (group.ends ?? 0) + 1;
  }
}

/** @type {(graph: number, withArithmetic: boolean) => Tree} */
export function treeOf(graph, withArithmetic) {
  const { nodes, given, outputs } = data.graphs[graph];
  /** @type {(node: number) => boolean} */
  const isDrawn = (node) =>
    operatorOf(node).role === "main" || (withArithmetic && operatorOf(node).role === "arithmetic");
  /** @type {Map<number, Unit>} */
  const givers = new Map();
  /** @type {Map<Unit, Unit[]>} */
  const neighbours = new Map();
  /** @type {(kind: Unit["kind"], id: number) => Unit} */
  const endOf = (kind, id) => {
    const isOutput = kind === "output";
    const end = {
      kind,
      id,
      name: data.values[id].name,
      leaves: /** @type {Unit[]} */ ([]),
      reads: isOutput ? [id] : [],
      gives: isOutput ? [] : [id],
    };
    neighbours.set(end, []);
    if (!isOutput) givers.set(id, end);
    return end;
  };
  const sources = given.filter((value) => data.values[value].origin === "input").map((value) => endOf("input", value));
  /** @type {(value: number) => Unit | undefined} */
  const giverOf = (value) => {
    if (!givers.has(value) && index.graphOfValue[value] !== graph) {
      const maker = index.makers[value];
      if (maker === undefined ? data.values[value].origin === "input" : isDrawn(maker))
        sources.push(endOf("outer", value));
    }
    return givers.get(value);
  };
  const paths = data.modules.map((_, module) => pathOf(module));
  const leaves = nodes.filter(isDrawn).map((id, at) => {
    const { name, module, inputs, outputs: made, captured = [] } = data.nodes[id];
    const reads = [...present(inputs), ...captured.filter(giverOf)];
    const read = [...new Set(reads.map(giverOf))].filter(Boolean);
    const from = read.filter((giver) => giver.kind === "node");
    /** @type {Unit} */
    const leaf = {
      kind: "node",
      id,
      name,
      index: at,
      path: paths[module],
      reads,
      gives: present(made),
      from,
      to: [],
      leaves: [],
      token: "",
      isModule: false,
      parent: undefined,
    };
    leaf.leaves.push(leaf);
    for (const giver of read) (giver.to ?? neighbours.get(giver)).push(leaf);
    for (const value of leaf.gives) givers.set(value, leaf);
    return leaf;
  });
  const sinks = [...new Set(outputs)].map((value) => {
    const [giver, sink] = [giverOf(value), endOf("output", value)];
    if (giver?.kind === "node") neighbours.get(sink).push(giver);
    else if (giver) neighbours.set(giver, []);
    return sink;
  });

  const isUnnamed = leaves.length > SMALL_GRAPH && leaves.filter((leaf) => !leaf.path).length > leaves.length / 2;
  const ordered = isUnnamed ? withSharedFirst(leaves) : leaves;
  adoptStrays(ordered);
  let top = modulesOf(ordered, 0);
  while (top.length === 1 && top[0].kind === "module") top = top[0].children;
  const root = { ...groupOf("module", "", leaves.length > SMALL_GRAPH ? shorten(top, MOST_AT_TOP) : top), key: "" };
  /** @type {Map<string, Unit>} */
  const groups = new Map();
  register(root, groups);
  attach(sources, root, neighbours, "unshift");
  attach(sinks, root, neighbours, "push");
  return {
    root,
    leaves: [...sources, ...leaves, ...sinks],
    givers,
    groups,
    nodes: new Map(leaves.map((leaf) => [leaf.id, leaf])),
  };
}
