// Draws wires and bare boxes on a canvas, for the picture and for the minimap.

import { overlaps } from "./camera.js";
import { familyOf } from "./content.js";
import { ui } from "./state.js";

const ARROW = 6;

/** Sizes a canvas for the screen's density, and clears it.
 * @type {(canvas: HTMLCanvasElement, width: number, height: number) => CanvasRenderingContext2D} */
export function blank(canvas, width, height) {
  [canvas.width, canvas.height] = [Math.round(width * devicePixelRatio), Math.round(height * devicePixelRatio)];
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  return pen;
}

/** The colours of the style sheet, by name.
 * @type {() => (name: string) => string} */
export function palette() {
  const [style, colours] = [getComputedStyle(ui.root), new Map()];
  return (name) =>
    colours.get(name) ??
    colours.set(name, style.getPropertyValue(`--${name}`) || style.getPropertyValue("--wire")).get(name);
}

/** @type {(pen: CanvasRenderingContext2D, wires: Wire[], colour: string, width: number) => void} */
export function paintWires(pen, wires, colour, width) {
  Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "round", lineCap: "round" });
  pen.beginPath();
  for (const { to, x1, y1, bend, x2, y2 } of wires) {
    const hasArrow = to && !to.children;
    const end = hasArrow ? y2 - ARROW : y2;
    pen.moveTo(x1, y1);
    pen.lineTo(x1, bend);
    pen.bezierCurveTo(x1, (bend + end) / 2, x2, (bend + end) / 2, x2, end);
    if (!hasArrow) continue;
    pen.lineTo(x2, y2 - 1);
    pen.moveTo(x2 - 3.5, y2 - ARROW);
    pen.lineTo(x2, y2 - 1);
    pen.lineTo(x2 + 3.5, y2 - ARROW);
  }
  pen.stroke();
}

/** The grounds of open frames alternate, so that they do not darken with depth.
 * @type {(frame: Frame) => string} */
export const groundOf = (frame) => (frame.depth % 2 === 0 ? "frame" : "canvas");

/** Frames without text. `scale` is the pixels to a unit of the chart, across and down. A fault is never too small to see.
 * @type {(pen: CanvasRenderingContext2D, frames: Frame[], seen: Box, scale: number[]) => void} */
export function paintFrames(pen, frames, seen, [across, down]) {
  const colour = palette();
  const shown = frames.filter((frame) => overlaps(frame, seen));
  /** @type {(frame: Frame, name: string, alpha: number, least: number) => void} */
  const paint = ({ x, y, width, height }, name, alpha, least) => {
    Object.assign(pen, { fillStyle: colour(name), globalAlpha: alpha });
    pen.fillRect(x, y, Math.max(width, least / across), Math.max(height, least / down));
  };
  for (const frame of shown) paint(frame, familyOf(frame.unit), frame.children ? 0.05 : 0.75, 1);
  for (const frame of shown) if (frame.mark?.badge) paint(frame, frame.mark.kind, 1, 4);
}
