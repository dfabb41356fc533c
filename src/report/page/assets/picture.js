// The graph in the window. Only the boxes near it are in the document, so the size of the chart does not matter.

import { camera, overlaps, visibleBox, windowSize } from "./camera.js";
import { familyOf } from "./content.js";
import { count, having, make } from "./dom.js";
import { heightWithLabels, LABEL_GAP } from "./geometry.js";
import { data, operatorOf } from "./model.js";
import { blank, groundOf, paintFrames, paintWires, palette } from "./paint.js";
import { shownType, typeText } from "./sizes.js";
import { on, selectedFrame, state, ui } from "./state.js";

/** More boxes than this in the window are too small to read, and are painted without text. */
const MOST_BOXES = 700;
/** Labels may be wider than their box. */
const NEARBY = 300;

/** What a screen reader says of a unit.
 * @type {(unit: Unit, mark?: Mark) => string} */
export function spokenName(unit, mark) {
  const what = unit.kind === "node" ? operatorOf(unit.id).op : unit.kind === "outer" ? "from outside" : unit.kind;
  const values = unit.kind === "output" ? unit.reads : (unit.gives ?? []).slice(0, 3);
  const about = unit.children ? [count(unit.leaves.length, "node")] : values.map((value) => typeText(shownType(value)));
  return [`${what} ${unit.name}`, unit.times && `${unit.times} times`, ...about, mark?.badge]
    .filter(Boolean)
    .join(", ");
}

/** @type {(outlet: Outlet) => HTMLElement} */
function labelElement({ frame, value, label, offset }) {
  /** @type {(piece: Label["lines"][0][0]) => Child} */
  const piece = ({ text, axis }) =>
    axis === undefined ? text : having(make("span", "axis", text), { "data-axis": axis });
  const element = make(
    "div",
    `label ${label.tone}`,
    label.lines.map((line) => make("div", "", line.map(piece))),
  );
  Object.assign(element.style, { left: `${frame.width / 2 + offset}px`, top: `${frame.height + LABEL_GAP}px` });
  return having(element, { "data-value": value, title: data.values[value].name });
}

/** @type {(line: Line) => HTMLElement} */
function lineElement([lead, text, graph]) {
  const line = make("div", "line", make("span", "", lead), make("span", "", text));
  return graph === undefined ? line : having(line, { "data-graph": graph });
}

/** @type {(frame: Frame) => HTMLElement} */
function boxElement(frame) {
  const { unit, content, mark, children } = frame;
  const sign = unit.children && make("span", "sign", children ? "−" : "+");
  const element = make(
    "div",
    ["box", unit.kind, familyOf(unit), children ? "open" : "closed", mark?.kind ?? ""].join(" "),
    make(
      "div",
      "heading",
      make("b", "", sign, content.title),
      content.caption && make("span", "caption", content.caption),
    ),
    content.lines.map(lineElement),
    mark?.badge && make("span", "badge", mark.badge),
    [...frame.outlets.values()].map(labelElement),
  );
  const { x, y, width, height } = frame;
  Object.assign(element.style, {
    left: `${x}px`,
    top: `${y}px`,
    width: `${width}px`,
    height: `${height}px`,
    zIndex: frame.depth,
  });
  element.style.setProperty("--ground", `var(--${groundOf(children ? frame : frame.parent)})`);
  if (unit.children) element.ariaExpanded = String(Boolean(children));
  return having(element, {
    id: `box-${frame.at}`,
    role: "button",
    "aria-label": spokenName(unit, mark),
    title: unit.name,
    "data-at": frame.at,
  });
}

/** Whether a wire leaves the frame, or leads to it.
 * @type {(wire: Wire, frame: Frame) => boolean} */
function touches({ outlet, to, y2 }, frame) {
  if (outlet.frame === frame || to === frame) return true;
  let around = frame;
  while (around && around !== to) around = around.parent;
  return outlet.targets.has(frame) && (to ? Boolean(around) : y2 <= frame.y);
}

/** Fills the viewport, and keeps it up to date. */
export function buildPicture() {
  const [canvas, world] = [having(make("canvas"), { "aria-hidden": true }), having(make("div"), { id: "world" })];
  /** @type {Map<Frame, HTMLElement>} */
  let drawn = new Map();

  function draw() {
    const [seen, selected, { chart }, { x, y, zoom }] = [visibleBox(), selectedFrame(), state, camera];
    const near = { x: seen.x - NEARBY, y: seen.y, width: seen.width + 2 * NEARBY, height: seen.height + NEARBY / 10 };
    const frames = chart.frames.filter((frame) => overlaps({ ...frame, height: heightWithLabels(frame) }, near));
    const isFar = frames.length > MOST_BOXES;
    const wanted = new Set([...(isFar ? [] : frames), ...(selected ? [selected] : [])]);
    for (const [frame, element] of drawn) if (!wanted.has(frame)) element.remove();
    drawn = new Map([...wanted].map((frame) => [frame, drawn.get(frame) ?? world.appendChild(boxElement(frame))]));
    for (const [frame, element] of drawn) element.classList.toggle("selected", frame === selected);
    if (selected) ui.viewport.setAttribute("aria-activedescendant", `box-${selected.at}`);
    else ui.viewport.removeAttribute("aria-activedescendant");
    world.style.transform = `translate(${x}px, ${y}px) scale(${zoom})`;
    world.style.setProperty("--zoom", String(zoom));

    const [pen, colour] = [blank(canvas, ...windowSize()), palette()];
    pen.transform(zoom, 0, 0, zoom, x, y);
    for (const frame of isFar ? [] : frames.filter(({ children }) => children)) {
      pen.fillStyle = colour(groundOf(frame));
      pen.beginPath();
      pen.roundRect(frame.x, frame.y, frame.width, frame.height, 10);
      pen.fill();
    }
    const wires = chart.wires.filter(({ y1, y2 }) => y2 > seen.y && y1 < seen.y + seen.height);
    if (isFar) paintFrames(pen, frames, near, [zoom, zoom]);
    else paintWires(pen, wires, colour("wire"), Math.max(1.2, 0.5 / zoom));
    if (selected)
      paintWires(
        pen,
        wires.filter((wire) => touches(wire, selected)),
        colour("accent"),
        Math.max(2, 1 / zoom),
      );
  }

  ui.viewport.append(canvas, world);
  on(["camera"], draw);
}
