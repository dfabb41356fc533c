// Which part of the chart is in the window. It never leaves the graph for empty canvas.

import { heightWithLabels } from "./geometry.js";
import { SMALL_GRAPH } from "./repeats.js";
import { announce, on, selectedFrame, state, ui } from "./state.js";

/** A point of the chart is at `x + zoom * its x` in the window, while that is `width` wide. */
export const camera = { x: 0, y: 0, zoom: 1, width: 0 };

export const READABLE_ZOOM = 0.7;
/** Text this small is worth it only to see a whole model. */
export const CRAMPED_ZOOM = 0.6;
/** A narrow window is a phone's, whose pixels are smaller. */
const [NARROW_WINDOW, NARROW_ZOOM] = [700, 0.8];
const GREATEST_ZOOM = 3;
const MARGIN = 24;
/** The names of the enclosing modules lie over the top of the window. */
const TOP_MARGIN = 48;

/** @type {(value: number, least: number, greatest: number) => number} */
const clamp = (value, least, greatest) => Math.max(least, Math.min(greatest, value));

/** @type {() => [number, number]} */
export const windowSize = () => [Math.max(1, ui.viewport.clientWidth), Math.max(1, ui.viewport.clientHeight)];

/** Keeps the middle in the middle after the panel or the sidebar has changed the width of the window. */
function recentre() {
  const [width] = windowSize();
  [camera.x, camera.width] = [camera.x + (width - camera.width) / 2, width];
}

/** The part of the chart that is in the window.
 * @type {() => Box} */
export function visibleBox() {
  const [[width, height], { x, y, zoom }] = [windowSize(), camera];
  return { x: -x / zoom, y: -y / zoom, width: width / zoom, height: height / zoom };
}

/** @type {(a: Box, b: Box) => boolean} */
export const overlaps = (a, b) =>
  a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

/** @type {(box: {width: number, height: number}) => number} */
export function zoomToFit(box) {
  const [width, height] = windowSize().map((length) => Math.max(length / 2, length - 2 * MARGIN));
  return Math.min(1, width / box.width, height / box.height);
}

/** Keeps the chart in the window, and then a box of the rows that are in it. */
function confine() {
  const [[width, height], { chart }, { zoom }] = [windowSize(), state, camera];
  /** @type {(start: number, length: number, room: number) => number} */
  const within = (start, length, room) =>
    clamp(start, Math.min(0, 0.7 * room - length), Math.max(0.3 * room, room - length));
  [camera.x, camera.y] = [within(camera.x, chart.width * zoom, width), within(camera.y, chart.height * zoom, height)];
  const seen = visibleBox();
  let shift = Infinity;
  for (const frame of chart.frames) {
    if (frame.children || frame.y + frame.height < seen.y || frame.y > seen.y + seen.height) continue;
    const kept = Math.min(frame.width, seen.width / 2);
    const needed = clamp(0, seen.x + kept - frame.x - frame.width, seen.x + seen.width - kept - frame.x);
    if (Math.abs(needed) < Math.abs(shift)) shift = needed;
  }
  if (Number.isFinite(shift)) camera.x += shift * zoom;
  announce("camera");
}

/** @type {(x: number, y: number) => void} */
export function panBy(x, y) {
  [camera.x, camera.y] = [camera.x + x, camera.y + y];
  confine();
}

/** @type {(x: number, y: number) => void} */
export function centreOn(x, y) {
  const [width, height] = windowSize();
  panBy(width / 2 - x * camera.zoom - camera.x, height / 2 - y * camera.zoom - camera.y);
}

/** Zooms about a point of the window.
 * @type {(zoom: number, x: number, y: number) => void} */
export function zoomAbout(zoom, x, y) {
  const factor = clamp(zoom, Math.min(0.25, zoomToFit(state.chart)), GREATEST_ZOOM) / camera.zoom;
  camera.zoom *= factor;
  panBy((x - camera.x) * (1 - factor), (y - camera.y) * (1 - factor));
}

/** Moves as little as brings a frame into the window. Of one that is too high, that is the top.
 * @type {(frame: Frame | undefined) => void} */
export function keepInView(frame) {
  recentre();
  if (!frame) return confine();
  const [[width, height], { x, y, zoom }] = [windowSize(), camera];
  const [left, top, wide, high] = [
    x + frame.x * zoom,
    y + frame.y * zoom,
    frame.width * zoom,
    heightWithLabels(frame) * zoom,
  ];
  const leftWanted = wide > width - 2 * MARGIN ? (width - wide) / 2 : clamp(left, MARGIN, width - MARGIN - wide);
  const floor = leftWanted + wide > ui.minimap.offsetLeft && !frame.children ? ui.minimap.offsetTop : height - MARGIN;
  const topWanted = clamp(top, frame.depth > 2 ? TOP_MARGIN : MARGIN, floor - high);
  return panBy(leftWanted - left, topWanted - top);
}

/** Shows a frame at a size that can be read, in the middle unless it was in view.
 * @type {(frame: Frame | undefined) => void} */
export function bringUp(frame) {
  recentre();
  if (frame && (camera.zoom < READABLE_ZOOM || !overlaps(frame, visibleBox()))) {
    camera.zoom = Math.max(camera.zoom, READABLE_ZOOM, zoomToFit(frame));
    centreOn(frame.x + frame.width / 2, frame.y + frame.height / 2);
  }
  keepInView(frame);
}

/** Zooms about the point, or else about the selection or the middle. The selection stays in view.
 * @type {(factor: number, point?: number[]) => void} */
export function zoomBy(factor, point) {
  const frame = selectedFrame();
  const isKept = frame && (!point || overlaps(frame, visibleBox()));
  const own = frame && [camera.x + (frame.x + frame.width / 2) * camera.zoom, camera.y + frame.y * camera.zoom];
  const [x, y] = point ?? own ?? windowSize().map((length) => length / 2);
  zoomAbout(camera.zoom * factor, x, y);
  if (isKept) keepInView(frame);
}

/** Shows the whole chart, however small that makes it. */
export function fitChart() {
  const { chart } = state;
  recentre();
  camera.zoom = zoomToFit(chart);
  centreOn(chart.width / 2, chart.height / 2);
}

/** Shows the whole chart if it can be read so, and else its top. */
export function showOverview() {
  const { chart, tree } = state;
  const onDesk = tree.nodes.size > SMALL_GRAPH ? CRAMPED_ZOOM : READABLE_ZOOM;
  const least = innerWidth < NARROW_WINDOW ? NARROW_ZOOM : onDesk;
  if (zoomToFit(chart) >= least) return fitChart();
  recentre();
  const across = zoomToFit({ width: chart.width, height: 1 });
  camera.zoom = Math.max(least, READABLE_ZOOM, across);
  const first = chart.frames.find(({ unit, children }) => !children && unit.leaves.length > 0);
  const x = first && across < camera.zoom ? first.x + first.width / 2 : chart.width / 2;
  return centreOn(x, Math.min(chart.height / 2, (windowSize()[1] / 2 - MARGIN) / camera.zoom));
}

/** @type {() => boolean} */
export function isWhollySeen() {
  const { x, y, width, height } = visibleBox();
  return x <= 0 && y <= 0 && x + width >= state.chart.width && y + height >= state.chart.height;
}

/** Keeps the selection in view when the viewport changes, and an overview whole when the browser's window does. */
export function followWindow() {
  let [wasWhole, outer] = [isWhollySeen(), `${innerWidth} ${innerHeight}`];
  const observer = new ResizeObserver(() => {
    const isResized = outer !== `${innerWidth} ${innerHeight}`;
    outer = `${innerWidth} ${innerHeight}`;
    if (isResized && wasWhole && !state.selection) showOverview();
    else keepInView(selectedFrame());
  });
  observer.observe(ui.viewport);
  ui.signal.addEventListener("abort", () => observer.disconnect());
  on(["camera"], () => {
    wasWhole = isWhollySeen();
  });
}
