// The data, its indexes, the state of the page, and the one way in which elements are made.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const MAIN = data.graphs.length - 1;

const state = {
  graph: MAIN,
  unfolded: false,
  /** `{node}` or `{value}`, by number. */
  selection: null,
  /** The values typed for sizes, by name. */
  sizes: new Map(),
  /** The nodes with a requirement that those break: true if every run needs it. */
  broken: new Map(),
};

function group(pairs) {
  const groups = new Map();
  for (const [key, item] of pairs) {
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return (key) => groups.get(key) ?? [];
}

const problemsOf = group(data.diagnostics.map((problem) => [problem.node, problem]));
const needsOf = group(data.needs.map((need) => [need.node, need]));
const symbolsOf = group(data.symbols.map((symbol) => [symbol.node, symbol]));
const readersOf = group(data.nodes.flatMap((node, id) => [...new Set(node.inputs)].map((value) => [value, id])));

data.graphs.forEach((graph, id) => {
  for (const node of graph.nodes) data.nodes[node].graph = id;
  for (const value of graph.given) data.values[value].graph = id;
});
data.nodes.forEach((node, id) => {
  for (const [name, graph] of node.subgraphs ?? []) Object.assign(data.graphs[graph], { name, parent: id });
});

/** `error`, `warning`, `unknown` or `after-fault`, or nothing for a sound node. */
function markOf(id) {
  const node = data.nodes[id];
  const problems = problemsOf(id);
  if (node.state === "failed" || problems.some((problem) => problem.severity === "error")) return "error";
  if (node.state === "unknown") return "unknown";
  return problems.length > 0 ? "warning" : node.state === "after-fault" ? "after-fault" : undefined;
}

/** The node, and those whose subgraphs it is in, innermost first. */
function* withParents(node) {
  for (let id = node; id !== undefined; id = data.graphs[data.nodes[id].graph].parent) yield id;
}

/** Makes an element. A string among the children becomes a text node, and never markup. */
function make(tag, classes, ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}

function button(classes, action, ...children) {
  const element = make("button", classes, ...children);
  element.addEventListener("click", action);
  return element;
}

const nodeLink = (node) => button("link", () => select({ node }), data.nodes[node].name);
const valueLink = (value) => button("link", () => select({ value }), data.values[value].name);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const filled = (text) => resolveAll(text, state.sizes);

/** A list that shows its first items, and more on request. */
function longList(items, render, step = 20) {
  const list = make("ul");
  const extend = (start) => {
    for (const item of items.slice(start, start + step)) list.append(make("li", "", render(item)));
    const left = items.length - start - step;
    if (left <= 0) return;
    const more = make("li", "", button("link", () => {
      more.remove();
      extend(start + step);
      list.children[start + step].querySelector("button, input")?.focus();
    }, `${left.toLocaleString("en")} more…`));
    list.append(more);
  };
  extend(0);
  return list;
}

/** A heading and a list, or nothing if there are no items. */
const section = (title, items, render) =>
  items.length > 0 && make("section", "", make("h2", "", title), longList(items, render));

const isBroken = (need) => evaluate(need.condition, state.sizes) === 0n;

function needCard(need, ...rest) {
  const value = evaluate(need.condition, state.sizes);
  const verdict = value === undefined ? "open" : value ? "holds" : need.certain ? "broken" : "risky";
  const word = { open: "", holds: "holds", broken: "broken", risky: "may break" }[verdict];
  return make("div", `card need ${verdict}`,
    word && make("span", "verdict", word),
    make("code", "", need.condition),
    value === 0n && make("code", "muted", substitute(need.condition, state.sizes)),
    !need.certain && make("span", "muted", "only if data takes this branch or loop"),
    ...rest);
}

const problemCard = (problem, ...rest) =>
  make("div", `card ${problem.severity}`,
    make("b", "", `${problem.severity}[${problem.code}]`), make("span", "", problem.message), ...rest);
