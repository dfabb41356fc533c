// The whole chart in a corner, with the part that is in the window. A press or a drag goes there.

import { centreOn, visibleBox } from "./camera.js";
import { having, make } from "./dom.js";
import { blank, paintFrames } from "./paint.js";
import { on, selectedFrame, state } from "./state.js";

const [MAP_WIDTH, MAP_HEIGHT] = [112, 152];

/** @type {(element: HTMLElement, box: Box) => void} */
function cover(element, { x, y, width, height }) {
  const { chart } = state;
  /** @type {(length: number, whole: number) => string} */
  const share = (length, whole) => `${100 * Math.max(0, Math.min(1, length / whole))}%`;
  const [right, bottom] = [chart.width - x - width, chart.height - y - height];
  element.style.inset = `${share(y, chart.height)} ${share(right, chart.width)} ${share(bottom, chart.height)} ${share(x, chart.width)}`;
}

/** The keys and the outline reach all that it does, so screen readers pass it by.
 * @type {() => HTMLElement} */
export function buildMinimap() {
  const [canvas, lens, spot] = [make("canvas"), make("div", "lens"), make("div", "spot")];
  const map = make("div", "", canvas, lens, spot);
  /** @type {(event: PointerEvent) => void} */
  const follow = (event) => {
    if (event.buttons !== 1) return;
    map.setPointerCapture(event.pointerId);
    const { left, top, width, height } = map.getBoundingClientRect();
    centreOn(
      ((event.clientX - left) / width) * state.chart.width,
      ((event.clientY - top) / height) * state.chart.height,
    );
  };
  map.addEventListener("pointerdown", follow);
  map.addEventListener("pointermove", follow);
  on(["chart"], () => {
    const { width, height, frames } = state.chart;
    // A deep graph is far higher than wide, so the two directions have scales of their own.
    const scale = [MAP_WIDTH / width, MAP_HEIGHT / height];
    const pen = blank(canvas, MAP_WIDTH, MAP_HEIGHT);
    pen.scale(scale[0], scale[1]);
    paintFrames(pen, frames, { x: 0, y: 0, width, height }, scale);
  });
  on(["camera"], () => {
    cover(lens, visibleBox());
    spot.hidden = !selectedFrame();
    if (!spot.hidden) cover(spot, selectedFrame());
  });
  return having(make("div", "floating", map), { id: "minimap", "aria-hidden": true });
}
