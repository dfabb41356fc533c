// Keeps the graph, the selection and the typed sizes in the address, for reload, Back and a link that is sent.
// `#node=/up/Concat&size.height=40`. Names that the model does not have are ignored.

import { data, index, present } from "./model.js";
import { applySizes, openGraph, select, showArithmetic } from "./navigate.js";
import { on, state, ui } from "./state.js";

const SIZE_PREFIX = "size.";

/** Those of a graph that have a name. Nodes may share one.
 * @type {(kind: "node" | "tensor", graph: number, name: string | null) => number[]} */
function named(kind, graph, name) {
  const { nodes, given } = data.graphs[graph];
  if (name === null) return [];
  if (kind === "node") return nodes.filter((node) => data.nodes[node].name === name);
  const values = [...given, ...nodes.flatMap((node) => present(data.nodes[node].outputs))];
  return values.filter((value) => data.values[value].name === name);
}

/** @type {() => string} */
function writeAddress() {
  const { node, value, axis, symbol, group } = state.selection ?? {};
  const home = index.graphOfNode[node] ?? index.graphOfValue[value] ?? state.graph;
  const nth = node === undefined ? 0 : named("node", home, data.nodes[node].name).indexOf(node);
  const fields = {
    graph: state.graph === index.main ? undefined : state.graph,
    // A weight from outside is seen in the subgraph that reads it.
    from: home === state.graph ? undefined : home,
    node: data.nodes[node]?.name,
    nth: nth > 0 ? nth : undefined,
    tensor: data.values[value]?.name,
    axis,
    symbol,
    module: group,
    arithmetic: state.arithmetic ? 1 : undefined,
    ...Object.fromEntries([...state.typed].map(([name, text]) => [SIZE_PREFIX + name, text || undefined])),
  };
  const given = Object.entries(fields).filter(([, text]) => text !== undefined);
  return `#${new URLSearchParams(given.map(([key, text]) => [key, String(text)]))}`.replaceAll("%2F", "/");
}

/** Shows what the address names. */
export function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  /** @type {(key: string) => number | undefined} */
  const whole = (key) => (/^\d+$/.test(fields.get(key)) ? Number(fields.get(key)) : undefined);
  const sizes = [...fields].filter(([key]) => key.startsWith(SIZE_PREFIX));
  state.typed = new Map(sizes.map(([key, text]) => [key.slice(SIZE_PREFIX.length), text]));
  applySizes();
  const graph = data.graphs[whole("graph")] ? whole("graph") : index.main;
  if (graph !== state.graph) openGraph(graph, null, null);
  showArithmetic(fields.has("arithmetic"), null);
  const home = data.graphs[whole("from")] ? whole("from") : graph;
  const node = named("node", home, fields.get("node"))[whole("nth") ?? 0];
  const [value] = named("tensor", home, fields.get("tensor"));
  const targets = [
    node !== undefined && { node },
    value !== undefined && { value, axis: whole("axis") },
    index.symbols.has(fields.get("symbol")) && { symbol: fields.get("symbol") },
    state.tree.groups.has(fields.get("module")) && { group: fields.get("module") },
  ];
  select(targets.find(Boolean) || null, {
    notice: null,
    unit: home === graph ? undefined : state.tree.givers.get(value),
  });
}

export function keepAddress() {
  on(["step"], () => writeAddress() !== (location.hash || "#") && history.pushState(null, "", writeAddress()));
  let timer = 0;
  // Browsers limit how often the address may change, and a key that is held down would pass that.
  on(["nudge"], () => {
    const write = () => history.replaceState(null, "", writeAddress());
    if (timer === 0) write();
    clearTimeout(timer);
    timer = setTimeout(() => {
      timer = 0;
      if (!ui.signal.aborted) write();
    }, 60);
  });
  addEventListener("popstate", readAddress, { signal: ui.signal });
}
