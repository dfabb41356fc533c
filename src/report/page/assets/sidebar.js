// The sidebar: a field for each size, the model's requirements, and its problems.

const requirements = make("div");
const verdict = make("div");
verdict.id = "verdict";
verdict.role = "status";

/** The value that was typed for a size, or what is wrong with it. Nothing typed gives neither. */
function readSize({ name, node, min = "0", max }, typed) {
  const text = typed.trim();
  if (text === "") return {};
  if (!/^\+?(\d+|\d{1,3}([,_ ]\d{3})+)$/.test(text)) return { fault: "Type a whole number, such as 128." };
  const value = BigInt(text.replace(/\D/g, ""));
  const bound = value < BigInt(min) ? `>= ${min}` : max !== undefined && value > BigInt(max) ? `<= ${max}` : null;
  if (bound === null) return { value };
  const remedy = node === undefined ? ` For this value, draw the page with --dim ${name}=${value}.` : "";
  return { fault: `The formulas hold only for ${name} ${bound}.${remedy}` };
}

function sizeField(symbol) {
  const input = make("input");
  Object.assign(input, { name: symbol.name, inputMode: "numeric", placeholder: "any", autocomplete: "off" });
  const message = make("span", "fault");
  message.role = "alert";
  input.addEventListener("input", () => {
    const { value, fault } = readSize(symbol, input.value);
    message.textContent = fault ?? "";
    input.ariaInvalid = String(fault !== undefined);
    if (value === undefined) state.sizes.delete(symbol.name);
    else state.sizes.set(symbol.name, value);
    applySizes();
  });
  const label = make("label", "", make("code", "", symbol.name), input);
  label.title = symbol.about;
  const origin = symbol.node !== undefined && [make("span", "muted", symbol.about), nodeLink(symbol.node)];
  return make("div", "size", label, origin, message);
}

function showRequirements() {
  const broken = [...data.needs, ...data.requires].filter(isBroken);
  const first = broken.find((need) => need.certain);
  state.broken = new Map([...broken.filter((need) => !need.certain), ...broken.filter((need) => need.certain)]
    .map((need) => [need.node, need.certain]));
  const card = first
    ? make("div", "card error", make("b", "", "The model refuses these sizes."),
      make("span", "", "Shapes no longer hold from"), nodeLink(first.node))
    : broken.length > 0
      ? make("div", "card warning", "These sizes fail if data takes a branch or loop with", nodeLink(broken[0].node))
      : state.sizes.size > 0 && make("p", "muted", "No known requirement is broken.");
  verdict.replaceChildren(card || "");
  const brokenFirst = [...data.requires.filter(isBroken), ...data.requires.filter((need) => !isBroken(need))];
  requirements.replaceChildren(section("Requires", brokenFirst, (need) => needCard(need, nodeLink(need.node))) || "");
}

/** The nodes at which a type first becomes unknown. Those after them only pass that on. */
function unknownSources() {
  const isUnknown = (node) => data.nodes[node]?.state === "unknown";
  const inherits = (id) => data.nodes[id].inputs.some((value) => isUnknown(data.values[value]?.node));
  return [...data.nodes.keys()].filter((id) => isUnknown(id) && !inherits(id) && problemsOf(id).length === 0);
}

function buildSidebar() {
  const bySeverity = (severity) => data.diagnostics.filter((problem) => problem.severity === severity);
  const [errors, warnings] = [bySeverity("error"), bySeverity("warning")];
  const unknown = data.nodes.filter((node) => node.state === "unknown").length;
  byId("summary").append(make("span", "",
    count(data.nodes.length, "node"),
    errors.length > 0 && make("span", "pill error", count(errors.length, "error")),
    warnings.length > 0 && make("span", "pill warning", count(warnings.length, "warning")),
    unknown > 0 && make("span", "pill unknown", `${unknown.toLocaleString("en")} unknown`)));
  const linked = (problem) => problemCard(problem, problem.node !== undefined && nodeLink(problem.node));
  byId("sidebar").append(make("div", "",
    section("Errors", errors, linked),
    section("Input sizes", symbolsOf(undefined), sizeField),
    section("Fixed sizes", data.fixed, ([name, size]) => make("code", "", `${name} = ${size}`)),
    verdict,
    requirements,
    section("Warnings", warnings, linked),
    section("Unknown from", unknownSources(), nodeLink),
    section("Sizes that arise in a run", data.symbols.filter((symbol) => symbol.node !== undefined), sizeField),
    section("Assumes", data.assumptions, (text) => text),
    make("section", "muted keys", make("h2", "", "Keys"), pairs([
      ["/", "search"], ["↑ ↓ ← →", "move between nodes"], ["Enter", "open a subgraph"], ["Esc", "go back"], ["+ − 0", "zoom"],
    ]))));
}
