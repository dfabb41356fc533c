// The search field: finds sizes, modules, nodes by name or operator, and tensors, in every graph.

import { breakable } from "./cards.js";
import { fill, having, make } from "./dom.js";
import { data, operatorOf } from "./model.js";
import { select } from "./navigate.js";
import { state, ui } from "./state.js";

/** The list grows by this many as it is scrolled, so that it reaches every match and opens at once. */
const BATCH = 500;

/** @typedef {{target: Target, kind: string, name: string}} Match */

/** Whatever has all the words, in any case. Exact names and operators come first.
 * @type {(query: string) => Match[]} */
function findAll(query) {
  const words = query.split(/\s+/);
  /** @type {Match[][]} */
  const [exact, partial] = [[], []];
  /** @type {(target: Target, kind: string, name: string, isKindSearched?: boolean) => void} */
  const consider = (target, kind, name, isKindSearched = false) => {
    const texts = [name.toLowerCase(), isKindSearched ? kind.toLowerCase() : ""];
    if (texts.includes(query)) exact.push({ target, kind, name });
    else if (words.every((word) => texts.some((text) => text.includes(word)))) partial.push({ target, kind, name });
  };
  for (const { name } of data.symbols) consider({ symbol: name }, "size", name);
  for (const [key, { kind }] of state.tree.groups)
    if (kind === "module" && words.some((word) => key.slice(key.lastIndexOf("/")).toLowerCase().includes(word)))
      consider({ group: key }, kind, key);
  for (const [node, { name }] of data.nodes.entries()) consider({ node }, operatorOf(node).op, name, true);
  for (const [value, { name, origin }] of data.values.entries())
    consider({ value }, origin ?? "tensor", name, origin !== undefined);
  return exact.concat(partial);
}

/** @type {() => HTMLElement} */
export function buildSearch() {
  const field = having(make("input"), {
    id: "search",
    type: "search",
    role: "combobox",
    placeholder: "Search nodes, tensors, sizes",
    "aria-label": "Search nodes, operators, tensors, modules and sizes",
    "aria-controls": "matches",
    "aria-expanded": false,
    autocomplete: "off",
    spellcheck: false,
  });
  const total = having(make("p", "muted"), { role: "status" });
  const list = having(make("ul"), { id: "matches", role: "listbox", "aria-label": "Matches", tabindex: -1 });
  const results = having(make("div", "floating", total, list), { id: "results", hidden: "" });
  /** @type {Match[]} */
  let matches = [];
  let active = 0;

  /** @type {(at: number) => void} */
  function choose(at) {
    active = at;
    select(matches[at].target);
    ui.viewport.focus();
  }
  /** @type {(length: number) => void} */
  function growTo(length) {
    for (let at = list.childElementCount; at < Math.min(length, matches.length); at++) {
      const option = make("li", "", make("b", "", matches[at].kind), make("span", "", breakable(matches[at].name)));
      option.addEventListener("click", () => choose(at));
      list.append(
        having(option, { id: `match-${at}`, role: "option", "aria-setsize": matches.length, "aria-posinset": at + 1 }),
      );
    }
  }
  /** @type {(at: number) => void} */
  function activate(at) {
    active = Math.max(0, Math.min(matches.length - 1, at));
    growTo(active + BATCH);
    list.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    total.textContent =
      matches.length === 0 ? "Nothing matches" : `${active + 1} of ${matches.length.toLocaleString("en")}`;
    if (matches.length === 0) return;
    having(list.children[active], { "aria-selected": true }).scrollIntoView({ block: "nearest" });
    having(field, { "aria-activedescendant": `match-${active}` });
  }
  /** @type {(isOpen: boolean, at?: number) => void} */
  function showMatches(isOpen, at = 0) {
    const query = isOpen ? field.value.trim().toLowerCase() : "";
    results.hidden = query === "";
    having(field, { "aria-expanded": !results.hidden }).removeAttribute("aria-activedescendant");
    fill(list);
    if (results.hidden) return;
    matches = findAll(query);
    activate(at);
  }

  field.addEventListener("input", () => showMatches(true));
  field.addEventListener("focus", () => showMatches(true, active));
  field.addEventListener("blur", () => showMatches(false));
  field.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 10, PageUp: -10 }[event.key];
    if (results.hidden || matches.length === 0 || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (step) activate(active + step);
    else choose(active);
  });
  // A press in the list must not take the focus, or the list would close before the click.
  results.addEventListener("mousedown", (event) => event.preventDefault());
  list.addEventListener("scroll", () => {
    if (list.scrollTop + 3 * list.clientHeight > list.scrollHeight) growTo(list.childElementCount + BATCH);
  });
  ui.search = field;
  return having(make("div", "", field, results), { id: "finder", role: "search" });
}
