// The frame of the page: the header, the sidebar, the trail and the tools over the picture.

import { camera, fitChart, zoomBy } from "./camera.js";
import { button, fill, having, make, namedButton } from "./dom.js";
import { ZOOM_STEP } from "./keys.js";
import { buildMinimap } from "./minimap.js";
import { data, operatorOf } from "./model.js";
import { MOST_OPENED, showArithmetic, toggleAll } from "./navigate.js";
import { buildSearch } from "./search.js";
import { on, state, ui } from "./state.js";
import { buildSummary } from "./summary.js";
import { buildSidebar } from "./tabs.js";
import { buildTrail, buildWhereabouts } from "./trail.js";

/** @type {() => HTMLElement} */
function buildTools() {
  const actual = namedButton("zoom", "Actual size (0)", () => zoomBy(1 / camera.zoom), "");
  const [fold, unfold] = [
    button("", () => toggleAll(false), "Fold", make("span", "amount", " all")),
    button("", () => toggleAll(true), "Open", make("span", "amount", " all")),
  ];
  const [checkbox, text] = [
    having(make("input"), { id: "unfold", type: "checkbox", autocomplete: "off" }),
    make("span"),
  ];
  const groups = make("div", "floating", fold, unfold);
  const arithmetic = make("label", "floating", checkbox, text);
  checkbox.addEventListener("change", () => showArithmetic(checkbox.checked));
  on(["camera"], () => fill(actual, `${Number((100 * camera.zoom).toPrecision(camera.zoom < 0.995 ? 2 : 3))}%`));
  on(["chart"], () => {
    const { length } = data.graphs[state.graph].nodes.filter((node) => operatorOf(node).role === "arithmetic");
    fill(
      text,
      make("span", "amount", "Shape "),
      "arithmetic",
      make("span", "amount", ` (${length.toLocaleString("en")})`),
    );
    [checkbox.checked, arithmetic.hidden] = [state.arithmetic, length === 0];
    [groups.hidden, unfold.hidden] = [state.tree.groups.size === 0, state.tree.nodes.size > MOST_OPENED];
  });
  const zoom = [
    namedButton("", "Zoom out (-)", () => zoomBy(1 / ZOOM_STEP), "−"),
    actual,
    namedButton("", "Zoom in (+)", () => zoomBy(ZOOM_STEP), "+"),
    having(
      button("", () => fitChart(), "Fit"),
      { title: "Fit the graph to the window (F)" },
    ),
  ];
  return having(make("div", "", make("div", "floating", zoom), groups, arithmetic), {
    id: "tools",
    role: "group",
    "aria-label": "View",
  });
}

/** @type {(actions: Node[], tabs: Tab[]) => void} */
export function buildShell(actions, tabs) {
  const help = "Graph. Arrow keys move between boxes, Enter opens one, and Tab goes on to its details.";
  ui.viewport = having(make("div"), { id: "viewport", tabindex: 0, role: "application", "aria-label": help });
  ui.panel = having(make("aside"), { id: "panel", tabindex: -1, "aria-label": "Selection", hidden: "" });
  const [sidebar, menu] = buildSidebar(tabs);
  const header = make(
    "header",
    "",
    button("skip", () => ui.viewport.focus(), "Skip to the graph"),
    menu,
    having(make("h1", "", data.title), { title: data.title }),
    buildSummary(),
    buildSearch(),
    having(make("div", "", actions), { id: "actions" }),
  );
  ui.minimap = buildMinimap();
  const stage = make("div", "stage", buildWhereabouts(), ui.viewport, ui.minimap);
  fill(ui.root, header, sidebar, make("main", "", buildTools(), buildTrail(), stage), ui.panel);
}
