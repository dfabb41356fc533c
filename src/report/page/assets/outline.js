// The second tab of the sidebar: the modules and nodes of the graph as a tree, which follows the selection.

import { familyOf } from "./content.js";
import { fill, having, make } from "./dom.js";
import { markOf } from "./marks.js";
import { operatorOf } from "./model.js";
import { goTo } from "./navigate.js";
import { spokenName } from "./picture.js";
import { on, state } from "./state.js";
import { groupsAround } from "./tree.js";

/** @type {(unit: Unit, at: number, isOpen: boolean) => HTMLElement} */
function outlineRow(unit, at, isOpen) {
  const [mark, depth] = [markOf(unit), groupsAround(unit).length];
  const [title, caption] =
    unit.kind === "node" ? [operatorOf(unit.id).op, unit.name.split("/").slice(-2).join("/")] : [unit.name, unit.kind];
  const size = [unit.times && `×${unit.times}`, unit.leaves.length.toLocaleString("en")].filter(Boolean).join(" · ");
  const row = make(
    "li",
    `${familyOf(unit)} ${mark?.kind ?? ""}`,
    make("span", "twist", unit.children ? (isOpen ? "▾" : "▸") : "•"),
    make("b", "", title),
    mark?.badge ? make("span", "badge", mark.badge) : make("span", "muted", unit.children ? size : caption),
  );
  row.style.paddingLeft = `${12 * (depth - 1)}px`;
  if (unit.children) row.ariaExpanded = String(isOpen);
  const names = { "aria-label": spokenName(unit, mark), "aria-level": depth, "aria-selected": unit === state.unit };
  return having(row, { id: `row-${at}`, role: "treeitem", title: unit.name, "data-at": at, ...names });
}

/** The tree, and a function that draws it. It is not drawn while its tab is hidden.
 * @type {() => [HTMLElement, () => void]} */
export function buildOutline() {
  const tree = having(make("ul"), { id: "outline", role: "tree", tabindex: 0, "aria-label": "Outline of the graph" });
  /** @type {Set<Unit>} */
  const open = new Set();
  /** @type {Unit[]} */
  let rows = [];

  function draw() {
    if (tree.closest("[hidden]")) return;
    /** @type {(group: Unit) => Unit[]} */
    const below = (group) => group.children.flatMap((unit) => [unit, ...(open.has(unit) ? below(unit) : [])]);
    rows = below(state.tree.root);
    fill(
      tree,
      rows.map((unit, at) => outlineRow(unit, at, open.has(unit))),
    );
    const active = tree.children[rows.indexOf(state.unit)];
    if (active) having(tree, { "aria-activedescendant": active.id });
    else tree.removeAttribute("aria-activedescendant");
    active?.scrollIntoView({ block: "nearest" });
  }
  /** @type {(unit: Unit | undefined, notice?: "step" | "nudge") => void} */
  const go = (unit, notice = "nudge") => unit?.parent && goTo(unit, notice);
  /** @type {(unit: Unit | undefined) => void} */
  const twist = (unit) => {
    if (unit?.children && !open.delete(unit)) open.add(unit);
    draw();
  };

  tree.addEventListener("click", (event) => {
    const target = /** @type {HTMLElement} */ (event.target);
    const unit = rows[Number(target.closest("li")?.dataset.at)];
    if (target.matches(".twist") && unit.children) return twist(unit);
    if (unit?.children) open.add(unit);
    return go(unit, "step");
  });
  tree.addEventListener("keydown", (event) => {
    const at = rows.indexOf(state.unit);
    const unit = rows[at];
    const action = {
      ArrowDown: () => go(rows[at + 1]),
      ArrowUp: () => go(rows[Math.max(0, at - 1)]),
      ArrowRight: () => (open.has(unit) ? go(rows[at + 1]) : twist(unit)),
      ArrowLeft: () => (open.has(unit) ? twist(unit) : go(unit?.parent)),
      Enter: () => twist(unit),
      Home: () => go(rows[0]),
      End: () => go(rows.at(-1)),
    }[event.key];
    if (action) event.preventDefault();
    action?.();
  });
  on(["selection", "sizes", "outlook"], () => {
    for (const group of state.unit ? groupsAround(state.unit) : []) open.add(group);
    draw();
  });
  return [tree, draw];
}
