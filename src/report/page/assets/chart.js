// The picture. Only what is near the viewport is in the document, so its size does not matter.

const [viewport, extent, world, wireLayer] = ["viewport", "extent", "world", "wires"].map(byId);
const [LEAST_ZOOM, MOST_ZOOM] = [0.1, 2];
/** Below this zoom no one can read the text, and boxes are drawn without it. */
const READABLE_ZOOM = 0.3;
const MARGIN = 32;

const FAMILIES = Object.entries({
  product: /Conv|MatMul|Gemm|Einsum|Attention|LSTM|GRU|RNN/,
  reduction: /Norm|Pool|Reduce|Softmax|^Arg|TopK/,
  movement: /Reshape|Transpose|queeze|Flatten|Slice|Step|Split|Concat|Expand|Gather|Scatter|Pad|Tile|Resize|Identity/,
});
const BADGES = { error: "error", warning: "warning", unknown: "unknown", broken: "broken", risky: "may break" };

/** `chart` is what is shown, and `box` the selected one in it, or -1. */
const view = { chart: null, box: -1, zoom: 1, left: 0, drawn: new Map(), inner: new Map() };

function chartOf(graph, unfolded) {
  return (unfolded && data.graphs[graph].unfolded) || data.graphs[graph].folded;
}

/** Marks the nodes whose subgraphs hold something amiss. An error outranks the rest. */
function markParents() {
  view.inner.clear();
  data.nodes.forEach((node, id) => {
    const mark = node.graph !== MAIN && ownMark(id);
    if (!BADGES[mark]) return;
    for (const parent of withParents(id)) {
      if (mark === "error" || mark === "broken" || !view.inner.has(parent)) view.inner.set(parent, mark);
    }
  });
}

function ownMark(id) {
  const mark = markOf(id);
  return mark === "error" || !state.broken.has(id) ? mark : state.broken.get(id) ? "broken" : "risky";
}

function boxElement(at) {
  const box = view.chart.boxes[at];
  const [x, y, width, height, labelWidth] = view.chart.frames[at];
  const node = box.kind === "node" ? data.nodes[box.id] : null;
  const own = node && ownMark(box.id);
  const mark = own ?? (node && view.inner.get(box.id));
  const family = node && (node.subgraphs ? "nested" : FAMILIES.find(([, ops]) => ops.test(node.op))?.[0]);
  const element = make("div", ["box", box.kind, family, mark, at === view.box && "selected"].filter(Boolean).join(" "));
  Object.assign(element.style, { left: `${x - width / 2}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });
  Object.assign(element, { id: `box-${at}`, role: "button", title: (node ?? data.values[box.id]).name });
  element.dataset.at = at;
  if (view.zoom < READABLE_ZOOM) return element;
  const row = (classes, ...cells) => make("div", classes, cells.map((cell) => make("span", "", cell)));
  const label = make("div", "label", box.labels.map((text) => make("span", "", filled(text))));
  label.style.maxWidth = `${labelWidth}px`;
  element.append(row("heading", box.title, box.caption),
    ...(box.lines ?? []).map(([lead, text]) => row("line", lead, filled(text))), label);
  if (BADGES[mark]) element.append(make("span", "badge", BADGES[mark] + (own ? "" : " inside")));
  return element;
}

function wireElement(at) {
  const { from, to, points } = view.chart.wires[at];
  const [[startX, startY], [endX, endY]] = [points[0], points.at(-1)];
  const curves = points.slice(1).map(([x, y], before) => {
    const [lastX, lastY] = points[before];
    // A wire comes in straight for the length of its arrowhead.
    const end = to === undefined ? y : y - 6;
    return `C${lastX} ${(lastY + end) / 2} ${x} ${(lastY + end) / 2} ${x} ${end}V${y}`;
  });
  const arrow = to === undefined ? "" : `M${endX - 3.5} ${endY - 6}l3.5 5l3.5 -5`;
  const feeds = to === undefined && view.chart.boxes[view.box]?.reads.includes(from);
  const isLit = from === view.box || to === view.box || (feeds && endY <= view.chart.frames[view.box][1]);
  const path = document.createElementNS(wireLayer.namespaceURI, "path");
  path.setAttribute("d", `M${startX} ${startY}${curves.join("")}${arrow}`);
  if (isLit) path.classList.add("lit");
  return path;
}

/** The point of the chart under a point of the viewport, by default its middle. */
function pointAt(x = viewport.clientWidth / 2, y = viewport.clientHeight / 2) {
  return [(viewport.scrollLeft + x - view.left) / view.zoom, (viewport.scrollTop + y - MARGIN) / view.zoom];
}

/** Scrolls a point of the chart to a point of the viewport, by default its middle. */
function scrollPoint([chartX, chartY], x = viewport.clientWidth / 2, y = viewport.clientHeight / 2) {
  viewport.scrollTo(chartX * view.zoom + view.left - x, chartY * view.zoom + MARGIN - y);
  draw();
}

function draw() {
  const [left, top] = pointAt(-500 * view.zoom, -300);
  const [right, bottom] = pointAt(viewport.clientWidth + 500 * view.zoom, viewport.clientHeight + 300);
  const wanted = new Map();
  const want = (key, parent, create) => wanted.set(key, view.drawn.get(key) ?? parent.appendChild(create()));
  view.chart.frames.forEach(([x, y], at) => {
    const isNear = y >= top && y <= bottom && x >= left && x <= right;
    if (isNear || at === view.box) want(`box ${at}`, world, () => boxElement(at));
  });
  view.chart.wires.forEach(({ points }, at) => {
    if (points[0][1] <= bottom && points.at(-1)[1] >= top) want(`wire ${at}`, wireLayer, () => wireElement(at));
  });
  for (const [key, element] of view.drawn) if (!wanted.has(key)) element.remove();
  view.drawn = wanted;
}

function erase() {
  for (const element of view.drawn.values()) element.remove();
  view.drawn.clear();
}

function redraw() {
  erase();
  draw();
}

/** Sizes the scrolled area, with room at the sides so that any box can come to the middle. */
function measure() {
  const { chart, zoom } = view;
  view.left = viewport.clientWidth / 2;
  extent.style.width = `${chart.width * zoom + 2 * view.left}px`;
  extent.style.height = `${chart.height * zoom + 2 * MARGIN}px`;
  world.style.transform = `translate(${view.left}px, ${MARGIN}px) scale(${zoom})`;
  byId("zoom-reset").textContent = `${Math.round(zoom * 100)}%`;
}

function zoomTo(zoom, x, y) {
  const point = pointAt(x, y);
  const wasReadable = view.zoom >= READABLE_ZOOM;
  view.zoom = Math.min(MOST_ZOOM, Math.max(LEAST_ZOOM, zoom));
  if (wasReadable !== view.zoom >= READABLE_ZOOM) erase();
  measure();
  scrollPoint(point, x, y);
}

/** Shows a chart from its top, with the boxes of its first screen in the middle. */
function showChart(chart) {
  Object.assign(view, { chart, box: -1 });
  erase();
  measure();
  const first = chart.frames.filter(([, y]) => y * view.zoom < viewport.clientHeight);
  const left = Math.min(chart.width, ...first.map(([x, , width]) => x - width / 2));
  const right = Math.max(0, ...first.map(([x, , width]) => x + width / 2));
  const fits = (right - left) * view.zoom < viewport.clientWidth;
  scrollPoint([fits ? (left + right) / 2 : first[0][0], 0]);
}

/** Brings a box to the middle, unless it is in view already. */
function reveal(at) {
  const [x, y, width, height] = view.chart.frames[at];
  const [[left, top], [right, bottom]] = [pointAt(0, 0), pointAt(viewport.clientWidth, viewport.clientHeight)];
  const isInView = x - width / 2 > left && x + width / 2 < right && y > top && y + height + MARGIN < bottom;
  if (!isInView) scrollPoint([x, y + height / 2]);
}

/** The box that an arrow key leads to: along a wire, or else the nearest one in that direction. */
function neighbour(key) {
  const { boxes, frames } = view.chart;
  const [x, y] = frames[view.box] ?? pointAt();
  const all = (test) => [...frames.keys()].filter(test);
  const orElse = (wired, test) => (wired.length > 0 ? wired : all(test));
  const candidates = view.box < 0 ? all(() => true) : {
    ArrowUp: () => orElse(boxes[view.box].reads, (at) => frames[at][1] < y),
    ArrowDown: () => orElse(all((at) => boxes[at].reads.includes(view.box)), (at) => frames[at][1] > y),
    ArrowLeft: () => all((at) => frames[at][1] === y && frames[at][0] < x),
    ArrowRight: () => all((at) => frames[at][1] === y && frames[at][0] > x),
  }[key]();
  const distance = (at) => Math.abs(frames[at][0] - x) + 10 * Math.abs(frames[at][1] - y);
  return candidates.reduce((best, at) => (distance(at) < distance(best) ? at : best), candidates[0]);
}

function listenToPointer() {
  let dragged = 0;
  const boxUnder = (event) => Number(event.target.closest(".box")?.dataset.at ?? -1);
  viewport.addEventListener("pointerdown", () => { dragged = 0; });
  viewport.addEventListener("pointermove", (event) => {
    if (event.buttons !== 1 || event.pointerType === "touch") return;
    dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
    if (dragged > 4) viewport.setPointerCapture(event.pointerId);
    viewport.scrollBy(-event.movementX, -event.movementY);
  });
  viewport.addEventListener("click", (event) => {
    if (dragged > 4) return;
    // The first click may have moved the chart to make room for the panel.
    if (event.detail === 2) openSelected();
    else selectBox(boxUnder(event));
  });
  viewport.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const { left, top } = viewport.getBoundingClientRect();
    const steps = Math.max(-25, Math.min(25, event.deltaY));
    zoomTo(view.zoom * 0.99 ** steps, event.clientX - left, event.clientY - top);
  }, { passive: false });
  viewport.addEventListener("scroll", draw);
  new ResizeObserver(fitViewport).observe(viewport);
}

/** Keeps the same point in the middle when the viewport changes its width. */
function fitViewport() {
  const point = pointAt(view.left, 0);
  measure();
  scrollPoint(point, view.left, 0);
}
