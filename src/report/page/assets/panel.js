// The panel on the right, with all that is known of the selected node or tensor.

const panel = byId("panel");

const pairs = (rows) =>
  make("dl", "", rows.filter(([, value]) => value).flatMap(([key, value]) => [make("dt", "", key), make("dd", "", value)]));

function valueCard(id) {
  if (id === null) return make("div", "card muted", "left out");
  const value = data.values[id];
  const type = filled(value.type);
  return make("div", "card tensor", valueLink(id), make("code", "type", type), pairs([
    ["formula", type !== value.type && value.type],
    ["elements", value.elements && filled(value.elements).slice("= ".length)],
    ["strides", value.strides && filled(value.strides)],
    ["offset", value.offset && resolve(value.offset, state.sizes)],
    ["view of", value.viewOf !== undefined && valueLink(value.viewOf)],
    ["is an", value.origin],
    ["type is", value.trust],
  ]));
}

function notesOf(id) {
  const { state: kind, why } = data.nodes[id];
  const note = (classes, text) => make("div", `card ${classes}`, text);
  return [
    ...problemsOf(id).map((problem) => problemCard(problem, pairs(problem.details))),
    kind === "unknown" && note("unknown", `Not fully known: ${why ?? "a size, the rank or the dtype could not be inferred"}.`),
    kind === "after-fault" && note("muted", `Not inferred: ${why}.`),
    kind === "unchecked" && note("muted", "A check of its operands met something unknown, so it may require more than is listed."),
  ];
}

function nodeSections(id) {
  const node = data.nodes[id];
  const settings = [...(node.attributes ?? []), ["broadcast", node.broadcast]].filter(([, value]) => value);
  return [
    make("p", "name", node.name),
    ...notesOf(id),
    section("Subgraphs", node.subgraphs ?? [], ([name, graph]) =>
      button("subgraph", () => openGraph(graph), `Open ${name} (${count(data.graphs[graph].nodes.length, "node")})`)),
    section("Requires", needsOf(id), (need) => needCard(need)),
    section("New sizes", symbolsOf(id), ({ name, about }) => pairs([[name, about]])),
    section("Inputs", node.inputs, valueCard),
    section("Outputs", node.outputs, valueCard),
    settings.length > 0 && make("section", "", make("h2", "", "Attributes"), pairs(settings)),
  ];
}

function valueSections(id) {
  const { node } = data.values[id];
  return [
    valueCard(id),
    section("Made by", node === undefined ? [] : [node], nodeLink),
    section("Read by", readersOf(id), nodeLink),
  ];
}

function showPanel() {
  const hadFocus = panel.contains(document.activeElement);
  panel.hidden = !state.selection;
  if (state.selection) {
    const { node, value } = state.selection;
    const { op = "Tensor", domain } = data.nodes[node] ?? {};
    const close = button("close", () => select(null), "×");
    close.ariaLabel = "Close the panel";
    const heading = make("div", "top", make("h2", "", domain ? `${domain}::${op}` : op), close);
    panel.replaceChildren(make("div", "", heading, node === undefined ? valueSections(value) : nodeSections(node)));
  }
  if (hadFocus) (state.selection ? panel.querySelector("button") : viewport).focus();
}
