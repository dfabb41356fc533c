// The first tab of the sidebar: the model's problems, a field for each size, and what the sizes come to.

import { linked, nodeLink, problemCard, symbolLink, valueLink } from "./cards.js";
import { fill, having, longList, make, pairs, section, titled } from "./dom.js";
import { KEYS } from "./keys.js";
import { data, groupBy, index, present } from "./model.js";
import { applySizes } from "./navigate.js";
import { judged, shownType, toneOf, typeText } from "./sizes.js";
import { announce, on, state, ui } from "./state.js";
import { acceptedSizes, TONES, verdictCard, verdictOnSizes } from "./verdict.js";

/** Calls `show` now, and whenever the sizes change.
 * @type {(show: () => void) => void} */
export function withSizes(show) {
  show();
  on(["sizes"], show);
}

/** @type {(symbol: SizeSymbol) => HTMLElement} */
export function sizeField(symbol) {
  const { name, most } = symbol;
  const input = having(make("input"), {
    name,
    inputmode: "numeric",
    placeholder: "any",
    autocomplete: "off",
    "aria-label": `Value of ${name}`,
  });
  const message = having(make("span", "fault"), { role: "alert" });
  input.addEventListener("input", () => {
    state.typed.set(name, input.value);
    applySizes();
    announce("nudge");
  });
  withSizes(() => {
    const note = judged.zeros.has(name) ? ui.zeroNote : undefined;
    const [text, fault] = [state.typed.get(name) ?? "", note ?? judged.faults.get(name) ?? ""];
    if (input.value !== text) input.value = text;
    if (message.textContent !== fault) message.textContent = fault;
    message.className = note ? "muted" : "fault";
    input.ariaInvalid = String(fault !== "" && !note);
  });
  return make("div", "size", symbolLink(name), input, most && make("span", "muted", "at most ", linked(most)), message);
}

/** The nodes at which a type first becomes unknown. Those after them only pass that on.
 * @type {() => number[]} */
function unknownSources() {
  /** @type {(node: number) => boolean} */
  const isUnknown = (node) => data.nodes[node]?.state === "unknown";
  const unknown = [...data.nodes.keys()].filter((node) => isUnknown(node) && !index.problems.has(node));
  return unknown.filter((node) => !present(data.nodes[node].inputs).some((value) => isUnknown(index.makers[value])));
}

/** @type {() => Child} */
function interfaceSections() {
  const { given, outputs } = data.graphs[index.main];
  /** @type {(value: number) => Child} */
  const row = (value) => [valueLink(value), make("code", `type ${toneOf(value)}`, typeText(shownType(value)))];
  return [
    section(
      "Inputs",
      given.filter((value) => data.values[value].origin === "input"),
      row,
    ),
    section("Outputs", outputs, row),
  ];
}

/** Problems that say the same are one card, with all their nodes.
 * @type {(title: string, problems: Problem[]) => Child} */
export const problemSection = (title, problems) =>
  section(title, [...groupBy(problems, ({ code, message }) => `${code} ${message}`).values()], (alike) => {
    const [first] = alike;
    const nodes = alike.map(({ node }) => node).filter((node) => node !== undefined);
    const details = first.details.filter(([label]) => nodes.length === 0 || label === "hint");
    return problemCard(first, nodes.length > 0 && longList(nodes, nodeLink, 3), pairs(details));
  });

/** @type {(target: TargetSummary) => HTMLElement} */
const targetCard = ({ verdict, lines: [first, ...rest] }) => verdictCard(TONES[verdict], first, rest.join(" "));

/** @type {() => HTMLElement} */
export function buildSizesTab() {
  const [verdict, accepted, ends] = [
    having(make("div"), { id: "verdict", role: "status" }),
    make("div"),
    make("div", "ends"),
  ];
  withSizes(() => {
    fill(verdict, verdictOnSizes());
    fill(accepted, acceptedSizes());
    fill(ends, interfaceSections());
  });
  /** @type {(title: string, severity: string) => Child} */
  const problems = (title, severity) =>
    having(
      make(
        "div",
        "",
        problemSection(
          title,
          data.check.problems.filter((problem) => problem.severity === severity),
        ),
      ),
      { id: `${severity}s`, tabindex: -1 },
    );
  /** @type {(title: string, kind: string) => Child} */
  const fields = (title, kind) =>
    section(
      title,
      data.symbols.filter((symbol) => symbol.kind === kind),
      sizeField,
    );
  return make(
    "div",
    "",
    section("Targets", data.check.targets, targetCard),
    problems("Errors", "error"),
    fields("Input sizes", "input"),
    section("Fixed sizes", data.fixed, ([name, size]) => make("code", "", `${name} = `, linked(size))),
    verdict,
    accepted,
    fields("Sizes that the data decides", "data"),
    problems("Warnings", "warning"),
    section("Unknown from", unknownSources(), nodeLink),
    ends,
    make("div", "keys", titled("Keys", pairs(KEYS))),
  );
}
