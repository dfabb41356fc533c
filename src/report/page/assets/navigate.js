// Moving about: the selection, the graph that is shown, and the groups that are open.

import {
  bringUp,
  camera,
  fitChart,
  keepInView,
  overlaps,
  READABLE_ZOOM,
  visibleBox,
  zoomAbout,
  zoomToFit,
} from "./camera.js";
import { chartOf } from "./chart.js";
import { data, index, inputOf, operatorOf, present, readersOf, subgraphsOf } from "./model.js";
import { judge } from "./sizes.js";
import { announce, selectedFrame, state } from "./state.js";
import { groupsAround, SMALL_GRAPH, treeOf } from "./tree.js";

/** More nodes than this take too long to lay out all at once. */
export const MOST_OPENED = 20_000;
/** The groups that the overview tries to open. */
const OVERVIEW_TRIES = 8;

/** @type {(graph: number) => Tree} */
function cachedTree(graph) {
  const key = `${graph} ${state.arithmetic}`;
  if (!state.trees.has(key)) state.trees.set(key, treeOf(graph, state.arithmetic));
  return state.trees.get(key);
}

/** Lays out anew. `anchor`, or else the selection or a box in view, stays where it is in the window.
 * @type {(anchor?: Unit) => void} */
function layOut(anchor) {
  const before = state.chart;
  state.chart = chartOf(state.tree, state.open);
  const inView = before?.frames.filter((frame) => overlaps(frame, visibleBox())).map((frame) => frame.unit) ?? [];
  const kept = [
    anchor,
    inView.find((unit) => unit === state.unit),
    ...inView.filter((unit) => !unit.children),
    ...inView,
  ].find((unit) => before?.frameOf.has(unit) && state.chart.frameOf.has(unit));
  if (kept) {
    const [old, now] = [before.frameOf.get(kept), state.chart.frameOf.get(kept)];
    camera.x += (old.x + old.width / 2 - now.x - now.width / 2) * camera.zoom;
    camera.y += (old.y - now.y) * camera.zoom;
  }
  announce("chart");
}

/** Opens a small graph whole. In a larger one it opens the largest modules, while all stays readable in the window. */
function showOverview() {
  const { tree } = state;
  const isSmall = tree.nodes.size <= SMALL_GRAPH;
  state.open = new Set(isSmall ? tree.groups.keys() : []);
  let candidates = isSmall ? [] : tree.root.children;
  for (let tries = 0; tries < OVERVIEW_TRIES; tries++) {
    const [largest, ...others] = candidates
      .filter((unit) => unit.kind === "module")
      .sort((a, b) => b.leaves.length - a.leaves.length);
    if (!largest || largest.leaves.length < tree.nodes.size / 5) break;
    const fits = zoomToFit(chartOf(tree, new Set([...state.open, largest.key]))) >= READABLE_ZOOM;
    if (fits) state.open.add(largest.key);
    candidates = fits ? [...others, ...largest.children] : others;
  }
  layOut();
  fitChart(isSmall ? READABLE_ZOOM : 0);
}

/** Shows a graph as it was left, or else its overview.
 * @type {(graph: number) => void} */
function showGraph(graph) {
  if (graph === state.graph) return;
  state.views.set(state.graph, { open: state.open, camera: { ...camera }, selection: state.selection });
  const view = state.views.get(graph);
  Object.assign(state, { graph, tree: cachedTree(graph), chart: null, unit: undefined, open: view?.open });
  if (!view) return showOverview();
  Object.assign(camera, view.camera);
  return layOut();
}

/** The node or value that stands for a target in the picture. A weight or constant is seen in its first reader.
 * @type {(target: Target) => Target} */
function drawnAs(target) {
  if (target.symbol !== undefined) {
    const symbol = index.symbols.get(target.symbol);
    return drawnAs(symbol.node === undefined ? { value: inputOf(symbol) } : { node: symbol.node });
  }
  const node = target.node ?? index.makers[target.value];
  const isHeld =
    node === undefined ? data.values[target.value]?.origin !== "input" : operatorOf(node).role === "constant";
  if (!isHeld) return node === undefined ? target : { node };
  const [reader] = readersOf(target.value ?? present(data.nodes[node]?.outputs ?? [])[0]);
  return reader === undefined ? { node, value: target.value } : drawnAs({ node: reader });
}

/** Goes to the graph of a target and opens the groups around it.
 * @type {(target: Target) => Unit | undefined} */
function uncover(target) {
  const { node, value } = target.group === undefined ? drawnAs(target) : target;
  const isHidden = node !== undefined && operatorOf(node).role === "arithmetic" && !state.arithmetic;
  showGraph(index.graphOfNode[node] ?? index.graphOfValue[value] ?? state.graph);
  if (isHidden) useArithmetic(true);
  const unit = state.tree.groups.get(target.group) ?? state.tree.nodes.get(node) ?? state.tree.givers.get(value);
  const closed = unit ? groupsAround(unit).filter((group) => group.parent && !state.open.has(group.key)) : [];
  for (const group of closed) state.open.add(group.key);
  if (closed.length > 0 || isHidden) layOut(closed.at(-1));
  return unit;
}

/** Selects a target, or nothing. With `unit` it is seen there, and the picture does not change.
 * @type {(target: Target | null, how?: {unit?: Unit, notice?: "step" | "nudge" | null, keepsZoom?: boolean}) => void} */
export function select(target, { unit, notice = "step", keepsZoom = Boolean(unit) } = {}) {
  state.unit = unit ?? (target ? uncover(target) : undefined);
  state.selection = target;
  announce("selection");
  (keepsZoom ? keepInView : bringUp)(selectedFrame());
  if (notice) announce(notice);
}

/** @type {(unit: Unit) => Target} */
export const targetOf = ({ kind, id, key }) =>
  key !== undefined ? { group: key } : kind === "node" ? { node: id } : { value: id };

/** Goes to a graph, and to where one was in it. `otherwise` is selected in one that was not visited before.
 * @type {(graph: number, otherwise?: Target | null, notice?: "step" | null) => void} */
export function openGraph(graph, otherwise = null, notice = "step") {
  const view = state.views.get(graph);
  showGraph(graph);
  const target = view ? view.selection : otherwise;
  const { node, value } = target && target.group === undefined ? drawnAs(target) : (target ?? {});
  const unit = state.tree.groups.get(target?.group) ?? state.tree.nodes.get(node) ?? state.tree.givers.get(value);
  if (!view) return select(target, { notice });
  [state.selection, state.unit] = [unit ? target : null, unit];
  announce("selection");
  keepInView(undefined);
  return notice ? announce(notice) : undefined;
}

/** Drops the selection, or else leaves the subgraph. */
export function goUp() {
  const { parent } = data.graphs[state.graph];
  if (state.selection) select(null);
  else if (parent !== undefined) openGraph(index.graphOfNode[parent], { node: parent });
}

/** Opens or closes a group, or enters a node's first subgraph.
 * @type {(unit: Unit | undefined) => void} */
export function toggle(unit) {
  const [subgraph] = unit?.kind === "node" ? subgraphsOf(unit.id) : [];
  if (subgraph !== undefined) openGraph(subgraph);
  if (!unit?.children) return;
  if (!state.open.delete(unit.key)) state.open.add(unit.key);
  layOut(unit);
  const frame = state.chart.frameOf.get(unit);
  // An opened group is shown whole if it can be read so, and a chart that has become small enough is too.
  const zoom = Math.max(READABLE_ZOOM, Math.min(camera.zoom, zoomToFit(frame ?? state.chart)));
  if (frame?.children)
    zoomAbout(zoom, camera.x + (frame.x + frame.width / 2) * camera.zoom, camera.y + frame.y * camera.zoom);
  else if (zoomToFit(state.chart) >= Math.min(camera.zoom, READABLE_ZOOM)) fitChart();
  announce("selection");
  keepInView(frame);
}

/** @type {(isOpen: boolean) => void} */
export function toggleAll(isOpen) {
  state.open = new Set(isOpen ? state.tree.groups.keys() : []);
  layOut();
  announce("selection");
  if (isOpen) keepInView(selectedFrame());
  else fitChart();
}

/** The two trees of a graph share nodes but not groups, so the nodes that were seen are uncovered again.
 * @type {(isShown: boolean) => void} */
function useArithmetic(isShown) {
  const [before, seen] = [state.chart, visibleBox()];
  const nodes = before.frames.filter((frame) => frame.unit.kind === "node");
  state.arithmetic = isShown;
  state.tree = cachedTree(state.graph);
  const kept = nodes.filter((frame) => state.tree.nodes.has(frame.unit.id));
  for (const { unit } of kept)
    for (const group of groupsAround(state.tree.nodes.get(unit.id))) state.open.add(group.key);
  const anchor = kept.find((frame) => frame.unit === state.unit) ?? kept.find((frame) => overlaps(frame, seen));
  if (anchor) before.frameOf.set(state.tree.nodes.get(anchor.unit.id), anchor);
  layOut(state.tree.nodes.get(anchor?.unit.id));
}

/** @type {(isShown: boolean, notice?: "nudge" | null) => void} */
export function showArithmetic(isShown, notice = "nudge") {
  if (isShown === state.arithmetic) return;
  useArithmetic(isShown);
  const { unit, tree, selection } = state;
  const same =
    unit?.kind === "node" ? tree.nodes.get(unit.id) : (tree.groups.get(unit?.key) ?? tree.givers.get(unit?.id));
  select(same ? selection : null, { unit: same, notice });
}

/** Takes in what the fields of the sizes hold. */
export function applySizes() {
  judge(state.typed);
  if (state.chart) {
    layOut();
    keepInView(undefined);
  }
  announce("sizes");
}
