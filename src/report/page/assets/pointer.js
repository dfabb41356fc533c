// Mouse, pen and touch in the picture: a drag pans, two fingers pinch, and a click selects.

import { camera, panBy, zoomAbout, zoomBy } from "./camera.js";
import { openGraph, select, targetOf, toggle } from "./navigate.js";
import { state, ui } from "./state.js";

/** A press that moves further, in pixels, is a drag. */
const CLICK_SLACK = 6;
/** Pixels for a wheel's unit: a pixel, a line or a page. */
const WHEEL_UNITS = [1, 24, 400];

/** @type {(event: MouseEvent) => number[]} */
function pointOf({ clientX, clientY }) {
  const { left, top } = ui.viewport.getBoundingClientRect();
  return [clientX - left, clientY - top];
}

/** The middle of some points, and the distance between the first two.
 * @type {(points: Map<number, number[]>) => {x: number, y: number, spread: number}} */
function gripOf(points) {
  const [a, b = a] = points.values();
  return { x: (a[0] + b[0]) / 2, y: (a[1] + b[1]) / 2, spread: Math.hypot(a[0] - b[0], a[1] - b[1]) };
}

/** @type {(event: MouseEvent) => void} */
function click(event) {
  /** @type {(selector: string) => HTMLElement | null} */
  const under = (selector) => /** @type {Element} */ (event.target).closest(selector);
  const unit = state.chart.frames[Number(under(".box")?.dataset.at)]?.unit;
  const [label, axis] = [under(".label"), under(".axis")];
  if (label)
    select({ value: Number(label.dataset.value), axis: axis ? Number(axis.dataset.axis) : undefined }, { unit });
  else if (under(".sign")) toggle(unit);
  else select(unit ? targetOf(unit) : null, { unit, keepsZoom: true });
}

export function listenToPointer() {
  const { viewport } = ui;
  /** @type {Map<number, number[]>} */
  const points = new Map();
  let [travel, wasOnBox] = [0, false];
  /** The subgraph whose line the last click was on.
   * @type {string | undefined} */
  let subgraph;
  viewport.addEventListener("pointerdown", (event) => {
    if (event.isPrimary) points.clear();
    if (event.button === 0) points.set(event.pointerId, pointOf(event));
    travel = points.size > 1 ? Infinity : 0;
  });
  viewport.addEventListener("pointermove", (event) => {
    if (!points.has(event.pointerId) || event.buttons === 0) return;
    const [before, after] = [gripOf(points), gripOf(points.set(event.pointerId, pointOf(event)))];
    travel += Math.hypot(after.x - before.x, after.y - before.y);
    if (travel <= CLICK_SLACK) return;
    viewport.setPointerCapture(event.pointerId);
    if (before.spread > 0 && after.spread > 0)
      zoomAbout((camera.zoom * after.spread) / before.spread, before.x, before.y);
    panBy(after.x - before.x, after.y - before.y);
  });
  for (const type of /** @type {const} */ (["pointerup", "pointercancel"])) {
    viewport.addEventListener(type, (event) => points.delete(event.pointerId));
  }
  viewport.addEventListener("click", (event) => {
    if (travel > CLICK_SLACK || event.detail === 2) return;
    const target = /** @type {Element} */ (event.target);
    wasOnBox = !target.closest(".sign, .label");
    subgraph = target.closest(".line")?.getAttribute("data-graph") ?? undefined;
    click(event);
  });
  /** The first click of two opens the panel, so the second may land anywhere. It acts on what the first selected.
   * @type {(event: MouseEvent) => void} */
  const secondClick = (event) => {
    if (event.detail === 2 && wasOnBox) {
      event.stopPropagation();
      viewport.focus();
      if (subgraph === undefined) toggle(state.unit);
      else openGraph(Number(subgraph));
    }
    wasOnBox = false;
  };
  ui.root.addEventListener("click", secondClick, { capture: true });
  /** @type {(event: WheelEvent) => void} */
  const wheel = (event) => {
    event.preventDefault();
    const [x, y] = [event.deltaX, event.deltaY].map((delta) => delta * WHEEL_UNITS[event.deltaMode]);
    if (event.ctrlKey || event.metaKey) zoomBy(0.99 ** Math.max(-25, Math.min(25, y)), pointOf(event));
    else if (event.shiftKey) panBy(-(x || y), 0);
    else panBy(-x, -y);
  };
  viewport.addEventListener("wheel", wheel, { passive: false });
}
