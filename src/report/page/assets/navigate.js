// Moving about: the selection, the graph that is shown, and the groups that are open.

import {
  bringUp,
  camera,
  fitChart,
  keepInView,
  overlaps,
  READABLE_ZOOM,
  showOverview,
  visibleBox,
  zoomAbout,
  zoomToFit,
} from "./camera.js";
import { chartOf } from "./chart.js";
import { addProblems, data, index, inputOf, operatorOf, present, readersOf, subgraphsOf } from "./model.js";
import { overviewOf } from "./overview.js";
import { isSkipped, judge } from "./sizes.js";
import { announce, selectedFrame, state } from "./state.js";
import { groupsAround, treeOf } from "./tree.js";

/** More nodes than this take too long to lay out all at once. */
export const MOST_OPENED = 10_000;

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

/** Shows a graph as it was left, or else its overview.
 * @type {(graph: number) => void} */
function showGraph(graph) {
  if (graph === state.graph) return;
  state.views.set(state.graph, { open: state.open, camera: { ...camera }, selection: state.selection });
  const view = state.views.get(graph);
  const tree = cachedTree(graph);
  Object.assign(state, { graph, tree, chart: null, selection: null, unit: undefined });
  // The panel closes first, so that the overview is made for the room that this leaves.
  announce("selection");
  state.open = view?.open ?? overviewOf(tree);
  layOut();
  if (view) Object.assign(camera, view.camera);
  else showOverview();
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

/** The unit of a target in the graph that is shown.
 * @type {(target: Target) => Unit | undefined} */
function unitOf(target) {
  if (target.group !== undefined) return state.tree.groups.get(target.group);
  const { node, value } = drawnAs(target);
  return state.tree.nodes.get(node) ?? state.tree.givers.get(value);
}

/** @type {(unit: Unit | undefined) => Unit | undefined} */
export function openAround(unit) {
  const closed = unit ? groupsAround(unit).filter((group) => group.parent && !state.open.has(group.key)) : [];
  for (const group of closed) state.open.add(group.key);
  if (closed.length > 0) layOut(closed.at(-1));
  return unit;
}

/** Goes to the graph of a target and opens the groups around it.
 * @type {(target: Target) => Unit | undefined} */
function uncover(target) {
  const { node, value } = target.group === undefined ? drawnAs(target) : target;
  showGraph(index.graphOfNode[node] ?? index.graphOfValue[value] ?? state.graph);
  if (node !== undefined && operatorOf(node).role === "arithmetic" && !state.arithmetic) useArithmetic(true);
  return openAround(unitOf(target));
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

/** Selects a unit of the graph that is shown, wherever it is hidden.
 * @type {(unit: Unit, notice: "step" | "nudge") => void} */
export const goTo = (unit, notice) => select(targetOf(unit), { unit: openAround(unit), notice, keepsZoom: false });

/** Goes to a graph, and to where one was in it. `otherwise` is selected in one that was not visited before.
 * @type {(graph: number, otherwise?: Target | null, notice?: "step" | null) => void} */
export function openGraph(graph, otherwise = null, notice = "step") {
  const view = state.views.get(graph);
  showGraph(graph);
  if (view) {
    // The camera stays as it was left, even if the selection is out of sight.
    state.unit = view.selection ? unitOf(view.selection) : undefined;
    state.selection = state.unit ? view.selection : null;
    announce("selection");
    keepInView(undefined);
  } else select(otherwise, { notice: null });
  if (notice) announce(notice);
}

/** Drops the selection, or else leaves the subgraph. */
export function goUp() {
  const { parent } = data.graphs[state.graph];
  if (state.selection) select(null);
  else if (parent !== undefined) openGraph(index.graphOfNode[parent], { node: parent });
}

/** Opens or closes a group, or enters the first of a node's subgraphs that may run.
 * @type {(unit: Unit | undefined) => void} */
export function toggle(unit) {
  const subgraphs = unit?.kind === "node" ? subgraphsOf(unit.id) : [];
  if (subgraphs.length > 0) openGraph(subgraphs.find((graph) => !isSkipped(graph)) ?? subgraphs[0]);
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
  announce("nudge");
}

/** @type {(isOpen: boolean) => void} */
export function toggleAll(isOpen) {
  state.open = new Set(isOpen ? state.tree.groups.keys() : []);
  layOut();
  announce("selection");
  if (isOpen) keepInView(selectedFrame());
  else showOverview();
  announce("nudge");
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

/** Shows what the host has found: its verdict in the header, and its problems on their nodes.
 * @type {(outlook?: Outlook) => void} */
export function showOutlook(outlook) {
  const [before, now] = [state.outlook, outlook].map((one) => one?.problems ?? []);
  state.outlook = outlook;
  addProblems(now);
  if (before !== now && before.length + now.length > 0) {
    layOut();
    keepInView(undefined);
  }
  announce("outlook");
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
