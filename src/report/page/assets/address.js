// Keeps the graph, the selection and the settings in the address, for reload, Back and a link that is sent.
// `#node=/up/Concat&size.height=40`. Names that the model does not have are ignored.

import { data, index } from "./model.js";
import { graphWith, groupNamed, named } from "./names.js";
import { applySizes, openAround, openGraph, select, showArithmetic, targetOf, toggle } from "./navigate.js";
import { on, state, ui } from "./state.js";

/** The settings are the typed sizes and the host's choices. */
const [SIZE_PREFIX, CHOICE_PREFIX] = ["size.", "to."];

/** @type {(prefix: string, texts: Map<string, string>) => Record<string, string | undefined>} */
const prefixed = (prefix, texts) =>
  Object.fromEntries([...texts].map(([key, text]) => [prefix + key, text || undefined]));

/** @type {(prefix: string, fields: URLSearchParams) => Map<string, string>} */
const unprefixed = (prefix, fields) =>
  new Map([...fields].filter(([key]) => key.startsWith(prefix)).map(([key, text]) => [key.slice(prefix.length), text]));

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
    // A tensor is also seen under a closed module, or as an output.
    in: value === undefined ? undefined : state.unit?.kind === "output" ? "output" : state.unit?.key,
    symbol,
    module: group,
    open: state.open.has(group) ? 1 : undefined,
    arithmetic: state.arithmetic ? 1 : undefined,
    ...prefixed(SIZE_PREFIX, state.typed),
    ...prefixed(CHOICE_PREFIX, state.choices),
  };
  const given = Object.entries(fields).filter(([, text]) => text !== undefined);
  return `#${new URLSearchParams(given.map(([key, text]) => [key, String(text)]))}`.replaceAll("%2F", "/");
}

/** The unit in which a tensor is seen, unless that is its node's.
 * @type {(value: number, place: string | null) => Unit | undefined} */
function unitShowing(value, place) {
  const { tree } = state;
  if (place === "output") return tree.leaves.find(({ kind, id }) => kind === "output" && id === value);
  return tree.groups.get(place) ?? (index.graphOfValue[value] === state.graph ? undefined : tree.givers.get(value));
}

/** @type {(fields: URLSearchParams) => void} */
function readPlace(fields) {
  /** @type {(key: string) => number | undefined} */
  const whole = (key) => (/^\d+$/.test(fields.get(key)) ? Number(fields.get(key)) : undefined);
  const kind = fields.has("node") ? "node" : "tensor";
  const graph = data.graphs[whole("graph")] ? whole("graph") : (graphWith(kind, fields.get(kind)) ?? index.main);
  if (graph !== state.graph) openGraph(graph, null, null);
  showArithmetic(fields.has("arithmetic"), null);
  const home = data.graphs[whole("from")] ? whole("from") : graph;
  const node = named("node", home, fields.get("node"))[whole("nth") ?? 0];
  const [value] = named("tensor", home, fields.get("tensor"));
  const group = groupNamed(fields.get("module"));
  const targets = [
    node !== undefined && { node },
    value !== undefined && { value, axis: whole("axis") },
    index.symbols.has(fields.get("symbol")) && { symbol: fields.get("symbol") },
    group && targetOf(group),
  ];
  /** @type {Target | null} */
  const target = targets.find(Boolean) || null;
  const unit = target?.value === undefined ? undefined : openAround(unitShowing(value, fields.get("in")));
  select(target, { notice: null, unit, keepsZoom: false });
  if (target?.group !== undefined && fields.has("open") && !state.open.has(group.key)) toggle(group);
}

/** The entries of the history that the viewer has shown are marked, which tells Back from a new link.
 * @type {(how: "pushState" | "replaceState", address?: string) => void} */
const record = (how, address) => history[how]({ ...history.state, isVisited: true }, "", address);

/** Shows what the address names. */
export function readAddress() {
  const fields = new URLSearchParams(location.hash.slice(1));
  [state.typed, state.choices] = [unprefixed(SIZE_PREFIX, fields), unprefixed(CHOICE_PREFIX, fields)];
  applySizes();
  readPlace(fields);
  record("replaceState");
}

export function keepAddress() {
  const replace = () => record("replaceState", writeAddress());
  let timer = 0;
  on(["step"], () => writeAddress() !== (location.hash || "#") && record("pushState", writeAddress()));
  // Browsers limit how often the address may change, and a key that is held down would pass that.
  on(["nudge"], () => {
    if (timer === 0) replace();
    clearTimeout(timer);
    timer = setTimeout(() => {
      timer = 0;
      if (!ui.signal.aborted) replace();
    }, 60);
  });
  // Back and Forward move the selection, and leave the settings as they are now.
  const follow = () => {
    if (!history.state?.isVisited) return readAddress();
    readPlace(new URLSearchParams(location.hash.slice(1)));
    return replace();
  };
  addEventListener("popstate", follow, { signal: ui.signal });
}
