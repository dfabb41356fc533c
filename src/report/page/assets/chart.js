// The open part of a tree as frames and wires. Each open group is laid out alone, from the inside out,
// and a wire passes the borders between its ends.

import { contentOf, labelOf, valueLabel } from "./content.js";
import { arrange } from "./geometry.js";
import { markOf } from "./marks.js";
import { shownType, typeText, whyVoid } from "./sizes.js";

/** The types that leave one box on wires of their own. The rest share one, and the panel lists them. */
const MOST_OUTLETS = 6;
const OUTLET_GAP = 10;

/** @type {(frame: Frame, value: number, keys: Map<Type, string>) => Outlet} */
function outletOf(frame, value, keys) {
  const type = shownType(value);
  if (!keys.has(type)) keys.set(type, `${typeText(type)} ${type.elements}`);
  const own = `${keys.get(type)} ${Boolean(whyVoid(value))}`;
  const key = frame.outlets.has(own) || frame.outlets.size < MOST_OUTLETS ? own : "others";
  if (!frame.outlets.has(key)) {
    const label = key === own ? valueLabel(value, frame.unit) : labelOf([{ text: "other tensors" }], "void");
    frame.outlets.set(key, { frame, value, label, offset: 0, targets: new Set() });
  }
  return frame.outlets.get(key);
}

/** Sets the labels of a box side by side, and widens it so that each wire starts on it.
 * @type {(frame: Frame) => void} */
function spreadOutlets(frame) {
  const outlets = [...frame.outlets.values()];
  let left = -outlets.reduce((sum, { label }) => sum + label.width + OUTLET_GAP, 0) / 2;
  for (const outlet of outlets) {
    outlet.offset = left + (outlet.label.width + OUTLET_GAP) / 2;
    left += outlet.label.width + OUTLET_GAP;
    frame.width = Math.max(frame.width, 2 * Math.abs(outlet.offset) + 32);
  }
}

/** Leads a wire out of the groups around its start, and into those around its end.
 * @type {(outlet: Outlet, target: Frame) => void} */
function route(outlet, target) {
  /** @type {(group: Frame, from: Frame | null, to: Frame | null) => void} */
  const connect = ({ nets }, from, to) => {
    if (!nets.has(outlet)) nets.set(outlet, { from, to: new Set() });
    nets.get(outlet).to.add(to);
  };
  let [from, to] = [outlet.frame, target];
  while (from.parent !== to.parent) {
    if (from.depth >= to.depth) {
      connect(from.parent, from, null);
      from = from.parent;
    } else {
      connect(to.parent, null, to);
      to = to.parent;
    }
  }
  connect(from.parent, from, to);
}

/** @type {(tree: Tree, open: Set<string>) => Chart} */
export function chartOf(tree, open) {
  /** @type {Frame[]} */
  const frames = [];
  /** The closed frame that each leaf is in.
   * @type {Map<Unit, Frame>} */
  const homes = new Map();
  /** @type {(unit: Unit, frame: Frame) => void} */
  const house = (unit, frame) => {
    if (!unit.children) homes.set(unit, frame);
    else for (const child of unit.children) house(child, frame);
  };
  /** @type {(unit: Unit, parent?: Frame) => Frame} */
  const add = (unit, parent) => {
    const isOpen = !parent || open.has(unit.key);
    const content = parent && contentOf(unit, tree, isOpen);
    const { width = 0, height = 0 } = content ?? {};
    /** @type {Frame} */
    const frame = {
      unit,
      parent,
      content,
      at: frames.length - 1,
      depth: (parent?.depth ?? 0) + 1,
      x: 0,
      y: 0,
      width,
      height,
      outlets: new Map(),
      sources: new Set(),
    };
    frames.push(frame);
    if (isOpen)
      return Object.assign(frame, { nets: new Map(), children: unit.children.map((child) => add(child, frame)) });
    house(unit, frame);
    return Object.assign(frame, { mark: markOf(unit) });
  };
  const root = add(tree.root);

  const keys = new Map();
  for (const frame of frames) for (const value of frame.unit.gives ?? []) outletOf(frame, value, keys);
  for (const leaf of tree.leaves) {
    const to = homes.get(leaf);
    for (const value of leaf.reads) {
      const from = homes.get(tree.givers.get(value));
      // Only in a model with a cycle does a value come from further down.
      if (!from || from.at >= to.at) continue;
      const outlet = outletOf(from, value, keys);
      if (!outlet.targets.has(to)) route(outlet, to);
      outlet.targets.add(to);
      to.sources.add(from);
    }
  }

  for (const frame of frames.toReversed()) (frame.children ? arrange : spreadOutlets)(frame);
  for (const frame of frames.slice(1)) [frame.x, frame.y] = [frame.x + frame.parent.x, frame.y + frame.parent.y];
  const wires = frames.flatMap(({ x, y, wires: own = [] }) =>
    own.map((wire) => ({
      ...wire,
      x1: wire.x1 + x,
      x2: wire.x2 + x,
      y1: wire.y1 + y,
      bend: wire.bend + y,
      y2: wire.y2 + y,
    })),
  );
  frames.shift();
  return {
    width: root.width,
    height: Math.max(1, root.height),
    frames,
    wires,
    frameOf: new Map(frames.map((frame) => [frame.unit, frame])),
  };
}
