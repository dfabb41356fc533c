// Moving about: selection, subgraphs, folding and keys. Then the start.

function showGraph(graph, unfolded) {
  Object.assign(state, { graph, unfolded });
  const { arithmetic, parent } = data.graphs[graph];
  Object.assign(byId("unfold"), { checked: unfolded, disabled: arithmetic === 0 });
  byId("fold-text").textContent = `Shape arithmetic (${arithmetic.toLocaleString("en")})`;
  const steps = [...withParents(parent)].reverse().map((node) =>
    button("link", () => select({ node }), data.nodes[node].name));
  byId("trail").hidden = graph === MAIN;
  byId("trail").replaceChildren(
    button("link", () => openGraph(MAIN), "main graph"), ...steps, make("b", "", data.graphs[graph].name));
  if (view.chart !== chartOf(graph, unfolded)) showChart(chartOf(graph, unfolded));
}

function openGraph(graph) {
  select(null);
  showGraph(graph, state.unfolded);
  viewport.focus();
}

function openSelected() {
  const [first] = data.nodes[state.selection?.node]?.subgraphs ?? [];
  if (first) openGraph(first[1]);
}

/** The box of a node or value in a chart, or -1. */
function boxOf(chart, { node, value }) {
  const own = chart.boxes.findIndex((box) => box.id === (box.kind === "node" ? node : value));
  const maker = data.values[value]?.node;
  return own >= 0 || maker === undefined ? own : boxOf(chart, { node: maker });
}

/** The graph and the folding in which a target is seen. A weight or constant is seen in its first reader. */
function locate(target) {
  const value = data.values[target.value];
  const graph = value?.graph ?? data.nodes[target.node ?? value.node].graph;
  for (const unfolded of [state.unfolded, true]) {
    const box = boxOf(chartOf(graph, unfolded), target);
    if (box >= 0) return { graph, unfolded, box };
  }
  const [reader] = readersOf(target.value ?? data.nodes[target.node].outputs[0] ?? -1);
  return reader === undefined ? { graph, unfolded: state.unfolded, box: -1 } : locate({ node: reader });
}

/** Selects `{node}`, `{value}` or nothing, and shows it at `place`, which is found if it is left out. */
function select(target, place = target && locate(target)) {
  state.selection = target;
  showPanel();
  panel.scrollTop = 0;
  fitViewport();
  if (place) showGraph(place.graph, place.unfolded);
  view.box = place?.box ?? -1;
  if (view.box >= 0) {
    reveal(view.box);
    viewport.setAttribute("aria-activedescendant", `box-${view.box}`);
  } else viewport.removeAttribute("aria-activedescendant");
  redraw();
}

const targetOf = ({ kind, id }) => (kind === "node" ? { node: id } : { value: id });

function selectBox(box) {
  if (box < 0) select(null);
  else select(targetOf(view.chart.boxes[box]), { graph: state.graph, unfolded: state.unfolded, box });
}

/** Folds or unfolds, and keeps in view the selection or else what was in the middle. */
function setUnfolded(unfolded) {
  const [before, after] = [view.chart, chartOf(state.graph, unfolded)];
  const [, middle] = before.frames[view.box] ?? pointAt();
  const distance = (at) => (at === view.box ? -1 : Math.abs(before.frames[at][1] - middle));
  const places = new Map(after.boxes.map(({ kind, id }, at) => [`${kind} ${id}`, at]));
  const placeOf = (at) => places.get(`${before.boxes[at].kind} ${before.boxes[at].id}`);
  const [anchor] = [...before.boxes.keys()].filter((at) => placeOf(at) !== undefined)
    .sort((a, b) => distance(a) - distance(b));
  const staysSelected = anchor === view.box;
  showGraph(state.graph, unfolded);
  if (anchor !== undefined) scrollPoint(after.frames[placeOf(anchor)]);
  selectBox(staysSelected ? placeOf(anchor) : -1);
}

function applySizes() {
  showRequirements();
  markParents();
  showPanel();
  redraw();
}

function goBack() {
  const { parent } = data.graphs[state.graph];
  select(state.selection || parent === undefined ? null : { node: parent });
}

const zoomIn = () => zoomTo(view.zoom * 1.25);
const zoomOut = () => zoomTo(view.zoom / 1.25);
const zoomReset = () => zoomTo(1);

function onKey(event) {
  const isTyping = event.target.matches("input:not([type=checkbox])");
  if (isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
  const move = () => {
    const next = neighbour(event.key);
    if (next !== undefined) selectBox(next);
  };
  const anywhere = {
    "/": () => { searchField.focus(); searchField.select(); },
    "+": zoomIn, "=": zoomIn, "-": zoomOut, 0: zoomReset, Escape: goBack,
  };
  const inChart = { Enter: openSelected, ArrowUp: move, ArrowDown: move, ArrowLeft: move, ArrowRight: move };
  const action = anywhere[event.key] ?? (event.target === viewport ? inChart[event.key] : undefined);
  if (!action) return;
  event.preventDefault();
  action();
}

document.title = `${data.title} · onnx-shapes`;
byId("title").textContent = data.title;
buildSidebar();
showGraph(MAIN, false);
applySizes();
listenToPointer();
listenToSearch();
document.addEventListener("keydown", onKey);
byId("unfold").addEventListener("change", (event) => setUnfolded(event.target.checked));
byId("zoom-in").addEventListener("click", zoomIn);
byId("zoom-out").addEventListener("click", zoomOut);
byId("zoom-reset").addEventListener("click", zoomReset);
const firstError = data.diagnostics.find((problem) => problem.severity === "error" && problem.node !== undefined);
if (firstError) select({ node: firstError.node });
viewport.focus({ focusVisible: false });
