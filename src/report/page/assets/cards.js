// The pieces that the sidebar and the panel share: links, formulas, and cards for conditions, problems and tensors.

import { button, fill, having, longList, make, pairs } from "./dom.js";
import { evaluate, IDENTIFIER, resolve, substitute } from "./formula.js";
import { data, index, operatorOf, typeOf } from "./model.js";
import { select } from "./navigate.js";
import { elementsText, isReached, judged, shownType, toneOf, typeText, whyVoid } from "./sizes.js";

/** A name that breaks after its slashes, if it must.
 * @type {(name: string) => Child} */
export const breakable = (name) => name.split(/(?<=\/)/).map((part) => [part, make("wbr")]);

/** @type {(node: number | undefined) => Child} */
export const nodeLink = (node) =>
  node !== undefined && button("link", () => select({ node }), breakable(data.nodes[node].name));

/** @type {(value: number) => Child} */
export const valueLink = (value) => button("link", () => select({ value }), breakable(data.values[value].name));

/** @type {(symbol: string) => Child} */
export const symbolLink = (symbol) =>
  having(
    button("link symbol", () => select({ symbol }), symbol),
    { title: `Where ${symbol} comes from` },
  );

/** A formula in which each symbol is a link.
 * @type {(text: string) => HTMLElement} */
export const linked = (text) =>
  make(
    "code",
    "",
    text.split(IDENTIFIER).map((part) => (index.symbols.has(part) ? symbolLink(part) : part)),
  );

/** @type {(symbol: SizeSymbol) => Child} */
export function originOf({ kind, input, axis, most, reason }) {
  if (kind === "input") return `axis ${axis} of the input ${input}`;
  return kind === "lost" ? `unknown: ${reason}` : ["decided by the data", most && [", at most ", linked(most)]];
}

/** @type {(tone: string, word: string, condition: string | undefined, rest: Child) => HTMLElement} */
export const conditionCard = (tone, word, condition, rest) =>
  make(
    "div",
    `card need ${tone}`,
    word && make("span", "outcome", word),
    condition && linked(condition),
    condition && /broken|risky/.test(tone) && make("code", "muted", substitute(condition, judged.sizes)),
    rest,
  );

/** @type {(need: Need, ...rest: Child[]) => HTMLElement} */
export function needCard({ condition, certain }, ...rest) {
  const value = judged.sizes.size > 0 ? evaluate(condition, judged.sizes) : undefined;
  const [tone, word] =
    value === undefined
      ? ["", ""]
      : value
        ? ["holds", "holds"]
        : certain
          ? ["broken", "broken"]
          : ["risky", "may break"];
  return conditionCard(tone, word, condition, [
    !certain && make("span", "muted", "only if the data takes this branch or loop"),
    rest,
  ]);
}

/** The node that needs a condition, or those at which breaking it makes the run fail. One that the run does not
 * reach is not to blame, and gets no link.
 * @type {(need: {condition?: string, node?: number}) => Child} */
export function placeOf({ condition, node }) {
  if (node === undefined) return null;
  const symbols = condition?.match(IDENTIFIER)?.filter((name) => index.symbols.has(name)) ?? [];
  const isBroken = judged.isTyped && condition !== undefined && evaluate(condition, judged.sizes) === 0n;
  const causes = judged.failures.filter((need) => need.condition.match(IDENTIFIER)?.some((x) => symbols.includes(x)));
  if (isBroken && causes.length > 0) return causes.map((need) => nodeLink(need.node));
  return isReached(node) ? nodeLink(node) : make("span", "name", breakable(data.nodes[node].name), " (not reached)");
}

/** @type {(problem: Problem, ...rest: Child[]) => HTMLElement} */
export const problemCard = ({ severity, code, message }, ...rest) =>
  make("div", `card ${severity}`, make("b", "", `${severity}[${code}]`), make("span", "", message), rest);

/** The steps from an axis back to where its size comes from, as `explain` lists them.
 * @type {(value: number, axis: number) => Child} */
function chainOf(value, axis) {
  /** @type {{formula: string, text: Child}[]} */
  const steps = [];
  for (let at = data.values[value].chains[axis]; at !== null; at = data.links[at][2]) {
    const [formula, node, , end] = data.links[at];
    const text =
      end === null
        ? [`${operatorOf(node).op} at `, nodeLink(node)]
        : [end, node !== null && [" ", button("link", () => select({ node }), "show")]];
    steps.push({ formula: data.formulas[formula], text });
  }
  // The chain follows one operand, so other symbols of the formula join it on the way.
  for (const name of new Set(steps[0].formula.match(IDENTIFIER))) {
    if (index.symbols.has(name) && name !== steps.at(-1).formula && !steps.some((step) => step.formula === name)) {
      steps.push({
        formula: name,
        text: [originOf(index.symbols.get(name)), " ", nodeLink(index.symbols.get(name).node)],
      });
    }
  }
  /** @type {(step: (typeof steps)[0]) => Child} */
  const row = ({ formula, text }) => {
    const worked = whyVoid(value) ? formula : resolve(formula, judged.sizes);
    return [
      make("div", "", linked(formula), worked !== formula && make("code", "muted", ` = ${worked}`)),
      make("div", "muted", text),
    ];
  };
  return [make("h4", "", `Axis ${axis} comes from`), longList(steps, row, 24)];
}

/** A type whose axes are buttons, which show their chains in `chain`.
 * @type {(value: number, chain: HTMLElement, first?: number) => HTMLElement} */
function typeWithAxes(value, chain, first) {
  const { name, shape } = shownType(value);
  /** @type {(shown?: number) => void} */
  const show = (shown) => {
    for (const [axis, element] of axes.entries()) element.ariaExpanded = String(axis === shown);
    fill(chain, shown < axes.length && chainOf(value, shown));
  };
  const axes = (shape ?? []).map((size, axis) => {
    const element = button("axis", () => show(element.ariaExpanded === "true" ? undefined : axis), size);
    return having(element, { "aria-label": `axis ${axis}: ${size}`, title: "Where this size comes from" });
  });
  show(first);
  return make(
    "code",
    `type ${toneOf(value)}`,
    name,
    shape && ["[", axes.map((axis, at) => [at > 0 && ", ", axis]), "]"],
  );
}

/** `axis` is the one whose chain is shown at first.
 * @type {(value: number | null, axis?: number) => HTMLElement} */
export function valueCard(value, axis) {
  if (value === null) return make("div", "card muted", "left out");
  const [{ viewOf, origin, trust }, type, formulas] = [data.values[value], shownType(value), typeOf(value)];
  const chain = make("div", "chain");
  return make(
    "div",
    "card tensor",
    valueLink(value),
    typeWithAxes(value, chain, axis),
    chain,
    whyVoid(value) && make("span", "muted", `No numbers at these sizes: ${whyVoid(value)}.`),
    pairs([
      [
        "formula",
        typeText(type) !== typeText(formulas) && [
          formulas.shape && formulas.name,
          linked(typeText({ ...formulas, name: formulas.shape ? "" : formulas.name })),
        ],
      ],
      ["elements", type.elements && linked(elementsText(type))],
      ["strides", type.strides?.length > 0 && linked(`[${type.strides.join(", ")}]`)],
      ["offset", type.offset && linked(type.offset)],
      ["view of", viewOf !== undefined && valueLink(viewOf)],
      ["is an", origin],
      ["type is", trust],
    ]),
  );
}
