// The frame of the page: the header, the tabs of the sidebar, the trail and the tools over the picture.

import { camera, fitChart, zoomBy } from "./camera.js";
import { button, fill, having, make, namedButton } from "./dom.js";
import { ZOOM_STEP } from "./keys.js";
import { buildMinimap } from "./minimap.js";
import { data, operatorOf } from "./model.js";
import { MOST_OPENED, select, showArithmetic, toggleAll } from "./navigate.js";
import { buildOutline } from "./outline.js";
import { buildSearch } from "./search.js";
import { buildSizesTab } from "./sidebar.js";
import { on, state, ui } from "./state.js";
import { buildTrail, buildWhereabouts } from "./trail.js";
import { summary } from "./verdict.js";

/** @type {() => HTMLElement} */
function buildSidebar() {
  const [outline, drawOutline] = buildOutline();
  const panes = [buildSizesTab(), make("div", "", outline)];
  /** @type {(shown: number) => void} */
  const show = (shown) => {
    for (const [at, pane] of panes.entries())
      [pane.hidden, tabs[at].ariaPressed] = [at !== shown, String(at === shown)];
    drawOutline();
  };
  const tabs = ["Sizes", "Outline"].map((name, at) => button("", () => show(at), name));
  show(0);
  return having(make("aside", "", make("div", "tabs", tabs), panes), {
    id: "sidebar",
    "aria-label": "Sizes and outline",
  });
}

/** @type {() => HTMLElement} */
function buildTools() {
  const actual = namedButton("zoom", "Actual size (0)", () => zoomBy(1 / camera.zoom), "");
  const [fold, unfold] = [
    button("", () => toggleAll(false), "Fold all"),
    button("", () => toggleAll(true), "Open all"),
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
    fill(text, "Shape arithmetic", make("span", "amount", ` (${length.toLocaleString("en")})`));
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

/** @type {(actions: Node[]) => void} */
export function buildShell(actions) {
  const help = "Graph. Arrow keys move between boxes, Enter opens one, and Tab goes on to its details.";
  ui.viewport = having(make("div"), { id: "viewport", tabindex: 0, role: "application", "aria-label": help });
  ui.panel = having(make("aside"), { id: "panel", tabindex: -1, "aria-label": "Selection", hidden: "" });
  const sidebar = buildSidebar();
  const toggleSidebar = () => {
    // On a phone the panel lies over the sidebar.
    if (!sidebar.hidden && sidebar.offsetHeight === 0) select(null);
    else sidebar.hidden = !sidebar.hidden;
    menu.ariaExpanded = String(!sidebar.hidden);
  };
  const menu = having(namedButton("menu", "Sidebar", toggleSidebar, make("span")), {
    "aria-controls": "sidebar",
    "aria-expanded": true,
  });
  const header = make(
    "header",
    "",
    button("skip", () => ui.viewport.focus(), "Skip to the graph"),
    menu,
    make("h1", "", data.title),
    having(make("div", "", summary()), { id: "summary", title: "What onnx-shapes check says of the model" }),
    buildSearch(),
    having(make("div", "", actions), { id: "actions" }),
  );
  ui.minimap = buildMinimap();
  const stage = make("div", "stage", buildWhereabouts(), ui.viewport, ui.minimap);
  fill(ui.root, header, sidebar, make("main", "", buildTools(), buildTrail(), stage), ui.panel);
}
