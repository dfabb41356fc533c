// The panel with all that is known of the selected node, tensor, symbol or module.

import {
  breakable,
  conditionCard,
  linked,
  needCard,
  nodeLink,
  originOf,
  placeOf,
  problemCard,
  valueCard,
} from "./cards.js";
import { operatorCounts } from "./content.js";
import { button, count, fill, make, namedButton, pairs, section, titled } from "./dom.js";
import { IDENTIFIER } from "./formula.js";
import { data, groupBy, index, inputOf, operatorOf, present, readersOf, subgraphsOf } from "./model.js";
import { openGraph, select, targetOf, toggle } from "./navigate.js";
import { failureAt, isSkipped, judged, whyVoid } from "./sizes.js";
import { on, state, ui } from "./state.js";
import { groupsAround, pathOf } from "./tree.js";

/** @type {(value: number | null) => HTMLElement} */
const operandCard = (value) => valueCard(value);

/** @type {(node: number) => Child} */
function notesOf(node) {
  const { state: outcome, why } = data.nodes[node];
  /** @type {(tone: string, text: string) => HTMLElement} */
  const note = (tone, text) => make("div", `card ${tone}`, text);
  return [
    (index.problems.get(node) ?? []).map((problem) =>
      problemCard(problem, pairs(problem.details.filter(([label]) => label !== "at"))),
    ),
    isSkipped(index.graphOfNode[node]) && note("muted", "It does not run at these sizes."),
    outcome === "unknown" &&
      note("unknown", `Not fully known: ${why ?? "a size, the rank or the dtype could not be inferred"}.`),
    outcome === "failed" && !index.problems.has(node) && note("error", "It fails whenever it runs."),
    outcome === "after-fault" && note("muted", `Not inferred: ${why}.`),
    outcome === "unchecked" &&
      note("muted", "A check of its operands met something unknown, so it may require more than is listed."),
  ];
}

/** @type {(graph: number) => Child} */
function subgraphCard(graph) {
  const { name, nodes, when } = data.graphs[graph];
  const open = button("wide", () => openGraph(graph), `Open ${name} (${count(nodes.length, "node")})`);
  const condition = when !== undefined && when !== "True" && make("span", "muted", "runs only if ", linked(when));
  return [open, isSkipped(graph) && make("b", "muted", "Does not run at these sizes: "), condition];
}

/** A requirement after the one that breaks is never met, and its formula no longer means anything.
 * @type {(need: Need) => HTMLElement} */
function ownNeedCard(need) {
  const { inputs, outputs } = data.nodes[need.node];
  const isAtFault = failureAt(need.node) || judged.risks.some(({ node }) => node === need.node);
  return !isAtFault && present([...inputs, ...outputs]).some(whyVoid)
    ? conditionCard("", "not reached", need.condition, null)
    : needCard(need);
}

/** @type {(node: number) => [string, Child]} */
function aboutNode(node) {
  const [{ name, inputs, outputs, module }, { op, domain, attributes, broadcast }] = [
    data.nodes[node],
    operatorOf(node),
  ];
  /** @type {[string, string][]} */
  const settings = [...attributes, ["broadcast", broadcast]];
  const path =
    module === undefined
      ? ""
      : pathOf(module)
          .map((step) => data.modules[step].name)
          .join("/");
  const needs = [...(index.needs.get(node) ?? []), ...(index.branchNeeds.get(node) ?? []), failureAt(node)];
  const distinct = [...groupBy(needs.filter(Boolean), ({ condition }) => condition).values()].map((all) => all.at(-1));
  const branches = subgraphsOf(node).map((graph) => data.graphs[graph].name);
  return [
    domain ? `${domain}::${op}` : op,
    [
      make("p", "name", breakable(name)),
      !name.includes(path) && make("p", "muted", `in ${path}`),
      notesOf(node),
      section("Subgraphs", subgraphsOf(node), subgraphCard),
      branches.length === 1 && branches[0].endsWith("_branch") && make("p", "muted", "The other branch never runs."),
      section("Requires", distinct, ownNeedCard),
      section(
        "New sizes",
        data.symbols.filter((symbol) => symbol.node === node),
        (symbol) => pairs([[linked(symbol.name), originOf(symbol)]]),
      ),
      section("Inputs", inputs, operandCard),
      section("Outputs", outputs, operandCard),
      settings.some(([, text]) => text) && titled("Attributes", pairs(settings)),
    ],
  ];
}

/** @type {(value: number, axis?: number) => [string, Child]} */
const aboutValue = (value, axis) => [
  "Tensor",
  [
    valueCard(value, axis),
    section("Made by", present([index.makers[value] ?? null]), nodeLink),
    section("Read by", readersOf(value), nodeLink),
  ],
];

/** @type {(symbol: SizeSymbol) => [string, Child]} */
function aboutSymbol(symbol) {
  const { name, node, min, max } = symbol;
  /** @type {(text?: string) => boolean} */
  const mentions = (text) => text?.match(IDENTIFIER)?.includes(name);
  const types = new Set(data.types.filter((type) => type.shape?.some(mentions)));
  const values = [...data.values.keys()].filter((value) => types.has(data.types[data.values[value].type]));
  const source = node === undefined ? present([inputOf(symbol) ?? null]) : present(data.nodes[node].outputs);
  return [
    name,
    [
      make("p", "", originOf(symbol)),
      pairs([
        ["at least", min],
        ["at most", max],
        ["typed", judged.sizes.get(name)?.toString()],
        ["arises at", nodeLink(node)],
      ]),
      section("Comes from", source, operandCard),
      section(
        "Requires",
        data.requires.filter((need) => mentions(need.condition)),
        (need) => needCard(need, placeOf(need)),
      ),
      values.length > 0 && make("p", "muted", `It is in the shapes of ${count(values.length, "tensor")}.`),
    ],
  ];
}

/** @type {(group: Unit) => [string, Child]} */
function aboutGroup(group) {
  const { leaves, times, caption } = group;
  const { tree } = state;
  const inside = new Set(leaves);
  const inputs = leaves
    .flatMap((leaf) => leaf.reads)
    .filter((value) => tree.givers.has(value) && !inside.has(tree.givers.get(value)));
  const readOutside = new Set(tree.leaves.filter((leaf) => !inside.has(leaf)).flatMap((leaf) => leaf.reads));
  const problems = leaves.flatMap((leaf) => index.problems.get(leaf.id) ?? []);
  return [
    group.name,
    [
      make(
        "p",
        "name",
        [caption, count(leaves.length, "node"), times && `the same operators ${times.toLocaleString("en")} times`]
          .filter(Boolean)
          .join(" · "),
      ),
      button("wide", () => toggle(group), state.open.has(group.key) ? "Close" : "Open"),
      section("Problems", problems, (problem) => problemCard(problem, nodeLink(problem.node))),
      section(
        "Fails at these sizes",
        judged.failures.filter(({ node }) => inside.has(tree.nodes.get(node))),
        (need) => needCard(need, nodeLink(need.node)),
      ),
      section("Inputs", [...new Set(inputs)], operandCard),
      section(
        "Outputs",
        leaves.flatMap((leaf) => leaf.gives).filter((value) => readOutside.has(value)),
        operandCard,
      ),
      titled("Operators", pairs(operatorCounts(group).map(([op, number]) => [op, number.toLocaleString("en")]))),
    ],
  ];
}

/** @type {(target: Target) => [string, Child]} */
function aboutTarget({ node, value, axis, symbol, group }) {
  if (node !== undefined) return aboutNode(node);
  if (value !== undefined) return aboutValue(value, axis);
  return symbol === undefined ? aboutGroup(state.tree.groups.get(group)) : aboutSymbol(index.symbols.get(symbol));
}

function showPanel() {
  const { panel } = ui;
  const hadFocus = panel.contains(document.activeElement);
  panel.hidden = !state.selection;
  if (state.selection) {
    const [title, body] = aboutTarget(state.selection);
    const around = state.unit ? groupsAround(state.unit).slice(0, -1).reverse() : [];
    const steps = around.map((unit) => button("link", () => select(targetOf(unit), { unit }), unit.name));
    const heading = make(
      "div",
      "top",
      make("h2", "", title),
      namedButton("close", "Close the panel", () => select(null), "×"),
    );
    fill(panel, heading, steps.length > 0 && make("div", "steps", steps), body);
  }
  if (hadFocus) (state.selection ? panel : ui.viewport).focus();
}

export function keepPanel() {
  on(["selection", "sizes", "outlook"], showPanel);
  on(["step"], () => ui.panel.scrollTo(0, 0));
}
