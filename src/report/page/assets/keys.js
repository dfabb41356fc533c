// The keyboard in the picture, and the keys that work anywhere. Tab is never taken, so it leaves every part.

import { camera, fitChart, panBy, visibleBox, windowSize, zoomBy } from "./camera.js";
import { goUp, select, targetOf, toggle } from "./navigate.js";
import { selectedFrame, state, ui } from "./state.js";

export const ZOOM_STEP = 1.25;
const PAN_STEP = 80;

/** @type {[string, string][]} */
export const KEYS = [
  ["/", "search"],
  ["↑ ↓ ← →", "move between boxes"],
  ["Enter", "open or close a module, or enter a subgraph"],
  ["Backspace", "select the module around"],
  ["Esc", "return to the graph, deselect, leave a subgraph"],
  ["Home, End", "the first and the last box"],
  ["Shift + arrow", "pan"],
  ["+ − 0 F", "zoom in, out, to 100%, to fit"],
];

/** @type {(box: Box) => number} */
const middleOf = (box) => box.x + box.width / 2;

/** The frame that an arrow leads to: along a wire, or else the nearest in that direction.
 * @type {(across: number, down: number) => Frame | undefined} */
function neighbour(across, down) {
  const from = selectedFrame();
  const closed = state.chart.frames.filter((frame) => !frame.children);
  const origin = from ?? visibleBox();
  /** @type {(frames: Frame[]) => Frame | undefined} */
  const nearest = (frames) => {
    const distances = frames.map(
      (frame) => Math.abs(middleOf(frame) - middleOf(origin)) + 4 * Math.abs(frame.y - origin.y),
    );
    return frames[distances.indexOf(distances.reduce((a, b) => Math.min(a, b), Infinity))];
  };
  if (!from) return nearest(closed);
  if (across !== 0) return nearest(closed.filter((frame) => (middleOf(frame) - middleOf(from)) * across > 1));
  const wired =
    down > 0 ? (from.children ?? [...from.outlets.values()].flatMap(({ targets }) => [...targets])) : [...from.sources];
  return nearest(wired) ?? nearest(closed.filter((frame) => (frame.y - from.y) * down > 0));
}

/** @type {(frame: Frame | undefined) => void} */
function moveTo(frame) {
  if (frame?.parent) select(targetOf(frame.unit), { unit: frame.unit, notice: "nudge" });
}

/** @type {(event: KeyboardEvent) => (() => void) | undefined} */
function actionInPicture({ key, shiftKey }) {
  const [across, down] = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[key] ?? [];
  if (across !== undefined)
    return () => (shiftKey ? panBy(-across * PAN_STEP, -down * PAN_STEP) : moveTo(neighbour(across, down)));
  const page = 0.8 * windowSize()[1];
  return {
    Enter: () => toggle(selectedFrame()?.unit),
    " ": () => toggle(selectedFrame()?.unit),
    Backspace: () => moveTo(selectedFrame()?.parent),
    Home: () => moveTo(state.chart.frames[0]),
    End: () => moveTo(state.chart.frames.at(-1)),
    PageUp: () => panBy(0, page),
    PageDown: () => panBy(0, -page),
    Escape: goUp,
  }[key];
}

/** @type {(event: KeyboardEvent) => (() => void) | undefined} */
function actionAnywhere({ key, target }) {
  if (key === "Escape") return () => (target === document.body ? goUp() : ui.viewport.focus());
  if (/** @type {Element} */ (target).matches("input:not([type=checkbox]), select")) return undefined;
  return {
    "/": () => [ui.search.focus(), ui.search.select()],
    "+": () => zoomBy(ZOOM_STEP),
    "=": () => zoomBy(ZOOM_STEP),
    "-": () => zoomBy(1 / ZOOM_STEP),
    0: () => zoomBy(1 / camera.zoom),
    f: () => fitChart(),
  }[key.toLowerCase()];
}

export function listenToKeys() {
  /** @type {(event: KeyboardEvent) => void} */
  const press = (event) => {
    const isOurs = event.target === document.body || ui.root.contains(/** @type {Node} */ (event.target));
    if (!isOurs || event.ctrlKey || event.metaKey || event.altKey) return;
    const action = (event.target === ui.viewport && actionInPicture(event)) || actionAnywhere(event);
    if (!action) return;
    event.preventDefault();
    action();
  };
  document.addEventListener("keydown", press, { signal: ui.signal });
}
