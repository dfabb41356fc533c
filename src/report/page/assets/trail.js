// Where one is: the graphs around the one that is shown, and the open modules around the middle of the window.

import { overlaps, visibleBox } from "./camera.js";
import { button, fill, having, make } from "./dom.js";
import { data, enclosing, index } from "./model.js";
import { goTo, openGraph } from "./navigate.js";
import { isSkipped } from "./sizes.js";
import { on, state, ui } from "./state.js";

/** The way from the main graph to the one that is shown.
 * @type {() => HTMLElement} */
export function buildTrail() {
  const trail = having(make("nav", "steps"), { id: "trail", "aria-label": "Enclosing graphs" });
  on(["chart"], () => {
    const graphs = enclosing(state.graph).reverse();
    const steps = graphs.map((graph, at) => {
      const { name, parent } = data.graphs[graph];
      const text = parent === undefined ? name : `${name} of ${data.nodes[parent].name}`;
      if (graph === state.graph) return having(make("b", "", text), { "aria-current": "location" });
      const leave = () => [openGraph(graph, { node: data.graphs[graphs[at + 1]].parent }), ui.viewport.focus()];
      return button("link", leave, text);
    });
    trail.hidden = state.graph === index.main;
    fill(trail, steps, isSkipped(state.graph) && make("span", "pill", "does not run at these sizes"));
  });
  return trail;
}

/** Names the modules whose headings have left the window.
 * @type {() => HTMLElement} */
export function buildWhereabouts() {
  const steps = having(make("nav", "steps floating"), { id: "whereabouts", "aria-label": "Enclosing modules" });
  /** @type {Unit | undefined} */
  let shown;
  on(["camera"], () => {
    const { x, y, width, height } = visibleBox();
    const middle = { x: x + width / 2, y: y + height / 2, width: 0, height: 0 };
    const around = state.chart.frames.filter((frame) => frame.children && frame.y < y && overlaps(frame, middle));
    steps.hidden = around.length === 0;
    if (around.at(-1)?.unit === shown) return;
    shown = around.at(-1)?.unit;
    fill(
      steps,
      around.map(({ unit }) => button("link", () => [ui.viewport.focus(), goTo(unit, "step")], unit.name)),
    );
  });
  return steps;
}
