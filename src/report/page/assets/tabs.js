// The sidebar and its tabs. On a phone it is a sheet below the picture, and the panel is one more of its tabs.

import { button, having, make, namedButton } from "./dom.js";
import { buildOutline } from "./outline.js";
import { buildSizesTab } from "./sidebar.js";
import { on, state, ui } from "./state.js";

/** Makes the button that lets the sheet take the picture's room.
 * @type {() => HTMLElement} */
function buildGrip() {
  /** @type {(isTall: boolean) => void} */
  const resize = (isTall) => {
    grip.ariaPressed = String(ui.root.classList.toggle("tall", isTall));
  };
  const grip = namedButton("grip", "Enlarge the sheet", () => resize(grip.ariaPressed === "false"), make("span"));
  resize(false);
  on(["step"], () => resize(false));
  return grip;
}

/** Gives the sidebar, and the button that hides it. `first` are the host's tabs.
 * @type {(first: Tab[]) => HTMLElement[]} */
export function buildSidebar(first) {
  const [outline, drawOutline] = buildOutline();
  /** @type {Tab[]} */
  const all = [...first, ["Sizes", buildSizesTab], ["Outline", () => make("div", "", outline)]];
  const panes = all.map(([, build]) => build());
  const tabs = all.map(([name], at) => button("", () => show(at), name));
  const details = button("details", () => showDetails(true), "Details");
  const sidebar = having(make("aside", "", make("div", "tabs", tabs, details, buildGrip()), panes), {
    id: "sidebar",
    "aria-label": all.map(([name]) => name).join(", "),
  });
  const menu = namedButton("menu", "Sidebar", () => reveal(Boolean(sidebar.hidden)), make("span"));

  /** @type {(isShown: boolean) => void} */
  function reveal(isShown) {
    [sidebar.hidden, menu.ariaExpanded] = [!isShown, String(isShown)];
  }
  /** @type {(isShown: boolean) => void} */
  function showDetails(isShown) {
    details.ariaPressed = String(ui.root.classList.toggle("detailed", isShown));
  }
  /** @type {(shown: number) => void} */
  function show(shown) {
    for (const [at, pane] of panes.entries())
      [pane.hidden, tabs[at].ariaPressed] = [at !== shown, String(at === shown)];
    showDetails(false);
    sidebar.scrollTo(0, 0);
    drawOutline();
  }

  /** @type {Target | null} */
  let selected = null;
  on(["selection"], () => {
    // What is selected from the sidebar leaves it in place, and with it the keyboard's focus.
    if (state.selection !== selected)
      showDetails(state.selection !== null && !sidebar.contains(document.activeElement));
    selected = state.selection;
    details.hidden = !selected;
  });
  ui.showInSidebar = (part) => {
    reveal(true);
    show(part ? panes.findIndex((pane) => pane.contains(part)) : 0);
    part?.focus({ preventScroll: true });
    part?.scrollIntoView();
  };
  ui.showInSidebar();
  return [sidebar, having(menu, { "aria-controls": "sidebar" })];
}
